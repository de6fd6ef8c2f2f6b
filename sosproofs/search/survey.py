"""A first look at many points at once: simple ones, and ones at very large and very small scales."""

from collections.abc import Iterator
from itertools import product
from math import prod

import numpy as np
from flint import fmpq

from sosproofs.search.landscape import ROUNDOFF, Landscape
from sosproofs.search.polynomials import Point, degree, floats, rational_roots

MAX_GRID_POINTS = 1_500
# Points times factors of terms.
MAX_SURVEY_WORK = 5_000_000
# Of the points that look negative, of those that look zero, and of the merely feasible.
MAX_EXACT_TRIALS = (100, 100, 5)
MAX_FAR_TRIALS = 10
FAR_DECADES = 15

_SIMPLE = [fmpq(text) for text in ("0", "1", "-1", "2", "-2", "1/2", "-1/2", "3", "-3", "4", "1/3")]


def _affordable(landscape: Landscape, wanted: int) -> int:
    work = max(landscape.system.factors.size, len(landscape.problem.names))
    return max(1, min(wanted, MAX_SURVEY_WORK // work))


def _pool(landscape: Landscape, index: int) -> list[fmpq]:
    """The values worth trying for one variable, simplest first."""
    problem = landscape.problem
    for equation in (problem.e[k] for k in problem.within((index,))[1]):
        if degree(equation):
            return rational_roots(equation) or _SIMPLE[:1]
    if index not in problem.variables:
        return _SIMPLE[:1]
    low, high = landscape.bounds.get(index, (None, None))
    inside = [x for x in _SIMPLE if (low is None or x >= low) and (high is None or x <= high)]
    ends = [end for end in (low, high) if end is not None]
    middle = [(ends[0] + ends[1]) / 2] if len(ends) == 2 else []
    return list(dict.fromkeys([*ends, *inside, *middle]))


def simple_points(landscape: Landscape, random: np.random.Generator) -> Iterator[Point]:
    """Simple points that seem feasible: where the claim seems false or tight, and a few more."""
    pools = [_pool(landscape, index) for index in range(len(landscape.problem.names))]
    lengths, room = np.array(list(map(len, pools))), _affordable(landscape, MAX_GRID_POINTS)
    width = 1
    while width < lengths.max() and prod(min(width + 1, len(pool)) for pool in pools) <= room:
        width += 1
    grid = list(product(*(range(min(width, length)) for length in lengths)))
    diagonal = np.minimum.outer(np.arange(min(room, lengths.max())), lengths - 1)
    draws = room // 3 if width < lengths.max() else 0
    sampled = random.integers(np.minimum(lengths, width + 2), size=(draws, len(pools)))
    choices = np.vstack([grid, diagonal, sampled])
    choices = choices[np.lexsort((choices.sum(axis=1), choices.max(axis=1)))]
    columns = [floats(pool)[column] for pool, column in zip(pools, choices.T)]
    values, sizes, breaches = landscape.survey(np.column_stack(columns))
    feasible = breaches <= ROUNDOFF
    negative = np.flatnonzero(feasible & (values < -ROUNDOFF * sizes))
    tight = np.flatnonzero(feasible & (np.abs(values) <= ROUNDOFF * sizes))
    kinds = zip((negative, tight, np.flatnonzero(feasible)[::-1]), MAX_EXACT_TRIALS)
    rows = np.concatenate([kind[:count] for kind, count in kinds])
    for row in rows[: _affordable(landscape, len(rows))]:
        yield tuple(pool[choice] for pool, choice in zip(pools, choices[row]))


def distant_points(landscape: Landscape, random: np.random.Generator) -> Iterator[Point]:
    """Points of extreme size at which the claim seems false."""
    count = _affordable(landscape, MAX_GRID_POINTS // 3)
    shape = (count, len(landscape.problem.names))
    decades = random.integers(-FAR_DECADES, FAR_DECADES + 1, size=(count, 1))
    # Along rays, where all coordinates grow together, and along curves on which each has its own rate.
    rates = np.where(np.arange(count)[:, None] % 2, 1, random.integers(-2, 3, size=shape))
    digits = random.integers(-9, 10, size=shape)
    positive = [index for index, (low, _) in landscape.bounds.items() if low is not None and low >= 0]
    digits[:, positive] = np.abs(digits[:, positive])
    values, sizes, breaches = landscape.survey(digits * 10.0 ** (decades * rates))
    rows = np.flatnonzero((breaches <= 0) & (values < -ROUNDOFF * sizes))
    nearest_first = rows[np.argsort(np.abs(decades[rows, 0]), kind="stable")]
    for row in nearest_first[: _affordable(landscape, MAX_FAR_TRIALS)]:
        yield tuple(int(d) * fmpq(10) ** int(k) for d, k in zip(digits[row], decades[row] * rates[row]))
