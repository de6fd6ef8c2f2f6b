"""Coordinates in which a sparse problem's coefficients and minimiser are of order one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.sparse.linalg import lsqr, norm

from sosproofs.exact.numbers import decades
from sosproofs.exact.polynomials import Point, floats
from sosproofs.kernel.expression import Number
from sosproofs.kernel.sparse import Monomial, Sparse
from sosproofs.relaxation.sparse.problem import Constraint, SparseProblem, degree_of, substituted
from sosproofs.sdp.program import Array

# Units whose decimal logarithms are all in this range are left alone, which keeps the proof plain.
USUAL_UNITS = (-1.5, 0.6)
# A new origin brings new terms, so it must lower a unit's logarithm by this much.
CENTRING_GAIN = 1.3
BALANCING_STEPS = 50


def _balanced(f: Sparse, count: int) -> Array:
    """The units' logarithms that bring the terms nearest to one size, by least squares."""
    terms = [monomial for monomial in f if monomial]
    places = [index for monomial in terms for index in (*monomial, count)]
    ends = np.cumsum([0, *(len(monomial) + 1 for monomial in terms)])
    powers = sparse.csr_matrix((np.ones(len(places)), places, ends), (len(terms), count + 1))
    sizes = np.array([decades(f[monomial]) for monomial in terms])
    # The last unknown is a common factor, which must not be confused with a change of all units.
    powers = powers @ sparse.diags(np.append(np.ones(count), count))
    return np.asarray(lsqr(powers, -sizes, iter_lim=BALANCING_STEPS)[0][:count])


def _units(f: Sparse, hypotheses: Sequence[Sparse], point: Array) -> Array:
    """Their logarithms: those that balance f, but no wider than the hypotheses nor nearer than the point."""
    reach = np.full(len(point), -np.inf)
    for hypothesis in hypotheses:
        if constant := hypothesis.get(()):
            for monomial, value in hypothesis.items():
                if len(set(monomial)) == 1:
                    reach[monomial[0]] = max(reach[monomial[0]], decades(constant / value) / len(monomial))
    units = np.minimum(_balanced(f, len(point)), np.where(np.isfinite(reach), reach, np.inf))
    with np.errstate(divide="ignore"):
        return np.asarray(np.maximum(units, np.log10(np.abs(point))))


def _round_number(logarithm: float) -> fmpq:
    """1, 2 or 5 times a power of ten, as people's units are, so that a simple nullspace stays simple."""
    decade, third = divmod(round(3 * logarithm), 3)
    return fmpq(10) ** decade * (1, 2, 5)[third]


@dataclass(frozen=True)
class Frame:
    """The coordinates u in which `x = origin + units·u`. A `place` is in u, and a `point` in x."""

    origin: Sequence[Number]
    units: Sequence[fmpq]

    @staticmethod
    def plain(count: int) -> "Frame":
        return Frame([0] * count, [fmpq(1)] * count)

    @staticmethod
    def of(f: Sparse, hypotheses: Sequence[Sparse], point: Array) -> "Frame":
        """The point is the best one known, or else zero."""
        origin, logarithms = [0] * len(point), _units(f, hypotheses, point)
        if np.abs(point).max() > 10 ** USUAL_UNITS[1]:
            centre = list(map(round, point.tolist()))
            moved = Frame(centre, [fmpq(1)] * len(point)).image
            nearer = _units(moved(f), list(map(moved, hypotheses)), point - np.rint(point))
            if (is_far := nearer + CENTRING_GAIN <= logarithms).any():
                origin = [at if far else 0 for at, far in zip(centre, is_far)]
                logarithms = np.where(is_far, nearer, logarithms)
        if USUAL_UNITS[0] <= logarithms.min() and logarithms.max() <= USUAL_UNITS[1]:
            logarithms[:] = 0
        return Frame(origin, list(map(_round_number, logarithms.tolist())))

    @cached_property
    def _is_plain(self) -> bool:
        return not any(self.origin) and all(unit == 1 for unit in self.units)

    @cached_property
    def _images(self) -> list[Sparse]:
        axes = enumerate(zip(self.origin, self.units))
        return [{(i,): unit} | ({(): fmpq(at)} if at else {}) for i, (at, unit) in axes]

    def image(self, polynomial: Sparse) -> Sparse:
        return polynomial if self._is_plain else substituted(polynomial, self._images.__getitem__)

    def problem(self, problem: SparseProblem) -> SparseProblem:
        if self._is_plain:
            return problem
        inequalities, equalities = (
            [replace(hypothesis, polynomial=self.image(hypothesis.polynomial)) for hypothesis in own]
            for own in (problem.inequalities, problem.equalities)
        )
        variables = [(x - at) * (1 / unit) for x, at, unit in zip(problem.variables, self.origin, self.units)]
        return SparseProblem(variables, self.image(problem.f), inequalities, equalities)

    @cached_property
    def floats(self) -> tuple[Array, Array]:
        """The origin and the units."""
        return floats(map(fmpq, self.origin)), floats(self.units)

    def place(self, point: Array) -> Array:
        origin, units = self.floats
        return np.asarray((point - origin) / units)

    def point(self, place: Array) -> Array:
        origin, units = self.floats
        return np.asarray(origin + units * place)

    def exact_place(self, point: Point) -> Point:
        return tuple((x - at) / unit for x, at, unit in zip(point, self.origin, self.units))

    def exact_point(self, place: Point) -> Point:
        return tuple(at + unit * u for u, at, unit in zip(place, self.origin, self.units))


