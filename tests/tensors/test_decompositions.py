import warnings

import numpy as np
import pytest

from sosproofs import tensors
from sosproofs.learning import RecoveryWarning, closeness, make_dictionary, make_planted


def planted_tensor(order, dimension, rank, kind="gaussian"):
    """A tensor with weights of both signs, built without the library's help."""
    atoms = make_dictionary(dimension, rank, kind, random_state=1)
    weights = np.linspace(1, 2, rank) * np.where(np.arange(rank) % 3, 1, -1)
    subscripts = "r,ri,rj,rk->ijk" if order == 3 else "r,ri,rj,rk,rl->ijkl"
    return np.einsum(subscripts, weights, *[atoms] * order), atoms


@pytest.mark.parametrize(
    ("method", "order", "rank", "kind"),
    [
        (tensors.robust_power_method, 3, 8, "orthonormal"),
        (tensors.robust_power_method, 4, 8, "orthonormal"),
        (tensors.overcomplete_power_method, 3, 10, "incoherent"),
        (tensors.overcomplete_power_method, 4, 16, "gaussian"),
        (tensors.subspace_power_method, 3, 8, "gaussian"),
        (tensors.subspace_power_method, 4, 20, "gaussian"),
    ],
)
@pytest.mark.parametrize("scale", [1, 1e-200])
def test_exact_tensors_are_decomposed(method, order, rank, kind, scale):
    tensor, atoms = planted_tensor(order, 8, rank, kind)
    terms = method(scale * tensor, rank, random_state=0)
    assert closeness(atoms, terms.vectors) < 1e-8
    np.testing.assert_allclose(terms.to_tensor() / scale, tensor, atol=1e-4)
    assert (np.diff(np.abs(terms.weights)) <= 0).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(6))
def test_the_overcomplete_method_leaves_local_minima(seed):
    atoms = make_dictionary(8, 12, random_state=seed)
    tensor = np.einsum("ri,rj,rk->ijk", atoms, atoms, atoms)
    assert closeness(atoms, tensors.overcomplete_power_method(tensor, 12, random_state=0).vectors) < 1e-6


def test_an_inexact_fit_warns_unless_other_starts_confirm_it(monkeypatch):
    tensor, atoms = planted_tensor(3, 8, 10, "incoherent")
    tensor += 0.01 * planted_tensor(3, 8, 40)[0]
    with warnings.catch_warnings(action="error"):
        assert closeness(atoms, tensors.overcomplete_power_method(tensor, 10, random_state=0).vectors) < 0.01
    monkeypatch.setattr("sosproofs.tensors.restarts.MAX_STARTS", 2)
    with pytest.warns(RecoveryWarning, match="Components may be missing"):
        tensors.overcomplete_power_method(tensor, 10, random_state=0)


def test_agreement_does_not_confirm_terms_that_the_residual_leaves_open(monkeypatch):
    # These starts all end at the same wrong terms, which leave less than 2% of an exact tensor.
    tensor, atoms = planted_tensor(3, 8, 14)
    starts = (make_dictionary(8, 14, random_state=seed) for seed in range(20))
    fits = (tensors.joint_fit(tensor / np.abs(tensor).max(), start) for start in starts)
    wrong = next(
        terms
        for terms in fits
        if closeness(atoms, terms.vectors) > 0.1
        and np.linalg.norm(terms.to_tensor() * np.abs(tensor).max() - tensor) < 0.02 * np.linalg.norm(tensor)
    )
    for search in ("grow_and_fit", "_from_spare_terms"):
        monkeypatch.setattr(f"sosproofs.tensors.restarts.{search}", lambda *_: wrong)
    monkeypatch.setattr("sosproofs.tensors.restarts._FINAL_STEPS", 1)
    with pytest.warns(RecoveryWarning, match="other terms may fit as well"):
        tensors.overcomplete_power_method(tensor, 14, random_state=0)


@pytest.mark.parametrize("order", [3, 4])
def test_whitening_handles_independent_components(order):
    tensor, atoms = planted_tensor(order, 8, 5)
    terms = tensors.whitened_power_method(atoms.T @ atoms, tensor, 5, random_state=0)
    np.testing.assert_allclose(terms.to_tensor(), tensor, atol=1e-8)
    assert closeness(atoms, tensors.robust_power_method(tensor, 5, random_state=0).vectors) > 0.01


def test_the_rank_is_read_from_a_sampled_cumulant():
    planted = make_planted(6, 9, 100_000, dictionary="incoherent", random_state=0)
    terms = tensors.subspace_power_method(tensors.cumulant_tensor(planted.samples, 4), random_state=0)
    assert closeness(planted.atoms, terms.vectors) < 0.005
    np.testing.assert_allclose(terms.weights, np.full(9, 0.1 - 3 * 0.1**2), rtol=0.1)


def test_a_joint_fit_corrects_rough_components():
    tensor, atoms = planted_tensor(4, 6, 9)
    rough = atoms + 0.08 * np.random.default_rng(0).standard_normal(atoms.shape)
    assert closeness(atoms, tensors.joint_fit(tensor, rough).vectors) < 1e-9


@pytest.mark.parametrize(
    ("tensor", "rank", "message"),
    [
        (np.eye(3), 1, "shape"),
        (np.arange(27.0).reshape(3, 3, 3), 1, "not symmetric"),
        (np.full((2, 2, 2), np.nan), 1, r"nan at \(0, 0, 0\)"),
        (np.zeros((2, 2, 2)), 1, "zero"),
        (np.ones((4, 4, 4, 4)), 7, "from 1 to 6"),
        (np.ones((4, 4, 4)), 5, "from 1 to 4"),
    ],
)
def test_bad_tensors_are_refused(tensor, rank, message):
    with pytest.raises(ValueError, match=message):
        tensors.subspace_power_method(tensor, rank)


def test_whitening_needs_enough_rank():
    with pytest.raises(ValueError, match="1 positive eigenvalues"):
        tensors.whiten(np.ones((3, 3)), 2)
