"""From signals of any size to their activations, and back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import oaconvolve

from sosproofs.tensors.convolution.coding import SparseCoder
from sosproofs.tensors.convolution.noise import filtered, whitened, whitening_filter
from sosproofs.tensors.convolution.shifts import Array, unit
from sosproofs.tensors.convolution.signals import CHUNK, Signals, excerpt

CALIBRATION_SIZE = 2**13
CALIBRATION_ROUNDS = 6
PENALTY_PER_SPREAD = 1.8
"""Lower than in the polish, which needs only the clear events: a transform should keep the faint ones too."""
MIN_PENALTY = 0.05
"""In standard deviations of the signal. Smaller penalties converge slowly and add nothing visible."""
NOISE_PENALTY = 3.0
"""In spreads. A code at this penalty leaves the noise nearly whole, so that its colour can be measured."""
PENALTY_SCHEDULE = (8, 4, 2, 2) + (1,) * 12
"""Multiples of the penalty, one for each round. The large events settle first."""
MARGIN = 8
"""Filter lengths coded on either side of a stretch and thrown away, so that no seam shows."""


@dataclass(frozen=True)
class Encoder:
    """Codes rows of standardised samples by unit filters, in noise that `whitening` makes white."""

    filters: Array
    whitening: Array
    penalty: float
    positive: bool = False
    finds_baselines: bool = True
    """Whether each row's baseline is fitted, or known to be zero."""

    def __call__(self, samples: Array, observed: NDArray[np.bool_]) -> Array:
        """The activations, indexed by filter, row and position."""
        if self.finds_baselines:
            # The same start at any level makes the activations independent of it.
            samples = samples - np.median(samples[:, observed.all(axis=0)], axis=1, keepdims=True)
        coder = SparseCoder(
            *whitened(samples, observed, self.whitening),
            len(self.filters),
            positive=self.positive,
            baselines="each" if self.finds_baselines else "none",
        )
        shapes = filtered(self.filters, self.whitening, samples.shape[1])
        for multiple in PENALTY_SCHEDULE:
            coder.advance(unit(shapes), multiple * self.penalty)
        return np.asarray(coder.activations / _lengths(shapes))


def _lengths(shapes: Array) -> Array:
    return np.asarray(np.maximum(np.linalg.norm(shapes, axis=1), np.finfo(float).eps)[:, None, None])


def _code_at_noise_level(
    samples: Array,
    observed: NDArray[np.bool_],
    filters: Array,
    whitening: Array,
    spreads: float,
    positive: bool,
) -> tuple[Array, float]:
    """What a code leaves of the samples at a penalty of so many noise spreads, and that penalty."""
    width = samples.shape[1]
    coder = SparseCoder(*whitened(samples, observed, whitening), len(filters), positive=positive)
    shapes, deviation = filtered(filters, whitening, width), coder.spread
    penalty = 0.3 * deviation
    for _ in range(CALIBRATION_ROUNDS):
        coder.advance(unit(shapes), penalty)
        penalty = max(spreads * coder.spread, MIN_PENALTY * deviation)
    explained = irfft(
        (rfft(coder.activations / _lengths(shapes)) * rfft(filters, width)[:, None]).sum(0), width
    )
    return samples - explained, penalty


def with_noise_of(signals: Signals, filters: Array) -> Signals:
    """The signals, with the whitening of the noise that these filters leave.

    The first code is made with the whole signal whitened, so that it cannot spend itself on loud noise.
    """
    samples, observed = excerpt(signals, CALIBRATION_SIZE)
    whitening = whitening_filter(samples, observed, signals.taps)
    noise, _ = _code_at_noise_level(samples, observed, unit(filters), whitening, NOISE_PENALTY, False)
    return replace(signals, whitening=whitening_filter(noise, observed, signals.taps))


def calibrate(signals: Signals, filters: Array, *, positive: bool) -> tuple[float, Encoder]:
    """The level of the standardised signals between events, and an encoder that suits their noise."""
    samples, observed = excerpt(signals, CALIBRATION_SIZE)
    # At this gain an activation keeps its size, on average, so the penalty is still in the signal's units.
    whitening = signals.whitening / _lengths(filtered(filters, signals.whitening, signals.period)).mean()
    noise, penalty = _code_at_noise_level(samples, observed, filters, whitening, PENALTY_PER_SPREAD, positive)
    return float(noise[observed].mean()), Encoder(filters, whitening, penalty, positive)


def encode_circular(signals: Signals, encoder: Encoder, out: NDArray[Any]) -> None:
    """Fill `out[signal, filter, shift]`."""
    start = 0
    for block in signals.blocks():
        codes = encoder(block, np.ones(block.shape, bool))
        out[start : start + len(block)] = codes.transpose(1, 0, 2) * signals.scale
        start += len(block)


def encode_recording(signals: Signals, row: int, encoder: Encoder, out: NDArray[Any]) -> None:
    """Fill `out[filter, t]`, for the events that end at sample t."""
    taps, length = signals.taps, len(signals.rows[row])
    step = max(CHUNK // 4, 4 * MARGIN * taps)
    for start in range(0, length, step):
        first = max(0, start - MARGIN * taps)
        piece = signals.piece(row, first, start + step + MARGIN * taps)
        samples = np.zeros((1, next_fast_len(len(piece) + 2 * taps, real=True)))
        observed = np.zeros(samples.shape, bool)
        place = slice(taps - 1, taps - 1 + len(piece))
        samples[0, place], observed[0, place] = piece, True
        codes = encoder(samples, observed)[:, 0]
        stop = start + step if start + step < length else length + taps - 1
        out[:, start:stop] = codes[:, start - first : stop - first] * signals.scale


def decode_circular(activations: NDArray[Any], filters: Array) -> Array:
    """Σ_l f_l ⊛ w_l for each signal's activations w."""
    return np.asarray(irfft((rfft(activations) * rfft(filters)).sum(axis=1), filters.shape[1]))


def decode_recording(activations: NDArray[Any], filters: Array) -> Array:
    """Σ_l f_l * w_l, at the samples that every tap reaches."""
    return np.asarray(sum(oaconvolve(w, f, "valid") for w, f in zip(activations, filters)))
