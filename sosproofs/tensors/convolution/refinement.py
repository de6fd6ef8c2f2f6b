"""Refining filters by sparse coding, and deciding whether that helped."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.fft import irfft, rfft
from scipy.linalg import solve

from sosproofs.tensors.convolution.coding import SparseCoder
from sosproofs.tensors.convolution.cumulants import polyspectrum
from sosproofs.tensors.convolution.least_squares import FINAL_TOLERANCE, Fit, descend, rescaled
from sosproofs.tensors.convolution.orders import CLEAR
from sosproofs.tensors.convolution.shifts import Array, align, crop, pad, peak_on_tap, roomy, unit
from sosproofs.tensors.convolution.signals import Signals, excerpt

EXCERPT_SIZE = 2**15
"""Samples that the polish reads, unless the filters need more; its cost stops growing here."""
SAMPLES_PER_TAP = 128
FIRST_PENALTY = 0.7
MIN_PENALTY = 0.1
"""Both in standard deviations of the signal. A smaller penalty lets any filter explain anything."""
PENALTY_PER_SPREAD = 2.5
"""Noise passes this threshold at about one position in a hundred."""
MAX_ROUNDS = 60
SETTLED = 1e-6
"""The squared distance that no unit filter exceeds in the last round."""
RIDGE = 1e-4
"""Relative to the mean diagonal; holds still a filter that is never used."""
WINDOW_STARTS = 3
JUDGING_ROUNDS = 4
PARSIMONY = 2.0
"""Rivals are compared at this multiple of the penalty, which favours whole events over their pieces."""
STRICT_ROUNDS = 20
"""Windows of the signal are refined at that multiple too, at first."""
MAX_UNEXPLAINED = 0.6
"""A code that leaves more of the variance is mostly picking out noise, which biases the filters."""
SAMPLING_ERRORS = 3.0
"""A polish that errs as much as the cumulant fit lies two squared sampling errors from it, on average."""
CLEAR_GAIN = 0.1
"""The share of the coding cost whose saving outweighs the cumulant's opinion."""
TIE = 0.05
"""A difference below this share, of a code's sparsity term or of a residual, is none."""


