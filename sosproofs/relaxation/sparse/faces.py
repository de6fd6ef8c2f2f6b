"""Facial reduction, block by block, for certificates whose Gram matrices cannot be definite.

A block's face comes from the signs of the terms, from exact zeros of f − bound, from the nullspace that
the solver leaves, or from the least rank at which the blocks still add up.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile
from math import prod

import numpy as np
from flint import fmpq, fmpq_mat

from sosproofs.exact.matrices import echelon_rows
from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import Point
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.sparse import Sparse, weighted_sum
from sosproofs.relaxation.rounding.nullspace import CERTAINLY_ZERO, exact_nullspace
from sosproofs.relaxation.sparse.blocks import without_contained
from sosproofs.relaxation.sparse.polishing import factored, polished
from sosproofs.relaxation.sparse.problem import value_at
from sosproofs.relaxation.sparse.program import UNIT, Block, Relaxation
from sosproofs.relaxation.sparse.rounding import Floating
from sosproofs.sdp import Deadline, Program
from sosproofs.sdp.many_blocks import solve_many_blocks
from sosproofs.sdp.program import split_blocks

Rows = Sequence[Sequence[fmpq]]

# Against coefficients of order one: the solver's tolerance, and the residual of matrices that add up.
TOLERANCE = 1e-9
ADDS_UP = 1e-12
MAX_REDUCTIONS = 6
MAX_RANK = 3
# A term counts as left over if it is at least this part of the largest one.
LEFT_OVER = 1e-3


def pruned(relaxation: Relaxation, bound: fmpq | None = None) -> Relaxation:
    """Without the monomials whose diagonal entries must be zero. The bound is free unless it is given.

    They must if f − bound lacks a term that only such entries supply, all with one sign.
    """
    orders = np.array(relaxation.orders, dtype=int)
    block, is_diagonal = np.repeat(np.arange(len(orders)), orders**2), relaxation.identity > 0
    within = np.arange(len(block)) - relaxation.starts[block]
    rows = (np.cumsum(orders) - orders)[block] + within // orders[block]
    positive, negative = (relaxation.table > 0).astype(float), (relaxation.table < 0).astype(float)
    either = positive + negative
    is_absent = relaxation.f == 0
    is_absent[0] = bound == relaxation.target.get((), 0)
    is_absent &= relaxation.multiples.getnnz(axis=0) == 0
    kept = np.ones(orders.sum(), dtype=bool)
    while True:
        spend(TURN * len(block) // 4)
        live = kept[rows] & kept[rows[relaxation.mirror]]
        has_one_sign = ((live & ~is_diagonal) @ either == 0) & (live @ positive * (live @ negative) == 0)
        if not (forced := live & (either @ (is_absent & has_one_sign) > 0)).any():
            break
        kept[rows[forced]] = False
    if kept.all():
        return relaxation
    marks = iter(kept.tolist())
    blocks = [Block(old.hypotheses, [m for m in old.basis if next(marks)]) for old in relaxation.blocks]
    return Relaxation(relaxation.problem, without_contained(blocks), relaxation.shifts)


def central(relaxation: Relaxation, bound: fmpq, deadline: Deadline) -> Floating | None:
    """Matrices for this bound of the greatest possible ranks, as an interior-point method leaves them."""
    if not relaxation.reaches_target:
        return None
    if not relaxation.blocks:
        return Floating.of(relaxation, np.zeros(0))
    objective, (entries, _), shifts = relaxation.f.copy(), relaxation.table.shape, len(relaxation.shifts)
    objective[0] = approximate(relaxation.target.get((), 0) - bound)
    # A face may supply no constant, and CVXOPT fails on a variable that appears nowhere.
    used = relaxation.table.getnnz(axis=0) + relaxation.multiples.getnnz(axis=0) > 0
    equations = relaxation.multiples[:, used], np.zeros(shifts)
    program = Program(
        objective[used], relaxation.orders, relaxation.table[:, used], np.zeros(entries), *equations
    )
    solution = solve_many_blocks(program, deadline, TOLERANCE)
    return Floating.of(relaxation, relaxation.grams(solution)) if solution.is_usable else None


def _elements(block: Block) -> Sequence[Sparse]:
    return [{monomial: UNIT} for monomial in block.basis] if block.face is None else block.face


def _restricted(floating: Floating, nullspaces: Sequence[Rows]) -> Floating:
    """On the face where each matrix annuls these rows. Its matrix there is a principal submatrix."""
    relaxation, parts = floating.relaxation, []
    for block, gram, rows in zip(
        relaxation.blocks, split_blocks(floating.grams, relaxation.orders), nullspaces
    ):
        if rows:
            old, echelon = _elements(block), echelon_rows(fmpq_mat([list(row) for row in rows]))
            free = [j for j in range(block.order) if j not in echelon]
            face = [
                weighted_sum([(1, old[j]), *((-row[j], old[pivot]) for pivot, row in echelon.items())])
                for j in free
            ]
            block, gram = replace(block, face=face), gram[free][:, free]
        parts.append((block, gram))
    parts.sort(key=lambda part: part[0].order)
    smaller = Relaxation(relaxation.problem, [block for block, _ in parts], relaxation.shifts)
    return Floating(smaller, np.concatenate([gram for _, gram in parts], axis=None), floating.multipliers)


def at_zeros(floating: Floating, zeros: Sequence[Point]) -> Floating:
    """At a zero of f − bound, each block vanishes unless one of its hypotheses does."""
    relaxation = floating.relaxation
    is_slack = [[value_at(g.polynomial, x) > 0 for g in relaxation.problem.inequalities] for x in zeros]
    nullspaces = [
        [
            [prod(map(x.__getitem__, monomial), start=UNIT) for monomial in block.basis]
            for x, slack in zip(zeros, is_slack)
            if all(slack[place] for place in block.hypotheses)
        ]
        for block in relaxation.blocks
    ]
    return _restricted(floating, nullspaces) if any(nullspaces) else floating


def _nullspaces(floating: Floating, deadline: Deadline) -> Iterator[Rows | None]:
    """For each block the exact rows that seem to span its nullspace, or None if that is unclear."""
    known: dict[bytes, Rows | None] = {}
    for stack in floating.relaxation.stacks(floating.grams):
        for gram, values in zip(stack, np.linalg.eigvalsh(stack)):
            if values[0] > CERTAINLY_ZERO:
                yield []
                continue
            # The blocks of a chain are often alike.
            if (key := (np.round(gram, 8) + 0.0).tobytes()) not in known:
                deadline.check()
                known[key] = exact_nullspace(gram, np.eye(len(gram)), 0.0) or None
            yield known[key]


def _definite(floating: Floating, deadline: Deadline) -> Floating | None:
    """Definite matrices that add up, if polishing these gives some."""
    if not floating.relaxation.blocks:
        return floating
    if floating.least_eigenvalue <= CERTAINLY_ZERO:
        return None
    floating = polished(floating, factored(floating), ADDS_UP, deadline)
    return floating if floating.error <= ADDS_UP and floating.least_eigenvalue > CERTAINLY_ZERO else None


def reduced(start: Floating | None, bound: fmpq, deadline: Deadline) -> Floating | None:
    """Definite matrices on a face, found by removing the nullspaces that can be recognised, in rounds."""
    floating = start
    for _ in range(MAX_REDUCTIONS):
        if floating is None or (found := _definite(floating, deadline)) is not None:
            return floating and found
        nullspaces = [rows or [] for rows in _nullspaces(floating, deadline)]
        if not any(nullspaces):
            break
        floating = _restricted(floating, nullspaces)
        if (found := _definite(floating, deadline)) is not None:
            return found
        floating = central(floating.relaxation, bound, deadline)
    return None


def of_least_rank(floating: Floating, deadline: Deadline) -> Floating | None:
    """Definite matrices on the face of a solution with few squares, which is often isolated and rational.

    This needs no rational zero, and no accuracy from the solver, which has little on a degenerate face.
    The ranks start at one, and rise where terms are left over.
    """
    if not (relaxation := floating.relaxation).blocks:
        return floating
    spectra = map(np.linalg.eigvalsh, relaxation.stacks(floating.grams))
    greatest = np.concatenate([(values > CERTAINLY_ZERO).sum(axis=1) for values in spectra])
    ranks = np.minimum(greatest, 1)
    for _ in range(MAX_RANK):
        low = polished(floating, factored(floating, ranks=ranks), ADDS_UP, deadline)
        if low.error <= ADDS_UP:
            nullspaces = list(takewhile(lambda rows: rows is not None, _nullspaces(low, deadline)))
            if len(nullspaces) < len(ranks):
                break
            return _definite(_restricted(low, [rows or [] for rows in nullspaces]), deadline)
        is_left = np.abs(low.residual) > max(ADDS_UP, LEFT_OVER * low.error)
        is_left[0] = False
        is_short = np.add.reduceat(abs(relaxation.table) @ is_left, relaxation.starts[:-1]) > 0
        ranks = np.minimum(greatest, ranks + is_short)
    return None


def on_faces(
    floating: Floating, bound: fmpq, zeros: Sequence[Point], deadline: Deadline
) -> Iterator[Floating]:
    """From an optimum whose value seems to be exactly this bound, definite matrices on likely faces."""
    smaller = pruned(floating.relaxation, bound)
    start = floating if smaller is floating.relaxation else central(smaller, bound, deadline)
    if start is not None:
        start = at_zeros(start, zeros)
        if zeros and (found := reduced(start, bound, deadline)):
            yield found
        if found := of_least_rank(start, deadline):
            yield found
        if not zeros and (found := reduced(start, bound, deadline)):
            yield found
