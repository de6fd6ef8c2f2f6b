"""`lower_bound` and `upper_bound`: the best constant beside an objective that can be certified."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point, magnitude, numerics
from sosproofs.exact.recognition import decimal_below, lower_candidates, recognised
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import Expr, constant
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.derivation import Deriver, restated
from sosproofs.relaxation.model import CLOSER
from sosproofs.relaxation.moments import user_moments
from sosproofs.relaxation.problem import Problem, Side
from sosproofs.relaxation.scaling import balanced, centred
from sosproofs.relaxation.structure.levels import fixed_degree, schedule, widest
from sosproofs.results.base import Refutation, Undecided
from sosproofs.results.optima import Bound
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.results.sentences import refutation, sentence_of
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime, solving_with
from sosproofs.sdp.threads import one_thread
from sosproofs.search.estimation import DESCENT_ERROR, LOOSE, STARTS, Estimate, Relaxed
from sosproofs.search.formulas.driver import decide_sentence
from sosproofs.search.points.descents import SAME_POINT
from sosproofs.search.points.exclusion import is_excluded
from sosproofs.search.points.rational import simple_neighbours
from sosproofs.search.points.terms import TermMinima
from sosproofs.search.prove import DEFAULT_TIMEOUT, decide, read_degree, read_timeout
from sosproofs.search.questions import reading_within
from sosproofs.search.strategy import CONTRADICTION
from sosproofs.syntax.reading import read_objective, require_plain
from sosproofs.syntax.symbolic import Symbols, rational

MAX_LEVELS = 6
MAX_CANDIDATES = 12
# No one stage may use more of the time that is left, so that a weaker bound can still be certified.
TIME_SHARE = 0.35
MAX_POINT_DIGITS = 5
# The least that has a mean and a covariance.
MIN_MOMENT_DEGREE = 2
OUT_OF_TIME = "The time ran out. Raise timeout."


def _is_admitted(sentence: Sentence, point: dict[str, Any]) -> bool:
    """A rational point has been checked exactly."""
    is_checked = all(x.is_Rational for x in point.values())
    return is_checked or not is_excluded(sentence, {name: float(x) for name, x in point.items()})


@dataclass(frozen=True)
class _Objective:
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


def _shifted(problem: Problem) -> tuple[Problem, fmpq]:
    """The problem `polynomial − offset ≥ 0`, with a constant term of typical size, as a bound will add."""
    claim = problem.claim

    def less(offset: fmpq) -> Problem:
        return replace(problem, claim=Side.of(claim.expression - offset, problem.f * claim.scale - offset))

    def at_origin(other: Problem) -> fmpq:
        return other.f(*[fmpq(0)] * len(other.names)) * other.claim.scale

    # The constant term says nothing about scale, so the units are chosen without it.
    offset = at_origin(problem)
    frame = balanced(centred(less(offset)))
    varying = frame.f * frame.claim.scale - at_origin(frame)
    offset += at_origin(frame) - magnitude(varying)
    return less(offset).moved(frame.origin, frame.units), offset


def _mixture(bound: Bound, degree: int) -> PseudoExpectation | None:
    """The average over the minimisers, which is optimal in every degree where the bound is the minimum."""
    with suppress(TooLarge):
        for variables in map(list, bound.minimizers[:1]):
            rows = [list(map(float, point.values())) for point in bound.minimizers]
            return PseudoExpectation.from_points(variables, rows, degree, [1.0] * len(rows))
    return None


class _Bounding:
    """The search for a bound, which keeps the best one certified so far. Its steps raise `OutOfTime`."""

    def __init__(
        self, objective: _Objective, problem: Problem, symbols: Symbols, limit: int | None, deadline: Deadline
    ) -> None:
        self.objective, self.given = objective, problem.statement.given
        self.symbols, self.limit, self.deadline = symbols, limit, deadline
        self.estimate = Estimate(*_shifted(problem), deadline)
        self.relaxations: list[Relaxed] = []
        self.is_cut_short = False
        self.tried: set[tuple[fmpq, int | None]] = set()
        self.best: tuple[Theorem, fmpq] | None = None
        self.reason = objective.unbounded

    def _round(self, relaxed: Relaxed) -> bool:
        """Certify the relaxation's bound with its own solution, which works where it is regular."""
        model, optimum = relaxed.model, relaxed.optimum
        model.deadline = self.deadline.share(TIME_SHARE)
        for goal in (optimum.close_goal, decimal_below(optimum.value - optimum.error, optimum.error)):
            with suppress(OutOfTime, TooLarge, InvalidProof), numerics():
                if (certificate := model.rounded(optimum, goal)) is not None:
                    statement = Statement(self.objective.at_least(goal), self.given)
                    deriver = Deriver(self.estimate.problem, model.constraints[0].quotient.span)
                    fact = deriver.total(certificate.terms[0], self.estimate.polynomial - goal)
                    self.best = (
                        Theorem(statement, restated(fact, statement.claim.polynomial), self.symbols),
                        goal,
                    )
                    return True
        return False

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
            if theorem := self._decide(self.objective.at_least(values[0]), limit, share):
                self.best = theorem, values[0]
                return

    def _climb(self) -> None:
        """Solve relaxations until one is tight, and leave time to certify one of them."""
        estimate, limit = self.estimate, self.limit
        problem = estimate.problem
        for level in schedule(problem, False)[:MAX_LEVELS] if limit is None else fixed_degree(problem, limit):
            estimate.deadline = self.deadline.share(TIME_SHARE)
            if (found := estimate.relax(level)) is not None:
                self.relaxations.append(found)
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
        strongest = max(self.relaxations, key=lambda relaxed: relaxed.optimum.value, default=None)
        if self.limit is not None and strongest and not estimate.is_tight and self._round(strongest):
            # The solver is then known to be accurate, so only a fraction this near can be the optimum.
            value, near = strongest.optimum.value, strongest.optimum.error / CLOSER
            self._certify(lambda: [x for x in best_first() if abs(x - value) <= near], self.limit)
            return
        self._certify(best_first, self.limit, MAX_CANDIDATES if estimate.is_tight else 1)
        if self.best is None:
            # A relaxation's own bound is weaker, but its proof takes no longer than the relaxation did.
            for relaxed in self.relaxations[::-1]:
                optimum = relaxed.optimum
                if self.best is None:
                    self._round(relaxed)
                self._certify(partial(lower_candidates, optimum.value, optimum.error), relaxed.level.degree)
            self._certify(best_first, self.limit)

    def _whole(self, degree: int) -> Relaxed | None:
        """The relaxation with all the moments of this degree and all their conditions."""
        problem = self.estimate.problem
        level = widest(problem, degree)
        # Only without hypotheses does a level leave monomials out.
        solved = (found for found in self.relaxations if found.level == level and (problem.g or problem.e))
        with suppress(OutOfTime, TooLarge), numerics():
            return next(solved, None) or self.estimate.solve(replace(level, complete=True))
        return None

    @one_thread()
    def pseudo_expectation(
        self, bound: Bound, timeout: float | None, solver: Any
    ) -> PseudoExpectation | None:
        estimate, problem, value = self.estimate, self.estimate.problem, self.best[1] if self.best else 0
        if bound.theorem is None or not bound.theorem.names:
            return None
        degrees = [found.level.degree for found in self.relaxations] or [d + d % 2 for d in problem.degrees]
        degree = max(MIN_MOMENT_DEGREE, *degrees) if self.limit is None else self.limit
        estimate.deadline = read_timeout(timeout)
        with solving_with(solver):
            relaxed = self._whole(degree)
        falls_short = relaxed is None or relaxed.optimum.value + relaxed.optimum.error < value
        if falls_short and (least := estimate.least) and least.value - value <= least.size * LOOSE:
            return _mixture(bound, degree)
        if relaxed is not None:
            with suppress(TooLarge):
                moments = user_moments(relaxed.optimum.moments[0], problem, degree)
                return PseudoExpectation(bound.theorem.variables, moments, degree)
        return None

    def bound(self) -> Bound:
        try:
            with self.deadline.enforced():
                self.run()
        except OutOfTime:
            self.reason, self.is_cut_short = OUT_OF_TIME, True
        if self.best is None:
            return self.objective.undecided(self.reason)
        (theorem, value), problem, least = self.best, self.estimate.problem, self.estimate.least
        points, attained = self.estimate.minimisers(value)
        convert = rational if attained else lambda x: sympy.Float(approximate(x))
        named = [{name: convert(x) for name, x in problem.user_point(point).items()} for point in points]
        bound = self.objective.bound(theorem, value, named, least.value if least else None)
        if self.is_cut_short and least is not None and value < least.value - least.size * LOOSE:
            return replace(
                bound, reason="The search was cut short, so a longer timeout may give a better bound."
            )
        return bound


