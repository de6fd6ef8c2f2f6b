"""Ordinary data, on which moments alone give wrong atoms or a wrong count."""

import warnings

import numpy as np
import pytest
from scipy.signal import lfilter
from scipy.stats import zscore

from sosproofs import SoSDictionaryLearning, TensorDictionaryLearning
from sosproofs.learning import (
    RecoveryWarning,
    correlation,
    make_codes,
    make_dictionary,
    make_planted,
    matched_correlations,
)
from sosproofs.learning.likelihood.dependence import independence
from sosproofs.learning.likelihood.frame import Rows
from sosproofs.learning.likelihood.square import Square
from sosproofs.learning.moments.copies import without_copies
from sosproofs.learning.samples import Samples

pytestmark = pytest.mark.filterwarnings("error")

SIZE = 5000


def fit(samples, n_components=None, learner=TensorDictionaryLearning, seed=0, **options):
    return learner(n_components, random_state=seed, **options).fit(samples)


def sparse(rng, count):
    return make_codes(SIZE, count, values="gaussian", random_state=rng)


def dense(rng, uniform=0, laplace=0, gaussian=0):
    return np.hstack(
        [
            rng.uniform(-1.7, 1.7, (SIZE, uniform)),
            rng.laplace(0, 0.7, (SIZE, laplace)),
            rng.standard_normal((SIZE, gaussian)),
        ]
    )


def mixture(sources, n_features=None, noise=0.0, memory=0.0, corrupt=0, seed=1):
    rng = np.random.default_rng(seed)
    codes = sources(rng)
    count = codes.shape[1]
    atoms = make_dictionary(n_features or count, count, "incoherent", rng)
    atoms = atoms + 0.4 * make_dictionary(*atoms.shape[::-1], random_state=rng)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    samples = codes @ atoms
    disturbance = lfilter([1], [1, -memory], rng.standard_normal(samples.shape))
    samples += noise * samples.std() * disturbance / disturbance.std()
    samples[:corrupt] = 20 * samples.std() * rng.standard_normal((corrupt, samples.shape[1]))
    return atoms, rng.permutation(samples)


SOLVABLE = {
    "mixed kurtosis": mixture(lambda rng: dense(rng, 1, 2), seed=2),
    "one Gaussian": mixture(lambda rng: dense(rng, 1, 2, 1), seed=2),
    "corrupt": mixture(lambda rng: dense(rng, 2, 2), corrupt=150),
    "few sources": mixture(lambda rng: dense(rng, 2, 2), 10, noise=0.1),
    "coloured noise": mixture(lambda rng: sparse(rng, 5), 16, noise=0.5, memory=0.9),
    "faint atom": mixture(lambda rng: sparse(rng, 12) * np.r_[0.3, np.ones(11)], 8, noise=0.1),
    "unequal atoms": mixture(lambda rng: sparse(rng, 12) * np.geomspace(1, 0.1, 12), 8, noise=0.1),
    "flat code": mixture(lambda rng: np.c_[sparse(rng, 11), 0.3 * dense(rng, 1)], 8, noise=0.1),
}


def assert_right(atoms, model):
    assert model.n_components_ == len(atoms)
    assert matched_correlations(atoms, model.components_).min() > 0.97


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("name", SOLVABLE)
def test_right_and_silent(name, given):
    atoms, samples = SOLVABLE[name]
    assert_right(atoms, fit(samples, len(atoms) if given else None))


@pytest.mark.parametrize("name", ["mixed kurtosis", "coloured noise", "faint atom"])
def test_the_relaxation_shares_the_count(name):
    atoms, samples = SOLVABLE[name]
    model = fit(samples, learner=SoSDictionaryLearning)
    assert_right(atoms, model)
    assert not model.refined_ and model.errors_.shape == (len(atoms),)


def one_hot(rng, count, spread):
    return np.eye(count)[rng.integers(count, size=1000)] * rng.uniform(1 - spread, 1 + spread, (1000, 1))


@pytest.mark.parametrize(
    ("count", "n_features", "spread"), [(4, 6, 0.5), (5, 8, 0.5), (5, 8, 0.1), (4, 6, 0), (8, 6, 0)]
)
def test_one_positive_nonzero_gives_atoms_and_not_their_differences(count, n_features, spread):
    atoms, samples = mixture(lambda rng: one_hot(rng, count, spread), n_features, noise=0.05)
    model = fit(samples)
    assert_right(atoms, model)
    codes = model.transform(samples)
    assert np.mean(np.count_nonzero(codes, axis=1) == 1) > 0.7 and np.mean(codes >= 0) > 0.9
    assert (model.inverse_transform(codes) - samples).std() < 0.06 * samples.std()


