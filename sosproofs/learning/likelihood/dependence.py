"""A test of whether separated sources depend on each other, as they must if they stand in for more."""

import math

import numpy as np
from scipy.special import chdtrc, fdtrc

from sosproofs.learning.pursuit import Floats
from sosproofs.tensors.lifting import Array, unit_rows

# Runs must be long, for a signal's loudness to differ from one to the next.
_RUNS = 8


def _signs(sources: Array, runs: int) -> list[Array]:
    """Three kinds of sums, with mean 0 and variance 1 under independence, and a row for each run's part.

    They correlate a source's size with that of another, or with the product of two others, or multiply three.
    """
    sources = sources[: len(sources) // runs * runs]
    count, size = sources.shape
    columns = np.tanh((sources - sources.mean(axis=0)).T / 2).astype(np.float32)
    columns -= columns.mean(axis=1, keepdims=True)
    sizes = np.abs(columns) - np.abs(columns).mean(axis=1, keepdims=True)
    columns, sizes = (unit_rows(rows).astype(np.float32).reshape(size, runs, -1) for rows in (columns, sizes))

    def pairs(rows: Floats, weights: Floats | float) -> Array:
        products = (rows * weights).transpose(1, 0, 2) @ rows.transpose(1, 2, 0)
        above: Array = products[:, *np.triu_indices(len(rows), 1)]
        return above

    kinds = [
        pairs(sizes, math.sqrt(count)),
        np.hstack([pairs(np.delete(columns, one, axis=0), count * sizes[one]) for one in range(size)]),
        np.hstack([pairs(columns[one + 1 :], count * columns[one]) for one in range(size)]),
    ]
    return [kind for kind in kinds if kind.size]


def _chance(parts: Array) -> float:
    """Of sums as large as these, both from independent rows and from the scatter of the runs."""
    runs, count = parts.shape
    total = np.sum(parts.sum(axis=0) ** 2)
    if runs == 1:
        return float(chdtrc(count, total))
    scatter = runs * parts.var(axis=0, ddof=1).sum() + 1e-30
    return float(max(chdtrc(count, total), fdtrc(count, count * (runs - 1), total / scatter)))


def independence(sources: Array, *, smooth: bool = False) -> float:
    """The chance that independent sources would show as much dependence as these columns.

    The rows of a `smooth` signal must be in order. Its sources meet by chance for long stretches, so only
    what recurs from run to run counts. Each kind of sign is tested apart, so that none dilutes another.
    """
    if sources.shape[1] < 2:
        return 1.0
    kinds = _signs(sources, _RUNS if smooth else 1)
    return len(kinds) * min(map(_chance, kinds))
