"""A problem in floating point: its values at many points, and its local minima."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy
from numpy.typing import NDArray
from scipy import sparse

from sosproofs.exact.monomials import Terms
from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Polynomial, float_terms, normalised
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.scaling import bounds
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.sdp.rank import split_columns

MAX_ITERATIONS = 80
# For this many, adding up the terms is faster by a dense matrix than by a sparse one.
FEW_POLYNOMIALS = 10
STATIONARY = 1e-15
# Relative to the size of a hypothesis's terms: within this it counts as met, or as active.
FEASIBILITY = 1e-7
ACTIVITY = 1e-6
# Relative to the size of a polynomial's terms, roundoff explains a value this small.
ROUNDOFF = 1e-12


class System:
    """Several polynomials, evaluated together. Each term is kept as a short list of factors."""

    def __init__(self, parts: Sequence[Terms]) -> None:
        monomials = np.vstack([part.monomials for part in parts])
        self.count, self.variables = len(parts), monomials.shape[1]
        self.owners = np.repeat(np.arange(self.count), [len(part.coefficients) for part in parts])
        self.coefficients = np.concatenate([part.coefficients for part in parts])
        width = max(int(np.count_nonzero(monomials, axis=1).max(initial=0)), 1)
        self.bases = np.argsort(monomials == 0, axis=1, kind="stable")[:, :width]
        self.powers = monomials[np.arange(len(monomials))[:, None], self.bases].astype(np.intp)
        self.exponents = np.arange(self.powers.max(initial=0) + 1)
        self.factors = (self.bases * len(self.exponents) + self.powers).T

    @cached_property
    def _derivatives(self) -> tuple[NDArray[np.intp], Array, NDArray[np.intp]]:
        """The terms of the derivatives: their factors, coefficients and cells of the Jacobian."""
        term, slot = np.nonzero(self.powers)
        factors = self.factors[:, term]
        factors[slot, np.arange(len(term))] -= 1
        cells = self.owners[term] * self.variables + self.bases[term, slot]
        return factors, self.coefficients[term] * self.powers[term, slot], cells

    @cached_property
    def _adding(self) -> Any:
        if self.count <= FEW_POLYNOMIALS:
            return np.eye(self.count)[:, self.owners]
        count, pointers = len(self.owners), np.searchsorted(self.owners, np.arange(self.count + 1))
        return sparse.csr_matrix((np.ones(count), np.arange(count), pointers), (self.count, count))

    def table(self, points: Array) -> tuple[Array, Array]:
        """Each polynomial's value at each point, and the sum of the sizes of its terms there."""
        powers = np.ones((self.variables, len(self.exponents), len(points)))
        for power in range(1, len(self.exponents)):
            np.multiply(powers[:, power - 1], points.T, out=powers[:, power])
        table = powers.reshape(-1, len(points))
        terms = table[self.factors[0]] * self.coefficients[:, None]
        for factor in self.factors[1:]:
            terms *= table[factor]
        return (self._adding @ terms).T, (self._adding @ np.abs(terms, out=terms)).T

    def at(self, point: Array) -> tuple[Array, Array]:
        """The values and the Jacobian."""
        powers = (point[:, None] ** self.exponents).ravel()
        values = np.bincount(self.owners, self.coefficients * powers[self.factors].prod(axis=0), self.count)
        factors, coefficients, cells = self._derivatives
        slopes = np.bincount(cells, coefficients * powers[factors].prod(axis=0), self.count * self.variables)
        return values.astype(float), slopes.astype(float).reshape(self.count, self.variables)


def _independent_rows(matrix: Array) -> NDArray[np.intp]:
    if len(matrix) < 2:
        return np.arange(len(matrix))
    return np.sort(split_columns(np.nan_to_num(matrix.T), ROUNDOFF)[0])


