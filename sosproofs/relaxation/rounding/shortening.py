"""Shorter proofs. The most definite Gram matrix has the most squares, and people want the fewest.

A linear program chooses weights for a list of simple squares. Its vertices use few of them, and
reweighting steers towards the sparsest. Where it succeeds at once, no SDP is needed.
"""

from collections.abc import Iterator
from functools import cache
from itertools import accumulate, combinations, product

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproofs.exact.polynomials import add_up
from sosproofs.kernel.psd import eliminate
from sosproofs.relaxation.cone import Cone, Interior
from sosproofs.relaxation.quotient import Span
from sosproofs.sdp import Deadline
from sosproofs.sdp.linear import cheapest_vertex
from sosproofs.sdp.program import Array, block_starts

MAX_CANDIDATES = 1_000
MAX_CONDITIONS = 150
MAX_ORDER_FOR_TRIPLES = 5
ROUNDS = 4
# So few squares are not worth another round.
FEW_SQUARES = 4
# Against weights of order one, the floor that keeps reweighting finite.
REWEIGHTING_FLOOR = 0.05
# What a square costs a reader, beside one for each of its terms and each eight bits of its numbers.
SQUARE_COST = 2


def _combinations(order: int) -> Iterator[dict[int, int]]:
    yield from ({i: 1} for i in range(order))
    for i, j in combinations(range(order), 2):
        yield from ({i: a, j: b * sign} for a, b in ((1, 1), (1, 2), (2, 1)) for sign in (1, -1))
    for triple in combinations(range(order), 3) if order <= MAX_ORDER_FOR_TRIPLES else ():
        yield from (dict(zip(triple, (1, *signs))) for signs in product((1, -1), repeat=2))


@cache
def _candidates(order: int) -> NDArray[np.int64]:
    return np.array([[weights.get(i, 0) for i in range(order)] for weights in _combinations(order)])


@cache
def _forms(order: int) -> Array:
    """The flattened Gram matrix of each candidate's square."""
    return np.array([np.outer(row, row).ravel() for row in _candidates(order)], dtype=float)


def _length(interior: Interior) -> float:
    total = 0.0
    for block, gram in zip(interior.blocks, interior.grams):
        for weight, row in eliminate(gram):
            base = add_up(
                block.multiplier.context(), (element * entry for element, entry in zip(block.basis, row))
            )
            bits = sum(number.height_bits() for number in (weight, *base.coeffs()))
            total += SQUARE_COST + len(block.hypotheses) + len(base) + bits / 8
    return total


def _sparsest(effects: Array, costs: Array, traces: Array, floors: Array, deadline: Deadline) -> Array | None:
    """Weights with `w·effects = 0` and `w ≥ floors`, with a support that is cheap to read."""
    random, found = np.random.default_rng(0), list[Array]()
    prices = plain = costs**2 * traces
    for attempt in range(ROUNDS):
        # Symmetric problems tie, and the optimum is a vertex with few squares only if the prices differ.
        untied = prices * random.uniform(1, 1.5, len(costs))
        if (excess := cheapest_vertex(effects.T, -floors @ effects, untied, deadline)) is None:
            break
        weights = floors + excess
        if found and np.array_equal(weights > 0, found[-1] > 0):
            break
        found.append(weights)
        if np.count_nonzero(excess) <= FEW_SQUARES:
            break
        shares = weights * traces / (weights * traces).max()
        prices = plain if attempt % 2 else plain / (shares + REWEIGHTING_FLOOR)
    return min(found, key=lambda weights: costs[weights > 0].sum(), default=None)


def simple_squares(cone: Cone, deadline: Deadline) -> Interior | None:
    """A point of a small cone that is made of a few simple squares, if it has one."""
    quotient = cone.quotient
    if 3 * sum(order**2 for order in cone.orders) > MAX_CANDIDATES or len(cone.standard) > MAX_CONDITIONS:
        return None
    dense, starts = cone.matrix.toarray(), block_starts(cone.orders)
    lengths = np.linalg.norm(dense, axis=0)
    dense = dense[:, lengths > 0] / lengths[lengths > 0]
    images = [_forms(order) @ dense[start:end] for order, start, end in zip(cone.orders, starts, starts[1:])]
    owners = [(block, row) for block in cone.blocks for row in _candidates(block.order).tolist()]
    bases = np.zeros((len(owners), max(len(block.monomials) for block in cone.blocks)))
    ends = accumulate(map(len, images))
    for block, image, end in zip(cone.blocks, images, ends):
        bases[end - len(image) : end, : len(block.monomials)] = _candidates(block.order) @ block.vectors
    costs = SQUARE_COST + (bases != 0).sum(axis=1) + np.log2(np.abs(bases).max(axis=1))
    # Every basis element of a denominator stays in it, so that it has no more zeros than before.
    floors = np.array(
        [float(block.role is cone.essential and row.count(0) == len(row) - 1) for block, row in owners]
    )
    weights = _sparsest(np.vstack(images), costs, (bases**2).sum(axis=1), floors, deadline)
    if weights is None:
        return None
    # The heaviest come first, so that any weight which is only the solver's noise comes out as zero.
    used = np.argsort(floors - weights, kind="stable")
    squares = {k: owners[k][0].combined([owners[k][1]]) for k in used[weights[used] > 0].tolist()}
    effects = {index: cone.effect(block, 0, 0) for index, block in squares.items()}
    fixed = [index for index in squares if weights[index] == floors[index]]
    span = Span(((index, effect) for index, effect in effects.items() if index not in fixed), deadline)
    solved = span.express(-add_up(quotient.ring, (effects[index] for index in fixed)))
    if solved is None or not fixed:
        return None
    solved |= dict.fromkeys(fixed, fmpq(1))
    if any(weight < 0 for weight in solved.values()) or not all(
        index in solved for index in np.flatnonzero(floors)
    ):
        return None
    return Interior([squares[k] for k in sorted(solved)], [[[solved[k]]] for k in sorted(solved)], cone)


def simplified(interior: Interior, deadline: Deadline) -> Interior:
    """A certificate with fewer or simpler squares, or the same one."""
    shorter = simple_squares(interior.cone, deadline)
    return interior if shorter is None else min(shorter, interior, key=_length)
