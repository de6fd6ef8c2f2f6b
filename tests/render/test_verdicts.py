"""What is printed about a result is true as it reads, and says what the result is about."""

import json
from hashlib import sha256

import pytest
import sympy
from flint import fmpq
from kernel.sentences import denied, sentence, x

import sosproofs as sos
from sosproofs.cli import main
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import cases, divide
from sosproofs.kernel.expression import ONE, constant, variable
from sosproofs.kernel.formulas import conjuncts
from sosproofs.kernel.towers import Root
from sosproofs.results.sentences import SentenceRefutation, contradiction, theorem

ABSURD = "(declare-const x Real)(declare-const b Bool) ; (assert b)\n(assert (< (* x x) 0))"


@pytest.fixture
def script(tmp_path):
    def written(text):
        (tmp_path / "problem.smt2").write_text(text)
        return str(tmp_path / "problem.smt2")

    return written


def printed(capsys, *arguments):
    assert main(list(map(str, arguments))) == 0
    out = capsys.readouterr().out
    return json.loads(out) if "--json" in arguments else out


@pytest.mark.parametrize(
    ("claim", "denial"),
    [
        ("x > 0 -> x^3 > 0", "x > 0, x^3 <= 0"),
        ("x != 1 or (x > 0 and not x >= 2)", "x == 1, x <= 0 or x >= 2"),
    ],
)
def test_the_denial_is_the_negation_of_the_claim(claim, denial):
    assert f"Suppose that the claim fails: {denial}.\n" in repr(sos.prove(claim))


def test_a_case_that_needs_the_claim_to_fail_supposes_so():
    stated = sentence("x >= 1", "x == 1 or x == 1")
    (options,) = conjuncts(stated.given[0])
    gap = options.cases[0][0].polynomial
    branch = divide(constant(-1), rules.equality(gap, -gap), rules.square(gap))
    lines = repr(theorem(stated, cases(constant(-1), options, [branch, branch]))).splitlines()
    assert lines[3:5] == ["case 1: x == 1.", "Suppose that x - 1 < 0."]


def test_a_sum_is_not_called_positive_where_it_is_so_only_if_the_claim_fails():
    stated = sentence("x >= 0", "y > 0", "x*y >= 0")
    factor, product = (rules.hypothesis(relation.polynomial) for relation in stated.given)
    fact = divide(constant(-1), rules.multiply([factor, rules.hypothesis(denied(stated))]), product)
    assert "\nSuppose that x < 0.\n" in repr(theorem(stated, fact))


@pytest.mark.parametrize(
    ("objective", "given"), [("x", ["x > 0", "x < 0"]), ("x^2", "x != 0"), ("x", "x > 1")]
)
def test_a_bound_names_no_excluded_point(objective, given):
    bound = sos.lower_bound(objective, given=given)
    assert bound and not bound.attained
    assert all(hypothesis.subs(point) for point in bound.minimizers for hypothesis in bound.theorem.given)
    assert (bound.gap is None) == (not bound.minimizers)


def test_a_bound_keeps_an_approximate_point_that_is_not_excluded():
    (point,) = sos.lower_bound("x", given=["x^2 == 2", "x != 1"]).minimizers
    assert point[sympy.Symbol("x")] == pytest.approx(-(2**0.5), abs=1e-4)


@pytest.mark.parametrize("padding", [0, 3000])
def test_a_verdict_identifies_its_script(padding, script, tmp_path, capsys):
    text = " " * padding + ABSURD
    result, digest = sos.prove_unsat(script(text)), sha256(text.encode()).hexdigest()
    result.save(path := tmp_path / "proof.json")
    (line,) = printed(capsys, "check", path).splitlines()
    for shown in (line, repr(result)):
        assert (digest if padding else repr(text)) in shown and "Boolean" not in shown
    (verdict,) = printed(capsys, "check", path, "--json")["files"]
    assert (verdict["script"], verdict["sha256"]) == (text, digest)


def test_a_proof_that_uses_a_boolean_says_how_it_is_written(script):
    assert "a Boolean is written" in repr(sos.prove_unsat(script("(declare-const b Bool)(assert (xor b b))")))


def test_a_model_shows_its_truth_values_and_its_quotients_by_zero(script, capsys):
    path = script(
        "(declare-const x Real)(declare-const b Bool)"
        "(assert (and (not b) (= x 2) (= (/ x 0) 5) (< 0 (/ 1 x))))"
    )
    result = sos.prove_unsat(path)
    assert repr(result).endswith("at: b = false, x = 2, 2/0 = 5") and result.division_by_zero == {2: 5}
    assert printed(capsys, "smt", path).splitlines() == ["sat", "b = false", "x = 2", "2/0 = 5"]
    data = printed(capsys, "smt", path, "--json")
    assert (data["point"], data["division_by_zero"]) == ({"b": "false", "x": "2"}, {"2": "5"})


def test_a_file_that_leaves_its_domain_open_says_so(tmp_path, capsys):
    stated = sentence("sqrt(-1)^2 >= 0", assuming=[])
    fact = contradiction(stated.claim, rules.square(stated.terms[0].variable))
    theorem(stated, fact).save(path := tmp_path / "open.json")
    assert "wherever" in printed(capsys, "check", path) and "wherever" in repr(sos.check(path))
    assert printed(capsys, "check", path, "--json")["files"][0]["domain_not_shown"] == ["-1 >= 0"]
    sos.prove("sqrt(x) >= 0", given="x > 0").save(path)
    assert "wherever" not in printed(capsys, "check", path) + repr(sos.prove("sqrt(x^2 + 1) >= 0"))


def test_a_proof_never_speaks_of_the_denominator_zero():
    shown = repr(sos.prove("x^3 + y^3 > 0", given="x + y > 0"))
    assert shown.startswith("proved") and "denominator 0" not in shown and "(0)*" not in shown


def test_a_domain_condition_has_no_repeats():
    assert "\nassuming: x >= 0\n" in repr(sos.prove("x >= 0", given="x < 0 -> sqrt(x) > 1"))


def test_lean_takes_a_rational_that_is_given_as_a_root():
    stated, t = sentence("x > 2"), variable("#t")
    over_surd = {
        "#t": Root(t**2 - 2, fmpq(7, 5), fmpq(3, 2)),
        "x": Root(2 * x - t**2, fmpq(1, 2), fmpq(3, 2)),
    }
    points = [{"x": fmpq(1)}, {"x": Root(x**2 - ONE, fmpq(1, 2), fmpq(3, 2))}, over_surd]
    assert len({sos.to_lean(SentenceRefutation(stated, point)) for point in points}) == 1


def test_the_graph_of_a_theorem_is_shown_as_a_polynomial():
    square = sos.square("x - 1")
    assert repr(square.graph) == "(x - 1)^2" and sos.prove(sos.at_least(square.graph, 0))
