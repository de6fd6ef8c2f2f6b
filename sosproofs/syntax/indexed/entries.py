"""Entries and brackets in their several spellings, each rewritten as one word between backticks."""

import re
from collections.abc import Callable, Sequence
from typing import NoReturn

from sosproofs.syntax.ambiguity.names import doubt
from sosproofs.syntax.indexed.scope import USUAL_LETTERS, Scope
from sosproofs.syntax.indexed.signs import LETTER, NO_ORDER, SMALL_LETTERS
from sosproofs.syntax.polynomials import is_keyword
from sosproofs.syntax.tokens import fail_at

_INDEX = f"{LETTER}'*"
ENTRY = re.compile(rf"`(?P<name>.+)\[(?P<letters>{_INDEX}(?:,{_INDEX})*)\]`")
BRACKET = re.compile(rf"`\[({_INDEX})(==|!=)({_INDEX})\]`")

_PIECE = re.compile(
    rf"""\[\s*(?P<first>{_INDEX})\s*(?P<operator>==?|!=|≠|[<>]=?)\s*(?P<second>{_INDEX})\s*\]
    |(?P<name>`[^`]+`|[^\W\d_ᵢⱼₖₗₘₙ][^\W_ᵢⱼₖₗₘₙ]*'*)
    (?:\[(?P<listed>[^\[\]]*)\](?!\[[\w\s]*\])|_(?P<braced>\{{[^{{}}]*\}}|\([^()]*\))
        |_(?P<plain>[A-Za-z](?=[^\W\d_]_)|[^\W²³¹⁰-⁹]+)|(?P<small>[ᵢⱼₖₗₘₙ]+))?""",
    re.X,
)
_SINGLED_OUT = "no entry can be singled out by its number: write x_k, and give 'fix k'"
_NEIGHBOURS = (
    "an index is one letter: neighbours such as x_{i+1}, and the order of the entries, cannot be expressed"
)


def extreme_advice(name: str) -> str:
    kind, operator = ("largest", "<=") if name.lower() in ("max", "sup") else ("smallest", ">=")
    return f"cannot be expressed: for a {kind} entry write x_k, and give 'fix k' and 'x_i {operator} x_k'"


def _letters(piece: re.Match[str], scope: Scope, fail: Callable[[str], NoReturn]) -> list[str]:
    """The indices of an entry. There are none if the subscript is part of a variable's name."""
    written = piece["listed"] or (piece["braced"] or "")[1:-1] or piece["plain"] or piece["small"] or ""
    subscript = "".join(written.translate(SMALL_LETTERS).split())
    parts = subscript.split(",")
    if re.fullmatch("[0-9_]*", subscript):
        return []
    if not piece["listed"] and len(parts) == 1:
        if len(subscript) > 1 and subscript.isalnum() and subscript not in scope.letters:
            if all(map(scope.is_letter, subscript)):
                return list(subscript)
            if re.fullmatch("[A-Za-z]{3,}[0-9]*", subscript) or not any(map(scope.is_letter, subscript)):
                return []
            fail("is not read: write an entry as A[i,j], a product with *, and a variable between backticks")
        if re.fullmatch(LETTER, subscript) and not (scope.is_letter(subscript) or subscript in scope.sizes):
            fail(
                f"may be an entry or a variable: for an entry give '{subscript} in 1..n', and for a "
                "variable write it between backticks"
            )
    for part in sorted(scope.sizes & USUAL_LETTERS.intersection(parts)):
        fail(f"is not read, as a range ends at {part}: {NO_ORDER}")
    if any(part in scope.sizes or part.isdigit() for part in parts):
        fail(f"is not read: {_SINGLED_OUT}; a variable of this name goes between backticks")
    if not all(re.fullmatch(_INDEX, part) for part in parts):
        fail(f"is not read: {_NEIGHBOURS}")
    return parts


def rewritten(source: str, text: str, origins: Sequence[int], scope: Scope) -> tuple[str, Sequence[int]]:
    """The text with `x[i]` and `[i==j]` between backticks, and the place in the source of each character."""

    def word(piece: re.Match[str]) -> str:
        def fail(complaint: str) -> NoReturn:
            fail_at(source, origins[piece.start()], f"{piece[0][:40]} {complaint}")

        if operator := piece["operator"]:
            if operator[0] in "<>":
                fail("is not read: indices have no order, so a bracket holds == or !=")
            return f"`[{piece['first']}{'==' if operator[0] == '=' else '!='}{piece['second']}]`"
        name = piece["name"]
        if ENTRY.fullmatch(name) or BRACKET.fullmatch(name):
            fail("may be an entry or a variable: leave out the backticks, or rename it")
        if name.lower() in ("prod", "product") or name.startswith("Π"):
            fail("is not read: a product over an index has no fixed degree, so it cannot be expressed")
        if is_keyword(name) and piece[0] != name and name.lower() in ("max", "min", "sup", "inf"):
            fail(extreme_advice(name))
        if not (letters := _letters(piece, scope, fail)):
            return piece[0]
        if name in ("δ", "delta") and len(letters) == 2 and not piece["listed"]:
            fail(f"may be Kronecker's delta or an array: write [i==j] or {name}[i,j]")
        if not name.startswith("`") and (
            reason := doubt(name) or is_keyword(name) * "is not read as an array"
        ):
            fail(f"has a name that {reason}; for an array of this name, write `{name}`[{','.join(letters)}]")
        return f"`{name.strip('`')}[{','.join(letters)}]`"

    parts, places, end = list[str](), list[int](), 0
    for piece in _PIECE.finditer(text):
        if (new := word(piece)) != piece[0]:
            parts += [text[end : piece.start()], new]
            places += [*origins[end : piece.start()], *[origins[piece.start()]] * len(new)]
            end = piece.end()
    return "".join([*parts, text[end:]]), [*places, *origins[end:]]
