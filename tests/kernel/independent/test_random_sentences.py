"""Format 2 on random input, against the second checker and against evaluation at points."""

import json
import random
import re
from contextlib import suppress
from itertools import product

import mpmath
import pytest
from flint import fmpq
from kernel.fuzzing import FORMULA_FILES, mutate_file
from kernel.independent import second_checker, second_checker_format2
from kernel.independent.random_sentences import DIGITS, random_formula
from kernel.sentences import ABSURD, holds, sentence, x, y

from sosproofs.checker.derivations import ExpressionTable
from sosproofs.checker.files import verify
from sosproofs.checker.formula_grammar import Printer, read_formula
from sosproofs.exact.towers import completed
from sosproofs.kernel import case_rules, rules
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, evaluate, variable
from sosproofs.kernel.formulas import Disjunction, conjuncts, disjunction, nonzero
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.towers import Root
from sosproofs.results.formula_documents import counterexample_document, encode_cases, proof_document


def coordinate(rng, name):
    """A number for the kernel, and for mpmath."""
    whole = rng.choice([-2, -1, 0, 0, 1, 1, 2, 3])
    if whole and rng.random() < 0.3:
        with mpmath.workdps(DIGITS):
            ends = sorted([fmpq(0), fmpq(2 * whole)])
            return Root(variable(name) ** 2 - 2, *ends), mpmath.sign(whole) * mpmath.sqrt(2)
    return fmpq(whole), mpmath.mpf(whole)


@pytest.mark.parametrize("seed", range(3))
def test_a_point_refutes_exactly_when_three_valued_logic_says_so(seed):
    rng, refuted = random.Random(seed), 0
    for _ in range(40):
        (claim, truth), (given, is_met) = random_formula(rng, 2), random_formula(rng, 1)
        stated = sentence(claim, given)
        assert read_formula(Printer(stated.terms).formula(stated.claim), Terms(stated.terms)) == stated.claim
        pairs = {name: coordinate(rng, name) for name in "xy"}
        exact, near = ({name: pair[side] for name, pair in pairs.items()} for side in (0, 1))
        if is_met(near) and truth(near) is False:
            document = counterexample_document(stated, completed(stated, exact))
            assert verify(document).sentence == stated and second_checker_format2.is_valid(document)
            refuted += 1
        else:
            with pytest.raises(InvalidProof, match=r"not shown to meet (hypothesis|domain|the negation)"):
                completed(stated, exact)
    assert refuted


POLYNOMIALS = [x, -x, y, -y, x - 1, -(x - 1), x * y, x**2, x - y, -(x - y), ONE, ZERO, ABSURD]
GRID = [dict(zip("xy", values)) for values in product([-1, 0, fmpq(1, 2), 1, 2], repeat=2)]


def random_step(rng, facts):
    f, g = rng.choices(POLYNOMIALS, k=2)
    a, b, c = rng.choices(facts, k=3)
    absurd = [fact for fact in facts if case_rules.is_contradiction(fact)]
    branches = [a, *rng.choices([a, b, *rng.choices(absurd, k=3)], k=2)]
    rng.shuffle(branches)
    split = rng.choice([g, *(h.polynomial for h in a.polynomial_hypotheses)])
    options = [
        [*rng.sample(list(fact.hypotheses), len(fact.hypotheses) // 2), Hypothesis(f, True), *nonzero(g)]
        for fact in branches
    ]
    multiple = rules.hypothesis(a.polynomial * f) if rng.random() < 0.5 else b
    steps = [
        lambda: rules.hypothesis(f),
        lambda: rules.equality(f, g),
        lambda: rules.add([a, b]),
        lambda: rules.multiply([a, b]),
        lambda: rules.substitute(a, {"x": f, "y": g}),
        lambda: rules.cut(a, [b]),
        lambda: rules.divide_cases(rules.multiply([a, c]), a, c),
        lambda: rules.divide_continuity(c.polynomial, rules.multiply([a, c]), a, rng.choice(GRID)),
        lambda: case_rules.divide(f, multiple, a),
        lambda: case_rules.divide(ABSURD, rules.hypothesis(-a.polynomial), a),
        lambda: case_rules.cases(a.polynomial, disjunction(options), branches),
        lambda: case_rules.sign_cases(a.polynomial, split, branches),
        lambda: case_rules.bernstein(f * g + 1, {name: rng.sample(range(-1, 3), 2) for name in "xy"}),
    ]
    return rng.choice(steps)()


@pytest.mark.parametrize("seed", range(3))
def test_every_fact_holds_at_the_points_that_meet_its_hypotheses(seed):
    rng, facts = random.Random(seed), [rules.square(x), rules.hypothesis(ABSURD)]
    for _ in range(150):
        with suppress(InvalidProof):
            fact = random_step(rng, facts[:2] + facts[-12:])
            for point in GRID:
                assert evaluate(fact.polynomial, point) >= 0 or not holds(fact.hypotheses, point)
            facts += [fact] * (fact.polynomial.degree <= 4 and len(fact.hypotheses) <= 5)
    assert {"divide", "cases", "sign-cases", "substitute"} <= {fact.rule for fact in facts}
    for fact in facts[::4]:
        # The hypotheses, written out as the one case of a last disjunction.
        whole = case_rules.cases(fact.polynomial, disjunction([fact.hypotheses]), [fact])
        document = encode_cases(whole, ExpressionTable())
        *_, second, last = second_checker_format2.replay(document)
        (((case,), _),) = second_checker.assumed(last)
        assert set(case) == second_checker.assumed(second)


def test_formulas_are_lowered_alike_by_both_checkers():
    rng = random.Random(0)
    for _ in range(30):
        (claim, _), (given, _) = random_formula(rng, 2), random_formula(rng, 2)
        stated = sentence(claim, given, "false")
        stated = sentence(
            claim, given, "false", assuming=map(Printer(stated.terms).formula, stated.conditions)
        )
        fact = case_rules.cases(ABSURD, disjunction([]), [])
        fact = rules.add([fact, *map(using, stated.premises + conjuncts(stated.claim, False))])
        document = proof_document(stated, fact)
        assert verify(document).sentence == stated and second_checker_format2.is_valid(document)


def using(assumed):
    """A contradiction that rests on this assumption, and on `false`."""
    absurd = case_rules.cases(ABSURD, disjunction([]), [])
    if isinstance(assumed, Disjunction):
        return case_rules.cases(ABSURD, assumed, [absurd] * len(assumed.cases))
    g = assumed.polynomial
    if isinstance(assumed, Hypothesis):
        return rules.add(
            [absurd, rules.equality(g, ONE) if assumed.is_equality else rules.hypothesis(g)], [1, 0]
        )
    return case_rules.divide(ABSURD, rules.multiply([rules.square(g), absurd]), rules.square(g))


def test_both_checkers_agree_on_damaged_files():
    rng, verdicts = random.Random(0), []
    files = [data for data in FORMULA_FILES if b"definitions" in data and b"smtlib" not in data]
    for seed in range(600):
        document = json.loads(mutate_file(rng.choice(files), seed))
        try:
            verdicts.append(bool(verify(document)))
        except TooLarge:
            continue
        except InvalidProof as error:
            # The second checker takes the JSON to be well typed.
            if re.search("must be|field|format|no such rule|is \\[|is a name|cannot start", str(error)):
                continue
            verdicts.append(False)
        assert second_checker_format2.is_valid(document) == verdicts[-1], document
    assert 30 < sum(verdicts) < len(verdicts) - 100
