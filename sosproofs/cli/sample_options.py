"""The options that say how to read a file of samples, so that every command reads it alike."""

import argparse
from typing import Any

_DECIMAL_MARKS = {"point": ".", "comma": ","}


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    reading = parser.add_argument_group("reading the samples")
    reading.add_argument("--array", metavar="NAME", help="which array of a .npz archive to read")
    reading.add_argument(
        "--decimal", choices=_DECIMAL_MARKS, help="the decimal mark, where text is ambiguous"
    )


def sample_file(arguments: argparse.Namespace) -> Any:
    from sosproofs.learning.sample_files import read_samples

    return read_samples(
        arguments.samples, array=arguments.array, decimal=_DECIMAL_MARKS.get(arguments.decimal)
    )
