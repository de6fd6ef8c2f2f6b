"""Learn a dictionary from a file of samples."""

import argparse
import re
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sosproofs
from sosproofs.cli.atom_files import FORMATS, atom_file
from sosproofs.cli.outputs import output_path, require_output
from sosproofs.cli.report import Exit, Report
from sosproofs.cli.sample_options import add_reading_arguments, sample_file
from sosproofs.storage import is_stream, write_atomically

_METHODS = ("subspace", "power", "sos", "sos-moments")
_FILTER_METHODS = ("bispectrum", "als")
_LISTED_WORDS = 8


def _filter_length(text: str) -> int | tuple[int, ...]:
    if not re.fullmatch(r"\d+( *[xX×,] *\d+)*", text.strip()):
        raise argparse.ArgumentTypeError(f"expected a length such as 32 or a shape such as 8x8, got {text!r}")
    sides = tuple(map(int, re.findall(r"\d+", text)))
    return sides if len(sides) > 1 else sides[0]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "samples",
        type=Path,
        help="a sample to a row: delimited text, .csv.gz, .npy, .npz, .parquet, .xlsx, .mat, .wav or .mtx; "
        "or an image",
    )
    parser.add_argument(
        "-o",
        "--output",
        type=output_path,
        required=True,
        help=f"where to write the atoms, as rows: {', '.join(FORMATS)}",
    )
    parser.add_argument("--atoms", type=int, metavar="M", help="the number of atoms (default: estimate it)")
    parser.add_argument(
        "--method",
        choices=_METHODS + _FILTER_METHODS,
        help="subspace by default; the last two are for filters, where bispectrum is the default",
    )
    parser.add_argument("--seed", type=int, default=0, help="seeds the search (default: 0)")

    add_reading_arguments(parser)

    parser.add_argument("--topics", action="store_true", help="learn topics from counts, a document to a row")

    shifts = parser.add_argument_group("filters that recur at any shift")
    filters = shifts.add_mutually_exclusive_group()
    filters.add_argument(
        "--filter-length",
        type=_filter_length,
        metavar="L",
        help="learn filters of L taps from a recording, or several as rows; with 8x8, from an image",
    )
    filters.add_argument(
        "--circular", action="store_true", help="learn filters from rows that are circular signals"
    )
    shifts.add_argument(
        "--channels", action="store_true", help="the columns are the channels of one recording"
    )

    proof = parser.add_argument_group("certificate")
    proof.add_argument(
        "--certify", action="store_true", help="prove that the strong true atoms are near learned ones"
    )
    proof.add_argument(
        "--phi", type=float, help="declare φ, with codes scaled to E x⁴ = 1 (default: estimate it)"
    )
    proof.add_argument(
        "--certificate", type=output_path, metavar="PATH", help="certify, and save the proof here"
    )


def _check_paths(arguments: argparse.Namespace) -> None:
    """Find out before a long fit that its result could not be saved, or would replace the samples."""
    require_output(arguments.output, FORMATS, arguments.samples)
    if arguments.certificate is not None:
        require_output(arguments.certificate, [".json"], arguments.samples, arguments.output)


def _estimator(arguments: argparse.Namespace, certify: bool) -> Any:
    atoms, method, seed = arguments.atoms, arguments.method, arguments.seed
    if atoms is not None and atoms < 1:
        raise ValueError(f"--atoms must be at least 1, got {atoms}.")
    if not 0 <= seed < 2**32:
        raise ValueError(f"--seed must lie between 0 and {2**32 - 1}, got {seed}.")
    if arguments.phi is not None and not certify:
        raise ValueError("--phi is an assumption of the certificate, so it needs --certify.")
    if arguments.channels and arguments.filter_length is None:
        raise ValueError("--channels needs --filter-length.")
    if arguments.topics:
        if method or certify or arguments.circular or arguments.filter_length is not None:
            raise ValueError("--topics takes no --method, --certify, --filter-length or --circular.")
        return sosproofs.TensorTopicModel(atoms, random_state=seed)
    if arguments.filter_length is not None or arguments.circular:
        if method in _METHODS:
            raise ValueError(f"Filters are learned by --method bispectrum or als, not {method}.")
        if certify:
            raise ValueError("There is no certificate for filters. Leave out --certify.")
        if atoms is None:
            raise ValueError("Give the number of filters with --atoms.")
        return sosproofs.ConvolutionalDictionaryLearning(
            atoms, filter_length=arguments.filter_length, method=method or "bispectrum", random_state=seed
        )
    if method in _FILTER_METHODS:
        raise ValueError(f"--method {method} learns filters, so it needs --filter-length or --circular.")
    if method in ("sos", "sos-moments"):
        objective = "subspace" if method == "sos" else "moments"
        return sosproofs.SoSDictionaryLearning(atoms, objective=objective, random_state=seed)
    return sosproofs.TensorDictionaryLearning(atoms, method=method or "subspace", random_state=seed)


