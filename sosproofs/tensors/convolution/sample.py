"""The excerpt on which filters are refined and compared, with its noise made white."""

import numpy as np
from scipy.fft import irfft, rfft
from scipy.linalg import solve

from sosproofs.tensors.convolution.coding import Single
from sosproofs.tensors.convolution.noise import filtered, whitened
from sosproofs.tensors.convolution.shifts import Array, crop, pad, roomy, unit
from sosproofs.tensors.convolution.signals import Signals, excerpt

RIDGE = 1e-4
"""Relative to the mean diagonal; holds still a filter that is never used."""


class Sample:
    """About `size` samples as they are (`raw`), and whitened to unit variance (`samples`)."""

    def __init__(self, signals: Signals, size: int) -> None:
        self.signals = signals
        self.raw, observed = excerpt(signals, size)
        samples, self.observed = whitened(self.raw, observed, signals.whitening)
        deviation = samples[self.observed].std() or 1.0
        # Most samples lie between events, so the median is the baseline that pursuit needs.
        self.samples: Array = (samples - np.median(samples[self.observed])) * self.observed / deviation
        self._whitening = signals.whitening / deviation

    def whiten(self, filters: Array) -> tuple[Array, Array]:
        """The filters at the sizes that whitening turns into unit rows, and those rows."""
        shapes = filtered(filters, self._whitening, self.samples.shape[1])
        lengths = np.linalg.norm(shapes, axis=1, keepdims=True)
        return filters / np.where(lengths > 0, lengths, 1), unit(shapes)

    def with_room(self, filters: Array) -> Array:
        return pad(filters, roomy(self.signals.taps, self.signals.period))

    def cropped(self, filters: Array) -> Array:
        return unit(crop(filters, self.signals.taps, self.signals.period))

    def corrected(self, filters: Array, activations: Single, residual: Single) -> Array:
        """The filters that best explain the samples with these activations, which left this residual."""
        (count, taps), width = filters.shape, residual.shape[1]
        spectra = rfft(activations) * rfft(self._whitening.astype(np.float32), width)
        # The baseline is free, so the activations' mean explains nothing.
        spectra[:, :, 0] -= spectra[:, :, 0].mean(axis=1, keepdims=True)
        correlations = irfft(np.einsum("lrj,krj->lkj", spectra.conj(), spectra).astype(complex), width)
        lags = np.arange(taps)[:, None] - np.arange(taps)
        matrix = correlations[:, :, lags].transpose(0, 2, 1, 3).reshape(count * taps, -1)
        matrix += RIDGE * max(np.diag(matrix).mean(), 1) * np.eye(len(matrix))
        pull = irfft((spectra.conj() * rfft(residual)).sum(axis=1), width)[:, :taps]
        change = solve(matrix, pull.ravel(), assume_a="pos").reshape(count, taps)
        return np.asarray(self.whiten(filters)[0] + change)
