"""The directions that stand far above a floor of noise, and when a fit should be confined to them.

The floor dilutes the search for sources, and if it is not Gaussian it passes for sources itself.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sosproofs.learning.diagnostics import ARBITRARY, MAX_LINK, is_doubtful
from sosproofs.learning.likelihood.frame import Frame
from sosproofs.learning.moments.spectrum import white_band
from sosproofs.learning.moments.standardization import Standardization, principal_axes, reciprocal
from sosproofs.learning.refinement import Estimate
from sosproofs.tensors.lifting import Array, squared_norms, unit_rows

# The weakest source has this many times the variance of the floor, which has this many directions or more.
_FAR_ABOVE, _FEWEST_DIRECTIONS = 4.0, 3
# A floor's eigenvalues may differ by this factor more than those of white noise.
_UNEVEN = 5.0
# With more features than this, a second decomposition costs more than the fit.
_MAX_FEATURES = 256
# With these Cors, an atom lies along a feature, or within the directions above the floor.
_ALONG, _WITHIN = 0.8, 0.95


def _scalings(axes: Standardization) -> Iterator[Array]:
    """Noise may be even, or follow each feature's spread, or the part of it that no others predict."""
    spreads = np.linalg.norm(axes.native, axis=0)
    yield np.ones(len(spreads))
    yield reciprocal(spreads)
    yield np.linalg.norm(axes.whitener / np.abs(axes.whitener).max(), axis=1)


def above_the_floor(frame: Frame, pilot: Array, expected: int | None) -> Standardization | None:
    """The directions of the frame's samples `pilot` that stand above a flat floor, if there is one.

    They must stand far above it, unless their number is the one `expected`.
    """
    # The frame may lack directions, without which uneven noise cannot be levelled.
    whole = frame.is_complete or pilot.shape[1] > _MAX_FEATURES
    axes = frame.axes if whole else principal_axes(pilot[frame.tame])
    found = []
    bottom, top = white_band(len(pilot), axes.dimension)
    for scales in _scalings(axes):
        values = np.linalg.svd(axes.native * scales, compute_uv=False) ** 2
        for count in range(1, len(values) - _FEWEST_DIRECTIONS + 1):
            gap, unevenness = values[count - 1] / values[count], values[count] / values[-1]
            if (gap > _FAR_ABOVE or count == expected) and unevenness * bottom < _UNEVEN * top:
                found.append((gap, count, scales))
    if not found:
        return None
    _, count, scales = max(found, key=lambda one: one[0])
    return axes.strongest(count, scales)


def is_misled(estimate: Estimate, frame: Frame, above: Standardization) -> bool:
    """Whether the floor may have spoiled this fit. It has not if it holds atoms of its own."""
    if len(estimate.atoms) <= above.dimension:
        return is_doubtful(estimate)
    directions = frame.to_directions(estimate.atoms)
    within = np.linalg.qr((above.colorer @ frame.whitener @ frame.units).T).Q
    outside = squared_norms(unit_rows(directions @ frame.units) @ within) < _WITHIN
    # Noise that grows with the signal gives steady atoms too, but their codes are linked.
    firm = (
        (estimate.errors <= ARBITRARY)
        & (estimate.links <= MAX_LINK)
        & ~frame.are_features(directions, _ALONG)
    )
    return bool((is_doubtful(estimate) or outside.any()) and 2 * np.sum(outside & firm) <= outside.sum())


def with_doubts(confined: Estimate, first: Estimate, dimension: int, fixed: bool) -> Estimate:
    """Each of the `dimension` directions that were kept holds a source, and the floor may hold faint ones."""
    lacking = dimension - len(confined.atoms)
    # Gaussian sources that the first fit saw count as lost, unless they have turned into atoms.
    lost = len(first.atoms) + (first.gaussian > 1) > len(confined.atoms)
    settled = fixed or not (lacking > 0 or lost)
    return replace(
        confined, gaussian=max(confined.gaussian, lacking), shown=confined.shown if settled else None
    )
