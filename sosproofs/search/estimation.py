"""The minimum of a polynomial, numerically, and the constants near it that are worth trying to certify."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.blocks import build_blocks
from sosproofs.search.cone import Role
from sosproofs.search.exploration import MAX_POLISHED_VARIABLES, SAME_POINT, SAME_ZERO
from sosproofs.search.extraction import likely_points
from sosproofs.search.landscape import FEASIBILITY, Landscape
from sosproofs.search.levels import fixed_degree, schedule
from sosproofs.search.optimum import Optimum, best_constant, lower_candidates, recognised
from sosproofs.search.polishing import Lagrange
from sosproofs.search.polynomials import Point, approximate, exact, magnitude
from sosproofs.search.problem import Problem
from sosproofs.search.rational_points import simple_fraction
from sosproofs.search.symmetry import Group

MAX_LEVELS = 6
STARTS = 12
# A local minimum this far out is a descent that ran away.
RUNAWAY = 1e8
# Errors in a minimum's value, relative to the size of the terms: once polished, and as a descent leaves it.
POLISHED_ERROR = fmpq(1, 10**40)
DESCENT_ERROR = fmpq(1, 10**10)
MINIMISER_DENOMINATORS = (1, 10, 10**2, 10**4, 10**6, 10**12)


@dataclass(frozen=True)
class Minimum:
    """A local minimum. Its value has an error of about `precision·size`."""

    value: fmpq
    point: Point
    size: fmpq
    precision: fmpq


class Estimate:
    """The minimum, numerically: from below by relaxations, and from above by descents that they start."""

    def __init__(self, problem: Problem, offset: fmpq, deadline: Deadline) -> None:
        """The problem's claim is the polynomial less `offset`."""
        self.problem, self.offset, self.deadline = problem, offset, deadline
        self.landscape, self.random = Landscape(problem), np.random.default_rng(0)
        self.minima: list[Minimum] = []
        self.relaxed: Optimum | None = None
        self._places: list[Array] = []

    @property
    def least(self) -> Minimum | None:
        return min(
            self.minima, key=lambda minimum: minimum.value + minimum.size * minimum.precision, default=None
        )

    def _value(self, normalised: fmpq) -> fmpq:
        return normalised * self.problem.claim.scale + self.offset

    def descend(self, starts: Iterable[Array]) -> None:
        for start in starts:
            place = self.landscape.local_minimum(start, self.deadline)
            _, (size,), (breach,) = self.landscape.survey(place[None, :])
            if not (breach <= FEASIBILITY and np.abs(place).max() < RUNAWAY):
                continue
            if any(np.abs(place - known).max() < SAME_POINT for known in self._places):
                continue
            self._places.append(place)
            point, converged = tuple(map(exact, place)), False
            if len(place) <= MAX_POLISHED_VARIABLES:
                polished = Lagrange(self.landscape, place).polish(self.deadline)
                if np.abs(np.array([approximate(x) for x in polished.point]) - place).max() < SAME_ZERO:
                    point, converged = polished
            value, unit = self.problem.f(*point), magnitude(self.problem.f) * self.problem.claim.scale
            precision = POLISHED_ERROR if converged else DESCENT_ERROR
            self.minima.append(Minimum(self._value(value), point, exact(1 + size) * unit, precision))

    def relax(self, limit: int | None) -> None:
        problem = self.problem
        levels = (
            schedule(problem, denominators=False)[:MAX_LEVELS]
            if limit is None
            else fixed_degree(problem, limit)
        )
        for level in levels:
            blocks, quotient = build_blocks(problem, level, Group.trivial(problem), self.deadline)
            squares = [block for block in blocks if block.role is Role.SQUARES]
            found = best_constant(squares, quotient, problem.f, problem.ring.constant(1), self.deadline)
            if found is None:
                continue
            found = found._replace(value=self._value(found.value), error=found.error * problem.claim.scale)
            if self.relaxed is None or found.value > self.relaxed.value:
                self.relaxed = found
            if problem.variables:
                self.descend(likely_points(found.cone, found.moments, problem.variables, STARTS, self.random))
            if (least := self.least) is not None and least.value <= found.value + found.error:
                return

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
        for minimum in self.minima:
            if minimum.value > least.value + minimum.size * DESCENT_ERROR:
                continue
            for limit in MINIMISER_DENOMINATORS:
                point = tuple(simple_fraction(x, limit) for x in minimum.point)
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
