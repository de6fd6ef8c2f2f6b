"""The minimum of a polynomial, numerically, and the constants near it that are worth trying to certify."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point, Polynomial, floats, magnitude, numerics
from sosproofs.exact.recognition import lower_candidates, recognised
from sosproofs.relaxation.cone import Cone, Role
from sosproofs.relaxation.model import Affine, Constraint, Model, Optimum, Unbounded
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.structure.blocks import build_blocks
from sosproofs.relaxation.structure.levels import Level
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.sdp.program import Array
from sosproofs.search.points.descents import (
    MAX_DEGENERATE_MINIMA,
    MAX_POLISHED_VARIABLES,
    SAME_ZERO,
    Descents,
)
from sosproofs.search.points.local import FEASIBILITY
from sosproofs.search.points.newton import DAMPED_ROUNDS, Lagrange
from sosproofs.search.points.rational import simple_neighbours
from sosproofs.search.points.starts import likely_points

STARTS = 12
# Where variables take only a few values, this many draws are rounded to them, and the best are improved.
ROUNDINGS = 200
IMPROVED_ROUNDINGS = 3
# A descent that stops this far out, at no stationary point, ran away.
RUNAWAY = 1e8
# Errors in a minimum's value, relative to the size of the terms: once polished, and as a descent leaves it.
POLISHED_ERROR = fmpq(1, 10**40)
DESCENT_ERROR = fmpq(1, 10**10)
# Against the size of the terms: a bound this far below the least value seen is not the minimum.
LOOSE = fmpq(1, 10**4)


@dataclass(frozen=True)
class Minimum:
    """A local minimum. Its value has an error of about `precision·size`."""

    value: fmpq
    point: Point
    size: fmpq
    precision: fmpq


@dataclass(frozen=True)
class Relaxed:
    """A level's model, whose one unknown is the bound, and its optimum."""

    level: Level
    model: Model
    optimum: Optimum


