"""Second and fourth moments of the samples, with half-samples that show their sampling error."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from sosproofs.learning.moments.sums import outer_sum, sum_moments
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array, gaussian_flattening, lifted_gram

_FOLDS = 32
_HALVES = 99
# In percent, how often one more error of the same law stays below the largest of the halves'.
CONFIDENCE = 100 * _HALVES // (_HALVES + 1)
MIN_SAMPLES = 4 * _FOLDS


@dataclass(frozen=True, eq=False)
class ResampledMoments:
    """The covariance and the flattened fourth moments of (y − mean)/10^exponent.

    Entry 0 of `second` and `fourth` is for all the samples, and each later one for a random half.
    A half differs from the whole by about as much as the whole differs from the truth.
    """

    n_samples: int
    exponent: int
    second: Array
    fourth: Array

    def flattenings(self, variant: str) -> Array:
        """The fourth moments, or for "cumulant" what is left of them without their Gaussian part."""
        if variant == "moment":
            return self.fourth
        cumulants: Array = self.fourth - np.array([gaussian_flattening(second) for second in self.second])
        return cumulants


def _largest(center: Array, block: Array, first_row: int) -> list[float]:
    return [float(np.abs(block - center).max())]


def _total(center: Array, unit: float, block: Array, first_row: int) -> Array:
    total: Array = ((block - center) / unit).sum(axis=0)
    return total


def _folds(mean: Array, unit: float, block: Array, first_row: int) -> list[Array]:
    # Folds are dealt at random, so that sorted samples do not pass for noisy ones.
    dealt = np.random.default_rng(first_row).permutation((block - mean) / unit)
    return [dealt[(fold + first_row) % _FOLDS :: _FOLDS] for fold in range(_FOLDS)]


def resample_moments(samples: Samples) -> ResampledMoments:
    center = np.median(samples.pilot, axis=0)
    largest = max(samples.sum(partial(_largest, center), "Scale"))
    if not largest:
        raise ValueError("Every column is constant, so there are no atoms to certify.")
    exponent = math.floor(math.log10(largest))
    unit = 10.0**exponent
    mean = center + unit * (samples.sum(partial(_total, center, unit), "Mean") / samples.n_samples)
    folds = sum_moments(samples, partial(_folds, mean, unit), [outer_sum, lifted_gram], "Moments")

    halves = np.random.default_rng(0).permuted(np.tile(np.arange(_FOLDS) % 2, (_HALVES, 1)), axis=1)
    second, fourth = folds.means(np.vstack([np.ones(_FOLDS), halves]))
    return ResampledMoments(samples.n_samples, exponent, second, fourth)
