"""Reading the number of atoms from the spectrum of the fourth cumulant."""

import math
from functools import partial

import numpy as np

from sosproofs.learning.moments.cumulant import (
    SHRINKAGES,
    WhitenedCumulant,
    check_size,
    largest_count,
    measure,
    misfits,
)
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array
from sosproofs.tensors.subspace import Subspace

# The least drop between consecutive eigenvalues that may mark the number of atoms.
MIN_GAP = 1.2
# A drop that chance seldom gives.
CLEAR_GAP = 1.5
_GAPS_TRIED = 3
_NEIGHBOURS = 2
# Eigenvalues below this share of the sampling noise have accidental ratios.
_NEGLIGIBLE = 0.3
# A count is borne out when its worst peak has no more than this misfit.
_CONFIRMING_MISFIT = 0.1
# The gentlest view settles the count if it fits tightly there, and loosely in another.
_TIGHT_MISFIT = 0.025
_LOOSE_MISFIT = 0.2
# Multiples of the resolution, which is only an estimate: hence the overlap.
_ABOVE_NOISE = 1.5
_WITHIN_NOISE = 2.0


def _gaps(front: WhitenedCumulant) -> Array:
    """Entry k − 1 is the factor by which the eigenvalues drop after the k-th."""
    sizes = np.abs(front.spectrum[: largest_count(front.dimension) + 1])
    return np.maximum(sizes[:-1] / np.maximum(sizes[1:], _NEGLIGIBLE * front.sampling_noise), 1.0)


def _is_spanned_by_lifts(subspace: Subspace) -> bool:
    return bool(misfits(subspace).max() <= _CONFIRMING_MISFIT)


def hints_at_other_count(front: WhitenedCumulant) -> bool:
    """Whether the spectrum also drops somewhere else, at a count that the search bears out."""
    gaps = _gaps(front)
    for index in np.argsort(-gaps)[:_GAPS_TRIED]:
        count = int(index) + 1
        if count == front.n_components or gaps[index] < max(MIN_GAP, min(front.gap, CLEAR_GAP)):
            continue
        held = count < front.n_components
        if _is_spanned_by_lifts(
            front.subspace.truncated(count) if held else Subspace.leading(front.cumulant, count)
        ):
            return True
    return False


class _View:
    """What one shrinkage shows of each count."""

    def __init__(self, front: WhitenedCumulant) -> None:
        self.gaps = _gaps(front)
        self.heights = np.abs(front.spectrum) / front.resolution
        self.featureless = front.is_featureless
        self._subspace = front.subspace
        self._misfits: dict[int, Array] = {}

    def misfits(self, count: int) -> Array:
        if count not in self._misfits:
            self._misfits[count] = misfits(self._subspace.truncated(count))
        return self._misfits[count]

    def sharpest_drops(self) -> list[int]:
        best = np.argsort(-self.gaps)[:_GAPS_TRIED]
        return [] if self.featureless else [int(index) + 1 for index in best if self.gaps[index] >= MIN_GAP]

    def is_plain(self, count: int) -> bool:
        """Whether `count` eigenvalues stand above sampling noise, with lifts that span their subspace."""
        last, following = self.heights[count - 1 : count + 1]
        return bool(
            last > _ABOVE_NOISE and following < _WITHIN_NOISE and self.misfits(count).max() <= _TIGHT_MISFIT
        )


def _best_misfit(views: list[_View], count: int) -> float:
    """The least mean misfit among the views that bear the count out."""
    confirming = [view.misfits(count) for view in views if view.misfits(count).max() <= _CONFIRMING_MISFIT]
    return min((float(values.mean()) for values in confirming), default=math.inf)


def estimate_count(samples: Samples) -> int | None:
    """The number of atoms, where the spectrum shows one and the search bears it out.

    Hard shrinking gives noise eigenvalues of its own. Gentle shrinking does the same for
    outliers, and needs more samples. So each count that one shows is put to the others.
    """
    check_size(None, samples.n_features)
    views = []
    for shrinkage in SHRINKAGES:
        front = measure(samples, None, shrinkage)
        if front.dimension == 1:
            return 1
        views.append(_View(front))
    *harder, gentle = views
    counts = sorted({count for view in views for count in view.sharpest_drops()}, reverse=True)
    for count in counts:
        if gentle.is_plain(count) and any(view.misfits(count).max() <= _LOOSE_MISFIT for view in harder):
            return count

    fits = {}
    for count in counts:
        fits[count] = _best_misfit([view for view in views if view.gaps[count - 1] >= MIN_GAP], count)
        # Below a drop that every view shows lie only the strong atoms, however well they fit alone.
        unanimous = all(view.gaps[count - 1] >= CLEAR_GAP and view.heights[count - 1] > 1 for view in views)
        if unanimous and fits[count] < math.inf:
            break
    if min(fits.values(), default=math.inf) == math.inf:
        return None
    # When the weakest atoms are close to the noise, the drop may fall a place or two from the count.
    best = min(fits, key=fits.__getitem__)
    nearby = range(max(1, best - _NEIGHBOURS), min(best + _NEIGHBOURS, len(gentle.gaps)) + 1)
    return min(nearby, key=partial(_best_misfit, views))
