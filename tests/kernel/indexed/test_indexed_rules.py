"""Each rule for all sizes: what it derives, and the false claims that it must not."""

from itertools import permutations

import pytest
from flint import fmpq

from sosproofs.kernel import rules as ordinary
from sosproofs.kernel import statement as plain
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, variable
from sosproofs.kernel.indexed import rules
from sosproofs.kernel.indexed.instances import require_counterexample
from sosproofs.kernel.indexed.rules import Universal, add, hypothesis, multiply, square, sum_over
from sosproofs.kernel.indexed.statement import Given, IndexedStatement, require_proof
from sosproofs.kernel.indexed.terms import bracket, entry, named, over, size
from sosproofs.kernel.statement import Relation

i, j, k = "i:n", "j:n", "k:n"
n, t = size("n"), variable("t")


def x(index):
    return entry("x", [index])


def y(index):
    return entry("y", [index])


def given(polynomial, operator=">=", *indices):
    return Given(Relation(polynomial, operator, ZERO), indices)


def proves(fact, polynomial, *hypotheses):
    require_proof(IndexedStatement(Relation(polynomial, ">=", ZERO), hypotheses), [fact])
    return True


def refused(cause):
    return pytest.raises(InvalidProof, match=cause)


def assumed(fact):
    return {hypothesis: tuple(use) for hypothesis, use in rules.uses(fact)}


def test_a_hypothesis_is_summed_only_if_it_holds_for_every_index():
    total = sum_over(hypothesis(x(i), [i], [j]), [j])
    assert proves(total, over([i], x(i)), given(x(k), ">=", k)) and total.degree == 1
    assert proves(total, over([i], x(i)), given(x(k), ">", k)) and not total.uses_denominator
    for weaker in given(x(i)), given(y(i), ">=", i), given(-x(i), ">=", i), given(x(i) * x(j), ">=", i, j):
        with refused("not given"):
            proves(total, over([i], x(i)), weaker)
    with refused("fixed index"):
        sum_over(add([hypothesis(t), hypothesis(x(k))]), [i, k])
    with refused("not the claim"):
        proves(total, x(j), given(x(i), ">=", i))


def test_an_instance_of_a_hypothesis_is_well_formed():
    for indices, at, cause in [([i], [], "one index"), ([i], [j, k], "one index"), ([i, i], [j, k], "twice")]:
        with refused(cause):
            hypothesis(x(i), indices, at)
    with refused("another range"):
        hypothesis(x(i), [i], ["k:m"])


def test_a_quantified_index_is_not_taken_for_a_fixed_one():
    with refused("not given"):
        proves(hypothesis(x(i) - y(j), [i, j], [i, j]), x(i) - y(j), given(x(i) - y(j), ">=", i))
    with refused("not given"):
        proves(hypothesis(x(i) * y(j), [i, j], [i, j]), x(i) * y(j), given(x(i) * y(i), ">=", i, j))


def test_an_equality_is_given_by_no_inequality():
    fact = rules.equality(x(i), -y(j), [i], [j])
    assert proves(fact, -x(j) * y(j), given(x(k), "==", k)) and not fact.uses_denominator
    assert assumed(fact) == {Universal(x(i), "==", (i,)): (1, 2)}
    for operator in (">=", ">"):
        with refused("not given"):
            proves(fact, -x(j) * y(j), given(x(i), operator, i))
    assert proves(rules.equality(x(i) - x(i), t), ZERO)


def test_an_equality_as_a_claim_needs_both_directions():
    statement = IndexedStatement(Relation(t, "==", ZERO), (given(t, "=="),))
    above, below = rules.equality(t, ONE), rules.equality(t, -ONE)
    require_proof(statement, [above, below])
    for facts in [above], [above, above], [above, below, below], [above, hypothesis(-t)], [above, None]:
        with pytest.raises(InvalidProof):
            require_proof(statement, facts)


def test_sizes_are_at_least_one_and_no_more():
    others = sum_over(square(bracket(i, "!=", j)), [j])
    restated = rules.identity(others, n - 1)
    assert proves(restated, n - 1) and restated.degree == 0 and not restated.uses_denominator
    with refused("coefficient"):
        rules.identity(others, n - 2)


def test_dividing_by_n_minus_one_needs_two_entries():
    multiple, others = hypothesis((n - 1) * t), sum_over(square(bracket(i, "!=", j)), [j])
    for floor, cause in [(0, "must be positive"), (-1, "must be positive"), (1, "coefficient")]:
        with refused(cause):
            rules.divide_floor(t, multiple, others, floor)
    fact = rules.divide_floor(t, multiple, hypothesis(n - 2), 1)
    assert fact.degree == 1 and not fact.uses_denominator
    assert set(assumed(fact)) == {Universal((n - 1) * t, ">="), Universal(n - 2, ">=")}
    assert rules.divide_floor(t, hypothesis((t + 1) * t), hypothesis(t), 1).uses_denominator


