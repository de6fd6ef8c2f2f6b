import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import mmwrite
from scipy.sparse import issparse, save_npz

from sosproofs.cli import main
from sosproofs.learning.sample_files import read_samples
from sosproofs.learning.topics.planted import match_topics, planted_documents

TOPICS = np.random.default_rng(0).dirichlet(np.full(30, 0.3), 3)
COUNTS, _ = planted_documents(TOPICS, 300, 50, random_state=0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_npz("counts.npz", COUNTS)


def learn(line):
    return main(["learn", *line.split(), "--topics", "-o", "topics.csv"])


def test_every_file_gives_the_same_topics(capsys):
    assert learn("counts.npz --json") == 0
    report, expected = json.loads(capsys.readouterr().out), np.loadtxt("topics.csv", delimiter=",")
    assert match_topics(TOPICS, expected)[1].max() < 0.1
    assert (report["atoms_shape"], len(report["errors"]), report["warnings"]) == ([3, 30], 3, [])
    mmwrite("by_word.mtx", COUNTS.T)
    words = ["time", "class", "id", *(f"w{word}" for word in range(27))]
    pd.DataFrame(COUNTS.toarray(), columns=words).assign(doc=range(300), title="a b").to_csv("counts.csv")
    Path("gensim.mm").write_bytes(Path("by_word.mtx").read_bytes())
    for source in ("by_word.mtx --transpose", "gensim.mm --transpose", "counts.csv"):
        assert learn(source) == 0
        assert np.array_equal(np.loadtxt("topics.csv", delimiter=","), expected)
    printed = capsys.readouterr().out
    assert printed.count("300 documents and 30 words") == 3
    assert printed.count("Topic 0: ") == 1 and f"Topic 0: {words[expected[0].argmax()]!r}, " in printed


def test_an_integer_with_an_exponent():
    Path("r.mtx").write_text("%%MatrixMarket matrix coordinate integer general\n2 2 2\n1 1 1e+05\n2 2 3\n")
    assert read_samples("r.mtx", counts=True).values.diagonal().tolist() == [100_000, 3]


def test_a_sparse_file_stays_sparse_only_for_counts():
    kept = read_samples("counts.npz", counts=True, drop=["2"]).values
    assert issparse(kept) and np.array_equal(kept.toarray(), np.delete(COUNTS.toarray(), 1, axis=1))
    assert np.array_equal(read_samples("counts.npz", columns=["1-30"]).values, COUNTS.toarray())


@pytest.mark.parametrize(
    ("line", "cause"), [("halves.npz", "whole numbers"), ("counts.npz --certify", "--topics takes no")]
)
def test_bad_input_is_refused(line, cause, capsys):
    save_npz("halves.npz", COUNTS / 2)
    assert learn(line) == 2
    assert cause in capsys.readouterr().err
