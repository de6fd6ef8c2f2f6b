"""Hessians of the log characteristic function, whose span is that of the lifted atoms.

If y = Σ xⱼaⱼ + noise, with independent xⱼ and Gaussian noise, then log E exp(i⟨t,y⟩) is Σ ψⱼ(⟨t,aⱼ⟩) plus a
quadratic. Its Hessian at any t, less that at 0, is therefore a combination of the aⱼaⱼᵀ. This holds exactly,
for sources of any shape and noise of any covariance, whereas shrinking the samples bends their cumulant.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from sosproofs.learning.moments.standardization import Standardization
from sosproofs.learning.moments.sums import sum_moments
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array, lift, squared_norms

# Runs of neighbouring rows, whose differences show the sampling error.
FOLDS = 64
# No combination is trusted to have less than this share of the mean variance.
_RIDGE = 1e-3


def _runs(axes: Standardization, n_samples: int, block: Array, first_row: int) -> list[Array]:
    edges = np.clip(np.arange(1, FOLDS) * n_samples // FOLDS - first_row, 0, len(block))
    return [run[squared_norms(run) <= axes.ceiling] for run in np.split(axes.whiten(block), edges)]


def _wave_sums(points: Array, rows: Array) -> Array:
    """Σ (1, z, φ(z)) times cos⟨t,z⟩ and then times sin⟨t,z⟩, with a row for each point t."""
    terms = np.hstack([np.ones((len(rows), 1)), rows, lift(rows)], dtype=np.float32)
    phases = (points @ rows.T).astype(np.float32)
    return np.array([np.cos(phases) @ terms, np.sin(phases) @ terms], dtype=float)


def _inverse_root(rows: Array) -> Array:
    levels, axes = np.linalg.eigh(rows.T @ rows)
    root: Array = axes / np.sqrt(levels + _RIDGE * levels.mean() + 1e-300)
    return root


class Hessians(NamedTuple):
    """Rows `values` that lie in the span of lift(atoms) @ `metric`, but for errors of about variance 1.

    Each fold's part of those errors is in `deviations`.
    """

    values: Array
    deviations: Array
    metric: Array

    @classmethod
    def of(cls, samples: Samples, axes: Standardization, points: Array) -> "Hessians":
        """At these points, for the whitened samples whose energy is within the ceiling of `axes`."""
        size = axes.dimension
        statistic = partial(_wave_sums, np.vstack([np.zeros(size), points]))
        sums = sum_moments(samples, partial(_runs, axes, samples.n_samples), [statistic], "Testing the atoms")
        # All the folds, and then the jackknife's all but one.
        (means,) = sums.means(1 - np.eye(FOLDS + 1, FOLDS, -1))
        waves = means[:, 0] + 1j * means[:, 1]
        tilted = waves[..., 1:] / waves[..., :1]
        hessians = tilted[..., size:] - lift(tilted[..., :size])
        changes = hessians[:, 1:] - hessians[:, :1]
        parts = np.concatenate([changes.real, changes.imag], axis=1)
        raw = cls(parts[0], parts[1:] - parts[1:].mean(axis=0), np.eye(parts.shape[2]))
        # Each factor of the covariance is estimated better once the other is known, hence two passes.
        return raw.whitened().whitened()

    def whitened(self) -> "Hessians":
        """The errors' covariance is taken as a product, of one among the rows and one among the columns."""
        _, height, width = self.deviations.shape
        left = _inverse_root(self.deviations.swapaxes(1, 2).reshape(-1, height)).T
        deviations = left @ self.deviations
        right = _inverse_root(deviations.reshape(-1, width)) * np.sqrt(height)
        return Hessians(left @ self.values @ right, deviations @ right, self.metric @ right)
