"""Events of unequal size, coloured noise, artefacts, moved baselines and masks."""

import warnings

import dask.array as da
import numpy as np
import pytest
from scipy.signal import butter, lfilter

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.convolutional_planted import planted_circular, planted_recording
from sosproofs.tensors.convolution.events import fall_between_samples
from sosproofs.tensors.convolution.sample import Sample
from sosproofs.tensors.convolution.shifts import align, filter_score
from sosproofs.tensors.convolution.signals import standardised

pytestmark = pytest.mark.filterwarnings("error")


def shapes(time):
    narrow = 0.3 * np.exp(-((time - 10) ** 2) / 8) - np.exp(-((time - 6) ** 2) / 2)
    return np.array([narrow, 0.8 * np.exp(-((time - 13) ** 2) / 10) - np.exp(-((time - 7) ** 2) / 8)])


TIME = np.arange(20.0)
SPIKES = shapes(TIME)


def learn(signals, count, taps=None, **options):
    return ConvolutionalDictionaryLearning(count, taps, random_state=0, **options).fit(signals)


def spikes(sizes, noise, length=16_000, rate=0.005):
    rng = np.random.default_rng(0)
    trains = (size * (rng.random(length) < rate) for size in sizes)
    return sum(map(np.convolve, trains, SPIKES))[:length] + noise * rng.standard_normal(length)


def red(shape):
    noise = lfilter([1], [1, -0.95], np.random.default_rng(1).standard_normal(shape))
    return noise / noise.std()


@pytest.mark.parametrize(("sizes", "noise"), [((1, 2), 0.2), ((5, 1), 0.1)])
def test_a_small_spike_beside_a_large_one(sizes, noise):
    assert filter_score(SPIKES, learn(spikes(sizes, noise, length=8_000), 2, 20).components_) > 0.98


def test_red_noise_that_is_loud_only_beside_the_small_spike():
    recording = spikes([1, 6], 0.02, length=8_000) + 0.25 * red(8_000)
    assert filter_score(SPIKES, learn(recording, 2, 20, order=3).components_) > 0.95


def test_slight_drift_does_not_take_a_filter():
    rng, time = np.random.default_rng(0), np.arange(30.0)
    filters = np.array([shapes(time)[0], shapes(0.75 * time)[0]])
    recording = sum(np.convolve(rng.random(12_000) < 0.004, shape, "same") for shape in filters)
    recording += 0.18 * rng.standard_normal(12_000) + 0.1 * np.sin(np.arange(12_000) / 500)
    with warnings.catch_warnings(action="ignore", category=RecoveryWarning):
        assert filter_score(filters, learn(recording, 2, 30, order=3).components_) > 0.95


def test_broadband_filters_are_right_inside_the_band_of_the_noise():
    rng, length = np.random.default_rng(4), 12_000
    filters = rng.standard_normal((2, 24)) * np.hanning(24)
    trains = ((rng.random(length) < p) * a * rng.lognormal(0, 0.5, length) for a, p in ((3, 1e-3), (1, 3e-3)))
    recording = sum(np.convolve(train, shape, "same") for train, shape in zip(trains, filters))
    recording += 0.7 * lfilter(*butter(2, [0.04, 0.4], "bandpass"), rng.standard_normal(length))
    assert filter_score(filters, learn(recording, 2, 24, order=3).components_) > 0.95


def test_many_faint_events_determine_a_filter_with_no_warning():
    model = learn(spikes([1, 4], 0.27, length=20_000), 2, 20, order=3)
    assert filter_score(SPIKES, model.components_) > 0.98
    errors = 1 - align(model.components_, SPIKES)[1]
    assert errors[0] < errors[1] and model.errors_[0] < model.errors_[1]
    assert errors[1] / 5 < model.errors_[1] < 5 * errors[1]


def test_errors_cover_a_fractional_shift_that_faint_events_leave_open():
    rng = np.random.default_rng(0)
    shape, shifted = (np.exp(-((TIME - centre) ** 2) / 4) for centre in (9, 9.5))
    recording = np.convolve(rng.random(30_000) < 0.01, shape) + 0.42 * rng.standard_normal(30_019)
    with pytest.warns(RecoveryWarning, match="half a sample off|too little data"):
        model = learn(recording, 1, 20, order=3)
    assert model.errors_[0] > (1 - filter_score(shape, shifted)) / 2


def test_dense_events_are_right_or_uncertain():
    recording, filters = planted_recording(5_000, 12, 2, density=0.5, noise=0.5, random_state=146)
    with warnings.catch_warnings(action="ignore", category=RecoveryWarning):
        model = ConvolutionalDictionaryLearning(2, 12, random_state=146).fit(recording)
    assert filter_score(filters, model.components_) > 0.95 or "uncertain" in model.warnings_[0]


