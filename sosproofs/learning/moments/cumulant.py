"""From samples to the subspace that their lifted atoms span: the part that every moment method shares."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from sosproofs.learning.moments.standardization import (
    TRUSTED_QUANTILE,
    Standardization,
    energy_scale,
    principal_axes,
    standardize,
    whitening_pair,
)
from sosproofs.learning.moments.sums import outer_sum, sum_moments
from sosproofs.learning.pursuit import Floats
from sosproofs.learning.samples import Samples, halves_of, progress_bar
from sosproofs.tensors.lifting import (
    Array,
    from_matrices,
    gaussian_flattening,
    identifiable_rank,
    lifted_gram,
    squared_norms,
    unit_rows,
)
from sosproofs.tensors.subspace import Subspace

# Hard shrinking needs the fewest samples, but in heavy noise it bends the
# moments by more than sampling does, and then gentler shrinking fits better.
SHRINKAGES = (0.1, 1.0, 30.0)
# The largest eigenvalue of a Gaussian's K stays below this multiple of the resolution.
_SIGNIFICANT = 1.5
# Beyond this many samples that stops improving, since the shrinking is set from the pilot alone.
_USEFUL_SAMPLES = 100_000
# Sampling noise keeps recovery well below this many atoms to a dimension.
_MAX_OVERCOMPLETENESS = 10
# Rare events must be this many to a dimension before they can be the signal.
_EVENTS_PER_DIMENSION = 10
# Below this quantile of energy, samples hold none of those events.
_QUIET_QUANTILE = 0.9
_SLOW_DIMENSION = 70
# Closeness to the subspace: true atoms come near 1, and junk near ½.
_POOR_QUALITY = 0.85
# Steps of subspace iteration, from the leading subspace of all the samples to that of a half.
_HALF_STEPS = 2


@dataclass(frozen=True, eq=False)
class DenseCumulant:
    """A flattened cumulant K as an operator, held as its eigenpairs. The halves have K ± `spread`."""

    eigenspace: Subspace
    spread: Floats

    @property
    def spectrum(self) -> Array:
        return self.eigenspace.weights

    def leading(self, rank: int) -> Subspace:
        return self.eigenspace.truncated(rank)

    def contract(self, lifts: Array, half: int = 0) -> Array:
        """K times the columns `lifts`, or the K of the half +1 or −1."""
        basis = self.eigenspace.basis
        whole = basis @ (self.spectrum[:, None] * (basis.T @ lifts))
        product: Array = whole + half * (self.spread @ lifts.astype(self.spread.dtype))
        return product


@dataclass(frozen=True, eq=False)
class WhitenedCumulant:
    """The fourth moments of standardised samples z, which are symmetric and have covariance I.

    They act as the flattening K = mean φ(z)φ(z)ᵀ − θ(2I + eeᵀ), where e stands for the identity matrix.
    θ = 1 would give the fourth cumulant; here θ is `gaussian_level`, chosen to leave K of low rank,
    which also suits shrunken samples and codes of fixed sparsity. `spectrum` is its eigenvalues by
    decreasing size, and `subspace` is its leading eigenspace, with a dimension for each atom.
    """

    standardization: Standardization
    rewhitener: Array
    n_samples: int
    gaussian_level: float
    operator: DenseCumulant
    n_components: int

    @property
    def spectrum(self) -> Array:
        return self.operator.spectrum

    @cached_property
    def subspace(self) -> Subspace:
        return self.operator.leading(self.n_components)

    def with_rank(self, n_components: int) -> "WhitenedCumulant":
        return replace(self, n_components=n_components)

    @property
    def dimension(self) -> int:
        return self.standardization.dimension

    @property
    def moments(self) -> Array:
        """mean φ(z)φ(z)ᵀ."""
        return _add_gaussian(
            self.operator.contract(np.eye(len(self.spectrum))), self.gaussian_level, self.dimension
        )

    @property
    def sampling_noise(self) -> float:
        """About the largest eigenvalue that sampling alone would give K: the Marchenko–Pastur edge."""
        size = len(self.spectrum)
        mean_eigenvalue = self.spectrum.mean() + self.gaussian_level * (2 + self.dimension / size)
        ratio = size / self.n_samples
        return float(mean_eigenvalue * (2 * math.sqrt(ratio) + ratio))

    @property
    def resolution(self) -> float:
        """About the largest eigenvalue that Gaussian samples would give K."""
        return self.sampling_noise * math.sqrt(max(1.0, self.n_samples / _USEFUL_SAMPLES))

    @property
    def contrast(self) -> float:
        """K's largest eigenvalue as a multiple of the resolution."""
        return float(abs(self.spectrum[0]) / self.resolution)

    @property
    def is_featureless(self) -> bool:
        """Whether Gaussian samples could have given K."""
        return self.contrast < _SIGNIFICANT

    def misfits(self, directions: Array) -> Array:
        """How far the lifts of these unit rows lie from the subspace, relative to a random lift."""
        size = len(self.spectrum)
        return (1 - self.subspace.closeness(directions)) * size / max(size - self.n_components, 1)

    def pull(self, atoms: Array) -> float:
        """The furthest, in 1 − Cor, that any of these atoms is from the peak above it."""
        peaks = self.to_atoms(self.subspace.ascend(self.to_directions(atoms), steps=20, tolerance=1e-6))
        return float(np.max(1 - np.sum(peaks * atoms, axis=1) ** 2))

    def errors(self, directions: Array) -> Array:
        """How far, in 1 − Cor of their atoms, these peaks move when only half of the samples are used."""
        moves = []
        for half in (1, -1):
            basis = self.subspace.basis
            for _ in range(_HALF_STEPS):
                basis = np.linalg.qr(self.operator.contract(basis, half))[0]
            peaks = Subspace(basis, self.subspace.weights).ascend(directions, steps=20, tolerance=1e-6)
            moves.append(1 - np.sum(self.to_atoms(peaks) * self.to_atoms(directions), axis=1) ** 2)
        greatest: Array = np.max(moves, axis=0, initial=0.0)
        return greatest

    def quality(self, atoms: Array) -> Array:
        """The closeness to the subspace of atoms in the user's coordinates."""
        return np.minimum(self.subspace.closeness(self.to_directions(atoms)), 1.0)

    def to_atoms(self, directions: Array) -> Array:
        """Unit atoms in the user's coordinates, from rows in those of z."""
        return unit_rows(np.linalg.solve(self.rewhitener, directions.T).T @ self.standardization.colorer)

    def to_directions(self, atoms: Array) -> Array:
        """The inverse of `to_atoms`."""
        return unit_rows(unit_rows(atoms @ self.standardization.whitener) @ self.rewhitener)