def _shaped(values: Any, arguments: argparse.Namespace) -> Any:
    single = values.ndim == 1 or 1 in values.shape
    if arguments.filter_length is None:
        if single:
            raise ValueError(
                f"{arguments.samples} holds a single row or column. Samples need a row each; "
                "if this is a recording, give --filter-length."
            )
        return values
    if arguments.channels or isinstance(arguments.filter_length, tuple):
        return values
    if single:
        return values.reshape(-1)
    # Recordings are far longer than they are many, so they may be columns as well as rows.
    return values.T if values.shape[1] <= arguments.filter_length < len(values) else values


def _remove(path: Path) -> bool:
    """Remove the file that saving to `path` would have replaced, and say whether there was one."""
    if found := path.is_file() and not is_stream(path):
        path.resolve().unlink()
    return found


def _save_certificate(guarantee: Any, path: Path) -> list[str]:
    """Save the certificate of the atoms just written. One of earlier atoms must not stay beside them."""
    if not guarantee:
        return [f"Removed the earlier {path}, which does not certify these atoms."] * _remove(path)
    try:
        guarantee.save(path)
    except BaseException:
        _remove(path)
        raise
    return [f"Saved the certificate to {path}."]


def _certificate_data(guarantee: Any, path: Path | None) -> dict[str, Any]:
    if not guarantee:
        return {"status": guarantee.status, "reason": guarantee.reason}
    return {
        "status": guarantee.status,
        "claim": guarantee.claim,
        "epsilon": str(guarantee.epsilon),
        "strength": guarantee.premise.strength,
        "assumption": guarantee.assumption,
        "one_to_one": bool(guarantee.one_to_one),
        **({"path": str(path)} if path else {}),
    }


def _topic_notes(topics: Any, n_documents: int, words: Sequence[str]) -> list[str]:
    """Which way the counts were read, since tools differ, and each topic's likeliest named words."""
    notes = [
        f"Took the counts as {n_documents} documents and {topics.shape[1]} words; --transpose swaps them."
    ]
    for place, topic in enumerate(topics if words else ()):
        likeliest = (-topic).argsort()[:_LISTED_WORDS]
        notes.append(f"Topic {place}: {', '.join(repr(words[word]) for word in likeliest)}")
    return notes


def run(arguments: argparse.Namespace) -> Report:
    from sosproofs.learning import RecoveryWarning
    from sosproofs.learning.convolution.input import has_colours

    certify = arguments.certify or arguments.certificate is not None
    _check_paths(arguments)
    model = _estimator(arguments, certify)
    pixels = isinstance(arguments.filter_length, tuple)
    file = sample_file(arguments, counts=arguments.topics, pixels=pixels)
    samples = file.values if arguments.topics else _shaped(file.values, arguments)
    if arguments.channels or (pixels and has_colours(samples.shape, arguments.filter_length)):
        model.set_params(channel_axis=-1)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        atoms = model.fit(samples).components_
    for message in model.warnings_:
        print(f"sosproofs: warning: {message}", file=sys.stderr)

    noun = "topics" if arguments.topics else "atoms"
    size = f"length {atoms.shape[1]}" if atoms.ndim == 2 else f"shape {atoms.shape[1:]}"
    lines = [
        *file.notes,
        f"Learned {len(atoms)} {noun} of {size}, and wrote them to {arguments.output}.",
    ]
    data: dict[str, Any] = {
        "status": "done",
        "output": str(arguments.output),
        "samples_shape": list(samples.shape),
        "atoms_shape": list(atoms.shape),
        "notes": list(file.notes),
        "warnings": model.warnings_,
    }
    if arguments.topics:
        lines += _topic_notes(atoms, samples.shape[0], file.names)
        data["words"] = list(file.names)
    if len(quality := getattr(model, "quality_", ())):
        data["quality"] = [float(score) for score in quality]
    if errors := [float(error) for error in getattr(model, "errors_", ())]:
        data["errors"], measure = errors, "total variation" if arguments.topics else "1 − Cor"
        lines.append(f"Their estimated errors, in {measure}: {min(errors):.2g} to {max(errors):.2g}.")
    if hasattr(model, "residual_"):
        data["artefacts"] = model.artefacts_.tolist()
        for row, *bounds in data["artefacts"]:
            spans = " by ".join(f"{start} to {stop - 1}" for start, stop in zip(bounds[::2], bounds[1::2]))
            lines.append(f"Left out an artefact: samples {spans} of signal {row} (counting from 0).")
        data["residual"] = float(model.residual_)
        lines.append(f"Their residual in the cumulant, sampling error included: {model.residual_:.2g}.")

    # Writing comes last, so that an error or Ctrl-C leaves the old atoms with their certificate.
    guarantee = sosproofs.certify_recovery(samples, atoms, phi=arguments.phi) if certify else None
    write_atomically(arguments.output, atom_file(atoms, arguments.output))
    if guarantee is None:
        return Report(Exit.DONE, "\n".join(lines), data)
    lines.append(str(guarantee))
    if arguments.certificate is not None:
        # Only once the atoms' file exists can the file system say whether another name leads to it.
        _check_paths(arguments)
        lines += _save_certificate(guarantee, arguments.certificate)
    data |= {"status": guarantee.status, "certificate": _certificate_data(guarantee, arguments.certificate)}
    return Report(Exit.DONE if guarantee else Exit.UNDECIDED, "\n".join(lines), data)
