import copy
import gc
import json
import random
from pathlib import Path

import pytest
import sympy
from flint import fmpq
from kernel.independent import second_checker

import sosproofs as sos
from sosproofs.checker.derivations import RULES
from sosproofs.exact.matrices import gram_fact
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ZERO, variable
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.loading import check_document
from sosproofs.syntax.reading import read_statement

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"
# Status, degree and whether a step divides. Every later version must accept these files as they are.
EXPECTED = {
    "proof": ("proved", 4, False),
    "denominators": ("proved", 4, True),
    "counterexample": ("refuted", None, None),
    "no-proof": ("no-proof", 2, None),
    "recovery": ("proved", None, None),
}


def load(name):
    return json.loads((FIXTURES / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture
def complaint(tmp_path):
    """The one line with which these bytes, or this document, are turned down."""

    def check(content):
        path = tmp_path / "proof.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        with pytest.raises(sos.InvalidProof) as caught:
            sos.check(path)
        assert len(str(caught.value).splitlines()) == 1 and len(str(caught.value)) < 300
        return str(caught.value)

    return check


@pytest.mark.parametrize("name", EXPECTED)
def test_format_1_is_accepted_and_saved_again(name, tmp_path):
    result = sos.check(FIXTURES / f"{name}.json")
    facts = result.status, getattr(result, "degree", None), getattr(result, "uses_denominator", None)
    assert facts == EXPECTED[name]
    assert bool(result) == (result.status == "proved")
    assert sos.check(result) is result
    result.save(tmp_path / "again.json")
    assert sos.check(str(tmp_path / "again.json")).to_document() == result.to_document()
    assert gc.isenabled()


def test_the_fixtures_use_every_rule_and_pass_the_second_checker():
    documents = [load("proof"), load("denominators")]
    assert {step["rule"] for document in documents for step in document["steps"]} == set(RULES)
    assert all(map(second_checker.check, documents))
    assert {path.stem for path in FIXTURES.glob("*.json")} == set(EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_may_be_saved_by_another_editor(encoding, tmp_path):
    path = tmp_path / "proof.json"
    path.write_text(json.dumps(load("proof"), indent=2, sort_keys=True), encoding=encoding, newline="\r\n")
    assert sos.check(path).status == "proved"


def test_a_truncated_file(complaint):
    data = (FIXTURES / "proof.json").read_bytes().rstrip()
    for length in [*range(0, len(data), 37), len(data) - 1]:
        assert "cut short" in complaint(data[:length])


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"\x89PNG\r\n\x1a\n", "not well-formed JSON"),
        (b"[" * 100_000, "not well-formed JSON"),
        (b'{"format": ' + b"9" * 5000 + b"}", "not well-formed JSON"),
        (b"[]", "not a proof file"),
        (b'{"cells": []}', "not a proof file"),
        (b'{"format": 1, "claim": "1 >= 2", "cl\\u0061im": "2 >= 1"}', "appears twice"),
    ],
    ids=range(6),
)
def test_a_file_that_is_no_proof(complaint, content, expected):
    assert expected in complaint(content)


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("proof", {"format": 3, "novelty": 1}, "newer format (3)"),
        ("proof", {"format": 0}, "no format 0"),
        ("proof", {"format": True}, '"format" must be'),
        ("proof", {"kind": "axiom"}, '"kind" must be one of'),
        ("proof", {"kind": "counterexample"}, "'point' is missing"),
        ("proof", {"degree": 2}, "'degree' is not part of the format"),
        ("proof", {"claim": "x*y <= 1/3"}, "not the claim: the coefficient of"),
        ("proof", {"claim": "x*y < 1/2"}, "strict"),
        ("proof", {"claim": "x*y == 1/2"}, "equality"),
        ("proof", {"claim": "1 <= x*y <= 1/2"}, "chain"),
        ("proof", {"claim": "x*y <= "}, 'in "claim", expected'),
        ("proof", {"given": []}, "not given"),
        ("proof", {"given": "x^2 + y^2 <= 1"}, '"given" must be'),
        ("proof", {"given": ["x >= 0", "("]}, "in hypothesis 2"),
        ("proof", {"steps": []}, "no steps"),
        ("proof", {"steps": [{"rule": "trust"}]}, "step 0 (rule 'trust'): there is no such rule"),
        ("proof", {"steps": [{"rule": "sum", "premises": [0]}]}, "earlier step"),
        ("proof", {"steps": [{"rule": "square", "base": -1}]}, "earlier expression"),
        ("proof", {"steps": [{"rule": "square", "base": 0, "degree": 0}]}, "not part of the format"),
        ("proof", {"expressions": ["x", ["+", [0, 0], ["1"]]]}, "expression 1: each part"),
        ("proof", {"expressions": ["x", ["*", [0], [-1]]]}, "nonnegative integer"),
        ("counterexample", {"given": ["x > 0"]}, "breaks hypothesis 1"),
        ("counterexample", {"claim": "x >= х"}, "look alike"),
        ("counterexample", {"claim": "2e+1 <= e"}, "number or a product"),
        ("counterexample", {"point": {"x": "-1"}}, "no value to y"),
        ("counterexample", {"point": {"x": "-1", "y": "0", "z": "0"}}, "statement does not"),
        ("no-proof", {"degree": 4}, "equality"),
        ("no-proof", {"claim": "a*b + a*c + b*c >= -3/2"}, "not negative"),
        ("no-proof", {"variables": ["a", "b"]}, "one exponent for each"),
        ("no-proof", {"variables": ["a", "b", "d"]}, "c is not declared"),
        ("no-proof", {"moments": [[[0, 0, 0], "1"]] * 2}, "listed twice"),
        ("no-proof", {"moments": [[[0, 0, -1], "1"]]}, "negative exponent"),
        ("recovery", {"claim": "every true atom is found exactly"}, '"claim" is not'),
        ("recovery", {"assumption": "nothing"}, '"assumption" is not'),
        ("recovery", {"strength": "0.5"}, '"assumption" is not'),
        ("recovery", {"epsilon": "1/32"}, "radius"),
        ("recovery", {"counters": []}, '"claim" is not'),
    ],
)
def test_a_tampered_file(complaint, name, changes, expected):
    assert expected in complaint(load(name) | changes)


