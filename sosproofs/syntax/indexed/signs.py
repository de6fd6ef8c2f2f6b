"""The signs of sums over an index, and whether a call has one."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from sosproofs.kernel.indexed.terms import SIZE
from sosproofs.syntax.lazy import is_sympy, sympy
from sosproofs.syntax.tokens import fail_at

LETTER = "[A-Za-zα-ωℓ][0-9]{0,3}"
SMALL_LETTERS = str.maketrans("ᵢⱼₖₗₘₙ", "ijklmn")
FOR_ALL = (
    r"(?:\bfor\s*(?:all|every|each)\b|∀|\\forall(?![A-Za-z])|\\text\s*\{\s*for\s+(?:all|every|each)\s*\})"
)
FROM_ONE = "a range starts at 1: number the entries from 1, so that the size counts them"
NO_ORDER = (
    "indices have no order, so a range cannot depend on another index: write sum_{i<j} of a symmetric "
    "summand, or sum over all values with a factor such as [i!=j]"
)

_UPPER = r"\^(?:\{[^{}]*\}|\\infty|[A-Za-z0-9∞])"
_SIGN = re.compile(
    rf"""`[^`]+`|(?:(?P<latex>\\sum(?![A-Za-z])(?:\s*\\(?:no)?limits)?\s*)|(?P<letter>[Σ∑])
    |(?<![^\W\d])(?P<word>[sS]um|[mM]ean)(?![A-Za-z0-9]))
    (?!_\{{?\s*(?:\\\w+\s*\{{?)?(?:cyc|sym))
    (?P<early>{_UPPER})?
    (?:_(?P<lower>\{{[^{{}}]*\}}|\\ell|[A-Za-z](?(word)(?!\w)))|(?P<small>[ᵢⱼₖₗ]))?
    (?P<upper>{_UPPER})?
    (?(latex)|(?=\s*(?:[^\W_]|[(\[{{\\|√∑`])))""",
    re.X,
)
_ENTRY = re.compile(r"_\{?\s*(?:[A-Za-z]|\\ell)|\[\s*[A-Za-z]|[ᵢⱼₖₗ]")
_QUANTIFIED = re.compile(rf"(?:{FOR_ALL}|^\s*fix\b)\s*([A-Za-z])\b")
_ALIASES = {
    r"\\leq?(?:slant)?(?![A-Za-z])|≤": "<=",
    r"\\neq?(?![A-Za-z])|≠": "!=",
    r"\\lt": "<",
    r"\\ell": "ℓ",
}
_ALIASES |= {
    r"\\in(?![A-Za-z])|\bin\b": "∈",
    r"\\[lc]?dots|\.\.\.|…": "..",
    r"\s|\\[,;! ]|\\q?quad|\\?[{}]|\$": "",
    r"(?:(?<=1),2)?,\.\.,": "..",
}
_HEADER = re.compile(
    rf"(?P<one>1<=)?(?P<letters>{LETTER}(?:(?:,|<|!=){LETTER})*)"
    r"(?:=(?P<start>[^.]+)|<=(?P<end>\w+)|∈\[(?P<set>\w+)\]|[=∈]1\.\.(?P<last>\w+))?"
)


class Sign(NamedTuple):
    """`style` is "latex", "letter" or "word". `joint` stands between the letters: ",", "!=" or "<"."""

    style: str
    is_mean: bool
    letters: tuple[str, ...]
    joint: str
    size: str | None
    is_attached: bool

    @property
    def is_call(self) -> bool:
        return self.style == "word" and self.is_attached


def _matches(text: str) -> Iterator[re.Match[str]]:
    for match in _SIGN.finditer(text):
        is_bare_word = match["word"] and not (match["lower"] or match["small"])
        if match.lastgroup and (not is_bare_word or text[match.end() :].lstrip()[:1] == "("):
            yield match


def plain_header(text: str) -> str:
    for pattern, spelling in _ALIASES.items():
        text = re.sub(pattern, spelling, text)
    return text


def _sign(match: re.Match[str]) -> Sign:
    def fail(complaint: str) -> Any:
        fail_at(match.string, match.start(), complaint)

    style = next(name for name in ("latex", "letter", "word") if match[name])
    lower = plain_header(match["lower"] or (match["small"] or "").translate(SMALL_LETTERS))
    size, letters, joints = plain_header(match["upper"] or match["early"] or "")[1:] or None, [], {","}
    if lower:
        lower = ",".join(lower) if re.fullmatch("[ijkl]+", lower) else lower
        header = _HEADER.fullmatch(lower) or fail(
            "this range is not read: write sum_i, sum_{i=1}^n, sum_{i,j}, sum_{i!=j} or sum_{i<j}"
        )
        if header["start"] not in (None, "1"):
            fail(FROM_ONE if re.fullmatch("-?[0-9]+", header["start"]) else NO_ORDER)
        ends = {size, header["end"], header["set"], header["last"]} - {None}
        letters, joints = re.findall(LETTER, header["letters"]), set(re.findall(",|<|!=", header["letters"]))
        if (
            len(ends) > 1
            or len(joints) > 1
            or len(set(letters)) < len(letters)
            or ("!=" in joints and letters[2:])
        ):
            fail("this range is ambiguous: sum over i,j and write each condition as a factor such as [i!=j]")
        if "!=" in joints and letters[0] > letters[1]:
            # On paper, a sum over j != i is taken for one value of i.
            fail(
                f"this sum runs over both indices, but may be meant over {letters[0]} alone: write "
                f"sum_{letters[0]}([{header['letters']}]*...) or sum_{{{letters[1]}!={letters[0]}}}(...)"
            )
        size = ends.pop() if ends else None
    elif size:
        fail("a sum with an upper limit needs its index, as in sum_{i=1}^n")
    if size and not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", size):
        fail(f"a range ends at a size such as n, not at {size[:20]}: for 3 terms, give 'n == 3'")
    if size and not SIZE.fullmatch(size):
        fail(f"a range cannot depend on an index, as {size[:20]} seems to: name the size with a short word")
    is_attached = match.string[match.end() : match.end() + 1] == "("
    is_mean = (match["word"] or "").lower() == "mean"
    return Sign(style, is_mean, tuple(letters), joints.pop() if joints else ",", size, is_attached)


def marked(text: str) -> tuple[str, dict[int, Sign]]:
    """The text with each sign and its range as one ∑ padded to the same length, and the signs by place."""
    characters, signs = list(text), {}
    for match in _matches(text):
        signs[match.start()] = _sign(match)
        characters[match.start() : match.end()] = "∑".ljust(len(match[0]))
    return "".join(characters), signs


def _has_symbolic_sum(value: Any) -> bool:
    sums = value.atoms(sympy.Sum) if is_sympy(value) and isinstance(value, sympy.Basic) else ()
    bound = {limit[0] for each in sums for limit in each.limits}
    is_symbolic = any(limit[-1].free_symbols - bound for each in sums for limit in each.limits)
    return is_symbolic and bool(value.has(sympy.Indexed, sympy.KroneckerDelta, sympy.MatrixSymbol))


def is_indexed(values: Iterable[Any]) -> bool:
    """Whether a claim and its hypotheses are about all sizes. Otherwise `x_i` is an ordinary variable."""
    listed = list(values)
    texts = [value for value in listed if isinstance(value, str)]
    has_sign = any(next(_matches(text), None) for text in texts if re.search("[Σ∑]|[sS]um|[mM]ean", text))
    if has_sign and any(_ENTRY.search(text) for text in texts):
        return True
    letters = {letter for text in texts for letter in _QUANTIFIED.findall(text)}
    is_quantified = any(re.search(rf"[_\[]\{{?{letter}", text) for letter in letters for text in texts)
    return is_quantified or any(map(_has_symbolic_sum, listed))
