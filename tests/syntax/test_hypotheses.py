"""Sets, commas and nested bars, which are read only where they have one meaning."""

import re

import pytest
import sympy

from sosproofs.checker.smtlib import read_script
from sosproofs.kernel.definitions import Terms
from sosproofs.syntax.reading import read_sentence, read_statement


def read(given, claim="x >= y"):
    return read_sentence(claim, given, {})


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *((text, "0 <= x <= 1") for text in [r"x \in [0,1]", "x in [0, 1]", r"$x\in\left[0,1\right]$."]),
        ("x ∈ (0, 1]", "0 < x <= 1"),
        ("x, y in [-1/2, z)", "-1/2 <= x < z and -1/2 <= y < z"),
        ("|x| in (0, 1)", "0 < abs(x) < 1"),
        ("(x in [0, 1)) or x in (2, 3)", "(0 <= x < 1) or (2 < x < 3)"),
        *((text, "0 < x") for text in [r"x \in (0, +\infty)", "x in (0, oo)"]),
        ("x ∈ (−∞, 2]", "x <= 2"),
        *((text, None) for text in [r"x, y, z \in \mathbb{R}", "x ∈ ℝ", "x in R", r"x\in\mathbb R"]),
        (r"x, y \in \mathbb{R}_{>0}", "x, y > 0"),
        (r"x \in \mathbb{R}_{\ge 0} \land y > 1", "x >= 0 and y > 1"),
        (r"x \not= 0", "x != 0"),
        ("a > 0, b > 0, a + b = 1", ["a > 0", "b > 0", "a + b = 1"]),
        ("a, b > 0, c, d > 1", ["a, b > 0", "c, d > 1"]),
        ("a >= b, b >= c, 0 < c", ["a >= b", "b >= c", "0 < c"]),
        ("x >= 0, x <= 1, (y < 0 or y > 1)", ["x >= 0", "x <= 1", "y < 0 or y > 1"]),
        (r"a, b \in \mathbb{R}, x \in [a, b], y = a", ["a <= x <= b", "y = a"]),
        ("||x|-|y|| <= |x-y|", "abs(abs(x) - abs(y)) <= abs(x - y)"),
        ("|x - |y - |z||| + 2|x| > 1", "abs(x - abs(y - abs(z))) + 2abs(x) > 1"),
    ],
)
def test_it_is_read_as_meant(typed, meant):
    assert read(typed) == read(meant)


@pytest.mark.parametrize(
    ("complaint", "texts"),
    {
        "x > 0 or x >= 0": [r"x \in \mathbb{R}^+", r"x \in \mathbb{R}_{+}", "x ∈ ℝ⁺", "x in R+"],
        "x < 0 or x <= 0": [r"x \in \mathbb{R}^{-}"],
        "the sets are": [
            r"x \in \{0, 1\}",
            r"x \in \mathbb{R}^n",
            "x in [0]",
            "x in [0,5, 1]",
            "x ∈ Z",
            "x ∈",
        ],
        "only the reals": [r"x \in \mathbb{Z}", r"x > \mathbb{R}"],
        "is empty": ["x in [1, 0]", "x in [1,000]"],
        "not a finite number": [r"x < \infty", "x in (∞, 0)"],
        "only a variable": ["sqrt(x) ∈ ℝ"],
        "one list or two": ["0 < a, b < 1", "a > b, c > 0", "0 < a, b ∈ ℝ", "a = b, c, d > 0"],
        "what the comma means": [
            "x = 1, x = -1",
            "x > 1, x < -1",
            "x > 0, y > 0 -> z > 0",
            "not x > 0, y > 0",
        ],
        "decimals with a point": ["x > 0,5 > y"],
        "is no relation": ["x > 0, y", "x = 1, 2"],
        "norm": ["||x + y|| <= 1"],
    }.items(),
)
def test_it_is_refused_with_the_cause(complaint, texts):
    for text in texts:
        with pytest.raises(ValueError, match=re.escape(complaint)):
            read(text)


def test_commas_join_hypotheses_wherever_they_are_given_but_not_claims():
    assert read_statement("x", "x > 0, y in [0, 1]", {}) == read_statement("x", ["x > 0", "0 <= y <= 1"], {})
    with pytest.raises(ValueError, match="separately"):
        read(None, "x > 0, y > 0")


def test_a_variable_that_is_only_declared_takes_its_turn():
    declared = read(r"a, b, c, d \in \mathbb{R}", "cyc(a*b*c) >= 0")
    assert declared == read(None, "cyc(a*b*c, a, b, c, d) >= 0")


def test_a_nonzero_symbol_is_a_hypothesis():
    assert read(None, sympy.Symbol("x", nonzero=True) - 1 >= 0) == read("x != 0", "x - 1 >= 0")


def test_a_script_may_define_a_constant():
    defined, written = (
        read_script(f"(declare-const x Real){text}", Terms()).given
        for text in ["(define-const c Real (* 2 x))(assert (> c 1))", "(assert (> (* 2 x) 1))"]
    )
    assert defined == written
