"""Recordings, images and circular signals, read in standardised tiles, and bounded excerpts of them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.fft import next_fast_len

from sosproofs.tensors.convolution.grid import Array, Indices, Mask, Shape, box, flat, placed

CHUNK = 2**16
"""Samples converted to float64 at a time."""
MANY_ROWS = 32
STRETCH = 64
"""Filters that would fill one tile of an excerpt: enough that its edges hardly count."""


class Tile(NamedTuple):
    """A box in some rows of one stack."""

    stack: int
    rows: Any
    start: Indices
    stop: Indices


def tiles(stacks: Sequence[NDArray[Any]], shape: Shape, size: int = CHUNK) -> Iterator[Tile]:
    """A partition into tiles of about `size` places. Their sides are multiples of `shape`, but at edges."""
    sides = np.multiply(shape, max(1, int((size / prod(shape)) ** (1 / len(shape)))))
    for index, stack in enumerate(stacks):
        extent = stack.shape[2:]
        step = max(1, size // int(np.minimum(sides, extent).prod()))
        for row, *start in product(range(0, len(stack), step), *map(range, [0] * len(shape), extent, sides)):
            yield Tile(index, slice(row, row + step), np.array(start), np.minimum(start + sides, extent))


def raw(stacks: Sequence[NDArray[Any]], tile: Tile) -> Array:
    return np.asarray(stacks[tile.stack][box(tile.start, tile.stop)][tile.rows], float)


@dataclass(frozen=True)
class Signals:
    """Signals, their filters' shape, and the map z = mixing · (x − mean)/scale that standardises them."""

    stacks: Sequence[NDArray[Any]]
    """Each holds signals of one extent, indexed by row, channel and place."""
    shape: Shape
    circular: bool
    """The boundary. A circular signal has the shape of a filter and wraps around; any other is cut off."""
    means: Sequence[Array]
    """For each stack, what to subtract from each row and channel."""
    scale: float
    mixing: Array
    whitening: Array
    """The kernel that makes the noise white along the grid. Tiles are read without it."""

    @property
    def channels(self) -> int:
        return len(self.mixing)

    @property
    def size(self) -> int:
        """The number of places in all the signals."""
        return sum(stack.size for stack in self.stacks) // self.channels

    @property
    def reach(self) -> Shape:
        """The shape of a whitened filter."""
        return tuple(side + extra - 1 for side, extra in zip(self.shape, self.whitening.shape))

    @property
    def period(self) -> Shape:
        """The torus that carries the cumulants. On twice the reach, no lag wraps around."""
        return self.shape if self.circular else tuple(2 * side for side in self.reach)

    @property
    def overhang(self) -> Indices:
        """How far before a signal an event can begin and still be seen in it."""
        return np.subtract(self.shape, 1) * (not self.circular)

    def frame(self, extent: Any) -> Shape:
        """A torus on which to code a box. Unobserved places keep the edges of a cut-off signal apart."""
        sides = np.add(extent, 2 * np.array(self.shape)).tolist()
        return self.shape if self.circular else tuple(next_fast_len(side, real=True) for side in sides)

    def half(self) -> "Signals":
        """About half of the data: every other row, or the first half of each if there are few."""
        *firsts, count = np.cumsum([0, *map(len, self.stacks)])
        if self.circular or count >= MANY_ROWS:
            kept = [(index, first % 2) for index, first in enumerate(firsts)]
            kept = [(index, row) for index, row in kept if row < len(self.stacks[index])]
            stacks, means = ([part[i][row::2] for i, row in kept] for part in (self.stacks, self.means))
            return replace(self, stacks=stacks, means=means)
        stacks = []
        for stack in self.stacks:
            stop = np.array(stack.shape[2:])
            stop[(stop / self.shape).argmax()] //= 2
            stacks.append(stack[box(0 * stop, np.maximum(stop, self.shape))])
        return replace(self, stacks=stacks)

    def read(self, tile: Tile) -> Array:
        """Standardised samples, which end early if the signals do."""
        samples = raw(self.stacks, tile)
        centred = (flat(samples) - self.means[tile.stack][tile.rows, :, None]) / self.scale
        return remixed(self.mixing, centred).reshape(samples.shape)

    def framed(self, tile: Tile, frame: Shape, start: Any = 0) -> tuple[Array, Mask]:
        """A tile's samples among zeros, and which places are observed."""
        samples = self.read(tile)
        return placed(samples, frame, start), placed(np.ones_like(samples[:, :1], bool), frame, start)


