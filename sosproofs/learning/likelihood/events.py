"""Atoms that are so rare and loud that the models take all their samples for outliers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sosproofs.learning.likelihood.frame import Frame
from sosproofs.learning.metrics import distances
from sosproofs.learning.moments.standardization import TRUSTED_QUANTILE
from sosproofs.learning.refinement import Coder, Estimate
from sosproofs.tensors.lifting import Array, identifiable_rank, squared_norms, unit_rows

# An atom must explain this many outliers, and this share of those that are left.
_FEWEST, _SHARE = 6, 1 / 3
_STARTS, _ROUNDS = 20, 3
# Within this of a known atom, in 1 − Cor, a direction is that atom with a heavy tail.
_KNOWN = 0.05


def _users(outliers: Array, directions: Array, ordinary: float) -> NDArray[np.bool_]:
    """For each unit direction, which outliers have an `ordinary` energy once their part along it is gone."""
    marked: NDArray[np.bool_] = squared_norms(outliers) - (directions @ outliers.T) ** 2 <= ordinary
    return marked


def _events(known: Array, frame: Frame, pilot: Array) -> Iterator[tuple[Array, float]]:
    """Each direction, other than the `known`, that many outliers share, with the error of its atom."""
    ordinary = float(np.quantile(squared_norms(frame.exact), TRUSTED_QUANTILE))
    left = np.flatnonzero(~frame.tame)
    left = left[~_users(frame.exact[left], known, ordinary).any(axis=0)]
    while len(left) >= _FEWEST:
        outliers = frame.exact[left]
        trials = unit_rows(outliers[np.linspace(0, len(left) - 1, _STARTS).astype(int)])
        for _ in range(_ROUNDS):
            trials = unit_rows((trials @ outliers.T * _users(outliers, trials, ordinary)) @ outliers)
        marks = _users(outliers, trials, ordinary)
        best = marks.sum(axis=1).argmax()
        users, direction = left[marks[best]], trials[best]
        if len(users) < max(_FEWEST, _SHARE * len(left)):
            return
        left = left[~marks[best]]
        # A value that recurs exactly is a fill value, or the end of a range.
        values = np.unique(pilot[users, np.abs(direction @ frame.units).argmax()])
        if len(values) >= _FEWEST and distances(direction[None], known)[0] > _KNOWN:
            parts = np.outer(frame.exact[users] @ direction, direction)
            yield direction, frame.strengths(frame.exact[users] - parts).mean() / frame.strengths(parts).sum()


def with_rare_events(estimate: Estimate, frame: Frame, pilot: Array, count: int | None) -> Estimate:
    """With the atoms that outliers among the frame's samples `pilot` share, and `count` in all if given."""
    # Atoms that only make up a given count come last.
    kept = (
        estimate.only(np.arange(len(estimate.atoms))[: estimate.shown])
        if count and estimate.shown
        else estimate
    )
    found = list(_events(frame.to_directions(kept.atoms), frame, pilot))
    if not found:
        return estimate
    directions, errors = map(np.array, zip(*found))
    total = count or len(estimate.atoms) + len(found)
    shown = estimate.shown and estimate.shown + len(found)
    # Spikes in one feature may be faults of its sensor, which only a given count settles.
    if frame.are_features(directions).any() and (count is None or shown != count):
        return estimate if count else replace(estimate, shown=None)
    if total > identifiable_rank(frame.dimension) or (count and shown != count):
        return replace(estimate, shown=shown)
    joined = replace(
        kept,
        atoms=np.vstack([kept.atoms, frame.to_atoms(directions)]),
        errors=np.append(kept.errors, errors),
        links=np.append(kept.links, 0 * errors),
        coder=kept.coder if kept.coder.tolerance else Coder(frame.whitener, 0.0),
        shown=shown,
    )
    return joined.on(pilot, joined.offset, joined.unexplained)
