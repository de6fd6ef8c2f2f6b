"""Decide an SMT-LIB file in the logic QF_NRA: sat, unsat or unknown."""

import argparse
from pathlib import Path
from typing import Any

from sosproofs.cli.outputs import require_output
from sosproofs.cli.prove import add_search_options, reported
from sosproofs.cli.report import Exit, Report

_ANSWERS = {"proved": "unsat", "refuted": "sat", "undecided": "unknown"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a script with one check-sat")
    add_search_options(parser)


def _model(result: Any) -> list[str]:
    lines = [
        f"{name} = {str(value).lower() if value.is_Boolean else value}"
        for name, value in result.point.items()
    ]
    for numerator, value in result.division_by_zero.items():
        lines.append(f"{numerator}/0 = {value}" if numerator.is_Integer else f"({numerator})/0 = {value}")
    return lines


def run(arguments: argparse.Namespace) -> Report:
    from sosproofs.search.prove import DEFAULT_TIMEOUT, prove_unsat

    if arguments.output is not None:
        require_output(arguments.output, [".json"], arguments.file)
    result = prove_unsat(arguments.file, DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout)
    lines = [_ANSWERS[result.status]]
    if result.status == "refuted":
        lines += _model(result)
    elif result.status == "undecided":
        lines.append(result.reason)
    return reported(result, Exit.DONE, "\n".join(lines), arguments)
