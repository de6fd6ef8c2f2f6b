"""Activations, the forms that input takes, bad input, and scikit-learn's conventions."""

import pickle
import tracemalloc
from copy import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils.estimator_checks import check_estimator

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning.convolutional_planted import planted_circular, planted_recording
from sosproofs.tensors.convolution.shifts import filter_score

RECORDING, FILTERS = planted_recording(40_000, 12, 2, random_state=0)
SHORT = RECORDING[:6_000]


def estimator(count=2, taps=12, **options):
    return ConvolutionalDictionaryLearning(count, taps, **{"random_state": 0, **options})


@pytest.fixture(scope="module")
def model():
    return estimator().fit(SHORT)


def test_reconstruction_is_within_the_noise_everywhere_including_ends_and_seams(model):
    codes = model.transform(RECORDING)
    assert codes.shape == (2, len(RECORDING) + 11)
    assert np.mean(codes != 0) < 0.15
    error = (model.inverse_transform(codes) - RECORDING) / RECORDING.std()
    assert error.std() < 0.1
    assert np.abs(error).max() < 0.45


def test_an_activation_stands_where_its_event_ends_with_its_size(model):
    recording = np.full(300, model.offset_)
    recording[100:112] += 5 * model.components_[1]
    codes = model.transform(recording)
    assert np.argwhere(np.abs(codes) > 0.05).tolist() == [[1, 111]]
    assert codes[1, 111] == pytest.approx(5, rel=0.01)


def test_circular_activations_are_rows():
    signals = 7 * planted_circular(1_000, 16, 2, random_state=1)[0] + 100
    model = estimator(taps=None)
    codes = model.fit_transform(signals)
    assert codes.shape == (1_000, 32)
    assert len(model.get_feature_names_out()) == 32
    assert np.std(model.inverse_transform(codes) - signals) < 0.1 * signals.std()


def test_positive_codes_and_a_chosen_penalty(model):
    plain = model.transform(SHORT)
    assert plain.min() < 0 <= estimator(order=3, positive_code=True).fit_transform(SHORT).min()
    sparser = copy(model).set_params(transform_alpha=1.0).transform(SHORT)
    assert np.count_nonzero(sparser) < np.count_nonzero(plain) / 2


def test_several_recordings_keep_their_container(model):
    rows = SHORT.reshape(6, -1)
    stacked = model.transform(rows)
    np.testing.assert_array_equal(stacked[2], model.transform(rows[2]))
    assert model.inverse_transform(stacked).shape == rows.shape
    codes = model.transform([SHORT[:50], SHORT[:12]])
    assert [len(part) for part in model.inverse_transform(codes)] == [50, 12]


def test_forms_of_one_recording():
    forms = [np.asarray, list, pd.Series, pd.DataFrame, lambda x: x[:, None], lambda x: [x]]
    first, *others = (estimator(order=3, polish=False).fit(form(SHORT)).components_ for form in forms)
    np.testing.assert_allclose(others, [first] * len(others))


def test_integer_samples_do_not_overflow():
    samples = (SHORT * 30_000 / np.abs(SHORT).max()).astype(np.int16)
    assert filter_score(FILTERS, estimator().fit(samples).components_) > 0.999


def test_float32_stays_float32():
    model = estimator()
    codes = model.fit_transform(SHORT.astype(np.float32))
    assert {model.components_.dtype, codes.dtype, model.inverse_transform(codes).dtype} == {
        np.dtype("float32")
    }
    assert filter_score(FILTERS, model.components_) > 0.999


def test_a_memory_mapped_recording_is_never_loaded(tmp_path):
    np.save(tmp_path / "long.npy", np.tile(RECORDING.astype(np.float32), 100))
    recording = np.load(tmp_path / "long.npy", mmap_mode="r")
    tracemalloc.start()
    model = estimator(order=3).fit(recording)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < recording.nbytes / 2
    assert filter_score(FILTERS, model.components_) > 0.999


def test_clones_and_pickles_repeat_the_result(model):
    np.testing.assert_array_equal(clone(model).fit(SHORT).components_, model.components_)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).transform(SHORT), model.transform(SHORT))


@pytest.mark.parametrize("source", [np.random.default_rng, np.random.RandomState])
def test_random_state_objects(source):
    first, second = (estimator(order=3, random_state=source(5)).fit(SHORT).components_ for _ in range(2))
    np.testing.assert_array_equal(first, second)


@pytest.mark.filterwarnings("ignore")
def test_scikit_learn_checks():
    check_estimator(estimator(1, None, order=3, polish=False))


def spoiled(samples, place, value):
    samples = samples.copy()
    samples[place] = value
    return samples


@pytest.mark.parametrize(
    ("options", "signals", "message"),
    [
        ({"count": 4, "taps": None}, SHORT.reshape(-1, 16), "largest possible number of filters is 3"),
        ({"count": 12, "taps": None}, RECORDING.reshape(-1, 64), "largest possible number of filters is 11"),
        ({"count": 7}, SHORT, "largest possible number of filters is 6"),
        ({}, spoiled(np.tile(RECORDING, 2), 70_000, np.nan), "NaN at sample 70000"),
        ({}, [SHORT, spoiled(SHORT, 5, np.inf)], "Recording 1 contains infinity at sample 5"),
        ({}, np.ma.masked_equal(SHORT, SHORT[9]), "NaN at sample 9"),
        ({"taps": None}, spoiled(SHORT.reshape(-1, 16), (3, 4), np.nan), "NaN at row 3, column 4"),
        ({}, np.full(1_000, 0.1), "constant"),
        ({}, [np.zeros(500), np.ones(500)], "constant"),
        ({"taps": None}, np.ones((100, 16)), "constant"),
        ({}, SHORT[:10], "10 samples, too short for filter_length=12"),
        ({}, SHORT[:30], "too short to learn 2 filters"),
        ({}, [], "0 samples"),
        ({}, SHORT.reshape(-1, 2), "transpose"),
        ({}, [SHORT.reshape(-1, 2)], "Give channel_axis"),
        ({}, SHORT + 1j, "Complex"),
        ({}, "recording.wav", "array of samples"),
        ({"taps": None}, SHORT, "Give filter_length"),
        ({"taps": None}, SHORT[:, None], "Give filter_length"),
        ({"taps": None}, [SHORT[:20], SHORT[:30]], "one length"),
        ({"taps": None}, SHORT.reshape(2, -1), "past the limits"),
        ({"taps": 200, "order": 4}, SHORT, "fourth cumulant has 64,000,000 entries"),
        ({"taps": 1}, SHORT, "filter_length"),
        ({"count": 0}, SHORT, "n_components"),
        ({"method": "power"}, SHORT, "method"),
    ],
)
def test_bad_input_names_its_cause(options, signals, message):
    with pytest.raises(ValueError, match=message):
        estimator(**options).fit(signals)


def test_transforms_check_their_input(model):
    with pytest.raises(NotFittedError):
        estimator().transform(SHORT)
    with pytest.raises(ValueError, match="NaN"):
        model.transform(spoiled(SHORT, 0, np.nan))
    with pytest.raises(ValueError, match=r"shape \(2, samples \+ 11\)"):
        model.inverse_transform(np.zeros((3, 100)))
