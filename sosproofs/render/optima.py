"""What is said about a bound or a synthesis, before the account of each of its theorems."""

from collections.abc import Iterator, Mapping
from decimal import Context
from typing import Any

from flint import fmpq

from sosproofs.collector import collecting_rarely
from sosproofs.kernel.expression import variable
from sosproofs.render.formulas import EQUALS, NEGATIVE, Formula, Token, Writer, ends
from sosproofs.render.prose import ITEMS, WIDTH, Block, Sentence, Words
from sosproofs.render.sentences import narrator_for
from sosproofs.results.base import Answer
from sosproofs.results.optima import Bound, Found, Synthesis

MAX_POINTS = 4
# A fraction with a longer denominator is easier to read as a decimal, if that is exact in so many places.
MAX_PLAIN_DENOMINATOR = 1_000
DECIMAL_PLACES = 20


def _decimal(text: str) -> Formula:
    return [NEGATIVE] * text.startswith("-") + [Token("number", text.lstrip("-"))]


def _number(value: Any, write: Writer) -> Words:
    if not value.is_Rational:
        text = f"{float(value):.8g}"
        return [text.replace("inf", "infinity") if "e" in text or "inf" in text else _decimal(text)]
    limit = 10**DECIMAL_PLACES
    if value.q > MAX_PLAIN_DENOMINATOR and limit % value.q == 0 and abs(value.p) < limit:
        return [_decimal(f"{Context(prec=2 * DECIMAL_PLACES).divide(value.p, value.q):f}")]
    return [write.number(fmpq(value.p, value.q))]


def _assignments(values: Mapping[Any, Any], write: Writer, limit: int) -> Words:
    words: Words = []
    for item in ends(list(values.items()), limit):
        if item is None:
            words += [", ", "..."]
            continue
        (number,) = _number(item[1], write)
        name = [*write.polynomial(variable(str(getattr(item[0], "name", item[0])))), EQUALS]
        words += [", ", name, number] if isinstance(number, str) else [", ", name + number]
    return words[1:]


def _bound(bound: Bound, write: Writer) -> Iterator[Sentence]:
    yield Sentence(_number(bound.value, write), "upper bound:" if bound.is_upper else "lower bound:")
    label = "attained at:" if bound.attained else "best point seen:"
    for point in filter(None, bound.minimizers[:MAX_POINTS]):
        yield Sentence(_assignments(point, write, len(point) if write.width is None else ITEMS), label)
    if bound.gap is not None and not bound.attained:
        yield Sentence([f"{bound.gap:.3g}, to the best value seen"], "gap:")


def _synthesis(synthesis: Synthesis, write: Writer) -> Iterator[Sentence]:
    yield Sentence(_assignments(synthesis.values, write, len(synthesis.values)), "found:")
    if synthesis.gap:
        yield Sentence([f"about {synthesis.gap:.1g} at most, to the relaxation's optimum"], "gap:")


def findings(result: Found, width: int | None) -> Iterator[Block]:
    if not result:
        yield Sentence(["no bound was certified. " * isinstance(result, Bound) + result.reason], "undecided:")
        return
    if isinstance(result, Bound):
        yield from _bound(result, Writer(width))
    elif isinstance(result, Synthesis):
        yield from _synthesis(result, Writer(width))
    if result.reason:
        yield Sentence([result.reason], "note:")


@collecting_rarely()
def account(result: Answer | Found) -> list[Block]:
    """The verdict, the statement and the evidence, abridged where they are long."""
    if isinstance(result, Found):
        return [
            *findings(result, WIDTH),
            *(block for theorem in result.theorems for block in account(theorem)),
        ]
    narrator = narrator_for(result, WIDTH)
    return [*narrator.heading(result), *narrator.evidence(result)]
