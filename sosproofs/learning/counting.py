"""Reading the number of atoms from the spectrum of the fourth cumulant."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sosproofs.learning.front_end import SOFTNESSES, FrontEnd, check_size, largest_count, measure, misfits
from sosproofs.learning.samples import Samples
from sosproofs.tensors.ascent import Subspace
from sosproofs.tensors.lifting import Array

# The least drop between consecutive eigenvalues that may mark the number of atoms.
MIN_GAP = 1.2
# A drop that chance seldom gives.
_CLEAR_GAP = 1.5
# The most that a drop counts for at each softness, so that none outvotes the others alone.
# The gentlest is closest to the true cumulant.
_DECISIVE_GAPS = (2.5, 3.0, 6.0)
_GAPS_TRIED = 3
# Eigenvalues below this share of the sampling noise have accidental ratios.
_NEGLIGIBLE = 0.3
# A count is borne out when its worst peak has no more than this misfit.
_CONFIRMING_MISFIT = 0.1


def _gaps(front: FrontEnd) -> Array:
    """Entry k − 1 is the factor by which the eigenvalues drop after the k-th."""
    sizes = np.abs(front.spectrum[: largest_count(front.dimension) + 1])
    return np.maximum(sizes[:-1] / np.maximum(sizes[1:], _NEGLIGIBLE * front.sampling_noise), 1.0)


def _is_spanned_by_lifts(subspace: Subspace) -> bool:
    return bool(misfits(subspace).max() <= _CONFIRMING_MISFIT)


def hints_at_other_count(front: FrontEnd) -> bool:
    """Whether the spectrum also drops somewhere else, at a count that the search bears out."""
    gaps = _gaps(front)
    for index in np.argsort(-gaps)[:_GAPS_TRIED]:
        count = int(index) + 1
        if count == front.n_components or gaps[index] < max(MIN_GAP, min(front.gap, _CLEAR_GAP)):
            continue
        held = count < front.n_components
        if _is_spanned_by_lifts(
            front.subspace.truncated(count) if held else Subspace.leading(front.cumulant, count)
        ):
            return True
    return False


class _View(NamedTuple):
    """What one softness shows. Entry k − 1 of each array is about the count k."""

    subspace: Subspace
    gaps: Array
    votes: Array
    clear: NDArray[np.bool_]

    def confirms(self, count: int) -> bool:
        return self.gaps[count - 1] >= MIN_GAP and _is_spanned_by_lifts(self.subspace.truncated(count))


def estimate_count(samples: Samples) -> int | None:
    """The number of atoms, where the spectrum shows one and the search bears it out.

    Hard shrinking gives noise eigenvalues of its own, and gentle shrinking does the same for
    outliers. The drop after the last atom is the one that they share.
    """
    check_size(None, samples.n_features)
    views = []
    for softness, decisive in zip(SOFTNESSES, _DECISIVE_GAPS):
        front = measure(samples, None, softness)
        if front.dimension == 1:
            return 1
        if not front.is_featureless:
            gaps = _gaps(front)
            clear = (gaps >= _CLEAR_GAP) & (np.abs(front.spectrum[: len(gaps)]) > front.sampling_noise)
            views.append(_View(front.subspace, gaps, np.minimum(gaps, decisive), clear))
    if not views:
        return None
    # Strong atoms may stand apart from weak ones, so of the counts that every view shows, the largest leads.
    unanimous = np.flatnonzero(np.all([view.clear for view in views], axis=0))[::-1]
    by_votes = np.argsort(np.prod([view.votes for view in views], axis=0), kind="stable")[::-1]
    for index in dict.fromkeys([*unanimous[:_GAPS_TRIED], *by_votes[:_GAPS_TRIED]]):
        if any(view.confirms(int(index) + 1) for view in views):
            return int(index) + 1
    return None
