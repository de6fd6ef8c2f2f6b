"""The excerpt on which filters are refined and compared, with its noise made white."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg.lapack import dposv

from sosproofs.tensors.convolution.coding import Single, SparseCoder
from sosproofs.tensors.convolution.grid import Array, corner, flat, from_spectrum, offsets, spectrum
from sosproofs.tensors.convolution.noise import centred, filtered, whitened
from sosproofs.tensors.convolution.shifts import crop, lengths, pad, roomy, unit
from sosproofs.tensors.convolution.signals import Signals, excerpt, medians

RIDGE = 1e-4
"""Relative to the mean diagonal; holds still a filter that is never used."""
QUICK_ROUNDS = 4
SETTLING_PENALTY = 2.5
"""In standard deviations of the signal. A code that comes down from here gathers each event in one place,
which at a small penalty takes smooth filters dozens of rounds."""


class Sample:
    """About `size` places as they are (`raw`), and whitened to unit variance (`samples`)."""

    def __init__(self, signals: Signals, size: int) -> None:
        self.signals = signals
        self.raw, observed = excerpt(signals, size)
        self.period = self.raw.shape[2:]
        samples, self.observed = whitened(self.raw, observed, signals.whitening)
        self.size = int(self.observed.sum())
        variance = (centred(samples, self.observed) ** 2).sum() / (self.size * signals.channels)
        deviation = np.sqrt(variance) or 1.0
        # Most samples lie between events, so the median is the baseline that pursuit needs.
        self.samples: Array = (samples - medians(samples, self.observed)) * self.observed / deviation
        self.whitening = signals.whitening / deviation
        self._response = spectrum(self.whitening.astype(np.float32), self.period)

    def whiten(self, filters: Array) -> tuple[Array, Array]:
        """The filters at the sizes that whitening turns into unit filters, and those."""
        shapes = filtered(filters, self.whitening, self.period)
        sizes = lengths(shapes)
        return filters / sizes, shapes / sizes

    def with_room(self, filters: Array) -> Array:
        return pad(filters, roomy(self.signals.shape, self.signals.period))

    def cropped(self, filters: Array) -> Array:
        return unit(crop(filters, self.signals.shape, self.signals.period))

    def coded(self, filters: Array, penalty: float, higher: Iterable[float] = ()) -> SparseCoder:
        """A rough convex code, after a round at each of the `higher` penalties."""
        coder, shapes = SparseCoder(self.samples, self.observed, len(filters)), self.whiten(filters)[1]
        for step in [*higher, *[penalty] * QUICK_ROUNDS]:
            coder.advance(shapes, step)
        return coder

    def settled(self, filters: Array, penalty: float) -> SparseCoder:
        """A code that has settled enough to judge the filters by."""
        higher = np.geomspace(SETTLING_PENALTY, penalty, 3, endpoint=False)
        return self.coded(filters, penalty, higher[higher > penalty].tolist())

    def cost(self, filters: Array, penalty: float) -> float:
        return sum(self.settled(filters, penalty).costs(penalty))

    def corrected(self, filters: Array, activations: Single, residual: Single) -> Array:
        """The filters that best explain the samples with these activations, which left this residual."""
        (count, channels), shape, period = filters.shape[:2], filters.shape[2:], self.period
        spectra = spectrum(activations, period) * self._response
        # The baseline is free, so the activations' mean explains nothing.
        flat(spectra)[:, :, 0] -= flat(spectra)[:, :, 0].mean(axis=0)
        both = np.concatenate([spectra, spectrum(residual, period)], axis=1)
        products = from_spectrum(
            np.einsum("rl...,rk...->lk...", spectra.conj(), both).astype(complex), period
        )
        gram, pull = products[:, :count], products[:, count:]
        blocks = flat(gram)[:, :, offsets(shape, shape, -1, period)]
        matrix = blocks.swapaxes(1, 2).reshape(filters.size // channels, -1)
        matrix.flat[:: len(matrix) + 1] += RIDGE * max(matrix.trace() / len(matrix), 1)
        # All channels share the activations, and so the matrix.
        columns = corner(pull, shape).swapaxes(0, 1).reshape(channels, -1).T
        _, solution, singular = dposv(matrix.T, columns, lower=True, overwrite_a=True)
        change = solution.T.reshape(channels, count, *shape) * (not singular)
        return np.asarray(self.whiten(filters)[0] + change.swapaxes(0, 1))
