"""Equalities that replace a monomial, and the remainder of a polynomial under them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import comb, prod
from typing import NamedTuple

from sosproofs.exact.polynomials import Polynomial, degree, is_homogeneous, variables_of
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import TooLarge
from sosproofs.search.formulas.atoms import Atom, Term

MAX_TERMS = 20_000
MAX_EXPONENT = 40


@dataclass(frozen=True)
class Equation:
    """The `atom` says that lead·monomial = rest, and the lead is not zero.

    A quotient's monomial is its name, and that of a root of index k is the k-th power of its name.
    """

    monomial: Polynomial
    atom: Atom
    is_root: bool = False

    @cached_property
    def lead(self) -> Polynomial:
        return self.atom.polynomial // self.monomial

    @cached_property
    def rest(self) -> Polynomial:
        return -(self.atom.polynomial % self.monomial)

    @cached_property
    def variable(self) -> int:
        return max(variables_of(self.monomial))

    @property
    def index(self) -> int:
        return degree(self.monomial)


class Remainder(NamedTuple):
    """`polynomial` is `multiplier` times the dividend, plus the `multiples` of equalities."""

    polynomial: Polynomial
    multiplier: Polynomial
    multiples: list[Term]


def require_room(*powers: tuple[Polynomial, int]) -> None:
    """Multiplying cannot be interrupted, so a product of powers is refused first if it may be too large."""
    count = len(frozenset().union(*(variables_of(base) for base, _ in powers)))
    top = sum(degree(base) * exponent for base, exponent in powers)
    is_form = all(is_homogeneous(base) for base, _ in powers)
    of_degree = comb(top + count - is_form, top) if count else 1
    of_terms = prod(comb(max(len(base), 1) + exponent - 1, exponent) for base, exponent in powers)
    if min(of_degree, of_terms) > MAX_TERMS or max(exponent for _, exponent in powers) > MAX_EXPONENT:
        raise TooLarge(f"lowering passes the limit of {MAX_TERMS:,} terms, or of exponent {MAX_EXPONENT}")


def product(left: Polynomial, right: Polynomial) -> Polynomial:
    if len(left) * len(right) > MAX_TERMS:
        require_room((left, 1), (right, 1))
    spend(TURN * len(left) * len(right) // 4)
    return left * right


def remainder(dividend: Polynomial, equations: Sequence[Equation]) -> Remainder:
    """Pseudo-division, by the last equation first. The multiplier divides a product of their leads."""
    multiplier, cofactors = dividend.context().constant(1), dict[Atom, Polynomial]()
    while equation := next((other for other in equations[::-1] if dividend // other.monomial), None):
        part = dividend // equation.monomial
        scale = equation.lead / equation.lead.gcd(part)
        scale /= scale.leading_coefficient()
        cofactor = -product(part, scale) / equation.lead
        if not scale.is_one():
            dividend, multiplier = product(dividend, scale), product(multiplier, scale)
            cofactors = {atom: product(other, scale) for atom, other in cofactors.items()}
        dividend += product(cofactor, equation.atom.polynomial)
        cofactors[equation.atom] = cofactor + cofactors.get(equation.atom, 0)
    return Remainder(dividend, multiplier, [Term(other, (atom,)) for atom, other in cofactors.items()])
