import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations_with_replacement

import numpy as np
import picos
import pytest
import scipy.optimize
import sympy
import threadpoolctl
from flint import fmpq
from sympy import Rational
from sympy.abc import x, y, z

import sosproofs as sos
from sosproofs.checker.derivations import steps_of
from sosproofs.exact.lattices import reduced
from sosproofs.kernel.psd import eliminate
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.rounding import projection as rounding
from sosproofs.relaxation.structure.levels import schedule
from sosproofs.sdp import Deadline, OutOfTime, Solution, Status, solving
from sosproofs.search import attempts
from sosproofs.syntax.reading import read_sentence

MOTZKIN = "x^4*y^2 + x^2*y^4 + 1 >= 3x^2*y^2"
SCHUR = "a(a - b)(a - c) + b(b - c)(b - a) + c(c - a)(c - b) >= 0"
ORTHANT = ["a >= 0", "b >= 0", "c >= 0"]
CUT = "(5 - a*b - b*c - c*d - d*e - e*a)/2 <= 4"
SIGNS = [f"{name}^2 == 1" for name in "abcde"]

TRUE = {
    "definite": ("3x^4 - 2x^3*y + y^4 + x*y + 1 >= 0", []),
    "constant": ("2 >= 1", []),
    "identity": ("(x + y)^2 >= x^2 + 2x*y + y^2", []),
    "a product of two hypotheses": ("x^2 <= 11/10", ["-1 <= x <= 1"]),
    "an equality given twice": ("(x + y + z)^2 <= 3", ["x^2 + y^2 + z^2 == 1", "2 = 2x^2 + 2y^2 + 2z^2"]),
    "a degenerate zero": ("(x - 2y)^4 + (y - 1)^6 >= 0", []),
    "a surface of zeros": ("(a^2 + b^2 + c^2)*(x^2 + y^2 + z^2) >= (a*x + b*y + c*z)^2", []),
    "cubic irrational zeros": ("(a^2 + b^2 + c^2)^2 >= 3(a^3*b + b^3*c + c^3*a)", []),
    "a zero whose conjugate is infeasible": ("(x^2 - 2)^2*(x + 5) + x*(y - x)^2 >= 0", ["x >= 0"]),
    "one square with large coefficients": ("(9173x^2*y - 4021y*z + 7789x*z^2 - 5003z + 611x^3 - 97)^2", []),
    "a sixth power": ("(x - 0.13)^6 >= 0", []),
    "a square factor": ("(123x - 1000y + 7)^4*(x^2 + 1) >= (123x - 1000y + 7)^4*x", []),
    "a skew degenerate zero": ("(3x + 5y - 7)^4 + 4x^2 + 81y^2 + 1 + 4x >= 36x*y + 18y", []),
    "a zero of order eight": ("(x - 1/3)^8 + (y - 2/7)^8 >= (x - 1/3)^4*(y - 2/7)^4", []),
    "a feasible set that is hard to find": ("x >= 3", ["x^2 >= 200x", "x >= 3"]),
    "many hypotheses": (" + ".join(f"x{i}" for i in range(60)) + " <= 60", [f"x{i} <= 1" for i in range(60)]),
    "slack of 1e-11": ("x^4 - 3x^2 + x + 3.51390503895 >= 0", []),
    "far from the origin": ("(x - 1000)^4 + (y + 500)^4 + (x - 1000)*(y + 500) + 1/8 >= 0", []),
    "twenty orders of magnitude": ("(x - 10^5)^2 + (y - 3/10^5)^2 + (x*y - 3)^2 >= 0", []),
    "beyond the range of floats": ("10^400*x^2 + y^2/10^400 >= 2x*y", []),
    "a narrow distant box": ("x*y >= 10^6", ["1000 <= x <= 1001", "1000 <= y <= 1001"]),
    "high degree, few terms": ("x^100 + y^100 + 1 >= x^50*y^50", []),
    "Boolean": (CUT, SIGNS),
    "rising degree": ("a^2 + b^2 + c^2 >= a + b + c", [*ORTHANT, "a*b*c == 1"]),
    "symmetric": ("(a + b + c + d)^4 >= 256a*b*c*d", [*ORTHANT, "d >= 0"]),
    "strict hypotheses": ("x + y >= 2", ["x > 0", "y > 0", "x*y == 1"]),
}
FALSE = {
    "a vanishing cofactor": ("x >= 0", ["x*y == 0"]),
    "an isolated point": ("x >= 1", ["x^2*(x - 1) >= 0"]),
    "a term outside the basis": ("x^4 + 2x*y - x + y^4 >= 0", []),
    "odd degree": ("x + x*y + x*y^2 >= 0", []),
    "constant": ("1 >= 2", []),
    "by 1e-12": (MOTZKIN + " + 10^-12", []),
    "by 1e-30 at irrational points": ("(x^2 - 2)^2 + (y - x^3)^2 >= 10^-30", []),
    "far away": ("x^4 + y^4 + 1 >= x^3*y^2/10^12", []),
    "in a distant dip": ("(x - 12345)^2*(x^2 + 1) >= 10^-12", []),
    "along a curve to infinity": ("(x*y - 1)^2 + x^2 >= 10^-12", []),
    "down a straight valley": ("(x + y/3)^2 + 6 >= x/10^12", []),
    "in a narrow cone": ("(2x + z - 1)^2 + y^2 + 1 >= x*y/10^12", []),
    "on a circle": ("x*y <= 1/2 - 10^-12", ["x^2 + y^2 == 1"]),
    "on a large circle": ("x <= 5", ["x^2 + y^2 == 1009"]),
    "on a cubic surface": ("a + b + c >= 3 + 10^-12", [*ORTHANT, "a*b*c == 1"]),
    "on a plane section of a sphere": ("c <= 5/3 - 10^-9", ["a + b + c == 3", "a^2 + b^2 + c^2 == 11/3"]),
    "at a curved boundary": ("x + y <= 1.41421356237", ["x^2 + y^2 <= 1"]),
    "beside a strict boundary": ("x*y >= 10^-12", ["x > 0", "y > 0", "x + y == 1"]),
}
DIVISIONS = {
    "divide-positive": (MOTZKIN, []),
    "divide-continuity": (SCHUR, ORTHANT),
    "divide-stengle": ("x >= 0", ["x^2 == 0"]),
    "divide-cases": ("x >= y", ["x^3 >= y^3"]),
}


