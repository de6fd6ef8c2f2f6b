"""`lower_bound` with quotients, roots, abs, min, max and logic."""

import pytest
import sympy

import sosproofs as sos


@pytest.mark.parametrize(
    ("objective", "given", "minimum"),
    [
        ("x + 1/x", "x > 0", "2"),
        ("1/a + 4/b", ["a, b > 0", "a + b == 1"], "9"),
        ("x - sqrt(x)", (), "-1/4"),
        ("abs(x - 1) + abs(x + 2)", (), "3"),
        ("x^2", "x <= -2 or x >= 3", "4"),
        ("cyc(a/(b + c))", "a, b, c > 0", "3/2"),
    ],
)
def test_a_rational_minimum_is_exact(objective, given, minimum):
    bound = sos.lower_bound(objective, given, timeout=None)
    assert bound.value == sympy.Rational(minimum)
    assert bound.attained
    assert all(bound.theorem.polynomial.subs(point) == 0 for point in bound.minimizers)


@pytest.mark.parametrize(
    ("objective", "given", "infimum"),
    [("x + 2/x", "x > 0", sympy.sqrt(8)), ("1/x", "x > 0", 0), ("sqrt(2)", (), sympy.sqrt(2))],
)
def test_any_other_infimum_is_approached_from_below(objective, given, infimum):
    bound = sos.lower_bound(objective, given, timeout=None)
    assert 0 <= infimum - bound.value < 1e-4
    assert not bound.attained


def test_a_pole_has_no_bound():
    bound = sos.lower_bound("x + 1/x", timeout=None)
    assert not bound
    assert "unbounded" in bound.reason


def test_contradictory_hypotheses_give_infinity():
    assert sos.lower_bound("1/x", ["x > 1", "x < 0"], timeout=None).value == sympy.oo


def test_a_fixed_degree_needs_polynomials():
    with pytest.raises(ValueError, match="needs polynomials"):
        sos.lower_bound("x + 1/x", "x > 0", degree=2)
