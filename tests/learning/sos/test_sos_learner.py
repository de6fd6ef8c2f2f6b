import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from sympy import Rational

import sosproofs as sos
from sosproofs.learning import RecoveryWarning, correlation, make_planted, matched_correlations
from sosproofs.learning.sos import thresholds as verified

pytestmark = pytest.mark.filterwarnings("error::sosproofs.learning.RecoveryWarning")

OBJECTIVES = ["subspace", "moments"]


def fit(samples, n_components=None, **options):
    return sos.SoSDictionaryLearning(n_components, random_state=0, **options).fit(samples)


def fit_despite_warnings(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RecoveryWarning)
        return fit(*arguments, **options)


def worst(data, model):
    return matched_correlations(data.atoms, model.components_).min()


@pytest.fixture(scope="module")
def overcomplete():
    return make_planted(6, 9, 20_000, density=0.1, random_state=0)


@pytest.fixture(scope="module")
def standard():
    return make_planted(4, 4, 50_000, dictionary="orthonormal", density=0.02, normalize=True, random_state=0)


@pytest.mark.parametrize(
    "options", [{}, {"n_components": 9, "degree": 6}, {"n_components": 9, "refine": True}]
)
def test_the_default_objective_recovers_an_overcomplete_dictionary(overcomplete, options):
    model = fit(overcomplete.samples, **options)
    assert model.components_.shape == (9, 6) and worst(overcomplete, model) >= 0.995
    assert np.allclose(np.linalg.norm(model.components_, axis=1), 1)
    assert not hasattr(model, "tau_")


@pytest.mark.parametrize(
    ("density", "options"), [(0.1, {}), (0.9, {}), (0.1, {"degree": 6}), (0.1, {"order": 6})]
)
def test_the_notes_algorithm_recovers_a_square_dictionary(density, options):
    data = make_planted(4, 4, 20_000, density=density, random_state=1)
    assert worst(data, fit(data.samples, 4, objective="moments", **options)) >= 0.99


def test_the_notes_algorithm_warns_of_its_bias():
    data = make_planted(4, 6, 20_000, density=0.1, random_state=1)
    with pytest.warns(RecoveryWarning) as caught:
        model = fit(data.samples, 6, objective="moments")
    assert "biased" in str(caught[0].message) and 'objective="subspace"' in str(caught[0].message)
    assert model.n_components_ == 6 and worst(data, model) < 0.99 < worst(data, fit(data.samples, 6))


def test_order_six_recovers_an_overcomplete_dictionary():
    data = make_planted(5, 7, 30_000, dictionary="incoherent", density=0.2, random_state=0)
    assert worst(data, fit(data.samples, 7, order=6)) >= 0.995


def test_a_faint_sixth_cumulant_gives_way_to_the_fourth():
    data = make_planted(6, 9, 20_000, density=0.08, random_state=0)
    with pytest.warns(RecoveryWarning, match="sixth cumulant is too faint"):
        assert worst(data, fit(data.samples, 9, order=6)) >= 0.99


def test_means_skew_and_scale_need_no_option():
    data = make_planted(
        5, 7, 40_000, dictionary="incoherent", density=0.1, values="nonnegative", random_state=0
    )
    assert worst(data, fit(1e-9 * (data.samples + 5), 7)) >= 0.99


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_verified_bounds_guarantee_a_correlation(standard, objective):
    model = fit(standard.samples, 4, objective=objective, sigma=1, phi=0.02)
    assert model.tau_ == Rational(3, 50) == model.theorems_[1].tau
    assert model.acceptance_threshold_ == pytest.approx(1 - 0.06 - model.eta_)
    assert model.stopping_threshold_ == pytest.approx(1 - model.eta_)
    assert np.allclose(
        model.moment_values_, np.mean((standard.samples @ model.components_.T) ** 4, axis=0), 0.01
    )
    actual = correlation(model.components_, standard.atoms).max(axis=1)
    assert not model.vacuous_ and np.all(
        (model.guaranteed_correlations_ > 0.7) & (model.guaranteed_correlations_ <= actual)
    )
    # The weakest guarantee is the one that some checked instance of Lemma 9 states.
    lemma = min(model.theorems_[3:], key=lambda theorem: theorem.theta)
    assert model.guaranteed_correlations_.min() == pytest.approx(
        float(sos.check(lemma).bound) ** (2 / lemma.degree)
    )


def test_tau_at_order_six():
    data = make_planted(3, 3, 50_000, dictionary="orthonormal", density=0.01, random_state=0)
    model = fit(data.samples / 0.01 ** (1 / 6), 3, order=6, sigma="11/10", phi=Rational(1, 100))
    assert model.tau_ == 15 * Rational(1, 100) * Rational(11, 10) ** 3 and not model.vacuous_


