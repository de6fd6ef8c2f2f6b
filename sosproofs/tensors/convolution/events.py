"""Filters as the means of clusters of events, which matching pursuit finds.

A convex code may spread an event over several smooth filters, and then mixtures of the true shapes serve
nearly as well as the shapes. Pursuit gives each event to one filter, and is cheap enough to restart often.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter

from sosproofs.tensors.convolution.coding import Single
from sosproofs.tensors.convolution.grid import (
    Array,
    Mask,
    adjoint,
    correlations,
    flat,
    from_spectrum,
    mixed,
    spectrum,
    totals,
    wrapped,
)
from sosproofs.tensors.convolution.least_squares import turns
from sosproofs.tensors.convolution.sample import Sample
from sosproofs.tensors.convolution.shifts import lengths, slopes, unit, windows

PASSES = 3
"""How deep events may overlap."""
ROUNDS = 8
LOUDEST_SHARE = 0.05
"""Of the residual, from which a new filter is drawn."""
DEPTHS = (0.3, 0.6, 0.8, 0.95)
"""Where one more filter is sought in that share. The loudest places are often what large events leave."""
SWEEPS = 2
"""How many times each filter is redrawn, and then all."""


@dataclass(frozen=True)
class Events:
    """A code whose every activation lowers the squared residual by at least a threshold's square."""

    activations: Single
    residual: Single
    count: int
    cost: float
    """The squared residual, and that square for each activation."""

    @property
    def uses(self) -> Array:
        """The number of each filter's events."""
        return totals(self.activations != 0).ravel()


def pursue(sample: Sample, filters: Array, threshold: float, passes: int = PASSES) -> Events:
    """Take every match that is the best within a filter's length, subtract them all, and repeat."""
    residual = samples = sample.samples.astype(np.float32)
    period = sample.period
    spectra = spectrum(sample.whiten(filters)[1].astype(np.float32), period)
    activations = np.zeros((len(residual), len(filters), *period), np.float32)
    matched = adjoint(spectra)
    for _ in range(passes if len(filters) else 0):
        matches = from_spectrum(mixed(spectrum(residual, period), matched), period)
        peaks = best = np.abs(matches).max(axis=1)
        for axis, side in enumerate(sample.signals.shape, 1):
            peaks = maximum_filter1d(peaks, 2 * side - 1, axis, mode="wrap")
        found = np.unravel_index(np.flatnonzero((best == peaks) & (best > threshold)), best.shape)
        if not len(found[0]):
            break
        chosen = found[0], np.abs(np.moveaxis(matches, 1, -1)[found]).argmax(axis=1), *found[1:]
        activations[chosen] += matches[chosen]
        explained = from_spectrum(mixed(spectrum(activations, period), spectra), period)
        residual = (samples - explained) * sample.observed
    count = int(np.count_nonzero(activations != 0))
    return Events(activations, residual, count, float(np.vdot(residual, residual)) + count * threshold**2)


def _cluster(sample: Sample, filters: Array, threshold: float, rounds: int = ROUNDS) -> tuple[float, Array]:
    filters, previous = sample.with_room(filters), np.inf
    for _ in range(rounds):
        events = pursue(sample, filters, threshold)
        filters = sample.corrected(filters, events.activations, events.residual)
        if events.cost > previous - threshold**2:
            break
        previous = events.cost
    filters = sample.cropped(filters)
    return pursue(sample, filters, threshold).cost, filters


def window(sample: Sample, residual: Single, depth: float) -> Array:
    """The signal where the residual is loud, as a unit filter. A `depth` of 0 is the loudest place."""
    shape, period = sample.signals.shape, sample.period
    energy = uniform_filter((residual**2).sum(axis=1), (1, *((side + 1) // 2 for side in shape)), mode="wrap")
    # Ranks spread evenly on a log scale reach rare shapes and common ones alike.
    rank = int((1 + LOUDEST_SHARE * energy.size) ** depth)
    row, *peak = np.unravel_index(np.argpartition(energy.ravel(), -rank)[-rank], energy.shape)
    start = wrapped(np.array([peak]) - np.array(shape) // 2, period)
    return unit(windows(sample.raw[row, None], start, shape, period))


def extensions(sample: Sample, filters: Array, residual: Single, threshold: float) -> Iterator[Array]:
    """Rough clusterings with one more filter, drawn from `residual`, that pays for its taps as events."""
    limit = pursue(sample, filters, threshold).cost - filters[0].size * threshold**2
    for depth in DEPTHS:
        start = np.vstack([filters, window(sample, residual, depth)])
        cost, trial = _cluster(sample, start, threshold, ROUNDS // 2)
        if cost < limit:
            yield trial


def clustered(sample: Sample, filters: Array, threshold: float, rng: np.random.Generator) -> Array:
    """The cheapest clustering found from these filters, by redrawing some from what the others leave."""
    first, best = _cluster(sample, filters, threshold)
    cost = first
    for redrawn in SWEEPS * list(turns(len(filters))):
        start = best[~redrawn]
        while len(start) < len(filters):
            start = np.vstack(
                [start, window(sample, pursue(sample, start, threshold).residual, rng.random())]
            )
        trial_cost, trial = _cluster(sample, start, threshold)
        if trial_cost < cost:
            cost, best = trial_cost, trial
        # A fresh start that ends where the given one did confirms it, if no redraw has saved an event.
        if redrawn.all() and max(first, trial_cost) < cost + threshold**2:
            break
    return best


def fall_between_samples(sample: Sample, filters: Array, threshold: float) -> Mask:
    """Which filters' events are offset from the grid by fractions of a sample.

    An event of size a at an offset δ leaves a·δ times the filter's slope, and uniform offsets have a median
    size of a quarter. Half of that counts, if it is also well above what the residual shows elsewhere.
    """
    events, period = pursue(sample, filters, threshold, passes=1), sample.period
    between = np.zeros(len(filters), bool)
    for slope in slopes(sample.whiten(filters)[1], period):
        squares = lengths(slope).ravel() ** 2
        matches = np.abs(correlations(slope, events.residual, period)).swapaxes(0, 1)
        for index in np.flatnonzero(events.uses):
            sizes, left = np.abs(flat(events.activations)[:, index]), matches[:, index]
            offset = np.median(left[sizes > 0] / sizes[sizes > 0]) / squares[index]
            stands_out = np.median(left[sizes > 0]) > 1.5 * np.median(left[flat(sample.observed)[:, 0]])
            between[index] |= offset > 1 / 8 and stands_out
    return between


def savings(sample: Sample, filters: Array, threshold: float) -> tuple[Events, Array]:
    """The events of these filters, and what each filter saves over coding its events by the others."""
    events = pursue(sample, filters, threshold)
    others = (np.delete(filters, index, axis=0) for index in range(len(filters)))
    return events, np.array([pursue(sample, rest, threshold).cost for rest in others]) - events.cost


def worths(sample: Sample, filters: Array, threshold: float) -> Array:
    """What each filter saves, in squared thresholds for each of its events.

    Each tap is charged like an event, or a few chance overlaps would pay for a filter of their own.
    """
    events, saved = savings(sample, filters, threshold)
    return np.asarray((saved / threshold**2 - filters[0].size) / np.maximum(events.uses, 1))


def are_rare(sample: Sample, filters: Array, threshold: float) -> Mask:
    """Which filters are used no more often than the others' events would overlap by chance."""
    uses = pursue(sample, filters, threshold).uses
    overlapped = -np.expm1(-uses.sum() * np.prod(2 * np.array(filters.shape[2:]) - 1) / sample.size)
    return np.asarray(uses <= (uses.sum() - uses) * overlapped / 2)
