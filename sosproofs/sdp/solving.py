"""Choosing a solver, and giving it a program that it can digest."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace

import numpy as np
from scipy import sparse

from sosproofs.kernel.errors import TooLarge
from sosproofs.sdp.duality import Dual
from sosproofs.sdp.program import Deadline, Program, Solution, Status
from sosproofs.sdp.rank import split_columns

# An interior-point step factors a dense matrix with a row for each variable; past this, SCS is faster.
MAX_INTERIOR_VARIABLES = 2_000
# Operations in a step of Clarabel, which factors a matrix with a row for each entry of a block. Below this,
# that takes less time than PICOS and CVXOPT spend on handling the program.
MAX_CLARABEL_WORK = 4e6
# When CVXOPT is asked for by name. That matrix then takes 800 MB.
MAX_CVXOPT_VARIABLES = 10_000
# The dual is solved instead of a program of at least this size, if it is this many times smaller.
MIN_DUALISED_VARIABLES = 1_000
DUAL_SAVING = 4
# A dual is sparse, and its Newton steps lose their accuracy soon after this.
DUAL_TOLERANCE = 1e-7
MAX_VARIABLES = 1_000_000
MAX_BLOCK_ENTRIES = 5_000_000
# CVXOPT divides by zero when asked for much more than this.
DEFAULT_TOLERANCE = 1e-8
ROUGH_TOLERANCE = 1e-4
ROUGH_ITERATIONS = 300
RANK_TOLERANCE = 1e-10
CONSISTENCY_TOLERANCE = 1e-8

_chosen: ContextVar[str | None] = ContextVar("solver", default=None)


@contextmanager
def solving_with(solver: object) -> Iterator[None]:
    """Within the block, "cvxopt" sends every SDP through PICOS and CVXOPT. None lets us choose."""
    if solver is not None and not (isinstance(solver, str) and solver.lower() == "cvxopt"):
        raise ValueError(f'solver must be None or "cvxopt", not {solver!r}')
    token = _chosen.set(solver and "cvxopt")
    try:
        yield
    finally:
        _chosen.reset(token)


def is_solver_chosen() -> bool:
    return _chosen.get() is not None


def require_room(variables: int, block_entries: int) -> None:
    """Refuse a program of this size before anything is allocated for it."""
    if variables > MAX_VARIABLES or block_entries > MAX_BLOCK_ENTRIES:
        raise TooLarge(
            f"an SDP with {variables:,} variables and {block_entries:,} matrix entries passes the limit "
            f"of {MAX_VARIABLES:,} variables and {MAX_BLOCK_ENTRIES:,} entries"
        )


def _independent_equations(program: Program) -> Program | None:
    """The program with unit, independent equations, which solvers assume. None if they conflict."""
    rows = program.equations.toarray() if sparse.issparse(program.equations) else program.equations
    if not len(rows):
        return replace(program, equations=rows)
    lengths = np.linalg.norm(rows, axis=1)
    lengths[lengths == 0] = 1
    rows, values = rows / lengths[:, None], program.values / lengths
    kept = np.sort(split_columns(rows.T, RANK_TOLERANCE)[0])
    if len(kept) < len(rows):
        point = np.linalg.lstsq(rows[kept], values[kept])[0]
        if np.abs(rows @ point - values).max() > CONSISTENCY_TOLERANCE * np.abs(values).max():
            return None
    return replace(program, equations=rows[kept], values=values[kept])


def _smaller_dual(program: Program) -> Dual | None:
    variables = len(program.objective)
    entries = sum(order * (order + 1) // 2 for order in program.orders)
    if variables < max(MIN_DUALISED_VARIABLES, DUAL_SAVING * (entries - variables)):
        return None
    dual = Dual(program)
    return dual if 0 < dual.variables <= min(variables / DUAL_SAVING, MAX_INTERIOR_VARIABLES) else None


def is_small(orders: Sequence[int], variables: int = 0) -> bool:
    """Whether `solve_quickly` takes a program with blocks of these orders."""
    entries = [order * (order + 1) // 2 for order in orders]
    return sum(count * (count + variables) ** 2 for count in entries) <= MAX_CLARABEL_WORK


def _method(solver: str | None, variables: int) -> Callable[[Program, Deadline, float, int | None], Solution]:
    if solver == "clarabel":
        from sosproofs.sdp.clarabel_solver import solve_with_clarabel

        return solve_with_clarabel
    if solver == "scs" or (solver is None and variables > MAX_INTERIOR_VARIABLES):
        from sosproofs.sdp.scs_solver import solve_with_scs

        return solve_with_scs
    if variables > MAX_CVXOPT_VARIABLES:
        raise TooLarge(
            f"an SDP with {variables:,} variables passes CVXOPT's limit of {MAX_CVXOPT_VARIABLES:,}"
        )
    from sosproofs.sdp.cvxopt_solver import solve_with_cvxopt

    return solve_with_cvxopt


def solve(
    program: Program,
    deadline: Deadline | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    solver: str | None = None,
    iterations: int | None = None,
) -> Solution:
    """Solve with "cvxopt", "clarabel" or "scs": by default the first, unless it is large or has a ridge.

    A solver's failure comes back as a status. Only `OutOfTime`, `TooLarge` and Ctrl-C are raised.
    """
    deadline = deadline or Deadline()
    deadline.check()
    variables = len(program.objective)
    require_room(variables, program.linear.shape[0])
    prepared = _independent_equations(program)
    if prepared is None:
        return Solution.empty(Status.INFEASIBLE)
    # Solvers' tolerances are partly absolute, so a tiny objective would pass for zero.
    scale = float(np.abs(program.objective).max(initial=0)) or 1.0
    offset = np.zeros(program.linear.shape[0]) if program.offset is None else program.offset
    prepared = replace(
        prepared, objective=program.objective / scale, ridge=program.ridge / scale, offset=offset
    )
    solver = "scs" if program.ridge else solver or _chosen.get()
    if solver != "scs" and (dual := _smaller_dual(prepared)) is not None:
        solution = dual.recovered(
            solve(dual.program, deadline, max(tolerance, DUAL_TOLERANCE), solver, iterations)
        )
    else:
        solution = _method(solver, variables)(prepared, deadline, tolerance, iterations)
    if not all(np.isfinite(part).all() for part in (solution.variables, *solution.duals)):
        return Solution.empty(Status.FAILED)
    return replace(solution, duals=[scale * dual for dual in solution.duals])


def solve_quickly(program: Program, deadline: Deadline, tolerance: float) -> Solution | None:
    """Clarabel's solution, if the program is small enough for it to be faster than CVXOPT.

    On a degenerate program it has about two digits fewer, so `solve` remains for when it is of no use.
    """
    if is_solver_chosen() or not is_small(program.orders, len(program.objective)):
        return None
    return solve(program, deadline, tolerance, "clarabel")


def solve_roughly(program: Program, deadline: Deadline) -> Solution | None:
    """A rough solution, if SCS reaches one in a few steps, as it does on well-conditioned programs."""
    if is_solver_chosen():
        return None
    solution = solve(program, deadline, ROUGH_TOLERANCE, "scs", ROUGH_ITERATIONS)
    return solution if solution.status is Status.SOLVED else None


def solve_scaled(program: Program, deadline: Deadline, tolerance: float, iterations: int) -> Solution:
    """SCS's last iterate, even at the deadline, on a program with an offset that is scaled to suit it."""
    if is_solver_chosen():
        return solve(program, deadline)
    from sosproofs.sdp.scs_solver import last_iterate

    return last_iterate(program, deadline, tolerance, iterations, is_scaled=True)
