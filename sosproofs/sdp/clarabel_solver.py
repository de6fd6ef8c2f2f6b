"""Clarabel, a sparse interior-point solver: the fastest on tiny programs and on many small blocks."""

import clarabel
import numpy as np

from sosproofs.kernel.errors import TooLarge
from sosproofs.sdp.conic import conic_form
from sosproofs.sdp.program import Deadline, Program, Solution, Status

MAX_ITERATIONS = 100
# Clarabel's supernodal factorisation visits all the descendants of each node of the elimination tree. Along
# a chain that tree is a path, so the time is quadratic in the rows. The plain one takes linear time,
# and is the faster once the rows squared are this many times the work within the blocks.
PLAIN_FACTORISATION_RATIO = 12
# The whole solve then takes nearly 2 GB.
MAX_FACTOR_ENTRIES = 55_000_000

_STATUSES = {
    "Solved": Status.SOLVED,
    "PrimalInfeasible": Status.INFEASIBLE,
    "AlmostPrimalInfeasible": Status.INFEASIBLE,
    "DualInfeasible": Status.UNBOUNDED,
    "AlmostDualInfeasible": Status.UNBOUNDED,
}


def quiet_settings(deadline: Deadline, tolerance: float, iterations: int | None) -> clarabel.DefaultSettings:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.max_iter, settings.time_limit = iterations or MAX_ITERATIONS, deadline.remaining
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = tolerance
    # The blocks come already split, and a completed dual is less accurate.
    settings.chordal_decomposition_enable = False
    return settings


def last_iterate(program: Program, deadline: Deadline, tolerance: float, iterations: int | None) -> Solution:
    """The solution, or the point that the solver had reached at the deadline."""
    form = conic_form(program, np.tril_indices)
    cones = [clarabel.ZeroConeT(form.equations), *map(clarabel.PSDTriangleConeT, map(int, program.orders))]
    deadline.check()
    settings = quiet_settings(deadline, tolerance, iterations)
    work = sum((int(order) * (int(order) + 1) // 2) ** 3 for order in program.orders)
    if sum(form.matrix.shape) ** 2 > PLAIN_FACTORISATION_RATIO * work:
        settings.direct_solve_method = "qdldl"
    solver = clarabel.DefaultSolver(
        form.quadratic, program.objective, form.matrix, form.right, cones, settings
    )
    if (entries := solver.get_info().linsolver.nnzL) > MAX_FACTOR_ENTRIES:
        raise TooLarge(f"a factor with {entries:,} entries passes the limit of {MAX_FACTOR_ENTRIES:,}")
    try:
        answer = solver.solve()
    except BaseException as error:
        # If an eigenvalue routine fails, Clarabel panics. That is no `Exception`, and cannot be imported.
        if type(error).__name__ != "PanicException":
            raise
        return Solution.empty(Status.FAILED)
    status = _STATUSES.get(str(answer.status), Status.INACCURATE)
    if status in (Status.INFEASIBLE, Status.UNBOUNDED):
        return Solution.empty(status)
    return Solution(status, np.array(answer.x), form.blocks(np.array(answer.z)))


def solve_with_clarabel(
    program: Program, deadline: Deadline, tolerance: float, iterations: int | None
) -> Solution:
    solution = last_iterate(program, deadline, tolerance, iterations)
    deadline.check()
    return solution
