"""From a sparse model to its atoms in the user's coordinates, with errors from refits on halves."""

import math
from dataclasses import replace

import numpy as np
from scipy.stats import zscore

from sosproofs.learning.diagnostics import MAX_ERROR
from sosproofs.learning.likelihood.frame import DITHER, Frame, Rows, belonging
from sosproofs.learning.likelihood.noise import faint_sources, gaussian_sources
from sosproofs.learning.likelihood.sparse import Sparse
from sosproofs.learning.likelihood.square import Square, look_gaussian
from sosproofs.learning.metrics import distances
from sosproofs.learning.moments.proposals import Proposal
from sosproofs.learning.moments.standardization import whitening_pair
from sosproofs.learning.refinement import Coder, Estimate, shaken, skews, sparse_links
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

# Nats saved for each dimension, above which codes are found reliably. Below it, the bias from
# wrong supports may outweigh the sampling error of good moments.
SHARP = 0.06
_ROWS_PER_ATOM = 100
# Two methods reached the same atom if they differ by less than this, in 1 − Cor.
_SAME_ATOM = 0.1
# An atom that is on this often has a Gaussian code, as far as the sparse model can tell.
_DENSE = 0.8
_TRIES = 3
# The residual energy allowed in coding, as a multiple of what noise leaves in a typical sample.
_NOISE_MARGIN = 1.4
_ROWS_FOR_NOISE = 400


def sharpness(model: Sparse, frame: Frame) -> float:
    """The nats that the model saves on a held-out row, for each dimension, over a Gaussian with outliers."""
    rows = frame.held_out
    gaussian = -(squared_norms(rows.values) + rows.dimension * math.log(2 * math.pi)) / 2
    return float(np.mean(model.log_density(rows) - rows.mixed(gaussian, 0.05)[0])) / rows.dimension


def unexplained(model: Sparse, frame: Frame) -> float:
    """The share of the variance that is left as noise, or of the samples that are left to the background.

    Among more atoms than dimensions, the background also takes samples on which greed merely lost its way.
    """
    return max(frame.unexplained(model.noise, model.mixing), model.strays * (len(model) <= frame.dimension))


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


def _separated(model: Sparse, rows: Rows, rng: np.random.Generator) -> Sparse:
    """With its dense codes made independent. The model takes them as Gaussian, so any rotation suits it."""
    dense = model.rates > _DENSE
    if dense.sum() < 2:
        return model
    codes = model.code(rows).own_codes[:, dense]
    whitener, colorer = whitening_pair(np.cov(codes.T))
    white = Rows.of((codes - codes.mean(axis=0)) @ whitener)
    mixing = Square.likeliest(white, white, _TRIES, rng).mixing @ colorer @ model.atoms[dense]
    others = model.only(np.flatnonzero(~dense))
    return others.joined(unit_rows(mixing), model.rates[dense], squared_norms(mixing))


def _described(model: Sparse, frame: Frame, errors: Array, shown: int | None) -> Estimate:
    codes = model.code(frame.training).own_codes
    dense = zscore(codes[:, model.rates > _DENSE])
    gaussian = int(look_gaussian(dense, frame.training.price).sum()) if dense.size else 0
    hidden = max(count(model.noise, model.mixing, frame) for count in (gaussian_sources, faint_sources))
    return Estimate(
        atoms=frame.to_atoms(model.atoms),
        offset=frame.center + model.offset @ frame.colorer,
        coder=_coder(model, frame),
        errors=errors,
        strengths=frame.strengths(model.mixing),
        links=sparse_links(codes),
        skews=skews(codes),
        unexplained=unexplained(model, frame),
        gaussian=hidden + gaussian,
        # One strong axis of the noise may be a source or not.
        shown=None if hidden == 1 and shown == len(model) else shown,
    )


def sparse_estimate(
    model: Sparse, frame: Frame, proposal: Proposal, shown: int | None, rng: np.random.Generator
) -> Estimate:
    """The model, refitted to as many of the frame's rows as it can use."""
    # Without noise to average away, more rows would add nothing.
    noisy = np.trace(model.noise) > 5 * DITHER * frame.dimension
    enough = max(len(frame.training), _ROWS_PER_ATOM * len(model))
    rows = frame.rows if noisy else frame.rows[:enough]
    model = _separated(model.fitted(frame.training, 1).fitted(rows, 1), rows, rng)
    atoms = frame.to_atoms(model.atoms)
    # An atom that another method also reached is no accident of the start, so it need not be shaken.
    confirmed = distances(atoms, proposal.atoms) < _SAME_ATOM
    # A rare atom would lose its few users by a shake, and be lost however well they determine it.
    starts = np.where((confirmed | model.rare)[:, None], model.atoms, shaken(model.atoms, rng))
    loose = replace(model, atoms=starts).loosened(MAX_ERROR * float(np.mean(~confirmed)))
    halves = [half[: enough // 2] for half in frame.halves]
    refits = [_separated(loose.fitted(half, 2 if confirmed.all() else 6), half, rng) for half in halves]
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
