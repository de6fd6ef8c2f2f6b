from itertools import combinations, permutations

import pytest
from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO, variable
from sosproofs.kernel.statement import Relation, Statement, require_proof
from sosproofs.kernel.witnesses import (
    expectation,
    monomials,
    require_counterexample,
    require_no_proof,
    require_pseudo_expectation,
)
from sosproofs.syntax.parser import parse_relations

x, y = variable("x"), variable("y")


def relations(*texts):
    return tuple(link for text in texts for link in parse_relations(text))


def statement(claim, *given):
    return Statement(*relations(claim), relations(*given))


def powers(*values):
    return {(k,): fmpq(value) for k, value in enumerate(values)}


def refused(complaint):
    return pytest.raises(InvalidProof, match=complaint)


@pytest.mark.parametrize(
    ("operator", "truths"), [(">=", "011"), (">", "001"), ("<=", "110"), ("<", "100"), ("==", "010")]
)
def test_relations_hold_as_written(operator, truths):
    values = [fmpq(1, 2), 1, fmpq(3, 2)]
    assert [Relation(x, operator, ONE).holds_at({"x": v}) for v in values] == [t == "1" for t in truths]


def test_only_known_relations_and_weak_claims_are_stated():
    with refused("not a relation"):
        Relation(x, "!=", y)
    for operator in (">", "<", "=="):
        with refused("must use"):
            Statement(Relation(x, operator, ZERO))
    assert statement("x <= y", "x > 1").polynomials == [y - x, x - 1]


def test_a_proof_derives_the_claim():
    require_proof(statement("2x*y <= x^2 + y^2"), rules.square(x - y))
    for claim in ("2x*y >= x^2 + y^2", "(x - y)^2 >= 1/10^30"):
        with refused("not the claim"):
            require_proof(statement(claim), rules.square(x - y))


def test_a_proof_comes_from_the_rules():
    class Imitation:
        polynomial, hypotheses = -ONE, ()

    with refused("kernel's rules"):
        require_proof(statement("0 >= 1"), Imitation())


@pytest.mark.parametrize("given", ["x >= y", "y < x", "-y + x >= 0", "(x + 1)^2 >= x^2 + x + y + 1"])
def test_a_hypothesis_may_be_reworded_or_strict(given):
    require_proof(statement("x >= y", "y >= 7", given), rules.hypothesis(x - y))


@pytest.mark.parametrize("given", [[], ["x <= y"], ["x >= y - 1"], ["x == y"], ["-y + x == 0"], ["2x >= 2y"]])
def test_a_hypothesis_must_be_given(given):
    with refused("not given"):
        require_proof(statement("x >= y", *given), rules.hypothesis(x - y))


@pytest.mark.parametrize("given", ["x >= y", "-y + x >= 0"])
def test_an_inequality_is_no_equality(given):
    with refused("not given"):
        require_proof(statement("y >= x", given), rules.equality(x - y, -ONE))


def test_every_hypothesis_is_matched():
    fact = rules.add([rules.hypothesis(x - 1), rules.hypothesis(y - 1)])
    require_proof(statement("x + y >= 2", "-1 + x >= 0", "-1 + y >= 0"), fact)
    for given in ("x >= 1", "-1 + x >= 0", "-1 + y >= 0"):
        with refused("not given"):
            require_proof(statement("x + y >= 2", given), fact)


def test_agreeing_at_the_sorting_point_is_not_enough(monkeypatch):
    monkeypatch.setattr("sosproofs.kernel.statement.crc32", lambda _: 1)
    with refused("not given"):
        require_proof(statement("x >= 0", "x^2 >= 0"), rules.hypothesis(x))
    require_proof(statement("x >= 0", "x^2 >= 0", "2x >= x"), rules.hypothesis(x))


def test_a_counterexample_meets_the_hypotheses_and_breaks_the_claim():
    claim = statement("x >= 0", "y >= 0", "x*y == 0")
    require_counterexample(claim, {"x": fmpq(-1, 10**12), "y": 0})
    with refused("claim holds"):
        require_counterexample(claim, {"x": 0, "y": 0})
    with refused("hypothesis 2"):
        require_counterexample(claim, {"x": -1, "y": 1})
    with refused("no value to y"):
        require_counterexample(claim, {"x": -1})


def test_a_counterexample_meets_strict_hypotheses_strictly():
    require_counterexample(statement("x >= 1", "x >= 0", "x(x - 1) >= 0"), {"x": 0})
    with refused("hypothesis 1"):
        require_counterexample(statement("x >= 1", "x > 0", "x(x - 1) >= 0"), {"x": 0})


