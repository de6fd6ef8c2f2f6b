"""Levenberg–Marquardt on the factors of small Gram matrices, until they add up to the last digits.

A step takes the factor L to (I + S)·L, so each matrix stays semidefinite and its rank cannot rise. It costs
one sparse factorisation, and the SDP needs neither a margin nor a second solve.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from sosproofs.relaxation.sparse.program import Relaxation
from sosproofs.relaxation.sparse.rounding import DAMPING, Floating, least_norm
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array

Labels = NDArray[np.int32]

MAX_STEPS = 40
# The damping is the residual times at least this, and a step that fails raises that by the ratio.
MIN_CAUTION, CAUTION_RATIO = 1e-3, 20.0
# A step that changes the residual by a smaller part of it has met a stationary point.
STALLED = 1e-4
# Of the margin, what the residual may be.
ACCURACY = 1e-3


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


def _products(relaxation: Relaxation, left: Array, right: Array) -> Array:
    pairs = zip(relaxation.stacks(left), relaxation.stacks(right))
    return np.concatenate([first @ second for first, second in pairs], axis=None)


def factored(floating: Floating, floor: float = 0.0, ranks: Array | None = None) -> Array:
    """Square factors of the matrices, with their eigenvalues raised to the floor and cut to these ranks."""
    factors, first = [], 0
    for stack in floating.relaxation.stacks(floating.grams):
        values, vectors = np.linalg.eigh(stack)
        (count, order), roots = values.shape, np.sqrt(np.maximum(values, floor))
        if ranks is not None:
            roots *= order - np.arange(order) <= ranks[first : first + count, None]
        factors.append(vectors * roots[:, None])
        first += count
    return np.concatenate(factors, axis=None)


def _components(relaxation: Relaxation) -> tuple[Labels, Labels, Labels]:
    """For each entry, multiplier and moment but the constant, the independent part that it lies in."""
    blocks, shifts, starts = len(relaxation.orders), len(relaxation.shifts), relaxation.starts
    gather = sparse.csr_matrix((np.ones(starts[-1]), np.arange(starts[-1]), starts))
    meets = sparse.vstack([gather @ abs(relaxation.table), relaxation.multiples]).tocsc()[:, 1:]
    labels = connected_components(sparse.bmat([[None, meets], [meets.T, None]]))[1]
    return np.repeat(labels[:blocks], np.diff(starts)), labels[blocks:][:shifts], labels[blocks + shifts :]


def polished(
    start: Floating, factors: Array, accuracy: float, deadline: Deadline, margin: float = 0.0
) -> Floating:
    """Matrices `LLᵀ + margin·I` that add up to within `accuracy`, or as nearly as they will.

    The bound is free. Each independent part is damped on its own, so that one cannot hold the others back.
    """
    relaxation = start.relaxation
    table, multiples = relaxation.table[:, 1:], relaxation.multiples[:, 1:]
    entries, shifts, moments = _components(relaxation)
    caution = np.full(1 + np.concatenate([entries, shifts, moments]).max(), MIN_CAUTION)

    def point(factors: Array, multipliers: Array) -> Floating:
        grams = _products(relaxation, factors, factors[relaxation.mirror])
        return Floating(relaxation, grams + margin * relaxation.identity, multipliers)

    def norms(residual: Array) -> Array:
        return np.sqrt(np.bincount(moments, residual[1:] ** 2, len(caution)))

    floating = point(factors, start.multipliers)
    for _ in range(MAX_STEPS):
        if floating.error <= accuracy:
            break
        deadline.check()
        residual, errors = floating.residual, norms(floating.residual)
        metric = _metric(relaxation, floating.grams - margin * relaxation.identity)
        normal = 2 * table.T @ (metric @ table) + multiples.T @ multiples
        direction = least_norm(normal, residual[1:], np.maximum(DAMPING, caution * errors)[moments])
        moved = factors + _products(relaxation, table @ direction, factors)
        trial = point(moved, floating.multipliers + multiples @ direction)
        if not np.any((errors > accuracy) & (norms(trial.residual - residual) > STALLED * errors)):
            break
        is_better = norms(trial.residual) < errors
        caution = np.maximum(
            MIN_CAUTION, np.where(is_better, caution / CAUTION_RATIO, caution * CAUTION_RATIO)
        )
        factors = np.where(is_better[entries], moved, factors)
        floating = point(factors, np.where(is_better[shifts], trial.multipliers, floating.multipliers))
    return floating


def with_margin(floating: Floating, margin: float, deadline: Deadline) -> Floating:
    """Matrices near these that add up, if that can be, and whose eigenvalues are at least the margin."""
    return polished(floating, factored(floating, margin), ACCURACY * margin, deadline, margin)
