"""Bounds and proofs for polynomials with few terms, through the public calls."""

import random

import pytest
import sympy

import sosproofs as sos
from sosproofs.kernel.errors import TooLarge
from sosproofs.relaxation.sparse.blocks import chordal_cliques, splits
from sosproofs.search.structured import sparse_levels

TIMEOUT = 600
pytestmark = pytest.mark.usefixtures("unhurried_exacting")
MANY = 24


@pytest.fixture(autouse=True)
def solved(monkeypatch):
    """The orders of the blocks of each relaxation that the route solves."""
    seen, solve = [], sparse_levels.solve_many_blocks

    def recording(program, *rest):
        seen.append(program.orders)
        return solve(program, *rest)

    monkeypatch.setattr(sparse_levels, "solve_many_blocks", recording)
    return seen


def chain(link, count, step=1, reach=1):
    """The sum of the link over the runs a, b, c, d of variables, multiplied out."""
    letters, names = sympy.symbols("a b c d"), sympy.symbols(f"x:{count + 3}")
    expanded = sympy.expand(sympy.sympify(link))
    runs = (dict(zip(letters, names[i:])) for i in range(0, count - reach, step))
    return str(sympy.Add(*(expanded.xreplace(run) for run in runs)))


def each(hypothesis, count):
    return [hypothesis.replace("a", f"x{i}") for i in range(count)]


ROSENBROCK = "100*(b - a**2)**2 + (1 - b)**2"
WOOD = "100*(b - a**2)**2 + (1 - a)**2 + 90*(d - c**2)**2 + (1 - c)**2 + 10*(b + d - 2)**2 + (b - d)**2/10"
SINGULAR = "(a + 10*b)**2 + 5*(c - d)**2 + (b - 2*c)**4 + 10*(a - d)**4"


def ball(count, relation="<= 1"):
    return " + ".join(each("a^2", count)) + relation


@pytest.mark.parametrize("floor", ["0", "-0.001"])
def test_a_chain_is_proved_with_or_without_room_by_one_solve(floor, solved, tmp_path):
    theorem = sos.prove(f"{chain(ROSENBROCK, MANY)} >= {floor}", timeout=TIMEOUT)
    assert theorem.status == "proved"
    assert [max(orders) for orders in solved] == [3]
    theorem.save(tmp_path / "proof.json")
    assert sos.check(tmp_path / "proof.json").status == "proved"


@pytest.mark.parametrize(
    ("link", "step", "reach"),
    [
        pytest.param(SINGULAR, 2, 3, id="zeros at infinity"),
        pytest.param("(a**2 - 2)**2 + (a*b - 2)**2", 1, 1, id="irrational zeros"),
        pytest.param("(a**2 - 1)**2 + (a - b)**2", 1, 1, id="two zeros"),
        pytest.param("100*(b/1000 - (a/1000)**2)**2 + (1 - b/1000)**2", 1, 1, id="large units"),
        pytest.param("100*(1000*b - (1000*a)**2)**2 + (1 - 1000*b)**2", 1, 1, id="small units"),
    ],
)
def test_a_simple_minimum_is_exact(link, step, reach, monkeypatch):
    monkeypatch.setattr(sparse_levels, "MAX_GENERAL_VARIABLES", 0)
    bound = sos.lower_bound(chain(link, MANY, step, reach) + " + 26/3", timeout=TIMEOUT)
    assert bound.value == sympy.Rational(26, 3)


def test_both_minimisers_of_a_short_chain_are_listed():
    bound = sos.lower_bound(chain(ROSENBROCK, 12), timeout=TIMEOUT)
    assert sorted(sum(point.values()) for point in bound.minimizers) == [10, 12]


def test_wood_on_a_ball_meets_its_minimum():
    bound = sos.lower_bound(chain(WOOD, 20, 2, 3) + " + 1", [ball(20)], timeout=TIMEOUT)
    assert 270.846 < bound.value < 270.8464


def test_term_sparsity_follows_when_constant_multipliers_leave_a_gap(solved):
    balls = [" + ".join(f"x{i}^2" for i in range(start, start + 4)) + " <= 1" for start in (0, 4, 8)]
    bound = sos.lower_bound(chain(ROSENBROCK, 12), balls, degree=4, timeout=TIMEOUT)
    assert max(solved[0]) == 3 < max(solved[1])
    assert 9.33147 < bound.value < 9.331474


def test_signs_on_a_tree_agree_with_enumeration():
    draw, count = random.Random(1), 12
    terms = [(draw.randint(-9, 9), (i, draw.randrange(i), i - 1)) for i in range(1, count)]
    signs = ([1 - 2 * (bits >> i & 1) for i in range(count)] for bits in range(2**count))
    greatest = max(sum(c * x[i] * x[j] * x[k] for c, (i, j, k) in terms) for x in signs)
    text = " + ".join(f"({c})*x{i}*x{j}*x{k}" for c, (i, j, k) in terms)
    assert greatest <= sos.upper_bound(text, each("a^2 == 1", count), timeout=TIMEOUT).value < greatest + 1e-4


@pytest.mark.parametrize(
    ("link", "given", "least"),
    [
        pytest.param("a**3 - 3*a*b", each("100 <= a <= 101", 12), 10_669_700, id="odd degree on a far box"),
        pytest.param("a**4 + b**2", [f"x{i} + x{i + 1} == 2" for i in range(11)], 21.98701, id="equalities"),
        pytest.param("(a - b)**4 + (a - b - 1)**2 + a**2/9", [], 5.98771, id="a singular form of top degree"),
    ],
)
def test_the_bound_meets_the_best_point(link, given, least, solved):
    bound = sos.lower_bound(chain(link, 12), given, timeout=TIMEOUT)
    assert solved
    assert least * (1 - 1e-5) < bound.value <= least


def test_the_users_choice_of_solver_is_kept(solved, monkeypatch):
    monkeypatch.delattr("sosproofs.sdp.many_blocks.last_iterate")
    assert sos.prove(f"{chain(ROSENBROCK, 12)} >= 0", timeout=TIMEOUT, solver="cvxopt").status == "proved"
    assert solved


def test_a_false_claim_is_not_proved():
    assert sos.prove(f"{chain(ROSENBROCK, 12)} >= 1/1000000", timeout=TIMEOUT).status == "refuted"


def test_a_small_problem_is_left_to_the_general_search(solved):
    assert sos.prove(f"{chain(ROSENBROCK, 8)} >= 0", timeout=TIMEOUT).status == "proved"
    assert not solved


def test_the_cliques_of_a_cycle_are_triangles_and_a_large_one_is_refused():
    cliques = chordal_cliques([(i, (i + 1) % 7) for i in range(7)])
    assert sorted(map(len, cliques)) == [3] * 5
    with pytest.raises(TooLarge):
        chordal_cliques([range(100)])


def test_splits_keep_within_the_degree():
    assert sorted(map(sorted, splits((0, 0, 1), 2))) == [[(0,), (0, 1)], [(0, 0), (1,)]]


def test_bounds_that_leave_a_variable_no_value_make_the_bound_infinite():
    chain = " + ".join(f"(x{i} - x{i + 1}^2)^2 + x{i}" for i in range(11))
    assert sos.lower_bound(chain, ["-3 <= x2 <= -1", "x2 >= 0"], timeout=TIMEOUT).value == sympy.oo
