"""Reading samples from .npy and .npz files, and from delimited text as people save it."""

import csv
import io
import itertools
import json
import re
import statistics
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sosproofs.storage import StrPath
from sosproofs.tensors.lifting import Array

# In order of preference. A space stands for any run of white space.
_DELIMITERS = ("\t", ";", ",", "|", " ")
_SURVEYED_LINES = 200
_CHUNK_CHARACTERS = 2**23
# A column is taken for a counter or a clock once it has risen evenly over this many rows.
_COUNTER_ROWS = 10
# Printed times are rounded, so their steps differ by up to this share.
_CLOCK_JITTER = 0.05
_SHOWN_CHARACTERS = 40

# A number, or one of the marks that programs write where a number is missing.
_NUMBER = re.compile(
    r"[+-]?(\d+([.,]\d+)*\.?|[.,]\d+)(e[+-]?\d+)?|[+-]?(nan|inf|infinity)|#?n/?a|null|#[a-z/0]+[!?]",
    re.IGNORECASE,
)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_WHOLE_AND_FRACTION = re.compile(r"[+-]?\d+(,\d+)?")
_ONLY_A_FRACTION = re.compile(r"-0,\d+|[+-]?\d+,0\d+")
_COMMENT = re.compile(r"\s*#(\s|#|$)")
# A lone "" is how a one-column table writes a missing value, so it is not blank.
_BLANK = re.compile(r'(?!""$)[\s,;|"]*')
_PLAIN = str.maketrans({"−": "-", "\u00a0": " ", "\ufeff": None, "\x1a": None})


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True, eq=False)
class SampleFile:
    """The numbers in a file, and a note on anything in it that was set aside."""

    values: NDArray[Any]
    notes: tuple[str, ...] = ()


