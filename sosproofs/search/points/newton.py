"""A local minimum to hundreds of digits, by Newton steps on exactly computed residuals."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mat, fmpz

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point, Polynomial, degree, magnitude, numerics, univariate
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.points.local import LocalProblem

PRECISION_BITS = 500
# Digits that conditioning may cost.
GUARD_BITS = 100
CONVERGED = 2.0 ** (30 - PRECISION_BITS)
MAX_STEPS = 30
MAX_LINE_DEGREE = 100
# Directions flatter than this, against the steepest, run along a set of minimisers.
FLATNESS = 1e-12
# A minimum is degenerate, and not worth more steps, when one gains less than this factor.
MIN_GAIN = 1.5
FAST_GAIN = 1e3
MAX_SLOW_STEPS = 8
DAMPED_BITS = 800
DAMPED_ROUNDS = 8
DAMPED_STEPS = 25


class Polished(NamedTuple):
    point: Point
    converged: bool


def _floats(rows: Sequence[Sequence[fmpq]]) -> Array:
    return np.array([[approximate(entry) for entry in row] for row in rows])


def _to_bits(number: fmpq, bits: int) -> fmpq:
    """The nearest multiple of 2^−bits. Integer division takes half the time of `fmpq.round`."""
    return fmpq(((number.p << bits + 1) // number.q + 1) >> 1, fmpz(1) << bits)


class Lagrange:
    """The conditions for a minimum near `start`, with the inequalities that are active there held at zero.

    The `unknowns` are the coordinates, and then a multiplier for each condition that is held.
    """

    def __init__(self, local: LocalProblem, start: Array) -> None:
        problem, self.count = local.problem, len(start)
        self.f, *given = local.polynomials
        self.active = local.active(start)
        self.tight = [given[i] for i in self.active] + given[len(problem.g) :]
        if problem.is_homogeneous:
            largest = int(np.abs(start).argmax())
            self.tight.append(problem.ring.gen(largest) - exact(start[largest]))
        self.gradients = [[p.derivative(i) for i in range(self.count)] for p in (self.f, *self.tight)]
        point = list(map(exact, start))
        slopes = _floats([[p(*point) for p in row] for row in self.gradients])
        self.unknowns = point + list(map(exact, np.linalg.lstsq(slopes[1:].T, -slopes[0], FLATNESS)[0]))

    @property
    def point(self) -> Point:
        return tuple(self.unknowns[: self.count])

    def _slopes(self) -> list[Polynomial]:
        (own, *others), weights = self.gradients, self.unknowns[self.count :]
        return [sum((w * row[i] for w, row in zip(weights, others)), own[i]) for i in range(self.count)]

    def _residual(self) -> list[fmpq]:
        return [polynomial(*self.point) for polynomial in (*self._slopes(), *self.tight)]

    def _jacobian(self) -> list[list[fmpq]]:
        point = self.point
        normals = [[p(*point) for p in row] for row in self.gradients[1:]]
        upper = [
            [*(slope.derivative(j)(*point) for j in range(self.count)), *(row[i] for row in normals)]
            for i, slope in enumerate(self._slopes())
        ]
        return upper + [row + [fmpq(0)] * len(normals) for row in normals]

    def polish(self, deadline: Deadline) -> Polished:
        """Steps solved in floating point, each of which gains about a float's worth of digits."""
        previous, slow = np.inf, 0
        for _ in range(MAX_STEPS):
            deadline.check()
            residual = _floats([self._residual()])[0]
            if (error := np.abs(residual).max()) < CONVERGED:
                return Polished(self.point, True)
            slow += error * FAST_GAIN > previous
            if not error * MIN_GAIN < previous or slow > MAX_SLOW_STEPS:
                break
            if not np.isfinite(jacobian := _floats(self._jacobian())).all():
                break
            step, previous = np.linalg.lstsq(jacobian, residual, FLATNESS)[0], error
            self.unknowns = [_to_bits(x - exact(dx), PRECISION_BITS) for x, dx in zip(self.unknowns, step)]
        return Polished(self.point, False)

    def damped_newton(self, deadline: Deadline) -> Iterator[Point]:
        """Points ever nearer a degenerate minimum, where only exact steps see the flat directions.

        Newton's method gains just a fixed fraction there, so each point stands for many steps.
        """
        damping = fmpq(1, 2 ** (DAMPED_BITS - GUARD_BITS))
        for _ in range(DAMPED_ROUNDS):
            for _ in range(DAMPED_STEPS):
                deadline.check()
                rows = [[_to_bits(entry, DAMPED_BITS) for entry in row] for row in self._jacobian()]
                for index, row in enumerate(rows):
                    row[index] += damping
                try:
                    step = fmpq_mat(rows).solve(
                        fmpq_mat([[_to_bits(r, DAMPED_BITS)] for r in self._residual()])
                    )
                except ZeroDivisionError:
                    return
                if max(map(abs, step.entries())) > 1 + max(map(abs, self.point)):
                    return
                self.unknowns = [
                    _to_bits(x - dx, DAMPED_BITS) for x, dx in zip(self.unknowns, step.entries())
                ]
            yield self.point


def minima_along(line: Polynomial) -> list[fmpq]:
    """The local minima of a polynomial in one variable, sharpened by an exact Newton step."""
    if degree(line) > MAX_LINE_DEGREE:
        return []
    slope = univariate(line / magnitude(line)).derivative()
    curvature, points = slope.derivative(), []
    with numerics():
        for root in np.roots([approximate(value) for value in reversed(slope.coeffs())]):
            if not root.imag and np.isfinite(root) and curvature(x := exact(root.real)) > 0:
                points.append(x - slope(x) / curvature(x))
    return points
