"""Choosing the kernel's denominator rule that fits the evidence at hand."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from random import Random
from typing import Any

from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, Expr, evaluate, unscaled
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, match
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.reading import read_polynomial, read_variable
from sosproofs.syntax.tokens import asks_for_squares

TRIAL_POINTS = 200


def require_squares(claim: Any, fact: Fact) -> None:
    if fact.uses_denominator and asks_for_squares(claim):
        raise InvalidProof(
            "≼ and ≽ claim a proof without a denominator, but this one divides: write <= or >="
        )


def read_point(point: Mapping[Any, Any]) -> dict[str, fmpq]:
    """Rational coordinates by name, from a map of symbols or names to numbers."""
    coordinates = {}
    for key, value in point.items():
        name = read_variable(key, {}).name
        number, rest = unscaled(read_polynomial(value, {}))
        if not name or rest is not ONE:
            raise ValueError(f"a point maps variables to numbers, not {key} to {value}")
        coordinates[name] = number
    return coordinates


def _trial_points(names: list[str]) -> Iterator[dict[str, fmpq]]:
    yield from (dict.fromkeys(names, fmpq(value)) for value in (1, 0))
    generator = Random(0)
    for trial in range(TRIAL_POINTS):
        lowest = -9 * (trial % 2)
        yield {name: fmpq(generator.randint(lowest, 9), generator.randint(1, 9)) for name in names}


def _feasible_point(multiple: Fact, denominator: Fact) -> dict[str, fmpq]:
    assumed = [*multiple.polynomial_hypotheses, *denominator.polynomial_hypotheses]
    if any(hypothesis.polynomial.degree > 1 for hypothesis in assumed):
        raise InvalidProof(
            "dividing by q proves nothing where q = 0, and continuity needs affine hypotheses: divide by "
            "a theorem q >= c with c > 0, or pass on_zeros (the claim given q == 0) or power"
        )
    polynomials = [hypothesis.polynomial for hypothesis in assumed]
    for point in _trial_points(ordered_names([denominator.polynomial, *polynomials])):
        values = ((evaluate(polynomial, point), is_equality) for polynomial, is_equality in assumed)
        feasible = all(value == 0 if is_equality else value >= 0 for value, is_equality in values)
        if feasible and evaluate(denominator.polynomial, point):
            return point
    raise InvalidProof(
        "dividing by q proves nothing where q = 0, and no point was found that meets the hypotheses "
        "with q != 0: pass one as point, or pass on_zeros (the claim given q == 0) or power"
    )


def by_floor_or_continuity(
    quotient: Expr, multiple: Fact, denominator: Fact, claim: Relation, point: Mapping[str, fmpq] | None
) -> Fact:
    """Divide by q, whose `claim` is `q >= c` with a constant c > 0, or else `q >= 0` and a feasible point."""
    floor, rest = unscaled(claim.right if claim.operator == ">=" else claim.left)
    if rest is ONE and floor > 0:
        return rules.divide_positive(quotient, multiple, denominator, floor)
    if point is None:
        point = _feasible_point(multiple, denominator)
    return rules.divide_continuity(quotient, multiple, denominator, point)


def by_cases(
    multiple: Fact, divisor: Fact, on_zeros: Fact, given: Sequence[Relation]
) -> tuple[Fact, list[Relation]]:
    """Divide by q, given the claim where q = 0. Also return the rest of what `on_zeros` is `given`."""
    used = [assumed.polynomial for assumed in on_zeros.polynomial_hypotheses if assumed.is_equality]
    stated = [relation.polynomial for relation in given if relation.is_equality]
    vanishing = match([*used, *stated], [divisor.polynomial])
    if vanishing and (written := next(iter(vanishing))) is not divisor.polynomial:
        divisor = rules.ring(divisor, written)
    others = [r for r in given if not (r.is_equality and r.polynomial in vanishing)]
    return rules.divide_cases(multiple, divisor, on_zeros), others
