"""Atoms that are so rare and loud that the models take their samples for outliers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from sosproofs.learning.likelihood.frame import FEWEST_EVENTS, Frame, along_an_atom
from sosproofs.learning.moments.standardization import TRUSTED_QUANTILE
from sosproofs.learning.refinement import Coder, Estimate
from sosproofs.tensors.lifting import Array, identifiable_rank, squared_norms, unit_rows

_STARTS, _ROUNDS = 20, 3
# Within this of a known atom, in 1 − Cor, a direction is that atom, which its outliers may place better.
_KNOWN = 0.05


def _remainders(outliers: Array, directions: Array) -> Array:
    """For each unit direction, the outliers' energies once their parts along it are gone."""
    energies: Array = squared_norms(outliers) - (directions @ outliers.T) ** 2
    return energies


def _shared(outliers: Array, known: Array, ordinary: float) -> Iterator[tuple[Array, NDArray[np.bool_]]]:
    """Each direction that outliers share, with its users: first the `known` ones, and then any others."""
    marks = along_an_atom(_remainders(outliers, known), ordinary)
    yield from zip(known, marks)
    left = _remainders(outliers, known).min(axis=0) > ordinary
    while left.sum() >= FEWEST_EVENTS:
        trials = unit_rows(outliers[left][np.linspace(0, left.sum() - 1, _STARTS).astype(int)])
        for _ in range(_ROUNDS):
            near = left & (_remainders(outliers, trials) <= ordinary)
            trials = unit_rows((trials @ outliers.T * near) @ outliers)
        marks = along_an_atom(np.where(left, _remainders(outliers, trials), np.inf), ordinary)
        best = marks.sum(axis=1).argmax()
        if not marks[best].any():
            return
        yield trials[best], marks[best]
        left = left & ~marks[best]


def _events(known: Array, frame: Frame, pilot: Array) -> Iterator[tuple[Array, float]]:
    """The directions of the atoms that outliers show, by least squares, with their errors."""
    samples = pilot[~frame.tame]
    # The frame's own rows are shortened, which would make the rest of any long one look ordinary.
    outliers = frame.axes.whiten(samples)
    ordinary = float(np.quantile(squared_norms(frame.exact), TRUSTED_QUANTILE))
    for start, users in _shared(outliers, known, ordinary):
        # A value that recurs exactly is a fill value, or the end of a range.
        if len(np.unique(samples[users, np.abs(start @ frame.units).argmax()])) >= FEWEST_EVENTS:
            rows = outliers[users]
            direction = unit_rows(rows @ start @ rows)
            parts = np.outer(rows @ direction, direction)
            yield direction, frame.strengths(rows - parts).mean() / frame.strengths(parts).sum()


def with_rare_events(estimate: Estimate, frame: Frame, pilot: Array, fixed: bool) -> Estimate:
    """With the atoms that outliers among the frame's samples `pilot` share, unless the count is `fixed`."""
    known, found = frame.to_directions(estimate.atoms), []
    atoms, errors = estimate.atoms.copy(), estimate.errors.copy()
    for direction, error in _events(known, frame, pilot):
        nearest = np.abs(known @ direction).argmax()
        cosine = known[nearest] @ direction
        if 1 - cosine**2 > _KNOWN:
            found.append((direction, error))
        elif error < errors[nearest]:
            atoms[nearest], errors[nearest] = frame.to_atoms(cosine * direction), error
    estimate = replace(estimate, atoms=atoms, errors=errors)
    if not found:
        return estimate
    directions, further = map(np.array, zip(*found))
    # Spikes in one feature may be faults of its sensor.
    if frame.are_features(directions).any():
        return estimate if fixed else replace(estimate, shown=None)
    total = len(atoms) + len(found)
    if total > identifiable_rank(frame.dimension):
        return replace(estimate, dependent=True)
    if fixed:
        return replace(estimate, shown=max(estimate.shown or 0, total))
    joined = replace(
        estimate,
        atoms=np.vstack([atoms, frame.to_atoms(directions)]),
        errors=np.append(errors, further),
        links=np.append(estimate.links, 0 * further),
        coder=estimate.coder if estimate.coder.tolerance else Coder(frame.whitener, 0.0, dense=True),
        gaussian=max(estimate.gaussian - len(found), 0),
        shown=total if estimate.shown == len(atoms) else None,
        refined=True,
    )
    return joined.on(pilot, joined.offset, joined.unexplained)
