"""Bounds from rough Gram matrices: make them add up, and shift their spectrum until they are definite."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import optimize, sparse

from sosproofs.exact.monomials import multinomial
from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point
from sosproofs.exact.recognition import decimal_below
from sosproofs.kernel.errors import require
from sosproofs.relaxation.sparse.faces import at_zeros
from sosproofs.relaxation.sparse.program import Relaxation
from sosproofs.relaxation.sparse.rounding import Exact, Floating, rounded
from sosproofs.sdp import Deadline, Program, Solution
from sosproofs.sdp.program import Array, split_blocks
from sosproofs.sdp.solving import solve_scaled

# Relative to the largest coefficient, the least eigenvalue that survives rounding.
MIN_MARGIN = 1e-10
# The part of a bound that may be given up for shorter numbers.
MAX_LOSS = 1e-6
# Relative to the largest entry, a block this small is taken to be zero.
NEGLIGIBLE = 1e-7
# A product of two ends has four terms, so this gives its row length one.
PRODUCT_WEIGHT = 0.5


@dataclass(frozen=True)
class Rough:
    """Semidefinite matrices that add up to f − value but for roundoff."""

    floating: Floating
    value: fmpq

    @property
    def bound(self) -> float:
        return approximate(self.value)


class ShiftedRelaxation:
    """A relaxation whose hypotheses bound the squares of its basis.

    Each monomial is measured in the units in which the identity matrix stands for a power of |u|².
    """

    def __init__(self, relaxation: Relaxation) -> None:
        self.relaxation = relaxation
        lengths = [
            np.sqrt([multinomial(Counter(m).values()) for m in block.basis]) for block in relaxation.blocks
        ]
        self.units = np.concatenate([np.outer(own, own).ravel() for own in lengths])
        is_plain = [not block.hypotheses for block in relaxation.blocks]
        self.is_plain = np.repeat(is_plain, np.square(relaxation.orders))
        self.is_matrix = np.repeat(np.array(relaxation.orders) > 1, np.square(relaxation.orders))
        self.min_margin = MIN_MARGIN * np.abs(relaxation.f[1:]).max()

    @cached_property
    def unit(self) -> tuple[Array, Array, float]:
        """Diagonal matrices, at least the identity where no hypothesis multiplies them, and multipliers, that
        add up to the least constant. Then that constant."""
        relaxation = self.relaxation
        is_square = np.array([m[::2] == m[1::2] for m in relaxation.moments])
        diagonal = np.flatnonzero(relaxation.identity)
        rows = sparse.vstack([relaxation.table[diagonal], relaxation.multiples], format="csr")
        floors = np.append((self.units * self.is_plain)[diagonal], np.full(len(relaxation.shifts), -np.inf))
        used = rows[:, ~is_square].getnnz(axis=1) == 0
        sums = rows[used][:, is_square].T.tocsr()
        answer = optimize.linprog(
            sums[0].toarray().ravel(),
            A_eq=sums[1:],
            b_eq=np.zeros(sums.shape[0] - 1),
            bounds=[(floor, None) for floor in floors[used]],
        )
        require(answer.success and answer.fun > 0, "the hypotheses do not bound the squares")
        amounts, grams = np.zeros(len(used)), np.zeros(len(self.units))
        amounts[used] = answer.x
        grams[diagonal] = amounts[: len(diagonal)]
        return grams, amounts[len(diagonal) :], float(answer.fun)

    @cached_property
    def _scaled(self) -> tuple[Program, Array, Array]:
        """The program with orthonormal columns, and with solutions of like sizes on its two sides, as a
        first-order method needs. Then the factors that restore its moments and its Gram matrices."""
        plain, weights = self.relaxation.program(), np.where(self.is_matrix, self.units, PRODUCT_WEIGHT)
        linear = sparse.diags(weights) @ plain.linear
        lengths = np.sqrt(linear.power(2).sum(axis=0).A1)
        columns = 1 / np.where(lengths > 0, lengths, 1)
        # The trace of a moment matrix is at most the unit's constant.
        stretch = max(self.relaxation.orders) / self.unit[2]
        size = np.linalg.norm(plain.objective * columns) / max(self.relaxation.orders)
        program = Program(
            plain.objective * columns / size,
            plain.orders,
            linear @ sparse.diags(columns),
            np.asarray(plain.offset) * weights * stretch,
            plain.equations @ sparse.diags(columns),
            plain.values * stretch,
        )
        return program, columns / stretch, weights * size

    def solve(self, deadline: Deadline, tolerance: float, iterations: int) -> Solution:
        """Moments and Gram matrices, as the relaxation's own program would have them."""
        program, columns, entries = self._scaled
        solution = solve_scaled(program, deadline, tolerance, iterations)
        if not solution.is_usable:
            return solution
        return Solution(
            solution.status, solution.variables * columns, [self.relaxation.grams(solution) * entries]
        )

    def _least_eigenvalue(self, grams: Array) -> float:
        """Of the blocks without hypotheses."""
        stacks = zip(self.relaxation.stacks(grams / self.units), self.relaxation.stacks(self.is_plain))
        return float(
            min(np.linalg.eigvalsh(stack[plain[:, 0, 0]]).min(initial=np.inf) for stack, plain in stacks)
        )

    def _plus_unit(self, floating: Floating, amount: float) -> Floating:
        grams, multipliers, _ = self.unit
        return Floating(
            self.relaxation, floating.grams + amount * grams, floating.multipliers + amount * multipliers
        )

    def rough(self, solution: Solution | None = None) -> Rough:
        """From a solution, or else from the least Gram matrices that add up."""
        relaxation = self.relaxation
        grams = np.zeros(len(self.units)) if solution is None else relaxation.grams(solution)
        # The other blocks are left alone, so they need their margin now.
        grams = grams + self.min_margin * relaxation.identity * self.is_matrix
        floating = Floating.of(relaxation, grams).projected(weights=self.units * self.is_plain)
        lack = -self._least_eigenvalue(floating.grams)
        floating = self._plus_unit(floating, lack if self.is_plain.all() else max(lack, 0))
        # The constant of f stays exact, since it may dwarf the margin.
        used = floating.grams @ relaxation.table[:, 0] + floating.multipliers @ relaxation.multiples[:, 0]
        return Rough(floating, relaxation.target.get((), 0) - exact(used[0]))

    def reaches(self, rough: Rough, goal: fmpq) -> bool:
        return bool(approximate(rough.value - goal) > self.min_margin * self.unit[2])

    def short_bound(self, rough: Rough, error: float) -> fmpq:
        """A short decimal below the rough bound, which may be `error` short of the relaxation's value."""
        loss = min(error / 10, MAX_LOSS * abs(rough.bound - self.relaxation.f[0]))
        slack = exact(max(loss, self.min_margin * self.unit[2]))
        return decimal_below(rough.value - slack, slack / 10)

    def attaining(self, rough: Rough, zeros: Sequence[Point]) -> Exact:
        """For the value at these minimisers, which must be all of them, and the rough bound very nearly.

        No shift is possible there, but the solver's matrices are usually definite on the minimisers' face.
        """
        relaxation, grams = self.relaxation, split_blocks(rough.floating.grams, self.relaxation.orders)
        negligible = NEGLIGIBLE * np.abs(rough.floating.grams).max()
        kept = [place for place, gram in enumerate(grams) if gram.max() > negligible]
        if len(kept) < len(grams):
            blocks = [relaxation.blocks[place] for place in kept]
            relaxation = Relaxation(relaxation.problem, blocks, relaxation.shifts)
        entries = np.concatenate([grams[place] for place in kept], axis=None)
        return rounded(at_zeros(Floating(relaxation, entries, rough.floating.multipliers), zeros).projected())

    def rounded(self, rough: Rough, bound: fmpq) -> Exact:
        """For a bound below the rough one. The difference becomes the margin."""
        margin = approximate(rough.value - bound) / self.unit[2]
        is_localized = (self.is_matrix & ~self.is_plain).any()
        floating = self._plus_unit(rough.floating, margin)
        return rounded(floating, bound, min(margin, self.min_margin) if is_localized else margin)
