"""The number of atoms that the fourth cumulant suggests: a drop in its spectrum, which a search bears out."""

import numpy as np

from sosproofs.learning.moments.cumulant import SHRINKAGES, Cumulants, WhitenedCumulant, largest_count
from sosproofs.tensors.lifting import Array
from sosproofs.tensors.subspace import find_components

# A count is borne out when its worst peak has no more than this misfit.
MAX_MISFIT = 0.1
# The least drop between consecutive eigenvalues that may mark the number of atoms.
_MIN_GAP = 1.2
# A drop that chance seldom gives.
_CLEAR_GAP = 1.5
_GAPS_TRIED = 3
# Eigenvalues below this share of the sampling noise have accidental ratios.
_NEGLIGIBLE = 0.3
# In more dimensions each shrinkage takes seconds, and many atoms leave little for it to bend.
_FEW_DIMENSIONS = 32


def _drops(front: WhitenedCumulant, above: int = 0, least: float = _MIN_GAP) -> list[int]:
    """The counts over `above` after which the eigenvalues drop most sharply."""
    sizes = np.abs(front.spectrum[: largest_count(front.dimension) + 1])
    gaps = (sizes[:-1] / np.maximum(sizes[1:], _NEGLIGIBLE * front.sampling_noise + 1e-300))[above:]
    return [above + int(index) + 1 for index in np.argsort(-gaps)[:_GAPS_TRIED] if gaps[index] >= least]


def _peak_misfits(front: WhitenedCumulant) -> Array:
    return front.misfits(find_components(front.subspace, np.random.default_rng(0)))


def first_guess(cumulants: Cumulants) -> WhitenedCumulant:
    """The hardest shrinkage, at its sharpest drop; with none, at one atom to a dimension."""
    front = cumulants.at(SHRINKAGES[0])
    return front.with_rank([*_drops(front), front.dimension][0])


def best_overcomplete(cumulants: Cumulants, count: int | None) -> tuple[WhitenedCumulant | None, int | None]:
    """The shrinkage and the count above the dimension whose peaks fit best, and the count that is borne out.

    The first has `count` atoms, if that is given.
    """
    tried: list[tuple[float, bool, WhitenedCumulant]] = []
    for shrinkage in SHRINKAGES:
        front = cumulants.at(shrinkage)
        for rank in sorted({*_drops(front, front.dimension), *([count] if count else [])}):
            misfits = _peak_misfits(candidate := front.with_rank(rank))
            tried.append((misfits.mean(), misfits.max() <= MAX_MISFIT, candidate))
        if front.dimension > _FEW_DIMENSIONS and any(confirmed for _, confirmed, _ in tried):
            break
    tried.sort(key=lambda entry: (not entry[1], entry[0]))
    clear = [
        front.n_components
        for _, confirmed, front in tried[:1]
        if confirmed and front.n_components in _drops(front, front.dimension, _CLEAR_GAP)
    ]
    shown = clear[0] if clear else None
    return next((front for *_, front in tried if count in (None, front.n_components)), None), shown