class _TermBounding:
    """The search for a bound in the whole language: descents propose constants, and `prove` decides them."""

    def __init__(
        self, objective: _Objective, sentence: Sentence, symbols: Symbols, deadline: Deadline
    ) -> None:
        self.objective, self.sentence, self.symbols, self.deadline = objective, sentence, symbols, deadline
        self.minima = TermMinima(objective.minimised, sentence)

    def _claiming(self, value: fmpq, is_strict: bool = False) -> Sentence:
        return replace(self.sentence, claim=self.objective.at_least(value, is_strict))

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
            return refutation(self._claiming(value, is_strict=True), point).status == "refuted"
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
        least = exact(self.minima.places[0].value) if self.minima.places else None
        bound = self.objective.bound(theorem, value, self._minimisers(value), least)
        if bound.gap is None or bound.gap > approximate((1 + abs(value)) * LOOSE):
            return bound
        return replace(bound, relaxation=partial(_mixture, bound, MIN_MOMENT_DEGREE))

    def bound(self) -> Bound:
        with suppress(OutOfTime), numerics():
            self.minima.descend_at_random(STARTS, self.deadline.share(TIME_SHARE))
        reason, tried = self.objective.unbounded, set[fmpq]()
        for _ in range(MAX_CANDIDATES):
            values = [x for x in self._candidates() if x not in tried]
            if not values or self.deadline.remaining <= 0:
                break
            tried.add(values[0])
            allowance = self.deadline.share(1 if len(values) == 1 else 1 / 2)
            answer = decide_sentence(self._claiming(values[0]), self.symbols, allowance)
            if isinstance(answer, Theorem):
                return self._proved(answer, values[0])
            if isinstance(answer, Undecided):
                reason = answer.reason
            elif isinstance(answer, Refutation):
                with suppress(OutOfTime), numerics():
                    point = dict(zip(answer.names, map(float, answer.point.values())))
                    self.minima.descend_from(point, self.deadline.share(TIME_SHARE))
        return self.objective.undecided(reason if self.deadline.remaining > 0 else OUT_OF_TIME)


