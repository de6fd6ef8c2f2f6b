"""The search over sparse relaxations: which to solve, and how to make each one's solution exact."""

import time
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point, numerics
from sosproofs.exact.recognition import decimal_below, recognised
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE
from sosproofs.relaxation.sparse.blocks import MAX_ORDER, Hierarchy, Layout, chordal_cliques
from sosproofs.relaxation.sparse.faces import TOLERANCE, central, on_faces, pruned, reduced
from sosproofs.relaxation.sparse.polishing import with_margin
from sosproofs.relaxation.sparse.program import Relaxation
from sosproofs.relaxation.sparse.rounding import Exact, Floating, rounded
from sosproofs.relaxation.sparse.scaling import Scaled
from sosproofs.sdp import Deadline, OutOfTime, Solution, Status
from sosproofs.sdp.many_blocks import expected_seconds, solve_many_blocks
from sosproofs.search.structured.question import TIGHT, Certified, Question
from sosproofs.search.structured.sizes import MAX_GENERAL_VARIABLES

# Shares of the time that is left.
DESCENT_SHARE, SOLVER_SHARE, FACE_SHARE = 0.15, 0.75, 0.5
# Only if the gap to the best point is this part of its value is a step taken that is not cheap.
FAR = 1e-3
CHEAP_SECONDS = 2.0
# Rounding and checking take about this many times as long as laying out a relaxation. The solver leaves
# them that, unless it would have less than the least share.
FINISHING_RATIO, LEAST_SOLVER_SHARE = 4, 0.3
# Relative to the sum of the coefficients: the error in a relaxation's value, and a bound's last digit.
NOISE = 1e-8
LAST_DIGIT = fmpq(1, 10**11)
# The least eigenvalue of a Gram matrix, against coefficients of order one. It costs the bound that much
# for each row, and the first is about the least that survives rounding in floats.
MIN_MARGIN, MAX_MARGIN = 1e-11, 1e-5
# A bound this far below the relaxation's, relative to the sum of the coefficients, leaves no nullspace
# but those that every bound has.
GENEROUS = 1e-2
# A value passes for a fraction only if it is this much nearer to it than recognising it needs.
SIGNIFICANCE = 1_000
# A rational point may lie near the minimiser by chance. Its value is then not recognised at this precision.
SIMPLE = fmpq(1, 10**20)
STARTS = 4
# Below this deviation, in scaled units, the moments are those of one point.
SPREAD = 1e-2
# The minimal layout and the first step of term sparsity are solved whenever there is a gap, and time.
FIRST_LAYOUTS = 2
EXTRA_DEGREES = 4
# Term sparsity is worth a solve of its own if it is this many times cheaper than whole cliques.
SAVING = 4
# Where the cliques of the hypotheses are too large, those with this many variables are left out of them.
NARROW = 8
# Relaxations that are solved but cannot be rounded. Larger ones then seldom can.
MAX_FAILURES = 2


def _seconds(layout: Layout) -> float:
    return expected_seconds([block.order for block in layout.blocks])


