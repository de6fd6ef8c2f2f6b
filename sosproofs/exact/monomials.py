"""Monomials as rows of exponents."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sosproofs.kernel.errors import TooLarge

MAX_MONOMIALS = 20_000

# One monomial to a row.
Monomials = NDArray[np.int16]


class Terms(NamedTuple):
    """A polynomial with floating-point coefficients."""

    monomials: Monomials
    coefficients: NDArray[np.float64]

    @staticmethod
    def one(variables: int) -> "Terms":
        return Terms(np.zeros((1, variables), dtype=np.int16), np.ones(1))


def monomials_of_degree(variables: int, degree: int) -> Monomials:
    """In the order of `itertools.combinations_with_replacement`: x0², x0·x1, x0·x2, ..."""
    choices = np.array(list(combinations_with_replacement(range(variables), degree)), dtype=np.intp)
    exponents = np.zeros((len(choices), variables), dtype=np.int16)
    for column in choices.T:
        exponents[np.arange(len(choices)), column] += 1
    return exponents


@cache
def _key_weights(variables: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=variables, dtype=np.uint64) | np.uint64(1)


def monomial_keys(monomials: Monomials) -> NDArray[np.uint64]:
    """A hash under which multiplying monomials is adding keys. A collision could only lose a proof."""
    return monomials.astype(np.uint64) @ _key_weights(monomials.shape[1])


def monomials_between(
    count: int, variables: Sequence[int], low: int, high: int, caps: Monomials | None = None
) -> Monomials:
    """The monomials in `variables`, out of `count`, with degree from `low` to `high`, lowest first."""
    limits = [high if caps is None else min(high, int(caps[index])) for index in variables]
    partial = np.zeros((int(high >= 0), 0), dtype=np.int16)
    for position, limit in enumerate(limits):
        used = partial.sum(axis=1)
        least = np.maximum(low - used - sum(limits[position + 1 :]), 0)
        choices = np.maximum(np.minimum(limit, high - used) - least + 1, 0)
        if choices.sum() > MAX_MONOMIALS:
            raise TooLarge(f"a basis passes the limit of {MAX_MONOMIALS:,} monomials")
        parents = np.repeat(np.arange(len(partial)), choices)
        powers = (least + np.cumsum(choices) - 1)[parents] - np.arange(len(parents))
        partial = np.column_stack([partial[parents], powers.astype(np.int16)])
    partial = partial[partial.sum(axis=1) >= low]
    monomials = np.zeros((len(partial), count), dtype=np.int16)
    monomials[:, list(variables)] = partial[np.argsort(partial.sum(axis=1), kind="stable")]
    return monomials
