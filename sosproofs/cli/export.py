"""Check a proof file, and write it out for Lean 4 or LaTeX."""

import argparse
from pathlib import Path

from sosproofs.cli.outputs import output_path, require_output
from sosproofs.cli.report import Exit, Report

_SUFFIXES = {"lean": ".lean", "latex": ".tex"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a proof file")
    parser.add_argument("--to", required=True, choices=_SUFFIXES, help="the language to write")
    parser.add_argument(
        "--fragment", action="store_true", help="LaTeX to paste into a document that loads amsmath"
    )
    parser.add_argument(
        "-o", "--output", type=output_path, metavar="OUT", help="write here instead of printing"
    )


def run(arguments: argparse.Namespace) -> Report:
    from sosproofs.kernel.errors import InvalidProof
    from sosproofs.render.latex import to_latex
    from sosproofs.render.lean import to_lean
    from sosproofs.results.loading import check
    from sosproofs.storage import write_atomically

    source, output = arguments.file, arguments.output
    if arguments.fragment and arguments.to != "latex":
        raise ValueError("--fragment goes with --to latex")
    if output is not None:
        require_output(output, [_SUFFIXES[arguments.to]], source)
    try:
        result = check(source)
    except InvalidProof as error:
        raise InvalidProof(f"{source} is not a valid proof file: {error}") from None
    text = to_lean(result) if arguments.to == "lean" else to_latex(result, arguments.fragment)
    data = {"status": result.status, "to": arguments.to}
    if output is None:
        return Report(Exit.DONE, text.removesuffix("\n"), {**data, "text": text})
    write_atomically(output, text)
    return Report(Exit.DONE, f"wrote {output}", {**data, "output": str(output)})
