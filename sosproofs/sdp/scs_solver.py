"""SCS, a first-order solver: less accurate than CVXOPT, and far cheaper on large blocks."""

import math
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from typing import Any, TextIO, cast

import numpy as np
import scs

from sosproofs.sdp.conic import conic_form
from sosproofs.sdp.program import Deadline, Program, Solution, Status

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


def _quietly(call: Callable[[], Any]) -> Any:
    """SCS prints its failures even when it is not verbose."""
    with redirect_stdout(cast(TextIO, _Muted(sys.stdout))):
        return call()


def _keeping_interrupts(call: Callable[[], Any]) -> Any:
    """Run a call into SCS so that Python still learns of a Ctrl-C that comes during it.

    SCS puts in its own handler, and forgets a signal that comes during its set-up or its last steps.
    Blocking the signal would only send it to that handler on another thread, such as one of BLAS's.
    So a worker makes the call, and the main thread takes one SIGINT without any handler. The worker sends
    one as it ends. If there was a real one too, one is left over, and reaches Python's handler.
    """
    main = threading.get_ident()
    if (
        not hasattr(signal, "sigwait")
        or main != threading.main_thread().ident
        or signal.getsignal(signal.SIGINT) is signal.SIG_IGN
    ):
        return _quietly(call)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        with ThreadPoolExecutor(1) as pool:
            # The worker starts first, so that it does not inherit the block.
            worker = pool.submit(threading.get_ident).result()
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            outcome = pool.submit(_quietly, call)
            outcome.add_done_callback(lambda _: signal.pthread_kill(main, signal.SIGINT))
            signal.sigwait([signal.SIGINT])
            if not outcome.done():
                # SCS stops early only if its own handler runs.
                signal.pthread_kill(worker, signal.SIGINT)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return outcome.result()


def _run(deadline: Deadline, *problem: Any, **settings: Any) -> Any:
    """One run at a time, since standard output and the handler for Ctrl-C belong to the whole process."""
    with deadline.holding(_lock):
        seconds = max(deadline.remaining, MIN_SECONDS) if math.isfinite(deadline.remaining) else 0.0
        solver = _keeping_interrupts(
            lambda: scs.SCS(*problem, **settings, verbose=False, time_limit_secs=seconds)
        )
        deadline.check()
        return _keeping_interrupts(solver.solve)


def last_iterate(
    program: Program, deadline: Deadline, tolerance: float, iterations: int | None, is_scaled: bool = False
) -> Solution:
    """The solution, or the point reached at the deadline. A program that `is_scaled` is taken as it is."""
    form = conic_form(program, np.triu_indices)
    data = {"A": form.matrix, "b": form.right, "c": program.objective}
    if program.ridge:
        data["P"] = form.quadratic
    deadline.check()
    try:
        answer = _run(
            deadline,
            data,
            {"z": form.equations, "s": [int(order) for order in program.orders]},
            eps_abs=tolerance,
            eps_rel=tolerance,
            max_iters=iterations or MAX_ITERATIONS,
            **({"normalize": False, "scale": 1.0} if is_scaled else {}),
        )
    except (ValueError, MemoryError):
        return Solution.empty(Status.FAILED)
    if answer["info"]["status_val"] == scs.SIGINT:
        # SCS takes the signal for itself.
        raise KeyboardInterrupt
    status = _STATUSES.get(answer["info"]["status_val"], Status.FAILED)
    if status not in (Status.SOLVED, Status.INACCURATE):
        return Solution.empty(status)
    return Solution(status, answer["x"], form.blocks(answer["y"]))


def solve_with_scs(
    program: Program, deadline: Deadline, tolerance: float, iterations: int | None
) -> Solution:
    solution = last_iterate(program, deadline, tolerance, iterations)
    deadline.check()
    return solution
