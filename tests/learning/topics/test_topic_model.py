import pickle
import tracemalloc
import warnings
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from sosproofs import TensorTopicModel
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.topics.counts import without_copies
from sosproofs.learning.topics.moments import WordMoments
from sosproofs.learning.topics.planted import match_topics, planted_documents

pytestmark = pytest.mark.filterwarnings("error")
TOPICS = np.random.default_rng(0).dirichlet(np.full(60, 0.15), 4)
COUNTS, PROPORTIONS = planted_documents(TOPICS, 600, 50, random_state=0)


def fit(counts, n_components=4, max_iter=10):
    return TensorTopicModel(n_components, max_iter=max_iter, random_state=0).fit(counts)


def worst(model, topics=TOPICS):
    return match_topics(topics, model.components_)[1].max()


@pytest.fixture(scope="module")
def model():
    return fit(COUNTS)


def test_moments_are_means_over_distinct_places():
    documents = [[0, 0, 1, 2], [1, 2, 2, 2, 0], [2, 1, 0, 1]]
    moments = WordMoments(sparse.csr_array([np.bincount(words) for words in documents], dtype=float))
    vectors = np.random.default_rng(0).standard_normal((3, 2))
    centred = vectors - moments.mean @ vectors

    def mean(product, order):
        each = [
            np.mean([np.einsum(product, *centred[list(words)]) for words in permutations(document, order)], 0)
            for document in documents
        ]
        return np.tensordot(moments.weights, each, 1)

    assert np.allclose(centred.T @ moments.second(vectors), mean("i,j->ij", 2))
    assert np.allclose(moments.third(vectors), mean("i,j,k->ijk", 3))
    assert np.isclose(moments.fourth(vectors[:, 0]), mean("i,i,i,i->i", 4)[0])


@pytest.mark.parametrize("max_iter", [0, 10])
@pytest.mark.parametrize(("count", "concentration"), [(4, 0), (4, 0.1), (4, 1), (4, 10), (2, 0.3), (2, 10)])
def test_the_concentration_need_not_be_known(count, concentration, max_iter):
    counts, _ = planted_documents(TOPICS[:count], 2000, 80, concentration=concentration, random_state=1)
    found = fit(counts, count, max_iter)
    assert worst(found, TOPICS[:count]) < (0.14 if concentration == 10 else 0.07)
    assert found.concentration_ == pytest.approx(concentration, rel=0.4, abs=0.1)


def test_an_untidy_corpus():
    rng, weights = np.random.default_rng(2), [0.5, 0.3, 0.15, 0.05]
    topics = np.hstack([0.6 * TOPICS, np.tile([0.25, 0.1, 0.05], (4, 1)), np.zeros((4, 20))])
    lengths = np.append(rng.lognormal(3, 1.5, 6000).astype(int), [0, 1, 2, 10**5])
    counts, _ = planted_documents(topics, len(lengths), lengths, weights=weights, random_state=rng)
    found = fit(counts)
    partners, distances = match_topics(topics, found.components_)
    assert partners.tolist() == [0, 1, 2, 3] and distances.max() < 0.07
    assert found.weights_ == pytest.approx(weights, abs=0.04)
    assert np.allclose(found.components_.sum(axis=1), 1) and found.components_[:, -20:].sum() < 1e-3
    assert np.allclose(found.transform(counts[-4:])[0], found.weights_)
    assert np.isfinite(found.score(np.ones((1, topics.shape[1]))))


def test_copies_count_only_where_chance_explains_them(model):
    copied = sparse.vstack([COUNTS, COUNTS[[0] * 100], COUNTS])
    assert np.array_equal(fit(copied).components_, model.components_)
    short, _ = planted_documents([[0.9, 0.1, 0], [0, 0.2, 0.8]], 1000, 4, random_state=0)
    assert without_copies(short.astype(float)).shape == short.shape


def test_repeated_words_are_not_topics():
    rng = np.random.default_rng(0)
    counts, _ = planted_documents(TOPICS, 2000, 25, random_state=rng)
    counts.data += rng.negative_binomial(counts.data, 0.5)
    assert fit(counts, None).n_components_ == 4
    assert worst(fit(counts)) < 0.1


def test_correlated_topics():
    rng = np.random.default_rng(0)
    logits = 2 * rng.standard_normal((2000, 2)).repeat(2, axis=1) + 1.2 * rng.standard_normal((2000, 4))
    assert worst(fit(rng.multinomial(50, softmax(logits, axis=1) @ TOPICS), max_iter=30)) < 0.07


