"""Which monomials may appear in a square."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from sosproofs.exact.monomials import Monomials, monomials_between

RANDOM_DIRECTIONS = 100
MAX_UNFILTERED = 10


def newton_basis(support: Monomials, variables: Sequence[int], extra: int, homogeneous: bool) -> Monomials:
    """Candidates for the squares in `q·f`, where f has this support and q has degree `extra`.

    They lie in half the Newton polytope, whose vertices must be even. It is cut out here by a sample
    of directions; what that leaves over, the pruning of zero diagonals removes.
    """
    even = support[~(support & 1).any(axis=1)].astype(np.int64)
    if not len(even):
        return support[:0]
    degrees = even.sum(axis=1)
    low, high = (degrees.min() + extra * homogeneous + 1) // 2, (degrees.max() + extra) // 2
    caps = ((even.max(axis=0) + extra) // 2).astype(np.int16)
    candidates = monomials_between(support.shape[1], variables, int(low), int(high), caps)
    if len(candidates) <= MAX_UNFILTERED:
        return candidates
    axes = np.eye(len(variables), dtype=np.int64)
    sampled = np.random.default_rng(0).integers(-3, 4, size=(RANDOM_DIRECTIONS, len(variables)))
    pairs = [axes[i] - axes[j] for i, j in combinations(range(len(variables)), 2)][:RANDOM_DIRECTIONS]
    directions = np.vstack([axes, sampled, *pairs]).astype(float)
    directions = np.vstack([directions, -directions])
    reach = (even[:, list(variables)] @ directions.T).max(axis=0) + extra * directions.max(axis=1, initial=0)
    inside: Monomials = candidates[(2 * candidates[:, list(variables)] @ directions.T <= reach).all(axis=1)]
    return inside


def diagonal_basis(support: Monomials) -> Monomials:
    """Only the monomials whose squares are terms of the claim."""
    halves: Monomials = support[(support % 2 == 0).all(axis=1)][::-1] // 2
    return halves
