"""The Fourier-domain shortcuts, against cumulant tensors written out in full."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.linalg import circulant

from sosproofs.tensors.convolution.als import als_update
from sosproofs.tensors.convolution.cumulants import lag_cumulants, polyspectrum
from sosproofs.tensors.convolution.least_squares import Fit
from sosproofs.tensors.convolution.orders import most_filters
from sosproofs.tensors.convolution.shifts import align, crop, filter_score
from sosproofs.tensors.convolution.signals import circular_signals, recorded_signals


def outer_sum(rows, order):
    letters = "abcd"[:order]
    return np.einsum(",".join("s" + letter for letter in letters) + "->" + letters, *[rows] * order)


def all_shifts(rows):
    return np.vstack([np.roll(rows, shift, axis=1) for shift in range(rows.shape[1])])


def cumulant_tensor(rows, order):
    rows = all_shifts(rows)
    tensor = outer_sum(rows, order) / len(rows)
    if order == 4:
        covariance = rows.T @ rows / len(rows)
        tensor -= sum(np.einsum(f"{p}->abcd", covariance, covariance) for p in ("ab,cd", "ac,bd", "ad,bc"))
    return tensor


def skewed(shape):
    return np.random.default_rng(0).exponential(size=shape) ** 2


@pytest.mark.parametrize("order", [3, 4])
@pytest.mark.parametrize("n", [5, 6])
def test_error_gradient_and_gauss_newton_matrix_match_the_full_tensor(order, n):
    rows = skewed((200, n))
    target = polyspectrum(circular_signals(rows), order)
    whitening = circulant(np.fft.ifft(np.sqrt(target.weights)).real)
    tensor = cumulant_tensor((rows - rows.mean()) / rows.std() @ whitening, order)

    def residual(flat):
        filters = np.pad(flat.reshape(2, n - 1), ((0, 0), (0, 1)))
        return (outer_sum(all_shifts(filters @ whitening), order) - tensor).ravel() / np.sqrt(n)

    flat = np.random.default_rng(1).standard_normal(2 * (n - 1))
    jacobian = np.transpose([residual(flat + 1e-20j * step).imag * 1e20 for step in np.eye(len(flat))])
    fit = Fit(target, flat.reshape(2, -1))
    matrix, gradient = fit.normal_equations()
    assert fit.error == pytest.approx(residual(flat) @ residual(flat))
    np.testing.assert_allclose(order * matrix, jacobian.T @ jacobian, atol=1e-8)
    np.testing.assert_allclose(order * gradient, jacobian.T @ residual(flat), atol=1e-8)


def test_als_update_is_the_pseudoinverse_followed_by_diagonal_averaging():
    n, rows = 8, skewed((100, 8))
    second, third = np.random.default_rng(1).standard_normal((2, 2, n))
    khatri_rao = np.einsum(
        "br,cr->bcr", *(np.hstack([circulant(f) for f in bank]) for bank in (second, third))
    )
    unfolded = cumulant_tensor((rows - rows.mean()) / rows.std(), 3).reshape(n, -1)
    blocks = np.split(unfolded @ np.linalg.pinv(khatri_rao.reshape(n * n, -1).T), 2, axis=1)
    expected = [np.mean([np.roll(block[:, s], -s) for s in range(n)], axis=0) for block in blocks]
    found, _ = als_update(polyspectrum(circular_signals(rows), 3).values, second, third)
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("order", [3, 4])
def test_chunked_lag_cumulants_match_their_definition_and_never_span_two_recordings(order):
    parts = np.split(skewed(40_000), [39_000, 39_004])
    signals = recorded_signals(parts, 4)
    parts = [(part - mean) / signals.scale for part, mean in zip(parts, signals.means)]

    def moment(*lags):
        products = [np.prod([x[u : len(x) - max(lags) + u] for u in (0, *lags)], axis=0) for x in parts]
        return np.concatenate(products).mean()

    found, _ = lag_cumulants(signals, order)
    for lags in combinations_with_replacement(range(4), order - 1):
        expected = moment(*lags)
        if order == 4:
            u, v, w = lags
            expected -= moment(u) * moment(w - v) + moment(v) * moment(w - u) + moment(w) * moment(v - u)
        assert found[lags] == pytest.approx(expected)


@pytest.mark.parametrize("circular", [True, False])
@pytest.mark.parametrize(("taps", "order"), [(9, 3), (16, 3), (32, 3), (6, 4), (9, 4)])
def test_the_jacobian_loses_rank_just_past_the_largest_number_of_filters(taps, order, circular):
    rows = skewed((20, taps))
    target = polyspectrum(
        circular_signals(rows) if circular else recorded_signals([rows.ravel()], taps), order
    )
    most = most_filters(taps, order, circular=circular)
    filters = np.random.default_rng(1).standard_normal((most + 1, taps))
    assert np.linalg.matrix_rank(Fit(target, filters[:-1]).normal_equations()[0]) == most * taps
    assert np.linalg.matrix_rank(Fit(target, filters).normal_equations()[0]) < (most + 1) * taps


def test_alignment_undoes_order_shift_scale_and_sign():
    reference = np.array([[3.0, 4, 0], [2, -1, 2]])
    moved, scores = align(reference, [[0, 0, -4, 2, -4], [0, 0.3, 0.4, 0, 0]])
    np.testing.assert_allclose(moved, reference / [[5], [3]], atol=1e-12)
    np.testing.assert_allclose(scores, 1)


def test_only_circular_filters_wrap_around():
    assert filter_score([3, 4, 0], [4, 0, 3], circular=True) == pytest.approx(1)
    assert filter_score([3, 4, 0], [4, 0, 3]) == pytest.approx((16 / 25) ** 2)


def test_one_learned_filter_cannot_match_two():
    assert filter_score([[1, 0], [1, 0]], [[1, 0], [1, 1]]) == pytest.approx(0.5)


def test_crop_keeps_the_most_energetic_taps():
    assert crop(np.array([[0.1, 0, 2, -3, 0.2]]), 2, 8).tolist() == [[2, -3]]
