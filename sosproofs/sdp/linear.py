"""Small linear programs, by Clarabel. SciPy takes longer to call HiGHS than Clarabel takes to solve one."""

from typing import NamedTuple

import clarabel
import numpy as np

from sosproofs.sdp.clarabel_solver import quiet_settings
from sosproofs.sdp.conic import zero_matrix
from sosproofs.sdp.program import Array, Deadline, by_columns

TOLERANCE = 1e-10
# At the optimum a variable's share of the cost or its reduced cost is zero: below this ratio, the share.
NEGLIGIBLE = 1e-7


class Optimum(NamedTuple):
    point: Array
    multipliers: Array
    slacks: Array


def maximise(gains: Array, rows: Array, limits: Array, deadline: Deadline) -> Optimum | None:
    """The most that `gains·y` can be where `rows·y ≤ limits`, or None."""
    deadline.check()
    settings = quiet_settings(deadline, TOLERANCE, None)
    # Refinement would take a third of the time, for digits that are not read.
    settings.iterative_refinement_enable, settings.direct_solve_method = False, "qdldl"
    quadratic, cones = zero_matrix(len(gains)), [clarabel.NonnegativeConeT(len(limits))]
    answer = clarabel.DefaultSolver(quadratic, -gains, by_columns(rows), limits, cones, settings).solve()
    deadline.check()
    if str(answer.status) not in ("Solved", "AlmostSolved"):
        return None
    return Optimum(np.array(answer.x), np.array(answer.z), np.array(answer.s))


def cheapest_vertex(matrix: Array, right: Array, prices: Array, deadline: Deadline) -> Array | None:
    """The x ≥ 0 with `matrix·x = right` that costs least, with exact zeros, or None.

    The rows need not be independent. The prices are positive, and the optimum is a vertex unless they tie.
    """
    if (dual := maximise(right, (matrix / prices).T, np.ones(len(prices)), deadline)) is None:
        return None
    costs = dual.multipliers
    return np.where(costs > NEGLIGIBLE * max(costs.sum(), 1) * dual.slacks, costs / prices, 0)
