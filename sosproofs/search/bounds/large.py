"""Bounding a large polynomial: the routes give the bound, and descents show how good it is."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from math import inf
from typing import Any

import sympy
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.recognition import decimal_below, recognised
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import evaluate, variable_names
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.optima import Bound
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.bounds.objective import CUT_SHORT, OUT_OF_TIME, TIME_SHARE, Objective, mixture
from sosproofs.search.points.sparse_descent import STATIONARY
from sosproofs.search.progress import report
from sosproofs.search.prove import decide
from sosproofs.search.strategy import CONTRADICTION
from sosproofs.search.structured.driver import Bounds
from sosproofs.search.structured.glance import at_a_glance
from sosproofs.search.structured.question import TIGHT, Certified, Question
from sosproofs.syntax.symbolic import Symbols, rational

# Relative to a bound, less any constant that dwarfs the other terms, the last digit that is kept.
LAST_DIGIT = fmpq(1, 10**10)
# Relative to a bound, the error up to which it is taken for a fraction.
EXACTLY = fmpq(1, 10**30)
# A gap is measured against the least value seen, or against its terms divided by this.
TERMS_PER_VALUE = 1_000
# The share of the time for checking a bound when a weaker one is in hand.
CHECKING_SHARE = 0.7
# The last bound in hand may be checked this late.
GRACE_SECONDS = 1.0
# The seconds that the general search gets to make a close bound exact.
EXACTING_SECONDS = 5.0
MAX_STARTS = 8


@dataclass(frozen=True)
class _Least:
    """The least value seen, the points where, and the size against which a gap is small."""

    value: fmpq
    points: list[dict[str, fmpq]]
    is_exact: bool
    scale: float


class LargeBounding:
    def __init__(
        self,
        objective: Objective,
        given: tuple[Relation, ...],
        symbols: Symbols,
        limit: int | None,
        deadline: Deadline,
    ) -> None:
        self.objective, self.symbols, self.deadline = objective, symbols, deadline
        self.question = Question(objective.minimised, given, limit)
        self.bounds = Bounds(self.question, deadline, -1 if objective.is_upper else 1)
        self.least: _Least | None = None

    def _witnessed(self) -> _Least | None:
        question = self.question
        valued = [(evaluate(question.objective, point), point) for point in question.witnesses]
        if not valued:
            return None
        value = min(value for value, _ in valued)
        zero, one = (evaluate(question.objective, dict.fromkeys(question.names, fmpq(x))) for x in (0, 1))
        scale = min(abs(value), abs(value - zero) + abs(one - zero) or abs(value))
        if self.bounds.best is not None and value == self.bounds.best.value:
            at_bound = (point for other, point in valued if other == value)
            if attaining := [x for x in at_bound if all(relation.holds_at(x) for relation in question.given)]:
                return _Least(value, attaining, True, approximate(scale))
        points = [point for other, point in valued if other - value <= scale * LAST_DIGIT]
        return _Least(value, points, False, approximate(scale))

    def _descended(self) -> _Least | None:
        names, minima = self.question.names, self.question.minima
        if (best := minima.best) is None:
            return None
        points, value = minima.rational_minimisers()
        rows = points or [tuple(map(exact, minimum.point)) for minimum in minima.lowest]
        scale = max(best.scale, best.size / TERMS_PER_VALUE)
        least = best.height if value is None else value
        return _Least(least, [dict(zip(names, row)) for row in rows], bool(points), scale)

    @property
    def _is_close(self) -> bool:
        if self.bounds.best is None or self.least is None:
            return False
        gap = approximate(self.least.value - self.bounds.best.value)
        return self.bounds.best.is_tight or gap <= TIGHT * self.least.scale

    @property
    def _is_settled(self) -> bool:
        """Whether no other method can do noticeably better."""
        if self.bounds.is_unbounded or (self.bounds.best is not None and self.bounds.best.is_final):
            return True
        if self.least is None or self.bounds.best is None or not self._is_close:
            return False
        value, error = self.least.value, exact(self.least.scale * TERMS_PER_VALUE * STATIONARY)
        simple = value if self.least.is_exact or not error else recognised(value, error)
        return simple is None or simple <= self.bounds.best.value

    def _survey(self) -> None:
        """Find the least value that can be seen, as far as it takes to judge the best bound."""

        def is_done() -> bool:
            seen = (self.least, self._descended())
            self.least = min(
                filter(None, seen), key=lambda least: (least.value, not least.is_exact), default=None
            )
            return self._is_close

        with suppress(TooLarge):
            self.least = self._witnessed() or self.least
        if not (self.question.witnesses and self._is_settled):
            self.bounds.descend(0 if self.least else 1, MAX_STARTS, self.deadline.share(TIME_SHARE), is_done)

    def _search(self) -> None:
        bounds = self.bounds
        for route in chain(bounds.unexpanded_routes(), bounds.expanding_routes()):
            before = bounds.best
            bounds.run(route)
            if bounds.best is not before:
                self._survey()
            if self._is_settled:
                return

    def _short(self, value: fmpq) -> fmpq:
        """The value if it is attained or simple, and otherwise a decimal just below it."""
        gap = None if self.least is None else self.least.value - value
        if not value or gap == 0 or recognised(value, abs(value) * EXACTLY) == value:
            return value
        # Digits far finer than the gap to a value that is taken say nothing.
        noise = min(gap / 1000, abs(value) / 1000) if gap is not None and self._is_close else fmpq(0)
        scale = self.least.scale if self.least is not None and self.least.scale else inf
        size = exact(scale) if scale < approximate(abs(value)) else abs(value)
        return decimal_below(value, max(size * LAST_DIGIT, noise))

    def _pseudo_expectation(
        self, found: Certified, bound: Bound, whole: Callable[[Bound], PseudoExpectation | None]
    ) -> Callable[[], PseudoExpectation | None]:
        """The route's own, or else the average over the minimisers, or else that of the whole relaxation."""
        own, written = found.pseudo_expectation, self.question.written_degree
        degree = max(2, written + written % 2) if self.question.degree is None else self.question.degree
        sources: list[Callable[[], PseudoExpectation | None]] = []
        if own is not None and bound.theorem is not None:
            sources.append(partial(own, bound.theorem.variables))
        sources += [partial(mixture, bound, degree)] * self._is_close
        sources += [partial(whole, bound)] * self._is_within_limits
        return partial(_first, sources)

    def _checked(self, found: Certified, whole: Callable[[Bound], PseudoExpectation | None]) -> Bound:
        value, least = self._short(found.value), self.least
        is_attained = least is not None and least.is_exact and least.value == value
        if is_attained:
            for short in at_a_glance(replace(self.question, goal=value), self.deadline):
                found = replace(found, value=value, fact=short.fact, opaque=())
        statement = Statement(self.objective.at_least(value), self.question.given)
        theorem = Theorem(statement, found.weakened(statement.claim.polynomial, value), self.symbols)
        points = [] if least is None else least.points
        if is_attained:
            strict = [relation for relation in statement.given if relation.is_strict]
            points, convert = [x for x in points if all(r.holds_at(x) for r in strict)], rational
        else:
            convert = _inexact
        # A checked bound is not given up for the little that is left to do.
        with Deadline().enforced():
            named = [{name: convert(x) for name, x in point.items()} for point in points]
            bound = self.objective.bound(theorem, value, named, least.value if least and points else None)
            return replace(bound, relaxation=self._pseudo_expectation(found, bound, whole))

    def _best(self, whole: Callable[[Bound], PseudoExpectation | None]) -> Bound | None:
        """The best bound that the kernel accepts in time."""
        report(stage="checking")
        bounds = self.bounds
        while bounds.found:
            try:
                left = self.deadline.remaining
                with Deadline(left * CHECKING_SHARE if bounds.found[1:] else left + GRACE_SECONDS).enforced():
                    return self._checked(bounds.found[0], whole)
            except OutOfTime:
                bounds.is_cut_short = True
            except (InvalidProof, TooLarge) as error:
                bounds.limits += [str(error)] * isinstance(error, TooLarge)
            del bounds.found[0]
        return None

    @property
    def _is_within_limits(self) -> bool:
        with suppress(TooLarge):
            return not self.bounds.excess
        return False

    def _unbounded_or_large(self) -> str:
        """Why there is no bound, if the general search would find none either."""
        bounds, question = self.bounds, self.question
        if question.has_routes and question.names[1:] and not (bounds.is_unbounded or question.is_quick):
            bounds.descend(
                0, MAX_STARTS // 4, self.deadline.share(TIME_SHARE), lambda: bool(question.minima.escapes)
            )
        if bounds.is_unbounded or (question.has_minima and question.minima.escapes):
            return self.objective.unbounded
        if not (excess := bounds.excess):
            return ""
        limits = "; ".join(dict.fromkeys([*bounds.limits, excess]))
        return OUT_OF_TIME if bounds.is_cut_short else f"The SDP is too large: {limits}."

    def _vacuous(self) -> Bound | None:
        """If no feasible point is known, the hypotheses may contradict each other in far fewer variables."""
        question = self.question
        if not question.has_minima or question.minima.best is not None:
            return None
        if not 0 < len(variable_names(question.written[1:])) < len(question.names):
            return None
        report(stage="searching")
        allowance = Deadline(min(EXACTING_SECONDS, self.deadline.remaining * TIME_SHARE))
        with suppress(TooLarge):
            answer = decide(
                Statement(CONTRADICTION, question.given), self.symbols, question.degree, allowance
            )
            if isinstance(answer, Theorem):
                return self.objective.bound(answer, fmpq(0), [], None)
        return None

    def _improved(self, bound: Bound, general: Callable[[Deadline], Bound]) -> Bound:
        """The better of this bound and the general search's, with the better of their points."""
        report(stage="searching")
        seconds = min(self.deadline.remaining, EXACTING_SECONDS if self._is_close else inf)
        with suppress(TooLarge):
            other = general(allowance := Deadline(seconds))
            if other and (gain := self.bounds.sign * (other.value - bound.value)) >= 0:
                if bound.gap is None or bound.attained or other.attained or not other.value.is_finite:
                    return other
                gap = max(0.0, bound.gap - float(gain))
                is_nearer = other.gap is None or gap < other.gap
                return replace(other, minimizers=bound.minimizers, gap=gap) if is_nearer else other
            is_late = other.reason in (OUT_OF_TIME, CUT_SHORT) or allowance.remaining <= seconds * TIME_SHARE
            self.bounds.is_cut_short |= is_late
        return bound

    def bound(
        self, general: Callable[[Deadline], Bound], whole: Callable[[Bound], PseudoExpectation | None]
    ) -> Bound:
        """`general` is the general search, and `whole` makes the optimum of its relaxation for a bound."""
        self._search()
        bound = self._best(whole)
        if (vacuous := self._vacuous()) is not None:
            return vacuous
        if bound is None:
            reason = self._unbounded_or_large()
            return self.objective.undecided(reason) if reason else general(self.deadline)
        is_open = not self._is_settled and self._is_within_limits
        if is_open and (better := self._improved(bound, general)) is not bound:
            return better
        if self._is_close or not (self.bounds.is_cut_short or self.bounds.limits):
            return bound
        return replace(
            bound, reason=" ".join([CUT_SHORT] * self.bounds.is_cut_short + self.bounds.limits_met)
        )


def _inexact(value: fmpq) -> Any:
    return sympy.Float(approximate(value))


def _first(sources: list[Callable[[], PseudoExpectation | None]]) -> PseudoExpectation | None:
    for source in sources:
        with suppress(TooLarge, OutOfTime):
            if (found := source()) is not None:
                return found
    return None
