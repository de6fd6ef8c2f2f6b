import time
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import cvxopt
import numpy as np
import pytest
from scipy import sparse

from sosproofs import TooLarge
from sosproofs.exact.monomials import Terms, monomials_of_degree
from sosproofs.relaxation.localizing import relax
from sosproofs.sdp import Deadline, OutOfTime, Program, Status, solve
from sosproofs.sdp import cvxopt_solver as interior
from sosproofs.sdp import scs_solver as splitting
from sosproofs.sdp.duality import Dual
from sosproofs.sdp.solving import require_room

SOLVERS = ["cvxopt", "clarabel", "scs"]


def symmetric(order, seed):
    matrix = np.random.default_rng(seed).normal(size=(order, order))
    return matrix + matrix.T


def least_eigenvalue(blocks, layout=np.asarray, scale=1.0, **extra):
    """The greatest t with every block − tI semidefinite."""
    linear = -np.concatenate([np.eye(len(block)).ravel() for block in blocks])[:, None]
    offset = np.concatenate([block.ravel() for block in blocks])
    return Program(np.array([-scale]), [len(block) for block in blocks], layout(linear), offset, **extra)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_blocks_of_mixed_orders_come_back_in_place(solver, layout):
    blocks = [symmetric(order, seed) for seed, order in enumerate([3, 1, 16, 2, 1, 5])]
    blocks[5] -= 20 * np.eye(5)
    solution = solve(least_eigenvalue(blocks, layout), solver=solver)
    values, vectors = np.linalg.eigh(blocks[5])
    assert solution.variables == pytest.approx([values[0]], abs=1e-5)
    assert solution.duals[5] == pytest.approx(np.outer(vectors[:, 0], vectors[:, 0]), abs=1e-3)
    assert all(np.abs(dual).max() < 1e-4 for dual in solution.duals[:5])


def test_a_panic_in_clarabel_is_a_failure_but_ctrl_c_is_not():
    with mock.patch("clarabel.DefaultSolver") as made:
        made().get_info().linsolver.nnzL = 0
        made().solve.side_effect = [type("PanicException", (BaseException,), {})(), KeyboardInterrupt()]
        assert solve(least_eigenvalue([np.eye(2)]), solver="clarabel").status is Status.FAILED
        with pytest.raises(KeyboardInterrupt):
            solve(least_eigenvalue([np.eye(2)]), solver="clarabel")


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_objectives_scale_does_not_matter(solver, scale):
    block = symmetric(4, 0)
    solution = solve(least_eigenvalue([block], scale=scale), solver=solver)
    assert solution.variables == pytest.approx(np.linalg.eigvalsh(block)[:1], abs=1e-5)
    assert np.trace(solution.duals[0]) == pytest.approx(scale, rel=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
def test_dependent_equations_are_dropped_and_conflicting_ones_reported(solver):
    rows = np.array([[1.0], [2.0], [0.0]])
    agreeing = least_eigenvalue([np.eye(2)], equations=rows, values=np.array([0.5, 1.0, 0.0]))
    assert solve(agreeing, solver=solver).variables == pytest.approx([0.5], abs=1e-6)
    conflicting = least_eigenvalue([np.eye(2)], equations=rows, values=np.array([0.5, 3.0, 0.0]))
    assert solve(conflicting, solver=solver).status is Status.INFEASIBLE


@pytest.mark.parametrize("solver", SOLVERS)
def test_infeasible_and_unbounded_are_quiet_statuses(solver, capfd):
    pinned = least_eigenvalue([np.eye(2)], equations=np.ones((1, 1)), values=np.array([2.0]))
    assert solve(pinned, solver=solver).status is Status.INFEASIBLE
    assert solve(least_eigenvalue([np.eye(2)], scale=-1.0), solver=solver).status is Status.UNBOUNDED
    assert capfd.readouterr() == ("", "")


def test_a_ridge_pulls_towards_zero():
    assert solve(least_eigenvalue([9 * np.eye(2)], ridge=0.5)).variables == pytest.approx([2.0], abs=1e-5)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_matrix])
def test_a_rank_deficient_program_raises_nothing(layout):
    twice = np.column_stack([np.eye(2).ravel(), np.zeros(4)])
    assert solve(Program(np.ones(2), [2], layout(twice), np.zeros(4))).status is not Status.SOLVED


