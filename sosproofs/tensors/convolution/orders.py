"""Choosing between the third cumulant and the fourth."""

from collections.abc import Callable

import numpy as np

from .cumulants import polyspectrum
from .identifiability import is_crowded
from .least_squares import Fit, rescaled
from .polyspectrum import Polyspectrum
from .restarts import search, settle
from .signals import Signals

Solver = Callable[[Polyspectrum, int, int, np.random.Generator], Fit]

CLEAR = 15.0
"""The clarity that needs no second opinion. Chance skew in symmetric activations seldom comes near it."""
MAX_FOURTH_PERIOD = 256
"""The trispectrum has period³/2 entries, 135 MB here."""


def cumulant_fits(
    signals: Signals, count: int, order: int | None, solver: Solver, rng: np.random.Generator
) -> list[Fit]:
    """The fits of each order tried, best first. `solver` fits the third cumulant.

    Without an `order`, the fourth is tried unless every filter stands out clearly in the third. That covers
    symmetric activations, a mixture of symmetric and skewed ones, and a search stuck in a local minimum.
    """
    if order == 4:
        return [_fourth(signals, count, rng)]
    third = solver(polyspectrum(signals, 3), count, signals.taps, rng)
    crowded = is_crowded(count, signals.taps, circular=signals.circular)
    if order == 3 or signals.period > MAX_FOURTH_PERIOD or (third.clarity >= CLEAR and not crowded):
        return [third]
    fourth = _fourth(signals, count, rng)
    # An even order leaves the signs open; any skew there is settles them.
    signs = np.where(Fit(third.target, fourth.filters).overlaps < 0, -1, 1)
    fourth = Fit(fourth.target, fourth.filters * signs[:, None])
    if crowded and fourth.clarity >= 1:
        return [fourth, third]
    # The fourth order has fewer local minima, and the third less sampling error.
    guided = settle(third.target, rescaled(third.target, fourth.filters).filters, signals.taps)
    third = min(third, guided, key=lambda fit: fit.error)
    return sorted([third, fourth], key=lambda fit: (-max(fit.clarity, 1), fit.residual))


def _fourth(signals: Signals, count: int, rng: np.random.Generator) -> Fit:
    return search(polyspectrum(signals, 4), count, signals.taps, rng)
