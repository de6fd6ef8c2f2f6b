"""Signals made from known filters, to measure recovery against."""

import numpy as np
from scipy.fft import irfft, rfft
from scipy.signal import oaconvolve

from sosproofs.tensors.convolution.grid import Array
from sosproofs.tensors.convolution.shifts import unit


def planted_circular(
    n_signals: int,
    length: int,
    n_filters: int,
    *,
    density: float = 0.05,
    noise: float = 0.1,
    symmetric: bool = False,
    random_state: int | np.random.Generator | None = None,
) -> tuple[Array, Array]:
    """Circular signals as rows, and the unit Gaussian filters of the same length that made them.

    An activation is nonzero with probability `density`; then it is exponential, or Gaussian if `symmetric`.
    `noise` is the standard deviation of white Gaussian noise, relative to that of the clean signal.
    """
    rng = np.random.default_rng(random_state)
    filters = unit(rng.standard_normal((n_filters, length)))
    spectra = (rfft(_activations((n_signals, length), density, symmetric, rng)) * rfft(f) for f in filters)
    return _noisy(irfft(sum(spectra), length), noise, rng), filters


def planted_recording(
    n_samples: int | tuple[int, ...],
    filter_length: int | tuple[int, ...],
    n_filters: int,
    *,
    channels: int | None = None,
    density: float = 0.05,
    noise: float = 0.1,
    symmetric: bool = False,
    random_state: int | np.random.Generator | None = None,
) -> tuple[Array, Array]:
    """One recording, and the unit Gaussian filters that made it. The options are `planted_circular`'s.

    With pairs for the two sizes, it is an image. Any `channels` lie along the first axis.
    """
    rng = np.random.default_rng(random_state)
    extent, shape = np.ravel(n_samples), np.ravel(filter_length)
    filters = unit(rng.standard_normal((n_filters, channels or 1, *shape)))
    clean = np.zeros((channels or 1, *extent))
    for taps in filters:
        activations = _activations(tuple(extent + shape - 1), density, symmetric, rng)
        for channel, f in zip(clean, taps):
            channel += oaconvolve(activations, f, "valid")
    if channels is None:
        clean, filters = clean[0], filters[:, 0]
    return _noisy(clean, noise, rng), filters


def _activations(shape: tuple[int, ...], density: float, symmetric: bool, rng: np.random.Generator) -> Array:
    amplitudes = rng.standard_normal(shape) if symmetric else rng.exponential(size=shape)
    return amplitudes * (rng.random(shape) < density)


def _noisy(clean: Array, noise: float, rng: np.random.Generator) -> Array:
    return np.asarray(clean + noise * clean.std() * rng.standard_normal(clean.shape))
