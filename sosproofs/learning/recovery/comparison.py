"""Holding the moments that a certificate records to those of some samples."""

from typing import Any

import numpy as np
from flint import fmpq
from sklearn.base import BaseEstimator

from sosproofs.checker.recovery import VARIANTS, CertifiedRecovery
from sosproofs.exact.numbers import exact
from sosproofs.kernel.errors import require
from sosproofs.kernel.psd import Triangle
from sosproofs.learning.recovery.assumption import enlarged
from sosproofs.learning.recovery.resampling import resample_moments
from sosproofs.learning.samples import Samples, checked_table
from sosproofs.results.guarantee import Guarantee
from sosproofs.tensors.lifting import Array, pairs

# Relative to an entry's own features, so that samples stored in single precision still match.
_TOLERANCE = 1e-7
# Relative to the largest entry, a few steps of the grid on which moments are recorded.
_GRID = 2.0**-50


def _agree(recorded: Triangle, measured: Array, squares: Array, exponent: int) -> bool:
    """Whether `recorded` is `measured` times 10^exponent. Entry (i, j) has the scale √(squareᵢ·squareⱼ)."""
    unit, sizes = fmpq(10) ** exponent, np.sqrt(squares)
    allowed = _TOLERANCE * np.outer(sizes, sizes) + _GRID * squares.max()
    return all(
        abs(entry / unit - exact(measured[i, j])) <= exact(allowed[i, j])
        for i, row in enumerate(recorded)
        for j, entry in enumerate(row)
    )


def require_moments(recovery: CertifiedRecovery, table: Any) -> None:
    """Raise `InvalidProof` unless K and S are the central moments of these samples."""
    samples, premise = Samples(checked_table(BaseEstimator(), table, reset=True)), recovery.premise
    dimension = len(premise.covariance)
    require(
        samples.n_features == dimension,
        f"the certificate has {dimension} features, but the samples have {samples.n_features}",
    )
    moments, (first, second, weight, position) = resample_moments(samples), pairs(dimension)
    fourth, powers = (
        moments.flattenings(premise.variant)[0],
        moments.fourth[0].diagonal()[position.diagonal()],
    )
    squares = np.sqrt(powers[first] * powers[second])
    require(
        _agree(premise.moments, fourth / np.outer(weight, weight), squares, 4 * moments.exponent),
        f"the recorded {VARIANTS[premise.variant]} matrix is not that of the samples",
    )
    covariances = moments.second[0], enlarged(moments.second[0], Guarantee(recovery).atoms)
    require(
        any(_agree(premise.covariance, s, s.diagonal(), 2 * moments.exponent) for s in covariances),
        "the recorded covariance is not that of the samples",
    )
