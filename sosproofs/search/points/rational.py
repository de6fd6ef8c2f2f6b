"""Rational points that meet the hypotheses exactly, near a numerical point."""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import exact, simple_fraction
from sosproofs.exact.polynomials import (
    Point,
    Polynomial,
    degree,
    fixing,
    floats,
    rational_roots,
    variables_of,
)
from sosproofs.sdp import Deadline
from sosproofs.search.points.local import LocalProblem

MAX_BASE_POINT_TRIALS = 2_000
MAX_NEIGHBOUR_DIGITS = 13
_SMALL = sorted(
    {fmpq(p, q) for p in range(-12, 13) for q in range(1, 8)},
    key=lambda x: (x.height_bits(), x.q, abs(x), -x),
)
_SMALL += [fmpq(sign * k) for k in range(13, MAX_BASE_POINT_TRIALS // 2) for sign in (1, -1)]


def simple_neighbours(near: Point) -> Iterator[Point]:
    """Ever closer points, each with the simplest fractions that come so close."""
    return (tuple(simple_fraction(x, 10**digits) for x in near) for digits in range(MAX_NEIGHBOUR_DIGITS))


class Variety:
    """The common zeros of some equations, with a search for rational points among them."""

    def __init__(self, equations: Sequence[Polynomial]) -> None:
        self.equations = equations
        self._bases: dict[str, dict[int, fmpq] | None] = {}

    def _base_point(self, quadric: Polynomial) -> dict[int, fmpq] | None:
        """Some smooth rational point of a quadric, of small height."""
        if (key := repr(quadric)) not in self._bases:
            last, *others = sorted(variables_of(quadric))
            width = max(3, int(MAX_BASE_POINT_TRIALS ** (1 / len(others))))
            self._bases[key] = None
            for values in islice(product(_SMALL[:width], repeat=len(others)), MAX_BASE_POINT_TRIALS):
                fixed = dict(zip(others, values))
                if len(roots := rational_roots(fixing(quadric, fixed))) == 2:
                    self._bases[key] = fixed | {last: roots[0]}
                    break
        return self._bases[key]

    def _secant(self, quadric: Polynomial, target: Point) -> dict[int, fmpq] | None:
        """A line through one rational point of a quadric meets it again in another."""
        if (base := self._base_point(quadric)) is None:
            return None

        def along(t: fmpq) -> list[fmpq]:
            return [base[i] + t * (x - base[i]) if i in base else x for i, x in enumerate(target)]

        ahead, behind = quadric(*target), quadric(*along(fmpq(-1)))
        point = along((behind - ahead) / (ahead + behind)) if ahead + behind else along(fmpq(0))
        return {index: point[index] for index in base}

    def _fix(self, equation: Polynomial, near: Point, rounded: Point) -> dict[int, fmpq] | None:
        """Values for some of the equation's variables, which solve it or bring it closer to linear."""
        variables, powers = sorted(variables_of(equation)), equation.degrees()
        if len(variables) == 1:
            roots = rational_roots(equation)
            return (
                {variables[0]: min(roots, key=lambda root: abs(root - near[variables[0]]))} if roots else None
            )
        is_curved = degree(equation) == 2 and all(powers[index] > 1 for index in variables)
        if is_curved and (values := self._secant(equation, rounded)):
            return values
        # The variable left for last should be one that the equation determines well.
        index = max(variables, key=lambda i: (powers[i], -abs(equation.derivative(i)(*near))))
        return {index: rounded[index]}

    def point_near(self, near: Point, limit: int) -> Point | None:
        """Round to denominators of at most `limit`, and solve for as many variables as that takes."""
        rounded = tuple(simple_fraction(x, limit) for x in near)
        equations, point = list(self.equations), list(rounded)
        if all(equation(*rounded) == 0 for equation in equations):
            return rounded
        solved: list[tuple[int, Polynomial]] = []
        while equations := [equation for equation in equations if equation]:
            equations.sort(key=lambda equation: len(variables_of(equation)))
            if not degree(equations[0]):
                return None
            slopes = ((e, i, e.derivative(i)) for e in equations for i in sorted(variables_of(e)))
            linear = next(((e, i, slope) for e, i, slope in slopes if not degree(slope)), None)
            if linear is not None:
                equation, index, slope = linear
                images = list(equation.context().gens())
                images[index] = images[index] - equation / slope
                solved.append((index, images[index]))
                equations = [e.compose(*images) if e.degrees()[index] > 0 else e for e in equations]
            elif (values := self._fix(equations[0], near, rounded)) is not None:
                point = [values.get(i, x) for i, x in enumerate(point)]
                equations = [fixing(equation, values) for equation in equations]
            else:
                return None
        for index, formula in reversed(solved):
            point[index] = formula(*point)
        return tuple(point)


def feasible_near(
    local: LocalProblem, variety: Variety, near: Point, digits: Sequence[int], deadline: Deadline
) -> Iterator[Point]:
    """Feasible rational points ever closer to `near`: on the flat boundaries it touches, or just inside."""
    problem, place = local.problem, floats(near)
    active = local.active(place)
    flat = [problem.g[index] for index in active if degree(problem.g[index]) == 1]
    boundary = Variety([*problem.e, *flat]) if flat else variety
    inward = None
    for count in digits:
        deadline.check()
        point = boundary.point_near(near, 10**count)
        if point is not None and problem.is_feasible(point):
            yield point
        if active and count:
            if inward is None:
                normals = local.system.at(place)[1][
                    [1 + i for i in active] + list(range(1 + len(problem.g), len(local.polynomials)))
                ]
                inward = np.linalg.lstsq(normals, 1.0 * (np.arange(len(normals)) < len(active)))[0]
            inside = tuple(x + exact(dx) / 10**count for x, dx in zip(near, inward))
            point = variety.point_near(inside, 10 ** (count + 1))
            if point is not None and problem.is_feasible(point):
                yield point
