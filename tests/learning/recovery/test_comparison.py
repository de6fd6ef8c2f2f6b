"""Checking a certificate against the samples that it is said to be about."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sosproofs as sos
from sosproofs.cli import main
from sosproofs.learning import make_planted

FIXTURES = Path(__file__).parents[2] / "fixtures"
PROOF = FIXTURES / "format1" / "proof.json"


@pytest.fixture(scope="module")
def planted():
    return make_planted(3, 2, 20_000, dictionary="orthonormal", density=0.02, snr=30, random_state=0)


@pytest.fixture(scope="module")
def path(planted, tmp_path_factory):
    path = tmp_path_factory.mktemp("certificate") / "recovery.json"
    sos.certify_recovery(planted.samples, planted.atoms).save(path)
    return path


@pytest.mark.parametrize(
    "change", [np.array, np.flipud, np.float32, pd.DataFrame, np.ndarray.tolist, lambda y: y + 100]
)
def test_the_same_samples_match(planted, path, change):
    assert sos.check(path, samples=change(planted.samples)).one_to_one


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda y: y[1:], "fourth cumulant"),
        (lambda y: y[:3], "fourth cumulant"),
        (lambda y: y * 1.00001, "fourth cumulant"),
        (lambda y: y * 1e-200, "fourth cumulant"),
        (np.fliplr, "fourth cumulant"),
        (lambda y: y[:, :2], "3 features, but the samples have 2"),
    ],
)
def test_other_samples_do_not(planted, path, change, complaint):
    for source in (path, sos.check(path)):
        with pytest.raises(sos.InvalidProof, match=complaint):
            sos.check(source, samples=change(planted.samples))


def test_a_smaller_covariance_passes_only_without_the_samples(planted, path, tmp_path):
    document = json.loads(path.read_text(encoding="utf-8"))
    document["covariance"] = [["0"] * len(row) for row in document["covariance"]]
    (forged := tmp_path / "forged.json").write_text(json.dumps(document))
    assert sos.check(forged)
    with pytest.raises(sos.InvalidProof, match="covariance is not"):
        sos.check(forged, samples=planted.samples)


def test_a_format_1_file_is_compared_too_and_reported_with_its_condition(tmp_path):
    # These rows have E x⁴ = E y⁴ = 1 and E x²y² = 1/10, as recorded, and covariance I/√10.
    document = json.loads((FIXTURES / "format1" / "recovery.json").read_text(encoding="utf-8"))
    signs = np.repeat([-1, 0, 1], [1, 18, 1]) * 10**0.25
    samples = np.array([[x, y] for x in signs for y in signs])
    document["covariance"] = [["316227766/1000000000"], ["0", "316227766/1000000000"]]
    (old := tmp_path / "old.json").write_text(json.dumps(document))
    assert str(sos.check(old, samples=samples)).startswith("Proved: if no true atom has negative kurtosis")
    with pytest.raises(sos.InvalidProof, match="fourth moment"):
        sos.check(old, samples=2 * samples)


def test_bad_input(planted, path):
    with pytest.raises(ValueError, match="only a recovery certificate"):
        sos.check(PROOF, samples=planted.samples)
    with pytest.raises(ValueError, match="row 20000"):
        sos.check(path, samples=np.vstack([planted.samples, [0, np.nan, 0]]))


def test_the_command(planted, path, tmp_path, capsys):
    same, other = tmp_path / "same.csv", tmp_path / "other.npy"
    pd.DataFrame(planted.samples, columns=list("abc")).to_csv(same)
    np.save(other, planted.samples[::2])
    assert main(["check", str(path), str(PROOF), "--samples", str(same)]) == 0
    *_, recovery, proof = capsys.readouterr().out.splitlines()
    assert "visible strength" in recovery and recovery.endswith("those of the samples")
    assert "samples" not in proof.partition(": valid")[2]
    assert main(["check", str(path), "--samples", str(other)]) == 1
    assert "INVALID: the recorded fourth cumulant" in capsys.readouterr().out
    assert main(["check", str(PROOF), "--samples", str(same)]) == 2
    assert main(["check", str(path), "--samples", str(tmp_path / "absent.csv")]) == 2
