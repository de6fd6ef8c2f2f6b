"""Greedy sparse coding of many samples at once, through the Gram matrix of the atoms.

scikit-learn's orthogonal matching pursuit loops over the samples in Python, which would take
nearly all of a fit's time (benchmarks/sparse_coding.py).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproofs.tensors.lifting import Array, squared_norms

Floats = NDArray[np.floating[Any]]

# Samples times atoms in a batch: small enough to stay in cache.
_BATCH_ENTRIES = 2**16
# A residual with this share of a sample's energy is rounding.
_EXACT = 1e-13
# Finished samples are carried along until this share is left, since dropping them copies the rest.
_CARRIED = 0.6


@dataclass(frozen=True, eq=False)
class Paths:
    """The steps of a pursuit, with a row for each step and a column for each sample.

    A step has an atom, its coefficient, the length of its part outside the earlier atoms, and the
    sample's projection on that part. After a sample's last step the pivots are 1, and the numbers 0.
    `rivals` is Σ exp((gain − cost)/2) over the atoms that a sample did not take.
    """

    chosen: NDArray[np.intp]
    values: Floats
    pivots: Floats
    projections: Floats
    rivals: Floats

    def codes(self, n_components: int) -> Floats:
        """A row of coefficients for each sample."""
        codes = np.zeros((self.values.shape[1], n_components), self.values.dtype)
        steps, samples = np.nonzero(self.values)
        codes[samples, self.chosen[steps, samples]] = self.values[steps, samples]
        return codes


def _pursue_batch(
    overlaps: Floats, gram: Floats, costs: Floats, wanted: Floats, out: Paths, weigh: bool
) -> None:
    steps, dtype, uneven = len(out.chosen), overlaps.dtype, costs.shape == overlaps.shape
    # An atom with less than this share of its energy outside the chosen ones adds only rounding.
    dependent = np.finfo(dtype).eps ** (2 / 3) * np.diag(gram) + np.finfo(dtype).tiny
    outside = np.tile(np.maximum(np.diag(gram), dependent), (len(overlaps), 1))
    alongs = np.empty((len(overlaps), steps, len(gram)), dtype)
    samples = each = np.arange(len(overlaps))
    going, taken = np.ones(len(overlaps), dtype=bool), []
    for step in range(steps):
        gains = overlaps * overlaps
        gains /= outside
        if uneven:
            gains -= costs
        best = gains.argmax(axis=1)
        stopping = going & (
            (gains[each, best] <= (0 if uneven else costs[:, 0]))
            | (wanted <= 0)
            | (outside[each, best] <= dependent[best])
        )
        if weigh:
            out.rivals[samples[stopping]] = np.exp(np.minimum(gains[stopping], 0) / 2).sum(axis=1)
        going &= ~stopping
        if not (left := np.count_nonzero(going)):
            break
        if left < _CARRIED * len(going):
            samples, best, wanted = samples[going], best[going], wanted[going]
            overlaps, outside, costs = overlaps[going], outside[going], costs[going]
            alongs[:left, :step] = alongs[going, :step]
            alongs, each, going = alongs[:left], each[:left], going[going]
        pivot = np.sqrt(outside[each, best])
        projection = going * overlaps[each, best] / pivot
        inside = alongs[each, :step, best]
        out.chosen[step, samples], out.projections[step, samples] = best, projection
        out.pivots[step, samples] = np.where(going, pivot, 1)
        taken.append((samples, inside))
        if step + 1 < steps:
            along = gram[best]
            if step:
                along -= (inside[:, None, :] @ alongs[:, :step])[:, 0]
            along *= (going / pivot)[:, None]
            alongs[:, step] = along
            overlaps -= along * projection[:, None]
            outside -= np.square(along, out=along)
            np.maximum(outside, dependent, out=outside)
            overlaps[each, best] = 0
            if uneven:
                costs[each, best] = np.inf
            wanted = wanted - projection**2
    out.values[:] = out.projections
    for step, (samples, inside) in reversed(list(enumerate(taken))):
        out.values[step] /= out.pivots[step]
        out.values[:step, samples] -= inside.T * out.values[step, samples]


def pursue(
    overlaps: Floats, gram: Floats, steps: int, costs: Any = 0.0, wanted: Any = np.inf, weigh: bool = False
) -> Paths:
    """Give each sample, up to `steps` times, the atom whose gain in least squares most exceeds its cost.

    `overlaps` has the samples' inner products with the atoms, sets the precision, and is overwritten.
    `costs` broadcasts against it. A sample stops when no atom is worth its cost, or once its gains
    add up to its entry of `wanted`. Without `weigh`, the rivals are left at 0.
    """
    count, dtype = len(overlaps), overlaps.dtype
    shape = (steps, count)
    fields: list[Any] = [
        np.zeros(shape, np.intp),
        np.zeros(shape, dtype),
        np.ones(shape, dtype),
        np.zeros(shape, dtype),
    ]
    fields.append(np.zeros(count, dtype))
    gram, wanted = gram.astype(dtype, copy=False), np.broadcast_to(wanted, count)
    costs = np.broadcast_to(np.asarray(costs, dtype), overlaps.shape if np.ndim(costs) else (count, 1))
    size = int(np.clip(_BATCH_ENTRIES // len(gram), 128, 2048))
    for start in range(0, count, size):
        batch = slice(start, start + size)
        out = Paths(*(field[..., batch] for field in fields))
        _pursue_batch(overlaps[batch], gram, costs[batch].copy(), wanted[batch], out, weigh)
    return Paths(*fields)


def leftovers(targets: Floats, atoms: Floats, costs: Array, steps: int) -> Floats:
    """The energy that 1, 2, … `steps` atoms leave of each unit target, given each atom's cost for each."""
    left: Floats = 1 - np.cumsum(
        pursue(targets @ atoms.T, atoms @ atoms.T, steps, costs).projections ** 2, axis=0
    )
    return left


def matching_pursuit(rows: Array, atoms: Array, max_nonzero: int, tolerance: float = 0.0) -> Array:
    """Codes over unit `atoms` that stop at `max_nonzero` entries, or at a residual energy of `tolerance`."""
    rows, energies = np.asarray(rows, dtype=float), squared_norms(rows)
    wanted = energies - np.maximum(tolerance, _EXACT * energies)
    paths = pursue(rows @ atoms.T, atoms @ atoms.T, min(max_nonzero, *atoms.shape), wanted=wanted)
    return np.asarray(paths.codes(len(atoms)), dtype=float)
