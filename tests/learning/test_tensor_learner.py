import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from sosproofs import TensorDictionaryLearning
from sosproofs.learning import (
    RecoveryWarning,
    correlation,
    make_dictionary,
    make_planted,
    matched_correlations,
)
from sosproofs.learning.pursuit import matching_pursuit

# A good fit must not warn, and nothing may overflow on the way.
pytestmark = pytest.mark.filterwarnings("error")

PLANTED = make_planted(10, 18, 8000, n_nonzero=2, snr=25, random_state=0)


def fit(samples, n_components=None, **options):
    return TensorDictionaryLearning(n_components, random_state=0, **options).fit(samples)


def worst(atoms, model):
    return matched_correlations(atoms, model.components_).min()


@pytest.fixture(scope="module")
def model():
    return fit(PLANTED.samples, 18)


@pytest.mark.parametrize("method", ["subspace", "power"])
@pytest.mark.parametrize(
    ("shape", "codes"),
    [
        ((20, 50, 1500), {"n_nonzero": 3, "snr": 20}),
        ((20, 50, 20_000), {"n_nonzero": 8}),
        ((12, 12, 10_000), {"density": 0.2, "values": "gaussian"}),
        ((12, 12, 10_000), {"density": 0.8}),
        ((2, 2, 20_000), {"density": 1}),
        ((2, 2, 5000), {"density": 0.1}),
    ],
)
def test_recovery(method, shape, codes):
    planted = make_planted(*shape, **codes, random_state=1)
    model = fit(planted.samples, shape[1], method=method)
    assert worst(planted.atoms, model) > 0.99
    assert model.quality_.min() > 0.85
    np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1)


def with_outliers(samples, size, share=0.01):
    spoiled, count = samples.copy(), int(share * len(samples))
    spoiled[:count] = size * np.random.default_rng(0).standard_normal((count, samples.shape[1]))
    return spoiled


def with_wild_cell(samples):
    spoiled = samples.copy()
    spoiled[17, 3] = 9.96921e36
    return spoiled


@pytest.mark.parametrize(
    "spoil",
    [
        lambda samples: samples + 1000,
        lambda samples: samples * 1e-200,
        lambda samples: samples * 1e200,
        lambda samples: with_outliers(samples, 5),
        lambda samples: with_outliers(samples, 1e9),
        lambda samples: samples[np.argsort(samples[:, 0])],
        with_wild_cell,
    ],
    ids=["mean", "tiny", "huge", "outliers", "wild outliers", "sorted", "wild cell"],
)
def test_defaults_survive(spoil):
    model = fit(spoil(PLANTED.samples))
    assert model.n_components_ == 18
    assert worst(PLANTED.atoms, model) > 0.995


@pytest.mark.parametrize("offset", [0, 3])
def test_nonnegative_codes_come_back_nonnegative(offset):
    planted = make_planted(10, 18, 8000, n_nonzero=2, values="nonnegative", snr=30, random_state=0)
    model = fit(planted.samples + offset)
    assert (planted.atoms @ model.components_.T).max(axis=1).min() > 0.999
    np.testing.assert_allclose(model.offset_, offset, atol=0.02)


def test_rare_events_are_not_taken_for_outliers():
    planted = make_planted(6, 9, 30_000, density=0.004, snr=25, random_state=0)
    assert worst(planted.atoms, fit(planted.samples, 9)) > 0.995


def test_constant_duplicate_and_rescaled_columns():
    widen = np.column_stack([np.eye(10), np.eye(10)[:, 0], np.zeros(10)]) * np.geomspace(1e-4, 1e4, 12)
    samples = PLANTED.samples @ widen
    samples[:, -1] = 0.1
    model = fit(samples)
    assert not model.components_[:, -1].any()
    assert matched_correlations(PLANTED.atoms, model.components_ @ np.linalg.pinv(widen)).min() > 0.995


@pytest.mark.parametrize(("shape", "snr"), [((12, 4), 20), ((12, 4), None), ((6, 6), 20), ((8, 1), 20)])
def test_the_count_is_estimated(shape, snr):
    planted = make_planted(*shape, 10_000, snr=snr, random_state=0)
    assert fit(planted.samples).n_components_ == shape[1]


def test_weak_atoms_are_counted_beside_strong_ones():
    planted = make_planted(8, 12, 50_000, dictionary="incoherent", random_state=0)
    model = fit((planted.codes * np.repeat([1, 0.5], 6)) @ planted.atoms)
    assert model.n_components_ == 12
    assert worst(planted.atoms, model) > 0.99


def test_flat_and_peaked_sources_together():
    rng = np.random.default_rng(0)
    atoms = make_dictionary(8, 8, random_state=1)
    model = fit(np.hstack([3 * rng.random((20_000, 4)), rng.laplace(size=(20_000, 4))]) @ atoms)
    assert model.n_components_ == 8
    assert worst(atoms, model) > 0.99


def test_few_atoms_in_many_features():
    planted = make_planted(400, 5, 2000, snr=20, random_state=0)
    assert worst(planted.atoms, fit(planted.samples, 5)) > 0.99


def test_refinement_is_kept_only_when_it_helps(model):
    assert model.refined_
    assert worst(PLANTED.atoms, model) > worst(PLANTED.atoms, fit(PLANTED.samples, 18, refine=False))
    noisy = make_planted(10, 18, 100_000, n_nonzero=2, snr=5, random_state=0)
    assert worst(noisy.atoms, fit(noisy.samples, 18)) > 0.99
    dense = make_planted(18, 24, 30_000, dictionary="incoherent", n_nonzero=12, random_state=0)
    unrefined = fit(dense.samples, 24)
    assert not unrefined.refined_ and worst(dense.atoms, unrefined) > 0.95


