"""Descents treat every hypothesis as closed, so they can end at a point that the statement excludes."""

from collections.abc import Mapping

from flint import fmpq

from sosproofs.exact.numbers import exact
from sosproofs.exact.towers import approximated
from sosproofs.kernel.expression import ZERO, evaluate
from sosproofs.kernel.formulas import Formula, signed_parts
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation

# A point is shown to this many digits, and must not look excluded then.
SHOWN_DIGITS = 8
# Against the size of its sides: a closed relation that fails by less is met up to rounding.
SLACK = fmpq(1, 10**6)


def _is_met(formula: Formula, wanted: bool, values: dict[str, fmpq]) -> bool:
    if not isinstance(formula, Relation):
        needs_all, parts = signed_parts(formula)
        met = (_is_met(part, value == wanted, values) for part, value in parts)
        return all(met) if needs_all == wanted else any(met)
    if formula.holds_at(values) == wanted:
        return True
    left, right = evaluate(formula.left, values), evaluate(formula.right, values)
    is_closed = formula.is_strict != wanted
    return is_closed and abs(left - right) <= SLACK * (1 + abs(left) + abs(right))


def is_excluded(sentence: Sentence, point: Mapping[str, float]) -> bool:
    """Whether an approximate point breaks a strict hypothesis, a `!=` or a domain condition."""
    formulas = (*sentence.given, *sentence.conditions)
    doubted = [formula for formula in formulas if not isinstance(formula, Relation) or formula.is_strict]
    shown = {name: float(f"{value:.{SHOWN_DIGITS}g}") for name, value in point.items()}
    for place in (point, shown) if doubted else ():
        near = approximated({name: exact(value) for name, value in place.items()})
        for term in sentence.terms:
            near.define(term, ZERO)
        if not all(_is_met(formula, True, near.values) for formula in doubted):
            return True
    return False
