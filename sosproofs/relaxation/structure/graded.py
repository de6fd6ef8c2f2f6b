"""Levels for a claim that is linear in several roots: each square holds the powers of one root only.

The root r of index k with rᵏ = p has weight deg p / k, and its exponent stays below k. Such certificates
include bounds on each root by its tangent, or by Hölder's inequality, with unknown coefficients.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import combinations, product
from math import comb, floor

import numpy as np

from sosproofs.exact.monomials import Monomials, monomials_between
from sosproofs.exact.polynomials import (
    Polynomial,
    add_up,
    coefficients,
    degree,
    multiply_out,
    permuted,
    tuples,
)
from sosproofs.relaxation.cone import Block, Role
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.quotient import Labelled
from sosproofs.relaxation.structure.orders import MAX_VARIABLES, Orders, radicand
from sosproofs.relaxation.structure.symmetry import (
    Group,
    Permutation,
    act,
    candidate_permutations,
    permutation_group,
)

# The most inequalities in one product, besides those that hold a root, and the most products of one length.
MAX_PRODUCTS = 3
MAX_CHOICES = 500


@dataclass(frozen=True)
class Root:
    """A root that `is_shared` stands in every square, beside one of the others."""

    variable: int
    index: int
    weight: Fraction
    is_shared: bool = False


def weighted_degrees(polynomial: Polynomial, roots: Sequence[Root]) -> set[Fraction]:
    return {
        sum((monomial[root.variable] * (root.weight - 1) for root in roots), Fraction(sum(monomial)))
        for monomial in coefficients(polynomial)
    }


def graded_group(problem: Problem, roots: Sequence[Root]) -> Group:
    """A symmetry moves the plain variables, and each root follows its radicand."""
    radicands = {root.variable: radicand(problem, root.variable, root.index) for root in roots}
    count = len(problem.names)
    plain = [index for index in range(count) if index not in radicands]

    def extensions() -> Iterator[Permutation]:
        for order in candidate_permutations(len(plain)):
            moves = dict(zip(plain, act(order, tuple(plain))))
            partial = [moves.get(index, index) for index in range(count)]
            images = {index: permuted(p, partial) for index, p in radicands.items()}
            moves |= {i: j for i, p in radicands.items() for j, image in images.items() if image == p}
            if len(set(moves.values())) == count:
                yield tuple(moves[index] for index in range(count))

    return permutation_group(problem, extensions())


def sharing(roots: Sequence[Root], group: Group) -> tuple[Root, ...]:
    """If the group moves all roots but one, that one is shared: each other may need to be bounded by it."""
    fixed = [root for root in roots if all(p[root.variable] == root.variable for p in group.elements)]
    shared = fixed if len(fixed) == 1 < len(roots) and fixed[0].weight else []
    return tuple(replace(root, is_shared=root in shared) for root in roots)


class Grading:
    """The blocks and the relations of a certificate whose terms have weighted degree at most `limit`.

    The degree that the claim leaves goes to a denominator without roots.
    """

    def __init__(self, problem: Problem, roots: Sequence[Root], limit: int) -> None:
        self.problem, self.roots, self.limit = problem, roots, limit
        self.plain = tuple(i for i in problem.variables if all(i != root.variable for root in roots))
        self.shared = [root for root in roots if root.is_shared]
        self.separate = [root for root in roots if not root.is_shared]

    def _degree(self, polynomial: Polynomial) -> Fraction:
        return max(weighted_degrees(polynomial, self.roots))

    def _monomials(self, roots: Sequence[Root], room: Fraction, top_only: bool = False) -> Monomials:
        parts = []
        for powers in product(*(range(root.index) for root in roots)):
            high = floor(room - sum(power * root.weight for power, root in zip(powers, roots)))
            parts.append(monomials_between(len(self.problem.names), self.plain, high * top_only, high))
            parts[-1][:, [root.variable for root in roots]] = powers
        monomials = np.vstack(parts)
        return monomials[np.argsort(monomials.sum(axis=1), kind="stable")]

    @cached_property
    def _unit(self) -> Polynomial | None:
        """The mean of the linear inequalities, if an equality makes it 1. Any term can gain that factor."""
        problem = self.problem
        inequalities, equalities = problem.within(self.plain)
        total = add_up(problem.ring, (problem.g[i] for i in inequalities if degree(problem.g[i]) == 1))
        rests = (total % problem.e[i] for i in equalities if degree(problem.e[i]) == 1)
        return next((total / rest for rest in rests if rest and rest.is_constant() and degree(total)), None)

    @cached_property
    def _orders(self) -> Orders | None:
        """If the hypotheses describe the standard simplex, and the roots are no further bound."""
        problem, roots = self.problem, {root.variable: root.index for root in self.roots}
        signs = [problem.ring.gen(i) for i in (*self.plain, *roots)]
        is_standard = all(g in signs for g in problem.g) and all(x in problem.g for x in signs[: -len(roots)])
        if not (self._unit and is_standard and len(problem.e) == len(roots) + 1):
            return None
        return Orders(problem, self.plain, self._unit, roots) if len(self.plain) <= MAX_VARIABLES else None

    def _products(self, own: tuple[int, ...], room: Fraction) -> Iterator[tuple[tuple[int, ...], Fraction]]:
        """The sets of inequalities in the plain variables and these, each with the degree that it leaves."""
        problem = self.problem
        degrees = {i: self._degree(problem.g[i]) for i in problem.within((*self.plain, *own))[0]}
        for count in range(MAX_PRODUCTS + len(own) + 1):
            if comb(len(degrees), count) > MAX_CHOICES:
                break
            for chosen in combinations(degrees, count):
                left = room - sum(degrees[i] for i in chosen)
                is_plain = [problem.scopes[1 + i].isdisjoint(own) for i in chosen]
                if left >= 0 and sum(is_plain) <= MAX_PRODUCTS and not (self._unit and left % 2 == 1):
                    yield chosen, left

    def _block(self, role: Role, hypotheses: tuple[int, ...], monomials: Monomials) -> Block:
        problem = self.problem
        factors = [-problem.f] * (role is Role.DENOMINATOR) + [problem.g[i] for i in hypotheses]
        return Block.of(role, hypotheses, multiply_out(problem.ring, factors), monomials)

    def _denominators(self, group: Group) -> Iterator[Block]:
        """A constant term spares the denominator a proof on its zeros."""
        room = Fraction(floor(self.limit - self._degree(self.problem.f)))
        yield self._block(Role.DENOMINATOR, (), self._monomials((), Fraction(0)))
        for hypotheses, left in self._products((), room) if room else ():
            if hypotheses == min(group.image(p, hypotheses) for p in group.elements):
                yield self._block(Role.DENOMINATOR, hypotheses, self._monomials((), left / 2))

    def blocks(self, group: Group) -> list[Block]:
        """One for each orbit of the group."""
        blocks = list(self._denominators(group))
        seen: set[tuple[int | None, tuple[int, ...]]] = set()
        for root in self.separate:
            own = tuple(other.variable for other in (root, *self.shared))
            for hypotheses, left in self._products(own, Fraction(self.limit)):
                # A block that has no room for its root is the same for every root.
                scopes = (self.problem.scopes[1 + i] for i in hypotheses)
                has_root = 2 * root.weight <= left or any(root.variable in scope for scope in scopes)
                if (root.variable if has_root else None, hypotheses) not in seen:
                    for p in group.elements:
                        seen.add((p.index(root.variable) if has_root else None, group.image(p, hypotheses)))
                    monomials = self._monomials(
                        [root, *self.shared], left / 2, top_only=self._orders is not None
                    )
                    block = self._block(Role.SQUARES, hypotheses, monomials)
                    if self._orders:
                        monomials = self._orders.admitted(own, block.multiplier, monomials)
                    blocks += [replace(block, monomials=monomials)] * bool(len(monomials))
        return blocks

    def relations(self) -> list[Labelled]:
        """The multiples of the equalities, labelled as `equality_multiples` labels them."""
        problem, multiples = self.problem, {}
        for root in self.separate:
            for index in problem.within((*self.plain, *(r.variable for r in (root, *self.shared))))[1]:
                # A shared root's powers are lowered first, while those of the other are still high.
                equality = problem.e[index]
                is_first = any(equality.degrees()[other.variable] for other in self.shared)
                roots = [replace(root, index=root.index * (1 + is_first)), *self.shared]
                for shift in tuples(self._monomials(roots, self.limit - self._degree(equality))):
                    multiples[index, shift] = equality * problem.ring.term(exp_vec=shift)
        return sorted(multiples.items(), key=lambda multiple: degree(multiple[1]))