def fits_well(quality: Array) -> bool:
    return bool(quality.min(initial=1.0) >= _POOR_QUALITY)


def _add_gaussian(flattening: Array, level: float, dimension: int) -> Array:
    """Add level·(2I + eeᵀ) in place."""
    squares = np.flatnonzero(from_matrices(np.eye(dimension)))
    flattening[np.diag_indices_from(flattening)] += 2 * level
    flattening[np.ix_(squares, squares)] += level
    return flattening


def check_identifiable(n_components: int | None, n_features: int, what: str) -> None:
    """Refuse more atoms than fourth moments can identify."""
    if n_components is not None and n_components > identifiable_rank(n_features):
        raise ValueError(
            f"Fourth moments identify at most {identifiable_rank(n_features)} atoms in {n_features} {what}, "
            f"and {n_components} were asked for. Ask for fewer atoms, or leave their number to be estimated."
        )


def _halves(standardization: Standardization, n_samples: int, block: Array, first_row: int) -> list[Array]:
    second = halves_of(first_row + np.arange(len(block)), n_samples)
    return [standardization(block[~second], first_row), standardization(block[second], first_row)]


def _fourth_sum(rewhitener: Array, rows: Array) -> Array:
    # These rows are bounded, so single precision loses nothing that sampling has not lost already.
    return lifted_gram((rows @ rewhitener).astype(np.float32))


