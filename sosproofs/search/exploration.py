"""Looking at the claim's values: for a counterexample, and failing that for the zeros a proof must respect."""

from collections.abc import Iterable, Iterator
from itertools import islice, product

import numpy as np
from flint import fmpq

from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.landscape import FEASIBILITY, Landscape
from sosproofs.search.polishing import polish, minima_along
from sosproofs.search.polynomials import Point, approximate, exact, variables_of
from sosproofs.search.problem import Problem
from sosproofs.search.rational_points import Variety, feasible_near
from sosproofs.search.scaling import rational_roots
from sosproofs.search.zeros import Zero, algebraic_zero, rational_zero

MAX_GRID_POINTS = 1_500
# Points times factors of terms, for one look at many points.
MAX_SURVEY_WORK = 5_000_000
MAX_EXACT_TRIALS = 100
MAX_ZEROS = 120
# Relative to the size of the claim's terms: what roundoff explains, and what an inexact minimiser does.
ROUNDOFF = 1e-12
NEARLY_TIGHT = 1e-6
# A polished value smaller than this is zero, as far as the search can tell.
UNRESOLVED = 1e-100
SAME_POINT = 1e-5
# At a degenerate zero a descent stops this far short.
SAME_ZERO = 2e-2
MAX_POLISHED_VARIABLES = 15
FAR_DECADES = 15
VALLEY = 10.0
VALLEY_JUMPS = (2, 4, 8)
COARSE_DIGITS = (0, 1, 2, 3)
FINE_DIGITS = (4, 5, 6, 8, 11, 15, 20, 28, 40, 60)
_SIMPLE = [
    fmpq(*pair)
    for pair in [(0, 1), (1, 1), (-1, 1), (2, 1), (-2, 1), (1, 2), (-1, 2), (3, 1), (-3, 1), (4, 1), (1, 3)]
]


class Refuted(Exception):
    """A counterexample, in the user's variables, ends the search wherever it is found."""

    def __init__(self, point: dict[str, fmpq]) -> None:
        self.point = point


