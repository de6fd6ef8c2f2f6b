"""Showing a long search's stage and best bound, where someone is watching."""

import math
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sosproofs.sdp import Deadline

# Seconds until progress is first shown, and between its updates.
PATIENCE = 2.0
REFRESH = 0.25

_status: ContextVar[dict[str, str] | None] = ContextVar("status", default=None)


def report(**status: str) -> None:
    """Set the `stage`, or the `best` result so far."""
    if (shown := _status.get()) is not None:
        shown.update(status)


def _is_watched(stream: Any) -> bool:
    is_notebook = type(stream).__module__.startswith("ipykernel")
    return is_notebook or (hasattr(stream, "isatty") and not stream.closed and stream.isatty())


def _show(stream: Any, status: dict[str, str], limit: float, finished: threading.Event) -> None:
    start = time.monotonic()
    if finished.wait(PATIENCE):
        return
    from tqdm import tqdm

    total = limit if math.isfinite(limit) else None
    layout = (
        "{desc}: " + ("{n:.0f} of at most {total:.0f} s |{bar:20}|" if total else "{n:.0f} s") + "{postfix}"
    )
    with tqdm(
        desc=status["stage"], total=total, initial=PATIENCE, file=stream, leave=False, bar_format=layout
    ) as bar:
        while not finished.wait(REFRESH):
            bar.n, bar.desc, bar.postfix = (
                min(time.monotonic() - start, limit),
                status["stage"],
                status["best"],
            )
            bar.refresh()


@contextmanager
def showing_progress(deadline: Deadline) -> Iterator[None]:
    """Another thread draws the bar, since a solver may keep this one for many seconds."""
    if _status.get() is not None or deadline.remaining <= PATIENCE or not _is_watched(sys.stderr):
        yield
        return
    status, finished = {"stage": "searching", "best": ""}, threading.Event()
    drawer = threading.Thread(
        target=_show, args=(sys.stderr, status, deadline.remaining, finished), daemon=True
    )
    token = _status.set(status)
    drawer.start()
    try:
        yield
    finally:
        _status.reset(token)
        finished.set()
        drawer.join()