def _split(text: str, delimiter: str) -> list[str]:
    spaced = " ".join(text.split()) if delimiter == " " else text
    cells = [cell.strip() for cell in next(csv.reader([spaced], delimiter=delimiter, skipinitialspace=True))]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _count_numbers(cells: Sequence[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


@dataclass(frozen=True)
class _Layout:
    """How a table is written. The samples are columns `first` to `width` − 1 of the lines from `start` on.

    The decimal mark was `declared` by the user, or else inferred.
    """

    delimiter: str
    decimal: str
    declared: bool
    start: int
    first: int
    width: int

    def _ungrouped(self, text: str) -> str:
        """`text` without the marks that group thousands, where they can be nothing else."""
        mark = re.escape(self.decimal)
        grouping = "[" + ",.".replace(self.decimal, "") + ("']" if self.delimiter == " " else "' ]")
        fraction = rf"({mark}\d+)" + ("?" if self.declared else "")
        before, after = ('(?<=")', '(?=")') if self.delimiter == "," else (r"(?<![\d.,])", r"(?![\d.,])")
        number = rf"{before}[+-]?[1-9]\d{{0,2}}({grouping}\d{{3}})+{fraction}{after}"
        return re.sub(number, lambda match: re.sub(grouping, "", match[0]), text)

    def _read(self, text: str, count: int) -> Array | None:
        import pandas as pd

        try:
            frame = pd.read_csv(
                io.StringIO(text),
                sep=r"\s+" if self.delimiter == " " else self.delimiter,
                header=None,
                decimal=self.decimal,
                skipinitialspace=True,
                low_memory=False,
                dtype=dict.fromkeys(range(self.first, self.width), float),
            )
        except ValueError:
            return None
        if frame.shape != (count, self.width):
            return None
        values: Array = frame.iloc[:, self.first :].to_numpy()
        return values if np.isfinite(values).all() else None

    def _numbers(self, lines: Sequence[Line]) -> Array | None:
        text = "\n".join(line.text.rstrip(f" {self.delimiter}") for line in lines)
        values = self._read(text, len(lines))
        return self._read(self._ungrouped(text), len(lines)) if values is None else values

    def _fault(self, line: Line) -> str:
        cells = _split(line.text, self.delimiter)
        for column, cell in enumerate(cells[: self.width]):
            where = f"row {line.number}, column {column + 1}"
            if column < self.first:
                continue
            if not cell:
                return f"{where} is empty. Fill it in or delete the row."
            if replace(self, delimiter="\t", first=0, width=1)._numbers([Line(line.number, cell)]) is None:
                mixed = re.search(rf"\d[{',.'.replace(self.decimal, '')}]\d", cell)
                hint = f" The decimal mark in this file is {self.decimal!r}." if mixed else ""
                return f"{where} holds {cell[:_SHOWN_CHARACTERS]!r}, which is not a finite number.{hint}"
        if not cells:
            return f"row {line.number}, column 1 is empty. Fill it in or delete the row."
        if len(cells) == self.width:
            return f"row {line.number} cannot be read as {self.width} numbers; check its quotation marks."
        state = "missing" if len(cells) < self.width else "one too many"
        return (
            f"row {line.number}, column {min(len(cells), self.width) + 1} is {state}: "
            f"this row has {len(cells)} columns and the others have {self.width}."
        )

    def parse(self, lines: Sequence[Line]) -> Array:
        values = self._numbers(lines)
        if values is not None:
            return values
        if len(lines) == 1:
            raise ValueError(self._fault(lines[0]))
        # Halving finds the first bad line at the cost of one more reading.
        middle = len(lines) // 2
        return np.vstack([self.parse(lines[:middle]), self.parse(lines[middle:])])


def _delimiter(lines: Sequence[Line], decimal: str | None) -> str:
    def numbers_per_line(delimiter: str) -> float:
        return statistics.median_high(_count_numbers(_split(line.text, delimiter)) for line in lines)

    body = [line.text.strip() for line in lines if _count_numbers(_split(line.text, ",")[:1])]
    if body and all(map(_WHOLE_AND_FRACTION.fullmatch, body)) and any("," in text for text in body):
        # 3,25 is two whole numbers, or one with a decimal comma. A header over two columns has a comma too.
        if decimal == "," or (decimal is None and any(map(_ONLY_A_FRACTION.fullmatch, body))):
            return "\t"
        if decimal is None and not any("," in line.text for line in lines if line.text.strip() not in body):
            example = next(line for line in lines if "," in line.text)
            raise ValueError(
                f"row {example.number} holds {example.text.strip()!r}, which may be two numbers or one "
                "with a decimal comma. Say which with --decimal point or --decimal comma."
            )
    return max(_DELIMITERS, key=numbers_per_line)


def _decimal_mark(rows: Sequence[tuple[Line, list[str]]]) -> str:
    numbers = [(line, cell) for line, cells in rows for cell in cells if _NUMBER.fullmatch(cell)]
    marks = [max(".,", key=cell.rfind) for _, cell in numbers if "." in cell or "," in cell]
    if marks.count(",") <= marks.count("."):
        return "."
    with_commas = [(line, cell) for line, cell in numbers if "," in cell]
    if all(_GROUPED.fullmatch(cell) for _, cell in with_commas):
        line, cell = with_commas[0]
        raise ValueError(
            f"row {line.number} holds {cell!r}, whose comma may mark decimals or thousands. "
            "Say which with --decimal comma or --decimal point."
        )
    return ","


def _is_heading(cells: Sequence[str], width: int) -> bool:
    """A title or column names, as opposed to a sample with a slip in it."""
    filled = [cell for cell in cells if cell]
    numbers = _count_numbers(filled)
    if numbers == len(filled) > 0:
        # pandas names unnamed columns 0, 1, 2, …
        return len(filled) > 1 and filled == [str(index) for index in range(len(filled))]
    return 2 * numbers < len(filled) or (len(cells) != width and not _count_numbers(filled[:1]))


def _survey(lines: Sequence[Line], decimal: str | None) -> _Layout:
    delimiter = _delimiter(lines, decimal)
    rows = [(line, _split(line.text, delimiter)) for line in lines]
    widths = [len(cells) for _, cells in rows if _count_numbers(cells)]
    if not widths:
        raise ValueError("found no numbers. Expected .npy, .npz, or text with one sample to a row.")
    width = statistics.mode(reversed(widths))
    headings = list(itertools.takewhile(lambda row: _is_heading(row[1], width), rows))
    if len(headings) == len(rows):
        # Most cells are text: go on from the last line without numbers, so that the fault is located.
        headings = list(itertools.takewhile(lambda row: not _count_numbers(row[1]), rows))
    body = rows[len(headings) :]
    first = min(next((index for index, cell in enumerate(cells) if cell), width) for _, cells in body)
    names = headings[-1][1] if headings else []
    # pandas and R write row labels under an empty name.
    if len(names) == width > first + 1 and not names[first] and all(names[first + 1 :]):
        first += 1
    mark = decimal or _decimal_mark([(line, cells[first:]) for line, cells in body])
    return _Layout(delimiter, mark, decimal is not None, len(headings), first, width)


def _chunks(lines: Iterator[Line]) -> Iterator[list[Line]]:
    chunk: list[Line] = []
    size = 0
    for line in lines:
        chunk.append(line)
        size += len(line.text)
        if size > _CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _counts_rows(column: Array) -> bool:
    steps = np.diff(column)
    return len(column) >= _COUNTER_ROWS and steps[0] > 0 and bool(np.ptp(steps) <= _CLOCK_JITTER * steps[0])


def _read_text(path: Path, head: bytes, decimal: str | None) -> SampleFile:
    with path.open(encoding=json.detect_encoding(head), errors="replace") as stream:
        numbered = (Line(number, text.translate(_PLAIN).rstrip()) for number, text in enumerate(stream, 1))
        lines = (line for line in numbered if not (_BLANK.fullmatch(line.text) or _COMMENT.match(line.text)))
        surveyed = list(itertools.islice(lines, _SURVEYED_LINES))
        if not surveyed:
            raise ValueError("the file holds no samples.")
        layout = _survey(surveyed, decimal)
        values = np.vstack(
            [layout.parse(chunk) for chunk in _chunks(itertools.chain(surveyed[layout.start :], lines))]
        )
    notes = []
    if layout.start:
        notes.append(f"The samples start at row {surveyed[layout.start].number}; what is above is a heading.")
    if layout.first:
        notes.append(f"The samples start at column {layout.first + 1}.")
    if values.shape[1] > 1 and _counts_rows(values[:, 0]):
        values = values[:, 1:]
        notes.append(f"Column {layout.first + 1} rises evenly, like a counter or a clock, and was left out.")
    return SampleFile(values, tuple(notes))


def _read_numpy(path: Path, name: str | None) -> NDArray[Any]:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        return loaded
    with loaded:
        if name is None and len(loaded.files) == 1:
            name = loaded.files[0]
        if name not in loaded.files:
            raise ValueError(f"the archive holds {loaded.files}. Name the samples with --array.")
        return np.asarray(loaded[name])


def read_samples(path: StrPath, *, array: str | None = None, decimal: str | None = None) -> SampleFile:
    """The numbers in a file. A .npy file is memory-mapped, and text gives one row to a line.

    `array` names a member of a .npz archive. `decimal`, "." or ",", settles the decimal mark
    where the text leaves it open; the other mark may then group thousands.
    """
    file = Path(path)
    if file.exists() and not file.is_file():
        raise ValueError(f"{path}: expected a regular file.")
    with file.open("rb") as stream:
        head = stream.read(8)
    try:
        if file.suffix.lower() not in (".npy", ".npz") and not head.startswith(np.lib.format.MAGIC_PREFIX):
            if head.startswith(b"PK\x03\x04"):
                raise ValueError("this is a workbook or a zip archive. Save the samples as CSV.")
            return _read_text(file, head, decimal)
        if not head.startswith((np.lib.format.MAGIC_PREFIX, b"PK")):
            raise ValueError("this is not a file that numpy.save or numpy.savez wrote.")
        values = _read_numpy(file, array)
    except (ValueError, EOFError, csv.Error, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path}: {error}") from None
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2):
        raise ValueError(
            f"{path}: expected real samples as rows, got {values.dtype} of shape {values.shape}."
        )
    return SampleFile(values)
