"""Documents drawn from known topics, and the distance of learned topics from those."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from sosproofs.learning.metrics import cheapest_matching
from sosproofs.tensors.lifting import Array, Seed


def planted_documents(
    topics: ArrayLike,
    n_documents: int,
    length: ArrayLike,
    *,
    concentration: float = 1.0,
    weights: ArrayLike | None = None,
    random_state: Seed = None,
) -> tuple[Any, Array]:
    """Sparse counts of words, and each document's proportions. `length` is one number, or one a document.

    The proportions are Dirichlet, with mean `weights` and parameters that sum to `concentration`.
    At 0, each document has a single topic.
    """
    rng, rows = np.random.default_rng(random_state), np.asarray(topics, dtype=float)
    mean = np.ones(len(rows)) if weights is None else np.asarray(weights, dtype=float)
    mean = mean / mean.sum()
    if concentration:
        proportions = rng.dirichlet(concentration * mean, n_documents)
    else:
        proportions = rng.multinomial(1, mean, n_documents).astype(float)
    drawn = rng.multinomial(np.asarray(length), proportions).T
    documents = np.concatenate([np.repeat(np.arange(n_documents), sizes) for sizes in drawn])
    words = np.concatenate([rng.choice(len(row), sizes.sum(), p=row) for row, sizes in zip(rows, drawn)])
    counts = csr_array((np.ones(len(words), dtype=int), (documents, words)), (n_documents, rows.shape[1]))
    return counts, proportions


def match_topics(true: ArrayLike, learned: ArrayLike) -> tuple[NDArray[np.intp], Array]:
    """Each true topic's partner in the best one-to-one matching, and their distance in total variation.

    A topic without a partner gets −1, at distance 1.
    """
    table = cdist(true, learned, "cityblock") / 2
    partners = cheapest_matching(table)
    return partners, np.array([row[k] if k >= 0 else 1.0 for row, k in zip(table, partners)])