class SparseSearch:
    """Raises `TooLarge` at once if the variables do not fall into small cliques."""

    def __init__(self, question: Question, deadline: Deadline) -> None:
        chordal_cliques({tuple(set(monomial)) for monomial in question.f})
        self.question, self.minima = question, question.minima
        self.is_small = len(question.names) <= MAX_GENERAL_VARIABLES
        self.deadline = deadline.share(1 / 2) if self.is_small else deadline
        with suppress(OutOfTime):
            self.minima.explore(1, deadline.share(DESCENT_SHARE))
        self.centre = self.minima.best
        self.scaled = Scaled.of(question.problem, self.centre.point if self.centre else None)
        # The greatest value of a relaxation so far, in the user's units.
        self.estimate = -np.inf
        self.is_certified, self.failures, self.finishing_seconds = False, 0, 0.0

    @cached_property
    def _size(self) -> fmpq:
        return sum(map(abs, self.scaled.problem.f.values()), fmpq(0))

    @cached_property
    def _noise(self) -> float:
        return NOISE * approximate(self._size * self.scaled.size)

    def _is_within(self, part: float) -> bool:
        """Whether the estimate is within this part of the best value known."""
        best = self.minima.best
        return best is not None and best.value - self.estimate <= part * best.scale + self._noise

    def _simple_minimum(self) -> tuple[fmpq | None, list[Point]]:
        """The fraction that the relaxation's value seems to be, and the rational points that attain it."""
        zeros, value = self.minima.rational_minimisers()
        if value is not None and recognised(value, abs(value) * SIMPLE) != value:
            value, zeros = None, []
        if value is None and (best := self.minima.best) is not None:
            near = recognised(best.height, exact(best.error * SIGNIFICANCE) or SIMPLE)
            value = near if near is not None and abs(approximate(near) - best.value) <= best.error else None
        for candidate, points in ((value, zeros), (self.question.goal, [])):
            if candidate is not None and abs(approximate(candidate) - self.estimate) <= 10 * self._noise:
                return candidate, points
        return None, []

    def _certified(self, found: Exact, value: fmpq) -> Certified:
        slack = self.scaled.user_value(found.bound) - value
        return Certified(value, rules.add([found.fact(), rules.square(ONE)], [self.scaled.size, slack]))

    def _exactly(self, floating: Floating) -> Certified | None:
        """The minimum itself, if that is a fraction."""
        (value, zeros), scaled = self._simple_minimum(), self.scaled
        if value is None:
            return None
        allowance = self.deadline.share(FACE_SHARE)
        with suppress(OutOfTime, TooLarge), numerics():
            for face in on_faces(
                floating, scaled.value(value), list(map(scaled.frame.exact_place, zeros)), allowance
            ):
                with suppress(InvalidProof):
                    if (found := rounded(face)).bound >= scaled.value(value):
                        return replace(self._certified(found, value), is_final=True)
        return None

    def _nearly(self, floating: Floating, solution: Solution) -> Certified | None:
        """A decimal just below the relaxation's value. Room above a goal buys a shorter certificate."""
        relaxation, goal, margins = floating.relaxation, self.question.goal, [MIN_MARGIN]
        if goal is not None:
            trace = relaxation.identity @ relaxation.table @ np.append(1, solution.variables)
            room = relaxation.value(solution) - approximate(self.scaled.value(goal))
            margins = [min(MAX_MARGIN, room / (4 * trace)), MIN_MARGIN]
        for margin in (margin for margin in margins if margin >= MIN_MARGIN):
            with suppress(InvalidProof), numerics():
                if (inside := with_margin(floating, margin, self.deadline)).error < margin:
                    found = rounded(inside, margin=margin)
                    value = self.scaled.user_value(found.bound)
                    if goal is None:
                        step = LAST_DIGIT * self._size * self.scaled.size
                        return self._certified(found, decimal_below(value, step))
                    if value >= goal:
                        return self._certified(found, goal)
        return None

    def _solved(self, relaxation: Relaxation) -> tuple[Floating, Solution] | None:
        if not relaxation.blocks or not relaxation.reaches_target:
            return None
        left = self.deadline.remaining
        seconds = max(LEAST_SOLVER_SHARE * left, min(SOLVER_SHARE * left, left - self.finishing_seconds))
        solution = solve_many_blocks(relaxation.program(), Deadline(seconds), TOLERANCE)
        if solution.status is Status.INFEASIBLE:
            # The hypotheses seem contradictory, and stronger relaxations would only say so again.
            self.failures = MAX_FAILURES
        return (Floating.of(relaxation, relaxation.grams(solution)), solution) if solution.is_usable else None

    def _on_common_face(self, relaxation: Relaxation) -> Certified | None:
        """Where the terms of top degree vanish along a ray, the matrices are singular for every bound."""
        bound = self.scaled.value(exact(self.estimate)) - exact(GENEROUS) * self._size
        allowance = self.deadline.share(FACE_SHARE)
        with suppress(OutOfTime), numerics():
            face = reduced(central(relaxation, bound, allowance), bound, allowance)
            if face is not None and face.relaxation is not relaxation:
                solved = self._solved(face.relaxation)
                return solved and self._nearly(*solved)
        return None

    def _descend(self, relaxation: Relaxation, solution: Solution) -> None:
        """Look for a point that meets the estimate, which spares the next relaxation.

        The moments mix the minimisers, so those may lie a deviation from the mean.
        """
        allowance, mean = self.deadline.share(DESCENT_SHARE), relaxation.mean(solution)
        deviation = np.sqrt(np.maximum(relaxation.mean(solution, 2) - mean**2, 0))
        # On a small problem, it costs little to list more than one.
        wants_all = self.is_small and self.question.goal is None
        with suppress(OutOfTime):
            for side in (0, 1, -1) if deviation.max() > SPREAD else (0,):
                if (side and wants_all) or not self._is_within(TIGHT):
                    self.minima.descend_near(self.scaled.frame.point(mean + side * deviation), allowance)
            for count in range(2, STARTS + 1):
                if not self._is_within(FAR):
                    self.minima.explore(count, allowance)

    def _bound(self, layout: Layout, begun: float) -> Certified | None:
        """Work on the layout has gone on since the time `begun`."""
        goal, before = self.question.goal, self.estimate
        relaxation = pruned(Relaxation(self.scaled.problem, layout.blocks, layout.shifts))
        self.finishing_seconds = FINISHING_RATIO * (time.monotonic() - begun)
        if (solved := self._solved(relaxation)) is None:
            return None
        floating, solution = solved
        start = self.scaled.frame.point(relaxation.mean(solution))
        estimate = approximate(self.scaled.user_value(exact(relaxation.value(solution))))
        self.estimate = max(before, estimate)
        self.question.estimates.append(estimate)
        if self.is_certified and estimate <= before + self._noise:
            return None
        room = np.inf if goal is None else estimate - approximate(goal)
        if goal is not None and room > 0 and (found := self._nearly(floating, solution)):
            return found
        if self.deadline.remaining > self.finishing_seconds:
            self._descend(relaxation, solution)
        if self.question.is_refuted or room < -10 * self._noise:
            return None
        found = self._exactly(floating)
        if found is None and goal is None:
            found = self._nearly(floating, solution)
        if found is None and room > self._noise:
            found = self._on_common_face(relaxation)
        self.failures += found is None
        return found and replace(found, start=start)

    def _of_degree(self, degree: int) -> Iterator[Layout]:
        """Steps of term sparsity, for as long as they are much cheaper than whole cliques, and then those."""
        for width in (MAX_ORDER, NARROW):
            hierarchy, whole, is_feasible = Hierarchy(self.scaled.problem, degree, width), None, False
            with suppress(TooLarge):
                whole = hierarchy.whole()
            with suppress(TooLarge):
                for layout in hierarchy.steps():
                    is_feasible = True
                    if whole and _seconds(whole) < min(
                        SAVING * _seconds(layout), self.deadline.remaining / 2
                    ):
                        break
                    yield layout
            if is_feasible:
                yield from [whole] if whole else []
                return

    def _layouts(self, degree: int) -> Iterator[Layout]:
        """Ever stronger ones, for as long as a higher degree gains something. It can only with hypotheses."""
        yield Hierarchy(self.scaled.problem, degree).minimal()
        highest = (self.question.degree or degree + EXTRA_DEGREES) if self.question.given else degree
        for own in [*range(degree, highest, 2), highest]:
            before = self.estimate
            yield from self._of_degree(own)
            if own > degree and self.estimate <= before + self._noise:
                return

    def _rescaled(self, found: Certified | None) -> "SparseSearch | None":
        """A search in the units of the best point, if that is new, calls for others, and leaves a gap."""
        if (best := self.minima.best) is None or best is self.centre:
            return None
        if found is not None and best.value - approximate(found.value) <= NOISE * best.size:
            return None
        other = SparseSearch(self.question, self.deadline)
        other.deadline = self.deadline
        return None if other.scaled.frame == self.scaled.frame else other

    def bounds(self, degree: int) -> Iterator[Certified]:
        tried: list[set[Hashable]] = []
        found, begun = None, time.monotonic()
        for layout in () if self.question.is_refuted else self._layouts(degree):
            if (parts := {*layout.blocks, *layout.shifts}) in tried:
                continue
            tried.append(parts)
            is_first = len(tried) <= FIRST_LAYOUTS
            # Without hypotheses, a step that gains nothing suggests that the best point is at fault.
            may_gain = (found is not None or self.question.given) and not self._is_within(FAR)
            if self.is_certified and not (is_first or may_gain) and _seconds(layout) > CHEAP_SECONDS:
                return
            if _seconds(layout) >= self.deadline.remaining:
                continue
            found = None
            with suppress(TooLarge), numerics():
                found = self._bound(layout, begun)
            if found is not None:
                self.is_certified = True
                # The general search may close a wide gap, or reach a fraction, which a quadratic often has.
                is_near = degree > 2 and self._is_within(FAR) and self._simple_minimum()[0] is None
                is_final = found.is_final or is_near or not self.is_small
                yield replace(found, is_final=is_final, is_tight=self._is_within(TIGHT))
            if len(tried) == 1 and (other := self._rescaled(found)):
                yield from other.bounds(degree)
                return
            if found is not None and (found.is_final or self._is_within(TIGHT)):
                return
            seems_unbounded = not is_first and self.minima.escapes and self.estimate == -np.inf
            if self.question.is_refuted or seems_unbounded or self.failures >= MAX_FAILURES:
                return
            begun = time.monotonic()
