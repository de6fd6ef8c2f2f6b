"""Rounding to variables that an equality, such as x² = 1 or x² = x, confines to a few values."""

import numpy as np

from sosproofs.exact.polynomials import degree, floats, rational_roots
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.points.local import FEASIBILITY, LocalProblem


class DiscreteSearch:
    """`domains` has the values of each such variable, and `is_complete` says that there is no other."""

    def __init__(self, local: LocalProblem) -> None:
        self.local, problem = local, local.problem
        self.domains: dict[int, Array] = {}
        for equation, scope in zip(problem.e, problem.scopes[1 + len(problem.g) :]):
            if len(scope) == 1 and len(roots := rational_roots(equation)) == degree(equation):
                self.domains[min(scope)] = floats(roots)
        self.is_complete = bool(self.domains) and self.domains.keys() == set(problem.variables)

    def nearest(self, points: Array) -> Array:
        rounded = points.copy()
        for index, values in self.domains.items():
            rounded[:, index] = values[np.abs(points[:, [index]] - values).argmin(axis=1)]
        return rounded

    def ranked(self, points: Array) -> Array:
        """Best first: by the total breach of the hypotheses, then by value, and otherwise as they came."""
        values, sizes = self.local.system.table(points)
        slack, count = values[:, 1:], len(self.local.problem.g)
        breaches = np.hstack([-slack[:, :count], np.abs(slack[:, count:])])
        breach = (breaches * (breaches > FEASIBILITY * (1 + sizes[:, 1:]))).sum(axis=1)
        best_first: Array = points[np.lexsort((values[:, 0], breach))]
        return best_first

    def improved(self, point: Array, deadline: Deadline) -> Array:
        """Change one variable at a time, for as long as that helps."""
        axes = np.array([index for index, values in self.domains.items() for _ in values])
        values = np.concatenate(list(self.domains.values()))
        while True:
            deadline.check()
            moves = np.flatnonzero(values != point[axes])
            neighbours = np.tile(point, (1 + len(moves), 1))
            neighbours[1 + np.arange(len(moves)), axes[moves]] = values[moves]
            if np.array_equal(best := self.ranked(neighbours)[0], point):
                return point
            point = best
