"""`lower_bound`: the best constant below a polynomial that can be certified."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import sympy
from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ZERO, constant
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.language.printing import number_text, printable
from sosproofs.language.reading import read_polynomial, read_statement
from sosproofs.language.results import Refutation, Undecided
from sosproofs.language.symbolic import Symbols, rational
from sosproofs.language.theorem import Theorem
from sosproofs.sdp import OutOfTime
from sosproofs.search.estimation import STARTS, Estimate
from sosproofs.search.polynomials import approximate, magnitude, numerics
from sosproofs.search.problem import Problem
from sosproofs.search.proving import DEFAULT_TIMEOUT, decide, read_degree, read_timeout
from sosproofs.search.scaling import balanced, centred
from sosproofs.search.strategy import CONTRADICTION
from sosproofs.search.threads import one_thread

MAX_CANDIDATES = 12
# No one stage may use more of the time that is left, so that a weaker bound can still be certified.
TIME_SHARE = 0.35


@dataclass(frozen=True, repr=False)
class Bound:
    """`theorem` shows that the polynomial is at least `value`. If none was certified, both are None.

    `minimizers` are points where the least value seen is taken: rational where the bound is attained
    exactly, and otherwise in floating point. With contradictory hypotheses the value is ∞.
    """

    value: Any = None
    theorem: Theorem | None = None
    minimizers: list[dict[Any, Any]] = field(default_factory=list)
    reason: str = ""

    @property
    def status(self) -> str:
        return "undecided" if self.theorem is None else "proved"

    @property
    def attained(self) -> bool:
        """Whether a rational minimiser shows that `value` is exactly the minimum."""
        return any(all(x.is_Rational for x in point.values()) for point in self.minimizers)

    def __bool__(self) -> bool:
        return self.theorem is not None

    def __repr__(self) -> str:
        if self.theorem is None:
            return printable(f"Undecided: no lower bound was certified. {self.reason}")
        where = "attained at" if self.attained else "least value seen at"
        shown = (", ".join(f"{x}: {number_text(at)}" for x, at in p.items()) for p in self.minimizers[:4])
        points = f", {where} {{{'}, {'.join(shown)}}}" if self.minimizers else ""
        value = number_text(self.value) if self.value.is_Rational else "∞"
        return printable(f"Lower bound {value}{points}\n{self.theorem!r}")


def _shifted(problem: Problem) -> tuple[Problem, fmpq]:
    """The problem `polynomial − offset ≥ 0`, with a constant term of typical size, as a bound will add."""
    expression, given = problem.claim.expression, problem.statement.given

    def less(offset: fmpq) -> Problem:
        return Problem.of(Statement(Relation(expression, ">=", constant(offset)), given), problem.names)

    def at_origin(other: Problem) -> fmpq:
        return other.f(*[fmpq(0)] * len(other.names)) * other.claim.scale

    # The constant term says nothing about scale, so the units are chosen without it.
    offset = at_origin(problem)
    frame = balanced(centred(less(offset)))
    varying = frame.f * frame.claim.scale - at_origin(frame)
    offset += at_origin(frame) - magnitude(varying)
    return less(offset).moved(frame.origin, frame.units), offset


def _bound(theorem: Theorem, value: fmpq, estimate: Estimate) -> Bound:
    if theorem.vacuous:
        return Bound(sympy.oo, theorem)
    points, attained = estimate.minimisers(value)
    convert = rational if attained else lambda x: sympy.Float(approximate(x))
    named = [estimate.problem.user_point(point) for point in points]
    minimizers = [
        {symbol: convert(point[name]) for symbol, name in zip(theorem.variables, theorem.names)}
        for point in named
    ]
    return Bound(rational(value), theorem, minimizers)


@one_thread()
def lower_bound(
    polynomial: Any, given: Any = (), degree: int | None = None, timeout: float | None = DEFAULT_TIMEOUT
) -> Bound:
    """A rational `value` with a `theorem` that `polynomial >= value` wherever `given` holds.

    The value is the exact minimum when that is a simple rational and a certificate is found, and
    otherwise a short decimal below it. `degree` and `timeout` are as for `prove`.
    """
    deadline, limit = read_timeout(timeout), read_degree(degree)
    symbols: Symbols = {}
    expression = read_polynomial(polynomial, symbols)
    hypotheses = read_statement(polynomial, given, symbols).given
    if excess := (problem := Problem.of(Statement(Relation(expression, ">=", ZERO), hypotheses))).excess:
        return Bound(reason=f"The SDP is too large: {excess}.")
    problem, offset = _shifted(problem)
    estimate = Estimate(problem, offset, deadline.share(TIME_SHARE))
    reason = "The polynomial seems unbounded below; if it is not, bound the variables."
    with suppress(OutOfTime, TooLarge), numerics():
        estimate.descend(estimate.landscape.random_starts(STARTS // 2, estimate.random))
        estimate.relax(limit)
    estimate.deadline = deadline
    ceiling: fmpq | None = None
    try:
        if hypotheses and not estimate.minima:
            absurd = decide(Statement(CONTRADICTION, hypotheses), symbols, limit, deadline.share(TIME_SHARE))
            if isinstance(absurd, Theorem):
                return Bound(sympy.oo, absurd)
            if isinstance(absurd, Refutation):
                estimate.descend_from(absurd.coordinates)
        for _ in range(MAX_CANDIDATES):
            deadline.check()
            values = [
                value
                for value in estimate.candidates(limit is not None)
                if ceiling is None or value < ceiling
            ]
            if not values:
                break
            ceiling = values[0]
            statement = Statement(Relation(expression, ">=", constant(ceiling)), hypotheses)
            answer = decide(statement, symbols, limit, deadline.share(TIME_SHARE if len(values) > 1 else 1))
            if isinstance(answer, Theorem):
                return _bound(answer, ceiling, estimate)
            if isinstance(answer, Refutation):
                estimate.descend_from(answer.coordinates)
            else:
                reason = (
                    answer.reason if isinstance(answer, Undecided) else "No bound has a proof of that degree."
                )
    except OutOfTime:
        reason = "The time ran out. Raise timeout."
    return Bound(reason=reason)