def test_a_strict_hypothesis_divides():
    multiple = hypothesis(x(j) * t)
    fact = rules.divide_strict(t, multiple, x(i), [i], [j])
    assert (
        proves(fact, t, given(x(j) * t), given(x(k), ">", k)) and fact.uses_denominator and fact.degree == 2
    )
    for hypotheses in [given(x(j) * t), given(x(i), ">=", i)], [given(x(i), ">", i)]:
        with refused("not given"):
            proves(fact, t, *hypotheses)
    with refused("coefficient"):
        rules.divide_strict(-t, multiple, x(i), [i], [j])
    with refused("not given"):
        proves(rules.divide_strict(-ONE, add([]), ZERO), -ONE)


def test_the_zeros_of_a_denominator_have_their_own_proof():
    multiple, denominator = hypothesis(x(k) * t), hypothesis(x(k))
    on_zeros = add([rules.equality(x(k), -ONE), hypothesis(t + x(k))])
    fact = rules.divide_zeros(multiple, denominator, on_zeros)
    assert set(assumed(fact)) == {Universal(g, ">=") for g in (x(k) * t, x(k), t + x(k))}
    assert fact.uses_denominator and fact.degree == 2
    with refused("coefficient"):
        rules.divide_zeros(multiple, square(t), on_zeros)


def test_a_case_on_a_free_index_does_not_hold_for_every_index():
    # Otherwise x_k*sum(x_i) >= 0 would follow by cases on the sign of x_k.
    above, below = (
        multiply([hypothesis(s * x(k)), sum_over(hypothesis(s * x(k), [k], [i]), [i])]) for s in (1, -1)
    )
    with refused("not given"):
        proves(rules.split(x(k), above, below), x(k) * over([i], x(i)))
    # And n*x_k >= sum(x_i) for Boolean x, where x_k = 0 would make every entry vanish.
    goal, boolean = n * x(k) - over([i], x(i)), x(i) ** 2 - x(i)
    slack = sum_over(add([square(1 - x(i)), rules.equality(boolean, -ONE, [i], [i])]), [i])
    multiple = add([multiply([square(x(k)), slack]), rules.equality(boolean, over([i], x(i)), [i], [k])])
    denominator = rules.identity(add([square(x(k)), rules.equality(boolean, -ONE, [i], [k])]), x(k))
    zero = add([rules.equality(x(k), n), sum_over(rules.equality(x(k), -ONE, [k], [i]), [i])])
    with refused("not given"):
        proves(rules.divide_zeros(multiple, denominator, zero), goal, given(boolean, "==", i))


def test_each_branch_of_a_split_has_its_own_case():
    above, below = add([hypothesis(t), hypothesis(y(k) - t)]), add([hypothesis(-t), hypothesis(y(k) + t)])
    fact = rules.split(t, above, below)
    assert proves(fact, y(k), given(y(k) - t), given(y(k) + t)) and fact.uses_denominator and fact.degree == 1
    assert len(assumed(fact)) == 2 and len(assumed(rules.split(t, below, above))) == 4
    with refused("coefficient"):
        rules.split(t, hypothesis(t), hypothesis(-t))


def test_substitution_moves_the_hypotheses_too():
    total = sum_over(hypothesis(x(i), [i], [i]), [i])
    fact = rules.substitute(total, [x(j)], [y(j) * y(i)])
    assert fact.degree == 2 and rules.fixed(fact) == {i} and not fact.uses_denominator
    assert proves(fact, y(i) * over([j], y(j)), given(y(j) * y(i), ">=", j))
    with refused("not given"):
        proves(fact, y(i) * over([j], y(j)), given(y(i) ** 2, ">=", i))
    assert rules.fixed(rules.substitute(hypothesis(x(k)), indices={k: j})) == {j}
    assert rules.substitute(total, [x(j)], [ONE]).degree == 1
    merged = rules.substitute(multiply([hypothesis(x(i)), hypothesis(x(j))]), [x(k)], [y(k) ** 2], {i: j})
    assert assumed(merged) == {Universal(y(j) ** 2, ">="): (2, 4)}
    for arrays, images in ([x(j)], []), ([], [t]), ([t, t], [ONE, ONE]), ([t, t], [ONE]):
        with refused("one image"):
            rules.substitute(total, arrays, images)