class Explorer:
    """Collects `zeros` and `feasible` rational points, and raises `Refuted` at a counterexample."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self.problem, self.deadline = problem, deadline
        self.landscape, self.variety = Landscape(problem), Variety(problem.e)
        self.random = np.random.default_rng(0)
        self.zeros: dict[str, Zero] = {}
        self.feasible: list[Point] = []
        self.minima: list[Array] = []
        self.low: list[Array] = []
        self.nearly_tight = False
        self.violation: Array | None = None

    @property
    def seems_feasible(self) -> bool:
        return bool(self.feasible or self.minima)

    def _consider(self, point: Point) -> bool:
        """Take note of a feasible point, and say whether it is a zero."""
        value, statement = self.problem.f(*point), self.problem.statement
        self.feasible.append(point)
        if value < 0:
            named = self.problem.user_point(point)
            if all(relation.holds_at(named) for relation in statement.given):
                raise Refuted(named)
        elif value == 0 and len(self.zeros) < MAX_ZEROS:
            direction = max(map(abs, point)) if self.problem.is_homogeneous else 1
            zero = rational_zero(self.problem, tuple(x / (direction or 1) for x in point))
            self.zeros.setdefault(zero.key, zero)
        return bool(value == 0)

    def _pool(self, index: int) -> list[fmpq]:
        """The values worth trying for one variable, simplest first."""
        for equation in self.problem.e:
            if variables_of(equation) == {index}:
                return sorted(rational_roots(equation)) or _SIMPLE[:1]
        if index not in self.problem.variables:
            return _SIMPLE[:1]
        low, high = self.landscape.bounds.get(index, (None, None))
        inside = [x for x in _SIMPLE if (low is None or x >= low) and (high is None or x <= high)]
        ends = [end for end in (low, high) if end is not None]
        return list(dict.fromkeys([*ends, *inside, *([(ends[0] + ends[1]) / 2] if len(ends) == 2 else [])]))

    def _affordable(self, wanted: int) -> int:
        return max(
            1,
            min(wanted, MAX_SURVEY_WORK // max(self.landscape.system.factors.size, len(self.problem.names))),
        )

    def survey(self) -> None:
        """Try simple points, and points at very large and very small scales."""
        pools = [self._pool(index) for index in range(len(self.problem.names))]
        room = self._affordable(MAX_GRID_POINTS)
        width = max(
            (
                w
                for w in range(1, len(_SIMPLE) + 4)
                if np.prod([float(min(w, len(p))) for p in pools]) <= room
            ),
            default=1,
        )
        lengths = np.array([len(pool) for pool in pools])
        choices = np.array(list(product(*(range(min(width, length)) for length in lengths))))
        choices = np.vstack([choices, np.minimum.outer(np.arange(min(room, lengths.max())), lengths - 1)])
        if width < lengths.max():
            sampled = self.random.integers(np.minimum(lengths, width + 2), size=(room // 3, len(pools)))
            choices = np.vstack([choices, sampled])
        choices = choices[np.lexsort((choices.sum(axis=1), choices.max(axis=1)))]
        places = np.column_stack(
            [np.array([approximate(x) for x in pool])[column] for pool, column in zip(pools, choices.T)]
        )
        values, sizes, breaches = self.landscape.survey(places)
        feasible = breaches <= ROUNDOFF
        ranked = [feasible & (values < -ROUNDOFF * sizes), feasible & (np.abs(values) <= ROUNDOFF * sizes)]
        rows = np.concatenate(
            [*(np.flatnonzero(mask)[:MAX_EXACT_TRIALS] for mask in ranked), np.flatnonzero(feasible)[-5:]]
        )
        for row in rows[: self._affordable(len(rows))]:
            self.deadline.check()
            point = tuple(pool[choice] for pool, choice in zip(pools, choices[row]))
            if self.problem.is_feasible(point):
                self._consider(point)
        self._look_far(room // 3 + 1)

    def _look_far(self, count: int) -> None:
        shape = (count, len(self.problem.names))
        decades = self.random.integers(-FAR_DECADES, FAR_DECADES + 1, size=(count, 1))
        # Along rays, where all coordinates grow together, and along curves on which each has its own rate.
        rates = np.where(np.arange(count)[:, None] % 2, 1, self.random.integers(-2, 3, size=shape))
        digits = self.random.integers(-9, 10, size=shape)
        positive = [
            index for index, (low, _) in self.landscape.bounds.items() if low is not None and low >= 0
        ]
        digits[:, positive] = np.abs(digits[:, positive])
        values, sizes, breaches = self.landscape.survey(digits * 10.0 ** (decades * rates))
        rows = np.flatnonzero((breaches <= 0) & (values < -ROUNDOFF * sizes))
        for row in rows[np.argsort(np.abs(decades[rows, 0]), kind="stable")][: self._affordable(10)]:
            point = tuple(int(d) * fmpq(10) ** int(k) for d, k in zip(digits[row], decades[row] * rates[row]))
            if self.problem.is_feasible(point):
                self._consider(point)

    def descend(self, starts: Iterable[Array]) -> None:
        """Minimise from each start, and look closely wherever the claim comes near zero."""
        for start in starts:
            place = self.landscape.local_minimum(start, self.deadline)
            (value,), (size,), (breach,) = self.landscape.survey(place[None, :])
            if not breach <= FEASIBILITY:
                self._salvage(place, value)
            elif not any(np.abs(place - known).max() < SAME_POINT for known in self.minima):
                self.minima.append(place)
                if value <= NEARLY_TIGHT * size + ROUNDOFF:
                    self.low.append(place)
                    self._examine(place, clearly_negative=value < -NEARLY_TIGHT * size - ROUNDOFF)

    def scan_lines(self) -> None:
        """Descend from every minimum on the coordinate lines through the latest minimiser, however far off."""
        for index in self.problem.variables if self.minima and not self.problem.e else ():
            for point in self._line_minima([exact(x) for x in self.minima[-1]], index):
                place = np.array([approximate(x) for x in point])
                if all(np.abs(place - known).max() > SAME_ZERO for known in self.minima):
                    self.descend([place])

    def _line_minima(self, through: list[fmpq], index: int) -> list[Point]:
        """The feasible local minima as one coordinate varies, each of which is tested exactly."""
        self.deadline.check()
        line = self.problem.f.subs({i: x for i, x in enumerate(through) if i != index})
        points = [(*through[:index], root, *through[index + 1 :]) for root in minima_along(line, index)]
        feasible = list(filter(self.problem.is_feasible, points))
        for point in feasible:
            self._consider(point)
        return feasible

    def _salvage(self, place: Array, value: float) -> None:
        """A descent that runs off to infinity drifts from the equalities, but its direction may serve."""
        if value < 0 and np.isfinite(place).all() and self.problem.e:
            for limit in (1, 1000):
                point = self.variety.point_near(tuple(map(exact, place)), limit)
                if point is not None and self.problem.is_feasible(point):
                    self._consider(point)

    def _points_near(self, near: Point, digits: tuple[int, ...]) -> Iterator[Point]:
        return feasible_near(self.landscape, self.variety, near, digits, self.deadline)

    def _examine(self, place: Array, clearly_negative: bool) -> None:
        near = tuple(map(exact, place))
        for point in self._points_near(near, COARSE_DIGITS):
            if (
                self._consider(point)
                and max(abs(approximate(x - y)) for x, y in zip(point, near)) < SAME_ZERO
                and not clearly_negative
            ):
                return
        if not clearly_negative and len(place) <= MAX_POLISHED_VARIABLES:
            near, converged = polish(self.landscape, place, self.deadline)
            if converged and (zero := algebraic_zero(self.problem, near)) is not None:
                self.zeros.setdefault(zero.key, zero)
                return
            value = approximate(self.landscape.polynomials[0](*near))
            self.nearly_tight |= converged and value > UNRESOLVED
            if not converged and not self.problem.e:
                self._follow_valley(place)
            if value > -UNRESOLVED:
                return
        for point in self._points_near(near, FINE_DIGITS):
            self._consider(point)
        if clearly_negative and not any(relation.is_strict for relation in self.problem.statement.given):
            self.violation = place

    def _follow_valley(self, place: Array) -> None:
        """A descent along a curve to infinity stalls. Jump far ahead on it, and drop to the valley's floor."""
        if not VALLEY < np.abs(place).max() < 10.0**FAR_DECADES:
            return
        for power in VALLEY_JUMPS:
            ahead = [exact(float(f"{x:.2g}")) for x in np.sign(place) * np.abs(place) ** power]
            for index in self.problem.variables:
                self._line_minima(ahead, index)

    def interior_points(self) -> Iterator[Point]:
        """Feasible rational points, and then some spread through a polyhedron, simplest first."""
        yield from self.feasible
        projections = [
            self.landscape.nearest_feasible(start, self.deadline)
            for start in self.landscape.random_starts(8, self.random)
        ]
        known = [np.array([approximate(x) for x in point]) for point in self.feasible[:8]]
        corners = np.array([place for place in projections + known if np.isfinite(place).all()])
        for weights in self.random.dirichlet(np.ones(len(corners)), size=4):
            yield from islice(
                self._points_near(tuple(map(exact, weights @ corners)), COARSE_DIGITS + FINE_DIGITS), 6
            )
