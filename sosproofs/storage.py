"""Writing a file so that a failure leaves the old one whole."""

import errno
import os
import shutil
import sys
import uuid
from contextlib import suppress
from pathlib import Path

StrPath = str | os.PathLike[str]

# As many as Linux follows before it reports a loop.
_MAX_LINKS = 40


def _descriptor(path: StrPath) -> int | None:
    """The open stream of this process that a path such as /dev/stdout or /dev/fd/3 stands for."""
    folders = {os.path.realpath(folder) for folder in ("/dev/fd", "/proc/self/fd", "/proc/thread-self/fd")}
    link = Path(path)
    for _ in range(_MAX_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) in folders:
            return int(link.name)
        if not link.is_symlink():
            return None
        link = link.parent / link.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), os.fspath(path))


def is_stream(path: StrPath) -> bool:
    """Whether this is a device, a pipe or an open descriptor, which is written to and never replaced."""
    named = Path(path)
    return _descriptor(path) is not None or (named.exists() and not (named.is_file() or named.is_dir()))


def _send(path: StrPath, data: bytes) -> None:
    descriptor = _descriptor(path)
    # What was printed earlier must arrive first.
    if printing := {1: sys.stdout, 2: sys.stderr}.get(descriptor or 0):
        printing.flush()
    # Opening the path anew would empty a file that the shell has opened for appending.
    with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
        stream.write(data)


def _replace(target: Path, data: bytes) -> None:
    # Renaming would get round the protection of a read-only file.
    if target.is_file() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        with draft.open("xb") as stream:
            if target.is_file():
                shutil.copymode(target, draft)
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: StrPath, contents: str | bytes) -> None:
    """Replace the file at `path` in one step, or not at all. A stream is added to. Text is UTF-8."""
    data = contents.encode() if isinstance(contents, str) else contents
    try:
        if is_stream(path):
            _send(path, data)
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
