"""Circular signals and recordings, read in standardised pieces, and bounded excerpts of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from sosproofs.tensors.convolution.noise import WHITE
from sosproofs.tensors.convolution.shifts import Array

CHUNK = 2**16
"""Samples converted to float64 at a time."""
MANY_ROWS = 32


@dataclass(frozen=True)
class Signals:
    """Rows of samples, with the means and the scale that standardise them."""

    rows: Any
    """A matrix of circular signals, or recordings of any lengths."""
    taps: int
    """The length of a filter."""
    circular: bool
    means: Array
    """What to subtract from each row."""
    scale: float
    whitening: Array = field(default_factory=WHITE.copy)
    """The filter that makes the noise white. Pieces and blocks are read without it."""

    @property
    def size(self) -> int:
        return len(self.rows) * self.taps if self.circular else sum(len(row) for row in self.rows)

    @property
    def reach(self) -> int:
        """The length of a whitened filter in a recording."""
        return self.taps + len(self.whitening) - 1

    @property
    def period(self) -> int:
        """The length of the circle that carries the cumulants. On 2m, no lag of m taps wraps around."""
        return self.taps if self.circular else 2 * self.reach

    def half(self) -> "Signals":
        """About half of the data: every other row, or the first half of each if there are few."""
        if self.circular or len(self.rows) >= MANY_ROWS:
            return replace(self, rows=self.rows[::2], means=self.means[::2])
        return replace(self, rows=[row[: max(len(row) // 2, self.taps)] for row in self.rows])

    def piece(self, row: int, start: int, stop: int) -> Array:
        """Standardised samples of one row, which end early if the row does."""
        return np.asarray((np.asarray(self.rows[row][start:stop], float) - self.means[row]) / self.scale)

    def block(self, rows: slice) -> Array:
        """Standardised circular signals."""
        return np.asarray((np.asarray(self.rows[rows], float) - self.means[rows, None]) / self.scale)

    def blocks(self) -> Iterator[Array]:
        """All the circular signals, standardised, a few at a time."""
        step = max(1, CHUNK // self.taps)
        return (self.block(slice(start, start + step)) for start in range(0, len(self.rows), step))


def chunks(samples: Any) -> Iterator[Array]:
    """A recording or a matrix in float64, split along its first axis."""
    step = max(1, CHUNK // samples[0].size)
    return (np.asarray(samples[start : start + step], float) for start in range(0, len(samples), step))


def circular_signals(matrix: Any) -> Signals:
    """The rows of a finite matrix, about their common mean."""
    taps = matrix[0].size
    (mean,), scale = _means_and_scale([matrix], taps)
    return Signals(matrix, taps, True, np.broadcast_to(mean, len(matrix)), scale)


def recorded_signals(recordings: Sequence[NDArray[Any]], taps: int) -> Signals:
    """Finite recordings, about their common mean unless they have baselines of their own."""
    return Signals(recordings, taps, False, *_means_and_scale(recordings, taps))


def _means_and_scale(parts: Sequence[NDArray[Any]], taps: int) -> tuple[Array, float]:
    # In units of the largest sample, squares neither overflow nor vanish.
    peak = max(float(np.abs(chunk).max()) for part in parts for chunk in chunks(part)) or 1.0
    sizes = np.array([part.size for part in parts])
    means = np.array([sum((chunk / peak).sum() for chunk in chunks(part)) for part in parts]) / sizes
    squares = (
        ((chunk / peak - mean) ** 2).sum() for part, mean in zip(parts, means) for chunk in chunks(part)
    )
    variance = sum(squares) / sizes.sum()
    common = np.average(means, weights=sizes)
    # Centring a short recording on its own mean biases its cumulants, so that is done only when the means
    # differ by more than filters of this length can cause: size · Var(mean) ≤ taps · variance.
    if np.mean(sizes * (means - common) ** 2) <= taps * variance:
        means = np.full(len(parts), common)
    return means * peak, float(np.sqrt(variance)) * peak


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
