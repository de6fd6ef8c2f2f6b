"""Semidefinite programs as plain data."""

import math
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosproofs.kernel.budget import watched

Array = NDArray[np.float64]

# The kernel's counts are upper bounds, so this rate is a generous one.
EXACT_OPERATIONS_PER_SECOND = 2e9


class OutOfTime(TimeoutError):
    """The deadline passed, or the next step could not finish before it."""


class Deadline:
    def __init__(self, seconds: float = math.inf) -> None:
        self._end = time.monotonic() + seconds

    @property
    def remaining(self) -> float:
        return self._end - time.monotonic()

    def check(self, needed: float = 0.0) -> None:
        if self.remaining <= needed:
            raise OutOfTime

    def enforced(self) -> AbstractContextManager[None]:
        """Within the block, exact work is not begun either if it would end after the deadline."""
        return watched(lambda operations: self.check(operations / EXACT_OPERATIONS_PER_SECOND))

    @contextmanager
    def holding(self, lock: "threading.Lock") -> Iterator[None]:
        """Hold the lock, unless the wait for it outlasts the deadline."""
        if not lock.acquire(timeout=min(max(self.remaining, 0), threading.TIMEOUT_MAX)):
            raise OutOfTime
        try:
            yield
        finally:
            lock.release()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """The time that the block takes does not count, as befits loading a library."""
        start = time.monotonic()
        yield
        self._end += time.monotonic() - start

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline, after this fraction of the time that is left."""
        return Deadline(self.remaining * fraction)


@dataclass(frozen=True)
class Program:
    """Minimise `objective·y + ½·ridge·|y|²` where `equations·y = values` and every block is PSD.

    The blocks are symmetric matrices of the given `orders`. Flattened, with both triangles, and laid
    end to end, they are `offset + linear·y`. `linear` is a NumPy array or a SciPy sparse matrix, and
    each variable must appear in it independently of the others.
    """

    objective: Array
    orders: Sequence[int]
    linear: Any
    offset: Array | None = None
    equations: Any = None
    values: Array = field(default_factory=lambda: np.zeros(0))
    ridge: float = 0.0

    def __post_init__(self) -> None:
        if self.equations is None:
            object.__setattr__(self, "equations", np.zeros((0, len(self.objective))))


class Status(Enum):
    SOLVED = "solved"
    INACCURATE = "inaccurate"
    INFEASIBLE = "infeasible"
    UNBOUNDED = "unbounded"
    FAILED = "failed"


@dataclass(frozen=True)
class Solution:
    """The variables, and each block's dual matrix: moments and Gram matrices, for a relaxation."""

    status: Status
    variables: Array
    duals: list[Array]

    @property
    def is_usable(self) -> bool:
        """Whether there is a point to round. A solver that stalled has often come close enough."""
        return self.status in (Status.SOLVED, Status.INACCURATE)

    @staticmethod
    def empty(status: Status) -> "Solution":
        return Solution(status, np.zeros(0), [])


def _compressed(dense: Array) -> tuple[Array, NDArray[np.int32], NDArray[np.int32]]:
    rows, columns = dense.nonzero()
    pointers = rows.searchsorted(np.arange(len(dense) + 1))
    return dense[rows, columns], columns.astype(np.int32), pointers.astype(np.int32)


def by_rows(dense: Array) -> Any:
    """In CSR form. SciPy's own conversion builds and checks two other matrices on the way."""
    return sparse.csr_matrix(_compressed(dense), dense.shape)


def by_columns(dense: Array) -> Any:
    """In CSC form."""
    return sparse.csc_matrix(_compressed(dense.T), dense.shape)


def block_starts(orders: Sequence[int]) -> NDArray[np.int64]:
    """Where each flattened block begins, and then where the last one ends."""
    return np.square(np.array([0, *orders], dtype=np.int64)).cumsum()


def block_entries(orders: Sequence[int]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """For each flattened entry, its row and its column, numbered through all the blocks."""
    sides = np.array(orders, dtype=np.intp)
    widths, firsts = sides.repeat(sides), (sides.cumsum() - sides).repeat(sides)
    rows = np.arange(len(widths)).repeat(widths)
    return rows, np.arange(len(rows)) + (firsts + widths - widths.cumsum()).repeat(widths)


def split_blocks(flat: Array, orders: Sequence[int]) -> list[Array]:
    starts = block_starts(orders)
    return [flat[start : start + order**2].reshape(order, order) for start, order in zip(starts, orders)]


def flat_identity(orders: Sequence[int]) -> Array:
    return np.concatenate([np.eye(order).ravel() for order in orders])
