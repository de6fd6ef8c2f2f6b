"""Arrays on a grid of any dimension, and their Fourier transforms.

Every array has two axes before those of the grid: filters are indexed by filter and channel, samples by row
and channel, and activations by row and filter. A `period` is the shape of the torus that they lie on.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Shape = tuple[int, ...]

SMALL = 2048


def _fft(rows: NDArray[Any]) -> Any:
    """SciPy transforms faster, but NumPy is quicker to call, which counts for a small array of doubles."""
    return np.fft if rows.size < SMALL and rows.dtype.char in "dD" else scipy.fft


def spectrum(rows: NDArray[Any], period: Shape) -> NDArray[Any]:
    """The transform at half of the last axis's frequencies. Unlike `rfftn`, it pads one axis at a time."""
    spectra = _fft(rows).rfft(rows, period[-1])
    for axis in range(-len(period), -1):
        spectra = scipy.fft.fft(spectra, period[axis], axis, overwrite_x=True)
    return np.asarray(spectra)


def from_spectrum(spectra: NDArray[Any], period: Shape) -> NDArray[Any]:
    for axis in range(-len(period), -1):
        spectra = _fft(spectra).ifft(spectra, axis=axis)
    return np.asarray(_fft(spectra).irfft(spectra, period[-1]))


def full_spectrum(rows: NDArray[Any], period: Shape) -> NDArray[Any]:
    """The transform at all frequencies, which lie along one last axis."""
    for axis in range(-len(period), 0):
        rows = _fft(rows).fft(rows, period[axis], axis)
    return rows.reshape(*rows.shape[: -len(period)], -1)


def mixed(rows: NDArray[Any], bank: NDArray[Any]) -> NDArray[Any]:
    """Entry [r, b] is Σ_a rows[r, a] bank[a, b]. Between spectra, that is a convolution."""
    total: NDArray[Any] = rows[:, :1] * bank[0]
    for inner in range(1, len(bank)):
        total += rows[:, inner, None] * bank[inner]
    return total


def adjoint(bank: NDArray[Any]) -> NDArray[Any]:
    return bank.conj().swapaxes(0, 1)


def convolved(activations: NDArray[Any], filters: NDArray[Any], period: Shape) -> NDArray[Any]:
    """Σ_l f_l * w_l for each row of activations."""
    return from_spectrum(mixed(spectrum(activations, period), spectrum(filters, period)), period)


def correlations(first: NDArray[Any], second: NDArray[Any], period: Shape) -> Array:
    """Entry [l, k, s] is Σ_t first_l(t) · second_k(t + s), with the shifts s along one axis."""
    products = mixed(spectrum(first, period).conj(), spectrum(second, period).swapaxes(0, 1))
    return flat(from_spectrum(products, period))


def flat(rows: NDArray[Any]) -> NDArray[Any]:
    """The same array with the grid along one axis."""
    return rows.reshape(*rows.shape[:2], -1)


def totals(rows: NDArray[Any]) -> NDArray[Any]:
    """The sum over all rows and places, for each channel or filter, in a shape that broadcasts."""
    return np.asarray(rows.sum(axis=(0, *range(2, rows.ndim)), keepdims=True))


def box(starts: Iterable[int], stops: Iterable[int]) -> tuple[Any, ...]:
    """The index of a box in the last axes."""
    return ..., *map(slice, starts, stops)


def corner(rows: NDArray[Any], shape: Shape) -> NDArray[Any]:
    return np.asarray(rows[box([0] * len(shape), shape)])


def placed(rows: NDArray[Any], shape: Shape, start: Any = 0) -> NDArray[Any]:
    """The rows among zeros on a grid of this shape, from `start` on."""
    result = np.zeros((*rows.shape[:2], *shape), rows.dtype)
    starts = np.zeros(len(shape), int) + start
    result[box(starts, starts + rows.shape[2:])] = rows
    return result


def points(shape: Shape) -> Indices:
    """The coordinates of a box's points, as rows."""
    return np.indices(shape).reshape(len(shape), -1).T


def wrapped(places: Indices, period: Shape) -> Indices:
    """The flat index on the torus of each point. Coordinates lie along the last axis."""
    return np.asarray(np.ravel_multi_index(tuple(np.moveaxis(places, -1, 0)), period, mode="wrap"))


@lru_cache(maxsize=32)
def offsets(first: Shape, second: Shape, sign: int, period: Shape) -> Indices:
    """Entry [a, s] is the flat index of a + sign·s, for the points a and s of two boxes."""
    return wrapped(points(first)[:, None] + sign * points(second), period)


def shape_text(shape: Shape) -> str:
    return "×".join(map(str, shape))
