"""Images and channels: recovery, the forms that they come in, and bad input."""

import warnings
from io import BytesIO

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve
from sklearn.datasets import load_sample_image

from sosproofs import ConvolutionalDictionaryLearning
from sosproofs.learning import RecoveryWarning
from sosproofs.learning.convolutional_planted import planted_recording
from sosproofs.tensors.convolution import activations
from sosproofs.tensors.convolution.noise import is_uneven
from sosproofs.tensors.convolution.shifts import align, filter_score, unit
from sosproofs.tensors.convolution.signals import standardised

pytestmark = pytest.mark.filterwarnings("error")

IMAGE, FILTERS = planted_recording((90, 70), (3, 5), 2, density=0.02, random_state=0)
RECORDING, TAPS = planted_recording(5_000, 8, 2, channels=3, density=0.03, random_state=0)


def learn(signals, shape=(3, 5), count=2, **options):
    return ConvolutionalDictionaryLearning(count, shape, random_state=0, **options).fit(signals)


@pytest.fixture(scope="module")
def model():
    return learn(IMAGE + 1e4)


def test_an_image_is_rebuilt_from_its_filters(model):
    assert filter_score(FILTERS, model.components_) > 0.999 and model.errors_.max() < 0.001
    codes = model.transform(IMAGE)
    assert (model.components_.shape, codes.shape) == ((2, 3, 5), (2, 92, 74))
    assert np.mean(codes != 0) < 0.1
    assert np.sqrt(np.mean((model.inverse_transform(codes) - 1e4 - IMAGE) ** 2)) < 0.11 * IMAGE.std()


def test_tiles_leave_no_seam_and_an_event_stands_at_its_last_tap(model, monkeypatch):
    image = np.zeros((40, 45))
    image[14:17, 18:23] = 2 * model.components_[1]
    monkeypatch.setattr(activations, "TILE_SIZE", 1)
    monkeypatch.setattr(activations, "MARGIN", 1)
    codes = model.transform(image)
    assert np.argwhere(np.abs(codes) > 0.05).tolist() == [[1, 16, 22]]
    assert codes[1, 16, 22] == pytest.approx(2, rel=0.02)


def test_stacks_and_lists_keep_their_form(model):
    stack = IMAGE[:20].reshape(2, 10, 70)
    assert model.inverse_transform(model.transform(stack)).shape == stack.shape
    rebuilt = model.inverse_transform(model.transform([IMAGE[:9, :20], IMAGE[:3, :5]]))
    assert [part.shape for part in rebuilt] == [(9, 20), (3, 5)]


def test_bytes_in_images_of_unequal_sizes_and_levels():
    pixels = (100 + 100 * IMAGE / np.abs(IMAGE).max()).astype(np.uint8)
    with warnings.catch_warnings(action="ignore", category=RecoveryWarning):
        model = learn([pixels[:30], pixels[30:, :25] + 50, pixels[30:, 25:]], polish=False)
    assert filter_score(FILTERS, model.components_) > 0.97


def test_shading_is_whitened_and_a_hot_pixel_left_out():
    shading = gaussian_filter(np.random.default_rng(0).standard_normal(IMAGE.shape), 15)
    image = IMAGE + 3 * IMAGE.std() * shading / shading.std()
    image[40, 33] = 1e3
    model = learn(image)
    assert filter_score(FILTERS, model.components_) > 0.99
    ((signal, top, bottom, left, right),) = model.artefacts_
    assert signal == 0 and 30 < top <= 40 < bottom < 50 and 20 < left <= 33 < right < 50


def test_texture_in_part_of_an_image_is_not_noise():
    noise, observed = np.random.default_rng(0).standard_normal((1, 1, 60, 60)), np.ones((1, 1, 60, 60), bool)
    assert not is_uneven(noise, observed, np.ones((1, 1)))
    noise[..., :20] *= 5
    assert is_uneven(noise, observed, np.ones((1, 1)))


def test_a_photograph_is_rebuilt_with_its_smooth_parts():
    pytest.importorskip("PIL")
    photograph = load_sample_image("china.jpg")[::5, ::6, 1]
    with pytest.warns(RecoveryWarning, match="has texture"):
        model = learn(photograph, (4, 4), 3)
    assert len(model.warnings_) == 1 and model.errors_.tolist() == [1, 1, 1]
    assert np.std(model.inverse_transform(model.transform(photograph)) - photograph) < 0.15 * photograph.std()


def test_a_blank_border_or_an_empty_half_is_no_texture():
    quiet = 0.1 * IMAGE.std() * np.random.default_rng(0).standard_normal(IMAGE.shape)
    for image in np.pad(IMAGE, ((0, 60), (0, 40))), np.hstack([IMAGE, quiet]):
        assert not activations.is_textured(standardised([image[None, None]], (3, 5)))


def compressed(image):
    pil, stream = pytest.importorskip("PIL.Image"), BytesIO()
    pil.fromarray((255 * (image - image.min()) / np.ptp(image)).astype(np.uint8)).save(stream, "jpeg")
    return np.array(pil.open(stream))


