"""The colour of the noise, as the short filter that whitens it.

Filtering keeps the model: h * x = Σ_l (h * f_l) * w_l + h * noise, with the same activations.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft
from scipy.linalg import solve_toeplitz
from scipy.ndimage import minimum_filter1d

from sosproofs.tensors.convolution.shifts import Array

WHITE = np.ones(1)
MAX_ORDER = 8
FLOOR = 1e-4
"""White noise that is always assumed, in variances of the signal, so that no band is raised without limit."""
PREDICTABLE = 0.15
"""Colour counts once the noise's past predicts this share of the signal's variance. Below it, whitening would
mostly raise the ways in which real events differ from their filter, such as their timing within a sample."""


def whitening_filter(noise: Array, observed: NDArray[np.bool_], taps: int) -> Array:
    """The error filter of the linear prediction of what is left of standardised signals."""
    order = min(MAX_ORDER, taps // 2)
    centred = (noise - noise[observed].mean()) * observed
    covariance = irfft((np.abs(rfft(centred)) ** 2).sum(axis=0), noise.shape[1])[: order + 1] / observed.sum()
    covariance[0] += FLOOR
    prediction = solve_toeplitz(covariance[:-1], covariance[1:])
    return np.append(1, -prediction) if prediction @ covariance[1:] > PREDICTABLE else WHITE


def filtered(rows: Array, whitening: Array, period: int) -> Array:
    """Each row convolved with `whitening`, on a circle of length `period`."""
    if len(whitening) == 1:
        return rows * float(whitening[0])
    result = irfft(rfft(rows, period) * rfft(whitening, period), period)
    return np.asarray(result[:, : rows.shape[1] + len(whitening) - 1])


def whitened(
    samples: Array, observed: NDArray[np.bool_], whitening: Array
) -> tuple[Array, NDArray[np.bool_]]:
    """The filtered rows, and the entries that depend on observed samples alone."""
    size = len(whitening)
    known = minimum_filter1d(observed, size, mode="wrap", origin=(size - 1) // 2)
    return filtered(samples, whitening, samples.shape[1]) * known, known
