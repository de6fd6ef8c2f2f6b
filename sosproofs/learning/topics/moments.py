"""Topics from the moments of pairs and triples of words, by whitening and the tensor power method.

Let topics aᵢ have mean proportions pᵢ under a Dirichlet prior of concentration α₀, and let bᵢ = aᵢ − Σ pⱼaⱼ.
The central moments of words at distinct places in a document are

    M₂ = Σ pᵢ bᵢ⊗bᵢ / (α₀ + 1),        M₃ = 2 Σ pᵢ bᵢ⊗bᵢ⊗bᵢ / ((α₀ + 1)(α₀ + 2)).

So an admixture differs from single-topic documents (α₀ = 0) only by two factors, and whitening leaves one.
M₂ is used only through its products with vectors, and M₃ only after whitening.
"""

from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse.linalg import LinearOperator, eigsh
from scipy.special import poch

from sosproofs.learning.topics.likelihood import Topics, normalized
from sosproofs.tensors import robust_power_method, whiten
from sosproofs.tensors.lifting import Array, squared_norms

MIN_LENGTH = 3
"""The words that a document needs for third moments."""
# A document counts by its length up to about this, where its proportions are known and more words add little.
_SATURATING_LENGTH = 200
# Only eigenvalues within the noise are this inexact, since those that stand out converge far sooner.
_EIGENVALUE_TOLERANCE = 0.02
# That tolerance is relative, so eigenvalues of exactly zero are moved to this.
_SHIFT = 1e-6
# Standard errors by which a direction's variance must exceed zero.
_SIGNIFICANT = 4.0
# Directions tried beyond those needed, and the range tried when the number of topics is not given.
_SPARE_DIRECTIONS, _FIRST_SEARCH, _LAST_SEARCH = 3, 16, 128
# The scaled M₂ has eigenvalues of at most about 1, and below this they are rounding.
_ROUNDING = 1e-10
# Likelihood steps multiply, so they would be slow to leave concentrations outside this range.
_CONCENTRATIONS = (0.05, 50.0)


def _is_positive(terms: Array) -> bool:
    """Whether a sum of independent terms is significantly above zero."""
    return bool(terms.sum() > _SIGNIFICANT * np.linalg.norm(terms) + _ROUNDING)


