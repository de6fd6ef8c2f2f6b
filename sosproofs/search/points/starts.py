"""Points to look at first: simple ones, ones at extreme scales, and draws from a pseudo-expectation."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from math import prod

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproofs.exact.monomials import Monomials
from sosproofs.exact.polynomials import Point, degree, floats, rational_roots, tuples
from sosproofs.relaxation.cone import Cone
from sosproofs.sdp.program import Array
from sosproofs.search.points.local import ROUNDOFF, LocalProblem

MAX_GRID_POINTS = 1_500
# Points times factors of terms.
MAX_SAMPLING_WORK = 5_000_000
# Of the points that look negative, of those that look zero, and of the merely feasible.
MAX_EXACT_TRIALS = (100, 100, 5)
MAX_FAR_TRIALS = 10
FAR_DECADES = 15

_SIMPLE = [fmpq(text) for text in ("0", "1", "-1", "2", "-2", "1/2", "-1/2", "3", "-3", "4", "1/3")]


def _affordable(local: LocalProblem, wanted: int) -> int:
    work = max(local.system.factors.size, len(local.problem.names))
    return max(1, min(wanted, MAX_SAMPLING_WORK // work))


def _pool(local: LocalProblem, index: int) -> list[fmpq]:
    """The values worth trying for one variable, simplest first."""
    problem = local.problem
    for equation in (problem.e[k] for k in problem.within((index,))[1]):
        if degree(equation):
            return rational_roots(equation) or _SIMPLE[:1]
    if index not in problem.variables:
        return _SIMPLE[:1]
    low, high = local.bounds.get(index, (None, None))
    inside = [x for x in _SIMPLE if (low is None or x >= low) and (high is None or x <= high)]
    ends = [end for end in (low, high) if end is not None]
    middle = [(ends[0] + ends[1]) / 2] if len(ends) == 2 else []
    pool = [*ends, *inside, *middle]
    # Hashing a rational takes far longer than these comparisons.
    return [x for place, x in enumerate(pool) if x not in pool[:place]] if ends else pool


@lru_cache(maxsize=32)
def _choices(sizes: tuple[int, ...], room: int) -> NDArray[np.intp]:
    """Places in pools of these sizes, earliest first: a grid, its diagonal, and some draws beyond it."""
    lengths, width = np.array(sizes), 1
    while width < lengths.max() and prod(min(width + 1, size) for size in sizes) <= room:
        width += 1
    sides = np.minimum(lengths, width)
    grid = np.arange(sides.prod())[:, None] // (sides.prod() // sides.cumprod()) % sides
    diagonal = np.minimum.outer(np.arange(min(room, lengths.max())), lengths - 1)
    draws = room // 3 if width < lengths.max() else 0
    sampled = np.random.default_rng(0).integers(np.minimum(lengths, width + 2), size=(draws, len(sizes)))
    choices = np.vstack([grid, diagonal, sampled])
    return choices[np.lexsort((choices.sum(axis=1), choices.max(axis=1)))]


def _one_to_a_ray(points: Array) -> list[int]:
    """The first of the points in each direction from the origin."""
    first: dict[bytes, int] = {}
    for index, direction in enumerate(points / np.abs(points).max(axis=1, keepdims=True)):
        first.setdefault(direction.tobytes(), index)
    return list(first.values())


def simple_points(local: LocalProblem) -> Iterator[Point]:
    """Simple points that seem feasible: where the claim seems false or tight, and a few more."""
    pools = [_pool(local, index) for index in range(len(local.problem.names))]
    choices = _choices(tuple(map(len, pools)), _affordable(local, MAX_GRID_POINTS))
    points = np.array([floats(pool)[column] for pool, column in zip(pools, choices.T)]).T
    values, sizes, breaches = local.evaluate(points)
    feasible = breaches <= ROUNDOFF
    negative = np.flatnonzero(feasible & (values < -ROUNDOFF * sizes))
    tight = np.flatnonzero(feasible & (np.abs(values) <= ROUNDOFF * sizes))
    kinds = zip((negative, tight, np.flatnonzero(feasible)[::-1]), MAX_EXACT_TRIALS)
    negative, tight, others = (kind[:count] for kind, count in kinds)
    if local.problem.is_homogeneous:
        tight = tight[_one_to_a_ray(points[tight])]
    rows = np.concatenate([negative, tight, others])
    for row in choices[rows[: _affordable(local, len(rows))]].tolist():
        yield tuple([pool[choice] for pool, choice in zip(pools, row)])


def distant_points(local: LocalProblem, random: np.random.Generator) -> Iterator[Point]:
    """Points of extreme size at which the claim seems false."""
    count = _affordable(local, MAX_GRID_POINTS // 3)
    shape = (count, len(local.problem.names))
    decades = random.integers(-FAR_DECADES, FAR_DECADES + 1, size=(count, 1))
    # Along rays, where all coordinates grow together, and along curves on which each has its own rate.
    rates = np.where(np.arange(count)[:, None] % 2, 1, random.integers(-2, 3, size=shape))
    digits = random.integers(-9, 10, size=shape)
    positive = [index for index, (low, _) in local.bounds.items() if low is not None and low >= 0]
    digits[:, positive] = np.abs(digits[:, positive])
    values, sizes, breaches = local.evaluate(digits * 10.0 ** (decades * rates))
    rows = np.flatnonzero((breaches <= 0) & (values < -ROUNDOFF * sizes))
    nearest_first = rows[np.argsort(np.abs(decades[rows, 0]), kind="stable")]
    for row in nearest_first[: _affordable(local, MAX_FAR_TRIALS)]:
        yield tuple(int(d) * fmpq(10) ** int(k) for d, k in zip(digits[row], decades[row] * rates[row]))


# Below this, a moment is the solver's noise.
NEGLIGIBLE_MASS = 1e-12


def likely_points(
    cone: Cone, moments: Array, variables: Sequence[int], count: int, random: np.random.Generator
) -> Array:
    """The mean, and draws from the Gaussian with the same first and second moments.

    A homogeneous relaxation has moments of one degree only. There the second moments are weighted by
    the power of a variable that makes up the degree.
    """
    ring = cone.quotient.ring
    size = ring.nvars()
    axes = np.eye(size, dtype=np.int16)
    factors = np.vstack([np.zeros(size, dtype=np.int16), axes[list(variables)]])
    i, j = np.tril_indices(len(factors))
    known = dict(zip(cone.standard, moments))
    lowest = min(map(sum, cone.standard), default=0)

    def matrix(weight: Monomials) -> Array:
        standard, reduction = cone.quotient.coordinates(tuples(weight + factors[i] + factors[j]))
        table = np.empty((len(factors), len(factors)))
        table[i, j] = table[j, i] = reduction @ np.array([known.get(m, 0.0) for m in standard])
        return table

    is_homogeneous = lowest >= 2 and all(sum(monomial) == lowest for monomial in cone.standard)
    second = matrix(axes[random.choice(variables)] * (lowest - 2) * is_homogeneous)
    mass = second[0, 0] if second[0, 0] > NEGLIGIBLE_MASS else max(np.trace(second), NEGLIGIBLE_MASS)
    mean = second[0, 1:] / mass
    values, vectors = np.linalg.eigh(second[1:, 1:] / mass - np.outer(mean, mean))
    draws = random.normal(size=(count, len(variables)))
    draws[0] *= is_homogeneous
    points = np.zeros((count, size))
    points[:, list(variables)] = mean + (draws * np.sqrt(np.abs(values))) @ vectors.T
    return points
