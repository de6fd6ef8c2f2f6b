"""A bounded, evenly spread sample of the signals, laid out for the sparse coder."""

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from .shifts import Array
from .signals import Signals

STRETCH = 64
"""Filter lengths in one stretch of a recording: enough that its ends hardly count."""


def excerpt(signals: Signals, size: int) -> tuple[Array, NDArray[np.bool_]]:
    """Rows that hold about `size` standardised samples, and which of their entries are observed."""
    if signals.circular:
        samples = signals.block(slice(None, None, -(-len(signals.rows) * signals.taps // size)))
        return samples, np.ones(samples.shape, bool)
    lengths = np.array([len(row) for row in signals.rows])
    typical = int(np.average(lengths, weights=lengths))
    span = min(typical, STRETCH * signals.taps)
    pieces = -(-lengths // span)
    ends = np.cumsum(pieces)
    chosen = np.linspace(0, ends[-1] - 1, min(ends[-1], -(-size // span))).astype(int)
    samples = np.zeros((len(chosen), next_fast_len(span + 2 * signals.taps, real=True)))
    observed = np.zeros(samples.shape, bool)
    for place, (index, row) in enumerate(zip(chosen, np.searchsorted(ends, chosen, side="right"))):
        start = (index - ends[row] + pieces[row]) * span
        piece = signals.piece(row, start, start + span)
        samples[place, : len(piece)] = piece
        observed[place, : len(piece)] = True
    return samples, observed
