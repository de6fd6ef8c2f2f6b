"""Shorter proofs. The most definite Gram matrix has the most squares, and people want the fewest.

A linear program chooses weights for a list of simple squares. Its vertices use few of them, and
reweighting steers towards the sparsest. Where it succeeds at once, no SDP is needed.
"""

from collections.abc import Iterator
from functools import cache
from itertools import combinations, product

import numpy as np
from flint import fmpq

from sosproofs.exact.polynomials import add_up
from sosproofs.kernel.psd import eliminate
from sosproofs.relaxation.cone import Cone, Interior
from sosproofs.relaxation.quotient import Span
from sosproofs.relaxation.rounding.pivots import unit_columns
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array, block_starts
from sosproofs.sdp.simplex import cheapest_vertex

MAX_CANDIDATES = 1_000
MAX_CONDITIONS = 150
MAX_ORDER_FOR_TRIPLES = 5
ROUNDS = 4
# Against weights of order one: what the solver means by zero, and the floor that keeps reweighting finite.
UNUSED = 1e-9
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
def _candidates(order: int) -> Array:
    return np.array(
        [[weights.get(i, 0) for i in range(order)] for weights in _combinations(order)], dtype=float
    )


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


def _sparsest(matrix: Array, costs: Array, traces: Array, floors: Array, deadline: Deadline) -> Array | None:
    """Weights with `matrix·w = 0` and `w ≥ floors`, with a support that is cheap to read."""
    random, found = np.random.default_rng(0), []
    prices = plain = costs**2 * traces
    for attempt in range(ROUNDS):
        # Symmetric problems tie, and a tie is broken at a vertex with many squares unless the prices differ.
        excess = cheapest_vertex(
            matrix, -matrix @ floors, prices * random.uniform(1, 1.5, len(costs)), deadline
        )
        if excess is None:
            break
        found.append(weights := floors + excess)
        shares = weights * traces / (weights * traces).max()
        prices = plain if attempt % 2 else plain / (shares + REWEIGHTING_FLOOR)
    return min(found, key=lambda weights: costs[weights > UNUSED].sum(), default=None)


def simple_squares(cone: Cone, deadline: Deadline) -> Interior | None:
    """A point of a small cone that is made of a few simple squares, if it has one."""
    quotient = cone.quotient
    if 3 * sum(order**2 for order in cone.orders) > MAX_CANDIDATES or len(cone.standard) > MAX_CONDITIONS:
        return None
    dense, starts = unit_columns(cone.matrix)[0].toarray(), block_starts(cone.orders)
    vectors = [_candidates(block.order) for block in cone.blocks]
    columns = [
        (own[:, :, None] * own[:, None, :]).reshape(len(own), -1) @ dense[start:end]
        for own, start, end in zip(vectors, starts, starts[1:])
    ]
    owners = [(block, row) for block, own in zip(cone.blocks, vectors) for row in own]
    expanded = [np.abs(own @ block.vectors) for block, own in zip(cone.blocks, vectors)]
    costs = SQUARE_COST + np.concatenate(
        [(rows > 0).sum(axis=1) + np.log2(rows.max(axis=1)) for rows in expanded]
    )
    # Every basis element of a denominator stays in it, so that it has no more zeros than before.
    floors = np.array(
        [float(block.role is cone.essential and np.count_nonzero(row) == 1) for block, row in owners]
    )
    traces = np.concatenate([(rows**2).sum(axis=1) for rows in expanded])
    weights = _sparsest(np.vstack(columns).T, costs, traces, floors, deadline)
    if weights is None:
        return None
    squares = {
        k: owners[k][0].combined([list(map(int, owners[k][1]))]) for k in np.flatnonzero(weights > UNUSED)
    }
    effects = {index: cone.effect(block, 0, 0) for index, block in squares.items()}
    fixed = [index for index in squares if floors[index] and weights[index] < 1 + UNUSED]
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
