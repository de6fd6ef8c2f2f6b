"""Sentences from text in the strict grammar, and proofs of some by hand, which use every rule of format 2."""

from dataclasses import replace

from flint import fmpq

from sosproofs.checker.formula_grammar import read_formula
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import bernstein, cases, divide, sign_cases
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.expression import ONE, constant, evaluate, variable
from sosproofs.kernel.formulas import Disjunction, Nonzero, conjuncts
from sosproofs.kernel.rules import equality, hypothesis, multiply, square
from sosproofs.kernel.sentence import Sentence, congruence
from sosproofs.kernel.towers import Root

x, y, z = map(variable, "xyz")
ABSURD = constant(-1)
SQRT2 = Root(x**2 - 2, fmpq(1), fmpq(2))


def sentence(claim, *given, assuming=()):
    terms = Terms()
    first, *rest = (read_formula(text, terms) for text in (claim, *given))
    conditions = tuple(read_formula(text, terms) for text in assuming)
    return Sentence(first, tuple(rest), terms.definitions, conditions)


def summed(polynomial, *facts):
    return rules.ring(rules.add(facts), polynomial)


def against(q, *facts):
    """The contradiction from q > 0 and facts that add up to -q."""
    return divide(ABSURD, rules.add(facts), hypothesis(q))


def vanishing(q):
    """The contradiction from q = 0 and q ≠ 0."""
    return divide(ABSURD, equality(q, -q), square(q))


def denied(stated):
    return conjuncts(stated.claim, False)[0].polynomial


def strict():
    stated = sentence("x^2 + 1 > 0")
    return stated, summed(ABSURD, hypothesis(denied(stated)), square(x))


def cancelling():
    return sentence("y >= 0", "x > 0", "x*y >= 0"), against(-y, divide(y, hypothesis(x * y), hypothesis(x)))


def reciprocal():
    stated = sentence("1/x^2 > 0", assuming=["x != 0"])
    (term,) = stated.definitions
    (options,) = conjuncts(term.formula)
    by_zero = divide(ABSURD, equality(x**2, ABSURD), square(x))
    cleared = multiply([hypothesis(-term.variable), square(x)]), equality(options.cases[1][0].polynomial, ONE)
    return stated, cases(ABSURD, options, [by_zero, summed(ABSURD, *cleared)])


def root():
    stated = sentence("sqrt(x) >= 0", assuming=["x >= 0"])
    (term,) = stated.definitions
    branches = [against(-x, hypothesis(x)), against(-term.variable, hypothesis(term.variable))]
    return stated, cases(ABSURD, *conjuncts(term.formula), branches)


def triangle():
    stated = sentence("abs(x + y) <= abs(x) + abs(y)")
    whole, first, second = (conjuncts(term.formula) for term in stated.definitions)
    branches = [
        against(
            denied(stated), equality(case[0].polynomial, ABSURD), *(hypothesis(h.polynomial) for h in bounds)
        )
        for case, *bounds in zip(whole[2].cases, first, second)
    ]
    return stated, cases(ABSURD, whole[2], branches)


def symmetric():
    """One branch is the other with x and y exchanged."""
    stated = sentence("x^2 + y^2 > 0", "x != 0 or y != 0")
    first = divide(ABSURD, rules.add([hypothesis(-z), equality(z - x**2 - y**2, ONE), square(y)]), square(x))
    branches = []
    for images in ({}, {"x": y, "y": x}):
        moved = rules.substitute(first, {**images, "z": x**2 + y**2})
        (zero,) = (h.polynomial for h in moved.polynomial_hypotheses if h.is_equality)
        nothing = rules.add([])
        above, below = (divide(ABSURD, nothing, hypothesis(g)) for g in (zero, -zero))
        branches.append(sign_cases(ABSURD, zero, [above, moved, below]))
    return stated, cases(ABSURD, *conjuncts(stated.given[0]), branches)


def boxed():
    stated = sentence("3*x^2 - 3*x + 1 > 0", "x >= 0", "x <= 1")
    f = stated.claim.polynomial - fmpq(1, 4)
    low, high = (bernstein(f, {"x": ends}) for ends in ((0, fmpq(1, 2)), (fmpq(1, 2), 1)))
    joined = sign_cases(f, x - fmpq(1, 2), [high, low, low])
    bounded = rules.cut(joined, [rules.ring(hypothesis(1 - x), -(x - 1))])
    return stated, summed(constant(fmpq(-1, 4)), bounded, hypothesis(denied(stated)))


def by_zero():
    stated = sentence("x/(0) == y/(0)", "x == y")
    options = congruence(*stated.definitions)
    nothing = rules.add([])
    branches = [vanishing(x - y), divide(ABSURD, nothing, nothing), vanishing(stated.claim.polynomial)]
    return stated, cases(ABSURD, options, branches)


def auxiliary():
    """The proof defines a term that the statement does not have."""
    stated = sentence("x^2 > -1")
    terms = Terms()
    v = terms.real_root(x**2, 5)
    (power,) = conjuncts(terms.definitions[0].formula)
    parts = (
        hypothesis(denied(stated)),
        square(x),
        equality(power.polynomial, v),
        equality(power.polynomial, -v),
    )
    return replace(stated, definitions=terms.definitions), summed(ABSURD, *parts)


PROOFS = {
    make.__name__: make
    for make in (strict, cancelling, reciprocal, root, triangle, symmetric, boxed, by_zero, auxiliary)
}
# For each name: a sentence, and the values of its free variables at which it fails.
POINTS = {
    "rational": (sentence("x > 1", "x < 0 or sqrt(x) > 1"), {"x": fmpq(-1)}),
    "algebraic": (sentence("x >= 0", "x^2 == 2"), {"x": Root(x**2 - 2, fmpq(-2), fmpq(-1))}),
    "constants": (sentence("sqrt(2)*sqrt(3) != sqrt(6) or cbrt(-2) > 0"), {}),
    "tower": (
        sentence("not (min(x, y)/(x + y) > 0) or abs(x - 2)^(1/3) > 1", "x^2 == 2 and y^3 == x + 1"),
        {"x": SQRT2, "y": Root(y**3 - x - 1, fmpq(0), fmpq(5))},
    ),
}


def holds(assumptions, point):
    """Whether all the assumptions hold at a rational point."""

    def is_true(assumed):
        if isinstance(assumed, Disjunction):
            return any(holds(case, point) for case in assumed.cases)
        value = evaluate(assumed.polynomial, point)
        return (
            value != 0 if isinstance(assumed, Nonzero) else value == 0 if assumed.is_equality else value >= 0
        )

    return all(map(is_true, assumptions))
