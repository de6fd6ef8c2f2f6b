"""The minimum of a dense polynomial over all of space, from bounds of forms on a sphere.

With a variable that stands for 1, `f − level` is a form. Its bound on a sphere is concave in the level, and
changes sign at the relaxation's value. Gram matrices for a level below that and for one above it mix to a
certificate for a level between them, however roughly they were solved.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.recognition import decimal_below
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import weighted_sum
from sosproofs.relaxation.dense.domain import Domain, homogenised, sphere_for
from sosproofs.relaxation.dense.levels import DenseLevel
from sosproofs.relaxation.dense.shifting import Rough, ShiftedRelaxation
from sosproofs.relaxation.sparse.problem import degree_of
from sosproofs.relaxation.sparse.rounding import Floating
from sosproofs.sdp import Deadline, OutOfTime, Solution
from sosproofs.sdp.program import Array
from sosproofs.search.structured.dense_levels import DESCENT_SHARE, FIRST_STEPS, TIGHT, require_room, solved
from sosproofs.search.structured.question import Certified, Question

# The first level lies below the least value seen by the size of the terms there, times one of these.
DEPTHS = (1, 100, 10_000)
STARTS, MAX_SOLVES = 3, 4
# The share of the time for solving, which leaves the rest for rounding and checking.
SOLVING_SHARE = 0.7
# In least margins, the bound on the sphere that is aimed for.
ROOM = 10


@dataclass(frozen=True)
class _Slice:
    """Gram matrices for the form `f − level`, less its bound on the sphere."""

    level: fmpq
    rough: Rough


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

    def crossing(self, below: _Slice, above: _Slice, room: float) -> fmpq:
        """The highest level at which a mixture's bound is still this large."""
        share = min(1, (below.rough.bound - room) / max(below.rough.bound - above.rough.bound, room))
        return below.level + exact(share) * (above.level - below.level)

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


def least_value(question: Question, deadline: Deadline) -> Iterator[Certified]:
    minima, solving = question.minima, deadline.share(SOLVING_SHARE)
    with suppress(OutOfTime):
        minima.explore(STARTS, deadline.share(DESCENT_SHARE))
    if minima.best is None or minima.escapes:
        return
    frame, size = minima.frame, exact(minima.best.size or 1.0)
    problem = frame.problem(question.problem)
    for depth in DEPTHS:
        low = decimal_below(minima.best.height - depth * size, size / 10)
        if (domain := sphere_for(homogenised(problem, low))) is None:
            return
        require_room(DenseLevel(domain, degree_of(problem.f)), FIRST_STEPS, deadline)
        own, shifted = (pencil := _Pencil(domain, low)).at(low)
        below, room = (
            _Slice(low, solved(own, shifted, fmpq(0), solving)[0]),
            ROOM * shifted.min_margin * shifted.unit[2],
        )
        if below.rough.bound > 2 * room:
            break
    else:
        return
    level, best, bound, close = minima.best.height, None, low, exact(TIGHT * minima.best.size)
    with suppress(OutOfTime):
        for _ in range(MAX_SOLVES):
            own, shifted = pencil.at(level)
            rough, solution = solved(own, shifted, None, solving)
            if (crossing := pencil.crossing(below, _Slice(level, rough), room)) > bound:
                best, bound = _Slice(level, rough), crossing
            if solution is None or level - bound <= close:
                break
            slope, place = pencil.tangent(shifted, solution)
            minima.descend_near(frame.point(place), solving.share(DESCENT_SHARE))
            newton = level + exact(shifted.relaxation.value(solution) / slope)
            level, before = min(newton, minima.best.height), level
            # Once the level stays, what is lost is the solver's error.
            if not before - level > (before - bound) / 100 or level <= bound:
                break
    if best is not None:
        bound = max(low, decimal_below(bound, max(level - bound, close / 100) / 10))
        if not (fact := pencil.fact(below, best, bound)).hypotheses:
            yield Certified(bound, fact, is_final=not question.given, start=minima.best.point)
