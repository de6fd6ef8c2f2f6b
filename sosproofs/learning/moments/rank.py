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


def _drops(cumulant: WhitenedCumulant, above: int = 0) -> list[int]:
    """The counts over `above` after which the eigenvalues drop most sharply."""
    sizes = np.abs(cumulant.spectrum[: largest_count(cumulant.dimension) + 1])
    gaps = (sizes[:-1] / np.maximum(sizes[1:], _NEGLIGIBLE * cumulant.sampling_noise + 1e-300))[above:]
    return [above + int(index) + 1 for index in np.argsort(-gaps)[:_GAPS_TRIED] if gaps[index] >= _MIN_GAP]


def is_complete(cumulant: WhitenedCumulant) -> bool:
    """Whether the next eigenvalue is too small to be one more atom's."""
    last, following = np.append(np.abs(cumulant.spectrum), 0)[cumulant.n_components - 1 :][:2]
    return bool(following < max(last / _CLEAR_GAP, _WITHIN_NOISE * cumulant.resolution))


class _Candidate(NamedTuple):
    """A count at one shrinkage, with the mean misfit of its peaks, and whether they bear it out."""

    cumulant: WhitenedCumulant
    misfit: float
    confirmed: bool

    @classmethod
    def of(cls, cumulant: WhitenedCumulant) -> "_Candidate":
        misfits = cumulant.misfits(find_components(cumulant.subspace, np.random.default_rng(0)))
        above_noise = abs(cumulant.spectrum[cumulant.n_components - 1]) > cumulant.sampling_noise
        return cls(cumulant, float(misfits.mean()), bool(above_noise and misfits.max() <= MAX_MISFIT))

    @property
    def rank(self) -> int:
        return self.cumulant.n_components


def _candidates(cumulants: Cumulants, count: int | None) -> list[_Candidate]:
    """Each likely overcomplete count at each shrinkage: the confirmed first, and then by misfit."""
    tried: list[_Candidate] = []
    for shrinkage in SHRINKAGES:
        cumulant = cumulants.at(shrinkage)
        ranks = {*_drops(cumulant, cumulant.dimension), *([count] if count else [])}
        tried += [_Candidate.of(cumulant.with_rank(rank)) for rank in sorted(ranks)]
        if cumulant.dimension > _FEW_DIMENSIONS and any(one.confirmed for one in tried):
            break
    return sorted(tried, key=lambda one: (not one.confirmed, one.misfit))


def _best_confirmed(tried: list[_Candidate], count: int | None) -> _Candidate | None:
    """Of those that fit nearly best, the given count if it leaves nothing out, and else the greatest."""
    good = [one for one in tried if one.confirmed and one.misfit <= _NEARLY_AS_GOOD * tried[0].misfit]
    if any(one.rank == count and is_complete(one.cumulant) for one in good):
        good = [one for one in good if one.rank == count]
    return max(good, key=lambda one: one.rank, default=None)


def first_guess(cumulants: Cumulants) -> WhitenedCumulant:
    """The hardest shrinkage, at its sharpest drop; with none, at one atom to a dimension."""
    cumulant = cumulants.at(SHRINKAGES[0])
    return cumulant.with_rank([*_drops(cumulant), cumulant.dimension][0])


def best_overcomplete(cumulants: Cumulants, count: int | None) -> tuple[WhitenedCumulant | None, int | None]:
    """The cumulant that fits best with more atoms than dimensions, and their number if it is certain.

    The cumulant has `count` atoms, if that is given, whatever number the spectrum shows.
    """
    tried = _candidates(cumulants, count)
    best = _best_confirmed(tried, count)
    preferred = [best, *tried] if best else tried
    cumulant = next((one.cumulant for one in preferred if count in (None, one.rank)), None)
    if best is None or not is_complete(best.cumulant):
        return cumulant, None
    one_more = count is None and any(one.confirmed and one.rank == best.rank + 1 for one in tried)
    return cumulant, None if one_more else best.rank
