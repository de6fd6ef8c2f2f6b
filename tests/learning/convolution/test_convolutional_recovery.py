"""Planted filters come back, and a doubtful fit says so."""

import numpy as np
import pytest

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.convolutional_planted import planted_circular, planted_recording
from sosproofs.tensors.convolution.shifts import align, filter_score

pytestmark = pytest.mark.filterwarnings("error")


def learn(signals, count, taps=None, **options):
    return ConvolutionalDictionaryLearning(count, taps, random_state=0, **options).fit(signals)


def mix(filters, amplitudes, rng, density=0.05):
    """A recording with noise at 0.1, from a row of amplitudes for each filter."""
    codes = amplitudes * (rng.random(np.shape(amplitudes)) < density)
    clean = sum(np.convolve(code, f, "valid") for code, f in zip(codes, filters))
    return clean + 0.1 * clean.std() * rng.standard_normal(len(clean))


@pytest.mark.parametrize(
    ("n", "count", "method"), [(32, 4, "bispectrum"), (33, 2, "bispectrum"), (64, 2, "als")]
)
def test_circular_filters_from_the_third_cumulant_alone(n, count, method):
    signals, filters = planted_circular(10_000, n, count, random_state=1)
    model = learn(signals, count, method=method, polish=False)
    assert filter_score(filters, model.components_, circular=True) > 0.997
    assert (model.order_, model.polished_) == (3, False)
    assert model.residual_ < 0.05
    np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1)


@pytest.mark.parametrize("method", ["bispectrum", "als"])
def test_one_recording(method):
    recording, filters = planted_recording(100_000, 16, 2, random_state=2)
    assert filter_score(filters, learn(recording, 2, 16, method=method, polish=False).components_) > 0.997


def test_a_million_samples_and_four_filters():
    recording, filters = planted_recording(10**6, 32, 4, random_state=6)
    assert filter_score(filters, learn(recording, 4, 32).components_) > 0.9995


@pytest.mark.parametrize("circular", [False, True])
def test_symmetric_activations_are_noticed(circular):
    plant, size = (planted_circular, 6_000) if circular else (planted_recording, 100_000)
    signals, filters = plant(size, 16, 2, symmetric=True, random_state=3)
    model = learn(signals, 2, None if circular else 16, polish=False)
    assert model.order_ == 4
    assert filter_score(filters, model.components_, circular=circular) > 0.997


def test_the_third_cumulant_alone_fails_on_symmetric_activations_and_warns():
    recording, _ = planted_recording(100_000, 16, 2, symmetric=True, random_state=3)
    with pytest.warns(RecoveryWarning, match="poor"):
        learn(recording, 2, 16, order=3, polish=False)


def test_one_symmetric_filter_beside_a_skewed_one():
    rng = np.random.default_rng(4)
    filters = rng.standard_normal((2, 12))
    recording = mix(filters, [rng.exponential(size=60_000), rng.standard_normal(60_000)], rng)
    assert filter_score(filters, learn(recording, 2, 12, polish=False).components_) > 0.99


def test_negative_kurtosis():
    rng = np.random.default_rng(5)
    filters = rng.standard_normal((1, 8))
    recording = mix(filters, rng.choice([-1, 1], (1, 50_000)), rng, density=1)
    assert filter_score(filters, learn(recording, 1, 8, polish=False).components_) > 0.99


def test_smooth_filters():
    rng = np.random.default_rng(6)
    filters = [np.convolve(f, np.hanning(7)) for f in rng.standard_normal((2, 18))]
    recording = mix(filters, rng.exponential(size=(2, 16_000)), rng)
    assert filter_score(filters, learn(recording, 2, 24, order=3).components_) > 0.999


def test_a_generous_filter_length_does_no_harm():
    recording, filters = planted_recording(20_000, 10, 2, random_state=7)
    assert filter_score(filters, learn(recording, 2, 24).components_) > 0.999


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e7), (-3, -50)])
def test_scale_offset_and_sign_of_skew(scale, offset):
    recording, filters = planted_recording(10_000, 12, 2, random_state=8)
    model = learn(scale * recording + offset, 2, 12)
    assert filter_score(filters, model.components_) > 0.999
    assert model.offset_ == pytest.approx(offset, abs=0.05 * abs(scale), rel=0)
    signs = [np.sign(max(np.correlate(f, g, "full"), key=abs)) for f in filters for g in model.components_]
    matched = [filter_score(f, g) > 0.9 for f in filters for g in model.components_]
    assert np.compress(matched, signs).tolist() == [np.sign(scale)] * 2


