"""Sparse activations for given filters, by Douglas–Rachford splitting.

Each row of samples lies on a circle. A stretch of a recording is followed by unobserved samples, which keep
its two ends apart and hold the events that began before it.
"""

from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft

from sosproofs.tensors.convolution.polyspectrum import multiplicities
from sosproofs.tensors.convolution.shifts import Array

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
        observed: NDArray[np.bool_],
        count: int,
        *,
        positive: bool = False,
        baselines: Baselines = "common",
    ) -> None:
        """A baseline is fitted along with the activations: one for all rows, one for each, or none."""
        self.samples: Single = samples.astype(np.float32)
        self.observed: Single = observed.astype(np.float32)
        self.size = int(observed.sum())
        self.activations: Single = np.zeros((count, *samples.shape), np.float32)
        self.residual: Single = self.samples
        """What the activations leave unexplained; zero where nothing was observed."""
        self._positive, self._baselines = positive, baselines
        self._counts = np.maximum(self.observed.sum(axis=1, keepdims=True), 1)
        self._codes, self._signal = self.activations.copy(), self.samples.copy()

    def advance(self, filters: Array, penalty: float) -> None:
        """One round, with φ replaced by its tangent at the present activations.

        A step projects (w, y) onto the pairs with y = Σ f * w, one frequency at a time, and then lets the
        penalty pull on the reflected w and the samples on the reflected y.
        """
        width = self.samples.shape[1]
        spectra = rfft(filters.astype(np.float32), width)[:, None]
        inverse = 1 / (1 + (np.abs(spectra) ** 2).sum(axis=0))
        above = STEP * penalty / (1 + np.abs(self.activations) / (KNEE * penalty))
        below = -np.inf if self._positive else -above
        pull = self.observed * (STEP / (1 + STEP))
        for _ in range(STEPS_PER_ROUND):
            gap = ((spectra * rfft(self._codes)).sum(axis=0) - rfft(self._signal)) * inverse
            code_move, signal_move = irfft(-spectra.conj() * gap, width), irfft(gap, width)
            reflected = self._codes + 2 * code_move
            shrinkage = np.minimum(np.maximum(reflected, below), above)
            self._codes += RELAXATION * (code_move - shrinkage)
            misfit = self.samples - self._signal - 2 * signal_move
            baseline = self._baseline(misfit)
            self._signal += RELAXATION * (signal_move + pull * (misfit - baseline))
        self.activations = reflected - shrinkage
        explained = irfft((spectra * rfft(self.activations)).sum(axis=0), width)
        self.residual = (self.samples - baseline - explained) * self.observed

    def _baseline(self, misfit: Single) -> Single | float:
        if self._baselines == "each":
            return np.asarray(np.vecdot(misfit.clip(-WILD, WILD), self.observed)[:, None] / self._counts)
        return float(np.vdot(misfit, self.observed)) / self.size if self._baselines == "common" else 0.0

    @property
    def spread(self) -> float:
        """The residual's root mean square."""
        return float(np.linalg.norm(self.residual)) / float(np.sqrt(self.size))

    def matched_spread(self, filters: Array) -> float:
        """The largest root mean square of the residual's correlation with a unit filter.

        It is the spread for white noise, and more for noise that has a filter's colour.
        """
        width = self.samples.shape[1]
        power = (np.abs(rfft(self.residual)) ** 2).sum(axis=0) * multiplicities(width)
        return float(np.sqrt((np.abs(rfft(filters, width)) ** 2 @ power).max() / (width * self.size)))

    def costs(self, penalty: float) -> tuple[float, float]:
        """The two terms of the objective, per sample."""
        knee = KNEE * penalty
        sparsity = penalty * knee * float(np.log1p(np.abs(self.activations) / knee).sum())
        return self.spread**2 / 2, sparsity / self.size
