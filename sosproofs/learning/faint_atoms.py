"""Seeing an atom that moments miss: at a tenth of the others' amplitude, it has 1/10,000 of their strength.

Where codes are sparse and noise is low, the samples in which it acts alone still lie on one line.
"""

import numpy as np

from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

_PROBES = 400
# A line holds the samples whose 1 − Cor with it is below the first number. Mere noise would put more in
# the ring that reaches to the second. The wider pair allows for more noise around the line.
_WIDTHS = ((1e-3, 1e-2), (1e-2, 5e-2))
# Two atoms acting together draw a line too, but with a small share of the samples that one atom has.
_MIN_SHARE = 1 / 3
_MIN_SAMPLES = 10
# An atom whose squared length is above this share of the typical one shows in the moments.
_FAINT = 0.25


def _origin(rows: Array) -> Array:
    """The sample whose code is zero: without noise, the commonest."""
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    origin: Array = distinct[counts.argmax()] if counts.max() >= _MIN_SAMPLES else np.median(rows, axis=0)
    return origin


def has_faint_atom(shuffled: Array, atoms: Array, epsilon: float) -> bool:
    """Whether many short samples lie on a line whose Cor with every unit atom is below 1 − epsilon."""
    rows = shuffled - _origin(shuffled)
    rows = rows[rows.any(axis=1)] / np.abs(rows).max()
    directions, energies = unit_rows(rows), squared_norms(rows)
    probes = directions[:_PROBES]
    distances = 1 - (probes @ directions.T) ** 2
    apart = 1 - ((probes @ atoms.T) ** 2).max(axis=1)
    typical = (energies @ energies) / energies.sum()
    for width, ring in _WIDTHS:
        core, near = np.sum(distances <= width, axis=1), np.sum(distances <= ring, axis=1)
        crowded = 2 * core - near >= max(_MIN_SAMPLES, _MIN_SHARE * core.max())
        faint = (distances <= width) @ energies / core < _FAINT * typical
        if np.any(crowded & faint & (apart > epsilon + ring)):
            return True
    return False
