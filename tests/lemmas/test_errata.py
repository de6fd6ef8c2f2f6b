"""Each correction to the lecture notes and the slides, by its witness. docs/errata.md lists them."""

from itertools import product
from math import exp, log, prod

import pytest
import sympy
from sympy import Rational

import sosproofs as sos
from sosproofs import lemmas

PHI = Rational(1, 10)
A = [[1, 0, 3], [0, 1, 4]]
x, y, u1, u2 = sympy.symbols("x y u_1 u_2")


def independent(marginal, count=2):
    """Points and probabilities for independent coordinates with this law."""
    points = list(product(marginal, repeat=count))
    return points, [prod(marginal[entry] for entry in point) for point in points]


def expectation(marginal):
    points, weights = independent(marginal)
    return sos.PseudoExpectation.from_points([x, y], points, 4, weights)


def gaussian_moment(k):
    return sympy.integrate(x**k * sympy.exp(-(x**2) / 2), (x, -sympy.oo, sympy.oo)) / sympy.sqrt(2 * sympy.pi)


SIGNED = {0: 1 - PHI, 1: PHI / 2, -1: PHI / 2}


def test_u_has_one_coordinate_for_each_row():
    assert len(lemmas.sigma_dictionary(A).variables) == 2 != len(A[0])


def test_sigma_only_bounds_the_norm():
    assert lemmas.sigma_dictionary(sympy.eye(2), 2)
    assert lemmas.sigma_dictionary(sympy.eye(2)).sigma == 1


def test_the_example_codes_need_independence():
    points, weights = independent(SIGNED)
    assert lemmas.niceness(lemmas.code_moments(points, 4, weights, normalize=True), 4, PHI)
    equal = lemmas.code_moments([(t, t) for t in SIGNED], 4, SIGNED.values(), normalize=True)
    assert equal[2, 2] == 1 and not lemmas.niceness(equal, 4, PHI)


def test_differences_leave_odd_moments_and_raise_phi():
    assert lemmas.code_moments([(s - t, s - t) for s, t in product([1, -1], repeat=2)], 4)[3, 1] == 8
    points, weights = independent(SIGNED, 4)
    moments = lemmas.code_moments([(a - b, c - d) for a, b, c, d in points], 4, weights, normalize=True)
    assert moments[2, 2] == 2 * PHI / (1 + 3 * PHI)


def test_noise_cannot_be_absorbed():
    points, weights = independent(SIGNED)
    noisy = [(a + t, b + t) for t in (Rational(1, 100), Rational(-1, 100)) for a, b in points]
    moments = lemmas.code_moments(noisy, 4, [weight / 2 for weight in weights * 2], normalize=True)
    assert lemmas.niceness(moments, 4, 1).exponents == (3, 1)


def test_nice_codes_can_be_almost_always_zero():
    points, weights = independent(SIGNED)
    keep = Rational(1, 2**50)
    rare = lemmas.code_moments([*points, (0, 0)], 4, [*(keep * w for w in weights), 1 - keep], normalize=True)
    assert rare == lemmas.standard_moments(2, 4, PHI)


def test_lemma_7_is_loose_and_the_sharp_constant_is_sharp():
    written, sharp = (lemmas.moment_bounds(A, 4, 0.05, constant=c).upper.tau for c in ("notes", "sharp"))
    assert (written, sharp) == (Rational(1024, 5), Rational(3, 5))
    lower, _ = lemmas.moment_bounds(sympy.eye(40), 4, PHI)
    excess = lower.polynomial.xreplace(dict.fromkeys(lower.variables, 1)) / 40**2
    assert excess / PHI == 3 * (1 - Rational(1, 40))


def test_sampling_does_not_cost_a_constant_factor():
    P = lemmas.moment_bounds(A, 4, PHI).lower.claim.rhs
    assert sos.prove(10**6 * (3 * u1 + 4 * u2) ** 4 >= P).status == "refuted"


