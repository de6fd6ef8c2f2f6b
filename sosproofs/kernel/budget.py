"""A meter on the work that untrusted input may cause, charged before the work is done.

It counts operations, each about one multiplication of machine words, and never time, so that a file
is accepted or refused alike on every machine.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import isqrt

from sosproofs.kernel.errors import TooLarge

# The operations that one turn of an interpreted loop is worth.
TURN = 100
BASE_OPERATIONS = 200_000_000
OPERATIONS_PER_BYTE = 5_000


class OverBudget(TooLarge):
    """The input as a whole asks for more work than its length allows."""


@dataclass(slots=True)
class Meter:
    limit: int
    spent: int = 0


_meter: ContextVar[Meter | None] = ContextVar("meter", default=None)
_watcher: ContextVar[Callable[[int], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(watcher: Callable[[int], None]) -> Iterator[None]:
    """Tell the watcher of each piece of work in the block before it is done. It may raise, to stop it."""
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


@contextmanager
def capped(limit: int, what: str) -> Iterator[None]:
    """Allow the block this much work, whether or not a meter is running."""
    outer, spent, told = _watcher.get(), 0, 0

    def watcher(operations: int) -> None:
        nonlocal spent, told
        if (spent := spent + operations) > limit:
            raise TooLarge(f"{what} would pass the limit of {limit:,} operations")
        # Asking about every small piece would cost as much as doing it.
        if outer and spent - told > 1000 * TURN:
            outer(spent - told)
            told = spent

    with watched(watcher):
        yield


@contextmanager
def metered(length: int, effort: int = 1) -> Iterator[Meter]:
    """Allow the block the work due to an input of this many bytes. A meter that is running stays."""
    meter = _meter.get() or Meter(effort * (BASE_OPERATIONS + OPERATIONS_PER_BYTE * length))
    token = _meter.set(meter)
    try:
        yield meter
    finally:
        _meter.reset(token)


def length_for(operations: int) -> int:
    """The bytes of input that allow this much work."""
    return max(0, operations - BASE_OPERATIONS) // OPERATIONS_PER_BYTE + 1


def spend(operations: int) -> None:
    if watcher := _watcher.get():
        watcher(operations)
    if meter := _meter.get():
        meter.spent += operations
        if meter.spent > meter.limit:
            raise OverBudget(f"the work passes the limit of {meter.limit:,} operations for this much input")


def multiplication(bits: int, other_bits: int) -> int:
    """The operations in multiplying integers of these lengths."""
    return (1 + max(bits, other_bits) // 64) * (1 + isqrt(min(bits, other_bits) // 256))


def reduction(bits: int) -> int:
    """The operations in bringing a fraction of this height to lowest terms, or in printing it."""
    return 20 * multiplication(bits, bits)
