"""FLINT polynomials, as the search passes them between exact and floating-point code."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly, fmpq_poly
from numpy.typing import NDArray

from sosproofs.exact.monomials import Monomials, Terms
from sosproofs.exact.numbers import approximate
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.expression import Expr, combination, power_product, variable

Polynomial = fmpq_mpoly
Monomial = tuple[int, ...]
Point = tuple[fmpq, ...]

MANY_VARIABLES = 30
_NAME = re.compile(r"[a-z]\w*")
_FACTOR = re.compile(rf"({_NAME.pattern})(?:\^([0-9]+))?")


def floats(numbers: Iterable[fmpq]) -> NDArray[np.float64]:
    return np.array([approximate(number) for number in numbers])


@contextmanager
def numerics() -> Iterator[None]:
    """A floating-point stage. If it overflows or breaks down it has simply found nothing."""
    with np.errstate(all="ignore"), suppress(OverflowError, FloatingPointError, np.linalg.LinAlgError):
        yield


def degree(polynomial: Polynomial) -> int:
    return max(int(polynomial.total_degree()), 0)


def is_homogeneous(polynomial: Polynomial) -> bool:
    """The terms are in graded order, so the last has the least degree."""
    return not polynomial or sum(polynomial.monomial(len(polynomial) - 1)) == degree(polynomial)


def variables_of(polynomial: Polynomial) -> frozenset[int]:
    spend(TURN * polynomial.context().nvars())
    return frozenset(index for index, power in enumerate(polynomial.degrees()) if power > 0)


def leading_monomial(polynomial: Polynomial) -> Monomial:
    return tuple(map(int, polynomial.monomial(0)))


def monomials_of(polynomial: Polynomial) -> list[Monomial]:
    ring = polynomial.context()
    is_large = min(ring.nvars(), len(polynomial)) >= MANY_VARIABLES
    if not (is_large and all(map(_NAME.fullmatch, ring.names()))):
        return [tuple(map(int, monomial)) for monomial in polynomial.monoms()]
    # FLINT makes an object for every exponent, zero or not, while its text has only the factors.
    places, monomials = {name: index for index, name in enumerate(ring.names())}, []
    for term in str(polynomial).split()[::2]:
        exponents = [0] * len(places)
        for name, power in _FACTOR.findall(term):
            exponents[places[name]] = int(power or 1)
        monomials.append(tuple(exponents))
    return monomials


def coefficients(polynomial: Polynomial) -> dict[Monomial, fmpq]:
    return dict(zip(monomials_of(polynomial), polynomial.coeffs(), strict=True))


def tuples(monomials: Monomials) -> list[Monomial]:
    return list(map(tuple, monomials.tolist()))


def magnitude(polynomial: Polynomial) -> fmpq:
    """A power of two near the largest coefficient."""
    largest = max(map(abs, polynomial.coeffs()), default=fmpq(1))
    return fmpq(2) ** (largest.p.bit_length() - largest.q.bit_length())


def normalised(polynomial: Polynomial) -> Polynomial:
    return polynomial / magnitude(polynomial)


def float_terms(polynomial: Polynomial) -> Terms:
    shape = (len(polynomial), polynomial.context().nvars())
    spend(TURN * shape[0] * shape[1])
    exponents = np.fromiter(chain.from_iterable(monomials_of(polynomial)), np.int16, shape[0] * shape[1])
    return Terms(exponents.reshape(shape), floats(polynomial.coeffs()))


def add_up(ring: Any, parts: Iterable[Polynomial]) -> Polynomial:
    """The sum, taken in pairs so that a long one is not quadratic."""
    level = [ring.constant(0), *parts]
    while len(level) > 1:
        level = [a + b for a, b in zip(level[::2], level[1::2])] + level[len(level) & ~1 :]
    total: Polynomial = level[0]
    return total


def multiply_out(ring: Any, factors: Iterable[Polynomial]) -> Polynomial:
    product: Polynomial = ring.constant(1)
    for factor in factors:
        product = product * factor
    return product


def quadratic_form(basis: Sequence[Polynomial], gram: Sequence[Sequence[fmpq]]) -> Polynomial:
    """`bᵀQb`, from the lower triangle of Q."""
    ring = basis[0].context()
    return add_up(
        ring,
        (
            element * (2 * add_up(ring, (b * q for b, q in zip(basis, row[:-1]) if q)) + element * row[-1])
            for element, row in zip(basis, gram)
        ),
    )


def univariate(polynomial: Polynomial) -> fmpq_poly:
    """A polynomial in which at most one variable occurs, out of its ring."""
    terms = {int(sum(monomial)): value for monomial, value in polynomial.terms()}
    return fmpq_poly([terms.get(power, 0) for power in range(degree(polynomial) + 1)])


def rational_roots(polynomial: Polynomial) -> list[fmpq]:
    """Those of a polynomial in one variable, in order."""
    return sorted(root for root, _ in univariate(polynomial).roots())


def interval_of(g: fmpq_poly) -> tuple[fmpq | None, fmpq | None]:
    """The ends that `g ≥ 0` gives. It gives none unless g is affine, or concave with two rational roots."""
    if g.degree() == 1:
        return (-g[0] / g[1], None) if g[1] > 0 else (None, -g[0] / g[1])
    roots = sorted(root for root, _ in g.roots()) if g.degree() == 2 and g[2] < 0 else []
    return (roots[0], roots[1]) if len(roots) == 2 else (None, None)


def fixing(polynomial: Polynomial, values: Mapping[Any, fmpq]) -> Polynomial:
    """With numbers put in for the variables of these indices."""
    return polynomial.subs(dict(values))


def permuted(polynomial: Polynomial, permutation: Sequence[int]) -> Polynomial:
    """The polynomial in which variable i has the exponent that variable `permutation[i]` had."""
    variables = polynomial.context().gens()
    return polynomial.compose(*[variables[permutation.index(i)] for i in range(len(permutation))])


def to_expression(polynomial: Polynomial, names: Sequence[str]) -> Expr:
    used = {index: variable(names[index]) for index, power in enumerate(polynomial.degrees()) if power > 0}
    return combination(
        (value, power_product((base, monomial[index]) for index, base in used.items() if monomial[index]))
        for monomial, value in coefficients(polynomial).items()
    )
