"""Results of format 2 as text, in Jupyter and in LaTeX."""

import pytest
import sympy
from flint import fmpq
from kernel.sentences import ABSURD, POINTS, PROOFS, against, denied, sentence, x
from render import samples

import sosproofs as sos
from sosproofs.checker.formula_grammar import Printer
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import cases
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.expression import ONE, ZERO
from sosproofs.kernel.formulas import conjuncts
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation
from sosproofs.kernel.towers import Root
from sosproofs.render.formulas import Writer
from sosproofs.render.prose import Equation
from sosproofs.render.sentences import narrator_for
from sosproofs.render.text import plain
from sosproofs.results.sentences import refutation, theorem, undecided


def proof_of(result):
    lines = repr(result).splitlines()
    return lines[next(i for i, line in enumerate(lines) if line.startswith("proof:")) + 1 :]


def test_a_strict_claim_names_its_reason():
    assert proof_of(samples.wider("strict")) == [
        "    x^2 + 1 > 0, as no term is negative and one is positive."
    ]


def test_the_triangle_inequality_has_two_cases():
    lines = proof_of(samples.wider("triangle"))
    assert lines[::2] == ["case 1: abs(x + y) == x + y.", "case 2: abs(x + y) == -(x + y)."]
    assert "(abs(x) - x)" in lines[1] and "(abs(y) + y)" in lines[3]


def test_nesbitt_is_cleared_and_then_a_sum_of_squares():
    opening, cleared, squares = proof_of(samples.wider("nesbitt"))[:3]
    assert opening.startswith("Multiply by 2*(") and opening.endswith("enough to show that F >= 0, where")
    assert cleared.startswith("    F = 2*a^3 - a^2*b") and squares.startswith("    F")


def test_long_roots_get_letters_and_no_name_of_the_kernel_shows():
    assert "with: r1 = sqrt(a^2 + 8*b*c), r2 = " in repr(samples.wider("imo"))
    for name in samples.WIDER:
        result = samples.wider(name)
        assert "#" not in repr(result) + result.outline() + sos.to_latex(result).partition("raggedright")[2]


@pytest.mark.parametrize("name", ["nesbitt", "imo", "roots", "ordered", "reciprocal"])
def test_every_printed_identity_holds_at_a_point_of_the_domain(name):
    """The point has mean 1, as a normalised claim assumes."""
    result = samples.wider(name)
    values = {"a": sympy.Rational(1, 2), "b": sympy.Rational(3, 4), "c": sympy.Rational(7, 4)}

    def value(formula):
        return sympy.sympify(plain(formula).rpartition(" >")[0] or plain(formula), locals=dict(values))

    checked = 0
    for block in narrator_for(result, None).evidence(result):
        if not isinstance(block, Equation):
            entries = [word for word in block.words if block.label == "with:" and word != ", "]
            values |= {entry[0].text: value(entry[2:]) for entry in entries}
        elif len(block.left) == 1 and block.left[0].kind == "name" and block.left[0].text not in values:
            values[block.left[0].text] = sum(map(value, block.terms))
        else:
            assert abs((value(block.left) - sum(map(value, block.terms))).evalf(40)) < 1e-25
            checked += 1
    assert checked


@pytest.mark.parametrize("name", PROOFS)
def test_every_rule_is_told_and_outlined(name):
    result = theorem(*PROOFS[name]())
    assert proof_of(result) and "nearest the conclusion" not in repr(result)
    assert "[1] " in result.outline()


@pytest.mark.parametrize(
    "text",
    [
        "2*(a/(b + c)) + (a/b)^2 - (-a)/b^2 >= sqrt(a)^3*(a^(1/3))^2",
        "not (min(a, b/c) > 0 and a != b) -> (cbrt(a) == real_root(b, 5) or abs(a - 1/a) < 1)",
    ],
)
def test_a_formula_is_shown_as_its_file_has_it(text):
    stated = sentence(text)
    assert plain(Writer(None, (), stated.terms).relation(stated.claim)) == text
    assert Printer(stated.terms).formula(stated.claim) == text


def test_the_statement_is_typeset_with_its_conditions():
    result = undecided(sentence("`a}%`/sqrt(x) != abs(x)^(1/3) or x > 0", assuming=[]), "no time")
    latex = result._repr_latex_()
    assert r"}{\sqrt{x}} \neq \sqrt[3]{\left|x\right|}\mathrel{\text{ or }}" in latex and "}%" not in latex
    assert r"\textbf{assuming: }x \neq 0" in theorem(*PROOFS["reciprocal"]())._repr_latex_()


@pytest.mark.parametrize(
    ("equation", "polynomial", "shown"),
    [
        ("x^2 == 2", x**2 - 2, "at: x = -sqrt(2)"),
        ("4*x^2 == 4*x + 11", 4 * x**2 - 4 * x - 11, "at: x = 1/2 - sqrt(3)"),
        ("x^3 == -2", x**3 + 2, "at: x is the root of x^3 + 2 near -1.259921"),
    ],
)
def test_an_algebraic_counterexample_is_exact(equation, polynomial, shown):
    result = refutation(sentence("x >= 0", equation), {"x": Root(polynomial, fmpq(-2), fmpq(-1))})
    *_, point, verdict = repr(result).splitlines()
    assert point == shown and verdict.startswith("There the hypotheses hold, but the claim reads -1.")


def test_a_counterexample_to_a_compound_claim():
    assert repr(refutation(*POINTS["constants"])).endswith("The claim is false.")


def test_deep_and_exponentially_long_terms_stay_short():
    terms, term = Terms(), x
    for _ in range(400):
        term = terms.quotient(term + ONE, term + 2)
    result = undecided(Sentence(Relation(term, ">", ZERO), (), terms.definitions), "no time")
    assert len(repr(result)) < 50_000 and result._repr_latex_()


def test_a_repeated_argument_of_max_has_its_own_case():
    stated = sentence("max(x, x) <= x")
    options = conjuncts(stated.definitions[0].formula)[-1]
    branch = against(denied(stated), rules.equality(options.cases[0][0].polynomial, -ONE))
    lines = proof_of(theorem(stated, cases(ABSURD, options, [branch, branch])))
    assert lines == ["case 1: max(x, x) == x.", "    x - max(x, x) = 0", "case 2: max(x, x) == x.", lines[1]]
