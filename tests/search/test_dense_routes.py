"""Problems with one large block, whose routes are taken here at far smaller sizes than usual."""

import pickle
from fractions import Fraction
from itertools import combinations, combinations_with_replacement, islice, product

import numpy as np
import pytest
from flint import fmpq

import sosproofs as sos
from sosproofs.kernel.sparse import expand_sparse
from sosproofs.sdp import Deadline
from sosproofs.search.structured import dense
from sosproofs.search.structured.dense import dense_form, dense_polynomial, on_ellipsoids
from sosproofs.search.structured.question import Question
from sosproofs.syntax.reading import read_objective

TIMEOUT = 600
pytestmark = pytest.mark.usefixtures("unhurried_exacting")


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(dense, "_is_large", lambda *_: True)


def text(terms, name="x{}".format):
    return " + ".join("*".join([f"({value})", *map(name, monomial)]) for monomial, value in terms.items())


def random_terms(monomials, seed=0):
    random = np.random.default_rng(seed)
    return {monomial: int(random.integers(-9, 10)) for monomial in monomials}


def quadratic(count, seed=0):
    pairs = combinations_with_replacement(range(count), 2)
    return random_terms([*pairs, *combinations(range(count), 1)], seed)


def quartic(count):
    return random_terms(combinations_with_replacement(range(count), 4))


def each(pattern, count):
    return [pattern.replace("#", str(index)) for index in range(count)]


def norm(count):
    return "(" + " + ".join(each("x#^2", count)) + ")"


def cut(edges):
    return " + ".join(f"(1 - x{i}*x{j})/2" for i, j in edges)


def graph(count, seed=0):
    random = np.random.default_rng(seed)
    return [edge for edge in combinations(range(count), 2) if random.random() < 0.5]


def bounds(route, objective, given=(), degree=None, goal=None):
    expression, sentence = read_objective(objective, given, {})
    return route(Question(expression, sentence.plain.given, degree, goal), Deadline(TIMEOUT))


def found(*arguments, **options):
    return list(bounds(*arguments, **options))


def test_the_low_rank_bound_is_that_of_the_interior_point_solver():
    objective, cube = text(quadratic(16)), each("x#^2 == x#", 16)
    bound, other = (sos.lower_bound(objective, cube, 2, TIMEOUT, solver) for solver in (None, "cvxopt"))
    assert float(bound.value) == pytest.approx(float(other.value), rel=1e-6)
    assert sos.check(bound).status == "proved" and bound.theorem.degree == 2
    assert set(map(float, bound.minimizers[0].values())) <= {0, 1}
    assert 0 < bound.gap < 0.2 * abs(bound.value)
    E = pickle.loads(pickle.dumps(bound.pseudo_expectation))
    assert E.satisfies(cube) and E(objective) == pytest.approx(float(bound.value), rel=1e-6)


def test_gaussian_draws_round_to_cuts_near_the_bound():
    edges = graph(50)
    bound = sos.upper_bound(cut(edges), each("x#^2 == 1", 50), 2, TIMEOUT)
    signs, (i, j) = np.sign(bound.pseudo_expectation.sample_gaussian(200, 0)), np.array(edges).T
    assert not bound.pseudo_expectation.mean().any()
    assert 0.878 * bound.value < (signs[:, i] != signs[:, j]).sum(axis=1).mean() < bound.value - bound.gap


def test_a_tight_quadratic_relaxation_gives_the_optimum_in_each_component():
    edges = [(i, j) for i, j in graph(30) if (i - j) % 2 and (i < 14) == (j < 14)]
    (best,) = found(on_ellipsoids, f"-({cut(edges)})", each("x#^2 == 1", 30))
    assert best.value == -len(edges) and best.is_final