def reopened(result, folder):
    result.save(folder / "result.json")
    return sos.check(folder / "result.json")


@pytest.mark.parametrize("name", TRUE)
def test_true_claims_are_proved(name, tmp_path):
    result = sos.prove(*TRUE[name])
    assert result and result.status == "proved" and not result.vacuous
    assert reopened(result, tmp_path).degree == result.degree


@pytest.mark.parametrize("name", FALSE)
def test_false_claims_get_a_point_that_sympy_confirms(name, tmp_path):
    result = sos.prove(*FALSE[name])
    assert not result and result.status == "refuted"
    assert all(value.is_Rational for value in result.point.values())
    assert result.polynomial.subs(result.point) < 0
    assert all(h.func(h.lhs.subs(result.point), h.rhs.subs(result.point)) for h in result.given)
    assert reopened(result, tmp_path).point == result.point


def test_the_only_counterexample_is_found():
    assert sos.prove("x >= 1", ["x^2*(x - 1) >= 0"]).point == {x: 0}


@pytest.mark.parametrize("rule", DIVISIONS)
def test_each_kind_of_denominator(rule, tmp_path):
    theorem = reopened(sos.prove(*DIVISIONS[rule]), tmp_path)
    assert theorem.uses_denominator and rule in {step.rule for step in steps_of(theorem.fact)}


def test_a_strict_hypothesis_is_never_weakened_for_a_counterexample():
    result = sos.prove("x >= 1", ["x > 0", "x*(x - 1) >= 0"])
    assert result.status == "proved"


def test_a_claim_that_fails_only_at_irrational_points_is_refuted_there():
    result = sos.prove("x >= 0", ["x^2 == 2"], degree=2)
    assert result.status in ("no-proof", "undecided")
    assert list(sos.prove("x >= 0", ["x^2 == 2"]).point.values()) == [-sympy.sqrt(2)]


