"""Filters up to shift and sign: cropping, aligning and scoring them."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.fft import irfft, rfft
from scipy.optimize import linear_sum_assignment

Array = NDArray[np.float64]


def unit(filters: Array) -> Array:
    """Each row at length one; a zero row stays zero."""
    lengths = np.linalg.norm(filters, axis=-1, keepdims=True)
    return np.asarray(filters / np.where(lengths > 0, lengths, 1))


def roomy(taps: int, period: int) -> int:
    """A length with spare taps, which let a filter that forms off-centre grow its missing end."""
    return min(period, taps + (taps + 1) // 2)


def pad(filters: Array, taps: int) -> Array:
    """The filters in the middle of `taps` taps."""
    extra = taps - filters.shape[1]
    return np.pad(filters, ((0, 0), (extra // 2, extra - extra // 2)))


def crop(filters: Array, taps: int, period: int) -> Array:
    """The most energetic `taps` consecutive taps of each filter, on a circle of length `period`."""
    if taps == period:
        return filters
    laid = np.pad(filters, ((0, 0), (0, period - filters.shape[1])))
    windows = (np.arange(period)[:, None] + np.arange(taps)) % period
    starts = (laid**2)[:, windows].sum(axis=2).argmax(axis=1)
    return np.take_along_axis(laid, windows[starts], axis=1)


def peak_on_tap(filters: Array, period: int) -> Array:
    """Each filter moved by at most half a sample, so that its interpolated peak falls on a tap."""
    count, taps = filters.shape
    delays = np.linspace(-0.5, 0.5, 17)[:, None]
    phases = np.exp(-2j * np.pi * delays * np.fft.rfftfreq(period))
    moved = irfft(rfft(filters, period)[:, None] * phases, period)[:, :, :taps]
    return unit(moved[np.arange(count), np.abs(moved).max(axis=2).argmax(axis=1)])


def correlations(first: Array, second: Array, period: int) -> Array:
    """Entry [l, k, s] is Σ_t first_l(t) second_k(t + s), on a circle of length `period`."""
    return np.asarray(irfft(rfft(first, period).conj()[:, None] * rfft(second, period), period))


def pair_likeness(shape: Array, others: Array, period: int) -> float:
    """The greatest squared cosine of a unit filter with a sum of two shifted multiples of unit `others`."""
    cosines, grams = correlations(others, shape[None], period)[:, 0], correlations(others, others, period)
    best = 0.0
    for shift in range(period):
        # Indexed by the first term's filter, the second's, and the second's shift.
        first, overlaps = cosines[:, shift, None, None], np.roll(grams.transpose(1, 0, 2), shift, axis=2)
        best = max(
            best, (first**2 + (cosines - first * overlaps) ** 2 / np.maximum(1 - overlaps**2, 1e-6)).max()
        )
    return float(best)


def align(reference: ArrayLike, learned: ArrayLike, *, circular: bool = False) -> tuple[Array, Array]:
    """Match a different learned filter to each reference filter, over all shifts and both signs.

    Returns the matched unit filters, moved onto the taps of their references, and their squared cosines.
    """
    reference, learned = (unit(np.atleast_2d(np.asarray(rows, float))) for rows in (reference, learned))
    if len(learned) < len(reference):
        raise ValueError(f"{len(learned)} learned filters cannot match {len(reference)} reference filters")
    taps = reference.shape[1]
    if circular and learned.shape[1] != taps:
        raise ValueError(
            f"circular filters must have one length, but these have {taps} and {learned.shape[1]}"
        )
    period = taps if circular else taps + learned.shape[1]
    cosines = correlations(reference, learned, period)
    rows, matches = linear_sum_assignment((cosines**2).max(axis=2), maximize=True)
    shifts = np.abs(cosines[rows, matches]).argmax(axis=1)
    best = cosines[rows, matches, shifts]
    laid = np.pad(learned[matches], ((0, 0), (0, period - learned.shape[1])))
    moved = np.take_along_axis(laid, (shifts[:, None] + np.arange(taps)) % period, axis=1)
    return moved * np.sign(best)[:, None], best**2


def filter_score(reference: ArrayLike, learned: ArrayLike, *, circular: bool = False) -> float:
    """The worst reference filter's squared cosine with its match, over all shifts and both signs."""
    return float(align(reference, learned, circular=circular)[1].min())