@pytest.mark.parametrize(
    "pattern, image",
    [("(y# - 1)*(y# - 4) == 0", "((2*y{} - 5)/3)"), ("1000*y#^2 == 1/1000", "(1000*y{})")],
)
def test_the_two_values_do_not_matter(pattern, image):
    terms = random_terms([*graph(16), *combinations(range(16), 1)])
    (usual,) = found(on_ellipsoids, text(terms), each("x#^2 == 1", 16), 2)
    (moved,) = found(on_ellipsoids, text(terms, image.format), each(pattern, 16), 2)
    assert float(moved.value) == pytest.approx(float(usual.value), rel=1e-6)


def test_a_quadratic_on_an_ellipsoid_is_bounded_by_an_eigenvalue():
    count, terms = 16, random_terms(combinations_with_replacement(range(16), 2))
    weights, matrix = np.arange(1, count + 1), np.zeros((count, count))
    for (i, j), value in terms.items():
        matrix[i, j] = value / np.sqrt(weights[i] * weights[j])
    ellipsoid = text({(i, i): weight for i, weight in enumerate(weights)}) + " < 3"
    bound = sos.lower_bound(text(terms), ellipsoid, timeout=TIMEOUT)
    assert float(bound.value) == pytest.approx(1.5 * np.linalg.eigvalsh(matrix + matrix.T)[0], rel=1e-6)


def test_degree_four_finds_the_largest_cut_where_degree_two_does_not():
    edges, cube = graph(12), each("x#^2 == 1", 12)
    signs, (i, j) = np.array(list(product([0, 1], repeat=12))), np.array(edges).T
    largest = int((signs[:, i] != signs[:, j]).sum(axis=1).max())
    shor, best = found(on_ellipsoids, f"-({cut(edges)})", cube)
    assert float(shor.value) < -largest - 0.1 and best.value == -largest and best.fact.degree == 4
    bound = sos.upper_bound(cut(edges), cube, timeout=TIMEOUT)
    assert bound.value == largest and bound.attained
    assert bound.pseudo_expectation.degree == 4 and bound.pseudo_expectation.satisfies(cube)


def test_products_of_ends_improve_the_bound_on_a_box_however_it_is_written():
    objective, ends, products = (
        text(quadratic(10)),
        each("-1 <= x# <= 2", 10),
        each("(1 + x#)*(2 - x#) >= 0", 10),
    )
    bound = sos.lower_bound(objective, ends, 2, TIMEOUT)
    assert bound.theorem.degree == 2
    assert (E := bound.pseudo_expectation).satisfies(ends)
    assert E(objective) == pytest.approx(float(bound.value), rel=1e-4)
    shor, derived = islice(bounds(on_ellipsoids, objective, products), 2)
    assert float(derived.value) == pytest.approx(float(bound.value), rel=1e-4)
    assert float(shor.value) < 1.01 * float(bound.value)


def test_other_hypotheses_are_used_too():
    objective, cube = f"-({cut(combinations(range(9), 2))})", each("x#^2 == 1", 9)
    alone, held = islice(bounds(on_ellipsoids, objective, [*cube, " + ".join(each("x#", 9)) + " == 5"]), 2)
    assert float(alone.value) == pytest.approx(-(9**2) / 4) and not alone.is_final
    assert float(held.value) == pytest.approx(-7 * 2, rel=1e-3)


def test_coefficients_beyond_floats_are_left_to_the_general_search():
    assert not found(on_ellipsoids, f"10^400*({text(quadratic(8))})", each("x#^2 == 1", 8), 2)


def test_a_degree_past_the_limits_gives_the_bound_of_a_lower_one_and_says_so():
    rising = bounds(on_ellipsoids, f"-({cut(graph(46))})", each("x#^2 == 1", 46), 4)
    assert next(rising).fact.degree == 2
    with pytest.raises(sos.TooLarge, match="order 1,036"):
        next(rising)


def test_the_best_constant_on_a_sphere_or_a_ball_of_any_radius():
    form, sphere = text(quartic(8)), f"{norm(8)} == 1"
    bound = sos.lower_bound(form, sphere, timeout=TIMEOUT)
    assert sos.check(bound).status == "proved" and bound.gap < 1e-5
    E = bound.pseudo_expectation
    assert E.satisfies(sphere) and E(form) == pytest.approx(float(bound.value), rel=1e-4)
    (on_ball,) = found(on_ellipsoids, f"{form} + 10^12", f"{norm(8)} <= 3", 4)
    assert float(on_ball.value - 10**12) == pytest.approx(9 * float(bound.value), rel=1e-5)


