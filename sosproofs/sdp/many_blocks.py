"""Programs of very many small blocks, for which nothing dense may be formed."""

import numpy as np

from sosproofs.sdp.clarabel_solver import MAX_FACTOR_ENTRIES, last_iterate
from sosproofs.sdp.program import Deadline, Program, Solution, Status
from sosproofs.sdp.solving import is_solver_chosen, solve

# What a usual solve takes, for each power of the number of entries in a block's triangle.
SECONDS = (2e-5, 1.2e-6, 4e-10)


def expected_seconds(orders: list[int]) -> float:
    """Infinite if the memory would not do."""
    entries = np.array(orders, dtype=float) * (np.array(orders) + 1) / 2
    if 2 * entries @ entries > MAX_FACTOR_ENTRIES:
        return np.inf
    return float(sum(rate * (entries ** (power + 1)).sum() for power, rate in enumerate(SECONDS)))


def solve_many_blocks(program: Program, deadline: Deadline, tolerance: float) -> Solution:
    """By Clarabel, unless the user chose. The objective must be of order one, and there must be an offset.

    Variables and equations may depend on one another. At the deadline the result is the point reached.
    """
    if is_solver_chosen():
        return solve(program, deadline, tolerance)
    solution = last_iterate(program, deadline, tolerance, None)
    is_finite = np.isfinite(np.concatenate([solution.variables, *solution.duals], axis=None)).all()
    return solution if is_finite else Solution.empty(Status.FAILED)
