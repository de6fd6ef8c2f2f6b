"""Listing and counting monomials. They are rows of exponents, unless they are called sparse."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from itertools import combinations_with_replacement
from math import factorial, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.sparse import Monomial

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


def multinomial(exponents: Collection[int]) -> int:
    return factorial(sum(exponents)) // prod(factorial(exponent) for exponent in exponents if exponent > 1)


def symmetries(entries: Iterable[int]) -> int:
    """How many permutations leave the sequence as it is."""
    return prod(map(factorial, Counter(entries).values()))


def monomials_up_to(variables: Sequence[int], degree: int) -> list[Monomial]:
    """The sparse monomials in these variables, lowest first."""
    return [m for size in range(degree + 1) for m in combinations_with_replacement(variables, size)]


def monomials_of_degree(variables: int, degree: int) -> Monomials:
    """In the order of `itertools.combinations_with_replacement`: x0², x0·x1, x0·x2, ..."""
    return monomials_between(variables, range(variables), degree, degree, limit=np.inf)


@cache
def _key_weights(variables: int) -> NDArray[np.uint64]:
    return np.random.default_rng(0).integers(2**64, size=variables, dtype=np.uint64) | np.uint64(1)


def monomial_keys(monomials: Monomials) -> NDArray[np.uint64]:
    """A hash under which multiplying monomials is adding keys. A collision could only lose a proof."""
    return monomials.astype(np.uint64) @ _key_weights(monomials.shape[1])


def monomials_between(
    count: int,
    variables: Sequence[int],
    low: int,
    high: int,
    caps: Monomials | None = None,
    limit: float = MAX_MONOMIALS,
) -> Monomials:
    """The monomials in `variables`, out of `count`, with degree from `low` to `high`, lowest first."""
    most = [high if caps is None else min(high, int(caps[index])) for index in variables]
    # A tree with a level for each variable, whose paths are the monomials.
    used, left, levels = np.zeros(int(high >= 0), dtype=np.intp), sum(most), []
    for cap in most:
        left -= cap
        least = np.maximum(low - used - left, 0)
        choices = np.maximum(np.minimum(cap, high - used) - least + 1, 0)
        if choices.sum() > limit:
            raise TooLarge(f"a basis passes the limit of {limit:,} monomials")
        parents = np.repeat(np.arange(len(used)), choices)
        powers = (least + np.cumsum(choices) - 1)[parents] - np.arange(len(parents))
        used = used[parents] + powers
        levels.append((parents, powers.astype(np.int16)))
    paths = np.argsort(used, kind="stable")[np.count_nonzero(used < low) :]
    monomials = np.zeros((len(paths), count), dtype=np.int16)
    for index, (above, exponents) in zip(variables[::-1], levels[::-1]):
        monomials[:, index], paths = exponents[paths], above[paths]
    return monomials
