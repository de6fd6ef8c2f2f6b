"""The few places that dwarf all the rest of a signal, and would rule its cumulants."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import jarque_bera

from sosproofs.tensors.convolution.noise import whitened, whitening_filter
from sosproofs.tensors.convolution.shifts import Array
from sosproofs.tensors.convolution.signals import (
    CHUNK,
    Signals,
    chunks,
    circular_signals,
    excerpt,
    recorded_signals,
)

SEGMENTS = (32, 64)
"""The fewest and most equal parts of the data. Their largest swings show how large ordinary events get."""
SEGMENT_LENGTH = 16
"""In filter lengths: enough to hold an event or more."""
MAX_ARTEFACTS = 16
"""What recurs more often is part of the signal."""
GAUSSIAN_LEVEL = 1e-4
"""The significance at which a stretch is taken to hold events, and not noise alone."""
LEVEL_LENGTH = 8
"""In filter lengths: a level that lasts this long is no event."""
STEP_SIZE = 10
"""In median changes of level. Gaussian drift would have to move by nearly seven standard deviations."""


def find_artefacts(signals: Signals) -> NDArray[np.intp]:
    """A row (signal, start, stop) for each artefact. That of a circular signal covers all of it."""
    total = signals.size
    peaks = np.zeros((np.clip(total // (SEGMENT_LENGTH * signals.taps), *SEGMENTS), 2))
    for starts, swings in _swings(signals):
        np.maximum.at(peaks, starts * len(peaks) // total, swings)
    # Tukey's far fence, raised by half for events that are all of one size.
    low, high = np.quantile(peaks, [0.25, 0.75], axis=0)
    fence = 1.5 * high + 3 * (high - low)
    spans: list[list[int]] = []
    if (peaks > fence).any():
        firsts = None if signals.circular else np.cumsum([0] + [len(row) for row in signals.rows])
        for starts, swings in _swings(signals):
            for start in starts[(swings > fence).any(axis=1)]:
                row, first, last = _span(signals, firsts, int(start))
                if spans and spans[-1][0] == row and first <= spans[-1][2]:
                    spans[-1][2] = last
                elif len(spans) == MAX_ARTEFACTS:
                    return np.empty((0, 3), np.intp)
                else:
                    spans.append([row, first, last])
    return np.array(spans, np.intp).reshape(-1, 3)


def _span(signals: Signals, firsts: NDArray[np.intp] | None, start: int) -> tuple[int, int, int]:
    """The window at `start`, with one on either side for the artefact's flanks."""
    taps = signals.taps
    if firsts is None:
        return start // taps, 0, taps
    row = int(np.searchsorted(firsts, start, side="right")) - 1
    start -= int(firsts[row])
    return row, max(start - taps, 0), min(start + 2 * taps, len(signals.rows[row]))


def _swings(signals: Signals) -> Iterator[tuple[NDArray[np.intp], Array]]:
    """Where windows of one filter length start among all samples, and the range and steepest step of each.

    The step shows a glitch that is no taller than smooth events, which whitening would raise above them.
    """
    done = 0
    for columns, size in _windows(signals):
        swings = np.column_stack([np.ptp(columns, axis=0), np.abs(np.diff(columns, axis=0)).max(axis=0)])
        yield done + signals.taps * np.arange(len(swings)), swings
        done += size


def _windows(signals: Signals) -> Iterator[tuple[Array, int]]:
    """Windows as columns, and the number of samples they cover. In a recording each meets the next."""
    if signals.circular:
        yield from ((chunk.T.copy(), chunk.size) for chunk in chunks(signals.rows))
        return
    taps = signals.taps
    step = CHUNK // taps * taps
    for row in signals.rows:
        for start in range(0, len(row), step):
            size = min(step, len(row) - start)
            places = np.arange(taps + 1)[:, None] + np.arange(0, size, taps)
            yield np.asarray(row[start : start + step + 1], float).take(places, mode="clip"), size


def find_step(signals: Signals) -> tuple[int, int] | None:
    """The recording, and roughly the sample, of the baseline's largest step, if it has any.

    Across a step the level changes far more than elsewhere, and the two sides' middle halves do not meet.
    """
    if signals.circular:
        return None
    length = LEVEL_LENGTH * signals.taps
    places, jumps, apart = [], [], []
    for row, recording in enumerate(signals.rows):
        if (count := len(recording) // length) > 2:
            blocks = chunks(recording[: count * length].reshape(count, length))
            low, level, high = np.hstack([np.quantile(part, [0.25, 0.5, 0.75], axis=1) for part in blocks])
            # The block that holds a step has both levels, so its neighbours are compared.
            places += [(row, length * block + length // 2) for block in range(1, count - 1)]
            jumps += list(np.abs(level[2:] - level[:-2]))
            apart += list((low[2:] > high[:-2]) | (high[2:] < low[:-2]))
    steps = np.multiply(jumps, apart)
    return places[steps.argmax()] if places and steps.max() > STEP_SIZE * np.median(jumps) else None


@dataclass(frozen=True)
class _Rows:
    """Some rows of a matrix, which may be memory-mapped. They are read only when made an array."""

    matrix: Any
    kept: NDArray[np.intp]

    def __len__(self) -> int:
        return len(self.kept)

    def __getitem__(self, index: Any) -> "_Rows":
        return _Rows(self.matrix, self.kept[index])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.matrix[self.kept], dtype)

    @property
    def size(self) -> int:
        return int(self.kept.size * self.matrix.shape[1])


def without(signals: Signals, artefacts: NDArray[np.intp]) -> Signals | None:
    """The rest of the signals, or None if that is mere noise, so that the "artefacts" are the only events."""
    if signals.circular:
        rows = _Rows(signals.rows, np.delete(np.arange(len(signals.rows)), artefacts[:, 0]))
        rest = circular_signals(rows) if len(rows) else None
    else:
        parts = [part for part in _between(signals.rows, artefacts) if len(part) >= signals.taps]
        rest = recorded_signals(parts, signals.taps) if parts else None
    return rest if rest is not None and rest.scale and _has_events(rest) else None


def _between(recordings: Sequence[NDArray[Any]], artefacts: NDArray[np.intp]) -> Iterator[NDArray[Any]]:
    for row, recording in enumerate(recordings):
        yield from np.split(recording, artefacts[artefacts[:, 0] == row, 1:].ravel())[::2]


def _has_events(signals: Signals) -> bool:
    """Whether most quarters of the whitened signals are far from Gaussian."""
    samples, observed = excerpt(signals, CHUNK)
    samples, observed = whitened(samples, observed, whitening_filter(samples, observed, signals.taps))
    quarters = np.array_split(samples[observed], 4)
    return sum(bool(np.ptp(part) and jarque_bera(part).pvalue < GAUSSIAN_LEVEL) for part in quarters) > 2