@pytest.mark.parametrize("error", [ArithmeticError, ZeroDivisionError, ValueError, TypeError])
def test_a_solver_exception_becomes_a_status(monkeypatch, error):
    def broken(*arguments, **options):
        raise error

    monkeypatch.setattr(cvxopt.solvers, "conelp", broken)
    assert solve(least_eigenvalue([np.eye(2)])).status is Status.FAILED


def test_scs_chatter_is_dropped_and_its_interrupt_is_raised(monkeypatch, capsys):
    def interrupted(*arguments, **options):
        print("Failure: interrupted")
        return {"info": {"status_val": splitting.scs.SIGINT}}

    monkeypatch.setattr(splitting.scs.SCS, "solve", interrupted)
    with pytest.raises(KeyboardInterrupt):
        solve(least_eigenvalue([np.eye(2)]), solver="scs")
    assert capsys.readouterr().out == ""


def test_a_deadline_stops_cvxopt_between_steps(monkeypatch):
    steps, clock = [], time.monotonic()
    factor = interior.DenseSystem.factor
    monkeypatch.setattr(interior.DenseSystem, "factor", lambda *a: steps.append(1) or factor(*a))
    monkeypatch.setattr(time, "monotonic", lambda: clock + len(steps))
    with pytest.raises(OutOfTime):
        solve(least_eigenvalue([symmetric(6, 0)]), Deadline(3.5))
    assert len(steps) == 3


def test_threads_get_their_own_answers_and_leave_cvxopts_options_alone(monkeypatch):
    monkeypatch.setitem(cvxopt.solvers.options, "maxiters", 1)
    blocks = [symmetric(5, seed) for seed in range(24)]
    with ThreadPoolExecutor(4) as pool:
        found = list(
            pool.map(lambda k: solve(least_eigenvalue([blocks[k]]), solver=SOLVERS[k % 2]), range(24))
        )
    assert [s.variables[0] for s in found] == pytest.approx(
        [np.linalg.eigvalsh(b)[0] for b in blocks], abs=1e-5
    )
    assert cvxopt.solvers.options == {"maxiters": 1}


def test_many_variables_go_to_scs(monkeypatch):
    monkeypatch.setattr(interior, "solve_with_cvxopt", None)
    count = 2_500
    program = Program(np.ones(count), [1] * count, sparse.identity(count, format="csr"), -np.ones(count))
    assert solve(program).variables == pytest.approx(np.ones(count), abs=1e-5)


def test_an_oversized_program_is_refused_with_the_limit():
    with pytest.raises(TooLarge, match="limit"):
        require_room(10, 10**9)


def test_a_relaxation_gives_the_localising_matrices_of_a_point():
    point, basis = np.array([0.7, -1.3, 2.0]), monomials_of_degree(3, 2)
    multiplier = Terms(np.array([[0, 0, 0], [1, 0, 2]], dtype=np.int16), np.array([5.0, -0.5]))
    relaxation = relax([(Terms.one(3), basis), (multiplier, basis[:2])])
    moments, b = (point**relaxation.monomials).prod(axis=1), (point**basis).prod(axis=1)
    weight = 5 - 0.5 * 0.7 * 4
    expected = np.concatenate([np.outer(b, b).ravel(), weight * np.outer(b[:2], b[:2]).ravel()])
    assert relaxation.linear @ moments == pytest.approx(expected)


def test_a_dual_gives_back_the_programs_own_solution():
    """Correlation matrices that are shifted by a last variable, which has no entry to itself."""
    order, (i, j) = 4, np.triu_indices(4, 1)
    linear = np.zeros((order, order, len(i) + 1))
    linear[i, j, range(len(i))] = linear[j, i, range(len(i))] = 2
    linear[0, 1, -1] = linear[1, 0, -1] = linear[0, 1, 1] = linear[1, 0, 1] = 1
    linear[2, 2, -1] = linear[2, 2, 2] = -1
    program = Program(
        symmetric(len(i) + 1, 0)[0],
        [order],
        linear.reshape(order**2, -1),
        np.eye(order).ravel(),
        np.ones((1, len(i) + 1)),
        np.array([0.25]),
    )
    dual, direct = Dual(program), solve(program)
    recovered = dual.recovered(solve(dual.program))
    assert len(dual.others) and direct.status is Status.SOLVED
    assert recovered.variables == pytest.approx(direct.variables, abs=1e-3)
    assert recovered.duals[0] == pytest.approx(direct.duals[0], abs=1e-3)