def test_monomials_and_expectation():
    assert monomials(2, 2) == [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    assert monomials(0, 3) == [()]
    assert expectation((x + 2) ** 3, ["x"], powers(1, 5, 7)) == 8 + 12 * 5 + 6 * 7
    assert expectation(ONE + ONE, [], {(): fmpq(1)}) == 2


def test_the_cut_of_a_triangle_has_no_proof_of_degree_two():
    names, given = ["a", "b", "c"], ["a^2 == 1", "b^2 == 1", "c^2 == 1"]
    moments = {exponents: fmpq(1) for exponents in [(0, 0, 0), (2, 0, 0), (0, 2, 0), (0, 0, 2)]}
    moments |= {tuple(int(k in pair) for k in range(3)): fmpq(-1, 2) for pair in combinations(range(3), 2)}
    require_no_proof(statement("a*b + b*c + a*c >= -1", *given), names, moments, 2)
    with refused("not negative"):
        require_no_proof(statement("a*b + b*c + a*c >= -3/2", *given), names, moments, 2)
    with refused("equality"):
        require_no_proof(statement("a*b + b*c + a*c >= -1", *given), names, moments, 4)


@pytest.mark.parametrize(
    ("given", "moments", "degree", "complaint"),
    [
        ([], powers(1, 2, 3), 1, None),
        ([], powers(1, 2, 3), 2, "negative expectation"),
        ([], powers(1, 0, 1, 0, "1/2"), 3, None),
        ([], powers(1, 0, 1, 0, "1/2"), 4, "negative expectation"),
        ([], powers(0), 0, "of 1 is not 1"),
        ([], powers(2), 0, "of 1 is not 1"),
        ([], {}, 0, "of 1 is not 1"),
        ([], powers(1), -1, "degree must"),
        ([], powers(1), True, "degree must"),
        ([], powers(1), 10**6, "degree must"),
        (["x >= 1"], powers(1), 0, None),
        (["x >= 1"], powers(1), 1, "negative expectation"),
        (["x > 0"], powers(1, -1), 1, "negative expectation"),
        (["0 >= 1"], powers(1), 0, "negative expectation"),
        (["0 == 1"], powers(1), 0, "equality"),
        (["0 == 0", "x - x >= 0", "1 >= 0"], powers(1), 2, None),
        (["x^3 >= 1", "x >= 1"], powers(1), 1, "negative expectation"),
        (["x == 0", "x >= 1"], powers(1), 1, "negative expectation"),
        (["x >= 0", "x == 1"], powers(1), 1, "equality"),
        (["x^9 - x^9 + x >= 1"], powers(1), 1, "negative expectation"),
        (["x >= 0"], powers(1, 0, 1, 0), 2, None),
        (["x >= 0"], powers(1, 0, 1, 0), 3, "negative expectation"),
        (["-1 <= x <= 1"], powers(1, 0, 1), 2, None),
        (["-1 <= x <= 1"], powers(1, 0, 2), 1, None),
        (["-1 <= x <= 1"], powers(1, 0, 2), 2, "negative expectation"),
        (["x >= -1", "x^3 >= -1", "x^2 >= -1", "x <= 1"], powers(1, 0, 2), 2, "negative expectation"),
        (["x == 0"], powers(1, 0, 1), 1, None),
        (["x^2 == 1"], powers(1), 1, None),
        (["x >= -1", "x >= -2", "x <= 1"], powers(1, 0, "11/10"), 2, "negative expectation"),
        (["x == 0"], powers(1, 0, 1), 2, "equality"),
        (["x^2 == 1"], powers(1, "1/2", 1, "1/2", 1), 4, None),
        (["x^2 == 1"], powers(1, "1/2", 1, 0), 3, "equality"),
    ],
)
def test_a_pseudo_expectation_meets_every_constraint_up_to_its_degree(given, moments, degree, complaint):
    if complaint is None:
        require_pseudo_expectation(relations(*given), ["x"], moments, degree)
    else:
        with refused(complaint):
            require_pseudo_expectation(relations(*given), ["x"], moments, degree)


@pytest.mark.parametrize("given", list(permutations(["x >= -1", "x <= 1", "x >= -9", "x^2 >= -9"])))
def test_every_product_counts_in_whatever_order_the_hypotheses_come(given):
    with refused("negative expectation"):
        require_pseudo_expectation(relations(*given), ["x"], powers(1, 0, 2), 2)


def test_products_of_three_hypotheses_count():
    names, given = ["a", "b", "c"], relations("a >= 0", "b >= 0", "c >= 0")
    moments = {e: fmpq(100 ** (max(e) - 1)) if max(e) else fmpq(1) for e in monomials(3, 3)}
    moments |= {e: fmpq(10**9) for e in [(3, 0, 0), (0, 3, 0), (0, 0, 3)]}
    require_pseudo_expectation(given, names, moments, 3)
    with refused("negative expectation"):
        require_pseudo_expectation(given, names, moments | {(1, 1, 1): fmpq(-1)}, 3)


def test_the_variables_are_distinct_and_complete_and_the_moments_rational():
    with refused("twice"):
        require_pseudo_expectation([], ["x", "x"], {(0, 0): fmpq(1)}, 2)
    with refused("y is not declared"):
        require_no_proof(statement("x >= 1", "y >= 0"), ["x"], powers(1), 2)
    with refused("rational"):
        require_no_proof(statement("x >= 1"), ["x"], {(0,): fmpq(1), (1,): 0.5}, 0)
    require_no_proof(statement("x >= 1/2"), ["x"], powers(1), 2)
