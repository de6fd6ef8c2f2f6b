"""Huang and Anandkumar's paraphrase experiment, beside the baselines that put its F score in proportion.

Words become coordinates of a truncated SVD, and each coordinate along a sentence is a signal with filters of
its own. A sentence is described by its largest activations, and a pair of sentences by the product and the
absolute difference of those. Logistic regression decides, at the threshold with the best training F. The
last two steps are our reading of the method, and use the training labels.

The Microsoft Research Paraphrase Corpus has a non-commercial licence, so bring your own copy.
"""

from harness import command_line, print_table  # isort: skip

import csv
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.fft import irfft, rfft
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.tensors.convolution.shifts import unit

COORDINATES, FILTERS, TAPS, LARGEST = 50, 2, 5, 3
RESAMPLES = 2000
WORD = r"\w+"


def read(path):
    """The labels, and the sentences with each pair's two side by side."""
    table = pd.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE, encoding="utf-8-sig")
    return table["Quality"].to_numpy(bool), table[["#1 String", "#2 String"]].to_numpy().ravel().tolist()


def word_signals(sentences, training, seed):
    """An array [coordinate, sentence, position], zero past a sentence's end, and the sentences' lengths."""
    counter = CountVectorizer(token_pattern=WORD)
    axes = TruncatedSVD(COORDINATES, random_state=seed).fit(counter.fit_transform(training)).components_
    # A word that training never saw takes the last column, of zeros.
    axes = np.pad(axes, ((0, 0), (0, 1)))
    split = counter.build_analyzer()
    words = [[counter.vocabulary_.get(word, -1) for word in split(sentence)] for sentence in sentences]
    lengths = np.array([len(indices) for indices in words])
    signals = np.zeros((COORDINATES, len(words), lengths.max() + TAPS))
    for row, indices in enumerate(words):
        signals[:, row, : len(indices)] = axes[:, indices]
    return signals, lengths


def learn_filters(signal, lengths, seed):
    recordings = [row[:length] for row, length in zip(signal, lengths) if length >= TAPS]
    return (
        ConvolutionalDictionaryLearning(FILTERS, TAPS, polish=False, random_state=seed)
        .fit(recordings)
        .components_
    )


def largest_activations(signal, filters):
    """Decode each sentence by the pseudoinverse, and keep each filter's largest values."""
    width = signal.shape[1]
    spectra = rfft(filters, width)
    inverse = np.linalg.pinv(spectra.T[:, None, :])[:, :, 0].T
    activations = irfft(rfft(signal)[:, None] * inverse, width)
    return np.sort(activations, axis=2)[:, :, -LARGEST:].reshape(len(signal), -1)


def pipeline_scores(signals, banks, labels):
    embedded = np.hstack([largest_activations(signal, filters) for signal, filters in zip(signals, banks)])
    first, second = embedded[::2], embedded[1::2]
    features = np.hstack([first * second, np.abs(first - second)])
    training, testing = np.split(features, [len(labels)])
    classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
    grid = {"logisticregression__C": np.logspace(-4, -1, 4)}
    best = GridSearchCV(classifier, grid, scoring="neg_log_loss").fit(training, labels).best_estimator_
    # Scores from held-out folds, since a threshold set on fitted scores would not carry over.
    held_out = cross_val_predict(best, training, labels, method="decision_function")
    return np.concatenate([held_out, best.decision_function(testing)])


def tfidf_scores(sentences, training):
    vectors = TfidfVectorizer(token_pattern=WORD).fit(training).transform(sentences)
    return np.asarray(vectors[::2].multiply(vectors[1::2]).sum(axis=1)).ravel()


def decide(scores, labels):
    """Answers for the test pairs, which follow the training pairs in `scores`."""
    precision, recall, thresholds = precision_recall_curve(labels, scores[: len(labels)])
    balance = precision * recall / np.maximum(precision + recall, np.finfo(float).tiny)
    return scores[len(labels) :] >= thresholds[balance[:-1].argmax()]


def f_score(truth, answers):
    return 200 * (truth & answers).sum(axis=-1) / (truth.sum(axis=-1) + answers.sum(axis=-1))


def rows(answers, truth, rng):
    draws = rng.integers(len(truth), size=(RESAMPLES, len(truth)))
    resampled = {name: f_score(truth[draws], given[draws]) for name, given in answers.items()}
    for name, given in answers.items():
        low, high = np.percentile(resampled[name] - resampled["No filters"], [2.5, 97.5])
        gain = "" if name == "No filters" else f"{low:+.1f} to {high:+.1f}"
        yield name, f"{f_score(truth, given):.1f}", f"{100 * np.mean(truth == given):.1f}", gain


def main():
    parser = command_line(__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds msr_paraphrase_train.txt and msr_paraphrase_test.txt"
    )
    arguments = parser.parse_args()
    print(f"seed {arguments.seed}; the published F is 80.7\n")
    warnings.simplefilter("ignore", RecoveryWarning)
    rng = np.random.default_rng(arguments.seed)
    labels, training = read(arguments.folder / "msr_paraphrase_train.txt")
    truth, testing = read(arguments.folder / "msr_paraphrase_test.txt")
    signals, lengths = word_signals(training + testing, training, arguments.seed)
    learned = [learn_filters(signal, lengths[: len(training)], arguments.seed) for signal in signals]
    banks = {
        "Learned filters": learned,
        "Random filters": np.array([unit(f) for f in rng.standard_normal((COORDINATES, FILTERS, TAPS))]),
        "No filters": np.ones((COORDINATES, 1, 1)),
    }
    answers = {
        "Always yes": np.ones_like(truth),
        "tf-idf cosine": decide(tfidf_scores(training + testing, training), labels),
        **{name: decide(pipeline_scores(signals, bank, labels), labels) for name, bank in banks.items()},
    }
    print_table(
        ["Method", "F", "Accuracy", "F less that of no filters, 95% interval"], rows(answers, truth, rng)
    )
    spikes = np.median([(filters**2).max() for filters in learned])
    print(f"\nA coordinate's most concentrated filter has a median {spikes:.0%} of its energy in one tap.")


if __name__ == "__main__":
    main()
