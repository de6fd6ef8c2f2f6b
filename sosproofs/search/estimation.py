"""The minimum of a polynomial, numerically, and the constants near it that are worth trying to certify."""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, decades, exact, simple_fraction
from sosproofs.exact.polynomials import Point, floats, magnitude, numerics
from sosproofs.relaxation.cone import Role
from sosproofs.relaxation.model import Affine, Constraint, Model, Moments, Optimum, Unbounded
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.structure.blocks import build_blocks
from sosproofs.relaxation.structure.levels import Level
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.sdp.program import Array
from sosproofs.search.points.local import FEASIBILITY, LocalProblem
from sosproofs.search.points.minima import (
    MAX_DEGENERATE_MINIMA,
    MAX_POLISHED_VARIABLES,
    SAME_POINT,
    SAME_ZERO,
)
from sosproofs.search.points.newton import DAMPED_ROUNDS, Lagrange
from sosproofs.search.points.rational import simple_neighbours
from sosproofs.search.points.starts import likely_points

STARTS = 12
# A descent that stops this far out, at no stationary point, ran away.
RUNAWAY = 1e8
# Errors in a minimum's value, relative to the size of the terms: once polished, and as a descent leaves it.
POLISHED_ERROR = fmpq(1, 10**40)
DESCENT_ERROR = fmpq(1, 10**10)
# A fraction is taken for the exact value only if one so simple would rarely come this close by chance.
COINCIDENCE = fmpq(1, 20)
MAX_RECOGNISED_DIGITS = 16
LOOSENINGS = (1, 100, 10_000)


def recognised(value: fmpq, error: fmpq) -> fmpq | None:
    """The simple fraction that the value seems to be, whatever its power of ten."""
    if abs(value) <= error:
        return fmpq(0)
    # An exact value may have very many digits, which would only slow the continued fraction.
    value = decimal_below(value, error / 10**MAX_RECOGNISED_DIGITS)
    decade = fmpq(10) ** math.floor(decades(value))
    for unit in (fmpq(1), decade):
        for digits in range(MAX_RECOGNISED_DIGITS):
            fraction = simple_fraction(value / unit, 10**digits)
            if abs(fraction * unit - value) <= error and error * fraction.q**2 < COINCIDENCE * unit:
                return fraction * unit
    return None


def decimal_below(value: fmpq, step: fmpq) -> fmpq:
    """The value, rounded down to a power of ten no finer than `step`."""
    unit = fmpq(10) ** math.ceil(decades(step))
    return (value / unit).floor() * unit


def lower_candidates(value: fmpq, error: fmpq) -> Iterator[fmpq]:
    """Constants to try to certify: simple fractions near the value, and short decimals below it."""
    # The solver sometimes does worse than its estimate, so a very simple fraction may lie further off.
    fractions = {recognised(value, error * loosening) for loosening in LOOSENINGS[:2]}
    decimals = {decimal_below(value - error, error * loosening) for loosening in LOOSENINGS}
    yield from sorted(decimals | {fraction for fraction in fractions if fraction is not None}, reverse=True)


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
        self.local, self.random = LocalProblem(problem), np.random.default_rng(0)
        self.minima: list[Minimum] = []
        self.relaxed: Optimum | None = None
        self._places: list[Array] = []
        self._degenerate = 0

    @property
    def least(self) -> Minimum | None:
        return min(
            self.minima, key=lambda minimum: minimum.value + minimum.size * minimum.precision, default=None
        )

    def _value(self, normalised: fmpq) -> fmpq:
        return normalised * self.problem.claim.scale + self.offset

    def descend(self, starts: Iterable[Array]) -> None:
        for start in starts:
            place = self.local.local_minimum(start, self.deadline)
            is_new = not any(np.abs(place - known).max() < SAME_POINT for known in self._places)
            if is_new and self.local.evaluate(place[None, :])[2][0] <= FEASIBILITY:
                self._places.append(place)
                self._record(place)

    def descend_near(self, moments: Moments) -> None:
        if variables := self.problem.variables:
            self.descend(likely_points(moments.cone, moments.values, variables, STARTS, self.random))

    def descend_from(self, point: Mapping[str, fmpq]) -> None:
        with numerics():
            self.descend([floats(self.problem.working_point(point))])

    def _record(self, place: Array) -> None:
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
            (before, after), (size, _), (_, breach) = self.local.evaluate(np.array([place, moved]))
            if breach <= FEASIBILITY and after <= before + FEASIBILITY * size:
                point, place = sharper, moved
            else:
                converged = False
        if converged or np.abs(place).max() < RUNAWAY:
            unit = magnitude(self.problem.f) * self.problem.claim.scale
            size = exact(1 + self.local.evaluate(place[None, :])[1][0]) * unit
            precision = POLISHED_ERROR if converged else DESCENT_ERROR
            self.minima.append(Minimum(self._value(self.problem.f(*point)), point, size, precision))

    def relax(self, level: Level) -> Optimum | None:
        """The bound of this level, if it has one. Descents then start from its pseudo-expectation."""
        problem = self.problem
        blocks, quotient = build_blocks(problem, level, Group.trivial(problem), self.deadline)
        squares = [block for block in blocks if block.role is Role.SQUARES]
        surplus = Affine(problem.f * problem.claim.scale + self.offset, {"bound": problem.ring.constant(-1)})
        try:
            found = Model(
                [Constraint(surplus, squares, quotient)], {"bound": fmpq(1)}, self.deadline
            ).optimum()
        except Unbounded:
            return None
        if found is None:
            return None
        if self.relaxed is None or found.value > self.relaxed.value:
            self.relaxed = found
        with suppress(OutOfTime):
            self.descend_near(*found.moments)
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
        for minimum in self.minima:
            # Of the points at which descents stalled, only the lowest is known to be near a minimiser.
            if minimum is not least and abs(minimum.value - least.value) > minimum.size * POLISHED_ERROR:
                continue
            for point in simple_neighbours(minimum.point):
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
