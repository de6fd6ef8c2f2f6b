"""The one layer that talks to solvers. What it returns is a proposal, whatever its status."""

from sosproofs.sdp.program import Deadline, OutOfTime, Program, Solution, Status
from sosproofs.sdp.solving import solve, solve_roughly, solving_with

__all__ = ["Deadline", "OutOfTime", "Program", "Solution", "Status", "solve", "solve_roughly", "solving_with"]
