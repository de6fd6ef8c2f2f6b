"""A table of cells, and the numbers in the columns that are wanted."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from sosproofs.tensors.lifting import Array

_SHOWN_CHARACTERS = 40
_LISTED = 12
MISSING = r"[+-]?(nan|inf|infinity)|#?n/?a|null|#[a-z/0]+[!?]"
"""The marks that programs write where a number is missing."""
# A number, perhaps with a currency or a unit: a column of these is data that cannot be read, and no label.
_QUANTITY = re.compile(
    r"[(<>$€£¥+-]*\s?\d*[.,]?\d[\d.,' ]*(e[+-]?\d+)?\s?[^\d]{0,6}|" + MISSING, re.IGNORECASE
)
_DATE = re.compile(r"\d{1,2}\.\d{1,2}\.\d{2,4}\.?|\d{4}\.\d{1,2}\.\d{1,2}\.?")
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum|mean|average|median|std|stdev", re.IGNORECASE)
# A summary is sought in the last rows. Below fewer cells than this, a sample may equal one by chance.
_SUMMARY_ROWS, _SUMMED_CELLS = 8, 256
_NO_SAMPLE = "so it is no sample. Delete it, and any other row that sums up the samples."
_STATISTICS: dict[str, Any] = {"sum": np.sum, "mean": np.mean, "deviation": partial(np.std, ddof=1)}


@dataclass(frozen=True, eq=False)
class Table:
    """A data frame whose index holds the file's row numbers, or a matrix. A missing name is empty."""

    cells: Any
    names: Sequence[str] = ()
    notes: Sequence[str] = ()
    decimal: str = "."
    standard: Callable[[str], str] = str
    """Rewrites a number in the file's notation as Python writes it."""

    @property
    def width(self) -> int:
        return int(self.cells.shape[1])

    def name(self, column: int) -> str:
        return self.names[column] if column < len(self.names) else ""

    def title(self, column: int) -> str:
        name = self.name(column)[:_SHOWN_CHARACTERS]
        return f"{column + 1} ({name!r})" if name else str(column + 1)

    def titles(self, columns: Sequence[int]) -> str:
        more = f" and {len(columns) - _LISTED} more" if len(columns) > _LISTED else ""
        return f"column{'s' * (len(columns) > 1)} {', '.join(map(self.title, columns[:_LISTED]))}{more}"

    def find(self, wanted: Sequence[str]) -> list[int]:
        """The columns with these names, numbers from 1, or ranges of either such as 2-9."""
        return list(dict.fromkeys(column for text in wanted for column in self._range(text.strip())))

    def _range(self, text: str) -> range:
        for first, last in [
            (text, text),
            *((text[: m.start()], text[m.end() :]) for m in re.finditer("-", text)),
        ]:
            start, stop = self._place(first), self._place(last)
            if start is not None and stop is not None and start <= stop:
                return range(start, stop + 1)
        raise ValueError(f"there is no column {text!r}. The file has {self.titles(range(self.width))}.")

    def _place(self, text: str) -> int | None:
        named = [column for column, name in enumerate(self.names) if name == text != ""]
        if len(named) > 1:
            raise ValueError(f"{self.titles(named)} share a name. Give the number of the one you mean.")
        if named:
            return named[0]
        return int(text) - 1 if text.isdecimal() and 1 <= int(text) <= self.width else None

    @cached_property
    def _unread(self) -> set[int]:
        """The columns whose cells are not all numbers."""
        types = self.cells.dtypes if isinstance(self.cells, pd.DataFrame) else ()
        return {column for column, dtype in enumerate(types) if dtype.kind not in "iuf"}

    def _text(self, column: int) -> Any:
        cells = self.cells.iloc[:, column]
        return cells.astype(object).where(cells.notna(), "").map(lambda cell: str(cell).strip())

    def require_unmarked(self) -> None:
        """Refuse a last row that some column, wanted or not, calls a summary."""
        for column in sorted(self._unread):
            for row, cell in self.cells.iloc[1:, column].tail(_SUMMARY_ROWS).items():
                if _SUMMARY.fullmatch(mark := str(cell).strip()) and (self._text(column) == mark).sum() == 1:
                    raise ValueError(f"row {row} is marked {mark!r}, {_NO_SAMPLE}")

    def _require_samples(self, values: Array) -> None:
        """Refuse a last row that is far nearer to a statistic of those above it than chance allows."""
        for row in range(max(_SUMMARY_ROWS, _SUMMED_CELLS // values.shape[1]), len(values))[-_SUMMARY_ROWS:]:
            for name, statistic in _STATISTICS.items():
                target = statistic(values[:row], axis=0)
                gap = 1e4 * np.abs(values[row] - target).max()
                # The first row nearly always settles it.
                if all(
                    gap < np.abs(above - target).max(axis=1).min() for above in (values[:1], values[:row])
                ):
                    raise ValueError(
                        f"row {self.cells.index[row]} is the {name} of those above, {_NO_SAMPLE}"
                    )

    def wordy(self, column: int) -> str | None:
        """What the column holds, if that is plainly not numbers."""
        if column not in self._unread:
            return None
        text = self._text(column)
        filled = text[text != ""]
        if filled.empty:
            return "is empty"
        counts = filled.value_counts()
        quantities = [bool(_QUANTITY.fullmatch(cell) and not _DATE.fullmatch(cell)) for cell in counts.index]
        # One mark, such as <LOD, may fill most of a column of measurements.
        measured = 2 * counts[quantities].sum() >= len(filled) or 2 * sum(quantities) > len(counts)
        return None if measured else "is not numeric"

    def numbers(self, column: int, rows: int | None = None) -> Array:
        """The first rows of a column, with NaN for whatever is not a number."""
        if isinstance(self.cells, np.ndarray):
            return np.asarray(self.cells[:rows, column], dtype=float)
        cells = self.cells.iloc[:rows, column]
        if column in self._unread:
            cells = pd.to_numeric(self._text(column).iloc[:rows].map(self.standard), errors="coerce")
        return np.asarray(cells.to_numpy(dtype=float, na_value=np.nan))

    def values(self, columns: list[int]) -> Any:
        """These columns as a matrix. Neighbouring columns of a memory-mapped array stay mapped."""
        if not isinstance(self.cells, pd.DataFrame):
            neighbours = bool((np.diff(columns) == 1).all())
            return self.cells[:, slice(columns[0], columns[-1] + 1) if neighbours else columns]
        read = np.array([column not in self._unread for column in columns])
        values = np.empty((len(self.cells), len(columns)))
        values[:, read] = self.cells.iloc[:, np.compress(read, columns)].to_numpy(
            dtype=float, na_value=np.nan
        )
        for place in np.flatnonzero(~read).tolist():
            values[:, place] = self.numbers(columns[place])
        if not (finite := np.isfinite(values)).all():
            row, place = divmod(int(finite.argmin()), len(columns))
            raise ValueError(self._fault(row, columns[place]))
        self._require_samples(values)
        return values

    def _fault(self, row: int, column: int) -> str:
        where, cell = f"row {self.cells.index[row]}, column {column + 1}", self._text(column).iloc[row]
        named = f" That column is {self.name(column)!r}." if self.name(column) else ""
        if not cell:
            return (
                f"{where} is empty.{named} Fill it in, delete the row, or leave the column out with --drop."
            )
        mixed = re.search(rf"\d[{',.'.replace(self.decimal, '')}]\d", cell)
        hint = f" The decimal mark in this file is {self.decimal!r}." if mixed else ""
        return f"{where} holds {cell[:_SHOWN_CHARACTERS]!r}, which is not a finite number.{named}{hint}"
