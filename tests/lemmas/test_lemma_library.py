"""Known values, the forms that input takes, bad input, and real sizes."""

import pickle
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sympy
from sympy import Rational

import sosproofs as sos
from sosproofs import lemmas

A = [[1, 0, 3], [0, 1, 4]]
u1, u2 = sympy.symbols("u_1 u_2")


def test_known_values():
    condition = lemmas.sigma_dictionary(A)
    assert condition.sigma == 2
    assert sympy.expand(condition.polynomial - (4 * u1 - 3 * u2) ** 2 / 25) == 0
    lower, upper = lemmas.moment_bounds(A, 4, 0.1)
    assert [side.subs({u1: 1, u2: 0}) for side in lower.claim.args] == [
        Rational(706, 625),
        Rational(841, 625),
    ]
    assert upper.constants == {"sigma": 2, "phi": Rational(1, 10), "tau": Rational(6, 5)}
    assert 3 * lemmas.correlation(A, 4, 8, 1).bound == Rational(1, 4)
    assert 3 * lemmas.correlation(A, 6, 8, 1, rho=0.7).bound == Rational(707, 1000)
    assert len(sympy.expand(lemmas.holder(3, 4, 3).polynomial).args) == 19


@pytest.mark.parametrize(
    "matrix",
    [
        np.array(A),
        np.array(A, dtype=np.float32),
        np.array(A, dtype=np.int8),
        np.array(A) * [1e300, -1e-300, 2.0**-1000],
        sympy.Matrix(A) / 7,
        sympy.Matrix(A) * sympy.diag(sympy.sqrt(2), 1, sympy.sqrt(3) / 5),
        pd.DataFrame(A),
        scipy.sparse.csr_array(A),
        [["1", 0, "3/5"], [0, Decimal("0.1"), Fraction(4, 5)]],
    ],
)
def test_every_form_of_a_matrix_gives_the_same_theorem(matrix):
    assert lemmas.sigma_dictionary(matrix).statement == lemmas.sigma_dictionary(A).statement


def test_a_float_matrix_is_taken_at_its_exact_value():
    floats = lemmas.sigma_dictionary([[0.1], [0.3]]).statement
    assert floats == lemmas.sigma_dictionary([[Fraction(0.1)], [Fraction(0.3)]]).statement
    assert floats == lemmas.sigma_dictionary(sympy.Matrix([0.1, 0.3])).statement
    assert floats != lemmas.sigma_dictionary([[1], [3]]).statement


def test_float_parameters_are_simple_fractions_or_the_printed_decimal():
    assert lemmas.moment_bounds(A, 4, 1 / 3).upper.phi == Rational(1, 3)
    assert lemmas.moment_bounds(A, np.int64(4), np.float32(0.1), "5/2").upper.tau == Rational(15, 8)
    assert lemmas.correlation(A, 4, 8, np.exp(-0.2)).theta == Rational(str(np.exp(-0.2)))


def test_sigma_is_decided_exactly_where_floats_cannot_tell():
    assert lemmas.sigma_dictionary([[1, 0, 0.6], [0, 1, 0.8]], 2)
    for matrix in (A, [[1, 0, 10**30 + 1], [0, 1, 7 * 10**29]]):
        assert sos.check(lemmas.sigma_dictionary(matrix, 2 - Rational(1, 10**80))).status == "refuted"


def test_a_zero_row_keeps_its_variable():
    lower, _ = lemmas.moment_bounds([[1, 1], [0, 0], [1, 2]], 4, 0.1)
    assert lower.variables == sympy.symbols("u_1:4")


def test_an_unknown_dictionary_shows_its_condition():
    v1, v2, r = sympy.symbols("v_1 v_2 r")
    condition = v1**2 + v2**2 <= Rational(3, 2) * r**2
    lower, upper = lemmas.moment_bounds(lemmas.UnknownDictionary(2), 4, 0.1, 1.5)
    assert (lower.given, upper.given, upper.tau) == ([], [condition], Rational(27, 40))
    lemma = lemmas.correlation(lemmas.UnknownDictionary(2), 4, 8, 1, 1.5)
    assert lemma.given == [sympy.Eq(r**2, 1), condition]


