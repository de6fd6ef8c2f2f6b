"""From documents to evidence, with no result class: mutation testing runs these tests for each change."""

import json
import re
from pathlib import Path

import pytest
from flint import fmpq

from sosproofs.checker import derivations, files
from sosproofs.checker.derivations import decode, encode_derivation, replay_derivation, steps_of
from sosproofs.checker.files import derives_contradiction, read_document, verify
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, constant, variable

FIXTURES = Path(__file__).parents[1] / "fixtures" / "format1"
x, y = variable("x"), variable("y")


def load(name):
    return read_document(FIXTURES / f"{name}.json")[0]


def test_each_kind_of_file_gives_its_evidence():
    statuses = [verify(load(name)).status for name in ("proof", "denominators", "counterexample", "no-proof")]
    assert statuses == ["proved", "proved", "refuted", "no-proof"]
    assert verify(load("recovery")).one_to_one
    assert verify(load("proof") | {"format": files.FORMAT}).fact.degree == 4


def test_a_derivation_is_written_as_it_was_read():
    for document in (load("proof"), load("denominators")):
        assert encode_derivation(verify(document).fact).items() <= document.items()
    square = rules.square(x)
    total = rules.add([square, rules.add([square]), square])
    assert steps_of(total) == [square, total.premises[1], total]
    assert encode_derivation(rules.add([]))["steps"] == [{"rule": "sum", "premises": []}]


def one_moment(*entry):
    return {"moments": [list(entry)]}


REFUSED = {
    "proof": [
        ({"format": 3}, "newer format (3) than 2"),
        ({"format": 2, "kind": "novelty"}, '"kind" must be one of'),
        ({"format": 3, "kind": "recovery"}, "newer format (3) than 2"),
        ({"format": 0}, "no format 0"),
        ({"format": True}, '"format" must be of type int'),
        ({"kind": "axiom"}, "must be one of"),
        ({"kind": "counterexample"}, "'point' is missing"),
        ({"degree": 2}, "'degree' is not part"),
        ({"claim": "x*y <= 1/3"}, "not the claim"),
        ({"claim": "x*y < 1/2"}, "strict"),
        ({"claim": "x y <= 1/2"}, "expected"),
        ({"claim": "x <= х"}, "look alike"),
        ({"given": []}, "not given"),
        ({"given": ["x >= 0", 1]}, "hypothesis 2 must be"),
        ({"steps": []}, "no steps"),
        ({"steps": [1]}, "step 0: a step must be"),
        ({"steps": [{"rule": 1}]}, "step 0: a step's rule"),
        ({"steps": [{"rule": "trust"}]}, "step 0 (rule 'trust'): there is no such rule"),
        ({"steps": [{"rule": "square"}]}, "'base' is missing"),
        ({"steps": [{"rule": "sum", "premises": [0]}]}, "earlier step"),
        ({"steps": [{"rule": "square", "base": -1}]}, "earlier expression"),
        ({"steps": [{"rule": "square", "base": 0, "degree": 0}]}, "not part"),
        ({"expressions": ["x", ["+", [0, 0], ["1"]]]}, "expression 1: each part"),
        ({"expressions": ["x", ["+", [0], ["1", "1"]]]}, "expression 1: each part"),
        *(
            ({"expressions": [entry]}, "an expression is a name")
            for entry in [0, ["-", [], []], ["+", []], ["+", [], [], []], {"a": 0, "b": 0, "c": 0}]
        ),
    ],
    "counterexample": [
        ({"given": ["x > 0"]}, "breaks hypothesis 1"),
        ({"point": {"x": "-1", "y": "0", "z": "0"}}, "statement does not"),
    ],
    "no-proof": [
        ({"degree": 4}, "equality"),
        ({"degree": -1}, "the degree must lie"),
        ({"variables": ["a", "a", "b"]}, "variable is listed twice"),
        (one_moment([0, 0], "1"), "one exponent for each"),
        (one_moment([0, 0, 0, 0], "1"), "one exponent for each"),
        (one_moment([0, 0, -1], "1"), "negative exponent"),
        (one_moment([0, 0, 0]), "a pair"),
        (one_moment([0, 0, 0], "1", "1"), "a pair"),
        ({"moments": [[[0, 0, 0], "1"]] * 2}, "moment is listed twice"),
    ],
}


def test_a_changed_document_is_refused_with_its_fault():
    for name, cases in REFUSED.items():
        for changes, expected in cases:
            with pytest.raises(InvalidProof, match=re.escape(expected)):
                verify(load(name) | changes)
    for document in (["format"], {}):
        with pytest.raises(InvalidProof, match="not a proof file"):
            verify(document)


def test_rationals():
    assert decode(["-2/4", "007"], "rational[]", {}) == [fmpq(-1, 2), 7]
    assert decode([[], ["1" * 100]], "rational[][]", {}) == [[], [int("1" * 100)]]
    for wrong in (1, "0.5", "1/0", "1 "):
        with pytest.raises(InvalidProof, match="must be text"):
            decode(["1", wrong], "rational[]", {})
    for length in (310_000, 700_000):
        with pytest.raises(TooLarge):
            decode(["1", "9" * length], "rational[]", {})


def test_a_derivation_is_limited_as_a_whole(monkeypatch):
    steps = [{"rule": "hypothesis", "polynomial": 0}] * 3
    monkeypatch.setattr(derivations, "MAX_HYPOTHESIS_USES", 3)
    assert replay_derivation(["x"], steps).polynomial is x
    with pytest.raises(TooLarge, match="step 3"):
        replay_derivation(["x"], steps * 2)
    monkeypatch.setattr(derivations, "MAX_REPLAY_NODES", 20)
    assert replay_derivation(["x"], steps).polynomial is x
    with pytest.raises(TooLarge, match="subexpressions"):
        replay_derivation([f"fresh{i}" for i in range(1000)], steps)


def test_bytes(tmp_path, monkeypatch):
    path = tmp_path / "file.json"
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 20)
    path.write_text(json.dumps({"a": 1}).ljust(20))
    assert read_document(path) == ({"a": 1}, 20)
    for text, expected in [
        ("{}".ljust(21), "^the file passes the limit"),
        ("{", "cut short"),
        ('{"a": 1, "a": 2}', "^a field of the file appears twice"),
    ]:
        path.write_text(text)
        with pytest.raises(InvalidProof, match=expected):
            read_document(path)


def test_a_contradiction_counts_only_under_the_conclusions_own_hypotheses():
    absurd = rules.hypothesis(constant(fmpq(-1, 2)))
    assert derives_contradiction(rules.add([rules.square(x), absurd]))
    assert derives_contradiction(rules.add([rules.hypothesis(x), absurd]))
    for polynomial in (ZERO, ONE, -x):
        assert not derives_contradiction(rules.hypothesis(polynomial))
    # The step that derives -1 rests on y >= 0 and -1 - y >= 0, and the conclusion on neither.
    inner = rules.ring(rules.add([rules.hypothesis(y), rules.hypothesis(-1 - y)]), -ONE)
    assert not derives_contradiction(rules.substitute(rules.multiply([inner, inner]), {"y": x}))
