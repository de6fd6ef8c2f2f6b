"""Hölder's inequality `F_d^s ≼ F_2^s·F_((d−2)s)` as a sum of squares, with no power expanded.

Write e = d/2 − 1 and `S_j = Σ z_i^(1 + ej)`, so that S_0 = F_2 and S_1 = F_d. Chebyshev's inequality
`S_a·S_b ≼ S_0·S_(a+b)` gives `S_1^s ≼ S_0^(s−1)·S_s` by repeated doubling, in O(m² log s) steps.
"""

from itertools import combinations

from sosproofs.kernel.expression import Expr, total, variable
from sosproofs.lemmas.dictionary import UnknownDictionary
from sosproofs.lemmas.lemma import Squares, add_up
from sosproofs.lemmas.parameters import even, whole
from sosproofs.results.building import at_least, at_most, evident
from sosproofs.results.theorem import TRIVIAL, Theorem

MAX_HOLDER_ATOMS = 200


def _chebyshev(generic: Squares, a: int, b: int) -> Theorem:
    """`F_(2+2a)·F_(2+2b) <= F_2·F_(2+2a+2b)`: the difference is `Σ xy(x^a − y^a)(x^b − y^b)` over pairs."""
    x, y, F = variable("x"), variable("y"), generic.F

    def quotient(exponent: int) -> Expr:
        return total(x**i * y ** (exponent - 1 - i) for i in range(exponent))

    term = x * y * (x**a - y**a) * (x**b - y**b)
    written = term if a == b else x * y * (x - y) ** 2 * quotient(a) * quotient(b)
    pair = evident(written, given=[x, y]).restate(at_least(term))
    pairs = sum(
        (pair.substitute(x=first, y=second) for first, second in combinations(generic.z, 2)), 0 * TRIVIAL
    )
    return pairs.restate(at_most(F(2 + 2 * a) * F(2 + 2 * b), F(2) * F(2 + 2 * a + 2 * b)))


def holder_in(generic: Squares, d: int, s: int) -> Theorem:
    """`F_d^s <= F_2^s·F_((d−2)s)`, in the generic squares."""
    whole(len(generic.z), "m", 1, MAX_HOLDER_ATOMS)
    whole(d * s, "the degree d·s", 1)
    e = d // 2 - 1

    def S(j: int) -> Theorem:
        return generic.nonnegative(2 + 2 * e * j)

    S_0, S_1 = S(0), S(1)

    def jensen(j: int) -> Theorem:
        """`S_1^j <= S_0^(j−1)·S_j`."""
        if j == 1:
            return 0 * TRIVIAL
        a = j - 1 if j % 2 else j // 2
        b, S_a, S_j = j - a, S(a), S(j)
        first = jensen(a)
        # S_1^a·S_1^b ≼ S_0^(a−1)·S_a·S_1^b ≼ S_0^(j−2)·S_a·S_b ≼ S_0^(j−1)·S_j, where b is a or 1.
        factor = S_1**b + S_0 ** (a - 1) * S_a if a == b else S_1
        chain = first * factor + S_0 ** (j - 2) * _chebyshev(generic, e * a, e * b)
        claim = at_most(S_1.bare_graph**j, S_0.bare_graph ** (j - 1) * S_j.bare_graph)
        return chain.restate(claim, opaque=[S_0.bare_graph, S_1.bare_graph, S_a.bare_graph, S_j.bare_graph])

    F_2, F_d, F_k, S_s = generic.F(2), generic.F(d), generic.F((d - 2) * s), S(s).bare_graph
    signs = generic.signs
    others = [
        add_up(signs[:i] + signs[i + 1 :]) * sign ** (e * s) for i, sign in enumerate(signs) if signs[1:]
    ]
    diagonal = sum(others, 0 * TRIVIAL).restate(at_most(S_s, F_2 * F_k))
    chain = jensen(s) + S_0 ** (s - 1) * diagonal
    return chain.restate(at_most(F_d**s, F_2**s * F_k), opaque=[F_2, F_d, F_k, S_s])


def holder(m: int, d: int, s: int) -> Theorem:
    """`(Σ v_i^d)^s <= (Σ v_i²)^s·Σ v_i^((d−2)s)` in v_1..v_m, in degree ds."""
    m, d, s = whole(m, "m", 1, MAX_HOLDER_ATOMS), even(d, "d"), whole(s, "s", 1)
    generic = Squares(m)
    return UnknownDictionary(m).put_in(holder_in(generic, d, s), generic)
