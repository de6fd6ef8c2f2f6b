"""Forms and pseudo-moments of any degree as vectors, in the basis where ⟨φ(u), φ(v)⟩ = ⟨u,v⟩^degree.

A form is the vector p with P(u) = p·φ(u), and a pseudo-distribution the vector x = Ẽφ(u), so that
ẼP = p·x. In degree 2, φ is the lift of `tensors.lifting`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import gammaln

from sosproofs.exact.monomials import Monomials, Terms, monomial_keys, monomials_of_degree
from sosproofs.relaxation.localizing import Relaxation, relax
from sosproofs.tensors.lifting import Array, squared_norms
from sosproofs.tensors.subspace import Subspace

# Entries of the lifted samples held at once.
_LIFTED_ENTRIES = 2**21


class Space:
    """The forms of one degree in `dimension` variables. Get one from `space`."""

    def __init__(self, dimension: int, degree: int) -> None:
        self.dimension, self.degree = dimension, degree
        self.monomials = monomials_of_degree(dimension, degree)
        self.size = len(self.monomials)
        self.weights: Array = np.exp(
            (math.lgamma(degree + 1) - gammaln(self.monomials + 1.0).sum(axis=1)) / 2
        )
        factors = np.repeat(np.tile(np.arange(dimension), self.size), self.monomials.ravel())
        self.factors = factors.reshape(self.size, degree)
        self._keys = monomial_keys(self.monomials)
        self._by_key = np.argsort(self._keys)

    @property
    def below(self) -> Space:
        return space(self.dimension, self.degree - 1)

    @property
    def half(self) -> Space:
        return space(self.dimension, self.degree // 2)

    def _find(self, keys: NDArray[np.uint64]) -> NDArray[np.intp]:
        return self._by_key[np.searchsorted(self._keys, keys, sorter=self._by_key)]

    def positions(self, monomials: Monomials) -> NDArray[np.intp]:
        return self._find(monomial_keys(monomials))

    def lift(self, rows: Array) -> Array:
        """φ of each row."""
        lifted = np.tile(self.weights, (len(rows), 1))
        for column in self.factors.T:
            lifted *= rows[:, column]
        return lifted

    @cached_property
    def _raising(self) -> tuple[NDArray[np.intp], Array]:
        """Where uᵢ times each monomial of one degree less stands, and the ratio of their weights."""
        positions = self._find(self.below._keys[:, None] + space(self.dimension, 1)._keys)
        return positions, self.below.weights[:, None] / self.weights[positions]

    def split(self, vectors: Array) -> Array:
        """Take one factor out of the last axis: φ(u) gives the matrix φ_below(u)·uᵀ."""
        positions, ratios = self._raising
        return vectors[..., positions] * ratios

    def join(self, matrix: Array) -> Array:
        """The form φ_below(u)ᵀ·matrix·u."""
        positions, ratios = self._raising
        return np.bincount(positions.ravel(), (matrix * ratios).ravel(), self.size).astype(np.float64)

    def times(self, form: Array, quadratic: Array) -> Array:
        """A form of two degrees less, multiplied by uᵀ·quadratic·u."""
        return self.join(np.column_stack([self.below.join(np.outer(form, row)) for row in quadratic]))

    def padded(self, form: Array, degree: int) -> Array:
        """A form of a lower degree, multiplied by a power of ‖u‖²."""
        if degree == self.degree:
            return form
        return self.times(self.below.below.padded(form, degree), np.eye(self.dimension))

    def marginal(self, moments: Array, degree: int) -> Array:
        """The moments of a lower degree, on the sphere."""
        if degree == self.degree:
            return moments
        return self.below.below.marginal(np.einsum("iji->j", self.below.split(self.split(moments).T)), degree)

    @cached_property
    def sphere(self) -> Array:
        """The form ‖u‖^degree."""
        return self.padded(np.ones(1), 0)

    def localizing(self, relaxation: Relaxation, bases: list[Space]) -> Any:
        """The relaxation's linear map, from x to matrices Ẽ[g·φφᵀ] over these bases."""
        positions = self.positions(relaxation.monomials)
        shape = (len(positions), self.size)
        reordering = sparse.csr_matrix((1 / self.weights[positions], (np.arange(shape[0]), positions)), shape)
        rows = np.concatenate([np.outer(basis.weights, basis.weights).ravel() for basis in bases])
        return sparse.diags(rows) @ relaxation.linear @ reordering

    @cached_property
    def _flattening(self) -> Any:
        return self.localizing(relax([(Terms.one(self.dimension), self.half.monomials)]), [self.half])

    def flatten(self, vector: Array) -> Array:
        """The matrix Ẽφφᵀ of moments, or the flattened symmetric tensor of a form."""
        matrix: Array = (self._flattening @ vector).reshape(self.half.size, -1)
        return matrix

    def form(self, gram: Array) -> Array:
        """The form φᵀ·gram·φ."""
        form: Array = self._flattening.T @ gram.ravel()
        return form

    def power_sum(self, rows: Array) -> Array:
        """The form Σ⟨y,u⟩^degree over the rows y."""
        gram, step = np.zeros((self.half.size, self.half.size)), max(1, _LIFTED_ENTRIES // self.half.size)
        for start in range(0, len(rows), step):
            lifted = self.half.lift(rows[start : start + step])
            gram += lifted.T @ lifted
        return self.form(gram)


@lru_cache(maxsize=32)
def space(dimension: int, degree: int) -> Space:
    return Space(dimension, degree)


@dataclass(frozen=True, eq=False)
class PowerSubspace(Subspace):
    """The span of the components' lifts, like `Subspace`, where the lifts may have any degree."""

    lifts: Space = field(kw_only=True)

    @classmethod
    def of_matrix(cls, lifts: Space, flattening: Array, rank: int) -> PowerSubspace:
        leading = Subspace.leading(flattening, rank)
        return cls(leading.basis, leading.weights, lifts=lifts)

    @property
    def dimension(self) -> int:
        return self.lifts.dimension

    @cached_property
    def _slices(self) -> Array:
        return self.lifts.split(self.basis.T).transpose(1, 0, 2).reshape(self.lifts.below.size, -1)

    def contract(self, vectors: Array, weights: Array | None = None) -> Array:
        images = (self.lifts.below.lift(vectors) @ self._slices).reshape(len(vectors), self.rank, -1)
        forms = (images @ vectors[:, :, None])[:, :, 0] * (1 if weights is None else weights)
        contracted: Array = (forms[:, None, :] @ images)[:, 0, :]
        return contracted

    def _pairing(self, vectors: Array) -> Array:
        return self.lifts.lift(vectors) @ self.basis

    def closeness(self, vectors: Array) -> Array:
        return squared_norms(self._pairing(vectors))

    def deflate(self, found: Array) -> PowerSubspace:
        rest = super().deflate(found)
        return PowerSubspace(rest.basis, rest.weights, lifts=self.lifts)