@pytest.mark.parametrize("number", [-1, -0.5, "-0.5", "-1/0", "1/-2", " -1", "-1\n", "−1", "-١", "", None])
def test_a_rational_has_one_syntax(complaint, number):
    assert "rational" in complaint(load("counterexample") | {"point": {"x": number, "y": "0"}})


def test_a_rejected_step_is_named_with_its_rule_and_a_monomial(complaint):
    document = load("proof")
    index, step = next(item for item in enumerate(document["steps"]) if item[1]["rule"] == "ring")
    step["polynomial"] = document["expressions"].index("x")
    assert complaint(document).startswith(f"step {index} (rule 'ring'): the coefficient of w is 1")


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], list | dict):
            yield from places(value[key])


@pytest.mark.parametrize("name", EXPECTED)
def test_a_value_of_the_wrong_type_is_refused_anywhere(name):
    document, rng = load(name), random.Random(0)
    for holder, key in list(places(document)):
        kept = holder[key]
        for wrong in rng.sample([None, True, 0.5, 0, "0", [], {}], 3):
            # A name and a node are both expressions.
            if type(wrong) is not type(kept) and holder is not document.get("expressions"):
                holder[key] = wrong
                with pytest.raises(sos.InvalidProof):
                    check_document(copy.copy(document))
        holder[key] = kept


def test_what_is_not_a_file_or_evidence(tmp_path):
    with pytest.raises(FileNotFoundError):
        sos.check(tmp_path / "absent.json")
    with pytest.raises(ValueError, match="path of a proof file"):
        sos.check(load("proof"))
    with pytest.raises(sos.InvalidProof, match="no evidence"):
        sos.check(sos.Undecided(read_statement("x >= 0", None, {}), "out of time"))


def test_a_result_is_checked_afresh():
    result = sos.check(FIXTURES / "proof.json")
    result.statement = read_statement("x*y <= 1/2", None, {})
    with pytest.raises(sos.InvalidProof, match="not given"):
        sos.check(result)


def test_sign_assumptions_are_saved_and_kept_strict(tmp_path):
    t, symbols = sympy.Symbol("t", positive=True), {}
    statement = read_statement(t - 1, None, symbols)
    with pytest.raises(sos.InvalidProof, match="breaks hypothesis"):
        sos.Refutation(statement, {"t": fmpq(0)}, symbols)
    refutation = sos.Refutation(statement, {"t": fmpq(1, 2)}, symbols)
    assert refutation.point == {t: sympy.Rational(1, 2)}
    refutation.save(tmp_path / "t.json")
    assert sos.check(tmp_path / "t.json").given == [sympy.Symbol("t") > 0]


@pytest.mark.parametrize(
    "names", [("x", "y", "xy"), ("e", "e1", "nan"), ("a b", 'q"\\', "速"), ("if", "sin", "2")]
)
def test_any_names_and_long_numbers_load_again(names, tmp_path):
    a, b, c = map(variable, names)
    fact = rules.square(2 * a + fmpq(10**5000, 3) * b * c + 1)
    sos.Theorem(Statement(Relation(fact.polynomial, ">=", ZERO)), fact).save(tmp_path / "proof.json")
    assert sos.check(tmp_path / "proof.json").fact.polynomial is fact.polynomial


def test_what_would_not_load_is_not_saved(tmp_path):
    fact = rules.square(variable("x") - variable("х"))
    with pytest.raises(ValueError, match="look alike"):
        sos.Theorem(Statement(Relation(fact.polynomial, ">=", ZERO)), fact).save(tmp_path / "proof.json")


@pytest.mark.parametrize("scale", [fmpq(1), fmpq(10**30), fmpq(1, 10**30)])
def test_a_large_definite_gram_matrix_gets_a_factor_and_a_singular_one_does_not(scale):
    basis = [variable(f"x{i}") for i in range(30)]
    definite = [[scale * (j + 1) / 7 for j in range(i + 1)] for i in range(30)]
    assert gram_fact(basis, definite).arguments["factor"]
    assert gram_fact(basis, [[scale] * (i + 1) for i in range(30)]).arguments["factor"] is None
    definite[-1][-1] *= fmpq(1, 2)
    with pytest.raises(sos.InvalidProof, match="semidefinite"):
        gram_fact(basis, definite)
