"""The learned atoms fitted to the moments: their strengths, and whether anything is left unexplained.

Fits are made on whitened samples, where the matrix D of a certificate is twice the identity.
"""

import numpy as np
from scipy import linalg

from sosproofs.learning.recovery.caps import NotFound
from sosproofs.learning.recovery.resampling import ResampledMoments
from sosproofs.tensors.lifting import Array, from_matrices, lift, squared_norms, to_matrices, unit_rows

# A weight stands out when it is this many standard errors from zero.
STANDARD_ERRORS = 4.0
# No sampling error is taken to be less than this, on whitened samples.
MIN_ERROR = 1e-5
# What the atoms leave unexplained may be this multiple of the most that a half-sample's error is.
_EXPLAINED = 1.5
# Each combination of the learned atoms' lifts must lie this much in the cumulant's leading eigenspace.
_MIN_OVERLAP = 0.5
# Added to the covariance, relative to its trace, so that constant or repeated columns can be whitened.
_RIDGE = 1e-6
_DEPENDENT = 1e-6


def with_ridge(covariance: Array) -> Array:
    widened: Array = covariance + _RIDGE * np.trace(covariance) * np.eye(len(covariance))
    return widened


def separations(lifts: Array) -> Array:
    """The distance of each row from the span of the others."""
    distances: Array = squared_norms(np.linalg.pinv(lifts).T) ** -0.5
    return distances


def error_outside(lifts: Array, errors: Array) -> float:
    """The most that one of these symmetric errors carries a unit vector out of the rows' span."""
    outside = linalg.null_space(lifts).T @ errors
    return float(np.sqrt(np.linalg.eigvalsh(outside @ outside.swapaxes(1, 2)).max(initial=0)))


def _deviations(errors: Array) -> Array:
    deviations: Array = np.sqrt(np.mean(errors**2, axis=0))
    return deviations


def _split(flattening: Array, rank: int) -> tuple[Array, Array]:
    """The eigenvectors of the `rank` eigenvalues that are largest in size, and the others."""
    values, vectors = np.linalg.eigh(flattening)
    ordered = vectors[:, np.argsort(-np.abs(values))]
    return ordered[:, :rank], ordered[:, rank:]


class Fit:
    """Unit `atoms` and the moments. All but `raw` are whitened. Entry 0 of a stack is for all samples."""

    def __init__(self, moments: ResampledMoments, atoms: Array, variant: str) -> None:
        self.moments, self.atoms, self.variant = moments, atoms, variant
        whitener = np.linalg.inv(np.linalg.cholesky(with_ridge(moments.second[0])))
        self.raw = moments.flattenings(variant)
        self._change = from_matrices(whitener @ to_matrices(np.eye(self.raw.shape[1])) @ whitener.T)
        self.fourth = self.whitened(self.raw)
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
        self.strengths = self.weights(self.fourth[0])
        self.standard_errors = _deviations(self.weights(self.errors))
        self.stands_out = np.abs(self.strengths) > STANDARD_ERRORS * self.standard_errors

    def whitened(self, flattening: Array) -> Array:
        changed: Array = self._change.T @ flattening @ self._change
        return changed

    def weights(self, fourth: Array) -> Array:
        """The weight of each learned atom in a flattening, or in each of a stack."""
        weights: Array = np.sum(self.duals @ fourth * self.duals, axis=-1)
        return weights

    def combined(self, weights: Array) -> Array:
        """Σ weight·φ(atom)φ(atom)ᵀ."""
        return self.lifts.T @ (weights[..., None] * self.lifts)

    def require_present(self) -> None:
        """Refuse an atom that stands out in neither the fourth moments nor the second."""
        variances = self.second @ self.duals.T
        has_variance = variances[0] > STANDARD_ERRORS * _deviations(variances[1:] - variances[0])
        for index in np.flatnonzero(~(self.stands_out | has_variance)):
            raise NotFound(f"Learned atom {index} (counting from 0) does not stand out in the moments.")

    def require_explained(self) -> None:
        """Refuse a cumulant or covariance that shows more than the learned atoms, of either sign.

        The atoms may be inexact, so the cumulant's own leading eigenspace stands for their span.
        It cannot stand for those that sampling error drowns, which are taken as they are.
        """
        count, noise = len(self.lifts), error_outside(self.lifts, self.errors)
        lengths = np.sqrt(squared_norms(self.lifts))
        faint = ~self.stands_out | (np.abs(self.strengths) * separations(self.lifts) * lengths < noise)
        fourth, rank = self.fourth - self.combined(faint * self.weights(self.fourth)), count - faint.sum()
        leading, rest = _split(fourth[0], rank)
        sizes = np.abs(np.linalg.eigvalsh(rest.T @ np.r_[fourth[:1], fourth[1:] - fourth[0]] @ rest))
        if sizes[0].max(initial=0) > _EXPLAINED * (sizes[1:].max(initial=0) + MIN_ERROR):
            raise NotFound(
                f"The fourth cumulant holds more than {count} atoms and sampling error explain. An atom is "
                "missing, or the codes are not independent."
            )
        if (
            not rank
            or np.cos(linalg.subspace_angles(leading, self.lifts[~faint].T).max()) ** 2 < _MIN_OVERLAP
        ):
            raise NotFound(
                "The learned atoms do not span the fourth cumulant. One of them is wrong, or lost in noise."
            )

        # An atom of small amplitude shows in the second moments long before it does in the fourth.
        others = unit_rows(np.vstack([self.lifts[faint], self.white_noise])).T
        spans = [linalg.orth(np.c_[_split(flattening, rank)[0], others]) for flattening in fourth]
        residuals = np.array([second - span @ (second @ span) for second, span in zip(self.second, spans)])
        noise = np.linalg.norm(residuals[1:] - residuals[0], axis=1).max() + MIN_ERROR
        if np.linalg.norm(residuals[0]) > _EXPLAINED * noise:
            raise NotFound(
                f"The covariance holds more than {count} atoms and white noise explain. A weak atom is "
                "missing, the noise is not white, or the rows depend on one another, as slow signals do."
            )
