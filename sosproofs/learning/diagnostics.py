"""Telling whether a fit can be trusted, and naming the cause if not."""

import numpy as np
from numpy.typing import NDArray

from sosproofs.learning.refinement import Estimate
from sosproofs.tensors.decomposition import RecoveryWarning as RecoveryWarning

# Above these an atom is unreliable, two codes depend on each other, and too much is left as noise.
MAX_ERROR = 0.03
MAX_LINK = 0.15
MAX_UNEXPLAINED = 0.3
# With a greater error than this, there may be no atom at all.
ARBITRARY = 0.1
# An atom that is fitted to noise seldom saves this share of its price.
NEARLY_PAYS = 0.75
# With fewer samples than this for each atom or dimension, any doubt may come from that alone.
_SAMPLES_PER_ATOM = 25
_LISTED = 8


def naming(marked: NDArray[np.bool_], noun: str = "atom") -> str:
    places = np.flatnonzero(marked)
    if len(places) > _LISTED:
        return f"{len(places)} of the {len(marked)} {noun}s"
    return f"{noun}{'s' * (len(places) > 1)} {', '.join(map(str, places))} (counting from 0)"


def is_doubtful(estimate: Estimate) -> bool:
    return bool(
        np.any(estimate.errors > MAX_ERROR)
        or np.any(estimate.links > MAX_LINK)
        or estimate.unexplained > MAX_UNEXPLAINED
        or estimate.shown != len(estimate.atoms)
        or estimate.gaussian > 1
        or estimate.dependent
    )


def diagnose(estimate: Estimate, n_samples: int, n_features: int, dimension: int) -> str | None:
    """The first cause that stands against atoms fitted to such samples in `dimension` directions."""
    if not is_doubtful(estimate):
        return None
    count, shown = len(estimate.atoms), estimate.shown
    unreliable, linked = estimate.errors > MAX_ERROR, estimate.links > MAX_LINK
    worst = estimate.errors.max(initial=0)
    miscounted = f"Probably the wrong number of atoms: the samples show {shown}, not {count}."
    if shown is not None and shown > count:
        other = f" Or the codes of {naming(linked)} are large together, which can mimic further atoms."
        return miscounted + other * bool(linked.any())
    if n_samples < _SAMPLES_PER_ATOM * max(count, dimension):
        hint = " Each row is taken as a sample: if yours are columns, transpose them." * (
            n_samples < n_features
        )
        return (
            f"Too few samples: {n_samples:,} do not determine atoms of {n_features:,} features. "
            f"Copies of a row count once. Collect more samples, or use fewer features.{hint}"
        )
    if linked.any():
        return (
            f"The data do not follow a sparse model with independent codes: those of {naming(linked)} are "
            "large together. The fit cannot tell why. Possible causes are missing atoms, sources that depend "
            "on each other as in photographs, and noise that grows with the signal. The atoms may still be "
            "useful for coding."
        )
    if estimate.gaussian > 1:
        return (
            f"The data are nearly Gaussian: in {estimate.gaussian} strong directions, these {n_samples:,} "
            "samples cannot be told from Gaussian noise, so any atoms there are arbitrary or missing. All "
            "sources but one must be sparse, or otherwise far from Gaussian."
        )
    if 2 * unreliable.sum() > count and not (estimate.improvable or estimate.dependent):
        return (
            f"Most atoms are unreliable: the samples do not determine {naming(unreliable)}. Possible "
            "causes are too few samples, a feature of loud noise, codes that depend on each other, and no "
            "true dictionary, as in photographs. The atoms may still be useful for coding."
        )
    if estimate.unexplained > MAX_UNEXPLAINED:
        return (
            f"Much is unexplained: the atoms leave {estimate.unexplained:.0%} of the variance as noise, "
            "which may hide further atoms."
        )
    if estimate.dependent and shown in (None, count):
        return (
            "The sources depend on each other, so atoms may be biased or missing. Possible causes are a "
            "source nearly in the others' span, codes with a constant sum, heavy or uneven noise, and "
            "photographs."
        )
    if shown is None:
        return (
            f"The number of atoms is uncertain: the samples do not settle on the {count} found. Some may be "
            "missing, such as a faint Gaussian source or one nearly in the others' span. Some may only "
            "describe clipping, or noise that is not Gaussian. Give the number if you know it."
        )
    if shown < count:
        return miscounted
    if estimate.improvable:
        return (
            f"The moments alone misplace {naming(unreliable)}, by up to {worst:.2f} in "
            "1 − Cor. Faint atoms and nearly Gaussian codes hardly show in them. Set refine=True."
        )
    return (
        f"Some atoms are unreliable: {naming(unreliable)} may be off by up to {worst:.2f} "
        "in 1 − Cor; see errors_. Possible causes are too few samples, a change along the rows, and "
        "codes or noise that the model does not describe."
    )