def centre_of(f: Sparse, count: int) -> Array:
    """The origin that best removes the terms just below the highest in each variable, as completing a square
    does. It moves with f, so it shows where to look when the minimisers are far out."""
    centre, is_open = np.zeros(count), np.ones(count, dtype=bool)
    for degree in range(degree_of(f), 1, -1):
        slopes = [
            (m[:k] + m[k + 1 :], i, f[m])
            for m in f
            if len(m) == degree
            for k, i in enumerate(m)
            if is_open[i]
        ]
        if not slopes:
            continue
        rows: dict[Monomial, int] = {}
        lower, columns, values = zip(*slopes)
        places = [rows.setdefault(monomial, len(rows)) for monomial in lower], columns
        matrix = sparse.csr_matrix((floats(values), places), (len(rows), count))
        lengths = np.where(matrix.getnnz(axis=0), norm(matrix, axis=0), 1)
        right = floats(-f.get(monomial, fmpq(0)) for monomial in rows)
        step = np.rint(lsqr(matrix @ sparse.diags(1 / lengths), right, iter_lim=BALANCING_STEPS)[0] / lengths)
        centre, is_open[list(columns)] = centre + step, False
        if not (is_open.any() and np.isfinite(step).all()):
            break
        f = Frame(list(map(int, step.tolist())), [fmpq(1)] * count).image(f)
    return centre


def _size(polynomial: Sparse) -> fmpq:
    """A power of two near the largest coefficient but the constant."""
    largest = max((abs(value) for monomial, value in polynomial.items() if monomial), default=fmpq(1))
    return fmpq(2) ** round(decades(largest) / math.log10(2))


def normalised(hypothesis: Constraint) -> Constraint:
    return hypothesis.scaled(1 / _size(hypothesis.polynomial))


@dataclass(frozen=True)
class Scaled:
    """`problem` is in the frame's coordinates, and its objective is (f − offset)/size."""

    problem: SparseProblem
    frame: Frame
    offset: fmpq
    size: fmpq

    @staticmethod
    def of(problem: SparseProblem, point: Array | None) -> "Scaled":
        """The point is the best one known."""
        point = np.zeros(len(problem.variables)) if point is None else point
        frame = Frame.of(problem.f, problem.hypotheses, point)
        moved = frame.problem(problem)
        size = _size(moved.f)
        f = {monomial: value / size for monomial, value in moved.f.items() if monomial}
        hypotheses = (list(map(normalised, own)) for own in (moved.inequalities, moved.equalities))
        return Scaled(SparseProblem(moved.variables, f, *hypotheses), frame, moved.f.get((), fmpq(0)), size)

    def value(self, user_value: fmpq) -> fmpq:
        return (user_value - self.offset) / self.size

    def user_value(self, value: fmpq) -> fmpq:
        return value * self.size + self.offset
