"""The lemmas for every size say what the notes say, under hypotheses that real data meets."""

import pickle
import runpy
from fractions import Fraction
from itertools import product
from math import prod
from pathlib import Path

import pytest
import sympy
from flint import fmpq

import sosproofs as sos
from sosproofs import lemmas
from sosproofs.kernel.expression import constant, evaluate
from sosproofs.kernel.indexed.instances import Instance

chain = runpy.run_path(str(Path(__file__).parents[2] / "proofs" / "rebuild.py"))["chain"]

PHI = Fraction(1, 10)
A = [[1, 0, Fraction(3, 5)], [0, 1, Fraction(4, 5)]]
C = [[Fraction(4, 5), 0], [Fraction(-3, 5), 0]]


def standard_codes(m):
    """Codes in {0, ±1} whose weights are probabilities over φ, which gives the standard codes' moments."""
    codes = list(product([0, 1, -1], repeat=m))
    return codes, [prod(PHI / 2 if x else 1 - PHI for x in code) / PHI for code in codes]


def planted(codes, weights, **numbers):
    """Sums written out for the dictionary A at u = (1, 0), and these codes."""
    arrays = {"A": A, "C": C, "u": [1, 0], "v": A[0], "x": codes, "w": weights, "sigma": 2, "phi": PHI}

    def entries(array, place):
        value = (arrays | numbers)[array[0]]
        for index in place:
            value = value[index - 1]
        return constant(fmpq(*Fraction(value).as_integer_ratio()))

    return Instance({"n": 2, "m": len(codes[0]), "N": len(codes)}, entries)


def is_met(theorem, instance):
    return all(relation.holds_at({}) for relation in instance.hypotheses(theorem.general, {}))


def sides(theorem, instance):
    claim = instance.relation(theorem.general.claim, {})
    return evaluate(claim.left, {}), evaluate(claim.right, {})


def test_lemma_7_has_the_values_of_the_notes_example():
    lower, upper = lemmas.moment_bounds(None, 4)
    instance = planted(*standard_codes(3))
    assert (lower.claim, upper.claim) == ("F4 <= P", "P <= F4 + tau*U^2")
    assert is_met(lower, instance) and is_met(upper, instance)
    assert sides(lower, instance) == (fmpq(706, 625), fmpq(841, 625))
    assert sides(upper, instance)[1] == fmpq(706, 625) + fmpq(6, 5)
    assert sides(upper.refined, instance)[1] == fmpq(7, 10) * fmpq(706, 625) + fmpq(6, 5)


@pytest.mark.parametrize(
    ("d", "codes", "weights", "phi"),
    [
        (4, *standard_codes(2), PHI),
        (4, *standard_codes(2), PHI / 2),
        (4, [(1, 1)], [1], 1),
        (4, [(1, 1), (1, -1)], [Fraction(1, 2)] * 2, 1),
        (4, [(1, 0), (0, 1)], [1, 2], 1),
        (4, [(1, 1, 1, 1), (1, 1, -1, -1), (1, -1, 1, -1), (1, -1, -1, 1)], [Fraction(1, 4)] * 4, 1),
        (6, *standard_codes(2), PHI),
        (6, *standard_codes(2), PHI / 2),
        # Of the non-squares, only x_1³x_2³ has a moment.
        (6, [(1, 2), (2, 1), (1, -1)], [Fraction(1, 99), Fraction(1, 99), Fraction(34, 99)], 1),
    ],
)
def test_the_hypotheses_on_the_codes_are_niceness(d, codes, weights, phi):
    total = sum(weights)
    moments = lemmas.code_moments(codes, d, [weight / Fraction(total) for weight in weights])
    nice = lemmas.niceness({key: total * value for key, value in moments.items()}, d, phi)
    instance = planted(codes, weights, phi=phi, v=[0] * 4)
    assert is_met(lemmas.moment_bounds(None, d).upper, instance) == bool(nice)


