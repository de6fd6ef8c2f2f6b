"""The most definite point of a cone: maximise the least eigenvalue at a fixed trace.

Unlike a bare feasibility problem this always has a solution, and the sign of the margin says what to do
next: round it, reduce to a face, or read a pseudo-expectation from the other side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from sosproofs.relaxation.cone import Block, Cone
from sosproofs.relaxation.rounding.pivots import independent_conditions, require_time, unit_columns
from sosproofs.sdp import Deadline, Program, Solution, solve, solve_quickly, solve_roughly
from sosproofs.sdp.program import Array, block_starts, flat_identity

# Up to this many operations a step, orthonormal dense conditions cost little and buy digits.
MAX_DENSE_WORK = 6e7
MAX_SPARSE_FILL = 0.05
TOLERANCE = 1e-9
# A program with a large block is solved roughly first, which is enough if the margin is clearly not zero.
MIN_ROUGH_ORDER = 45
DECISIVE_MARGIN = 1e-2
# A solve is not begun with time for fewer of its steps than this, at the pessimistic rate.
MIN_STEPS = 3
# Refining magnifies the small eigenvalues by the inverse of this, and so gains that many digits.
REFINEMENT_FLOOR = 1e-4


@dataclass(frozen=True)
class Margin:
    """Gram matrices `frame·gram·frameᵀ`. The `grams` have mean eigenvalue 1, and least eigenvalue `value`.

    `moments`, on the cone's standard monomials, make every block definite when the value is negative.
    """

    value: float
    frames: list[Array]
    grams: list[Array]
    moments: Array

    def in_basis(self) -> list[Array]:
        return [frame @ gram @ frame.T for frame, gram in zip(self.frames, self.grams)]

    def refined_frames(self) -> list[Array]:
        """Coordinates in which this solution is near the identity, so that a second solve sees deeper."""
        spectra = [np.linalg.eigh(gram) for gram in self.grams]
        return [
            frame @ (vectors * np.sqrt(np.abs(values) + REFINEMENT_FLOOR))
            for frame, (values, vectors) in zip(self.frames, spectra)
        ]


def congruent(columns: Array, frames: Sequence[Array]) -> Array:
    """Each column's blocks M, as `frameᵀ·M·frame`."""
    rows, starts = np.ascontiguousarray(columns.T), block_starts([len(frame) for frame in frames])
    for frame, start, end in zip(frames, starts, starts[1:]):
        rows[:, start:end] = (frame.T @ rows[:, start:end].reshape(-1, *frame.shape) @ frame).reshape(
            -1, end - start
        )
    return rows.T


def _orthonormal_frame(block: Block) -> Array:
    if block.face is None:
        return np.eye(block.order)
    return np.linalg.inv(np.linalg.qr(block.vectors.T, mode="r"))


def _decisive_solution(program: Program, trace: int, deadline: Deadline) -> Solution | None:
    """SCS needs several times fewer steps with the trace at one."""
    rough = solve_roughly(
        replace(program, offset=np.asarray(program.offset) / trace, values=np.ones(1)), deadline
    )
    if rough is None or abs(rough.variables[-1]) * trace < DECISIVE_MARGIN:
        return None
    return replace(rough, variables=rough.variables * trace)


def maximise_margin(
    cone: Cone, deadline: Deadline, frames: list[Array] | None = None, quickly: bool = False
) -> Margin | None:
    """None if the solver fails outright, or if it is to be done `quickly` and the program is not small."""
    (i, j), orders = cone.entries, cone.orders
    lengths = np.concatenate([np.linalg.norm(block.vectors, axis=1) for block in cone.blocks])
    scaled, factors = unit_columns(cone.matrix, 1 / (lengths[i] * lengths[j]))
    lower = np.flatnonzero(i >= j)
    kept = independent_conditions(scaled[lower], deadline).all
    identity = flat_identity(orders)
    is_small = len(lower) * len(kept) ** 2 <= MAX_DENSE_WORK
    triangle = None
    if frames is not None or is_small or scaled.nnz > MAX_SPARSE_FILL * np.prod(scaled.shape):
        require_time(len(lower), len(kept), deadline, MIN_STEPS)
        frames = frames or list(map(_orthonormal_frame, cone.blocks))
        columns = congruent(cone.matrix[:, kept].toarray() * factors[kept], frames)
        weights = np.where(i == j, 1, np.sqrt(2))[lower, None]
        orthonormal, triangle = np.linalg.qr(columns[lower] * weights)
        columns[lower] = columns[
            lower + (i - j)[lower] * (1 - np.repeat(orders, np.square(orders))[lower])
        ] = orthonormal / weights
        linear = np.column_stack([np.vstack([columns, np.zeros(len(kept))]), np.append(identity, 1.0)])
    else:
        frames = [np.diag(1 / part) for part in np.split(lengths, np.cumsum(orders)[:-1])]
        linear = sparse.bmat([[scaled[:, kept], identity[:, None]], [None, np.ones((1, 1))]], format="csr")
    # The moment side: the least μ ≥ −1 with Z = Ẽ[blocks] + μI ⪰ 0 of fixed trace. Its dual is Q − μI.
    size = sum(orders)
    program = Program(
        objective=np.append(np.zeros(len(kept)), 1.0),
        orders=[*orders, 1],
        linear=linear,
        offset=np.append(np.zeros(len(identity)), 1.0),
        equations=(linear.T @ np.append(identity, 0.0))[None, :],
        values=np.array([float(size)]),
    )
    if quickly:
        solution = solve_quickly(program, deadline, TOLERANCE)
    else:
        is_large = triangle is None and max(orders) >= MIN_ROUGH_ORDER
        solution = _decisive_solution(program, size, deadline) if is_large else None
        solution = solution or solve(program, deadline, TOLERANCE)
    if solution is None or not solution.is_usable:
        return None
    value = float(solution.variables[-1])
    grams = [size * dual + value * np.eye(len(dual)) for dual in solution.duals[:-1]]
    moments, reduced = np.zeros(len(cone.standard)), solution.variables[:-1]
    if len(kept):
        moments[kept] = factors[kept] * (
            reduced if triangle is None else np.linalg.lstsq(triangle, reduced, 0)[0]
        )
    return Margin(value, frames, grams, moments)
