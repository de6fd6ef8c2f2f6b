"""The change of coordinates that makes linearly independent components orthogonal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sosproofs.tensors.lifting import Array, finite_array

# Eigenvalues below this share of the largest are rounding.
_RANK_TOLERANCE = 1e-12


class Whitening(NamedTuple):
    """`forward.T @ M₂ @ forward` is the identity. Rows go by `@ forward` and return by `@ backward`."""

    forward: Array
    backward: Array


def whiten(second_moments: ArrayLike, rank: int | None = None) -> Whitening:
    """Whiten on the `rank` strongest directions of a symmetric matrix, or on all the positive ones."""
    matrix = finite_array(second_moments, "The second moments")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.size:
        raise ValueError(f"The second moments must be a square matrix, got shape {matrix.shape}.")
    values, vectors = np.linalg.eigh((matrix + matrix.T) / 2)
    positive = int(np.count_nonzero(values > _RANK_TOLERANCE * np.abs(values).max()))
    kept = positive if rank is None else rank
    if not 1 <= kept <= positive:
        raise ValueError(
            f"The second moments have {positive} positive eigenvalues, too few to whiten {kept} components."
        )
    roots, axes = np.sqrt(values[::-1][:kept]), vectors[:, ::-1][:, :kept]
    return Whitening(axes / roots, (axes * roots).T)


def multilinear(tensor: ArrayLike, matrix: ArrayLike) -> Array:
    """T(W, …, W): the tensor with each component a, as a row, replaced by `a @ W`."""
    result, factor = finite_array(tensor, "The tensor"), finite_array(matrix, "The matrix")
    if factor.ndim != 2 or set(result.shape) != {len(factor)}:
        raise ValueError(f"A matrix of shape {factor.shape} cannot act on a tensor of shape {result.shape}.")
    for _ in range(result.ndim):
        result = np.tensordot(result, factor, axes=(0, 0))
    return result
