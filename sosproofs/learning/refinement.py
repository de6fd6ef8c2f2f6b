"""Sharpening atoms by sparse coding, without being told the sparsity or the noise.

Each sample is described in whichever way is shortest: as k atoms plus noise, for the best k
along its greedy path, or as a dense Gaussian vector. The noise variance is the one that makes
the descriptions shortest. Samples on which the pursuit lost its way come out dense, and are
left out of the least-squares update, which is what lets it work with many nonzeros.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from sosproofs.learning.moments.standardization import Standardization, energy_scale
from sosproofs.learning.pursuit import batches, matching_pursuit, pursue
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

MAX_ROUNDS = 12
_HELD_OUT = 400
_MIN_HELD_OUT = 10
# Where codes are found reliably these are enough, until a last round on all the rows.
_ROWS_PER_ATOM = 100
_MIN_ROWS = 2000
# Candidate noise variances, relative to the variance of the samples.
_NOISE_GRID = np.geomspace(1e-8, 1, 17)
# If less noise were assumed while learning, small extra coefficients would absorb the atoms' errors.
_NOISE_FLOOR = 5e-3
# Samples below this share of the typical energy hold no atom, so say nothing of the atoms' errors.
_FAINT = 0.05
# Nats saved per dimension, above which the codes are found reliably. Below it, the bias
# from wrong supports outweighs the sampling error of good moments.
_RELIABLE_GAIN = 0.1
# Standard errors by which held-out descriptions must shorten.
_EVIDENCE = 1.0
# Rounds stop when no atom moves by more than this, in 1 − Cor.
_SETTLED = 3e-4
# The offset creeps, since codes absorb part of its error, so its steps count for more.
_OFFSET_LAG = 5
# The share of samples whose whole support the pursuit is run long enough to reach.
_COVERAGE = 0.98
# Keeps an atom that no sample uses where it is.
_RIDGE = 1e-4
# The residual energy allowed in coding, as a multiple of what noise alone leaves on average.
_NOISE_MARGIN = 1.3


@dataclass(frozen=True, eq=False)
class Coder:
    """Sparse coding that stops once `residual @ metric` has energy `tolerance`."""

    metric: Array
    tolerance: float

    def encode(self, rows: Array, atoms: Array) -> Array:
        images = atoms @ self.metric
        units = unit_rows(images)
        codes = matching_pursuit(rows @ self.metric, units, len(atoms), self.tolerance)
        scaled: Array = codes / np.einsum("ij,ij->i", images, units)
        return scaled


@dataclass(frozen=True, eq=False)
class SparseModel:
    """Unit atoms and an offset in the user's coordinates, with the coder that suits them."""

    atoms: Array
    offset: Array
    coder: Coder
    refined: bool


class _Descriptions:
    """The length in nats, up to a constant, of each way to describe each sample along its path."""

    def __init__(self, residuals: Array, dimension: int, n_atoms: int, selective: bool) -> None:
        used = np.arange(residuals.shape[1])
        energy = residuals[:, :1]
        supports = gammaln(n_atoms + 1) - gammaln(used + 1) - gammaln(n_atoms - used + 1)
        coefficients = (
            used / 2 * np.log((energy - residuals + _FAINT * used + (used == 0)) / np.maximum(used, 1))
        )
        self.residuals = residuals
        self.spare = dimension - used
        self.fixed = supports + math.log(dimension) + coefficients - self.spare / 2
        self.dense: Array = dimension / 2 * np.log(energy[:, 0] / dimension + _FAINT)
        self.alternative = self.dense if selective else np.inf

    def sparse(self, noise: float) -> Array:
        lengths: Array = self.fixed + self.spare / 2 * math.log(noise) + self.residuals / (2 * noise)
        return lengths

    def shortest(self, noise: float) -> Array:
        lengths: Array = np.minimum(self.sparse(noise).min(axis=1), self.alternative)
        return lengths

    def best_noise(self) -> float:
        """The variance that makes the descriptions shortest: first to a factor of √10, then more finely."""

        def best(levels: Array) -> float:
            return float(min(levels, key=lambda level: self.shortest(level).sum()))

        return best(best(_NOISE_GRID) * 10 ** (np.arange(-2, 3) / 6))

    def sparsity(self, noise: float) -> NDArray[np.intp]:
        """The best number of atoms for each sample, or −1 where it is dense."""
        sparse = self.sparse(noise)
        return np.where(sparse.min(axis=1) < self.alternative, sparse.argmin(axis=1), -1)