def test_a_hypothesis_is_discharged_only_at_an_index_that_is_not_fixed():
    total = sum_over(hypothesis(x(i), [i], [i]), [i])
    with refused("only at a fixed index"):
        rules.discharge(total, hypothesis(x(i)), [i])
    with refused("no inequality that is assumed"):
        rules.discharge(total, hypothesis(x(i)))
    with refused("no inequality that is assumed"):
        rules.discharge(rules.equality(t, ONE), hypothesis(t))
    lemma = rules.identity(add([square(y(i)), hypothesis(x(i) - y(i) ** 2, [i], [i])]), x(i))
    fact = rules.discharge(multiply([total, total, hypothesis(t)]), lemma, [i])
    assert fact.degree == 5 and not fact.uses_denominator
    assert assumed(fact) == {Universal(t, ">="): (1, 5), Universal(x(i) - y(i) ** 2, ">=", (i,)): (2, 5)}


def test_two_fixed_indices_may_be_equal():
    apart = bracket(j, "!=", k)
    rest = sum_over(square(bracket(i, "!=", j) * bracket(i, "!=", k) * x(i)), [i])
    assert proves(rest, over([i], x(i) ** 2) - x(j) ** 2 - apart * x(k) ** 2)
    with refused("not the claim"):
        proves(rest, over([i], x(i) ** 2) - x(j) ** 2 - x(k) ** 2)


def test_a_moment_hypothesis_of_degree_six_is_summed():
    indices = [f"i{place}:n" for place in range(6)]
    pairings = {frozenset(frozenset(p[c : c + 2]) for c in (0, 2, 4)) for p in permutations(indices)}
    gaussian, weight = ZERO, ONE
    for (a, b), (c, d), (e, f) in pairings:
        gaussian += bracket(a, "==", b) * bracket(c, "==", d) * bracket(e, "==", f)
    moment = ONE
    for index in indices:
        moment, weight = moment * entry("X", ["s:N", index]), weight * x(index)
    nice = over(["s:N"], moment, "mean") - gaussian
    fact = sum_over(rules.equality(nice, weight, indices, indices), indices)
    sixth = over(["s:N"], over([i], entry("X", ["s:N", i]) * x(i)) ** 6, "mean")
    assert proves(fact, sixth - 15 * over([i], x(i) ** 2) ** 3, given(nice, "==", *indices))


def test_the_two_kernels_do_not_accept_each_others_steps():
    # The ordinary `ring` knows nothing of sums, and would take this one for 1.
    wrong = ordinary.ring(square(ONE), over([i], x(i)))
    with refused("rule ring"):
        proves(add([square(ZERO), add([wrong])]), over([i], x(i)))
    with refused("ordinary hypothesis"):
        sum_over(ordinary.hypothesis(x(i)), [i])
    with refused("not given"):
        plain.require_proof(plain.Statement(Relation(ONE, ">=", ZERO)), rules.identity(square(ONE), ONE))


@pytest.mark.parametrize(
    ("term", "abbreviations", "cause"),
    [
        (x(i) + y("i:m"), (), "runs to"),
        (x(i) + over(["i:m"], ONE), (), "runs to"),
        (x(i) + x("k:m"), (), "two shapes"),
        (x(i) + variable("x"), (), "two shapes"),
        (x(i) + variable("x_1"), (), "looks like an entry"),
        (x(i) + size("x_1"), (), "looks like an entry"),
        (x(i) + variable("n"), (), "names two"),
        (x(i) + variable("i"), (), "names two"),
        (t, (named("t", [], ONE),), "names two"),
        (t, (named("F", [], x(i)),), "one parameter"),
        (t, (named("F", [i, i], x(i)),), "one parameter"),
        (t, (ONE,), "one parameter"),
    ],
)
def test_a_statement_that_could_be_misread_is_refused(term, abbreviations, cause):
    with refused(cause):
        IndexedStatement(Relation(term, ">=", ZERO), (), abbreviations)


def test_a_strict_claim_is_refused():
    with refused("must use"):
        IndexedStatement(Relation(t**2, ">", ZERO))


