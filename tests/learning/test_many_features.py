import pickle
import tracemalloc

import numpy as np
import pytest
from scipy.fft import dctn
from sklearn.datasets import load_sample_image
from sklearn.feature_extraction.image import extract_patches_2d

from sosproofs import TensorDictionaryLearning
from sosproofs.learning import RecoveryWarning, make_dictionary, make_planted, matched_correlations
from sosproofs.learning.pursuit import matching_pursuit

pytestmark = pytest.mark.filterwarnings("error")

PLANTED = make_planted(160, 140, 4000, n_nonzero=4, snr=20, random_state=0)
# Just too many dimensions for the moments to go first.
SMALL = make_planted(76, 72, 2500, n_nonzero=3, snr=20, random_state=0)


def fit(samples, n_components=None):
    return TensorDictionaryLearning(n_components, random_state=0).fit(samples)


def worst(atoms, model):
    return matched_correlations(atoms, model.components_).min()


@pytest.mark.parametrize("count", [140, None])
def test_planted_atoms_are_found_and_counted_without_the_moments(count):
    tracemalloc.start()
    try:
        model = fit(PLANTED.samples, count)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 100 * 2**20
    assert model.n_components_ == 140 and worst(PLANTED.atoms, model) > 0.99
    assert model.errors_.max() < 0.01
    codes = pickle.loads(pickle.dumps(model)).transform(PLANTED.samples[:300])
    assert np.median(np.count_nonzero(codes, axis=1)) <= 4
    clean = PLANTED.codes[:300] @ PLANTED.atoms
    assert np.median((model.inverse_transform(codes) - clean) ** 2) < np.median(
        (PLANTED.samples[:300] - clean) ** 2
    )


@pytest.mark.parametrize("scale", [1e-120, 1e120])
def test_sign_offset_scale_and_outliers_need_no_option(scale):
    samples = np.abs(SMALL.codes) @ SMALL.atoms + 2
    samples[:40] = 1e6 * np.random.default_rng(0).standard_normal((40, 76))
    model = fit(scale * samples, 72)
    assert (SMALL.atoms @ model.components_.T).max(axis=1).min() > 0.99
    np.testing.assert_allclose(model.offset_ / scale, 2, atol=0.02)


def test_a_dask_array_gives_the_same_atoms():
    chunked = pytest.importorskip("dask.array").from_array(SMALL.samples, chunks=(900, 50))
    np.testing.assert_array_equal(fit(chunked, 72).components_, fit(SMALL.samples, 72).components_)


def test_a_wrong_count_is_named():
    with pytest.warns(RecoveryWarning, match="show 72, not 66"):
        assert fit(SMALL.samples, 66).n_components_ == 66


@pytest.mark.parametrize(("n_features", "count"), [(200, 6), (65, 65)])
def test_dense_sources_are_still_separated(n_features, count):
    rng = np.random.default_rng(0)
    atoms = make_dictionary(n_features, count, "orthonormal", rng)
    model = fit(rng.random((6000, count)) @ atoms + 0.003 * rng.standard_normal((6000, n_features)))
    assert model.n_components_ == count and worst(atoms, model) > 0.97


def test_patches_are_coded_better_than_by_cosines():
    picture = load_sample_image("flower.jpg").mean(axis=2)
    patches = extract_patches_2d(picture, (12, 12), max_patches=6000, random_state=0).reshape(-1, 144)
    patches -= patches.mean(axis=1, keepdims=True)
    with pytest.warns(RecoveryWarning, match="Most atoms are unreliable"):
        model = fit(patches[:5500], 160)

    def left(atoms):
        return np.sum((patches[5500:] - matching_pursuit(patches[5500:], atoms, 5) @ atoms) ** 2)

    cosines = dctn(np.eye(144).reshape(-1, 12, 12), axes=(1, 2), norm="ortho").reshape(144, 144).T
    assert left(model.components_) < 0.8 * left(cosines)


def test_atoms_of_coloured_patches_need_no_offset():
    picture = load_sample_image("flower.jpg")[150:280, 250:400]
    patches = extract_patches_2d(picture, (8, 8), max_patches=2000, random_state=0).reshape(-1, 192) / 255
    with pytest.warns(RecoveryWarning):
        model = fit(patches, 155)
    assert np.abs(model.offset_).max() < 1e-5 < patches.mean(axis=0).min()


def test_a_few_features_in_other_units_do_not_set_the_dimension():
    planted = make_planted(100, 24, 2000, n_nonzero=3, snr=25, random_state=0)
    units = np.r_[np.full(3, 1e6), np.ones(97)]
    model = fit(planted.samples * units)
    assert model.n_components_ == 24
    assert matched_correlations(planted.atoms, model.components_ / units).min() > 0.97


@pytest.mark.parametrize("count", [36, 70])
def test_loud_atoms_do_not_make_the_others_pass_for_noise(count):
    planted = make_planted(
        count, count, 2500, dictionary="orthonormal", n_nonzero=3, values="gaussian", random_state=0
    )
    model = fit(planted.codes * np.r_[4, np.ones(count - 1)] @ planted.atoms)
    assert model.n_components_ == count and worst(planted.atoms, model) > 0.97


def test_loud_atoms_do_not_hide_a_given_number_of_others():
    planted = make_planted(34, 44, 3000, density=0.06, values="gaussian", random_state=0)
    model = fit(planted.codes * np.r_[[15] * 3, np.ones(41)] @ planted.atoms, 44)
    assert worst(planted.atoms, model) > 0.97
