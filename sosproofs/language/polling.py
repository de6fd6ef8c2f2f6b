"""A way for a caller with a time limit to stop the reading of long input."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


@contextmanager
def polling(check: Callable[[], None]) -> Iterator[None]:
    """Within the block, reading calls `check` often, and stops with whatever that raises."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def poll() -> None:
    if check := _check.get():
        check()
