"""A statement, expanded and normalised for the search."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from flint import fmpq

from sosproofs.exact.monomials import Terms
from sosproofs.exact.numbers import content
from sosproofs.exact.polynomials import (
    Point,
    Polynomial,
    degree,
    float_terms,
    is_homogeneous,
    magnitude,
    normalised,
    to_expression,
    variables_of,
)
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.statement import Statement
from sosproofs.syntax.notation import ordered_names

MAX_TERMS = 60_000
MAX_EXPONENTS = 2_000_000
# Clearing a longer common denominator would put its digits into every number of the proof.
MAX_CLEARED_BITS = 64


def excess(terms: int, count: int) -> str:
    """Why so many terms in so many variables are too many for the general search, or nothing."""
    if terms <= MAX_TERMS and terms * count <= MAX_EXPONENTS:
        return ""
    return (
        f"{terms:,} terms in {count:,} variables pass the limit of {MAX_TERMS:,} terms, "
        f"or {MAX_EXPONENTS:,} for terms times variables"
    )


@dataclass(frozen=True)
class Side:
    """The user's `expression`, which equals `scale·polynomial` for a positive scale."""

    expression: Expr
    polynomial: Polynomial
    scale: fmpq

    @staticmethod
    def of(expression: Expr, expanded: Polynomial) -> "Side":
        spend(TURN * len(expanded))
        if (scale := content(expanded.coeffs())).q.bit_length() > MAX_CLEARED_BITS:
            scale = magnitude(expanded)
        return Side(expression, expanded / scale, scale)


@dataclass(frozen=True)
class Problem:
    """Show `claim ≥ 0` where the inequalities and equalities hold.

    The polynomials are in working variables y. The user's variables are `x = origin + units·y`.
    """

    statement: Statement
    names: tuple[str, ...]
    claim: Side
    inequalities: tuple[Side, ...]
    equalities: tuple[Side, ...]
    origin: Point
    units: Point

    @staticmethod
    def of(statement: Statement, names: Sequence[str] = ()) -> "Problem":
        # A ring needs a generator even when the statement has no variable.
        names = tuple(names or ordered_names(statement.polynomials) or ["x"])
        claim, *given = map(Side.of, statement.polynomials, expand(statement.polynomials, names))
        inequalities: dict[str, Side] = {}
        equalities: dict[str, Side] = {}
        for relation, side in zip(statement.given, given):
            polynomial = side.polynomial
            if relation.is_equality and polynomial:
                equalities.setdefault(repr(polynomial / polynomial.leading_coefficient()), side)
            elif polynomial and not polynomial.is_one():
                inequalities.setdefault(repr(polynomial), side)
        origin, units = (fmpq(0),) * len(names), (fmpq(1),) * len(names)
        return Problem(
            statement, names, claim, (*inequalities.values(),), (*equalities.values(),), origin, units
        )

    @property
    def ring(self) -> Any:
        return self.claim.polynomial.context()

    @property
    def f(self) -> Polynomial:
        return self.claim.polynomial

    @cached_property
    def g(self) -> list[Polynomial]:
        return [side.polynomial for side in self.inequalities]

    @cached_property
    def e(self) -> list[Polynomial]:
        return [side.polynomial for side in self.equalities]

    @property
    def polynomials(self) -> list[Polynomial]:
        return [self.f, *self.g, *self.e]

    @property
    def excess(self) -> str:
        """Why the problem is too large to search at all, or nothing."""
        return excess(sum(map(len, self.polynomials)), len(self.names))

    @cached_property
    def terms(self) -> list[Terms]:
        """The `polynomials` in floating point, each with its largest coefficient near one."""
        return [float_terms(normalised(polynomial)) for polynomial in self.polynomials]

    @cached_property
    def variables(self) -> tuple[int, ...]:
        """The variables that survive expansion."""
        return tuple(sorted(frozenset().union(*self.scopes)))

    @cached_property
    def degrees(self) -> list[int]:
        """The degree of each of the `polynomials`."""
        return list(map(degree, self.polynomials))

    @cached_property
    def scopes(self) -> list[frozenset[int]]:
        """The variables of each of the `polynomials`."""
        return list(map(variables_of, self.polynomials))

    @cached_property
    def _within(self) -> dict[tuple[int, ...], tuple[list[int], list[int]]]:
        return {}

    def within(self, clique: tuple[int, ...]) -> tuple[list[int], list[int]]:
        """The inequalities and the equalities, by index, that have no variables but these."""
        if clique not in self._within:
            allowed, count = set(clique), len(self.g)
            inside = [index for index, scope in enumerate(self.scopes[1:]) if scope <= allowed]
            self._within[clique] = [i for i in inside if i < count], [i - count for i in inside if i >= count]
        return self._within[clique]

    @cached_property
    def is_homogeneous(self) -> bool:
        return degree(self.f) > 0 and all(degree(p) > 0 and is_homogeneous(p) for p in self.polynomials)

    @property
    def is_affine(self) -> bool:
        """Whether the hypotheses describe a polyhedron."""
        return all(degree(polynomial) <= 1 for polynomial in self.g + self.e)

    def moved(self, origin: Point, units: Point) -> "Problem":
        """The same problem in variables z, where `y = origin + units·z`."""
        if not any(origin) and all(unit == 1 for unit in units):
            return self
        images = [shift + unit * z for shift, unit, z in zip(origin, units, self.ring.gens())]

        def move(side: Side) -> Side:
            return Side.of(side.expression, side.polynomial.compose(*images) * side.scale)

        return replace(
            self,
            claim=move(self.claim),
            inequalities=tuple(map(move, self.inequalities)),
            equalities=tuple(map(move, self.equalities)),
            origin=tuple(self.user_point(origin).values()),
            units=tuple(outer * inner for outer, inner in zip(self.units, units)),
        )

    @property
    def user_variables(self) -> list[Polynomial]:
        """The user's variables, as polynomials in the working ones."""
        return [shift + unit * y for shift, unit, y in zip(self.origin, self.units, self.ring.gens())]

    def user_point(self, point: Point) -> dict[str, fmpq]:
        return {
            name: shift + unit * y for name, shift, unit, y in zip(self.names, self.origin, self.units, point)
        }

    def working_point(self, point: Mapping[str, fmpq]) -> Point:
        axes = zip(self.names, self.origin, self.units)
        return tuple((point.get(name, 0) - shift) / unit for name, shift, unit in axes)

    def user_expression(self, polynomial: Polynomial) -> Expr:
        if any(self.origin) or any(unit != 1 for unit in self.units):
            images = [(x - shift) / unit for shift, unit, x in zip(self.origin, self.units, self.ring.gens())]
            polynomial = polynomial.compose(*images)
        return to_expression(polynomial, self.names)

    def is_feasible(self, point: Point) -> bool:
        """Whether the point meets the hypotheses, with the strict ones weakened."""
        return all(e(*point) == 0 for e in self.e) and all(g(*point) >= 0 for g in self.g)
