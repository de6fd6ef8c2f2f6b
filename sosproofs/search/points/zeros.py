"""Exact points at which the claim is tight, rational or algebraic."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod
from typing import Any

from flint import fmpq, fmpq_mat, fmpq_poly, fmpz_poly

from sosproofs.exact.lattices import reduced
from sosproofs.exact.polynomials import Monomial, Point, Polynomial, coefficients, degree, tuples
from sosproofs.relaxation.cone import Block, Role
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.rounding.faces import orthogonal_to
from sosproofs.relaxation.structure.symmetry import Group, act
from sosproofs.sdp import Deadline
from sosproofs.search.points.newton import PRECISION_BITS

MAX_FIELD_DEGREE = 12
MIXTURES = (1, -1, 2, -2, 3)
# Digits lost to conditioning while polishing.
TRUSTED_BITS = PRECISION_BITS - 70


def _line(point: Point, direction: Point) -> list[fmpq_poly]:
    return [fmpq_poly([x, slope]) for x, slope in zip(point, direction)]


@dataclass(frozen=True)
class Zero:
    """A feasible zero of the claim, where the `active` inequalities vanish too.

    The coordinates are rationals or, given a `modulus`, polynomials in one of its roots. Along each
    direction in `flat_lines`, every square must vanish to the order that is given with it.
    """

    coordinates: tuple[Any, ...]
    active: frozenset[int]
    modulus: fmpq_poly | None = None
    flat_lines: tuple[tuple[Point, int], ...] | None = None
    _values: dict[Monomial, Any] = field(default_factory=dict, compare=False)

    @cached_property
    def key(self) -> str:
        return repr((self.coordinates, self.modulus))

    def _value(self, monomial: Monomial) -> Any:
        if monomial not in self._values:
            value: Any = fmpq(1) if self.modulus is None else fmpq_poly([1])
            for coordinate, power in zip(self.coordinates, monomial):
                if power:
                    value = value * coordinate**power
            self._values[monomial] = value if self.modulus is None else value % self.modulus
        return self._values[monomial]

    def rational_value(self, polynomial: Polynomial) -> fmpq | None:
        """The polynomial's value here, or None if that is irrational."""
        terms = (value * self._value(monomial) for monomial, value in coefficients(polynomial).items())
        total = sum(terms, fmpq_poly())
        return total[0] if total.degree() < 1 else None

    def annihilates(self, polynomial: Polynomial) -> bool:
        return self.rational_value(polynomial) == 0

    def conditions(self, hypotheses: Sequence[int], monomials: Sequence[Monomial]) -> list[list[fmpq]]:
        """Rows that the coefficients of any square, multiplied by these hypotheses, must be orthogonal to.

        A rational polynomial that vanishes at an algebraic point vanishes in each power of the root.
        """
        if not self.active.isdisjoint(hypotheses):
            return []
        values = [self._value(monomial) for monomial in monomials]
        if self.modulus is None:
            rows = [values]
            for direction, order in self.flat_lines or ():
                line = _line(self.coordinates, direction)
                series = [
                    prod((x**power for x, power in zip(line, m)), start=fmpq_poly([1])) for m in monomials
                ]
                rows += [[terms[power] for terms in series] for power in range(1, order)]
            return rows
        return [[value[power] for value in values] for power in range(self.modulus.degree())]

    def orbit(self, group: Group) -> list["Zero"]:
        if len(group) == 1:
            return [self]
        written = tuple(map(repr, self.coordinates))
        images = {act(p, written): p for p in group.elements}
        return [
            Zero(
                act(p, self.coordinates),
                frozenset(group.image(p, self.active)),
                self.modulus,
                self.flat_lines and tuple((act(p, direction), order) for direction, order in self.flat_lines),
            )
            for p in images.values()
        ]


def rational_zero(problem: Problem, point: Point) -> Zero:
    return Zero(point, frozenset(index for index, g in enumerate(problem.g) if g(*point) == 0))


