"""Likelihood steps for an admixture, and the proportions of documents under fixed topics.

Each word is shared among the topics in proportion to θₖφₖ, for its document's θ and its own φ. Sums of these
shares are sparse products, so nothing is stored for each word and topic together.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma

from sosproofs.tensors.lifting import Array

# Nonzero counts times topics in a block, which should stay in the processor's cache.
_BLOCK_ENTRIES = 2**17
# Steps for the documents alone, so that the first change of the topics does not blur them.
_SETTLING_STEPS = 12
# The share of the corpus's own frequencies in the first topics, which lets a word enter any of them.
_BACKGROUND = 0.02
# Steps multiply, so nothing may reach zero. This also keeps their squares within single precision.
_FLOOR = 1e-6
# A document is done once its proportions move less than this in a step.
_SETTLED, _MAX_DOCUMENT_STEPS = 2e-4, 200


@dataclass(frozen=True, eq=False)
class Topics:
    """Distributions over words, as rows, and the Dirichlet parameters of a document's proportions."""

    rows: Array
    prior: Array


def normalized(rows: Array) -> Array:
    """The rows, each scaled to sum to 1."""
    scaled: Array = rows / rows.sum(axis=-1, keepdims=True)
    return scaled


def _predictions(counts: Any, documents: Any, words: Any) -> Any:
    """The entries of `documents @ words.T` at the nonzeros of `counts`."""
    ends = counts.indptr
    starts = np.unique(ends[:-1] // max(_BLOCK_ENTRIES // words.shape[1], 1), return_index=True)[1]
    products = np.empty(counts.nnz, words.dtype)
    for first, last in pairwise([*starts, len(documents)]):
        span = slice(ends[first], ends[last])
        repeated = documents[first:last].repeat(np.diff(ends[first : last + 1]), axis=0)
        products[span] = np.einsum("ij,ij->i", repeated, words.take(counts.indices[span], axis=0))
    return products


def _with_entries(counts: Any, entries: Any) -> Any:
    return csr_array((entries, counts.indices, counts.indptr), counts.shape)


class _Shares:
    """How the counted words divide among the topics, given a row for each document and for each word."""

    def __init__(self, counts: Any, documents: Array, words: Any) -> None:
        self._documents, self._words = documents.astype(words.dtype), words
        self._predictions = _predictions(counts, self._documents, words)
        self._ratios = _with_entries(counts, counts.data.astype(words.dtype) / self._predictions)

    def by_word(self) -> Array:
        return np.asarray(self._words * (self._ratios.T @ self._documents), dtype=float)

    def by_document(self) -> Array:
        return np.asarray(self._documents * (self._ratios @ self._words), dtype=float)

    def squares_by_document(self) -> Array:
        ratios = _with_entries(self._ratios, self._ratios.data / self._predictions)
        return np.asarray(self._documents**2 * (ratios @ self._words**2), dtype=float)


def _draw_counts(shares: _Shares, rng: np.random.Generator) -> Array:
    """How many of each document's words come from each topic, at random.

    That is a sum of Bernoulli variables. A binomial plus a Poisson one, with the same mean and variance,
    saves a draw for every word.
    """
    means, squares = shares.by_document(), shares.squares_by_document() + _FLOOR**2
    trials = np.maximum(np.floor(means**2 / squares), 1)
    chances = np.minimum(np.sqrt(squares / trials), 1)
    drawn = rng.binomial(trials.astype(int), chances) + rng.poisson(np.maximum(means - trials * chances, 0))
    return np.asarray(drawn, dtype=float)


def _next_prior(prior: Array, drawn: Array) -> Array:
    """A step of Minka's iteration towards the likeliest Dirichlet parameters for these counts."""
    documents, topics = np.nonzero(drawn)
    gains = digamma(drawn[documents, topics] + prior[topics]) - digamma(prior)[topics]
    total = np.sum(digamma(drawn.sum(axis=1) + prior.sum()) - digamma(prior.sum()))
    following: Array = prior * np.bincount(topics, gains, len(prior)) / max(total, _FLOOR) + _FLOOR
    return following


def _typical(parameters: Array) -> Array:
    """The mean-field value of a Dirichlet variable, up to scale."""
    typical: Array = np.exp(digamma(parameters)) + _FLOOR
    return typical


def refine(counts: Any, start: Topics, smoothing: Array, steps: int, rng: np.random.Generator) -> Topics:
    """Stochastic EM from `start`. The result is the mean over the later half of the steps.

    Proportions are drawn from their posterior, since any point estimate of them biases overlapping topics.
    A word's division among the topics has a Dirichlet prior, of the concentration given in `smoothing`.
    """
    if not steps:
        return start
    prior, frequencies = start.prior, counts.sum(axis=0)[:, None]
    words = (1 - _BACKGROUND) * start.rows.T + _BACKGROUND * frequencies / frequencies.sum()
    # Only a word's ratios between topics matter, so each row is scaled to suit single precision.
    words = np.ascontiguousarray(normalized(words) + _FLOOR, dtype=np.float32)
    documents = np.tile(prior, (counts.shape[0], 1))
    for _ in range(_SETTLING_STEPS):
        documents = _typical(_Shares(counts, documents, words).by_document() + prior)
    total, priors = np.zeros(words.shape), []
    for step in range(steps):
        shares = _Shares(counts, documents, words)
        drawn, uses = _draw_counts(shares, rng), shares.by_word()
        documents, prior = rng.standard_gamma(drawn + prior) + _FLOOR, _next_prior(prior, drawn)
        uses += np.outer(smoothing, normalized(uses.sum(axis=0) + 1))
        divisions = normalized(_typical(uses))
        words = (normalized(divisions / (frequencies.T @ divisions)) + _FLOOR).astype(np.float32)
        if step >= steps // 2:
            total += frequencies * normalized(uses)
            priors.append(prior)
    return Topics(normalized(total.T), np.mean(priors, axis=0))


def proportions(counts: Any, topics: Topics) -> Array:
    """Each document's expected proportions, which do not depend on the other documents.

    A word is shared out by the topics of the words around it, as in collapsed variational inference.
    """
    prior, words = topics.prior, np.ascontiguousarray(topics.rows.T)
    result = np.tile(normalized(prior), (counts.shape[0], 1))
    moving, documents = np.arange(len(result)), result.copy()
    for _ in range(_MAX_DOCUMENT_STEPS):
        shares = _Shares(counts, documents, words)
        means = shares.by_document()
        own = shares.squares_by_document() / np.maximum(means, _FLOOR**2)
        latest = normalized(prior + means)
        unsettled = np.abs(latest - result[moving]).max(axis=1) > _SETTLED
        result[moving] = latest
        if not unsettled.any():
            break
        documents = prior + np.maximum(means - own, 0)
        moving, counts, documents = moving[unsettled], counts[unsettled], documents[unsettled]
    return result


def log_likelihood(counts: Any, topics: Topics) -> float:
    """The log probability of each half of every document, at the proportions that its other half gives."""
    # The halves are the same in every call, so that models are compared on equal terms.
    first = np.random.default_rng(0).binomial(counts.data.astype(np.int64), 0.5)
    halves = [_with_entries(counts, entries) for entries in (first, counts.data - first)]
    words = np.ascontiguousarray(topics.rows.T)
    return sum(
        float(hidden.data @ np.log(_predictions(hidden, proportions(seen, topics), words)))
        for seen, hidden in (halves, halves[::-1])
    )
