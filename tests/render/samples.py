"""Results of every kind, made with the kernel's rules alone, so that no search is involved."""

import random
from functools import cache
from pathlib import Path

from flint import fmpq

from sosproofs.exact.matrices import gram_fact
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE, ZERO, total, variable
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.kernel.witnesses import monomials
from sosproofs.results.base import Refutation, Undecided
from sosproofs.results.certificate.tidying import collected, monomial
from sosproofs.results.loading import check
from sosproofs.results.pseudo_expectation import NoProof, PseudoExpectation
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.parser import parse_polynomial as poly
from sosproofs.syntax.reading import read_statement

HALF = fmpq(1, 2)
MOTZKIN = "x^4*y^2 + x^2*y^4 + 1 - 3*x^2*y^2"
AWKWARD_NAMES = [
    "fun", "theorem", "R", "λ", "x_1", "x1", "α", "alpha", "x₁", "_", "a.b", "a b", "2", "h1",
    "sorry", "温度", "é", "»", "«x»", "-/", "/-", "--", "$", "%#&", "^^M~",
    r"\input{nowhere}", "}{", "<script>alert(1)</script>", "x'\"",
]  # fmt: skip


def statement(claim, given=()):
    return read_statement(claim, list(given), {})


def theorem(claim, fact, given=()):
    stated = statement(claim, given)
    return Theorem(stated, rules.ring(fact, stated.claim.polynomial))


def square(text):
    return rules.square(poly(text))


def assume(text):
    return rules.hypothesis(poly(text))


def triangle(*rows):
    return [[fmpq(entry) for entry in row] for row in rows]


def am_gm():
    basis = [poly(text) for text in ("x^2", "y^2", "z^2", "1", "x*y", "z")]
    matrix = triangle([1], [-1, 1], [0, 0, 1], [0, 0, -1, 1], [0, 0, 0, 0, 2], [0, 0, 0, 0, -2, 2])
    return theorem("x^4 + y^4 + z^4 + 1 >= 4x*y*z", rules.gram(basis, matrix))


def disc():
    fact = rules.add([square("x - y"), assume("1 - x^2 - y^2")], [HALF, HALF])
    return theorem("x*y <= 1/2", fact, ["x^2 + y^2 <= 1"])


def circle():
    multiple = rules.equality(poly("x^2 + y^2 - 1"), poly("x^2/2 + y^2/2 + 1/2"))
    fact = rules.add([square("x^2/3 - y^2/3"), multiple], [fmpq(9, 2), 1])
    return theorem("x^4 + y^4 >= 1/2", fact, ["x^2 + y^2 == 1"])


def strict():
    fact = rules.multiply([rules.add([assume("a"), assume("b/3")], [1, 3]), square("a - b")])
    return theorem("a^3 + b^3 >= a*b*(a + b)", fact, ["a > 0", "0 < b/3", "a < 7"])


def vacuous():
    minus_one = rules.ring(rules.add([assume("x - 1"), assume("-x")]), poly("-1"))
    return theorem("y^2 <= 0", rules.multiply([minus_one, square("y")]), ["x >= 1", "x <= 0"])


def substituted():
    """a^3 + b^3 ≥ ab(a + b) for nonnegative a and b, at two sums of squares."""
    lemma = rules.multiply([rules.add([assume("a"), assume("b")]), square("a - b")])
    lemma = rules.ring(lemma, poly("a^3 + b^3 - a*b*(a + b)"))
    a, b = rules.add([square("x + y/2"), square("z")]), rules.add([square("x - z")], [fmpq(2, 3)])
    fact = rules.cut(rules.substitute(lemma, {"a": a.polynomial, "b": b.polynomial}), [a, b])
    return Theorem(Statement(Relation(fact.polynomial, ">=", ZERO)), fact)


def opaque(count=30, power=16):
    """An identity that is far too large to expand."""
    a = total(variable(f"v{i}") ** 2 for i in range(count))
    b = total(variable(f"v{i}") ** 4 for i in range(count))
    claim = Relation(a ** (2 * power) + b ** (2 * power), ">=", 2 * a**power * b**power)
    difference = rules.ring(rules.square(a**power - b**power), claim.polynomial, [a, b])
    return Theorem(Statement(claim), difference)


def positive_denominator():
    squares = ["x^2*y - y", "x*y^2 - x", "x^2*y^2 - 1", "x*y^3 - x^3*y", "x*y^3 + x^3*y - 2*x*y"]
    multiple = rules.add([square(text) for text in squares], [1, 1, 1, fmpq(1, 4), fmpq(3, 4)])
    excess = rules.add([square("x"), square("y")])
    return theorem(MOTZKIN, rules.divide_positive(poly(MOTZKIN), multiple, excess, 1))