def test_the_maximiser_is_not_a_column():
    F_4 = lemmas.moment_bounds([[1, 3], [0, 4]], 4, PHI).lower.claim.lhs
    assert (
        F_4.subs({u1: 1, u2: 0}) == F_4.subs({u1: Rational(3, 5), u2: Rational(4, 5)}) == Rational(706, 625)
    )
    assert F_4.subs({u1: 2, u2: 1}) / 25 == Rational(32, 25)


def test_gaussian_moments():
    assert (gaussian_moment(1), gaussian_moment(2)) == (0, 1)
    # A Bernoulli–Gaussian code has φ times these moments, so its fourth is three times its second.
    assert gaussian_moment(4) == 3


def test_the_ratio_must_exceed_the_root_of_m():
    assert next(t for t in range(100) if Rational(20, 19) ** (2 * t) > 40) == 36 == int(9.75 * log(40)) + 1


def test_deflation_needs_the_square():
    mirrored = sos.PseudoExpectation.from_points([u1, u2], [(-1, 0)], 4)
    assert mirrored.satisfies([sympy.Eq(u1**2 + u2**2, 1), u1 <= Rational(1, 2)])
    assert not mirrored.satisfies(u1**2 <= Rational(1, 2))


def test_halving_cycles_but_the_cycle_can_be_solved():
    first = (sos.assume(x) * sos.square(x - y) / 2).restate(x**2 * y <= (x**3 + x * y**2) / 2)
    second = (sos.assume(y) * sos.square(x - y) / 2).restate(x * y**2 <= (y**3 + x**2 * y) / 2)
    solved = (4 * first + 2 * second) / 3
    assert solved.restate(lemmas.monomial([2, 1], [x, y], weighted=True).claim).degree == 3


def test_the_written_epsilon_promises_more_than_one():
    delta, d, k, m = 1e-6, 4, 8, 3
    assert exp(-k * (delta + log(delta) / d + log(m) / d)) > 1
    column = sos.PseudoExpectation.from_points([u1, u2], [(1, 0)], k)
    assert column(lemmas.moment_bounds(A, d, PHI).lower.claim.lhs) >= exp(-delta * d)
    for atom in (u1, u2, (3 * u1 + 4 * u2) / 5):
        assert sos.prove(atom**k <= 1, given=sympy.Eq(u1**2 + u2**2, 1), degree=k)


def test_division_is_invalid_and_degree_k_is_enough():
    motzkin = x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1
    divided = sos.prove((x**2 + y**2) * motzkin, degree=8).divide(sos.evident(x**2 + y**2), motzkin)
    witness = sos.prove(motzkin, degree=8).pseudo_expectation
    assert witness((x**2 + y**2) * motzkin) >= 0 > witness(motzkin)
    with pytest.raises(ValueError, match="denominator"):
        witness.apply(divided)
    assert [lemmas.correlation(A, 4, 8, 1, route=route).degree for route in ("direct", "holder")] == [8, 16]


def test_the_cumulant_formula_needs_centred_codes():
    def gap(E):
        return E((x + y) ** 4) - 3 * E((x + y) ** 2) ** 2 - 2 * (E(x**4) - 3 * E(x**2) ** 2)

    assert gap(expectation(SIGNED)) == 0 != gap(expectation({0: 1 - PHI, 1: PHI}))


def test_sparsity_is_the_expected_support_size():
    E = expectation({0: 1 - PHI, 1: PHI})
    assert E(x + y) == 2 * PHI != E(x)


def test_the_error_needs_a_factor_three():
    lower, _ = lemmas.moment_bounds(sympy.eye(2), 4, PHI)
    assert lower.polynomial.subs({u1: 1, u2: 1}) / 4 == 3 * PHI / 2


def test_symmetric_codes_have_equal_even_moments_and_no_third():
    E = expectation(SIGNED)
    assert E(x**4) == E(x**2)
    assert [E(x**i * y ** (3 - i)) for i in range(4)] == [0] * 4
