"""Greedy sparse coding of many samples at once.

scikit-learn's orthogonal matching pursuit loops over the samples in Python, which would take
nearly all of a fit's time (benchmarks/sparse_coding.py).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproofs.tensors.lifting import Array, squared_norms

# Entries of the orthonormal bases held at once: small enough to stay in cache.
_BATCH_ENTRIES = 2**19
# A residual with this share of a sample's energy is rounding.
_EXACT = 1e-13
_FIRST_STEPS = 4


@dataclass(frozen=True, eq=False)
class Path:
    """The steps of a pursuit, for each sample: the atom chosen, and the QR factors of those so far.

    `residuals[i, k]` is the energy of sample i that its first k atoms leave.
    """

    chosen: NDArray[np.intp]
    triangles: Array
    projections: Array
    residuals: Array

    def codes(self, lengths: NDArray[np.intp], n_components: int) -> Array:
        """Least-squares codes on the first `lengths[i]` atoms of each sample."""
        longest = int(lengths.max(initial=0))
        values = self.projections[:, :longest] * (np.arange(longest) < lengths[:, None])
        codes = np.zeros((len(values), n_components))
        for step in reversed(range(longest)):
            values[:, step] /= self.triangles[:, step, step]
            values[:, :step] -= self.triangles[:, step, :step] * values[:, step, None]
            codes[np.arange(len(values)), self.chosen[:, step]] += values[:, step]
        return codes


def pursue(rows: NDArray[Any], atoms: Array, steps: int) -> Path:
    """Add to each sample, `steps` times, the unit atom that lowers its least-squares residual most.

    The work is done in the precision of `rows`.
    """
    count, everyone = len(rows), np.arange(len(rows))
    atoms = atoms.astype(rows.dtype)
    # An atom with less than this share of its energy outside the chosen ones adds only rounding.
    dependent = np.finfo(rows.dtype).eps ** (2 / 3)
    chosen = np.zeros((count, steps), dtype=np.intp)
    triangles = np.zeros((count, steps, steps), dtype=rows.dtype)
    projections = np.zeros((count, steps), dtype=rows.dtype)
    bases = np.empty((count, steps, rows.shape[1]), dtype=rows.dtype)
    columns = np.ascontiguousarray(atoms.T)
    overlaps = rows @ columns
    outside = np.ones_like(overlaps)
    for step in range(steps):
        best = chosen[:, step] = (overlaps * overlaps / outside).argmax(axis=1)
        direction, earlier = atoms[best], bases[:, :step]
        inside = (earlier @ direction[:, :, None])[:, :, 0]
        direction -= (inside[:, None, :] @ earlier)[:, 0, :]
        energy = squared_norms(direction)
        length = np.where(energy > dependent, np.sqrt(energy), np.inf)
        bases[:, step] = direction = direction / length[:, None]
        triangles[:, step, :step], triangles[:, step, step] = inside, length
        projections[:, step] = overlaps[everyone, best] / length
        along = direction @ columns
        overlaps -= along * projections[:, step, None]
        outside -= along * along
        np.maximum(outside, dependent, out=outside)
    explained = np.cumsum(np.hstack([np.zeros((count, 1)), projections**2]), axis=1)
    return Path(chosen, triangles, projections, np.maximum(squared_norms(rows)[:, None] - explained, 0.0))


def batches(rows: NDArray[Any], basis_entries: int) -> list[NDArray[Any]]:
    """`rows` in pieces of a size that `pursue` handles fastest, given steps × dimension."""
    size = int(np.clip(_BATCH_ENTRIES // max(basis_entries, 1), 64, 1024))
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def matching_pursuit(rows: Array, atoms: Array, max_nonzero: int, tolerance: float = 0.0) -> Array:
    """Codes over unit `atoms` that stop at `max_nonzero` entries, or at a residual energy of `tolerance`."""
    limit = min(max_nonzero, *atoms.shape)
    codes = np.zeros((len(rows), len(atoms)))
    # Most samples stop early, so only those still short of the tolerance are run again for longer.
    pending, steps = np.flatnonzero(squared_norms(rows) > tolerance), min(_FIRST_STEPS, limit)
    while len(pending):
        unfinished = []
        for batch in batches(pending, steps * rows.shape[1]):
            path = pursue(rows[batch], atoms, steps)
            short = path.residuals > np.maximum(tolerance, _EXACT * path.residuals[:, :1])
            codes[batch] = path.codes(short[:, :-1].sum(axis=1), len(atoms))
            unfinished.append(batch[short[:, -1] & (steps < limit)])
        pending, steps = np.concatenate(unfinished), min(3 * steps, limit)
    return codes
