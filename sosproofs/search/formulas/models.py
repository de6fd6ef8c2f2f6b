"""A numerical search for a point that meets a conjunction, and the way from there to an exact one."""

from collections.abc import Iterator, Sequence

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact, simple_fraction
from sosproofs.exact.polynomials import Polynomial, float_terms, normalised, variables_of
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.towers import leading
from sosproofs.sdp.program import Array
from sosproofs.search.formulas.atoms import Atom
from sosproofs.search.formulas.intervals import SIDES, Box
from sosproofs.search.formulas.samples import lifted
from sosproofs.search.formulas.simplification import MAX_FACTORED_TERMS, Conjunction, factored
from sosproofs.search.formulas.tasks import Point, Task
from sosproofs.search.points.local import ACTIVITY, FEASIBILITY, ROUNDOFF, System
from sosproofs.search.points.rational import Variety

MAX_VARIABLES = 400
MAX_STEPS = 60
# How far inside its inequalities a descent aims, in turn.
MARGINS = (1e-1, 1e-3, 1e-2, 1e-6)
DENOMINATORS = (1, 4, 30, 10**3, 10**5, 10**8, 10**13)
MAX_ELIMINATIONS = 200


def _system(polynomials: Sequence[Polynomial]) -> System:
    return System([float_terms(normalised(polynomial)) for polynomial in polynomials])


def _relative_values(polynomials: Sequence[Polynomial], place: Array) -> Array:
    (values,), (sizes,) = _system(polynomials).table(place[None, :])
    return np.asarray(np.abs(values) / (sizes + ACTIVITY))


def _vanishing_factor(polynomial: Polynomial, place: Array) -> Polynomial:
    factors = [factor for factor, _ in factored(polynomial)] or [polynomial]
    return factors[int(np.argmin(_relative_values(factors, place)))]


def triangular(equations: Sequence[Polynomial], place: Array) -> list[tuple[int, Polynomial]] | None:
    """Equations for the same component near the place, each in one more variable than those before it."""
    pending = [_vanishing_factor(equation, place) for equation in equations]
    chain: list[tuple[int, Polynomial]] = []
    for _ in range(MAX_ELIMINATIONS + len(equations)):
        if not pending:
            return chain[::-1]
        if any(p.is_constant() or len(p) > MAX_FACTORED_TERMS for p in pending):
            return None
        scopes = list(map(variables_of, pending))
        slopes = np.abs(_system(pending).at(place)[1])
        is_flat = slopes <= np.sqrt(ACTIVITY) * slopes.max(axis=1, keepdims=True)
        *_, index, row = min(
            (is_flat[row, i], sum(i in other for other in scopes), p.degrees()[i], len(p), -i, i, row)
            for row, p in enumerate(pending)
            for i in scopes[row]
        )
        pivot = pending.pop(row)
        chain.append((index, pivot))
        resultants = []
        for other in (p for p in pending if p.degrees()[index] > 0):
            spend(TURN * (len(pivot) * len(other)) ** min(3, leading(pivot, index)[1] + 1))
            if resultant := pivot.resultant(other, index):
                resultants.append(_vanishing_factor(resultant, place))
        pending = [p for p in pending if p.degrees()[index] <= 0] + resultants
    return None


