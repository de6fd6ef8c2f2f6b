"""Each proved polynomial against its formula, evaluated independently in Fractions at rational points."""

from fractions import Fraction
from itertools import product
from math import prod

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import sosproofs as sos
from sosproofs import lemmas
from sosproofs.lemmas import symmetric

quick = settings(max_examples=20)
rationals = st.builds(Fraction, st.integers(-9, 9), st.integers(1, 5))
densities = st.builds(Fraction, st.integers(1, 20), st.just(20))
orders = st.sampled_from([4, 6, 8])


def vectors(length, entries=rationals):
    return st.lists(entries, min_size=length, max_size=length)


@st.composite
def dictionaries(draw):
    """Columns, and a point with no zero coordinate."""
    n = draw(st.integers(1, 4))
    columns = draw(st.lists(vectors(n).filter(any), min_size=1, max_size=4))
    return columns, draw(vectors(n, rationals.filter(bool)))


def matrix(columns):
    return list(zip(*columns))


def dot(a, b):
    return sum(s * t for s, t in zip(a, b))


def F(k, columns, u):
    return sum((dot(s, u) ** 2 / dot(s, s)) ** (k // 2) for s in columns)


def value(theorem, point):
    sos.check(theorem)
    assert len(theorem.variables) == len(point)
    return Fraction(theorem.polynomial.xreplace(dict(zip(theorem.variables, map(sympy.Rational, point)))))


@st.composite
def unit_dictionaries(draw):
    """Rational unit columns, by stereographic projection, so that ⟨Ax,u⟩ itself is rational."""
    n = draw(st.integers(2, 3))
    plane = draw(st.lists(vectors(n - 1), min_size=1, max_size=4))
    columns = [[entry / (dot(t, t) + 1) for entry in [*(2 * s for s in t), dot(t, t) - 1]] for t in plane]
    return columns, draw(vectors(n, rationals.filter(bool)))


def standard_codes(m, phi):
    """All codes in {0, ±1}^m, with their probabilities."""
    return [(x, prod(phi / 2 if entry else 1 - phi for entry in x)) for x in product([0, 1, -1], repeat=m)]


def moment_form(codes, columns, u, d):
    v = [dot(column, u) for column in columns]
    return sum(p * dot(x, v) ** d for x, p in codes) / sum(p * x[0] ** d for x, p in codes)


@quick
@given(dictionaries(), st.builds(Fraction, st.integers(1, 50), st.just(10)))
def test_sigma_is_proved_or_refuted_on_the_right_side_of_the_tight_one(case, sigma):
    columns, u = case
    tight = lemmas.sigma_dictionary(matrix(columns))
    assert value(tight, u) == Fraction(tight.sigma) * dot(u, u) - F(2, columns, u)
    assert not lemmas.sigma_dictionary(matrix(columns), tight.sigma * sympy.Rational(99999, 100000))
    result = sos.check(lemmas.sigma_dictionary(matrix(columns), sigma))
    assert bool(result) == (sigma >= tight.sigma)
    if not result:
        witness = [Fraction(entry) for entry in result.point.values()]
        assert F(2, columns, witness) > sigma * dot(witness, witness)


@quick
@given(unit_dictionaries(), orders, densities, st.sampled_from(["sharp", "notes"]))
def test_lemma_7_for_standard_codes(case, d, phi, constant):
    columns, u = case
    lower, upper = lemmas.moment_bounds(matrix(columns), d, phi, constant=constant)
    sigma, c = Fraction(upper.sigma), prod(range(1, d, 2))
    sharp = c * phi * sigma ** (d // 2)
    tau = sharp if constant == "sharp" else phi * sigma**d * d**d
    P, F_d = moment_form(standard_codes(len(columns), phi), columns, u, d), F(d, columns, u)
    assert value(lower, u) == P - F_d
    assert value(upper, u) == F_d + tau * dot(u, u) ** (d // 2) - P
    assert value(upper.refined, u) == (1 - c * phi) * F_d + sharp * dot(u, u) ** (d // 2) - P
    assert (upper.tau, upper.refined.weight, upper.degree, upper.given) == (tau, 1 - c * phi, d, [])


@quick
@given(unit_dictionaries(), st.sampled_from([4, 6]), st.data())
def test_lemma_7_for_dependent_codes(case, d, data):
    columns, u = case
    m = len(columns)
    # Any supports with random signs, topped up by one-hot codes until all coordinates are used equally.
    supports = data.draw(st.lists(vectors(m, st.integers(0, 1)), min_size=1, max_size=3))
    supports += [
        [int(i == j) for j in range(m)] for i in range(m) for _ in range(4 - sum(s[i] for s in supports))
    ]
    rows = [[s * e for s, e in zip(signs, x)] for x in supports for signs in product([1, -1], repeat=m)]
    moments = lemmas.code_moments(rows, d, normalize=True)
    phi = max([mu for key, mu in moments.items() if max(key) < d], default=0)
    assert lemmas.niceness(moments, d, phi)
    assert not phi or not lemmas.niceness(moments, d, phi * sympy.Rational(999, 1000))
    lower, upper = lemmas.moment_bounds(matrix(columns), d, phi, moments=moments)
    P, F_d = moment_form([(x, 1) for x in rows], columns, u, d), F(d, columns, u)
    assert value(lower, u) == P - F_d
    assert value(upper, u) == F_d + Fraction(upper.tau) * dot(u, u) ** (d // 2) - P


@pytest.mark.parametrize(("m", "d"), [(5, 4), (6, 6), (7, 8)])
def test_lemma_7_is_the_same_when_proved_by_halves(m, d, monkeypatch):
    expanded = lemmas.moment_bounds(lemmas.UnknownDictionary(m), d, Fraction(1, 7), 2)
    monkeypatch.setattr(symmetric, "EXPANDED_MONOMIALS", d)
    halved = lemmas.moment_bounds(lemmas.UnknownDictionary(m), d, Fraction(1, 7), 2)
    for one, other in zip(expanded, halved):
        assert sos.check(other).statement == one.statement
        assert other.degree == d
        assert other.to_document()["steps"] != one.to_document()["steps"]


@quick
@given(unit_dictionaries(), st.sampled_from([4, 6]), densities, st.data())
def test_sampling_error_and_the_hypotheses_of_theorem_6(case, d, phi, data):
    columns, u = case
    A, norm = matrix(columns), dot(u, u) ** (d // 2)
    samples = data.draw(st.lists(vectors(len(u)), min_size=1, max_size=5))
    empirical = sum(dot(y, u) ** d for y in samples) / len(samples) / phi
    P, F_d = moment_form(standard_codes(len(columns), phi), columns, u, d), F(d, columns, u)
    below, above = lemmas.sampling_error(A, samples, d, phi, scale=1 / phi)
    eta = Fraction(above.eta)
    assert (value(below, u), value(above, u)) == (empirical - P + eta * norm, P + eta * norm - empirical)
    lower, upper = lemmas.empirical_bounds(A, samples, d, phi, scale=1 / phi)
    tau = Fraction(lemmas.moment_bounds(A, d, phi).upper.tau) + eta
    assert (value(lower, u), value(upper, u)) == (empirical - F_d + tau * norm, F_d + tau * norm - empirical)
    assert (upper.tau, upper.degree) == (tau, d)


@quick
@given(st.lists(st.integers(0, 5), min_size=1, max_size=5).filter(any), st.booleans(), st.data())
def test_lemma_8(alpha, weighted, data):
    w, s = data.draw(vectors(len(alpha))), sum(alpha)
    theorem = lemmas.monomial(alpha, weighted=weighted)
    mean = sum((Fraction(a, s) if weighted else 1) * x**s for a, x in zip(alpha, w))
    assert value(theorem, w) == mean - prod(x**a for a, x in zip(alpha, w))
    assert theorem.given == [x >= 0 for x in theorem.variables]
    assert theorem.degree <= s


@quick
@given(st.integers(1, 5), orders, st.integers(1, 11), st.data())
def test_holder(m, d, s, data):
    v = data.draw(vectors(m))
    theorem = lemmas.holder(m, d, s)
    sums = {k: sum(x**k for x in v) for k in (2, d, (d - 2) * s)}
    assert value(theorem, v) == sums[2] ** s * sums[(d - 2) * s] - sums[d] ** s
    assert not theorem.given and theorem.degree <= d * s


@quick
@given(st.integers(1, 9), st.integers(0, 9), vectors(2))
def test_two_variable_steps(p, q, point):
    x, y = point
    assert value(lemmas.am_gm(p, q), point) == p * x ** (p + q) + q * y ** (p + q) - (p + q) * x**p * y**q
    assert value(lemmas.power_monotonicity(p), point) == y**p - x**p


@quick
@given(st.integers(1, 4), st.data())
def test_cauchy_schwarz(n, data):
    a, b = data.draw(vectors(n)), data.draw(vectors(n))
    assert value(lemmas.cauchy_schwarz(n), a + b) == dot(a, a) * dot(b, b) - dot(a, b) ** 2


@quick
@given(dictionaries(), orders, st.integers(0, 8), densities)
def test_lemma_9(case, d, extra, theta):
    (columns, u), k = case, d + 2 * extra
    theorem = lemmas.correlation(matrix(columns), d, k, theta)
    p, q, rho, sigma = d // 2 - 1, k // 2 - 1, Fraction(theorem.rho), Fraction(theorem.sigma)
    B = (q * rho ** (q - p) * theta - (q - p) * rho**q * sigma) / p
    slope = Fraction(q, p) * rho ** (q - p)
    assert value(theorem, u) == F(k, columns, u) - B - slope * (F(d, columns, u) - theta)
    assert theorem.bound == B / len(columns)
    assert float(B) == pytest.approx(sigma * float(theta / sigma) ** (q / p), rel=1e-9, abs=0)
    assert theorem.given == [sympy.Eq(sum(x**2 for x in theorem.variables), 1)]
    assert theorem.degree <= k and not theorem.uses_denominator


@quick
@given(dictionaries(), orders, st.integers(2, 5), densities)
def test_lemma_9_through_holder(case, d, s, theta):
    (columns, u), k = case, s * (d - 2)
    theorem = lemmas.correlation(matrix(columns), d, k, theta, route="holder")
    B = (theta / Fraction(theorem.sigma)) ** s
    assert value(theorem, u) == F(k, columns, u) - B
    assert theorem.bound == B / len(columns) <= lemmas.correlation(matrix(columns), d, k, theta).bound * 1.001
    assert (len(theorem.given), theorem.degree, theorem.uses_denominator) == (2, d * s, False)
