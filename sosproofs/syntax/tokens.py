"""The words of a formula, and errors that point at one."""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import NoReturn

from flint import fmpq, fmpz

from sosproofs.checker.grammar import NAME, bound_length
from sosproofs.kernel.budget import spend
from sosproofs.kernel.expression import bound_bits, bounded
from sosproofs.kernel.statement import OPERATORS

EXCERPT_RADIUS = 30
# The kinds of word that open and close a bracket, and those that start and end an operand.
CLOSERS = {"(": ")", "[": "]", "{": "}", "|(": ")|"}
OPERAND_STARTS = frozenset(["name", "number", "prefix", *CLOSERS])
OPERAND_ENDS = frozenset(["name", "number", "superscript", *CLOSERS.values()])
RELATIONS = (*OPERATORS, "!=")

_MINUSES = "−–‐‑‒－﹣"
SIGNS = f"-+＋{_MINUSES}"
_KINDS = {
    "name": rf"{NAME.pattern}(?:(?<=_)\{{[A-Za-z0-9]+\}}|\[[0-9]+\])?|`[^`]+`",
    "number": rf"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][{SIGNS}]?[0-9]+)?|[¼-¾⅐-⅞]",
    "superscript": r"[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+",
    "mark": r"\*\*|->|==>|<[-=]>|[<>=!]=|=[<>]|<>|\S",
}
# Trying the commonest marks first halves the time.
_WORD = re.compile(rf"(\*\*?|->?|[+/^]|{'|'.join(_KINDS.values())})")
_KIND = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _KINDS.items()))
_SPELLINGS = {
    spelling: mark
    for mark, spellings in {
        "^": ["**", "ˆ"],
        "*": "·⋅×∗∙•＊",
        "/": "÷⁄∕／",
        "+": "＋",
        "-": _MINUSES,
        "(": "（",
        ")": "）",
        ">": "＞",
        "<": "＜",
        ">=": "≥⩾≧≽⪰",
        "<=": "≤⩽≦≼⪯",
        "==": "=＝",
        "!=": ["≠", "<>"],
        "and": "∧",
        "or": "∨",
        "not": "¬",
        "->": ["==>", *"→⇒⟹⟶"],
        "|": "∣",
    }.items()
    for spelling in spellings
}
# Pasted text carries these. Dropping them makes it mean what it shows.
_INVISIBLE = re.compile("[\u00ad\u200b-\u200d\u2060\ufeff]")
_ASCII_NUMBER = str.maketrans(f"⁰¹²³⁴⁵⁶⁷⁸⁹⁻{_MINUSES}", "0123456789-" + "-" * len(_MINUSES), "⁺＋")
_SQUARES_ORDER = re.compile(r"[≼⪯≽⪰]|\\(prec|succ)(curly)?eq")
_LINE_BREAK = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")


class ParseError(ValueError):
    """Text that cannot be read. `position` counts characters from 1."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


@lru_cache(maxsize=4096)
def _kind(word: str) -> str:
    match = _KIND.match(word)
    kind = match.lastgroup if match else None
    return _SPELLINGS.get(word, word) if kind == "mark" else kind or "end"


class Tokens:
    """Word i is `words[i]`, follows the white space `gaps[i]`, and is of kind `kinds[i]`: "name",
    "number", "superscript", "end", or an operator in its ASCII spelling."""

    def __init__(self, text: str) -> None:
        bound_length(len(text))
        spend(0)
        self.source = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
        self.text, self.origins = self.translated()
        pieces = _WORD.split(self.text)
        spend(0)
        self.gaps, self.words = pieces[::2], [*pieces[1::2], ""]
        kinds = {word: _kind(word) for word in set(self.words)}
        self.kinds = list(map(kinds.__getitem__, self.words))

    def translated(self) -> tuple[str, Sequence[int]]:
        """The text to split into words, and where in the source each of its characters and its end are."""
        return self.source, range(len(self.source) + 1)

    def starts_line(self, index: int) -> bool:
        return bool(_LINE_BREAK.search(self.gaps[index]))

    def start(self, index: int) -> int:
        return self.origins[sum(map(len, self.gaps[: index + 1])) + sum(map(len, self.words[:index]))]

    def fail(self, complaint: str, index: int) -> NoReturn:
        fail_at(self.source, self.start(index), complaint)


def fail_at(text: str, start: int, complaint: str) -> NoReturn:
    before = text[max(0, start - EXCERPT_RADIUS) : start]
    excerpt = before + text[start : start + EXCERPT_RADIUS]
    shown = "".join(character if character.isprintable() else " " for character in excerpt)
    raise ParseError(f"{complaint} (at position {start + 1})\n  {shown}\n  {' ' * len(before)}^", start + 1)


def asks_for_squares(claim: object) -> bool:
    """Whether text says `f ≼ g`, which is read as `f <= g` but claims that g − f is a sum of squares."""
    return isinstance(claim, str) and bool(_SQUARES_ORDER.search(claim))


def name_of(word: str) -> str:
    """The variable that a word of kind "name" stands for: `x_{1}` is `x_1`, and backticks only quote."""
    return word[1:-1] if word.startswith("`") else word.replace("{", "").replace("}", "")


def value_of(word: str) -> fmpq:
    """The exact value of a word of kind "number" or "superscript"."""
    if word.isascii() and word.isdigit() and len(word) < 20:
        return fmpq(int(word))
    if not word.isascii():
        if len(word) == 1 and "⁄" in (spelled := unicodedata.normalize("NFKC", word)):
            return fmpq(spelled.replace("⁄", "/"))
        word = word.translate(_ASCII_NUMBER)
    mantissa, _, exponent = word.lower().partition("e")
    whole, _, fraction = mantissa.partition(".")
    shift = int(fmpz(exponent.lstrip("+") or "0")) - len(fraction)
    bound_bits(3 * max(abs(shift), len(mantissa)))
    return bounded(fmpz(whole + fraction) * fmpq(10) ** shift)
