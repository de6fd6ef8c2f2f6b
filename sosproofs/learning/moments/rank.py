"""The number of atoms that the fourth cumulant suggests: a drop in its spectrum, which a search bears out."""

from typing import NamedTuple

import numpy as np

from sosproofs.learning.moments.cumulant import SHRINKAGES, Cumulants, WhitenedCumulant, largest_count
from sosproofs.tensors.subspace import find_components

# A count is borne out when its worst peak has no more than this misfit.
MAX_MISFIT = 0.1
# The least drop between consecutive eigenvalues that may mark the number of atoms.
_MIN_GAP = 1.2
# Nothing is hidden below a drop this large, or below one that ends within this multiple of the resolution.
_CLEAR_GAP, _WITHIN_NOISE = 3.0, 1.5
# The strong atoms alone may fit best, so a greater count is preferred up to this multiple of their misfit.
_NEARLY_AS_GOOD = 3.0
_GAPS_TRIED = 3
# Eigenvalues below this share of the sampling noise have accidental ratios.
_NEGLIGIBLE = 0.3
# In more dimensions each shrinkage takes seconds, and many atoms leave little for it to bend.
_FEW_DIMENSIONS = 32


def _drops(front: WhitenedCumulant, above: int = 0) -> list[int]:
    """The counts over `above` after which the eigenvalues drop most sharply."""
    sizes = np.abs(front.spectrum[: largest_count(front.dimension) + 1])
    gaps = (sizes[:-1] / np.maximum(sizes[1:], _NEGLIGIBLE * front.sampling_noise + 1e-300))[above:]
    return [above + int(index) + 1 for index in np.argsort(-gaps)[:_GAPS_TRIED] if gaps[index] >= _MIN_GAP]


class _Candidate(NamedTuple):
    """A count at one shrinkage, with the mean misfit of its peaks, and whether they bear it out."""

    front: WhitenedCumulant
    misfit: float
    confirmed: bool

    @classmethod
    def of(cls, front: WhitenedCumulant) -> "_Candidate":
        misfits = front.misfits(find_components(front.subspace, np.random.default_rng(0)))
        above_noise = abs(front.spectrum[front.n_components - 1]) > front.sampling_noise
        return cls(front, float(misfits.mean()), bool(above_noise and misfits.max() <= MAX_MISFIT))

    @property
    def is_complete(self) -> bool:
        last, following = np.abs(self.front.spectrum[self.front.n_components - 1 :][:2])
        return bool(following < max(last / _CLEAR_GAP, _WITHIN_NOISE * self.front.resolution))


def _has_greater(tried: list[_Candidate], best: _Candidate) -> bool:
    return any(one.confirmed and one.front.n_components == best.front.n_components + 1 for one in tried)


def first_guess(cumulants: Cumulants) -> WhitenedCumulant:
    """The hardest shrinkage, at its sharpest drop; with none, at one atom to a dimension."""
    front = cumulants.at(SHRINKAGES[0])
    return front.with_rank([*_drops(front), front.dimension][0])


def best_overcomplete(cumulants: Cumulants, count: int | None) -> tuple[WhitenedCumulant | None, int | None]:
    """The cumulant that fits best with more atoms than dimensions, and their number if it is certain.

    The cumulant has `count` atoms, if that is given, whatever number the spectrum shows.
    """
    tried: list[_Candidate] = []
    for shrinkage in SHRINKAGES:
        front = cumulants.at(shrinkage)
        ranks = {*_drops(front, front.dimension), *([count] if count else [])}
        tried += [_Candidate.of(front.with_rank(rank)) for rank in sorted(ranks)]
        if front.dimension > _FEW_DIMENSIONS and any(candidate.confirmed for candidate in tried):
            break
    tried.sort(key=lambda candidate: (not candidate.confirmed, candidate.misfit))
    good = [one for one in tried if one.confirmed and one.misfit <= _NEARLY_AS_GOOD * tried[0].misfit]
    if count and any(one.front.n_components == count and one.is_complete for one in good):
        good = [one for one in good if one.front.n_components == count]
    best = max(good, key=lambda candidate: candidate.front.n_components, default=None)
    fronts = [
        one.front for one in ([best] if best else []) + tried if count in (None, one.front.n_components)
    ]
    certain = best and best.is_complete and (count or not _has_greater(tried, best))
    return (fronts[0] if fronts else None), (best.front.n_components if best and certain else None)
