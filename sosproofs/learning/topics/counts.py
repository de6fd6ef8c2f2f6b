"""Checking that a table holds counts of words, and choosing among its documents."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import gammaln, xlogy

from sosproofs.learning.topics.moments import MIN_LENGTH

# A count that went through single precision is whole to within this share.
_WHOLE = 1e-6
# Counts are drawn as 64-bit integers, and no text comes near this.
_MAX_COUNT = 1e12


def _first(counts: Any, marked: Any) -> str:
    place = int(marked.argmax())
    row = np.searchsorted(counts.indptr, place, side="right") - 1
    return f"row {row}, column {counts.indices[place]} (counting from 0) holds {counts.data[place]:.7g}"


def whole_counts(table: Any) -> Any:
    """A copy of a finite matrix as sparse rows, with one entry for each word that a document has."""
    counts = csr_array(table, dtype=float, copy=True)
    counts.sum_duplicates()
    if (negative := counts.data < 0).any():
        raise ValueError(
            f"Negative values in data: {_first(counts, negative)}, but topics are learned from counts of "
            "words. Do not centre them, and give HashingVectorizer alternate_sign=False and norm=None."
        )
    if (huge := counts.data > _MAX_COUNT).any():
        raise ValueError(f"A count may be at most {_MAX_COUNT:.0e}, but {_first(counts, huge)}.")
    rounded = np.round(counts.data)
    if (fractional := np.abs(counts.data - rounded) > _WHOLE * rounded).any():
        raise ValueError(
            f"Counts must be whole numbers, but {_first(counts, fractional)}, which is fractional. TF-IDF "
            "weights and frequencies have lost the counts that the moments need. Give raw counts: use "
            "CountVectorizer in place of TfidfVectorizer, and do not normalise the rows."
        )
    counts.data = rounded
    counts.eliminate_zeros()
    return counts


def without_copies(counts: Any) -> Any:
    """The documents, less the copies that chance cannot explain, which would pass for topics of their own.

    No mixture of topics draws a document more often than its own frequencies of words do.
    """
    lengths = counts.sum(axis=1)
    terms = counts.copy()
    terms.data = xlogy(counts.data, counts.data) - gammaln(counts.data + 1)
    chances = np.exp(terms.sum(axis=1) + gammaln(lengths + 1) - xlogy(lengths, lengths))
    fingerprints = pd.Series(counts @ np.random.default_rng(0).random(counts.shape[1]))
    earlier = fingerprints.groupby(fingerprints).cumcount().to_numpy()
    return counts[earlier <= len(lengths) * chances]


def require_learnable(counts: Any, n_topics: int | None) -> None:
    """Refuse counts that have no third moments, or fewer words than topics."""
    if (usable := np.count_nonzero(counts.sum(axis=1) >= MIN_LENGTH)) < 2:
        cause = "too few" if usable == counts.shape[0] else "too short"
        raise ValueError(
            f"The documents are {cause}: third moments need two or more documents of at least {MIN_LENGTH} "
            f"words, and there {'is 1' if usable else 'are none'} among n_samples={counts.shape[0]}, with "
            f"n_features={counts.shape[1]}, not counting copies. Each row should be a document. Join short "
            "ones that belong together, or keep more words."
        )
    if (n_topics or 1) > (words := np.count_nonzero(counts.sum(axis=0))):
        raise ValueError(
            f"n_components={n_topics} is too many: there can be no more topics than words, and the documents "
            f"use {words} of n_features={counts.shape[1]}. Each column should be a word."
        )


def random_halves(counts: Any, rng: np.random.Generator) -> tuple[Any, Any]:
    """The documents in two random halves, with lengths as alike as can be."""
    order = np.lexsort((rng.random(counts.shape[0]), -counts.sum(axis=1)))
    return counts[order[::2]], counts[order[1::2]]
