"""Fitting filters to a polyspectrum by Levenberg–Marquardt.

The cumulants of two filters have the inner product Σ_s ρ(s)^d, where ρ is the filters' whitened
cross-correlation and d the order. The objective, its gradient and the Gauss–Newton matrix all follow from
that, so neither the model's cumulant nor the Jacobian is ever formed.
"""

from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dposv

from sosproofs.tensors.convolution.polyspectrum import Polyspectrum
from sosproofs.tensors.convolution.shifts import Array, crop, pad, roomy, unit

MAX_STEPS = 150
SEARCH_TOLERANCE = 1e-3
"""A step that removes less than this share of the squared residual ends a descent during the search."""
FINAL_TOLERANCE = 1e-6
DAMPING_RANGE = (1e-9, 1e6)
"""Below it the system may be singular; above it steps are too short to matter."""


@cache
def _offsets(taps: int, count: int, sign: int, period: int) -> NDArray[np.intp]:
    """Entry [a, s] is a + sign·s on the circle."""
    return (np.arange(taps)[:, None] + sign * np.arange(count)) % period


class Fit:
    """Filters, scaled to absorb their activations' cumulants, held against a polyspectrum."""

    def __init__(self, target: Polyspectrum, filters: Array) -> None:
        self.target, self.filters = target, filters
        n = target.period
        spectra = np.fft.fft(filters, n)
        weighted = spectra * target.weights
        half = slice(n // 2 + 1)
        self._duals = np.fft.irfft(weighted[:, half], n)
        self._correlations = np.fft.irfft(spectra[:, None, half].conj() * weighted[:, half], n)
        self._lower_powers = self._correlations if target.order == 3 else self._correlations**2
        self._powers = self._lower_powers * self._correlations
        self._contractions = target.contract(weighted)
        self.gram: Array = (self._powers * self._correlations).sum(axis=2)
        """Inner products of the filters' cumulants with each other."""
        self.overlaps: Array = (self._contractions * self._duals).sum(axis=1)
        """Inner products of the filters' cumulants with the target."""
        self.error: float = max(float(target.energy - 2 * self.overlaps.sum() + self.gram.sum()), 0.0)
        """The squared distance from the target."""

    @property
    def residual(self) -> float:
        """The distance from the target, relative to the target's length."""
        return float(np.sqrt(self.error / self.target.energy)) if self.target.energy else 1.0

    @cached_property
    def contributions(self) -> Array:
        """For each filter, the energy of its cumulant that the other filters' cumulants cannot supply."""
        lengths = np.sqrt(np.diag(self.gram)) + np.finfo(float).eps
        cosines = self.gram / np.outer(lengths, lengths) + DAMPING_RANGE[0] * np.eye(len(lengths))
        return np.asarray(lengths**2 / np.diag(np.linalg.inv(cosines)))

    @property
    def clarity(self) -> float:
        """The smallest contribution over the squared residual. Below one, that filter may be noise."""
        return float(self.contributions.min()) / max(self.error, float(np.finfo(float).eps))

    def normal_equations(self) -> tuple[Array, Array]:
        """JᵀJ and Jᵀr for the taps of all filters in a row, both divided by the order."""
        count, taps = self.filters.shape
        n, order = self.target.period, self.target.order
        weights = self.target.weights[: n // 2 + 1]
        ahead = self._duals[:, _offsets(taps, n, 1, n)]
        behind = self._duals[:, _offsets(taps, n, -1, n)].transpose(0, 2, 1)
        blocks = ((order - 1) * self._lower_powers[:, :, None] * ahead) @ behind[:, None]
        kernels = np.fft.irfft(np.fft.rfft(self._powers).conj() * weights, n)
        blocks += kernels[:, :, _offsets(taps, taps, -1, n)]
        matrix = blocks.transpose(0, 2, 1, 3).reshape(count * taps, -1)
        # The model is homogeneous of degree d, so that J f = d · model.
        pull = np.fft.irfft(np.fft.rfft(self._contractions) * weights, n)[:, :taps]
        return matrix, matrix @ self.filters.ravel() / order - pull.ravel()


def descend(start: Fit, tolerance: float = SEARCH_TOLERANCE) -> Fit:
    """The local minimum that damped Gauss–Newton steps reach from `start`."""
    fit, target = start, start.target
    count, taps = fit.filters.shape
    # Damping in the whitened metric treats weak and strong bands alike.
    whitening = np.fft.ifft(target.weights).real[_offsets(taps, taps, -1, target.period)]
    metric = np.kron(np.eye(count), whitening)
    metric *= (target.energy / count) ** (1 - 1 / target.order)
    least, most = DAMPING_RANGE
    damping = 0.3
    for _ in range(MAX_STEPS):
        matrix, gradient = fit.normal_equations()
        while True:
            _, step, singular = dposv((matrix + damping * metric).T, gradient, lower=True, overwrite_a=True)
            if not singular:
                trial = Fit(target, fit.filters - step.reshape(count, taps))
                if trial.error < fit.error:
                    break
            damping *= 4
            if damping > most:
                return fit
        if fit.error - trial.error < tolerance * fit.error:
            return trial
        fit, damping = trial, max(damping / 4, least)
    return fit


def rescaled(target: Polyspectrum, filters: Array) -> Fit:
    """The same shapes, at the sizes (and, for the third order, the signs) that fit best."""
    fit = Fit(target, filters)
    amounts = np.linalg.lstsq(fit.gram, fit.overlaps)[0]
    return Fit(target, filters * (np.sign(amounts) * np.abs(amounts) ** (1 / target.order))[:, None])


PROGRESS = 0.96
"""A restart is fruitful if it brings the squared residual below this share of the best so far."""
START_SIZE = 0.6
"""Random filters start smaller than the answer, so that the first steps grow them towards the target."""


def random_filters(target: Polyspectrum, count: int, taps: int, rng: np.random.Generator) -> Array:
    """Filters with the colour of the signals."""
    white = unit(rng.standard_normal((count, target.period)))
    coloured = np.fft.ifft(np.fft.fft(white) / np.sqrt(target.weights)).real
    return np.asarray(coloured[:, :taps] * START_SIZE * (target.energy / count) ** (0.5 / target.order))


def search(target: Polyspectrum, count: int, taps: int, rng: np.random.Generator) -> Fit:
    """The best fit found by redrawing each filter in turn, and then all, until that stops helping."""
    room = roomy(taps, target.period)
    best = descend(Fit(target, random_filters(target, count, room, rng)))
    patience = 2 * (count + 1)
    fruitless = 0
    for attempt in range(5 * patience):
        start = random_filters(target, count, room, rng)
        if (redrawn := attempt % (count + 1)) < count:
            kept = np.arange(count) != redrawn
            start[kept] = best.filters[kept]
        trial = descend(Fit(target, start))
        fruitless = 0 if trial.error < PROGRESS * best.error else fruitless + 1
        best = min(best, trial, key=lambda fit: fit.error)
        if fruitless == patience:
            break
    return settle(target, best.filters, taps)


def settle(target: Polyspectrum, filters: Array, taps: int) -> Fit:
    """The nearest minimum with exactly `taps` taps, once each filter has had room to grow at both ends."""
    n = target.period
    centred = descend(Fit(target, pad(crop(filters, taps, n), roomy(taps, n))))
    return descend(Fit(target, crop(centred.filters, taps, n)), FINAL_TOLERANCE)
