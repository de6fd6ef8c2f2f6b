"""Looking for a counterexample, and failing that for the zeros that a proof must respect."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact, simple_fraction
from sosproofs.exact.polynomials import Point, fixing, floats, numerics
from sosproofs.relaxation.problem import Problem
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.points.descents import (
    MAX_DEGENERATE_MINIMA,
    MAX_POLISHED_VARIABLES,
    SAME_ZERO,
    Descents,
)
from sosproofs.search.points.local import ROUNDOFF
from sosproofs.search.points.newton import Lagrange, minima_along
from sosproofs.search.points.rational import Variety, feasible_near, simple_neighbours
from sosproofs.search.points.starts import distant_points, simple_points
from sosproofs.search.points.zeros import Zero, algebraic_zero, rational_zero, with_flat_lines

MAX_ZEROS = 120
# Relative to the size of the claim's terms, an inexact minimiser explains a value this small.
NEARLY_TIGHT = 1e-6
# A polished value smaller than this is zero, as far as the search can tell.
UNRESOLVED = 1e-100
REACHES = (10**7, -(10**7), 10**15, -(10**15), 10**30, -(10**30))
SWEEPS = 2
SETTLED_DENOMINATOR = 10**60
# The digits allowed to the denominators of rational points.
COARSE_DIGITS = (0, 1, 2, 3)
FINE_DIGITS = (4, 5, 6, 8, 11, 15, 20, 28, 40, 60)
# An interior point is a random mixture of this many feasible ones.
CORNERS = 8
MIXTURES = 4


class Refuted(Exception):
    """A counterexample, in the user's variables, ends the search wherever it is found."""

    def __init__(self, point: dict[str, fmpq]) -> None:
        self.point = point