@pytest.mark.parametrize(("d", "k"), [(4, 8), (6, 12)])
@pytest.mark.parametrize("route", ["direct", "holder"])
def test_the_chain_applies_to_a_real_dictionary_and_replays(d, k, route):
    theorem = chain(d, k, route)
    assert "F2 <= sigma*U" not in theorem.given and not theorem.uses_denominator
    # Two atoms keep the 6-fold sums short.
    numbers = {"theta": Fraction(1, 4), "rho": Fraction(1, 2), "phi": 0, "A": [[1, 0], [0, 1]]}
    codes = [(1, 0), (0, 1)], [1, 1]
    assert is_met(theorem, planted(*codes, **numbers, C=[[1, 0], [0, 1]]))
    assert not is_met(theorem, planted(*codes, **numbers, C=[[1, 0], [0, 0]]))
    if d == 4:
        assert is_met(theorem, planted(*standard_codes(3), theta=Fraction(1, 8), rho=Fraction(1, 2)))
    assert sos.check(theorem.at(n=1, m=2, N=1)).degree <= theorem.degree


@pytest.mark.parametrize(("d", "k", "route"), [(4, 8, "direct"), (6, 8, "direct"), (6, 8, "holder")])
def test_lemma_9_has_the_constants_of_one_size(d, k, route):
    one = lemmas.correlation(lemmas.UnknownDictionary(3), d, k, "9/10", 2, route=route)
    numerical = lemmas.correlation(None, d, k, "9/10", 2, route=route)
    symbolic = lemmas.correlation(None, d, k, route=route)
    assert numerical.bound.subs("m", 3) == symbolic.bound.subs(one.constants | {"m": 3}) == one.bound
    instance = planted(*standard_codes(3), **{name: str(value) for name, value in one.constants.items()})
    for theorem in numerical, symbolic:
        assert is_met(theorem, instance) and theorem.at(n=1, m=2)
    assert sides(numerical, instance) == sides(symbolic, instance)


@pytest.mark.parametrize(("d", "s"), [(4, 1), (4, 7), (6, 4)])
def test_an_instance_of_holder_is_the_lemma_of_that_size(d, s):
    instance, one = lemmas.holder(None, d, s).at(m=3), lemmas.holder(3, d, s)
    assert sympy.expand(instance.polynomial - one.polynomial) == 0
    assert instance.degree == one.degree and instance.given == []


def test_long_powers_stay_short_and_unexpanded(tmp_path):
    lemmas.holder(None, 4, 64).save(path := tmp_path / "holder.json")
    assert sos.check(path).degree == 256 and path.stat().st_size < 200_000
    assert lemmas.holder(None, 4, 32).at(m=8).degree == 128


def test_cauchy_schwarz():
    assert lemmas.cauchy_schwarz(None).at(n=3).restate(lemmas.cauchy_schwarz(3).claim)


def test_constants_may_be_numbers_and_survive_pickling():
    phi, sigma = sympy.symbols("phi sigma")
    upper = pickle.loads(pickle.dumps(lemmas.moment_bounds(None, 4, phi, "σ").upper))
    assert upper.tau == 3 * phi * sigma**2 and upper.refined.weight == 1 - 3 * phi
    notes = lemmas.moment_bounds(None, 4, constant="notes").upper
    assert notes.tau == 256 * phi * sigma**4 and "sigma >= 1" in notes.given
    upper = lemmas.moment_bounds(None, 4, 0.1, "3/2", constant="notes").upper
    assert upper.tau == sympy.Rational(648, 5) and upper.names == ("u", "v", "w", "x")
    assert upper.using(lemmas.sigma_dictionary(None, 1.5)).at(n=1, m=2, N=2)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lemmas.moment_bounds(None, 4, moments={(4,): 1}), "one size"),
        (lambda: lemmas.moment_bounds(None, 4, 2), "phi must"),
        (lambda: lemmas.moment_bounds(None, 10), "limit of 8"),
        (lambda: lemmas.moment_bounds(A, 4), "phi must"),
        (lambda: lemmas.sigma_dictionary(None, sympy.Symbol("U")), "substitute it"),
        (lambda: lemmas.correlation(None, 4, 8, sigma=0.5), "at least 1"),
        (lambda: lemmas.correlation(A, 4, 8), "theta must"),
        (lambda: lemmas.holder(None, 4, 5_000), "limit"),
        (lambda: lemmas.sampling_error(None, [[1, 0]], 4, 0.1), "A must"),
    ],
)
def test_bad_parameters_are_named(call, cause):
    with pytest.raises((ValueError, sos.TooLarge), match=cause):
        call()
