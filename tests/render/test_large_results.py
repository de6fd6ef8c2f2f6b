"""Results of many variables: each call gives something short, or refuses before doing the work."""

import json
from itertools import pairwise

import pytest
import sympy
from flint import fmpq

import sosproofs as sos
from sosproofs.cli import main
from sosproofs.kernel import rules, sizes
from sosproofs.kernel.expression import ONE, total, variable
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.certificate import data, squares, tidying

COUNT = 300
X = [variable(f"x{i}") for i in range(COUNT)]


@pytest.fixture
def chain(monkeypatch):
    """It counts as too wide for FLINT, so nothing here may expand it densely."""
    monkeypatch.setattr(sizes, "MAX_GENERATORS", 100)
    given = tuple(Relation(x, "<=", ONE * 10**80) for x in X)
    blocks = [rules.gram(pair, [[2], [-1, 2]]) for pair in pairwise(X)]
    terms = total(term for a, b in pairwise(X) for term in (2 * a**2, -2 * a * b, 2 * b**2))
    fact = rules.add([*blocks, *(rules.hypothesis(relation.polynomial) for relation in given)])
    return sos.Theorem(Statement(Relation(terms + COUNT * 10**80, ">=", total(X)), given), fact)


def test_many_hypotheses_are_abridged_and_counted(chain):
    for shown in (repr(chain), chain.outline(), chain._repr_latex_()):
        assert len(shown) < 6000 and f"({COUNT} in all)" in shown and "the statement is abridged" in shown


def test_the_command_abridges_a_long_statement_only_for_people(chain, tmp_path, capsys):
    chain.save(path := str(tmp_path / "chain.json"))
    assert main(["check", path]) == 0
    line = capsys.readouterr().out
    assert len(line) < 1500 and "the statement is abridged" in line and f"{COUNT} hypotheses" in line
    assert main(["check", path, "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["files"][0]["given"]) == COUNT


def test_past_the_largest_order_gram_matrices_are_blocks(chain, monkeypatch):
    monkeypatch.setattr(data, "MAX_ORDER", COUNT - 1)
    blocks = [gram for gram in chain.gram_matrices() if not gram.hypotheses]
    assert [gram.basis for gram in blocks] == list(pairwise(chain.variables))
    assert {gram.matrix for gram in blocks} == {sympy.ImmutableMatrix([[2, -1], [-1, 2]])}
    with pytest.raises(sos.TooLarge, match="limit for a matrix"):
        sos.square(total(X)).gram_matrices()


def test_the_squares_of_a_large_matrix_are_counted_before_they_are_made(monkeypatch):
    unit = [[fmpq(i == j) for j in range(i + 1)] for i in range(20)]
    theorem = sos.Theorem(*_stated(rules.gram(X[:20], [[2 * entry for entry in row] for row in unit], unit)))
    monkeypatch.setattr(data, "MAX_TERMS", 200)
    monkeypatch.setattr(data, "products", None)
    with pytest.raises(sos.TooLarge, match=r"limit of 200 terms\. gram_matrices"):
        theorem.terms()


def _stated(fact):
    return Statement(Relation(fact.polynomial, ">=", 0 * ONE)), fact


@pytest.mark.parametrize(
    ("export", "limit", "writer"),
    [
        (sos.to_latex, "latex.MAX_CHARACTERS", "latex.narrator_for"),
        (sos.to_lean, "lean.exports.MAX_CERTIFICATE_CHARACTERS", "lean.short_file"),
    ],
)
def test_an_overlong_export_is_refused_before_it_is_written(chain, monkeypatch, export, limit, writer):
    monkeypatch.setattr(f"sosproofs.render.{limit}", 20_000)
    monkeypatch.setattr(f"sosproofs.render.{writer}", None)
    with pytest.raises(sos.TooLarge, match="characters"):
        export(chain)


def test_a_long_sum_that_many_squares_share_is_written_once(monkeypatch):
    monkeypatch.setattr(squares, "MAX_OPERANDS", 1000)
    monkeypatch.setattr("sosproofs.render.latex.MAX_OPERANDS", 1000)
    theorem = sos.Theorem(*_stated(rules.add([rules.square(x - total(X)) for x in X[:5]])))
    proof = sos.to_latex(theorem).partition("proof:")[2]
    assert proof.count("299") == 1
    with pytest.raises(sos.TooLarge, match="limit of 1,000 variables and numbers"):
        theorem.terms()
    monkeypatch.setattr("sosproofs.render.lean.exports.MAX_OPERANDS", 1000)
    with pytest.raises(sos.TooLarge, match="limit of 1,000 variables and numbers"):
        sos.to_lean(sos.gram([total(X), total(X[1:]), total(X[2:])], sympy.eye(3)))


def test_a_high_power_in_few_variables_is_expanded_too(monkeypatch):
    monkeypatch.setattr(sizes, "MAX_SPARSE_OPERATIONS", 0)
    assert tidying.expansions([X[0] * (X[1] + 2) ** 2], ["x0", "x1"]) == [{(0, 1, 1): 1, (0, 1): 4, (0,): 4}]
