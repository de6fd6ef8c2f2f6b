"""Small dense linear programs, by the dual simplex method.

Calling HiGHS takes several times as long as solving one of these, and loading it takes as long as a hundred.
"""

import numpy as np

from sosproofs.sdp.program import Array, Deadline

# Against entries of order one: what counts as zero on the right side, and the least pivot.
ROUNDOFF = 1e-10
MIN_PIVOT = 1e-8
MAX_PIVOTS_PER_ROW = 20


def cheapest_vertex(matrix: Array, right: Array, prices: Array, deadline: Deadline) -> Array | None:
    """The x ≥ 0 with `matrix·x = right` that costs least, or None. The rows need not be independent.

    The prices are positive, so the method can start from x = 0. They must not tie, or it may cycle.
    """
    height, width = matrix.shape
    tableau = np.zeros((height + 1, width + 1))
    tableau[:-1, :-1], tableau[:-1, -1], tableau[-1, :-1] = matrix, right, prices
    values, costs = tableau[:-1, -1], tableau[-1, :-1]
    # The variable that each row gives. A row that has none yet must have the value zero.
    basis, is_open = np.zeros(height, dtype=np.intp), np.ones(height, dtype=bool)
    for _ in range(1 + MAX_PIVOTS_PER_ROW * height):
        deadline.check()
        errors = np.maximum(-values, values * is_open)
        if not height or errors[row := errors.argmax()] <= ROUNDOFF:
            return np.bincount(basis, values * ~is_open, width).astype(float)
        slopes = tableau[row, :-1] if values[row] > 0 else -tableau[row, :-1]
        if not len(columns := (slopes > MIN_PIVOT).nonzero()[0]):
            break
        column = columns[(costs[columns] / slopes[columns]).argmin()]
        pivot_row = tableau[row] / tableau[row, column]
        tableau -= tableau[:, column, None] * pivot_row
        tableau[row], basis[row], is_open[row] = pivot_row, column, False
    return None
