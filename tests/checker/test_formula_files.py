"""Files of format 2. The fixtures must open in every later version."""

import json
from pathlib import Path

import pytest
from kernel.independent import second_checker_format2
from kernel.sentences import POINTS, PROOFS, sentence

from sosproofs.checker.files import verify
from sosproofs.checker.formula_files import RULES, Contradiction
from sosproofs.kernel.errors import InvalidProof
from sosproofs.results.files import evidence_of

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format2"


def fixture(name):
    kind = "proof" if name in PROOFS else "counterexample"
    return json.loads((FIXTURES / f"{kind}_{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [*PROOFS, *POINTS])
def test_the_fixtures_show_what_they_showed(name):
    evidence = verify(fixture(name))
    assert evidence.sentence == (PROOFS[name]() if name in PROOFS else POINTS[name])[0]
    assert evidence.status == ("proved" if name in PROOFS else "refuted")
    assert second_checker_format2.is_valid(fixture(name))


def test_the_fixtures_use_every_new_rule_and_kind_of_term():
    used = {step["rule"] for name in PROOFS for step in fixture(name)["steps"]}
    assert {"divide", "cases", "sign-cases", "bernstein"} <= used <= RULES.keys()
    kinds = {entry["kind"] for name in [*PROOFS, *POINTS] for entry in fixture(name)["definitions"]}
    assert kinds >= {"quotient", "root", "real_root", "abs", "min"}


ABS = {"name": "#9", "kind": "abs", "arguments": [0]}


@pytest.mark.parametrize(
    ("name", "change", "complaint"),
    [
        ("strict", {"format": 1}, "not part of the format"),
        ("strict", {"degree": 2}, "not part of the format"),
        ("strict", {"smtlib": "(check-sat)"}, "not part of the format"),
        ("strict", {"claim": "x² + 1 > 0"}, 'in "claim", expected'),
        ("strict", {"claim": None}, "must be of type str"),
        ("strict", {"given": "x > 0"}, "must be of type list"),
        ("strict", {"given": ["\N{CYRILLIC SMALL LETTER HA} > 0"]}, "look alike"),
        ("strict", {"given": ["abs(x) > 0"]}, 'not in "definitions"'),
        ("strict", {"definitions": [ABS | {"value": 1}]}, "not part of the format"),
        ("strict", {"definitions": [ABS | {"name": 9}]}, "must be of type str"),
        ("strict", {"definitions": [ABS | {"arguments": [99]}]}, "earlier expression"),
        ("strict", {"disjunctions": [[[["or", 0]]]]}, "earlier disjunction"),
        ("strict", {"disjunctions": [[[[">", 0]]]]}, "an assumption is"),
        ("strict", {"disjunctions": [[[[">=", 0, 0]]]]}, "an assumption is"),
        ("strict", {"disjunctions": [[[[">="]]]]}, "an assumption is"),
        ("strict", {"disjunctions": [[[0]]]}, "an assumption is"),
        ("strict", {"disjunctions": [[0]]}, "must be of type list"),
        ("algebraic", {"assuming": []}, "not part of the format"),
        ("algebraic", {"definitions": [ABS]}, "no term of the statement"),
        ("algebraic", {"point": []}, "no value to x"),
        ("algebraic", {"point": [["x"]]}, "a coordinate is"),
        ("algebraic", {"point": [["x", 3, "-2"]]}, "a coordinate is"),
        ("algebraic", {"point": [["x", 3, "-2", "-1", "0"]]}, "a coordinate is"),
        ("algebraic", {"point": [["x", "1"], ["x", 3, "-2", "-1"]]}, "twice"),
        ("algebraic", {"point": [["y#", "1"], ["x", 3, "-2", "-1"]]}, "the statement does not"),
        ("algebraic", {"point": [["!", "1"], ["x", 3, "-2", "-1"]]}, "the statement does not"),
        ("algebraic", {"point": [["x", 3, "1", "2"]]}, "negation of the claim"),
        ("root", {"assuming": []}, "not given"),
    ],
)
def test_damaged_files(name, change, complaint):
    with pytest.raises(InvalidProof, match=complaint):
        evidence_of(fixture(name) | change)


def test_a_disjunction_may_hold_an_earlier_one():
    document = {"format": 2, "kind": "proof", "claim": "false", "assuming": [], "definitions": []} | {
        "given": ["(false or false) or false"],
        "expressions": [["*", [], []], ["+", [0], ["-1"]]],
        "disjunctions": [[], [[["or", 0]], [["or", 0]]], [[["or", 1]], [["or", 0]]]],
        "steps": [
            {"rule": "cases", "polynomial": 1, "disjunction": place, "branches": branches}
            for place, branches in enumerate([[], [0, 0], [1, 0]])
        ],
    }
    assert verify(document).vacuous and second_checker_format2.is_valid(document)


def test_a_proof_is_vacuous_unless_it_needs_the_claim():
    stated, fact = PROOFS["strict"]()
    assert not Contradiction(stated, fact).vacuous
    assert Contradiction(sentence("x^2 + 1 > 0", "not (x^2 + 1 > 0)"), fact).vacuous


def test_a_script_is_read_from_the_file():
    proof, model = (json.loads((FIXTURES / f"smtlib_{name}.json").read_bytes()) for name in ("unsat", "sat"))
    assert verify(proof).sentence.script.text == proof["smtlib"] and not verify(proof).vacuous
    assert verify(model).sentence.script.booleans == ("b",)
    for document in (proof, model):
        assert second_checker_format2.is_valid(document)
        with pytest.raises(InvalidProof, match=r"not given|not shown"):
            verify(document | {"smtlib": document["smtlib"].replace("(< ", "(> ")})
