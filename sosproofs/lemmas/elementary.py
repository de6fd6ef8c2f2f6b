"""Reusable steps: two-variable AM-GM, power monotonicity, Cauchy–Schwarz, and Lemma 8."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, combinations
from math import prod
from typing import Any

from flint import fmpq

from sosproofs.kernel.expression import combination, power_product, total, variable
from sosproofs.lemmas.lemma import indexed, power_sum
from sosproofs.lemmas.parameters import whole
from sosproofs.results.base import Result
from sosproofs.results.building import assume, at_most, evident, square
from sosproofs.results.indexed.building import AllSizes
from sosproofs.results.theorem import TRIVIAL, Theorem
from sosproofs.syntax.reading import several

MAX_FACTORS = 100
MAX_COORDINATES = 300


def am_gm(p: int, q: int) -> Theorem:
    """`(p+q)·x^p·y^q <= p·x^(p+q) + q·y^(p+q)` given `x >= 0` and `y >= 0`, in degree p + q.

    The difference is `(x − y)²·Σ_l min(q(l+1), p(p+q−1−l))·x^l·y^(p+q−2−l)`.
    """
    p, q = whole(p, "p", 0), whole(q, "q", 0)
    s = whole(p + q, "p + q", 1)
    x, y = variable("x"), variable("y")
    cofactor = combination((min(q * (i + 1), p * (s - 1 - i)), x**i * y ** (s - 2 - i)) for i in range(s - 1))
    claim = at_most(s * x**p * y**q, p * x**s + q * y**s)
    return evident((x - y) ** 2 * cofactor, given=[x, y]).restate(claim)


def power_monotonicity(s: int) -> Theorem:
    """`f^s <= g^s` given `f >= 0` and `f <= g`, in degree s.

    The difference is `(g − f)·Σ_j g^j·f^(s−1−j)`.
    """
    s = whole(s, "s", 1)
    f, g = variable("f"), variable("g")
    base, gap = assume(f), assume(at_most(f, g))
    top = (base + gap).restate(g)
    cofactor = sum((top**j * base ** (s - 1 - j) for j in range(1, s)), base ** (s - 1))
    return (cofactor * gap).restate(at_most(f**s, g**s))


def cauchy_schwarz(n: int | None) -> Theorem:
    """`(Σ a_i·b_i)² <= (Σ a_i²)·(Σ b_i²)` in a_1..a_n and b_1..b_n, in degree 4, by Lagrange's identity.

    None means every n.
    """
    if n is None:
        lagrange = AllSizes().square("a_i*b_j - a_j*b_i").sum_over("i, j") / 2
        return lagrange.restate("sum(a_i*b_i)^2 <= sum(a_i^2)*sum(b_i^2)")
    n = whole(n, "n", 1, MAX_COORDINATES)
    a, b = indexed("a", n), indexed("b", n)
    minors = (square(a[i] * b[j] - a[j] * b[i]) for i, j in combinations(range(n), 2))
    inner = total(left * right for left, right in zip(a, b))
    return sum(minors, 0 * TRIVIAL).restate(at_most(inner**2, power_sum(a, 2) * power_sum(b, 2)))


def _weighted_am_gm(alpha: Sequence[int], signs: Sequence[Theorem]) -> Theorem:
    """`w^α <= Σ (α_i/s)·w_i^s`, taking in one factor at a time by two-variable AM-GM."""
    used = [(exponent, sign) for exponent, sign in zip(alpha, signs) if exponent]
    prefixes = list(accumulate(exponent for exponent, _ in used))
    theorem = 0 * TRIVIAL
    for j in range(1, len(used)):
        step = am_gm(prefixes[j - 1], used[j][0])
        pairs = (
            weight * step.substitute(x=sign.bare_graph, y=used[j][1].bare_graph) for weight, sign in used[:j]
        )
        later = prod((sign**exponent for exponent, sign in used[j + 1 :]), start=TRIVIAL)
        theorem += sum(pairs, 0 * TRIVIAL) * later / (prefixes[j - 1] * prefixes[j])
    return theorem


def _nonnegative(value: Any) -> Any:
    if isinstance(value, Result):
        return value
    try:
        return evident(value)
    except ValueError:
        return value


def monomial(alpha: Iterable[int], w: Iterable[Any] | None = None, *, weighted: bool = False) -> Theorem:
    """Lemma 8: `w^α <= Σ w_i^s` given every `w_i >= 0`, in degree s = |α|, which may be odd.

    With `weighted`, the right side is the sharp `Σ (α_i/s)·w_i^s`. `w` lists what to put in for
    w_1..w_r: theorems, or polynomials. A polynomial that is not written as a sum of squares leaves its
    sign as a hypothesis.
    """
    if not isinstance(alpha, Iterable) or isinstance(alpha, str | set | dict):
        raise ValueError(f"alpha must be a sequence of exponents, not {alpha!r}")
    exponents = [whole(exponent, "each exponent in alpha", 0) for exponent in alpha]
    r = whole(len(exponents), "the length of alpha", 1, MAX_FACTORS)
    s = whole(sum(exponents), "the sum of alpha", 1)
    variables = indexed("w", r)
    signs = [assume(factor) for factor in variables]
    theorem = _weighted_am_gm(exponents, signs)
    weights = [fmpq(exponent, s) if weighted else fmpq(1) for exponent in exponents]
    for weight, exponent, sign in zip(weights, exponents, signs):
        theorem += (weight - fmpq(exponent, s)) * sign**s
    mean = combination((weight, factor**s) for weight, factor in zip(weights, variables))
    theorem = theorem.restate(at_most(power_product(zip(variables, exponents)), mean), given=variables)
    if w is None:
        return theorem
    images = several(w)
    if len(images) != r:
        raise ValueError(f"w must have one entry for each of the {r} exponents, not {len(images)}")
    return theorem.substitute(dict(zip(variables, map(_nonnegative, images))))
