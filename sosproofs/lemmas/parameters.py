"""Reading the lemmas' parameters. Each complaint names the parameter and the condition that it breaks."""

import numbers
from collections.abc import Callable, Iterable, Mapping, Sized
from math import prod
from typing import Any

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import MAX_DEGREE
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.numbers import as_simplest, as_stored, read_number

MAX_MATRIX_ENTRIES = 20_000_000


def _shown(value: Any) -> str:
    return abridged(str(value), 60)


def whole(value: Any, name: str, least: int, most: int = MAX_DEGREE) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}, not {abridged(repr(value), 60)}")
    if int(value) > most:
        raise TooLarge(f"{name} = {value} passes the limit of {most:,}")
    return int(value)


def even(value: Any, name: str, least: int = 4) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or value % 2 or int(value) < least:
        raise ValueError(
            f"{name} must be an even integer of at least {least}, not {abridged(repr(value), 60)}"
        )
    return whole(value, name, least)


def _number(value: Any, name: str, float_rule: Callable[[Any], fmpq]) -> fmpq:
    try:
        return read_number(value, float_rule)
    except (ValueError, OverflowError):
        raise ValueError(f"{name} must be a finite rational number, not {_shown(value)}") from None


def exact_entry(value: Any, name: str) -> fmpq:
    return _number(value, name, as_stored)


def scalar(value: Any, name: str) -> fmpq:
    if isinstance(value, bool):
        raise ValueError(f"{name} must be a number, not the boolean {value}")
    return _number(value, name, as_simplest)


def positive(value: Any, name: str) -> fmpq:
    number = scalar(value, name)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {_shown(value)}")
    return number


def read_sigma(value: Any) -> fmpq:
    if (sigma := positive(value, "sigma")) < 1:
        raise ValueError(f"sigma must be at least 1, since the atoms have length 1, not {_shown(value)}")
    return sigma


def read_phi(value: Any, zero_allowed: bool = False) -> fmpq:
    phi = scalar(value, "phi")
    if not 0 <= phi <= 1 or not (phi or zero_allowed):
        raise ValueError(f"phi must satisfy 0 {'<=' if zero_allowed else '<'} phi <= 1, not {_shown(value)}")
    return phi


def _is_row(value: Any) -> bool:
    return isinstance(value, Iterable) and isinstance(value, Sized) and not isinstance(value, str | Mapping)


def table(value: Any, name: str) -> list[list[Any]]:
    """The rows of an array, a data frame, a SymPy matrix or nested lists, with their entries unread."""
    if prod(getattr(value, "shape", ())) > MAX_MATRIX_ENTRIES:
        raise TooLarge(f"{name} has more than the limit of {MAX_MATRIX_ENTRIES:,} entries")
    for method in ("toarray", "to_numpy", "tolist"):
        if hasattr(value, method):
            value = getattr(value, method)()
    if not _is_row(value) or not all(map(_is_row, value)):
        raise ValueError(f"{name} must be a matrix, given as a sequence of rows")
    rows = [list(row) for row in value]
    for i, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise ValueError(f"{name} is ragged: row {i} has length {len(row)}, but row 1 has {len(rows[0])}")
    if not rows or not rows[0]:
        raise ValueError(f"{name} must have at least one row and one column")
    return rows


def exact_matrix(value: Any, name: str) -> list[list[fmpq]]:
    return [
        [exact_entry(entry, f"the entry of {name} in row {i}, column {j}") for j, entry in enumerate(row, 1)]
        for i, row in enumerate(table(value, name), 1)
    ]
