"""From the square model to sources in the user's coordinates, with errors from refits on halves."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln
from scipy.stats import differential_entropy

from sosproofs.learning.diagnostics import MAX_ERROR, NEARLY_PAYS, is_doubtful
from sosproofs.learning.likelihood.dense import checked
from sosproofs.learning.likelihood.dependence import independence
from sosproofs.learning.likelihood.frame import Frame, belonging
from sosproofs.learning.likelihood.noise import faint_sources, gaussian_sources
from sosproofs.learning.likelihood.square import Square, look_gaussian
from sosproofs.learning.metrics import distances
from sosproofs.learning.refinement import Coder, Estimate, links, shaken, skews
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

_ROWS_PER_SOURCE = 250
_MAX_ROUNDS = 30
# The chance that independent sources are taken for dependent ones, in seeking more atoms and in warning.
_FALSE_LEAD, _FALSE_ALARM = 1e-3, 1e-2
# Along a direction in which neighbouring rows are alike, their differences have less than this variance.
# Independent rows give 2, give or take a few times √(dimensions/rows).
_SMOOTH = 1.7


def _is_spherical(codes: Array, saved: float, price: float) -> bool:
    """Whether sources that save `saved` nats on each row differ from Gaussian ones only by a common loudness.

    Then a density of their length alone saves more, and with Gaussian lengths none of them pays its price.
    """
    count, size = codes.shape
    codes = codes - np.median(codes, axis=0)
    logs = np.log(squared_norms(codes) + 1e-300) / 2
    area = math.log(2) + size / 2 * math.log(math.pi) - gammaln(size / 2)
    entropy = differential_entropy(logs) + size * logs.mean() + area
    if not size / 2 * math.log(2 * math.pi * math.e) - entropy > saved:
        return False
    lengths = np.empty(count)
    lengths[np.argsort(logs)] = np.sort(np.sqrt(np.random.default_rng(0).chisquare(size, count)))
    return bool(look_gaussian(unit_rows(codes) * lengths[:, None], price).all())


def _paying(square: Square, frame: Frame) -> NDArray[np.bool_]:
    """Which sources pay for not being Gaussian, other than faint ones that are noise of a changing level."""
    saved, mixing, price = square.savings(), square.mixing, square.rows.price
    paying = saved > price
    order = np.lexsort((squared_norms(mixing @ frame.units), paying))
    for size in range(max(int(np.sum(~paying)), 1) + 1, len(order)):
        noise, rest = order[:size], order[size:]
        if gaussian_sources(mixing[noise].T @ mixing[noise], mixing[rest], frame, singular=True):
            break
        if not _is_spherical(square.codes[:, noise], saved[noise].sum() / square.weights.sum(), price):
            break
        paying[noise] = False
    return paying


class Sources:
    """A square model's sources in order: first those that pay for not being Gaussian, then by strength."""

    def __init__(self, square: Square, frame: Frame) -> None:
        paying, mixing = _paying(square, frame), square.mixing
        self.order = np.lexsort((-frame.strengths(mixing), ~paying))
        self.paying, self.mixing = int(paying.sum()), mixing[self.order]
        rest = self.mixing[self.paying :]
        self._axes = frame.axes_of(rest.T @ rest)[1]
        self.gaussian = gaussian_sources(rest.T @ rest, mixing[paying], frame, singular=True)
        self.shown = self.paying + (self.gaussian == 1)

    def first(self, count: int) -> Array:
        """`count` atoms. A single Gaussian source is the leading axis of what the others leave."""
        if count == self.paying + 1:
            return np.vstack([self.mixing[: self.paying], self._axes[:1]])
        return self.mixing[:count]


def _estimate(square: Square, frame: Frame, count: int | None, rng: np.random.Generator) -> Estimate:
    """`count` sources of a model that was fitted to all the frame's rows, or as many as it shows."""
    sources = Sources(square, frame)
    rest = sources.mixing[sources.paying :]
    faint = faint_sources(rest.T @ rest, sources.mixing[: sources.paying], frame, singular=True)
    if count == sources.paying + 1 and faint == 1:
        shown: int | None = count
    else:
        # One faint axis, or one that nearly pays, may be a source or not. A given count settles that.
        saved = square.savings() / square.rows.price
        unsettled = faint > sources.gaussian or np.any((saved > NEARLY_PAYS) & (saved <= 1))
        shown = None if count is None and unsettled else sources.shown
    count = count or max(sources.shown, 1)
    mixing = sources.first(count)
    atoms = frame.to_atoms(mixing)
    start = shaken(square.unmixing, rng)
    refits = [Square.by_fastica(half, start).fitted(half, 15) for half in frame.halves]
    # Halves share the bias that dependent sources give. FastICA, which keeps them uncorrelated, does not.
    refits.append(Square.by_fastica(frame.rows, square.unmixing, square.weights))
    errors = [
        distances(atoms, frame.to_atoms(np.vstack([refit.mixing, Sources(refit, frame).first(count)])))
        for refit in refits
    ]
    # FastICA is the noisier estimator, so only a wide difference is put down to that bias.
    errors[-1] *= errors[-1] > MAX_ERROR
    codes = square.codes[:, sources.order[:count]]
    return Estimate(
        atoms=atoms,
        offset=frame.center + np.average(frame.exact, axis=0, weights=square.weights) @ frame.colorer,
        coder=Coder(frame.whitener @ square.unmixing.T, 0.0),
        errors=np.max(errors, axis=0),
        strengths=frame.strengths(mixing),
        links=links(codes),
        skews=skews(codes - codes.mean(axis=0)),
        unexplained=frame.unexplained(sources.mixing.T @ sources.mixing - mixing.T @ mixing, mixing),
        gaussian=max(sources.gaussian, faint, count - sources.paying),
        shown=shown,
    )


