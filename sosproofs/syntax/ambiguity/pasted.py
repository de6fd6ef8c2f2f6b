"""What comes along when a formula is copied from a page: labels, words, code marks and ±.

Each of these parses as part of the formula, so it is told by how it is set.
"""

import re
from collections.abc import Iterable, Set
from itertools import pairwise
from operator import add

from sosproofs.checker.grammar import GREEK
from sosproofs.syntax.advice import PLUS_MINUS
from sosproofs.syntax.tokens import OPERAND_ENDS, OPERAND_STARTS, SIGNS, Tokens

_LABEL = re.compile(r"[(\[] *([A-Z]{0,2}\.?[0-9]+([.–-][0-9]+)*[a-z]?|[A-Za-z]|[ivx]+|[IVX]+)['′]? *[)\]]")
_REMARK = re.compile(r"[(\[][^\W\d_]{3,}([–-][^\W\d_]{3,})*[)\]]")
_FORMULA = re.compile(r"[<>=≤≥≠⩽⩾≼⪯≽⪰]|[\w)] *(\^ *-?[0-9{]|(\*+|[+·]) *[\w(]|[²³])|[\w)] [-−/] [\w(]|\) ?\(")
_TWO_SIGNS = re.compile(f"[{SIGNS}]{{2}}")
_WORD = re.compile(r"([^\W\d_]{3,})[0-9]*")


def _refuse_labels(tokens: Tokens) -> None:
    """A number or a bracket that stands apart at either end of the text."""
    kinds, gaps, text = tokens.kinds, tokens.gaps, tokens.text.strip()
    complaint = "this may be a label or a factor: leave a label out, and write * for a product"
    if re.match(r"[0-9]+\.\s+[^\s+*/^<>=≤≥]", text):
        tokens.fail(complaint, 0)
    if (label := _LABEL.match(text)) and re.match(r"\s+([\w(\[|√\\`]|[-−]\S)", text[label.end() :]):
        tokens.fail(complaint, 0)
    last = len(kinds) - 2
    if last > 0 and kinds[last] in (")", "]"):
        first = next((index for index in range(last, 0, -1) if kinds[index] in ("(", "[")), 0)
        bracket = "".join(map(add, gaps[first:], tokens.words[first:])).strip()
        is_label = _LABEL.fullmatch(bracket) or _REMARK.fullmatch(bracket)
        if is_label and kinds[first - 2 : first] == ["-", "-"]:
            tokens.fail(complaint, first)
        if first and gaps[first] and kinds[first - 1] in OPERAND_ENDS and ")" not in kinds[first:last]:
            is_apart = gaps[first] != " " and gaps.count(gaps[first]) == 1
            if is_apart or is_label:
                tokens.fail(complaint, first)


def _refuse_plus_minus(tokens: Tokens) -> None:
    """`x+-1` and `x + -1` come from formatting a number. Set any other way, `+-` is typed for ±."""
    kinds, gaps = tokens.kinds, tokens.gaps
    equality = kinds.index("==") if "==" in kinds else len(kinds)
    for index, pair in enumerate(pairwise(kinds)):
        if pair in (("+", "-"), ("-", "+")) and not gaps[index + 1]:
            is_binary = index > 0 and kinds[index - 1] in OPERAND_ENDS
            if not is_binary or gaps[index] or gaps[index + 2] or index > equality:
                tokens.fail(f"this may be ± or one sign: {PLUS_MINUS}, or write -", index)


def _is_set_as_prose(tokens: Tokens, index: int) -> bool:
    kinds, gaps = tokens.kinds, tokens.gaps
    if kinds[index + 1] == "end":
        return bool(index and gaps[index] and kinds[index - 1] in OPERAND_ENDS)
    is_signed = index == 0 and kinds[1] == "-" and not gaps[2]
    return bool(gaps[index + 1] and (is_signed or kinds[index + 1] in OPERAND_STARTS))


def _refuse_words(texts: list[Tokens], names: Set[str]) -> None:
    """A word is a variable only if somewhere an operator, and not just a space, joins it to the formula."""
    words = {name for name in names if (match := _WORD.fullmatch(name)) and not GREEK.fullmatch(match[1])}
    places = [
        (word.strip("`"), tokens, index)
        for tokens in (texts if words else ())
        for index, word in enumerate(tokens.words)
        if word.strip("`") in words
    ]
    for word, tokens, index in places:
        if tokens.words[index] != word or not _is_set_as_prose(tokens, index):
            words.discard(word)
    for word, tokens, index in places:
        if word in words:
            tokens.fail(
                f"the word {word[:40]!r} may be no part of the formula: leave it out, or if it is a "
                "variable that multiplies, write * beside it",
                index,
            )


def _refuse_quoted_formulas(texts: list[Tokens], names: Set[str]) -> None:
    # What stands in brackets is an index or a unit, as in `a_(n+1)`.
    quoted = {f"`{name}`" for name in names if _FORMULA.search(re.sub(r"\([^()]*\)", "()", name))}
    for tokens in texts if quoted else ():
        for index, word in enumerate(tokens.words):
            if word in quoted:
                tokens.fail(
                    "backticks make all this one variable: leave them out round a formula, or for a "
                    "variable of this name, pass a SymPy symbol",
                    index,
                )


def refuse_pasted(texts: Iterable[Tokens], names: Set[str]) -> None:
    """Raise if the texts may hold more than formulas. The `names` are those that only the texts introduce."""
    listed = list(texts)
    for tokens in listed:
        _refuse_labels(tokens)
        if _TWO_SIGNS.search(tokens.text):
            _refuse_plus_minus(tokens)
    _refuse_quoted_formulas(listed, names)
    _refuse_words(listed, names)