def _gaussian_level(moments: Array, n_components: int | None, shrinkage: float) -> float:
    """θ. All eigenvalues of the moments but about one for each atom gather at 2θ."""
    values = np.linalg.eigvalsh(moments)
    if len(values) <= 3:
        # In the plane nothing gathers, and sparse codes along the axes look like flat ones along
        # the diagonals. Take the eigenvalue nearest to what a shrunken Gaussian would give.
        energies = -np.log(np.linspace(0, 1, 1001)[1:])
        shrunken = energies / (energies + shrinkage * energy_scale(energies).typical)
        expected = np.mean(shrunken**2) / np.mean(shrunken) ** 2
        return float(min(values[:2], key=lambda value: abs(value - expected))) / 2
    size = len(values) - n_components if n_components else max(2, len(values) // 3)
    widths = values[size - 1 :] - values[: len(values) - size + 1]
    start = int(widths.argmin())
    return float(np.median(values[start : start + size])) / 2


def largest_count(dimension: int) -> int:
    """The most atoms that are looked for when their number is not given."""
    return min(identifiable_rank(dimension), _MAX_OVERCOMPLETENESS * dimension)


def _decompose(
    samples: Samples, standardization: Standardization, n_components: int | None, shrinkage: float
) -> WhitenedCumulant:
    dimension = standardization.dimension
    deal = partial(_halves, standardization, samples.n_samples)
    second = sum_moments(samples, deal, [outer_sum], "Second moments")
    rewhitener, _ = whitening_pair(second.means()[0])
    fourth = sum_moments(samples, deal, [partial(_fourth_sum, rewhitener)], "Fourth moments")
    (moments,), (spread,) = fourth.means(), fourth.means(np.array([1, 0]))
    del fourth
    spread -= moments
    first_half = rewhitener @ second.means(np.array([1, 0]))[0] @ rewhitener

    # An eigendecomposition cannot report as it goes, so a long one is announced beforehand.
    verbose = True if samples.verbose is None and dimension > _SLOW_DIMENSION else samples.verbose
    with progress_bar("Eigenvalues", 2, "matrices", verbose) as bar:
        level = _gaussian_level(moments, n_components, shrinkage)
        bar.update()
        spread -= level * gaussian_flattening(first_half)
        spread = _add_gaussian(spread, level, dimension).astype(np.float32)
        operator = DenseCumulant(
            Subspace.leading(_add_gaussian(moments, -level, dimension), len(moments)), spread
        )
    rank = n_components or largest_count(dimension)
    return WhitenedCumulant(standardization, rewhitener, samples.n_samples, level, operator, rank)


def _contrast(rows: Array) -> float:
    """The contrast of these rows' own cumulant, or 0 if they are all alike."""
    if not np.ptp(rows, axis=0).any():
        return 0.0
    plain = standardize(rows, len(rows), principal_axes(rows), SHRINKAGES[0])
    return _decompose(Samples(rows, verbose=False), plain, None, SHRINKAGES[0]).contrast


def _standardize(samples: Samples, axes: Standardization, shrinkage: float) -> Standardization:
    """Treat the largest samples as outliers, unless they are many and all the others are mere noise."""
    pilot = samples.pilot
    robust = standardize(pilot, samples.n_samples, axes, shrinkage)
    whitened = robust.whiten(pilot)
    energies = squared_norms(whitened)
    wild = energies > energy_scale(energies).wild
    if wild.sum() < _EVENTS_PER_DIMENSION * robust.dimension or robust.dimension == 1:
        return robust
    quiet = _contrast(whitened[energies <= np.quantile(energies, _QUIET_QUANTILE)])
    if quiet > _SIGNIFICANT or quiet > _contrast(whitened[wild]):
        return robust
    trusted = 1 - (1 - TRUSTED_QUANTILE) * wild.mean()
    return standardize(pilot, samples.n_samples, replace(axes, trusted=trusted), shrinkage)


class Cumulants:
    """The whitened cumulant of the samples in the directions of `axes`, taken once for each shrinkage.

    The number of atoms, if it is known, sharpens the Gaussian level.
    """

    def __init__(self, samples: Samples, axes: Standardization, n_components: int | None) -> None:
        self._samples, self.axes, self._n_components = samples, axes, n_components
        self._taken: dict[float, WhitenedCumulant] = {}

    def at(self, shrinkage: float) -> WhitenedCumulant:
        if shrinkage not in self._taken:
            standardization = _standardize(self._samples, self.axes, shrinkage)
            self._taken[shrinkage] = _decompose(self._samples, standardization, self._n_components, shrinkage)
        return self._taken[shrinkage]
