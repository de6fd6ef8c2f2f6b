"""Reading samples from a file, in the format that its suffix names."""

import csv
import gzip
import io
import json
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.io import loadmat, mmread, wavfile
from scipy.sparse import csr_array, issparse, load_npz

from sosproofs.learning.tables.features import data_columns
from sosproofs.learning.tables.table import Table
from sosproofs.learning.tables.text import read_text
from sosproofs.storage import StrPath

# A sparse matrix is made dense, which at this size takes 2 GB.
_MAX_DENSE_ENTRIES = 2**28


@dataclass(frozen=True, eq=False)
class SampleFile:
    """The numbers in a file, and a note on anything in it that was set aside."""

    values: NDArray[Any]
    """Counts that the file stores as a sparse matrix are a `csr_array` instead."""
    notes: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    """The names of the columns of `values`, if the file gives them all."""


def _text(path: Path) -> list[str]:
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        return list(io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)), errors="replace"))


def _archive(path: Path) -> Any:
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    sparse = isinstance(loaded, Mapping) and {"format", "shape", "data"} <= set(loaded)
    return load_npz(path) if sparse else loaded


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    """A MATLAB variable or, if it is a struct, each of its fields, named as in EEG.data."""
    if isinstance(value, np.ndarray) and value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    else:
        yield name, value if issparse(value) else np.asarray(value)


def _matlab(path: Path) -> dict[str, Any]:
    variables = [(name, value) for name, value in loadmat(path).items() if not name.startswith("__")]
    return dict(field for variable in variables for field in _fields(*variable))


def _matrix_market(path: Path) -> Any:
    """Integers are read as reals, since SciPy would cut 1e+05 down to 1."""
    with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
        banner = stream.readline().replace(b" integer", b" real")
        return mmread(io.BytesIO(banner + stream.read()))


def _picture(path: Path) -> NDArray[Any]:
    """The pixels as a viewer shows them: upright, grey or in RGB, and on white where they are transparent."""
    from PIL import Image, ImageOps

    with Image.open(path) as stored:
        if getattr(stored, "n_frames", 1) > 1:
            warnings.warn("Read only the first of the file's pictures.", stacklevel=1)
        image = ImageOps.exif_transpose(stored)
    if image.getbands() in (("I",), ("F",)):
        # Any conversion would cut these down to eight bits.
        return np.asarray(image)
    mode = Image.getmodebase(image.mode).replace("P", "RGB")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert(mode))


_PICTURES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".pgm", ".ppm")
_READERS: dict[str, Callable[[Path], Any]] = {
    ".npy": _archive,
    ".npz": _archive,
    ".mat": _matlab,
    ".mtx": _matrix_market,
    ".mtx.gz": _matrix_market,
    ".mm": _matrix_market,
    ".wav": lambda path: wavfile.read(path)[1],
    ".parquet": lambda path: pd.read_parquet(path, engine="pyarrow"),
    ".xlsx": lambda path: pd.read_excel(path, None, header=None, na_filter=False, engine="openpyxl"),
    **dict.fromkeys(_PICTURES, _picture),
}
_LIBRARIES = {".parquet": "pyarrow", ".xlsx": "openpyxl", **dict.fromkeys(_PICTURES, "pillow")}
# Sound and sparse matrices have no clock or label among their columns.
_ALL_DATA = (".wav", ".mtx", ".mtx.gz", ".mm")


def _holds_numbers(member: Any) -> bool:
    if isinstance(member, pd.DataFrame):
        member = pd.to_numeric(member.to_numpy().ravel(), errors="coerce")
        return bool(np.isfinite(member.astype(float)).sum() > 1)
    return bool(member.dtype.kind not in "UOV" and member.size > 1)


