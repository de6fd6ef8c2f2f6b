import copy
import pickle
from fractions import Fraction
from math import prod

import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import sosproofs as sos

x, y = sympy.symbols("x y")


def same(theorem, polynomial):
    return sympy.expand(sos.check(theorem).polynomial - polynomial) == 0


def test_operators_track_polynomial_degree_and_hypotheses():
    theorem = (2 * sos.square("x - y") + 0.25) * sos.assume(x <= 1) ** 3 / 3 + sos.assume("1 >= x")
    assert same(theorem, (2 * (x - y) ** 2 + sympy.S(1) / 4) * (1 - x) ** 3 / 3 + 1 - x)
    assert (theorem.degree, theorem.given, theorem.uses_denominator) == (5, [x <= 1], False)


@pytest.mark.parametrize("half", [0.5, np.float64(0.5), Fraction(1, 2), sympy.Rational(1, 2), "1/2"])
def test_any_number_scales_from_either_side(half):
    assert same(half * sos.square(x), x**2 / 2) and same(sos.square(x) * half, x**2 / 2)


def test_long_chains_are_flat_from_either_side():
    terms = [sos.square(sos.polynomial("x") - i) for i in range(1500)]
    left, right = sum(terms), terms[0]
    for term in terms[1:]:
        right = term + right
    for theorem in (left, right):
        assert len(theorem.fact.premises) == 1500
    assert len(sos.check(prod(terms[:300])).fact.premises) == 300


def test_a_chain_that_reuses_itself_stays_small():
    theorem = sos.square(x)
    for _ in range(300):
        theorem = theorem + theorem
        assert theorem.degree == 2
    assert same(theorem, 2**300 * x**2)


def test_nesting_past_the_limit_is_a_clear_error():
    theorem = factor = sos.assume(x)
    with pytest.raises(sos.TooLarge, match="nested deeper"):
        for _ in range(5000):
            theorem = theorem * factor + 1


def test_theorems_copy_and_pickle():
    theorem = sos.square(x) + sos.assume(y)
    for twin in (pickle.loads(pickle.dumps(theorem)), copy.deepcopy(theorem), copy.copy(theorem)):
        assert same(twin * twin, (x**2 + y) ** 2) and twin.given == [y >= 0]


def test_restating_checks_the_identity():
    assert str(sos.square(x - y).restate("2x*y <= x^2 + y^2").claim) == "2*x*y <= x**2 + y**2"
    with pytest.raises(sos.InvalidProof, match=r"coefficient of x\*y is -2 where -3"):
        sos.square(x - y).restate("3x*y <= x^2 + y^2")
    with pytest.raises(sos.InvalidProof, match="hypothesis that is not given"):
        sos.assume(x).restate(x >= 0, given=[y >= 0])


def test_cancellation_does_not_lower_the_degree():
    theorem = sos.square(x**2) + sos.assume(x**4 <= y)
    assert theorem.restate(y >= 0).degree == 4


def test_opaque_sums_are_not_expanded():
    S = sos.polynomial(" + ".join(f"v{i}" for i in range(40)))
    theorem, claim = sos.square(S**50 - 1), sos.at_most(2 * S**50, S**100 + 1)
    assert sos.check(theorem.restate(claim, opaque=S)).degree == 100
    with pytest.raises(sos.TooLarge):
        theorem.restate(claim)
    with pytest.raises(sos.InvalidProof, match="coefficient"):
        theorem.restate(sos.at_most(3 * S**50, S**100 + 1), opaque=S)
    assert sos.square(x + y).restate(x**2 + 2 * x * y + y**2, opaque=x + y)


def test_substitution_is_simultaneous_and_moves_the_hypotheses():
    theorem = (sos.assume(x >= y) * sos.square(x)).substitute({x: y**2, "y": x})
    assert same(theorem, (y**2 - x) * y**4)
    assert (theorem.given, theorem.degree) == ([y**2 >= x], 6)


def test_substituted_theorems_and_numbers_discharge_signs():
    product = sos.assume(x) * sos.assume(y)
    assert product.substitute(x=sos.square("t - 1"), y=3).given == []
    assert len(product.substitute(x=sos.square("t"), y=-3).given) == 1


def test_discharging_matches_by_expansion_and_costs_degree():
    lemma = (sos.square(x**2) + sos.assume(x**4 <= y - 1)).restate("y - 1")
    theorem = sos.check((sos.assume("(y + 1)/2 + y/2 >= 3/2") * sos.square(x)).using(lemma))
    assert (theorem.given, theorem.degree) == ([x**4 <= y - 1], 6)


def test_a_step_can_be_left_to_the_search():
    step = sos.prove("x*y <= 1/2", given="x^2 + y^2 <= 1")
    theorem = (sos.assume(2 * x * y <= 1) ** 3).using(2 * step)
    assert same(theorem, (1 - 2 * x * y) ** 3) and theorem.given == [x**2 + y**2 <= 1]
    assert same(step.substitute(y=x) + step, 1 - x**2 - x * y)
    with pytest.raises(ValueError, match="not proved, but refuted"):
        step + sos.prove("x >= 1")