class Estimate(Descents):
    """The minimum, numerically: from below by relaxations, and from above by descents that they start."""

    def __init__(self, problem: Problem, offset: fmpq, deadline: Deadline) -> None:
        """The problem's claim is the polynomial less `offset`."""
        super().__init__(problem, deadline)
        self.offset = offset
        self.minima: list[Minimum] = []
        self.relaxed: Optimum | None = None
        self._degenerate = 0

    @property
    def least(self) -> Minimum | None:
        return min(
            self.minima, key=lambda minimum: minimum.value + minimum.size * minimum.precision, default=None
        )

    def _value(self, normalised: fmpq) -> fmpq:
        return normalised * self.problem.claim.scale + self.offset

    def descend_from(self, point: Mapping[str, fmpq]) -> None:
        with numerics():
            self.descend([floats(self.problem.working_point(point))])

    def _round(self, draws: Array) -> None:
        """Where every variable is discrete, exchanges take the place of descents."""
        ranked = self.discrete.ranked(np.unique(self.discrete.nearest(draws), axis=0))
        if self.discrete.is_complete:
            self.record(self.discrete.improved(point, self.deadline) for point in ranked[:IMPROVED_ROUNDINGS])
        else:
            self.descend(ranked[:IMPROVED_ROUNDINGS])

    def descend_at_random(self, count: int) -> None:
        if self.discrete.is_complete and count:
            draws = self.discrete.nearest(self.local.random_starts(count, self.random))
            self.record(self.discrete.ranked(draws)[:1])
        else:
            super().descend_at_random(count)

    def descend_near(self, cone: Cone, moments: Array, count: int) -> None:
        if self.discrete.domains:
            self._round(likely_points(cone, moments, self.problem.variables, ROUNDINGS, self.random))
        if not self.discrete.is_complete:
            super().descend_near(cone, moments, count)

    def examine(self, place: Array, value: float, size: float) -> None:
        point, converged = tuple(map(exact, place)), False
        if len(place) <= MAX_POLISHED_VARIABLES:
            lagrange = Lagrange(self.local, place)
            sharper, converged = lagrange.polish(self.deadline)
            if not converged and self._degenerate < MAX_DEGENERATE_MINIMA:
                self._degenerate += 1
                trail = list(lagrange.damped_newton(self.deadline))
                if len(trail) == DAMPED_ROUNDS and max(map(abs, trail[-1])) < exact(RUNAWAY):
                    sharper, converged = trail[-1], True
            # Newton's method may leave the feasible set, or end at a saddle.
            moved = floats(sharper)
            (after,), (moved_size,), (breach,) = self.local.evaluate(moved[None, :])
            if breach <= FEASIBILITY and after <= value + FEASIBILITY * size:
                point, place, size = sharper, moved, moved_size
            else:
                converged = False
        if converged or np.abs(place).max() < RUNAWAY:
            unit = magnitude(self.problem.f) * self.problem.claim.scale
            precision = POLISHED_ERROR if converged else DESCENT_ERROR
            self.minima.append(
                Minimum(self._value(self.problem.f(*point)), point, exact(1 + size) * unit, precision)
            )

    @property
    def polynomial(self) -> Polynomial:
        """What is to be bounded, in the working variables."""
        return self.problem.f * self.problem.claim.scale + self.offset

    def solve(self, level: Level) -> Relaxed | None:
        """The relaxation of this level, if it has a bound."""
        problem = self.problem
        blocks, quotient = build_blocks(problem, level, Group.trivial(problem), self.deadline)
        squares = [block for block in blocks if block.role is Role.SQUARES]
        surplus = Affine(self.polynomial, {"bound": problem.ring.constant(-1)})
        model = Model([Constraint(surplus, squares, quotient)], {"bound": fmpq(1)}, self.deadline)
        with suppress(Unbounded):
            if (optimum := model.optimum()) is not None:
                return Relaxed(level, model, optimum)
        return None

    def relax(self, level: Level) -> Relaxed | None:
        """The same, after which descents start from its pseudo-expectation."""
        if (found := self.solve(level)) is None:
            return None
        if self.relaxed is None or found.optimum.value > self.relaxed.value:
            self.relaxed = found.optimum
        with suppress(OutOfTime):
            (moments,) = found.optimum.moments
            self.descend_near(moments.cone, moments.values, STARTS)
        return found

    @property
    def is_tight(self) -> bool:
        """Whether a relaxation has reached the least value seen."""
        least, relaxed = self.least, self.relaxed
        return least is not None and relaxed is not None and least.value <= relaxed.value + relaxed.error

    def candidates(self, reachable_only: bool) -> list[fmpq]:
        """Constants that may be provable, best first. `reachable_only` drops those beyond the relaxations."""
        found: set[fmpq] = set()
        if (least := self.least) is not None:
            found.update(lower_candidates(least.value, least.size * DESCENT_ERROR))
            if (fraction := recognised(least.value, least.size * least.precision)) is not None:
                found.add(fraction)
        if (relaxed := self.relaxed) is not None:
            found.update(lower_candidates(relaxed.value, relaxed.error))
            found = {value for value in found if not reachable_only or value <= relaxed.value + relaxed.error}
        return sorted(found, reverse=True)

    def minimisers(self, bound: fmpq) -> tuple[list[Point], bool]:
        """The points where the least value was seen, and whether they are rational and attain the bound."""
        if (least := self.least) is None:
            return [], False
        problem = self.problem
        attaining: dict[Point, None] = {}
        nearby: list[Point] = []
        is_close = least.value - bound <= least.size * LOOSE
        for minimum in self.minima:
            # Of the points at which descents stalled, only the lowest is known to be near a minimiser.
            if minimum is not least and abs(minimum.value - least.value) > minimum.size * POLISHED_ERROR:
                continue
            for point in dict.fromkeys(simple_neighbours(minimum.point)) if is_close else ():
                named = problem.user_point(point)
                if self._value(problem.f(*point)) == bound and all(
                    r.holds_at(named) for r in problem.statement.given
                ):
                    attaining[point] = None
                    break
            if all(
                max(abs(approximate(x - y)) for x, y in zip(minimum.point, p)) > SAME_ZERO for p in nearby
            ):
                nearby.append(minimum.point)
        return sorted(attaining or nearby), bool(attaining)
