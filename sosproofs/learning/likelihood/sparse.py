"""The sparse model: atoms with rates and variances of their own, in Gaussian noise of any covariance."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import kmeans_plusplus

from sosproofs.learning.likelihood.frame import DITHER, Frame, Rows, belonging
from sosproofs.learning.pursuit import Floats, pursue
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

ALWAYS_ON, _NEARLY_ALWAYS = 0.99, 0.9
_BEFORE_ALL = -1e30
# Keeps an atom that no sample uses where it is.
RIDGE = 1e-2
# Rounds stop when no atom moves by more than this, in 1 − Cor, and the noise has stopped falling.
_SETTLED = 1e-4
_SETTLED_NOISE = 0.05
# Standard deviations by which a sample may have more atoms than the mean.
_SPARE_STEPS = 2.5
# Codes take up part of the atoms' errors, so the least-squares step is too short.
_OVERRELAXATION = 1.3
# An atom is rare if the average one is this many times as busy.
_RARE = 10
_FEWEST_USERS, _MOST_COMPANIONS = 10, 4
# The squared mean size of a code over its mean square. Laplace codes have ½, and Gaussian ones 2/π.
_FLAT = 0.6
_STARTING_NOISE = (0.003, 0.03, 0.3)
_ROWS_TO_CHOOSE_A_START = 100
_ROWS_TO_START = 1000
# By squared distance for each dimension: an offset that is the origin, and one too far to start from there.
AT_ORIGIN, OUT_OF_REACH = 0.01, 100


class Coding(NamedTuple):
    """Codes, and log densities without and with the background. `weights` are the chances to belong."""

    codes: Floats
    own: Array
    log_density: Array
    weights: Array

    @property
    def own_codes(self) -> Array:
        return np.asarray(self.codes[belonging(self.weights)], dtype=float)


def median_slopes(ours: Floats, theirs: Floats) -> tuple[Array, Array]:
    """The multiple of `ours` that is nearest to each column in absolute error, and that error."""
    ratios = theirs / np.where(ours, ours, 1)[:, None]
    order, each = ratios.argsort(axis=0), np.arange(theirs.shape[1])
    below = np.abs(ours)[order].cumsum(axis=0)
    slopes = ratios[order[np.argmax(2 * below >= below[-1], axis=0), each], each]
    return slopes, np.abs(theirs - ours[:, None] * slopes).sum(axis=0)


def _slopes(ours: Floats, theirs: Floats) -> Array:
    """The multiple of `ours` in each column, beside its own code, and a constant if the offset is astray.

    A median ignores that code where it is sparse. A flat one, as a hum's, has no firm median.
    """
    plain, error = median_slopes(ours, theirs)
    shifted, less = median_slopes(ours - ours.mean(), theirs - theirs.mean(axis=0))
    least_squares = ours @ theirs / (ours @ ours)
    flat = less**2 > _FLAT * len(ours) * squared_norms((theirs - np.outer(ours, least_squares)).T)
    return np.where(flat, least_squares, np.where(2 * less < error, shifted, plain))


def _unmixed(atoms: Array, codes: Floats, weights: Array, together: Array) -> Array:
    """Each atom with the multiples of busier ones that mostly come with it, given the counts of joint use.

    An atom a + εb codes a exactly, with b to correct it, so least squares alone would never move it.
    """
    uses = together.diagonal()
    company = together * (uses[:, None] < uses)
    unmixed, codes = atoms.copy(), codes.copy()
    for atom in np.flatnonzero(2 * company.max(axis=1) > uses):
        users = (codes[:, atom] != 0) & (weights > 0.5)
        if np.count_nonzero(users) >= _FEWEST_USERS:
            companions = np.flatnonzero(2 * company[atom] > uses[atom])[:_MOST_COMPANIONS]
            ours, theirs = codes[users, atom], codes[np.ix_(users, companions)]
            slopes = _slopes(ours, theirs)
            unmixed[atom] += slopes @ atoms[companions]
            # Otherwise atoms that are on together would each take the whole of one correction.
            codes[np.ix_(users, companions)] -= np.outer(ours, slopes)
    return unmixed


@dataclass(frozen=True, eq=False)
class Sparse:
    """Unit `atoms` with Bernoulli–Gaussian codes. A share `strays` of the samples is left to the background.

    That takes outliers, and also samples on which the pursuit lost its way, which is what lets
    the atoms be learned from codes with many nonzeros. A count that is not `settled` left the trace
    of a further atom.
    """

    atoms: Array
    rates: Array
    variances: Array
    offset: Array
    noise: Array
    strays: float
    settled: bool = True

    def __len__(self) -> int:
        return len(self.atoms)

    @cached_property
    def metric(self) -> Array:
        """The map under which the noise is white."""
        return np.linalg.inv(np.linalg.cholesky(self.noise)).T

    @property
    def rare(self) -> NDArray[np.bool_]:
        marked: NDArray[np.bool_] = _RARE * self.rates < self.rates.mean()
        return marked

    def silence(self, residuals: Floats) -> Array:
        """The log density of samples with no atom on, given their images under the metric."""
        constant = np.log1p(-self.rates).sum() + np.log(np.diag(self.metric) / math.sqrt(2 * math.pi)).sum()
        density: Array = constant - squared_norms(residuals) / 2
        return density

    @cached_property
    def _codings(self) -> WeakKeyDictionary[Rows, Coding]:
        return WeakKeyDictionary()

    def code(self, rows: Rows) -> Coding:
        """The coding of these rows, which is remembered, since it takes nearly all of a fit's time."""
        if rows not in self._codings:
            self._codings[rows] = self._best_coding(rows)
        return self._codings[rows]

    def _best_coding(self, rows: Rows) -> Coding:
        """The greedy coding or, where that takes a rare atom, the one without it if that is likelier.

        A sum of busy atoms resembles a rare atom more often than that occurs, and greed never takes it back.
        """
        coding = self._greedy_coding(rows, 0.0)
        rare = np.flatnonzero(self.rare)
        used = coding.codes[:, rare] != 0
        if len(users := np.flatnonzero(used.any(axis=1))):
            second = self.code_without(rows[users], rare[used[users].argmax(axis=1)])
            better = second.own > coding.own[users]
            for field, other in zip(coding, second):
                field[users[better]] = other[better]
        return coding

    def code_without(self, rows: Rows, banned: NDArray[np.intp]) -> Coding:
        """The greedy coding that keeps each row from its `banned` atom."""
        return self._greedy_coding(rows, np.where(np.arange(len(self)) == banned[:, None], np.inf, 0))

    def code_from(self, rows: Rows, firsts: NDArray[np.intp], known: int) -> Coding:
        """The greedy codings that start from each row of `firsts`, and go on among the first `known` atoms.

        `firsts` has a column for each sample, and every field of the result has its shape in front.
        """
        atoms, repeated = np.arange(len(self)), rows[np.tile(np.arange(len(rows)), len(firsts))]
        surcharges = np.where(atoms == firsts.reshape(-1, 1), -np.inf, np.where(atoms < known, 0, np.inf))
        coding = self._greedy_coding(repeated, surcharges)
        return Coding._make(field.reshape(firsts.shape + field.shape[1:]) for field in coding)

    def _greedy_coding(self, rows: Rows, surcharges: float | Array) -> Coding:
        """Climb P(support)·p(row | support), with these `surcharges` on the choice of each atom."""
        images, white = self.atoms @ self.metric, (rows.values - self.offset) @ self.metric
        gram = images @ images.T + np.diag(1 / self.variances)
        priors = np.log(self.rates / (1 - self.rates)) - np.log(self.variances) / 2
        # Atoms that are always on go first. They would mislead greed, and sums with them would then pay.
        costs = np.where(self.rates < ALWAYS_ON, np.log(np.diag(gram)) - 2 * priors, _BEFORE_ALL)
        costs = (costs + surcharges).astype(np.float32)
        busy = self.rates.sum()
        steps = min(len(self), rows.dimension, int(2 + busy + _SPARE_STEPS * math.sqrt(busy)))
        overlaps = white.astype(np.float32) @ images.T.astype(np.float32)
        paths = pursue(overlaps, gram, steps, costs, weigh=True)
        gains = paths.projections**2 / 2 - np.log(paths.pivots) + priors[paths.chosen] * (paths.values != 0)
        own = self.silence(white) + gains.sum(axis=0) + np.log1p(paths.rivals)
        return Coding(paths.codes(len(self)), own, *rows.mixed(own, self.strays))

    def log_density(self, rows: Rows) -> Array:
        return self.code(rows).log_density

    def _improved(self, rows: Rows, move: bool) -> "Sparse":
        codes, _, _, weights = self._codings.get(rows) or self._best_coding(rows)
        total, dimension = weights.sum(), rows.dimension
        roots = np.sqrt(weights).astype(np.float32)[:, None]
        residuals = (
            (rows.values - self.offset).astype(np.float32) - codes @ self.atoms.astype(np.float32)
        ) * roots
        design = np.hstack([codes * roots, roots])
        gram = (design.T @ design).astype(float)
        change = np.linalg.solve(gram + np.diag(RIDGE + 1e-5 * np.diag(gram)), design.T @ residuals)
        used = (codes != 0) * roots
        together = (used.T @ used).astype(float)
        atoms, uses, offset = self.atoms, together.diagonal(), self.offset + change[-1]
        if move:
            # A code that is nearly always on should be zero at its middle value, so the offset takes that.
            busy = uses > _NEARLY_ALWAYS * total
            offset += np.median(codes[:_ROWS_TO_START, busy], axis=0) @ atoms[busy]
            atoms = _unmixed(atoms + _OVERRELAXATION * change[:-1], codes, weights, together)
        # A fitted coefficient takes up the noise along its atom, which is put back, as EM would.
        absorbed = (self.atoms.T * (uses / squared_norms(self.atoms @ self.metric))) @ self.atoms
        noise = (residuals.T @ residuals + absorbed + dimension * self.noise) / (total + dimension)
        levels, axes = np.linalg.eigh(noise)
        return Sparse(
            unit_rows(atoms),
            np.clip(uses / total, 1 / len(rows), ALWAYS_ON),
            (np.diag(gram)[:-1] + 1) / (uses + 1) * squared_norms(atoms),
            offset,
            (axes * np.maximum(levels, DITHER)) @ axes.T,
            float(np.clip(1 - weights.mean(), 1e-3, 0.99)),
        )

    def fitted(self, rows: Rows, rounds: int, move: bool = True) -> "Sparse":
        """Alternate coding with least squares. Without `move`, the atoms stay and the rest adapts to them."""
        model = self
        for _ in range(rounds):
            before, model = model, model._improved(rows, move)
            turns = 1 - np.sum(before.atoms * model.atoms, axis=1) ** 2
            if (
                turns.max() < _SETTLED
                and np.log(np.diag(model.metric) / np.diag(before.metric)).mean() < _SETTLED_NOISE
            ):
                break
        return model

    def loosened(self, variance: float) -> "Sparse":
        """With more noise, under which samples get short codes, and rough atoms get users."""
        return replace(self, noise=self.noise + variance * np.eye(len(self.noise)))

    def only(self, kept: NDArray[np.intp]) -> "Sparse":
        return replace(self, atoms=self.atoms[kept], rates=self.rates[kept], variances=self.variances[kept])

    def joined(self, atoms: Array, rates: Array, variances: Array) -> "Sparse":
        return replace(
            self,
            atoms=np.vstack([self.atoms, atoms]),
            rates=np.append(self.rates, rates),
            variances=np.append(self.variances, variances),
        )

    @property
    def mixing(self) -> Array:
        """The atoms, with the lengths that give their codes variance 1."""
        return self.atoms * np.sqrt(self.rates * self.variances)[:, None]


