"""Choosing a certificate's assumption, κ·Σ b(a)b(a)ᵀ ≼ K + η·D, so that it is very likely true.

Samples cannot prove it. So κ is set below every strength that is declared or seen, η above the
sampling error, and moments that hold more than the learned atoms explain are refused.
Everything is measured on whitened samples, where D is twice the identity.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np
from flint import fmpq
from scipy import linalg

from sosproofs.checker.recovery import Premise
from sosproofs.kernel.psd import Triangle
from sosproofs.learning.recovery.caps import NotFound
from sosproofs.learning.recovery.resampling import ResampledMoments
from sosproofs.tensors.lifting import (
    Array,
    from_matrices,
    gaussian_flattening,
    lift,
    pairs,
    squared_norms,
    to_matrices,
    unit_rows,
)

# κ lies this many standard errors below the typical strength, and half as far below the weakest.
_STANDARD_ERRORS = 4.0
_MIN_DISCOUNT = 0.04
_MAX_DISCOUNT = 0.6
# η is this multiple of the most that any half-sample, or the learned atoms themselves, would need.
_SAFETY = 1.25
_MIN_ALLOWANCE = 1e-5
# What the atoms leave unexplained may be this multiple of the most that a half-sample's error is.
_EXPLAINED = 1.5
# Each combination of the learned atoms' lifts must lie this much in the cumulant's leading eigenspace.
_MIN_OVERLAP = 0.5
# A declared φ is borne out when the typical strength is within this factor of 1 − 3φ, after sampling error.
_AGREEMENT = 1.1
# Added to the covariance, relative to its trace, so that constant or repeated columns can be whitened.
_RIDGE = 1e-6
# Directions in which the atoms reach less far than this get that share of the total variance added.
_OUTSIDE, _OUTSIDE_VARIANCE = 1e-2, 1e-2
_DEPENDENT = 1e-6
_RECORDED_BITS = 56
_DIGITS = 3


class _Whitened:
    """The moments, and the lifts of the learned atoms, in whitened coordinates."""

    def __init__(self, moments: ResampledMoments, atoms: Array, variant: str) -> None:
        dimension = atoms.shape[1]
        self.covariance = moments.second[0] + _RIDGE * np.trace(moments.second[0]) * np.eye(dimension)
        whitener = np.linalg.inv(np.linalg.cholesky(self.covariance))
        change = from_matrices(whitener @ to_matrices(np.eye(moments.fourth.shape[1])) @ whitener.T)
        fourth = moments.fourth
        if variant == "cumulant":
            fourth = fourth - np.array([gaussian_flattening(second) for second in moments.second])
        self.recorded = fourth[0]
        self.fourth = change.T @ fourth @ change
        self.errors = self.fourth[1:] - self.fourth[0]
        self.second = from_matrices(whitener @ moments.second @ whitener.T)
        self.white_noise = from_matrices(whitener @ whitener.T)
        self.lifts = lift(atoms @ whitener.T)
        directions = self.lifts / np.sqrt(squared_norms(self.lifts))[:, None]
        if len(atoms) > self.lifts.shape[1] or linalg.svdvals(directions)[-1] < _DEPENDENT:
            raise NotFound(
                "Some learned atoms repeat others, or are too many for fourth moments to tell apart."
            )
        self.duals = np.linalg.pinv(self.lifts).T

    def strengths(self, fourth: Array) -> Array:
        """The weight of each learned atom in a flattening, or in each of a stack."""
        weights: Array = np.sum(self.duals @ fourth * self.duals, axis=-1)
        return weights

    def combined(self, weights: Array) -> Array:
        """Σ weight·φ(atom)φ(atom)ᵀ."""
        return self.lifts.T @ (weights[..., None] * self.lifts)


def _leading(flattening: Array, rank: int) -> Array:
    return np.linalg.eigh(flattening)[1][:, len(flattening) - rank :]


def _require_explained(data: _Whitened) -> None:
    """Refuse moments that show more than the learned atoms. A missed atom may be weaker than κ."""
    count = len(data.lifts)
    values, vectors = np.linalg.eigh(data.fourth[0])
    rest, leading = vectors[:, :-count], vectors[:, -count:]
    noise = np.abs(np.linalg.eigvalsh(rest.T @ data.errors @ rest)).max(initial=0) + _MIN_ALLOWANCE
    if values[:-count].max(initial=0) > _EXPLAINED * noise:
        raise NotFound(
            f"The fourth cumulant holds more than {count} atoms and sampling error explain. An atom is "
            "missing, or the codes are not independent."
        )
    if np.cos(linalg.subspace_angles(leading, data.lifts.T).max()) ** 2 < _MIN_OVERLAP:
        raise NotFound(
            "The learned atoms do not span the fourth cumulant. One of them is wrong, or lost in noise."
        )

    # An atom of small amplitude shows in the second moments long before it does in the fourth.
    def unexplained(fourth: Array, second: Array) -> Array:
        known = linalg.orth(
            np.c_[_leading(fourth, count), data.white_noise / np.linalg.norm(data.white_noise)]
        )
        residual: Array = second - known @ (second @ known)
        return residual

    residuals = np.array([unexplained(*pair) for pair in zip(data.fourth, data.second)])
    noise = np.linalg.norm(residuals[1:] - residuals[0], axis=1).max() + _MIN_ALLOWANCE
    if np.linalg.norm(residuals[0]) > _EXPLAINED * noise:
        raise NotFound(
            f"The covariance holds more than {count} atoms and white noise explain. A weak atom is missing, "
            "or the noise is not white."
        )


def _strength(
    data: _Whitened, moments: ResampledMoments, phi: float | None, variant: str, notes: list[str]
) -> float:
    """κ, in the units of the moments."""
    strengths = data.strengths(data.fourth[0])
    typical, weakest = float(np.median(strengths)), int(strengths.argmin())
    errors = np.sqrt(np.mean(data.strengths(data.errors) ** 2, axis=0))
    if typical <= 0:
        raise NotFound(
            "The codes do not look sparse: their fourth cumulant is not positive along the learned atoms."
        )
    spread = float(np.median(errors / np.maximum(strengths, np.finfo(float).eps * typical)))
    if phi is not None:
        # An atom is active in about φN samples, and its strength is as uncertain as that count.
        spread = max(spread, math.sqrt((1 - phi) / (phi * moments.n_samples)))
    discount = max(_MIN_DISCOUNT, _STANDARD_ERRORS * spread)
    if discount > _MAX_DISCOUNT:
        raise NotFound(
            f"Too few samples, wild outliers, or codes too near Gaussian: with {moments.n_samples:,} "
            f"samples, an atom's strength is uncertain by {spread:.0%}, and a certificate needs "
            f"{_MAX_DISCOUNT / _STANDARD_ERRORS:.0%}."
        )
    if strengths[weakest] <= _STANDARD_ERRORS * errors[weakest]:
        raise NotFound(f"Learned atom {weakest} (counting from 0) does not stand out in the moments.")

    level = typical
    if variant == "cumulant":
        variances = data.duals @ data.second[0]
        rarity = float(np.median(variances**2 / (strengths + 3 * variances**2)))
        scale = 10.0**moments.exponent * float(np.median(strengths + 3 * variances**2)) ** 0.25
        measured = f"φ ≈ {rarity:.3g} and codes of scale (E x⁴)^¼ ≈ {scale:.3g}"
    else:
        # Here the atoms share a Gaussian part, so only their joint weight counts.
        level = typical = 1 / float(
            np.linalg.norm(data.lifts @ np.linalg.pinv(data.fourth[0]) @ data.lifts.T, 2)
        )
        measured = "their own strength"
    if phi is None:
        notes.append(f"κ is estimated from the samples, which show {measured}.")
    else:
        declared = 1 - (3 if variant == "cumulant" else 1) * phi
        excess = math.log(typical / declared) + 4 * moments.exponent * math.log(10)
        if abs(excess) <= math.log(_AGREEMENT * (1 + discount)):
            level = min(typical, typical / math.exp(excess))
        else:
            notes.append(
                f"The samples do not have codes with E x⁴ = 1 and φ = {phi:g}, so κ is estimated from them. "
                f"They show {measured}."
            )
    return min(level * (1 - discount), float(strengths[weakest]) * (1 - discount / 2))


def _allowance(data: _Whitened, strength: float) -> float:
    """η: enough for the assumption to survive each half-sample's error, and to hold of the learned atoms."""
    spare = data.strengths(data.fourth[0]) - strength
    # Error in an atom's own strength is already in the strength that was measured.
    errors = data.errors - data.combined(data.strengths(data.errors))
    sampled = np.abs(np.linalg.eigvalsh(np.concatenate([errors, -errors]) + data.combined(spare))[:, 0]).max()
    own = -np.linalg.eigvalsh(data.fourth[0] - data.combined(np.full(len(spare), strength)))[0]
    return float(_SAFETY * max(sampled, own, _MIN_ALLOWANCE) / 2)


