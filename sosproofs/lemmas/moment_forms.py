"""The form `P = E⟨x,v⟩^d` of nice codes, written compactly in the squares z_i = v_i².

It is `Σ mult(2β)·μ_β·z^β` over |β| = d/2, with `μ_β = E x^(2β)`. Lemma 7 compares it term by term with
other forms, so each kind of code also supplies its terms as theorems.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import groupby, product
from math import comb, factorial, prod
from typing import Any, NamedTuple

from flint import fmpq
from sympy.utilities.iterables import partitions

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, combination, power_product, total
from sosproofs.language.theorem import TRIVIAL, Theorem
from sosproofs.lemmas.codes import forms, judge, multinomial, read_moments
from sosproofs.lemmas.lemma import Squares, add_up

MAX_ORDER = 24
MAX_SQUARES = 600_000

# The nonzero exponents of a monomial, largest first.
Shape = tuple[int, ...]


class Term(NamedTuple):
    """A sum of monomials z^β of one shape and one moment, as the theorem that it is nonnegative."""

    shape: Shape
    moment: fmpq
    theorem: Theorem


class MomentForm(NamedTuple):
    """P, and its terms in more than one variable."""

    polynomial: Expr
    mixed: list[Term]


def _shape(exponents: Iterable[int]) -> Shape:
    return tuple(sorted(filter(None, exponents), reverse=True))


def weight_in_form(shape: Shape) -> int:
    """mult(2β): how often x^(2β)·v^(2β) occurs in ⟨x,v⟩^d."""
    return multinomial([2 * part for part in shape])


@cache
def _in_power_sums(shape: Shape) -> Mapping[Shape, int]:
    """The sum of `Π z_(i_j)^shape[j]` over distinct indices i_j, by its coefficients on products of power sums.

    Letting the last index run freely counts too those terms where it meets one of the others.
    """
    if not shape:
        return {(): 1}
    *rest, last = shape
    result = Counter({_shape([*key, last]): value for key, value in _in_power_sums(tuple(rest)).items()})
    for j, part in enumerate(rest):
        result.subtract(_in_power_sums(_shape([*rest[:j], part + last, *rest[j + 1 :]])))
    return result


def _exchangeable(generic: Squares, moments: Mapping[Shape, fmpq]) -> MomentForm:
    """When a moment depends only on its shape, P is a short polynomial in F_2, ..., F_d."""

    @cache
    def symmetric(shape: Shape, start: int, stop: int) -> Theorem:
        """The sum of all monomials of this shape in z[start:stop], from those in its two halves."""
        if len(shape) < 2:
            return add_up([sign ** shape[0] for sign in generic.signs[start:stop]]) if shape else TRIVIAL
        middle, parts, splits = (start + stop) // 2, Counter(shape), []
        for counts in product(*(range(count + 1) for count in parts.values())):
            taken = Counter(dict(zip(parts, counts)))
            left, right = _shape(taken.elements()), _shape((parts - taken).elements())
            if len(left) <= middle - start and len(right) <= stop - middle:
                splits.append(symmetric(left, start, middle) * symmetric(right, middle, stop))
        return add_up(splits)

    coefficients: dict[Shape, fmpq] = {}
    for shape, moment in moments.items():
        weight = moment * weight_in_form(shape) / prod(map(factorial, Counter(shape).values()))
        for key, count in _in_power_sums(shape).items():
            coefficients[key] = weight * count + coefficients.get(key, 0)
    polynomial = combination(
        (coefficients[key], power_product((generic.F(2 * part), 1) for part in key))
        for key in sorted(coefficients, reverse=True)
    )
    m = len(generic.z)
    mixed = [Term(shape, mu, symmetric(shape, 0, m)) for shape, mu in moments.items() if len(shape) > 1]
    return MomentForm(polynomial, mixed)


def _nested(generic: Squares, terms: list[tuple[list[int], fmpq]], depth: int = 0) -> Expr:
    """`Σ coefficient·Π z[indices]` by Horner's rule, which writes each z_i far fewer times."""
    if depth == len(terms[0][0]):
        return ONE * terms[0][1]
    groups = groupby(terms, key=lambda term: term[0][depth])
    return total(generic.z[i] * _nested(generic, list(group), depth + 1) for i, group in groups)


def _general(generic: Squares, moments: Mapping[tuple[int, ...], fmpq]) -> MomentForm:
    power = cache(lambda i, exponent: generic.signs[i] ** exponent)
    terms, mixed = [], []
    for beta, moment in moments.items():
        shape, support = _shape(beta), [i for i, exponent in enumerate(beta) if exponent]
        if moment:
            terms.append(([i for i in support for _ in range(beta[i])], moment * weight_in_form(shape)))
        if len(shape) > 1:
            mixed.append(Term(shape, moment, prod(power(i, beta[i]) for i in support)))
    return MomentForm(_nested(generic, terms), mixed)


def moment_form(generic: Squares, d: int, phi: fmpq, moments: Any) -> MomentForm:
    """P for the codes with these moments, which must be (d, φ)-nice, or for standard codes if None."""
    m, h = len(generic.z), d // 2
    if d > MAX_ORDER:
        raise TooLarge(f"d = {d} passes the limit of {MAX_ORDER}")
    if comb(m + h - 1, h) > MAX_SQUARES:
        raise TooLarge(f"Lemma 7 with m = {m} and d = {d} passes the limit of {MAX_SQUARES:,} squares")
    if moments is None:
        shapes = [_shape(Counter(parts).elements()) for parts in partitions(h, m=m)]
        return _exchangeable(generic, {shape: phi ** (len(shape) - 1) for shape in shapes})
    listed, coordinates = read_moments(moments, d)
    if coordinates != m:
        raise ValueError(f"moments are of {coordinates} coordinates, but A has {m} columns")
    if not (verdict := judge(listed, m, d, phi)):
        raise ValueError(f"moments are {verdict.reason}")
    halved = {beta: listed.get(tuple(2 * b for b in beta), fmpq(0)) for beta in forms(m, h)}
    by_shape = {_shape(beta): moment for beta, moment in halved.items()}
    if all(by_shape[_shape(beta)] == moment for beta, moment in halved.items()):
        return _exchangeable(generic, by_shape)
    return _general(generic, halved)
