"""Known ways to go wrong with wider statements. Each test offers the evidence that one fault would accept."""

from dataclasses import replace

import pytest
from flint import fmpq
from kernel.sentences import ABSURD, PROOFS, SQRT2, against, sentence, summed, vanishing, x, y

from sosproofs.checker.derivations import ExpressionTable
from sosproofs.checker.files import verify
from sosproofs.exact.towers import completed
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import cases, divide, sign_cases
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, constant, variable
from sosproofs.kernel.formulas import conjuncts
from sosproofs.kernel.rules import equality, hypothesis, square
from sosproofs.kernel.sentence import Script, require_contradiction
from sosproofs.kernel.towers import Root, require_model
from sosproofs.results.formula_documents import counterexample_document, encode_cases, proof_document

v = variable("#1")
NOT_GIVEN = "hypothesis that is not given"


def refuses(complaint, document):
    with pytest.raises(InvalidProof, match=complaint):
        verify(document)


def refuses_proof(stated, fact):
    refuses(NOT_GIVEN, proof_document(stated, fact))


def refuses_point(complaint, stated, point):
    refuses(complaint, counterexample_document(stated, point))


def defining(claim, fact, name, kind, arguments, index=1):
    """A file with a definition that the kernel has not seen."""
    table = ExpressionTable()
    entry = {"name": name, "kind": kind, "arguments": list(map(table.place, arguments)), "index": index}
    return proof_document(sentence(claim), fact) | encode_cases(fact, table) | {"definitions": [entry]}


def test_a_definition_is_of_no_use_without_its_guard():
    inverse = summed(ABSURD, equality(v * x - 1, ONE), equality(x, -v))
    refuses(NOT_GIVEN, defining("x != 0", inverse, "#1", "quotient", [ONE, x]))
    root = against(-x, square(v), equality(v**2 - x, ABSURD))
    refuses(NOT_GIVEN, defining("x >= 0", root, "#1", "root", [x], 2))


@pytest.mark.parametrize("claim", ["x >= 0", "x >= 0 or sqrt(x) > 0", "x >= 0 and sqrt(y) >= 0"])
def test_a_file_cannot_assume_its_own_claim(claim):
    document = proof_document(sentence(claim), against(-x, hypothesis(x)))
    refuses("not a domain condition", document | {"assuming": [claim]})


@pytest.mark.parametrize(
    ("kind", "index"), [("root", 0), ("root", -1), ("root", True), ("real_root", 0), ("real_root", 2)]
)
def test_the_index_of_a_root_is_checked(kind, index):
    fact = summed(ABSURD, equality(v**2 + 1, ABSURD), square(v))
    refuses("index|must be of type int", defining("false", fact, "#1", kind, [ABSURD], index))


def test_a_defined_name_is_fresh():
    refuses("defined name is #", defining("x == 1", vanishing(x - 1), "x", "real_root", [ONE], 3))
    document = defining("x == 1", vanishing(v - 1), "#1", "real_root", [ONE], 3)
    refuses("cannot start with #", document | {"claim": "`#1` == 1"})
    twice = [*document["definitions"], document["definitions"][0] | {"index": 5}]
    refuses("defined twice", document | {"definitions": twice})


def test_a_definition_is_not_circular():
    fact = summed(ABSURD, equality(v**3 - (v**3 + 1), ONE))
    refuses("before it is defined", defining("false", fact, "#1", "real_root", [v**3 + 1], 3))


def test_division_needs_a_nonzero_denominator():
    fact = against(-y, divide(y, hypothesis(x**2 * y), square(x)))
    refuses_proof(sentence("y >= 0", "x^2*y >= 0"), fact)
    verify(proof_document(sentence("y >= 0", "x^2*y >= 0", "x != 0"), fact))


def test_division_needs_a_nonnegative_denominator():
    document = proof_document(*PROOFS["cancelling"]())
    refuses(NOT_GIVEN, document | {"given": ["x != 0", "x*y >= 0"]})
    del next(step for step in document["steps"] if step["rule"] == "divide")["denominator"]
    refuses("'denominator' is missing", document)


