"""Polyspectra estimated in one pass over the signals, in memory that does not grow with their size."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import permutations
from math import prod

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import fft, fftn

from sosproofs.tensors.convolution.grid import Array, Indices, Shape, full_spectrum, points, wrapped
from sosproofs.tensors.convolution.noise import filtered, whitened
from sosproofs.tensors.convolution.polyspectrum import Polyspectrum, multiplicities, partners
from sosproofs.tensors.convolution.signals import CHUNK, Signals, tiles

MIN_STRETCH = 2048
"""Places handled at a time for large filters; fewer would starve the matrix products."""


def polyspectrum(signals: Signals, order: int) -> Polyspectrum:
    """The cumulant of order three or four of the standardised signals.

    Filters cannot absorb a negative factor at an even order, so a negative kurtosis is negated here.
    """
    found = _circular(signals, order) if signals.circular else _from_lags(signals, order)
    if signals.whitening.size > 1:
        # The whitening has kept the sampling error of loud bands from leaking into quiet ones, and is undone.
        response = full_spectrum(signals.whitening, found.period)
        found = replace(found, values=found.filtered(1 / response), gains=np.abs(response) ** 2)
    if order == 4 and np.einsum("spp->", found.filtered(np.sqrt(found.weights))).real < 0:
        return replace(found, values=-found.values)
    return found


def sampling_noise(signals: Signals, target: Polyspectrum) -> float:
    """The relative sampling error of `target`: about its distance from the estimate on half of the data."""
    difference = polyspectrum(signals.half(), target.order).values - target.values
    return float(np.sqrt(replace(target, values=difference).energy / target.energy))


def _circular(signals: Signals, order: int) -> Polyspectrum:
    """Circular signals have one axis and one channel, and their own spectra can be multiplied."""
    period = (n,) = signals.period
    frequencies = np.arange(n)
    values, power = np.zeros((len(multiplicities(period)), n, n ** (order - 3)), complex), np.zeros(n)
    # The frequencies k and s − k give the same product.
    twins = [np.unique(np.minimum(frequencies, others), return_inverse=True) for others in partners(period)]
    for tile in tiles(signals.stacks, period):
        spectra = fft(filtered(signals.read(tile), signals.whitening, period)[:, 0].T, axis=0)
        power += (np.abs(spectra) ** 2).sum(axis=1) / signals.size
        for s, (distinct, copies) in enumerate(twins):
            pairs = spectra[distinct] * spectra[s - distinct]
            if order == 3:
                values[s, :, 0] += (pairs @ spectra[s].conj())[copies]
            else:
                values[s] += (pairs @ pairs.conj().T)[np.ix_(copies, copies)]
    values /= signals.size
    if order == 4:
        # The three ways to pair four frequencies, which Gaussian signals would show too.
        values[0] -= n * np.outer(power, power)
        for s, others in enumerate(partners(period)):
            values[s, frequencies, frequencies] -= n * power * power[others]
            values[s, frequencies, others] -= n * power * power[others]
    return Polyspectrum(values, power, period)


def _from_lags(signals: Signals, order: int) -> Polyspectrum:
    cumulants, covariance = lag_cumulants(signals, order)
    period, channels = signals.period, signals.channels
    n = prod(period)
    spectra = fftn(cumulants.reshape(-1, *period * (order - 1)), period * (order - 1)).reshape(
        cumulants.shape
    )
    if order == 3:
        values = spectra[..., np.arange(n), partners(period)].transpose(3, 1, 2, 4, 0)
    else:
        opposite = wrapped(-points(period), period)
        values = spectra[..., np.arange(n)[:, None], partners(period)[:, :, None], opposite]
        values = values.transpose(4, 1, 2, 5, 3, 0, 6)
    # The triangular window smooths the power, and keeps it positive but for sampling error.
    window = reduce(np.multiply.outer, (np.abs(np.arange(2 * side) / side - 1) for side in signals.reach))
    power = full_spectrum(np.trace(covariance).reshape(period) * window, period).real / channels
    return Polyspectrum(values.reshape(len(values), channels**2 * n, -1), np.abs(power), period)


def lag_cumulants(signals: Signals, order: int) -> tuple[Array, Array]:
    """Entry [a, b, …, u, …] is Cum[x_a(t), x_b(t + u), …], for flat lags on the torus. Also the covariance.

    Places that no one filter could cover have no cumulant.
    """
    size = signals.channels * len(_lags(signals.reach))
    second = np.zeros((signals.channels, size))
    higher = np.zeros((signals.channels,) + (size,) * (order - 1))
    for lagged in _lagged(signals):
        for channel, sums in enumerate(higher):
            products = lagged * lagged[channel]
            second[channel] += products.sum(axis=1)
            if order == 3:
                sums += products @ lagged.T
                continue
            for v in range(size):
                sums[: v + 1, v, v:] += (products[: v + 1] * lagged[v]) @ lagged[v:].T
    covariance = _on_torus(signals, second)
    return _on_torus(signals, higher, covariance), covariance


def _lags(reach: Shape) -> Indices:
    """The lags from zero on, in reading order. Any set of places has these from the first of them."""
    lags = points(tuple(2 * side - 1 for side in reach)) - np.subtract(reach, 1)
    return np.asarray(lags[len(lags) // 2 :])


def _lagged(signals: Signals) -> Iterator[NDArray[np.float32]]:
    """Matrices with x_b(t + u) in row (u, b) and column t, and zeros beyond the edge of a signal.

    Each tile is summed in single precision, whose rounding is far below the sampling error.
    """
    lags, memory = _lags(signals.reach), np.subtract(signals.whitening.shape, 1)
    before, after = memory - lags.min(axis=0), lags.max(axis=0)
    size = max(MIN_STRETCH, 2 * CHUNK // (len(lags) * signals.channels))
    for tile in tiles(signals.stacks, (1,) * len(memory), size):
        extent, start = tile.stop - tile.start, tile.start - before
        wider = tile._replace(start=np.maximum(start, 0), stop=tile.stop + after)
        samples, observed = signals.framed(wider, tuple(before + extent + after), wider.start - start)
        if memory.any():
            samples, _ = whitened(samples, observed, signals.whitening)
        moved = sliding_window_view(samples.astype(np.float32), tuple(extent), tuple(range(2, samples.ndim)))
        moved = np.moveaxis(moved, (0, 1), (len(memory) + 1, len(memory)))
        yield moved[tuple((lags + before).T)].reshape(len(lags) * signals.channels, -1)


def _on_torus(signals: Signals, sums: Array, covariance: Array | None = None) -> Array:
    """Cumulants for every order of their places, from the sums of products at ascending ones."""
    order, channels, period = sums.ndim, signals.channels, signals.period
    entries = np.indices(sums.shape, np.int32).reshape(order, -1)
    entries = entries[:, (np.diff(entries, axis=0) >= 0).all(axis=0)]
    places = _lags(signals.reach)[entries // channels]
    spans = np.ptp(places, axis=0)
    covered = (spans < signals.reach).all(axis=1)
    entries, places = entries[:, covered], places[:, covered]
    extents = np.array([stack.shape[2:] for stack in signals.stacks]) - signals.whitening.shape + 1
    counts = [len(stack) for stack in signals.stacks]
    terms = np.array([counts @ np.maximum(extents - span, 0).prod(axis=1) for span in points(signals.reach)])
    values = sums[tuple(entries)] / np.maximum(terms, 1)[wrapped(spans[covered], signals.reach)]

    @cache
    def lag(first: int, second: int) -> Indices:
        return wrapped(places[second] - places[first], period)

    def index(first: int, *others: int) -> tuple[Indices, ...]:
        return *(entries[[first, *others]] % channels), *(lag(first, other) for other in others)

    if order == 4 and covariance is not None:
        for partner, *rest in ((1, 2, 3), (2, 1, 3), (3, 1, 2)):
            values -= covariance[index(0, partner)] * covariance[index(*rest)]
    torus = np.zeros((channels,) * order + (prod(period),) * (order - 1))
    for permutation in permutations(range(order)):
        torus[index(*permutation)] = values
    return torus
