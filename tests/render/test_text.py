import re

import pytest
from flint import fmpq
from render import samples

import sosproofs as sos
from sosproofs.kernel import rules
from sosproofs.kernel.algebra import identical
from sosproofs.kernel.expression import combination, total
from sosproofs.render.formulas import Writer
from sosproofs.render.prose import Equation, Narrator, Sentence
from sosproofs.render.text import describe, outline, plain
from sosproofs.results.certificate import squares
from sosproofs.syntax.parser import parse_polynomial, parse_relations


def right_side(equation):
    return "0" + "".join(map(plain, equation.terms))


def test_a_proof_reads_as_a_person_would_write_it():
    assert repr(samples.disc()).splitlines() == [
        "proved: x*y <= 1/2",
        "given: x^2 + y^2 <= 1",
        "proof: degree 2, no denominator",
        "    1/2 - x*y = 1/2*(x - y)^2 + 1/2*(1 - x^2 - y^2)",
    ]
    assert "= (x^2 - y^2)^2 + (z^2 - 1)^2 + 2*(x*y - z)^2" in str(samples.am_gm())


def test_squares_have_coprime_integer_coefficients():
    assert "= 1/2*(x^2 - y^2)^2 + " in describe(samples.circle())


@pytest.mark.parametrize("make", samples.WITHOUT_DIVISION + samples.WITH_DIVISION)
def test_every_printed_identity_is_true(make):
    blocks = Narrator(Writer(None)).evidence(make())
    equations = [block for block in blocks if isinstance(block, Equation)]
    assert equations
    for equation in equations:
        assert identical(parse_polynomial(plain(equation.left)), parse_polynomial(right_side(equation)))


@pytest.mark.parametrize(
    "make",
    [
        samples.substituted,
        samples.strict,
        samples.vacuous,
        lambda: sos.lemmas.holder(3, 4, 2),
        lambda: sos.lemmas.correlation([[1, 0, 1], [0, 1, 1]], 4, 8, "9/10"),
    ],
)
def test_every_equation_of_an_outline_is_true(make):
    shown, checked = {}, 0
    for block in Narrator(Writer(None)).outline(make().fact):
        if isinstance(block, Sentence) and block.label:
            shown[block.label] = current = plain(block.words[0]).removesuffix(" >= 0")
        elif isinstance(block, Equation):
            text = re.sub(r"\[\d+\]", lambda label: f"({shown[label[0]]})", right_side(block))
            assert identical(parse_polynomial(current), parse_polynomial(text))
            checked += 1
    assert checked


def test_a_gram_step_with_a_factor_is_a_positive_sum_of_its_squares():
    fact = samples.dense(4, 3).fact.premises[0]
    gram = squares.Gram(**fact.arguments)
    assert gram.factor is not None
    parts = list(squares.gram_squares(gram))
    assert all(weight > 0 for weight, _ in parts)
    bases = [combination((entry, gram.basis[i]) for i, entry in row.items()) for _, row in parts]
    assert identical(total(weight * base**2 for (weight, _), base in zip(parts, bases)), fact.polynomial)


def test_awkward_names_read_back():
    claim = samples.named().statement.claim
    assert parse_relations(plain(Writer(None).relation(claim))) == [claim]


def test_denominators_and_vacuous_truth_are_announced():
    for make in samples.WITH_DIVISION:
        assert "with a denominator" in describe(make())
    assert "x^2 + y^2 + 1 is at least 1" in describe(samples.positive_denominator())
    assert "vacuously" in describe(samples.vacuous())
    assert "vacuously" not in describe(samples.strict())


def test_the_other_verdicts_show_their_evidence():
    refuted = describe(samples.refuted())
    assert refuted.startswith("refuted: x*y <= 1/3")
    assert "x > 0" in refuted and "x = 7/10, y = 7/10" in refuted and "-47/300" in refuted
    assert "no proof of degree 2" in describe(samples.no_proof())
    assert "gives x the value -1/2" in describe(samples.no_proof())
    assert samples.undecided().reason in describe(samples.undecided())


@pytest.mark.parametrize("make", [samples.opaque, samples.chain, lambda: samples.dense(3, 2, digits=50)])
def test_long_results_are_abridged(make):
    text = describe(make())
    assert len(text) < 3000
    assert "..." in text or "of 5,994 steps" in text


def test_a_number_too_long_for_python_to_print_is_abridged():
    fact = rules.add([samples.square("x")], [fmpq(7) ** 9000])
    assert len(describe(samples.theorem("7^9000*x^2 >= 0", fact))) < 300


def test_an_outline_keeps_the_steps_nearest_the_conclusion():
    theorem = samples.chain(100)
    labels = re.findall(r"^\[(\d+)\]", outline(theorem, steps=10), re.MULTILINE)
    everything = re.findall(r"^\[(\d+)\]", outline(theorem, steps=1000), re.MULTILINE)
    assert len(labels) == 10 and labels[-1] == everything[-1] == str(len(everything))
    with pytest.raises(ValueError, match="only a proved theorem"):
        outline(samples.refuted())


def test_a_notebook_gets_latex_beside_the_text():
    for make in samples.ALL:
        result = make()
        bundle = result._repr_mimebundle_()
        assert bundle == {"text/plain": repr(result), "text/latex": result._repr_latex_()}
    assert r"\tfrac{1}{2}\,(x - y)^{2}" in samples.disc()._repr_latex_()


@pytest.mark.parametrize("name", samples.AWKWARD_NAMES)
def test_a_name_cannot_escape_from_notebook_latex(name):
    latex = samples.named([name])._repr_latex_()
    assert not re.search(r"<[A-Za-z/!?]|\\input|\^\^|(?<!\\)[%#]", latex)
    assert len(re.findall(r"(?<!\\)\$", latex)) == 2


def test_a_result_of_another_kind_keeps_its_own_text():
    class Other(sos.Result):
        status = "proved"

        def __repr__(self):
            return "a guarantee"

    assert describe(Other()) == "a guarantee"
    assert Other()._repr_mimebundle_() == {"text/plain": "a guarantee"}
    assert Other()._repr_latex_() is None
    assert "a guarantee" in sos.to_latex(Other())