def test_a_large_residual_is_poor_only_if_sampling_error_cannot_explain_it():
    recording, filters = planted_recording(15_000, 12, 2, density=0.1, noise=1.5, random_state=9038)
    model = learn(recording, 2, 12)
    assert model.residual_ > 0.3 and filter_score(filters, model.components_) > 0.95
    with pytest.warns(RecoveryWarning, match="poor"):
        learn(recording, 1, 12)


def test_a_few_faint_events_leave_a_filter_uncertain():
    with pytest.warns(RecoveryWarning, match="so few or so faint"):
        learn(spikes([1], 0.15, length=3_000, rate=0.002), 1, 20, order=3)


def test_crowded_events_in_loud_noise_are_not_taken_for_a_few_faint_ones():
    recording, filters = planted_recording(6_000, 12, 2, density=0.1, noise=1, random_state=107)
    with warnings.catch_warnings(action="ignore", category=RecoveryWarning):
        model = ConvolutionalDictionaryLearning(2, 12, random_state=7).fit(recording)
    assert filter_score(filters, model.components_) > 0.9


def test_events_too_faint_for_a_code_correct_the_cumulant():
    recording, filters = planted_recording(15_000, 12, 2, density=0.1, noise=1.5, random_state=105)
    with warnings.catch_warnings(action="ignore", category=RecoveryWarning):
        plain, model = (learn(recording, 2, 12, polish=polish) for polish in (False, True))
    assert filter_score(filters, plain.components_) < 0.9
    assert filter_score(filters, model.components_) > 0.95


def test_a_rare_small_shape_is_found_among_overlaps_of_a_common_one():
    rng = np.random.default_rng(0)
    trains = (size * (rng.random(20_000) < rate) for size, rate in ((1, 0.0015), (2, 0.015)))
    recording = sum(map(np.convolve, trains, SPIKES))[:20_000] + 0.05 * rng.standard_normal(20_000)
    with warnings.catch_warnings(action="ignore", category=RecoveryWarning):
        assert filter_score(SPIKES, learn(recording, 2, 20).components_) > 0.98


def test_events_on_the_grid_are_told_from_those_between_samples():
    rng, time = np.random.default_rng(0), np.arange(6_000)
    shape = np.exp(-((TIME - 8) ** 2) / 2)[None, None]
    for jitter in (0, 0.5):
        onsets = np.arange(20, 6_000, 60) + rng.uniform(-jitter, jitter, 100)
        recording = np.exp(-((time - onsets[:, None]) ** 2) / 2).sum(axis=0) + rng.normal(0, 0.03, 6_000)
        sample = Sample(standardised([recording[None, None]], (20,)), 6_000)
        assert fall_between_samples(sample, shape, 2).tolist() == [jitter > 0]


def test_a_large_shape_between_samples_does_not_keep_two_filters():
    rng, time = np.random.default_rng(0), np.arange(12_000)
    recording = 0.1 * rng.standard_normal(len(time))
    for shape, size, count in (0, 8, 100), (1, 1, 40):
        recording += size * shapes(time - rng.uniform(0, len(time), (count, 1)))[shape].sum(axis=0)
    with pytest.warns(RecoveryWarning, match="took two filters"):
        assert filter_score(SPIKES, learn(recording, 2, 20, order=3).components_) > 0.95


def test_a_spare_filter_among_spikes_is_reported():
    with pytest.warns(RecoveryWarning, match="smaller n_components"):
        learn(spikes([1], 0.1, length=6_000), 2, 20, order=3)


def test_a_spare_filter_among_crowded_events_is_reported():
    recording, _ = planted_recording(3_000, 12, 1, density=0.2, noise=0.4, random_state=17)
    with pytest.warns(RecoveryWarning, match="adds so little"):
        learn(recording, 2, 12, order=3)


def test_a_filter_for_two_overlapping_spikes_is_reported():
    recording = spikes([2, 1], 0.05, length=10_000)
    for start in (1_000, 5_000, 9_000):
        recording[start : start + 20] += 2 * SPIKES[0] + np.roll(SPIKES[1], 2)
    with pytest.warns(RecoveryWarning, match="two events that overlap"):
        model = learn(recording, 3, 20, order=3)
    assert filter_score(SPIKES, model.components_) > 0.98


def test_a_rare_shape_of_its_own_is_no_overlap():
    recording, ripple = spikes([2, 1], 0.05), np.sin(1.5 * TIME) * np.hanning(20)
    for start in range(500, 16_000, 1_600):
        recording[start : start + 20] += 1.5 * ripple
    assert filter_score([*SPIKES, ripple], learn(recording, 3, 20, order=3).components_) > 0.98


def test_artefacts_that_displace_a_filter_are_reported():
    recording = spikes([1, 1], 0.1, length=8_000)
    recording[300::300] += 8
    with pytest.warns(RecoveryWarning, match="more shapes than the 2 asked for"):
        learn(recording, 2, 20, order=3)


