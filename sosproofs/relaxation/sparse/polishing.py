"""Gauss–Newton on the factors of small Gram matrices, until they add up to the last digits.

A step takes Q to (I + S)·Q·(I + S), so it keeps each matrix semidefinite and of the same rank. It costs one
sparse factorisation, and needs neither a margin in the SDP nor a second solve.
"""

from typing import Any

import numpy as np
from scipy import sparse

from sosproofs.relaxation.sparse.program import Relaxation
from sosproofs.relaxation.sparse.rounding import DAMPING, Floating, least_norm
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array

MAX_STEPS = 40
# A step that fails raises the damping this many times, and one that succeeds lowers it as much.
DAMPING_RATIO = 30.0
MAX_DAMPING = 1e2


def _metric(relaxation: Relaxation, grams: Array) -> Any:
    """The matrix that takes the blocks S to the blocks S·Q."""
    values, columns, lengths = [], [], []
    for stack, grid in zip(relaxation.stacks(grams), relaxation.stacks(np.arange(len(grams)))):
        count, order, _ = stack.shape
        shape = (count, order, order, order)
        values.append(np.broadcast_to(stack[:, None], shape).ravel())
        columns.append(np.broadcast_to(grid[:, :, None], shape).ravel())
        lengths.append(np.full(stack.size, order))
    ends = np.concatenate([[0], np.cumsum(np.concatenate(lengths))])
    return sparse.csr_matrix((np.concatenate(values), np.concatenate(columns), ends), (len(grams),) * 2)


def _moved(floating: Floating, direction: Array) -> Floating:
    relaxation, grams = floating.relaxation, floating.grams.copy()
    factors = relaxation.identity + relaxation.table @ direction
    for stack, factor in zip(relaxation.stacks(grams), relaxation.stacks(factors)):
        stack[:] = factor @ stack @ factor
    grams = (grams + grams[relaxation.mirror]) / 2
    return Floating(relaxation, grams, floating.multipliers + relaxation.multiples @ direction)


def polished(
    floating: Floating, wanted: Array, is_free: bool, accuracy: float, deadline: Deadline
) -> Floating:
    """Bring the residual within `accuracy` of `wanted`, or as near as it comes, but for a free constant."""
    relaxation, first, damping = floating.relaxation, int(is_free), DAMPING
    table, multiples = relaxation.table[:, first:], relaxation.multiples[:, first:]
    error, normal = (floating.residual - wanted)[first:], None
    for _ in range(MAX_STEPS):
        if np.abs(error).max(initial=0) <= accuracy or damping > MAX_DAMPING:
            break
        deadline.check()
        if normal is None:
            normal = 2 * table.T @ (_metric(relaxation, floating.grams) @ table) + multiples.T @ multiples
        trial = _moved(floating, np.concatenate([np.zeros(first), least_norm(normal, error, damping)]))
        left = (trial.residual - wanted)[first:]
        if np.linalg.norm(left) < np.linalg.norm(error):
            floating, error, normal, damping = trial, left, None, max(DAMPING, damping / DAMPING_RATIO)
        else:
            damping *= DAMPING_RATIO
    return floating


def with_margin(floating: Floating, margin: float, accuracy: float, deadline: Deadline) -> Floating:
    """Matrices near these that add up, with a free bound, and whose eigenvalues are at least the margin."""
    relaxation, grams = floating.relaxation, floating.grams.copy()
    for stack in relaxation.stacks(grams):
        values, vectors = np.linalg.eigh(stack)
        stack[:] = (vectors * np.maximum(values, margin)[:, None]) @ vectors.transpose(0, 2, 1)
    floor = margin * relaxation.identity
    rest = polished(Floating.of(relaxation, grams), floor @ relaxation.table, True, accuracy, deadline)
    return Floating(relaxation, rest.grams + floor, rest.multipliers)