def test_independent_codes_of_one_value_are_not_clusters():
    atoms, samples = mixture(lambda rng: 1.0 * (rng.random((1500, 3)) < 0.35), 6, noise=0.05)
    assert_right(atoms, fit(samples + 1))


@pytest.mark.parametrize("count", [None, 3])
def test_proportions_do_not_lose_an_atom_silently(count):
    _, samples = mixture(lambda rng: rng.dirichlet(np.ones(4), 2000), 6, noise=0.01)
    with pytest.warns(RecoveryWarning, match="constant sum"):
        fit(samples, count)


@pytest.mark.parametrize(("gaussian", "cause"), [(1, "faint Gaussian source"), (2, "nearly Gaussian: in 2")])
def test_faint_gaussian_sources_above_the_noise_are_reported(gaussian, cause):
    amplitudes = np.r_[1, 1, [0.15] * gaussian]
    _, samples = mixture(lambda rng: dense(rng, 0, 2, gaussian)[:2000] * amplitudes, 8, noise=0.01)
    with pytest.warns(RecoveryWarning, match=cause):
        fit(samples)


def test_a_noisy_feature_is_no_gaussian_source():
    atoms, samples = mixture(lambda rng: dense(rng, 0, 2)[:2000], 8, noise=0.01)
    samples[:, 0] += 0.15 * samples.std() * np.random.default_rng(0).standard_normal(len(samples))
    assert_right(atoms, fit(samples))


def spoiled(kind):
    atoms, clean = mixture(lambda rng: sparse(rng, 4)[:2000], 7)
    rng = np.random.default_rng(2)
    noise = 0.02 * rng.standard_normal(clean.shape)
    return atoms, {
        "small integers": np.rint(4 * clean).astype(int),
        "three decimals": clean.round(3),
        "changing noise": clean + noise * rng.uniform(0.3, 3, (len(clean), 1)),
        "padded with zeros": np.vstack([clean + noise, 0 * clean[:500]]),
    }[kind]


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize("kind", ["small integers", "three decimals", "changing noise", "padded with zeros"])
def test_rounding_and_uneven_noise_are_not_atoms(kind, given):
    atoms, samples = spoiled(kind)
    assert_right(atoms, fit(samples, len(atoms) if given else None))


def test_exact_integers_are_not_blurred():
    atoms = np.array([[2, 1, 0], [1, 1, 1], [0, 1, 1]])
    codes = np.sign(make_codes(2000, 3, density=0.3, random_state=0))
    assert matched_correlations(atoms, fit(codes @ atoms).components_).min() > 0.999


def test_the_noise_that_hides_a_grid_does_not_hide_linked_codes():
    _, samples = mixture(lambda rng: together(rng)[:2000, [0, 1, 2, -1]], 6)
    with pytest.warns(RecoveryWarning, match="are large together"):
        fit(np.rint(8 * samples), 4)


def test_a_dense_source_nearly_in_the_span_of_the_others_is_not_lost_silently():
    rng = np.random.default_rng(65)
    codes = rng.laplace(size=(2000, 4))
    left, lengths, right = np.linalg.svd(make_dictionary(4, 4, random_state=rng))
    lengths[-1] = lengths[0] / 90
    with pytest.warns(RecoveryWarning, match="nearly in the others' span"):
        fit(codes @ (left * lengths @ right) + 0.1 * rng.standard_normal(codes.shape))


def test_samples_in_columns_get_a_hint():
    with pytest.warns(RecoveryWarning, match="10 do not determine atoms of 300 features.*transpose"):
        fit(SOLVABLE["few sources"][1][:300].T)


def test_atoms_that_the_relaxation_misplaces_are_refined_or_named():
    atoms, samples = mixture(lambda rng: sparse(rng, 30) * np.r_[0.2, np.ones(29)], 15, noise=0.1)
    model = fit(samples, learner=SoSDictionaryLearning)
    assert_right(atoms, model)
    assert model.refined_
    with pytest.warns(RecoveryWarning, match="misplace atom 29 .*refine=True"):
        assert not fit(samples, learner=SoSDictionaryLearning, refine=False).refined_


