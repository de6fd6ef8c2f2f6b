"""`lower_bound`: the best constant below an objective that can be certified."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point, magnitude, numerics
from sosproofs.exact.recognition import decimal_below, lower_candidates, recognised
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ZERO, Expr, constant
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.model import Optimum
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.scaling import balanced, centred
from sosproofs.relaxation.structure.levels import fixed_degree, schedule
from sosproofs.results.base import Refutation, Undecided
from sosproofs.results.sentences import refutation
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.sdp.threads import one_thread
from sosproofs.search.estimation import DESCENT_ERROR, STARTS, Estimate
from sosproofs.search.formulas.driver import decide_sentence
from sosproofs.search.points.descents import SAME_POINT
from sosproofs.search.points.rational import simple_neighbours
from sosproofs.search.points.terms import TermMinima
from sosproofs.search.prove import DEFAULT_TIMEOUT, decide, read_degree, read_timeout
from sosproofs.search.questions import reading_within
from sosproofs.search.strategy import CONTRADICTION
from sosproofs.syntax.printing import number_text, printable
from sosproofs.syntax.reading import read_objective, require_plain
from sosproofs.syntax.symbolic import Symbols, rational

MAX_LEVELS = 6
MAX_CANDIDATES = 12
# No one stage may use more of the time that is left, so that a weaker bound can still be certified.
TIME_SHARE = 0.35
# Against the size of the terms: a bound this far below the least value seen is not the minimum.
LOOSE = fmpq(1, 10**4)
MAX_POINT_DIGITS = 5
UNBOUNDED = "The {} seems unbounded below; if it is not, bound the variables."
OUT_OF_TIME = "The time ran out. Raise timeout."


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
        return printable(
            "\n".join(filter(None, [f"Lower bound {value}{points}", self.reason, repr(self.theorem)]))
        )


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


class _Bounding:
    """The search for a bound, which keeps the best one certified so far. Its steps raise `OutOfTime`."""

    def __init__(self, problem: Problem, symbols: Symbols, limit: int | None, deadline: Deadline) -> None:
        self.expression, self.given = problem.claim.expression, problem.statement.given
        self.symbols, self.limit, self.deadline = symbols, limit, deadline
        self.estimate = Estimate(*_shifted(problem), deadline)
        self.relaxations: list[tuple[Optimum, int]] = []
        self.is_cut_short = False
        self.tried: set[tuple[fmpq, int | None]] = set()
        self.best: tuple[Theorem, fmpq] | None = None
        self.reason = UNBOUNDED.format("polynomial")

    def _decide(self, claim: Relation, limit: int | None, share: float) -> Theorem | None:
        self.deadline.check()
        answer = decide(Statement(claim, self.given), self.symbols, limit, self.deadline.share(share))
        if isinstance(answer, Theorem):
            return answer
        if isinstance(answer, Refutation):
            self.estimate.deadline = self.deadline
            self.estimate.descend_from(answer.coordinates)
        elif claim is not CONTRADICTION:
            self.reason = (
                answer.reason if isinstance(answer, Undecided) else "No bound has a proof of that degree."
            )
        return None

    def _certify(
        self, candidates: Callable[[], Iterable[fmpq]], limit: int | None, count: int = MAX_CANDIDATES
    ) -> None:
        """Improve on the best bound with the greatest candidate that has a proof. A refutation adds some."""
        for _ in range(count):
            values = [value for value in candidates() if (value, limit) not in self.tried]
            values = [value for value in values if self.best is None or value > self.best[1]]
            if not values:
                return
            self.tried.add((values[0], limit))
            share = 1 if len(values) == 1 and (self.best or not self.relaxations) else TIME_SHARE
            if theorem := self._decide(Relation(self.expression, ">=", constant(values[0])), limit, share):
                self.best = theorem, values[0]
                return

    def _climb(self) -> None:
        """Solve relaxations until one is tight, and leave time to certify one of them."""
        estimate, limit = self.estimate, self.limit
        problem = estimate.problem
        for level in schedule(problem, False)[:MAX_LEVELS] if limit is None else fixed_degree(problem, limit):
            estimate.deadline = self.deadline.share(TIME_SHARE)
            if (found := estimate.relax(level)) is not None:
                self.relaxations.append((found, level.degree))
            if estimate.is_tight:
                return

    def run(self) -> None:
        estimate = self.estimate
        estimate.deadline = self.deadline.share(TIME_SHARE)
        with suppress(OutOfTime), numerics():
            estimate.descend_at_random(STARTS // 2)
        try:
            with numerics():
                self._climb()
        except OutOfTime:
            self.reason, self.is_cut_short = OUT_OF_TIME, True
        except TooLarge as error:
            self.reason = f"The SDP is too large: {error}."
        if (
            self.given
            and not estimate.minima
            and (absurd := self._decide(CONTRADICTION, self.limit, TIME_SHARE))
        ):
            self.best = absurd, fmpq(0)
            return
        best_first = partial(estimate.candidates, self.limit is not None)
        self._certify(best_first, self.limit, MAX_CANDIDATES if estimate.is_tight else 1)
        if self.best is None:
            # A relaxation's own bound is weaker, but its proof takes no longer than the relaxation did.
            for found, degree in self.relaxations[::-1]:
                self._certify(partial(lower_candidates, found.value, found.error), degree)
            self._certify(best_first, self.limit)


class _TermBounding:
    """The search for a bound in the whole language: descents propose constants, and `prove` decides them."""

    def __init__(self, objective: Expr, sentence: Sentence, symbols: Symbols, deadline: Deadline) -> None:
        self.objective, self.sentence, self.symbols, self.deadline = objective, sentence, symbols, deadline
        self.minima = TermMinima(objective, sentence)

    def _claiming(self, operator: str, value: fmpq) -> Sentence:
        return replace(self.sentence, claim=Relation(self.objective, operator, constant(value)))

    def _candidates(self) -> list[fmpq]:
        """Best first. A descent towards an infimum stops well short of it, so rough fractions count too."""
        if not self.minima.places:
            return [fmpq(0)]
        least = exact(self.minima.places[0].value)
        error = (1 + abs(least)) * DESCENT_ERROR
        fractions = {recognised(least, error * loosening) for loosening in (1, 10**2, 10**4, 10**6)}
        near = {x for x in fractions if x is not None and x <= least + error * 10**4}
        decimals = (decimal_below(least - error, error * loosening) for loosening in (10**3, 10**5, 10**7))
        return sorted(near.union(decimals), reverse=True)

    def _attains(self, value: fmpq, point: dict[str, fmpq]) -> bool:
        with suppress(InvalidProof, TooLarge):
            return refutation(self._claiming(">", value), point).status == "refuted"
        return False

    def _minimisers(self, value: fmpq) -> list[dict[str, Any]]:
        names, places = self.minima.names, self.minima.places
        lowest = [p.point for p in places if p.value - places[0].value <= SAME_POINT * (1 + abs(p.value))]
        attaining: dict[Point, None] = {}
        with suppress(OutOfTime):
            for place in lowest[:STARTS]:
                self.deadline.check()
                nearby = dict.fromkeys(islice(simple_neighbours(tuple(map(exact, place))), MAX_POINT_DIGITS))
                attaining |= dict.fromkeys(
                    islice((p for p in nearby if self._attains(value, dict(zip(names, p)))), 1)
                )
        rows = [map(rational, point) for point in sorted(attaining)] or [
            map(sympy.Float, p) for p in lowest[:1] if names
        ]
        return [dict(zip(names, row)) for row in rows]

    def _proved(self, theorem: Theorem, value: fmpq) -> Bound:
        if theorem.vacuous:
            return Bound(sympy.oo, theorem)
        symbols = dict(zip(theorem.names, theorem.variables))
        points = [{symbols[name]: x for name, x in point.items()} for point in self._minimisers(value)]
        return Bound(rational(value), theorem, points)

    def bound(self) -> Bound:
        with suppress(OutOfTime), numerics():
            self.minima.descend_at_random(STARTS, self.deadline.share(TIME_SHARE))
        reason, tried = UNBOUNDED.format("objective"), set[fmpq]()
        for _ in range(MAX_CANDIDATES):
            values = [x for x in self._candidates() if x not in tried]
            if not values or self.deadline.remaining <= 0:
                break
            tried.add(values[0])
            allowance = self.deadline.share(1 if len(values) == 1 else 1 / 2)
            answer = decide_sentence(self._claiming(">=", values[0]), self.symbols, allowance)
            if isinstance(answer, Theorem):
                return self._proved(answer, values[0])
            if isinstance(answer, Undecided):
                reason = answer.reason
            elif isinstance(answer, Refutation):
                with suppress(OutOfTime), numerics():
                    point = dict(zip(answer.names, map(float, answer.point.values())))
                    self.minima.descend_from(point, self.deadline.share(TIME_SHARE))
        return Bound(reason=reason if self.deadline.remaining > 0 else OUT_OF_TIME)


@one_thread()
def lower_bound(
    polynomial: Any, given: Any = (), degree: int | None = None, timeout: float | None = DEFAULT_TIMEOUT
) -> Bound:
    """A rational `value` with a `theorem` that `polynomial >= value` wherever `given` holds.

    Without `degree`, the objective and the hypotheses may use the whole language of `prove`.
    The value is the exact minimum when that is a simple rational and a certificate is found, and
    otherwise a short decimal below it. `degree` and `timeout` are as for `prove`. If the time runs out,
    or a relaxation is too large, the result is the best bound certified until then.
    """
    deadline, limit = read_timeout(timeout), read_degree(degree)
    symbols: Symbols = {}
    try:
        with reading_within(timeout):
            expression, sentence = read_objective(polynomial, given, symbols)
        if sentence.plain is None and limit is None:
            return _TermBounding(expression, sentence, symbols, deadline).bound()
        hypotheses = require_plain(sentence, "a bound of a fixed degree").given
        with deadline.enforced():
            problem = Problem.of(Statement(Relation(expression, ">=", ZERO), hypotheses))
            if problem.excess:
                return Bound(reason=f"The SDP is too large: {problem.excess}.")
            search = _Bounding(problem, symbols, limit, deadline)
    except TimeoutError:
        return Bound(reason=OUT_OF_TIME)
    try:
        with deadline.enforced():
            search.run()
    except OutOfTime:
        search.reason, search.is_cut_short = OUT_OF_TIME, True
    if search.best is None:
        return Bound(reason=search.reason)
    bound, least = _bound(*search.best, search.estimate), search.estimate.least
    if search.is_cut_short and least is not None and search.best[1] < least.value - least.size * LOOSE:
        return replace(bound, reason="The search was cut short, so a longer timeout may give a better bound.")
    return bound
