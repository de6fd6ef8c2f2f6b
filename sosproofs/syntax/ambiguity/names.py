"""What a reader may take a variable's name for: a product, a constant, or another variable."""

import re
import unicodedata
from collections.abc import Container, Iterable, Iterator
from itertools import pairwise

from sosproofs.checker.grammar import GREEK, TWINS

# Names are searched for run-together factors up to this length, which keeps the search linear.
MAX_RUN_TOGETHER = 16

# Words and abbreviations that have the shape of a product.
_WORDS = re.compile(
    "lo|hi|acc|add|adj|air|alt|amp|amt|ang|arg|arm|aux|avg|bar|buy|cap|car|cnt|cur|cut|day|deg|dur|fat|gap|gas"
    "|gdp|lag|lam|lat|lhs|mag|max|mid|mph|mul|num|pay|qty|rad|rhs|rms|rpm|run|snr|std|stop|sub|sum|sup|tax|tmp"
    "|val|var|yaw|abs|sgn|tan|cyc|act|ask|atm|cat|cpu|dst|fun|gpu|hat|law|map|mpg|pct|ppm|ram|raw|sat|src"
    "|sun|usd|chip|nut|pin|dry|idx",
    re.I,
)
# Formulas seldom multiply by these letters, and few words do without them.
_WORD_VOWELS = frozenset("eioаеиояы")
_FAMILIAR_PRODUCT = re.compile(r"[a-dx-z]+|[u-z]+|\w?(ab|bc|cd|uv|xy|xz|yz)|(ab|bc|cd|uv|xy|xz|yz)\w")
_LETTER = r"[^\W\d_₀-₉ₐ-ₜᵢ-ᵪⱼ]"
_STEM = re.compile(f"{_LETTER}*")
_INDEXED = rf"{_LETTER}(?:_?[0-9]+|[₀-₉ₐ-ₜᵢ-ᵪⱼ]+|_[ijk](?={_LETTER}_[ijk]|$))"
_INDEXED_RUN = re.compile(rf"(?:{_INDEXED})+(?:{_INDEXED}|{_LETTER})")
_GREEK_RUN = re.compile(
    rf"(?P<first>{GREEK.pattern})(?P<rest>({GREEK.pattern}|{_LETTER}|[a-dx-z]+)(_?[0-9]+)?)"
)
_SUBSCRIPTED = re.compile(rf"(?P<head>{_LETTER}+_[0-9]*)(?P<run>{_LETTER}{{2,}})(?P<index>_?[0-9]+)?")
_WHOLE_SUBSCRIPT = re.compile("[i-n]+|[x-z]+|out|on|off|up|eq|[lu]b")
_APPLIED = re.compile(
    r"(sin|cos|tan|log|ln|sqrt)([0-9]*[a-cnx-zA-Cα-ω]|[0-9]+)|(exp|abs)[x-z]|[ΣΠ][^\W\d_].*"
)
_CONSTANTS = {
    **dict.fromkeys(
        ["pi", "Pi", "PI", "π", "pir"], "is not rational, so state bounds on a variable in its place"
    ),
    **dict.fromkeys(
        ["None", "nan", "NaN", "NAN", "inf", "Inf", "INF", "infty", "infinity", "Infinity", "oo", "zoo"],
        "is not a finite number",
    ),
}

# Proof files refuse only `TWINS`, so that every file that was once valid stays so.
# α, ν, ρ and the like are absent: people use them beside a, v and p on purpose.
_TWINS = TWINS | str.maketrans("ЅІЈУкмтьгпГПФЛфıĸĐ", "SIJYkmtbrnΓΠΦΛφikÐ")


def _is_product(run: str) -> bool:
    """Whether the letters look more like `xy`, `mgh`, `cde` or `abxy` than like a word."""
    if len(run) < 2 or GREEK.fullmatch(run) or _WORDS.fullmatch(run):
        return False
    codes = [ord(letter) for letter in run.lower()]
    if len(run) == 2:
        return run[0] != "Δ"
    if _FAMILIAR_PRODUCT.fullmatch(run) or max(codes) - min(codes) <= len(set(codes)) == len(run):
        return True
    if len(run) == 3:
        return _WORD_VOWELS.isdisjoint(unicodedata.normalize("NFD", run.lower()))
    return sum(after != before + 1 for before, after in pairwise(codes)) <= 1


