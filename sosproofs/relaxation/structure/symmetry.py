"""Symmetries of a problem. If a certificate exists, then so does one that shares them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations, starmap
from operator import add, sub
from typing import TypeVar

import numpy as np
from flint import fmpq

from sosproofs.exact.polynomials import Monomial, Polynomial, permuted
from sosproofs.relaxation.problem import Problem

# A proof is written out in full, so a larger group would cost more than it saves.
MAX_GROUP_ORDER = 120
MAX_EXHAUSTIVE_VARIABLES = 6
MAX_SYMMETRIC_VARIABLES = 16

Permutation = tuple[int, ...]
T = TypeVar("T")


class ParitySpan:
    """The span of some vectors modulo two, each stored as the bits of an integer."""

    def __init__(self, parities: Iterable[int]) -> None:
        self._echelon: list[int] = []
        for parity in sorted(set(parities)):
            if reduced := self.reduced(parity):
                self._echelon = sorted([*self._echelon, reduced], reverse=True)

    def reduced(self, parity: int) -> int:
        """The same for two vectors whose difference lies in the span."""
        for row in self._echelon:
            if (reduced := parity ^ row) < parity:
                parity = reduced
        return parity


class SignClasses:
    """Classes of monomials that change sign together under every sign flip that keeps the problem.

    Such a flip fixes each term of the claim and the inequalities, and treats the terms of an equality
    alike. Two monomials share a class when their parities differ by a sum of those terms' parities.
    """

    def __init__(self, problem: Problem) -> None:
        supports = [terms.monomials for terms in problem.terms]
        for index in range(1 + len(problem.g), len(supports)):
            supports[index] = supports[index] - supports[index][0]
        packed = np.packbits(np.vstack(supports) & 1, axis=1, bitorder="little")
        self._span = ParitySpan(int.from_bytes(row.tobytes(), "little") for row in packed)

    def label(self, monomial: Monomial) -> int:
        return self._span.reduced(sum([1 << index for index, power in enumerate(monomial) if power & 1]))


def act(permutation: Permutation, items: tuple[T, ...]) -> tuple[T, ...]:
    return tuple([items[index] for index in permutation])


@dataclass(frozen=True)
class Group:
    """Permutations of the variables, the identity first, each with its permutation of the inequalities."""

    elements: dict[Permutation, Permutation]

    @staticmethod
    def trivial(problem: Problem) -> "Group":
        return Group({tuple(range(len(problem.names))): tuple(range(len(problem.g)))})

    def __len__(self) -> int:
        return len(self.elements)

    def orbit(self, monomial: Monomial) -> list[Monomial]:
        return [act(permutation, monomial) for permutation in self.elements]

    def image(self, permutation: Permutation, hypotheses: Iterable[int]) -> tuple[int, ...]:
        return tuple(sorted(self.elements[permutation][index] for index in hypotheses))


def candidate_permutations(count: int) -> Iterable[Permutation]:
    if count <= MAX_EXHAUSTIVE_VARIABLES:
        yield from permutations(range(count))
    elif count <= MAX_SYMMETRIC_VARIABLES:
        yield (*range(1, count), 0)
        yield tuple(reversed(range(count)))
        for i, j in combinations(range(count), 2):
            yield tuple(j if k == i else i if k == j else k for k in range(count))


def _closure(generators: dict[Permutation, Permutation]) -> dict[Permutation, Permutation] | None:
    elements, pending = dict(generators), list(generators)
    while pending:
        known = pending.pop()
        for generator, on_hypotheses in generators.items():
            if (product := act(generator, known)) not in elements:
                elements[product] = act(elements[known], on_hypotheses)
                pending.append(product)
        if len(elements) > MAX_GROUP_ORDER:
            return None
    return elements


def permutation_group(problem: Problem, candidates: Iterable[Permutation] | None = None) -> Group:
    """A group of permutations that fix the claim and permute the hypotheses."""
    generators = elements = Group.trivial(problem).elements
    # Values at one irregular point rule out most candidates.
    probe = [fmpq(pow(7, 11 + index, 1_000_003)) for index in range(len(problem.names))]
    value = problem.f(*probe)
    for candidate in candidate_permutations(len(problem.names)) if candidates is None else candidates:
        if candidate in elements or problem.f(*(probe[index] for index in candidate)) != value:
            continue
        images = [permuted(polynomial, candidate) for polynomial in problem.g]
        if not all(image in problem.g for image in images):
            continue
        larger = generators | {candidate: tuple(map(problem.g.index, images))}
        if (
            all((image := permuted(e, candidate)) in problem.e or -image in problem.e for e in problem.e)
            and (closure := _closure(larger))
            and permuted(problem.f, candidate) == problem.f
        ):
            generators, elements = larger, closure
        if 2 * len(elements) > MAX_GROUP_ORDER:
            break
    return Group(elements)


def commuting_involutions(stabiliser: Sequence[Permutation]) -> list[Permutation]:
    """Independent, commuting elements of order two, whose eigenspaces are rational."""
    identity = tuple(range(len(stabiliser[0])))
    chosen: list[Permutation] = []
    span = {identity}
    for element in stabiliser:
        commutes = all(act(element, other) == act(other, element) for other in chosen)
        if element not in span and act(element, element) == identity and commutes:
            chosen.append(element)
            span |= {act(element, member) for member in span}
    return chosen


def eigenvectors(basis: Sequence[Polynomial], involutions: Sequence[Permutation]) -> list[list[Polynomial]]:
    """Spanning sets of the involutions' joint eigenspaces. An invariant Gram matrix does not mix them."""
    parts = [list(basis)]
    for involution in involutions:
        pairs = [[(element, permuted(element, involution)) for element in part] for part in parts]
        parts = [list(filter(None, starmap(sign, part))) for part in pairs for sign in (add, sub)]
    return [[element / element.leading_coefficient() for element in part] for part in parts if part]
