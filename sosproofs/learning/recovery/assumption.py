"""Choosing the numbers of a certificate's assumption, which `kernel.caps` states.

The allowances cover the error of every half-sample. The threshold κ lies below the strengths of the
learned atoms, so that the true atoms near them are among those covered.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np
from flint import fmpq
from scipy import linalg

from sosproofs.checker.recovery import Premise
from sosproofs.kernel.psd import Triangle
from sosproofs.learning.recovery.caps import NotFound
from sosproofs.learning.recovery.fit import (
    MIN_ERROR,
    STANDARD_ERRORS,
    Fit,
    error_outside,
    separations,
    with_ridge,
)
from sosproofs.learning.recovery.resampling import CONFIDENCE, ResampledMoments
from sosproofs.tensors.lifting import Array, lift, pairs

# κ lies a share below the typical strength, its discount, and half as far below the weakest.
_MIN_DISCOUNT = 0.04
_MAX_DISCOUNT = 0.6
# An allowance covers this multiple of the most that any half-sample would need.
_SAFETY = 1.25
# A declared φ is borne out when the typical strength is within this factor of 1 − 3φ, after sampling error.
_AGREEMENT = 1.1
# Caps are narrow enough to find only if κ is this multiple of the sampling error and of the atoms below κ.
_CONTRAST = 3.0
# Directions in which the atoms reach less far than this get that share of the total variance added.
_OUTSIDE, _OUTSIDE_VARIANCE = 1e-2, 1e-2
_RECORDED_BITS = 56
_DIGITS = 3


class Candidate(NamedTuple):
    """An assumption, the learned atoms that are to get caps under it, and remarks on both."""

    premise: Premise
    chosen: list[int]
    notes: list[str]


def _discount(fit: Fit, phi: float | None) -> float:
    """The share by which the true strength of a typical atom may differ from the measured one."""
    n_samples = fit.moments.n_samples
    spread = float(np.median(fit.standard_errors / np.maximum(np.abs(fit.strengths), np.finfo(float).eps)))
    if phi is not None:
        # An atom is active in about φN samples, and its strength is as uncertain as that count.
        spread = max(spread, math.sqrt((1 - phi) / (phi * n_samples)))
    if STANDARD_ERRORS * spread > _MAX_DISCOUNT:
        raise NotFound(
            f"Too few samples, wild outliers, or codes too near Gaussian: with {n_samples:,} "
            f"samples, an atom's strength is uncertain by {spread:.0%}, and a certificate needs "
            f"{_MAX_DISCOUNT / STANDARD_ERRORS:.0%}."
        )
    return max(_MIN_DISCOUNT, STANDARD_ERRORS * spread)


def _typical(fit: Fit) -> float:
    if fit.variant == "cumulant":
        return float(np.median(np.abs(fit.strengths)))
    # Here the atoms share a Gaussian part, so only their joint weight counts.
    return 1 / float(np.linalg.norm(fit.lifts @ np.linalg.pinv(fit.fourth[0]) @ fit.lifts.T, 2))


def _level(fit: Fit, phi: float | None, discount: float) -> tuple[float, list[str]]:
    """The typical strength, or the declared one if that is borne out and lower, and a note if it is not."""
    typical, exponent, measured = _typical(fit), fit.moments.exponent, "their own strength"
    if fit.variant == "cumulant":
        variances = fit.duals @ fit.second[0]
        fourth = np.abs(fit.strengths + 3 * variances**2)
        rarity, scale = np.median(variances**2 / fourth), 10.0**exponent * np.median(fourth) ** 0.25
        measured = f"φ ≈ {rarity:.3g} and codes of scale (E x⁴)^¼ ≈ {scale:.3g}"
    if phi is None:
        return typical, [f"The strengths are estimated from the samples, which show {measured}."]
    if declared := abs(1 - (3 if fit.variant == "cumulant" else 1) * phi):
        excess = math.log(typical / declared) + 4 * exponent * math.log(10)
        if abs(excess) <= math.log(_AGREEMENT * (1 + discount)):
            return min(typical, typical / math.exp(excess)), []
    return typical, [
        f"The samples do not have codes with E x⁴ = 1 and φ = {phi:g}, so the strengths are estimated from "
        f"them. They show {measured}."
    ]


class _Numbers(NamedTuple):
    """The places of the atoms that get caps, and κ, η and t in the units of the moments."""

    chosen: list[int]
    strength: float
    allowance: float
    relative: float | None = None


def _signed(fit: Fit, level: float, discount: float) -> _Numbers:
    """The numbers of (K* − K)·M·(K* − K) ≼ t²·KMK + η·D, which holds whatever the learned atoms are."""
    errors, whole, lifts = fit.raw[1:] - fit.raw[0], fit.raw[0], lift(fit.atoms)
    least = MIN_ERROR * np.trace(fit.moments.second[0])
    sizes = np.abs(fit.strengths)
    visible = sizes * separations(lifts)
    shares = np.maximum(discount, STANDARD_ERRORS * fit.standard_errors / np.maximum(sizes, least**2))
    thresholds = visible * (1 - shares) * min(1, level / _typical(fit))

    # The most atoms that have the contrast, or else those that come nearest to it.
    order = [int(index) for index in np.argsort(-thresholds) if thresholds[index] > 0]
    below = np.array([np.delete(visible, order[: k + 1]).max(initial=0) for k in range(len(order))])
    contrasts = thresholds[order] / (error_outside(lifts, errors) + below + least**2)
    chosen = order[: len(order) - int(np.minimum(contrasts, _CONTRAST)[::-1].argmax())]

    # With t as large as the error in the atoms' own strengths, η has only the far smaller rest to cover.
    relative = shares[chosen].max()
    excess = np.linalg.eigvalsh(fit.whitened(errors @ errors - relative**2 * whole @ whole)).max()
    allowance = _SAFETY**2 * max(excess, least**2) / 2
    return _Numbers(sorted(chosen), thresholds[chosen[-1]], allowance, _SAFETY * relative)


def _positive(fit: Fit, level: float, discount: float) -> _Numbers:
    """The numbers of κ·Σ b(a)b(a)ᵀ ≼ K + η·D. Inexact atoms must meet it too, and so get a wider ε."""
    strength = min(level * (1 - discount), fit.strengths[fit.stands_out].min() * (1 - discount / 2))
    measured = fit.strengths if fit.variant == "cumulant" else _typical(fit)
    spare = fit.combined(np.where(fit.stands_out, measured - strength, 0))
    # Error in a covered atom's own strength is already in the strength that was measured.
    errors = fit.errors - fit.combined(fit.stands_out * fit.weights(fit.errors))
    sampled = -np.linalg.eigvalsh(np.concatenate([errors, -errors]) + spare).min()
    own = -np.linalg.eigvalsh(fit.fourth[0] - fit.combined(fit.stands_out * strength))[0]
    return _Numbers(
        np.flatnonzero(fit.stands_out).tolist(), strength, _SAFETY * max(sampled, own, MIN_ERROR) / 2
    )


def enlarged(covariance: Array, atoms: Array) -> Array:
    """S. A larger D only weakens the assumption, and keeps H⁻¹ moderate where the atoms have no extent."""
    widened, outside = with_ridge(covariance), linalg.null_space(atoms, _OUTSIDE)
    total: Array = widened + _OUTSIDE_VARIANCE * np.trace(widened) * outside @ outside.T
    return total


def _recorded(matrix: Array, exponent: int) -> Triangle:
    """The matrix times 10^exponent, on a binary grid as fine as its floating-point entries."""
    bits = _RECORDED_BITS - math.frexp(np.abs(matrix).max())[1]
    step = fmpq(10) ** exponent / fmpq(2) ** bits
    grid = np.rint(np.ldexp(matrix, bits)).tolist()
    return [[step * int(entry) for entry in row[: i + 1]] for i, row in enumerate(grid)]


def _decimal(number: float, exponent: int, rounding: str) -> str:
    return str(Context(_DIGITS, rounding).create_decimal_from_float(float(number)).scaleb(exponent))


def _candidate(fit: Fit, numbers: _Numbers, notes: list[str]) -> Candidate:
    exponent, weight = fit.moments.exponent, pairs(fit.atoms.shape[1]).weight
    chosen, strength, allowance, relative = numbers
    premise = Premise(
        fit.variant,
        _recorded(fit.raw[0] / np.outer(weight, weight), 4 * exponent),
        _recorded(enlarged(fit.moments.second[0], fit.atoms[chosen]), 2 * exponent),
        _decimal(strength, 4 * exponent, ROUND_FLOOR),
        _decimal(allowance, 0 if relative is None else 4 * exponent, ROUND_CEILING),
        str(CONFIDENCE),
        None if relative is None else _decimal(relative, 0, ROUND_CEILING),
    )
    if left := ", ".join(str(index) for index in range(len(fit.atoms)) if index not in chosen):
        notes = [
            f"These learned atoms are too weak to certify, and are left out: {left} (counting from 0).",
            *notes,
        ]
    return Candidate(premise, chosen, notes)


def calibrate(
    moments: ResampledMoments, atoms: Array, phi: float | None, variant: str, kurtosis: str | None
) -> list[Candidate]:
    """The assumptions worth trying for these unit atoms, the one that needs least first."""
    fit = Fit(moments, atoms, variant)
    discount = _discount(fit, phi)
    fit.require_present()
    level, notes = _level(fit, phi, discount)
    rules = []
    if variant == "cumulant":
        fit.require_explained()
        rules += [_signed] * (kurtosis != "nonnegative")
    if kurtosis != "any" and fit.strengths[fit.stands_out].min() > 0:
        rules.append(_positive)
    if not rules:
        raise NotFound("A learned atom has negative kurtosis, which this assumption rules out.")
    return [_candidate(fit, rule(fit, level, discount), notes) for rule in rules]
