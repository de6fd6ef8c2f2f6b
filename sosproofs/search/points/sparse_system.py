"""Polynomials in very many variables, in floating point. Every operation is linear in their terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosproofs.exact.polynomials import floats
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.sparse import Sparse
from sosproofs.sdp.program import Array

Indices = NDArray[np.intp]

MAX_FACTORS = 20_000_000


def _afford(factors: int) -> None:
    if factors > MAX_FACTORS:
        raise TooLarge(f"a descent would pass the limit of {MAX_FACTORS:,} factors in its terms")


@dataclass(frozen=True)
class _Terms:
    """A column of `factors` holds a term's places in a table of powers, where xᵢᵏ is at `i·stride + k`.

    `cells` has the polynomial that each term belongs to, and then the variables it was differentiated by.
    """

    coefficients: Array
    factors: Indices
    stride: int
    cells: tuple[Indices, ...]

    def table(self, point: Array) -> Array:
        return np.vander(point, self.stride, increasing=True).ravel()

    def at(self, point: Array) -> Array:
        table, values = self.table(point), self.coefficients.copy()
        for factor in self.factors:
            values *= table[factor]
        return values

    def lowered(self, wholly: bool) -> tuple["_Terms", Indices]:
        """Each term once for each factor, with that one's power less one, or zero. Then those factors."""
        slot, term = np.nonzero(self.factors % self.stride)
        _afford(len(self.factors) * len(term))
        factors, chosen = self.factors[:, term], self.factors[slot, term]
        variables, powers = np.divmod(chosen, self.stride)
        factors[slot, np.arange(len(term))] -= powers if wholly else 1
        coefficients = self.coefficients[term] * (1 if wholly else powers)
        cells = (*(cell[term] for cell in self.cells), variables)
        return _Terms(coefficients, np.ascontiguousarray(factors), self.stride, cells), chosen


class SparseSystem:
    """Several polynomials in `variables` variables, evaluated together."""

    def __init__(self, polynomials: Sequence[Sparse], variables: int) -> None:
        self.count, self.variables = len(polynomials), variables
        monomials = list(chain.from_iterable(polynomials))
        letters = np.fromiter(chain.from_iterable(monomials), np.intp)
        words = np.repeat(np.arange(len(monomials)), list(map(len, monomials)))
        pairs, powers = np.unique(words * variables + letters, return_counts=True)
        term, bases = np.divmod(pairs, variables)
        slot = np.arange(len(term)) - np.searchsorted(term, term)
        width, stride = int(slot.max(initial=0)) + 1, int(powers.max(initial=0)) + 1
        _afford(max(width * len(monomials), stride * variables))
        factors = np.zeros((width, len(monomials)), np.intp)
        factors[slot, term] = bases * stride + powers
        owners = np.repeat(np.arange(self.count), list(map(len, polynomials)))
        coefficients = floats(value for polynomial in polynomials for value in polynomial.values())
        self._terms = _Terms(coefficients, factors, stride, (owners,))

    @cached_property
    def _slopes(self) -> _Terms:
        return self._terms.lowered(wholly=False)[0]

    @cached_property
    def _curvatures(self) -> _Terms:
        return self._slopes.lowered(wholly=False)[0]

    @cached_property
    def _cofactors(self) -> tuple[_Terms, Indices]:
        return self._terms.lowered(wholly=True)

    def values(self, point: Array) -> Array:
        return np.bincount(self._terms.cells[0], self._terms.at(point), self.count).astype(float)

    def sizes(self, point: Array) -> Array:
        """For each polynomial, the sum of the sizes of its terms."""
        return np.bincount(self._terms.cells[0], np.abs(self._terms.at(point)), self.count).astype(float)

    def gradient(self, point: Array, weights: Array) -> Array:
        """Of the weighted sum of the polynomials."""
        owners, variables = self._slopes.cells
        return np.bincount(variables, self._slopes.at(point) * weights[owners], self.variables).astype(float)

    def jacobian(self, point: Array) -> Any:
        return sparse.csr_matrix((self._slopes.at(point), self._slopes.cells), (self.count, self.variables))

    def hessian(self, point: Array, weights: Array) -> Any:
        owners, rows, columns = self._curvatures.cells
        entries = self._curvatures.at(point) * weights[owners]
        return sparse.csr_matrix((entries, (rows, columns)), (self.variables, self.variables))

    def _changes(self, point: Array, other: Array) -> tuple[Array, tuple[Indices, ...]]:
        cofactors, factors = self._cofactors
        return cofactors.at(point) * (cofactors.table(other) - cofactors.table(point))[
            factors
        ], cofactors.cells

    def changes(self, point: Array, other: Array) -> Array:
        """For each variable, how the first polynomial changes if that one alone takes its `other` value."""
        changes, (owners, variables) = self._changes(point, other)
        return np.bincount(variables, changes * (owners == 0), self.variables).astype(float)

    def all_changes(self, point: Array, other: Array) -> Any:
        """The same for every polynomial, as the rows of a sparse matrix."""
        return sparse.csr_matrix(self._changes(point, other), (self.count, self.variables))
