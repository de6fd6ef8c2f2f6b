"""Escaping local minima by redrawing filters and keeping whatever fits better."""

import numpy as np

from .least_squares import FINAL_TOLERANCE, Fit, descend
from .polyspectrum import Polyspectrum
from .shifts import Array, crop, pad, roomy, unit

PROGRESS = 0.96
"""A restart is fruitful if it brings the squared residual below this share of the best so far."""
START_SIZE = 0.6
"""Random filters start smaller than the answer, so that the first steps grow them towards the target."""


def random_filters(target: Polyspectrum, count: int, taps: int, rng: np.random.Generator) -> Array:
    """Filters with the colour of the signals."""
    white = unit(rng.standard_normal((count, target.period)))
    coloured = np.fft.ifft(np.fft.fft(white) / np.sqrt(target.weights)).real
    return np.asarray(coloured[:, :taps] * START_SIZE * (target.energy / count) ** (0.5 / target.order))


def search(target: Polyspectrum, count: int, taps: int, rng: np.random.Generator) -> Fit:
    """The best fit found by redrawing each filter in turn, and then all, until that stops helping."""
    room = roomy(taps, target.period)
    best = descend(Fit(target, random_filters(target, count, room, rng)))
    patience = 2 * (count + 1)
    fruitless = 0
    for attempt in range(5 * patience):
        start = random_filters(target, count, room, rng)
        if (redrawn := attempt % (count + 1)) < count:
            kept = np.arange(count) != redrawn
            start[kept] = best.filters[kept]
        trial = descend(Fit(target, start))
        fruitless = 0 if trial.error < PROGRESS * best.error else fruitless + 1
        best = min(best, trial, key=lambda fit: fit.error)
        if fruitless == patience:
            break
    return settle(target, best.filters, taps)


def settle(target: Polyspectrum, filters: Array, taps: int) -> Fit:
    """The nearest minimum with exactly `taps` taps, once each filter has had room to grow at both ends."""
    n = target.period
    centred = descend(Fit(target, pad(crop(filters, taps, n), roomy(taps, n))))
    return descend(Fit(target, crop(centred.filters, taps, n)), FINAL_TOLERANCE)
