"""Prove or refute a polynomial inequality."""

import argparse
import re
from pathlib import Path

from sosproofs.cli.report import Exit, Report

_EXITS = {
    "proved": Exit.DONE,
    "refuted": Exit.NEGATIVE,
    "no-proof": Exit.NEGATIVE,
    "undecided": Exit.UNDECIDED,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Formulas such as -x^2<=0 begin with a minus sign, which argparse takes for an option.
    parser._negative_number_matcher = re.compile(r"-(?!-)")
    parser.add_argument("claim", metavar="CLAIM", help='an inequality, such as "x*y <= 1/2"')
    parser.add_argument(
        "--given", action="append", default=[], metavar="TEXT", help="a hypothesis; repeatable"
    )
    parser.add_argument(
        "--degree", type=int, metavar="D", help="ask only for a denominator-free proof of degree D"
    )
    parser.add_argument("--timeout", type=float, metavar="S", help="give up after S seconds (default 30)")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="save the evidence as JSON")
    # argparse stops consulting the pattern once one of its own options, here -o, matches it.
    parser._has_negative_number_optionals.clear()


def run(arguments: argparse.Namespace) -> Report:
    from sosproofs.cli.summary import summary
    from sosproofs.search.proving import DEFAULT_TIMEOUT, prove

    output = arguments.output
    if output is not None and (output.is_dir() or not output.parent.is_dir()):
        raise ValueError(f"{output}: cannot save there; name a file in a folder that exists")
    timeout = DEFAULT_TIMEOUT if arguments.timeout is None else arguments.timeout
    result = prove(arguments.claim, arguments.given, degree=arguments.degree, timeout=timeout)
    text, data = str(result), summary(result)
    if output is not None and result.status == "undecided":
        text += f"\nThere is no evidence to save, so {output} was not written."
    elif output is not None:
        result.save(output)
        text, data = f"{text}\nSaved to {output}.", data | {"saved": str(output)}
    return Report(_EXITS[result.status], text, data)
