"""Recognising the exact nullspace of a Gram matrix in a numerical one."""

import numpy as np
from flint import fmpq
from scipy import linalg

from sosproofs.sdp.program import Array

# Eigenvalues are relative to their mean. The solver leaves a true zero near 1e-8, but one that shows
# only after another reduction near the square root of that, or the fourth root.
CERTAINLY_ZERO = 3e-7
NOISE_FACTOR = 10.0
POSSIBLY_ZERO = 3e-2
MIN_GAP = 20.0
# An eigenspace is off by up to the square root of the ratio across its gap, times about this.
ERROR_ALLOWANCE = 3.0
MAX_DENOMINATOR = 5_000
# Fractions must fit this much better than some fraction of that size would fit by chance.
SIGNIFICANCE = 0.03
ROUNDOFF = 1e-13


def _rational_row(row: Array, tolerance: float) -> list[fmpq] | None:
    """Fractions over one denominator that explain the row better than chance, within the tolerance."""
    misfits = np.abs(row - np.rint(row))
    if misfits.max() <= min(tolerance, 0.5 / MAX_DENOMINATOR):
        # No denominator would give other fractions.
        return [fmpq(int(entry)) for entry in np.rint(row)]
    distinct = np.unique(np.round(misfits, 3))
    evidence = np.clip(np.count_nonzero(distinct), 1, 2)
    denominators = np.arange(1.0, MAX_DENOMINATOR + 1)
    # The largest misfit rules out most denominators, and is far cheaper to test than the whole row.
    probe = denominators * row[misfits.argmax()]
    bound = SIGNIFICANCE / denominators ** (1 / evidence)
    denominators = denominators[np.abs(probe - np.rint(probe)) <= np.minimum(tolerance * denominators, bound)]
    scaled = denominators[:, None] * row
    errors = np.abs(scaled - np.rint(scaled)).max(axis=1) / denominators
    chance = np.where(errors <= tolerance, denominators ** (1 + 1 / evidence) * (errors + ROUNDOFF), np.inf)
    if not len(chance) or chance.min() > SIGNIFICANCE:
        return None
    best = int(chance.argmin())
    return [fmpq(int(numerator), int(denominators[best])) for numerator in np.rint(scaled[best])]


def _rational_span(vectors: Array, tolerance: float) -> list[list[fmpq]] | None:
    """A subspace has one reduced echelon form, which is rational if the subspace is."""
    orthonormal = np.linalg.qr(vectors)[0].T
    pivots = linalg.qr(orthonormal, mode="r", pivoting=True)[1][: len(orthonormal)]
    rows = []
    for row in np.linalg.solve(orthonormal[:, pivots], orthonormal):
        if (rational := _rational_row(row, tolerance)) is None:
            return None
        rows.append(rational)
    return rows


def exact_nullspace(gram: Array, frame: Array, noise: float) -> list[list[fmpq]]:
    """Rational rows that seem to span the nullspace of `frame·gram·frameᵀ`, or part of it. Perhaps none.

    `noise` is the least eigenvalue over all blocks.
    """
    certain = max(CERTAINLY_ZERO, NOISE_FACTOR * abs(noise))
    values, vectors = np.linalg.eigh(gram)
    if values[0] > certain:
        return []
    values = np.append(np.maximum(np.abs(values), max(ROUNDOFF, abs(values[0]))), 1.0)
    gaps = values[1:] / values[:-1]
    directions = np.linalg.solve(frame.T, vectors)
    for last in np.argsort(-gaps):
        if values[last] < POSSIBLY_ZERO and gaps[last] > MIN_GAP:
            rows = _rational_span(directions[:, : last + 1], tolerance=ERROR_ALLOWANCE / np.sqrt(gaps[last]))
            if rows is not None:
                return rows
    return []
