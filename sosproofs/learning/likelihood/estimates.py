"""From a sparse model to its atoms in the user's coordinates, with errors from refits on halves."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosproofs.learning.diagnostics import MAX_ERROR
from sosproofs.learning.likelihood.frame import DITHER, Frame, Rows, belonging
from sosproofs.learning.likelihood.noise import faint_sources, gaussian_sources
from sosproofs.learning.likelihood.sparse import Sparse
from sosproofs.learning.metrics import distances
from sosproofs.learning.refinement import Coder, Estimate, shaken, skews, sparse_links
from sosproofs.tensors.lifting import Array, squared_norms

# Nats saved for each dimension, above which codes are found reliably. Below it, the bias from
# wrong supports may outweigh the sampling error of good moments.
SHARP = 0.06
_ROWS_PER_ATOM = 100
# Two methods reached the same atom if they differ by less than this, in 1 − Cor.
_SAME_ATOM = 0.1
# An atom with this leverage has a dimension to itself. In small spans that happens by chance.
_OWN_DIMENSION, _LEAST_SPAN = 0.9, 4
# An atom that is on this often has a Gaussian code, as far as the sparse model can tell.
_DENSE = 0.8
# The residual energy allowed in coding, as a multiple of what noise leaves in a typical sample.
_NOISE_MARGIN = 1.4
_ROWS_FOR_NOISE = 400


@dataclass(frozen=True, eq=False)
class Proposal:
    """Atoms from another method, in the user's coordinates, with the errors that it gives them.

    They are `complete` if that method sees no sign of another.
    """

    atoms: Array
    errors: Array
    complete: bool = False

    @cached_property
    def is_clean(self) -> bool:
        """Whether the errors are small, and the atoms that share a span are fewer than its quadratic forms.

        Radial shrinking can make every direction in the span of the noise a peak, without any error.
        """
        leverages = np.einsum("ij,ji->i", self.atoms, np.linalg.pinv(self.atoms))
        shared = leverages[leverages < _OWN_DIMENSION]
        span = max(round(shared.sum()), _LEAST_SPAN)
        return bool(self.errors.max() <= MAX_ERROR) and len(shared) < math.comb(span + 1, 2)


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
    hidden = max(count(model.noise, model.mixing, frame) for count in (gaussian_sources, faint_sources))
    return Estimate(
        atoms=frame.to_atoms(model.atoms),
        offset=frame.center + model.offset @ frame.colorer,
        coder=_coder(model, frame),
        errors=errors,
        strengths=frame.strengths(model.mixing),
        links=sparse_links(codes),
        skews=skews(codes),
        unexplained=frame.unexplained(model.noise, model.mixing),
        gaussian=hidden + int(np.sum(model.rates > _DENSE)),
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
    model = model.fitted(frame.training, 1).fitted(frame.rows if noisy else frame.rows[:enough], 1)
    atoms = frame.to_atoms(model.atoms)
    # An atom that another method also reached is no accident of the start, so it need not be shaken.
    confirmed = distances(atoms, proposal.atoms) < _SAME_ATOM
    # A rare atom would lose its few users by a shake, and be lost however well they determine it.
    starts = np.where((confirmed | model.rare)[:, None], model.atoms, shaken(model.atoms, rng))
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
