"""Hölder's inequality `F_d^s ≼ F_2^s·F_((d−2)s)` as a sum of squares, with no power expanded.

Write e = d/2 − 1 and `S_j = Σ z_i^(1 + ej)`, so that S_0 = F_2 and S_1 = F_d. Chebyshev's inequality
`S_a·S_b ≼ S_0·S_(a+b)` gives `S_1^s ≼ S_0^(s−1)·S_s` by repeated doubling, in O(m² log s) steps.
"""

from collections.abc import Callable
from functools import cache
from itertools import combinations

from sosproofs.kernel.expression import Expr, total, variable
from sosproofs.lemmas.dictionary import UnknownDictionary
from sosproofs.lemmas.every_size import IndexedLemma, notation
from sosproofs.lemmas.lemma import Lemma, Squares, add_up
from sosproofs.lemmas.parameters import even, whole
from sosproofs.results.building import at_least, at_most, evident
from sosproofs.results.theorem import TRIVIAL, Theorem

MAX_HOLDER_ATOMS = 200


def _pair(a: int, b: int) -> Theorem:
    """`xy(x^a − y^a)(x^b − y^b) >= 0` given x, y >= 0. Summed over pairs, it is Chebyshev's inequality."""
    x, y = variable("x"), variable("y")

    def quotient(exponent: int) -> Expr:
        return total(x**i * y ** (exponent - 1 - i) for i in range(exponent))

    term = x * y * (x**a - y**a) * (x**b - y**b)
    written = term if a == b else x * y * (x - y) ** 2 * quotient(a) * quotient(b)
    return evident(written, given=[x, y]).restate(at_least(term))


def _jensen(
    j: int,
    S: Callable[[int], Theorem],
    chebyshev: Callable[[int, int], Theorem],
    restated: Callable[[Theorem, int, int], Theorem],
) -> Theorem:
    """`S_1^j <= S_0^(j−1)·S_j`. `restated` writes a theorem so, given j and the step a that it came from."""
    if j == 1:
        return 0 * TRIVIAL
    a = j - 1 if j % 2 else j // 2
    b = j - a
    # S_1^a·S_1^b ≼ S_0^(a−1)·S_a·S_1^b ≼ S_0^(j−2)·S_a·S_b ≼ S_0^(j−1)·S_j, where b is a or 1.
    factor = S(1) ** b + S(0) ** (a - 1) * S(a) if a == b else S(1)
    return restated(_jensen(a, S, chebyshev, restated) * factor + S(0) ** (j - 2) * chebyshev(a, b), j, a)


def holder_in(generic: Squares, d: int, s: int) -> Theorem:
    """`F_d^s <= F_2^s·F_((d−2)s)`, in the generic squares."""
    whole(len(generic.z), "m", 1, MAX_HOLDER_ATOMS)
    whole(d * s, "the degree d·s", 1)
    e = d // 2 - 1

    @cache
    def S(j: int) -> Theorem:
        return generic.nonnegative(2 + 2 * e * j)

    def F(j: int) -> Expr:
        return S(j).bare_graph

    def chebyshev(a: int, b: int) -> Theorem:
        pair = _pair(e * a, e * b)
        pairs = sum((pair.substitute(x=x, y=y) for x, y in combinations(generic.z, 2)), 0 * TRIVIAL)
        return pairs.restate(at_most(F(a) * F(b), F(0) * F(a + b)))

    def restated(chain: Theorem, j: int, a: int) -> Theorem:
        return chain.restate(at_most(F(1) ** j, F(0) ** (j - 1) * F(j)), opaque=[F(0), F(1), F(a), F(j)])

    F_2, F_d, F_k, S_s = generic.F(2), generic.F(d), generic.F((d - 2) * s), F(s)
    signs = generic.signs
    others = [
        add_up(signs[:i] + signs[i + 1 :]) * sign ** (e * s) for i, sign in enumerate(signs) if signs[1:]
    ]
    diagonal = sum(others, 0 * TRIVIAL).restate(at_most(S_s, F_2 * F_k))
    chain = _jensen(s, S, chebyshev, restated) + S(0) ** (s - 1) * diagonal
    return chain.restate(at_most(F_d**s, F_2**s * F_k), opaque=[F_2, F_d, F_k, S_s])


def holder_for_every_size(d: int, s: int) -> IndexedLemma:
    whole(d * s, "the degree d·s", 1)
    e, k = d // 2 - 1, (d - 2) * s
    steps = notation([2, d, k])

    def F(j: int) -> str:
        return f"F{2 + 2 * e * j}" if j < 2 else f"sum(v_k^{2 + 2 * e * j})"

    @cache
    def S(j: int) -> Theorem:
        return steps.evident(F(j))

    def chebyshev(a: int, b: int) -> Theorem:
        pair = steps.lemma(_pair(e * a, e * b)).substitute(x=steps.square("v_k"), y=steps.square("v_l"))
        return (pair.sum_over("k, l") / 2).restate(f"{F(a)}*{F(b)} <= F2*{F(a + b)}")

    def restated(chain: Theorem, j: int, _: int) -> Theorem:
        return chain.restate(f"F{d}^{j} <= F2^{j - 1}*{F(j)}")

    diagonal = steps.square(f"[k!=l]*v_k*v_l^{e * s}").sum_over("k, l").restate(f"{F(s)} <= F2*F{k}")
    chain = steps.lemma(_jensen(s, S, chebyshev, restated) + S(0) ** (s - 1) * diagonal)
    return IndexedLemma(chain.restate(f"F{d}^{s} <= F2^{s}*F{k}"))


def holder(m: int | None, d: int, s: int) -> Theorem:
    """`(Σ v_i^d)^s <= (Σ v_i²)^s·Σ v_i^((d−2)s)` in v_1..v_m, in degree ds. None means every m."""
    d, s = even(d, "d"), whole(s, "s", 1)
    if m is None:
        return holder_for_every_size(d, s)
    generic = Squares(m := whole(m, "m", 1, MAX_HOLDER_ATOMS))
    dictionary = UnknownDictionary(m)
    letters = dictionary.letters()
    claim = at_most(letters.F(d) ** s, letters.F(2) ** s * letters.F((d - 2) * s))
    return Lemma(dictionary.put_in(holder_in(generic, d, s), generic)).shown_as(letters, claim)
