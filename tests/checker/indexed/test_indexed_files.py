"""Files about all sizes: the fixtures are accepted, and altered ones are not."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from sosproofs.checker import grammar
from sosproofs.checker.files import verify
from sosproofs.checker.indexed.files import RULES, IndexedCounterexample, IndexedProof
from sosproofs.checker.indexed.grammar import IndexedReader, Printer, read_statement, statement_texts
from sosproofs.kernel import budget
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE
from sosproofs.kernel.indexed.rules import NAMES, square
from sosproofs.kernel.indexed.terms import entry, named
from sosproofs.results.files import evidence_of

FIXTURES = Path(__file__).parents[2] / "fixtures"
FILES = sorted((FIXTURES / "all-sizes").glob("*.json"))


def load(name):
    return json.loads((FIXTURES / "all-sizes" / f"{name}.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", [path.stem for path in FILES])
def test_a_fixture_is_accepted_written_back_and_needs_each_hypothesis(name):
    document = load(name)
    assert verify(document).document() == document
    for place in range(len(document["given"]) if "steps" in document else 0):
        with pytest.raises(InvalidProof):
            verify(document | {"given": document["given"][:place] + document["given"][place + 1 :]})


def test_the_fixtures_use_every_rule():
    assert (
        {step["rule"] for path in FILES for step in load(path.stem).get("steps", [])} == NAMES == set(RULES)
    )


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("largest_entry", {"given": ["x[i] >= 0 for all i", "x[i] <= x[k]"]}, "not given"),
        ("largest_entry", {"given": ["x[i] >= 0 for i"]}, "expected 'all'"),
        ("largest_entry", {"given": ["x[i] >= 0 for all i x"]}, "expected the end"),
        ("largest_entry", {"given": ["x[i] >= 0 for all i, i"]}, "twice"),
        ("largest_entry", {"given": ["x[t] >= 0"]}, "an index"),
        ("largest_entry", {"given": ["x[i >= 0"]}, "expected ']'"),
        ("largest_entry", {"given": ["[i==k >= 0"]}, "expected ']'"),
        ("largest_entry", {"given": ["[i<k] >= 0"]}, "== or !="),
        ("largest_entry", {"given": ["(1/t) >= 0"]}, "a size"),
        ("largest_entry", {"given": ["(1/n >= 0"]}, r"expected '\)'"),
        ("largest_entry", {"given": ["sum_{i}(x[i] >= 0"]}, r"expected '\)'"),
        ("largest_entry", {"given": ["sum_{i} x[i] >= 0"]}, r"expected '\('"),
        ("largest_entry", {"given": ["\u0445 >= 0"]}, "look alike"),
        ("largest_entry", {"given": [0]}, "type str"),
        ("largest_entry", {"claim": "x[i] >= 0 for all i"}, "expected the end"),
        ("largest_entry", {"sizes": ["n", "m"]}, "each size"),
        ("largest_entry", {"sizes": []}, "each size"),
        ("largest_entry", {"ranges": {"i": "n", "k": "m"}}, "two shapes"),
        ("largest_entry", {"where": ["F := 1", "F := 2"]}, "twice"),
        ("largest_entry", {"where": ["F := G", "G := 2"]}, "names two"),
        ("largest_entry", {"where": ["F = 1"]}, "expected ':'"),
        ("largest_entry", {"where": ["F := 1 1"]}, "expected the end"),
        ("largest_entry", {"where": ["x := 1"]}, "two shapes"),
        ("largest_entry", {"where": ["v[i] := x[i]"], "claim": "v >= 0"}, "v has two shapes"),
        ("largest_entry", {"claim": "x{i} >= 0"}, "expected a relation"),
        ("largest_entry", {"sizes": ["n", "r"]}, "each size"),
        ("largest_entry", {"sizes": [""], "claim": "(1/"}, "expected a size"),
        ("largest_entry", {"sizes": [""], "claim": "0 >="}, "expected a variable"),
        ("largest_entry", {"note": ""}, "not part of the format"),
        ("largest_entry", {"format": 1}, "must be one of"),
        ("largest_entry", {"expressions": [["size"]]}, "expression 0: .* 1 arguments"),
        ("largest_entry", {"expressions": [["size", "n", "m"]]}, "1 arguments"),
        ("largest_entry", {"expressions": [[]]}, "an expression is"),
        ("largest_entry", {"expressions": [[[], 1, 2]]}, "an expression is"),
        ("largest_entry", {"expressions": [["over", "i:n", 0]]}, "earlier expression"),
        ("largest_entry", {"steps": [{"rule": "hypothesis", "polynomial": 0}]}, "no such rule"),
        ("equality", {"converse": [{"rule": "sum", "premises": []}]}, "not the claim"),
        ("dictionary", {"where": ["v[k] := sum_{i}(A[i,k]*u[i])", "U := 1"]}, "not the claim"),
        ("counterexample", {"where": ["x_1 := 7"]}, "looks like an entry"),
        ("counterexample", {"ranges": {"i": "n", "k": "n", "x": "n"}}, "x is an index in"),
        ("counterexample", {"at": {"n": 3}}, "every entry"),
        ("counterexample", {"at": {"n": True}}, "type int"),
        ("counterexample", {"claim": "x[k]^2 >= 0"}, "claim holds"),
    ],
)
def test_an_altered_file_is_refused(name, change, cause):
    with pytest.raises(InvalidProof, match=cause):
        verify(load(name) | change)


def test_the_grammar_reads_what_it_prints():
    texts = {
        "sizes": ["m", "n"],
        "ranges": {"i": "n", "j": "n", "k": "m"},
        "where": ["v[i] := mean_{k}(A[i,k])", "F := sum_{i,j}([i!=j]*v[i]*v[j])"],
        "claim": "(F - 1/2)^2*(1/n) <= m*sum_{i}(mean_{k}(A[i,k]))",
        "given": ["v[j] > [i==j] for all i, j", "`sum_`*`a b`[k] == 0"],
    }
    assert statement_texts(read_statement(**texts)) == texts


def test_a_word_is_a_sum_only_before_a_brace_and_the_end_is_no_index():
    assert read_statement([], {}, [], "sum_ >= 0", []).names == ["sum_"]
    with pytest.raises(InvalidProof, match="expected an index"):
        read_statement([], {"": "n"}, [], "x[", [])


def test_a_sum_counts_as_one_level_of_nesting(monkeypatch):
    monkeypatch.setattr(IndexedReader, "deepest", 2)
    read_statement(["n"], {"i": "n"}, ["F := sum_{i}(sum_{i}(1))"], "F >= 0", [])
    with pytest.raises(TooLarge, match="nested deeper"):
        read_statement(["n"], {"i": "n"}, ["F := sum_{i}(sum_{i}(sum_{i}(1)))"], "F >= 0", [])


def test_a_step_with_an_abbreviation_is_written_and_read():
    statement = read_statement(["n"], {"i": "n"}, ["v[i] := x[i] - 1"], "v[i]^2 >= 0", [])
    proof = IndexedProof(statement, (square(statement.abbreviations[0]),))
    assert verify(proof.document()).facts[0].polynomial is statement.claim.left


def test_names_that_look_alike_are_not_written():
    statement = read_statement([], {}, [], "x >= \u0445", [])
    with pytest.raises(InvalidProof, match="look alike"):
        IndexedCounterexample(statement, {}, {}, {"x": 0, "\u0445": 1}).document()


def test_a_label_is_printed_only_if_it_is_the_abbreviation():
    x, y = entry("x", ["i:n"]), entry("y", ["i:n"])
    printer = Printer([named("v", ["i:n"], x)])
    labels = [named("v", ["i:n"], x), named("v", ["i:n"], y), named("v", [], ONE), named("w", ["i:n"], x)]
    assert list(map(printer.term, labels)) == ["v[i]", "(y[i])", "(1)", "(x[i])"]
    assert printer.term(named("v", ["j:r"], ONE)) == "(1)"


def test_a_text_too_long_to_read_is_not_printed(monkeypatch):
    monkeypatch.setattr(grammar, "MAX_CHARACTERS", 3)
    with pytest.raises(TooLarge):
        Printer().term(entry("x", ["i:n"]))


def test_a_short_file_cannot_ask_for_much_work(monkeypatch):
    monkeypatch.setattr(budget, "BASE_OPERATIONS", 0)
    document = load("cauchy_schwarz") | {"claim": "(sum_{i}(a[i]) + b[i] + a[i] + n + t)^5000 >= 0"}
    with pytest.raises(InvalidProof, match="passes the limit"):
        evidence_of(document, length=500)


@pytest.mark.parametrize("folder", ["all-sizes", "format2"])
def test_the_command_needs_flint_alone_and_loads_this_code_for_these_files_alone(folder):
    script = "import sys; from sosproofs.cli import main; print(main(sys.argv[1:]), *sys.modules)"
    command = [sys.executable, "-O", "-c", script, "check", FIXTURES / folder]
    *verdicts, last = subprocess.run(command, capture_output=True, encoding="utf-8").stdout.splitlines()
    code, *modules = last.split()
    assert code == "0" and not {"sympy", "numpy"} & set(modules)
    assert ("sosproofs.kernel.indexed" in modules) == (folder == "all-sizes") == (" in 1..n" in verdicts[0])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"claim": "(" * 199 + "n" + ")" * 199 + " >= 3"}, "nested too deeply"),
        ({"claim": "sum_{i}(" * 190 + "x[k]" + ")" * 190 + " >= 3"}, "nested too deeply"),
        ({"given": ["n^10001 >= 0"]}, "an exponent"),
        ({"given": ["y" * 101 + "[i] >= 0"]}, "100 characters"),
        ({"where": ["F" * 101 + "[i] := 1"]}, "100 characters"),
    ],
)
def test_a_file_past_a_limit_is_refused(change, cause):
    with pytest.raises(TooLarge, match=cause):
        verify(load("counterexample") | change)


def test_a_plain_variable_may_have_a_long_name():
    # A square root is named by the text of its radicand.
    assert read_statement([], {}, [], "y" * 101 + " >= 0", []).names == ["y" * 101]


def test_an_index_may_be_listed_and_not_used():
    assert verify(load("counterexample") | {"ranges": {"i": "n", "j": "n", "k": "n"}}).status == "refuted"
