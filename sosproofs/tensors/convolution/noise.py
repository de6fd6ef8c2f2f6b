"""The colour of the noise, as the short kernel that whitens it along the grid and the matrix across channels.

Filtering keeps the model: h * x = Σ_l (h * f_l) * w_l + h * noise, with the same activations.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import minimum_filter, uniform_filter

from sosproofs.tensors.convolution.grid import (
    Array,
    Mask,
    Shape,
    flat,
    placed,
    totals,
)

MAX_ORDER = 8
"""About how many neighbours predict a sample."""
FLOOR = 1e-4
"""White noise that is always assumed, in variances of the signal, so that no band is raised without limit."""
PREDICTABLE = 0.15
"""Colour counts once the noise's past predicts this share of the variance that it is held against. Below it,
whitening would mostly raise the ways in which real events differ from their filter, such as their timing."""
LOCAL_SIDE, UNEVEN = 7, 6.5
"""The side of a square over which power is local, and a ratio of its ninth decile to its first. That is below
two for Gaussian noise, and below five with what a code leaves of events."""
QUIET_SIDE, LASTING = 13, 0.5
"""The side of a square whose quietest place shows the noise, and a covariance of its log power between
distant squares. That is about zero for even noise, and 0.5 if half of an image has four times the power."""
LASTING_SHARE = 0.35
"""Of that log power's variance. Compression silences scattered blocks, which gives a covariance by chance."""


def centred(samples: Array, observed: Mask) -> Array:
    return np.asarray((samples - totals(samples * observed) / observed.sum()) * observed)


def whitening_kernel(
    noise: Array,
    observed: Mask,
    shape: Shape,
    variance: float = 1.0,
    order: int = MAX_ORDER,
    floor: float = FLOOR,
) -> Array:
    """The error filter of the linear prediction of what is left of standardised signals.

    It is the identity if `order` neighbours predict little of `variance`. White noise of variance `floor`
    is assumed besides.
    """
    most = int((order + 1) ** (1 / len(shape)))
    sides = tuple(min(most, side // 2 + 1) for side in shape)
    # Only whole neighbourhoods count. The edge of a tile would look like a step in smooth noise.
    known = _known(observed, sides)
    delayed = np.array([(moved * known).ravel() for moved in _delayed(centred(noise, observed), sides)])
    covariance = delayed @ delayed.T / max(known.sum() * noise.shape[1], 1)
    # The past is all that comes before a sample in reading order, so on both sides of it in earlier lines.
    now = int(np.ravel_multi_index((0, *(side // 2 for side in sides[1:])), sides))
    past, ahead = covariance[now + 1 :, now + 1 :], covariance[now, now + 1 :]
    prediction = np.linalg.solve(past + floor * np.eye(len(past)), ahead)
    if prediction @ ahead > PREDICTABLE * variance:
        return np.concatenate([np.zeros(now), [1], -prediction]).reshape(sides)
    return np.ones((1,) * len(shape))


def persistence(noise: Array, observed: Mask, taps: int) -> float:
    """The sum of the noise's absolute autocorrelations at `taps` lags that no event of that length spans."""
    rows = centred(noise, observed)
    lasting = sum(abs(np.vdot(rows, np.roll(rows, lag, -1))) for lag in range(taps, 2 * taps))
    return float(lasting / (np.vdot(rows, rows) or 1))


def channel_whitening(noise: Array, observed: Mask, variance: float = 1.0) -> Array:
    """The matrix that leaves the channels' noise equal and uncorrelated, or the identity if it nearly is."""
    rows = flat(centred(noise, observed))
    variances, axes = np.linalg.eigh(np.einsum("rat,rbt->ab", rows, rows) / observed.sum())
    variances += FLOOR
    # As along the grid, the geometric mean of the spectrum is what no prediction removes.
    level = np.exp(np.log(variances).mean())
    if variances.mean() - level > PREDICTABLE * variance:
        return np.asarray(axes * np.sqrt(level / variances) @ axes.T)
    return np.eye(len(axes))


def is_uneven(noise: Array, observed: Mask, kernel: Array) -> bool:
    """Whether whitened noise is far louder in some places than in others, as the rest of a photograph is."""
    white, known = whitened(noise, observed, kernel)
    power = uniform_filter((white**2).sum(axis=1), (1, *[LOCAL_SIDE] * kernel.ndim))
    low, high = np.quantile(power[known[:, 0]], [0.1, 0.9])
    return bool(high > UNEVEN * low)


def has_texture(white: Array, known: Mask, shape: Shape) -> bool:
    """Whether what lies between the events of a whitened image is loud in some regions and quiet in others.

    Independent events in even noise leave places that no filter spans unrelated, whatever the filters are.
    """
    near, region = ((1, 1, *[side] * len(shape)) for side in (3, QUIET_SIDE))
    # The local variance, unlike the power, is blind to what whitening leaves of shading.
    variance = (uniform_filter(white**2, near) - uniform_filter(white, near) ** 2).sum(axis=1, keepdims=True)
    usable = minimum_filter(known, near, mode="constant")
    floors = np.log(minimum_filter(np.where(usable, variance, np.inf), region) + FLOOR)
    for axis, side in enumerate(shape, 2):
        lag = side + QUIET_SIDE + 4
        pairs = usable & np.roll(usable, lag, axis)
        if pairs.sum() > lag**2:
            total, lasting = np.cov(floors[pairs], np.roll(floors, lag, axis)[pairs])[0]
            if lasting > max(LASTING, LASTING_SHARE * total):
                return True
    return False


def _delayed(rows: NDArray[Any], delays: Shape) -> Iterator[NDArray[Any]]:
    return (np.roll(rows, delay, tuple(range(2, rows.ndim))) for delay in np.ndindex(delays))


def _known(observed: Mask, delays: Shape) -> Mask:
    return np.asarray(np.all(list(_delayed(observed, delays)), axis=0))


def filtered(rows: Array, kernel: Array, period: Shape) -> Array:
    """Each row convolved with `kernel`, on a torus."""
    if kernel.size == 1:
        return rows * kernel.item()
    reach = np.minimum(np.add(rows.shape[2:], kernel.shape) - 1, period)
    delayed = _delayed(placed(rows, tuple(reach)), kernel.shape)
    return np.asarray(sum(tap * moved for tap, moved in zip(kernel.flat, delayed)))


def whitened(samples: Array, observed: Mask, kernel: Array) -> tuple[Array, Mask]:
    """The filtered rows, and the places that depend on observed samples alone."""
    known = _known(observed, kernel.shape)
    return filtered(samples, kernel, samples.shape[2:]) * known, known
