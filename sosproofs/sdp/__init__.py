"""The one layer that talks to solvers. What it returns is a proposal, whatever its status."""

from sosproofs.sdp.program import Deadline, OutOfTime, Program, Solution, Status
from sosproofs.sdp.solving import is_solver_chosen, solve, solve_quickly, solve_roughly, solving_with

__all__ = [
    "Deadline",
    "OutOfTime",
    "Program",
    "Solution",
    "Status",
    "is_solver_chosen",
    "solve",
    "solve_quickly",
    "solve_roughly",
    "solving_with",
]