@one_thread()
def _bound(written: Any, given: Any, degree: Any, timeout: Any, solver: Any, is_upper: bool) -> Bound:
    deadline, limit = read_timeout(timeout), read_degree(degree)
    symbols: Symbols = {}
    with solving_with(solver):
        try:
            with reading_within(timeout):
                expression, sentence = read_objective(written, given, symbols)
            objective = _Objective(expression, is_upper)
            if sentence.plain is None and limit is None:
                return _TermBounding(objective, sentence, symbols, deadline).bound()
            hypotheses = require_plain(sentence, "a bound of a fixed degree").given
            with deadline.enforced():
                problem = Problem.of(Statement(objective.at_least(fmpq(0)), hypotheses))
                if problem.excess:
                    return objective.undecided(f"The SDP is too large: {problem.excess}.")
                search = _Bounding(objective, problem, symbols, limit, deadline)
        except TimeoutError:
            return Bound(reason=OUT_OF_TIME, is_upper=is_upper)
        bound = search.bound()
    if bound and bound.value.is_finite:
        return replace(bound, relaxation=partial(search.pseudo_expectation, bound, timeout, solver))
    return bound


def lower_bound(
    polynomial: Any,
    given: Any = (),
    degree: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    solver: str | None = None,
) -> Bound:
    """A rational `value` with a `theorem` that `polynomial >= value` wherever `given` holds.

    Without `degree`, the objective and the hypotheses may use the whole language of `prove`.
    The value is the exact minimum when that is a simple rational and a certificate is found, and
    otherwise a short decimal below it. `degree`, `timeout` and `solver` are as for `prove`. If the time
    runs out, or a relaxation is too large, the result is the best bound certified until then.
    """
    return _bound(polynomial, given, degree, timeout, solver, is_upper=False)


def upper_bound(
    polynomial: Any,
    given: Any = (),
    degree: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    solver: str | None = None,
) -> Bound:
    """The mirror of `lower_bound`: its `theorem` is `polynomial <= value`."""
    return _bound(polynomial, given, degree, timeout, solver, is_upper=True)