def cases():
    on_zeros = rules.add(
        [rules.equality(poly("x"), poly("y")), rules.equality(poly("x"), poly("-y")), square("1")]
    )
    on_zeros = rules.ring(rules.add([on_zeros, rules.equality(poly("x"), poly("y"))]), poly("x*y + 1"))
    fact = rules.divide_cases(assume("x^2*y + x"), assume("x"), on_zeros)
    return theorem("x*y >= -1", fact, ["x >= 0", "x^2*y + x >= 0"])


def stengle():
    surplus = rules.equality(poly("x^2"), poly("-1"))
    return theorem("x >= 0", rules.divide_stengle(poly("x"), surplus, rules.add([]), 1), ["x^2 == 0"])


def continuity():
    squares = ["x*y*(x^2 + y^2 - 2)", "x^2 - y^2"]
    q = rules.add([square("x"), square("y")])
    first = rules.multiply([square(squares[0]), rules.add([q, square("1")])])
    multiple = rules.add([first, square(squares[1])])
    fact = rules.divide_continuity(poly(MOTZKIN), multiple, square("x^2 + y^2"), {"x": 1, "y": 0})
    return theorem(MOTZKIN, fact)


def dense(variables=3, half_degree=2, digits=6, seed=0):
    """A random positive definite Gram matrix over all monomials."""
    generator, scale = random.Random(seed), 10**digits
    names = [f"x{i}" for i in range(1, variables + 1)]
    basis = [monomial(names, exponents) for exponents in monomials(variables, half_degree)]
    matrix = [
        [fmpq(generator.randint(-scale, scale), scale) + (i == j) * len(basis) for j in range(i + 1)]
        for i in range(len(basis))
    ]
    fact = gram_fact(basis, matrix)
    form = total(
        (1 if i == j else 2) * entry * basis[i] * basis[j]
        for i, row in enumerate(matrix)
        for j, entry in enumerate(row)
    )
    claim = collected(form)
    return Theorem(Statement(Relation(claim, ">=", ZERO)), rules.ring(fact, claim))


def factored():
    """A Gram step with a factor, whose remainder has entries of both signs."""
    matrix = triangle(["9/2"], ["-7/3", 6], [1, "8/5", 4])
    factor = triangle([2], [-1, 2], ["1/2", 1, "3/2"])
    fact = rules.gram([poly("x"), poly("x*y - 1/2"), poly("1")], matrix, factor)
    return theorem("9/2*x^2 - 14/3*x*(x*y - 1/2) + 6*(x*y - 1/2)^2 + 2*x + 16/5*(x*y - 1/2) >= -4", fact)


def chain(length=2000):
    """Thousands of steps, each of which uses the one before."""
    x = variable("x")
    fact = rules.square(x)
    for count in range(2, length):
        step = rules.substitute(rules.square(variable("t")), {"t": x})
        fact = rules.ring(rules.add([fact, step]), count * x**2)
    return Theorem(Statement(Relation(fact.polynomial, ">=", ZERO)), fact)


def named(names=AWKWARD_NAMES):
    fact = rules.add([rules.square(variable(name)) for name in names])
    given = (Relation(variable(names[0]), "<", ONE),)
    return Theorem(Statement(Relation(fact.polynomial, ">=", ZERO), given), fact)


def refuted():
    stated = statement("x*y <= 1/3", ["x^2 + y^2 <= 1", "x > 0", "3*x == -4*y + 5 - 1/10"])
    return Refutation(stated, {"x": fmpq(7, 10), "y": fmpq(7, 10)})


def no_proof():
    moments = {(0,): fmpq(1), (1,): fmpq(-1, 2), (2,): fmpq(1, 3)}
    return NoProof(statement("x >= 0", ["x^3 >= 0"]), PseudoExpectation(["x"], moments, 2))


def undecided():
    return Undecided(statement(MOTZKIN), "time ran out at degree 8 (100% of it): try timeout=60 & `a_b` < $1")


WITHOUT_DIVISION = [am_gm, disc, circle, strict, vacuous, substituted, dense, factored]
WITH_DIVISION = [positive_denominator, cases, stengle, continuity]
ALL = [*WITHOUT_DIVISION, *WITH_DIVISION, opaque, named, refuted, no_proof, undecided]

# Proofs that the search found. They are stored, since which of its stages wins depends on the clock.
WIDER = {path.stem: path for path in sorted((Path(__file__).parent / "proofs").glob("*.json"))}


@cache
def wider(name):
    return check(WIDER[name])
