"""The `sosproofs` command.

Each subcommand is a module with `add_arguments(parser)` and `run(arguments) -> Report`.
They import the library inside `run`, so that `--help` and `check` start fast.
"""

import argparse
import io
import json
import sys
from collections.abc import Sequence
from importlib import import_module

from sosproofs import __version__
from sosproofs.cli.report import Exit

COMMANDS = ("demo", "prove", "check", "export", "learn")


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


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Names and reports hold Greek letters, which a legacy code page cannot.
        sys.stdout.reconfigure(encoding="utf-8")
    arguments = _parser().parse_args(argv)
    try:
        report = arguments.run(arguments)
    except (ValueError, OSError) as error:
        if arguments.json:
            print(json.dumps({"status": "error", "error": str(error)}))
        print(f"sosproofs: {error}", file=sys.stderr)
        return Exit.BAD_INPUT
    except KeyboardInterrupt:
        print("sosproofs: interrupted", file=sys.stderr)
        return Exit.INTERRUPTED
    print(json.dumps(report.data) if arguments.json else report.text)
    return int(report.code)
