"""Telling whether learned filters can be trusted."""

from collections.abc import Iterator

import numpy as np

from sosproofs.learning.diagnostics import MAX_ERROR
from sosproofs.tensors.convolution.cumulants import sampling_noise
from sosproofs.tensors.convolution.grid import Array, shape_text
from sosproofs.tensors.convolution.least_squares import Fit
from sosproofs.tensors.convolution.orders import MAX_ENTRIES, entries, is_crowded, tries_fourth
from sosproofs.tensors.convolution.refinement import Polish
from sosproofs.tensors.convolution.shifts import SAME_SHAPE, copies, pair_likeness
from sosproofs.tensors.convolution.signals import Signals

GOOD_RESIDUAL, POOR_RESIDUAL = 0.1, 0.3
"""Between these, a residual is poor only if sampling error cannot account for it."""
NOISE_MARGIN, FAINT_MARGIN = 1.5, 0.9
"""A right fit absorbs part of the sampling error, so it leaves less than that error, not more. The second
holds for a large residual where all events are faint, since no code could show that a shape is missing."""
FAINT_SHARE = 0.005
"""A spare filter, which has only sampling error to fit, supplies less of the cumulant's energy."""
MIN_WORTH = 0.25
"""The events of a filter that picks out noise barely pass the threshold, and so save little."""
CLEAR_WORTH, VOID_RESIDUAL = 2.0, 0.9
"""The edges of a photograph, once whitened, are worth less and leave more."""


def doubts(signals: Signals, fit: Fit, errors: Array, polish: Polish | None, final: Fit) -> Iterator[str]:
    """A sentence for each reason to distrust the filters, which any polish took from `fit` to `final`.

    `errors` are their squared errors. Filters that the polish had to search for are judged by their code,
    since the cumulant of a small event is lost in the sampling error of a large one. Where all events are
    faint or crowded, any overlap of them makes a filter that a code will use, so one that saves little must
    show in the cumulant.
    """
    if polish and polish.reconstructs:
        yield (
            "The image has texture, as a photograph has, and is no sum of a few shapes in even noise. The "
            "filters were fitted to reconstruct it, and another random_state may give others that do as well."
        )
        return
    count, taps = len(fit.filters), shape_text(signals.shape)
    worths, residual = polish.worths if polish else None, final.residual
    least = residual if worths is not None and residual > POOR_RESIDUAL else min(residual, fit.residual)
    sampled = polish is not None and polish.sampled
    faint = sampled and (worths is None or worths.max() < CLEAR_WORTH)
    margin = FAINT_MARGIN if faint and least > POOR_RESIDUAL else NOISE_MARGIN
    if (least > POOR_RESIDUAL and not sampled and _saves_little(polish)) or (
        least > GOOD_RESIDUAL and least > margin * sampling_noise(signals, fit.target)
    ):
        yield (
            f"The fit is poor: the filters leave a residual of {residual:.2f} in the cumulant of order "
            f"{fit.target.order}. There may be more filters or longer ones, too little data, or events that "
            "are not independent."
        )
        if polish is None and fit.target.order == 3 and not tries_fourth(signals):
            affordable = entries(signals, 4) <= MAX_ENTRIES
            yield "If the activations are symmetric, they need the fourth cumulant" + (
                ". Try order=4, which is slow." if affordable else f", which is too costly for {taps} taps."
            )
    elif polish and polish.replaced:
        yield (
            "A shape whose events fall between samples took two filters. One was learned again from what "
            "remained, and is either a small or rare shape, or noise. If noise, use a smaller n_components."
        )
    elif (faint and final.clarity < 1 and _saves_little(polish)) or _has_spare(signals, fit, polish):
        yield (
            "At least one filter adds so little to the fit that it may be noise, a copy of another, or "
            "two events that overlap. Try a smaller n_components, or more data."
        )
    elif errors.max() > MAX_ERROR:
        yield f"A filter is uncertain, with an error of about {errors.max():.2f} (see errors_). " + (
            "Its events are so few or so faint, or so crowded, that it may be noise, two events that "
            "overlap, or half a sample off. Collect more data, or try a smaller n_components."
            if polish is None or polish.distortions.max() <= MAX_ERROR
            else "The noise is far louder in some places than in others, as lossy compression such as JPEG "
            "leaves it, and may have bent or replaced the filter. Use an uncompressed image if there is one."
        )
    elif polish and any(not len(copies(more, signals.period)) for more in polish.cheaper_extensions()):
        yield (
            f"The signal holds more shapes than the {count} asked for, so a filter may blend two of them, or "
            "have gone to a recurring artefact. Try a larger n_components."
        )
    if is_crowded(signals, count):
        yield (
            f"{count} filters are many for {taps} taps, so a small residual does not show that they are "
            "right. Compare fits with several values of random_state."
        )


def found_no_events(fit: Fit, polish: Polish | None) -> bool:
    """Whether the filters explain next to nothing of the cumulant, and most of them little in a code."""
    slight = polish and polish.worths is not None and np.median(polish.worths) < CLEAR_WORTH
    return bool((polish is None or polish.biased or slight) and fit.residual > VOID_RESIDUAL)


def _saves_little(polish: Polish | None) -> bool:
    """Whether no code shows that every filter is worth having, which faint events may be all the same."""
    return polish is None or polish.worths is None or bool(polish.worths.min() < MIN_WORTH)


def _has_spare(signals: Signals, fit: Fit, polish: Polish | None) -> bool:
    if polish is None or (polish.worths is None and not polish.sampled):
        return bool(fit.clarity < 1 or fit.contributions.min() < FAINT_SHARE * fit.target.energy)
    if (_saves_little(polish) and not polish.sampled) or len(copies(polish.filters, signals.period)):
        return True
    # Two shifts of one smooth shape come close to most others, so a busy filter is not suspected.
    filters = polish.filters
    return len(filters) > 1 and any(
        pair_likeness(filters[index], np.delete(filters, index, axis=0), signals.period) > SAME_SHAPE
        for index in np.flatnonzero(polish.rare)
    )


def baseline_step(recording: int, sample: int) -> str:
    return (
        f"The baseline has a step near sample {sample:,} of recording {recording} (counting from 0), and "
        "perhaps others. Steps can displace a filter, and spoil the activations. Split the recording at "
        "each, and pass the parts as a list."
    )


def isolated_events(count: int) -> str:
    return (
        f"The filters rest on {count} large {'event' if count == 1 else 'events'} in what is otherwise "
        "nearly Gaussian noise. If that is an artefact, cut it out of the signal; if not, collect more data."
    )
