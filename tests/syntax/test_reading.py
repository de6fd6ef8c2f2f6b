import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy import Eq, Ge, Rational, Symbol

from sosproofs.checker.grammar import relation_text
from sosproofs.kernel.algebra import identical
from sosproofs.kernel.errors import TooLarge
from sosproofs.syntax.parser import parse_polynomial
from sosproofs.syntax.reading import read_given, read_polynomial, read_statement
from sosproofs.syntax.symbolic import to_sympy

x, y = sympy.symbols("x y")


def read(claim, given=None):
    statement = read_statement(claim, given, {})
    return [relation_text(relation) for relation in (statement.claim, *statement.given)]


def refused(complaint):
    return pytest.raises(ValueError, match=re.escape(complaint))


@pytest.mark.parametrize("claim", [x**2 - y, x**2 >= y, y <= x**2, sympy.Poly(x**2 - y, x), "x² ≥ y"])
def test_claims_of_every_kind(claim):
    assert identical(read_statement(claim, None, {}).claim.polynomial, parse_polynomial("x^2 - y"))


@pytest.mark.parametrize(
    "given",
    [
        "0 <= x <= 1",
        ["0 <= x", "x <= 1", "x<=1"],
        (text for text in ["0 <= x", "x ≤ 1"]),
        {"x <= 1", "0 <= x"},
    ],
)
def test_hypotheses_of_every_kind(given):
    assert read("x <= 1", given) == ["x <= 1", "0 <= x", "x <= 1"]


def test_sympy_hypotheses():
    assert read(x, [Eq(x, y), y > 0, y + 1]) == ["x >= 0", "x == y", "y > 0", "y + 1 >= 0"]
    assert sorted(read(x, (x >= 1) & (y < 2))) == ["x >= 0", "x >= 1", "y < 2"]


def test_sympy_stays_unexpanded_and_comes_back():
    expression = (x + 2 * y) ** 500 * (x - Rational(1, 3)) - 7
    symbols = {}
    assert to_sympy(read_polynomial(expression, symbols), symbols) == expression
    assert to_sympy(parse_polynomial("I^2 + E"), {}) == Symbol("I") ** 2 + Symbol("E")


@pytest.mark.parametrize(
    ("number", "text"),
    [
        (0.25, "1/4"),
        (0.1, "1/10"),
        (1e-12, "1/10^12"),
        (1e22, "10^22"),
        (np.float32(0.1), "1/10"),
        (np.float64(-2.5), "-5/2"),
        (np.int64(3), "3"),
        (Fraction(1, 3), "1/3"),
        (Decimal("0.3333333333333333"), "3333333333333333/10^16"),
        (sympy.Float("0.7"), "7/10"),
        (0.1 * x**2.0, "x^2/10"),
    ],
)
def test_a_short_float_is_the_decimal_that_was_typed(number, text):
    assert read_polynomial(number, {}) is parse_polynomial(text)


@pytest.mark.parametrize("value", [1 / 3, x / 3.0, x >= 1 / 3, np.float32(1 / 3), sympy.Poly(x + 1 / 3, x)])
def test_a_rounded_float_gets_a_suggestion(value):
    with refused("Rational(1, 3)"):
        read(value)


@pytest.mark.parametrize("boolean", [x**2 == 1, True, sympy.true, sympy.false, np.False_, f"{x**2 == 1}"])
def test_a_boolean_is_neither_claim_nor_hypothesis(boolean):
    for claim, given in [(boolean, None), (x, boolean), (x, ["x >= 0", boolean])]:
        with refused("Eq(a, b)"):
            read(claim, given)


@pytest.mark.parametrize(
    ("assumption", "operator"),
    [("positive", ">"), ("negative", "<"), ("nonnegative", ">="), ("nonpositive", "<="), ("zero", "==")],
)
def test_a_sign_assumption_becomes_a_visible_hypothesis(assumption, operator):
    t = Symbol("t", **{assumption: True})
    assert read(Ge(t, y, evaluate=False))[1:] == [f"t {operator} 0"]
    assert read("y >= 0", Ge(y, t, evaluate=False))[1:] == ["y >= t", f"t {operator} 0"]


def test_real_and_indexed_symbols():
    assert read(Symbol("t", real=True)) == ["t >= 0"]
    entry = sympy.IndexedBase("a", positive=True)[1]
    assert read(entry - 1, "a[1] >= 2") == ["`a[1]` - 1 >= 0", "`a[1]` >= 2", "`a[1]` > 0"]


