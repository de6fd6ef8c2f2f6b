"""A shift-invariant cumulant of order three or four, in the Fourier domain.

With P_l[s, (a, b, k)] = F_la(k) F_lb(s − k) for channels a and b, filters that have absorbed their
activations' cumulants give

    the bispectrum    B[s, p, c] = Σ_l P_l[s, p] conj F_lc(s),
    the trispectrum   Q[s, p, q] = Σ_l P_l[s, p] conj P_l[s, q].

Frequencies are flat indices, and real signals need only half of the s. Lengths are measured after whitening,
which divides each squared entry by the power at its frequencies and so evens out the sampling errors.
"""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sosproofs.tensors.convolution.grid import Array, Indices, Shape, from_spectrum, offsets

Spectra = NDArray[np.complex128]

POWER_FLOOR = 0.1
"""Added to the power, as a share of its mean. Sampling error leaks from strong bands into weak ones, and
whitening those fully would let it swamp smooth filters."""


@cache
def halves(period: Shape) -> Indices:
    """The frequencies s that are stored, laid out as `grid.spectrum` has them."""
    return np.arange(np.prod(period)).reshape(period)[..., : period[-1] // 2 + 1].copy()


@lru_cache(maxsize=4)
def partners(period: Shape) -> Indices:
    """Entry [s, k] is the frequency s − k."""
    return offsets(halves(period).shape, period, -1, period)


@cache
def multiplicities(period: Shape) -> Array:
    """How many of the frequencies s and −s each stored s stands for."""
    return np.where(2 * halves(period).ravel() % period[-1] == 0, 1.0, 2.0)


def paired(first: NDArray[Any], second: NDArray[Any], period: Shape) -> NDArray[Any]:
    """Entry [s, (a, b, k), l] is first_la(k) second_lb(s − k)."""
    left, right = first.transpose(1, 2, 0).copy(), second.transpose(1, 2, 0)
    others = right.take(partners(period), axis=1).swapaxes(0, 1)
    return np.asarray(
        np.multiply(left[:, None], others[:, None], order="C").reshape(len(others), -1, len(first))
    )


@dataclass(frozen=True)
class Polyspectrum:
    """A bispectrum or trispectrum, and the mean power spectrum of the same signals' channels."""

    values: Spectra
    power: Array
    period: Shape
    gains: Array | float = 1.0
    """The power response of the filter that whitened the noise. `power` was measured after it."""

    @cached_property
    def order(self) -> int:
        return 4 if self.values.shape[1] == self.values.shape[2] else 3

    @property
    def channels(self) -> int:
        return isqrt(self.values.shape[1] // len(self.power))

    @cached_property
    def weights(self) -> Array:
        """The whitening metric, one weight for each frequency."""
        return np.asarray(self.gains / (self.power + POWER_FLOOR * self.power.mean()))

    def filtered(self, response: NDArray[Any]) -> Spectra:
        """The values for signals that have passed through a filter with this frequency response."""
        spectra = np.tile(response, (1, self.channels, 1))
        pairs = paired(spectra, spectra, self.period)
        rest = pairs.swapaxes(1, 2) if self.order == 4 else response[halves(self.period).reshape(-1, 1, 1)]
        values: Spectra = self.values * pairs
        values *= rest.conj()
        return values

    @cached_property
    def energy(self) -> float:
        """The squared length of the whitened cumulant."""
        rows = self.filtered(np.sqrt(self.weights)).reshape(len(self.values), -1)
        squares = np.vecdot(rows, rows).real @ multiplicities(self.period)
        return float(squares / len(self.power) ** (self.order - 1))

    def contract(self, spectra: Spectra) -> Array:
        """For each G = FFT(g), the cumulant with g in all its slots but one, on the torus."""
        period, (count, channels, n) = self.period, spectra.shape
        columns = spectra.conj()
        rest = (self.values.swapaxes(1, 2) @ paired(columns, columns, period)).conj()
        if self.order == 3:
            return from_spectrum(rest.T.reshape(count, channels, *halves(period).shape) / n, period)
        others = columns[:, :, partners(period)] * multiplicities(period)[:, None]
        summed = np.einsum("scdjl,ldsj->lcj", rest.reshape(-1, channels, channels, n, count), others)
        summed = summed.reshape(count, channels, *period) / n**2
        return np.asarray(np.fft.ifftn(summed, axes=range(-len(period), 0)).real)
