"""Counting copies of a row once. As further samples they would make every accident seem to be an atom."""

import numpy as np
from scipy.linalg import orth
from scipy.spatial import KDTree

from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array, unit_rows

# Copies matter if a smaller share of the rows is distinct.
_DISTINCT = 0.9
# The commonest rows that are examined. Fewer distinct rows than this are the centres of clusters.
_COMMONEST = 50
# Directions agree within this, which allows for single precision, in up to this many dimensions.
_SAME, _DIMENSIONS = 1e-5, 6


def _are_generic(points: Array) -> bool:
    """Whether the lines between these points all differ in direction."""
    white = orth(points - points.mean(axis=0), _SAME)[:, :_DIMENSIONS]
    first, second = np.triu_indices(len(points), 1)
    lines = unit_rows(white[first] - white[second])
    lines = np.vstack([lines, -lines])
    return bool(KDTree(lines).query(lines, [2])[0].min() > _SAME)


def without_copies(samples: Samples) -> Samples:
    """These samples, or the distinct rows of their pilot if they were held, tiled, padded or resampled.

    Independent rows also repeat, if their values lie on a grid or their codes are exactly sparse.
    Then the lines between them share directions, and the repeats are evidence.
    """
    rows = samples.pilot
    if len(np.unique(rows[:, 0])) >= _DISTINCT * len(rows):
        return samples
    rows = np.ascontiguousarray(rows[np.argsort(samples.pilot_indices)])
    whole = rows.view(f"V{rows[0].nbytes}").ravel()
    _, firsts, counts = np.unique(whole, return_index=True, return_counts=True)
    commonest = rows[firsts[np.lexsort((firsts, -counts))[:_COMMONEST]]]
    if _COMMONEST <= len(firsts) < _DISTINCT * len(rows) and _are_generic(commonest):
        return Samples(rows[np.sort(firsts)], samples.verbose, samples)
    return samples