@pytest.mark.parametrize(
    ("samples", "count", "cause"),
    [
        (np.random.default_rng(0).standard_normal((10_000, 8)), 8, "nearly Gaussian:"),
        (np.random.default_rng(0).standard_normal((10_000, 8)), None, "nearly Gaussian:"),
        (np.random.default_rng(0).standard_normal((500_000, 4)), 4, "nearly Gaussian:"),
        (PLANTED.samples[:80], 18, "Too few samples"),
        (PLANTED.samples, 6, "show 18, not 6"),
        (PLANTED.samples, 17, "show 18, not 17"),
        (PLANTED.samples, 19, "show 18, not 19"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_warnings_name_the_cause(samples, count, cause):
    with pytest.warns(RecoveryWarning, match=cause) as caught:
        model = fit(samples, count)
    assert model.warnings_ == [str(warning.message) for warning in caught]
    assert {warning.filename for warning in caught} == {__file__}


def test_quality_tells_true_atoms_from_spare_ones():
    with pytest.warns(RecoveryWarning):
        model = fit(PLANTED.samples, 21)
    true = correlation(model.components_, PLANTED.atoms).max(axis=1) > 0.99
    assert true.sum() == 18
    assert model.quality_[true].min() > model.quality_[~true].max()


@pytest.mark.parametrize(
    ("samples", "count", "message"),
    [
        ([[1, 2], [3, np.nan], [5, 6]], 1, "NaN at row 1, column 1"),
        (np.ma.masked_equal([[1, 2], [3, 4], [5, 6]], 5), 1, "NaN at row 2, column 0"),
        ([[1, 2], [3, 4], ["five", 6]], 1, "'five'.*row 2, column 0"),
        (pd.DataFrame({"a": [1.0, 2.0], "b": [3, "x"]}), 1, "'x'.*row 1, column 1"),
        ([[1, 2], [3], [5, 6]], 1, "Row 1 .* has 1 columns"),
        (np.ones((50, 3)), 1, "constant"),
        (PLANTED.samples, 46, "at most 45 atoms in 10 features"),
        (np.tile(PLANTED.samples[:, :3], 3), 9, "at most 3 atoms in 3 independent directions"),
        (np.broadcast_to(np.nan, (10**9, 200)), 10_000, "limit is 8,192 atoms"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_named(samples, count, message):
    with pytest.raises(ValueError, match=message):
        fit(samples, count)


@pytest.mark.parametrize("method", ["subspace", "power"])
def test_scikit_learn_conventions(method):
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(TensorDictionaryLearning(method=method), on_fail=None)
    assert len(results) > 40
    assert [result["check_name"] for result in results if result["status"] == "failed"] == []


def test_transform_finds_the_sparsity_and_inverts(model):
    codes = model.transform(PLANTED.samples)
    assert np.median(np.count_nonzero(codes, axis=1)) == 2
    clean = PLANTED.codes @ PLANTED.atoms
    assert np.median((model.inverse_transform(codes) - clean) ** 2) < np.median(
        (PLANTED.samples - clean) ** 2
    )


def test_transform_can_be_told_when_to_stop(model):
    rows, copy = PLANTED.samples[:200], pickle.loads(pickle.dumps(model))
    np.testing.assert_array_equal(copy.transform(rows), model.transform(rows))
    assert (np.count_nonzero(copy.set_params(transform_n_nonzero_coefs=5).transform(rows), axis=1) == 5).all()
    copy.set_params(transform_n_nonzero_coefs=None, transform_tolerance=0.2)
    errors = np.sum((copy.inverse_transform(copy.transform(rows)) - rows) ** 2, axis=1)
    assert 0.1 < errors.max() <= 0.2


def test_dense_codes_are_reconstructed_exactly():
    samples = make_planted(4, 4, 5000, density=1, random_state=0).samples
    model = fit(samples, 4)
    np.testing.assert_allclose(model.inverse_transform(model.transform(samples)), samples, atol=1e-8)


def test_pursuit_gives_least_squares_codes_despite_repeated_atoms():
    atoms = np.vstack([PLANTED.atoms[:4]] * 2)
    rows = PLANTED.samples[:20]
    projection = rows @ np.linalg.pinv(atoms) @ atoms
    np.testing.assert_allclose(matching_pursuit(rows, atoms, 8) @ atoms, projection, atol=1e-9)


def test_float32_data_frames_in_a_pipeline():
    frame = pd.DataFrame(PLANTED.samples.astype(np.float32), columns=list("abcdefghij"))
    learner = TensorDictionaryLearning(18, random_state=0).set_output(transform="pandas")
    target = PLANTED.codes[:, 0]
    assert make_pipeline(learner, Ridge()).fit(frame, target).score(frame, target) > 0.9
    assert learner.components_.dtype == np.float32
    assert set(learner.transform(frame).dtypes) == {np.dtype(np.float32)}
    assert list(learner.feature_names_in_) == list("abcdefghij")


def test_progress_goes_to_standard_error(capsys):
    fit(PLANTED.samples, 18, verbose=False)
    assert capsys.readouterr() == ("", "")
    fit(PLANTED.samples, 18, verbose=True)
    out, err = capsys.readouterr()
    assert out == ""
    assert "Fourth moments" in err
    assert "Refining" in err
