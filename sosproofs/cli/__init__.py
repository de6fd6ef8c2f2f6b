"""The `sosproofs` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments) -> Report`.
They import the library inside `run`, so that `--help` and `check` start fast.
"""

import argparse
import io
import json
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from importlib import import_module
from typing import TextIO, cast

from sosproofs import __version__
from sosproofs.cli.report import Exit
from sosproofs.cli.streams import Remarks, answer, use_utf8

COMMANDS = ("demo", "prove", "smt", "check", "export", "learn")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sosproofs", description="Exact sum-of-squares proofs, and dictionary learning built on them."
    )
    parser.add_argument("--version", action="version", version=f"sosproofs {__version__}")
    json_help = "print the answer as JSON"
    parser.add_argument("--json", action="store_true", help=json_help)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=json_help)
        command.set_defaults(run=module.run)
    return parser


def _arguments(argv: Sequence[str] | None) -> argparse.Namespace:
    # argparse would ignore a failure to print its help.
    printed = io.StringIO()
    try:
        with redirect_stdout(printed):
            return _parser().parse_args(argv)
    finally:
        if printed.getvalue():
            answer(printed.getvalue())


def main(argv: Sequence[str] | None = None) -> int:
    """The exit code is a verdict only if the command reached one and delivered it."""
    use_utf8()
    as_json = False
    with redirect_stderr(cast(TextIO, Remarks(sys.stderr))):
        try:
            arguments = _arguments(argv)
            as_json = arguments.json
            report = arguments.run(arguments)
            answer(f"{json.dumps(report.data) if as_json else report.text}\n")
            return int(report.code)
        except (ValueError, OSError) as error:
            code, message = Exit.BAD_INPUT, str(error)
        except KeyboardInterrupt:
            code, message = Exit.INTERRUPTED, "interrupted"
        except Exception as error:
            # Left to Python, this would exit with 1, which means "refuted".
            traceback.print_exc()
            code, message = Exit.FAILED, f"failed unexpectedly: {error!r}"
        if as_json:
            with suppress(OSError):
                answer(json.dumps({"status": "error", "error": message}) + "\n")
        print(f"sosproofs: {message}", file=sys.stderr)
    return int(code)
