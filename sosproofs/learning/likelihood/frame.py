"""The whitened rows on which models are fitted and compared, and the terms of the comparison."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sosproofs.learning.moments.standardization import Standardization, energy_scale, whitening_pair
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

# The variance of the noise added to whitened rows, so that noiseless samples have a density.
DITHER = 1e-3
# Longer rows are shortened to this energy for each dimension, which single precision can still code.
_LONGEST = 1e4
# An atom must explain this many outliers.
FEWEST_EVENTS = 6
# Rows that are held out. Four times as many are for training.
_HELD_OUT = 1000
# In this many dimensions or fewer, a second start and all the rows cost little.
_FEW_DIMENSIONS = 16
_ROUNDING = 1e-9
# An atom in general position seldom has this Cor with a single feature.
_FEATURE = 0.98
# The background is a mixture of spherical Gaussians with these variances.
_VARIANCES = np.geomspace(0.25, 16384, 17)
_SHARES = _VARIANCES**-0.5 / np.sum(_VARIANCES**-0.5)


def belonging(weights: Array) -> NDArray[np.bool_]:
    """Which rows are more likely a model's than the background's; at least the likelier half."""
    marked: NDArray[np.bool_] = weights >= min(0.5, np.median(weights))
    return marked


def along_an_atom(remainders: Array, ordinary: float) -> NDArray[np.bool_]:
    """For each row of the energies that an atom leaves in outliers, which of those outliers are its own.

    They are left an `ordinary` energy. Scattered outliers also come so near, but far more of those come
    within three times that distance.
    """
    near = remainders <= ordinary
    counts, wider = (marks.sum(axis=-1, keepdims=True) for marks in (near, remainders <= 9 * ordinary))
    marked: NDArray[np.bool_] = near & (counts >= FEWEST_EVENTS) & (counts > 2 * (wider - counts))
    return marked


def grid_blur(pilot: Array) -> Array:
    """The deviation of noise that hides a grid of values: half of each feature's least step."""
    steps = np.diff(np.sort(pilot, axis=0), axis=0)
    least = steps.min(axis=0, where=steps > 0, initial=np.inf)
    return np.where(np.isfinite(least), least / 2, 0)


@dataclass(frozen=True, eq=False)
class Rows:
    """Whitened samples, with the log density of each under the background.

    Both models share the background, which takes the samples that they cannot describe.
    """

    values: Array
    background: Array

    @classmethod
    def of(cls, values: Array) -> "Rows":
        energies, size = squared_norms(values), values.shape[1]
        constants = np.log(_SHARES) - size / 2 * np.log(2 * math.pi * _VARIANCES)
        terms = (constants[:, None] - energies / (2 * _VARIANCES[:, None])).astype(np.float32)
        terms -= (top := terms.max(axis=0))
        return cls(values, (top + np.log(np.exp(np.maximum(terms, -50)).sum(axis=0))).astype(float))

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, which: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Rows":
        return Rows(self.values[which], self.background[which])

    @property
    def dimension(self) -> int:
        return int(self.values.shape[1])

    @property
    def are_shortened(self) -> NDArray[np.bool_]:
        return squared_norms(self.values) > 0.99 * _LONGEST * self.dimension

    @property
    def price(self) -> float:
        """The nats that an atom must save on these rows: its entries, and a few numbers for its code."""
        return (self.dimension / 2 + 2) * math.log(len(self))

    def mixed(self, own: Array, strays: float) -> tuple[Array, Array]:
        """Log densities once a share `strays` is background, and each row's chance of being the model's."""
        ours = own + math.log1p(-strays)
        total = np.logaddexp(ours, self.background + math.log(strays))
        return total, np.exp(np.maximum(ours - total, -20))