@dataclass(frozen=True)
class _Sample:
    """The excerpt on which filters are refined and compared."""

    signals: Signals
    samples: Array
    observed: NDArray[np.bool_]
    in_doubt: bool
    """Whether the cumulant fit is unclear, in which case the residual may well not be white noise."""

    def refine(self, filters: Array, strict_rounds: int = 0) -> tuple[Array, float]:
        """Alternate between activations and filters. Also returns the penalty that suits the result."""
        taps, period = self.signals.taps, self.signals.period
        filters = pad(unit(filters), roomy(taps, period))
        coder = SparseCoder(self.samples, self.observed, len(filters))
        penalty = FIRST_PENALTY
        coder.advance(filters, penalty)
        for index in range(MAX_ROUNDS):
            strict = index < strict_rounds
            coder.advance(filters, PARSIMONY * penalty if strict else penalty)
            previous, filters = filters, unit(filters + _correction(coder, filters.shape[1]))
            noise = coder.matched_spread(filters) if self.in_doubt else coder.spread
            penalty = max(PENALTY_PER_SPREAD * noise, MIN_PENALTY)
            if not strict and ((filters - previous) ** 2).sum(axis=1).max() < SETTLED:
                break
        skews = (coder.activations**3).sum(axis=(1, 2))
        return unit(crop(filters, taps, period)) * np.where(skews < 0, -1, 1)[:, None], penalty

    def costs(self, filters: Array, penalty: float) -> tuple[float, float]:
        """The misfit and sparsity terms of the best code for these filters."""
        coder = SparseCoder(self.samples, self.observed, len(filters))
        for _ in range(JUDGING_ROUNDS):
            coder.advance(unit(filters), penalty)
        return coder.costs(penalty)

    def windows(self, count: int, rng: np.random.Generator) -> Array:
        """Pieces of the signal around random peaks, as a start that owes nothing to the cumulants."""
        taps, width = self.signals.taps, self.samples.shape[1]
        odds = self.samples.ravel() ** 4 + np.finfo(float).tiny
        rows, peaks = np.divmod(rng.choice(odds.size, count, p=odds / odds.sum()), width)
        columns = (peaks[:, None] + np.arange(taps) - taps // 2) % width
        return np.asarray(self.samples[rows[:, None], columns])


def polished(signals: Signals, fit: Fit, rivals: Sequence[Fit], rng: np.random.Generator) -> Array | None:
    """Unit filters that are better than those of `fit`, or None if sparse coding finds none.

    When the fit is in doubt, its `rivals` and windows of the signal are refined as well.
    """
    size = max(EXCERPT_SIZE, SAMPLES_PER_TAP * fit.filters.size)
    sample = _Sample(signals, *excerpt(signals, size), in_doubt=fit.clarity < CLEAR)
    refined = [sample.refine(start.filters) for start in (fit, *rivals)]
    if sample.in_doubt:
        count = len(fit.filters)
        refined += [sample.refine(sample.windows(count, rng), STRICT_ROUNDS) for _ in range(WINDOW_STARTS)]
    candidates, penalties = zip(*refined)
    penalty = min(penalties)
    best: Array = candidates[0]
    if len(candidates) > 1:
        best = min(candidates, key=lambda filters: sum(sample.costs(filters, PARSIMONY * penalty)))
    misfit, sparsity = sample.costs(best, penalty)
    if 2 * misfit > MAX_UNEXPLAINED * sample.samples[sample.observed].var():
        return None
    move = 1 - align(fit.filters, best, circular=signals.circular)[1].mean()
    within_error = move <= SAMPLING_ERRORS * _sampling_error(signals, fit)
    if not within_error and misfit + sparsity > (1 - CLEAR_GAIN) * sum(sample.costs(fit.filters, penalty)):
        return None
    if not sample.in_doubt:
        return best
    # Events in continuous time fall between samples, which leaves a filter's fractional shift open. If both
    # the code and the cumulant are indifferent, the peak goes on a tap, as in an average of aligned events.
    centred = peak_on_tap(best, signals.period)
    same_code = sum(sample.costs(centred, penalty)) < misfit + (1 + TIE) * sparsity
    same_cumulant = rescaled(fit.target, centred).residual < (1 + TIE) * rescaled(fit.target, best).residual
    return centred if same_code and same_cumulant else best


def _sampling_error(signals: Signals, fit: Fit) -> float:
    """The filters' mean squared error: about their distance from the fit to half of the data."""
    half = polyspectrum(signals.half(), fit.target.order)
    if not half.energy:
        return 1.0
    refit = descend(Fit(half, fit.filters), FINAL_TOLERANCE)
    return 1 - float(align(fit.filters, refit.filters, circular=signals.circular)[1].mean())


def _correction(coder: SparseCoder, taps: int) -> Array:
    """The change of filters that best explains the residual, with the activations held fixed."""
    count, _, width = coder.activations.shape
    spectra = rfft(coder.activations)
    # The baseline is free, so the activations' mean explains nothing.
    spectra[:, :, 0] -= spectra[:, :, 0].mean(axis=1, keepdims=True)
    correlations = irfft(np.einsum("lrj,krj->lkj", spectra.conj(), spectra).astype(complex), width)
    lags = np.arange(taps)[:, None] - np.arange(taps)
    matrix = correlations[:, :, lags].transpose(0, 2, 1, 3).reshape(count * taps, -1)
    matrix += RIDGE * max(np.diag(matrix).mean(), 1) * np.eye(len(matrix))
    pull = irfft((spectra.conj() * rfft(coder.residual)).sum(axis=1), width)[:, :taps]
    return np.asarray(solve(matrix, pull.ravel(), assume_a="pos")).reshape(count, taps)
