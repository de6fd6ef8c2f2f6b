"""The colour of the noise, as the short kernel that whitens it along the grid and the matrix across channels.

Filtering keeps the model: h * x = Σ_l (h * f_l) * w_l + h * noise, with the same activations.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproofs.tensors.convolution.grid import (
    Array,
    Mask,
    Shape,
    flat,
    from_spectrum,
    offsets,
    placed,
    spectrum,
    totals,
)

MAX_ORDER = 8
"""About how many neighbours predict a sample."""
FLOOR = 1e-4
"""White noise that is always assumed, in variances of the signal, so that no band is raised without limit."""
PREDICTABLE = 0.15
"""Colour counts once the noise's past predicts this share of the signal's variance. Below it, whitening would
mostly raise the ways in which real events differ from their filter, such as their timing within a sample."""


def centred(samples: Array, observed: Mask) -> Array:
    return np.asarray((samples - totals(samples * observed) / observed.sum()) * observed)


def whitening_kernel(noise: Array, observed: Mask, shape: Shape) -> Array:
    """The error filter of the linear prediction of what is left of standardised signals."""
    period, most = noise.shape[2:], int((MAX_ORDER + 1) ** (1 / len(shape)))
    sides = tuple(min(most, side // 2 + 1) for side in shape)
    power = (np.abs(spectrum(centred(noise, observed), period)) ** 2).sum(axis=0).mean(axis=0)
    covariance = from_spectrum(power, period).ravel()[offsets(sides, sides, -1, period)] / observed.sum()
    # The past is all that comes before a sample in reading order, so on both sides of it in earlier lines.
    now = int(np.ravel_multi_index((0, *(side // 2 for side in sides[1:])), sides))
    past, ahead = covariance[now + 1 :, now + 1 :], covariance[now, now + 1 :]
    prediction = np.linalg.solve(past + FLOOR * np.eye(len(past)), ahead)
    if prediction @ ahead > PREDICTABLE:
        return np.concatenate([np.zeros(now), [1], -prediction]).reshape(sides)
    return np.ones((1,) * len(shape))


def channel_whitening(noise: Array, observed: Mask) -> Array:
    """The matrix that leaves the channels' noise equal and uncorrelated, or the identity if it nearly is."""
    rows = flat(centred(noise, observed))
    variances, axes = np.linalg.eigh(np.einsum("rat,rbt->ab", rows, rows) / observed.sum())
    variances += FLOOR
    # As along the grid, the geometric mean of the spectrum is what no prediction removes.
    level = np.exp(np.log(variances).mean())
    if variances.mean() - level > PREDICTABLE:
        return np.asarray(axes * np.sqrt(level / variances) @ axes.T)
    return np.eye(len(axes))


def _delayed(rows: NDArray[Any], kernel: Array) -> Iterator[tuple[float, NDArray[Any]]]:
    axes = tuple(range(2, rows.ndim))
    return ((float(tap), np.roll(rows, delay, axes)) for delay, tap in np.ndenumerate(kernel))


def filtered(rows: Array, kernel: Array, period: Shape) -> Array:
    """Each row convolved with `kernel`, on a torus."""
    if kernel.size == 1:
        return rows * kernel.item()
    reach = np.minimum(np.add(rows.shape[2:], kernel.shape) - 1, period)
    return np.asarray(sum(tap * moved for tap, moved in _delayed(placed(rows, tuple(reach)), kernel)))


def whitened(samples: Array, observed: Mask, kernel: Array) -> tuple[Array, Mask]:
    """The filtered rows, and the places that depend on observed samples alone."""
    known = np.all([moved for _, moved in _delayed(observed, kernel)], axis=0)
    return filtered(samples, kernel, samples.shape[2:]) * known, known