@pytest.mark.parametrize(
    ("claim", "given", "degree"),
    [
        (MOTZKIN, [], 6),
        (MOTZKIN, [], 8),
        (MOTZKIN, [], 2),
        ("10^12*(x^4*y^2 + x^2*y^4) + 10^-6 >= 3*10^6*x^2*y^2", [], 6),
        (MOTZKIN, ["z >= 0", "z <= 0"], 6),
        (CUT, SIGNS, 2),
        (SCHUR, ORTHANT, 3),
    ],
)
def test_no_proof_of_a_degree(claim, given, degree, tmp_path):
    result = reopened(sos.prove(claim, given, degree=degree), tmp_path)
    assert not result and (result.status, result.degree) == ("no-proof", degree)
    expectation = result.pseudo_expectation
    assert expectation(1) == 1
    assert expectation(result.polynomial).is_Rational and expectation(result.polynomial) < 0
    assert expectation((result.variables[0] - 3 * result.variables[1] + 1) ** 2) >= 0


@pytest.mark.parametrize(("claim", "given", "degree"), [(CUT, SIGNS, 4), ("x^2 + 1 >= 2x", [], 7)])
def test_a_degree_is_kept_to(claim, given, degree):
    theorem = sos.prove(claim, given, degree=degree)
    assert theorem and theorem.degree <= degree and not theorem.uses_denominator


@pytest.mark.parametrize(
    ("claim", "given", "degree"),
    [
        ("-1 >= 0", ["a^2 == a", "b^2 == b", "a + b == 1/2"], None),
        ("x >= 5", ["x >= 1", "x <= 0"], None),
        ("x^3 >= 5", ["x >= 1", "x <= 0"], 3),
        ("y >= 0", ["x^2 + 1 <= 0"], None),
    ],
)
def test_contradictory_hypotheses_are_pointed_out(claim, given, degree, tmp_path):
    theorem = reopened(sos.prove(claim, given, degree=degree), tmp_path)
    assert theorem.vacuous and "vacuous" in str(theorem) and theorem.degree <= (degree or theorem.degree)


def test_slsqp_never_gets_more_equalities_than_variables(monkeypatch):
    counts, minimize = [], scipy.optimize.minimize

    def counting(objective, start, constraints, **options):
        counts.extend(len(c["fun"](start)) for c in constraints if c["type"] == "eq")
        assert max(counts) <= len(start)
        return minimize(objective, start, constraints=constraints, **options)

    monkeypatch.setattr(scipy.optimize, "minimize", counting)
    given = [f"{p}*{q} == {p if p == q else 0}" for p in "abcd" for q in "abcd" if p <= q]
    assert sos.prove("a + b + c + d <= 1", [*given, "a >= 0"], solver="cvxopt") and max(counts) == 4


def test_a_chain_of_many_variables_is_proved_in_small_blocks():
    chain = " + ".join(f"100(x{i + 1} - x{i}^2)^2 + (1 - x{i})^2" for i in range(1, 30))
    grams = [step for step in steps_of(sos.prove(chain + " + x1 + 2").fact) if step.rule == "gram"]
    assert grams and max(len(step.arguments["basis"]) for step in grams) <= 6


def test_the_proof_is_one_a_person_would_write():
    steps = steps_of(sos.prove("x^4 + y^4 + z^4 + 1 >= 4x*y*z").fact)
    grams = [len(list(eliminate(step.arguments["matrix"]))) for step in steps if step.rule == "gram"]
    squares = [step.arguments["base"] for step in steps if step.rule == "square"]
    assert not grams and len(squares) == 3 and all(len(base.children) == 2 for base in squares)


@pytest.mark.parametrize("scale", [Rational(1, 10**12), 10**12])
@pytest.mark.parametrize("names", [(x, y, z), (z, x, y)])
def test_the_verdict_ignores_scale_and_names(scale, names):
    a, b, c = names
    form = scale * (a**4 * b**2 + a**2 * b**4 + c**6 - 3 * a**2 * b**2 * c**2)
    assert sos.prove(form).status == "proved"
    assert sos.prove(form, degree=6).status == "no-proof"
    assert sos.prove(form - scale * (a * b * c) ** 2 / 10**9).status == "refuted"


