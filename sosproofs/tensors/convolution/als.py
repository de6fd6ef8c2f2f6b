"""Huang and Anandkumar's alternating least squares for the third cumulant, in the Fourier domain.

The three copies of each filter are untied into F, G and H. With G and H fixed, the bispectrum
Σ_l G_l(k) H_l(s − k) conj F_l(s) is linear in F, and each frequency s is an L×L system of its own.
"""

import numpy as np

from sosproofs.tensors.convolution.grid import Array, Shape, from_spectrum, full_spectrum, spectrum
from sosproofs.tensors.convolution.least_squares import Fit, rescaled
from sosproofs.tensors.convolution.polyspectrum import Polyspectrum, Spectra, halves, multiplicities, paired
from sosproofs.tensors.convolution.shifts import crop, unit

MAX_SWEEPS = 200
TOLERANCE = 1e-5
"""A sweep that removes less than this share of the squared residual is the last."""
RIDGE = 1e-12
"""Relative to the mean diagonal; keeps a system solvable at a frequency where the filters vanish."""
STARTS = 4


def als_update(bispectrum: Spectra, second: Array, third: Array) -> tuple[Array, float]:
    """The first factor that fits best given the other two, and the squared residual that it leaves."""
    count, period = len(second), second.shape[2:]
    design = paired(full_spectrum(second, period), full_spectrum(third, period), period)
    adjoint = design.conj().transpose(0, 2, 1)
    gram = adjoint @ design
    gram += RIDGE * np.einsum("sll->sl", gram).real.mean() * np.eye(count)
    solution = np.linalg.solve(gram, adjoint @ bispectrum)
    misfit = (np.abs(bispectrum - design @ solution) ** 2).sum(axis=(1, 2))
    first = np.moveaxis(solution, 0, -1).conj().reshape(count, -1, *halves(period).shape)
    return from_spectrum(first, period), float(multiplicities(period) @ misfit / np.prod(period) ** 2)


def alternate(target: Polyspectrum, count: int, shape: Shape, rng: np.random.Generator) -> Fit:
    """The best of a few runs from random factors, on the whitened bispectrum."""
    period, gains = target.period, np.sqrt(target.weights)
    whitened = target.filtered(gains)
    runs = (_run(whitened, *rng.standard_normal((2, count, target.channels, *period))) for _ in range(STARTS))
    coloured = (from_spectrum(spectrum(filters, period) / gains[halves(period)], period) for filters in runs)
    fits = (rescaled(target, crop(filters, shape, period)) for filters in coloured)
    return min(fits, key=lambda fit: fit.error)


def _run(bispectrum: Spectra, second: Array, third: Array) -> Array:
    previous = np.inf
    for _ in range(MAX_SWEEPS):
        for _role in range(3):
            first, error = als_update(bispectrum, second, third)
            second, third = third, unit(first)
        if previous - error <= TOLERANCE * error:
            break
        previous = error
    return np.asarray(third)
