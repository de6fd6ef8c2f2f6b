"""Text that parses, but that its author or a reader could take another way, given the other variables."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Set
from typing import Any

from flint import fmpq

from sosproofs.kernel.budget import spend
from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.formulas import relations
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Statement
from sosproofs.syntax.ambiguity.names import (
    doubt,
    factors_among,
    lookalike_notice,
    lookalikes,
    product_doubt,
    stem,
)
from sosproofs.syntax.ambiguity.pasted import refuse_pasted
from sosproofs.syntax.terms import TermParser
from sosproofs.syntax.tokens import SIGNS, Tokens, name_of

_SCIENTIFIC = re.compile(rf"([0-9.]+)([eE])([{SIGNS}]?)[0-9]+")
_FUNCTION_LETTER = re.compile("[hpquvwφψA-ZΦΨ]|phi|psi")
_EULER = fmpq(2718281828, 10**9)


def refuse_lookalikes(names: Set[str], known: Set[str] = frozenset()) -> None:
    """Raise if one of the names looks like another, or like one of the variables that are already `known`."""
    for pair in lookalikes({*names, *known}):
        if not all(name in known for name in pair):
            raise ValueError(
                f"{lookalike_notice(*pair)}, as {pair[1][:40]}: if they are one variable, spell them the "
                "same, and otherwise rename one"
            )


def refuse_ambiguous_numbers(texts: Iterable[Tokens], names: Collection[str]) -> None:
    """`2e+1` and `3e2` are numbers, unless there are variables such as e or e1 to confuse them with."""
    stems = {(name[0], len(name) == 1) for name in names if re.fullmatch("[eE][0-9]*", name)}
    for tokens in texts if stems else ():
        for index, word in enumerate(tokens.words):
            # Nobody writes a coefficient of one, so 1e-3 is clear.
            match = _SCIENTIFIC.fullmatch(word)
            if match and match[1] != "1" and (match[2], bool(match[3])) in stems:
                tokens.fail(f"{word[:40]!r} may be a number or a product: write * or 10^", index)


def _applied(texts: list[Tokens], names: Set[str]) -> set[str]:
    """The names that only ever stand before a bracket, unless they look like coefficients."""
    applied, plain = Counter[str](), set[str]()
    for tokens in texts if any("(" in tokens.kinds for tokens in texts) else ():
        for word, gap, following in zip(tokens.words, tokens.gaps[1:], tokens.kinds[1:]):
            if following == "(" and not gap and not word.startswith("`"):
                applied[name_of(word)] += 1
            else:
                plain.add(word)
    plain = set(map(name_of, plain))

    def is_function(name: str) -> bool:
        is_in_row = len(name) == 1 and not plain.isdisjoint([chr(ord(name) - 1), chr(ord(name) + 1)])
        is_likely = applied[name] > 1 or bool(_FUNCTION_LETTER.fullmatch(stem(name)))
        return stem(name) in ("f", "g", "Γ", "ζ") or (is_likely and not is_in_row)

    return set(filter(is_function, (applied.keys() & names) - plain))


def _doubts(texts: list[Tokens], names: Set[str], declared: Set[str]) -> dict[str, str]:
    """For each name that needs backticks here, the reason."""
    doubts = {}
    for name in names:
        spend(0)
        reason = "" if name in declared else doubt(name, names)
        if reason := product_doubt(factors_among(name, names)) or reason:
            doubts[name] = reason
    for name in _applied(texts, names - declared):
        doubts.setdefault(
            name, "only ever stands before a bracket, as a function does: write * for a product"
        )
    if "x10" in names and not {"x9", "x1"} & names:
        joined = "\n".join(tokens.text for tokens in texts)
        if re.search(r"[0-9] ?x10(\^|\*\*|[⁰-⁹¹²³])", joined):
            doubts["x10"] = "is read as one name: write *10 for a power of ten"
    return doubts


def refuse_ambiguous(texts: list[Tokens], names: Set[str], declared: Set[str]) -> None:
    """Raise if typed text is unclear among these variables.

    Backticks make a name clear. So does being `declared` a variable elsewhere, unless others spell it.
    """
    refuse_ambiguous_numbers(texts, names)
    refuse_pasted(texts, names - declared)
    doubts = _doubts(texts, names, declared)
    for tokens in texts if doubts else ():
        for index, word in enumerate(tokens.words):
            # The braces of a_{2n} show where its subscript ends.
            name = word if word[1:3] == "_{" or word.startswith("`") else name_of(word)
            if name in doubts and tokens.kinds[index] == "name":
                tokens.fail(f"{word} {doubts[name]}; if it is a variable, write `{name}`", index)


def refuse_unclear_products(texts: Collection[TermParser], names: Set[str], declared: Set[str]) -> None:
    """Raise unless each product such as LaTeX's `ab` is no variable, and has factors that stand alone."""
    alone = set(declared)
    for text in texts if any(text.run_together for text in texts) else ():
        joined = set().union(*text.run_together)
        alone.update(name_of(word) for index, word in enumerate(text.words) if index not in joined)
    for text in texts:
        for places in text.run_together:
            factors = [name_of(text.words[index]) for index in places]
            if (name := "".join(factors)) in names or name in declared or not alone.issuperset(factors):
                remedy = f"write {'*'.join(factors)} for the product; if it is a variable, write `{name}`"
                text.fail(f"{name} may be one name or a product: {remedy}", places.start)


def _is_introduced(name: str, sentence: Sentence) -> bool:
    """Whether the statement treats the letter as no one would a constant: in a row, bounded or defined."""
    if not sentence.names.isdisjoint([chr(ord(name) - 1), chr(ord(name) + 1)]):
        return True
    for relation in relations(sentence.given):
        names = Sentence(relation, (), sentence.terms).names
        is_defined = relation.is_equality and relation.left.name == name
        if name in names and (is_defined or len(names) == 1 or name in "iI"):
            return True
    return False


def _rests_on_value(name: str, statement: Statement, point: Mapping[str, fmpq]) -> bool:
    """Whether the counterexample may fail once the letter is the constant of that name."""
    claim = statement.claim
    if name in "iI":
        # With the imaginary unit, only a polynomial that is even in it has a sign.
        generic = {other: fmpq(2 * place + 3, 7) for place, other in enumerate(point)}
        mirrored = generic | {name: -generic[name]}
        return bool(evaluate(claim.polynomial, generic) == evaluate(claim.polynomial, mirrored))
    moved = {**point, name: _EULER}
    return claim.holds_at(moved) or not all(relation.holds_at(moved) for relation in statement.given)


def refuse_varied_constants(
    texts: Iterable[str], statement: Statement | Sentence, point: Mapping[str, Any], declared: Collection[str]
) -> None:
    """Raise if a counterexample gives a value of its own to a typed e or i that may be meant as the constant.

    These letters are too common as variables to refuse on sight, and a proof for every e covers Euler's.
    """
    if not (letters := (point.keys() & set("eEiI")).difference(declared)):
        return
    sentence = Sentence.of(statement)
    exact = sentence.plain if all(isinstance(value, fmpq | int) for value in point.values()) else None
    doubted = {
        name
        for name in letters
        if not _is_introduced(name, sentence) and (exact is None or _rests_on_value(name, exact, point))
    }
    for tokens in map(Tokens, texts if doubted else ()):
        for index, word in enumerate(tokens.words):
            if word in doubted:
                constant = "the imaginary unit" if word in "iI" else "Euler's number"
                tokens.fail(
                    f"{word} may be meant as {constant}, which is not rational, and the claim fails if it is "
                    f"any real number; if it is a variable, write `{word}`",
                    index,
                )