def _recorded(matrix: Array, exponent: int) -> Triangle:
    """The matrix times 10^exponent, on a binary grid as fine as its floating-point entries."""
    bits = _RECORDED_BITS - math.frexp(np.abs(matrix).max())[1]
    step = fmpq(10) ** exponent / fmpq(2) ** bits
    grid = np.rint(np.ldexp(matrix, bits)).tolist()
    return [[step * int(entry) for entry in row[: i + 1]] for i, row in enumerate(grid)]


def _decimal(number: float, exponent: int, rounding: str) -> str:
    return str(Context(_DIGITS, rounding).create_decimal_from_float(number).scaleb(exponent))


def calibrate(
    moments: ResampledMoments, atoms: Array, phi: float | None, variant: str, notes: list[str]
) -> Premise:
    """The assumption for these unit atoms. Remarks on how it was chosen are added to `notes`."""
    data = _Whitened(moments, atoms, variant)
    strength = _strength(data, moments, phi, variant, notes)
    allowance = 0.0
    if variant == "cumulant":
        _require_explained(data)
        allowance = _allowance(data, strength)
    weight, outside = pairs(atoms.shape[1]).weight, linalg.null_space(atoms, _OUTSIDE)
    # A larger D only weakens the assumption, and keeps H⁻¹ moderate where the atoms have no extent.
    covariance = data.covariance + _OUTSIDE_VARIANCE * np.trace(data.covariance) * outside @ outside.T
    return Premise(
        variant,
        _recorded(data.recorded / np.outer(weight, weight), 4 * moments.exponent),
        _recorded(covariance, 2 * moments.exponent),
        _decimal(strength, 4 * moments.exponent, ROUND_FLOOR),
        _decimal(allowance, 0, ROUND_CEILING),
    )


