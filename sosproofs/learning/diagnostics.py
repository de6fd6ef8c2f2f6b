"""Telling from the moments whether a fit can be trusted, and why not."""

import numpy as np

from sosproofs.learning.moments.cumulant import WhitenedCumulant
from sosproofs.learning.moments.rank import CLEAR_GAP, MIN_GAP, estimate_count, hints_at_other_count
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import MAX_DIMENSION, Array

# Closeness to the subspace: true atoms come near 1, and junk near ½.
_POOR_QUALITY = 0.85
_SHARP_QUALITY = 0.97
# With fewer samples than this for each lifted dimension, even sparse data may look Gaussian.
_SAMPLES_PER_MOMENT = 5
# Up to this many features, counting the atoms afresh takes seconds.
_QUICK_DIMENSION = 64


class RecoveryWarning(UserWarning):
    """The learned atoms may not be the true ones. The message names the cause."""


def fits_well(quality: Array) -> bool:
    return bool(quality.min(initial=1.0) >= _POOR_QUALITY)


def _other_count(front: WhitenedCumulant, samples: Samples, clean: bool) -> int | None:
    """The number of atoms that the moments show, if there is reason to look and it is not the one used."""
    # Directions that were cut to leave one for each atom may have held more atoms.
    cut = not clean and front.n_components == front.dimension < samples.n_features <= _QUICK_DIMENSION
    if not cut and (samples.n_features > MAX_DIMENSION or not hints_at_other_count(front)):
        return None
    shown = estimate_count(samples)
    return None if shown == front.n_components else shown


def diagnose(
    front: WhitenedCumulant, samples: Samples, quality: Array, *, refined: bool, recount: bool
) -> str | None:
    """What stands against atoms whose closeness to the subspace is `quality`, if anything does.

    With `recount`, the number of atoms was the user's, and is compared with what the moments show.
    """
    if front.dimension == 1:
        return None
    count, size = front.n_components, len(front.spectrum)
    too_few = (
        f"Too few samples: with {front.n_samples:,}, sampling noise hides the weakest of {count} atoms "
        f"in {front.dimension} dimensions. Collect more samples, or ask for fewer atoms."
    )
    if front.is_featureless:
        if front.n_samples < _SAMPLES_PER_MOMENT * size:
            return too_few
        return (
            f"The data are nearly Gaussian: the fourth cumulant of these {front.n_samples:,} samples is no "
            "larger than sampling noise, so the atoms are arbitrary. The codes must be sparse, or otherwise "
            "far from Gaussian."
        )
    clean = fits_well(quality) and front.gap >= MIN_GAP
    if recount and (shown := _other_count(front, samples, clean)):
        return f"Probably the wrong number of atoms: the moments show {shown}, not {count}."
    if clean and (refined or not len(quality) or np.median(quality) >= _SHARP_QUALITY):
        if recount or front.gap >= CLEAR_GAP:
            return None
        return (
            f"The number of atoms is uncertain: the weakest of the {count} found barely stands out, so "
            "weaker ones may be hidden. Give the number if you know it, or collect more samples."
        )
    if front.unexplained <= front.sampling_noise:
        return (
            f"{too_few} Heavy noise and nearly Gaussian codes call for many more samples, and with no true "
            "dictionary, as in photographs, no number is enough."
        )
    return (
        f"The data do not follow a sparse model with {count} atoms: their fourth moments hold more than "
        "those atoms and sampling noise explain. There may be more atoms, or the codes may depend on each "
        "other, as in photographs. The atoms may still be useful for coding."
    )
