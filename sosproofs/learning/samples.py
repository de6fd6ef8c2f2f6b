"""The samples that an estimator is given: checked, and read a block at a time."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sosproofs.tensors.blocks import as_block, is_dask, require_finite, sum_blocks
from sosproofs.tensors.lifting import Array

T = TypeVar("T")
# Told of each number of steps done.
Advance = Callable[[int], object]

# Rows held in memory to fix the centre and the whitening, and to refine the atoms.
_PILOT_ROWS = 20_000
_PILOT_ENTRIES = 2**24
# Halves of the samples are made of this many runs of neighbouring rows, so that slow drifts set them apart.
_RUNS = 32
# Seconds that a stage runs before its progress is shown unasked.
_PATIENCE = 2.0


def progress_bar(stage: str, total: int | None, unit: str, verbose: bool | None) -> Any:
    """A bar on standard error. With `verbose=None`, it appears only once the stage has proved slow."""
    delay = _PATIENCE if verbose is None else 0
    hidden = verbose is not None and not verbose
    return tqdm(desc=stage, total=total, unit=f" {unit}", disable=hidden, delay=delay, leave=False)


def _locate_fault(table: Any) -> None:
    """Name the first ragged row or entry of text in a table that could not be made an array."""
    rows = table.to_numpy() if hasattr(table, "to_numpy") else table
    if not isinstance(rows, Sequence | np.ndarray) or getattr(rows, "ndim", 1) == 0:
        return
    if isinstance(rows, np.ndarray) and rows.dtype.kind not in "OUS":
        return
    for index, row in enumerate(rows):
        if isinstance(row, str) or not isinstance(row, Sequence | np.ndarray):
            return
        if len(row) != len(rows[0]):
            raise ValueError(
                f"Row {index} (counting from 0) has {len(row)} columns, but row 0 has {len(rows[0])}."
            ) from None
        for column, entry in enumerate(row):
            try:
                float(entry)
            except (TypeError, ValueError):
                if isinstance(entry, dict):
                    return
                raise ValueError(
                    f"The samples contain {str(entry)!r}, which is not a real number, "
                    f"at row {index}, column {column} (counting from 0)."
                ) from None


def checked_table(estimator: Any, table: Any, *, reset: bool) -> Any:
    """`table` as a real 2-D array, with its features recorded on `estimator` or held to the record.

    Memory-mapped and Dask arrays are not loaded, so NaN is left for whoever reads the blocks.
    """
    from sklearn.utils.validation import validate_data

    if is_dask(table):
        if table.ndim != 2 or table.dtype.kind not in "biuf":
            raise ValueError(
                f"Expected a real 2-D array, got a Dask array of {table.dtype}, shape {table.shape}."
            )
        if np.isnan(table.shape).any():
            table = table.copy().compute_chunk_sizes()
        if min(table.shape) < 1:
            raise ValueError(f"The Dask array of shape {table.shape} is empty.")
        return validate_data(estimator, table, reset=reset, skip_check_array=True)
    real_array = isinstance(table, np.ndarray) and table.dtype.kind in "biuf"
    if np.ma.isMaskedArray(table) and real_array:
        table = as_block(table)
    try:
        return validate_data(
            estimator,
            table,
            reset=reset,
            dtype=None if real_array else [np.float64, np.float32],
            ensure_all_finite=False,
            ensure_min_samples=2 if reset else 1,
        )
    except (TypeError, ValueError):
        _locate_fault(table)
        raise


def _pick_rows(
    chosen: NDArray[np.int64], convert: Callable[[Array], Any], block: Array, first_row: int
) -> list[Any]:
    require_finite(block, first_row)
    low, high = np.searchsorted(chosen, [first_row, first_row + len(block)])
    return [convert(block[chosen[low:high] - first_row])]


def halves_of(indices: NDArray[np.int64], n_samples: int) -> NDArray[np.bool_]:
    """Which of these rows lie in the second half. Of each two runs one does, with no period to the choice."""
    runs = indices * min(_RUNS, n_samples) // n_samples
    second: NDArray[np.bool_] = (runs + np.random.default_rng(0).integers(2, size=_RUNS)[runs // 2]) % 2 == 1
    return second


class Samples:
    """A checked table of samples, which may be larger than memory, or a selection from a `source`."""

    def __init__(self, table: Any, verbose: bool | None = None, source: "Samples | None" = None) -> None:
        self.table, self.verbose, self.source = table, verbose, source
        self.n_samples, self.n_features = (int(size) for size in table.shape)

    def sum(self, function: Callable[[Array, int], T], stage: str) -> T:
        """Add up `function(block, index of its first row)` over all samples, showing `stage` as progress."""
        with progress_bar(stage, self.n_samples, "samples", self.verbose) as bar:
            return sum_blocks(function, self.table, bar.update)

    def spread(self, size: int) -> NDArray[np.int64]:
        """Up to `size` shuffled indices, one from each of as many stretches, to cover sorted data evenly."""
        size = min(size, self.n_samples)
        # The seed is fixed so that the moments are a function of the samples alone.
        rng = np.random.default_rng(0)
        edges = np.arange(size + 1) * self.n_samples // size
        return rng.permutation(rng.integers(edges[:-1], edges[1:]))

    def take(self, indices: NDArray[np.int64], convert: Callable[[Array], Any] = np.asarray) -> Any:
        """The rows at `indices`, each block of them passed through `convert`. This checks every entry."""
        ascending = np.sort(indices)
        rows = np.vstack(self.sum(partial(_pick_rows, ascending, convert), "Reading"))
        return rows[np.searchsorted(ascending, indices)]

    @cached_property
    def pilot_indices(self) -> NDArray[np.int64]:
        return self.spread(min(_PILOT_ROWS, max(2, _PILOT_ENTRIES // self.n_features)))

    @cached_property
    def pilot(self) -> Array:
        """A shuffled selection of rows that fits in memory."""
        rows: Array = self.take(self.pilot_indices)
        return rows
