"""The convolutional estimator's recordings, images or circular signals, checked but not copied."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from sosproofs.learning.samples import checked_table
from sosproofs.tensors.blocks import is_dask, require_finite
from sosproofs.tensors.convolution.grid import Shape, box, shape_text
from sosproofs.tensors.convolution.orders import MAX_ENTRIES, entries, most_filters
from sosproofs.tensors.convolution.signals import Signals, raw, tiles
from sosproofs.tensors.lifting import masked_as_nan

MAX_TAPS = 1024
MAX_UNKNOWNS = 4096
"""Taps in all the filters together. Each round of the polish solves a dense system of about this size."""
MIN_SAMPLES_PER_TAP = 4
"""With fewer, the recordings could not even hold each filter a few times."""
MAX_COLOURS = 4


@dataclass(frozen=True)
class Given:
    """Stacks indexed by row, channel and place, and the form in which they came."""

    stacks: list[NDArray[Any]]
    container: Literal["one", "array", "list"]
    channel_axis: int | None = None
    """Counted from the end, so that it fits one signal and a stack alike."""

    def contain(self, results: list[NDArray[Any]]) -> Any:
        """A result for each stack, in the same form."""
        if self.container == "list":
            return [result[0] for result in results]
        return results[0][0] if self.container == "one" else results[0]


def channels_at(rows: NDArray[Any], channel_axis: int | None) -> NDArray[Any]:
    """Filters or samples, with their channels where the user has them."""
    return rows[:, 0] if channel_axis is None else np.moveaxis(rows, 1, channel_axis)


def channels_second(rows: NDArray[Any], channel_axis: int | None) -> NDArray[Any]:
    return rows[:, None] if channel_axis is None else np.moveaxis(rows, channel_axis, 1)


def circular_signals(estimator: Any, signals: Any, *, reset: bool) -> Given:
    """The rows of a finite matrix."""
    if _depth(signals) == 1 and len(signals):
        raise ValueError(
            "Got a single row of samples. Give filter_length to learn from one recording, or pass "
            "circular signals as the rows of a 2-D array. Reshape your data if it is one such signal."
        )
    if isinstance(signals, list | tuple) and len({np.shape(row) for row in signals}) > 1:
        raise ValueError("Circular signals must all have one length. Give filter_length for recordings.")
    matrix = np.asarray(checked_table(estimator, unmasked(signals), reset=reset))
    stacks = [matrix[:, None]]
    for tile in tiles(stacks, matrix.shape[1:]):
        require_finite(raw(stacks, tile)[:, 0], tile.rows.start)
    return Given(stacks, "array")


def _is_list(signals: Any) -> bool:
    return isinstance(signals, list | tuple) or (
        getattr(signals, "ndim", 0) == 1 and getattr(signals, "dtype", None) == np.dtype(object)
    )


def _depth(signals: Any) -> int:
    """The number of axes, which a list of signals of unequal sizes also has."""
    if _is_list(signals) and len(signals):
        return 1 + _depth(next(iter(signals)))
    return int(signals.ndim if hasattr(signals, "ndim") else np.asarray(signals).ndim)


def cut_off_signals(signals: Any, shape: Shape, channel_axis: int | None) -> Given:
    """One recording or image, or several, each of them finite and large enough to hold a filter."""
    noun = {1: "recording", 2: "image"}.get(len(shape), "signal")
    rank, depth = len(shape) + (channel_axis is not None), _depth(signals)
    if rank == 1 and depth == 2 and not _is_list(signals):
        signals = _real(signals)
    column = rank == 1 and depth == 2 and len(signals) > 0 and all(len(row) == 1 for row in signals[:2])
    if depth <= rank or column:
        given = Given([_real(signals)[None]], "one")
    elif _is_list(signals):
        given = Given([_real(part)[None] for part in signals], "list")
    else:
        given = Given([_real(signals)], "array")
    if not len(given.stacks[0]):
        raise ValueError(f"There are no {noun}s.")
    axis = None if channel_axis is None else _from_end(channel_axis, rank, given.container == "array", noun)
    stacks: list[NDArray[Any]] = []
    for index, stack in enumerate(given.stacks):
        name = f"{noun.capitalize()} {index}" if given.container == "list" else f"The {noun}"
        name = f"Each {noun}" if given.container == "array" else name
        if rank == 1 and stack.shape[2:] == (1,) and given.container != "array":
            stack = stack[:, :, 0]
        _require_layout(stack, shape, axis, name, noun, given.container == "array")
        stacks.append(channels_second(stack, axis))
        if stacks[-1].shape[1] != stacks[0].shape[1]:
            raise ValueError(
                f"{name} has {stacks[-1].shape[1]} channels, but the first has {stacks[0].shape[1]}."
            )
    _require_finite(stacks, noun, given.container == "one")
    return Given(stacks, given.container, axis)


def has_colours(array_shape: Shape, shape: Shape) -> bool:
    """Whether the last axis of an array of images is too short to be anything but their colours."""
    return 1 < len(shape) < len(array_shape) and array_shape[-1] <= MAX_COLOURS


def _from_end(channel_axis: int, rank: int, stacked: bool, noun: str) -> int:
    axis = channel_axis - (rank + stacked) * (channel_axis >= 0)
    if not -rank <= axis < 0:
        first = f"The first axis of this array counts its {noun}s, so " if stacked else "For this data, "
        raise ValueError(
            f"{first}channel_axis must lie from {int(stacked)} to {rank + stacked - 1} "
            f"or from {-rank} to -1, not at {channel_axis}."
        )
    return axis


def _require_layout(
    stack: NDArray[Any], shape: Shape, axis: int | None, name: str, noun: str, stacked: bool
) -> None:
    """Refuse signals whose axes do not suit the filters, and say which option would make them."""
    rank, length = len(shape) + (axis is not None), shape if len(shape) > 1 else shape[0]
    if stack.ndim - 1 != rank:
        channels = "no channel_axis" if axis is None else "a channel_axis"
        raise ValueError(
            f"{name} has shape {stack.shape[1:]}, but with filter_length={length} and {channels} one "
            f"{noun} is {rank}-D. Give channel_axis for channels, or a pair as filter_length for images."
        )
    if stacked and axis is None and has_colours(stack.shape, shape):
        raise ValueError(f"An array of shape {stack.shape} looks like it has colours. Give channel_axis=-1.")
    extent = channels_second(stack, axis).shape[2:]
    if 0 in stack.shape or np.less(extent, shape).any():
        hint = " Recordings are rows: transpose a table that holds them in columns, or give channel_axis=1."
        hint = " Is channel_axis right?" if axis is not None else hint * (stacked and rank == 1)
        unit, small = ("samples", "short") if len(shape) == 1 else ("pixels", "small")
        raise ValueError(
            f"{name} has {shape_text(extent)} {unit}, too {small} for filter_length={length}.{hint}"
        )


def _require_finite(stacks: Sequence[NDArray[Any]], noun: str, alone: bool) -> None:
    for tile in tiles(stacks, (1,) * (stacks[0].ndim - 2)):
        block = raw(stacks, tile)
        if not (finite := np.isfinite(block)).all():
            row, _, *place = index = np.unravel_index(finite.argmin(), block.shape)
            name = f"The {noun}" if alone else f"{noun.capitalize()} {tile.stack + tile.rows.start + row}"
            where = (tile.start + place).tolist()
            raise ValueError(
                f"{name} contains {'NaN' if np.isnan(block[index]) else 'infinity'} at "
                f"{f'sample {where[0]}' if len(where) == 1 else f'pixel {tuple(where)}'} (counting from 0). "
                f"Fill it in, or split the {noun} there and pass the parts as a list."
            )


def unmasked(samples: Any) -> Any:
    """Whatever could hold a mask, with NaN where it does. Data frames stay as they are."""
    return (
        masked_as_nan(samples)
        if is_dask(samples) or isinstance(samples, np.ma.MaskedArray | list | tuple)
        else samples
    )


def _real(samples: Any) -> NDArray[Any]:
    samples = unmasked(samples)
    if isinstance(samples, np.ndarray) and samples.dtype.kind in "biuf" and samples.ndim:
        return np.asarray(samples)
    if np.isscalar(samples) or samples is None:
        raise ValueError(f"Expected an array of samples, got {samples!r}.")
    options = {"ensure_2d": False, "ensure_all_finite": False, "ensure_min_samples": 0, "allow_nd": True}
    return np.asarray(check_array(samples, dtype=[np.float64, np.float32], **options))


def require_variation(stacks: Sequence[NDArray[Any]]) -> None:
    """Refuse signals that never change."""
    for tile in tiles(stacks, (1,) * (stacks[0].ndim - 2)):
        origin = 0 * tile.start
        if (raw(stacks, tile) != stacks[tile.stack][tile.rows][box(origin, origin + 1)]).any():
            return
    raise ValueError("The signal is constant, so there are no filters to learn from it.")


def require_learnable(signals: Signals, count: int, order: int | None) -> None:
    """Refuse sizes that the cumulant cannot identify, or that are past the limits."""
    taps, channels, ordinal = prod(signals.shape), signals.channels, "fourth" if order == 4 else "third"
    size = f"{shape_text(signals.shape)} taps" + f" in {channels} channels" * (channels > 1)
    if channels * taps > MAX_TAPS or count * taps > MAX_UNKNOWNS:
        hint = " If the rows are recordings, give filter_length." if signals.circular else ""
        raise ValueError(
            f"{count} filters of {size} are past the limits of {MAX_TAPS} taps in one filter and "
            f"{MAX_UNKNOWNS} in one channel of all. "
            f"Ask for fewer or smaller filters, at a lower resolution if need be.{hint}"
        )
    if (needed := entries(signals, order or 3)) > MAX_ENTRIES:
        raise ValueError(
            f"With {size}, the {ordinal} cumulant has {needed:,} entries, past the limit of {MAX_ENTRIES:,}. "
            "Use smaller filters"
            + ", or fewer channels, such as their principal components" * (channels > 1)
            + "."
        )
    if count > (most := most_filters(signals, order or 3)):
        raise ValueError(
            f"n_components={count} is more than the {ordinal} cumulant can identify: with {size}, the "
            f"largest possible number of filters is {most}. A fit with more would look good and be wrong."
        )
    if not signals.circular and signals.size < (needed := MIN_SAMPLES_PER_TAP * count * taps):
        raise ValueError(
            f"A signal of {signals.size} samples is too short to learn {count} filters of {size}: "
            f"that takes at least {needed}, and usually far more."
        )