def remixed(matrix: NDArray[Any], rows: Array) -> Array:
    """Samples or filters with a matrix applied to their channels."""
    return np.asarray(np.einsum("ab,rb...->ra...", matrix, rows))


def standardised(stacks: Sequence[NDArray[Any]], shape: Shape, *, circular: bool = False) -> Signals:
    """Finite signals about their common mean, unless they have baselines of their own.

    Each channel gets unit variance, so that its units do not matter.
    """

    def blocks() -> Iterator[tuple[Tile, Array]]:
        return ((tile, flat(raw(stacks, tile))) for tile in tiles(stacks, shape))

    # In units of the largest sample, squares neither overflow nor vanish.
    peaks = np.max([np.abs(block).max(axis=(0, 2)) for _, block in blocks()], axis=0)
    peaks[peaks == 0] = 1
    counts = [len(stack) for stack in stacks]
    sizes = np.repeat([prod(stack.shape[2:]) for stack in stacks], counts)[:, None]
    means, variances = np.zeros((len(sizes), len(peaks))), np.zeros(len(peaks))
    by_stack = np.split(means, np.cumsum(counts)[:-1])
    for tile, block in blocks():
        by_stack[tile.stack][tile.rows] += (block / peaks[:, None]).sum(axis=2)
    means /= sizes
    for tile, block in blocks():
        centred = block / peaks[:, None] - by_stack[tile.stack][tile.rows, :, None]
        variances += (centred**2).sum(axis=(0, 2)) / sizes.sum()
    common = (sizes * means).sum(axis=0) / sizes.sum()
    between = sizes * (means - common) ** 2
    # Centring a short signal on its own mean biases its cumulants, so that is done only when the means
    # differ by more than filters of this shape can cause: size · Var(mean) ≤ taps · variance.
    if circular or (between.mean(axis=0) <= prod(shape) * variances).all():
        means[:] = common
        variances += between.sum(axis=0) / sizes.sum()
    means *= peaks
    # A constant channel varies by the rounding of its mean, which must not be magnified.
    deviations = np.sqrt(variances) * peaks * (variances > (16 * np.finfo(float).eps) ** 2)
    scale = float(deviations.max())
    gains = np.divide(scale, deviations, out=np.ones(len(peaks)), where=deviations > 0)
    return Signals(stacks, shape, circular, by_stack, scale, np.diag(gains), np.ones((1,) * len(shape)))


def excerpt(signals: Signals, size: int) -> tuple[Array, Mask]:
    """Evenly spread tiles that hold about `size` places, as framed rows, and which places are observed."""
    extents = np.array([stack.shape[2:] for stack in signals.stacks])
    counts = np.array([len(stack) for stack in signals.stacks])
    typical = np.average(extents, axis=0, weights=counts * extents.prod(axis=1))
    longest = np.multiply(signals.shape, STRETCH ** (1 / len(signals.shape)))
    sides = np.ceil(typical / np.ceil(typical / longest)).astype(int)
    cells = -(-extents // sides)
    firsts = np.cumsum([0, *counts * cells.prod(axis=1)])
    # The middles of equal shares, since the first and last tiles of an image are mere corners.
    wanted = min(firsts[-1], -(-size // sides.prod()))
    chosen = (2 * np.arange(wanted) + 1) * firsts[-1] // (2 * wanted)
    owners = np.searchsorted(firsts, chosen, side="right") - 1
    rows, places = np.divmod(chosen - firsts[owners], cells.prod(axis=1)[owners])
    parts = []
    for stack, place in sorted(set(zip(owners.tolist(), places.tolist()))):
        start = sides * np.unravel_index(place, cells[stack])
        tile = Tile(stack, rows[(owners == stack) & (places == place)], start, start + sides)
        parts.append(signals.framed(tile, signals.frame(sides)))
    samples, observed = map(np.concatenate, zip(*parts))
    return samples, observed


def medians(samples: Array, observed: Mask) -> Array:
    """Each channel's median over the observed places of all rows, in a shape that broadcasts."""
    levels = np.median(samples.swapaxes(0, 1)[:, observed[:, 0]], axis=1)
    return np.expand_dims(levels, tuple(range(1, samples.ndim - 1)))
