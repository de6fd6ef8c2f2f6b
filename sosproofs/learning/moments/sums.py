"""The one accumulator through which every estimator takes moments of its samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array

# From a block of samples and the index of its first row, the rows that go into each fold.
Dealer = Callable[[Array, int], Sequence[Array]]
# A sum over rows, such as Σ zzᵀ.
Statistic = Callable[[Array], Array]


@dataclass(frozen=True, eq=False)
class MomentSums:
    """The number of rows in each fold, and each statistic's sum by fold. Blocks merge with `+`."""

    counts: Array
    sums: list[Array]

    def __add__(self, other: "MomentSums") -> "MomentSums":
        return MomentSums(self.counts + other.counts, [a + b for a, b in zip(self.sums, other.sums)])

    def means(self, folds: Array | None = None) -> list[Array]:
        """Each statistic's mean over all rows, or over the folds that each row of `folds` marks with 1."""
        marks = np.ones(len(self.counts)) if folds is None else folds
        weights = marks / np.maximum(marks @ self.counts, 1)[..., None]
        return [np.tensordot(weights, total, 1) for total in self.sums]


def outer_sum(rows: Array) -> Array:
    """Σ zzᵀ over the rows z."""
    return rows.T @ rows


def _of_block(deal: Dealer, statistics: Sequence[Statistic], block: Array, first_row: int) -> MomentSums:
    folds = deal(block, first_row)
    counts = np.array([len(rows) for rows in folds], dtype=float)
    return MomentSums(counts, [np.array([statistic(rows) for rows in folds]) for statistic in statistics])


def sum_moments(samples: Samples, deal: Dealer, statistics: Sequence[Statistic], stage: str) -> MomentSums:
    """Read the samples once, showing `stage` as progress."""
    return samples.sum(partial(_of_block, deal, statistics), stage)