def test_recordings_of_unequal_length_with_baselines_of_their_own():
    recording, filters = planted_recording(15_000, 12, 2, random_state=9)
    parts = [part + level for part, level in zip(np.split(recording, [200, 9_000]), [40, -7, 3])]
    model = learn(parts, 2, 12)
    assert filter_score(filters, model.components_) > 0.999
    for part, rebuilt in zip(parts, model.inverse_transform(model.transform(parts))):
        assert np.std(part - rebuilt) < 0.2 * recording.std()


def test_many_recordings_barely_longer_than_the_filter():
    recording, filters = planted_recording(40_000, 12, 2, random_state=10)
    assert filter_score(filters, learn(recording.reshape(-1, 20), 2, 12, polish=False).components_) > 0.99


def test_the_polish_rescues_a_short_recording():
    recording, filters = planted_recording(2_000, 16, 2, density=0.01, random_state=3)
    plain, model = learn(recording, 2, 16, polish=False), learn(recording, 2, 16)
    assert model.polished_
    assert filter_score(filters, plain.components_) < 0.99 < filter_score(filters, model.components_)


@pytest.mark.parametrize(("size", "density"), [(100_000, 1.0), (10**6, 0.3)])
def test_the_polish_is_dropped_when_the_cumulant_knows_better(size, density):
    recording, filters = planted_recording(size, 16, 2, density=density, random_state=1)
    model = learn(recording, 2, 16, order=3)
    assert not model.polished_ and model.errors_.max() < 0.01
    assert filter_score(filters, model.components_) > 0.995


def test_the_polish_keeps_a_fractional_shift_that_the_cumulant_has_fixed():
    recording, filters = planted_recording(20_000, 16, 2, density=0.3, random_state=1117)
    assert filter_score(filters, learn(recording, 2, 16).components_) > 0.98


def test_rhythmic_events_between_samples_are_learned_despite_a_poor_cumulant():
    def shapes(t):
        spike = np.exp(-(t**2) / 1.5) + 0.2 * np.exp(-((t - 9) ** 2) / 8)
        return np.array([spike, np.exp(-(t**2) / 10) - 0.5 * np.exp(-((t - 8) ** 2) / 12)])

    rng = np.random.default_rng(11)
    time = np.arange(6_000)
    recording = 0.03 * rng.standard_normal(len(time))
    for onset in np.cumsum(rng.uniform(26, 32, size=200)):
        recording += shapes(time - onset)[int(rng.random() < 0.3)]
    with pytest.warns(RecoveryWarning, match="not independent"):
        model = learn(recording, 2, 24)
    assert align(shapes(np.arange(-8, 16)), model.components_)[1].min() > 0.95


def test_too_few_filters_leave_a_large_residual():
    recording, _ = planted_recording(20_000, 16, 3, random_state=12)
    with pytest.warns(RecoveryWarning, match="poor"):
        model = learn(recording, 1, 16, polish=False)
    assert model.residual_ > 0.5
    assert len(model.warnings_) == 1


def test_a_moderate_residual_is_poor_when_sampling_error_cannot_explain_it():
    signals, _ = planted_circular(10_000, 32, 4, random_state=1)
    with pytest.warns(RecoveryWarning, match="poor"):
        assert learn(signals, 3, polish=False).residual_ < 0.3


def test_a_spare_filter_is_reported():
    recording, filters = planted_recording(20_000, 16, 1, random_state=13)
    with pytest.warns(RecoveryWarning, match="smaller n_components"):
        model = learn(recording, 2, 16, polish=False)
    assert filter_score(filters, model.components_[:1]) > 0.99


def test_gaussian_noise_is_a_poor_fit():
    with pytest.warns(RecoveryWarning, match="poor"):
        learn(np.random.default_rng(14).standard_normal(3_000), 1, 12)


def test_the_largest_number_of_filters_is_recovered_with_a_caution():
    signals, filters = planted_circular(10_000, 16, 3, random_state=0)
    with pytest.warns(RecoveryWarning, match="many for 16 taps"):
        model = learn(signals, 3, polish=False)
    assert filter_score(filters, model.components_, circular=True) > 0.99
