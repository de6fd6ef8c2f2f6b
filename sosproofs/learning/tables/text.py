"""Delimited text: its delimiter, its decimal mark, and the heading above its rows."""

import csv
import io
import re
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from sosproofs.learning.tables.features import numeric_header
from sosproofs.learning.tables.table import MISSING, Table

# In order of preference. A space stands for any run of white space.
_DELIMITERS = ("\t", ";", ",", "|", " ")
_SURVEYED_LINES, _SURVEYED_COLUMNS, _SURVEYED_CHARACTERS = 200, 200, 5000

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+|[' ]\d{3})*\.?|[.,]\d+)(e[+-]?\d+)?|" + MISSING, re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(,\d{3})+")
_WHOLE_AND_FRACTION = re.compile(r"[+-]?\d+(,\d+)?")
_ONLY_A_FRACTION = re.compile(r"-0,\d+|[+-]?\d+,0\d+")
_COMMENT = re.compile(r"\s*#(\s|#|$)")
# A lone "" is how a one-column table writes a missing value, so it is not blank.
_BLANK = re.compile(r'(?!""$)[\s,;|"]*')
_OPEN_QUOTE = re.compile(r'(^|[,;|\t] ?)"([^"]|"")*$')
_PLAIN = str.maketrans({"−": "-", "\u00a0": " ", "\u202f": " ", "\ufeff": None, "\x1a": None})


class Line(NamedTuple):
    number: int
    text: str


def _lines(stream: Iterable[str]) -> Iterator[Line]:
    """Numbered lines, each with the following ones that a quoted cell runs on to."""
    numbered = enumerate(stream, 1)
    for number, text in numbered:
        parts = [text]
        if text.count('"') % 2 and _OPEN_QUOTE.search(text) and not _COMMENT.match(text):
            for _, more in numbered:
                parts.append(more)
                if more.count('"') % 2:
                    break
        yield Line(number, " ".join(part.translate(_PLAIN).rstrip("\r\n ") for part in parts))


def _split(text: str, delimiter: str) -> list[str]:
    spaced = " ".join(text.split()) if delimiter == " " else text
    cells = [cell.strip() for cell in next(csv.reader([spaced], delimiter=delimiter, skipinitialspace=True))]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _count_numbers(cells: Iterable[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _standard(cell: str, decimal: str, declared: bool) -> str:
    """`cell` with a decimal point, and without the marks that can only be grouping its thousands."""
    other = ",.".replace(decimal, "")
    fraction = rf"(\{decimal}\d+)" + "?" * declared
    if re.fullmatch(rf"[+-]?[1-9]\d{{0,2}}(([{other}' ]\d{{3}})+{fraction}|([' ]\d{{3}})+)", cell):
        cell = re.sub(f"[{other}' ]", "", cell)
    return "" if other in cell else cell.replace(decimal, ".")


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
    # Text may hold spaces and numbers of its own, so a mark that parts numbers at all comes first.
    marked = max(_DELIMITERS[:-1], key=numbers_per_line)
    parts = statistics.median_high(len(_split(line.text, marked)) for line in lines) > 1
    enough = 1 if marked != "," or any("." in line.text for line in lines[-1:]) else numbers_per_line(" ")
    return marked if parts and numbers_per_line(marked) >= enough else max(_DELIMITERS, key=numbers_per_line)


def _decimal_mark(numbers: Sequence[tuple[Line, str]]) -> str:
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


def _is_heading(cells: Sequence[str], numeric: Sequence[int], width: int) -> bool:
    """A title or column names, as opposed to a sample with a slip in it."""
    filled = [cells[column] for column in numeric if column < len(cells) and cells[column]]
    numbers = _count_numbers(filled)
    return not numbers or 2 * numbers < len(filled) or (len(cells) < width and not _count_numbers(filled[:1]))


def _likeness_to_names(cells: Sequence[str], width: int) -> tuple[int, ...]:
    """Names fill the columns. They differ, as units need not, and hold fewer numbers than settings do."""
    filled = [cell for cell in cells[:width] if cell]
    return len(filled), len(set(filled)), -_count_numbers(cells), len(cells)


def _names_columns(
    line: Line, rows: Sequence[list[str]], standard: Callable[[str], str], *, named: bool
) -> bool:
    """Whether a first row of numbers is a header. That is never plain if the columns are already `named`."""
    whole = np.array(
        [cells[:_SURVEYED_COLUMNS] for cells in rows if len(cells) == len(rows[0])], dtype=object
    )
    numbers = (
        pd.to_numeric([standard(cell) for cell in whole.flat], errors="coerce")
        .astype(float)
        .reshape(whole.shape)
    )
    finite = np.isfinite(numbers)
    numeric = 2 * finite[1:].sum(axis=0) >= len(whole) - 1
    has_words = bool(numeric[0] and not finite[0, 0] and not _count_numbers(whole[0, :1]))
    numbers = numbers[:, numeric & finite[0]]
    found = numeric_header(numbers[0], numbers[1:][np.isfinite(numbers[1:]).all(axis=1)], has_words=has_words)
    if found and (named or not found.plain):
        raise ValueError(
            f"row {line.number} {found.reason}, and may name the columns. Say whether it does with "
            "--header yes or --header no."
        )
    return found is not None


def _cells(lines: Sequence[Line], delimiter: str, decimal: str, least: int, width: int) -> pd.DataFrame:
    """Columns of numbers where pandas can read them, and otherwise of text. A row has `least` or more."""
    for line in lines:
        # Most lines need no parsing to show that they are whole.
        plain = '"' not in line.text and len(line.text.split(delimiter.strip(" ") or None)) == width
        count = width if plain else len(_split(line.text, delimiter))
        if count > width or (count < least and (delimiter == " " or line.text.count(delimiter) < least - 1)):
            state = "missing" if count < width else "one too many"
            raise ValueError(
                f"row {line.number}, column {min(count, width) + 1} is {state}: "
                f"this row has {count} columns and the others have {width}."
            )
    text = io.BytesIO("\n".join(line.text for line in lines).encode())
    read = partial(
        pd.read_csv,
        sep=r"\s+" if delimiter == " " else delimiter,
        names=range(width),
        usecols=range(width),
        decimal=decimal,
        skipinitialspace=True,
        na_filter=False,
        low_memory=False,
    )
    frame = read(text)
    infinite = np.isinf(frame.select_dtypes(float)).any()
    if overflowed := list(infinite.index[infinite]):
        # A message should quote these as they were written.
        frame = read(io.BytesIO(text.getvalue()), dtype=dict.fromkeys(overflowed, str))
    if len(frame) != len(lines):
        raise ValueError("a quotation is never closed. Check the quotation marks.")
    return frame.set_axis([line.number for line in lines])


def read_text(stream: Iterable[str], decimal: str | None, header: bool | None) -> Table:
    """The table in these lines. `header` says whether its first row of numbers names the columns."""
    lines = list(_lines(stream))
    comments = [line.number for line in lines if _COMMENT.match(line.text)]
    blanks = [line.number for line in lines if _BLANK.fullmatch(line.text)]
    lines = [line for line in lines if not (_BLANK.fullmatch(line.text) or _COMMENT.match(line.text))]
    if not lines:
        raise ValueError("the file holds no samples.")
    if lines[0].text.lower().startswith("%%matrixmarket"):
        raise ValueError("this is a Matrix Market file. End its name in .mtx.")
    # Under a wrong delimiter a whole line is one cell, and csv refuses very long cells.
    starts = [Line(number, text[:_SURVEYED_CHARACTERS]) for number, text in lines[:_SURVEYED_LINES]]
    delimiter = _delimiter(starts, decimal)
    rows = [_split(line.text, delimiter) for line in lines[:_SURVEYED_LINES]]
    body = [cells for cells in rows if _count_numbers(cells)]
    if not body:
        raise ValueError("found no numbers. Save the samples as CSV, or end the name in its format's suffix.")
    width = statistics.mode(map(len, reversed(body)))
    columns = list(zip(*(cells for cells in body if len(cells) == width)))
    numeric = [index for index, cells in enumerate(columns) if 2 * _count_numbers(cells) >= len(cells)]
    start = next(
        (index for index, cells in enumerate(rows) if not _is_heading(cells, numeric, width)),
        rows.index(body[0]),
    )
    numbers = [(line, cell) for line, cells in zip(lines[start:], rows[start:]) for cell in cells]
    mark = decimal or _decimal_mark([(line, cell) for line, cell in numbers if _NUMBER.fullmatch(cell)])
    standard = partial(_standard, decimal=mark, declared=decimal is not None)

    named = any(len(cells) >= width > 1 and all(cells[1:]) for cells in rows[:start])
    if header is None and (width > 3 or not named):
        header = _names_columns(lines[start], rows[start:], standard, named=named)
    start += bool(header)
    if start == len(lines):
        raise ValueError("the file holds no samples below its header.")
    names = max(rows[:start], key=partial(_likeness_to_names, width=width), default=[])
    if len(names) == width - 1 > 1 and (0 not in numeric or columns[0][:3] == ("1", "2", "3")):
        # R gives the row labels no place in the header.
        names = ["", *names]
    # A column of remarks may be empty in most rows.
    if len(names) > width and any(len(_split(line.text, delimiter)) == len(names) for line in lines[start:]):
        width = len(names)
    notes = [f"Skipped {len(comments)} comment line(s), the first at row {comments[0]}."] if comments else []
    if gaps := [number for number in blanks if lines[start].number < number < lines[-1].number]:
        notes.append(f"Skipped {len(gaps)} empty row(s) among the samples, the first at row {gaps[0]}.")
    if start:
        notes.append(f"The samples start at row {lines[start].number}; what is above is a heading.")
    cells = _cells(lines[start:], delimiter, mark, max(numeric, default=0) + 1, width)
    return Table(cells, names[:width] if len(names) >= width else (), notes, mark, standard)