def test_a_step_in_the_baseline_is_located_and_splitting_there_mends_it():
    recording, filters = planted_recording(8_000, 12, 2, density=0.02, random_state=2)
    recording[5_040:] += 3 * recording.std()
    with pytest.warns(RecoveryWarning) as caught:
        learn(recording, 2, 12, order=3, polish=False)
    assert "step near sample 5,040 of recording 0" in str(caught[-1].message)
    assert filter_score(filters, learn(np.split(recording, [5_040]), 2, 12).components_) > 0.999


@pytest.mark.parametrize("options", [{}, {"polish": False, "order": 3}, {"polish": False, "order": 4}])
def test_red_noise_twice_as_loud_as_the_events(options):
    recording, filters = planted_recording(30_000 if options else 12_000, 12, 2, density=0.02, random_state=1)
    noisy = recording + 2 * recording.std() * red(len(recording))
    model = learn(noisy, 2, 12, **options)
    assert filter_score(filters, model.components_) > 0.97
    # The code holds the events, and leaves the noise.
    assert np.std(model.inverse_transform(model.transform(noisy)) - recording) < 0.6 * recording.std()


def test_circular_signals_in_red_noise():
    signals, filters = planted_circular(1_000, 16, 2, density=0.02, random_state=1)
    noise = np.fft.irfft(
        np.fft.rfft(np.random.default_rng(2).standard_normal(signals.shape)) / np.arange(1, 10)
    )
    model = learn(signals + signals.std() * noise / noise.std(), 2, order=3)
    assert filter_score(filters, model.components_, circular=True) > 0.98


@pytest.mark.parametrize(
    "artefact", [[60], [-1e12], 300 * np.sin(np.arange(200)), 1e4 * 0.8 ** np.arange(60)]
)
@pytest.mark.parametrize("start", [0, 7_001])
def test_an_artefact_is_left_out_and_located(artefact, start):
    recording, filters = planted_recording(8_000, 12, 2, random_state=2)
    recording[start : start + len(artefact)] += np.multiply(artefact, recording.std())
    model = learn(recording, 2, 12, order=3)
    assert filter_score(filters, model.components_) > 0.999
    ((row, first, stop),) = model.artefacts_
    assert row == 0 and start - 24 <= first <= start < stop <= start + len(artefact) + 24


def test_a_dozen_artefacts():
    recording, filters = planted_recording(15_000, 12, 2, random_state=2)
    recording[500::1_250] = 300 * recording.std()
    model = learn(recording, 2, 12)
    assert filter_score(filters, model.components_) > 0.999
    assert len(model.artefacts_) == 12


def test_a_wild_circular_signal_is_left_out():
    signals, filters = planted_circular(1_500, 24, 2, random_state=3)
    signals[700, 5] = 1e3
    model = learn(signals, 2)
    assert filter_score(filters, model.components_, circular=True) > 0.999
    assert model.artefacts_.tolist() == [[700, 0, 24]]


@pytest.mark.parametrize("noise", [0, 0.01])
def test_the_only_events_are_not_artefacts(noise):
    recording = noise * np.random.default_rng(4).standard_normal(8_000)
    for start in (1_000, 3_003, 6_507):
        recording[start : start + 20] += SPIKES[0]
    with pytest.warns(RecoveryWarning, match="rest on 3 large events"):
        model = learn(recording, 1, 20)
    assert filter_score(SPIKES[0], model.components_) > 0.99
    assert not len(model.artefacts_)


@pytest.fixture(scope="module", params=["recording", "circular"])
def fitted(request):
    if request.param == "circular":
        signals = planted_circular(1_000, 16, 2, random_state=5)[0]
        return learn(signals, 2), signals[:40]
    recording = planted_recording(8_000, 16, 2, random_state=5)[0]
    return learn(recording, 2, 16), recording[:2_000].reshape(2, -1)


def test_activations_do_not_depend_on_the_baseline(fitted):
    model, signals = fitted
    levels = np.linspace(-0.3, 1e4, len(signals))[:, None]
    np.testing.assert_allclose(model.transform(signals + levels), model.transform(signals), atol=1e-4)


def test_an_artefact_changes_only_the_activations_near_it():
    recording = planted_recording(8_000, 16, 2, random_state=5)[0]
    model = learn(recording, 2, 16)
    before = model.transform(recording)[:, :3_000]
    recording[4_000] = 1e6 * recording.std()
    assert np.linalg.norm(model.transform(recording)[:, :3_000] - before) < 0.05 * np.linalg.norm(before)


@pytest.mark.parametrize("form", [np.ma.asarray, list, da.from_array], ids=["array", "list", "dask"])
def test_masked_entries_are_refused(fitted, form):
    model, signals = fitted

    def masked(values):
        values = np.ma.array(values)
        values[1, ..., 3] = np.ma.masked
        return form(values)

    refit = ConvolutionalDictionaryLearning(**model.get_params()).fit
    for call, values in (
        (refit, signals),
        (model.transform, signals),
        (model.inverse_transform, model.transform(signals)),
    ):
        with pytest.raises(ValueError, match="NaN"):
            call(masked(values))