class Descent:
    """Damped Gauss–Newton steps on the atoms that fail, each scaled by its gradient."""

    def __init__(self, conjunction: Conjunction, box: Box) -> None:
        self.conjunction, self.box = conjunction, box
        self.atoms = [atom for atom in conjunction.atoms if atom.relation != "!="] or conjunction.atoms
        self.system = _system([atom.polynomial for atom in self.atoms])
        self.is_equal = np.array([atom.relation == "==" for atom in self.atoms])
        self.is_strict = np.array([atom.is_strict for atom in self.atoms])
        self.variety = Variety([atom.polynomial for atom in conjunction.equalities])
        self.random = np.random.default_rng(0)

    def start(self, turn: int) -> Array:
        spread = self.random.choice([0.3, 1, 1, 3, 10, 100] if turn > 2 else [1])
        start: Array = self.random.normal(size=self.system.variables) * spread
        start = np.abs(start) if turn % 3 == 1 else start
        for index in self.conjunction.variables:
            found = [(side, self.box.bounds.get((index, side))) for side in SIDES]
            ends = [(side, side * approximate(bound.value)) for side, bound in found if bound]
            if len(ends) == 2:
                start[index] = ends[0][1] + (ends[1][1] - ends[0][1]) * self.random.beta(0.5, 0.5)
            elif ends:
                start[index] = ends[0][1] - ends[0][0] * abs(start[index])
        return start

    def _residuals(self, place: Array, margins: Array) -> tuple[Array, Array]:
        spend(TURN * len(self.system.owners))
        values, slopes = self.system.at(place)
        lengths = np.linalg.norm(slopes, axis=1) + ROUNDOFF
        distances = values / lengths - margins
        failing = self.is_equal | ~(distances >= 0)
        return distances[failing], slopes[failing] / lengths[failing, None]

    def descend(self, turn: int) -> Array | None:
        """A place that seems to meet the atoms. Every other turn, weak inequalities get no margin."""
        place, damping = self.start(turn), 1e-2
        margins = MARGINS[turn // 2 % len(MARGINS)] * (self.is_strict if turn % 2 else ~self.is_equal)
        residuals, slopes = self._residuals(place, margins)
        for _ in range(MAX_STEPS):
            error = np.linalg.norm(residuals)
            if not (error > ROUNDOFF / 100 and np.isfinite(slopes).all() and damping < 1 / ACTIVITY):
                break
            normal = slopes.T @ slopes + damping * np.eye(len(place))
            moved = place - np.linalg.solve(normal, slopes.T @ residuals)
            # The scaling changes from step to step, so a slight rise is no sign of a bad step.
            if np.linalg.norm((trial := self._residuals(moved, margins))[0]) < 1.2 * error:
                place, (residuals, slopes), damping = moved, trial, max(damping / 5, ROUNDOFF)
            else:
                damping *= 8
        (values,), (sizes,) = self.system.table(place[None, :])
        slack = np.where(self.is_equal, -np.abs(values), values) / (sizes + ACTIVITY)
        return place if (slack > np.where(self.is_strict, ROUNDOFF, -FEASIBILITY)).all() else None

    def exact_points(self, place: Array) -> Iterator[Point | None]:
        """Rational points first. Then the equalities, and at last the tight inequalities, fix the rest."""
        conjunction, near = self.conjunction, tuple(map(exact, place))
        for limit in DENOMINATORS:
            if (point := self.variety.point_near(near, limit)) is not None:
                yield lifted(conjunction, conjunction.variables, dict(enumerate(point)))
        values = _relative_values([atom.polynomial for atom in self.atoms], place)
        tight = [a.polynomial for a, v in zip(self.atoms, values) if a.relation == ">=" and v < ACTIVITY]
        for equations in (self.variety.equations, tight and [*self.variety.equations, *tight]):
            if chain := triangular(equations, place):
                bound = [index for index, _ in chain]
                order = [index for index in conjunction.variables if index not in bound] + bound
                solved = conjunction.holding([*(Atom(p, "==") for _, p in chain), *conjunction.atoms])
                for limit in DENOMINATORS:
                    wanted: dict[int, fmpq] = {i: simple_fraction(near[i], limit) for i in order}
                    yield lifted(solved, order, wanted | {i: simple_fraction(near[i], 10**9) for i in bound})


def by_descent(conjunction: Conjunction, box: Box, turns: range) -> Task:
    if conjunction.ring.nvars() > MAX_VARIABLES:
        return None
    descent = Descent(conjunction, box)
    for turn in turns:
        yield 0
        if (place := descent.descend(turn)) is not None:
            for point in descent.exact_points(place):
                if point is not None:
                    return point
                yield 0
    return None
