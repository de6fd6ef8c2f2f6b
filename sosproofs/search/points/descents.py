"""Collecting the distinct local minima that descents from many starts end at."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from sosproofs.exact.polynomials import numerics
from sosproofs.relaxation.cone import Cone
from sosproofs.relaxation.problem import Problem
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.points.discrete import DiscreteSearch
from sosproofs.search.points.local import FEASIBILITY, LocalProblem
from sosproofs.search.points.starts import likely_points

SAME_POINT = 1e-5
# At a degenerate minimum a descent stops this far short.
SAME_ZERO = 2e-2
MAX_POLISHED_VARIABLES = 15
# Only so many degenerate minima get the costly exact steps.
MAX_DEGENERATE_MINIMA = 2


class Descents(ABC):
    """`places` are the feasible points where descents ended. Each new one is examined."""

    # A value at which a descent has gone far enough.
    floor: float | None = None

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self.problem, self.deadline = problem, deadline
        self.local = LocalProblem(problem)
        self.places: list[Array] = []

    @cached_property
    def random(self) -> np.random.Generator:
        return np.random.default_rng(0)

    @cached_property
    def discrete(self) -> DiscreteSearch:
        return DiscreteSearch(self.local)

    @abstractmethod
    def examine(self, place: Array, value: float, size: float) -> None:
        """Look closely at a new minimum, where the claim has this value and its terms this size."""

    def descend(self, starts: Iterable[Array]) -> None:
        self.record(self.local.local_minimum(start, self.deadline, self.floor) for start in starts)

    def record(self, places: Iterable[Array]) -> None:
        for place in places:
            (value,), (size,), (breach,) = self.local.evaluate(place[None, :])
            is_new = not any(np.abs(place - known).max() < SAME_POINT for known in self.places)
            if is_new and breach <= FEASIBILITY:
                self.places.append(place)
                self.examine(place, value, size)

    def descend_at_random(self, count: int) -> None:
        with numerics():
            starts = self.local.random_starts(count, self.random)
            # A descent that must first reach the values of its discrete variables tends to stall there.
            # With no other variables, though, a rounded start would leave it nowhere to go.
            self.descend(starts if self.discrete.is_complete else self.discrete.nearest(starts))

    def descend_near(self, cone: Cone, moments: Array, count: int) -> None:
        """From where a pseudo-expectation points."""
        if variables := self.problem.variables:
            self.descend(likely_points(cone, moments, variables, count, self.random))
