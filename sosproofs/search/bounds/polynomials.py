"""Bounding a polynomial: relaxations and descents propose constants, and the best is certified."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import magnitude, numerics
from sosproofs.exact.recognition import decimal_below, lower_candidates
from sosproofs.kernel.errors import InvalidProof, TooLarge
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
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime, solving_with
from sosproofs.sdp.threads import one_thread
from sosproofs.search.bounds.objective import (
    CUT_SHORT,
    MAX_CANDIDATES,
    MIN_MOMENT_DEGREE,
    OUT_OF_TIME,
    TIME_SHARE,
    Objective,
    mixture,
)
from sosproofs.search.estimation import LOOSE, STARTS, Estimate, Relaxed
from sosproofs.search.prove import decide, read_timeout
from sosproofs.search.strategy import CONTRADICTION
from sosproofs.search.structured.sizes import MAX_GENERAL_VARIABLES
from sosproofs.syntax.symbolic import Symbols, rational

MAX_LEVELS = 6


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


class PolynomialBounding:
    """The search for a bound, which keeps the best one certified so far. Its steps raise `OutOfTime`."""

    def __init__(
        self, objective: Objective, problem: Problem, symbols: Symbols, limit: int | None, deadline: Deadline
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
        levels = (
            islice(schedule(problem, False), MAX_LEVELS) if limit is None else fixed_degree(problem, limit)
        )
        for level in levels:
            estimate.deadline = self.deadline.share(TIME_SHARE)
            if (found := estimate.relax(level)) is not None:
                self.relaxations.append(found)
            if estimate.is_tight:
                return

    def run(self) -> None:
        estimate = self.estimate
        estimate.deadline = self.deadline.share(TIME_SHARE)
        is_small = len(estimate.problem.names) <= MAX_GENERAL_VARIABLES
        with suppress(OutOfTime), numerics():
            estimate.descend_at_random(STARTS // 2 if is_small else 0)
        try:
            with numerics():
                self._climb()
        except OutOfTime:
            self.reason, self.is_cut_short = OUT_OF_TIME, True
        except TooLarge as error:
            self.reason = f"The SDP is too large: {error}."
            if not (self.relaxations or estimate.places or is_small):
                return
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
        estimate, problem = self.estimate, self.estimate.problem
        if bound.theorem is None or not bound.theorem.names:
            return None
        value = fmpq(bound.value.p, bound.value.q) * (-1 if bound.is_upper else 1)
        degrees = [found.level.degree for found in self.relaxations] or [d + d % 2 for d in problem.degrees]
        degree = max(MIN_MOMENT_DEGREE, *degrees) if self.limit is None else self.limit
        estimate.deadline = read_timeout(timeout)
        with solving_with(solver):
            relaxed = self._whole(degree)
        falls_short = relaxed is None or relaxed.optimum.value + relaxed.optimum.error < value
        if falls_short and (least := estimate.least) and least.value - value <= least.size * LOOSE:
            return mixture(bound, degree)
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
            return replace(bound, reason=CUT_SHORT)
        return bound
