"""Counting copies of a row once. As further samples they would make every accident seem to be an atom."""

import numpy as np
from numpy.typing import NDArray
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


def _hashes(rows: Array) -> NDArray[np.uint64]:
    """A column that tells rows apart, so that they need not be held."""
    words = np.ascontiguousarray(rows).view(np.uint32)
    factors = np.random.default_rng(0).integers(2**64, size=words.shape[1], dtype=np.uint64)
    hashes: NDArray[np.uint64] = np.einsum("ij,j->i", words, factors)
    return hashes[:, None]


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
    places = np.sort(samples.pilot_indices)
    _, firsts, counts = np.unique(samples.take(places, _hashes), return_index=True, return_counts=True)
    if not _COMMONEST <= len(firsts) < _DISTINCT * len(places):
        return samples
    if not _are_generic(samples.take(places[firsts[np.lexsort((firsts, -counts))[:_COMMONEST]]])):
        return samples
    return Samples(samples.take(places[np.sort(firsts)]), samples.verbose, samples)