@pytest.mark.parametrize("name", ["integer", "even", "rational", "nonzero", "complex", "imaginary"])
def test_other_assumptions_are_refused_by_name(name):
    with refused(f"n has the assumption {name}=True"):
        read(Symbol("n", **{name: True}) + x)


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        ("x^2 + 1 > 0", "strict (>)"),
        (x < 1, "strict (<)"),
        ("x = 1", "equality"),
        ("0 <= x <= 1", "chain"),
        (sympy.Ne(x, 1), "!="),
        (x + sympy.sin(y), "term sin(y)"),
        (x + 1 / y, "term 1/y"),
        (x + sympy.sqrt(y), "term sqrt(y)"),
        (x ** (1 / 3), "Rational(1, 3)"),
        (sympy.pi * x, "term pi"),
        (sympy.I * x, "term I"),
        (2**x, "term 2**x"),
        (x <= sympy.oo, "term oo"),
        (float("nan"), "finite"),
        (sympy.Poly(x**2, x, modulus=5), "no sign"),
        (Symbol("A", commutative=False), "commutative=False"),
        (x + Symbol("x", real=True), "both named x"),
        (Symbol("a`b"), "backtick"),
        (sympy.Matrix([x, y]), "expected text or a SymPy polynomial"),
        (None, "expected text or a SymPy polynomial"),
    ],
)
def test_what_cannot_be_claimed_is_named(claim, complaint):
    with refused(complaint):
        read(claim)


@pytest.mark.parametrize("given", [{x: 1}, b"x >= 0", [["x >= 0"]]])
def test_a_strange_collection_is_not_read_as_hypotheses(given):
    with refused("expected text or a SymPy polynomial"):
        read(x, given)


@pytest.mark.parametrize(
    ("claim", "given", "complaint"),
    [
        ("x^2 + y^2 >= 2xy", None, "write x*y"),
        ("abc <= 1", ["a + b + c == 3"], "write a*b*c"),
        ("x1x2 <= 1", [Symbol("x1") ** 2 + Symbol("x2") ** 2 <= 2], "write x1*x2"),
        ("e1^2 >= 3e2", None, "'3e2' may be a number or a product"),
        ("2e+1 >= 0", "e >= 0", "'2e+1' may be a number or a product"),
        ("x >= х", None, "look alike"),
        ("µ >= 0", "μ >= 0", "look alike"),
        ("x₁ >= x1", None, "look alike"),
        (f"{float('nan')}*x^2 >= 0", None, "nan is not a finite number"),
        ("x >= 0", "x <= inf", "inf is not a finite number"),
    ],
)
def test_ambiguous_text_is_refused_with_its_cause(claim, given, complaint):
    with refused(complaint):
        read(claim, given)


def test_hypotheses_and_polynomials_on_their_own_are_held_to_the_same():
    with refused("write x*y"):
        read_given(["x >= 0", "y >= 0", "xy <= 1"], {})
    with refused("write x*y"):
        read_polynomial("x^2 + xy + y^2", {})


@pytest.mark.parametrize(
    ("claim", "text"),
    [
        ("speed^2 >= 0", "`speed`^2 >= 0"),
        ("x + y >= 2`xy`", "x + y >= 2*`xy`"),
        (x + y >= Symbol("xy"), "x + y >= `xy`"),
        ("e^2 >= 1e-3", "e^2 >= 1/1000"),
        ("e^2 >= 2e3", "e^2 >= 2000"),
        ("x1 + x11 >= x", "x1 + x11 >= x"),
    ],
)
def test_clear_text_is_left_alone(claim, text):
    assert read(claim) == [text]


def test_oversized_objects_name_the_limit():
    deep = x
    for _ in range(400):
        deep = sympy.Add(sympy.Mul(deep, x, evaluate=False), 1, evaluate=False)
    for value in (deep, (x + y + 1) ** 1_000_000, Decimal("1e999999999")):
        with pytest.raises(TooLarge, match="limit of"):
            read(value)


@pytest.mark.parametrize(
    "text",
    [
        "3*y*x^2 - x*y/2 + y*x + 7 - x10*x9 + x9^3 - y",
        "x - (x + 2*(y - 1)) + 2*y - 2",
        "2*x*(y + 1)^2 - 3*(x*y - x^2)/4 + (2*x)^2 - 1",
        "-x*y",
        "-(x - y)*(y*x + 1)",
    ],
)
def test_polynomials_come_back_in_sympys_own_form_and_read_again(text):
    expected = sympy.sympify(text)
    found = to_sympy(read_polynomial(text, {}), {})
    assert sympy.expand(found - expected) == 0
    assert all(part == part.func(*part.args) for part in sympy.preorder_traversal(found) if part.args)
    assert identical(read_polynomial(found, {}), read_polynomial(text, {}))