def test_sympy_input_keeps_its_symbols_and_shows_its_assumptions():
    p = sympy.Symbol("p", positive=True)
    theorem = sos.prove(p**3 + y**2 + 2 >= 3 * p)
    assert theorem.variables == (p, y) and [str(h) for h in theorem.given] == ["p > 0"]
    assert sympy.expand(theorem.polynomial) == p**3 + y**2 + 2 - 3 * p
    assert sos.prove(sympy.Poly(p - 1)).point[p] > 0


def test_fresh_processes_write_the_same_file():
    problems = [*DIVISIONS.values(), TRUE["rising degree"]]
    documents = f"[sosproofs.prove(*problem).to_document() for problem in {problems}]"
    script = f"import json, sosproofs; print(json.dumps({documents}))"
    runs = [
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        for seed in "12"
    ]
    assert runs[0] == runs[1] and len(json.loads(runs[0])) == 5


def test_threads_get_the_proofs_that_one_thread_gets():
    problems = list(TRUE.values())[:8]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda problem: sos.prove(*problem).to_document(), problems))
    assert together == [sos.prove(*problem).to_document() for problem in problems]


def test_the_callers_thread_setting_is_restored():
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threadpoolctl.threadpool_info()
        with ThreadPoolExecutor(2) as pool:
            assert all(pool.map(sos.prove, [MOTZKIN, "x^2 + 1"]))
        assert all(library in threadpoolctl.threadpool_info() for library in before)


def test_the_search_goes_through_picos_in_silence(monkeypatch, capfd, recwarn):
    calls, solve = [], picos.Problem.solve
    monkeypatch.setattr(picos.Problem, "solve", lambda *a, **k: calls.append(k["solver"]) or solve(*a, **k))
    assert sos.prove(MOTZKIN, solver="cvxopt") and set(calls) == {"cvxopt"}
    assert capfd.readouterr() == ("", "") and not recwarn


# Its squares are not among the simple ones, so it needs an SDP.
SKEW = "(3x^2 - 7x*y + 5)^2 + (5y^2 + 4x - 11x*y)^2 + (7x - 3y)^2 + (x^4 + y^4 + 1)/100"


def test_a_small_claim_needs_no_descent_and_only_the_quick_solver(monkeypatch, capfd):
    used, method = [], solving._method
    monkeypatch.setattr(
        solving, "_method", lambda solver, *rest: used.append(solver) or method(solver, *rest)
    )
    monkeypatch.setattr(scipy.optimize, "minimize", None)
    assert sos.prove(SKEW) and set(used) == {"clarabel"}
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("status", [Status.FAILED, Status.SOLVED])
def test_cvxopt_takes_over_when_the_quick_answer_does_not_round(monkeypatch, status):
    def useless(program, *_):
        return Solution(status, np.zeros(len(program.objective)), [np.zeros((n, n)) for n in program.orders])

    monkeypatch.setattr("sosproofs.sdp.clarabel_solver.solve_with_clarabel", useless)
    assert sos.prove(SKEW, degree=4).status == "proved"


@pytest.mark.parametrize("error", [1, -(10**6)])
def test_a_search_that_lies_proves_nothing(monkeypatch, error):
    honest = rounding._Repair.exactly

    def lying(self, entries):
        grams = honest(self, entries)
        grams[-1][0][0] += error
        return grams

    monkeypatch.setattr(rounding._Repair, "exactly", lying)
    monkeypatch.setattr("sosproofs.relaxation.rounding.shortening.MAX_CANDIDATES", 0)
    assert sos.prove("3x^4 - 2x^3*y + y^4 + x*y + 1 >= 0", degree=4).status == "undecided"


def test_running_out_of_time_says_what_was_tried(monkeypatch):
    clock, attempt = [time.monotonic()], attempts.ScaledProblem.attempt

    def slow(view, level):
        outcome = attempt(view, level)
        clock[0] += 100
        return outcome

    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    monkeypatch.setattr(attempts.ScaledProblem, "attempt", slow)
    result = sos.prove(MOTZKIN, timeout=50)
    assert result.status == "undecided" and "degree 8" in result.reason and "timeout" in result.reason
    with pytest.raises(sos.InvalidProof, match="no evidence"):
        sos.check(result)


