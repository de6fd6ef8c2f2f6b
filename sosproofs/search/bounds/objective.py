"""An objective and the bounds that are made of it, with the limits that both searches keep to."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import sympy
from flint import fmpq

from sosproofs.exact.numbers import approximate
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, constant
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation
from sosproofs.results.optima import Bound
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.results.sentences import sentence_of
from sosproofs.results.theorem import Theorem
from sosproofs.search.points.exclusion import is_excluded
from sosproofs.syntax.symbolic import rational

MAX_CANDIDATES = 12
# No one stage may use more of the time that is left, so that a weaker bound can still be certified.
TIME_SHARE = 0.35
# The least that has a mean and a covariance.
MIN_MOMENT_DEGREE = 2
OUT_OF_TIME = "The time ran out. Raise timeout."
CUT_SHORT = "The search was cut short, so a longer timeout may give a better bound."


def _is_admitted(sentence: Sentence, point: dict[str, Any]) -> bool:
    """A rational point has been checked exactly."""
    is_checked = all(x.is_Rational for x in point.values())
    return is_checked or not is_excluded(sentence, {name: float(x) for name, x in point.items()})


@dataclass(frozen=True)
class Objective:
    """What the user wrote. The search bounds it from below, or its negative if the bound `is_upper`."""

    written: Expr
    is_upper: bool

    @property
    def minimised(self) -> Expr:
        return -self.written if self.is_upper else self.written

    @property
    def unbounded(self) -> str:
        side = "above" if self.is_upper else "below"
        return f"The objective seems unbounded {side}; if it is not, bound the variables."

    def at_least(self, value: fmpq, is_strict: bool = False) -> Relation:
        """That the minimised function is at least this, said of the written one."""
        operator, side = ("<", -value) if self.is_upper else (">", value)
        return Relation(self.written, operator + "=" * (not is_strict), constant(side))

    def undecided(self, reason: str) -> Bound:
        return Bound(reason=reason, is_upper=self.is_upper)

    def bound(self, theorem: Theorem, value: fmpq, points: list[dict[str, Any]], least: fmpq | None) -> Bound:
        """`least` is the least value seen, and `points` are where."""
        sign = -1 if self.is_upper else 1
        if theorem.vacuous:
            return Bound(sign * sympy.oo, theorem, is_upper=self.is_upper)
        sentence = sentence_of(theorem)
        if points and not (points := [point for point in points if _is_admitted(sentence, point)]):
            least = None
        named = [{x: point[name] for name, x in zip(theorem.names, theorem.variables)} for point in points]
        bound = Bound(rational(sign * value), theorem, named, is_upper=self.is_upper)
        gap = None if least is None else 0.0 if bound.attained else max(0.0, approximate(least - value))
        return replace(bound, gap=gap)


def mixture(bound: Bound, degree: int) -> PseudoExpectation | None:
    """The average over the minimisers, which is optimal in every degree where the bound is the minimum."""
    with suppress(TooLarge):
        for variables in map(list, bound.minimizers[:1]):
            rows = [list(map(float, point.values())) for point in bound.minimizers]
            return PseudoExpectation.from_points(variables, rows, degree, [1.0] * len(rows))
    return None
