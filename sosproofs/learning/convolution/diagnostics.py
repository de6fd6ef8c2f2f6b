"""Telling from the cumulant whether learned filters can be trusted."""

from collections.abc import Iterator

from sosproofs.tensors.convolution.cumulants import sampling_noise
from sosproofs.tensors.convolution.least_squares import Fit
from sosproofs.tensors.convolution.orders import MAX_FOURTH_PERIOD, is_crowded
from sosproofs.tensors.convolution.signals import Signals

GOOD_RESIDUAL, POOR_RESIDUAL = 0.1, 0.3
"""Between these, a residual is poor only if sampling error cannot account for it."""
NOISE_MARGIN = 1.5
"""A right fit absorbs part of the sampling error, so it leaves less than that error, not more."""
FAINT_SHARE = 0.005
"""A spare filter, which has only sampling error to fit, supplies less of the cumulant's energy."""


def doubts(signals: Signals, fit: Fit, residual: float) -> Iterator[str]:
    """A sentence for each reason to distrust `fit`. `residual` is that of the filters after any polish."""
    count, taps = fit.filters.shape
    least = min(residual, fit.residual)
    if residual > POOR_RESIDUAL or (
        least > GOOD_RESIDUAL and least > NOISE_MARGIN * sampling_noise(signals, fit.target)
    ):
        yield (
            f"The fit is poor: the filters leave a residual of {residual:.2f} in the cumulant of order "
            f"{fit.target.order}. There may be more filters or longer ones, too little data, or events that "
            "are not independent."
        )
        if signals.period > MAX_FOURTH_PERIOD:
            yield f"Symmetric activations need the fourth cumulant, which is too large for {taps} taps."
    elif fit.clarity < 1 or fit.contributions.min() < FAINT_SHARE * fit.target.energy:
        yield (
            "At least one filter adds so little to the fit that it may be noise, or a copy of another. "
            "Try a smaller n_components, or more data."
        )
    if is_crowded(count, taps, circular=signals.circular):
        yield (
            f"{count} filters are many for {taps} taps, so a small residual does not show that they are "
            "right. Compare fits with several values of random_state."
        )
