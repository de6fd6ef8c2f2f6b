import dask.array as da
import numpy as np
import pytest

from sosproofs import tensors
from sosproofs.tensors import Moments, cumulant_tensor, moment_tensor
from sosproofs.tensors.lifting import flatten, lift, unflatten

SAMPLES = np.random.default_rng(0).exponential(size=(500, 3)) @ np.triu(np.ones((3, 3)))
POWERS = {2: "ni,nj->ij", 3: "ni,nj,nk->ijk", 4: "ni,nj,nk,nl->ijkl"}


def mean_power(rows, order):
    return np.einsum(POWERS[order], *[rows] * order) / len(rows)


@pytest.mark.parametrize("order", [2, 3, 4])
def test_moments_match_their_definition(order):
    np.testing.assert_allclose(moment_tensor(SAMPLES, order), mean_power(SAMPLES, order))
    np.testing.assert_allclose(Moments.of(SAMPLES).moment(order), mean_power(SAMPLES, order))


def test_cumulants_match_their_definition():
    centred = SAMPLES - SAMPLES.mean(axis=0)
    covariance = mean_power(centred, 2)
    pairings = sum(np.einsum(f"{way}->ijkl", covariance, covariance) for way in ("ij,kl", "ik,jl", "il,jk"))
    np.testing.assert_allclose(cumulant_tensor(SAMPLES, 3), mean_power(centred, 3))
    np.testing.assert_allclose(cumulant_tensor(SAMPLES, 4), mean_power(centred, 4) - pairings)


def test_merging_survives_a_large_mean():
    shifted = SAMPLES + 1e7
    merged = Moments.of(shifted[:1]) + Moments.of(shifted[1:120]) + Moments.of(shifted[120:])
    assert merged.count == 500
    np.testing.assert_allclose(merged.mean, shifted.mean(axis=0))
    np.testing.assert_allclose(merged.cumulant(4), cumulant_tensor(SAMPLES, 4), rtol=1e-5)


def test_the_flattening_is_the_same_form():
    tensor, u = mean_power(SAMPLES, 4), np.array([0.3, -1.0, 2.0])
    assert lift(u) @ flatten(tensor) @ lift(u) == pytest.approx(np.mean((SAMPLES @ u) ** 4))
    np.testing.assert_allclose(unflatten(flatten(tensor)), tensor)


def test_bad_samples_are_refused():
    broken = np.zeros((20_000, 2))
    broken[19_000, 1] = np.nan
    with pytest.raises(ValueError, match="NaN at row 19000, column 1"):
        Moments.of(broken)
    with pytest.raises(ValueError, match="limited to 107 dimensions"):
        Moments.of(np.zeros((2, 1000)))
    with pytest.raises(ValueError, match="same order and dimension"):
        Moments.of(SAMPLES, 3) + Moments.of(SAMPLES, 4)
    with pytest.raises(ValueError, match="orders 1 to 3"):
        Moments.of(SAMPLES, 3).cumulant(4)


@pytest.mark.parametrize("form", [np.ma.asarray, list, da.from_array], ids=["array", "list", "dask"])
@pytest.mark.parametrize(
    ("call", "values"),
    [
        (lambda samples: cumulant_tensor(samples, 4), SAMPLES),
        (lambda samples: moment_tensor(samples, 2), SAMPLES.astype(int)),
        (tensors.whiten, np.eye(3)),
        (lambda matrix: tensors.multilinear(np.ones((3, 3, 3)), matrix), np.eye(3)),
        (lambda tensor: tensors.multilinear(tensor, np.eye(3)), np.ones((3, 3, 3))),
        (lambda tensor: tensors.robust_power_method(tensor, 1), np.ones((3, 3, 3))),
        (lambda starts: tensors.joint_fit(np.ones((3, 3, 3)), starts), np.eye(3)),
    ],
)
def test_masked_entries_are_refused_and_an_empty_mask_is_harmless(call, values, form):
    masked = np.ma.array(values, mask=False)
    call(form(masked))
    masked[1, 1] = np.ma.masked
    with pytest.raises(ValueError, match="masked"):
        call(form(masked))