def test_compression_is_no_texture():
    for seed in range(6):
        image = compressed(planted_recording((90, 90), (7, 7), 2, density=0.005, random_state=seed)[0])
        assert not activations.is_textured(standardised([image[None, None]], (7, 7)))


def test_compression_leaves_a_weak_filter_uncertain():
    strong, weak = (planted_recording((72, 72), (4, 4), 1, density=0.008, random_state=s)[0] for s in (0, 1))
    with pytest.warns(RecoveryWarning, match="JPEG"):
        model = learn(compressed(4 * strong + weak), (4, 4))
    assert model.errors_[1] > 0.05


def test_crowded_smooth_filters_survive_the_search_and_stay_on_the_grid():
    rng, (y, x) = np.random.default_rng(0), np.mgrid[-2:3, -2:3]
    filters = np.exp(-(x**2 + y**2) / 4) * np.cos(1.3 * np.array([x, y]) + 0.7)
    events = (rng.random((2, 100, 100)) < 0.06) * rng.standard_normal((2, 100, 100))
    image = sum(map(fftconvolve, events, filters))[4:-4, 4:-4]
    model = learn(image + 0.1 * image.std() * rng.standard_normal(image.shape), (5, 5))
    assert filter_score(filters, model.components_) > 0.98


def test_channels_in_any_units_and_on_any_axis():
    gains, levels = np.array([[1], [1e4], [1e-3]]), np.array([[5], [0], [-1]])
    recording = gains * RECORDING + levels
    model = learn(recording, 8, channel_axis=0)
    assert filter_score(TAPS, model.components_ / gains, channel_axis=0) > 0.999
    error = (model.inverse_transform(model.transform(recording)) - recording) / gains
    assert np.sqrt(np.mean(error**2)) < 0.11 * RECORDING.std()
    assert model.transform(np.stack([recording[:, :50]] * 4)).shape == (4, 2, 57)
    np.testing.assert_allclose(
        learn(recording.T, 8, channel_axis=1).components_.mT, model.components_, atol=1e-4
    )
    with pytest.raises(ValueError, match="3 channels, but the data has 2"):
        model.transform(recording[:2])


def test_noise_common_to_all_channels_and_a_constant_channel():
    hum = 1.2 * RECORDING.std() * np.random.default_rng(0).standard_normal(5_000)
    model = learn(np.vstack([RECORDING + hum, np.full(5_000, 0.1)]), 8, channel_axis=0)
    assert filter_score(TAPS, model.components_[:, :3], channel_axis=0) > 0.95
    assert np.abs(model.components_[:, 3]).max() < 1e-6


def test_alignment_shifts_images_but_never_channels():
    moved, scores = align(FILTERS, -np.pad(FILTERS[::-1], ((0, 0), (2, 0), (0, 3))))
    np.testing.assert_allclose(moved, unit(FILTERS), atol=1e-12)
    np.testing.assert_allclose(scores, 1)
    assert filter_score([[[1, 2], [0, 0]]], [[[0, 0], [1, 2]]], channel_axis=0) == pytest.approx(0)


@pytest.mark.parametrize(
    ("signals", "options", "message"),
    [
        (IMAGE, {"shape": (8, 80)}, r"90×70 pixels, too small for filter_length=\(8, 80\)"),
        ([IMAGE, IMAGE[:2]], {}, "Image 1 has 2×70 pixels"),
        (IMAGE, {"shape": (2, 2), "count": 4}, "with 2×2 taps, the largest possible number of filters is 3"),
        (np.dstack([IMAGE] * 3), {"shape": (3, 3)}, "Give channel_axis=-1"),
        (IMAGE, {"channel_axis": -1}, "one image is 3-D"),
        (IMAGE[0], {}, "one image is 2-D"),
        (np.stack([IMAGE] * 3), {"shape": 8}, "a pair as filter_length"),
        (np.where(np.arange(70) == 9, np.nan, IMAGE), {}, r"NaN at pixel \(0, 9\)"),
        (np.full((30, 30), 7, np.uint8), {}, "constant"),
        (RECORDING, {"shape": 8, "channel_axis": 1}, "Is channel_axis right"),
        (RECORDING, {"shape": 8, "channel_axis": 2}, "channel_axis must lie from 0 to 1"),
        (RECORDING[None], {"shape": 8, "channel_axis": 0}, "first axis of this array counts its recordings"),
        ([RECORDING, RECORDING[:2]], {"shape": 8, "channel_axis": 0}, "Recording 1 has 2 channels"),
        (RECORDING, {"shape": None, "channel_axis": 0}, "Give filter_length"),
        (IMAGE, {"shape": 10, "channel_axis": 0}, "fewer channels"),
        (IMAGE, {"shape": (8, 0)}, "filter_length"),
        (IMAGE, {"shape": (8.0, 8)}, "filter_length"),
    ],
)
def test_bad_input_names_its_cause(signals, options, message):
    with pytest.raises(ValueError, match=message):
        learn(signals, **options)
