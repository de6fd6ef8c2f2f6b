"""A local minimum to hundreds of digits, by Newton steps on exactly computed residuals."""

from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_poly

from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.landscape import Landscape
from sosproofs.search.polynomials import Point, Polynomial, approximate, degree, exact, magnitude, numerics

PRECISION_BITS = 500
CONVERGED = 2.0 ** (30 - PRECISION_BITS)
MAX_STEPS = 30
MAX_LINE_DEGREE = 100
# Directions flatter than this, against the steepest, run along a set of minimisers.
FLATNESS = 1e-12
# A minimum is degenerate, and not worth more steps, when one gains less than this factor.
MIN_GAIN = 1.5
FAST_GAIN = 1e3
MAX_SLOW_STEPS = 8


class Polished(NamedTuple):
    point: Point
    converged: bool


def polish(landscape: Landscape, start: Array, deadline: Deadline) -> Polished:
    """Solve Lagrange's conditions near `start`, with the inequalities that are active there held at zero."""
    problem, count = landscape.problem, len(start)
    f, *given = landscape.polynomials
    tight = [given[i] for i in landscape.active(start)] + given[len(problem.g) :]
    if problem.is_homogeneous:
        largest = int(np.abs(start).argmax())
        tight.append(problem.ring.gen(largest) - exact(start[largest]))
    gradients = [[polynomial.derivative(i) for i in range(count)] for polynomial in (f, *tight)]

    def floats(polynomials: list[list[Polynomial]]) -> Array:
        return np.array([[approximate(p(*point)) for p in row] for row in polynomials]).reshape(-1, count)

    point = tuple(map(exact, start))
    first = floats(gradients)
    weights = [fmpq(1), *map(exact, np.linalg.lstsq(first[1:].T, -first[0], FLATNESS)[0])]
    previous, slow, grain = np.inf, 0, 2**PRECISION_BITS
    for _ in range(MAX_STEPS):
        deadline.check()
        slope = [
            sum((w * row[i] for w, row in zip(weights, gradients)), problem.ring.constant(0))
            for i in range(count)
        ]
        residual = np.array([approximate(polynomial(*point)) for polynomial in (*slope, *tight)])
        error = np.abs(residual).max()
        if error < CONVERGED:
            return Polished(point, True)
        slow += error * FAST_GAIN > previous
        if not error * MIN_GAIN < previous or slow > MAX_SLOW_STEPS:
            break
        normals = floats(gradients[1:])
        hessian = floats([[entry.derivative(i) for i in range(count)] for entry in slope])
        jacobian = np.block([[hessian, normals.T], [normals, np.zeros((len(tight), len(tight)))]])
        if not np.isfinite(jacobian).all():
            break
        step = np.linalg.lstsq(jacobian, residual, FLATNESS)[0]
        moved = [
            fmpq(((x - exact(dx)) * grain).round(), grain) for x, dx in zip((*point, *weights[1:]), step)
        ]
        point, weights[1:], previous = tuple(moved[:count]), moved[count:], error
    return Polished(point, False)


def minima_along(line: Polynomial, index: int) -> list[fmpq]:
    """The local minima of a polynomial in the one variable `index`, sharpened by an exact Newton step."""
    if degree(line) > MAX_LINE_DEGREE:
        return []
    terms = {int(monomial[index]): value for monomial, value in (line / magnitude(line)).terms()}
    slope = fmpq_poly([terms.get(power, 0) for power in range(degree(line) + 1)]).derivative()
    curvature, points = slope.derivative(), []
    with numerics():
        for root in np.roots([approximate(value) for value in reversed(slope.coeffs())]):
            if not root.imag and np.isfinite(root) and curvature(x := exact(root.real)) > 0:
                points.append(x - slope(x) / curvature(x))
    return points
