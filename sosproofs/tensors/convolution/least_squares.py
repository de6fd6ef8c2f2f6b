"""Fitting filters to a polyspectrum by Levenberg–Marquardt.

The cumulants of two filters have the inner product Σ_s ρ(s)^d, where ρ is the filters' whitened
cross-correlation and d the order. The objective, its gradient and the Gauss–Newton matrix all follow from
that, so neither the model's cumulant nor the Jacobian is ever formed.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dposv

from sosproofs.tensors.convolution.grid import (
    Array,
    Mask,
    Shape,
    corner,
    flat,
    from_spectrum,
    full_spectrum,
    mixed,
    offsets,
    spectrum,
)
from sosproofs.tensors.convolution.polyspectrum import Polyspectrum, halves
from sosproofs.tensors.convolution.shifts import crop, pad, roomy, scaled, unit

MAX_STEPS = 150
SEARCH_TOLERANCE = 1e-3
"""A step that removes less than this share of the squared residual ends a descent during the search."""
FINAL_TOLERANCE = 1e-6
DAMPING_RANGE = (1e-9, 1e6)
"""Below it the system may be singular; above it steps are too short to matter."""
MAX_COUPLED = 512
"""Unknowns in one system. Larger filters overlap each other little, so each takes a step of its own."""


class Fit:
    """Filters, scaled to absorb their activations' cumulants, held against a polyspectrum."""

    def __init__(self, target: Polyspectrum, filters: Array) -> None:
        self.target, self.filters = target, filters
        period, half = target.period, halves(target.period)
        spectra = full_spectrum(filters, period)
        weighted = spectra * target.weights
        self._weighted = weighted.take(half, axis=2)
        self._duals = flat(from_spectrum(self._weighted, period))
        products = mixed(spectra.take(half, axis=2).conj(), self._weighted.swapaxes(0, 1))
        correlations = from_spectrum(products, period)
        self._lower_powers = correlations if target.order == 3 else correlations**2
        self._powers = self._lower_powers * correlations
        self._contractions = target.contract(weighted)
        self.gram: Array = np.vecdot(flat(self._powers), flat(correlations))
        """Inner products of the filters' cumulants with each other."""
        self.overlaps: Array = np.vecdot(flat(self._contractions), self._duals).sum(axis=1)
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
        """Stacks of JᵀJ and Jᵀr, both divided by the order: one for all the taps, or one for each filter."""
        (count, channels), shape = self.filters.shape[:2], self.filters.shape[2:]
        period, order = self.target.period, self.target.order
        weights, size = self.target.weights[halves(period)], self.filters.size
        ahead, behind = (
            self._duals.take(offsets(shape, period, sign, period), axis=2).reshape(count, size // count, -1)
            for sign in (1, -1)
        )
        factors, powers = (order - 1) * flat(self._lower_powers), spectrum(self._powers, period).conj()
        pulls = spectrum(self._contractions, period) * weights
        gradient = corner(from_spectrum(mixed(powers, self._weighted) - pulls, period), shape)
        if size > MAX_COUPLED:
            own, size = np.diag_indices(count), size // count
            factors, powers, ahead = factors[own][:, None], powers[own][:, None], ahead[:, None]
        blocks = (factors[:, :, None] * ahead) @ behind[:, None].mT
        kernels = flat(from_spectrum(powers * weights, period))
        toeplitz = kernels.take(offsets(shape, shape, -1, period), axis=2)
        taps = toeplitz.shape[-1]
        for start in range(0, channels * taps, taps):
            blocks[..., start : start + taps, start : start + taps] += toeplitz
        return blocks.swapaxes(1, 2).reshape(-1, size, size), gradient.reshape(-1, size)


def descend(start: Fit, tolerance: float = SEARCH_TOLERANCE) -> Fit:
    """The local minimum that damped Gauss–Newton steps reach from `start`."""
    fit, target = start, start.target
    count, shape, period = len(fit.filters), fit.filters.shape[2:], target.period
    matrices, gradients = fit.normal_equations()
    # Damping in the whitened metric treats weak and strong bands alike.
    whitening = from_spectrum(target.weights[halves(period)], period).ravel()[
        offsets(shape, shape, -1, period)
    ]
    metric = np.kron(np.eye(gradients.shape[1] // len(whitening)), whitening)
    metric *= (target.energy / count) ** (1 - 1 / target.order)
    least, most = DAMPING_RANGE
    damping = 0.3
    for _ in range(MAX_STEPS):
        while True:
            systems = zip(matrices + damping * metric, gradients)
            _, steps, singular = zip(*(dposv(a.T, b, lower=True, overwrite_a=True) for a, b in systems))
            if not any(singular):
                trial = Fit(target, fit.filters - np.reshape(steps, fit.filters.shape))
                if trial.error < fit.error:
                    break
            damping *= 4
            if damping > most:
                return fit
        if fit.error - trial.error < tolerance * fit.error:
            return trial
        fit, damping = trial, max(damping / 4, least)
        matrices, gradients = fit.normal_equations()
    return fit


def rescaled(target: Polyspectrum, filters: Array) -> Fit:
    """The same shapes, at the sizes (and, for the third order, the signs) that fit best."""
    fit = Fit(target, filters)
    amounts = np.linalg.lstsq(fit.gram, fit.overlaps)[0]
    return Fit(target, scaled(filters, np.sign(amounts) * np.abs(amounts) ** (1 / target.order)))


PROGRESS = 0.96
"""A restart is fruitful if it brings the squared residual below this share of the best so far."""
START_SIZE = 0.6
"""Random filters start smaller than the answer, so that the first steps grow them towards the target."""
MAX_TURNS = 4
"""More filters than this are redrawn several at a time."""


def turns(count: int) -> Iterator[Mask]:
    """Which filters to redraw: each in turn, and then all."""
    groups = min(count, MAX_TURNS)
    yield from np.arange(count) % groups == np.arange(groups)[:, None]
    yield np.ones(count, bool)


def random_filters(target: Polyspectrum, count: int, shape: Shape, rng: np.random.Generator) -> Array:
    """Filters with the colour of the signals."""
    period = target.period
    white = unit(rng.standard_normal((count, target.channels, *period)))
    coloured = from_spectrum(spectrum(white, period) / np.sqrt(target.weights[halves(period)]), period)
    return np.asarray(corner(coloured, shape) * START_SIZE * (target.energy / count) ** (0.5 / target.order))


def first_minimum(target: Polyspectrum, count: int, shape: Shape, rng: np.random.Generator) -> Fit:
    """A rough fit from one random start, for signals that have no true filters to search for."""
    return descend(Fit(target, random_filters(target, count, shape, rng)))


def search(target: Polyspectrum, count: int, shape: Shape, rng: np.random.Generator) -> Fit:
    """The best fit found by redrawing filters, until that stops helping."""
    room = roomy(shape, target.period)
    best = descend(Fit(target, random_filters(target, count, room, rng)))
    patience = 2 * list(turns(count))
    fruitless = 0
    for redrawn in 5 * patience:
        start = random_filters(target, count, room, rng)
        start[~redrawn] = best.filters[~redrawn]
        trial = descend(Fit(target, start))
        fruitless = 0 if trial.error < PROGRESS * best.error else fruitless + 1
        best = min(best, trial, key=lambda fit: fit.error)
        if fruitless == len(patience):
            break
    return settle(target, best.filters, shape)


def settle(target: Polyspectrum, filters: Array, shape: Shape) -> Fit:
    """The nearest minimum of exactly this shape, once each filter has had room to grow on every side."""
    period = target.period
    centred = descend(Fit(target, pad(crop(filters, shape, period), roomy(shape, period))))
    return descend(Fit(target, crop(centred.filters, shape, period)), FINAL_TOLERANCE)