@pytest.mark.parametrize("seed", [0, 1, 3])
def test_every_atom_is_grown_where_the_moments_show_no_count(seed):
    planted = make_planted(20, 50, 900, n_nonzero=3, snr=20, random_state=seed)
    assert_right(planted.atoms, fit(planted.samples))


def test_outliers_do_not_hide_a_missing_atom():
    atoms, samples = mixture(
        lambda rng: make_codes(1000, 32, n_nonzero=3, random_state=rng), 16, noise=0.1, corrupt=50
    )
    assert_right(atoms, fit(samples))


@pytest.mark.filterwarnings("ignore:Some atoms are unreliable")
def test_a_rare_atom_is_not_lost_among_sums_of_busy_ones():
    rng = np.random.default_rng(5)
    atoms = make_dictionary(10, 12, random_state=rng)
    support = rng.random((30_000, 12)) < np.r_[[0.15] * 11, 0.003]
    samples = (support * rng.standard_normal(support.shape)) @ atoms
    assert_right(atoms, fit(samples + 0.056 * samples.std() * rng.standard_normal(samples.shape), seed=5))


def close_pair(cor, size, amplitude=1.0, seed=0):
    rng = np.random.default_rng(seed)
    atoms = make_dictionary(9, 14, "incoherent", rng)
    atoms[:2] = np.sqrt([[1, 0], [cor, 1 - cor]]) @ np.linalg.qr(atoms[:2].T).Q.T
    samples = (sparse(rng, 14)[:size] * np.r_[amplitude, amplitude, np.ones(12)]) @ atoms
    return atoms, samples + 0.1 * samples.std() * rng.standard_normal(samples.shape)


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(("cor", "size", "amplitude"), [(0.974, 1000, 1), (0.9, SIZE, 0.3)])
def test_two_close_atoms_are_not_one(cor, size, amplitude, given):
    atoms, samples = close_pair(cor, size, amplitude)
    model = fit(samples, 14 if given else None)
    assert_right(atoms, model)
    assert matched_correlations(atoms, model.components_).min() > 1 - (1 - cor) / 6


@pytest.mark.parametrize("seed", range(4))
def test_a_pair_that_the_samples_barely_show_is_found_or_reported(seed):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        model = fit(close_pair(0.974, 500, seed=seed)[1])
    assert model.n_components_ == 14 or "number of atoms is uncertain" in "".join(model.warnings_)


def test_a_spare_atom_does_not_spoil_the_others():
    atoms, samples = SOLVABLE["coloured noise"]
    with pytest.warns(RecoveryWarning, match="show 5, not 6"):
        model = fit(samples, 6)
    assert matched_correlations(atoms, model.components_).min() > 0.97


def test_a_sum_of_atoms_with_sign_codes_is_no_atom():
    planted = make_planted(6, 9, 20_000, random_state=2)
    assert_right(planted.atoms, fit(planted.samples, seed=2))


def test_drifting_sources_are_separated_by_their_steps():
    rng = np.random.default_rng(0)
    jumps = make_codes(SIZE, 3, density=0.02, values="gaussian", random_state=rng)
    sources = np.cumsum(jumps + 0.02 * rng.standard_normal(jumps.shape), axis=0)
    assert np.abs(np.corrcoef(sources.T) - np.eye(3)).max() > 0.4
    atoms = make_dictionary(3, 3, random_state=2)
    model = fit(sources @ atoms)
    assert_right(atoms, model)
    np.testing.assert_allclose(
        model.inverse_transform(model.transform(sources @ atoms)), sources @ atoms, atol=1e-8
    )


def together(rng):
    codes = sparse(rng, 11)
    return np.c_[codes, (codes[:, 0] != 0) * rng.standard_normal(SIZE)]