def test_a_counterexample_is_explicit_arrays():
    claim = Relation(x(j) * over([i], x(i), "mean"), ">=", ONE)
    statement = IndexedStatement(claim, (given(x(i), ">", i), given(x(k) - 2)))
    sizes, values, point = {"n": 2}, {j: 1, k: 2}, {"x_1": fmpq(1, 2), "x_2": 2}
    require_counterexample(statement, sizes, values, point)
    require_counterexample(IndexedStatement(Relation(n, ">=", 2 * ONE)), {"n": 1}, {}, {})
    for wrong, cause in [
        (({"n": 0}, values, {}), "at least 1"),
        (({"n": fmpq(3, 2)}, values, point), "at least 1"),
        (({"n": 2, "m": 1}, values, point), "sizes must be exactly"),
        (({}, values, point), "sizes must be exactly"),
        (({"n": 2, "r": 1}, values, point), "sizes must be exactly"),
        ((sizes, {j: 1}, point), "free indices"),
        ((sizes, {j: 1, k: 2, "z:n": 1}, point), "free indices"),
        ((sizes, {j: 0, k: 2}, point), "outside its range"),
        ((sizes, {j: fmpq(3, 2), k: 2}, point), "outside its range"),
        ((sizes, {j: 1, k: 3}, point), "outside its range"),
        ((sizes, {j: 1, k: 1}, point), "breaks a hypothesis"),
        ((sizes, {j: 2, k: 2}, point), "claim holds"),
        ((sizes, values, point | {"x_1": 0}), "breaks a hypothesis"),
        ((sizes, values, point | {"x_3": 0}), "every entry"),
        ((sizes, values, {"x_2": 2}), "every entry"),
    ]:
        with refused(cause):
            require_counterexample(statement, *wrong)
    with pytest.raises(TooLarge):
        require_counterexample(statement, {"n": 10**30}, values, point)


def test_every_size_of_a_counterexample_is_at_least_one():
    with refused("at least 1"):
        require_counterexample(IndexedStatement(Relation(n * size("m"), ">=", ONE)), {"n": 1, "m": 0}, {}, {})


def test_every_assumption_must_be_given():
    both = add([hypothesis(x(i), [i], [j]), hypothesis(y(i), [i], [j])])
    with refused("not given"):
        proves(both, x(j) + y(j), given(x(k), ">=", k))


def test_substitution_keeps_every_quantifier_and_counts_degrees():
    fact = rules.substitute(hypothesis(x(i) * y(j), [i, j], [k, k]), [x(k)], [y(k) ** 3])
    assert assumed(fact) == {Universal(y(i) ** 3 * y(j), ">=", (i, j)): (1, 6)}


def test_a_lemma_no_dearer_than_its_hypothesis_leaves_the_degree():
    premise = multiply([hypothesis(t**3 - t**3), hypothesis(y(k))])
    fact = rules.discharge(premise, rules.identity(add([]), t**3 - t**3))
    assert fact.degree == 4 and assumed(fact) == {Universal(y(k), ">="): (1, 4)}


@pytest.mark.parametrize("other", ["j:m", "j:r"])
def test_each_index_letter_has_one_range(other):
    with refused("runs to"):
        IndexedStatement(Relation(x(i) + x(j) + y(other), ">=", ZERO))


def test_an_abbreviation_with_its_parameters_is_accepted():
    label = named("v", [i], x(i))
    assert IndexedStatement(Relation(label, ">=", ZERO), (), (label,)).free == [i]


def test_a_lemma_brings_all_its_assumptions_and_their_uses():
    lemma = multiply([hypothesis(t), hypothesis(t), hypothesis(y(k))])
    premise = add([multiply([hypothesis(lemma.polynomial), hypothesis(t)]), hypothesis(x(k))])
    assert assumed(rules.discharge(premise, lemma)) == {
        Universal(t, ">="): (3, 4),
        Universal(y(k), ">="): (1, 4),
        Universal(x(k), ">="): (1, 1),
    }


def test_a_hypothesis_on_sizes_is_used_in_degree_zero():
    fact = hypothesis(n - 2)
    for same in rules.substitute(fact), rules.discharge(fact, fact):
        assert assumed(same) == {Universal(n - 2, ">="): (1, 0)}


def test_degrees_after_substituting_splitting_and_dividing():
    assert rules.substitute(square(t), [t], [y(k) ** 3]).degree == 6
    assert rules.split(t, hypothesis(t), add([hypothesis(t), square(t - t)])).degree == 2
    strict = rules.divide_strict(t, hypothesis(x(k) * t), x(k))
    assert assumed(strict)[Universal(x(k), ">")] == (1, 2)


@pytest.mark.parametrize(
    ("terms", "abbreviations", "cause"),
    [
        ([x("k:m"), x(i)], (), "two shapes"),
        ([y("j:m"), x(j)], (), "runs to"),
        ([entry("x_1", [i]), variable("x_1_2")], (), "looks like an entry"),
        ([t, t], (named("F", [], t), named("G", [], x(i))), "one parameter"),
        ([t, t], (size("m") ** 2,), "one parameter"),
    ],
)
def test_a_fault_is_found_wherever_it_stands(terms, abbreviations, cause):
    for left, right in terms, terms[::-1]:
        with refused(cause):
            IndexedStatement(Relation(left, ">=", right), (), abbreviations)
