"""Writing a file so that a failure leaves the old one whole."""

import os
import shutil
import uuid
from pathlib import Path

StrPath = str | os.PathLike[str]


def write_atomically(path: StrPath, text: str) -> None:
    """Replace the file at `path` by `text` in one step, or not at all."""
    target = Path(path).resolve()
    if target.exists() and not (target.is_file() or target.is_dir()):
        # A device or pipe has no old contents to keep, and must not be renamed over.
        Path(path).write_text(text, encoding="utf-8")
        return
    draft = target.with_name(f".{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
            stream.flush()
            os.fsync(stream.fileno())
        if target.is_file():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
