"""Clarabel, a sparse interior-point solver: the fastest on tiny programs and on many small blocks."""

import clarabel
import numpy as np

from sosproofs.sdp.conic import conic_form
from sosproofs.sdp.program import Deadline, Program, Solution, Status

MAX_ITERATIONS = 100

_STATUSES = {
    "Solved": Status.SOLVED,
    "PrimalInfeasible": Status.INFEASIBLE,
    "AlmostPrimalInfeasible": Status.INFEASIBLE,
    "DualInfeasible": Status.UNBOUNDED,
    "AlmostDualInfeasible": Status.UNBOUNDED,
}


def _settings(deadline: Deadline, tolerance: float, iterations: int | None) -> clarabel.DefaultSettings:
    settings = clarabel.DefaultSettings()
    settings.verbose, settings.max_threads = False, 1
    settings.max_iter, settings.time_limit = iterations or MAX_ITERATIONS, deadline.remaining
    settings.tol_feas = settings.tol_gap_abs = settings.tol_gap_rel = tolerance
    # The blocks come already split, and a completed dual is less accurate.
    settings.chordal_decomposition_enable = False
    return settings


def solve_with_clarabel(
    program: Program, deadline: Deadline, tolerance: float, iterations: int | None
) -> Solution:
    form = conic_form(program, np.tril_indices)
    cones = [clarabel.ZeroConeT(form.equations), *map(clarabel.PSDTriangleConeT, map(int, program.orders))]
    deadline.check()
    settings = _settings(deadline, tolerance, iterations)
    answer = clarabel.DefaultSolver(
        form.quadratic, program.objective, form.matrix, form.right, cones, settings
    ).solve()
    deadline.check()
    status = _STATUSES.get(str(answer.status), Status.INACCURATE)
    if status in (Status.INFEASIBLE, Status.UNBOUNDED):
        return Solution.empty(status)
    return Solution(status, np.array(answer.x), form.blocks(np.array(answer.z)))
