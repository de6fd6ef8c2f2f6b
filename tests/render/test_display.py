import pickle

import pytest
from IPython.core.formatters import DisplayFormatter
from render import samples

import sosproofs as sos
from sosproofs.render import notebook
from sosproofs.render.formulas import PLUS, Token, Writer
from sosproofs.render.prose import Equation, Sentence


def shown(value):
    return DisplayFormatter().format(value)[0]


@pytest.mark.parametrize("write", [sos.Theorem.outline, sos.to_lean, sos.to_latex])
def test_text_is_shown_without_quotes_or_escapes(write):
    text = write(samples.disc())
    assert isinstance(text, str) and shown(text)["text/plain"].splitlines() == text.splitlines()


def test_polynomials_and_relations_are_shown_as_formulas():
    p = sos.polynomial("x + y")
    for value, text, latex in [
        (2 * p**2 - 1, "2*(x + y)^2 - 1", r"2\,(x + y)^{2} - 1"),
        (pickle.loads(pickle.dumps(-p)), "-(x + y)", "-(x + y)"),
        (sos.at_most(p, 1), "x + y <= 1", r"x + y \leq 1"),
    ]:
        assert shown(value)["text/plain"] == text and latex in shown(value)["text/latex"]


def test_a_huge_polynomial_is_abridged():
    p = sos.polynomial("x + 1")
    for _ in range(60):
        p = p + p
    assert len(repr(p)) < 5000


def test_a_pair_of_bounds_shows_both():
    bounds = sos.lemmas.moment_bounds(None, 4, "1/10", sigma=1)
    bundle = shown(bounds)
    for half in bounds:
        assert repr(half) in bundle["text/plain"] and half._repr_latex_().strip("$") in bundle["text/latex"]
    assert bundle["text/latex"].count("$") == 2


def test_rows_start_with_neither_a_comma_nor_a_lone_letter():
    long = Writer(None).polynomial(sos.polynomial(" + ".join(f"x_{i}" for i in range(40))))
    blocks = [Sentence(["a" * 99, ", where"]), Equation([Token("name", "F")], [[PLUS, *long]])]
    rows = notebook._aligned(blocks).splitlines()[1:-1]
    assert r"\text{, }" in rows[0] and "," not in rows[1]
    assert "F" in rows[2] and "x_{0}" in rows[2]
