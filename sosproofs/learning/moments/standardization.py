"""Centring, whitening and shrinking samples, in a way that scale, skew and outliers do not upset."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sosproofs.tensors.lifting import Array, squared_norms

# Sizes above this quantile are not trusted to set a scale: up to a twentieth may be outliers.
TRUSTED_QUANTILE = 0.95
# Directions this much weaker than the strongest are the rounding of single precision or of printed digits.
RANK_TOLERANCE = 1e-5
# A column that varies by this share of its value, or less, varies only by rounding.
_CONSTANT_TOLERANCE = 1e-14
# Standardised entries are cut off here, so that the squares of wild ones stay finite.
_LARGEST_ENTRY = 1e100
# Samples above this multiple of the trusted quantile of energy are taken for outliers.
_WILD = 15.0
_WHITENING_ROUNDS = 3
# Standard errors by which third moments must exceed chance before the data count as skewed.
_SKEW_EVIDENCE = 4.0
_SKEW_PROBES = 256
# Small skewed data are paired several times over, until there are about this many differences.
_WANTED_DIFFERENCES = 100_000
_MAX_PAIRINGS = 8


def bounded(values: Array) -> Array:
    """Cut off in place. Unlike `clip`, this also replaces the NaN that an overflow leaves."""
    # This is rarely needed, and the test is several times faster than the cut.
    if not np.vdot(values, values) < _LARGEST_ENTRY**2:
        np.fmin(values, _LARGEST_ENTRY, out=values)
        np.fmax(values, -_LARGEST_ENTRY, out=values)
    return values


class EnergyScale(NamedTuple):
    """The mean squared length of the samples, outliers aside, and the one above which they are outliers."""

    typical: float
    wild: float


def energy_scale(energies: Array, trusted: float = TRUSTED_QUANTILE) -> EnergyScale:
    positive = energies[energies > 0]
    if not len(positive):
        return EnergyScale(1.0, math.inf)
    cap = float(np.quantile(positive, trusted))
    return EnergyScale(float(np.minimum(energies, cap).mean()), _WILD * cap)


@dataclass(frozen=True, eq=False)
class Standardization:
    """The map y ↦ z/√(‖z‖² + floor), where z = (y − center) @ whitener.

    Shrinking each sample along its own ray leaves the atoms' directions alone, and stops the
    long samples from ruling the fourth moments. `z @ colorer` undoes the whitening. With
    `pairings`, differences of samples stand in for y − center: they are symmetric whatever y is.
    Samples with ‖z‖² above `ceiling` become zero. Energies up to the quantile `trusted` set the scale.
    """

    center: Array
    whitener: Array
    colorer: Array
    floor: float
    pairings: int = 0
    ceiling: float = math.inf
    trusted: float = TRUSTED_QUANTILE

    @property
    def dimension(self) -> int:
        return len(self.colorer)

    @property
    def native(self) -> Array:
        """The map back to the user's coordinates, up to a factor that keeps its squares finite."""
        native: Array = self.colorer / np.abs(self.colorer).max()
        return native

    def strongest(self, dimension: int, scales: Array | float = 1.0) -> "Standardization":
        """On at most this many directions. Strength is judged with the features multiplied by `scales`."""
        if self.dimension <= dimension:
            return self
        axes = np.linalg.svd(self.native * scales, full_matrices=False)[0][:, :dimension]
        return replace(self, whitener=self.whitener @ axes, colorer=axes.T @ self.colorer)

    def whiten(self, rows: Array) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            return bounded((rows - self.center) @ self.whitener)

    def symmetrize(self, rows: Array, first_row: int = 0) -> Array:
        whitened = self.whiten(rows)
        if not self.pairings:
            return whitened
        shuffled = np.random.default_rng(first_row).permutation(whitened)
        return np.vstack([shuffled - np.roll(shuffled, lag + 1, axis=0) for lag in range(self.pairings)])

    def __call__(self, rows: Array, first_row: int = 0) -> Array:
        whitened = self.symmetrize(rows, first_row)
        energies = squared_norms(whitened)
        whitened *= ((energies <= self.ceiling) / np.sqrt(energies + self.floor))[:, None]
        return whitened


def reciprocal(spread: Array) -> Array:
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)


