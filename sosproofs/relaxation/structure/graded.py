"""Levels for a claim that is linear in several roots: each square holds the powers of one root only.

The root r of index k with rᵏ = p has weight deg p / k, and its exponent stays below k. Such certificates
include bounds on each root by its tangent, or by Hölder's inequality, with unknown coefficients.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from math import floor

import numpy as np

from sosproofs.exact.monomials import Monomials, monomials_between
from sosproofs.exact.polynomials import Polynomial, coefficients, degree, multiply_out, tuples
from sosproofs.relaxation.cone import Block, Role
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.quotient import Labelled
from sosproofs.relaxation.structure.symmetry import Group

MAX_PRODUCTS = 3


@dataclass(frozen=True)
class Root:
    variable: int
    index: int
    weight: Fraction


def weighted_degrees(polynomial: Polynomial, roots: Sequence[Root]) -> set[Fraction]:
    return {
        sum((monomial[root.variable] * (root.weight - 1) for root in roots), Fraction(sum(monomial)))
        for monomial in coefficients(polynomial)
    }


class Grading:
    """The blocks and the relations of a certificate whose terms have weighted degree at most `limit`."""

    def __init__(self, problem: Problem, roots: Sequence[Root], limit: int) -> None:
        self.problem, self.roots, self.limit = problem, roots, limit
        self.plain = tuple(i for i in problem.variables if all(i != root.variable for root in roots))

    def _degree(self, polynomial: Polynomial) -> Fraction:
        return max(weighted_degrees(polynomial, self.roots))

    def _monomials(self, root: Root, room: Fraction) -> Monomials:
        parts = []
        for power in range(root.index):
            part = monomials_between(
                len(self.problem.names), self.plain, 0, floor(room - power * root.weight)
            )
            part[:, root.variable] = power
            parts.append(part)
        monomials = np.vstack(parts)
        return monomials[np.argsort(monomials.sum(axis=1), kind="stable")]

    def _products(self, root: Root) -> Iterator[tuple[int, ...]]:
        inequalities = self.problem.within((*self.plain, root.variable))[0]
        for count in range(MAX_PRODUCTS + 2):
            for chosen in combinations(inequalities, count):
                if sum(root.variable not in self.problem.scopes[1 + i] for i in chosen) <= MAX_PRODUCTS:
                    yield chosen

    def _is_on_simplex(self) -> bool:
        """Whether a sum of all the linear inequalities is constant, so that any term can gain one of them."""
        problem = self.problem
        inequalities, equalities = problem.within(self.plain)
        linear = [problem.g[i] for i in inequalities if degree(problem.g[i]) == 1]
        total = sum(linear, problem.ring.constant(0))
        return bool(linear) and any(
            degree(problem.e[i]) == 1 and (total % problem.e[i]).is_constant() for i in equalities
        )

    def blocks(self, group: Group) -> list[Block]:
        problem, one = self.problem, np.zeros((1, len(self.problem.names)), dtype=np.int16)
        blocks = [Block.of(Role.DENOMINATOR, (), -problem.f, one)]
        degrees, on_simplex = list(map(self._degree, problem.g)), self._is_on_simplex()
        seen: set[tuple[int, tuple[int, ...]]] = set()
        for root in self.roots:
            for hypotheses in self._products(root):
                left = Fraction(self.limit) - sum(degrees[i] for i in hypotheses)
                if left < 0 or (on_simplex and left % 2 == 1) or (root.variable, hypotheses) in seen:
                    continue
                seen.update((p.index(root.variable), group.image(p, hypotheses)) for p in group.elements)
                monomials = self._monomials(root, left / 2)
                multiplier = multiply_out(problem.ring, (problem.g[i] for i in hypotheses))
                if not (monomials[:, root.variable].any() or multiplier.degrees()[root.variable]):
                    # A block without its root is the same for every root, and lies within a lighter one's.
                    if (-1, hypotheses) in seen or any(2 * other.weight <= left for other in self.roots):
                        continue
                    seen.update((-1, group.image(p, hypotheses)) for p in group.elements)
                blocks.append(Block.of(Role.SQUARES, hypotheses, multiplier, monomials))
        return blocks

    def relations(self) -> list[Labelled]:
        """The multiples of the equalities, labelled as `equality_multiples` labels them."""
        problem = self.problem
        multiples = {
            (index, shift): problem.e[index] * problem.ring.term(exp_vec=shift)
            for root in self.roots
            for index in problem.within((*self.plain, root.variable))[1]
            for shift in tuples(self._monomials(root, self.limit - self._degree(problem.e[index])))
        }
        return sorted(multiples.items(), key=lambda multiple: degree(multiple[1]))
