import dataclasses

import pytest
from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.algebra import identical
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO, constant, variable
from sosproofs.kernel.rules import (
    Fact,
    Hypothesis,
    Use,
    add,
    cut,
    equality,
    hypothesis,
    multiply,
    ring,
    square,
)

x, y, z = map(variable, "xyz")
TRUE = square(ONE)


def at_least(polynomial):
    return Hypothesis(polynomial, False)


def vanishes(polynomial):
    return Hypothesis(polynomial, True)


def concludes(fact, polynomial, degree, *hypotheses, divided=False):
    assert identical(fact.polynomial, polynomial)
    assert (fact.degree, set(fact.hypotheses), fact.uses_denominator) == (degree, set(hypotheses), divided)


def dear(fact, degree):
    """The same conclusion, by a detour through this even degree."""
    return ring(add([fact, square(z ** (degree // 2))], [1, 0]), fact.polynomial)


def refused(complaint):
    return pytest.raises(InvalidProof, match=complaint)


def test_only_rules_make_facts():
    with refused("only the kernel"):
        Fact(object(), "square", {}, constant(-1), 0, {}, False)
    with refused("only the kernel"):
        dataclasses.replace(TRUE, seal=None, polynomial=constant(-1))
    with pytest.raises(dataclasses.FrozenInstanceError):
        TRUE.degree = 0


def test_leaves():
    concludes(square(x * y - 1), (x * y - 1) * (x * y - 1), 4)
    concludes(hypothesis(x**3), x**3, 3, at_least(x**3))
    concludes(equality(x**2 - 1, -y), y - x**2 * y, 3, vanishes(x**2 - 1))
    assert hypothesis(x**3).hypotheses == {at_least(x**3): Use(1, 3)}
    assert equality(x**2, y).hypotheses == {vanishes(x**2): Use(1, 3)}


def test_sum():
    premises = [square(x), hypothesis(y), equality(z, x**2)]
    fact = add(premises, [fmpq(1, 2), 3, 0])
    concludes(fact, x**2 * fmpq(1, 2) + 3 * y, 3, at_least(y), vanishes(z))
    assert fact.premises == premises and fact.arguments["weights"] == (fmpq(1, 2), 3, 0)
    concludes(add(premises[:2]), x**2 + y, 2, at_least(y))
    assert add(premises[:2], [1, 2]).arguments["weights"] == (1, 2)
    concludes(add([]), ZERO, 0)
    with refused("negative"):
        add([TRUE, square(x)], [1, fmpq(-1, 10**30)])
    for count in (2, 4):
        with refused("one weight"):
            add(premises, [1] * count)


@pytest.mark.parametrize(("weight", "saved"), [(0, (0,)), (1, None), (2, (2,))])
def test_only_weights_of_one_are_left_out_of_a_file(weight, saved):
    assert add([TRUE], [weight]).arguments["weights"] == saved


def test_product():
    fact = multiply([hypothesis(x), square(y), hypothesis(x), equality(z, y)])
    concludes(fact, x**2 * y**3 * z, 6, at_least(x), vanishes(z))
    assert fact.hypotheses[at_least(x)] == Use(2, 6)
    concludes(multiply([]), ONE, 0)
    both = add([hypothesis(x), hypothesis(y)])
    concludes(multiply([both, square(z)]), (x + y) * z**2, 3, at_least(x), at_least(y))


def test_a_constant_hypothesis_costs_no_degree():
    fact = rules.substitute(multiply([hypothesis(ONE)]), {})
    assert cut(hypothesis(ONE), [fact]).hypotheses == fact.hypotheses == {at_least(ONE): Use(1, 0)}


def test_a_sum_keeps_the_heaviest_use_of_a_hypothesis():
    often, high = multiply([hypothesis(x)] * 3), multiply([hypothesis(x), square(y**2)])
    for premises in ([often, high], [high, often]):
        assert add(premises).hypotheses == {at_least(x): Use(3, 5)}


def test_a_product_tracks_the_terms_that_hold_a_hypothesis():
    low = add([hypothesis(x), square(y**2)])
    assert multiply([low, square(z)]).hypotheses == {at_least(x): Use(1, 3)}
    assert multiply([low, hypothesis(x)]).hypotheses == {at_least(x): Use(2, 5)}
    assert multiply([hypothesis(x), low]).hypotheses == {at_least(x): Use(2, 5)}


def test_gram():
    matrix = [[2], [-1, 3], [fmpq(1, 2), 0, 1]]
    concludes(rules.gram([x, y**2, ONE], matrix), 2 * x**2 - 2 * x * y**2 + 3 * y**4 + x + 1, 4)
    concludes(rules.gram([], []), ZERO, 0)
    assert rules.gram([x], [[4]], [[2]]).arguments == {"basis": (x,), "matrix": ((4,),), "factor": ((2,),)}
    with refused("semidefinite"):
        rules.gram([x, y], [[1], [-2, 1]])
    with refused("dominant"):
        rules.gram([x], [[1]], [[2]])
    with refused("differ in size"):
        rules.gram([x], [[1], [0, 1]])
    with refused("differ in size"):
        rules.gram([x, y], [[1]])


def test_ring():
    fact = ring(multiply([square(x + y), hypothesis(z)]), z * (x**2 + 2 * x * y + y**2))
    concludes(fact, z * (x + y) ** 2, 3, at_least(z))
    with refused(r"x\*y is 2 where 1"):
        ring(square(x + y), x**2 + x * y + y**2)


def test_cancellation_never_lowers_the_degree():
    concludes(ring(add([square(x**2), equality(x**2, -(x**2)), TRUE]), ONE), ONE, 4, vanishes(x**2))


def test_substitute():
    premise = add([multiply([hypothesis(x), hypothesis(y)]), equality(x - z, ONE)])
    fact = rules.substitute(premise, {"x": z**3, "y": z**3})
    concludes(fact, z**6 + z**3 - z, 6, at_least(z**3), vanishes(z**3 - z))
    assert fact.hypotheses == {at_least(z**3): Use(2, 6), vanishes(z**3 - z): Use(1, 3)}
    concludes(rules.substitute(square(x * y), {"x": constant(2)}), 4 * y**2, 4)
    concludes(rules.substitute(hypothesis(x), {"x": constant(-1)}), constant(-1), 1, at_least(constant(-1)))


def test_hypotheses_that_a_substitution_merges_keep_the_higher_degree():
    low, high = hypothesis(x), multiply([hypothesis(y), square(z)])
    for premises in ([low, high], [high, low]):
        assert rules.substitute(add(premises), {"y": x}).hypotheses == {at_least(x): Use(2, 3)}


def test_cut():
    premise = multiply([hypothesis(x**2), hypothesis(y)])
    concludes(cut(premise, [square(x)]), x**2 * y, 3, at_least(y))
    lemma = ring(add([hypothesis(y - 1), TRUE]), y)
    concludes(cut(premise, [square(x), lemma]), x**2 * y, 3, at_least(y - 1))
    with refused("no inequality"):
        cut(premise, [square(z)])
    with refused("same hypothesis"):
        cut(premise, [square(x), dear(square(x), 4)])


def test_a_circular_cut_discharges_nothing():
    minus_one = constant(-1)
    concludes(cut(hypothesis(minus_one), [hypothesis(minus_one)]), minus_one, 0, at_least(minus_one))
    a, b = x - y, -y + x
    crossed = [ring(hypothesis(b), a), ring(hypothesis(a), b)]
    concludes(cut(add([hypothesis(a), hypothesis(b)]), crossed), 2 * a, 1, at_least(a), at_least(b))


def test_a_cut_charges_each_use_the_degree_of_its_lemma():
    premise = multiply([hypothesis(x**2)] * 3 + [hypothesis(y**2), hypothesis(z)])
    fact = cut(premise, [dear(square(x), 6), dear(square(y), 4)])
    concludes(fact, x**6 * y**2 * z, 3 * 6 + 4 + 1, at_least(z))
    assert fact.hypotheses == {at_least(z): Use(1, 23)}


def test_a_cheap_lemma_does_not_pay_for_a_dear_one():
    padded = ring(square(y), y**2 + z**6 - z**6)
    premise = add([multiply([hypothesis(x**2)] * 3), hypothesis(padded.polynomial)])
    assert cut(premise, [dear(square(x), 4), padded]).degree == 12


def test_a_cut_in_a_low_term_leaves_the_degree():
    premise = add([hypothesis(x**2), square(y**4)])
    assert cut(premise, [dear(square(x), 4)]).degree == 8
    premise = add([hypothesis(x**2), multiply([hypothesis(y**2), square(y**3)]), hypothesis(z**8)])
    fact = cut(premise, [dear(square(x), 4), square(y)])
    assert fact.degree == 8 and fact.hypotheses == {at_least(z**8): Use(1, 8)}


def test_cuts_in_a_row_multiply():
    lemma = ring(multiply([hypothesis(x)] * 3), x**3)
    once = cut(multiply([hypothesis(x**3), hypothesis(x**3), hypothesis(x)]), [lemma])
    assert once.hypotheses == {at_least(x): Use(7, 7)}
    assert cut(once, [dear(hypothesis(x), 2)]).degree == 14


def test_a_hypothesis_that_is_both_kept_and_brought_keeps_the_higher_degree():
    premise = add([multiply([hypothesis(x), square(y**2)]), hypothesis(2 * x)])
    assert cut(premise, [add([hypothesis(x)], [2])]).hypotheses == {at_least(x): Use(2, 5)}


def test_divide_positive():
    multiple = ring(hypothesis(x * y + 2 * x), (y + 2) * x)
    fact = rules.divide_positive(x, multiple, hypothesis(y), 2)
    concludes(fact, x, 2, at_least(x * y + 2 * x), at_least(y), divided=True)
    assert rules.divide_positive(x, hypothesis(x * fmpq(1, 2)), add([]), fmpq(1, 2)).polynomial is x
    with refused("coefficient"):
        rules.divide_positive(x, multiple, hypothesis(y), 1)
    with refused("positive"):
        rules.divide_positive(x, equality(x * y, y), square(y), 0)
    with refused("positive"):
        rules.divide_positive(constant(-1), TRUE, add([]), -1)


def test_divide_cases():
    on_zeros = ring(add([equality(y**2, -ONE), hypothesis(x + y**2)]), x)
    fact = rules.divide_cases(hypothesis(y**2 * x), square(y), on_zeros)
    concludes(fact, x, 3, at_least(y**2 * x), at_least(x + y**2), divided=True)
    assert rules.divide_cases(hypothesis(y**2 * x), square(y), dear(on_zeros, 6)).degree == 6
    with refused("coefficient"):
        rules.divide_cases(hypothesis(y * x), square(y), on_zeros)


def test_divide_cases_discharges_only_the_vanishing_and_only_on_the_zeros():
    everywhere = rules.divide_cases(equality(y**2, -ONE), square(y), hypothesis(-ONE))
    assert set(everywhere.hypotheses) == {vanishes(y**2), at_least(-ONE)}
    other_sign = rules.divide_cases(square(y), hypothesis(y), hypothesis(y))
    assert set(other_sign.hypotheses) == {at_least(y)}
    from_denominator = rules.divide_cases(hypothesis(x * y), equality(y, ONE), hypothesis(x))
    assert set(from_denominator.hypotheses) == {at_least(x * y), vanishes(y), at_least(x)}
    same_sign = rules.divide_cases(square(x**2), square(x), hypothesis(x**2))
    assert set(same_sign.hypotheses) == {at_least(x**2)}


def test_divide_continuity():
    multiple = multiply([hypothesis(x), hypothesis(y)])
    fact = rules.divide_continuity(
        x, multiple, add([hypothesis(y), equality(z, ZERO)]), {"x": 0, "y": 1, "z": 0}
    )
    concludes(fact, x, 2, at_least(x), at_least(y), vanishes(z), divided=True)
    with refused("coefficient"):
        rules.divide_continuity(-x, multiple, hypothesis(y), {"x": 1, "y": 1})
    with refused("breaks a hypothesis"):
        rules.divide_continuity(x, multiple, hypothesis(y), {"x": fmpq(-1, 2), "y": 1})
    with refused("breaks a hypothesis"):
        rules.divide_continuity(x, multiple, hypothesis(y), {"x": 1, "y": -1})
    with refused("no value"):
        rules.divide_continuity(x, multiple, hypothesis(y), {"y": 1})


@pytest.mark.parametrize(
    ("multiple", "point", "complaint"),
    [
        (equality(x * y, y), {"x": 0, "y": 1}, "affine"),
        (equality(y, x * y), {"x": 1, "y": 0}, "vanishes"),
        (equality(y, x * y), {"x": 1, "y": 1}, "breaks a hypothesis"),
        (equality(y, x * y), {"x": 1, "y": -1}, "breaks a hypothesis"),
    ],
)
def test_x_is_not_nonnegative_because_a_multiple_of_it_vanishes(multiple, point, complaint):
    with refused(complaint):
        rules.divide_continuity(x, multiple, square(y), point)


def test_divide_stengle():
    fact = rules.divide_stengle(x, equality(x**2, -ONE), add([]), 1)
    concludes(fact, x, 2, vanishes(x**2), divided=True)
    fourth = rules.divide_stengle(x, hypothesis(x * y - x**4), hypothesis(y), 2)
    concludes(fourth, x, 4, at_least(x * y - x**4), at_least(y), divided=True)
    with refused("coefficient"):
        rules.divide_stengle(x, square(x), add([]), 1)
    for power in (0, -1, True):
        with refused("at least 1"):
            rules.divide_stengle(x, hypothesis(x * y - 1), hypothesis(y), power)


@pytest.mark.parametrize(
    "step",
    [
        lambda f: add([TRUE, f], [1, 0]),
        lambda f: multiply([TRUE, f]),
        lambda f: ring(f, x * x + 0),
        lambda f: rules.substitute(f, {"x": y}),
        lambda f: cut(hypothesis(x**2), [f]),
        lambda f: cut(add([f, hypothesis(y**2)]), [square(y)]),
    ],
)
def test_every_rule_passes_the_denominator_on(step):
    assert step(rules.divide_positive(x**2, square(x), add([]), 1)).uses_denominator
    assert not step(square(x)).uses_denominator


def test_an_opaque_name_cannot_make_a_zero_denominator_look_nonzero():
    name = x**2 + y
    disguised = name - (y + x**2)
    denominator, multiple = ring(add([]), disguised), ring(add([]), -disguised)
    with refused("vanishes"):
        rules.divide_continuity(-ONE, multiple, denominator, {"x": 1, "y": 1})


def test_an_equality_is_never_cut():
    with refused("no inequality"):
        cut(equality(x**2, -ONE), [square(x)])
    both = cut(add([equality(x**2, constant(-2)), hypothesis(x**2)]), [square(x)])
    concludes(both, -(x**2), 2, vanishes(x**2))


def test_a_gram_matrix_cannot_be_asymmetric():
    with refused("triangle"):
        rules.gram([x, y], [[1, -4], [0, 1]])