def equalized(pilot: Array) -> tuple[Array, Array, Array]:
    """Each feature's centre and spread, and the rows in those units. A constant feature has spread 0."""
    center = np.median(pilot, axis=0)
    deviations = np.abs(pilot - center)
    noise = _CONSTANT_TOLERANCE * np.abs(center)
    spread = np.quantile(deviations, TRUSTED_QUANTILE, axis=0)
    spread = np.where(spread > noise, spread, deviations.max(axis=0))
    spread = np.where(spread > noise, spread, 0.0)
    with np.errstate(over="ignore"):
        return center, spread, bounded((pilot - center) * reciprocal(spread))


def principal_axes(pilot: Array) -> Standardization:
    """A first whitening, on the directions in which the samples vary."""
    center, spread, scaled = equalized(pilot)
    if not spread.any():
        raise ValueError("Every column is constant, so there are no atoms to learn.")
    energies = squared_norms(scaled)
    weights = 1 / (energies + energy_scale(energies).typical)
    # The medians need not lie in the samples' affine span, and would add a direction to it.
    shift = weights @ scaled / weights.sum()
    triangle = np.linalg.qr((scaled - shift) * np.sqrt(weights)[:, None], mode="r")
    _, strengths, axes = np.linalg.svd(triangle, full_matrices=False)
    kept = strengths > RANK_TOLERANCE * strengths[0]
    whitener = reciprocal(spread)[:, None] * axes[kept].T / strengths[kept]
    colorer = strengths[kept, None] * axes[kept] * spread
    return Standardization(center + shift * spread, whitener, colorer, floor=1.0)


def whitening_pair(covariance: Array) -> tuple[Array, Array]:
    """The inverse square root of a covariance, and its square root."""
    values, vectors = np.linalg.eigh(covariance)
    roots = np.sqrt(np.maximum(values, RANK_TOLERANCE**2 * (values[-1] or 1.0)))
    return (vectors / roots) @ vectors.T, (vectors * roots) @ vectors.T


def _shrinking(current: Standardization, energies: Array, shrinkage: float) -> Standardization:
    typical, wild = energy_scale(energies, current.trusted)
    # Gentle shrinking leaves outliers their weight, so they are dropped instead.
    return replace(current, floor=shrinkage * typical, ceiling=wild if shrinkage > 1 else math.inf)


def _settle(current: Standardization, pilot: Array, shrinkage: float) -> Standardization:
    """Move the centre and the whitening towards where the shrunken samples are centred and white."""
    for _ in range(_WHITENING_ROUNDS):
        whitened = current.symmetrize(pilot)
        energies = squared_norms(whitened)
        current = _shrinking(current, energies, shrinkage)
        weights = (energies <= current.ceiling) / np.sqrt(energies + current.floor)
        shift = np.zeros(current.dimension) if current.pairings else weights @ whitened / weights.sum()
        shrunken = (whitened - shift) * weights[:, None]
        inverse_root, root = whitening_pair(shrunken.T @ shrunken * (current.dimension / len(shrunken)))
        current = replace(
            current,
            center=current.center + shift @ current.colorer,
            whitener=current.whitener @ inverse_root,
            colorer=root @ current.colorer,
        )
    return _shrinking(current, squared_norms(current.symmetrize(pilot)), shrinkage)


def _is_skewed(rows: Array) -> bool:
    """Whether the third moments of bounded rows are larger than random signs would make them.

    Σ⟨z, z′⟩³ over distinct rows estimates the squared norm of the third moment tensor. It is
    taken within groups, which bounds the cost and leaves its variance under symmetry known.
    """
    total = variance = 0.0
    for start in range(0, len(rows), _SKEW_PROBES):
        group = rows[start : start + _SKEW_PROBES].astype(np.float32)
        cubes = group @ group.T
        np.fill_diagonal(cubes, 0)
        cubes *= cubes * cubes
        total += float(cubes.sum())
        variance += 2 * float(np.vdot(cubes, cubes))
    return bool(total > _SKEW_EVIDENCE * np.sqrt(variance))


def standardize(pilot: Array, n_samples: int, axes: Standardization, shrinkage: float) -> Standardization:
    """The standardization along `axes` that suits `n_samples` samples like the rows of `pilot`.

    `shrinkage` is the energy at which samples start to be shrunk, as a multiple of the typical one.
    """
    centered = _settle(axes, pilot, shrinkage)
    if not _is_skewed(centered(pilot)):
        return centered
    paired = _settle(replace(centered, pairings=1), pilot, shrinkage)
    return replace(paired, pairings=int(np.clip(_WANTED_DIFFERENCES // n_samples, 1, _MAX_PAIRINGS)))
