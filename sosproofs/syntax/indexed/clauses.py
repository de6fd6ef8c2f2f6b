"""One text parted into its formulas, declarations and abbreviations, which commas may separate."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sosproofs.kernel.indexed.terms import SIZE
from sosproofs.syntax.indexed.signs import FOR_ALL, LETTER, plain_header
from sosproofs.syntax.notation import abridged

_LETTERS = f"{LETTER}'*(?:,{LETTER}'*)*"
_RANGE = re.compile(rf"({_LETTERS})[∈=](?:(\w+)\.\.([^,]+)|\[(\w+)\])")
_RANGES = re.compile(rf"{_RANGE.pattern}(?:,{_RANGE.pattern})*|{_LETTERS}")
_BETWEEN = re.compile(rf"\A(\w+)<=({_LETTERS})<=")
_CLOSING = re.compile(r"\.?(?:\\[\])])?\.?\Z")
_FIX = re.compile(r"\s*fix\s+")
_QUANTIFIER = re.compile(FOR_ALL)
_SHORT_QUANTIFIER = re.compile(
    rf"(?:\\text\s*\{{\s*for\s*\}}|\bfor\b)(?=\s*{LETTER}(?:\s*,\s*{LETTER})*\s*(?:=|∈|\\?in\b))"
)
_AND = re.compile(rf"({FOR_ALL}\s*{LETTER}(?:\s*,\s*{LETTER})*\s+)and\b")
_SPACING = re.compile(r"(?:\s|\\q?quad|\\[,; ]){1,20}\Z")
# Ranges are looked for across this many commas, so that a long list takes linear time.
_MAX_COMMAS = 20

# Index letters, each with the size that it is said to run to.
Ranges = Sequence[tuple[str, str | None]]


class Clause(NamedTuple):
    """`kind` is "formula", "definition", "range" or "fix". A formula quantifies its `ranges`."""

    kind: str
    text: str = ""
    ranges: Ranges = ()


def _pieces(text: str) -> list[str]:
    """The text between the commas that no bracket holds."""
    pieces, start, depth = [], 0, 0
    for mark in re.finditer(r"`[^`]*`|\\,|[,(\[{)\]}]", text):
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
        if mark[0] == "," and not depth:
            pieces.append(text[start : mark.start()])
            start = mark.end()
    return [*pieces, text[start:]]


def _plain(text: str) -> str:
    return _CLOSING.sub("", plain_header(re.sub(r"\band\b", ",", text)))


def _matched(text: str) -> re.Match[str] | None:
    return _RANGES.fullmatch(_BETWEEN.sub(r"\2∈\1..", _plain(text)))


def _range(text: str) -> Ranges:
    match = _matched(text)
    parts = _RANGE.findall(match[0]) if match else []
    if not match or any(start not in ("", "1") or not SIZE.fullmatch(a + b) for _, start, a, b in parts):
        raise ValueError(
            f"{abridged(text.strip(), 60)!r} is not read: list indices as i, j or as k, l in 1..m. A range "
            "starts at 1 and ends at a size. Give n >= 2 as a hypothesis, and for i != j multiply by [i!=j]"
        )
    sized = [(letter, a + b) for letters, _, a, b in parts for letter in letters.split(",")]
    return sized or [(letter, None) for letter in match[0].split(",")]


def _longest_range(first: str, later: Sequence[str]) -> tuple[str, int]:
    """The range that begins with this piece, and how many of the later pieces it takes."""
    runs = ((",".join([first, *later[:count]]), count) for count in range(len(later), 0, -1))
    return next((run for run in runs if _matched(run[0])), (first, 0))


def _is_declaration(text: str) -> bool:
    """`1 <= c <= n` is none: it may bound a real number."""
    match = _RANGES.fullmatch(_plain(text))
    return bool(match and (match[3] or "∈" in match[0]))


def clauses(text: str) -> Iterator[Clause]:
    """Formulas in a row stay one text, as the parser judges their commas. A quantifier covers the row."""
    pieces = _pieces(_AND.sub(r"\1,", _SHORT_QUANTIFIER.sub("for all ", text)))
    opening: Ranges = ()
    row, place = list[str](), 0

    def ended(closing: Ranges = ()) -> Iterator[Clause]:
        nonlocal row, opening
        if opening and (closing or not row):
            raise ValueError(f"in {abridged(text.strip(), 60)!r}, each 'for all' needs a formula of its own")
        if row:
            yield Clause("formula", ",".join(row), closing or opening)
        row, opening = [], ()

    while place < len(pieces):
        piece, later = pieces[place], pieces[place + 1 : place + 1 + _MAX_COMMAS]
        if ":=" in piece:
            yield from ended()
            yield Clause("definition", piece)
            taken = 0
        elif fix := _FIX.match(piece):
            listed, taken = _longest_range(piece[fix.end() :], later)
            yield from ended()
            yield Clause("fix", ranges=_range(listed))
        elif quantifier := _QUANTIFIER.search(piece):
            before, after = _SPACING.sub("", piece[: quantifier.start()]), piece[quantifier.end() :]
            head, colon, body = ",".join([after, *later]).partition(":")
            if colon and not before.strip() and _matched(head):
                yield from ended()
                opening, taken = _range(head), len(_pieces(head)) - 1
                row = _pieces(body)[:1]
            else:
                listed, taken = _longest_range(after, later)
                row += [before] * bool(before.strip())
                if row:
                    yield from ended(_range(listed))
                else:
                    yield from ended()
                    opening = _range(listed)
        else:
            listed, taken = _longest_range(piece, later)
            if _is_declaration(listed):
                yield from ended()
                yield Clause("range", ranges=_range(listed))
            else:
                row, taken = [*row, piece], 0
        place += 1 + taken
    yield from ended()
