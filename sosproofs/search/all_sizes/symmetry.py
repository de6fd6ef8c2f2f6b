"""Scalings and changes of sign that keep a problem. If a certificate exists, so does one that shares them."""

import math
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
from flint import fmpz_mat
from scipy import optimize

from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial
from sosproofs.kernel.indexed.terms import Index
from sosproofs.relaxation.structure.symmetry import ParitySpan
from sosproofs.results.indexed.monomials import factors_of, free, when_distinct
from sosproofs.search.all_sizes.problem import Problem

Counts = tuple[int, ...]
ROUNDOFF = 1e-6


class Symmetry:
    """A sign may change in whole arrays at once, or in some arrays at one value of an index."""

    def __init__(self, problem: Problem) -> None:
        shapes = problem.statement.shapes
        self.names = sorted(shapes)
        slots = [(name, axis) for name in self.names for axis in range(len(shapes[name]))]
        self._bits = {slot: 1 << place for place, slot in enumerate(slots)}
        self.counts, self.grade, self.signs = cache(self._counts), cache(self._grade), cache(self._signs)
        steps = [
            np.subtract(self.counts(term), self.counts(next(iter(g)))).tolist()
            for g in problem.polynomials
            for term in g
        ]
        kernel, dimension = fmpz_mat(steps).nullspace()
        self._gradings = [list(map(int, row)) for row in kernel.transpose().tolist()[:dimension]]
        self.target = self.grade(self.counts(next(iter(problem.f))))
        whole, local = [], []
        signed = [problem.f, *(hypothesis.polynomial for hypothesis in problem.inequalities)]
        for g in problem.polynomials:
            # An equality may change sign, if all its terms do.
            first = () if any(g is own for own in signed) or when_distinct(g) != g else next(iter(g))
            indices = set().union(*map(free, g))
            for term in g:
                whole.append(self._whole_parity(term) ^ self._whole_parity(first))
                local += [self._parity(term, index) ^ self._parity(first, index) for index in indices]
                local += [self._parity(((atom, 1),), index) for atom, _ in term for index in atom.bound]
        self._whole, self._local = ParitySpan(whole), ParitySpan(local)

    def _counts(self, term: Monomial) -> Counts:
        """The degree in each array."""
        found = dict.fromkeys(self.names, 0)
        for atom, power in term:
            for name, _, times in factors_of(atom):
                found[name] += power * times
        return tuple(found.values())

    def greatest_counts(self, polynomials: Iterable[Polynomial]) -> Counts:
        return tuple(map(max, zip(*(self.counts(term) for g in polynomials for term in g))))

    def _grade(self, counts: Counts) -> Counts:
        return tuple([sum([a * b for a, b in zip(row, counts)]) for row in self._gradings])

    def greatest(self, weights: Sequence[int]) -> float:
        """The most that these weights on its counts come to, in a monomial of the goal's grade."""
        if not self._gradings:
            return math.inf
        answer = optimize.linprog(np.negative(weights), A_eq=self._gradings, b_eq=self.target)
        return math.floor(ROUNDOFF - answer.fun) if answer.success else math.inf

    def _whole_parity(self, term: Monomial) -> int:
        return sum([(count % 2) << place for place, count in enumerate(self.counts(term))])

    def _parity(self, term: Monomial, index: Index) -> int:
        bits = 0
        for atom, power in term:
            for name, indices, times in factors_of(atom):
                for axis, own in enumerate(indices):
                    if own == index and power * times % 2:
                        bits ^= self._bits[name, axis]
        return bits

    def keeps(self, atom: Atom) -> bool:
        """Whether no change of sign at one value of an index alters some terms of this sum and not others."""
        return not any(self._local.reduced(self._parity(((atom, 1),), index)) for index in atom.bound)

    def _signs(self, term: Monomial, indices: tuple[Index, ...]) -> tuple[int, ...]:
        """The same for two monomials that always change sign together."""
        local = [self._local.reduced(self._parity(term, index)) for index in indices]
        return self._whole.reduced(self._whole_parity(term)), *local