_PROBES = 400
# A line holds the samples whose 1 − Cor with it is below the first number. Mere noise would put more in
# the ring that reaches to the second. The wider pair allows for more noise around the line.
_WIDTHS = ((1e-3, 1e-2), (1e-2, 5e-2))
# Two atoms acting together draw a line too, but with a small share of the samples that one atom has.
_MIN_SHARE = 1 / 3
_MIN_SAMPLES = 10
# An atom whose squared length is above this share of the typical one shows in the moments.
_FAINT = 0.25


def _origin(rows: Array) -> Array:
    """The sample whose code is zero: without noise, the commonest."""
    distinct, counts = np.unique(rows, axis=0, return_counts=True)
    origin: Array = distinct[counts.argmax()] if counts.max() >= _MIN_SAMPLES else np.median(rows, axis=0)
    return origin


def has_faint_atom(shuffled: Array, atoms: Array, epsilon: float) -> bool:
    """Whether many short samples lie on a line whose Cor with every unit atom is below 1 − epsilon."""
    rows = shuffled - _origin(shuffled)
    rows = rows[rows.any(axis=1)] / np.abs(rows).max()
    directions, energies = unit_rows(rows), squared_norms(rows)
    probes = directions[:_PROBES]
    distances = 1 - (probes @ directions.T) ** 2
    apart = 1 - ((probes @ atoms.T) ** 2).max(axis=1)
    typical = (energies @ energies) / energies.sum()
    for width, ring in _WIDTHS:
        core, near = np.sum(distances <= width, axis=1), np.sum(distances <= ring, axis=1)
        crowded = 2 * core - near >= max(_MIN_SAMPLES, _MIN_SHARE * core.max())
        faint = (distances <= width) @ energies / core < _FAINT * typical
        if np.any(crowded & faint & (apart > epsilon + ring)):
            return True
    return False
