"""Sparse activations for given filters, by Douglas–Rachford splitting.

Each row of samples lies on a torus. A tile of a recording or an image is followed by unobserved places, which
keep its edges apart and hold the events that began before it.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from sosproofs.tensors.convolution.grid import (
    Array,
    Mask,
    adjoint,
    flat,
    from_spectrum,
    mixed,
    spectrum,
)
from sosproofs.tensors.convolution.polyspectrum import multiplicities

Single = NDArray[np.float32]
Baselines = Literal["common", "each", "none"]

STEP = 2.0
"""The proximal step, for unit filters and standardised signals."""
RELAXATION = 1.6
"""Over-relaxation; anything below two converges."""
STEPS_PER_ROUND = 8
KNEE = 2.0
"""An activation of this many penalties is shrunk half as much as a vanishing one."""
WILD = 10.0
"""No misfit pulls on a row's baseline by more, since a huge artefact takes many rounds to be coded."""


class SparseCoder:
    """Iterates towards a minimum of ½‖x − baseline − Σ_l f_l * w_l‖² + penalty · Σ φ(w).

    φ is |w| near zero and logarithmic beyond the knee, so that large activations keep their size. The state
    persists between rounds, which lets the filters and the penalty change on the way. Single precision is
    ample for standardised samples, and twice as fast.
    """

    def __init__(
        self,
        samples: Array,
        observed: Mask,
        count: int,
        *,
        positive: bool = False,
        baselines: Baselines = "common",
    ) -> None:
        """A baseline is fitted along with the activations: one for all rows, one for each, or none.

        Every channel has its own.
        """
        self.samples: Single = samples.astype(np.float32)
        self.observed: Single = observed.astype(np.float32)
        self.period = samples.shape[2:]
        self.size = int(observed.sum()) * samples.shape[1]
        self.activations: Single = np.zeros((len(samples), count, *self.period), np.float32)
        self.residual: Single = self.samples
        """What the activations leave unexplained; zero where nothing was observed."""
        self._positive, self._baselines = positive, baselines
        self._counts = np.maximum(flat(self.observed).sum(axis=2), 1)
        # The codes and the signal lie in one array, so that one call transforms both.
        self._state = np.concatenate([self.activations, self.samples], axis=1)

    def advance(self, filters: Array, penalty: float) -> None:
        """One round, with φ replaced by its tangent at the present activations.

        A step projects (w, y) onto the pairs with y = Σ f * w, one frequency at a time, and then lets the
        penalty pull on the reflected w and the samples on the reflected y.
        """
        period = self.period
        spectra = spectrum(filters.astype(np.float32), period)
        inverse, count = _inverse_gram(spectra), len(filters)
        back = np.concatenate([-mixed(inverse, adjoint(spectra)), inverse], axis=1)
        above = STEP * penalty / (1 + np.abs(self.activations) / (KNEE * penalty))
        below = -np.inf if self._positive else -above
        pull = self.observed * (STEP / (1 + STEP))
        for _ in range(STEPS_PER_ROUND):
            state = spectrum(self._state, period)
            move = from_spectrum(mixed(mixed(state[:, :count], spectra) - state[:, count:], back), period)
            reflected = move + move
            reflected += self._state
            shrinkage = np.maximum(reflected[:, :count], below)
            np.minimum(shrinkage, above, out=shrinkage)
            misfit = self.samples - reflected[:, count:]
            baseline = self._baseline(misfit)
            move[:, :count] -= shrinkage
            move[:, count:] += pull * (misfit - baseline)
            move *= RELAXATION
            self._state += move
        self.activations = reflected[:, :count] - shrinkage
        explained = from_spectrum(mixed(spectrum(self.activations, period), spectra), period)
        self.residual = (self.samples - baseline - explained) * self.observed

    def _baseline(self, misfit: Single) -> Single | float:
        if self._baselines == "none":
            return 0.0
        if self._baselines == "each":
            levels = np.vecdot(flat(misfit.clip(-WILD, WILD)), flat(self.observed)) / self._counts
        else:
            levels = np.vecdot(flat(misfit), flat(self.observed)).sum(axis=0) / self._counts.sum()
        return np.asarray(levels).reshape(*levels.shape, *[1] * len(self.period))

    @property
    def spread(self) -> float:
        """The residual's root mean square."""
        return float(np.linalg.norm(self.residual)) / float(np.sqrt(self.size))

    def matched_spread(self, filters: Array) -> float:
        """The largest root mean square of the residual's correlation with a unit filter.

        It is the spread for white noise, and more for noise that has a filter's colour.
        """
        period = self.period
        matches = flat(mixed(spectrum(self.residual, period), adjoint(spectrum(filters, period))))
        power = (np.abs(matches) ** 2).sum(axis=0) @ multiplicities(period)
        return float(np.sqrt(power.max() / (np.prod(period) * self._counts.sum())))

    def costs(self, penalty: float) -> tuple[float, float]:
        """The two terms of the objective, per sample."""
        knee = KNEE * penalty
        sparsity = penalty * knee * float(np.log1p(np.abs(self.activations) / knee).sum())
        return self.spread**2 / 2, sparsity / self.size


def _inverse_gram(spectra: NDArray[np.complex64]) -> NDArray[np.complex64]:
    """(I + FᴴF)⁻¹ at each frequency, as a matrix on the channels."""
    gram = mixed(adjoint(spectra), spectra)
    if len(gram) == 1:
        return np.asarray(1 / (1 + gram))
    inverse = np.linalg.inv(gram.T + np.eye(len(gram), dtype=np.float32))
    return np.ascontiguousarray(inverse.T)