def test_lemma_8_takes_sums_of_squares():
    shifted = (sos.square("x - y") + 1).restate("x^2 - 2x*y + y^2 + 1")
    theorem = sos.check(lemmas.monomial([2, 1], [shifted, "3x^2 + y^4"]))
    assert (theorem.given, theorem.degree) == ([], 12)
    assert theorem.polynomial.subs({"x": 1, "y": 2}) == 2**3 + 19**3 - 2**2 * 19
    assert lemmas.monomial([2, 1], ["x^2", "y"]).given == [sympy.Symbol("y") >= 0]


def test_samples_that_are_the_whole_distribution_have_no_error():
    samples = list(product([0, 0, 1, -1], repeat=2))
    assert lemmas.sampling_error(np.eye(2), samples, 4, 0.5, scale=2).upper.eta == 0


@pytest.mark.parametrize(
    ("change", "monomial"),
    [({(4, 0): 2}, "x_1**4"), ({(0, 4): 0}, "x_2**4"), ({(1, 3): -1e-30}, "x_1*x_2**3"),
     ({(2, 2): 0.11}, "x_1**2*x_2**2"), ({(2, 2): -0.1}, "x_1**2*x_2**2")],
)  # fmt: skip
def test_niceness_names_the_offending_monomial(change, monomial):
    moments = lemmas.standard_moments(2, 4, 0.1)
    assert lemmas.niceness(moments, 4, 0.1)
    verdict = lemmas.niceness(moments | change, 4, 0.1)
    assert not verdict and str(verdict.monomial) == monomial
    with pytest.raises(ValueError, match=r"not \(4, 1/10\)-nice") as error:
        lemmas.moment_bounds(np.eye(2), 4, 0.1, moments=moments | change)
    assert monomial in str(error.value)


