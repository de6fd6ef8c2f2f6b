"""TensorTopicModel beside scikit-learn's LatentDirichletAllocation, on planted topics and on real text."""

from harness import command_line, peak_megabytes, print_table, timed  # isort: skip

import warnings
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

from sosproofs import TensorTopicModel
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.topics.counts import whole_counts
from sosproofs.learning.topics.likelihood import Topics, log_likelihood, normalized
from sosproofs.learning.topics.planted import match_topics, planted_documents

STOP_WORDS, STOP_SHARE, TOP_WORDS = 50, 0.4, 10


def sparse_topics(count, words, rng):
    return rng.dirichlet(np.full(words, 0.05), count)


def zipf_topics(count, words, rng):
    """Topics that share their stop words, and vary at random about Zipf's law in the rest."""
    law = 1 / np.arange(1, words + 1)
    content = normalized(law[STOP_WORDS:] * rng.gamma(0.5, size=(count, words - STOP_WORDS)))
    stop = np.tile(normalized(law[:STOP_WORDS]), (count, 1))
    return np.hstack([STOP_SHARE * stop, (1 - STOP_SHARE) * content])


def beside_lda(topics, counts, seed, lda_steps):
    ours, seconds = timed(TensorTopicModel(len(topics), random_state=seed).fit, counts)
    row = [match_topics(topics, ours.components_)[1].max(), ours.errors_.max(), bool(ours.warnings_), seconds]
    if not lda_steps:
        return [*row, "", ""]
    lda = LatentDirichletAllocation(len(topics), max_iter=lda_steps, random_state=seed)
    lda_seconds = timed(lda.fit, counts)[1]
    return [*row, match_topics(topics, normalized(lda.components_))[1].max(), lda_seconds]


COLUMNS = ["worst total variation", "estimated", "warned", "seconds", "LDA's worst", "LDA's seconds"]


def target(arguments, rng):
    def row(trial):
        topics = sparse_topics(12, 3000, rng)
        counts, _ = planted_documents(topics, 10_000, 80, random_state=rng)
        return [trial, *beside_lda(topics, counts, trial, arguments.lda_steps)]

    print_table(["trial", *COLUMNS], map(row, range(arguments.trials)))


def priors(arguments, rng):
    def row(make, name, length=80, **prior):
        topics = make(12, 3000, rng)
        counts, _ = planted_documents(topics, 10_000, length, random_state=rng, **prior)
        return [make.__name__, name, *beside_lda(topics, counts, 0, arguments.lda_steps)]

    cases = {f"concentration {total}": {"concentration": total} for total in (0, 0.1, 1, 3, 10)}
    cases["frequencies 10 to 1"] = {"weights": np.geomspace(10, 1, 12)}
    cases["log-normal lengths"] = {"length": rng.lognormal(3.25, 1.5, 10_000).astype(int)}
    rows = (row(make, name, **case) for make in (sparse_topics, zipf_topics) for name, case in cases.items())
    print_table(["topics", "documents", *COLUMNS], rows)


def mixtures(arguments, rng):
    """Proportions that are not Dirichlet."""
    logits = 2.1 * rng.standard_normal((10_000, 4)).repeat(3, axis=1) + 1.4 * rng.standard_normal(
        (10_000, 12)
    )
    cases = {
        "correlated": normalized(np.exp(logits)),
        "two topics each": rng.permuted(np.tile([0.5] * 2 + [0] * 10, (10_000, 1)), axis=1),
    }

    def row(make, name):
        topics = make(12, 3000, rng)
        counts = vstack([csr_array(rng.multinomial(80, part @ topics)) for part in np.split(cases[name], 10)])
        return [make.__name__, name, *beside_lda(topics, counts, 0, arguments.lda_steps)]

    rows = (row(make, name) for make in (sparse_topics, zipf_topics) for name in cases)
    print_table(["topics", "documents", *COLUMNS], rows)


def scale(arguments, rng):
    topics = sparse_topics(50, 50_000, rng)

    def row(documents):
        counts, _ = planted_documents(topics, documents, 80, random_state=rng)
        *quality, seconds = beside_lda(topics, counts, 0, lda_steps=0)[:4]
        return [documents, counts.nnz, *quality, seconds, 1e6 * seconds / counts.nnz, peak_megabytes()]

    print_table(["documents", "nonzeros", *COLUMNS[:4], "µs each", "peak MB"], map(row, (25_000, 100_000)))


def coherence(topics, counts):
    """The mean normalised pointwise mutual information between each topic's top words."""
    scores = []
    for topic in topics:
        present = (counts[:, np.argsort(-topic)[:TOP_WORDS]] > 0).toarray().astype(float)
        joint = present.T @ present / len(present) + 1e-12
        information = np.log(joint / np.outer(np.diag(joint), np.diag(joint))) / -np.log(joint)
        scores.append(information[np.triu_indices(TOP_WORDS, 1)].mean())
    return float(np.mean(scores))


def text(arguments, rng):
    lines = sorted(set(arguments.file.read_text(encoding="utf-8").splitlines()))
    counts = whole_counts(CountVectorizer(stop_words="english", min_df=3).fit_transform(lines))
    held = rng.random(len(lines)) < 0.2
    train, test = counts[~held], counts[held]

    def row(name, topics, seconds):
        perplexity = np.exp(-log_likelihood(test, topics) / test.sum())
        weights = normalized(topics.prior)
        return [name, len(weights), perplexity, coherence(topics.rows, counts), weights.max(), seconds]

    def rows():
        for count in (10, 30):
            ours, seconds = timed(TensorTopicModel(count, random_state=0).fit, train)
            yield row("sosproofs", Topics(ours.components_, ours.concentration_ * ours.weights_), seconds)
            lda = LatentDirichletAllocation(count, max_iter=arguments.lda_steps, random_state=0)
            seconds = timed(lda.fit, train)[1]
            yield row("LDA", Topics(normalized(lda.components_), np.full(count, 1 / count)), seconds)

    print_table(["model", "topics", "held-out perplexity", "coherence", "largest prior", "seconds"], rows())


if __name__ == "__main__":
    parts = {part.__name__: part for part in (target, priors, mixtures, scale, text)}
    parser = command_line(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("file", nargs="?", type=Path, help="for text: a document on each line")
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument(
        "--lda-steps", type=int, default=10, help="LDA's max_iter; 0 skips it on planted topics"
    )
    arguments = parser.parse_args()
    if arguments.part == "text" and arguments.file is None:
        parser.error("text needs a file")
    print(f"seed {arguments.seed}")
    warnings.simplefilter("ignore", RecoveryWarning)
    parts[arguments.part](arguments, np.random.default_rng(arguments.seed))
