"""SCS, a first-order solver: less accurate than CVXOPT, and far cheaper on large blocks."""

import math
import sys
import threading
from contextlib import redirect_stdout
from typing import Any, TextIO, cast

import numpy as np
import scs
from scipy import sparse

from sosproofs.sdp.program import Deadline, Program, Solution, Status, block_starts, split_blocks

MAX_ITERATIONS = 5_000
# To SCS a time limit of zero means none.
MIN_SECONDS = 1e-3

_lock = threading.Lock()
_STATUSES = {
    scs.SOLVED: Status.SOLVED,
    scs.SOLVED_INACCURATE: Status.INACCURATE,
    scs.INFEASIBLE: Status.INFEASIBLE,
    scs.INFEASIBLE_INACCURATE: Status.INFEASIBLE,
    scs.UNBOUNDED: Status.UNBOUNDED,
    scs.UNBOUNDED_INACCURATE: Status.UNBOUNDED,
}


class _Muted:
    """A stream that drops what the present thread writes, and passes on what others do."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else int(self._stream.write(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def _quietly(deadline: Deadline, *problem: Any, **settings: Any) -> Any:
    """SCS prints its failures even when it is not verbose, and swaps the process's handler for Ctrl-C."""
    with deadline.holding(_lock), redirect_stdout(cast(TextIO, _Muted(sys.stdout))):
        seconds = max(deadline.remaining, MIN_SECONDS) if math.isfinite(deadline.remaining) else 0.0
        return scs.solve(*problem, **settings, verbose=False, time_limit_secs=seconds)


def solve_with_scs(
    program: Program, deadline: Deadline, tolerance: float, iterations: int | None
) -> Solution:
    # SCS takes one triangle of each block, with √2 on the entries off the diagonal.
    upper, lower = [], []
    for start, order in zip(block_starts(program.orders), program.orders):
        i, j = np.triu_indices(order)
        upper.append(start + i * order + j)
        lower.append(start + j * order + i)
    entries, mirrored = np.concatenate(upper), np.concatenate(lower)
    weights = np.where(entries == mirrored, 1.0, math.sqrt(2))
    blocks = sparse.diags(weights) @ sparse.csr_matrix(program.linear)[entries]
    data = {
        "A": sparse.vstack([sparse.csr_matrix(program.equations), -blocks], format="csc"),
        "b": np.concatenate([np.asarray(program.values), weights * np.asarray(program.offset)[entries]]),
        "c": program.objective,
    }
    if program.ridge:
        data["P"] = program.ridge * sparse.identity(len(program.objective), format="csc")
    equations = len(program.equations)
    deadline.check()
    try:
        answer = _quietly(
            deadline,
            data,
            {"z": equations, "s": [int(order) for order in program.orders]},
            eps_abs=tolerance,
            eps_rel=tolerance,
            max_iters=iterations or MAX_ITERATIONS,
        )
    except (ValueError, MemoryError):
        return Solution.empty(Status.FAILED)
    if answer["info"]["status_val"] == scs.SIGINT:
        # SCS takes the signal for itself.
        raise KeyboardInterrupt
    deadline.check()
    status = _STATUSES.get(answer["info"]["status_val"], Status.FAILED)
    if status not in (Status.SOLVED, Status.INACCURATE):
        return Solution.empty(status)
    duals = np.empty(program.linear.shape[0])
    duals[entries] = duals[mirrored] = answer["y"][equations:] / weights
    return Solution(status, answer["x"], split_blocks(duals, program.orders))
