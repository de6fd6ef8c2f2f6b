"""Learned atoms as the contents of a file, in the format that its name asks for."""

import io
import json
from pathlib import Path
from typing import Any

FORMATS = (".csv", ".tsv", ".npy", ".npz", ".json")


def atom_file(atoms: Any, path: Path) -> str | bytes:
    """Comma-separated text, one atom to a line, unless the name ends in another of `FORMATS`."""
    import numpy as np

    buffer = io.BytesIO()
    match path.suffix.lower():
        case ".npy":
            np.save(buffer, atoms)
        case ".npz":
            np.savez(buffer, atoms=atoms)
        case ".json":
            return json.dumps(atoms.tolist()) + "\n"
        case suffix:
            rows = atoms.reshape(len(atoms), -1).tolist()
            separator = "\t" if suffix == ".tsv" else ","
            return "".join(separator.join(map(repr, atom)) + "\n" for atom in rows)
    return buffer.getvalue()
