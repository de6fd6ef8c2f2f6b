"""A program's dual, for when that has far fewer variables: max-cut has n multipliers and n²/2 moments.

The dual asks for PSD blocks Z and multipliers ν with `linearᵀZ + equationsᵀν = objective`, which is a
condition for each of the program's variables. Where a variable has an entry to itself, the condition
gives that entry of Z. The other entries and ν are the dual's variables.
"""

from functools import cached_property

import numpy as np
from scipy import sparse

from sosproofs.sdp.program import Program, Solution, Status, block_starts, split_blocks

_OPPOSITE = {Status.INFEASIBLE: Status.UNBOUNDED, Status.UNBOUNDED: Status.INFEASIBLE}


class Dual:
    """The dual of a program that has an offset and equations, if only empty ones, and no ridge."""

    def __init__(self, primal: Program) -> None:
        self.primal = primal
        grids = split_blocks(np.arange(block_starts(primal.orders)[-1]), primal.orders)
        self.entries, self.mirrored = (
            np.concatenate([side[np.tril_indices(len(side))] for side in sides]).astype(np.intp)
            for sides in (grids, [grid.T for grid in grids])
        )
        self.linear = sparse.csr_matrix(primal.linear)[self.entries]
        self.linear.eliminate_zeros()
        alone = np.flatnonzero(np.diff(self.linear.indptr) == 1)
        self.owned, first = np.unique(self.linear.indices[self.linear.indptr[alone]], return_index=True)
        self.owners = alone[first]
        self.slopes = self.linear.data[self.linear.indptr[self.owners]]
        self.others = np.setdiff1d(np.arange(len(primal.objective)), self.owned)
        self.free = np.setdiff1d(np.arange(len(self.entries)), self.owners)

    @property
    def variables(self) -> int:
        return len(self.free) + len(self.primal.equations)

    @cached_property
    def program(self) -> Program:
        primal, count = self.primal, len(self.entries)
        # Z is written by its lower triangle, with each entry times its number of copies.
        places = np.concatenate([self.entries, self.mirrored]), np.tile(np.arange(count), 2)
        unfolding = sparse.csr_matrix(
            (np.full(2 * count, 0.5), places), (len(np.asarray(primal.offset)), count)
        )
        conditions = sparse.vstack([self.linear[self.free], sparse.csr_matrix(primal.equations)]).T.tocsr()
        solving = sparse.csr_matrix(
            (1 / self.slopes, (self.owners, self.owned)), (count, len(primal.objective))
        )
        chosen = sparse.csr_matrix(
            (np.ones(len(self.free)), (self.free, np.arange(len(self.free)))), (count, self.variables)
        )
        linear, offset = (
            (unfolding @ (chosen - solving @ conditions)).tocsr(),
            unfolding @ (solving @ primal.objective),
        )
        objective = linear.T @ primal.offset
        objective[len(self.free) :] -= primal.values
        equations = conditions[self.others]
        return Program(objective, primal.orders, linear, offset, equations, primal.objective[self.others])

    def recovered(self, solution: Solution) -> Solution:
        """The program's solution, from its dual's."""
        if not solution.is_usable:
            return Solution.empty(_OPPOSITE.get(solution.status, solution.status))
        blocks = np.concatenate([block.ravel() for block in solution.duals]) - np.asarray(self.primal.offset)
        wanted, variables = blocks[self.entries], np.zeros(len(self.primal.objective))
        variables[self.owned] = wanted[self.owners] / self.slopes
        if len(self.others):
            rest = self.linear[:, self.others].toarray()
            variables[self.others] = np.linalg.lstsq(rest, wanted - self.linear @ variables)[0]
        duals = self.program.offset + self.program.linear @ solution.variables
        return Solution(solution.status, variables, split_blocks(duals, self.primal.orders))
