"""Filters of faint events, by stochastic expectation maximisation.

A code puts each event where the noise happens to resemble its filter, and the filter then learns that noise.
Activations drawn from their posterior have no such bias, and show how well the data determines the filter.
"""

from math import prod

import numpy as np
from scipy.ndimage import uniform_filter

from sosproofs.tensors.convolution.coding import Single
from sosproofs.tensors.convolution.events import pursue
from sosproofs.tensors.convolution.grid import (
    Array,
    convolved,
    correlations,
    flat,
    offsets,
    points,
    totals,
    wrapped,
)
from sosproofs.tensors.convolution.sample import Sample
from sosproofs.tensors.convolution.shifts import lengths, slopes, unit

ROUNDS = 30
"""So many are forgotten, and so many more averaged."""
VARIATION = 0.2
"""The share by which a real event differs from its filter, if only by its timing within a sample."""
OPTIMISM = 2.0
"""A posterior error takes the mean activations as known. Planted filters err by up to about twice as much."""


def most_likely(
    sample: Sample, filters: Array, noise: float, spreads: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Unit filters near these, and their squared errors. The first events exceed `spreads` times `noise`."""
    period, shape = sample.period, sample.signals.shape
    filters, history = sample.with_room(filters), []
    events = pursue(sample, filters, spreads * noise)
    activations, mean = events.activations, np.zeros_like(events.activations)
    # A large event's variation counts as noise, or a small filter would learn to mend it.
    power = ((sample.samples - events.residual) ** 2).mean(axis=1, keepdims=True)
    power = uniform_filter(power, (1, 1, *((side + 3) // 4 for side in shape)), mode="wrap")
    weights = (sample.observed / (1 + VARIATION**2 * power / noise**2)).astype(np.float32)
    # Events in boxes this far apart do not overlap, so all boxes can be drawn at once.
    gap = np.add(shape, sample.signals.reach)
    boxes = points(tuple(np.maximum(period // gap, 1)))[:, None] * gap + points(shape)
    for done in range(2 * ROUNDS):
        shapes, start = sample.whiten(filters)[1].astype(np.float32), rng.integers(period)
        precisions = correlations((shapes**2).sum(axis=1, keepdims=True), weights, period) / noise**2
        for offset in start, start + gap // 2:
            places, prior = wrapped(boxes + offset, period), _prior(activations)
            # One event of each box, chosen at random, gives way to a new draw.
            old = flat(activations)[:, :, places]
            order = (old != 0) * rng.random(old.shape)
            flat(activations)[:, :, places] *= order < order.max(axis=(1, 3), keepdims=True)
            pulls = correlations(shapes, _misfit(sample, shapes, activations, weights), period) / noise**2
            pull, precision = (array.swapaxes(0, 1)[:, :, places] for array in (pulls, precisions))
            flat(activations)[:, :, places] += _drawn(pull, precision, prior, rng)
        misfit = _misfit(sample, shapes, activations, weights)
        noise = float(np.sqrt(np.mean(misfit**2 / np.maximum(weights, 1e-12), where=sample.observed)))
        filters = sample.whiten(sample.corrected(filters, activations, misfit))[0]
        history.append(filters)
        mean += activations * (done >= ROUNDS) / ROUNDS
    # An event whose place or presence is in doubt tells less, and counts less in the mean.
    found, errors = shrunk(sample, np.mean(history[ROUNDS:], axis=0), mean, noise)
    errors += OPTIMISM * _shift_errors(sample, found, activations.astype(float) / noise)
    return found, errors


def _shift_errors(sample: Sample, filters: Array, sizes: Array) -> Array:
    """What an unknown fractional shift adds to each unit filter's squared error. Sizes are in noise spreads.

    An event whose time has the variance v gives exp(−4π²v) of log evidence on where the grid lies. Without
    evidence the shift is uniform, with a variance of 1/12.
    """
    period, errors = sample.signals.period, np.zeros(len(filters))
    for plain, white in zip(slopes(filters, period), slopes(sample.whiten(filters)[1], period)):
        precisions = np.maximum((sizes * lengths(white).swapaxes(0, 1)) ** 2, 1e-12)
        evidence = totals(np.exp(-4 * np.pi**2 / precisions)).ravel()
        errors += lengths(plain).ravel() ** 2 * np.exp(-evidence) / 12
    return errors


def _misfit(sample: Sample, shapes: Single, activations: Single, weights: Single) -> Single:
    residual = sample.samples.astype(np.float32) - convolved(activations, shapes, sample.period)
    return np.asarray((residual - totals(residual * weights) / weights.sum()) * weights)


def _prior(activations: Single) -> Array:
    """Each filter's rate of events, and the centre and variance of their sizes, by quartiles."""
    rows = []
    for code in activations.swapaxes(0, 1):
        sizes = code[code != 0] if code.any() else np.ones(1)
        low, centre, high = np.quantile(sizes, [0.25, 0.5, 0.75])
        # The last term keeps a few equal sizes from ruling out all others.
        rows.append([len(sizes) / code.size, centre, ((high - low) / 1.35) ** 2 + (centre / len(sizes)) ** 2])
    return np.transpose(rows)[..., None, None]


def _drawn(pulls: Array, precisions: Array, prior: Array, rng: np.random.Generator) -> Array:
    """One event or none in each box. Arrays are indexed by row, filter, box and place."""
    rate, centre, variance = prior
    precisions = np.maximum(precisions, 0) + 1 / variance
    sizes = (pulls + centre / variance) / precisions
    odds = np.log(rate) + (precisions * sizes**2 - centre**2 / variance - np.log(variance * precisions)) / 2
    # The largest of log odds plus Gumbel noise is a draw in proportion to the odds.
    odds += rng.gumbel(size=odds.shape)
    best = odds.max(axis=(1, 3), keepdims=True)
    chosen = (odds == best) & (best > rng.gumbel(size=best.shape))
    return np.asarray(chosen * (sizes + rng.standard_normal(best.shape) / np.sqrt(precisions)))


def shrunk(sample: Sample, filters: Array, activations: Single, noise: float) -> tuple[Array, Array]:
    """The unit filters' posterior means and squared errors, given their activations in white noise."""
    energies = totals(activations**2).ravel() * lengths(sample.whiten(filters)[0]).ravel() ** 2 / noise**2
    means, errors = zip(*(_shrunk(sample, *pair) for pair in zip(sample.cropped(filters), energies)))
    return unit(np.array(means)), OPTIMISM * np.array(errors)


def _shrunk(sample: Sample, found: Array, energy: float) -> tuple[Array, float]:
    """A unit filter's posterior mean and squared error, under a Gaussian prior with its own spectrum."""
    shape, period = found.shape[1:], sample.period
    lags = offsets(shape, shape, -1, period)
    kernel = sample.whitening[None, None]
    precision = energy * correlations(kernel, kernel, period)[0, 0, lags]
    taper = np.exp(-(((points(shape)[:, None] - points(shape)) / shape * 4) ** 2).sum(axis=2))
    mean = found
    # The first spectrum includes the sampling error, and each pass removes more of it.
    for _ in range(3):
        prior = taper * correlations(mean[None], mean[None], period)[0, 0, lags] / found.size
        covariance = np.linalg.solve(np.eye(prod(shape)) + prior @ precision, prior)
        mean = (found.reshape(len(found), -1) @ precision @ covariance).reshape(found.shape)
    error = len(found) * covariance.trace()
    return mean, float(error / (error + (mean**2).sum())) if error else 1.0
