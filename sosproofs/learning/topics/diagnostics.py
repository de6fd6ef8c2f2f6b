"""Telling whether topics can be trusted, and naming the cause if not."""

import numpy as np

from sosproofs.learning.diagnostics import naming
from sosproofs.learning.topics.moments import MIN_LENGTH, Evidence
from sosproofs.tensors.lifting import Array

MAX_ERROR = 0.11
"""Above this estimated distance in total variation, a topic is unreliable."""
# With fewer documents than this for each topic, any doubt may come from that alone.
_DOCUMENTS_PER_TOPIC = 50


def diagnose(errors: Array, evidence: Evidence, asked: int | None, lengths: Array) -> str | None:
    """The first cause that stands against topics with these errors.

    Real text shows ever more topics the further one looks, so that alone is no fault of a stable fit.
    """
    count, unreliable = len(errors), errors > MAX_ERROR
    shown = evidence.at_least if asked is None else evidence.at_most
    if evidence.at_least > count and evidence.complete:
        return (
            f"n_components={count} is too few: the documents show {evidence.at_least} topics, so some of "
            "those returned are blends. Raise n_components, or compare values by score on held-out documents."
        )
    if shown == 1 and asked != 1:
        doubt = (
            "No topic structure was found: the documents differ no more than if all drew their words from "
            "one distribution, so the topics returned mean nothing."
        )
        remedy = "If there are topics, it takes more or longer documents to see them."
    elif shown < count:
        doubt = f"The documents show only {shown} topics of the {count} asked for, so the rest may be noise."
        remedy = f"Either n_components is too many, and {shown} will do, or the rest need more documents."
    elif unreliable.any():
        doubt = (
            f"Half of the documents give other values for {naming(unreliable, 'topic')}, so the fit is "
            f"unreliable there, by up to {errors.max():.2f} in total variation."
        )
        remedy = "There are too few documents for so many words. Add documents, or leave out rare words."
        if evidence.at_least > count:
            remedy = (
                f"The documents hold more than {count} topics, as real text does, and can be summarised in "
                "several ways. Trust the topics with the smallest errors_, and choose n_components by score."
            )
    else:
        return None
    usable = np.count_nonzero(lengths >= MIN_LENGTH)
    if 2 * usable < len(lengths):
        remedy = f"Most documents are too short: only {usable} have {MIN_LENGTH} words or more. {remedy}"
    elif usable < _DOCUMENTS_PER_TOPIC * count:
        remedy = (
            f"There are too few documents: {usable}, where each topic needs {_DOCUMENTS_PER_TOPIC} or more."
        )
    return f"{doubt} {remedy}"
