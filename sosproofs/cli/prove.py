"""Prove or refute an inequality, or a formula built from several."""

import argparse
import re
from typing import Any

from sosproofs.cli.outputs import output_path, require_output
from sosproofs.cli.report import Exit, Report
from sosproofs.collector import loading_modules
from sosproofs.storage import is_stream

_EXITS = {
    "proved": Exit.DONE,
    "refuted": Exit.NEGATIVE,
    "no-proof": Exit.NEGATIVE,
    "undecided": Exit.UNDECIDED,
}


def add_search_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--timeout", type=float, metavar="S", help="give up after S seconds (default 30)")
    parser.add_argument("-o", "--output", type=output_path, metavar="FILE", help="save the evidence as JSON")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Formulas such as -x^2<=0 begin with a minus sign, which argparse takes for an option.
    parser._negative_number_matcher = re.compile(r"-(?!-)")
    parser.add_argument(
        "claim", metavar="CLAIM", help='such as "x*y <= 1/2"; @FILE reads a file, and - standard input'
    )
    parser.add_argument(
        "--given",
        action="append",
        default=[],
        metavar="TEXT",
        help="a hypothesis, or @FILE with one a line; repeatable",
    )
    parser.add_argument(
        "--degree", type=int, metavar="D", help="ask only for a denominator-free proof of degree D"
    )
    add_search_options(parser)
    # argparse stops consulting the pattern once one of its own options, here -o, matches it.
    parser._has_negative_number_optionals.clear()


def reported(result: Any, code: Exit, text: str, arguments: argparse.Namespace) -> Report:
    """The report of a result, whose evidence is saved if there is any."""
    from sosproofs.cli.summary import summary

    output, data = arguments.output, summary(result) if arguments.json else {}
    if output is not None and result.status == "undecided":
        text += f"\nThere is no evidence to save, so {output} was not written."
        if output.exists() and not is_stream(output):
            text += " It still holds what it held before."
    elif output is not None:
        result.save(output)
        text, data = f"{text}\nSaved to {output}.", data | {"saved": str(output)}
    return Report(code, text, data)


def run(arguments: argparse.Namespace) -> Report:
    from sosproofs.cli.formula_files import named_files, read_formulas

    with loading_modules():
        from sosproofs.search.prove import DEFAULT_TIMEOUT, prove

    if arguments.output is not None:
        require_output(arguments.output, [".json"], *named_files([arguments.claim, *arguments.given]))
    claim, given = read_formulas(arguments.claim, arguments.given)
    timeout = DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout
    result = prove(claim, given, degree=arguments.degree, timeout=timeout)
    return reported(result, _EXITS[result.status], str(result), arguments)
