"""From samples to the subspace that their lifted atoms span: the part that every moment method shares."""

import math
from dataclasses import dataclass
from functools import partial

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
from sosproofs.learning.samples import Samples, halves_of, progress_bar
from sosproofs.tensors.lifting import (
    MAX_DIMENSION,
    Array,
    from_matrices,
    identifiable_rank,
    lifted_gram,
    squared_norms,
    unit_rows,
)
from sosproofs.tensors.subspace import Subspace, find_components

# Tried in order. Hard shrinking needs the fewest samples, but in heavy noise it bends the
# moments by more than sampling does, and then gentler shrinking fits better.
SHRINKAGES = (0.1, 1.0, 30.0)
# With a drop this large after the last atom's eigenvalue, nothing is left to gain.
_CLEAN_GAP = 5.0
# Above this median misfit the model is wrong, however gently the samples are shrunk.
_HOPELESS_MISFIT = 0.3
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


@dataclass(frozen=True, eq=False)
class WhitenedCumulant:
    """The fourth moments of standardised samples z, which are symmetric and have covariance I.

    `cumulant` is the flattening K = mean φ(z)φ(z)ᵀ − θ(2I + eeᵀ), where e stands for the
    identity matrix. θ = 1 would give the fourth cumulant; here θ is `gaussian_level`, chosen
    to leave K of low rank, which also suits shrunken samples and codes of fixed sparsity.
    `spectrum` is its eigenvalues by decreasing size, and `subspace` its leading eigenspace.
    """

    standardization: Standardization
    rewhitener: Array
    n_samples: int
    gaussian_level: float
    cumulant: Array
    spectrum: Array
    subspace: Subspace

    @property
    def dimension(self) -> int:
        return self.standardization.dimension

    @property
    def n_components(self) -> int:
        return self.subspace.rank

    @property
    def moments(self) -> Array:
        """mean φ(z)φ(z)ᵀ."""
        return _add_gaussian(self.cumulant.copy(), self.gaussian_level, self.dimension)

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
    def is_featureless(self) -> bool:
        """Whether Gaussian samples could have given K."""
        return bool(abs(self.spectrum[0]) < _SIGNIFICANT * self.resolution)

    @property
    def unexplained(self) -> float:
        """The size of the largest eigenvalue that the subspace leaves out."""
        return float(np.abs(self.spectrum[self.n_components :]).max(initial=0.0))

    @property
    def gap(self) -> float:
        """The factor by which the eigenvalues drop after the last atom's."""
        return (
            abs(float(self.spectrum[self.n_components - 1])) / self.unexplained
            if self.unexplained
            else math.inf
        )

    def standardized(self, rows: Array, first_row: int = 0) -> Array:
        """The vectors z of a block of samples. Skewed samples give differences, several to a row."""
        return self.standardization(rows, first_row) @ self.rewhitener

    def to_atoms(self, directions: Array) -> Array:
        """Unit atoms in the user's coordinates, from rows in those of z."""
        return unit_rows(np.linalg.solve(self.rewhitener, directions.T).T @ self.standardization.colorer)

    def to_directions(self, atoms: Array) -> Array:
        """The inverse of `to_atoms`."""
        return unit_rows(unit_rows(atoms @ self.standardization.whitener) @ self.rewhitener)


def _add_gaussian(flattening: Array, level: float, dimension: int) -> Array:
    """Add level·(2I + eeᵀ) in place."""
    squares = np.flatnonzero(from_matrices(np.eye(dimension)))
    flattening[np.diag_indices_from(flattening)] += 2 * level
    flattening[np.ix_(squares, squares)] += level
    return flattening