def test_an_equality_takes_any_multiplier_and_is_never_discharged():
    theorem = sos.assume("x^2 == 0", times=-1)
    assert same(theorem, -(x**2)) and theorem.given == [sympy.Eq(x**2, 0)]
    with pytest.raises(sos.InvalidProof, match="cannot discharge an equality"):
        theorem.using(sos.square(x))


def test_sign_assumptions_are_visible_and_symbols_are_kept():
    t = sympy.Symbol("t", positive=True)
    theorem = sos.assume(t) + sos.square("t")
    assert theorem.variables == (t,) and "t > 0" in theorem.to_document()["given"]
    assert theorem.substitute({t: sos.square(x)}).given == []


def test_division_under_each_kind_of_evidence():
    multiple = sos.assume(x) * (sos.square(y) + 1)
    theorems = [multiple.divide(sos.square(y).restate(y**2 + 1 >= 1), x)]
    theorems += [
        (sos.assume(x) * sos.square(y)).divide(sos.square(y), x, point=p) for p in (None, {x: 1, y: 2})
    ]
    on_zeros = sos.assume("x*1 == 0")
    theorems.append(sos.square(x).divide(sos.assume(x), x, on_zeros=on_zeros))
    theorems.append(sos.assume("x^2 == 0", times=-1).divide(sos.square(0), x, power=1))
    for theorem in theorems:
        assert same(theorem, x) and (theorem + 1).uses_denominator
    assert [theorem.given for theorem in theorems] == [[x >= 0]] * 4 + [[sympy.Eq(x**2, 0)]]


@pytest.mark.parametrize("evidence", [{}, {"point": {x: 0, y: 1}}, {"on_zeros": sos.square(x)}, {"power": 1}])
def test_a_vanishing_denominator_proves_nothing(evidence):
    with pytest.raises(sos.InvalidProof):
        sos.assume("x*y == 0", times=y).divide(sos.square(y), x, **evidence)


def test_gram_and_evident():
    assert same(sos.gram([x, "y"], np.array([[1, -1], [-1, 2]])), x**2 - 2 * x * y + 2 * y**2)
    assert same(sos.evident("(x - y)^2*(x + 2y)^3 + 1", given=[x, y]), (x - y) ** 2 * (x + 2 * y) ** 3 + 1)


def test_outline_shows_the_steps():
    assert "x - y" in (sos.square("x - y") * sos.assume(x)).outline()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t - t, "cannot be subtracted"),
        (lambda t: -t, "cannot be subtracted or negated"),
        (lambda t: -2 * t, "nonnegative numbers"),
        (lambda t: t + -1, "nonnegative numbers"),
        (lambda t: t * y, "y is a polynomial, not a theorem"),
        (lambda t: t / 0, "zero"),
        (lambda t: t / t, "use .divide"),
        (lambda t: t**-1, "nonnegative integer"),
        (lambda t: t**0.5, "nonnegative integer"),
        (lambda t: t ** (10**9), "limit"),
        (lambda t: t.substitute(z=1), "z is not one of the theorem's variables"),
        (lambda t: t.substitute({x**2: 1}), "not one of the theorem's variables"),
        (lambda t: t.using(sos.square(y)), "none of the theorem's hypotheses"),
        (lambda t: t.using("x >= 0"), "expected a theorem"),
        (lambda t: t + sos.square(sympy.Symbol("x", real=True)), "two different symbols"),
        (lambda t: sos.assume("0 <= x <= 1"), "each link"),
        (lambda t: sos.assume(x >= 0, times=-1), "only an equality"),
        (lambda t: sos.assume(x == 1), "boolean"),
        (lambda t: sos.evident("x^2 - y^2"), "not evidently nonnegative"),
        (lambda t: sos.evident("x^3"), "x is not evidently nonnegative"),
        (lambda t: sos.gram([x, y], [[1, -4], [0, 1]]), "symmetric"),
        (lambda t: sos.gram([x, y], [[1, 2], [2, 1]]), "not positive semidefinite"),
        (lambda t: sos.gram([x, y], [[1]]), "2×2"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(sos.square(x)).degree  # noqa: B018


def _add(a, b):
    return a[0] + b[0], a[1] + b[1]


def _multiply(a, b):
    return a[0] * b[0], a[1] * b[1]


# Pairs of a theorem and its value at x = 2/3, y = −5.
leaves = st.one_of(
    st.integers(-3, 3).map(lambda c: (sos.square(x + c * y), (Fraction(2, 3) - 5 * c) ** 2)),
    st.integers(-3, 3).map(lambda c: (sos.assume(x * y >= c), Fraction(-10, 3) - c)),
)
proofs = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.builds(_add, parts, parts),
        st.builds(_multiply, parts, parts),
        st.builds(lambda a, k: (a[0] ** k, a[1] ** k), parts, st.integers(0, 3)),
        st.builds(lambda a, c: (a[0] * c, a[1] * c), parts, st.fractions(0, 3, max_denominator=4)),
        parts.map(lambda a: _add(a, _multiply(a, a))),
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(proofs)
def test_random_proofs_have_the_value_of_their_formula(proof):
    theorem, expected = proof
    assert sos.check(theorem).polynomial.xreplace({x: sympy.Rational(2, 3), y: sympy.S(-5)}) == expected