def test_changing_phi_changes_what_is_accepted(standard):
    samples = standard.codes * [0.85, 1, 1, 1] @ standard.atoms
    with pytest.warns(RecoveryWarning, match="Only 3 of 4 atoms"):
        strict = fit(samples, 4, sigma=1, phi=0.02)
    lenient = fit_despite_warnings(samples, 4, sigma=1, phi=0.2)
    assert (strict.n_components_, strict.n_rejected_, lenient.n_components_) == (3, 1, 4)
    assert correlation(standard.atoms[0], strict.components_).max() < 0.01


def test_the_threshold_is_read_from_the_theorem(standard, monkeypatch):
    prove = verified.moment_bounds
    monkeypatch.setattr(verified, "moment_bounds", lambda *given: prove(*given, constant="notes"))
    model = fit_despite_warnings(standard.samples, 4, sigma=1, phi=0.02)
    assert model.tau_ == Rational(256, 50) and model.acceptance_threshold_ < -4 and model.vacuous_


@pytest.mark.parametrize("phi", [0.02, 0.3])
def test_the_search_stops_when_no_atom_can_be_left(standard, phi):
    noise = 0.1 * np.random.default_rng(0).standard_normal(standard.samples.shape)
    samples = standard.codes[:, :2] @ standard.atoms[:2] + noise
    model = fit_despite_warnings(samples, 4, objective="moments", sigma=1, phi=phi)
    assert (model.n_components_, model.n_rejected_) == (2, 1)
    assert matched_correlations(standard.atoms[:2], model.components_).min() > 0.99


@pytest.mark.parametrize(
    ("scale", "phi", "message", "count"),
    [(1, 0.4, "vacuous", 4), (1.3, 0.02, "larger than Lemma 7 allows", 4), (0.3, 0.02, "Only 0 of 4", 0)],
)
def test_the_model_says_when_it_guarantees_nothing(standard, scale, phi, message, count):
    with pytest.warns(RecoveryWarning, match=message):
        model = fit(scale * standard.samples, 4, sigma=1, phi=phi)
    assert model.vacuous_ and model.guaranteed_correlations_.tolist() == [0] * count


def test_a_fitted_model_pickles_without_its_samples(standard):
    model = fit(standard.samples, 4, sigma=1, phi=0.02)
    data = pickle.dumps(model)
    copy = pickle.loads(data)
    assert len(data) < standard.samples.nbytes / 4 and copy.tau_ == copy.theorems_[1].tau == model.tau_
    assert np.array_equal(copy.transform(standard.samples[:50]), model.transform(standard.samples[:50]))
    assert not hasattr(model.set_params(sigma=None, phi=None).fit(standard.samples), "theorems_")


def test_pipelines_frames_and_single_precision(overcomplete):
    frame = pd.DataFrame(overcomplete.samples.astype(np.float32), columns=list("abcdef"))
    pipeline = make_pipeline(StandardScaler(), sos.SoSDictionaryLearning(9, random_state=0)).fit(frame)
    codes = pipeline.transform(frame[:200])
    assert codes.dtype == np.float32 and codes.shape == (200, 9)
    assert np.abs(pipeline.inverse_transform(codes) - frame[:200].to_numpy()).mean() < 0.02


@pytest.mark.parametrize("options", [{}, {"n_components": 2, "objective": "moments"}])
def test_scikit_learn_conventions(options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        results = check_estimator(sos.SoSDictionaryLearning(**options))
    assert sum(result["status"] == "passed" for result in results) > 30


@pytest.mark.parametrize(
    ("n_features", "options", "message"),
    [
        (4, {"degree": 5}, "even"),
        (4, {"order": 6, "degree": 4}, "at least order"),
        (4, {"order": 5}, "order"),
        (4, {"objective": "power"}, "objective"),
        (4, {"phi": 0.1}, "both sigma and phi"),
        (4, {"sigma": 0.5, "phi": 0.1}, "sigma must be at least 1"),
        (4, {"sigma": 1, "phi": 2}, "phi must"),
        (4, {"n_components": 7}, "at most 6 atoms"),
        (4, {"degree": 10**9}, "limit"),
        (60, {}, "order 1,200.*allows 48 dimensions.*give n_components"),
        (60, {"n_components": 50}, r"solve no relaxation\.$"),
        (12, {"objective": "moments", "degree": 6}, "order 250.*allows 10 dimensions"),
    ],
)
def test_refusals_come_before_any_sample_is_read(n_features, options, message):
    with pytest.raises(ValueError, match=message):
        fit(np.full((10, n_features), np.nan), **options)
