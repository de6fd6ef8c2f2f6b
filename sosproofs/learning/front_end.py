"""From samples to the subspace that their lifted atoms span: the part that every moment method shares."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sosproofs.learning.samples import Samples
from sosproofs.learning.standardization import SOFTNESS, Standardization, standardize, whitening_pair
from sosproofs.tensors.ascent import Subspace
from sosproofs.tensors.lifting import (
    MAX_DIMENSION,
    Array,
    from_matrices,
    identifiable_rank,
    lifted_gram,
    unit_rows,
)


@dataclass(frozen=True, eq=False)
class FrontEnd:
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
    if min(n_features, n_components or n_features) > MAX_DIMENSION:
        gigabytes = 2e-9 * min(n_features, n_components or n_features) ** 4
        raise ValueError(
            f"The fourth moments of {n_features} {what} would take {gigabytes:,.1f} GB a copy; the limit is "
            f"{MAX_DIMENSION} dimensions. Ask for at most {MAX_DIMENSION} atoms, or reduce the dimension "
            "first, with PCA or smaller patches."
        )
    if n_components is not None and n_components > identifiable_rank(n_features):
        raise ValueError(
            f"Fourth moments identify at most {identifiable_rank(n_features)} atoms in {n_features} {what}, "
            f"and {n_components} were asked for. Ask for fewer atoms, or measure more features."
        )


def _second_moments(standardization: Standardization, block: Array, first_row: int) -> Array:
    rows = standardization(block, first_row)
    return rows.T @ rows


def _fourth_moments(
    standardization: Standardization, rewhitener: Array, block: Array, first_row: int
) -> Array:
    # These rows are bounded, so single precision loses nothing that sampling has not lost already.
    return lifted_gram((standardization(block, first_row) @ rewhitener).astype(np.float32))


def _gaussian_level(moments: Array, n_components: int | None) -> float:
    """θ. All eigenvalues of the moments but about one for each atom gather at 2θ."""
    values = np.linalg.eigvalsh(moments)
    size = max(1, len(values) - n_components if n_components else (len(values) + 1) // 2)
    widths = values[size - 1 :] - values[: len(values) - size + 1]
    start = int(widths.argmin())
    return float(np.median(values[start : start + size])) / 2


def spectral_gap(spectrum: Array, dimension: int) -> tuple[int, float]:
    """The count after which the eigenvalues drop by the largest factor, and that factor."""
    sizes = np.abs(spectrum[: identifiable_rank(dimension) + 1])
    if len(sizes) < 2:
        return 1, 1.0
    ratios = sizes[:-1] / np.maximum(sizes[1:], np.finfo(np.float32).eps * max(sizes[0], 1.0))
    return int(ratios.argmax()) + 1, float(ratios.max())


def build_front_end(samples: Samples, n_components: int | None, softness: float = SOFTNESS) -> FrontEnd:
    """Standardise the samples and take their moments. Without `n_components`, the spectrum gives the count."""
    check_size(n_components, samples.n_features)
    standardization = standardize(
        samples.pilot, samples.n_samples, n_components or samples.n_features, softness
    )
    dimension = standardization.dimension
    check_size(n_components, dimension, "independent directions, which is all that these samples span")

    count = samples.n_samples * max(1, standardization.pairings)
    covariance = samples.sum(partial(_second_moments, standardization), "Second moments") / count
    rewhitener, _ = whitening_pair(covariance)
    moments = samples.sum(partial(_fourth_moments, standardization, rewhitener), "Fourth moments")
    moments /= count

    level = _gaussian_level(moments, n_components)
    cumulant = _add_gaussian(moments, -level, dimension)
    whole = Subspace.leading(cumulant, len(cumulant))
    rank = n_components or spectral_gap(whole.weights, dimension)[0]
    subspace = Subspace(whole.basis[:, :rank].copy(), whole.weights[:rank])
    return FrontEnd(standardization, rewhitener, samples.n_samples, level, cumulant, whole.weights, subspace)
