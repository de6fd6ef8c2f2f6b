"""The square model: as many independent sources as dimensions, each with a density of any shape."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from sosproofs.learning.likelihood.frame import Rows, along_an_atom, belonging
from sosproofs.learning.moments.standardization import TRUSTED_QUANTILE, energy_scale, whitening_pair
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

_STRAYS = 0.05
# Values are binned by the arcsinh of their distance from the median, in widths, up to this reach.
_BINS = 512
_REACH = 8.0
_EDGES = np.sinh(np.linspace(-_REACH, _REACH, _BINS + 1))
_MIDDLES = (_EDGES[1:] + _EDGES[:-1]) / 2
_ROWS_FOR_MEDIANS = 1001
_ROUNDS_PER_WEIGHING = 5
# Added to the curvature of each source, which for a Gaussian pair would otherwise be singular.
_DAMPING = 0.02
_LONGEST_STEP = 0.3
_STEP_SHARE = 0.7
_SETTLED = 1e-3
# The deviations of tanh z and of its square, beyond their linear parts, for a standard Gaussian z.
_GAUSSIAN_SPREADS = np.array([[0.166], [0.312]])


@dataclass(frozen=True, eq=False)
class _Grid:
    """Bins for each source, which are narrow near its median and wide in its tails. Sources are rows here."""

    median: Array
    width: Array

    @classmethod
    def around(cls, sources: Array) -> "_Grid":
        some = sources[:, :_ROWS_FOR_MEDIANS]
        median = np.median(some, axis=1, keepdims=True)
        return cls(median, 2 * np.median(np.abs(some - median), axis=1, keepdims=True) + 1e-3)

    def locate(self, sources: Array) -> NDArray[np.intp]:
        """Each value's place in a flattened table with a row of bins for each source."""
        places = np.arcsinh(((sources - self.median) / self.width).astype(np.float32))
        bins = np.clip((places + _REACH) * (_BINS / (2 * _REACH)), 0, _BINS - 1).astype(np.intp)
        located: NDArray[np.intp] = bins + _BINS * np.arange(len(sources))[:, None]
        return located


def _histograms(places: NDArray[np.intp], weights: Array) -> Array:
    counts = np.bincount(places.ravel(), np.tile(weights, len(places)), _BINS * len(places))
    return counts.reshape(-1, _BINS).astype(float)


def _score_functions(grid: _Grid, shares: Array) -> tuple[Array, Array]:
    """Each source's score −p′/p on its bins, and the mean of its slope.

    Since E[ψ·f] = E[f′] for the score ψ, least squares in a few functions f needs no density.
    """
    offsets = grid.width * _MIDDLES
    x = grid.median + offsets
    soft, sharp, root, fading = np.tanh(x), np.tanh(4 * offsets), np.hypot(1, x), 1 / (1 + x * x / 9)
    functions = np.stack([x, soft, sharp, x * x * x * fading, root], axis=1)
    slopes = np.stack(
        [np.ones_like(x), 1 - soft**2, 4 * (1 - sharp**2), x * x * fading * (1 + 2 * fading), x / root],
        axis=1,
    )
    functions -= functions @ shares[:, :, None]
    mean_slopes = slopes @ shares[:, :, None]
    gram = (functions * shares[:, None]) @ functions.swapaxes(1, 2)
    weights = np.linalg.solve(gram + 1e-5 * np.eye(gram.shape[1]), mean_slopes).swapaxes(1, 2)
    return (weights @ functions)[:, 0], (weights @ mean_slopes)[:, 0, 0]


def _contrast(sources: Array) -> tuple[Array, Array]:
    """FastICA's function of each row, and its mean slope: tanh and tanh², by what each shows of that row.

    The first alone is blind to skew, which is all that sets apart a source that is on a fifth of the time.
    """
    odd, count = np.tanh(sources), sources.shape[1]
    even = odd * odd
    slopes = np.array(
        [1 - even.mean(axis=1), 2 * (odd.sum(axis=1) - np.einsum("ij,ij->i", odd, even)) / count]
    )
    # E[x·f(x)] = E[f′(x)] for a Gaussian.
    signs = np.array([np.einsum("ij,ij->i", sources, part) for part in (odd, even)]) / count - slopes
    signs /= _GAUSSIAN_SPREADS
    # A search among many directions finds some skew by chance, which would lead it astray.
    chance = math.sqrt(2 * len(sources) / count)
    signs[1] -= np.clip(signs[1], -chance, chance)
    weights = unit_rows(signs.T).T * _GAUSSIAN_SPREADS[0] / _GAUSSIAN_SPREADS
    return weights[0, :, None] * odd + weights[1, :, None] * even, np.sum(weights * slopes, axis=0)


def _tame(rows: Rows) -> Array:
    energies = squared_norms(rows.values)
    return (energies <= energy_scale(energies).wild).astype(float)


def _eligible(rows: Rows, unmixing: Array, tame: Array) -> Array:
    """The `tame` rows, and those that are events of one source.

    With the others, a few outliers would make a source of a direction that holds only noise.
    """
    eligible, wild = tame.copy(), np.flatnonzero((tame == 0) & ~rows.are_shortened)
    if len(wild):
        squares = (rows.values @ unmixing.T) ** 2
        ordinary = np.quantile(squares.sum(axis=1), TRUSTED_QUANTILE)
        eligible[wild] = along_an_atom(squares[wild].sum(axis=1) - squares[wild].T, ordinary).any(axis=0)
    return eligible


