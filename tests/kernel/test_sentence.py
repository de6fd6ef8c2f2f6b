from dataclasses import replace

import pytest
from kernel.sentences import ABSURD, PROOFS, sentence, vanishing, x, y

from sosproofs.checker.formula_grammar import Printer
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import cases
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import variable
from sosproofs.kernel.formulas import Nonzero, disjunction
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.sentence import Script, Sentence, congruence, require_contradiction
from sosproofs.kernel.statement import Statement


@pytest.mark.parametrize(
    ("texts", "conditions"),
    [
        (["1/x^2 > 0"], ["x != 0"]),
        (["sqrt(2) > abs(cbrt(x))"], []),
        (["(x^(1/3))^3 == x"], ["x >= 0"]),
        (["1/sqrt(x) > sqrt(y)", "z/(2*a*b) > 0"], ["a != 0", "b != 0", "x >= 0", "sqrt(x) != 0", "y >= 0"]),
        (["x != 0 -> 1/x^2 > 0"], ["x != 0 or x == 0"]),
        (["1/x > 0 -> y > 0"], ["x != 0 or y > 0"]),
        (["x > 1", "x < 0 or sqrt(x) > 1"], ["x >= 0 or x < 0"]),
        (["1/x > 0 and not (1/x > 2)"], ["x != 0"]),
        (["true", "1/x > 0 and (1/y > 0 and z > 0)"], ["x != 0", "y != 0"]),
        (["1/x > 0 and 1/(x*y) > 0"], ["x != 0", "y != 0 or 1/x <= 0"]),
        (["1/x > 0 or 1/y > 0"], ["(x != 0 and y != 0) or (x != 0 and 1/x > 0) or (y != 0 and 1/y > 0)"]),
        (["1/x > 0 and (y > 0 or z > 0)"], ["x != 0 or not (y > 0 or z > 0)"]),
    ],
)
def test_domain_conditions(texts, conditions):
    stated = sentence(*texts)
    assert list(map(Printer(stated.terms).formula, stated.conditions)) == conditions
    assert sentence(*texts, assuming=conditions).assuming == stated.conditions
    assert replace(stated, script=Script("")).conditions == ()
    with pytest.raises(InvalidProof, match="not a domain condition"):
        sentence(*texts, assuming=[*conditions, "x != 1"])


def test_names_and_terms():
    stated = sentence("sqrt(x + 1/y) > 0", "z > z")
    terms = Terms(stated.definitions)
    terms.abs(variable("w"))
    wider = replace(stated, definitions=terms.definitions)
    assert wider.terms == stated.definitions and wider.names == set("xyz")
    with pytest.raises(InvalidProof, match="#2 is used before"):
        replace(stated, definitions=stated.definitions[:1])


def test_which_sentences_format_1_can_hold():
    for stated in (sentence("x >= 0", "y > 0", "x == 1"), sentence("x <= 0")):
        assert stated.plain == Statement(stated.claim, stated.given)
        assert Sentence.of(stated.plain) == Sentence.of(stated) == stated
        assert replace(stated, script=Script("")).plain is None
    for texts in (["x > 0"], ["x == 0"], ["x != 0"], ["abs(x) >= 0"], ["x >= 0", "x != 0"], ["true"]):
        assert (stated := sentence(*texts)).plain is None and Sentence.of(stated) is stated


@pytest.mark.parametrize("name", PROOFS)
def test_a_proof_needs_its_claim_and_all_that_is_given(name):
    stated, fact = PROOFS[name]()
    require_contradiction(stated, fact)
    changes = [{"claim": sentence("false").claim}, *[{"assuming": ()}] * bool(stated.assuming)]
    for change in changes + [{"given": stated.given[1:]}] * bool(stated.given):
        with pytest.raises(InvalidProof):
            require_contradiction(replace(stated, **change), fact)


def test_the_last_step_is_a_contradiction_from_the_kernel():
    with pytest.raises(InvalidProof, match="negative number"):
        require_contradiction(sentence("x^2 >= 0"), rules.square(x))
    with pytest.raises(InvalidProof, match="kernel's rules"):
        require_contradiction(sentence("x^2 >= 0"), None)


def test_only_a_true_congruence_may_be_assumed():
    stated = sentence("sqrt(x) + sqrt(y) + x^(1/3) + abs(x) + min(x, y) + min(x, y, x) > 0", "-1 >= 0")
    first, second, *others = stated.definitions
    equal = Hypothesis(first.variable - second.variable, True)
    assert congruence(first, second) is disjunction([[Nonzero(x - y)], [equal]])
    for pair in ((first, others[0]), (others[1], others[2]), others[2:]):
        with pytest.raises(InvalidProof, match="different kinds"):
            congruence(*pair)

    def using(*options):
        return cases(ABSURD, disjunction(options), [rules.hypothesis(ABSURD)] * len(options))

    true = using([Nonzero(x - y)], [equal])
    require_contradiction(stated, true)
    for shift in range(30):
        with pytest.raises(InvalidProof, match="not given"):
            require_contradiction(stated, rules.add([true, vanishing(x + shift)]))
    triple = Hypothesis(equal.polynomial.children[0] + second.variable, True), equal
    for fact in (
        using(),
        using([equal]),
        using([Nonzero(x)], [equal]),
        using([]),
        using(triple),
        vanishing(x),
    ):
        with pytest.raises(InvalidProof, match="not given"):
            require_contradiction(stated, fact)
