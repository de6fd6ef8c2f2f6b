"""Huang and Anandkumar's alternating least squares for the third cumulant, in the Fourier domain.

The three copies of each filter are untied into F, G and H. With G and H fixed, the bispectrum
B[s, k] = Σ_l G_l(k) H_l(s − k) conj F_l(s) is linear in F, and each frequency s is an L×L system of its own.
"""

import numpy as np

from sosproofs.tensors.convolution.least_squares import Fit, rescaled
from sosproofs.tensors.convolution.polyspectrum import Polyspectrum, Spectra, multiplicities, partners
from sosproofs.tensors.convolution.shifts import Array, crop, unit

MAX_SWEEPS = 200
TOLERANCE = 1e-5
"""A sweep that removes less than this share of the squared residual is the last."""
RIDGE = 1e-12
"""Relative to the mean diagonal; keeps a system solvable at a frequency where the filters vanish."""
STARTS = 4


def als_update(bispectrum: Spectra, second: Array, third: Array) -> tuple[Array, float]:
    """The first factor that fits best given the other two, and the squared residual that it leaves."""
    count, n = second.shape
    design = np.fft.fft(second).T * np.fft.fft(third).T[partners(n)]
    adjoint = design.conj().transpose(0, 2, 1)
    gram = adjoint @ design
    gram += RIDGE * np.einsum("sll->sl", gram).real.mean() * np.eye(count)
    solution = np.linalg.solve(gram, adjoint @ bispectrum[:, :, None])
    misfit = np.abs(bispectrum - (design @ solution)[:, :, 0]) ** 2
    return np.fft.irfft(solution[:, :, 0].T.conj(), n), float(multiplicities(n) @ misfit.sum(axis=1)) / n**2


def alternate(target: Polyspectrum, count: int, taps: int, rng: np.random.Generator) -> Fit:
    """The best of a few runs from random factors, on the whitened bispectrum."""
    n = target.period
    gains = np.sqrt(target.weights)
    whitened = target.values * gains * gains[partners(n)] * gains[: n // 2 + 1, None]
    runs = (_run(whitened, count, rng) for _ in range(STARTS))
    coloured = (np.fft.ifft(np.fft.fft(filters) / gains).real for filters in runs)
    return min((rescaled(target, crop(filters, taps, n)) for filters in coloured), key=lambda fit: fit.error)


def _run(bispectrum: Spectra, count: int, rng: np.random.Generator) -> Array:
    second, third = rng.standard_normal((2, count, bispectrum.shape[1]))
    previous = np.inf
    for _ in range(MAX_SWEEPS):
        for _role in range(3):
            first, error = als_update(bispectrum, second, third)
            second, third = third, unit(first)
        if previous - error <= TOLERANCE * error:
            break
        previous = error
    return np.asarray(third)
