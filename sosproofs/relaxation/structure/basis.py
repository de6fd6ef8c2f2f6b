"""Which monomials may appear in a square."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import combinations, islice
from math import comb

import numpy as np

from sosproofs.exact.monomials import Monomials, monomials_between
from sosproofs.sdp.program import Array

RANDOM_DIRECTIONS = 100
MAX_UNFILTERED = 10
MAX_REMEMBERED_EXPONENTS = 1_000

_remembered = lru_cache(maxsize=256)(monomials_between)


def full_basis(count: int, variables: tuple[int, ...], degree: int, homogeneous: bool) -> Monomials:
    """The monomials of this degree, or up to it. Short lists recur at every level, so they are remembered."""
    is_short = degree < 0 or count * comb(len(variables) + degree, degree) <= MAX_REMEMBERED_EXPONENTS
    return (_remembered if is_short else monomials_between)(
        count, variables, degree * homogeneous, degree
    ).copy()


@lru_cache(maxsize=16)
def _directions(count: int) -> Array:
    axes = np.eye(count)
    sampled = np.random.default_rng(0).integers(-3, 4, size=(RANDOM_DIRECTIONS, count))
    pairs = [axes[i] - axes[j] for i, j in islice(combinations(range(count), 2), RANDOM_DIRECTIONS)]
    directions = np.vstack([axes, sampled, *pairs])
    return np.vstack([directions, -directions])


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
    directions = _directions(len(variables))
    reach = (even[:, list(variables)] @ directions.T).max(axis=0) + extra * directions.max(axis=1, initial=0)
    inside: Monomials = candidates[(2 * candidates[:, list(variables)] @ directions.T <= reach).all(axis=1)]
    return inside


def diagonal_basis(support: Monomials) -> Monomials:
    """Only the monomials whose squares are terms of the claim."""
    halves: Monomials = support[(support % 2 == 0).all(axis=1)][::-1] // 2
    return halves
