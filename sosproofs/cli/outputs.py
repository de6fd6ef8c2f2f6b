"""The files that a command is to write, checked before it does any work."""

import argparse
import os
from collections.abc import Collection
from pathlib import Path

from sosproofs.storage import is_stream

# Other programs trust these endings, so a file that has one must be what it says.
_FORMATS = {
    ".json", ".lean", ".tex", ".pdf", ".csv", ".tsv", ".npy", ".npz", ".mat", ".h5", ".hdf5", ".parquet",
    ".feather", ".xls", ".xlsx", ".ods", ".pkl", ".pickle", ".joblib", ".png", ".gz", ".bz2", ".xz", ".zip",
}  # fmt: skip


def output_path(text: str) -> Path:
    """An argument that names a file. `Path` alone would drop the slash that marks a folder."""
    if not os.path.basename(text):
        raise argparse.ArgumentTypeError(f"{text} names a folder; name a file in it")
    return Path(text)


def _same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        # Names that differ are one file through a link, or where the file system ignores case.
        return one.is_file() and one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)


def require_output(path: Path, formats: Collection[str], *others: Path) -> None:
    """Refuse a path that cannot be written, is one of `others`, or names a format outside `formats`."""
    for other in others:
        if _same_file(path, other):
            raise ValueError(
                f"{path} is named twice: it is {other} itself, which writing would destroy. "
                "Choose another name."
            )
    if is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if target.is_dir() or not target.parent.is_dir():
        raise ValueError(f"{path}: cannot save there; name a file in a folder that exists")
    if not all(os.access(part, os.W_OK) for part in (target, target.parent) if part.exists()):
        raise ValueError(f"{path}: cannot save there; the file or its folder is read-only")
    if (suffix := path.suffix.lower()) in _FORMATS and suffix not in formats:
        raise ValueError(f"{path}: cannot save this as {suffix}; end the name in {' or '.join(formats)}")
