from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import fmpq

import sosproofs as sos
from sosproofs.syntax.numbers import as_simplest, as_stored, as_typed, read_number

RULES = (as_typed, as_stored, as_simplest)


@pytest.mark.parametrize("kind", [float, np.float64, sympy.Float])
def test_the_rules_differ_on_floats(kind):
    assert read_number(kind(0.1), as_typed) == read_number(kind(0.1), as_simplest) == fmpq(1, 10)
    assert read_number(kind(0.1), as_stored) == fmpq(3602879701896397, 2**55)
    assert read_number(kind(1 / 3), as_simplest) == fmpq(1, 3)
    with pytest.raises(ValueError, match="looks rounded"):
        read_number(kind(1 / 3), as_typed)


@pytest.mark.parametrize("rule", RULES)
def test_the_rules_agree_on_all_else(rule):
    for tenth in (fmpq(1, 10), Fraction(1, 10), sympy.Rational(1, 10), Decimal("0.1"), "0.1", "1/10"):
        assert read_number(tenth, rule) == fmpq(1, 10)
    assert read_number(np.int8(3), rule) == 3
    for wrong in (np.nan, -np.inf, np.float32("inf"), Decimal("NaN"), sympy.oo, sympy.sqrt(2), 1j, "x", None):
        with pytest.raises(ValueError, match=r"not a (finite|rational) number"):
            read_number(wrong, rule)


def test_rationalize_keeps_the_exact_value_or_significant_digits():
    x = sympy.Symbol("x")
    assert sos.rationalize(0.1) == sympy.Rational(*(0.1).as_integer_ratio())
    assert sos.rationalize(2e-9 / 3 * x + sympy.Rational(1, 3), 2) == 67 * x / 10**11 + sympy.Rational(1, 3)
    assert sos.rationalize(np.array([[1 / 3, 2]]), 1) == sympy.Matrix([[sympy.Rational(3, 10), 2]])
    assert sos.rationalize({x: [np.float32(0.5), 1234.0]}, 2) == {x: [sympy.S.Half, 1200]}
    assert sos.prove(sos.rationalize(x**2 / 3.0 + 1 >= x))


@pytest.mark.parametrize(
    ("value", "digits"), [(float("nan"), None), (np.array([np.inf]), 3), (1j, None), ("x", None), (1.0, 0)]
)
def test_rationalize_refuses_what_has_no_rational_value(value, digits):
    with pytest.raises(ValueError, match=r"finite|rational|expected|digits"):
        sos.rationalize(value, digits)


def test_the_refusal_of_a_float_names_rationalize():
    with pytest.raises(ValueError, match="rationalize"):
        sos.prove(sympy.Symbol("x") ** 2 * np.pi)
