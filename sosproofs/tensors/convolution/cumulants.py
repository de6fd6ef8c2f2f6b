"""Polyspectra estimated in one pass over the signals, in memory that does not grow with their length."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import fft, fftn

from sosproofs.tensors.convolution.noise import filtered
from sosproofs.tensors.convolution.polyspectrum import Polyspectrum, partners
from sosproofs.tensors.convolution.shifts import Array
from sosproofs.tensors.convolution.signals import CHUNK, Signals

MIN_STRETCH = 1024
"""Positions handled at a time for long filters; fewer would starve the matrix products."""


def polyspectrum(signals: Signals, order: int) -> Polyspectrum:
    """The cumulant of order three or four of the standardised signals.

    Filters cannot absorb a negative factor at an even order, so a negative kurtosis is negated here.
    """
    if signals.circular:
        found = _circular_bispectrum(signals) if order == 3 else _circular_trispectrum(signals)
    else:
        found = _from_lags(*lag_cumulants(signals, order))
    found = _before_filtering(found, signals.whitening)
    if order == 4:
        weights = found.weights * found.weights[partners(found.period)]
        if np.einsum("skk,sk->", found.values, weights).real < 0:
            return replace(found, values=-found.values)
    return found


def _before_filtering(found: Polyspectrum, whitening: Array) -> Polyspectrum:
    """Undo the whitening, which kept the sampling error of loud bands from leaking into quiet ones."""
    if len(whitening) == 1:
        return found
    response = fft(whitening, found.period)
    pairs = response * response[partners(found.period)]
    if found.order == 3:
        values = found.values / (pairs * response[: len(pairs), None].conj())
    else:
        values = found.values / pairs[:, :, None] / pairs[:, None].conj()
    return Polyspectrum(values, found.power, np.abs(response) ** 2)


def sampling_noise(signals: Signals, target: Polyspectrum) -> float:
    """The relative sampling error of `target`: about its distance from the estimate on half of the data."""
    difference = polyspectrum(signals.half(), target.order).values - target.values
    return float(np.sqrt(replace(target, values=difference).energy / target.energy))


def _circular_bispectrum(signals: Signals) -> Polyspectrum:
    n = signals.period
    values, power = np.zeros(partners(n).shape, complex), np.zeros(n)
    for block in signals.blocks():
        spectra = fft(filtered(block, signals.whitening, n).T, axis=0)
        power += (np.abs(spectra) ** 2).sum(axis=1)
        for s, others in enumerate(partners(n)):
            distinct = np.flatnonzero(np.arange(n) <= others)
            values[s, distinct] += (spectra[distinct] * spectra[others[distinct]]) @ spectra[s].conj()
    values = np.take_along_axis(values, np.minimum(np.arange(n), partners(n)), axis=1)
    values /= n * len(signals.rows)
    power /= n * len(signals.rows)
    return Polyspectrum(values, power)


def _circular_trispectrum(signals: Signals) -> Polyspectrum:
    n = signals.period
    frequencies = np.arange(n)
    values, power = np.zeros((n // 2 + 1, n, n), complex), np.zeros(n)
    for block in signals.blocks():
        spectra = fft(filtered(block, signals.whitening, n).T, axis=0)
        power += (np.abs(spectra) ** 2).sum(axis=1)
        for s, others in enumerate(partners(n)):
            distinct, copies = np.unique(np.minimum(frequencies, others), return_inverse=True)
            pairs = spectra[distinct] * spectra[others[distinct]]
            values[s] += (pairs @ pairs.conj().T)[np.ix_(copies, copies)]
    values /= n * len(signals.rows)
    power /= n * len(signals.rows)
    # The three ways to pair four frequencies, which Gaussian signals would show too.
    values[0] -= n * np.outer(power, power)
    for s, others in enumerate(partners(n)):
        values[s, frequencies, frequencies] -= n * power * power[others]
        values[s, frequencies, others] -= n * power * power[others]
    return Polyspectrum(values, power)


def lag_cumulants(signals: Signals, order: int) -> tuple[Array, Array]:
    """Cum[x(t), x(t + u), x(t + v), …] for lags u ≤ v ≤ … below the filter length, and the autocovariance.

    Entries whose lags are not in ascending order are meaningless.
    """
    m = signals.reach
    moments, covariance = np.zeros((m,) * (order - 1)), np.zeros(m)
    for samples, count in _stretches(signals):
        windows = sliding_window_view(samples, count + m - 1)
        products = windows * windows[0]
        covariance += products[:, :count].sum(axis=1)
        if order == 3:
            moments += products[:, :count] @ np.ascontiguousarray(windows[:, :count]).T
            continue
        for v in range(m):
            moments[: v + 1, v, v:] += products[: v + 1, :count] @ products[: m - v, v : v + count].T
    lengths = np.array([len(row) for row in signals.rows]) - (len(signals.whitening) - 1)
    terms = np.array([max(np.maximum(lengths - lag, 0).sum(), 1) for lag in range(m)])
    moments /= terms
    covariance /= terms
    if order == 4:
        u, w, z = np.ogrid[:m, :m, :m]
        for pair, rest in ((u, z - w), (w, z - u), (z, w - u)):
            moments -= covariance[pair] * covariance[np.abs(rest)]
    return moments, covariance


def _stretches(signals: Signals) -> Iterator[tuple[Array, int]]:
    """Runs of `count` positions, each with the samples after it: zeros, past the end of a recording."""
    ahead, memory = 2 * (signals.reach - 1), len(signals.whitening) - 1
    step = max(MIN_STRETCH, CHUNK // signals.taps)
    for row, recording in enumerate(signals.rows):
        for start in range(0, len(recording) - memory, step):
            count = min(step, len(recording) - memory - start)
            piece = signals.piece(row, start, start + count + ahead + memory)
            if memory:
                piece = np.convolve(piece, signals.whitening, "valid")
            yield np.concatenate([piece, np.zeros(count + ahead - len(piece))]), count


def _from_lags(cumulants: Array, covariance: Array) -> Polyspectrum:
    """Lay the lag cumulants on a circle of 2m, in every order of their time points, and transform them."""
    m = len(covariance)
    n = 2 * m
    lags = np.indices(cumulants.shape).reshape(cumulants.ndim, -1)
    lags = lags[:, (np.diff(lags, axis=0) >= 0).all(axis=0)]
    known = cumulants[tuple(lags)]
    circle = np.zeros((n,) * cumulants.ndim)
    for origin, *points in permutations([0, *lags]):
        circle[tuple(point - origin for point in points)] = known
    frequencies = np.arange(n)
    values = fftn(circle)[frequencies, partners(n)]
    if cumulants.ndim == 3:
        values = values[:, :, -frequencies]
    # The triangular window smooths the power, and keeps it positive but for sampling error.
    power = 2 * fft(covariance * (1 - np.arange(m) / m), n).real - covariance[0]
    return Polyspectrum(values, np.abs(power))
