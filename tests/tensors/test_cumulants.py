"""The Fourier-domain shortcuts, against cumulant tensors written out in full."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from scipy.linalg import circulant

from sosproofs.tensors.convolution.als import als_update
from sosproofs.tensors.convolution.cumulants import lag_cumulants, polyspectrum
from sosproofs.tensors.convolution.least_squares import Fit
from sosproofs.tensors.convolution.orders import most_filters
from sosproofs.tensors.convolution.shifts import align, crop, filter_score
from sosproofs.tensors.convolution.signals import standardised


def circular_signals(rows):
    return standardised([rows[:, None]], rows.shape[1:], circular=True)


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
    fit = Fit(target, flat.reshape(2, 1, -1))
    (matrix,), (gradient,) = fit.normal_equations()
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
    found, _ = als_update(polyspectrum(circular_signals(rows), 3).values, second[:, None], third[:, None])
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-9)


@pytest.mark.parametrize("order", [3, 4])
@pytest.mark.parametrize(
    ("shape", "channels", "extents"), [((4,), 1, [(39_000,), (4,), (996,)]), ((2, 3), 2, [(150, 90), (2, 7)])]
)
def test_tiled_lag_cumulants_match_their_definition_and_never_span_two_signals(
    order, shape, channels, extents
):
    signals = standardised([skewed((1, channels, *extent)) for extent in extents], shape)
    parts = [
        (x[0].T - mean[0]) @ signals.mixing / signals.scale for x, mean in zip(signals.stacks, signals.means)
    ]
    period = 2 * np.array(shape)

    def moment(*taps):
        places = np.array(taps)[:, 1:] - np.array(taps)[:, 1:].min(axis=0)
        products = [
            np.prod(
                [
                    x.T[c][tuple(map(slice, u, u + x.T.shape[1:] - places.max(axis=0)))]
                    for (c, *_), u in zip(taps, places)
                ],
                axis=0,
            )
            for x in parts
        ]
        return np.concatenate(products, axis=None).mean()

    found, _ = lag_cumulants(signals, order)
    for taps in np.random.default_rng(1).integers((channels, *shape), size=(30, order, 1 + len(shape))):
        expected = moment(*taps)
        if order == 4:
            a, b, c, d = taps
            expected -= (
                moment(a, b) * moment(c, d) + moment(a, c) * moment(b, d) + moment(a, d) * moment(b, c)
            )
        lags = np.ravel_multi_index((taps[1:, 1:] - taps[0, 1:]).T, period, mode="wrap")
        assert found[(*taps[:, 0], *lags)] == pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize("order", [3, 4])
def test_a_fit_on_a_grid_with_channels_matches_the_lag_cumulants(order):
    signals = standardised([skewed((2, 2, 20, 20))], (2, 2))
    target = replace(polyspectrum(signals, order), power=np.full(16, 1 / 1.1))
    cumulants, _ = lag_cumulants(signals, order)

    def residual(flat):
        filters = np.pad(flat.reshape(2, 2, 2, 2), ((0, 0), (0, 0), (0, 2), (0, 2)))
        moved = np.stack([np.roll(filters, (-u, -v), (2, 3)) for u, v in product(range(4), repeat=2)], axis=2)
        formula = "lat,lbut,lcvt->abcuv" if order == 3 else "lat,lbut,lcvt,ldwt->abcduvw"
        others = [moved.reshape(2, 2, 16, 16)] * (order - 1)
        return (np.einsum(formula, filters.reshape(2, 2, 16), *others, optimize=True) - cumulants).ravel()

    flat = np.random.default_rng(1).standard_normal(16)
    jacobian = np.transpose([residual(flat + 1e-20j * step).imag * 1e20 for step in np.eye(16)])
    fit = Fit(target, flat.reshape(2, 2, 2, 2))
    (matrix,), (gradient,) = fit.normal_equations()
    assert fit.error == pytest.approx(residual(flat) @ residual(flat))
    np.testing.assert_allclose(order * matrix, jacobian.T @ jacobian, atol=1e-7)
    np.testing.assert_allclose(order * gradient, jacobian.T @ residual(flat), atol=1e-7)


@pytest.mark.parametrize(
    ("shape", "channels", "order", "circular"),
    [
        ((m,), 1, order, wraps)
        for m, order in [(9, 3), (16, 3), (32, 3), (6, 4), (9, 4)]
        for wraps in (True, False)
    ]
    + [((3, 4), 1, 3, False), ((3, 3), 1, 4, False), ((5,), 2, 3, False)],
)
def test_the_jacobian_loses_rank_just_past_the_largest_number_of_filters(
    monkeypatch, shape, channels, order, circular
):
    monkeypatch.setattr("sosproofs.tensors.convolution.least_squares.MAX_COUPLED", 10**4)
    signals = standardised([skewed((20, channels, *shape))], shape, circular=circular)
    target, most = polyspectrum(signals, order), most_filters(signals, order)
    filters = np.random.default_rng(1).standard_normal((most + 1, channels, *shape))
    assert np.linalg.matrix_rank(Fit(target, filters[:-1]).normal_equations()[0][0]) == filters[:-1].size
    assert np.linalg.matrix_rank(Fit(target, filters).normal_equations()[0][0]) < filters.size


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
    assert crop(np.array([[[0.1, 0, 2, -3, 0.2]]]), (2,), (8,)).tolist() == [[[2, -3]]]
