"""CVXOPT's interior-point method, through PICOS."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import cvxopt
import numpy as np
import picos
from numpy.typing import NDArray
from scipy import sparse

from sosproofs.sdp.kkt import DenseSystem, SparseSystem
from sosproofs.sdp.program import Deadline, Program, Solution, Status, block_starts, split_blocks

MAX_ITERATIONS = 50
# PICOS and CVXOPT spend more on handling a small block than on its arithmetic, so small blocks are
# set along the diagonal of one of up to this order.
PACKED_ORDER = 14
# After a breakdown near the optimum, a run that stops this much earlier usually succeeds.
RETRY_LOOSENING = 100.0
# What PICOS takes to hand a program over, which cannot be interrupted.
SECONDS_PER_COEFFICIENT = 1e-7
# A fast core. The first step has no earlier one to be judged by.
OPERATIONS_PER_SECOND = 5e10

# Every solve rewrites the global `cvxopt.solvers.options`.
_lock = threading.Lock()
_STATUSES = {
    "optimal": Status.SOLVED,
    "primal infeasible": Status.INFEASIBLE,
    "dual infeasible": Status.UNBOUNDED,
}


@dataclass(frozen=True)
class _Packing:
    """CVXOPT's cone: `scalars` inequalities, then blocks. Our entry i is its entry `places[i]`."""

    scalars: int
    orders: list[int]
    places: NDArray[np.int64]


def _pack(orders: Sequence[int]) -> _Packing:
    packed: list[int] = []
    homes = {}
    for index in sorted((i for i, order in enumerate(orders) if order > 1), key=lambda i: -orders[i]):
        host = next((k for k, used in enumerate(packed) if used + orders[index] <= PACKED_ORDER), len(packed))
        packed += [0] * (host == len(packed))
        homes[index] = host, packed[host]
        packed[host] += orders[index]
    scalars = len(orders) - len(homes)
    starts, next_scalar = scalars + block_starts(packed), iter(range(scalars))
    places = []
    for index, order in enumerate(orders):
        if order == 1:
            places.append(np.array([next(next_scalar)]))
        else:
            host, corner = homes[index]
            span = corner + np.arange(order)
            places.append((starts[host] + span[:, None] * packed[host] + span).ravel())
    return _Packing(scalars, packed, np.concatenate(places))


def _affine(variable: Any, linear: Any, offset: Any, shape: tuple[int, int]) -> Any:
    """Made from its coefficients directly: PICOS's own product of a matrix and a vector is far slower."""
    if sparse.issparse(linear):
        entries = linear.tocoo()
        indices = (cvxopt.matrix(index.astype(np.int64)) for index in (entries.row, entries.col))
        coefficients = cvxopt.spmatrix(cvxopt.matrix(entries.data), *indices, entries.shape)
    else:
        coefficients = cvxopt.matrix(linear)
    return picos.expressions.AffineExpression(
        "block", shape, {variable: coefficients, (): cvxopt.matrix(offset)}
    )


def _model(program: Program, packing: _Packing, linear: Any, offset: Any) -> Any:
    problem = picos.Problem()
    y = picos.RealVariable("y", len(program.objective))
    problem.set_objective("min", _affine(y, program.objective[None, :], 0.0, (1, 1)))
    if len(program.equations):
        shape = (len(program.equations), 1)
        problem.add_constraint(_affine(y, program.equations, -np.asarray(program.values), shape) == 0)
    if scalars := packing.scalars:
        problem.add_constraint(_affine(y, linear[:scalars], offset[:scalars], (scalars, 1)) >= 0)
    for start, order in zip(scalars + block_starts(packing.orders), packing.orders):
        rows = slice(start, start + order**2)
        problem.add_constraint(_affine(y, linear[rows], offset[rows], (order, order)) >> 0)
    return problem


def _run(
    problem: Any,
    system: DenseSystem | SparseSystem,
    deadline: Deadline,
    tolerance: float,
    iterations: int | None,
) -> Any:
    last = time.monotonic()

    def factor(scaling: Any) -> Any:
        # PICOS ignores its own time limit. No step is begun that would end after the deadline.
        nonlocal last
        step, last = time.monotonic() - last, time.monotonic()
        deadline.check(needed=max(step, system.operations / OPERATIONS_PER_SECOND))
        return system.factor(scaling)

    solution = problem.solve(
        solver="cvxopt",
        verbosity=-1,
        primals=False,
        duals=False,
        apply_solution=False,
        cvxopt_kktsolver=factor,
        max_iterations=iterations or MAX_ITERATIONS,
        rel_prim_fsb_tol=tolerance,
        rel_dual_fsb_tol=tolerance,
        abs_ipm_opt_tol=tolerance,
        rel_ipm_opt_tol=tolerance,
    )
    return solution.info["cvxopt_sol"]


@contextmanager
def _options_restored() -> Iterator[None]:
    """The caller may use CVXOPT too."""
    options = dict(cvxopt.solvers.options)
    try:
        yield
    finally:
        cvxopt.solvers.options.clear()
        cvxopt.solvers.options.update(options)


def solve_with_cvxopt(
    program: Program, deadline: Deadline, tolerance: float, iterations: int | None
) -> Solution:
    deadline.check(needed=program.linear.size * SECONDS_PER_COEFFICIENT)
    packing = _pack(program.orders)
    height, entries = packing.scalars + int(block_starts(packing.orders)[-1]), len(packing.places)
    spread = sparse.csr_matrix((np.ones(entries), (packing.places, np.arange(entries))), (height, entries))
    linear, offset = spread @ program.linear, spread @ program.offset
    kind = SparseSystem if sparse.issparse(linear) else DenseSystem
    system = kind(-linear, packing.scalars, packing.orders, program.equations)
    with deadline.holding(_lock), _options_restored():
        for attempt in (tolerance, RETRY_LOOSENING * tolerance):
            with suppress(ArithmeticError, ValueError, TypeError, picos.SolutionFailure):
                answer = _run(_model(program, packing, linear, offset), system, deadline, attempt, iterations)
                break
        else:
            return Solution.empty(Status.FAILED)
    status = _STATUSES.get(answer["status"], Status.INACCURATE)
    if status in (Status.INFEASIBLE, Status.UNBOUNDED):
        return Solution.empty(status)
    duals = split_blocks(np.array(answer["z"]).ravel()[packing.places], program.orders)
    return Solution(status, np.array(answer["x"]).ravel(), duals)