@dataclass(frozen=True, eq=False)
class _Score:
    """How a fit does on held-out samples. `gain` is the nats saved per dimension by coding sparsely."""

    lengths: Array
    gain: float
    noise: float
    steps: int

    def beats(self, other: "_Score") -> bool:
        savings = other.lengths - self.lengths
        return bool(savings.mean() > _EVIDENCE * savings.std() / math.sqrt(len(savings)))


@dataclass(frozen=True, eq=False)
class _Fit:
    """Atoms and offset in the coordinates `whitened @ geometry`, where the noise is taken to be white.

    Unless it is `selective`, no sample may be described as dense.
    """

    geometry: Array
    atoms: Array
    offset: Array
    selective: bool = True

    def score(self, whitened: Array, steps: int | None = None) -> _Score:
        """The score on paths of at most `steps` atoms, or else of as many as could be of use."""
        rows = whitened @ self.geometry - self.offset
        n_atoms, dimension = self.atoms.shape
        longest = min(n_atoms, dimension - 1)
        residuals = pursue(rows, self.atoms, min(steps or longest, longest)).residuals
        telling = squared_norms(whitened - np.linalg.solve(self.geometry.T, self.offset)) > _FAINT * dimension
        strong = _Descriptions(
            residuals[telling] if telling.any() else residuals, dimension, n_atoms, self.selective
        )
        noise = strong.best_noise()
        working = max(noise, _NOISE_FLOOR)
        sparsity = strong.sparsity(working)
        reach = int(np.quantile(sparsity[sparsity >= 0], _COVERAGE)) + 1 if sparsity.max() >= 0 else 0
        return _Score(
            lengths=_Descriptions(residuals, dimension, n_atoms, self.selective).shortest(working),
            gain=float(np.mean(strong.dense - strong.shortest(noise))) / dimension,
            noise=noise,
            steps=min(reach, longest),
        )

    def improved(self, whitened: Array, score: _Score) -> "_Fit":
        """One round: code the samples, then fit atoms and offset to the sparse ones by least squares."""
        n_atoms, dimension = self.atoms.shape
        gram, pull = np.zeros((n_atoms + 1, n_atoms + 1)), np.zeros((n_atoms + 1, dimension))
        rows = (whitened @ self.geometry - self.offset).astype(np.float32)
        for batch in batches(rows, score.steps * dimension):
            path = pursue(batch, self.atoms, score.steps)
            sparsity = _Descriptions(path.residuals, dimension, n_atoms, self.selective).sparsity(
                max(score.noise, _NOISE_FLOOR)
            )
            codes = path.codes(np.maximum(sparsity, 0), n_atoms)
            design = np.column_stack([codes, sparsity >= 0])
            gram += design.T @ design
            pull += design.T @ (batch - codes @ self.atoms)
        change = np.linalg.solve(gram + _RIDGE * max(np.diag(gram).mean(), 1) * np.eye(len(gram)), pull)
        return replace(self, atoms=unit_rows(self.atoms + change[:-1]), offset=self.offset + change[-1])


