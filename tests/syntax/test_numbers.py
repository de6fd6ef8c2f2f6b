from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from flint import fmpq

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