def test_a_dense_quartic_is_proved_up_to_its_best_constant_and_no_further():
    form = text(quartic(8))
    (best,) = found(on_ellipsoids, form, f"{norm(8)} == 1", 4)
    weight = -Fraction(str(best.value))
    for claim in (
        f"{form} + 60*{norm(8)}^2 + x0^3 - x1 + 50",
        f"{form} + {weight + Fraction(1, 50)}*{norm(8)}^2",
    ):
        (proof,) = found(dense_form, claim, goal=fmpq(0))
        assert proof.value == 0 and not proof.fact.hypotheses
    assert sos.prove(f"{form} + 60*{norm(8)}^2 >= 0", timeout=TIMEOUT).status == "proved"
    assert not found(dense_form, f"{form} + {weight - Fraction(1, 50)}*{norm(8)}^2", goal=fmpq(0))


@pytest.mark.parametrize(
    "given",
    [each("x#^2 == 1", 15), each("x#^2 >= 1", 16), each("x#^2 == -1", 16), each("1 <= x# <= 0", 16), []],
)
def test_nothing_is_found_unless_every_variable_is_bounded(given):
    assert not found(on_ellipsoids, text(dict.fromkeys(zip(range(15), range(1, 16)), 1)), given, 2)


@pytest.mark.parametrize("total", ["== 1", "<= 1"])
def test_a_simplex_bounds_its_variables(total):
    path, simplex = "-x0*x1 - x1*x2 - x2*x3", [*each("2*x# >= 0", 4), f"x0 + x1 + x2 + x3 {total}"]
    *_, best = found(on_ellipsoids, path, simplex, 2)
    assert float(best.value) == pytest.approx(-1 / 4, rel=1e-3)
    assert expand_sparse([best.fact.polynomial - sos.polynomial(path) + best.value], each("x#", 4)) == [{}]


@pytest.mark.parametrize("name", ["x{}", "(x{} - 3000)"])
def test_a_dense_quartic_with_lower_terms_is_bounded_next_to_its_minimum(name):
    terms = random_terms(m for size in (1, 2, 3, 4) for m in combinations_with_replacement(range(5), size))
    squares = " + ".join(f"{name.format(i)}^2" for i in range(5))
    expression, _ = read_objective(f"{text(terms, name.format)} + 15*({squares})^2", [], {})
    (best,) = dense_polynomial(question := Question(expression, ()), Deadline(TIMEOUT))
    assert 0 < float(question.minima.best.height - best.value) < 1e-4
    assert expand_sparse([best.fact.polynomial - expression + best.value], question.names) == [{}]


def test_a_rational_minimum_of_a_dense_quartic_is_exact():
    name = "(x{0} - {0}/2)".format
    squares = " + ".join(f"{name(i)}^2" for i in range(4))
    claim = f"{text(quartic(4), name)} + 20*({squares})^2 + {squares} + 7/3"
    (best,) = found(dense_polynomial, claim)
    assert best.value == fmpq(7, 3)
    assert expand_sparse([best.fact.polynomial - sos.polynomial(claim) + best.value], each("x#", 4)) == [{}]


def test_a_dense_quartic_that_is_unbounded_has_no_bound():
    assert not found(
        dense_polynomial,
        f"{text(quartic(5))} + 10*({text(dict.fromkeys([(i,) * 4 for i in range(5)], 1))}) - 99*x0^3*x1 + x2",
    )


def test_a_bound_over_many_discrete_variables_needs_no_descent_first(monkeypatch):
    monkeypatch.setattr("sosproofs.search.bounds.polynomials.MAX_GENERAL_VARIABLES", 0)
    assert sos.lower_bound("x*y", ["x^2 == 1", "y^2 == 1"]).value == -1
