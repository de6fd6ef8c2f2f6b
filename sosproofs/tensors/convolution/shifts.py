"""Filters up to shift and sign: cropping, aligning and scoring them."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.fft import irfft, rfft
from scipy.optimize import linear_sum_assignment

from sosproofs.tensors.convolution.grid import (
    Array,
    Indices,
    Shape,
    corner,
    correlations,
    flat,
    from_spectrum,
    offsets,
    placed,
    points,
    shape_text,
    spectrum,
    wrapped,
)

SAME_SHAPE = 0.95
"""Two filters with a larger squared cosine are one shape."""


def lengths(filters: Array) -> Array:
    """Each filter's length, in a shape that broadcasts. That of a zero filter counts as one."""
    squares = (filters**2).sum(axis=tuple(range(1, filters.ndim)), keepdims=True)
    return np.sqrt(np.where(squares > 0, squares, 1))


def unit(filters: Array) -> Array:
    return filters / lengths(filters)


def scaled(filters: Array, factors: ArrayLike) -> Array:
    """Each filter times its factor."""
    return np.asarray((filters.T * np.asarray(factors)).T)


def roomy(shape: Shape, period: Shape) -> Shape:
    """A shape with half as many taps again, which let a filter that forms off-centre grow its missing end."""
    return tuple(min(most, side - (-side // (2 * len(shape)))) for side, most in zip(shape, period))


def pad(filters: Array, shape: Shape) -> Array:
    """The filters in the middle of a larger shape."""
    return placed(filters, shape, np.subtract(shape, filters.shape[2:]) // 2)


def windows(rows: Array, starts: Indices, shape: Shape, period: Shape) -> Array:
    """From each row, the box of this shape at its own flat index on the torus."""
    places = wrapped(np.transpose(np.unravel_index(starts, period))[:, None] + points(shape), period)
    taken = np.take_along_axis(flat(placed(rows, period)), places[:, None], axis=2)
    return taken.reshape(*rows.shape[:2], *shape)


def crop(filters: Array, shape: Shape, period: Shape) -> Array:
    """The most energetic box of this shape in each filter."""
    if shape == period:
        return filters
    energy = (flat(placed(filters, period)) ** 2).sum(axis=1)
    starts = energy[:, offsets(period, shape, 1, period)].sum(axis=2).argmax(axis=1)
    return windows(filters, starts, shape, period)


def peak_on_tap(filters: Array, period: Shape) -> Array:
    """Each filter moved by at most half a sample along each axis, to put its interpolated peak on a tap."""
    count = len(filters)
    for axis, length in enumerate(period, 2):
        phases = np.exp(-2j * np.pi * np.linspace(-0.5, 0.5, 17)[:, None] * np.fft.rfftfreq(length))
        spectra = rfft(filters.swapaxes(axis, -1), length)
        moved = np.array([irfft(spectra * phase, length).swapaxes(axis, -1) for phase in phases])
        moved = corner(moved, filters.shape[2:])
        peaks = np.abs(moved).reshape(len(phases), count, -1).max(axis=2)
        filters = moved[peaks.argmax(axis=0), np.arange(count)]
    return unit(filters)


def slopes(filters: Array, period: Shape) -> Array:
    """The interpolated filters' derivatives on the torus, along each axis in turn."""
    axes = np.meshgrid(*map(np.fft.fftfreq, period[:-1]), np.fft.rfftfreq(period[-1]), indexing="ij")
    return np.array([from_spectrum(2j * np.pi * axis * spectrum(filters, period), period) for axis in axes])


def copies(filters: Array, period: Shape) -> Indices:
    """Pairs of filters that are one shape, up to any fractional shift. The earlier of each comes first."""
    shapes = peak_on_tap(filters, period)
    return np.argwhere(np.triu((correlations(shapes, shapes, period) ** 2).max(axis=2), 1) > SAME_SHAPE)


def pair_likeness(shape: Array, others: Array, period: Shape) -> float:
    """The greatest squared cosine of a unit filter with a sum of two shifted multiples of unit `others`."""
    cosines = correlations(others, shape[None], period)[:, 0]
    grams = correlations(others, others, period).swapaxes(0, 1)
    best = 0.0
    for shift, differences in enumerate(offsets(period, period, -1, period).T):
        # Indexed by the first term's filter, the second's, and the second's shift.
        first, overlaps = cosines[:, shift, None, None], grams[:, :, differences]
        best = max(
            best, (first**2 + (cosines - first * overlaps) ** 2 / np.maximum(1 - overlaps**2, 1e-6)).max()
        )
    return float(best)


def align(
    reference: ArrayLike, learned: ArrayLike, *, circular: bool = False, channel_axis: int | None = None
) -> tuple[Array, Array]:
    """Match a different learned filter to each reference filter, over all shifts and both signs.

    Filters lie along the first axis, and shift along all others but their own `channel_axis`.
    Returns the matched unit filters, moved onto the taps of their references, and their squared cosines.
    """
    given = [unit(np.atleast_2d(np.asarray(rows, float))) for rows in (reference, learned)]
    axis = 1 if channel_axis is None else channel_axis + (channel_axis >= 0)
    first, second = (rows[:, None] if channel_axis is None else np.moveaxis(rows, axis, 1) for rows in given)
    if len(second) < len(first):
        raise ValueError(f"{len(second)} learned filters cannot match {len(first)} reference filters")
    shape, other = first.shape[2:], second.shape[2:]
    if (first.ndim, first.shape[1]) != (second.ndim, second.shape[1]):
        raise ValueError(
            f"filters of shapes {given[0].shape[1:]} and {given[1].shape[1:]} cannot be compared"
        )
    if circular and other != shape:
        raise ValueError(
            f"circular filters must have one length, not {shape_text(shape)} and {shape_text(other)}"
        )
    period = shape if circular else tuple(np.add(shape, other).tolist())
    cosines = correlations(first, second, period)
    rows, matches = linear_sum_assignment((cosines**2).max(axis=2), maximize=True)
    shifts = np.abs(cosines[rows, matches]).argmax(axis=1)
    best = cosines[rows, matches, shifts]
    moved = scaled(windows(second[matches], shifts, shape, period), np.sign(best))
    return np.moveaxis(moved, 1, axis).reshape(given[0].shape), best**2


def filter_score(
    reference: ArrayLike, learned: ArrayLike, *, circular: bool = False, channel_axis: int | None = None
) -> float:
    """The worst reference filter's squared cosine with its match, over all shifts and both signs."""
    return float(align(reference, learned, circular=circular, channel_axis=channel_axis)[1].min())
