"""Proofs of textbook statements, from the search to the page."""

import pytest
import sympy

import sosproofs as sos
from sosproofs.kernel.expression import variable
from sosproofs.results.certificate.squares import completed_squares
from sosproofs.search.formulas import driver


@pytest.fixture(autouse=True)
def first_stage_alone(monkeypatch):
    """No other stage can overtake it on a slow machine."""
    stages = driver.stages
    monkeypatch.setattr(driver, "stages", lambda sentence: stages(sentence)[:1])


def proof(claim, given=()):
    result = sos.prove(claim, given=given, timeout=600)
    assert result.status == "proved" and sos.to_latex(result)
    return [line.strip() for line in repr(result).partition("proof: ")[2].splitlines()[1:]]


def cases(lines):
    return [line for line in lines if line.startswith("case")]


@pytest.mark.parametrize(
    ("claim", "count"),
    [
        ("|x + y| <= |x| + |y|", 2),
        ("|x| - |y| <= |x - y|", 2),
        ("max(a, b, c) >= (a + b + c)/3", 0),
        ("|x| >= x", 0),
        ("|x| >= 0", 2),
        ("min(a, b) + max(a, b) == a + b", 2),
    ],
)
def test_extrema_are_split_only_where_their_bounds_are_not_enough(claim, count):
    lines = proof(claim)
    assert len(cases(lines)) <= count and not any("impossible" in line for line in lines)


@pytest.mark.parametrize(
    ("claim", "given", "line"),
    [
        ("(x + y)^2 == x^2 + 2x*y + y^2", (), "Both sides multiply out to x^2 + 2*x*y + y^2."),
        ("1 == 1", (), "The two sides are the same."),
        ("x^2 == y^2", "x == y", "x^2 - y^2 = (x + y)*(x - y) = 0"),
        ("y^2 == x^2", "x == y", "y^2 - x^2 = -(x + y)*(x - y) = 0"),
        ("x == y", "2x == 2y", "x - y = 1/2*(2*x - 2*y) = 0"),
        ("x^2 + x + 1 > 0", (), "x^2 + x + 1 = 1/4*(2*x + 1)^2 + 3/4 > 0"),
        ("x^2 + x + 1 != 0", (), "x^2 + x + 1 = 1/4*(2*x + 1)^2 + 3/4 > 0"),
        ("x^2 > x", "x > 1", "x^2 - x = (x - 1)^2 + (x - 1) > 0"),
    ],
)
def test_one_identity_is_the_whole_proof(claim, given, line):
    assert proof(claim, given) == [line]


def test_an_equality_from_hypotheses_is_a_true_identity():
    (line,) = proof("x^2 + y^2 == 5", ["x + y == 3", "x*y == 2"])
    left, right, zero = map(sympy.sympify, line.split(" = "))
    assert sympy.expand(left - right) == zero == 0 and left == sympy.sympify("x^2 + y^2 - 5")


def test_an_equality_that_is_no_identity_has_both_sides_refuted():
    lines = proof("x == 0", "x^2 + y^2 == 0")
    assert lines[0] == "Suppose that x != 0." and cases(lines) == ["case 1: x > 0.", "case 2: x < 0."]


@pytest.mark.parametrize(
    ("claim", "given", "ending"),
    [
        ("x^3 + y^3 > 0", "x + y > 0", "That contradicts x + y > 0."),
        ("x == 0 or y == 0", "x*y == 0", "That contradicts y != 0."),
    ],
)
def test_an_argument_by_contradiction_ends_with_it(claim, given, ending):
    assert proof(claim, given)[-1] == ending


def test_a_sum_that_would_be_positive_keeps_its_positive_term():
    lines = proof("x == y", ["min(x, y) == max(x, y)", "1 <= min(x, y)"])
    assert "0 = 0" not in lines and any("min(x, y) - max(x, y)" in line for line in lines)


def test_a_case_names_its_absolute_values_in_one_line():
    assert "Here abs(x*y) == x*y, abs(x) == x, abs(y) == y." in proof("|x*y| == |x|*|y|")


def test_a_sign_that_was_shown_keeps_a_denominator_whole():
    assert proof("a/b < (a + 1)/(b + 1)", "0 < a < b")[-1].endswith("= (b - a) > 0")


def test_only_a_nonnegative_quadratic_has_its_square_completed():
    x, y = variable("x"), variable("y")
    assert len(completed_squares(x**2 + x * y + y**2 + 1)) == 3
    assert not any(map(completed_squares, [x**2 + 3 * x + 1, x * y + 1, x**2 + y, x**4 + 1]))


def test_psd_says_that_its_entries_are_polynomials():
    for entry in ("1/x", 1 / sympy.Symbol("x")):
        with pytest.raises(ValueError, match=r"1/x.* the entries of psd .* must be polynomials"):
            sos.prove(sos.psd([[entry, 0], [0, 1]]))
