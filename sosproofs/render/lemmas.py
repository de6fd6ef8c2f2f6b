"""What is said about a lemma of one size: its statement in the letters of the notes, and what they mean."""

from __future__ import annotations

from collections.abc import Sequence
from decimal import Context, Inexact
from typing import TYPE_CHECKING

from flint import fmpq

from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import EQUALS, TIMES, Formula, Token, Writer
from sosproofs.render.prose import Block, Narrator, Sentence, _commas
from sosproofs.results.base import Answer
from sosproofs.results.theorem import Theorem

if TYPE_CHECKING:
    from sosproofs.lemmas.lemma import Lemma
    from sosproofs.lemmas.letters import Reading

# A constant that is longer than this as a fraction is shown to so many digits.
DIGITS = 7

_RAISED = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_BY_SQUARES = {" <= ": Token("term", " ≼ ", r" \preceq "), " >= ": Token("term", " ≽ ", r" \succeq ")}
_ABOUT = Token("term", " ≈ ", r" \approx ")


def _on_paper(token: Token) -> Token:
    if token.kind == "power":
        return Token("term", token.text.translate(_RAISED), f"^{{{token.text}}}")
    return Token("term", "", r"\,") if token is TIMES else token


def _written(relation: Relation) -> Formula:
    return list(map(_on_paper, Writer(None).relation(relation)))


def _constant(name: str, value: fmpq) -> Formula:
    if value.height_bits() <= 4 * DIGITS and len(str(value)) <= DIGITS:
        return [Token("name", name), EQUALS, *Writer(None).number(value)]
    context = Context(DIGITS)
    decimal = f"{context.divide(int(value.p), int(value.q)):g}"
    digits, _, exponent = decimal.partition("e")
    layout = digits + (rf" \cdot 10^{{{int(exponent)}}}" if exponent else "")
    return [Token("name", name), _ABOUT if context.flags[Inexact] else EQUALS, Token("term", decimal, layout)]


def in_letters(readings: Sequence[Reading]) -> list[Block]:
    """The statements as one chain, in which each claim begins with the side that the last one ended with."""
    chain = _written(readings[0].statement.claim)
    for reading in readings[1:]:
        link = _written(reading.statement.claim)
        chain += link[next(place for place, token in enumerate(link) if token.text in _BY_SQUARES) :]
    given = dict.fromkeys(relation for reading in readings for relation in reading.statement.given)
    meanings = {name: meaning for reading in readings for name, meaning in reading.meanings.items()}
    numbers = {name: value for reading in readings for name, value in reading.numbers.items()}
    blocks: list[Block] = [Sentence([[_BY_SQUARES.get(token.text, token) for token in chain]], "proved:")]
    blocks += [Sentence(_commas(list(map(_written, given))), "given:")] * bool(given)
    blocks.append(Sentence([], "where:"))
    blocks += [
        Sentence([[Token("name", name)], f" = {meaning}"], is_indented=True)
        for name, meaning in sorted(meanings.items(), key=lambda item: (item[0][0], len(item[0]), item[0]))
    ]
    constants = _commas([_constant(name, value) for name, value in numbers.items()])
    return blocks + [Sentence(constants, is_indented=True)] * bool(constants)


def _certified(degree: int, owner: str = "") -> list[Block]:
    said = f"degree {degree}, no denominator; see {owner}.claim and {owner}.outline() for the polynomials"
    return [Sentence([said], "proof:")]


def bounds_account(lower: Lemma, upper: Lemma) -> list[Block]:
    readings, degree = list(filter(None, (lower.reading, upper.reading))), max(lower.degree, upper.degree)
    return in_letters(readings) + _certified(degree, ".upper")


class LemmaNarrator(Narrator):
    """An abridged account has the letters alone. A full one goes on to the polynomials."""

    def __init__(self, width: int | None, reading: Reading) -> None:
        super().__init__(Writer(width))
        self.reading = reading

    def heading(self, result: Answer) -> list[Block]:
        if self.is_abridged:
            return in_letters([self.reading])
        lists = {"in full": [result.statement.claim], "given": result.statement.given}
        return [*in_letters([self.reading]), *self.statement(lists, result.names)]

    def evidence(self, result: Answer) -> list[Block]:
        if self.is_abridged and isinstance(result, Theorem):
            return _certified(result.degree)
        return super().evidence(result)
