"""The form `P = E⟨x,v⟩^d` of nice codes, written compactly in the squares z_i = v_i².

It is `Σ mult(2β)·μ_β·z^β` over |β| = d/2, with `μ_β = E x^(2β)`. Lemma 7 compares it term by term with
other forms, so each kind of code also supplies its terms as theorems.
"""

from collections.abc import Mapping
from functools import cache
from itertools import groupby
from math import prod
from typing import Any, NamedTuple

from flint import fmpq

from sosproofs.exact.monomials import multinomial
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, total
from sosproofs.lemmas.codes import forms, judge, read_moments
from sosproofs.lemmas.lemma import Squares
from sosproofs.lemmas.symmetric import Shape, SymmetricSums, in_power_sums, shape_of, shapes
from sosproofs.results.theorem import TRIVIAL, Theorem

MAX_ORDER = 20


class Term(NamedTuple):
    """A sum of monomials z^β of one shape and one moment, as the theorem that it is nonnegative."""

    shape: Shape
    moment: fmpq
    theorem: Theorem


class MomentForm(NamedTuple):
    """P, its terms in more than one variable, and the sums that need no expanding to compare them."""

    polynomial: Expr
    mixed: list[Term]
    opaque: list[Expr]


def weight_in_form(shape: Shape) -> int:
    """mult(2β): how often x^(2β)·v^(2β) occurs in ⟨x,v⟩^d."""
    return multinomial([2 * part for part in shape])


def _exchangeable(generic: Squares, h: int, moments: Mapping[Shape, fmpq]) -> MomentForm:
    """When a moment depends only on its shape, P is a short polynomial in F_2, ..., F_d."""
    sums = SymmetricSums(generic, h)
    terms = in_power_sums({shape: moment * weight_in_form(shape) for shape, moment in moments.items()})
    mixed = [
        Term(shape, moment, sums.nonnegative(shape, sums.everything))
        for shape, moment in moments.items()
        if len(shape) > 1
    ]
    opaque = list(sums.power_sums(sums.everything).values())
    return MomentForm(sums.polynomial(terms, sums.everything), mixed, opaque)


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
        shape, support = shape_of(beta), [i for i, exponent in enumerate(beta) if exponent]
        if moment:
            terms.append(([i for i in support for _ in range(beta[i])], moment * weight_in_form(shape)))
        if len(shape) > 1:
            mixed.append(Term(shape, moment, prod((power(i, beta[i]) for i in support), start=TRIVIAL)))
    return MomentForm(_nested(generic, terms), mixed, [])


def moment_form(generic: Squares, d: int, phi: fmpq, moments: Any) -> MomentForm:
    """P for the codes with these moments, which must be (d, φ)-nice, or for standard codes if None."""
    m, h = len(generic.z), d // 2
    if d > MAX_ORDER:
        raise TooLarge(f"d = {d} passes the limit of {MAX_ORDER}")
    if moments is None:
        return _exchangeable(generic, h, {shape: phi ** (len(shape) - 1) for shape in shapes(h)})
    listed, coordinates = read_moments(moments, d)
    if coordinates != m:
        raise ValueError(f"moments are of {coordinates} coordinates, but A has {m} columns")
    if not (verdict := judge(listed, m, d, phi)):
        raise ValueError(f"moments are {verdict.reason}")
    halved = {beta: listed.get(tuple(2 * b for b in beta), fmpq(0)) for beta in forms(m, h)}
    by_shape = dict.fromkeys(shapes(h), fmpq(0)) | {shape_of(beta): moment for beta, moment in halved.items()}
    if all(by_shape[shape_of(beta)] == moment for beta, moment in halved.items()):
        return _exchangeable(generic, h, by_shape)
    return _general(generic, halved)
