"""Likelihood steps for an admixture, and the proportions of documents under fixed topics.

Each word is shared among the topics in proportion to θₖφₖ, for its document's θ and its own φ. Sums of these
shares are sparse products, so nothing is stored for each word and topic together.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import digamma

from sosproofs.tensors.lifting import Array

# Nonzero counts times topics in a block, which should stay in the processor's cache.
_BLOCK_ENTRIES = 2**17
# Steps for the documents alone, so that the first change of the topics does not blur them.
_SETTLING_STEPS = 6
# The share of its last move that a remixing keeps, and the steps before it, in which other errors dominate.
_MOMENTUM, _PLAIN_STEPS = 0.9, 4
# Differences between topics below this share of their size are too slight to remix.
_RESOLVED = 1e-3
_PRIOR_STEPS = 10
# A count with a smaller mean is nearly always 0 or 1.
_RARE = 0.1
_SMOOTHINGS_PER_TOPIC = (0.02, 10.0)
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


def _draw_counts(shares: _Shares, rng: np.random.Generator) -> NDArray[np.int64]:
    """How many of each document's words come from each topic, at random.

    That is a sum of Bernoulli variables. A binomial plus a Poisson one, with the same mean and variance,
    saves a draw for every word.
    """
    means = shares.by_document()
    drawn, common = (rng.random(means.shape) < means).astype(np.int64), means > _RARE
    means, squares = means[common], shares.squares_by_document()[common] + _FLOOR**2
    trials = np.maximum(np.floor(means**2 / squares), 1)
    chances = np.minimum(np.sqrt(squares / trials), 1)
    rest = np.maximum(means - trials * chances, 0)
    drawn[common] = rng.binomial(trials.astype(int), chances) + rng.poisson(rest)
    return drawn


def _next_prior(prior: Array, drawn: NDArray[np.int64]) -> Array:
    """Steps of Minka's iteration towards the likeliest Dirichlet parameters for these counts."""
    size, places = len(prior), np.flatnonzero(drawn)
    kinds, repeats = np.unique(drawn.take(places) * size + places % size, return_counts=True)
    values, topics = np.divmod(kinds, size)
    lengths, documents = np.unique(drawn.sum(axis=1), return_counts=True)
    for _ in range(_PRIOR_STEPS):
        gains = repeats * (digamma(values + prior[topics]) - digamma(prior)[topics])
        total = documents @ (digamma(lengths + prior.sum()) - digamma(prior.sum()))
        prior = prior * np.bincount(topics, gains, size) / max(total, _FLOOR) + _FLOOR
    return prior


def _smoothing(spreads: Array, prior: Array) -> Array:
    """For each word, the concentration η of a Dirichlet prior on how its uses divide among the topics.

    Under it, a word's spread has mean 1/((α₀ + 1)(η + 1)). So stop words get a large η, and words that
    belong to one topic a small one.
    """
    least, most = np.multiply(_SMOOTHINGS_PER_TOPIC, len(prior))
    smoothing: Array = np.clip(1 / np.maximum((prior.sum() + 1) * spreads, _FLOOR) - 1, least, most)
    return smoothing


def _remixing(before: Array, after: Array, frequencies: Array) -> Array:
    """The matrix B for which `before @ B` best accounts for the change of the topics, given as columns."""
    # Regressing on `before` alone would take the decay of its noise for a steady drift.
    weighted = (frequencies * (before + after)).T
    solution = np.linalg.lstsq(weighted @ before, weighted @ (after - before), rcond=_RESOLVED)[0]
    return np.asarray(solution, dtype=float)


def _typical(parameters: Array) -> Array:
    """The mean-field value of a Dirichlet variable, up to scale."""
    typical: Array = np.exp(digamma(parameters)) + _FLOOR
    return typical


def _by_ratios(lifts: Array) -> Any:
    """Only a word's ratios between topics matter, so each row is scaled to suit single precision."""
    return np.ascontiguousarray(normalized(lifts) + _FLOOR, dtype=np.float32)


def refine(counts: Any, start: Topics, spreads: Array, steps: int, rng: np.random.Generator) -> Topics:
    """Stochastic EM from `start`. The result is the mean over the later half of the steps.

    Proportions are drawn from their posterior, since any point estimate of them biases overlapping topics.
    Remixing the topics, and the proportions inversely, changes no prediction, so EM is slow to do it.
    That part of each step is therefore given momentum.
    """
    if not steps:
        return start
    prior, frequencies = start.prior, counts.sum(axis=0)[:, None]
    # A word's lift in a topic is its probability there, over its frequency in the corpus.
    lifts = (1 - _BACKGROUND) * start.rows.T / np.maximum(frequencies, 1) + _BACKGROUND / frequencies.sum()
    documents, words = np.tile(prior, (counts.shape[0], 1)), _by_ratios(lifts)
    for _ in range(_SETTLING_STEPS):
        documents = _typical(_Shares(counts, documents, words).by_document() + prior)
    total, priors, move = np.zeros(lifts.shape), [], np.zeros((len(prior), len(prior)))
    for step in range(steps):
        shares = _Shares(counts, documents, _by_ratios(lifts))
        drawn, uses = _draw_counts(shares, rng), shares.by_word()
        prior = _next_prior(prior, drawn)
        documents = rng.standard_gamma(drawn + prior) + _FLOOR
        uses += np.outer(_smoothing(spreads, prior), normalized(uses.sum(axis=0) + 1))
        before, lifts = lifts, normalized(_typical(uses))
        lifts /= frequencies.T @ lifts
        if step >= _PLAIN_STEPS:
            move = _MOMENTUM * (move + _remixing(before, lifts, frequencies))
            lifts = np.maximum(lifts + lifts @ move, lifts / 2)
            lifts /= frequencies.T @ lifts
            documents = np.maximum(documents - documents @ move.T, documents / 2)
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
