import io
import pickle

import numpy as np
import pytest
from render.test_latex import END, compiled, needs_pdflatex

import sosproofs as sos
from sosproofs import lemmas
from sosproofs.kernel.statement import Relation
from sosproofs.lemmas.dictionary import KnownDictionary

A = [[1, 0, 3], [0, 1, 4]]
SAMPLES = [[1, 2], [0, 1], [-1, 1]]
UNKNOWN = lemmas.UnknownDictionary(3)
CLAIMS = {
    "F₂ ≼ σU": lambda: lemmas.sigma_dictionary(A),
    "P ≼ wF₄ + τU²": lambda: lemmas.moment_bounds(A, 4, 0.1).upper.refined,
    "F₆ ≼ P ≼ F₆ + τU³\ngiven: F₂ <= σU": lambda: lemmas.moment_bounds(UNKNOWN, 6, 0.1, 2),
    "F₈ ≽ c(F₄ - θ) + B\ngiven: U == 1": lambda: lemmas.correlation(A, 4, 8, 0.9),
    "F₈ ≽ B\ngiven: U == 1, θ <= F₄": lambda: lemmas.correlation(A, 4, 8, 1, route="holder"),
    "F₄³ ≼ F₂³F₆": lambda: lemmas.holder(3, 4, 3),
    "P - ηU² ≼ P̂ ≼ P + ηU²": lambda: lemmas.sampling_error(A, SAMPLES, 4, 0.1),
    "F₄ - τU² ≼ P̂ ≼ F₄ + τU²": lambda: lemmas.empirical_bounds(A, SAMPLES, 4, 0.1),
}


def test_lemma_7_on_a_random_dictionary_reads_as_in_the_notes():
    bounds = lemmas.moment_bounds(np.random.default_rng(0).normal(size=(4, 6)), d=4, phi=0.1)
    claim, _, *letters, constants, _ = repr(bounds).splitlines()
    assert claim == "proved: F₄ ≼ P ≼ F₄ + τU²" and [line.split()[0] for line in letters] == ["F₄", "P", "U"]
    assert constants == f"    τ ≈ {float(bounds.upper.tau):.7g}, σ = {float(bounds.upper.sigma)}, φ = 1/10"
    assert r"F_{4} \preceq P \preceq F_{4} + {\tau}\,U^{2}" in bounds._repr_latex_()


@pytest.mark.parametrize("claim", CLAIMS)
def test_each_lemma_is_shown_in_letters(claim):
    assert repr(CLAIMS[claim]()).startswith(f"proved: {claim}\nwhere:")


def test_letters_that_say_something_else_are_not_shown():
    letters, lemma = KnownDictionary(A).letters(), lemmas.sigma_dictionary(A, 3)
    assert "F₂" in repr(pickle.loads(pickle.dumps(lemma))) and "F₂" not in repr(2 * lemma)
    assert "F₂" not in repr(lemma.shown_as(letters, Relation(letters.F(2), "<=", 2 * letters.U)))
    letters = UNKNOWN.letters()
    upper = lemmas.sigma_dictionary(UNKNOWN, 3)
    assert "F₂" not in repr(upper.shown_as(letters, Relation(letters.F(2), "<=", 3 * letters.U)))


def test_letters_have_ascii_spellings(monkeypatch):
    monkeypatch.setattr("sys.stdout", io.TextIOWrapper(io.BytesIO(), encoding="ascii"))
    shown = repr(lemmas.moment_bounds(A, 4, 0.1))
    assert shown.startswith(r"proved: F4 <= P <= F4 + \tauU^2") and r"\u2" not in shown


@needs_pdflatex
def test_a_document_has_the_letters_and_the_polynomials(tmp_path):
    source = sos.to_latex(lemmas.empirical_bounds(A, SAMPLES, 4, 0.1).upper)
    assert r"\hat{P} \preceq F_{4}" in source and "in full:" in source and "U{+}" not in source
    cell = lemmas.moment_bounds(A, 4, 0.1)._repr_latex_()
    compiled(source.replace(END, f"\n\n{cell}{END}"), tmp_path)
