"""The few places that dwarf all the rest of a signal, and would rule its cumulants."""

from collections.abc import Iterator
from math import prod

import numpy as np
from scipy.stats import jarque_bera

from sosproofs.tensors.convolution.grid import Array, Indices, Shape, box
from sosproofs.tensors.convolution.noise import whitened, whitening_kernel
from sosproofs.tensors.convolution.signals import CHUNK, Signals, Tile, excerpt, raw, standardised, tiles

SEGMENTS = (32, 64)
"""The fewest and most equal parts of the data. Their largest swings show how large ordinary events get."""
SEGMENT_LENGTH = 16
"""In windows of a filter's shape: enough to hold an event or more."""
MAX_ARTEFACTS = 16
"""What recurs more often is part of the signal."""
GAUSSIAN_LEVEL = 1e-4
"""The significance at which a stretch is taken to hold events, and not noise alone."""
LEVEL_LENGTH = 8
"""In filter lengths: a level that lasts this long is no event."""
STEP_SIZE = 10
"""In median changes of level. Gaussian drift would have to move by nearly seven standard deviations."""


def find_artefacts(signals: Signals) -> Indices:
    """A row for each artefact: its signal, and then its start and stop along each axis."""
    shape = np.array(signals.shape)
    total = sum(len(stack) * prod(-(-np.array(stack.shape[2:]) // shape)) for stack in signals.stacks)
    peaks = np.zeros((np.clip(total // SEGMENT_LENGTH, *SEGMENTS), 2 * signals.channels))
    done = 0
    for _, swings in _swings(signals):
        windows = swings.reshape(-1, peaks.shape[1])
        np.maximum.at(peaks, (done + np.arange(len(windows))) * len(peaks) // total, windows)
        done += len(windows)
    # Tukey's far fence, raised by half for events that are all of one size.
    low, high = np.quantile(peaks, [0.25, 0.75], axis=0)
    fence = 1.5 * high + 3 * (high - low)
    firsts = np.cumsum([0, *map(len, signals.stacks)])
    found: list[tuple[int, Indices, Indices]] = []
    for tile, swings in _swings(signals) if (peaks > fence).any() else ():
        for row, *window in np.argwhere((swings > fence).any(axis=-1)):
            signal, place = firsts[tile.stack] + tile.rows.start + row, tile.start + shape * window
            # A window on every side holds the artefact's flanks.
            start = np.maximum(place - shape, 0)
            stop = np.minimum(place + 2 * shape, signals.stacks[tile.stack].shape[2:])
            apart = []
            for other, first, last in found:
                if other == signal and (first <= stop).all() and (start <= last).all():
                    start, stop = np.minimum(start, first), np.maximum(stop, last)
                else:
                    apart.append((other, first, last))
            found = [*apart, (signal, start, stop)]
            if len(found) > MAX_ARTEFACTS:
                return np.empty((0, 1 + 2 * len(shape)), np.intp)
    rows = sorted([signal, *np.transpose([start, stop]).ravel()] for signal, start, stop in found)
    return np.array(rows, np.intp).reshape(-1, 1 + 2 * len(shape))


def _swings(signals: Signals) -> Iterator[tuple[Tile, Array]]:
    """For each window of a filter's shape, by row and place: each channel's range, and its steepest step.

    The step shows a glitch that is no taller than smooth events, which whitening would raise above them.
    """
    for tile in tiles(signals.stacks, signals.shape):
        samples = raw(signals.stacks, tile)
        extremes = np.concatenate([samples, -samples, np.zeros_like(samples)], axis=1)
        for axis in range(2, samples.ndim):
            steps = extremes[:, -signals.channels :].swapaxes(axis, -1)[..., 1:]
            np.maximum(steps, np.abs(np.diff(samples.swapaxes(axis, -1))), out=steps)
        for axis, side in enumerate(signals.shape, 2):
            extremes = np.maximum.reduceat(extremes, np.arange(0, samples.shape[axis], side), axis)
        highest, deepest, steepest = np.split(np.moveaxis(extremes, 1, -1), 3, axis=-1)
        yield tile, np.concatenate([highest + deepest, steepest], axis=-1)


def find_step(signals: Signals) -> tuple[int, int] | None:
    """The recording, and roughly the sample, of the baseline's largest step, if it has any.

    Across a step the level changes far more than elsewhere, and the two sides' middle halves do not meet.
    """
    length = LEVEL_LENGTH * signals.shape[0]
    places, jumps, apart = [], [], []
    for first, stack in zip(np.cumsum([0, *map(len, signals.stacks)]).tolist(), signals.stacks):
        count = stack.shape[2] // length
        for row, recording in enumerate(stack if stack.ndim == 3 and count > 2 else (), first):
            whole = [recording[None, :, : count * length]]
            blocks = (
                raw(whole, tile).reshape(len(recording), -1, length) for tile in tiles(whole, (length,))
            )
            low, level, high = np.dstack([np.quantile(part, [0.25, 0.5, 0.75], axis=2) for part in blocks]).mT
            # The block that holds a step has both levels, so its neighbours are compared.
            places.append(
                np.column_stack([np.full(count - 2, row), length * np.arange(1, count - 1) + length // 2])
            )
            jumps.append(np.abs(level[2:] - level[:-2]))
            apart.append((low[2:] > high[:-2]) | (high[2:] < low[:-2]))
    if not places:
        return None
    changes = np.concatenate(jumps)
    excess = (changes * np.concatenate(apart) - STEP_SIZE * np.median(changes, axis=0)).max(axis=1)
    row, sample = np.concatenate(places)[excess.argmax()].tolist()
    return (row, sample) if excess.max() > 0 else None


def without(signals: Signals, artefacts: Indices) -> Signals | None:
    """The rest of the signals, or None if that is mere noise, so that the "artefacts" are the only events."""
    parts = []
    for first, stack in zip(np.cumsum([0, *map(len, signals.stacks)]), signals.stacks):
        # Rows are one more axis, so that an artefact is a box in its stack.
        boxes = [np.array([[0, side] for side in (len(stack), *stack.shape[2:])])]
        for signal, *bounds in artefacts:
            hole = np.reshape([signal - first, signal - first + 1, *bounds], (-1, 2))
            boxes = [part for whole in boxes for part in _around(whole, hole, (1, *signals.shape))]
        parts += [stack[slice(*bounds[0])][box(*bounds[1:].T)] for bounds in boxes]
    rest = standardised(parts, signals.shape, circular=signals.circular) if parts else None
    return rest if rest is not None and rest.scale and _has_events(rest) else None


def _around(whole: Indices, hole: Indices, least: Shape) -> Iterator[Indices]:
    """Boxes, none smaller than `least`, that cover `whole` but for `hole`. A box has bounds for each axis."""
    hole = hole.clip(whole[:, :1], whole[:, 1:])
    if (hole[:, 0] == hole[:, 1]).any():
        yield whole
        return
    for axis in range(len(whole)):
        for bounds in ([whole[axis, 0], hole[axis, 0]], [hole[axis, 1], whole[axis, 1]]):
            part = np.vstack([hole[:axis], bounds, whole[axis + 1 :]])
            if (part[:, 1] - part[:, 0] >= least).all():
                yield part


def _has_events(signals: Signals) -> bool:
    """Whether most quarters of the whitened signals are far from Gaussian."""
    samples, observed = excerpt(signals, CHUNK)
    samples, observed = whitened(samples, observed, whitening_kernel(samples, observed, signals.shape))
    quarters = np.array_split(np.moveaxis(samples, 1, -1)[observed[:, 0]], 4)
    return (
        sum(any(np.ptp(x) and jarque_bera(x).pvalue < GAUSSIAN_LEVEL for x in part.T) for part in quarters)
        > 2
    )