def _doubt(estimate: Estimate) -> float:
    """The worst error and the worst link as one figure, weighed about as their warnings are."""
    return float(estimate.errors.max() + estimate.links.max() / 4)


class Separation:
    """The square model of a frame. `rough` is fitted at once, and the rest on demand."""

    def __init__(self, samples: Samples, frame: Frame, count: int | None, rng: np.random.Generator) -> None:
        self._samples, self._frame, self._count, self._rng = samples, frame, count, rng
        size, unseen = frame.dimension, frame.rows[len(frame.held_out) :]
        rows = unseen[: max(len(frame.training), _ROWS_PER_SOURCE * size)]
        self.rough = Square.likeliest(rows, frame.held_out, 1 + frame.is_small, rng)
        self.sources = Sources(self.rough, frame)

    @cached_property
    def _square(self) -> Square:
        return self.rough.fitted(self._frame.rows, _MAX_ROUNDS)

    @cached_property
    def _differences(self) -> Array:
        samples = self._samples
        differences: Array = samples.take(np.abs(samples.pilot_indices - 1)) - samples.pilot
        return differences

    @cached_property
    def steps(self) -> Frame | None:
        """The differences of neighbouring rows, if the rows are a signal or a picture.

        They have the same atoms, and often far more independent sources. Sorting makes rows alike
        too, but along one direction only.
        """
        rows, frame = self._differences, self._frame
        axes = replace(frame.axes, center=0 * frame.center)
        steps = Frame.of(rows, frame.second, axes)
        variances = np.linalg.svd(steps.colorer @ frame.whitener, compute_uv=False) ** 2
        smooth = variances < _SMOOTH - 6 * math.sqrt(frame.dimension / len(rows))
        return steps if smooth.sum() > 1 else None

    def _steadiest(self) -> Estimate:
        """The sources of the rows, or those of their steps if they are more reliable."""
        frame, steps = self._frame, self.steps
        of_rows = _estimate(self._square, frame, self._count, self._rng)
        if steps is None:
            return of_rows
        start = replace(self._square, unmixing=self._square.unmixing @ (steps.colorer @ frame.whitener).T)
        square = start.fitted(steps.rows, _MAX_ROUNDS)
        sources = Sources(square, steps)
        # The steps of a slow source are lost in the noise, and the other sources do not place its atom.
        if sources.paying < min(self.sources.paying, len(of_rows.atoms)) and not is_doubtful(of_rows):
            return of_rows
        count = self._count or max(len(of_rows.atoms), sources.shown)
        of_steps = _estimate(square, steps, count, self._rng)
        # Smooth sources depend on each other by chance, in both halves alike. Reliable steps expose that.
        refuted = of_steps.errors.max() <= MAX_ERROR < distances(of_rows.atoms, of_steps.atoms).max()
        # Where the rows' sources are unreliable, those further from Gaussian are the better separated.
        unreliable = refuted or of_rows.errors.max() > MAX_ERROR
        further = unreliable and square.savings().sum() > self._square.savings().sum()
        if _doubt(of_steps) >= _doubt(of_rows) and not further:
            return of_rows
        in_order = Samples(self._differences[np.argsort(self._samples.pilot_indices)], verbose=False)
        of_steps = checked(of_steps, in_order, steps, self._rng, fixed=self._count is not None, smooth=True)
        of_steps = replace(of_steps, of_steps=True)
        return of_steps.on(self._samples.pilot[frame.tame], of_rows.offset, of_rows.unexplained)

    @cached_property
    def estimate(self) -> Estimate:
        estimate = self._steadiest()
        return replace(estimate, dependent=estimate.dependent or self.is_dependent_without_noise)

    def _independence(self, sources: Array) -> float:
        """Of these sources at the frame's rows. Steps would hardly show a slow source that is missing."""
        order = np.argsort(self._samples.pilot_indices)
        own = order[belonging(self._square.weights)[order]]
        return independence(sources[own], smooth=self.steps is not None)

    @cached_property
    def is_dependent(self) -> bool:
        """Whether the sources depend on each other, as they must if there are more atoms than dimensions."""
        return self._independence(self._frame.rows.values @ self._square.unmixing.T) < _FALSE_LEAD

    @cached_property
    def is_dependent_without_noise(self) -> bool:
        """The same of the sources that are not Gaussian, in rows without the noise that the frame added.

        Noise dilutes the evidence, and noise of a changing level links the Gaussian sources.
        """
        sources = Sources(self._square, self._frame)
        unmixing = self._square.unmixing[sources.order[: sources.paying]]
        return self._independence(self._frame.exact @ unmixing.T) < _FALSE_ALARM

    @cached_property
    def may_stand_in(self) -> bool:
        """Whether these sources may stand in for more atoms than dimensions, being dependent or unsteady."""
        if self.estimate.of_steps:
            return False
        unsteady = self.estimate.errors.max() > MAX_ERROR and self.estimate.gaussian <= 1
        return bool(unsteady) or self.is_dependent
