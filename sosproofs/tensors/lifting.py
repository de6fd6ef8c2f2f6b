"""The lift u ↦ φ(u), under which a symmetric tensor of order 4 is a symmetric matrix.

φ(u) lists uᵢ² and √2·uᵢuⱼ for i ≤ j, in the order of `numpy.triu_indices`, so that
⟨φ(u), φ(v)⟩ = ⟨u, v⟩². Vectors are rows throughout.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]
Seed = int | np.random.Generator | np.random.RandomState | None

# One flattening takes 1 GB at this dimension, and its eigendecomposition holds about five.
MAX_DIMENSION = 150
# Entries of the lifted samples held at once: enough for BLAS to run at full speed.
_LIFTED_ENTRIES = 2**22
# Tensors stored in single precision are symmetric to about this share of their largest entry.
_SYMMETRY_TOLERANCE = 1e-5


class Pairs(NamedTuple):
    """Coordinate k of a lift is `weight[k]·u[first[k]]·u[second[k]]`; `position[i, j]` is k."""

    first: NDArray[np.intp]
    second: NDArray[np.intp]
    weight: Array
    position: NDArray[np.intp]


@lru_cache(maxsize=16)
def pairs(dimension: int) -> Pairs:
    first, second = np.triu_indices(dimension)
    position = np.empty((dimension, dimension), dtype=np.intp)
    position[first, second] = position[second, first] = np.arange(len(first))
    return Pairs(first, second, np.where(first == second, 1.0, math.sqrt(2)), position)


def dimension_of(lifted_length: int) -> int:
    """The n for which a lift has `lifted_length` = n(n+1)/2 coordinates."""
    return (math.isqrt(8 * lifted_length + 1) - 1) // 2


def masked_as_nan(values: Any) -> NDArray[Any]:
    """`values` in memory, with NaN for masked entries. NumPy's own conversion would expose what they hide."""
    if hasattr(values, "compute"):
        values = values.compute()
    if isinstance(values, list | tuple) and any(
        isinstance(item, list | tuple | np.ndarray) for item in values[:1]
    ):
        return np.array([masked_as_nan(item) for item in values])
    if np.ma.is_masked(values):
        return np.where(np.ma.getmask(values), np.nan, np.ma.getdata(values))
    return np.asarray(values)


def finite_array(values: ArrayLike, name: str) -> Array:
    """`values` in double precision, once every entry is seen to be real, finite and not masked."""
    array = masked_as_nan(values)
    if np.iscomplexobj(array):
        raise ValueError(f"{name} must be real.")
    array = np.asarray(array, dtype=float)
    if not np.isfinite(array).all():
        entry = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise ValueError(
            f"{name} must be finite, with nothing masked, but there is {array[entry]} at {entry}."
        )
    return array


def unit_rows(vectors: ArrayLike) -> Array:
    """Each row scaled to length one. Rows of zeros stay as they are."""
    rows = np.asarray(vectors, dtype=float)
    # Dividing by the largest entry first keeps the squares from overflowing or vanishing.
    peak = np.abs(rows).max(axis=-1, keepdims=True)
    rows = rows / np.where(peak > 0, peak, 1.0)
    scaled: Array = rows / np.maximum(np.linalg.norm(rows, axis=-1, keepdims=True), 1.0)
    return scaled


def squared_norms(rows: NDArray[Any]) -> Array:
    norms: Array = np.einsum("ij,ij->i", rows, rows)
    return norms


def lift(vectors: Array) -> Array:
    """φ of each row."""
    first, second, weight, _ = pairs(vectors.shape[-1])
    return vectors[..., first] * vectors[..., second] * weight


def to_matrices(lifted: Array) -> Array:
    """The symmetric matrix that each row stands for: φ(u) gives uuᵀ."""
    _, _, weight, position = pairs(dimension_of(lifted.shape[-1]))
    return (lifted / weight)[..., position]


def from_matrices(matrices: Array) -> Array:
    """The inverse of `to_matrices`."""
    first, second, weight, _ = pairs(matrices.shape[-1])
    return matrices[..., first, second] * weight


def flatten(tensor: Array) -> Array:
    """The matrix K with T(u,u,u,u) = φ(u)ᵀKφ(u), or with T(u,u,u) = uᵀKφ(u) at order 3."""
    half = from_matrices(tensor)
    return half if tensor.ndim == 3 else from_matrices(np.moveaxis(half, -1, 0))


def unflatten(flattening: Array) -> Array:
    """The tensor of order 4 with the given flattening."""
    return to_matrices(np.moveaxis(to_matrices(flattening), 0, -1))


def gaussian_flattening(covariance: Array) -> Array:
    """The flattened fourth moments of a centred Gaussian: the three pairings of its covariance."""
    first, second, weight, _ = pairs(len(covariance))
    moments = covariance[first][:, first] * covariance[second][:, second]
    moments += covariance[first][:, second] * covariance[second][:, first]
    moments += np.outer(covariance[first, second], covariance[first, second])
    moments *= weight
    moments *= weight[:, None]
    return moments


def lifted_gram(rows: NDArray[np.floating[Any]]) -> Array:
    """Σ φ(y)φ(y)ᵀ over the rows y, multiplied in their own precision and summed in double."""
    dimension = rows.shape[1]
    _, _, weight, position = pairs(dimension)
    total = np.zeros((len(weight), len(weight)))
    step = min(max(_LIFTED_ENTRIES // len(weight), 1024), 4096)
    for start in range(0, len(rows), step):
        columns = np.ascontiguousarray(rows[start : start + step].T)
        products = np.empty((len(weight), columns.shape[1]), dtype=rows.dtype)
        for i in range(dimension):
            np.multiply(columns[i], columns[i:], out=products[position[i, i] : position[i, -1] + 1])
        total += products @ products.T
    total *= weight
    total *= weight[:, None]
    return total


def identifiable_rank(dimension: int) -> int:
    """The most components that the span of their lifts determines, in general position."""
    return max(dimension, dimension * (dimension - 1) // 2)


def symmetric_tensor(tensor: ArrayLike) -> Array:
    """`tensor` as an array, once it is seen to be finite, symmetric and of order 3 or 4."""
    array = finite_array(tensor, "The tensor")
    if array.ndim not in (3, 4) or len(set(array.shape)) != 1 or array.size == 0:
        raise ValueError(f"Expected a tensor of shape (n, n, n) or (n, n, n, n), got shape {array.shape}.")
    allowed = _SYMMETRY_TOLERANCE * np.abs(array).max()
    for axis in range(1, array.ndim):
        if np.abs(array - array.swapaxes(0, axis)).max() > allowed:
            raise ValueError(f"The tensor is not symmetric: it changes when axes 0 and {axis} are swapped.")
    return array
