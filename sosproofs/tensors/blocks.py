"""Sums over the rows of an array in memory, a memory-mapped file or a Dask array, a block at a time."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from sosproofs.tensors.lifting import Array, masked_as_nan

T = TypeVar("T")

_MAX_BLOCK_ROWS = 2**14
_MAX_BLOCK_ENTRIES = 2**22


def is_dask(array: object) -> bool:
    return hasattr(array, "to_delayed") and hasattr(array, "rechunk")


def as_block(rows: Any) -> Array:
    """`rows` in double precision, with NaN for masked entries, so that they are refused and not read."""
    return np.asarray(masked_as_nan(rows), dtype=float)


def _sum_piece(
    function: Callable[[Array, int], T], piece: Any, offset: int, rows: int, advance: Callable[[int], object]
) -> T:
    def term(start: int) -> T:
        block = as_block(piece[start : start + rows])
        value = function(block, offset + start)
        advance(len(block))
        return value

    return reduce(operator.add, map(term, range(0, len(piece), rows)))


def unreported(done: int) -> None:
    """Stands in for a progress bar where nobody is watching."""


def sum_blocks(
    function: Callable[[Array, int], T], samples: Any, advance: Callable[[int], object] = unreported
) -> T:
    """Add up `function(block, index of its first row)`, in order, over blocks of the rows of `samples`.

    The blocks depend only on the shape, so every kind of array gives the same sum. A Dask
    array is reduced where its chunks are, and only the total comes back. `advance` is told
    of each number of rows done.
    """
    rows = max(1, min(_MAX_BLOCK_ROWS, _MAX_BLOCK_ENTRIES // samples.shape[1]))
    if not is_dask(samples):
        return _sum_piece(function, samples, 0, rows, advance)

    from dask import delayed

    piece_rows = rows * max(1, max(samples.chunks[0]) // rows)
    pieces = samples.rechunk((piece_rows, -1)).to_delayed().ravel()
    terms = [
        delayed(_sum_piece)(function, piece, index * piece_rows, rows, unreported)
        for index, piece in enumerate(pieces)
    ]
    while len(terms) > 1:
        terms = [reduce(operator.add, terms[start : start + 2]) for start in range(0, len(terms), 2)]
    total: T = terms[0].compute()
    advance(samples.shape[0])
    return total


def require_finite(block: Array, first_row: int = 0) -> None:
    """Refuse NaN and infinity, naming the first entry that holds one."""
    if not np.isfinite(block).all():
        row, column = np.argwhere(~np.isfinite(block))[0]
        value = "NaN" if np.isnan(block[row, column]) else "infinity"
        raise ValueError(
            f"The samples contain {value} at row {first_row + row}, column {column} (counting from 0). "
            "Drop that row or fill the value in. A masked entry counts as NaN."
        )
