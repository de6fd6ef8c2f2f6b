"""Check proof files exactly, without any solver."""

import argparse
from pathlib import Path
from typing import Any

from sosproofs.cli.report import Exit, Report
from sosproofs.cli.sample_options import add_reading_arguments, sample_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", nargs="+", type=Path, metavar="PATH", help="a file, or a folder of .json files"
    )
    parser.add_argument(
        "--effort", type=int, default=1, metavar="N", help="allow a file N times the usual work"
    )
    parser.add_argument(
        "--samples", type=Path, metavar="FILE", help="also check that certificates record this file's moments"
    )
    add_reading_arguments(parser)


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise ValueError(f"{path}: there is no such file or folder")
    if not path.is_dir():
        return [path]
    files = sorted(file for file in path.rglob("*") if file.suffix.lower() == ".json" and not file.is_dir())
    files = [file for file in files if not any(part.startswith(".") for part in file.relative_to(path).parts)]
    if not files:
        raise ValueError(f"{path}: the folder has no .json files")
    return files


def _verdict(file: Path, effort: int, samples: Any) -> dict[str, Any]:
    from sosproofs.cli.summary import headline, summary
    from sosproofs.kernel.errors import InvalidProof
    from sosproofs.results.files import read_evidence

    try:
        found = read_evidence(file, effort)
        if is_compared := samples is not None and hasattr(found, "premise"):
            _compare(found, samples)
    except (InvalidProof, OSError) as error:
        return {"path": str(file), "valid": False, "error": str(error), "message": f"INVALID: {error}"}
    data = summary(found)
    verdict = {"path": str(file), "valid": True, **data, "message": f"valid: {headline(found, data)}"}
    if is_compared:
        verdict |= {
            "samples_match": True,
            "message": f"{verdict['message']}; its moments are those of the samples",
        }
    return verdict


def _compare(recovery: Any, samples: Any) -> None:
    from sosproofs.learning.recovery.comparison import require_moments

    require_moments(recovery, samples.values)


def _one_line(path: str) -> str:
    """A name with a line break or a terminal's control code in it could pass for another file's verdict."""
    return path if path.isprintable() else repr(path)


def run(arguments: argparse.Namespace) -> Report:
    files = [file for path in arguments.paths for file in _files(path)]
    samples = None if arguments.samples is None else sample_file(arguments)
    verdicts = [_verdict(file, arguments.effort, samples) for file in files]
    valid = all(verdict["valid"] for verdict in verdicts)
    lines = [f"{_one_line(verdict['path'])}: {verdict['message']}" for verdict in verdicts]
    data = {"valid": valid, "files": verdicts}
    if samples is not None:
        if valid and not any("samples_match" in verdict for verdict in verdicts):
            raise ValueError("--samples is for recovery certificates, and none of these files is one")
        lines, data["notes"] = [*samples.notes, *lines], list(samples.notes)
    return Report(Exit.DONE if valid else Exit.NEGATIVE, "\n".join(lines), data)
