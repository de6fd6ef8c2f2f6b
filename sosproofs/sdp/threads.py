"""One BLAS thread while searching.

The search makes thousands of small calls into two separate copies of BLAS, whose thread pools slow it
threefold by competing for the cores. One thread also makes a proof independent of their number.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)
from threadpoolctl import ThreadpoolController

_controller = ThreadpoolController().select(user_api="blas")
_lock = threading.Lock()
_limit = ExitStack()
_searches = 0


@contextmanager
def one_thread() -> Iterator[None]:
    """The setting is global, so the first search to start makes it and the last to end undoes it."""
    global _searches
    with _lock:
        if not _searches:
            _limit.enter_context(_controller.limit(limits=1))
        _searches += 1
    try:
        yield
    finally:
        with _lock:
            _searches -= 1
            if not _searches:
                _limit.close()
