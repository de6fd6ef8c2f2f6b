"""Bounds with their pseudo-expectations, gaps and rounded points."""

from itertools import combinations, product

import numpy as np
import pytest
import sympy
from sympy import Eq, Rational
from sympy.abc import x, y

import sosproofs as sos
from sosproofs.sdp import scs_solver, solving
from sosproofs.search.bounds import polynomials as bounding


def max_cut(nodes, seed):
    signs, random = sympy.symbols(f"s0:{nodes}"), np.random.default_rng(seed)
    edges = [edge for edge in combinations(range(nodes), 2) if random.random() < 0.5]
    return sympy.Add(*((1 - signs[i] * signs[j]) / 2 for i, j in edges)), [Eq(s**2, 1) for s in signs], edges


def test_an_upper_bound_is_stated_as_the_user_would():
    bound = sos.upper_bound(x * y, given=[x + y <= 3, x >= 0])
    assert (bound.theorem.claim.lhs, bound.theorem.claim.rel_op) == (x * y, "<=")
    assert bound.value == bound.theorem.claim.rhs == Rational(9, 4) and bound.gap == 0
    assert bound.maximizers == [{x: Rational(3, 2), y: Rational(3, 2)}]


def test_upper_bounds_mirror_every_kind_of_answer():
    quotient = sos.upper_bound("x/(1 + x^2)")
    assert quotient.value == Rational(1, 2) and quotient.pseudo_expectation.mean() == pytest.approx([1])
    assert sos.upper_bound("x", ["x >= 1", "x <= 0"]).value == -sympy.oo
    unbounded = sos.upper_bound("x^2")
    assert "unbounded above" in unbounded.reason and unbounded.gap is unbounded.pseudo_expectation is None


@pytest.mark.parametrize(
    ("objective", "given", "degree", "mean"),
    [
        ("x^2 + x*y + y^2 + x + 9", [], None, [-2 / 3, 1 / 3]),
        ("x^4 - 2x^2 + y^2", [], 4, [0, 0]),
        ("x + y", ["x^2 + y^2 <= 2"], 6, [-1, -1]),
        ("x - y", ["1000 <= x <= 1002", "0 <= y <= 1/500"], None, [1000, 0.002]),
        ("x^4*y^2 + x^2*y^4 - 3x^2*y^2", [], None, [0, 0]),
    ],
)
def test_a_tight_bound_has_a_whole_pseudo_expectation(objective, given, degree, mean):
    bound = sos.lower_bound(objective, given, degree)
    E = bound.pseudo_expectation
    assert E.variables == (x, y) and E.satisfies(given) and degree in (None, E.degree)
    assert E(objective) == pytest.approx(float(bound.value), abs=1e-5)
    assert E.mean() == pytest.approx(mean, abs=1e-3)


def test_the_pseudo_expectation_keeps_the_users_symbols():
    w = sympy.Symbol("w", positive=True)
    assert sos.lower_bound(w**2 - w).pseudo_expectation.reweigh(1).variables == (w,)


def test_the_gap_of_a_weak_relaxation_is_to_the_best_cut():
    cut, cube, edges = max_cut(9, seed=0)
    bound = sos.upper_bound(cut, cube, degree=2)
    best = max(sum(sides[i] != sides[j] for i, j in edges) for sides in product([0, 1], repeat=9))
    assert cut.subs(bound.maximizers[0]) == pytest.approx(best) and not bound.attained
    assert bound.gap == pytest.approx(float(bound.value) - best) and bound.gap > 0.01
    E = bound.pseudo_expectation
    assert E.satisfies(cube) and E(cut) == pytest.approx(float(bound.value), rel=1e-6)


def test_rounding_finds_a_largest_independent_set_of_the_petersen_graph():
    pairs, chosen = list(combinations(range(5), 2)), sympy.symbols("v0:10")
    apart = [Eq(u * v, 0) for (p, u), (q, v) in combinations(zip(pairs, chosen), 2) if not set(p) & set(q)]
    bound = sos.upper_bound(sum(chosen), [*(Eq(v**2, v) for v in chosen), *apart], degree=2)
    assert bound.value == 4 and bound.attained
    assert all(sum(point.values()) == 4 and all(e.subs(point) for e in apart) for point in bound.maximizers)


def test_discrete_and_continuous_variables_mix():
    bound = sos.lower_bound("(y - 3s)^2 + y + s", ["s^3 == s"])
    assert bound.value == Rational(-17, 4) and bound.attained


def test_cvxopt_certifies_a_large_cut_by_one_solve_on_the_smaller_side(monkeypatch):
    sizes, method = [], solving._method
    monkeypatch.setattr(solving, "_method", lambda solver, size: sizes.append(size) or method(solver, size))
    monkeypatch.setattr(bounding, "decide", None)
    cut, cube, _ = max_cut(48, seed=1)
    bound = sos.upper_bound(cut, cube, degree=2, timeout=None, solver="cvxopt")
    assert len(sizes) == 1 and sizes[0] < 60
    assert sos.check(bound).pseudo_expectation(cut) == pytest.approx(float(bound.value), rel=1e-5)


def test_cvxopt_by_name_keeps_every_program_from_scs(monkeypatch):
    calls, solve = [], scs_solver.solve_with_scs
    monkeypatch.setattr(scs_solver, "solve_with_scs", lambda *given: calls.append(1) or solve(*given))
    monkeypatch.setattr(solving, "MAX_INTERIOR_VARIABLES", 0)
    claim = "x^4 + 2y^4 + 3 >= x*y + x"
    assert sos.prove(claim, solver="cvxopt") and sos.lower_bound("x^4 - x", solver="cvxopt")
    assert sos.upper_bound("x - x^4", degree=4, solver="cvxopt").pseudo_expectation
    assert sos.synthesize("x^4 + a >= x", "a", minimize="a", solver="cvxopt") and not calls
    monkeypatch.setattr(solving, "MAX_CLARABEL_WORK", 0)
    assert sos.lower_bound("x^4 - x") and calls


@pytest.mark.parametrize("call", [sos.prove, sos.lower_bound, sos.upper_bound])
def test_an_unknown_solver_is_refused(call):
    with pytest.raises(ValueError, match=r'"cvxopt".*mosek'):
        call("x^2", solver="mosek")