@dataclass(frozen=True, eq=False)
class Frame:
    """Shuffled samples as (y − center) @ whitener, which `colorer` undoes.

    `exact` is the rows before dither. `tame` marks those that are not outliers, and `second` those of
    the second half. `outside` is the share of the variance in directions that were left out.
    """

    center: Array
    whitener: Array
    colorer: Array
    rows: Rows
    exact: Array
    tame: NDArray[np.bool_]
    second: NDArray[np.bool_]
    outside: float
    n_held_out: int = _HELD_OUT

    @classmethod
    def of(cls, pilot: Array, second: NDArray[np.bool_], axes: Standardization) -> "Frame":
        """The frame of the rows `pilot`, in the directions that `axes` keeps."""
        rows, center, whitener, colorer = axes.whiten(pilot), axes.center, axes.whitener, axes.colorer
        for _ in range(2):
            energies = squared_norms(rows)
            tame = energies <= energy_scale(energies, axes.trusted).wild
            # Directions that only outliers take keep a little of their scale.
            covariance = rows[tame].T @ rows[tame] / np.count_nonzero(tame)
            inverse_root, root = whitening_pair(
                covariance + 1e-6 * np.trace(covariance) * np.eye(len(covariance))
            )
            rows, whitener, colorer = rows @ inverse_root, whitener @ inverse_root, root @ colorer
        longest = _LONGEST * axes.dimension
        rows *= np.sqrt(longest / np.maximum(squared_norms(rows), longest))[:, None]
        dither = math.sqrt(DITHER) * np.random.default_rng(0).standard_normal(rows.shape, np.float32)

        some = (pilot[:_HELD_OUT][tame[:_HELD_OUT]] - center) / np.abs(colorer).max()
        outside = np.sum((some - some @ whitener @ colorer) ** 2) / max(np.sum(some**2), 1e-300)
        frame = cls(center, whitener, colorer, Rows.of(rows + dither), rows, tame, second, float(outside))
        return frame if tame.all() else replace(frame, rows=frame._with_feature_background())

    def _with_feature_background(self) -> Rows:
        """Outliers may also be spherical among the features. Whitening would make those seem an atom."""
        values, background, wild = self.rows.values, self.rows.background.copy(), ~self.tame
        root = np.linalg.qr(self.units.T).R.T * math.sqrt(self.dimension)
        among_features = Rows.of(values[wild] @ root).background + np.linalg.slogdet(root)[1]
        background[wild] = np.logaddexp(background[wild], among_features) - math.log(2)
        return Rows(values, background)

    @classmethod
    def blurred(cls, pilot: Array, second: NDArray[np.bool_], axes: Standardization, blur: Array) -> "Frame":
        """The frame of `pilot` in further noise, whose deviation in each feature is `blur`."""
        noise = blur * np.random.default_rng(1).standard_normal(pilot.shape)
        frame = cls.of(pilot + noise, second, axes)
        return replace(frame, exact=frame.exact - noise @ frame.whitener)

    @property
    def dimension(self) -> int:
        return self.rows.dimension

    @property
    def axes(self) -> Standardization:
        return Standardization(self.center, self.whitener, self.colorer, floor=1.0)

    @property
    def is_small(self) -> bool:
        return self.dimension <= _FEW_DIMENSIONS

    @property
    def is_complete(self) -> bool:
        """Whether the samples vary only by rounding in the directions that were left out."""
        return self.outside < _ROUNDING

    @cached_property
    def origin(self) -> Array:
        """The sample 0, which may be too far away to be finite."""
        with np.errstate(over="ignore", invalid="ignore"):
            return -self.center @ self.whitener

    def from_origin(self, point: Array) -> float:
        """The squared distance of `point` from the origin, for each dimension."""
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.mean((point - self.origin) ** 2))

    @cached_property
    def held_out(self) -> Rows:
        return self.rows[: min(self.n_held_out, len(self.rows) // 5)]

    @cached_property
    def training(self) -> Rows:
        return self.rows[len(self.held_out) :][: 4 * self.n_held_out]

    @cached_property
    def tame_training(self) -> Rows:
        tame = self.tame[len(self.held_out) :][: len(self.training)]
        return self.training if tame.all() else self.training[tame]

    def enlarged(self) -> "Frame":
        """With all the rows in use for training and holding out, if that costs little and adds much."""
        worthwhile = self.is_small and len(self.rows) > 2 * len(self.training)
        return replace(self, n_held_out=len(self.rows)) if worthwhile else self

    @property
    def halves(self) -> tuple[Rows, Rows]:
        return self.rows[~self.second], self.rows[self.second]

    @cached_property
    def units(self) -> Array:
        """The map to features of equal variance, with total 1, where the user's units do not count."""
        features = unit_rows(self.colorer.T).T
        scaled: Array = features / np.linalg.norm(features)
        return scaled

    def strengths(self, mixing: Array) -> Array:
        """The variance that each row of `mixing` adds in the user's coordinates, up to a common factor."""
        return squared_norms(mixing @ self.axes.native)

    def unexplained(self, noise: Array, mixing: Array) -> float:
        """The share of the variance that is this noise, or outside the frame."""
        left, explained = np.sum(noise @ self.units * self.units), np.sum((mixing @ self.units) ** 2)
        return float(1 - (1 - self.outside) * explained / (left + explained))

    def are_features(self, directions: Array, cor: float = _FEATURE) -> NDArray[np.bool_]:
        """Which of these rows lie along a single feature, as that feature's own noise would."""
        peaks = [np.max(unit_rows(directions @ view) ** 2, axis=1) for view in (self.units, self.colorer)]
        marked: NDArray[np.bool_] = np.minimum(*peaks) > cor
        return marked

    def to_directions(self, atoms: Array) -> Array:
        """Unit rows in this frame, from atoms in the user's coordinates."""
        return unit_rows(atoms @ self.whitener)

    def to_atoms(self, directions: Array) -> Array:
        return unit_rows(directions @ self.colorer)

    def axes_of(self, covariance: Array) -> tuple[Array, Array]:
        """A covariance's principal axes in `units`: their shares of the variance, and a row for each."""
        left, lengths, _ = np.linalg.svd(self.units, full_matrices=False)
        root = left * np.maximum(lengths, 1e-8)
        shares, vectors = np.linalg.eigh(root.T @ covariance @ root)
        shares, vectors = np.maximum(shares[::-1], 0), vectors[:, ::-1]
        return shares, np.linalg.solve(root.T, vectors * np.sqrt(shares)).T
