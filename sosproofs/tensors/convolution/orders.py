"""Choosing between the third cumulant and the fourth, and how many filters each can determine."""

from collections.abc import Callable
from math import comb

import numpy as np

from sosproofs.tensors.convolution.cumulants import polyspectrum
from sosproofs.tensors.convolution.least_squares import Fit, rescaled, search, settle
from sosproofs.tensors.convolution.polyspectrum import Polyspectrum
from sosproofs.tensors.convolution.signals import Signals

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


def most_filters(taps: int, order: int, *, circular: bool) -> int:
    """The largest number of filters whose taps do not outnumber the real values in their cumulant.

    One filter more, and a continuum of wrong answers fits exactly.
    """
    if circular:
        # Multisets of `order` points on the circle, up to rotation.
        return max(1, comb(taps + order - 1, order) // taps**2)
    # Ascending lags below `taps`.
    return max(1, comb(taps + order - 2, order - 1) // taps)


def is_crowded(count: int, taps: int, *, circular: bool) -> bool:
    """Whether the third cumulant has so few values to spare that wrong filters often fit it well."""
    return count > max(1, taps // (8 if circular else 4))