def test_proportions_and_errors(model):
    partners, distances = match_topics(TOPICS, model.components_)
    found = model.transform(COUNTS)
    assert np.allclose(found.sum(axis=1), 1) and np.abs(found[:, partners] - PROPORTIONS).mean() < 0.05
    assert model.errors_.mean() == pytest.approx(distances.mean(), rel=0.5)
    assert distances.mean() < match_topics(TOPICS, fit(COUNTS, max_iter=0).components_)[1].mean()


def test_every_form_of_the_counts_gives_the_same_topics():
    expected, dense = fit(COUNTS, max_iter=2).components_, COUNTS.toarray()
    frame = pd.DataFrame(dense).add_prefix("word")
    entries = COUNTS.tocoo()
    one_for_each_use = np.repeat(entries.coords, entries.data, axis=1)
    repeated = sparse.coo_array((np.ones(entries.sum()), tuple(one_for_each_use)), COUNTS.shape)
    forms = [dense.tolist(), dense.astype(np.uint8), dense / 7 * 7, frame, repeated, sparse.csc_matrix(dense)]
    for form in [*forms, frame.astype(pd.SparseDtype(int, 0)), COUNTS.tolil(), COUNTS.tobsr()]:
        assert np.array_equal(fit(form, max_iter=2).components_, expected)


def test_a_pipeline_on_text():
    texts = [" ".join(f"w{word:02}" for word in np.repeat(np.arange(60), row)) for row in COUNTS.toarray()]
    pipeline = make_pipeline(CountVectorizer(), TensorTopicModel(max_iter=5, random_state=0))
    found = clone(pipeline).fit_transform(texts)
    restored = pickle.loads(pickle.dumps(pipeline.fit(texts)))
    assert np.array_equal(restored.transform(texts), found)
    assert list(restored.get_feature_names_out()) == [f"tensortopicmodel{topic}" for topic in range(4)]


def test_a_wrong_number_of_topics_warns_and_scores_worse(model):
    with pytest.warns(RecoveryWarning, match="too few: the documents show 4 topics"):
        fewer = fit(COUNTS, 3)
    with pytest.warns(RecoveryWarning, match="show only 4 topics of the 12") as raised:
        more = fit(COUNTS, 12)
    assert more.warnings_ == [str(raised[0].message)] and raised[0].filename == __file__
    assert more.components_.shape == (12, 60) and worst(more) < 0.1
    held_out, _ = planted_documents(TOPICS, 600, 50, random_state=5)
    assert model.score(held_out) > max(fewer.score(held_out), more.score(held_out))
    assert model.perplexity(held_out) == pytest.approx(np.exp(-model.score(held_out) / held_out.sum()))


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        (planted_documents(TOPICS[:1], 600, 50, random_state=0)[0], "No topic structure"),
        (np.ones((300, 4)), "No topic structure"),
        (10**9 + np.arange(1500).reshape(300, 5), "No topic structure"),
        (np.vstack([3 * np.eye(40)[[0, 0]], np.eye(40)]), "too short"),
        (COUNTS[:20], "too few documents"),
        (planted_documents(TOPICS, 600, [2] * 590 + [30] * 10, random_state=0)[0], "too short"),
    ],
)
def test_doubts_name_their_cause(counts, cause):
    with pytest.warns(RecoveryWarning, match=cause):
        found = fit(counts)
    assert np.allclose(found.components_.sum(axis=1), 1) and found.components_.min() > 0


def test_a_wide_vocabulary_stays_sparse_and_its_noise_is_reported():
    topics = np.random.default_rng(0).dirichlet(np.full(10_000, 0.1), 2)
    counts, _ = planted_documents(topics, 1000, 20, concentration=0, random_state=0)
    tracemalloc.start()
    try:
        with pytest.warns(RecoveryWarning, match="unreliable.*too few documents"):
            found = fit(counts, 2, 4)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert worst(found, topics) > 0.14 and peak < 10 * 2**20


@pytest.mark.parametrize(
    ("counts", "cause"),
    [
        (-COUNTS, "Negative values.*row 0"),
        (TfidfTransformer().fit_transform(COUNTS), "whole numbers.*TF-IDF.*CountVectorizer"),
        (COUNTS * 1e-9, "whole numbers"),
        (COUNTS * 1e20, "at most"),
        (2 * np.eye(9), "too short.*3 words"),
        (COUNTS[:1], "too few"),
        (np.ones((300, 40)), "too few.*copies"),
        (["some text", "more text"], "CountVectorizer"),
        (np.ones((9, 3)), "no more topics than words"),
    ],
)
def test_bad_counts_are_refused(counts, cause):
    with pytest.raises(ValueError, match=cause):
        fit(counts)


def test_scikit_learns_checks():
    broken = {
        "check_positive_only_tag_during_fit": "scikit-learn 1.6 subtracts a float from its own integers"
    }
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(
            TensorTopicModel(2, max_iter=2), expected_failed_checks=broken, on_fail=None
        )
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