class WordMoments:
    """The moments of the documents that have at least `MIN_LENGTH` words."""

    def __init__(self, counts: Any) -> None:
        self.counts = counts[counts.sum(axis=1) >= MIN_LENGTH]
        self.lengths: Array = self.counts.sum(axis=1)
        weights = self.lengths / (self.lengths + _SATURATING_LENGTH)
        self.weights: Array = weights / weights.sum()
        self.mean: Array = (self.weights / self.lengths) @ self.counts
        self._pair_weights = self.weights / (self.lengths * (self.lengths - 1))
        self._self_pairs = self._pair_weights @ self.counts
        # Dividing by this evens out the noise of frequent words, without magnifying that of the rarest.
        self._scale = np.sqrt(self.mean + 1 / np.count_nonzero(self.mean))[:, None]

    def second(self, vectors: Array) -> Array:
        """M₂ times each column."""
        centred = vectors - self.mean @ vectors
        pairs = self.counts.T @ (self._pair_weights[:, None] * (self.counts @ centred))
        product: Array = pairs - self._self_pairs[:, None] * centred
        return product

    def third(self, vectors: Array) -> Array:
        """M₃(W, W, W), where `vectors` is W: all triples of words, less those that use one place twice."""
        words = vectors - self.mean @ vectors
        documents = self.counts @ words
        weights = self._pair_weights / (self.lengths - 2)
        weighted = weights[:, None] * documents
        repeats = 3 * (self.counts.T @ weighted) - 2 * (weights @ self.counts)[:, None] * words
        tensor = np.array(
            [
                (documents.T * of_documents) @ documents - (words.T * of_words) @ words
                for of_documents, of_words in zip(weighted.T, repeats.T)
            ]
        )
        # Each slice is already symmetric, so three of the six orders are enough.
        symmetric: Array = (tensor + tensor.transpose(1, 2, 0) + tensor.transpose(2, 0, 1)) / 3
        return symmetric

    def fourth(self, vector: Array) -> float:
        """M₄(w, w, w, w), from the documents of four words or more, by Newton's identities."""
        longer = self.lengths > MIN_LENGTH
        lengths, weights = self.lengths[longer], self.weights[longer]
        p1, p2, p3, p4 = (self.counts @ np.power.outer(vector - self.mean @ vector, [1, 2, 3, 4]))[longer].T
        sums = p1**4 - 6 * p1**2 * p2 + 3 * p2**2 + 8 * p1 * p3 - 6 * p4
        return float(weights @ (sums / poch(lengths - 3, 4)) / max(weights.sum(), _ROUNDING))

    def word_spreads(self, whitening: Array) -> Array:
        """Each word's ‖M₂W‖², less the part that sampling adds."""
        documents = self.counts @ (whitening - self.mean @ whitening)
        noise = (self._pair_weights**2 * squared_norms(documents)) @ self.counts
        spreads: Array = squared_norms(self.second(whitening)) - noise
        return spreads

    def directions(self, count: int, rng: np.random.Generator) -> Array:
        """As columns, up to `count` functions of a word whose means vary most between documents."""
        size = len(self.mean)

        def scaled(vectors: Array) -> Array:
            columns = vectors.reshape(size, -1)
            product: Array = self.second(columns / self._scale) / self._scale + _SHIFT * columns
            return product

        if size <= 2 * count + 1:
            vectors = np.linalg.eigh(scaled(np.eye(size)))[1]
        else:
            operator = LinearOperator((size, size), matvec=scaled, dtype=float)
            start = rng.standard_normal(size)
            vectors = eigsh(operator, count, which="LA", v0=start, tol=_EIGENVALUE_TOLERANCE)[1]
        leading: Array = vectors[:, ::-1][:, :count] / self._scale
        return leading

    def confirmed(self, directions: Array) -> tuple[Array, list[int]]:
        """A whitening of the `directions`, found in other documents, in which M₂ is significant.

        Writers repeat a word once they have used it, which adds to M₂ without any topic. So this also
        lists the places of the directions that pairs of different words confirm.
        """
        remaining, kept, shared = directions - self.mean @ directions, [], []
        squares = self.counts.power(2)
        images = self.second(remaining)
        for place, (direction, image) in enumerate(zip(remaining.T, images.T)):
            pairs = (self.counts @ direction) ** 2
            terms = self._pair_weights * (pairs - self.counts @ direction**2)
            if _is_positive(terms):
                kept.append(place)
                by_chance = self.weights * np.sum((self.mean * direction) ** 2)
                if _is_positive(self._pair_weights * (pairs - squares @ direction**2) + by_chance):
                    shared.append(place)
                variance = terms.sum()
                # Later directions count only for what this one does not explain.
                overlaps = image @ remaining[:, place + 1 :] / variance
                remaining[:, place + 1 :] -= np.outer(direction, overlaps)
                images[:, place + 1 :] -= np.outer(image, overlaps)
                direction /= np.sqrt(variance)
        return remaining[:, kept], shared


def _concentration(moments: WordMoments, whitening: Array, third: Array) -> float:
    """α₀, from the whitened M₃ = γ Σ pᵢvᵢ^⊗3 in n dimensions, where γ² = 4(α₀ + 1)/(α₀ + 2)².

    Whatever the pᵢ, the squared length of that sum exceeds its trace's by n(n − 1). Two topics leave n = 1,
    so they need the fourth moment, and Pearson's formula for a beta distribution.
    """
    size, squares = len(third), np.sum(third**2)
    if size == 1:
        kurtosis = moments.fourth(whitening[:, 0])
        estimate = 6 * (kurtosis - squares - 1) / max(6 + 3 * squares - 2 * kurtosis, _ROUNDING)
    else:
        gamma_squared = np.clip((squares - np.sum(np.trace(third) ** 2)) / (size * (size - 1)), _ROUNDING, 1)
        estimate = (1 + np.sqrt(1 - gamma_squared)) ** 2 / gamma_squared - 1
    return float(np.clip(estimate, *_CONCENTRATIONS))