@dataclass(frozen=True, eq=False)
class Square:
    """Sources `unmixing @ z`, whose densities are histograms of `rows`, weighted by chance to belong."""

    unmixing: Array
    rows: Rows
    weights: Array

    @classmethod
    def by_fastica(cls, rows: Rows, start: Array, weights: Array | float = 1.0, rounds: int = 40) -> "Square":
        """The uncorrelated sources that FastICA reaches from the unmixing matrix `start`."""
        weights = weights * _tame(rows)
        own = rows.values[belonging(weights)]
        own = own - own.mean(axis=0)
        whitener, colorer = whitening_pair(own.T @ own / len(own))
        with warnings.catch_warnings():
            # Gaussian directions never settle, and the halves show it.
            warnings.simplefilter("ignore", ConvergenceWarning)
            white, turn = own @ whitener, unit_rows(start @ colorer)
            rotation = fastica(
                white, whiten=False, fun=_contrast, max_iter=rounds, w_init=turn, compute_sources=False
            )[1]
        return cls(rotation @ whitener, rows, weights)

    @classmethod
    def likeliest(cls, rows: Rows, held_out: Rows, tries: int, rng: np.random.Generator) -> "Square":
        """The best rough fit from random starts, since FastICA may also rest at a sum and a difference."""
        size = rows.dimension
        starts = np.linalg.qr(rng.standard_normal((tries, size, size)))[0]
        squares = [cls.by_fastica(rows, start, rounds=30 + 3 * size).fitted(rows, 8) for start in starts]
        return max(squares, key=lambda square: square.log_density(held_out).sum())

    @property
    def mixing(self) -> Array:
        """An atom to a row, with the length that gives its source variance 1."""
        return np.linalg.inv(self.unmixing).T.astype(float)

    @cached_property
    def _densities(self) -> tuple[_Grid, Array, Array]:
        """The bins, the weight in each, and the log density there."""
        sources = self.unmixing @ self.rows.values.T
        grid = _Grid.around(sources)
        counts = _histograms(grid.locate(sources), self.weights)
        smooth = gaussian_filter1d(counts, 12 * len(self.rows) ** -0.2, axis=1) + 0.005
        return (
            grid,
            counts,
            np.log(smooth / (smooth.sum(axis=1, keepdims=True) * grid.width * np.diff(_EDGES))),
        )

    def _mixed(self, rows: Rows) -> tuple[Array, Array]:
        grid, _, table = self._densities
        own = table.take(grid.locate(self.unmixing @ rows.values.T)).sum(axis=0)
        return rows.mixed(own + np.linalg.slogdet(self.unmixing)[1], _STRAYS)

    def log_density(self, rows: Rows) -> Array:
        return self._mixed(rows)[0]

    def savings(self) -> Array:
        """The nats that each source's density saves on the rows, over a Gaussian's."""
        _, counts, table = self._densities
        saved: Array = np.sum(counts * table, axis=1) + self.weights.sum() / 2 * math.log(
            2 * math.pi * math.e
        )
        return saved

    @property
    def codes(self) -> Array:
        """The sources at the rows that belong to the model."""
        return self.rows.values[belonging(self.weights)] @ self.unmixing.T

    def fitted(self, rows: Rows, rounds: int) -> "Square":
        """Newton steps on the likelihood, pair by pair. The sources need not come out uncorrelated."""
        weights = tame = _tame(rows)
        unmixing, settled = self.unmixing, False
        for step in range(rounds + 1):
            if step % _ROUNDS_PER_WEIGHING == 0:
                weights = _eligible(rows, unmixing, tame) * Square(unmixing, rows, weights)._mixed(rows)[1]
                shares = weights / weights.sum()
                columns = np.ascontiguousarray((rows.values - shares @ rows.values).T)
                covariance = (columns * shares) @ columns.T
            unmixing = unmixing / np.sqrt(np.sum(unmixing @ covariance * unmixing, axis=1))[:, None]
            if settled or step == rounds:
                break
            sources = unmixing @ columns
            grid = _Grid.around(sources)
            places = grid.locate(sources)
            scores, slopes = _score_functions(grid, _histograms(places, shares))
            gradient = (scores.take(places) * shares) @ sources.T
            curvature = np.maximum(slopes, 1)[:, None] + _DAMPING
            move = (curvature.T * gradient - gradient.T) / (curvature * curvature.T - 1)
            np.fill_diagonal(move, 0)
            move *= _STEP_SHARE / max(1, _STEP_SHARE * np.abs(move).max() / _LONGEST_STEP)
            unmixing = unmixing - move @ unmixing
            settled = np.abs(move[slopes > 1 + 2 * _DAMPING]).max(initial=0) < _SETTLED
        return Square(unmixing, rows, weights)


def look_gaussian(codes: Array, price: float) -> NDArray[np.bool_]:
    """Which columns, of variance 1, have a density that saves less than `price` over a Gaussian's."""
    return Square(np.eye(codes.shape[1]), Rows.of(codes), np.ones(len(codes))).savings() < price
