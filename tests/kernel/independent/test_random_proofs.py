"""Random derivations, whole and corrupted, against a checker that shares no code with the kernel."""

import copy
import random
from collections import Counter
from fractions import Fraction
from itertools import product

from flint import fmpq
from hypothesis import given, settings
from hypothesis import strategies as st
from kernel.independent import second_checker

from sosproofs.checker.derivations import RULES, steps_of
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO, combination, evaluate, variable
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.loading import check_document
from sosproofs.results.theorem import Theorem

x, y = variable("x"), variable("y")
GRID = [{"x": a, "y": b} for a, b in product([-2, 0, Fraction(1, 2), 1], repeat=2)]
MAX_DEGREE = 8


def number(rng, lowest=-2):
    return fmpq(rng.randint(lowest, 3), rng.choice([1, 1, 2]))


def polynomial(rng):
    if rng.random() < 0.4:
        return rng.choice([x, y, 1 - x])
    return combination((number(rng), term) for term in rng.sample([ONE, x, y, x * y, x**2], 2))


def gram(rng):
    order = rng.randint(1, 3)
    root = [[number(rng) for _ in range(i + 1)] for i in range(order)]
    matrix = [[sum(a * b for a, b in zip(root[i], root[j])) for j in range(i + 1)] for i in range(order)]
    return rules.gram([polynomial(rng) for _ in range(order)], matrix, rng.choice([root, None]))


def cut(rng, f, g):
    """Assume what g proves, lean on that a few times, and discharge it."""
    assumed = rules.hypothesis(g.polynomial)
    return rules.cut(rng.choice([rules.add, rules.multiply])([f, *[assumed] * rng.randint(1, 2)]), [g])


def divide(rng, f, g):
    multiple, point = rules.multiply([g, f]), {"x": fmpq(1, 2), "y": fmpq(1)}
    choice = rng.randrange(4)
    if choice == 0:
        floor = number(rng, 1)
        return rules.divide_positive(f.polynomial, rules.add([multiple, f], [1, floor]), g, floor)
    if choice == 1:
        return rules.divide_cases(multiple, g, rules.add([f, rules.equality(g.polynomial, ZERO)]))
    if choice == 2:
        return rules.divide_stengle(f.polynomial, multiple, rules.add([f, g]), 1)
    affine = all(h.polynomial.degree <= 1 and not h.is_equality for h in multiple.hypotheses)
    if affine and all(evaluate(p, point) > 0 for p in [g.polynomial, *(h[0] for h in multiple.hypotheses)]):
        return rules.divide_continuity(f.polynomial, multiple, g, point)
    return f


def derivation(rng):
    leaves = [
        lambda: rules.square(polynomial(rng)),
        lambda: rules.hypothesis(polynomial(rng)),
        lambda: rules.hypothesis(rng.choice([x, y])),
        lambda: rules.equality(polynomial(rng), polynomial(rng)),
        lambda: gram(rng),
    ]
    steps = [
        lambda f, g: rules.add([f, g], [number(rng, 0), number(rng, 0)]),
        lambda f, g: rules.multiply([f, g]),
        lambda f, g: rules.ring(f, (f.polynomial + g.polynomial) - g.polynomial),
        lambda f, g: rules.ring(f, 2 * f.polynomial - f.polynomial, [f.polynomial]),
        lambda f, g: rules.substitute(f, {rng.choice("xy"): polynomial(rng)}),
        lambda f, g: cut(rng, f, g),
        lambda f, g: divide(rng, f, g),
    ]
    facts = [rng.choice(leaves)() for _ in range(3)]
    # A fact that is dearer than its polynomial looks is what makes a cut raise the degree.
    facts[0] = rules.ring(rules.add([facts[0], rules.square(x * y)], [1, 0]), facts[0].polynomial)
    for _ in range(rng.randint(1, 4)):
        fact = rng.choice(steps)(facts[-1], rng.choice(facts))
        if max(fact.degree, fact.polynomial.degree) <= MAX_DEGREE:
            facts.append(fact)
    return facts[-1]


def document_of(fact):
    hypotheses = tuple(Relation(h.polynomial, "==" if h.is_equality else ">=", ZERO) for h in fact.hypotheses)
    return Theorem(Statement(Relation(fact.polynomial, ">=", ZERO), hypotheses), fact).to_document()


def places(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        if isinstance(value[key], list | dict):
            yield from places(value[key])
        elif key != "rule" and value[key] not in ("+", "*"):
            yield value, key


def corrupt(document, rng):
    document = copy.deepcopy(document)
    hypotheses, choice = document["given"], rng.randrange(8)
    if choice == 0 and hypotheses:
        hypotheses.pop(rng.randrange(len(hypotheses)))
    elif choice == 1 and hypotheses:
        index = rng.randrange(len(hypotheses))
        hypotheses[index] = f"{hypotheses[index][:-5]} {rng.choice(['<=', '>=', '==', '>'])} 0"
    elif choice == 2:
        document["claim"] += rng.choice([" + 1/1000", " + x*y", " + x - x"])
    else:
        holder, key = rng.choice(
            list(places([document["expressions"], document["steps"], document["steps"]]))
        )
        if isinstance(holder[key], int):
            holder[key] += rng.choice([-1, 1])
        elif holder[key] in ("x", "y"):
            holder[key] = "y" if holder[key] == "x" else "x"
        else:
            holder[key] = str(rng.choice([-1, 0, 2]) * Fraction(holder[key]) - rng.randrange(2))
    return document


def compare(document):
    """Whether the document is valid, on which both checkers must agree."""
    expected = second_checker.check(document)
    try:
        theorem = check_document(document)
    except InvalidProof:
        assert expected is None
        return False
    assert expected is not None
    assert theorem.uses_denominator == expected.divided
    if not expected.divided:
        assert theorem.degree >= max(degree for degree, _ in expected.shapes)
    assert len(theorem.fact.hypotheses) == len(second_checker.assumed(expected))
    claim, *hypotheses = map(second_checker.relation, [document["claim"], *document["given"]])
    for point in GRID:
        if all(second_checker.holds(hypothesis, point) for hypothesis in hypotheses):
            assert second_checker.holds(claim, point)
    return True


@settings(max_examples=150)
@given(st.integers(0, 2**32))
def test_valid_proofs_pass_and_corrupted_ones_get_the_second_checkers_verdict(seed):
    rng = random.Random(seed)
    document = document_of(derivation(rng))
    assert compare(document)
    for _ in range(4):
        compare(corrupt(document, rng))


def test_the_random_proofs_use_every_rule_and_corruption_goes_both_ways():
    rng = random.Random(0)
    facts = [derivation(rng) for _ in range(200)]
    assert {step.rule for fact in facts for step in steps_of(fact)} == set(RULES)
    verdicts = Counter(compare(corrupt(document_of(fact), rng)) for fact in facts[:60])
    assert verdicts[False] > 30 and verdicts[True] > 3
