"""Filters as the means of clusters of events, which matching pursuit finds.

A convex code may spread an event over several smooth filters, and then mixtures of the true shapes serve
nearly as well as the shapes. Pursuit gives each event to one filter, and is cheap enough to restart often.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from sosproofs.tensors.convolution.coding import Single
from sosproofs.tensors.convolution.sample import Sample
from sosproofs.tensors.convolution.shifts import Array, unit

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


def pursue(sample: Sample, filters: Array, threshold: float) -> Events:
    """Take every match that is the best within a filter's length, subtract them all, and repeat."""
    residual = sample.samples.astype(np.float32)
    width = residual.shape[1]
    spectra = rfft(sample.whiten(filters)[1].astype(np.float32), width)[:, None]
    activations = np.zeros((len(filters), *residual.shape), np.float32)
    for _ in range(PASSES if len(filters) else 0):
        matches = irfft(spectra.conj() * rfft(residual), width)
        best = np.abs(matches).max(axis=0)
        peaks = maximum_filter1d(best, 2 * sample.signals.taps - 1, mode="wrap")
        rows, places = np.nonzero((best == peaks) & (best > threshold))
        if not len(rows):
            break
        chosen = np.abs(matches[:, rows, places]).argmax(axis=0), rows, places
        activations[chosen] += matches[chosen]
        explained = irfft((spectra * rfft(activations)).sum(axis=0), width)
        residual = ((sample.samples - explained) * sample.observed).astype(np.float32)
    count = int(np.count_nonzero(activations))
    return Events(activations, residual, count, float(np.vdot(residual, residual)) + count * threshold**2)


def _cluster(sample: Sample, filters: Array, threshold: float, rounds: int = ROUNDS) -> tuple[float, Array]:
    filters = sample.with_room(filters)
    for _ in range(rounds):
        events = pursue(sample, filters, threshold)
        filters = sample.corrected(filters, events.activations, events.residual)
    filters = sample.cropped(filters)
    return pursue(sample, filters, threshold).cost, filters


def _window(sample: Sample, residual: Single, depth: float) -> Array:
    """The signal where the residual is loud, as a unit filter. A `depth` of 0 is the loudest place."""
    taps, width = sample.signals.taps, sample.samples.shape[1]
    energy = uniform_filter1d(residual**2, (taps + 1) // 2, mode="wrap").ravel()
    # Ranks spread evenly on a log scale reach rare shapes and common ones alike.
    rank = int((1 + LOUDEST_SHARE * energy.size) ** depth)
    row, peak = divmod(int(np.argpartition(energy, -rank)[-rank]), width)
    return unit(sample.raw[row, (peak + np.arange(taps) - taps // 2) % width])


def _completed(
    sample: Sample, filters: Array, count: int, threshold: float, rng: np.random.Generator
) -> Array:
    """`filters`, and windows of the signal around peaks that they fail to explain."""
    while len(filters) < count:
        residual = pursue(sample, filters, threshold).residual
        filters = np.vstack([filters, _window(sample, residual, rng.random())])
    return filters


def extensions(sample: Sample, filters: Array, residual: Single, threshold: float) -> Iterator[Array]:
    """Rough clusterings with one more filter, drawn from `residual`, that pays for its taps as events."""
    limit = pursue(sample, filters, threshold).cost - filters.shape[1] * threshold**2
    for depth in DEPTHS:
        start = np.vstack([filters, _window(sample, residual, depth)])
        cost, trial = _cluster(sample, start, threshold, ROUNDS // 2)
        if cost < limit:
            yield trial


def clustered(sample: Sample, filters: Array, threshold: float, rng: np.random.Generator) -> Array:
    """The cheapest clustering found from these filters, by redrawing each in turn and then all."""
    count = len(filters)
    cost, best = _cluster(sample, filters, threshold)
    for redrawn in [*range(count), slice(None)] * SWEEPS:
        start = _completed(sample, np.delete(best, redrawn, axis=0), count, threshold, rng)
        trial_cost, trial = _cluster(sample, start, threshold)
        if trial_cost < cost:
            cost, best = trial_cost, trial
    return best


def worths(sample: Sample, filters: Array, threshold: float) -> Array:
    """What each filter saves over coding its events by the others, in squared thresholds for each event.

    Each tap is charged like an event, or a few chance overlaps would pay for a filter of their own.
    """
    events = pursue(sample, filters, threshold)
    costs = [
        pursue(sample, np.delete(filters, index, axis=0), threshold).cost for index in range(len(filters))
    ]
    uses = np.maximum(np.count_nonzero(events.activations, axis=(1, 2)), 1)
    return np.asarray(((np.array(costs) - events.cost) / threshold**2 - filters.shape[1]) / uses)


def are_rare(sample: Sample, filters: Array, threshold: float) -> NDArray[np.bool_]:
    """Which filters are used no more often than the others' events would overlap by chance."""
    uses = np.count_nonzero(pursue(sample, filters, threshold).activations, axis=(1, 2))
    overlapped = -np.expm1(-uses.sum() * (2 * filters.shape[1] - 1) / sample.observed.sum())
    return np.asarray(uses <= (uses.sum() - uses) * overlapped / 2)