class Minima(Descents):
    """Collects `zeros` and `feasible` rational points, and raises `Refuted` at a counterexample.

    `low` are the `places` at which the claim is about zero or less.
    `violation` is one where it is clearly false, though no rational point was found nearby.
    `seems_false` says so of the claim with its strict hypotheses weakened, which is what a proof must show.
    """

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        super().__init__(problem, deadline)
        self.variety = Variety(problem.e)
        # Any negative value refutes, and a descent that runs off to infinity loses hold of the equalities.
        self.floor = -1.0 if problem.e else None
        self.zeros: dict[str, Zero] = {}
        self.feasible: list[Point] = []
        self.low: list[Array] = []
        self._degenerate: list[Lagrange] = []
        self.nearly_tight = self.seems_false = False
        self.violation: Array | None = None

    @property
    def seems_feasible(self) -> bool:
        return bool(self.feasible or self.places)

    def consider(self, point: Point) -> bool:
        """Take note of a feasible point, and say whether it is a zero."""
        value, statement = self.problem.f(*point), self.problem.statement
        self.feasible.append(point)
        if value < 0:
            self.seems_false = True
            named = self.problem.user_point(point)
            if all(relation.holds_at(named) for relation in statement.given):
                raise Refuted(named)
        elif value == 0 and len(self.zeros) < MAX_ZEROS:
            direction = max(map(abs, point)) if self.problem.is_homogeneous else 1
            zero = rational_zero(self.problem, tuple(x / (direction or 1) for x in point))
            self.zeros.setdefault(zero.key, zero)
        return bool(value == 0)

    def _sample(self, points: Iterable[Point]) -> None:
        with numerics():
            for point in points:
                self.deadline.check()
                if self.problem.is_feasible(point):
                    self.consider(point)

    def sample_simple(self) -> None:
        self._sample(simple_points(self.local))

    def sample_distant(self) -> None:
        self._sample(distant_points(self.local, self.random))

    def examine(self, place: Array, value: float, size: float) -> None:
        if value <= NEARLY_TIGHT * size + ROUNDOFF:
            self.low.append(place)
            self._examine_low(place, clearly_negative=value < -NEARLY_TIGHT * size - ROUNDOFF)

    def scan_lines(self) -> None:
        """Descend from every minimum on the coordinate lines through the latest minimiser."""
        for index in self.problem.variables if self.places and not self.problem.e else ():
            for point in self._line_minima([exact(x) for x in self.places[-1]], index):
                place = floats(point)
                if all(np.abs(place - known).max() > SAME_ZERO for known in self.places):
                    self.descend([place])

    def reach_out(self) -> None:
        """Send one coordinate far away, and let the others settle one by one into any valley there."""
        variables = self.problem.variables
        bases = [*self.feasible[-1:], *(tuple(map(exact, place)) for place in self.places[:1])]
        for base, pinned, distance in product(bases, variables, REACHES):
            point = (*base[:pinned], fmpq(distance), *base[pinned + 1 :])
            for index in [index for index in variables if index != pinned] * SWEEPS:
                minima = self._line_minima(list(point), index)
                point = min(minima, key=lambda other: self.problem.f(*other), default=point)
                point = tuple(simple_fraction(x, SETTLED_DENOMINATOR) for x in point)
            if self.problem.is_feasible(point):
                self.consider(point)

    def _line_minima(self, through: list[fmpq], index: int) -> list[Point]:
        """The feasible local minima as one coordinate varies, each of which is tested exactly."""
        self.deadline.check()
        line = fixing(self.problem.f, {i: x for i, x in enumerate(through) if i != index})
        points = [(*through[:index], root, *through[index + 1 :]) for root in minima_along(line)]
        feasible = list(filter(self.problem.is_feasible, points))
        for point in feasible:
            self.consider(point)
        return feasible

    def _points_near(self, near: Point, digits: tuple[int, ...]) -> Iterator[Point]:
        return feasible_near(self.local, self.variety, near, digits, self.deadline)

    def _examine_low(self, place: Array, clearly_negative: bool) -> None:
        near = tuple(map(exact, place))
        for point in self._points_near(near, COARSE_DIGITS):
            if (
                self.consider(point)
                and max(abs(approximate(x - y)) for x, y in zip(point, near)) < SAME_ZERO
                and not clearly_negative
            ):
                return
        if not clearly_negative and len(place) <= MAX_POLISHED_VARIABLES:
            lagrange = Lagrange(self.local, place)
            near, converged = lagrange.polish(self.deadline)
            if converged and (zero := algebraic_zero(self.problem, near)) is not None:
                self.zeros.setdefault(zero.key, zero)
                return
            value = approximate(self.local.polynomials[0](*near))
            self.nearly_tight |= converged and value > UNRESOLVED
            if not converged:
                self._degenerate.append(lagrange)
            if value > -UNRESOLVED:
                return
        for point in self._points_near(near, FINE_DIGITS):
            self.consider(point)
        self.seems_false |= clearly_negative
        if clearly_negative and not any(relation.is_strict for relation in self.problem.statement.given):
            self.violation = place

    def sharpen(self) -> None:
        """The costly look at degenerate zeros."""
        for lagrange in self._degenerate[:MAX_DEGENERATE_MINIMA]:
            nearby = (
                point for near in lagrange.damped_newton(self.deadline) for point in simple_neighbours(near)
            )
            any(self.consider(point) for point in nearby if self.problem.is_feasible(point))
        self._degenerate.clear()
        for key, zero in self.zeros.items():
            self.deadline.check()
            self.zeros[key] = with_flat_lines(self.problem, zero)

    def interior_points(self) -> Iterator[Point]:
        """Feasible rational points, and then some spread through a polyhedron, simplest first."""
        yield from self.feasible
        starts = self.local.random_starts(CORNERS, self.random)
        projections = [self.local.nearest_feasible(start, self.deadline) for start in starts]
        known = [floats(point) for point in self.feasible[:CORNERS]]
        corners = np.array([place for place in projections + known if np.isfinite(place).all()])
        for weights in self.random.dirichlet(np.ones(len(corners)), size=MIXTURES):
            yield from self._points_near(tuple(map(exact, weights @ corners)), COARSE_DIGITS + FINE_DIGITS)
