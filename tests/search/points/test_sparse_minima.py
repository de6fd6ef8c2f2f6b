import numpy as np
import pytest
from flint import fmpq

from sosproofs.sdp import Deadline
from sosproofs.search.points.sparse_minima import value_at
from sosproofs.search.points.sparse_system import SparseSystem
from sosproofs.search.structured.question import Question
from sosproofs.syntax.reading import read_statement

N = 30
NORM = " + ".join(f"x{i}^2" for i in range(N))
TOTAL = " + ".join(f"x{i}" for i in range(N))
CYCLE = " + ".join(f"x{i}*x{(i + 1) % N}" for i in range(N))


def each(pattern, count=N):
    return [pattern.format(f"x{i}", f"x{i + 1}") for i in range(count)]


def explored(objective, given=(), starts=4):
    statement = read_statement(f"{objective} >= 0", given, {})
    minima = Question(statement.claim.polynomial, statement.given).minima
    minima.explore(starts, Deadline())
    return minima


def test_derivatives_and_single_changes_are_those_of_the_polynomials():
    # 3·x²·y + 2·z³ + 5, and x·z
    system = SparseSystem([{(0, 0, 1): fmpq(3), (2, 2, 2): fmpq(2), (): fmpq(5)}, {(0, 2): fmpq(1)}], 3)
    point, weights = np.array([2.0, -1.0, 3.0]), np.array([1.0, 10.0])
    assert system.values(point).tolist() == [47, 6]
    assert system.sizes(point).tolist() == [71, 6]
    assert system.jacobian(point).toarray().tolist() == [[-12, 12, 54], [3, 0, 2]]
    assert system.gradient(point, weights).tolist() == [18, 12, 74]
    assert system.hessian(point, weights).toarray().tolist() == [[-6, 12, 10], [12, 0, 0], [10, 0, 36]]
    assert system.changes(point, np.ones(3)).tolist() == [9, 24, -52]


@pytest.mark.parametrize(
    ("objective", "given", "least"),
    [
        (" + ".join(each("(7*{0} - 3)^2 + 50*({1} - {0})^4", N - 1)) + f" + (7*x{N - 1} - 3)^2", [], 0),
        (TOTAL, each("1/3 <= {0} <= 2"), 10),
        (f"-({TOTAL})", each("{0}*(1/2 - {0}) >= 0"), -15),
        (f"-({TOTAL})", each("{0}^3 == 4*{0}") + each("{0} <= 1"), 0),
        (NORM, [f"{TOTAL} == 1"], fmpq(1, N)),
        (TOTAL, [f"{NORM} <= 30000000"], -30_000),
        (TOTAL, [f"{NORM} == 3/1000"], fmpq(-3, 10)),
        (f"-({NORM})", [f"{TOTAL} == 1", *each("{0} >= 0")], -1),
    ],
    ids=["chain", "box", "product", "three values", "plane", "wide ball", "small sphere", "simplex"],
)
def test_a_rational_minimum_is_recognised(objective, given, least):
    points, value = explored(objective, given).rational_minimisers()
    assert points and value == least


def test_an_irrational_minimum_is_not_taken_for_a_rational_one():
    minima = explored(TOTAL, [f"{NORM} <= 1"])
    assert minima.best.value == pytest.approx(-(N**0.5))
    assert minima.rational_minimisers() == ([], None)


def test_no_single_change_of_sign_improves_a_minimum():
    minima = explored(CYCLE, each("{0}^2 == 1"))
    x = minima.best.point
    assert set(x) == {-1, 1} and (x * (np.roll(x, 1) + np.roll(x, -1)) <= 0).all()


@pytest.mark.parametrize(
    ("objective", "given", "level"),
    [
        (TOTAL, [f"{NORM} <= 1"], fmpq(-5477, 1000)),
        (TOTAL, [f"{NORM} == 1"], fmpq(-5477, 1000)),
        (f"{NORM} + x0^3", [], fmpq(-100)),
        (f"99/100*({NORM}) + {CYCLE}", [], fmpq(-1)),
    ],
    ids=["ball", "sphere", "unbounded", "form"],
)
def test_an_exact_point_is_found_below_a_level(objective, given, level):
    minima = explored(objective, given)
    points = filter(minima.is_feasible, minima.points_below(level, False, Deadline()))
    assert value_at(minima.f, next(points)) < level


@pytest.mark.parametrize(
    "moved",
    [lambda i: f"(x{i} - 20000)", lambda i: f"(10^({i % 7 - 3})*x{i})"],
    ids=["far from the origin", "unlike scales"],
)
def test_the_coordinates_do_not_matter(moved):
    chain = " + ".join(f"40*({moved(i)} - {moved(i - 1)}^2)^2 + (1 - {moved(i - 1)})^2" for i in range(1, 12))
    points, value = explored(f"{chain} + 3").rational_minimisers()
    assert points and value == 3


def test_a_huge_constant_costs_no_accuracy():
    best = explored(f"{TOTAL} + 10^15", [f"{NORM} <= 1"]).best
    assert float(best.height - 10**15) == pytest.approx(-(N**0.5)) and best.scale < 100


def test_discrete_variables_are_swapped_under_a_cardinality_constraint():
    weights = np.random.default_rng(0).integers(1, 20, N)
    repulsion = " + ".join(f"{w}*x{i}*x{(i + 1) % N}" for i, w in enumerate(weights))
    assert explored(repulsion, [*each("{0}^2 == {0}"), f"{TOTAL} == 14"], starts=1).best.value == 0
