from fractions import Fraction

import numpy as np
import pytest
import sympy
from sympy import Rational

import sosproofs as sos
from sosproofs import PseudoExpectation

x, y = sympy.symbols("x y")
CIRCLE = [(1, 0), (0, -1), (Fraction(3, 5), Fraction(4, 5))]


@pytest.fixture(params=["exact", "numerical"])
def E(request):
    points = CIRCLE if request.param == "exact" else np.array(CIRCLE, dtype=float)
    return PseudoExpectation.from_points([x, y], points, 4, weights=[2, 1, 1])


def test_evaluation(E):
    assert E("x*y + 1") == (Rational(28, 25) if E.exact else pytest.approx(1.12))
    assert isinstance(E(x), Rational if E.exact else float)
    assert E.moment_matrix().shape == (6, 6)
    assert E.moment_matrix([x, y])[0, 1] == E(x * y)
    assert E("x^5 - x^5 + 1") == 1
    with pytest.raises(ValueError, match="has degree 5, but the pseudo-expectation has degree 4"):
        E(x**5)
    with pytest.raises(ValueError, match="z is not one of"):
        E("z")


def test_constraints(E):
    assert E.satisfies() and E.satisfies(["x^2 + y^2 == 1", "0 <= x <= 1", "x^7 >= 100"])
    # Both hold on average, but not on multiples.
    assert E.violation("y >= -1/2") == "it breaks y >= -1/2"
    assert E.violation("x == 13/20") == "it breaks x == 13/20"


@pytest.mark.parametrize("kind", [int, float])
def test_products_of_constraints_count(kind):
    moments = {(0, 0): 1, (1, 0): 0, (2, 0): 1, (0, 2): 1, (1, 1): -1}
    E = PseudoExpectation(["x", "y"], {key: kind(value) for key, value in moments.items()}, 2)
    assert E.satisfies(x) and E.satisfies(y)
    assert "product" in E.violation([x, y])


@pytest.mark.parametrize("kind", [int, float])
def test_invalid_functionals_are_told_apart(kind):
    assert PseudoExpectation([x], {(0,): kind(2)}, 2).violation().startswith("it maps 1 to 2")
    negative = PseudoExpectation([x, y], {(0, 0): kind(1), (2, 0): kind(-1), (0, 2): kind(10**12)}, 2)
    assert negative.violation() == "it is negative on a square"
    with pytest.raises(ValueError, match="negative on a square"):
        negative.apply(sos.square(x))


def test_reweighing_matches_the_reweighted_points(E):
    weights = [w * (a + 2 * b) ** 2 for w, (a, b) in zip([2, 1, 1], CIRCLE)]
    expected = PseudoExpectation.from_points([x, y], CIRCLE, 2, weights)
    for weight in ((x + 2 * y) ** 2, sos.square("x + 2y")):
        reweighed = E.reweigh(weight)
        assert (reweighed.degree, reweighed.exact) == (2, E.exact)
        assert float(reweighed(x * y + y)) == pytest.approx(float(expected(x * y + y)))
        assert reweighed.satisfies("x^2 + y^2 == 1")
    assert E.reweigh(sos.assume(x)).degree == 3


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        (x, "sum of squares"),
        (x**6, "degree 6"),
        ((x**2 + y**2 - 1) ** 2, "positive"),
        (sos.assume(y), "breaks"),
    ],
)
def test_bad_weights(E, weight, message):
    with pytest.raises(ValueError, match=message):
        E.reweigh(weight)


def test_a_numerical_functional_takes_computed_floats():
    E = PseudoExpectation.from_points([x, y], np.array(CIRCLE, dtype=float), 6)
    a, b = np.random.default_rng(0).normal(size=2)
    W = (a * x + b * y) * (b * x - y)
    assert E.reweigh(W**2)(x) == pytest.approx(E(W**2 * x) / E(W**2))
    assert E.satisfies((a * x) ** 2 <= a * a)


def test_applying_a_theorem(E):
    lemma = sos.lemmas.correlation([[1, 0, 3], [0, 1, 4]], 4, 4, 1).substitute(u_1=x, u_2=y)
    assert E.apply(lemma) == 0
    assert E.apply(sos.square(x - y) * sos.assume(x)) == E(x * (x - y) ** 2) > 0
    with pytest.raises(ValueError, match="degree 6, too high for a pseudo-expectation of degree 4"):
        E.apply((sos.square(x**3) + sos.assume(x**6 <= 1 + y)).restate(1 + y))
    with pytest.raises(ValueError, match="used a denominator"):
        E.apply((sos.assume(x) * sos.square(y)).divide(sos.square(y), x))
    with pytest.raises(ValueError, match="breaks y >= 0"):
        E.apply(sos.assume(y))


def test_a_witness_can_be_called_on_a_claim_above_its_degree(tmp_path):
    sos.prove("x^4 + y^4 >= 0", degree=2).save(tmp_path / "witness.json")
    result = sos.check(tmp_path / "witness.json")
    assert result.pseudo_expectation(result.polynomial) < 0
    with pytest.raises(ValueError, match="degree 6"):
        result.pseudo_expectation(x**6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PseudoExpectation([x, x], {}, 2), "twice"),
        (lambda: PseudoExpectation([x], {(0, 0): 1}, 2), "tuple of 1 exponents"),
        (lambda: PseudoExpectation([x], {(0,): float("nan")}, 2), "finite"),
        (lambda: PseudoExpectation([x], {(0,): 1}, -2), "degree"),
        (lambda: PseudoExpectation.from_points([x, y], [(1,)], 2), "2 coordinates"),
        (lambda: PseudoExpectation.from_points([x], [(1,), (2,)], 2, [2, -1]), "nonnegative"),
        (lambda: PseudoExpectation.from_points(sympy.symbols("v:20"), [[1] * 20], 64), "limit"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_gaussian_samples_share_the_mean_and_a_singular_covariance():
    points = np.array([[0, 1, 1], [2, 3, 5], [4, -1, 3]])
    E = sos.PseudoExpectation.from_points(["x", "y", "z"], points, degree=2)
    assert E.mean() == pytest.approx(points.mean(axis=0))
    assert E.covariance() == pytest.approx(np.cov(points.T, bias=True))
    samples = E.sample_gaussian(20_000, random_state=0)
    assert samples.mean(axis=0) == pytest.approx(E.mean(), abs=0.1)
    assert np.cov(samples.T) == pytest.approx(E.covariance(), abs=0.15)
    assert samples @ [1, 1, -1] == pytest.approx(0, abs=1e-6)
    assert np.array_equal(E.sample_gaussian(3, random_state=0), samples[:3])


def test_no_gaussian_without_a_covariance():
    with pytest.raises(ValueError, match="needs degree 2"):
        sos.PseudoExpectation(["x"], {(0,): 1}, 1).sample_gaussian(1)
    with pytest.raises(ValueError, match="not positive semidefinite"):
        sos.PseudoExpectation(["x"], {(0,): 1, (2,): -1}, 2).sample_gaussian(1)
