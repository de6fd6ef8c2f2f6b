"""Restarting the overcomplete search until its answer is exact, or is determined and found repeatedly."""

import math

import numpy as np

from sosproofs.tensors.lifting import unit_rows
from sosproofs.tensors.power import Decomposition, fit_jointly, grow_and_fit, most_needed, squared_error
from sosproofs.tensors.subspace import Subspace

MAX_STARTS = 50
# Starts that must end at the best fit, if that is not exact.
_AGREEING = 4
# Squared errors below this share of the tensor's squared length are rounding, even in single precision.
_EXACT = 1e-11
# Fits whose squared errors differ by less than this share are the same minimum.
_SAME_ERROR = 1e-3
# A fit is determined if noise as large as its residual moves no term by more than this, in 1 − Cor.
_DETERMINED = 0.005
_NOISE_TERMS_PER_TERM = 10
# Drawn afresh for each start, on a log scale, so that starts do not all follow one path.
_SHRINKAGE_RANGE = (0.005, 0.15)
_SHRUNK_STEPS, _PRUNED_STEPS, _FINAL_STEPS = 150, 40, 3000


def _from_spare_terms(tensor: Subspace, rank: int, rng: np.random.Generator) -> Decomposition:
    """A fit of order 3 that starts with too many terms, shrinks their weights, and drops the least needed.

    Spare terms open ways out of local minima, and shrinking stops pairs of terms from growing to cancel.
    """
    count = rank + 1 + rank // 3
    shrinkage = float(np.exp(rng.uniform(*np.log(_SHRINKAGE_RANGE))))
    weights = np.full(count, np.linalg.norm(tensor.weights) / count)
    terms = Decomposition(weights, unit_rows(rng.standard_normal((count, tensor.dimension))), 3)
    for share in (1, 0.1):
        terms = fit_jointly(tensor, terms, _SHRUNK_STEPS, share * shrinkage)
    while count > rank:
        count = (count + rank) // 2
        terms = fit_jointly(tensor, most_needed(terms, count), _PRUNED_STEPS, 0.1 * shrinkage)
    return fit_jointly(tensor, terms)


def _is_determined(tensor: Subspace, terms: Decomposition, rng: np.random.Generator) -> bool:
    """Whether the terms withstand noise of the size that their residual implies.

    Near the greatest rank, quite wrong terms fit all but a trace of the tensor, and many starts can end at
    them. That trace lies in the few directions that the terms cannot reach, so it stands for much noise.
    """
    count, order = _NOISE_TERMS_PER_TERM * len(terms.weights), tensor.order
    entries = math.comb(tensor.dimension + order - 1, order)
    energy = max(squared_error(tensor, terms), 0) * entries / max(entries - terms.vectors.size, 1)
    directions = unit_rows(rng.standard_normal((count, tensor.dimension)))
    noise = Decomposition(rng.standard_normal(count), directions, order).to_tensor()
    noisy = terms.to_tensor() + noise * (math.sqrt(energy) / np.linalg.norm(noise))
    moved = fit_jointly(Subspace.of_tensor(noisy), terms).vectors
    return bool(np.min(np.sum(moved * terms.vectors, axis=1) ** 2) > 1 - _DETERMINED)


def confirmed_fit(whole: Subspace, rank: int, rng: np.random.Generator) -> tuple[Decomposition, bool]:
    """The best fit found, and whether it is exact, or else determined and found again and again."""
    # Beyond the rank, the flattening holds only noise.
    tensor = whole.truncated(rank)
    exact = _EXACT * float(tensor.weights @ tensor.weights)
    # At order 4 a term cannot change sign, so random terms are no start.
    restart = _from_spare_terms if tensor.order == 3 else grow_and_fit
    best, least, agreeing = grow_and_fit(tensor, rank, rng), np.inf, 0
    for start in range(MAX_STARTS):
        terms = restart(tensor, rank, rng) if start else best
        if squared_error(tensor, terms) < 2 * least:
            terms = fit_jointly(tensor, terms, _FINAL_STEPS)
        error = squared_error(tensor, terms)
        if error < (1 - _SAME_ERROR) * least:
            best, least, agreeing = terms, error, 0
        agrees = error < (1 + _SAME_ERROR) * least
        agreeing += agrees
        if least < exact or (agrees and agreeing == _AGREEING and _is_determined(whole, best, rng)):
            return best, True
    return best, False