def _starting_fits(atoms: Array, standardization: Standardization, unit: float) -> list[_Fit]:
    """The atoms with noise white after whitening, or in the user's own coordinates (the last)."""
    axes, strengths, _ = np.linalg.svd(standardization.colorer, full_matrices=False)
    strengths = np.maximum(strengths / strengths[0], np.finfo(float).eps)
    # With determinant ±1, descriptions in either geometry are comparable.
    geometries = [np.eye(len(axes)), axes * strengths / np.exp(np.log(strengths).mean())]
    offsets = [np.zeros(len(axes))]
    if standardization.pairings:
        # Nonnegative codes are sparse about the origin, not about their centre.
        offsets.insert(0, standardization.whiten(np.zeros_like(standardization.center)) / unit)
    directions = unit_rows(atoms @ standardization.whitener)
    return [
        _Fit(geometry, unit_rows(directions @ geometry), offset @ geometry)
        for geometry in geometries
        for offset in offsets
    ]


def _enough_rows(fit: _Fit) -> int:
    return max(_ROWS_PER_ATOM * len(fit.atoms), _MIN_ROWS)


def _descend(
    fit: _Fit, score: _Score, rows: Array, held_out: int, advance: Callable[[int], object]
) -> tuple[_Fit, _Score]:
    """Rounds of improvement, until the atoms settle."""
    training = rows[held_out:][: _enough_rows(fit) if fit.selective else None]
    for _ in range(MAX_ROUNDS):
        previous, fit = fit, fit.improved(training, score)
        score = fit.score(rows[:held_out], score.steps + 1)
        advance(1)
        turns = 1 - np.einsum("ij,ij->i", fit.atoms, previous.atoms) ** 2
        if max(turns.max(), np.mean((fit.offset - previous.offset) ** 2) * _OFFSET_LAG) < _SETTLED:
            break
    return fit, score


def sparse_model(
    atoms: Array,
    pilot: Array,
    standardization: Standardization,
    *,
    refine: bool,
    moments_trusted: bool,
    advance: Callable[[int], object],
) -> SparseModel:
    """Find how sparse and how noisy the samples are over `atoms`, and refine the atoms if that helps.

    Refined atoms are kept if they describe held-out samples more briefly and, when the
    moments can be trusted, only if the codes are found reliably as well.
    """
    dimension = standardization.dimension
    whitened = standardization.whiten(pilot)
    energies = squared_norms(whitened)
    typical, wild = energy_scale(energies, standardization.trusted)
    unit = math.sqrt(typical / dimension)
    rows = whitened[energies < wild] / unit
    held_out = min(_HELD_OUT, len(rows) // 5)
    if held_out < _MIN_HELD_OUT:
        return SparseModel(atoms, standardization.center, Coder(standardization.whitener, 0.0), refined=False)

    starts = _starting_fits(atoms, standardization, unit)
    scored = [(fit, fit.score(rows[:held_out])) for fit in starts]
    fit, score = min(scored, key=lambda pair: pair[1].lengths.mean())
    refined = False
    if not moments_trusted and score.gain < _RELIABLE_GAIN:
        # There are no true atoms to converge on, as in photographs. What is left to want is
        # atoms that code every sample well, in the user's own coordinates.
        fit = replace(starts[-1], selective=False)
        score = fit.score(rows[:held_out])
    if refine and score.steps:
        candidate, outcome = _descend(fit, score, rows, held_out, advance)
        refined = outcome.beats(score) and (outcome.gain > _RELIABLE_GAIN or not moments_trusted)
        if refined:
            # Without noise to average away, more rows would add nothing.
            fit = candidate.improved(
                rows if outcome.noise > _NOISE_FLOOR else rows[: _enough_rows(fit)], outcome
            )
            score = fit.score(rows[:held_out], outcome.steps + 1)

    to_features = np.linalg.solve(fit.geometry, standardization.colorer)
    tolerance = _NOISE_MARGIN * dimension * score.noise if score.gain > _RELIABLE_GAIN else 0.0
    return SparseModel(
        atoms=unit_rows(fit.atoms @ to_features) if refined else atoms,
        offset=standardization.center + unit * fit.offset @ to_features,
        coder=Coder(standardization.whitener @ fit.geometry / unit, tolerance),
        refined=refined,
    )
