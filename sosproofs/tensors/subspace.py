"""The span of a tensor's lifted components: ascent within it, deflation, and the search for all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sosproofs.tensors.blocks import unreported
from sosproofs.tensors.lifting import (
    Array,
    dimension_of,
    flatten,
    lift,
    squared_norms,
    to_matrices,
    unit_rows,
)

# A little of the old vector damps the oscillation of a plain power step.
_SHIFT = 0.1
# Iteration stops when 1 − Cor between successive vectors falls below this.
CONVERGED = 1e-10
# Enough to tell which component a start is heading for.
_ROUGHLY_CONVERGED = 1e-6
# Starts that end above this Cor may be the same component, so only one is taken in a round.
_RIVAL_COR = 0.5
# A polish that ends below this Cor with its start has slid to another component.
_DRIFT_COR = 0.8
_DUPLICATE_COR = 0.98
_MIN_STARTS = 8


def iterate(step: Callable[[Array], Array], starts: Array, steps: int, tolerance: float = CONVERGED) -> Array:
    """Repeat u ← unit(step(u)) on each row, until it stands still up to sign."""
    vectors = unit_rows(starts)
    moving, current = np.arange(len(vectors)), vectors.copy()
    for _ in range(steps):
        following = step(current)
        lengths = np.sqrt(squared_norms(following))[:, None]
        following = np.divide(following, lengths, out=current.copy(), where=lengths > 0)
        vectors[moving] = following
        unsettled = 1 - np.einsum("ij,ij->i", following, current) ** 2 > tolerance
        moving, current = moving[unsettled], following[unsettled]
        if not len(moving):
            break
    return vectors


@dataclass(frozen=True, eq=False)
class Subspace:
    """The range of a flattening K = UΛUᵀ = Σ wᵢφ(aᵢ)φ(aᵢ)ᵀ, which is the span of the lifts φ(aᵢ).

    `basis` is U, with orthonormal columns, and `weights` is the diagonal of Λ. At order 3
    the flattening is VΛUᵀ, and `left` is V.
    """

    basis: Array
    weights: Array
    left: Array | None = None

    @classmethod
    def leading(cls, flattening: Array, rank: int) -> "Subspace":
        """The `rank` eigenpairs of a symmetric flattening that are largest in absolute value."""
        values, vectors = np.linalg.eigh(flattening)
        order = np.argsort(-np.abs(values))[:rank]
        return cls(vectors[:, order], values[order])

    @classmethod
    def of_tensor(cls, tensor: Array) -> "Subspace":
        """The whole flattening of a symmetric tensor, strongest directions first."""
        flattening = flatten(tensor)
        if tensor.ndim == 4:
            return cls.leading(flattening, len(flattening))
        left, values, right = np.linalg.svd(flattening, full_matrices=False)
        return cls(right.T, values, left)

    def truncated(self, rank: int) -> "Subspace":
        """The first `rank` directions."""
        left = None if self.left is None else self.left[:, :rank]
        return Subspace(self.basis[:, :rank].copy(), self.weights[:rank], left)

    @property
    def rank(self) -> int:
        return len(self.weights)

    @property
    def order(self) -> int:
        return 4 if self.left is None else 3

    @property
    def dimension(self) -> int:
        return dimension_of(len(self.basis))

    @cached_property
    def _slices(self) -> Array:
        """The basis as matrices S₁ … S_m side by side, so that one product gives every Sₗu."""
        return np.ascontiguousarray(to_matrices(self.basis.T).reshape(-1, self.dimension).T)

    def contract(self, vectors: Array, weights: Array | None = None) -> Array:
        """Σₗ weightsₗ·(uᵀSₗu)·Sₗu for each row u. With its own weights, this is T(I,u,u,u)."""
        images = (vectors @ self._slices).reshape(len(vectors), self.rank, self.dimension)
        forms = (images @ vectors[:, :, None])[:, :, 0]
        if weights is not None:
            forms *= weights
        contracted: Array = (forms[:, None, :] @ images)[:, 0, :]
        return contracted

    def _pairing(self, vectors: Array) -> Array:
        return lift(vectors) @ self.basis if self.left is None else vectors @ self.left

    def power_step(self, vectors: Array) -> Array:
        """T(I,u,u) or T(I,u,u,u) for each row u, where T is the tensor of this flattening."""
        if self.left is None:
            return self.contract(vectors, self.weights)
        return (lift(vectors) @ self.basis * self.weights) @ self.left.T

    def sections(self, vectors: Array) -> Array:
        """The matrix T(I,I,u) or T(I,I,u,u) for each row u."""
        return to_matrices((self._pairing(vectors) * self.weights) @ self.basis.T)

    def closeness(self, vectors: Array) -> Array:
        """f(u) = ‖Uᵀφ(u)‖² for each unit row. It is at most 1, and equals 1 at the components."""
        return squared_norms(lift(vectors) @ self.basis)

    def ascend(self, starts: Array, steps: int = 100, tolerance: float = CONVERGED) -> Array:
        """Climb f on the sphere from each row."""
        return iterate(lambda u: self.contract(u) + _SHIFT * u, starts, steps, tolerance)

    def deflate(self, found: Array) -> "Subspace":
        """The range of K once the terms of the components `found` are taken out.

        Deflate the original by all that was found, so that errors do not build up.
        """
        if not len(found):
            return self
        # K maps what is orthogonal to the found lifts onto the span of the others.
        orthogonal = np.linalg.qr(self._pairing(found).T, mode="complete")[0][:, len(found) :]
        rotation = np.linalg.qr(self.weights[:, None] * orthogonal)[0]
        return Subspace(self.basis @ rotation, np.ones(rotation.shape[1]))

    def polish(
        self, candidates: Array, found: Array, steps: int = 100, tolerance: float = CONVERGED
    ) -> Array:
        """Ascend from each candidate, unless that carries it far off or onto a component already `found`."""
        polished = self.ascend(candidates, steps, tolerance)
        stayed = np.einsum("ij,ij->i", polished, candidates) ** 2 > _DRIFT_COR
        fresh = ((polished @ found.T) ** 2).max(axis=1, initial=0.0) < _DUPLICATE_COR
        return np.where((stayed & fresh)[:, None], polished, candidates)


def best_distinct(vectors: Array, scores: Array, max_cor: float, count: int) -> Array:
    """Up to `count` unit rows in order of score, passing over any within `max_cor` of one taken."""
    ranked = vectors[np.argsort(-scores)]
    available = np.ones(len(ranked), dtype=bool)
    taken: list[int] = []
    while len(taken) < count and available.any():
        taken.append(int(available.argmax()))
        available &= (ranked @ ranked[taken[-1]]) ** 2 < max_cor
        available[taken[-1]] = False
    return ranked[taken]


def find_components(
    subspace: Subspace, rng: np.random.Generator, advance: Callable[[int], object] = unreported
) -> Array:
    """The subspace power method: ascend from random starts, keep the best, deflate and repeat."""
    found = np.empty((0, subspace.dimension))
    while missing := subspace.rank - len(found):
        remainder = subspace.deflate(found)
        starts = rng.standard_normal((max(missing, _MIN_STARTS), subspace.dimension))
        peaks = remainder.ascend(starts, steps=60, tolerance=_ROUGHLY_CONVERGED)
        # Spurious peaks are the lowest, so half are left for a round with less to confuse them.
        peaks = best_distinct(peaks, remainder.closeness(peaks), _RIVAL_COR, max(1, missing // 2))
        peaks = subspace.polish(peaks, found)
        found = np.vstack([found, best_distinct(peaks, subspace.closeness(peaks), _DUPLICATE_COR, missing)])
        advance(missing - (subspace.rank - len(found)))
    return found