@pytest.mark.parametrize(
    "claim", ["(a + b + c + d + 1)^24 + a^2 - a + 1", "(a + b + c + d + 1)^40 + a^2 - a + 1"]
)
def test_too_large_an_sdp_is_undecided_and_names_the_limit(claim):
    result = sos.prove(claim)
    assert result.status == "undecided" and "limit" in result.reason


def test_ctrl_c_is_not_swallowed(monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("sosproofs.sdp.cvxopt_solver.DenseSystem.factor", interrupted)
    with pytest.raises(KeyboardInterrupt):
        sos.prove(MOTZKIN, solver="cvxopt")
    monkeypatch.undo()
    assert sos.prove(MOTZKIN, solver="cvxopt")


@pytest.mark.parametrize(
    "options", [{"degree": -1}, {"degree": 2.5}, {"degree": True}, {"timeout": -1}, {"timeout": float("nan")}]
)
def test_bad_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        sos.prove("x^2", **options)


@pytest.mark.parametrize("digits", [12, 160, 400])
@pytest.mark.parametrize("degree", [None, 4])
def test_a_needless_hypothesis_does_not_set_the_scale(digits, degree):
    theorem = sos.prove("x^4 + 1 >= x", f"x^2 + x == 10^{digits}", degree=degree)
    assert theorem and len(theorem.given) == 1


def test_needless_hypotheses_are_left_out_of_the_products():
    claim = (
        "(a^2*y + b^2*z + c^2*x)*(a^2*z + b^2*x + c^2*y) >= (a^2*b^2 + a^2*c^2 + b^2*c^2)*(x*y + x*z + y*z)"
    )
    given = ["a + b > c", "b + c > a", "a + c > b", *(f"{name} > 0" for name in "abcxyz")]
    theorem = sos.prove(claim, given, timeout=None)
    assert theorem and len(theorem.given) == 9 and len(theorem.fact.hypotheses) == 3


def test_a_face_with_long_fractions():
    claim = "(a^2 + x*a*b + b^2)*(a^2 + x*a*c + c^2)*(b^2 + x*b*c + c^2) <= x + 2"
    assert sos.prove(claim, [*ORTHANT, "a + b + c == 2", "-2/3 <= x <= 11/8"], degree=9, timeout=None)


def test_many_denominators_need_neither_long_numbers_nor_elimination():
    names = [f"x{i}" for i in range(8)]
    monomials = enumerate(combinations_with_replacement(names, 4))
    small = " + ".join(f"{'*'.join(factors)}/{sympy.prime(200 + k)}" for k, factors in monomials)
    theorem = sos.prove(f"{small} + ({' + '.join(f'{x}^2' for x in names)})^2")
    (step,) = (step.arguments for step in steps_of(theorem.fact) if step.rule == "gram")
    assert step["factor"] and max(entry.height_bits() for row in step["matrix"] for entry in row) < 100


def test_a_gram_matrix_beyond_floats_gets_a_factor():
    theorem = sos.gram([x**i for i in range(30)], 10**400 * (sympy.ones(30) + 30 * sympy.eye(30)))
    assert theorem.fact.arguments["factor"]


def test_exact_work_stops_at_the_deadline(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    with pytest.raises(OutOfTime), Deadline(0).enforced():
        list(eliminate([[fmpq(1)]]))
    with Deadline(1).enforced():
        assert reduced([[1, 0, 7], [0, 1, 7]])[0] in ([1, -1, 0], [-1, 1, 0])
        with pytest.raises(OutOfTime):
            reduced([[7 ** (200 + i) if j == 200 else int(i == j) for j in range(201)] for i in range(200)])


def test_odd_degrees_are_skipped_only_where_every_term_is_even():
    def degrees(claim):
        problem = Problem.of(read_sentence(claim, ["x^2 == 1", "y^2 == 1"], {}).plain)
        return {level.degree % 2 for level in schedule(problem)}

    assert degrees("x*y <= 1") == {0}
    assert degrees("x*y + x <= 2") == {0, 1}