def with_flat_lines(problem: Problem, zero: Zero) -> Zero:
    """An interior rational zero, with the lines on which the claim vanishes beyond the second order.

    If it vanishes to order 2r on a line, each square does to order r. The Hessian is zero on such lines.
    """
    if zero.flat_lines is not None or zero.modulus is not None or zero.active or problem.e:
        return zero
    point, count, terms = zero.coordinates, len(problem.names), coefficients(problem.f)
    slopes = [problem.f.derivative(i) for i in range(count)]
    hessian = fmpq_mat([[slope.derivative(j)(*point) for j in range(count)] for slope in slopes])
    nullspace, nullity = hessian.numer_denom()[0].nullspace()
    axes = [[fmpq(nullspace[i, k]) for i in range(count)] for k in range(nullity)]
    # Points on a moment curve are in general position, so these lines also catch the mixed derivatives.
    mixtures = [
        [sum((axis[i] * t**k for k, axis in enumerate(axes)), fmpq(0)) for i in range(count)]
        for t in (MIXTURES if nullity > 1 else ())
    ]
    lines = []
    for direction in map(tuple, axes + mixtures):
        line = _line(point, direction)
        along = sum(
            (prod((x**k for x, k in zip(line, m)), start=fmpq_poly([c])) for m, c in terms.items()),
            fmpq_poly(),
        )
        order = next((k for k, value in enumerate(along.coeffs()) if value), 2 * degree(problem.f))
        lines.append((direction, order // 2))
    return replace(zero, flat_lines=tuple(lines))


def _relation(numbers: Sequence[fmpq]) -> list[Any]:
    """Small integers whose combination of the numbers is nearly zero."""
    lattice = [
        [*(int(i == j) for j in range(len(numbers))), (number * 2**TRUSTED_BITS).round()]
        for i, number in enumerate(numbers)
    ]
    return list(reduced(lattice)[0][:-1])


def algebraic_zero(problem: Problem, point: Point) -> Zero | None:
    """The exact zero that a polished point approximates, if it lies in a number field of low degree."""
    # Uneven weights make the sum a primitive element, which generates every coordinate.
    root = sum((coordinate * (index**2 + 1) for index, coordinate in enumerate(point)), fmpq(0))
    powers = [root**power for power in range(MAX_FIELD_DEGREE + 1)]
    relation = _relation(powers)
    if max(abs(entry).bit_length() for entry in relation) * (MAX_FIELD_DEGREE + 3) > TRUSTED_BITS:
        # Any number has a relation this large.
        return None
    factors = [fmpq_poly(factor) for factor, _ in fmpz_poly(relation).factor()[1]]
    if not factors:
        return None
    modulus = min(factors, key=lambda factor: abs(factor(root)))
    coordinates = []
    for coordinate in point:
        own, *rest = _relation([coordinate, *powers[: modulus.degree()]])
        if not own:
            return None
        coordinates.append(fmpq_poly(rest) / -own)
    zero = Zero(tuple(coordinates), frozenset(), modulus)
    active = frozenset(index for index, g in enumerate(problem.g) if zero.annihilates(g))
    inside = all(index in active or g(*point) > 0 for index, g in enumerate(problem.g))
    if not (inside and all(map(zero.annihilates, [problem.f, *problem.e]))):
        return None
    if modulus.degree() == 1:
        return Zero(tuple(coordinate[0] for coordinate in coordinates), active)
    return Zero(zero.coordinates, active, modulus)


def through_zeros(blocks: Sequence[Block], zeros: Sequence[Zero], deadline: Deadline) -> list[Block]:
    """Where the claim is tight, each square must vanish unless its multiplier does."""
    result = []
    for block in blocks:
        deadline.check()
        rows: list[list[Any]] = []
        if block.role is Role.SQUARES:
            monomials = tuples(block.monomials)
            rows = [row for zero in zeros for row in zero.conditions(block.hypotheses, monomials)]
        if rows:
            nullspace = fmpq_mat(rows)
            block = orthogonal_to(
                block, nullspace if block.face is None else nullspace * block.face.transpose()
            )
        result.append(block)
    return result
