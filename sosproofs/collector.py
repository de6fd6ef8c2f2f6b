"""Keeping Python's search for cycles out of the way of work that makes many objects and few cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

# Objects made between two searches. At Python's own setting, they take a third of a large proof's time.
RARELY = 1_000_000


@contextmanager
def collecting_rarely() -> Iterator[None]:
    """The setting is global, so only the block that changes it puts it back."""
    usual, *older = gc.get_threshold()
    if is_changed := 0 < usual < RARELY:
        gc.set_threshold(RARELY, *older)
    try:
        yield
    finally:
        if is_changed:
            gc.set_threshold(usual, *older)


@contextmanager
def loading_modules() -> Iterator[None]:
    """Modules are never garbage, and looking for some among them takes a fifth of a small claim's run."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        if was_enabled:
            gc.enable()
