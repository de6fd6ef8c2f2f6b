"""Standard output and standard error, either of which may be full or closed."""

import errno
import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO


def _write(stream: TextIO | None, text: str) -> None:
    if stream is None or stream.closed:
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    try:
        stream.write(text)
        stream.flush()
    except OSError:
        # Python would try what is buffered again as it exits, and change the exit code.
        with suppress(OSError):
            stream.close()
        raise


def use_utf8() -> None:
    """Reports hold Greek letters, which a legacy code page cannot, and file names may hold any bytes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")


def answer(text: str) -> None:
    """Write to standard output now, or raise OSError."""
    try:
        _write(sys.stdout, text)
    except OSError as error:
        raise OSError(f"cannot write to standard output: {error.strerror}") from None


class Remarks:
    """Standard error. A warning or progress bar that cannot be shown is dropped, and the work goes on."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        with suppress(OSError):
            _write(self._stream, text)
        return len(text)

    def flush(self) -> None:
        """Each write is flushed already."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
