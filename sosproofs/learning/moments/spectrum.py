"""The principal components that stand above a white floor, and whether that floor is only noise."""

import math
from typing import NamedTuple

import numpy as np

from sosproofs.learning.moments.standardization import (
    RANK_TOLERANCE,
    TRUSTED_QUANTILE,
    bounded,
    energy_scale,
    equalized,
)
from sosproofs.tensors.lifting import Array, squared_norms

_ROWS = 2000
# The ratio of variances that sets principal components apart from noise.
_APART = 2.0
# The variance of a Gaussian floor's energy is within this factor of χ²'s. Laplace sources give 2.5.
_GAUSSIAN = 1.4
# Noise grows with the signal if their energies have this correlation.
_GROWING = 0.15


class Signal(NamedTuple):
    """The number of components above the floor. Unless that `is_noise`, it may be many equal sources."""

    dimension: int
    is_noise: bool


def white_band(n_rows: int, n_features: int) -> tuple[float, float]:
    """The Marchenko–Pastur band, over which white noise of variance 1 spreads its eigenvalues."""
    root = math.sqrt(min(n_rows, n_features) / max(n_rows, n_features))
    return (1 - root) ** 2, (1 + root) ** 2


def _is_noise(above: Array, floor: Array) -> bool:
    """Whether these orthonormal columns are Gaussian, or grow with those `above` them."""
    count, size = floor.shape
    energies = count * squared_norms(floor)
    gaussian = 2 * size * (1 - size / count)
    if size < 2 or 1 / _GAUSSIAN < energies.var() / gaussian < _GAUSSIAN:
        return True
    return bool(np.corrcoef(squared_norms(above), energies)[0, 1] > _GROWING)


def _standing_apart(rows: Array, limit: int) -> Signal | None:
    with np.errstate(over="ignore"):
        rows = rows - np.median(rows, axis=0)
        rows = bounded(rows / (np.quantile(np.abs(rows).max(axis=1), TRUSTED_QUANTILE) or 1.0))
    energies = squared_norms(rows)
    rows = rows[energies <= energy_scale(energies).wild]
    columns, lengths, _ = np.linalg.svd(rows, full_matrices=False)
    least = RANK_TOLERANCE**2 * lengths.max(initial=1e-150) ** 2
    values, (_, top) = np.maximum(lengths[:-1] ** 2, least), white_band(*rows.shape)
    for count in range(1, min(limit, len(values) - 2) + 1):
        if (
            values[count] < _APART * top * values[count:].mean()
            and values[count - 1] > _APART * values[count]
        ):
            return Signal(count, _is_noise(columns[:, :count], columns[:, count : np.sum(values > least)]))
    return None


def signal_above_floor(pilot: Array, limit: int) -> Signal | None:
    """Up to `limit` principal components that stand apart above a white floor, if there are such.

    It may be white in the user's units or, if each feature has its own, once they are equalised.
    Failing both, it may be in units of each feature's part that no others predict, as with counts.
    """
    rows = pilot[:_ROWS]
    even = equalized(rows)[2]
    if found := [signal for scaled in (rows, even) if (signal := _standing_apart(scaled, limit))]:
        return max(found)
    precisions = np.linalg.pinv(np.cov(even.T), hermitian=True).diagonal()
    return _standing_apart(even * np.sqrt(np.abs(precisions)), limit)
