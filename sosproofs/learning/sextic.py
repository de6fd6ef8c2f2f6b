"""Sixth moments and the sixth cumulant of standardised samples, as forms."""

from functools import partial

import numpy as np

from sosproofs.learning.forms import space
from sosproofs.learning.front_end import FrontEnd
from sosproofs.learning.samples import Samples
from sosproofs.learning.standardization import energy_scale, whitening_pair
from sosproofs.tensors.lifting import Array, squared_norms, to_matrices


def _power_sums(rows: Array, *orders: int) -> Array:
    """The number of rows, and then Σ⟨z,u⟩^order over them for each order."""
    return np.concatenate([[len(rows)], *(space(rows.shape[1], order).power_sum(rows) for order in orders)])


def _shrunken_sums(front: FrontEnd, block: Array, first_row: int) -> Array:
    return _power_sums(front.standardized(block, first_row), 6)


def moment_form(front: FrontEnd, samples: Samples) -> Array:
    """mean ⟨z,u⟩⁶, in the coordinates of the front end."""
    sums = samples.sum(partial(_shrunken_sums, front), "Sixth moments")
    form: Array = sums[1:] / sums[0]
    return form


def _plain_sums(front: FrontEnd, wild: float, whitener: Array, block: Array, first_row: int) -> Array:
    rows = front.standardization.symmetrize(block, first_row)
    return _power_sums(rows[squared_norms(rows) <= wild] @ whitener, 6, 4, 2)


def cumulant_form(front: FrontEnd, samples: Samples) -> tuple[Array, Array]:
    """m₆ − 15·m₄·m₂ + 30·m₂³ for the moments mₖ of ⟨z,u⟩, and the map from rows z to the front end's.

    Shrinking would spoil the cancellation, so these samples are only whitened, and outliers dropped.
    """
    pilot = front.standardization.symmetrize(samples.pilot)
    energies = squared_norms(pilot)
    wild = energy_scale(energies, front.standardization.trusted).wild
    tame = pilot[energies <= wild]
    whitener, colorer = whitening_pair(tame.T @ tame / len(tame))
    sums = samples.sum(partial(_plain_sums, front, wild, whitener), "Sixth moments")
    sextics, quartics = space(front.dimension, 6), space(front.dimension, 4)
    sixth, fourth, second = np.split(sums[1:] / sums[0], np.cumsum([sextics.size, quartics.size]))
    covariance = to_matrices(second)
    form = sixth - 15 * sextics.times(fourth - 2 * quartics.times(second, covariance), covariance)
    return form, colorer @ front.rewhitener
