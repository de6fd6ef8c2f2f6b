"""Checking atoms whose codes are not sparse, by a fit that neither noise nor further sources can bias.

The square model is bent by noise, and the cumulant by shrinking. Halves share that bias, so their errors
miss it. Both can also pass a faint source off as noise, or two close ones as one.
"""

from dataclasses import replace

import numpy as np

from sosproofs.learning.diagnostics import ARBITRARY, MAX_ERROR, is_doubtful
from sosproofs.learning.likelihood.frame import Frame
from sosproofs.learning.metrics import distances, match_atoms
from sosproofs.learning.moments.characteristic import FOLDS, Hessians
from sosproofs.learning.moments.independence import Span
from sosproofs.learning.moments.standardization import energy_scale
from sosproofs.learning.refinement import Coder, Estimate
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array, identifiable_rank, squared_norms, unit_rows

_ROWS_PER_FOLD = 10
# The lengths of the points along each atom, and of as many in random directions. Further out, the
# characteristic function of a flat source nears zero.
_ALONG, _AT_RANDOM = (0.5, 1.2), 0.8
# Atoms are refuted if the fit moves them by this multiple of its own error.
_REFUTED = 4
# Between these shares of distinct rows, some were repeated. With fewer, the codes take few values.
_DISCRETE, _DISTINCT = 0.1, 0.9


def _span(atoms: Array, samples: Samples, frame: Frame, rng: np.random.Generator) -> Span:
    directions = frame.to_directions(atoms)
    wild = energy_scale(squared_norms(frame.exact)).wild
    axes = replace(frame.axes, ceiling=wild)
    random = unit_rows(rng.standard_normal((frame.dimension, frame.dimension)))
    points = np.vstack([*(length * directions for length in _ALONG), _AT_RANDOM * random])
    return Span(Hessians.of(samples, axes, points), directions).fitted()


def _in_place_of(estimate: Estimate, atoms: Array, errors: Array, samples: Samples, frame: Frame) -> Estimate:
    """These atoms. Doubts about the directions that they do not span carry over from `estimate`."""
    rows, added = samples.pilot[frame.tame], len(atoms) - len(estimate.atoms)
    offset, coder = rows.mean(axis=0), Coder(frame.whitener, 0.0, dense=True)
    if estimate.coder.tolerance:
        offset, coder = estimate.offset, estimate.coder
    fresh = replace(
        Estimate.unchecked(atoms, offset, frame.whitener), coder=coder, errors=errors, refined=True
    )
    if len(atoms) >= frame.dimension:
        return replace(fresh.on(rows, offset, frame.outside), shown=len(atoms))
    gaussian = max(estimate.gaussian - added, 0)
    shown = len(atoms) if (added or estimate.shown) and not gaussian else None
    return replace(fresh.on(rows, offset, estimate.unexplained), gaussian=gaussian, shown=shown)


def _compared(
    estimate: Estimate, atoms: Array, errors: Array, samples: Samples, frame: Frame, trusted: bool
) -> Estimate:
    """The better of the estimate and as many `atoms` of the fit, with errors that heed their difference."""
    moves = 1 - np.sum(estimate.atoms * atoms, axis=1) ** 2
    refuted = (errors <= MAX_ERROR) & (moves > np.maximum(_REFUTED * errors, MAX_ERROR / _REFUTED))
    # Noise makes the square model's sources dependent just where it biases them.
    if not estimate.refined or (trusted and (refuted.any() or estimate.dependent)):
        return _in_place_of(estimate, atoms, errors, samples, frame)
    confirmed = np.minimum(estimate.errors, np.maximum(moves, errors))
    return replace(estimate, errors=np.where(refuted, np.maximum(estimate.errors, moves), confirmed))


def checked(
    first: Estimate, samples: Samples, frame: Frame, rng: np.random.Generator, *, fixed: bool, smooth: bool
) -> Estimate:
    """The `first` estimate, confirmed, put in doubt or replaced, if the samples are independent sources.

    Its count may be `fixed`. Rows that are `smooth`, as in a signal or a picture, have sources that depend
    on each other by chance, so there the fit can raise doubts but not settle them.
    """
    if not frame.is_small or samples.n_samples < _ROWS_PER_FOLD * FOLDS:
        return first
    if _DISCRETE < len(np.unique(frame.exact[:, 0])) / len(frame.exact) < _DISTINCT:
        # Repeated rows overstate the evidence for further atoms, here and in the moments.
        return replace(first, dependent=first.dependent or not first.refined)
    start = _span(first.atoms, samples, frame, rng)
    span, settled = start.completed(rng)
    if span.excess > 0:
        # In the plane no further atom can be tried, and smooth rows have had no other test of dependence.
        return replace(first, dependent=first.dependent or (smooth and frame.dimension == 2))
    atoms, errors = frame.to_atoms(span.atoms), span.errors(frame.colorer)
    known = match_atoms(first.atoms, atoms)
    added = np.delete(np.arange(len(atoms)), known)
    # A feature's own noise, or its rounding, is an independent source too.
    noisy = frame.are_features(span.atoms if len(atoms) > frame.dimension else span.atoms[added]).any()
    # An unreliable atom is added only if the model fails without it.
    limit = MAX_ERROR if len(added) and start.excess <= 0 else ARBITRARY
    trusted = not smooth and errors.max() <= limit and len(atoms) <= identifiable_rank(frame.dimension)
    if len(added) and trusted and not (fixed or noisy):
        return _in_place_of(first, atoms, errors, samples, frame)

    estimate = _compared(first, atoms[known], errors[known], samples, frame, trusted)
    uncertain = estimate if fixed else replace(estimate, shown=None)
    if noisy:
        return uncertain
    if not len(added):
        return uncertain if is_doubtful(first) and not settled else estimate
    if trusted:
        return replace(estimate, shown=len(atoms))
    disturbance = max(distances(first.atoms, atoms[known]).max(), errors[known].max())
    if not disturbance <= MAX_ERROR < errors[added].min():
        return replace(estimate, dependent=True)
    # One vague atom may be a faint source. Several that leave the others alone are noise of a changing level.
    return estimate if smooth or len(added) > 1 else uncertain