def check_size(n_components: int | None, n_features: int, what: str = "features") -> None:
    """Refuse what fourth moments cannot identify, or memory cannot hold."""
    dimension = min(n_features, n_components or n_features)
    if dimension > MAX_DIMENSION:
        raise ValueError(
            f"Fourth moments in {dimension:,} dimensions would take {2e-9 * dimension**4:,.1f} GB a copy; "
            f"the limit is {MAX_DIMENSION} dimensions. Ask for at most {MAX_DIMENSION} atoms, or reduce the "
            "number of features first, with PCA or smaller patches."
        )
    if n_components is not None and n_components > identifiable_rank(n_features):
        raise ValueError(
            f"Fourth moments identify at most {identifiable_rank(n_features)} atoms in {n_features} {what}, "
            f"and {n_components} were asked for. Ask for fewer atoms, or give samples that span more."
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
    (moments,) = fourth.means()

    # An eigendecomposition cannot report as it goes, so a long one is announced beforehand.
    verbose = True if samples.verbose is None and dimension > _SLOW_DIMENSION else samples.verbose
    with progress_bar("Eigenvalues", 2, "matrices", verbose) as bar:
        level = _gaussian_level(moments, n_components, shrinkage)
        bar.update()
        cumulant = _add_gaussian(moments, -level, dimension)
        whole = Subspace.leading(cumulant, len(cumulant))
    subspace = whole.truncated(n_components or largest_count(dimension))
    return WhitenedCumulant(
        standardization, rewhitener, samples.n_samples, level, cumulant, whole.weights, subspace
    )


def _standardize(samples: Samples, n_components: int | None, shrinkage: float) -> Standardization:
    """Treat the largest samples as outliers, unless they are many and all the others are mere noise."""
    pilot, max_dimension = samples.pilot, n_components or samples.n_features
    robust = standardize(pilot, samples.n_samples, max_dimension, shrinkage)
    energies = squared_norms(robust.whiten(pilot))
    wild = np.count_nonzero(energies > energy_scale(energies).wild)
    if wild < _EVENTS_PER_DIMENSION * robust.dimension or robust.dimension == 1:
        return robust
    quiet = Samples(robust.whiten(pilot)[energies <= np.quantile(energies, _QUIET_QUANTILE)], verbose=False)
    if np.ptp(quiet.pilot, axis=0).any():
        plain = standardize(quiet.pilot, quiet.n_samples, robust.dimension, SHRINKAGES[0])
        if not _decompose(quiet, plain, None, SHRINKAGES[0]).is_featureless:
            return robust
    trusted = 1 - (1 - TRUSTED_QUANTILE) * wild / len(pilot)
    return standardize(pilot, samples.n_samples, max_dimension, shrinkage, trusted)


def measure(samples: Samples, n_components: int | None, shrinkage: float) -> WhitenedCumulant:
    """The front end at one shrinkage. Without a count, its subspace is as large as any could be."""
    standardization = _standardize(samples, n_components, shrinkage)
    what = "independent directions (all that these samples span)"
    check_size(n_components, standardization.dimension, what)
    return _decompose(samples, standardization, n_components, shrinkage)


def misfits(subspace: Subspace) -> Array:
    """How far from the subspace its peaks lie, relative to how far a random lift would."""
    peaks = find_components(subspace, np.random.default_rng(0))
    room = max(1 - subspace.rank / len(subspace.basis), 1 / len(subspace.basis))
    return (1 - subspace.closeness(peaks)) / room


def whitened_cumulant(samples: Samples, n_components: int | None) -> WhitenedCumulant:
    """Standardise the samples and take their moments. With no count, allow one atom to a dimension."""
    check_size(n_components, samples.n_features)
    if n_components is None:
        n_components = principal_axes(samples.pilot, samples.n_features).dimension
    front = measure(samples, n_components, SHRINKAGES[0])
    ours = None
    for shrinkage in SHRINKAGES[1:]:
        if front.unexplained <= front.sampling_noise or front.gap >= _CLEAN_GAP:
            break
        ours = misfits(front.subspace) if ours is None else ours
        if np.median(ours) > _HOPELESS_MISFIT:
            break
        gentler = measure(samples, n_components, shrinkage)
        if (theirs := misfits(gentler.subspace)).mean() >= ours.mean():
            break
        front, ours = gentler, theirs
    return front
