"""Moment and cumulant tensors, accumulated a chunk at a time."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sosproofs.tensors.blocks import is_dask, require_finite, sum_blocks
from sosproofs.tensors.lifting import (
    Array,
    gaussian_flattening,
    lifted_gram,
    masked_as_nan,
    unflatten,
)

# A tensor of this size takes 1 GB, and merging holds a few.
_MAX_ENTRIES = 2**27


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of some samples, up to an order. Those of two chunks merge with `+`.

    `sums` is Σ (y − origin, 1)^⊗order: the extra coordinate makes it hold every lower order
    too, and a nearby origin keeps a large mean from swamping the central moments.
    """

    origin: Array
    sums: Array

    @classmethod
    def of(cls, samples: Any, order: int = 4) -> "Moments":
        """The moments of the rows of an array, a memory-mapped array or a Dask array."""
        if order not in (2, 3, 4):
            raise ValueError(f"The order must be 2, 3 or 4, got {order!r}.")
        table = samples if is_dask(samples) or np.ma.isMaskedArray(samples) else masked_as_nan(samples)
        if table.ndim != 2 or not min(table.shape) > 0 or table.dtype.kind not in "biuf":
            raise ValueError(f"Expected real samples as rows, got {table.dtype} of shape {table.shape}.")
        limit = int(_MAX_ENTRIES ** (1 / order))
        if table.shape[1] > limit:
            raise ValueError(
                f"Moments of order {order} are limited to {limit:,} dimensions by memory, and the samples "
                f"have {table.shape[1]:,}. Project them on their principal components first."
            )
        return sum_blocks(partial(_of_block, order), table)

    @property
    def order(self) -> int:
        return self.sums.ndim

    @property
    def count(self) -> int:
        return round(float(self.sums.flat[-1]))

    @property
    def mean(self) -> Array:
        return self.origin + self._average(self.sums, 1)

    def _sums_about(self, point: Array) -> Array:
        sums, shift = self.sums.copy(), self.origin - point
        for axis in range(self.order):
            along = np.moveaxis(sums, axis, 0)
            along[:-1] += np.multiply.outer(shift, along[-1])
        return sums

    def _average(self, sums: Array, order: int) -> Array:
        if not 1 <= order <= self.order:
            raise ValueError(f"These moments have orders 1 to {self.order}, not {order!r}.")
        index: tuple[int | slice, ...] = (-1,) * (self.order - order) + (slice(-1),) * order
        return sums[index] / self.count

    def __add__(self, other: "Moments") -> "Moments":
        if not isinstance(other, Moments):
            return NotImplemented
        if other.sums.shape != self.sums.shape:
            raise ValueError("Only moments of the same order and dimension can be merged.")
        return Moments(self.origin, self.sums + other._sums_about(self.origin))

    def moment(self, order: int) -> Array:
        """The mean of y^⊗order."""
        return self._average(self._sums_about(np.zeros_like(self.origin)), order)

    def cumulant(self, order: int) -> Array:
        """The mean, the covariance, the third central moment, or the fourth less its Gaussian part."""
        if order == 1:
            return self.mean
        central = self._sums_about(self.mean)
        cumulant = self._average(central, order)
        if order == 4:
            cumulant -= unflatten(gaussian_flattening(self._average(central, 2)))
        return cumulant


def _of_block(order: int, block: Array, first_row: int) -> Moments:
    require_finite(block, first_row)
    origin = block.mean(axis=0)
    rows = np.column_stack([block - origin, np.ones(len(block))])
    if order == 2:
        return Moments(origin, rows.T @ rows)
    if order == 3:
        return Moments(origin, np.stack([(rows * column[:, None]).T @ rows for column in rows.T]))
    return Moments(origin, unflatten(lifted_gram(rows)))


def moment_tensor(samples: Any, order: int) -> Array:
    """The mean of y^⊗order over the rows y of `samples`."""
    return Moments.of(samples, order).moment(order)


def cumulant_tensor(samples: Any, order: int) -> Array:
    """The cumulant of the rows of `samples`. For y = Σ xᵢaᵢ with independent xᵢ, it is Σ κ(xᵢ)·aᵢ^⊗order."""
    return Moments.of(samples, order).cumulant(order)
