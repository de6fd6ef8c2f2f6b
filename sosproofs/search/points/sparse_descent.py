"""One local descent in very many variables. Its steps are capped, so its cost is linear in the terms.

Bounds go to L-BFGS-B, variables with a few values are exchanged, and other hypotheses enter an augmented
Lagrangian.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_poly
from scipy import optimize, sparse
from scipy.sparse import linalg

from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import floats, interval_of
from sosproofs.kernel.sparse import Sparse
from sosproofs.relaxation.sparse.problem import degree_of, variables_of
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.points.sparse_system import SparseSystem

MAX_STEPS = 300
MAX_ROUNDS = 12
MAX_NEWTON_STEPS = 40
# A descent that gets this far out has run away.
RUNAWAY = 1e8
# Relative to the size of a polynomial's terms: the change in value at which a descent stops, the breach of
# a hypothesis at which Newton's method takes over, and the breach that roundoff explains.
STATIONARY = 1e-13
NEARLY_FEASIBLE = 1e-6
FEASIBLE = 1e-12
# A round that ends with this breach is taken again with a higher penalty.
ASTRAY = 0.05
# The first penalty, against the objective's curvature, and its rise in a round that made too little progress.
PENALTY = 10.0
# In a walk: the steps for which a changed variable rests, and those after which no new low ends it.
RESTING_STEPS, FRUITLESS_STEPS = 7, 60


def _in_one_variable(polynomial: Sparse) -> tuple[int, fmpq_poly] | None:
    if len(scope := variables_of(polynomial)) != 1:
        return None
    (index,) = scope
    return index, fmpq_poly([polynomial.get((index,) * k, 0) for k in range(degree_of(polynomial) + 1)])


class SparseDescent:
    """`lower`, `upper` and `domains` hold the hypotheses on single variables.

    `system` has the objective less its constant, the other `inequalities`, and the other `equalities`.
    """

    def __init__(
        self, f: Sparse, inequalities: Sequence[Sparse], equalities: Sequence[Sparse], count: int
    ) -> None:
        self.lower: dict[int, fmpq] = {}
        self.upper: dict[int, fmpq] = {}
        self.domains: dict[int, list[fmpq]] = {}
        self.inequalities = [g for g in inequalities if g and not self._bounds(g)]
        self.equalities = [e for e in equalities if e and not self._confines(e)]
        varying = {monomial: value for monomial, value in f.items() if monomial}
        self.system = SparseSystem([varying, *self.inequalities, *self.equalities], count)
        self.is_equality = np.arange(self.system.count - 1) >= len(self.inequalities)
        self.low, self.high = np.full(count, -np.inf), np.full(count, np.inf)
        for ends, exact_ends in ((self.low, self.lower), (self.high, self.upper)):
            ends[list(exact_ends)] = floats(exact_ends.values())
        self.is_discrete = np.isin(np.arange(count), list(self.domains))
        self.choices = np.zeros((max(map(len, self.domains.values()), default=0), count))
        for index, values in self.domains.items():
            self.choices[:, index] = np.resize(list(map(approximate, values)), len(self.choices))
        linked = set().union(*map(variables_of, self.inequalities + self.equalities))
        self.is_exchangeable = self.is_discrete & ~np.isin(np.arange(count), list(linked))
        self._is_combinatorial = bool(linked) and linked <= self.domains.keys()

    def _bounds(self, inequality: Sparse) -> bool:
        """Record the inequality, if it keeps one variable to an interval and leaves it some value."""
        if (found := _in_one_variable(inequality)) is None:
            return False
        index, (low, high) = found[0], interval_of(found[1])
        ends = (low, self.upper.get(index)), (self.lower.get(index), high)
        if any(start is not None and end is not None and start > end for start, end in ends):
            return False
        if low is not None:
            self.lower[index] = max(low, self.lower.get(index, low))
        if high is not None:
            self.upper[index] = min(high, self.upper.get(index, high))
        return low is not None or high is not None

    def _confines(self, equality: Sparse) -> bool:
        """Record the equality, if it leaves one variable a few values."""
        if (found := _in_one_variable(equality)) is None:
            return False
        index, polynomial = found
        if len(roots := sorted(root for root, _ in polynomial.roots())) < polynomial.degree():
            return False
        allowed = [x for x in self.domains.get(index, roots) if x in roots]
        allowed = [x for x in allowed if self.lower.get(index, x) <= x <= self.upper.get(index, x)]
        if allowed:
            self.domains[index], self.lower[index], self.upper[index] = allowed, allowed[0], allowed[-1]
        return bool(allowed)

    def _shortfalls(self, point: Array, margin: float = 0.0) -> tuple[Array, Array]:
        """By how much each hypothesis in `system` must rise, and the size of its terms."""
        # A term may be small only because the point is near the boundary, so typical coordinates count too.
        values, sizes = self.system.values(point)[1:], self.system.sizes(abs(point) + abs(point).mean())[1:]
        return np.where(self.is_equality, -values, np.maximum(margin * sizes - values, 0)), sizes

    def breach(self, point: Array, margin: float = 0.0) -> float:
        """The worst shortfall, relative to its size."""
        shortfalls, sizes = self._shortfalls(point, margin)
        return float(np.abs(shortfalls / np.where(sizes > 0, sizes, 1)).max(initial=0))

    def _normals(self, point: Array) -> tuple[Any, Array]:
        """The unit normals of the hypotheses, and the lengths of their gradients."""
        gradients = self.system.jacobian(point)[1:]
        lengths = np.sqrt(np.asarray(gradients.multiply(gradients).sum(axis=1)).ravel())
        lengths[lengths == 0] = 1
        return sparse.diags(1 / lengths).tocsr() @ gradients, lengths

    def ends(self, point: Array) -> tuple[Array, Array]:
        """The bounds, with the discrete variables held where they are."""
        return np.where(self.is_discrete, point, self.low), np.where(self.is_discrete, point, self.high)

    def projected(
        self, point: Array, low: Array, high: Array, deadline: Deadline, margin: float = 0
    ) -> Array:
        """A point nearby that meets the hypotheses, with this relative margin, by Gauss–Newton steps."""
        point = np.clip(point, low, high)
        for _ in range(MAX_NEWTON_STEPS):
            deadline.check()
            if not self.breach(point, margin) > FEASIBLE / 100:
                break
            normals, lengths = self._normals(point)
            shortfalls = self._shortfalls(point, margin)[0] / lengths
            pull, rows = normals.T @ shortfalls, self.is_equality | (shortfalls > 0)
            is_free = np.where(pull > 0, point < high, point > low)
            step = linalg.lsmr(normals[rows].multiply(is_free).tocsr(), shortfalls[rows], maxiter=MAX_STEPS)[
                0
            ]
            point = np.clip(point + step, low, high)
        return point

    def _exchanged(self, point: Array, deadline: Deadline) -> Array:
        """Make the most promising changes of single variables together, and fewer when they interfere."""
        count = len(point)
        for _ in range(MAX_STEPS):
            deadline.check()
            changes = (
                np.array([self.system.changes(point, row) for row in self.choices]) * self.is_exchangeable
            )
            best, gains = changes.argmin(axis=0), -changes.min(axis=0)
            helpful = np.argsort(-gains)[: (gains > STATIONARY * gains.max()).sum()]
            value, count = self.system.values(point)[0], min(2 * count, len(helpful))
            while count:
                moved, chosen = point.copy(), helpful[:count]
                moved[chosen] = self.choices[best[chosen], chosen]
                if value - self.system.values(moved)[0] > gains[chosen].sum() / 2:
                    break
                count //= 2
            if not count:
                break
            point = moved
        return point

    def _moves(self, point: Array, values: Array, sizes: Array) -> tuple[float, Array, Array]:
        """The total breach. Then how the objective and it change as each variable takes each value."""

        def breaches(rows: Any, own: Array) -> Array:
            return np.asarray(np.where(self.is_equality[rows], abs(own), (-own).clip(0)) / sizes[rows])

        costs, harms, present = [], [], breaches(slice(None), values[1:])
        for choice in self.choices:
            changes = self.system.all_changes(point, choice)
            others = changes[1:].tocoo()
            harm = breaches(others.row, values[1 + others.row] + others.data) - present[others.row]
            costs.append(changes[0].toarray().ravel())
            harms.append(np.bincount(others.col, harm, len(point)))
        return float(present.sum()), np.array(costs), np.array(harms)

    def _walked(self, point: Array, deadline: Deadline) -> Array:
        """Tabu search, for hypotheses that link discrete variables, where no single change may be feasible.

        From a feasible point it takes the best change, and from any other the cheapest repair.
        """
        sizes = self.system.sizes(np.abs(self.choices).max(axis=0))[1:] + np.finfo(float).tiny
        best, least, last = point, math.inf, 0
        changed = np.full(len(point), -math.inf)
        for step in range(MAX_STEPS):
            deadline.check()
            breach, costs, harms = self._moves(point, values := self.system.values(point), sizes)
            is_allowed = self.is_discrete & (self.choices != point) & (step - changed > RESTING_STEPS)
            if breach > FEASIBLE:
                is_allowed &= harms < 0
                costs = costs / np.where(is_allowed, -harms, 1)
            else:
                if values[0] < least:
                    best, least, last = point, values[0], step
                is_free_gain = is_allowed & (harms <= FEASIBLE) & (costs < 0)
                is_allowed = is_free_gain if is_free_gain.any() else is_allowed
            if step - last > FRUITLESS_STEPS or not is_allowed.any():
                break
            row, index = np.unravel_index(np.where(is_allowed, costs, np.inf).argmin(), costs.shape)
            point, changed[index] = point.copy(), step
            point[index] = self.choices[row, index]
        return best

    def _minimised(
        self, merit: Callable[[Array], tuple[float, Array]], start: Array, box: Any, deadline: Deadline
    ) -> Array:
        # In these units, a step along the gradient is about as long as the start.
        length = float(np.abs(start).max()) or 1.0
        size = self._curvature(start) * length**2

        def scaled(point: Array) -> tuple[float, Array]:
            deadline.check()
            value, gradient = merit(point * length)
            return value / size, gradient * (length / size)

        def watch(point: Array) -> None:
            if np.abs(point).max() * length > RUNAWAY:
                raise StopIteration

        bounds = optimize.Bounds(*(ends / length for ends in box)) if np.isfinite(box).any() else None
        options = {"maxiter": MAX_STEPS, "ftol": STATIONARY, "gtol": 0}
        found = optimize.minimize(
            scaled,
            start / length,
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            callback=watch,
            options=options,
        )
        return np.asarray(np.clip(found.x * length, *box))

    def _curvature(self, point: Array) -> float:
        """How fast the objective's gradient changes, over distances like the point's from the origin."""
        reach = np.abs(point).mean() or 1.0
        weights, step = np.eye(1, self.system.count)[0], np.resize([reach, -reach], len(point))
        gradients = self.system.gradient(point, weights), self.system.gradient(point + step / 2, weights)
        return float(np.linalg.norm(gradients) / np.linalg.norm(step)) or 1.0

    def _continuous(self, point: Array, box: tuple[Array, Array], deadline: Deadline) -> tuple[Array, Array]:
        """A local minimum within the box, and its multipliers."""
        point, multipliers = self.projected(point, *box, deadline), np.zeros(len(self.is_equality))
        penalty, previous = PENALTY * self._curvature(point), math.inf

        def updated(values: Array) -> Array:
            shifted = multipliers - stiffness * values[1:]
            return np.where(self.is_equality, shifted, np.maximum(shifted, 0))

        def merit(place: Array) -> tuple[float, Array]:
            shifted = updated(values := self.system.values(place))
            gradient = self.system.gradient(place, np.append(1, -shifted))
            return values[0] + ((shifted**2 - multipliers**2) / stiffness).sum() / 2, gradient

        for _ in range(MAX_ROUNDS):
            stiffness = penalty / self._normals(point)[1] ** 2
            moved = self._minimised(merit, point, box, deadline)
            if not (breach := self.breach(moved)) <= max(ASTRAY, self.breach(point)):
                penalty *= PENALTY
                continue
            point, multipliers = moved, updated(self.system.values(moved))
            slack = self.system.values(point)[1:] - NEARLY_FEASIBLE * self.system.sizes(point)[1:]
            if breach <= NEARLY_FEASIBLE and not (slack[multipliers > 0] > 0).any():
                break
            penalty, previous = penalty * (PENALTY if breach > previous / 4 else 1), breach
        return point, multipliers

    def local_minimum(self, start: Array, deadline: Deadline) -> tuple[Array, Array]:
        """Where a descent ends, which may be infeasible or far out, and its multipliers."""
        point, multipliers = np.clip(start, self.low, self.high), np.zeros(len(self.is_equality))
        if self.domains:
            if (self.is_exchangeable != self.is_discrete).any():
                point, _ = self._continuous(point, (self.low, self.high), deadline)
            nearest = np.take_along_axis(self.choices, np.abs(self.choices - point).argmin(axis=0)[None], 0)
            point = self._exchanged(np.where(self.is_discrete, nearest[0], point), deadline)
            if self._is_combinatorial:
                point = self._walked(point, deadline)
        if np.less(*(box := self.ends(point))).any():
            point, multipliers = self._continuous(point, box, deadline)
            point = self.projected(point, *box, deadline)
        return point, multipliers

    def polished(self, point: Array, multipliers: Array, deadline: Deadline) -> Array:
        """Newton's method on the conditions for a minimum, since values alone fix only half of the digits."""
        low, high = self.ends(point)
        free, active = (low < point) & (point < high), self.is_equality | (multipliers > 0)
        scale, lengths = self._curvature(point), self._normals(point)[1]
        best, least, weights = point, math.inf, np.append(1, -multipliers) / scale
        for _ in range(MAX_NEWTON_STEPS if free.any() else 0):
            deadline.check()
            distances = (self.system.values(point)[1:] / lengths)[active]
            residual = np.concatenate([self.system.gradient(point, weights)[free], distances])
            if not 0 <= (error := float(np.linalg.norm(residual))) < least / 2:
                break
            best, least = point, error
            normals = self._normals(point)[0][active][:, free]
            matrix = sparse.bmat(
                [[self.system.hessian(point, weights)[free][:, free], normals.T], [normals, None]]
            )
            step = linalg.minres(matrix.tocsr(), -residual / (error or 1), maxiter=MAX_STEPS)[0] * error
            point, weights = point.copy(), weights.copy()
            point[free] += step[: free.sum()]
            weights[1:][active] += step[free.sum() :] / lengths[active]
        return self.projected(best, low, high, deadline)