def test_standard_moments_give_the_default_statement():
    listed = lemmas.moment_bounds(A, 6, 0.2, moments=lemmas.standard_moments(3, 6, 0.2))
    assert listed.upper.statement == lemmas.moment_bounds(A, 6, 0.2).upper.statement


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lemmas.moment_bounds(A, 5, 0.1), "d must be an even integer"),
        (lambda: lemmas.holder(3, 3, 2), "d must be an even integer"),
        (lambda: lemmas.holder(3, 4, 0), "s must be an integer of at least 1"),
        (lambda: lemmas.holder(10**9, 4, 2), "m = .* passes the limit"),
        (lambda: lemmas.holder(3, 4, 9000), "degree.* passes the limit"),
        (lambda: lemmas.moment_bounds(A, 1000, 0.1), "d = 1000 passes the limit"),
        (lambda: lemmas.moment_bounds(A, 4, 0), "phi must satisfy 0 < phi <= 1"),
        (lambda: lemmas.moment_bounds(A, 4, 1.5), "phi must satisfy 0 < phi <= 1"),
        (lambda: lemmas.moment_bounds(A, 4, float("nan")), "phi must be a finite"),
        (lambda: lemmas.moment_bounds(A, 4, True), "phi must be a number"),
        (lambda: lemmas.moment_bounds(A, 4, 0.1, 1.5), r"sigma = 1.5 is too small.* at u = \["),
        (lambda: lemmas.moment_bounds(A, 4, 0.1, constant="loose"), "constant must be"),
        (lambda: lemmas.moment_bounds(A, 4, 0.1, moments={(4, 0): 1}), "2 coordinates, but A has 3"),
        (lambda: lemmas.moment_bounds(lemmas.UnknownDictionary(3), 4, 0.1), "sigma must be given"),
        (lambda: lemmas.moment_bounds(lemmas.UnknownDictionary(3), 4, 0.1, 0.5), "sigma must be at least 1"),
        (lambda: lemmas.sigma_dictionary([[1, 0], [2, 0]]), "column 2 of A is zero"),
        (lambda: lemmas.sigma_dictionary([[1, 0], [2]]), "A is ragged: row 2"),
        (lambda: lemmas.sigma_dictionary(np.array([[1, np.nan]])), "A in row 1, column 2 must be a finite"),
        (lambda: lemmas.sigma_dictionary([[np.inf]]), "A in row 1, column 1 must be a finite"),
        (lambda: lemmas.sigma_dictionary(sympy.Matrix([1, sympy.nan])), "A in row 2, column 1 must be"),
        (lambda: lemmas.sigma_dictionary([[1], [sympy.sqrt(2)]]), "A in row 2, column 1 must be"),
        (lambda: lemmas.sigma_dictionary([[1j]]), "A in row 1, column 1 must be"),
        (lambda: lemmas.sigma_dictionary([1, 2]), "A must be a matrix"),
        (lambda: lemmas.sigma_dictionary([[]]), "A must have at least one row and one column"),
        (lambda: lemmas.sigma_dictionary(A, float("inf")), "sigma must be a finite"),
        (lambda: lemmas.monomial([2, -1]), "exponent in alpha must be an integer of at least 0"),
        (lambda: lemmas.monomial([1.5]), "exponent in alpha"),
        (lambda: lemmas.monomial([]), "length of alpha"),
        (lambda: lemmas.monomial([1, 1], ["x^2"]), "w must have one entry for each"),
        (lambda: lemmas.correlation(A, 4, 7, 1), "k must be an even integer"),
        (lambda: lemmas.correlation(A, 6, 4, 1), "k must be an even integer of at least 6"),
        (lambda: lemmas.correlation(A, 4, 8, 0), "theta must be positive"),
        (lambda: lemmas.correlation(A, 6, 10, 1, route="holder"), "k must be a multiple of d − 2"),
        (lambda: lemmas.sampling_error(A, [[1, 2, 3]], 4, 0.1), "samples must be rows of length 2"),
        (lambda: lemmas.sampling_error(A, [[1, np.nan]], 4, 0.1), "samples in row 1, column 2"),
        (lambda: lemmas.code_moments([[1], [2]], 4, [0.5, 0.4]), "probabilities must .* sum to 1"),
    ],
)
def test_bad_input_names_the_parameter_and_the_condition(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_lemma_keeps_its_constants_through_pickling():
    upper = pickle.loads(pickle.dumps(lemmas.moment_bounds(A, 4, 0.1))).upper
    assert (upper.tau, upper.refined.weight) == (Rational(6, 5), Rational(7, 10))


def test_a_saved_lemma_does_not_check_with_a_better_constant(tmp_path):
    path = tmp_path / "upper.json"
    lemmas.moment_bounds(A, 4, 0.1).upper.save(path)
    path.write_text(path.read_text().replace("+ 6/5*", "+ 1/5*"))
    with pytest.raises(sos.InvalidProof, match="not the claim"):
        sos.check(path)


@pytest.mark.parametrize(
    ("build", "degree"),
    [
        (lambda B: lemmas.moment_bounds(B, 6, 0.05).upper, 6),
        (lambda B: lemmas.moment_bounds(B, 10, 0.05).upper, 10),
        (lambda B: lemmas.holder(40, 4, 16), 64),
        (lambda B: lemmas.correlation(B, 4, 64, 0.9), 64),
    ],
)
def test_real_sizes_check_from_a_small_file(build, degree, tmp_path):
    build(np.random.default_rng(0).normal(size=(20, 40))).save(tmp_path / "lemma.json")
    assert sos.check(tmp_path / "lemma.json").degree == degree
    assert (tmp_path / "lemma.json").stat().st_size < 10**6


def test_the_library_needs_no_solver():
    script = (
        "import sys, sosproofs; sosproofs.lemmas.correlation([[1, 2], [3, 5]], 4, 8, 1); "
        "sys.exit(bool({'picos', 'cvxopt', 'scs'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "build",
    [
        lambda: lemmas.sigma_dictionary(A),
        lambda: lemmas.moment_bounds(A, 4, 0.1).lower,
        lambda: lemmas.moment_bounds(A, 6, 0.1).upper,
        lambda: lemmas.moment_bounds(A, 4, 0.1).upper.refined,
        lambda: lemmas.empirical_bounds(A, [[1, 0], [1, 2], [0, -1]], 4, 0.1).upper,
        lambda: lemmas.am_gm(2, 1),
        lambda: lemmas.power_monotonicity(3),
        lambda: lemmas.cauchy_schwarz(3),
        lambda: lemmas.monomial([2, 1]),
        lambda: lemmas.monomial([1, 1, 1], weighted=True),
        lambda: lemmas.holder(3, 4, 2),
        lambda: lemmas.correlation(A, 4, 8, 1),
        lambda: lemmas.correlation(A, 4, 4, 1, route="holder"),
    ],
)
def test_the_search_finds_the_same_statement_unaided(build):
    lemma = build()
    found = sos.prove(sympy.expand(lemma.polynomial), given=lemma.given, degree=lemma.degree)
    assert found.status == "proved"
    assert found.restate(lemma.claim).degree <= lemma.degree
