import random

import pytest
import sympy
from flint import fmpz_poly

import sosproofs as sos

x = sympy.Symbol("x")


def drawn(degree):
    draw = random.Random(degree)
    return fmpz_poly([draw.randint(-9, 9) for _ in range(degree)] + [10])


@pytest.fixture(autouse=True)
def without_sdp(monkeypatch):
    monkeypatch.setattr("sosproofs.search.structured.driver._routes", lambda: iter(()))
    monkeypatch.setattr("sosproofs.search.structured.driver.excess", lambda *_: "a test's limit")


@pytest.mark.parametrize(
    ("degree", "given"),
    [
        (30, []),
        (31, ["x >= -1"]),
        (30, ["x <= -1/2"]),
        (71, ["-7/10 <= x <= 9/10"]),
        (30, ["x*(3 - x) >= 0"]),
        (30, ["x^2 <= 4", "x > 1/2"]),
        (30, ["x^2 <= 7"]),
    ],
)
def test_the_bound_is_the_least_value(degree, given):
    f = drawn(degree)
    bound = sos.lower_bound(str(f), given)
    value = sympy.Poly(list(map(int, f.coeffs()[::-1])), x).eval(bound.minimizers[0][x])
    assert float(bound.value) == pytest.approx(float(value), rel=1e-7)
    assert all(relation.subs(bound.minimizers[0]) for relation in bound.theorem.given)


def test_a_rational_optimum_is_exact_and_attained_only_at_a_rational_point():
    attained, irrational = sos.upper_bound("40*x - x^40"), sos.lower_bound(str(fmpz_poly.chebyshev_t(32)))
    assert (attained.value, attained.minimizers, attained.attained) == (39, [{x: 1}], True)
    assert (irrational.value, len(irrational.minimizers), irrational.attained) == (-1, 16, False)


@pytest.mark.parametrize(
    ("cofactor", "given"),
    [([1], []), ([0, 1, -1], ["0 <= x <= 1"]), ([1, -1], ["x^2 <= 1"]), ([2, 1], ["x >= -2"])],
)
def test_a_tight_claim_with_repeated_roots_is_proved(cofactor, given):
    assert sos.prove(f"{drawn(7) ** 2 * (drawn(8) ** 2 + 1) * fmpz_poly(cofactor)} >= 0", given)


@pytest.mark.parametrize(
    ("claim", "given", "status"),
    [
        ("x^40 - 40*x > -39", [], "refuted"),
        ("x^40 - 40*x > -39 - 1e-20", [], "proved"),
        ("x^40 - x >= -0.887", [], "refuted"),
        ("x^41 + 5 >= x^2", [], "refuted"),
        ("x^41 + x >= 1e-9", ["x > 0"], "refuted"),
    ],
)
def test_a_claim_near_the_minimum_is_decided(claim, given, status):
    assert sos.prove(claim, given).status == status


def test_an_odd_degree_is_unbounded():
    assert "unbounded above" in sos.upper_bound(str(drawn(31)), "x >= 0").reason


def test_too_high_a_degree_is_turned_down_with_the_limit():
    assert "limit of 2,000" in sos.lower_bound("x^9000 - 3*x^4001 + x").reason
