"""Random sums of squares that vanish at planted points, so that every Gram matrix is singular."""

import runpy
from pathlib import Path

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import sosproofs as sos

X = sympy.symbols("x y z")
coordinates = st.fractions(-3, 3, max_denominator=4)


@st.composite
def planted_squares(draw):
    variables = X[: draw(st.integers(1, 3))]
    points = draw(st.lists(st.tuples(*[coordinates] * len(variables)), min_size=1, max_size=2, unique=True))
    monomials = sorted(sympy.itermonomials(variables, 2), key=str)
    values = sympy.Matrix([[m.subs(dict(zip(variables, point))) for m in monomials] for point in points])
    vanishing = [vector.dot(monomials) for vector in values.nullspace()]
    rows = st.lists(st.integers(-3, 3), min_size=len(vanishing), max_size=len(vanishing))
    mixing = draw(st.lists(rows, min_size=1, max_size=len(vanishing) + 1))
    return sympy.expand(sum(sympy.Matrix(row).dot(vanishing) ** 2 for row in mixing))


@settings(max_examples=40)
@given(planted_squares())
def test_a_planted_sum_of_squares_is_proved(polynomial):
    theorem = sos.prove(polynomial)
    assert theorem and sympy.expand(theorem.polynomial) == polynomial


@settings(max_examples=40)
@given(planted_squares(), st.integers(1, 12))
def test_the_same_less_a_small_constant_is_refuted(polynomial, digits):
    lowered = polynomial - sympy.Rational(1, 10**digits)
    result = sos.prove(lowered)
    assert result.status == "refuted" and lowered.subs(result.point) < 0


@pytest.fixture
def benchmark(monkeypatch):
    folder = Path(__file__).parents[2] / "benchmarks"
    monkeypatch.syspath_prepend(folder)
    return lambda name: runpy.run_path(str(folder / f"{name}.py"))


@pytest.mark.parametrize("seed", range(4))
def test_an_unseen_irrational_zero_is_handled_whatever_the_rounding(benchmark, seed, monkeypatch):
    """The second real zero lies far out, in a cubic field, and here no descent may look for it."""
    monkeypatch.setattr("sosproofs.search.points.minima.Minima.descend", lambda *_: None)
    claim = (
        "4x^4 + 12x^3*y + 6x^2*y^2 - 344/9*x^2 - 6x*y^3 + 6x*y^2 - 235/3*x*y + y^4 + 253/9*y^2 - 63y"
        " + 65305/324 >= 0"
    )
    assert benchmark("robustness")["verdict"](claim, [], seed, timeout=30) == "proved"


@pytest.mark.parametrize(("kind", "proved"), [("polynomials", 15), ("formulas", 5)])
def test_z3_agrees_on_random_claims(benchmark, kind, proved):
    differential = benchmark("differential")
    verdicts = [differential["compare"](kind, seed, timeout=2)[:2] for seed in range(40)]
    assert differential["DISAGREEMENTS"].isdisjoint(verdicts)
    assert all(ours != "crashed" for ours, _ in verdicts)
    assert verdicts.count(("proved", "proved")) >= proved and verdicts.count(("refuted", "refuted")) >= 5
