"""The minimum of a dense polynomial over all of space, from bounds of forms on a sphere.

With a variable that stands for 1, `f − level` is a form. Its bound on a sphere is concave in the level, and
changes sign at the relaxation's value. Gram matrices for a level below that and for one above it mix to a
certificate for a level between them, however roughly they were solved.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point
from sosproofs.exact.recognition import decimal_below
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import weighted_sum
from sosproofs.relaxation.dense.domain import Domain, homogenised, sphere_for
from sosproofs.relaxation.dense.levels import DenseLevel
from sosproofs.relaxation.dense.shifting import Rough, ShiftedRelaxation
from sosproofs.relaxation.sparse.faces import at_zeros
from sosproofs.relaxation.sparse.problem import degree_of
from sosproofs.relaxation.sparse.program import Relaxation
from sosproofs.relaxation.sparse.rounding import Floating, rounded
from sosproofs.sdp import Deadline, OutOfTime, Solution
from sosproofs.sdp.program import Array
from sosproofs.search.structured.dense_levels import (
    DESCENT_SHARE,
    FACE_SHARE,
    FIRST_STEPS,
    require_room,
    solved,
)
from sosproofs.search.structured.question import TIGHT, Certified, Question

# The first level lies below the least value seen by the size of the terms there, times one of these.
DEPTHS = (1, 100, 10_000)
STARTS, MAX_SOLVES = 3, 4
# The share of the time for solving, which leaves the rest for rounding and checking.
SOLVING_SHARE = 0.7
# In least margins, the bound on the sphere that is aimed for.
ROOM = 10


@dataclass(frozen=True)
class _Slice:
    """Gram matrices for the form `f − level`, less its bound on the sphere. Rounding needs `room`."""

    level: fmpq
    rough: Rough
    room: float = 0.0

    def crossing(self, above: "_Slice") -> fmpq:
        """The highest level at which a mixture with the other slice still has room."""
        share = (self.rough.bound - self.room) / max(self.rough.bound - above.rough.bound, self.room)
        return self.level + exact(min(1, share)) * (above.level - self.level)


class _Pencil:
    """The forms of all levels, on the domain that was made for one of them."""

    def __init__(self, domain: Domain, level: fmpq) -> None:
        self.domain, self.level = domain, level
        self.degree, self.last = degree_of(domain.problem.f), len(domain.homes) - 1
        self.power, self.weight = (self.last,) * self.degree, domain.frame.units[-1] ** self.degree

    def at(self, level: fmpq) -> tuple[DenseLevel, ShiftedRelaxation]:
        problem = self.domain.problem
        form = weighted_sum([(1, problem.f), (self.level - level, {self.power: self.weight})])
        own = DenseLevel(replace(self.domain, problem=replace(problem, f=form)), self.degree)
        return own, ShiftedRelaxation(own.relaxation())

    def tangent(self, shifted: ShiftedRelaxation, solution: Solution) -> tuple[float, Array]:
        """How fast the bound falls as the level rises, and where the moments put a minimiser."""
        numbers, moments = shifted.relaxation.moments, np.append(1, solution.variables)
        row = moments[[numbers[index, *self.power[1:]] for index in range(self.last + 1)]]
        place = self.domain.frame.point(row)
        return float(row[-1]) * approximate(self.weight), place[:-1] / place[-1]

    def fact(self, below: _Slice, above: _Slice, level: fmpq) -> Fact:
        share, (_, shifted) = (level - below.level) / (above.level - below.level), self.at(level)
        low, high, part = below.rough.floating, above.rough.floating, approximate(share)
        mixture = Floating(
            shifted.relaxation,
            low.grams + part * (high.grams - low.grams),
            low.multipliers + part * (high.multipliers - low.multipliers),
        )
        value = below.rough.value + share * (above.rough.value - below.rough.value)
        return shifted.rounded(Rough(mixture, value), fmpq(0)).fact()

    def attained(self, tight: _Slice, level: fmpq, places: Sequence[Point]) -> Fact:
        """For the value at these minimisers, on whose face the matrices are usually definite."""
        relaxation = self.at(level)[1].relaxation
        squares = Floating(
            Relaxation(relaxation.problem, relaxation.blocks), tight.rough.floating.grams, np.zeros(0)
        )
        zeros = [self.domain.frame.exact_place((*place, fmpq(1))) for place in places]
        return rounded(at_zeros(squares, zeros).projected(), fmpq(0)).fact()


def _inside(question: Question, deadline: Deadline, solving: Deadline) -> tuple[_Pencil, _Slice] | None:
    """A level so low that its form is well inside the cone of squares."""
    problem, least = question.minima.frame.problem(question.problem), question.minima.found[0]
    size = exact(least.size or 1.0)
    for depth in DEPTHS:
        level = decimal_below(least.height - depth * size, size / 10)
        if (domain := sphere_for(homogenised(problem, level))) is None:
            return None
        require_room(DenseLevel(domain, degree_of(problem.f)), FIRST_STEPS, deadline)
        pencil = _Pencil(domain, level)
        own, shifted = pencil.at(level)
        below = _Slice(
            level, solved(own, shifted, fmpq(0), solving)[0], ROOM * shifted.min_margin * shifted.unit[2]
        )
        if below.rough.bound > 2 * below.room:
            return pencil, below
    return None


def _highest(question: Question, pencil: _Pencil, below: _Slice, deadline: Deadline) -> _Slice | None:
    """The slice that gives the best mixture, by Newton's method from the least value seen."""
    minima, best, bound = question.minima, None, below.level
    level, close = minima.found[0].height, exact(TIGHT * minima.found[0].size)
    with suppress(OutOfTime):
        for _ in range(MAX_SOLVES):
            own, shifted = pencil.at(level)
            rough, solution = solved(own, shifted, None, deadline)
            if (crossing := below.crossing(above := _Slice(level, rough))) > bound:
                best, bound = above, crossing
            if solution is None or level - bound <= close:
                break
            slope, place = pencil.tangent(shifted, solution)
            if not slope > 0:
                break
            minima.descend_near(minima.frame.point(place), deadline.share(DESCENT_SHARE))
            newton = level + exact(shifted.relaxation.value(solution) / slope)
            level, before = min(newton, minima.found[0].height), level
            # Once the level stays, what is lost is the solver's error.
            if before - level <= (before - bound) / 100 or level <= bound:
                break
    return best


def least_value(question: Question, deadline: Deadline) -> Iterator[Certified]:
    minima, solving = question.minima, deadline.share(SOLVING_SHARE)
    with suppress(OutOfTime):
        minima.explore(STARTS, deadline.share(DESCENT_SHARE))
    if minima.best is None or minima.escapes or question.is_refuted:
        return
    if (inside := _inside(question, deadline, solving)) is None:
        return
    pencil, below = inside
    if (above := _highest(question, pencil, below, solving)) is None:
        return
    least, crossing = minima.best, below.crossing(above)
    points, value = minima.rational_minimisers()
    if value is not None and approximate(value - crossing) <= TIGHT * approximate(value - below.level):
        fact = None
        with suppress(InvalidProof, TooLarge, OutOfTime), deadline.share(FACE_SHARE).enforced():
            fact = pencil.attained(above, value, list(map(minima.frame.exact_place, points)))
        if fact is not None:
            yield Certified(value, fact, is_final=True)
            return
    step = max(above.level - crossing, exact(TIGHT * least.size) / 100) / 10
    bound = max(below.level, decimal_below(crossing, step))
    if not (fact := pencil.fact(below, above, bound)).hypotheses:
        yield Certified(bound, fact, is_final=not question.given, start=least.point)