@pytest.mark.parametrize("given", [False, True])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (mixture(lambda rng: dense(rng, 0, 2, 2)), "nearly Gaussian: in 2 strong"),
        (
            mixture(lambda rng: np.c_[sparse(rng, 6), 0.3 * dense(rng, 0, 0, 2)], noise=0.03),
            "nearly Gaussian",
        ),
        (mixture(together, 8, noise=0.1), "are large together"),
        (mixture(lambda rng: sparse(rng, 30)[:120], 14, noise=0.1), "Too few samples"),
        (mixture(lambda rng: dense(rng, 0, 3)[:12]), "Too few samples"),
        (mixture(lambda rng: dense(rng, 3), 30, noise=1.0), "Much is unexplained"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_doubts_name_their_cause(data, cause, given):
    atoms, samples = data
    with pytest.warns(RecoveryWarning, match=cause):
        fit(samples, len(atoms) if given else None)


@pytest.mark.parametrize("seed", range(6))
def test_too_few_samples_never_lose_an_atom_silently(seed):
    planted = make_planted(8, 12, 180, values="gaussian", snr=20, random_state=seed)
    with pytest.warns(RecoveryWarning, match="Too few samples"):
        fit(planted.samples)


@pytest.mark.parametrize("name", ["few sources", "unequal atoms"])
def test_errors_are_of_the_size_of_the_true_ones(name):
    atoms, samples = SOLVABLE[name]
    model = fit(samples)
    true = 1 - correlation(model.components_, atoms).max(axis=1)
    assert 1 / 5 < model.errors_.mean() / true.mean() < 5
    assert fit(samples[:1500]).errors_.mean() > model.errors_.mean()


def test_atoms_come_strongest_first_whatever_the_seed():
    atoms, samples = mixture(lambda rng: sparse(rng, 6) * np.geomspace(0.1, 1, 6), 5, noise=0.05)
    first, second = fit(samples), fit(samples, seed=1)
    assert correlation(first.components_, atoms).argmax(axis=1).tolist() == [5, 4, 3, 2, 1, 0]
    np.testing.assert_allclose(first.components_, second.components_, atol=0.02)


@pytest.mark.parametrize("shape", [(2, 1), (3, 5), (25, 1), (25, 2), (30, 200), (200, 3)])
@pytest.mark.parametrize("kind", ["normal", "few values", "mostly zero"])
def test_degenerate_samples_give_finite_results(shape, kind):
    rng = np.random.default_rng(0)
    samples = rng.standard_normal(shape)
    samples = {"normal": samples, "few values": np.sign(samples), "mostly zero": samples * (samples > 2)}[
        kind
    ]
    samples[0] += 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        model = fit(samples)
    assert model.warnings_ or len(samples) >= 50
    assert all(
        np.isfinite(part).all() for part in (model.components_, model.errors_, model.transform(samples))
    )


def test_noise_does_not_bend_the_sources_of_a_square_mixture():
    rng = np.random.default_rng(0)
    atoms = make_dictionary(8, 8, "orthonormal", rng) + 0.8 * make_dictionary(8, 8, random_state=rng)
    clean = np.vstack([dense(rng, 4, 4) for _ in range(4)]) @ atoms
    noise = lfilter([1], [1, -0.7], rng.standard_normal(clean.shape))
    assert_right(atoms, fit(clean + 0.3 * clean.std() * noise / noise.std()))


def test_dense_sources_of_both_kurtoses_may_outnumber_the_features():
    atoms, samples = mixture(lambda rng: np.vstack([dense(rng, 4, 3) for _ in range(4)]), 5, noise=0.02)
    model = fit(samples)
    assert_right(atoms, model)
    assert np.allclose(model.inverse_transform(model.transform(samples[:20])), samples[:20], atol=1e-3)
    # Pursuit would use just five atoms for each sample.
    assert np.all(model.transform(samples[:20]) != 0)
    with pytest.warns(RecoveryWarning, match="show 7, not 5"):
        fit(samples, 5)


def test_one_direction_of_noise_may_be_a_faint_source():
    atoms, samples = mixture(lambda rng: dense(rng, 1, 2, 1) * [1, 1, 1, 0.1], seed=2)
    with pytest.warns(RecoveryWarning, match="faint Gaussian source"):
        fit(samples)
    assert_right(atoms[:3], fit(samples, 3))


@pytest.mark.parametrize("count", [None, 4])
def test_a_sine_and_its_cosine_are_not_told_apart_silently(count):
    phases = 0.173 * np.arange(SIZE)
    _, samples = mixture(lambda rng: np.c_[np.sin(phases), np.cos(phases), dense(rng, 0, 2)], 6, noise=0.03)
    with pytest.warns(RecoveryWarning):
        fit(samples, count)


@pytest.mark.parametrize("count", [None, 4])
def test_a_few_hundred_spectra_are_enough_above_a_floor_of_noise(count):
    atoms, samples = mixture(lambda rng: dense(rng, 4)[:500], 70, noise=0.02)
    assert_right(atoms, fit(samples, count))


def test_noise_that_is_not_gaussian_adds_no_atoms():
    atoms, clean = mixture(lambda rng: dense(rng, 3), 8)
    samples = clean + 0.03 * np.random.default_rng(0).laplace(size=clean.shape)
    with pytest.warns(RecoveryWarning, match="noise that is not Gaussian"):
        model = fit(samples)
    assert model.n_components_ == 3 and matched_correlations(atoms, model.components_).min() > 0.99
    assert_right(atoms, fit(samples, 3))


def with_events(rng):
    return np.c_[dense(rng, 0, 4), (np.arange(SIZE) % 250 == 0) * rng.normal(0, 15, SIZE)]


@pytest.mark.parametrize("count", [None, 5])
def test_rare_loud_events_are_an_atom_and_not_outliers(count):
    atoms, samples = mixture(with_events, 8, noise=0.02)
    model = fit(samples, count)
    assert_right(atoms, model)
    assert np.abs(model.inverse_transform(model.transform(samples)) - samples).max() < 1


def test_a_fill_value_is_no_atom():
    atoms, samples = mixture(lambda rng: dense(rng, 4), 6, noise=0.03)
    samples[::200, :2] = -999
    assert_right(atoms, fit(samples))


def test_outliers_place_the_atom_of_blinks():
    def blinks(rng):
        return np.convolve(np.arange(SIZE) % 700 == 50, np.hanning(20), "same") * rng.uniform(20, 30, SIZE)

    atoms, samples = mixture(lambda rng: np.c_[dense(rng, 0, 4), blinks(rng)], noise=0.03)
    assert_right(atoms, fit(samples))


def test_a_slow_source_is_not_taken_from_the_steps():
    rng, times = np.random.default_rng(0), np.arange(3000)
    sources = np.c_[np.sin(0.05 * times), np.sign(np.sin(0.11 * times)), 2 * (0.013 * times % 1) - 1]
    atoms = np.array([[1, 0.5, 0.3], [0.4, 1, 0.2], [0.8, 0.7, 1]])
    assert_right(atoms, fit(sources @ atoms + 0.06 * rng.standard_normal(sources.shape)))


COPIES = {
    "tiled": lambda rows: np.tile(rows, (12, 1)),
    "held": lambda rows: np.repeat(rows, 3, axis=0),
    "padded": lambda rows: np.vstack([rows, np.full((600, 8), -1.0)]),
}


@pytest.mark.parametrize("copied", COPIES)
def test_copies_of_rows_change_nothing(copied):
    atoms, samples = mixture(lambda rng: sparse(rng, 12)[:1500], 8, noise=0.03)
    model = fit(COPIES[copied](samples))
    assert_right(atoms, model)
    assert correlation(fit(samples).components_, model.components_).max(axis=1).min() > 0.999


@pytest.mark.parametrize("values", ["gaussian", "sign"])
def test_rows_that_repeat_because_codes_are_sparse_all_count(values):
    samples = Samples(make_planted(6, 9, 2000, values=values, random_state=0).samples + 1)
    assert len(np.unique(samples.table, axis=0)) < 1500 and without_copies(samples) is samples


def test_copies_do_not_make_few_samples_seem_many():
    _, samples = mixture(lambda rng: dense(rng, 0, 4)[:60])
    with pytest.warns(RecoveryWarning, match="Too few samples: 60 .* Copies"):
        fit(np.tile(samples, (50, 1)))


def test_verified_bounds_count_the_zeros_of_rounded_samples():
    exact = make_planted(
        4, 4, 20_000, dictionary="orthonormal", density=0.02, values="gaussian", random_state=0
    ).samples
    exact *= (3 * 0.02) ** -0.25
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        models = [fit(rows, 4, SoSDictionaryLearning, sigma=1, phi=0.02) for rows in (exact, exact.round(3))]
    assert models[1].eta_ == pytest.approx(models[0].eta_, rel=0.1)


def test_rare_events_count_against_a_given_number():
    _, samples = mixture(lambda rng: with_events(rng)[:, 1:], 7, noise=0.02)
    with pytest.warns(RecoveryWarning, match="show 4, not 3"):
        fit(samples, 3)


def hums(rng, count):
    return 0.45 * np.sin(np.outer(np.arange(SIZE), rng.uniform(0.2, 1, count)))


@pytest.mark.parametrize("seed", [4, 7])
def test_a_hum_splits_no_atom(seed):
    rng = np.random.default_rng(seed)
    atoms = make_dictionary(6, 7, random_state=rng)
    samples = np.c_[sparse(rng, 6), hums(rng, 1)] @ atoms
    assert_right(atoms, fit(samples + 0.01 * rng.standard_normal(samples.shape)))


def test_two_hums_among_more_atoms_than_features_are_told_apart():
    atoms, samples = mixture(lambda rng: np.c_[sparse(rng, 8), hums(rng, 2)], 8, noise=0.03)
    assert_right(atoms, fit(samples))


def fan(count):
    angles = np.arange(count) * np.pi / count
    return np.c_[np.cos(angles), np.sin(angles)]


def speakers(rng, count):
    slow, fast = (
        lfilter([1], [1, -memory], rng.standard_normal((count, 3 * SIZE))) for memory in (0.98, 0.6)
    )
    return (fast * np.exp(0.7 * slow / slow.std())).T


def test_three_speakers_in_two_channels_are_reported_and_two_are_not():
    sources = speakers(np.random.default_rng(0), 3)
    assert_right(fan(3)[:2], fit(sources[:, :2] @ fan(3)[:2]))
    with pytest.warns(RecoveryWarning, match="depend"):
        fit(sources @ fan(3))


def test_signals_that_are_loud_together_by_chance_are_not_dependent():
    sources = speakers(np.random.default_rng(0), 6)
    sources /= sources.std(axis=0)
    assert independence(sources) < 1e-6 and independence(sources, smooth=True) > 0.01
    assert independence(sources[:, :5] + 0.5 * sources[:, 5:], smooth=True) < 1e-3


def test_one_sparse_atom_more_than_the_moments_identify_is_found():
    atoms, samples = mixture(lambda rng: sparse(rng, 4), 3, noise=0.02)
    assert_right(atoms, fit(samples))


@pytest.mark.parametrize("refine", [True, False])
def test_many_more_are_reported(refine):
    _, samples = mixture(lambda rng: sparse(rng, 8), 3, noise=0.02)
    with pytest.warns(RecoveryWarning):
        fit(samples, refine=refine)


def test_a_faint_atom_in_many_features_has_an_honest_error():
    atoms, samples = mixture(lambda rng: sparse(rng, 6)[:2500] * np.r_[0.14, np.ones(5)], 150, noise=0.5)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        model = fit(samples, 6)
    assert model.errors_[-1] > (1 - matched_correlations(atoms, model.components_)[0]) / 2


@pytest.mark.parametrize(("count", "noise"), [(2, 0.0), (2, 0.2), (4, 0.0)])
def test_scattered_outliers_are_no_atom_in_a_quiet_direction(count, noise):
    atoms, samples = mixture(lambda rng: sparse(rng, count), count + 1, noise=noise, corrupt=100)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of atoms is uncertain")
        assert_right(atoms, fit(samples))


@pytest.mark.parametrize("seed", [3, 9])
def test_small_clusters_are_not_merged(seed):
    rng = np.random.default_rng(seed)
    centres = rng.exponential(size=(5, 20))
    labels = rng.choice(5, 2000, p=[0.45, 0.25, 0.2, 0.06, 0.04])
    assert_right(centres, fit(centres[labels] + 0.3 * rng.standard_normal((2000, 20))))


def test_fastica_finds_sources_that_only_skew_sets_apart():
    rng = np.random.default_rng(0)
    sources = (rng.random((SIZE, 6)) < 0.23) + 0.1 * rng.standard_normal((SIZE, 6))
    square = Square.by_fastica(Rows.of(zscore(sources)), make_dictionary(6, 6, "orthonormal", rng))
    assert matched_correlations(np.eye(6), square.mixing).min() > 0.97


def test_noise_that_grows_with_the_signal_adds_no_atoms():
    rng = np.random.default_rng(2)
    atoms = rng.exponential(size=(7, 90)) * (rng.random((7, 90)) < 0.2)
    samples = rng.lognormal(0, 0.8, (1500, 7)) @ atoms * rng.lognormal(0, 0.1, (1500, 90))
    with pytest.warns(RecoveryWarning):
        model = fit(samples)
    assert_right(atoms, model)


@pytest.mark.parametrize("seed", [3, 7])
def test_spikes_of_varying_size_give_their_templates(seed):
    rng = np.random.default_rng(seed)
    templates = make_dictionary(16, 5, random_state=rng)
    spikes = templates[rng.choice(5, 3000, p=[0.4, 0.3, 0.2, 0.07, 0.03])] * rng.normal(1, 0.15, (3000, 1))
    assert_right(templates, fit(spikes + 0.05 * rng.standard_normal(spikes.shape)))
