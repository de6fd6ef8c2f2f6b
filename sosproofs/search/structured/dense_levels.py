"""The search over relaxations with one large block: which to solve, and for how long."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import Any

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.recognition import recognised
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import evaluate_all
from sosproofs.kernel.psd import MAX_ORDER
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.dense import moments
from sosproofs.relaxation.dense.domain import Domain
from sosproofs.relaxation.dense.levels import DenseLevel
from sosproofs.relaxation.dense.quadratic import QuadraticRelaxation
from sosproofs.relaxation.dense.shifting import Rough, ShiftedRelaxation
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.sdp import Deadline, OutOfTime, Solution, Status
from sosproofs.sdp.program import Array
from sosproofs.sdp.solving import MAX_INTERIOR_VARIABLES
from sosproofs.search.points.sparse_system import SparseSystem
from sosproofs.search.structured.question import TIGHT, Certified, Question

MAX_PRODUCTS = 100_000

# What a step of SCS takes for the cube of a block's order, and for each entry or product's term.
SECONDS_PER_CUBE = 2.5e-10
SECONDS_PER_ENTRY = 4e-8
# What building, rounding and checking take for each of those.
EXACT_SECONDS_PER_ENTRY = 1e-5
# Unless the tolerance is met, the steps are as many as take this share of the time, within these limits.
PATIENT_SHARE, SOLVING_SECONDS = 0.1, (7.0, 300.0)
MIN_STEPS, MAX_STEPS = 150, 10_000
TOLERANCE = 1e-9
# This many give about three digits. For a claim they are tried first, and then ever more.
FIRST_STEPS, STEP_RATIO = 40, 4
# Shares of the time that is left. A level that nobody asked for must be expected to take less than its own.
SOLVING_SHARE, DESCENT_SHARE, FACE_SHARE, LEVEL_SHARE, OPTIONAL_SHARE = 0.6, 0.2, 0.4, 0.85, 0.5

# This many Gaussian draws are rounded. Descents start from the best, as many as have these terms in all.
DRAWS, DESCENT_TERMS, MAX_DESCENTS = 100, 80_000, 3
# A value is taken for a fraction only if that is this much nearer than chance would have it.
CLOSENESS = 100


def _entries(level: DenseLevel) -> int:
    return sum(order**2 for order in level.orders) + 2 * level.products


def _step_seconds(level: DenseLevel) -> float:
    return SECONDS_PER_CUBE * sum(order**3 for order in level.orders) + SECONDS_PER_ENTRY * _entries(level)


def _require_order(order: int, degree: int) -> None:
    if order > MAX_ORDER:
        raise TooLarge(f"at degree {degree}, a block of order {order:,} passes the limit of {MAX_ORDER:,}")


def require_room(level: DenseLevel, steps: int, deadline: Deadline) -> None:
    _require_order(max(level.orders), level.degree)
    if level.products > MAX_PRODUCTS:
        raise TooLarge(f"{level.products:,} products of hypotheses pass the limit of {MAX_PRODUCTS:,}")
    deadline.check(steps * _step_seconds(level) + EXACT_SECONDS_PER_ENTRY * _entries(level))


def solved(
    level: DenseLevel, shifted: ShiftedRelaxation, goal: fmpq | None, deadline: Deadline
) -> tuple[Rough, Solution | None]:
    """One solve for a bound. For a goal, none at first, and then longer ones while it seems within reach."""
    seconds = np.clip(deadline.remaining * PATIENT_SHARE, *SOLVING_SECONDS)
    usual = int(np.clip(seconds / _step_seconds(level), MIN_STEPS, MAX_STEPS))
    stages = [usual] if goal is None else (FIRST_STEPS * STEP_RATIO**k for k in count())
    best, source = shifted.rough(), None
    for steps in stages:
        if goal is not None and (shifted.reaches(best, goal) or steps > 2 * usual):
            break
        spare = deadline.remaining - EXACT_SECONDS_PER_ENTRY * _entries(level)
        solution = shifted.solve(Deadline(spare * SOLVING_SHARE), TOLERANCE, steps)
        if not solution.is_usable:
            break
        rough = shifted.rough(solution)
        gain = rough.bound - best.bound
        best, source = max(best, rough, key=lambda found: found.bound), solution
        if solution.status is Status.SOLVED or (goal is not None and best.bound + gain < approximate(goal)):
            break
    return best, source


@dataclass
class DenseSearch:
    """The relaxations of a problem on a product of ellipsoids, from the cheapest until one is tight."""

    question: Question
    domain: Domain
    deadline: Deadline
    # Whether another search may well do better with a higher degree.
    is_sparse: bool
    best: float = -np.inf
    # A solve fails if the hypotheses are contradictory, and those of higher degrees would too.
    has_failed: bool = False

    @cached_property
    def _objective(self) -> SparseSystem:
        return SparseSystem([self.domain.problem.f], len(self.question.names))

    @cached_property
    def _largest(self) -> float:
        """The largest coefficient but the constant."""
        return approximate(max(abs(value) for monomial, value in self.domain.problem.f.items() if monomial))

    def _rounded(self, mean: Array, root: Array) -> Array:
        """The best point, in u, that Gaussian draws round to. Descents start from it and the next best."""
        domain, noise = self.domain, np.random.default_rng(0).standard_normal((DRAWS, root.shape[1]))
        points = np.unique(domain.nearest(mean + noise @ root.T), axis=0)
        values = np.array([self._objective.values(point)[0] for point in points])
        descents = min(DESCENT_TERMS // len(domain.problem.f), MAX_DESCENTS)
        points = points[np.argsort(values)[: max(descents, np.sum(values == values.min()))]]
        starts = domain.frame.point(points)
        with suppress(OutOfTime):
            self.question.minima.descend(starts, self.deadline.share(DESCENT_SHARE))
        return np.asarray(points[0])

    def _is_tight(self, value: float) -> bool:
        """The gap is measured against how far the objective falls from the centre."""
        least, at_centre = self.question.minima.best, approximate(self.domain.problem.f.get((), fmpq(0)))
        if least is None:
            return False
        return least.value - value <= TIGHT * (abs(least.value - at_centre) + self._largest)

    @property
    def _is_settled(self) -> bool:
        """Whether no level can do much better, or reach the goal."""
        return self.has_failed or self.question.is_refuted or self._is_tight(self.best)

    def _is_final(self, level: DenseLevel, value: fmpq, error: float) -> bool:
        """The general search has more products of hypotheses, and finds small relaxations' exact values."""
        limit, minima = self.question.degree, self.question.minima
        is_tight = self._is_tight(approximate(value))
        is_highest = limit == level.degree or (limit is None and not self.is_sparse)
        is_whole = self.domain.is_plain or level.degree == 2
        if not is_whole or not (is_tight or is_highest):
            return False
        if level.moments > MAX_INTERIOR_VARIABLES:
            return True
        near = exact(max(error, TOLERANCE * self._largest))
        fraction = recognised(value, CLOSENESS * near)
        is_fraction = fraction is not None and abs(fraction - value) <= 3 * near
        return not (is_fraction or (is_tight and minima.rational_minimisers()[0]))

    def _certified(
        self, value: fmpq, fact: Fact, is_final: bool, degree: int, table: Callable[[], moments.Table]
    ) -> Certified:
        def pseudo_expectation(variables: tuple[Any, ...]) -> PseudoExpectation:
            return PseudoExpectation.from_table(variables, table(), degree)

        least = self.question.minima.best
        return Certified(value, fact, is_final, None if least is None else least.point, pseudo_expectation)

    def _quadratic(self, level: DenseLevel) -> Iterator[Certified]:
        """Shor's bound, which is the whole level if that has no products and no other hypotheses."""
        domain, goal, relaxation = self.domain, self.question.goal, QuadraticRelaxation(self.domain)
        _require_order(len(relaxation.basis), 2)
        if (solution := relaxation.solve(self.deadline.share(SOLVING_SHARE))) is None:
            return
        mean, root = relaxation.mean_and_root(solution)
        point, table = self._rounded(mean, root), partial(moments.gaussian_table, domain, mean, root)
        multipliers = relaxation.shifted(solution, goal)
        bound = relaxation.bound(multipliers)
        self.best = approximate(bound)
        self.question.estimates.append(self.best)
        if (goal is None or bound < goal) and self._is_tight(self.best) and relaxation.has_vertices:
            signs = [*np.where(point > 0, 1, -1).tolist(), 1]
            with suppress(InvalidProof, TooLarge):
                tight = relaxation.tight_at(signs)
                yield self._certified(relaxation.bound(tight), relaxation.fact(tight, signs), True, 2, table)
                self.best = np.inf
                return
        if goal is None or bound >= goal:
            is_whole = domain.is_plain and (not level.products or self.question.degree is None)
            is_whole = is_whole or self._is_tight(self.best)
            is_final = is_whole and self._is_final(level, bound, abs(relaxation.value(solution) - self.best))
            yield self._certified(bound, relaxation.fact(multipliers), is_final, 2, table)

    def _attaining(self, shifted: ShiftedRelaxation, rough: Rough) -> tuple[fmpq, Fact] | None:
        """The minimum and its proof, if the relaxation is tight and the minimisers are rational."""
        question, allowance = self.question, self.deadline.share(FACE_SHARE)
        if not self._is_tight(rough.bound):
            return None
        with suppress(InvalidProof, TooLarge, OutOfTime), allowance.enforced():
            points, value = question.minima.rational_minimisers()
            if value is not None and (question.goal is None or value >= question.goal):
                variables = self.domain.problem.variables
                zeros = [tuple(evaluate_all(variables, dict(zip(question.names, x)))) for x in points]
                found = shifted.attaining(rough, zeros)
                return found.bound, found.fact()
        return None

    def _whole(self, level: DenseLevel) -> Certified | None:
        domain, goal, relaxation = self.domain, self.question.goal, level.relaxation()
        shifted = ShiftedRelaxation(relaxation)
        rough, solution = solved(level, shifted, goal, self.deadline)
        if goal is not None and shifted.reaches(rough, goal):
            return Certified(goal, shifted.rounded(rough, goal).fact())
        if solution is None:
            self.has_failed = True
            return None
        values = np.append(1, solution.variables)
        self._rounded(*moments.mean_and_root(moments.centred_table(relaxation, values, 2), len(domain.homes)))
        error = abs(relaxation.value(solution) - rough.bound)
        bound, before = shifted.short_bound(rough, error), self.best
        self.best = max(before, approximate(bound))
        self.question.estimates.append(self.best)

        def table() -> moments.Table:
            valid = moments.valid(domain, relaxation, values)
            return moments.user_table(domain, moments.centred_table(relaxation, valid, level.degree))

        if (optimum := self._attaining(shifted, rough)) is not None:
            return self._certified(*optimum, True, level.degree, table)
        if goal is not None or self.best == before:
            return None
        is_final = self._is_final(level, bound, error + rough.bound - self.best)
        return self._certified(bound, shifted.rounded(rough, bound).fact(), is_final, level.degree, table)

    def bounds(self, degrees: Iterable[int], may_have_bound: bool) -> Iterator[Certified]:
        """Once there may be a bound, a level that was not asked for must leave time over, or is left out."""
        domain, limit = self.domain, self.question.degree
        for degree in degrees:
            level = DenseLevel.of(domain, degree, limit)
            if degree == 2:
                yield from self._quadratic(level)
            if self._is_settled:
                return
            if degree > 2 or level.products or not domain.is_plain:
                has_bound = may_have_bound or self.best > -np.inf
                is_optional = has_bound and limit not in (degree, degree + 1)
                steps, share = (MIN_STEPS, OPTIONAL_SHARE) if is_optional else (FIRST_STEPS, 1)
                try:
                    require_room(level, steps, self.deadline.share(share))
                except (TooLarge, OutOfTime):
                    if is_optional and limit is None:
                        return
                    raise
                # The bound in hand has yet to be checked, and that must not be lost to a better one.
                self.deadline = self.deadline.share(LEVEL_SHARE if has_bound else 1)
                with self.deadline.enforced():
                    found = self._whole(level)
                if found is not None:
                    yield found


def sum_of_squares(level: DenseLevel, deadline: Deadline) -> Fact | None:
    """That a form is nonnegative everywhere, if its bound on the level's sphere is positive."""
    require_room(level, 0, deadline)
    shifted, zero = ShiftedRelaxation(level.relaxation()), fmpq(0)
    rough, _ = solved(level, shifted, zero, deadline)
    if not shifted.reaches(rough, zero):
        return None
    # At the bound zero the sphere's multiplier vanishes, unless the margin is as small as the roundoff.
    fact = shifted.rounded(rough, zero).fact()
    return None if fact.hypotheses else fact
