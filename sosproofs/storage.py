"""Writing a file so that a failure leaves the old one whole."""

import errno
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, text: str) -> None:
    """Replace the file at `path` by `text` in one step, or not at all."""
    named = Path(path)
    if named.exists() and not (named.is_file() or named.is_dir()):
        # A device or pipe has no old contents to keep, and must not be renamed over.
        named.write_text(text, encoding="utf-8")
        return
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.tmp"
    try:
        # Renaming would get round the protection of a read-only file.
        if target.is_file() and not os.access(target, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        with draft.open("x", encoding="utf-8", newline="\n") as stream:
            if target.is_file():
                shutil.copymode(target, draft)
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()
