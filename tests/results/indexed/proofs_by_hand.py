"""Proofs for all sizes that between them use every rule. The fixtures were saved from these."""

from flint import fmpq

import sosproofs as sos
from sosproofs.kernel.indexed import rules
from sosproofs.kernel.indexed.terms import bracket, entry
from sosproofs.results.indexed.theorem import IndexedTheorem
from sosproofs.syntax.indexed.reading import read_indexed

S = sos.AllSizes()


def cauchy_schwarz():
    lagrange = S.square("a_i*b_j - a_j*b_i").sum_over("i", "j") / 2
    return lagrange.restate("sum(a_i*b_i)^2 <= sum(a_i^2)*sum(b_i^2)")


def dictionary():
    D = sos.AllSizes("k in 1..m", "t in 1..r", "v_k := sum_i(A[i,k]*u_i)", "U := sum(u_i^2)")
    frame = D.assume("sum_k(A[i,k]*A[j,k]) + sum_t(B[i,t]*B[j,t]) == sigma*[i==j]", times="-u_i*u_j")
    rest = D.square("sum_i(B[i,t]*u_i)").sum_over("t")
    return (frame.sum_over("i, j") + rest).restate("sum(v_k^2) <= sigma*U")


def largest_entry():
    K = sos.AllSizes("fix k")
    return (K.assume("x_i >= 0") * K.assume("x_i <= x_k")).sum_over("i").restate("sum(x_i^2) <= x_k*sum(x_i)")


def lemma():
    product = (S.assume("w_i >= 0") * S.gram(["a_i", "1/n"], [[2, 1], [1, 2]])).sum_over("i")
    return product.substitute({"w_i": S.square("y_i - mean(y_j)")}).with_ranges(n="m", i="k", j="l")


def two_entries():
    return S.assume("(n - 1)*sum(x_i) >= 0").divide(S.assume("n >= 2").restate("n - 1 >= 1"), "sum(x_i) >= 0")


def strict():
    return S.assume("x_i*y_i >= 0").divide(S.assume("x_i > 0"), "y_i >= 0").sum_over("i")


def zeros():
    """Dividing by data."""
    cube, total = S.assume("sum(x_i^2)*sum(x_i) >= 0"), S.square("x_i").sum_over("i")
    bound = S.assume("sum(x_i) >= -sum(x_i^2)") + S.assume("sum(x_i^2) == 0", times=-1)
    return cube.divide(total, "sum(x_i) >= 0", on_zeros=bound)


def cases():
    statement, scope = read_indexed("sum(y_i) >= 0", ["y_i >= x_i", "y_i >= -x_i"])
    i, x = ["i:n"], entry("x", ["i:n"])
    above, below = (
        rules.add([rules.hypothesis(given.relation.polynomial, i, i), rules.hypothesis(sign)])
        for given, sign in zip(statement.given, (x, -x))
    )
    return IndexedTheorem(statement, [rules.sum_over(rules.split(x, above, below), i)], scope)


def equality():
    return S.assume("x_i == 1").sum_over("i").restate("mean(x_i)*n == n")


def holder(d, s):
    """(Σv^d)^s ≤ (Σv²)^s·Σv^((d−2)s), as a telescoping sum of Chebyshev's inequalities."""
    statement, scope = read_indexed(f"sum(v_i^{d})^{s} <= sum(v_i^2)^{s}*sum(v_i^{(d - 2) * s})")
    both, h = ["i:n", "j:n"], d // 2 - 1
    a, b = (entry("v", [index]) for index in both)
    low, high = (rules.sum_over(rules.square(a**power), both[:1]) for power in (1, d // 2))
    apart = rules.sum_over(rules.square(bracket("i:n", "!=", "j:n") * a * b ** (h * s)), both)
    parts = [rules.multiply([*[low] * (s - 1), apart])]
    gap, ratio = rules.square((a ** (2 * h) - b ** (2 * h)) * a * b), rules.square(b**h)
    series = rules.square(a**0)
    for t in range(1, s):
        step = rules.add([rules.sum_over(rules.multiply([gap, series]), both)], [fmpq(1, 2)])
        parts.append(rules.multiply([*[low] * (t - 1), *[high] * (s - 1 - t), step]))
        series = rules.add([rules.multiply([series, ratio]), rules.square(a ** (h * t))])
    return IndexedTheorem(statement, [rules.add(parts)], scope)


PROOFS = [cauchy_schwarz, dictionary, largest_entry, lemma, two_entries, strict, zeros, cases, equality]
