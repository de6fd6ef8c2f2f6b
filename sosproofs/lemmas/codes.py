"""Distributions of codes x, by their degree-d moments, and the exact test of (d, φ)-niceness."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations_with_replacement
from math import comb, prod
from typing import Any

import sympy
from flint import fmpq

from sosproofs.exact.monomials import monomials_of_degree
from sosproofs.exact.polynomials import tuples
from sosproofs.kernel.errors import TooLarge
from sosproofs.lemmas.lemma import MAX_ATOMS
from sosproofs.lemmas.parameters import even, exact_matrix, read_phi, scalar, whole
from sosproofs.syntax.symbolic import rational

MAX_MOMENTS = 200_000
MAX_MOMENT_PRODUCTS = 5_000_000

Exponents = tuple[int, ...]
Moments = dict[Exponents, fmpq]


def exponents_of(indices: Iterable[int], count: int) -> Exponents:
    """The exponent vector of the product of the variables at these indices."""
    exponents = [0] * count
    for index in indices:
        exponents[index] += 1
    return tuple(exponents)


def forms(count: int, degree: int) -> list[Exponents]:
    """The exponent vectors of all monomials of exactly this degree."""
    if comb(count + degree - 1, degree) > MAX_MOMENTS:
        raise TooLarge(f"{count} variables have more than {MAX_MOMENTS:,} monomials of degree {degree}")
    return tuples(monomials_of_degree(count, degree))


def standard_moments(m: int, d: int, phi: Any) -> dict[Exponents, Any]:
    """The nonzero degree-d moments of m independent codes, each `±φ^(−1/d)` with probability φ, else 0."""
    m, d, phi = whole(m, "m", 1, MAX_ATOMS), even(d, "d"), read_phi(phi)
    values = [rational(phi**power) for power in range(d // 2)]
    return {tuple(2 * b for b in beta): values[m - beta.count(0) - 1] for beta in forms(m, d // 2)}


def code_moments(
    codes: Any, d: int, probabilities: Iterable[Any] | None = None, *, normalize: bool = False
) -> dict[Exponents, Any]:
    """The nonzero degree-d moments of the distribution on the rows of `codes`, by default uniform.

    `normalize` rescales all codes alike so that `E x_1^d = 1`, which takes no root.
    """
    rows, d = exact_matrix(codes, "codes"), even(d, "d")
    weights = [fmpq(1, len(rows))] * len(rows)
    if probabilities is not None:
        weights = [scalar(value, "each of the probabilities") for value in probabilities]
        if len(weights) != len(rows) or min(weights) < 0 or sum(weights) != 1:
            raise ValueError("probabilities must be nonnegative, one for each row of codes, and sum to 1")
    supports = [[i for i, entry in enumerate(row) if entry] for row in rows]
    if sum(comb(len(support) + d - 1, d) for support in supports) > MAX_MOMENT_PRODUCTS:
        raise TooLarge(f"the moments of these codes pass the limit of {MAX_MOMENT_PRODUCTS:,} products")
    sums: dict[tuple[int, ...], fmpq] = {}
    for row, weight, support in zip(rows, weights, supports):
        for chosen in combinations_with_replacement(support, d):
            sums[chosen] = prod((row[i] for i in chosen), start=weight) + sums.get(chosen, 0)
    scale = sums.get((0,) * d, fmpq(0)) if normalize else fmpq(1)
    if not scale:
        raise ValueError("codes cannot be normalized: their first coordinate is always zero")
    return {exponents_of(key, len(rows[0])): rational(value / scale) for key, value in sums.items() if value}


def read_moments(moments: Any, d: int) -> tuple[Moments, int]:
    """The moments of degree d, and the number of coordinates."""
    if not isinstance(moments, Mapping) or not moments:
        raise ValueError("moments must be a nonempty map from exponent tuples to numbers")
    result, lengths = {}, Counter[int]()
    for key, value in moments.items():
        if not isinstance(key, tuple):
            raise ValueError(f"each key of moments must be a tuple of exponents, not {key!r}")
        exponents = tuple(
            e if type(e) is int and e >= 0 else whole(e, "an exponent in moments", 0) for e in key
        )
        lengths[len(exponents)] += 1
        if sum(exponents) == d:
            result[exponents] = scalar(value, "each value in moments")
    if len(lengths) > 1:
        raise ValueError(f"the keys of moments must have one length, not {sorted(lengths)}")
    return result, whole(next(iter(lengths)), "the length of the keys of moments", 1, MAX_ATOMS)


@dataclass(frozen=True)
class Niceness:
    """The verdict of `niceness`, truthy if the codes are nice. If not, it has the monomial at fault."""

    reason: str
    exponents: Exponents | None = None
    value: Any = None

    def __bool__(self) -> bool:
        return self.exponents is None

    @property
    def monomial(self) -> Any:
        """The offending monomial in x_1..x_m, or None."""
        return None if self.exponents is None else _monomial(self.exponents)

    def __repr__(self) -> str:
        return self.reason


def _monomial(exponents: Exponents) -> Any:
    return sympy.Mul(*(sympy.Symbol(f"x_{i}") ** e for i, e in enumerate(exponents, 1) if e))


def judge(moments: Moments, m: int, d: int, phi: fmpq) -> Niceness:
    pure = dict.fromkeys((exponents_of([i] * d, m) for i in range(m)), fmpq(0))
    for exponents, value in {**pure, **moments}.items():
        if exponents in pure:
            fault = "but it must be 1" if value != 1 else ""
        elif any(exponent % 2 for exponent in exponents):
            fault = "but that of a non-square must be 0" if value else ""
        else:
            fault = "but a square's is never negative" if value < 0 else f"above phi = {phi}" * (value > phi)
        if fault:
            reason = f"not ({d}, {phi})-nice: the moment of {_monomial(exponents)} is {value}, {fault}"
            return Niceness(reason, exponents, rational(value))
    return Niceness(f"({d}, {phi})-nice")


def niceness(moments: Mapping[Exponents, Any], d: int, phi: Any) -> Niceness:
    """Definition 2, decided exactly: `E x_i^d = 1`, non-squares have moment 0, other squares at most φ.

    `moments` maps exponent tuples to numbers. Those not listed are zero, and other degrees are ignored.
    """
    d, phi = even(d, "d"), read_phi(phi, zero_allowed=True)
    return judge(*read_moments(moments, d), d, phi)
