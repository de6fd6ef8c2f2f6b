"""Checking atoms whose codes are not sparse, by a fit that neither noise nor further sources can bias.

The square model is bent by noise, and the cumulant by shrinking. Halves share that bias, so their errors
miss it. Both can also pass a faint source off as noise, or two close ones as one.
"""

from dataclasses import replace

import numpy as np

from sosproofs.learning.diagnostics import ARBITRARY, MAX_ERROR, is_doubtful
from sosproofs.learning.likelihood.frame import Frame
from sosproofs.learning.likelihood.traces import TWINS
from sosproofs.learning.metrics import correlation, distances, match_atoms
from sosproofs.learning.moments.characteristic import FOLDS, Hessians
from sosproofs.learning.moments.independence import Span
from sosproofs.learning.moments.standardization import energy_scale
from sosproofs.learning.refinement import Coder, Estimate
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array, identifiable_rank, squared_norms, unit_rows

# With fewer, the folds do not show the sampling error.
_ROWS_PER_FOLD = 10
# The lengths of the points along each atom, and of as many in random directions. Further out, the
# characteristic function of a flat source nears zero.
_ALONG, _AT_RANDOM = (0.5, 1.2), 0.8
# Atoms are refuted if the fit moves them by this multiple of its own error, which is over three deviations,
# and by enough to matter.
_REFUTED, _LEAST_MOVE = 12, MAX_ERROR / 4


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


class _Fit:
    """Independent sources, fitted from the atoms of a `first` estimate. Those are `known`, the rest `added`.

    Rows that are `smooth` overstate their evidence, so on them the fit can raise doubts but is not `trusted`.
    """

    def __init__(
        self, first: Estimate, start: Span, frame: Frame, rng: np.random.Generator, smooth: bool
    ) -> None:
        span, self.settled = start.completed(rng)
        self.holds, self.smooth = span.excess <= 0, smooth
        self.atoms = frame.to_atoms(span.atoms)
        self.errors = span.errors(frame.axes.native) if self.holds else np.ones(len(span))
        self.known = match_atoms(first.atoms, self.atoms)
        self.added = np.delete(np.arange(len(span)), self.known)
        # A feature's own noise, or its rounding, is an independent source too.
        suspects = span.atoms if len(span) > frame.dimension else span.atoms[self.added]
        self.has_noise = frame.are_features(suspects).any()
        # An unreliable atom is added only if the model fails without it.
        limit = MAX_ERROR if len(self.added) and start.excess <= 0 else ARBITRARY
        # An atom that has no source may come to rest beside another.
        equalised = span.atoms @ frame.units
        distinct = np.triu(correlation(equalised, equalised), 1).max() < TWINS
        identified = distinct and len(span) <= identifiable_rank(frame.dimension)
        self.trusted = identified and not smooth and self.errors.max() <= limit


def _compared(first: Estimate, fit: _Fit, samples: Samples, frame: Frame) -> Estimate:
    """The better of the `first` atoms and the fit's own for them, with errors that heed their difference."""
    atoms, errors = fit.atoms[fit.known], fit.errors[fit.known]
    moves = 1 - np.sum(first.atoms * atoms, axis=1) ** 2
    refuted = (errors <= MAX_ERROR) & (moves > np.maximum(_REFUTED * errors, _LEAST_MOVE))
    # Noise makes the square model's sources dependent just where it biases them.
    if fit.trusted and (refuted.any() or first.dependent or not first.refined):
        return _in_place_of(first, atoms, errors, samples, frame)
    if not first.refined:
        return replace(_in_place_of(first, atoms, errors, samples, frame), shown=first.shown)
    confirmed = np.minimum(first.errors, np.maximum(moves, errors))
    return replace(first, errors=np.where(refuted, np.maximum(first.errors, moves), confirmed))


def _with_count(estimate: Estimate, first: Estimate, fit: _Fit, fixed: bool) -> Estimate:
    """With what the fit says of the number of atoms, where its further ones were not taken."""
    uncertain = estimate if fixed else replace(estimate, shown=None)
    if fit.has_noise:
        return uncertain
    if not len(fit.added):
        return uncertain if is_doubtful(first) and not fit.settled else estimate
    if fit.trusted:
        return replace(estimate, shown=len(fit.atoms))
    disturbance = max(distances(first.atoms, fit.atoms[fit.known]).max(), fit.errors[fit.known].max())
    if not disturbance <= MAX_ERROR < fit.errors[fit.added].min():
        return replace(estimate, dependent=True)
    # One vague atom may be a faint source. Several that leave the others alone are noise of a changing level.
    return estimate if fit.smooth or len(fit.added) > 1 else uncertain


def checked(
    first: Estimate, samples: Samples, frame: Frame, rng: np.random.Generator, *, fixed: bool, smooth: bool
) -> Estimate:
    """The `first` estimate, confirmed, put in doubt or replaced, if the samples are independent sources.

    Its count may be `fixed`. The rows are `smooth` if they are a signal or a picture, whose sources depend
    on each other by chance.
    """
    if not frame.is_small or samples.n_samples < _ROWS_PER_FOLD * FOLDS:
        return first
    start = _span(first.atoms, samples, frame, rng)
    if not (first.refined or fixed) and start.excess <= 0:
        # Shrinking can give the cumulant one peak too many, unless that is a faint atom.
        fewer = start.pruned(len(start) - 1)
        if len(fewer) < len(start):
            atoms, errors = frame.to_atoms(fewer.atoms), fewer.errors(frame.axes.native)
            return replace(_in_place_of(first, atoms, errors, samples, frame), shown=None)
    fit = _Fit(first, start, frame, rng, smooth)
    if not fit.holds:
        # Nothing but this fit could vouch for the moments of smooth rows.
        return replace(first, dependent=first.dependent or (smooth and not first.refined))
    if len(fit.added) and fit.trusted and not (fixed or fit.has_noise):
        grown = _in_place_of(first, fit.atoms, fit.errors, samples, frame)
        return grown if fit.settled else replace(grown, shown=None)
    return _with_count(_compared(first, fit, samples, frame), first, fit, fixed)
