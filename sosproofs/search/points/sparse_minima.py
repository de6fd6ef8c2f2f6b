"""The least values that descents find in very many variables, and exact points near them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from math import prod

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx

from sosproofs.exact.numbers import approximate, exact, simple_fraction
from sosproofs.exact.polynomials import Point, add_up, floats, numerics
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.sparse import Sparse
from sosproofs.relaxation.sparse.problem import value_at, variables_of
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.points.descents import SAME_ZERO
from sosproofs.search.points.rational import Variety
from sosproofs.search.points.sparse_descent import FEASIBLE, NEARLY_FEASIBLE, RUNAWAY, SparseDescent

# Relative to the size of the objective's terms, values this close are taken to be equal.
SAME_VALUE = 1e-11
MAX_DENOMINATOR_DIGITS = 6
MAX_DECIMALS = 12
# The best fraction p/q with q up to a limit is off by about 1/(q·limit). One this much closer is no accident.
COINCIDENCE = 0.1
MAX_SOLVED_VARIABLES = 2_000


@dataclass(frozen=True, eq=False)
class Minimum:
    """A feasible point, the objective's value there, and the size of its terms."""

    point: Array
    value: float
    size: float

    @property
    def error(self) -> float:
        return SAME_VALUE * self.size


class SparseMinima:
    """`found` has the feasible ends of the descents so far, lowest first. Its methods raise `OutOfTime`.

    Where all is homogeneous, only directions matter, and the origin would attract every descent. They then
    keep to a sphere.
    """

    def __init__(
        self, f: Sparse, inequalities: Sequence[Sparse], equalities: Sequence[Sparse], count: int
    ) -> None:
        self.f, self.inequalities, self.equalities, self.count = f, inequalities, equalities, count
        degrees = [set(map(len, p)) for p in (f.keys() - {()}, *inequalities, *equalities)]
        self.is_cone = all(len(own) == 1 and own != {0} for own in degrees)
        sphere: Sparse = {(): fmpq(-count), **{(i, i): fmpq(1) for i in range(count)}}
        self.descent = SparseDescent(f, inequalities, [*equalities, *[sphere] * self.is_cone], count)
        self.found: list[Minimum] = []
        self.escapes: list[Array] = []
        self._starts, self._explored = self._all_starts(), 0
        self._recognised: dict[Minimum, tuple[Point, fmpq] | None] = {}
        if self.is_cone:
            self.found.append(self._measured(np.zeros(count)))

    def _measured(self, point: Array) -> Minimum:
        system, offset = self.descent.system, approximate(self.f.get((), fmpq(0)))
        return Minimum(
            point, float(system.values(point)[0] + offset), float(system.sizes(point)[0] + abs(offset))
        )

    def _all_starts(self) -> Iterator[Array]:
        """Level points come first: in a long chain, a random one leaves stretches in the wrong valley."""
        random, low, high = np.random.default_rng(0), self.descent.low, self.descent.high
        is_boxed = np.isfinite(low) & np.isfinite(high)
        corner = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0))
        levels = [] if self.is_cone or is_boxed.all() else [1, -1, 0]
        while True:
            noise = random.normal(size=self.count)
            step = levels.pop(0) + noise / 10 if levels else noise * random.choice([0.5, 1, 2])
            step = np.where(np.isfinite(low), np.abs(step), np.where(np.isfinite(high), -np.abs(step), step))
            yield corner + np.where(is_boxed, (high - low) * random.random(self.count), step)

    @property
    def best(self) -> Minimum | None:
        return self.found[0] if self.found else None

    def _record(self, point: Array, multipliers: Array, deadline: Deadline) -> None:
        descent, minimum = self.descent, self._measured(point)
        if not (descent.breach(point) <= FEASIBLE and np.isfinite(minimum.value)):
            return
        is_lowest = not self.found or minimum.value <= self.found[0].value + NEARLY_FEASIBLE * minimum.size
        is_falling_ray = self.is_cone and minimum.value < self.found[0].value - minimum.error
        if is_falling_ray or np.abs(point).max() >= RUNAWAY:
            self.escapes.append(point)
        elif is_lowest:
            with suppress(TooLarge):
                sharper = self._measured(descent.polished(point, multipliers, deadline))
                if (
                    descent.breach(sharper.point) <= FEASIBLE
                    and sharper.value <= minimum.value + minimum.error
                ):
                    minimum = sharper
            reach = SAME_ZERO * np.abs(minimum.point).max()
            same = [known for known in self.found if np.abs(known.point - minimum.point).max() <= reach]
            if all(minimum.value < known.value - known.error for known in same):
                others = [known for known in self.found if known not in same]
                self.found = sorted([*others, minimum], key=lambda known: known.value)

    def descend(self, starts: Iterable[Array], deadline: Deadline) -> None:
        for start in starts:
            with numerics():
                self._record(*self.descent.local_minimum(start, deadline), deadline)

    def descend_near(self, start: Array, deadline: Deadline) -> None:
        """From where a relaxation points. That may be midway between two minimisers, so it is nudged."""
        noise = np.random.default_rng(0).normal(size=self.count) * SAME_ZERO * np.abs(start).mean()
        self.descend(np.atleast_2d(start) + noise, deadline)

    def explore(self, count: int, deadline: Deadline) -> None:
        """Go on until this many descents have been made from starts that no relaxation chose."""
        while self._explored < count:
            self._explored += 1
            with numerics():
                self.descend(islice(self._starts, 1), deadline)

    def _pinned(self, place: Array) -> dict[int, fmpq]:
        """The exact values of the variables that are discrete, or at a bound."""
        descent, pinned = self.descent, dict[int, fmpq]()
        for ends, exact_ends in ((descent.low, descent.lower), (descent.high, descent.upper)):
            at_end = np.isclose(place, ends, FEASIBLE, FEASIBLE * np.abs(place).max())
            pinned |= {index: exact_ends[index] for index in np.flatnonzero(at_end).tolist()}
        for index in descent.domains.keys() - pinned.keys():
            pinned[index] = descent.domains[index][np.abs(descent.choices[:, index] - place[index]).argmin()]
        return pinned

    def is_feasible(self, point: Point) -> bool:
        """With strict hypotheses weakened."""
        is_inside = all(value_at(g, point) >= 0 for g in self.inequalities)
        return is_inside and not any(value_at(e, point) for e in self.equalities)

    def _simple_points(self, place: Array) -> Iterator[Point]:
        """The nearest integers, and then fractions for as long as every coordinate seems to be one."""
        pinned = self._pinned(place)
        for limit in (10**digits for digits in range(MAX_DENOMINATOR_DIGITS + 1)):
            point = []
            for index, x in enumerate(place.tolist()):
                fraction = pinned[index] if index in pinned else simple_fraction(exact(x), limit)
                if limit > 1 and abs(approximate(fraction) - x) * int(fraction.q) * limit > COINCIDENCE:
                    break
                point.append(fraction)
            else:
                yield tuple(point)

    def rational(self, minimum: Minimum) -> tuple[Point, fmpq] | None:
        """The simple feasible point that the minimum seems to be, with the objective's exact value."""
        if minimum not in self._recognised:
            points = self._simple_points(minimum.point)
            low = (x for x in points if self._measured(floats(x)).value <= minimum.value + minimum.error)
            point = next(filter(self.is_feasible, low), None)
            self._recognised[minimum] = None if point is None else (point, value_at(self.f, point))
        return self._recognised[minimum]

    @property
    def lowest(self) -> list[Minimum]:
        """Those that tie for the least value."""
        return [minimum for minimum in self.found if minimum.value - minimum.error <= self.found[0].value]

    def rational_minimisers(self) -> tuple[list[Point], fmpq | None]:
        """The rational points among the `lowest`, and their exact value."""
        known = [found for found in map(self.rational, self.lowest) if found is not None]
        least = min((value for _, value in known), default=None)
        return sorted({point for point, value in known if value == least}), least

    def _on_equalities(self, place: Array, decimals: int) -> Point | None:
        """Round to this many decimals, and solve the equalities for as many variables as that takes."""
        unit, pinned = fmpq(10) ** -decimals, self._pinned(place)
        rounded = (int(x) * unit for x in np.rint(place * 10.0**decimals).tolist())
        point = [pinned.get(index, x) for index, x in enumerate(rounded)]
        equalities = self.descent.equalities[: len(self.descent.equalities) - self.is_cone]
        scope = sorted(set().union(*map(variables_of, equalities)) - pinned.keys())
        if not 0 < len(scope) <= MAX_SOLVED_VARIABLES:
            return tuple(point)
        ring = fmpq_mpoly_ctx.get(("x", len(scope)), "deglex")
        images = {i: ring.constant(x) for i, x in pinned.items()} | dict(zip(scope, ring.gens()))
        terms = [
            [prod((images[i] for i in m), start=ring.constant(c)) for m, c in e.items()] for e in equalities
        ]
        variety = Variety([add_up(ring, own) for own in terms])
        if (solved := variety.point_near(tuple(point[i] for i in scope), 10 ** max(decimals, 0))) is None:
            return None
        values = dict(zip(scope, solved))
        return tuple(values.get(index, x) for index, x in enumerate(point))

    def _rounded(self, place: Array, ceiling: float, is_open: bool, deadline: Deadline) -> Iterator[Point]:
        """Ever longer decimals, each far enough inside the inequalities to survive its rounding."""
        descent, (low, high) = self.descent, self.descent.ends(place)
        first = -int(np.floor(np.log10(np.abs(place).max() or 1.0)))
        for digits in range(MAX_DECIMALS):
            step, margin = 10.0 ** -(first + digits) * is_open * (low < high), 10.0**-digits * (digits > 0)
            inside = descent.projected(place, low + step, high - step, deadline, margin)
            if self._measured(inside).value < ceiling:
                point = self._on_equalities(inside, first + digits)
                if point is not None and self._measured(floats(point)).value < ceiling:
                    yield point

    def points_below(self, level: fmpq, is_open: bool, deadline: Deadline) -> Iterator[Point]:
        """Rational points, simplest first, that seem feasible and to take at most this value.

        If the set `is_open`, they keep off the bounds of the variables too.
        """
        ceiling = approximate(level)
        if (best := self.best) is not None and best.value - best.error <= ceiling:
            yield from self.rational_minimisers()[0]
        for minimum in self.lowest:
            if minimum.value < ceiling:
                yield from self._rounded(minimum.point, ceiling, is_open, deadline)
        for far in self.escapes:
            if self.is_cone:
                for point in self._rounded(far, approximate(self.f.get((), fmpq(0))), is_open, deadline):
                    along = (tuple(x * 10**decade for x in point) for decade in range(MAX_DECIMALS))
                    yield from islice((x for x in along if value_at(self.f, x) < level), 1)
                continue
            nearer = (far * (10.0**decade / np.abs(far).max()) for decade in range(MAX_DECIMALS))
            for place in [*islice((x for x in nearer if self._measured(x).value < ceiling), 1), far]:
                yield from self._rounded(place, ceiling, is_open, deadline)
