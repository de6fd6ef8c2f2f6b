"""Sixth moments and the sixth cumulant of standardised samples, as forms."""

from functools import partial

from sosproofs.learning.moments.cumulant import WhitenedCumulant
from sosproofs.learning.moments.standardization import Standardization, energy_scale, whitening_pair
from sosproofs.learning.moments.sums import Dealer, sum_moments
from sosproofs.learning.samples import Samples
from sosproofs.learning.sos.forms import space
from sosproofs.tensors.lifting import Array, squared_norms, to_matrices


def _forms(samples: Samples, deal: Dealer, dimension: int, *orders: int) -> list[Array]:
    """mean ⟨z,u⟩^order for each order."""
    statistics = [space(dimension, order).power_sum for order in orders]
    return sum_moments(samples, deal, statistics, "Sixth moments").means()


def _shrunken(
    standardization: Standardization, rewhitener: Array, block: Array, first_row: int
) -> list[Array]:
    return [standardization(block, first_row) @ rewhitener]


def moment_form(cumulant: WhitenedCumulant, samples: Samples) -> Array:
    """mean ⟨z,u⟩⁶, in the cumulant's coordinates."""
    return _forms(
        samples, partial(_shrunken, cumulant.standardization, cumulant.rewhitener), cumulant.dimension, 6
    )[0]


def _plain(
    standardization: Standardization, wild: float, whitener: Array, block: Array, first_row: int
) -> list[Array]:
    rows = standardization.symmetrize(block, first_row)
    return [rows[squared_norms(rows) <= wild] @ whitener]


def cumulant_form(cumulant: WhitenedCumulant, samples: Samples) -> tuple[Array, Array]:
    """m₆ − 15·m₄·m₂ + 30·m₂³ for the moments mₖ of ⟨z,u⟩, and the map from rows z to the cumulant's.

    Shrinking would spoil the cancellation, so these samples are only whitened, and outliers dropped.
    """
    pilot = cumulant.standardization.symmetrize(samples.pilot)
    energies = squared_norms(pilot)
    wild = energy_scale(energies, cumulant.standardization.trusted).wild
    tame = pilot[energies <= wild]
    whitener, colorer = whitening_pair(tame.T @ tame / len(tame))
    deal = partial(_plain, cumulant.standardization, wild, whitener)
    sixth, fourth, second = _forms(samples, deal, cumulant.dimension, 6, 4, 2)
    sextics, quartics = space(cumulant.dimension, 6), space(cumulant.dimension, 4)
    covariance = to_matrices(second)
    form = sixth - 15 * sextics.times(fourth - 2 * quartics.times(second, covariance), covariance)
    return form, colorer @ cumulant.rewhitener
