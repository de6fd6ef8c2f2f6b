"""The options that say how to read a file of samples, so that every command reads it alike."""

import argparse
import csv
from typing import Any

_DECIMAL_MARKS = {"point": ".", "comma": ","}
_ANSWERS = {"yes": True, "no": False}


def _names(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True)) or [""]


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the samples")
    reading.add_argument("--array", metavar="NAME", help="which array of a .npz or .mat file, or which sheet")
    names: dict[str, Any] = {"type": _names, "action": "extend", "metavar": "NAME,..."}
    reading.add_argument(
        "--columns", **names, help="read just these: names, numbers from 1, or ranges as 2-9"
    )
    reading.add_argument("--drop", **names, help="leave these columns out")
    reading.add_argument("--transpose", action="store_true", help="the file has a sample in each column")
    reading.add_argument(
        "--header", choices=_ANSWERS, help="whether the first row of numbers names the columns"
    )
    reading.add_argument(
        "--decimal", choices=_DECIMAL_MARKS, help="the decimal mark, where text is ambiguous"
    )


def sample_file(arguments: argparse.Namespace, *, counts: bool = False, pixels: bool = False) -> Any:
    from sosproofs.learning.sample_files import read_samples

    return read_samples(
        arguments.samples,
        array=arguments.array,
        decimal=_DECIMAL_MARKS.get(arguments.decimal),
        header=_ANSWERS.get(arguments.header),
        columns=arguments.columns,
        drop=arguments.drop or (),
        transpose=arguments.transpose,
        counts=counts,
        pixels=pixels,
    )
