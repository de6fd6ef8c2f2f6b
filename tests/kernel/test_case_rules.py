import pytest
from flint import fmpq
from kernel.sentences import ABSURD, x, y, z

from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import bernstein, cases, divide, is_contradiction, sign_cases
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO, constant
from sosproofs.kernel.formulas import Nonzero, disjunction
from sosproofs.kernel.rules import Hypothesis, equality, hypothesis, square
from sosproofs.kernel.statement import Relation, Statement, require_proof


def at_least(*polynomials):
    return {Hypothesis(g, False) for g in polynomials}


def test_a_contradiction_is_a_negative_number():
    verdicts = [is_contradiction(hypothesis(g)) for g in (constant(fmpq(-1, 2)), ZERO, ONE, -x)]
    assert verdicts == [True, False, False, False]


def test_divide():
    fact = divide(z, hypothesis(z * x**3 * y), hypothesis(x**3 * y))
    assert (fact.polynomial, fact.degree, fact.uses_denominator) == (z, 5, True)
    assert set(fact.hypotheses) == at_least(z * x**3 * y, x**3 * y) | {Nonzero(x), Nonzero(y)}
    with pytest.raises(InvalidProof, match="coefficient"):
        divide(-z, hypothesis(z * x), hypothesis(x))


def test_cases():
    options = disjunction([at_least(x), [*at_least(y), Nonzero(z)]])
    absurd = rules.add([hypothesis(ABSURD), hypothesis(x), hypothesis(y)], [2, 0, 0])
    fact = cases(x, options, [hypothesis(x), absurd])
    assert fact.polynomial is x and set(fact.hypotheses) == {options, *at_least(x, ABSURD)}
    assert set(cases(y**3, disjunction([]), []).hypotheses) == {disjunction([])}
    for branches in ([absurd], [absurd] * 3, [absurd, hypothesis(y)], [square(ONE), absurd]):
        with pytest.raises(InvalidProof, match="branch"):
            cases(x, options, branches)
    with pytest.raises(InvalidProof, match="only a disjunction"):
        cases(x, Nonzero(x), [absurd])


@pytest.mark.parametrize(
    ("place", "kept"),
    [(0, {Hypothesis(x, True), *at_least(-x)}), (1, {Nonzero(x)}), (2, {Hypothesis(x, True), *at_least(x)})],
)
def test_each_sign_drops_just_what_it_implies(place, kept):
    parts = [divide(ZERO, rules.add([]), hypothesis(x)), hypothesis(-x), equality(x, ONE)]
    branches = [rules.add([])] * 3
    branches[place] = rules.add(parts, [0, 0, 0])
    assert set(sign_cases(ZERO, x, branches).hypotheses) == kept


def test_bernstein():
    fact = bernstein(x * (3 - y), {"x": (0, 2), "y": (-1, 3)})
    assert set(fact.hypotheses) == at_least(x, -(x - 2), y + 1, -(y - 3)) and fact.uses_denominator
    assert bernstein(ZERO, {}).polynomial is ZERO and bernstein(x - x, {"x": (0, 1)})
    assert bernstein(x * fmpq(1, 2), {"x": (0, 1)})
    # On [1, 3] the coefficients of (x - 2)² + c are c + 1, c - 1 and c + 1.
    assert bernstein((x - 2) ** 2 + 1, {"x": (1, 3), "y": (0, 1)}).degree == 2
    for polynomial in ((x - 2) ** 2 + fmpq(99, 100), x - fmpq(101, 100), fmpq(299, 100) - x, ABSURD):
        with pytest.raises(InvalidProof, match="coefficient is negative"):
            bernstein(polynomial, {"x": (1, 3)})
    for box in ({"x": (0, 1)}, {"x": (0, 1), "y": (0,)}, {"x": (0, 1), "y": (0, 1, 2)}):
        with pytest.raises(InvalidProof, match=r"not declared|pair"):
            bernstein(x * y, box)


def test_the_rules_of_format_1_carry_the_new_hypotheses():
    fact = divide(y, hypothesis(x * y), hypothesis(x))
    derived = [
        rules.add([fact], [0]),
        rules.multiply([fact, fact]),
        rules.ring(fact, 2 * y - y),
        rules.cut(fact, [hypothesis(x)]),
        rules.cut(hypothesis(y), [fact]),
        rules.substitute(fact, {"y": z}),
        rules.divide_positive(y, fact, rules.add([]), 1),
        rules.divide_cases(hypothesis(x * y), hypothesis(x), fact),
    ]
    assert all(Nonzero(x) in step.hypotheses and step.uses_denominator for step in derived)
    assert {Nonzero(y), Nonzero(z)} <= rules.substitute(fact, {"x": y * z}).hypotheses.keys()
    with pytest.raises(InvalidProof, match="affine"):
        rules.divide_continuity(y, fact, square(ONE), {"x": 1, "y": 1})
    stated = Statement(Relation(y, ">=", ZERO), (Relation(x, ">=", ZERO), Relation(x * y, ">=", ZERO)))
    with pytest.raises(InvalidProof, match="not given"):
        require_proof(stated, fact)