def stem(name: str) -> str:
    """The letters before any index."""
    return "".join(_STEM.findall(name)[:1])


def _is_whole_subscript(run: str) -> bool:
    return any(pattern.fullmatch(run) for pattern in (_WHOLE_SUBSCRIPT, _WORDS, GREEK))


def _after_subscript(name: str, names: Container[str]) -> list[str]:
    """The coefficient and the variable in `a_nx` or `c_pT`, where a subscript runs into the next letter."""
    match = _SUBSCRIPTED.fullmatch(name)
    if not match or _is_whole_subscript(run := match["run"]):
        return []
    subscript, letter = run[:-1], run[-1]
    first, last = match["head"] + subscript, letter + (match["index"] or "")
    is_variable = letter in "xyzTXYZ" or not letter.isascii() or (letter.isupper() and subscript.islower())
    may_end = len(subscript) == 1 or _is_whole_subscript(subscript) or _FAMILIAR_PRODUCT.fullmatch(run[1:])
    return [first, last] if may_end and (is_variable or first in names or last in names) else []


def apparent_factors(name: str, names: Container[str]) -> list[str]:
    """The factors that the name seems to have by its shape, as `ax_1`, `x1y2` and `alphax` do."""
    if len(name) > MAX_RUN_TOGETHER:
        return []
    if _INDEXED_RUN.fullmatch(name):
        return re.findall(f"{_INDEXED}|{_LETTER}", name)
    letters = stem(name)
    if (match := _GREEK_RUN.fullmatch(name)) and not (_WORDS.fullmatch(letters) or GREEK.fullmatch(letters)):
        return [match["first"], match["rest"]]
    return (
        [*letters[:-1], name[len(letters) - 1 :]] if _is_product(letters) else _after_subscript(name, names)
    )


def factors_among(name: str, names: Container[str]) -> list[str]:
    """Two or more of the names that spell this one, if there are any."""
    spellings: dict[int, list[str]] = {0: []}
    for end in range(1, len(name) + 1 if len(name) <= MAX_RUN_TOGETHER else 0):
        for start in list(spellings):
            if end - start < len(name) and name[start:end] in names:
                spellings.setdefault(end, [*spellings[start], name[start:end]])
    return spellings.get(len(name), [])


def product_doubt(factors: list[str]) -> str:
    return f"is read as one name: write {'*'.join(factors)} for the product" if factors else ""


def doubt(name: str, names: Container[str] = ()) -> str:
    """Why the name, typed without backticks, may not be meant as one variable. Empty if it is clear."""
    plain = unicodedata.normalize("NFKC", name)
    if plain in _CONSTANTS:
        return _CONSTANTS[plain]
    if _APPLIED.fullmatch(plain):
        return "looks like a function, sum or product applied to something, which is not read"
    return product_doubt(apparent_factors(name, names))


def _shapes(name: str) -> set[str]:
    if name.isascii():
        return {name}
    # x₁ is how both x1 and x_1 are shown.
    spellings = name, re.sub("[₀-₉ₐ-ₜᵢ-ᵪⱼ]+", r"_\g<0>", name)
    return {unicodedata.normalize("NFKD", spelling).translate(_TWINS) for spelling in spellings}


def lookalikes(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The pairs of names that differ only in script or typeface, as Latin and Cyrillic x do."""
    seen: dict[str, str] = {}
    for name in sorted(names):
        twins = {seen.setdefault(shape, name) for shape in _shapes(name)}
        yield from ((twin, name) for twin in sorted(twins - {name}))


def lookalike_notice(first: str, second: str) -> str:
    return f"the variables {first[:40]!a} and {second[:40]!a} look alike"
