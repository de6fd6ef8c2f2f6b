"""Text that parses, but that its author or a reader could take another way, given the other variables."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from sosproofs.language.tokens import Tokens

# Names are searched for run-together factors up to this length, which keeps the search linear.
MAX_RUN_TOGETHER = 16

_TWINS = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοАВЕКМНОРСТХаеорсухіјѕ′", "ABEZHIKMNOPTYXoABEKMHOPCTXaeopcyxijs'")
_NOT_NUMBERS = ("None", "nan", "NaN", "inf", "Inf", "infinity", "Infinity", "oo", "zoo")
_SCIENTIFIC = re.compile(r"([0-9.]+)([eE])([-+−]?)[0-9]+")


def refuse_lookalikes(names: Iterable[str]) -> None:
    """Raise if two variables differ only in script or typeface, as Latin and Cyrillic x do."""
    seen: dict[str, str] = {}
    for name in sorted(names):
        twin = seen.setdefault(unicodedata.normalize("NFKC", name).translate(_TWINS), name)
        if twin != name:
            raise ValueError(
                f"the variables {twin[:40]!a} and {name[:40]!a} look alike, as {name[:40]}: "
                "spell them the same, or rename one"
            )


def refuse_ambiguous_numbers(texts: Iterable[str], names: Collection[str]) -> None:
    """`2e+1` and `3e2` are numbers, unless there are variables such as e or e1 to confuse them with."""
    stems = {(name[0], len(name) == 1) for name in names if re.fullmatch("[eE][0-9]*", name)}
    for tokens in map(Tokens, texts if stems else ()):
        for index, word in enumerate(tokens.words):
            # Nobody writes a coefficient of one, so 1e-3 is clear.
            match = _SCIENTIFIC.fullmatch(word)
            if match and match[1] != "1" and (match[2], bool(match[3])) in stems:
                tokens.fail(f"{word[:40]!r} may be a number or a product: write * or 10^", index)


def _factors(word: str, names: Collection[str]) -> list[str]:
    """Two or more names that spell the word, if there are any."""
    spellings: dict[int, list[str]] = {0: []}
    for end in range(1, len(word) + 1):
        for start in list(spellings):
            if end - start < len(word) and word[start:end] in names:
                spellings.setdefault(end, [*spellings[start], word[start:end]])
    return spellings.get(len(word), [])


def refuse_ambiguous(texts: Collection[str], names: Collection[str]) -> None:
    """Raise if typed text is unclear among these variables. Backticks make a name clear."""
    refuse_lookalikes(names)
    refuse_ambiguous_numbers(texts, names)
    doubts = {name: "is not a finite number" for name in _NOT_NUMBERS if name in names}
    for name in names if texts else ():
        if len(name) <= MAX_RUN_TOGETHER and (factors := _factors(name, names)):
            doubts[name] = f"is read as one name: write {'*'.join(factors)} for the product"
    for tokens in map(Tokens, texts if doubts else ()):
        for index, word in enumerate(tokens.words):
            if word in doubts:
                tokens.fail(f"{word} {doubts[word]}; if it is a variable, write `{word}`", index)
