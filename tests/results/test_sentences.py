"""Results of format 2: what they show, store and refuse."""

import json
import pickle
from pathlib import Path

import pytest
import sympy
from flint import fmpq
from kernel.sentences import POINTS, PROOFS, SQRT2, sentence, x, y, z

import sosproofs as sos
from sosproofs.cli import main
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import divide
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import variable
from sosproofs.kernel.towers import Root
from sosproofs.results.base import Refutation
from sosproofs.results.sentences import refutation, theorem, undecided
from sosproofs.results.theorem import Theorem

X, Y, Z = sympy.symbols("x y z")


def result_named(name):
    return theorem(*PROOFS[name]()) if name in PROOFS else refutation(*POINTS[name])


@pytest.mark.parametrize("name", [*PROOFS, *POINTS])
def test_a_result_survives_its_file_and_a_pickle(name, tmp_path):
    result = result_named(name)
    assert isinstance(result, Theorem if name in PROOFS else Refutation)
    result.save(tmp_path / "result.json")
    assert result.to_document()["format"] == 2
    for copy in (sos.check(tmp_path / "result.json"), pickle.loads(pickle.dumps(result))):
        assert (type(copy), copy.sentence, repr(copy)) == (type(result), result.sentence, repr(result))
        assert (copy.claim, copy.given, copy.variables) == (result.claim, result.given, result.variables)


def test_a_theorem_without_a_file_is_pickled_too():
    stated, fact = PROOFS["strict"]()
    result = theorem(sentence("x^2 + 1 > 0", "\N{CYRILLIC SMALL LETTER HA} > 0"), fact)
    with pytest.raises(InvalidProof, match="look alike"):
        result.to_document()
    assert pickle.loads(pickle.dumps(result)).sentence.claim == stated.claim


def test_domain_conditions_are_shown_everywhere(tmp_path, capsys):
    result = result_named("reciprocal")
    assert result.claim == (1 / X**2 > 0) and result.given == result.assuming == [sympy.Ne(X, 0)]
    assert repr(result).splitlines()[:2] == ["proved: 1/x^2 > 0", "assuming: x != 0"]
    result.save(path := tmp_path / "proof.json")
    assert main(["check", str(path)]) == 0
    assert capsys.readouterr().out.endswith("valid: proved: 1/x^2 > 0, assuming x != 0\n")
    assert main(["check", str(path), "--json"]) == 0
    (verdict,) = json.loads(capsys.readouterr().out)["files"]
    assert verdict["given"] == verdict["assuming"] == ["x != 0"] and not verdict["vacuous"]


def test_what_format_1_can_hold_is_saved_in_it():
    assert theorem(sentence("x^2 >= 0"), rules.square(x)).to_document()["format"] == 1
    assert refutation(sentence("x >= 0"), {"x": Root(9 * x**2 - 1, -1, 0)}).to_document()["point"] == {
        "x": "-1/3"
    }
    assert undecided(sentence("x >= 0"), "no time").statement.claim.polynomial is x
    assert sos.square("x").assuming == []


def test_a_fact_that_derives_the_claim_is_turned_into_a_contradiction():
    fact = divide(y, rules.hypothesis(x * y), rules.hypothesis(x))
    assert theorem(sentence("y >= 0", "x > 0", "x*y >= 0"), fact).to_document()["format"] == 2
    for claim, sign in (("y > 0", "x > 0"), ("y == 0", "x > 0"), ("y >= 0", "x >= 0")):
        with pytest.raises(InvalidProof):
            theorem(sentence(claim, sign, "x*y >= 0"), fact)


def test_contradictory_hypotheses_are_pointed_out():
    fact = PROOFS["strict"]()[1]
    assert theorem(sentence("y > 0", "not (x^2 + 1 > 0)"), fact).vacuous
    assert not result_named("strict").vacuous


@pytest.mark.parametrize(
    ("stated", "point", "values"),
    [
        (*POINTS["algebraic"], {X: -sympy.sqrt(2)}),
        (*POINTS["rational"], {X: -1}),
        (*POINTS["tower"], {X: sympy.sqrt(2), Y: sympy.CRootOf(X**6 - 2 * X**3 - 1, 1)}),
        (sentence("sqrt(x^2) != x or x^2 != 2"), {"x": SQRT2}, {X: sympy.sqrt(2)}),
        (
            sentence("x*y != z", "x^2 == 2", "y^2 == 8"),
            {"x": SQRT2, "y": Root(y**2 - 8, 0, 3), "z": Root(z - x * y, 0, 0)},
            {X: sympy.sqrt(2), Y: 2 * sympy.sqrt(2), Z: 4},
        ),
        (
            sentence("y <= 0", "y^2 - 2*y == 1", "z == 0"),
            {"t": Root(variable("t") ** 3 - 2 * variable("t"), 1, 2), "y": Root(y - variable("t") - 1, 0, 0)},
            {Y: 1 + sympy.sqrt(2), Z: 0},
        ),
    ],
)
def test_a_point_has_sympys_algebraic_numbers(stated, point, values):
    assert refutation(stated, point).point == values


def test_the_value_at_an_algebraic_point():
    assert result_named("algebraic").value == -sympy.sqrt(2)
    assert refutation(sentence("1/x > 2"), {"x": fmpq(1)}).value == -1


@pytest.mark.parametrize("name", ["reciprocal", "cancelling"])
@pytest.mark.parametrize(
    "use",
    [
        lambda t: t + t,
        lambda t: 2 * t,
        lambda t: sos.square("x") * t,
        lambda t: t**2,
        lambda t: t.restate("y >= 0"),
        lambda t: t.substitute(x=1),
        lambda t: t.using(sos.square("x")),
        lambda t: sos.assume("y >= 0").using(t),
        lambda t: sos.assume("w >= 0").substitute(w=t),
        lambda t: sos.square("x").divide(t, "1 >= 0"),
    ],
)
def test_proofs_by_hand_refuse_them(name, use):
    with pytest.raises(ValueError, match="works on polynomial inequalities"):
        use(result_named(name))


def test_every_renderer_shows_the_verdict_or_says_why_not():
    for result in (result_named("root"), result_named("tower"), undecided(sentence("1/x > 0"), "no time")):
        assert repr(result).startswith(result.status) and result._repr_mimebundle_()["text/plain"]
        assert result.status in sos.to_latex(result)
    with pytest.raises(ValueError, match="cannot be exported to Lean"):
        sos.to_lean(result_named("tower"))


def test_results_about_a_script(tmp_path, capsys):
    fixtures = Path(__file__).parents[1] / "fixtures" / "format2"
    proved, refuted = (sos.check(fixtures / f"smtlib_{name}.json") for name in ("unsat", "sat"))
    assert repr(proved).startswith("proved: the SMT-LIB script is unsatisfiable")
    assert refuted.point == {sympy.Symbol("b"): sympy.true, X: -sympy.sqrt(2), Y: 0, Z: 0}
    for result in (proved, refuted):
        pickle.loads(pickle.dumps(result)).save(tmp_path / f"{result.status}.json")
    assert main(["check", str(tmp_path)]) == 0
    assert "valid: refuted: the SMT-LIB script is satisfiable" in capsys.readouterr().out


def test_a_pseudo_expectation_refuses_them():
    functional = sos.check(Path(__file__).parents[1] / "fixtures/format1/no-proof.json").pseudo_expectation
    with pytest.raises(ValueError, match="denominator"):
        functional.apply(result_named("strict"))