def _offsets(frame: Frame) -> list[Array]:
    """Codes are sparse about the samples' centre or, if they are nonnegative, often about the origin."""
    middle = np.median(frame.training.values[:_ROWS_TO_START], axis=0)
    return [middle, frame.origin] if AT_ORIGIN < frame.from_origin(middle) < OUT_OF_REACH else [middle]


def start_sparse(directions: Array, frame: Frame, offset: Array | None = None) -> Sparse:
    """A model on these unit rows, with the noise, and the offset unless given, that suit them best."""
    count, dimension = directions.shape
    busy, white = min(count / 4, dimension / 3), np.eye(dimension)
    rates, variances = np.full(count, busy / count), np.full(count, dimension / busy)
    # Noise is often white in the user's own coordinates.
    native = frame.whitener / np.abs(frame.whitener).max()
    native = native.T @ native * (dimension / np.sum(native**2))

    def best(models: list[Sparse]) -> Sparse:
        return max(
            models, key=lambda model: model.log_density(frame.training[:_ROWS_TO_CHOOSE_A_START]).sum()
        )

    noises = [level * shape + DITHER * white for shape in (white, native) for level in _STARTING_NOISE]
    starts = [
        Sparse(directions, rates, variances, point, noise, 0.2)
        for point in (_offsets(frame) if offset is None else [offset])
        for noise in noises
    ]
    return best(starts).fitted(frame.training[:_ROWS_TO_START], 2, move=False)


def start_from_samples(count: int, frame: Frame, rng: np.random.Generator) -> Sparse:
    """A model about the origin, whose atoms are `count` samples in directions far apart."""
    rays = frame.training.values[:_ROWS_TO_START] - frame.origin
    # Whitening makes noise as loud as the atoms, so directions are compared in the features' own.
    chosen = kmeans_plusplus(unit_rows(rays @ frame.units), count, random_state=int(rng.integers(2**31)))[1]
    return start_sparse(unit_rows(rays[chosen]), frame, frame.origin)
