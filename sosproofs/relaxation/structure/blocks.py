"""Laying out a level as blocks: one for each product of hypotheses and each class of symmetry."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from flint import fmpq, fmpz_mat

from sosproofs.exact.monomials import MAX_MONOMIALS, Monomials
from sosproofs.exact.polynomials import (
    Monomial,
    Polynomial,
    coefficients,
    degree,
    multiply_out,
    tuples,
)
from sosproofs.kernel.errors import TooLarge
from sosproofs.relaxation.cone import Block, Cone, Role
from sosproofs.relaxation.problem import MAX_EXPONENTS, Problem
from sosproofs.relaxation.quotient import Labelled, Quotient, Span
from sosproofs.relaxation.rounding.faces import pruned
from sosproofs.relaxation.structure.basis import diagonal_basis, full_basis, newton_basis
from sosproofs.relaxation.structure.graded import Grading
from sosproofs.relaxation.structure.levels import Level
from sosproofs.relaxation.structure.symmetry import (
    Group,
    Permutation,
    SignClasses,
    act,
    commuting_involutions,
    eigenvectors,
)
from sosproofs.sdp import Deadline

MAX_BLOCKS = 5_000
MAX_GRAM_ENTRIES = 500_000


def equality_multiples(problem: Problem, level: Level, limit: int) -> list[Labelled]:
    """Each equality times each monomial, within the degree `limit`, labelled by the two."""
    count = len(problem.names)
    multiples: dict[tuple[int, Monomial], None] = {}
    for clique in level.cliques:
        shifts = cache(lambda room, c=clique: tuples(full_basis(count, c, room, level.homogeneous)))
        for index in problem.within(clique)[1]:
            multiples.update(
                dict.fromkeys((index, shift) for shift in shifts(limit - degree(problem.e[index])))
            )
            if len(multiples) > MAX_MONOMIALS or len(multiples) * count > MAX_EXPONENTS:
                raise TooLarge(
                    f"the equalities' multiples pass the limit of {MAX_MONOMIALS:,}, "
                    f"or {MAX_EXPONENTS:,} for multiples times variables"
                )
    ordered = sorted(multiples, key=lambda label: sum(label[1]) + degree(problem.e[label[0]]))
    return [((index, shift), problem.e[index] * problem.ring.term(exp_vec=shift)) for index, shift in ordered]


def _products(
    problem: Problem, indices: Sequence[int], room: int, most: int
) -> list[tuple[tuple[int, ...], int]]:
    """Each set of at most `most` inequalities that fits in the degree, with the degree it leaves."""
    found: list[tuple[tuple[int, ...], int]] = [((), room)]
    for index in indices:
        step = degree(problem.g[index])
        found += [
            ((*chosen, index), left - step) for chosen, left in found if step <= left and len(chosen) < most
        ]
        if len(found) > MAX_BLOCKS:
            raise TooLarge(f"the hypotheses have more than the limit of {MAX_BLOCKS:,} products")
    return sorted(found, key=lambda pair: (len(pair[0]), pair[0]))


class Layout:
    """The blocks of one level, with a single block for each orbit of the group."""

    def __init__(self, problem: Problem, level: Level, group: Group, deadline: Deadline) -> None:
        self.problem, self.level, self.group, self.deadline = problem, level, group, deadline
        self.signs = SignClasses(problem)
        self.support = problem.terms[0].monomials
        self.ideal = cache(lambda half: Span(self.multiples(half), deadline))

    def multiples(self, limit: int) -> list[Labelled]:
        return equality_multiples(self.problem, self.level, limit)

    def _monomials(self, role: Role, clique: tuple[int, ...], half: int) -> Monomials:
        problem, level = self.problem, self.level
        if level.diagonal and role is Role.SQUARES:
            return diagonal_basis(self.support)
        if role is Role.SQUARES and not (problem.g or problem.e or level.complete):
            basis = newton_basis(self.support, clique, level.denominator, level.homogeneous)
            return np.compress(basis.sum(axis=1) <= half, basis, axis=0)
        return full_basis(len(problem.names), clique, half, level.homogeneous)

    def _classes(self, monomials: Monomials) -> dict[int, list[int]]:
        classes: dict[int, list[int]] = {}
        for index, monomial in enumerate(tuples(monomials)):
            classes.setdefault(self.signs.label(monomial), []).append(index)
        return classes

    def _images(self, hypotheses: tuple[int, ...], member: Monomial) -> dict[Permutation, tuple[object, ...]]:
        group = self.group
        return {p: (group.image(p, hypotheses), self.signs.label(act(p, member))) for p in group.elements}

    def _of_role(self, role: Role, room: int) -> Iterator[Block]:
        problem, level = self.problem, self.level
        factor = [-problem.f] if role is Role.DENOMINATOR else []
        for clique in level.cliques if room or role is Role.SQUARES else level.cliques[:1]:
            seen: set[tuple[object, ...]] = set()
            bases: dict[int, tuple[Monomials, dict[int, list[int]]]] = {}
            indices = problem.within(clique)[0] if room or role is Role.SQUARES else []
            for hypotheses, left in _products(problem, indices, room, level.products):
                self.deadline.check()
                if left % 2 and level.homogeneous:
                    continue
                if left // 2 not in bases:
                    monomials = self._monomials(role, clique, left // 2)
                    bases[left // 2] = monomials, self._classes(monomials)
                monomials, classes = bases[left // 2]
                whole = None
                for label, members in classes.items():
                    if (hypotheses, label) in seen:
                        continue
                    if len(self.group) > 1:
                        seen.update(self._images(hypotheses, tuple(monomials[members[0]].tolist())).values())
                    if whole is None:
                        multiplier = multiply_out(problem.ring, factor + [problem.g[i] for i in hypotheses])
                        whole = Block.of(role, hypotheses, multiplier, monomials)
                    yield whole if len(classes) == 1 else whole.keeping(members)

    def monomial_blocks(self) -> list[Block]:
        problem, level = self.problem, self.level
        blocks = [
            *self._of_role(Role.DENOMINATOR, level.denominator),
            *self._of_role(Role.SQUARES, level.degree),
        ]
        if level.stengle:
            one = np.zeros((1, len(problem.names)), dtype=np.int16)
            blocks.append(Block.of(Role.POWER, (), problem.f ** (2 * level.stengle), one))
        return blocks

    def split(self, block: Block) -> list[Block]:
        """The block cut up by the involutions that keep it, with bases independent modulo the equalities."""
        if (len(self.group) == 1 and not self.problem.e) or not block.monomials.any():
            return [block]
        monomials = tuples(block.monomials)
        images = self._images(block.hypotheses, monomials[0])
        own = next(iter(images.values()))
        stabiliser = [
            p
            for p, image in images.items()
            if image == own and {act(p, m) for m in monomials} == {*monomials}
        ]
        involutions = commuting_involutions(stabiliser)
        if not (involutions or self.problem.e):
            return [block]
        # On a simplex or a sphere, monomials of the top degree alone are the better-conditioned basis.
        basis = block.basis[::-1] if any(map(_fixes_a_norm, self.problem.e)) else block.basis
        span, pieces = self.ideal(max(map(sum, monomials))).copy(), []
        for part in eigenvectors(basis, involutions):
            self.deadline.check()
            if elements := [coefficients(element) for element in part if span.add(element)]:
                pieces.append(_with_basis(block, elements))
        return pieces


class GradedLayout(Layout):
    """The blocks of a level with roots."""

    def multiples(self, limit: int) -> list[Labelled]:
        return Grading(self.problem, self.level.roots, limit).relations()

    def monomial_blocks(self) -> list[Block]:
        return Grading(self.problem, self.level.roots, self.level.degree).blocks(self.group)


def _fixes_a_norm(equality: Polynomial) -> bool:
    degrees = sorted(map(sum, coefficients(equality)))
    return len(degrees) > 2 and degrees[0] == 0 and degrees[1] == degrees[-1]


def _with_basis(block: Block, elements: list[dict[Monomial, fmpq]]) -> Block:
    monomials = list(dict.fromkeys(monomial for element in elements for monomial in element))
    rows = [[int(element.get(monomial, 0)) for monomial in monomials] for element in elements]
    face = None if len(monomials) == len(elements) else fmpz_mat(rows)
    return replace(block, monomials=np.array(monomials, dtype=np.int16), face=face)


def build_blocks(
    problem: Problem, level: Level, group: Group, deadline: Deadline
) -> tuple[list[Block], Quotient]:
    layout = (GradedLayout if level.roots else Layout)(problem, level, group, deadline)
    blocks = layout.monomial_blocks()
    if sum(block.order**2 for block in blocks) > MAX_GRAM_ENTRIES:
        largest = max(block.order for block in blocks)
        raise TooLarge(
            f"Gram matrices of order up to {largest:,} pass the limit of {MAX_GRAM_ENTRIES:,} entries"
        )
    quotient = Quotient(problem.ring, layout.multiples(level.degree), group, deadline)
    if len(group) > 1 and not problem.e:
        # Zero diagonals are easier to see before the monomials are mixed.
        blocks = pruned(Cone.of(blocks, quotient, Role.DENOMINATOR)).blocks
    return [piece for block in blocks for piece in layout.split(block)], quotient
