"""Estimators pickled by version 0.1.0 load whole and transform as they did.

Beside each pickle, an archive holds what that version gave. Neither is ever made anew.
"""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

import sosproofs as sos

FOLDER = Path(__file__).parents[1] / "fixtures" / "estimators-0.1.0"
CLASSES = {
    "tensor-subspace": "TensorDictionaryLearning",
    "tensor-power": "TensorDictionaryLearning",
    "tensor-frame": "TensorDictionaryLearning",
    "sos": "SoSDictionaryLearning",
    "sos-verified": "SoSDictionaryLearning",
    "convolutional-circular": "ConvolutionalDictionaryLearning",
    "convolutional-recording": "ConvolutionalDictionaryLearning",
    "convolutional-baselines": "ConvolutionalDictionaryLearning",
}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
each_estimator = pytest.mark.parametrize("name", CLASSES)


def released(name):
    with np.load(FOLDER / f"{name}.npz") as archive:
        return pickle.loads((FOLDER / f"{name}.pickle").read_bytes()), dict(archive)


def assert_close(actual, expected):
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(actual, expected, atol=1e-4 * np.abs(expected).max())


@each_estimator
def test_options_and_attributes_are_kept(name):
    model, expected = released(name)
    assert type(model) is getattr(sos, CLASSES[name]) and CLASSES[name] in repr(model)
    assert json.loads(expected["params"].item()).items() <= clone(model).get_params().items()
    for attribute in (key for key in expected if key.endswith("_")):
        value = getattr(model, attribute)
        assert np.array_equal(str(value) if attribute == "tau_" else value, expected[attribute]), attribute
    assert list(model.get_feature_names_out()) == list(expected["feature_names_out"])


@each_estimator
def test_transforms_are_kept_even_when_pickled_again(name):
    model, expected = released(name)
    samples = expected["input"]
    if "feature_names_in_" in expected:
        samples = pd.DataFrame(samples, columns=expected["feature_names_in_"].tolist())
    for copy in (model, pickle.loads(pickle.dumps(model))):
        assert_close(copy.transform(samples), expected["transform"])
        assert_close(copy.inverse_transform(expected["transform"]), expected["inverse_transform"])


def test_verified_bounds_keep_their_theorems(tmp_path):
    model, expected = released("sos-verified")
    constants = json.loads(expected["theorem_constants"].item())
    for theorem, file, values in zip(model.theorems_, expected["theorem_files"], constants, strict=True):
        (tmp_path / "released.json").write_text(file, encoding="utf-8")
        theorem.save(tmp_path / "loaded.json")
        then, now = sos.check(tmp_path / "released.json"), sos.check(tmp_path / "loaded.json")
        assert (now.status, now.statement, now.degree) == ("proved", then.statement, then.degree)
        assert {name: str(getattr(theorem, name)) for name in values} == values
    assert model.theorems_[1].tau == model.tau_
    assert model.theorems_[1].refined.statement == model.theorems_[2].statement
