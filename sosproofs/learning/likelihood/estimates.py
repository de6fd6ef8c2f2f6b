"""From a chosen model to its atoms in the user's coordinates, with errors from refits on halves."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sosproofs.learning.diagnostics import MAX_ERROR
from sosproofs.learning.likelihood.counting import gaussian_sources
from sosproofs.learning.likelihood.frame import DITHER, Frame, Rows, belonging
from sosproofs.learning.likelihood.sparse import Sparse
from sosproofs.learning.likelihood.square import Square
from sosproofs.learning.metrics import distances
from sosproofs.learning.refinement import Coder, Estimate, links, shaken, skews
from sosproofs.tensors.lifting import Array, squared_norms

# Nats saved for each dimension, above which codes are found reliably. Below it, the bias from
# wrong supports may outweigh the sampling error of good moments.
SHARP = 0.06
_ROWS_PER_ATOM = 100
# Two methods reached the same atom if they differ by less than this, in 1 − Cor.
_SAME_ATOM = 0.1
# An atom that is on this often has a Gaussian code, as far as the sparse model can tell.
_DENSE = 0.8
# The residual energy allowed in coding, as a multiple of what noise leaves in a typical sample.
_NOISE_MARGIN = 1.4
_ROWS_FOR_NOISE = 400


@dataclass(frozen=True, eq=False)
class Proposal:
    """Atoms from another method, in the user's coordinates, with the errors that it gives them."""

    atoms: Array
    errors: Array

    @property
    def is_clean(self) -> bool:
        return bool(self.errors.max() <= MAX_ERROR)


def _strengths(mixing: Array, frame: Frame) -> Array:
    return squared_norms(mixing @ (frame.colorer / np.abs(frame.colorer).max()))


def unexplained(noise: Array, mixing: Array, frame: Frame) -> float:
    """The share of the variance that is this noise, or outside the frame."""
    left, explained = np.sum(noise @ frame.units * frame.units), np.sum((mixing @ frame.units) ** 2)
    return float(1 - (1 - frame.outside) * explained / (left + explained))


class Sources:
    """A square model's sources in order: first those that pay for not being Gaussian, then by strength."""

    def __init__(self, square: Square, frame: Frame) -> None:
        paying, mixing = square.savings() > square.rows.price, square.mixing
        self.order = np.lexsort((-_strengths(mixing, frame), ~paying))
        self.paying, self.mixing = int(paying.sum()), mixing[self.order]
        rest = self.mixing[self.paying :]
        shares, self._axes = frame.axes_of(rest.T @ rest)
        shares[len(rest) :] = 0
        self.gaussian = gaussian_sources(np.append(shares, 0), squared_norms(mixing[paying] @ frame.units))
        self.shown = self.paying + (self.gaussian == 1)

    def first(self, count: int) -> Array:
        """`count` atoms. A single Gaussian source is the leading axis of what the others leave."""
        if count == self.paying + 1:
            return np.vstack([self.mixing[: self.paying], self._axes[:1]])
        return self.mixing[:count]


def square_estimate(square: Square, frame: Frame, count: int | None, rng: np.random.Generator) -> Estimate:
    """`count` sources of a model that was fitted to all the frame's rows, or as many as it shows."""
    sources = Sources(square, frame)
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
        strengths=_strengths(mixing, frame),
        links=links(codes),
        skews=skews(codes - codes.mean(axis=0)),
        unexplained=unexplained(sources.mixing.T @ sources.mixing - mixing.T @ mixing, mixing, frame),
        gaussian=max(sources.gaussian, count - sources.paying),
        shown=max(sources.shown, min(count, sources.paying + 1)),
    )


def sharpness(model: Sparse, frame: Frame) -> float:
    """The nats that the model saves on a held-out row, for each dimension, over a Gaussian with outliers."""
    rows = frame.held_out
    gaussian = -(squared_norms(rows.values) + rows.dimension * math.log(2 * math.pi)) / 2
    return float(np.mean(model.log_density(rows) - rows.mixed(gaussian, 0.05)[0])) / rows.dimension


def _coder(model: Sparse, frame: Frame) -> Coder:
    """Coding down to the noise, which is measured afresh on rows without dither."""
    if sharpness(model, frame) < SHARP:
        return Coder(frame.whitener, 0.0)
    rows = Rows.of(frame.exact[:_ROWS_FOR_NOISE])
    codes, _, _, weights = model.code(rows)
    residuals = squared_norms((rows.values - model.offset - codes @ model.atoms) @ model.metric)
    levels = residuals / np.maximum(frame.dimension - np.count_nonzero(codes, axis=1), 1)
    tolerance = _NOISE_MARGIN * frame.dimension * np.median(levels[belonging(weights)])
    return Coder(frame.whitener @ model.metric, float(tolerance))


def _described(model: Sparse, frame: Frame, errors: Array, shown: int | None) -> Estimate:
    codes = model.code(frame.training).own_codes
    hidden = gaussian_sources(frame.axes_of(model.noise)[0], squared_norms(model.mixing @ frame.units))
    return Estimate(
        atoms=frame.to_atoms(model.atoms),
        offset=frame.center + model.offset @ frame.colorer,
        coder=_coder(model, frame),
        errors=errors,
        strengths=_strengths(model.mixing, frame),
        links=links(codes),
        skews=skews(codes),
        unexplained=unexplained(model.noise, model.mixing, frame),
        gaussian=hidden + int(np.sum(model.rates > _DENSE)),
        # One strong axis of the noise may be a source or not.
        shown=None if hidden == 1 and shown == len(model) else shown,
    )


def sparse_estimate(
    model: Sparse, frame: Frame, proposal: Proposal, shown: int, rng: np.random.Generator
) -> Estimate:
    """The model, refitted to as many of the frame's rows as it can use."""
    # Without noise to average away, more rows would add nothing.
    noisy = np.trace(model.noise) > 5 * DITHER * frame.dimension
    enough = max(len(frame.training), _ROWS_PER_ATOM * len(model))
    model = model.fitted(frame.training, 1).fitted(frame.rows if noisy else frame.rows[:enough], 1)
    atoms = frame.to_atoms(model.atoms)
    # An atom that another method also reached is no accident of the start, so it need not be shaken.
    confirmed = distances(atoms, proposal.atoms) < _SAME_ATOM
    starts = np.where(confirmed[:, None], model.atoms, shaken(model.atoms, rng))
    loose = replace(model, atoms=starts).loosened(MAX_ERROR * float(np.mean(~confirmed)))
    refits = [loose.fitted(half[: enough // 2], 2 if confirmed.all() else 6) for half in frame.halves]
    errors = np.max([distances(atoms, frame.to_atoms(refit.atoms)) for refit in refits], axis=0)
    estimate = _described(model, frame, errors, shown)
    # Clean moments that show these atoms and no others leave none to hide in the noise.
    complete = proposal.is_clean and confirmed.all() and len(model) == len(proposal.atoms) > frame.dimension
    return replace(estimate, unexplained=0.0) if complete else estimate


def proposed_estimate(model: Sparse, frame: Frame, errors: Array, shown: int | None) -> Estimate:
    """Atoms that the model was fitted around but cannot judge, since their codes are dense or noisy."""
    estimate = _described(model, frame, errors, shown)
    return replace(
        estimate, links=0 * estimate.links, unexplained=0.0, gaussian=0, shown=shown, refined=False
    )
