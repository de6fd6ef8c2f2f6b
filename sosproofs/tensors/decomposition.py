"""Decomposing a symmetric tensor of order 3 or 4, given as an array, into terms w·a^⊗d."""

import warnings
from dataclasses import replace
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from sosproofs.tensors.lifting import (
    Array,
    Seed,
    finite_array,
    identifiable_rank,
    symmetric_tensor,
    unit_rows,
)
from sosproofs.tensors.power import Decomposition, deflate_in_turn, fit_jointly, least_squares
from sosproofs.tensors.restarts import MAX_STARTS, confirmed_fit
from sosproofs.tensors.subspace import Subspace, find_components
from sosproofs.tensors.whitening import multilinear, whiten

# Eigenvalues below this share of the largest are rounding, and their ratios mean nothing.
_ROUNDING = 1e-12
# A given tensor may be exact, so the last ascent goes on to the limit of double precision.
_FINAL_STEPS = 2000
_FULLY_CONVERGED = 1e-15


class RecoveryWarning(UserWarning):
    """The learned atoms may not be the true ones. The message names the cause."""


def _normalized(tensor: ArrayLike) -> tuple[Subspace, float]:
    """The flattening of the tensor divided by its largest entry, and that entry's size."""
    array = symmetric_tensor(tensor)
    scale = float(np.abs(array).max())
    if scale == 0:
        raise ValueError("The tensor is zero, so it has no components.")
    return Subspace.of_tensor(array / scale), scale


def _rescaled(terms: Decomposition, scale: float) -> Decomposition:
    return replace(terms, weights=terms.weights * scale).sorted()


def _check_rank(rank: int, limit: int, reason: str) -> None:
    if not isinstance(rank, Integral) or not 1 <= rank <= limit:
        raise ValueError(f"The rank must be a whole number from 1 to {limit}, got {rank!r}: {reason}.")


def _check_identifiable(rank: int, tensor: Subspace) -> None:
    size = tensor.dimension
    # At order 3, the terms' n parameters each must be fewer than the tensor's distinct entries.
    limit = identifiable_rank(size) if tensor.order == 4 else max(size, ((size + 1) * (size + 2) - 1) // 6)
    _check_rank(rank, limit, f"order {tensor.order} identifies no more components in {size} dimensions")


def robust_power_method(tensor: ArrayLike, rank: int, *, random_state: Seed = None) -> Decomposition:
    """The terms of a tensor with orthogonal components, by power iteration with restarts and deflation."""
    whole, scale = _normalized(tensor)
    _check_rank(rank, whole.dimension, "no more can be orthogonal; try overcomplete_power_method")
    return _rescaled(deflate_in_turn(whole, rank, np.random.default_rng(random_state)), scale)


def whitened_power_method(
    second_moments: ArrayLike, tensor: ArrayLike, rank: int, *, random_state: Seed = None
) -> Decomposition:
    """The terms of a tensor with linearly independent components aᵢ, given Σ cᵢaᵢaᵢᵀ with all cᵢ > 0.

    Whitening by the second moments makes the components orthogonal, for the robust power method.
    """
    array = symmetric_tensor(tensor)
    _check_rank(rank, len(array), "no more can be linearly independent; try overcomplete_power_method")
    forward, backward = whiten(second_moments, rank)
    orthogonal = robust_power_method(multilinear(array, forward), rank, random_state=random_state)
    vectors = orthogonal.vectors @ backward
    weights = orthogonal.weights * np.linalg.norm(vectors, axis=1) ** array.ndim
    return Decomposition(weights, unit_rows(vectors), array.ndim).sorted()


def overcomplete_power_method(tensor: ArrayLike, rank: int, *, random_state: Seed = None) -> Decomposition:
    """The terms of a tensor with incoherent components, which may outnumber its dimensions.

    Power iteration starts from the top singular vectors of random sections, and a joint fit follows. Unless
    that is exact, the search starts again until several starts agree on terms that noise of the residual's
    size would not move. It warns if they never do.
    """
    whole, scale = _normalized(tensor)
    _check_identifiable(rank, whole)
    terms, confirmed = confirmed_fit(whole, rank, np.random.default_rng(random_state))
    if not confirmed:
        warnings.warn(
            f"Components may be missing: the best of {MAX_STARTS} fits is not exact, and other terms may "
            f"fit as well. The rank may not be {rank}, or may be too high for the tensor's noise and size.",
            RecoveryWarning,
            stacklevel=2,
        )
    return _rescaled(terms, scale)


def joint_fit(tensor: ArrayLike, starts: ArrayLike) -> Decomposition:
    """The nearest local minimum of ‖T − Σ wᵢaᵢ^⊗d‖², from the rows of `starts`."""
    whole, scale = _normalized(tensor)
    vectors = np.atleast_2d(finite_array(starts, "The starts"))
    if vectors.shape[1:] != (whole.dimension,) or not vectors.any(axis=1).all():
        raise ValueError(f"The starts must be nonzero rows of length {whole.dimension}.")
    _check_identifiable(len(vectors), whole)
    return _rescaled(fit_jointly(whole, least_squares(whole, unit_rows(vectors))), scale)


def _sharpest_drop(spectrum: Array, limit: int) -> int:
    sizes = np.maximum(np.append(np.abs(spectrum), 0.0)[: limit + 1], _ROUNDING * abs(spectrum[0]))
    return int(np.argmax(sizes[:-1] / sizes[1:])) + 1


def subspace_power_method(
    tensor: ArrayLike, rank: int | None = None, *, random_state: Seed = None
) -> Decomposition:
    """The terms of a tensor whose components are in general position, however coherent.

    It finds up to n(n−1)/2 terms at order 4, and n at order 3. At order 4 the rank may be left
    out, to be read from the sharpest drop in the flattening's spectrum.
    """
    whole, scale = _normalized(tensor)
    if rank is None:
        if whole.order == 3:
            raise ValueError("Give the rank: at order 3 the flattening is too small to show it.")
        rank = _sharpest_drop(whole.weights, min(identifiable_rank(whole.dimension), whole.rank))
    if whole.order == 3:
        _check_rank(
            rank, whole.dimension, "at order 3 the subspace holds no more; try overcomplete_power_method"
        )
    _check_identifiable(rank, whole)
    subspace = whole.truncated(rank)
    vectors = find_components(subspace, np.random.default_rng(random_state))
    vectors = subspace.polish(vectors, vectors[:0], _FINAL_STEPS, _FULLY_CONVERGED)
    return _rescaled(least_squares(whole, vectors), scale)
