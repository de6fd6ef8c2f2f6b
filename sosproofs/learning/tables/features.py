"""Telling data from the numbers that only index it: clocks, ids, labels, and a header of wavelengths.

Left out are counters and clocks, a column whose values and name both suggest a label, and an ordered first
row that is unlike the data. The user is asked about:

- any other sorted column, or a clock that restarts;
- a column with unusually few values, with distinct integers among fractions, or named like `id` or `time`;
- any other first row that stands out.

These patterns count only with ten rows or more, and when at most four columns share them. An unnamed label
cannot be seen among features that have as few values.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sosproofs.learning.tables.table import Table
from sosproofs.tensors.lifting import Array

# With fewer rows or distinct values than this, a pattern may well be chance.
_ENOUGH = 10
_JUDGED_ROWS = 2**16
# In a wider table, an index is looked for only at the edges and under a telling name.
_JUDGED_COLUMNS = 256
# A pattern that more columns share is the nature of the data, as in spectra of a rising concentration.
_MAX_ALIKE = 4
_MAX_CLASSES = 32
# Names that raise a doubt by themselves, and names that only confirm one.
_TELLING = {"id", "label", "class", "target", "index", "time", "timestamp"}
_FITTING = _TELLING | {
    *("t", "s", "ms", "sec", "seconds", "date", "year", "clock", "frame", "wavelength", "nm", "frequency"),
    *("sample", "row", "n", "no", "number", "idx", "unnamed"),
    *("trial", "subject", "group", "category", "labels"),
}


class Finding(NamedTuple):
    """Why some numbers may not be data, and whether that is plain."""

    reason: str
    plain: bool


def _whole(values: Array) -> bool:
    return bool((values == np.round(values)).all())


def _trend(values: Array) -> Finding | None:
    levels = np.unique(values)
    if len(levels) < _ENOUGH:
        return None
    rising = values[-1] >= values[0]
    steps = np.diff(values) if rising else -np.diff(values)
    span, ordered = levels[-1] - levels[0], bool((steps >= 0).all())
    # Jitter and rounding keep a clock within a few ticks of a line, and a gap spoils only one step.
    stray = np.abs(values - np.linspace(values[0], values[-1], len(values))).max()
    tick = np.median(steps)
    even = tick != 0 and np.mean(np.abs(steps - tick) <= abs(tick) / 2) >= 0.8
    if stray <= min(3 * span / len(levels), span / _ENOUGH) or (even and ordered):
        return Finding(f"{'rises' if rising else 'falls'} evenly, like a counter or a clock", True)
    if ordered or stray <= span / 100:
        return Finding("is in order, like a clock or a sorted feature", False)
    if tick != 0 and np.mean(np.isclose(steps, tick, rtol=0.01, atol=0)) >= 0.8:
        return Finding("runs evenly and starts again, like the clock of several trials", False)
    return None


def _code(values: Array, typical_levels: float, among_fractions: bool) -> Finding | None:
    levels, counts = np.unique(values, return_counts=True)
    size, whole = len(values), _whole(values)
    if whole and len(levels) == size == levels[-1] - levels[0] + 1:
        return Finding("numbers the rows, like an id", True)
    if whole and among_fractions and len(levels) == size:
        return Finding("holds a different whole number in each row, like an id", False)
    few = 1 < len(levels) <= min(_MAX_CLASSES, typical_levels / 4)
    in_runs = 0 < np.count_nonzero(np.diff(values)) < min(2 * len(levels), typical_levels / 4)
    # A sparse feature has few values too, but nearly all of them are zero.
    if (few or in_runs) and ((whole and among_fractions) or counts.max() < 0.8 * size):
        return Finding(f"takes only {len(levels)} values, like a label", False)
    return None


def _words(name: str) -> set[str]:
    """The words of a name. Numbered names, such as time_3, are those of a series of features."""
    numbered = re.search(r"[1-9]|\w0", name)
    return set() if numbered else {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)}


def _findings(table: Table, columns: Sequence[int]) -> dict[int, Finding]:
    """The numeric columns that may not be data, judged beside the others."""
    found: dict[int, Finding] = {}
    if len(columns) > 1 and len(table.cells) >= _ENOUGH:
        edges = {*columns[:_MAX_ALIKE], *columns[-_MAX_ALIKE:]}
        judged = edges | set(columns[:: -(-len(columns) // _JUDGED_COLUMNS)])
        judged |= {column for column in columns if _words(table.name(column)) & _TELLING}
        numbers = {column: table.numbers(column, _JUDGED_ROWS) for column in sorted(judged)}
        numbers = {column: values[np.isfinite(values)] for column, values in numbers.items()}
        levels = float(np.quantile([len(np.unique(values)) for values in numbers.values()], 0.75))
        fractions = 2 * sum(not _whole(values) for values in numbers.values()) >= len(numbers) - 2
        fractions = fractions and not all(map(_whole, numbers.values()))
        numbers = {column: values for column, values in numbers.items() if len(values) >= _ENOUGH}
        trends = {column: _trend(values) for column, values in numbers.items()}
        codes = {column: _code(values, levels, fractions) for column, values in numbers.items()}
        for kind in (codes, trends):
            flagged = {column: finding for column, finding in kind.items() if finding}
            if len(flagged) <= _MAX_ALIKE and len(flagged) < len(columns):
                found |= flagged
            else:
                found |= {
                    column: flagged[column] for column in flagged if _words(table.name(column)) & _TELLING
                }
    for column in columns if len(columns) > 1 else ():
        words = _words(table.name(column))
        if column in found and words & _FITTING:
            found[column] = found[column]._replace(plain=True)
        elif column not in found and words & _TELLING:
            found[column] = Finding("is named like a clock, an id or a label", False)
    # pandas and R write row labels under an empty name.
    if columns[0] == 0 and table.width > 1 and not table.name(0) and table.names and all(table.names[1:]):
        found[0] = Finding("has no name, like the row labels that pandas and R write", True)
    return dict(sorted(found.items()))


def _may_count(table: Table, column: int) -> bool:
    """A word may be called "time" and have few counts, but it repeats them, as no id or clock does."""
    values = table.numbers(column, _JUDGED_ROWS)
    unnamed = any(table.names) and not table.name(column)
    return not unnamed and (len(values) < _ENOUGH or len(np.unique(values)) < len(values))


def data_columns(
    table: Table, columns: Sequence[int], *, counts: bool = False
) -> tuple[list[int], list[str]]:
    """Those of `columns` that are data, and a note on each of the rest. A doubtful one is an error."""
    aside = {column: reason for column in columns if (reason := table.wordy(column))}
    numeric = [column for column in columns if column not in aside]
    found = _findings(table, numeric) if numeric else {}
    if counts:
        found = {column: finding for column, finding in found.items() if not _may_count(table, column)}
    aside |= {column: finding.reason for column, finding in found.items() if finding.plain}
    kept = [column for column in columns if column not in aside]
    if doubtful := [column for column in found if column not in aside]:
        reasons = "; ".join(f"column {table.title(column)} {found[column].reason}" for column in doubtful)
        raise ValueError(
            f"{reasons}. Leave out what is not data with --drop, or list all the data with --columns. "
            "Both take names, numbers and ranges such as 2-9."
        )
    names = {column: repr(table.name(column)) if table.name(column) else "it" for column in aside}
    return kept, [
        f"Column {column + 1} {reason}, so {names[column]} was left out."
        for column, reason in sorted(aside.items())
    ]


def numeric_header(first: Array, rest: Array, *, has_words: bool) -> Finding | None:
    """Whether a first row of numbers names the columns. `has_words` says that part of it is text."""
    if len(first) > 1 and np.array_equal(first, np.arange(len(first))):
        return Finding("numbers the columns, as pandas does", True)
    steps, others = np.diff(first), np.diff(rest)
    if len(first) < 2 or len(rest) < _ENOUGH or len(np.unique(first)) < len(first):
        return None
    ordered = abs(np.sign(steps).sum()) == len(steps)
    spans = np.ptp(rest, axis=0)
    far = np.mean(np.abs(first - np.median(rest, axis=0)) > 3 * spans) > 0.5 and spans.any()
    rounder = _whole(first) and np.mean(rest[rest != 0] % 1 != 0) > 0.9 if rest.any() else False
    even = len(first) > 3 and np.ptp(steps) < min(abs(steps[0]), np.ptp(others, axis=1).min()) / 100
    if ordered and (far or even or (len(first) > 2 and (has_words or rounder))):
        return Finding("rises or falls like a header of wavelengths", True)
    alone = len(first) >= _ENOUGH and not (np.abs(np.sign(others).sum(axis=1)) == len(steps)).any()
    if (ordered and alone) or (rounder and (far or len(first) > 3)):
        return Finding("is unlike the rows below it", False)
    return None
