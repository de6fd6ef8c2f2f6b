"""Bounds and syntheses behave as the other results do."""

import json
import pickle

import pytest
import sympy
from sympy.abc import x

import sosproofs as sos
from sosproofs.render.plots import plot_claim, plot_gram, plot_newton_polytope


@pytest.fixture(scope="module")
def bound():
    return sos.upper_bound("x + y", given="x^2 + y^2 <= 2")


@pytest.fixture(scope="module")
def chord():
    claims = [("x^2 <= a*x + b", "x <= 3"), "a*x + b >= 1", "a*x + 4b == 4x - 12"]
    return sos.synthesize(claims, "a b", minimize="2a + b", given="x >= 1")


def test_a_bound_is_saved_as_its_theorem(bound, tmp_path):
    bound.save(path := tmp_path / "bound.json")
    assert json.loads(path.read_text())["format"] == 1
    assert sos.check(path).claim == bound.theorem.claim and sos.check(bound) is bound
    assert sos.to_lean(bound) == sos.to_lean(bound.theorem)


def test_one_file_holds_each_claim_under_its_own_hypotheses(chord, tmp_path):
    chord.save(path := tmp_path / "chord.json")
    saved = sos.check(path)
    assert saved.given == [x >= 1] and sympy.Implies(x <= 3, x**2 <= 4 * x - 3) in saved.claim.args
    assert len(saved.claim.args) == 3
    path.write_text(path.read_text().replace("x <= 3", "x <= 4"))
    with pytest.raises(sos.InvalidProof):
        sos.check(path)


def test_every_medium_gives_the_values_and_the_claims(bound, chord):
    assert repr(bound).startswith("upper bound: 2\nattained at: x = 1, y = 1\nproved: x + y <= 2")
    assert repr(chord).startswith("found: a = 4, b = -3\n") and repr(chord).count("proved:") == 3
    for show in (sos.to_latex, lambda result: result._repr_latex_()):
        assert "upper bound" in show(bound) and show(chord).count("proved:") == 3
    assert "theorem claim" in sos.to_lean(chord)


def test_pictures(bound, chord):
    assert all(plot(bound).axes for plot in (plot_claim, plot_gram, plot_newton_polytope))
    with pytest.raises(ValueError, match="one of the synthesis's theorems"):
        plot_gram(chord)


def test_pickles_keep_the_numerical_findings(bound, chord):
    assert pickle.loads(pickle.dumps(bound)).pseudo_expectation.mean() == pytest.approx([1, 1], abs=1e-3)
    assert pickle.loads(pickle.dumps(chord)).values["a"] == 4


@pytest.mark.parametrize("find", [lambda: sos.lower_bound("x^3"), lambda: sos.synthesize("x >= a", "a")])
def test_an_undecided_one_has_nothing_to_save(find, tmp_path):
    result = find()
    assert repr(result).startswith("undecided: ") and result.reason in repr(result)
    with pytest.raises(sos.InvalidProof, match="no evidence"):
        result.save(tmp_path / "none.json")
    with pytest.raises(ValueError, match="undecided"):
        sos.to_lean(result)


def test_a_bound_is_a_step(bound):
    assert str(sos.chain(bound, sos.assume("2 <= w")).claim) == "x + y <= w"
    with pytest.raises(ValueError, match="expected a theorem"):
        sos.chain(sos.lower_bound("x^3"))


def test_a_decimal_is_shown_as_one_and_is_exact():
    bound = sos.lower_bound("x", given="x^2 <= 2")
    shown = repr(bound).splitlines()[0].removeprefix("lower bound: ")
    assert shown.startswith("-1.414") and sympy.Rational(shown) == bound.value
    assert "$x = -1.414" in sos.to_latex(bound, fragment=True)
    assert repr(sos.lower_bound("x^2 + 1/3000")).startswith("lower bound: 1/3000\n")