def _pooled_spreads(moments: WordMoments, whitening: Array) -> Array:
    """Each word's ‖M₂W‖²/(n·mean²) in n dimensions, pooled over the words of like frequency."""
    seen = np.maximum(moments.mean, _ROUNDING)
    octaves = np.unique(np.floor(np.log2(seen)), return_inverse=True)[1]
    pooled = np.bincount(octaves, moments.word_spreads(whitening)) / np.bincount(octaves, seen**2)
    spreads: Array = pooled[octaves] / whitening.shape[1]
    return spreads


def _vertices(third: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """The vᵢ and pᵢ of Σ pᵢvᵢ^⊗3, where Σ pᵢvᵢ = 0 and Σ pᵢvᵢvᵢᵀ = I. The √pᵢ·(1, vᵢ) are orthonormal."""
    size = len(third) + 1
    tensor = np.zeros((size, size, size))
    tensor[0] = tensor[:, 0] = tensor[:, :, 0] = np.eye(size)
    tensor[1:, 1:, 1:] = third
    terms = robust_power_method(tensor, size, random_state=rng)
    return terms.weights[:, None] * terms.vectors[:, 1:], normalized(np.maximum(terms.weights, 1) ** -2.0)


def _distributions(rows: Array) -> Array:
    return normalized(np.maximum(rows, 0) + _ROUNDING / rows.shape[1])


class Evidence(NamedTuple):
    """What the documents show of their topics."""

    at_most: int
    """The number of topics, if repeats of a word count as evidence."""
    at_least: int
    """The number that pairs of different words show."""
    complete: bool
    """Whether the search passed the last of those."""
    concentration: float


def cross_validate(halves: Sequence[WordMoments], count: int | None, rng: np.random.Generator) -> Evidence:
    """What each half of the documents shows in the other's directions, where noise cannot pass for signal.

    It looks a little past `count` topics, and further while it finds more.
    """
    size = _FIRST_SEARCH if count is None else count + _SPARE_DIRECTIONS
    last = _LAST_SEARCH if count is None else 2 * size + _FIRST_SEARCH
    while True:
        found = [(half, *half.confirmed(other.directions(size, rng))) for half, other in permutations(halves)]
        at_least = 1 + max(len(shared) for *_, shared in found)
        reach = max(max(shared, default=-1) + 1 for *_, shared in found)
        complete = reach + max(_SPARE_DIRECTIONS, size // 4) <= size
        if complete or size >= last or at_least <= (count or 0):
            break
        size = 2 * size if count is None else last
    used = [(half, whitening[:, : (count or at_least) - 1]) for half, whitening, _ in found]
    estimates = [_concentration(half, axes, half.third(axes)) for half, axes in used if axes.size]
    at_most = 1 + max(whitening.shape[1] for _, whitening, _ in found)
    return Evidence(at_most, at_least, complete, float(np.median(estimates or [1.0])))


def moment_topics(
    moments: WordMoments, count: int, evidence: Evidence, rng: np.random.Generator
) -> tuple[Topics, Array]:
    """`count` topics, and the spread of each word. Only as many as are shown come from the tensor.

    Whitening would magnify the noise in the other directions, so each of those only seeds a minor topic.
    """
    directions = moments.directions(count, rng)
    images = moments.second(directions)
    second = directions.T @ images
    rank = min(count - 1, evidence.at_most - 1, int(np.count_nonzero(np.diag(second) > _ROUNDING)))
    rows, shares, spreads = moments.mean[None], np.ones(1), np.zeros(len(moments.mean))
    if rank:
        forward = whiten(second[:rank, :rank], rank).forward
        whitening = directions[:, :rank] @ forward
        third = moments.third(whitening)
        # Noise in the whitening acts like a higher concentration, so these moments need their own estimate.
        apparent = _concentration(moments, whitening, third)
        stretch = np.sqrt(apparent + 1)
        vertices, shares = _vertices(third * (apparent + 2) / (2 * stretch), rng)
        rows = moments.mean + stretch * vertices @ (images[:, :rank] @ forward).T
        spreads = _pooled_spreads(moments, whitening)
    spare = directions[:, rank : count - 1].T
    seeds = _distributions(moments.mean * spare * np.sign(spare**3 @ moments.mean)[:, None])
    rows = np.vstack([_distributions(rows), (seeds + moments.mean) / 2])
    shares = normalized(np.append(shares, np.full(len(seeds), 1 / (2 * count))))
    return Topics(rows, evidence.concentration * shares), spreads
