"""From signals of any size to their activations, and back."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft
from scipy.signal import oaconvolve

from sosproofs.tensors.convolution.coding import Single, SparseCoder
from sosproofs.tensors.convolution.shifts import Array
from sosproofs.tensors.convolution.signals import CHUNK, Signals, excerpt

CALIBRATION_SIZE = 2**13
CALIBRATION_ROUNDS = 6
PENALTY_PER_SPREAD = 1.8
"""Lower than in the polish, which needs only the clear events: a transform should keep the faint ones too."""
MIN_PENALTY = 0.05
"""In standard deviations of the signal. Smaller penalties converge slowly and add nothing visible."""
PENALTY_SCHEDULE = (8, 4, 2, 2) + (1,) * 12
"""Multiples of the penalty, one for each round. The large events settle first."""
MARGIN = 8
"""Filter lengths coded on either side of a stretch and thrown away, so that no seam shows."""


def calibrate(signals: Signals, filters: Array, *, positive: bool) -> tuple[float, float]:
    """The level of the standardised signals between events, and a penalty that suits their noise."""
    coder = SparseCoder(*excerpt(signals, CALIBRATION_SIZE), len(filters), positive=positive)
    penalty = 0.3
    for _ in range(CALIBRATION_ROUNDS):
        coder.advance(filters, penalty)
        penalty = max(PENALTY_PER_SPREAD * coder.spread, MIN_PENALTY)
    return coder.baseline, penalty


def encode_circular(
    signals: Signals, filters: Array, penalty: float, out: NDArray[Any], *, positive: bool
) -> None:
    """Fill `out[signal, filter, shift]`. The signals' means are taken as their baseline."""
    start = 0
    for block in signals.blocks():
        codes = _encode(block, np.ones(block.shape, bool), filters, penalty, positive)
        out[start : start + len(block)] = codes.transpose(1, 0, 2).astype(float) * signals.scale
        start += len(block)


def encode_recording(
    signals: Signals, row: int, filters: Array, penalty: float, out: NDArray[Any], *, positive: bool
) -> None:
    """Fill `out[filter, t]`, for the events that end at sample t. The row's mean is taken as its baseline."""
    taps, length = signals.taps, len(signals.rows[row])
    step = max(CHUNK // 4, 4 * MARGIN * taps)
    for start in range(0, length, step):
        first = max(0, start - MARGIN * taps)
        piece = signals.piece(row, first, start + step + MARGIN * taps)
        samples = np.zeros((1, next_fast_len(len(piece) + 2 * taps, real=True)))
        observed = np.zeros(samples.shape, bool)
        place = slice(taps - 1, taps - 1 + len(piece))
        samples[0, place], observed[0, place] = piece, True
        codes = _encode(samples, observed, filters, penalty, positive)[:, 0]
        stop = start + step if start + step < length else length + taps - 1
        out[:, start:stop] = codes[:, start - first : stop - first].astype(float) * signals.scale


def decode_circular(activations: NDArray[Any], filters: Array) -> Array:
    """Σ_l f_l ⊛ w_l for each signal's activations w."""
    return np.asarray(irfft((rfft(activations) * rfft(filters)).sum(axis=1), filters.shape[1]))


def decode_recording(activations: NDArray[Any], filters: Array) -> Array:
    """Σ_l f_l * w_l, at the samples that every tap reaches."""
    return np.asarray(sum(oaconvolve(w, f, "valid") for w, f in zip(activations, filters)))


def _encode(
    samples: Array, observed: NDArray[np.bool_], filters: Array, penalty: float, positive: bool
) -> Single:
    coder = SparseCoder(samples, observed, len(filters), positive=positive, baseline=0.0)
    for multiple in PENALTY_SCHEDULE:
        coder.advance(filters, multiple * penalty)
    return coder.activations
