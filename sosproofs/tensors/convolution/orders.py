"""Choosing between the third cumulant and the fourth, and how many filters each can determine."""

from collections.abc import Callable
from itertools import product
from math import comb, prod

import numpy as np

from sosproofs.tensors.convolution.cumulants import polyspectrum
from sosproofs.tensors.convolution.grid import Shape
from sosproofs.tensors.convolution.least_squares import Fit, rescaled, search, settle
from sosproofs.tensors.convolution.polyspectrum import Polyspectrum
from sosproofs.tensors.convolution.shifts import scaled
from sosproofs.tensors.convolution.signals import Signals

Solver = Callable[[Polyspectrum, int, Shape, np.random.Generator], Fit]

CLEAR = 15.0
"""The clarity that needs no second opinion. Chance skew in symmetric activations seldom comes near it."""
MAX_ENTRIES = 2**24
"""In a cumulant, whose polyspectrum then takes 135 MB."""


def cumulant_fits(
    signals: Signals, count: int, order: int | None, solver: Solver, rng: np.random.Generator
) -> list[Fit]:
    """The fits of each order tried, best first. `solver` fits the third cumulant.

    Without an `order`, the fourth is tried unless every filter stands out clearly in the third. That covers
    symmetric activations, a mixture of symmetric and skewed ones, and a search stuck in a local minimum.
    """
    if order == 4:
        return [_fourth(signals, count, rng)]
    third = solver(polyspectrum(signals, 3), count, signals.shape, rng)
    crowded = is_crowded(signals, count)
    if order == 3 or not tries_fourth(signals) or (third.clarity >= CLEAR and not crowded):
        return [third]
    fourth = _fourth(signals, count, rng)
    # An even order leaves the signs open; any skew there is settles them.
    signs = np.where(Fit(third.target, fourth.filters).overlaps < 0, -1, 1)
    fourth = Fit(fourth.target, scaled(fourth.filters, signs))
    if crowded and fourth.clarity >= 1:
        return [fourth, third]
    # The fourth order has fewer local minima, and the third less sampling error.
    guided = settle(third.target, rescaled(third.target, fourth.filters).filters, signals.shape)
    third = min(third, guided, key=lambda fit: fit.error)
    return sorted([third, fourth], key=lambda fit: (-max(fit.clarity, 1), fit.residual))


def _fourth(signals: Signals, count: int, rng: np.random.Generator) -> Fit:
    return search(polyspectrum(signals, 4), count, signals.shape, rng)


def entries(signals: Signals, order: int) -> int:
    """The size of the cumulant on its torus."""
    return int(signals.channels**order * prod(signals.period) ** (order - 1))


def tries_fourth(signals: Signals) -> bool:
    """Whether the fourth cumulant is worth forming unasked. In images it costs more than all the rest."""
    return len(signals.shape) == 1 and entries(signals, 4) <= MAX_ENTRIES


def most_filters(signals: Signals, order: int) -> int:
    """The largest number of filters whose taps do not outnumber the real values in their cumulant.

    One filter more, and a continuum of wrong answers fits exactly.
    """

    def multisets(shape: Shape) -> int:
        return comb(signals.channels * prod(shape) + order - 1, order)

    shape = signals.shape
    if signals.circular:
        values = multisets(shape) // prod(shape)
    else:
        # Up to a shift, the multisets of taps are those that touch the first face along every axis.
        cuts = product((0, 1), repeat=len(shape))
        values = sum((-1) ** sum(cut) * multisets(tuple(np.subtract(shape, cut).tolist())) for cut in cuts)
    return max(1, values // (signals.channels * prod(shape)))


def is_crowded(signals: Signals, count: int) -> bool:
    """Whether the third cumulant has so few values to spare that wrong filters often fit it well."""
    lags = prod(side if signals.circular else 2 * side for side in signals.shape)
    return bool(count > max(1, signals.channels * lags // 8))
