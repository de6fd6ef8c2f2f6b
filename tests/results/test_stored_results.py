"""Handwritten files keep the meaning that format 1 was released with, and a result pickles as its file."""

import copy
import json
import pickle
from pathlib import Path

import pytest
import sympy

import sosproofs as sos
from sosproofs.results.loading import check_document

FIXTURES = sorted((Path(__file__).parents[1] / "fixtures" / "format1").glob("*.json"))


def given_as_read(text):
    steps = {"expressions": [], "steps": [{"rule": "sum", "premises": []}]}
    document = {"format": 1, "kind": "proof", "claim": "0 >= 0", "given": [text], **steps}
    return check_document(document).to_document()["given"]


@pytest.mark.parametrize(
    ("text", "strict"),
    [
        ("2x²  − ½", ["2*x^2 - 1/2 >= 0"]),
        ("0 ≤ x_{1} < 1e-2", ["0 <= x_1", "x_1 < 1/100"]),
        ("x = 0.5", ["x == 1/2"]),
        ("e\u0301 >=\t0", ["é >= 0"]),
        # Typed text of these forms is refused, or is read another way.
        ("Σ x >= 1e", ["Σ*x >= e"]),
        ("floor x + a_(n + 1) >= 0", ["`floor`*x + a_*(n + 1) >= 0"]),
        ("a_-1 ≥ 0", ["a_ - 1 >= 0"]),
        ("x <= 1 -1 <= y", ["x <= 0", "0 <= y"]),
        ("2\u200be–3", ["2*e - 3 >= 0"]),
        ("2e–3 >= `2e–3`", ["2*e - 3 >= `2e–3`"]),
    ],
)
def test_a_handwritten_statement_is_rewritten_strictly(text, strict):
    assert given_as_read(text) == strict


@pytest.mark.parametrize(
    "text", ["sin x", "f(x)", "1/2x", "x if y", "x >= 1 y >= 1", "x\ny", "1_000", "3e2 >= e1", "2x >= х"]
)
def test_what_format_1_refuses_stays_refused(text):
    with pytest.raises(sos.InvalidProof):
        given_as_read(text)


@pytest.mark.parametrize("path", FIXTURES, ids=lambda path: path.stem)
def test_a_result_pickles_as_its_file(path):
    result = sos.check(path)
    shown, data = repr(result), pickle.dumps(result)
    twin = pickle.loads(data)
    assert type(twin) is type(result) and repr(twin) == shown and twin.to_document() == result.to_document()
    assert data.count(b"sosproofs.") == 1 and b"flint" not in data
    assert json.loads(json.dumps(result.__getstate__()["file"])) == result.to_document()


def test_a_pickle_is_checked_when_it_is_loaded():
    data = pickle.dumps(sos.square("x - y").restate("2*x*y <= x^2 + y^2"))
    with pytest.raises(sos.InvalidProof, match="not the claim"):
        pickle.loads(data.replace(b"2*x*y", b"3*x*y"))


def test_the_users_symbols_travel_beside_the_file():
    t = sympy.Symbol("t", positive=True)
    assert pickle.loads(pickle.dumps(sos.square(t) + 1)).variables == (t,)


def test_a_theorem_that_has_no_file_still_pickles():
    long = sos.polynomial("x")
    for _ in range(40):
        long = long + long
    for theorem in (sos.square(long), sos.square("x") + sos.square("х")):
        for twin in (pickle.loads(pickle.dumps(theorem)), copy.deepcopy(theorem)):
            assert twin.statement == theorem.statement and twin.degree == 2