def _load(path: Path, suffix: str, name: str | None) -> tuple[Any, list[str]]:
    """The file's contents, or the member called `name`, and a note on whatever else it holds."""
    try:
        with warnings.catch_warnings(record=True) as remarks:
            warnings.simplefilter("always", UserWarning)
            loaded = _READERS.get(suffix, _text)(path)
            members = list(loaded) if isinstance(loaded, Mapping) else None
            if members and name is None:
                # A sheet of text, or a lone number such as a sampling rate, is no rival to the samples.
                large = (
                    members if suffix == ".npz" else [key for key in members if _holds_numbers(loaded[key])]
                )
                name = large[0] if len(large) == 1 else None
            if members and name in members:
                loaded = loaded[name]
    except ImportError as error:
        raise ValueError(
            f"reading {suffix} needs {_LIBRARIES[suffix]}: pip install {_LIBRARIES[suffix]}"
        ) from error
    except Exception as error:
        # Each library reports a damaged file by exceptions of its own.
        hint = " In MATLAB, save with -v7." if isinstance(error, NotImplementedError) else ""
        raise ValueError(f"cannot be read as {suffix or 'text'}: {error}{hint}") from error
    notes = [str(remark.message) for remark in remarks if issubclass(remark.category, UserWarning)]
    if members is None:
        return loaded, notes
    if name not in members:
        raise ValueError(f"the file holds {members}. Name the samples with --array.")
    others = [member for member in members if member != name]
    return loaded, notes + [f"Read {name!r}, and not {', '.join(map(repr, others))}."] * bool(others)


def _table(loaded: Any, suffix: str, decimal: str | None, header: bool | None, counts: bool) -> Table:
    if suffix == ".xlsx":
        # A sheet has titles, headers and numbers stored as text, just as its export would.
        cells = loaded.map(lambda cell: " ".join(str(cell).split()))
        loaded = cells.to_csv(sep="\t", header=False, index=False).splitlines()
    if isinstance(loaded, list):
        return read_text(loaded, decimal, header)
    if isinstance(loaded, pd.DataFrame):
        notes = [] if isinstance(loaded.index, pd.RangeIndex) else ["The table's index was left out."]
        return Table(loaded.set_axis(range(1, len(loaded) + 1)), list(map(str, loaded.columns)), notes)
    if loaded.dtype.kind not in "biuf" or loaded.ndim not in (1, 2) or 0 in loaded.shape:
        raise ValueError(f"expected real samples as rows, got {loaded.dtype} of shape {loaded.shape}.")
    if issparse(loaded):
        if counts:
            return Table(csr_array(loaded.reshape(loaded.shape[0], -1)))
        if loaded.shape[0] * loaded.shape[1] > _MAX_DENSE_ENTRIES:
            raise ValueError(
                f"a sparse matrix of shape {loaded.shape} is past {_MAX_DENSE_ENTRIES:,} entries."
            )
        loaded = loaded.toarray()
    return Table(loaded.reshape(len(loaded), -1))


def read_samples(
    path: StrPath,
    *,
    array: str | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    columns: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    transpose: bool = False,
    counts: bool = False,
    pixels: bool = False,
) -> SampleFile:
    """The samples in a file, as rows. A .npy file is memory-mapped.

    `array` names a member of an archive, or a sheet. `decimal`, "." or ",", and `header` settle what text
    leaves open. `columns` are taken as data without question; otherwise all but `drop` are judged. Both
    hold names, numbers from 1 or ranges, of the columns as they stand in the file before any `transpose`.
    With `counts`, the columns are words, whatever their names, and a sparse matrix stays sparse.
    With `pixels`, they are those of an image, and an array may have more than two axes.
    """
    file = Path(path)
    file.stat()
    suffix = next((suffix for suffix in _READERS if file.name.lower().endswith(suffix)), "")
    try:
        if not file.is_file():
            raise ValueError("expected a regular file.")
        loaded, notes = _load(file, suffix, array)
        if suffix in _PICTURES and not pixels:
            raise ValueError("this is an image. Give the shape of its filters, as in --filter-length 8x8.")
        if pixels and getattr(loaded, "ndim", 2) > 2:
            if columns or drop or transpose:
                raise ValueError("--columns, --drop and --transpose need an array of two axes.")
            return SampleFile(loaded, tuple(notes))
        table = _table(loaded, suffix, decimal, header, counts)
        table.require_unmarked()
        dropped = set(table.find(drop))
        kept = [
            column
            for column in (table.find(columns) if columns else range(table.width))
            if column not in dropped
        ]
        notes += table.notes
        if unwanted := sorted(set(range(table.width)) - set(kept)):
            notes.append(f"Left out {table.titles(unwanted)}, as asked.")
        if not (columns or pixels) and suffix not in _ALL_DATA and not issparse(table.cells):
            kept, aside = data_columns(table, kept, counts=counts)
            notes += aside
        if not kept:
            raise ValueError(" ".join(["no column of data is left.", *notes]))
        values = table.values(kept)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    if getattr(loaded, "ndim", 2) == 1:
        values = values[:, 0]
    names = () if transpose else tuple(map(table.name, kept))
    return SampleFile(values.T if transpose else values, tuple(notes), names if all(names) else ())