def descended(
    evaluate: Callable[[Array], tuple[Array, Array]], inequalities: int, start: Array, deadline: Deadline
) -> Array:
    """Descend the first function, keeping the next few nonnegative and the rest zero.

    `evaluate` gives their values and their Jacobian.
    """
    last: list[Any] = [None, None]

    def at(point: Array) -> Any:
        if (key := point.tobytes()) != last[0]:
            deadline.check()
            last[:] = key, evaluate(point)
        return last[1]

    def constraint(kind: str, rows: Any) -> dict[str, Any]:
        return {"type": kind, "fun": lambda x: at(x)[0][rows], "jac": lambda x: at(x)[1][rows]}

    # SLSQP stops at dependent equalities, and corrupts the heap when they outnumber the variables
    # (SciPy issue 25665). The caller tests all the hypotheses at the point where the descent ends.
    equalities = 1 + inequalities + _independent_rows(at(start)[1][1 + inequalities :])
    kinds = {"ineq": np.arange(1, 1 + inequalities), "eq": equalities}
    constraints = [constraint(kind, rows) for kind, rows in kinds.items() if len(rows)]
    with np.errstate(all="ignore"):
        # A first step as long as a steep gradient would leave the region that the start was chosen in.
        scale = max(1.0, float(np.linalg.norm(at(start)[1][0])))
        answer = scipy.optimize.minimize(
            lambda x: at(x)[0][0] / scale,
            start,
            jac=lambda x: at(x)[1][0] / scale,
            method="SLSQP",
            constraints=constraints,
            options={"maxiter": MAX_ITERATIONS + 2 * len(start), "ftol": STATIONARY / scale},
        )
    return np.asarray(answer.x)


def minimise(system: System, inequalities: int, start: Array, deadline: Deadline) -> Array:
    return descended(system.at, inequalities, start, deadline)


def _floored(system: System, floor: float, point: Array) -> tuple[Array, Array]:
    """The system with one more inequality, which keeps its first function above the floor."""
    values, slopes = system.at(point)
    return np.concatenate([values[:1], values[:1] - floor, values[1:]]), np.concatenate([slopes[:1], slopes])


class LocalProblem:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.bounds = problem, bounds(problem)
        self.system = System(problem.terms)

    @cached_property
    def polynomials(self) -> list[Polynomial]:
        return [normalised(polynomial) for polynomial in self.problem.polynomials]

    @cached_property
    def _on_sphere(self) -> System:
        """For a homogeneous problem, where only directions matter and the origin attracts every descent."""
        problem = self.problem
        sphere = sum((problem.ring.gen(i) ** 2 for i in problem.variables), problem.ring.constant(-1))
        return System([*problem.terms, float_terms(sphere)])

    def evaluate(self, points: Array) -> tuple[Array, Array, Array]:
        """At each point: the claim's value, the size of its terms, and the worst breach of a hypothesis."""
        with np.errstate(all="ignore"):
            values, sizes = self.system.table(points)
            slack = values[:, 1:] / (sizes[:, 1:] + 1)
        count = len(self.problem.g)
        breach = np.hstack([-slack[:, :count], np.abs(slack[:, count:])]).max(axis=1, initial=0)
        return values[:, 0], sizes[:, 0], np.where(np.isfinite(values).all(axis=1), breach, np.inf)

    def active(self, point: Array) -> list[int]:
        values, sizes = self.system.table(point[None, :])
        return [i for i in range(len(self.problem.g)) if values[0, 1 + i] <= ACTIVITY * (sizes[0, 1 + i] + 1)]

    def random_starts(self, count: int, random: np.random.Generator) -> Array:
        shape = (count, len(self.problem.names))
        starts: Array = random.normal(size=shape) * random.choice([0.5, 1, 1, 2, 4], size=(count, 1))
        for index, ends in self.bounds.items():
            low, high = (None if end is None else approximate(end) for end in ends)
            if low is not None and high is not None:
                starts[:, index] = low + (high - low) * random.random(count)
            elif low is not None:
                starts[:, index] = low + np.abs(starts[:, index])
            elif high is not None:
                starts[:, index] = high - np.abs(starts[:, index])
        starts *= np.isin(np.arange(shape[1]), self.problem.variables)
        return starts

    def local_minimum(self, start: Array, deadline: Deadline, floor: float | None = None) -> Array:
        """Where a descent ends, which may be infeasible. A direction comes with largest coordinate ±1."""
        if not self.problem.is_homogeneous:
            if floor is not None:
                return descended(
                    partial(_floored, self.system, floor), 1 + len(self.problem.g), start, deadline
                )
            return minimise(self.system, len(self.problem.g), start, deadline)
        point = minimise(self._on_sphere, len(self.problem.g), start / (np.linalg.norm(start) or 1), deadline)
        with np.errstate(all="ignore"):
            return point / (np.abs(point).max() or 1.0)

    def nearest_feasible(self, start: Array, deadline: Deadline) -> Array:
        ring = self.problem.ring
        distance = sum(((x - exact(c)) ** 2 for x, c in zip(ring.gens(), start)), ring.constant(0))
        return minimise(
            System([float_terms(distance), *self.problem.terms[1:]]), len(self.problem.g), start, deadline
        )
