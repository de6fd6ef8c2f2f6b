"""A shift-invariant cumulant of order three or four, in the Fourier domain.

With P_l[s, k] = F_l(k) F_l(s − k), filters that have absorbed their activations' cumulants give

    the bispectrum    B[s, k]    = Σ_l P_l[s, k] conj F_l(s),
    the trispectrum   Q[s, k, j] = Σ_l P_l[s, k] conj P_l[s, j].

Real signals need only 0 ≤ s ≤ n/2. Lengths are measured after whitening, which divides each squared entry
by the power at its frequencies and so gives all entries about the same sampling error.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from sosproofs.tensors.convolution.shifts import Array

Spectra = NDArray[np.complex128]

POWER_FLOOR = 0.1
"""Added to the power, as a share of its mean. Sampling error leaks from strong bands into weak ones, and
whitening those fully would let it swamp smooth filters."""


@cache
def partners(period: int) -> NDArray[np.intp]:
    """Entry [s, k] is the frequency s − k."""
    return (np.arange(period // 2 + 1)[:, None] - np.arange(period)) % period


@cache
def multiplicities(period: int) -> Array:
    """How many of the frequencies s and −s each stored s stands for."""
    return np.where(2 * np.arange(period // 2 + 1) % period == 0, 1.0, 2.0)


@dataclass(frozen=True)
class Polyspectrum:
    """A bispectrum or trispectrum, and the power spectrum of the same signals at all n frequencies."""

    values: Spectra
    power: Array
    gains: Array | float = 1.0
    """The power response of the filter that whitened the noise. `power` was measured after it."""

    @property
    def order(self) -> int:
        return self.values.ndim + 1

    @property
    def period(self) -> int:
        return len(self.power)

    @cached_property
    def weights(self) -> Array:
        """The whitening metric, one weight for each frequency."""
        return np.asarray(self.gains / (self.power + POWER_FLOOR * self.power.mean()))

    @cached_property
    def energy(self) -> float:
        """The squared length of the whitened cumulant."""
        pairs = self.weights * self.weights[partners(self.period)]
        squares = np.abs(self.values) ** 2
        if self.order == 3:
            by_sum = (squares * pairs).sum(axis=1) * self.weights[: len(pairs)]
        else:
            by_sum = np.einsum("skj,sk,sj->s", squares, pairs, pairs)
        return float(by_sum @ multiplicities(self.period) / self.period ** (self.order - 1))

    def contract(self, spectra: Spectra) -> Array:
        """For each row G = FFT(g), the cumulant with g in all its slots but one, in the time domain."""
        n = self.period
        columns = spectra.T.conj()
        others = columns[partners(n)]
        pairs = columns * others
        if self.order == 3:
            return np.fft.irfft((self.values[:, None] @ pairs)[:, 0].T.conj(), n) / n
        halves = (self.values.transpose(0, 2, 1) @ pairs).conj() * others
        summed = multiplicities(n) @ halves.reshape(len(halves), -1)
        return np.fft.ifft(summed.reshape(n, -1).T).real / n**2