def test_no_branch_is_missing_and_none_drops_anothers_hypothesis():
    stated, nonnegative = sentence("x >= 0"), against(-x, hypothesis(x))
    document = proof_document(stated, sign_cases(ABSURD, x, [nonnegative] * 3))
    refuses(NOT_GIVEN, document)
    document["steps"][-1]["branches"].pop()
    refuses("each case needs one branch", document)
    stated = sentence("x >= 0", "x >= 0 or y >= 0")
    refuses_proof(stated, cases(ABSURD, *conjuncts(stated.given[0]), [nonnegative] * 2))


def test_a_disjunct_is_no_conjunct():
    refuses_proof(sentence("x > 0", "x > 0 or x <= 0"), against(x, hypothesis(-x)))


def test_the_negation_of_a_strict_claim_is_not_strict():
    refuses_proof(sentence("x^2 > 0"), against(-(x**2), square(x)))
    verify(proof_document(sentence("x^2 >= 0"), against(-(x**2), square(x))))


def test_substitution_reaches_every_kind_of_hypothesis():
    refuses_proof(sentence("y != 0", "x != 0"), rules.substitute(vanishing(x), {"x": y}))
    stated = sentence("y >= 0", "x >= 0 or x == 0")
    branches = [against(-x, hypothesis(x)), against(-x, equality(x, ONE))]
    moved = rules.substitute(cases(ABSURD, *conjuncts(stated.given[0]), branches), {"x": y})
    refuses_proof(stated, moved)
    verify(proof_document(sentence("y >= 0", "y >= 0 or y == 0"), moved))


def test_continuity_refuses_a_disjunction():
    (options,) = conjuncts(sentence("x == 0 or x >= 1").claim)
    f = x**2 * (x - 1)
    branches = [rules.ring(equality(x, x * (x - 1)), f), rules.multiply([square(x), hypothesis(x - 1)])]
    with pytest.raises(InvalidProof, match="affine hypotheses"):
        rules.divide_continuity(x - 1, cases(f, options, branches), square(x), {"x": 2})


def test_exponents_are_not_merged():
    assert completed(sentence("sqrt(x^2) == x"), {"x": fmpq(-1)}) == {"x": -1, "#1": 1}


def test_a_fractional_power_is_not_the_real_root():
    principal, real = sentence("(-8)^(1/3) == -2"), sentence("cbrt(-8) != -2")
    refuses_proof(principal, vanishing(v**3 + 8))
    refuses_point("domain condition", sentence("(-8)^(1/3) != -2"), {"#1": fmpq(-2)})
    verify(counterexample_document(real, {"#1": fmpq(-2)}))


def scripted(*assertions):
    return replace(sentence("false", *assertions), script=Script(""))


def test_a_quotient_is_not_a_product_with_an_inverse():
    require_model(scripted("0/(0) == 1"), {"#1": fmpq(1)})
    with pytest.raises(InvalidProof, match=NOT_GIVEN):
        require_contradiction(scripted("0/(0) == 1"), summed(ABSURD, equality(constant(0) * v - 1, ONE)))


def test_equal_numerators_have_one_quotient_by_zero():
    point = {"x": fmpq(1), "y": fmpq(1), "#1": fmpq(0), "#2": fmpq(1)}
    with pytest.raises(InvalidProof, match="two values"):
        require_model(scripted("x == y", "x/(0) != y/(0)"), point)
    require_model(scripted("x/(0) != y/(0)"), point | {"y": fmpq(2)})


def test_a_root_at_a_point_is_not_negative():
    refuses_point("definition of #1", sentence("sqrt(x) >= 0"), {"x": fmpq(1), "#1": fmpq(-1)})
    refuses_point("domain condition", sentence("sqrt(x) >= 0"), {"x": fmpq(-1), "#1": fmpq(-1)})


def test_a_tower_needs_a_change_of_sign():
    refuses_point("change sign", sentence("x^2 + 1 != 0"), {"x": Root(x**2 + 1, fmpq(-1), fmpq(1))})


def test_an_interval_around_zero_is_not_zero():
    stated = sentence("sqrt(2) != 141421356/100000000")
    refuses_point("negation of the claim", stated, {"#1": SQRT2._replace(polynomial=v**2 - 2)})


def test_a_point_is_checked_on_the_claim_as_written():
    # With its denominator cleared the first claim fails at -1, and with > weakened the second at 0.
    refuses_point("negation of the claim", sentence("1/x <= 1", "x < 0"), {"x": fmpq(-1), "#1": fmpq(-1)})
    refuses_point("hypothesis 1", sentence("x^2 > 0", "x > 0"), {"x": fmpq(0)})
