"""The scikit-learn estimator of topics."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted, validate_data

from sosproofs.learning.conventions import Learner, precision
from sosproofs.learning.options import NONE, SEED, Allowed, integer_from, require_allowed
from sosproofs.learning.topics.counts import random_halves, require_learnable, whole_counts, without_copies
from sosproofs.learning.topics.diagnostics import diagnose
from sosproofs.learning.topics.likelihood import Topics, log_likelihood, normalized, proportions, refine
from sosproofs.learning.topics.moments import WordMoments, cross_validate, moment_topics
from sosproofs.learning.topics.planted import match_topics
from sosproofs.tensors.lifting import Array


def _over_all_words(rows: Array, frequencies: Array) -> Array:
    """Topics over the used words, extended to the rest, so that new documents may have any word.

    By Good and Turing's rule, unused words together are as likely as the words that were used once.
    """
    used: NDArray[np.bool_] = frequencies > 0
    singletons, unused = int(np.sum(frequencies == 1)), int(np.sum(~used))
    each = min(max(singletons, 1) / max(unused, 1), 0.5) / frequencies.sum()
    extended = np.full((len(rows), len(used)), each)
    extended[:, used] = rows
    return normalized(extended)


class TensorTopicModel(Learner):
    """Learn topics from counts of words, by the tensor power method and some likelihood steps.

    The model is latent Dirichlet allocation, with its priors estimated. Documents are rows.

    Parameters
    ----------
    n_components : int or None
        The number of topics. None takes as many as the documents show, up to about 128.
    max_iter : int
        The number of likelihood steps. With 0, the topics are those of the moments.
    random_state : int, RandomState, Generator or None
        Seeds the search and the likelihood steps.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features_in_)
        The topics, most frequent first. Each row is a distribution over the words.
    weights_ : array of shape (n_components_,)
        Each topic's mean proportion in a document.
    concentration_ : float
        The sum of the Dirichlet parameters. Near 0, each document has a single topic.
    errors_ : array of shape (n_components_,)
        An estimate of each topic's error in total variation: its distance from a fit to half the documents.
    n_components_, n_iter_ : int
        The numbers of topics and of likelihood steps.
    warnings_ : list of str
        The doubts about the fit, each also raised as a `RecoveryWarning`.
    """

    _options: ClassVar[dict[str, Allowed]] = {
        "n_components": integer_from(1) | NONE,
        "max_iter": integer_from(0),
        "random_state": SEED,
    }

    def __init__(self, n_components: int | None = None, *, max_iter: int = 30, random_state: Any = None):
        self.n_components = n_components
        self.max_iter = max_iter
        self.random_state = random_state

    def _counts(self, X: Any, *, reset: bool) -> tuple[Any, type[np.floating[Any]]]:
        if isinstance(X, list | tuple | np.ndarray | pd.Series) and isinstance(next(iter(X), None), str):
            raise ValueError("Topics are learned from counts of words. Put CountVectorizer before the model.")
        table = validate_data(self, X, accept_sparse="csr", reset=reset)
        return whole_counts(table), precision(table)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn topics from `X`, which counts each word in each document: sparse, an array or a DataFrame."""
        require_allowed(self, self._options)
        counts, dtype = self._counts(X, reset=True)
        counts = without_copies(counts)
        asked = None if self.n_components is None else int(self.n_components)
        require_learnable(counts, asked)
        rng, frequencies = self._generator(), counts.sum(axis=0)
        counts = counts[:, frequencies > 0]
        halves = [WordMoments(half) for half in random_halves(counts, rng)]
        evidence = cross_validate(halves, asked, rng)
        count = asked or evidence.at_least

        def learn(documents: Any, steps: int) -> Topics:
            start, spreads = moment_topics(WordMoments(documents), count, evidence, rng)
            return refine(documents, start, spreads, steps, rng)

        # A fit to half of the documents lies about as far from the whole fit as that does from the truth.
        # With half of the steps as well, it also shows topics that have not settled.
        topics, replica = learn(counts, self.max_iter), learn(halves[0].counts, (self.max_iter + 1) // 2)
        order = np.argsort(-topics.prior, kind="stable")
        self.components_ = _over_all_words(topics.rows[order], frequencies).astype(dtype)
        self.weights_ = normalized(topics.prior[order])
        self.concentration_ = float(topics.prior.sum())
        self.errors_ = match_topics(topics.rows[order], replica.rows)[1]
        self.n_components_, self.n_iter_ = count, self.max_iter
        doubt = diagnose(self.errors_, evidence, asked, counts.sum(axis=1))
        self.warnings_ = [doubt] if doubt else []
        self._raise_warnings()
        return self

    def _topics(self) -> Topics:
        check_is_fitted(self, "components_")
        return Topics(self.components_.astype(float), self.concentration_ * self.weights_)

    def transform(self, X: Any) -> Any:
        """Each document's expected proportions of the topics. An empty document gets `weights_`."""
        topics = self._topics()
        counts, dtype = self._counts(X, reset=False)
        return proportions(counts, topics).astype(dtype, copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """The log-likelihood of the words of `X`, with each half of a document predicted from the other."""
        topics = self._topics()
        return log_likelihood(self._counts(X, reset=False)[0], topics)

    def perplexity(self, X: Any) -> float:
        """exp(−score per word). Lower is better."""
        topics = self._topics()
        counts = self._counts(X, reset=False)[0]
        if not counts.nnz:
            raise ValueError("The documents have no words, so they have no perplexity.")
        return float(np.exp(-log_likelihood(counts, topics) / counts.sum()))

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        # This is scikit-learn's only tag for input that must be whole numbers.
        tags.input_tags.categorical = True
        return tags
