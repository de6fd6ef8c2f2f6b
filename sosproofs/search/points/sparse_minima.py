"""The least values that descents find in very many variables, and exact points near them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from math import prod, ulp

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx

from sosproofs.exact.numbers import approximate, exact, simple_fraction
from sosproofs.exact.polynomials import Point, add_up, floats, numerics
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.sparse import Sparse
from sosproofs.relaxation.sparse.problem import value_at, variables_of
from sosproofs.relaxation.sparse.scaling import CENTRING_GAIN, Frame, centre_of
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
# Descents cope with coefficients whose sizes differ by up to this factor, and need a frame for others.
HARMLESS_RATIO = 1e4
MAX_MOVES = 4


@dataclass(frozen=True, eq=False)
class Minimum:
    """A feasible point, the objective's `height` there, and the size of its terms.

    A constant term adds no error to the height, and counts towards the size only as far as the others do.
    """

    point: Array
    height: fmpq
    size: float

    @cached_property
    def value(self) -> float:
        return approximate(self.height)

    @property
    def error(self) -> float:
        return max(SAME_VALUE * self.size, 2 * ulp(self.value))

    @property
    def scale(self) -> float:
        """What a gap to this value is measured against."""
        return min(abs(self.value), self.size)


class SparseMinima:
    """`found` has the feasible ends of the descents so far, lowest first. Its methods raise `OutOfTime`.

    Where all is homogeneous, only directions matter, and the origin would attract every descent. They then
    keep to a sphere. Descents and their `escapes` are in the coordinates of a frame, which follows the best
    point if that lies far out.
    """

    def __init__(
        self, f: Sparse, inequalities: Sequence[Sparse], equalities: Sequence[Sparse], count: int
    ) -> None:
        self.f, self.inequalities, self.equalities, self.count = f, inequalities, equalities, count
        degrees = [set(map(len, p)) for p in (f.keys() - {()}, *inequalities, *equalities)]
        self.is_cone = all(len(own) == 1 and own != {0} for own in degrees)
        self.found: list[Minimum] = []
        self.escapes: list[Array] = []
        self._recognised: dict[Minimum, tuple[Point, fmpq] | None] = {}
        sizes = np.abs(floats(value for monomial, value in f.items() if monomial))
        self._is_graded = len(sizes) > 0 and sizes.max() > HARMLESS_RATIO * sizes.min()
        self._explored = self._moves = 0
        self._enter(self._frame_at(np.zeros(count)) if self._is_graded else Frame.plain(count))
        if self.is_cone:
            self.found.append(Minimum(np.zeros(count), self._offset, 0.0))

    def _frame_at(self, point: Array) -> Frame:
        return Frame.of(self.f, [*self.inequalities, *self.equalities], point)

    def _enter(self, frame: Frame) -> None:
        f, count = frame.image(self.f), self.count
        inequalities, equalities = (
            list(map(frame.image, own)) for own in (self.inequalities, self.equalities)
        )
        sphere: Sparse = {(): fmpq(-count), **{(i, i): fmpq(1) for i in range(count)}}
        self.descent = SparseDescent(f, inequalities, [*equalities, *[sphere] * self.is_cone], count)
        self.frame, self._offset, self._starts = frame, f.get((), fmpq(0)), self._all_starts()
        self.found = [self._measured(frame.place(known.point)) for known in self.found]
        self.found.sort(key=lambda known: known.height)

    def _follow(self, deadline: Deadline) -> None:
        """Far from the origin the terms cancel, so go on from the best point in a frame around it."""
        while (
            self._is_graded and self.found and self._moves < MAX_MOVES and not (self.is_cone or self.escapes)
        ):
            point = self.found[0].point
            if np.abs(point - self.frame.floats[0]).max() < 10**CENTRING_GAIN:
                return
            self._moves += 1
            if (frame := self._frame_at(point)).origin == self.frame.origin:
                return
            self._enter(frame)
            self._descend([frame.place(point), next(self._starts)], deadline)

    def _value(self, place: Array) -> float:
        with np.errstate(all="ignore"):
            return float(self.descent.system.values(place)[0] + approximate(self._offset))

    def _measured(self, place: Array) -> Minimum:
        system = self.descent.system
        offset = min(abs(approximate(self._offset)), system.sizes(np.maximum(np.abs(place), 1))[0])
        height = self._offset + exact(float(system.values(place)[0]))
        return Minimum(self.frame.point(place), height, float(system.sizes(place)[0] + offset))

    def _all_starts(self) -> Iterator[Array]:
        """Level points come first: in a long chain, a random one leaves stretches in the wrong valley."""
        random, low, high = np.random.default_rng(0), self.descent.low, self.descent.high
        is_boxed = np.isfinite(low) & np.isfinite(high)
        corner = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high, 0))
        levels = [] if self.is_cone or is_boxed.all() else [1, -1, 0]
        if self._is_graded and not self._moves:
            centre = centre_of(self.f, self.count)
            if np.abs(centre).max() > 10**CENTRING_GAIN:
                yield self.frame.place(centre)
        while True:
            noise = random.normal(size=self.count)
            step = levels.pop(0) + noise / 10 if levels else noise * random.choice([0.5, 1, 2])
            step = np.where(np.isfinite(low), np.abs(step), np.where(np.isfinite(high), -np.abs(step), step))
            yield corner + np.where(is_boxed, (high - low) * random.random(self.count), step)

    @property
    def best(self) -> Minimum | None:
        return self.found[0] if self.found else None

    def _record(self, place: Array, multipliers: Array, deadline: Deadline) -> None:
        descent = self.descent
        if not (descent.breach(place) <= FEASIBLE and np.isfinite(self._value(place))):
            return
        minimum = self._measured(place)
        is_lowest = not self.found or minimum.value <= self.found[0].value + NEARLY_FEASIBLE * minimum.size
        is_falling_ray = self.is_cone and minimum.value < self.found[0].value - minimum.error
        if is_falling_ray or np.abs(place).max() >= RUNAWAY:
            self.escapes.append(place)
        elif is_lowest:
            with suppress(TooLarge):
                sharper = descent.polished(place, multipliers, deadline)
                if (
                    descent.breach(sharper) <= FEASIBLE
                    and self._value(sharper) <= minimum.value + minimum.error
                ):
                    place, minimum = sharper, self._measured(sharper)
            reach = SAME_ZERO * np.abs(place).max()
            same = [
                known for known in self.found if np.abs(self.frame.place(known.point) - place).max() <= reach
            ]
            if all(minimum.value < known.value - known.error for known in same):
                others = [known for known in self.found if known not in same]
                self.found = sorted([*others, minimum], key=lambda known: known.height)

    def _descend(self, places: Iterable[Array], deadline: Deadline) -> None:
        for place in places:
            with numerics():
                self._record(*self.descent.local_minimum(place, deadline), deadline)

    def descend(self, starts: Iterable[Array], deadline: Deadline) -> None:
        self._descend(map(self.frame.place, starts), deadline)

    def descend_near(self, start: Array, deadline: Deadline) -> None:
        """From where a relaxation points. That may be midway between two minimisers, so it is nudged."""
        place = self.frame.place(start)
        noise = np.random.default_rng(0).normal(size=self.count) * SAME_ZERO * np.abs(place).mean()
        self._descend(np.atleast_2d(place) + noise, deadline)

    def explore(self, count: int, deadline: Deadline) -> None:
        """Go on until this many descents have been made from starts that no relaxation chose."""
        while self._explored < count:
            self._explored += 1
            with numerics():
                self._descend(islice(self._starts, 1), deadline)
                self._follow(deadline)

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
            places = self._simple_points(self.frame.place(minimum.point))
            low = (u for u in places if self._value(floats(u)) <= minimum.value + minimum.error)
            point = next(filter(self.is_feasible, map(self.frame.exact_point, low)), None)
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
            if self._value(inside) < ceiling:
                point = self._on_equalities(inside, first + digits)
                if point is not None and self._value(floats(point)) < ceiling:
                    yield self.frame.exact_point(point)

    def points_below(self, level: fmpq, is_open: bool, deadline: Deadline) -> Iterator[Point]:
        """Rational points, simplest first, that seem feasible and to take at most this value.

        If the set `is_open`, they keep off the bounds of the variables too.
        """
        ceiling = approximate(level)
        if (best := self.best) is not None and best.value - best.error <= ceiling:
            yield from self.rational_minimisers()[0]
        for minimum in self.lowest:
            if minimum.value < ceiling:
                yield from self._rounded(self.frame.place(minimum.point), ceiling, is_open, deadline)
        for far in self.escapes:
            if self.is_cone:
                for point in self._rounded(far, approximate(self.f.get((), fmpq(0))), is_open, deadline):
                    along = (tuple(x * 10**decade for x in point) for decade in range(MAX_DECIMALS))
                    yield from islice((x for x in along if value_at(self.f, x) < level), 1)
                continue
            nearer = (far * (10.0**decade / np.abs(far).max()) for decade in range(MAX_DECIMALS))
            for place in [*islice((x for x in nearer if self._value(x) < ceiling), 1), far]:
                yield from self._rounded(place, ceiling, is_open, deadline)
