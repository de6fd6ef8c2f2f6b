"""Formulas too long for a command line: `@FILE` stands for a file's text, and `-` for standard input."""

import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from sosproofs.checker.grammar import MAX_CHARACTERS, bound_length

# In UTF-8.
MAX_CHARACTER_BYTES = 4
# A line without a relation, or one that starts as the rest of a sum would. Alone, each has a meaning.
_PART_OF_A_FORMULA = re.compile(r"[\w\s+\-−*·/^().]*|\s*(\+|[-−]\s).*")


def named_files(arguments: Sequence[str]) -> list[Path]:
    return [Path(argument[1:]) for argument in arguments if argument.startswith("@")]


def _is_elsewhere(argument: str) -> bool:
    return argument == "-" or argument.startswith("@")


def _text(argument: str) -> str:
    if argument == "-" and sys.stdin is None:
        raise ValueError("standard input is closed")
    name = "standard input" if argument == "-" else argument[1:]
    with nullcontext(sys.stdin.buffer) if argument == "-" else open(name, "rb") as stream:
        data = stream.read(MAX_CHARACTER_BYTES * (MAX_CHARACTERS + 1))
    bound_length(len(data) // MAX_CHARACTER_BYTES)
    try:
        text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(f"{name} is not text in UTF-8") from None
    if not text.strip():
        raise ValueError(f"{name} is empty")
    return text


def _hypotheses(argument: str) -> list[str]:
    lines = _text(argument).splitlines()
    for number, line in enumerate(lines, 1):
        if line.strip() and _PART_OF_A_FORMULA.fullmatch(line):
            raise ValueError(
                f"line {number} of {argument} may be part of a longer formula: write each hypothesis on one "
                "line, with its relation, no + in front and no space after a leading minus"
            )
    return [line for line in lines if line.strip()]


def read_formulas(claim: str, given: Sequence[str]) -> tuple[str, list[str]]:
    """A file holds the whole claim, or one hypothesis on each line."""
    if [claim, *given].count("-") > 1:
        raise ValueError("standard input can be read only once: name a file, as in --given @hypotheses.txt")
    hypotheses = [text for item in given for text in (_hypotheses(item) if _is_elsewhere(item) else [item])]
    return _text(claim) if _is_elsewhere(claim) else claim, hypotheses
