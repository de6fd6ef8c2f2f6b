"""Independent sources in Gaussian noise, fitted to the Hessians by least squares and counted by χ²."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from sosproofs.learning.diagnostics import NEARLY_PAYS
from sosproofs.learning.moments.characteristic import FOLDS, Hessians
from sosproofs.learning.refinement import shaken
from sosproofs.tensors.lifting import Array, identifiable_rank, lift, squared_norms, to_matrices, unit_rows

_FIT_OPTIONS = {"maxiter": 100, "ftol": 1e-5, "maxcor": 20}
# Directions of each kind that are tried as a further atom.
_TRIALS = 400
_MAX_ADDED = 8
# Standard errors by which χ² may exceed its mean.
_CHANCE = 4.0


@dataclass(frozen=True, eq=False)
class Span:
    """Unit `atoms`, whose lifts should span the Hessians."""

    hessians: Hessians
    atoms: Array

    def __len__(self) -> int:
        return len(self.atoms)

    @cached_property
    def _complement(self) -> Array:
        """Orthonormal columns that span what the atoms' lifts do not."""
        return np.linalg.qr((lift(self.atoms) @ self.hessians.metric).T, "complete").Q[:, len(self) :]

    @cached_property
    def _residuals(self) -> Array:
        return self.hessians.values @ self._complement

    @property
    def misfit(self) -> float:
        """χ²."""
        return float(np.sum(self._residuals**2))

    @cached_property
    def excess(self) -> float:
        """The misfit that sampling cannot account for. It is negative if the model holds."""
        errors = (self.hessians.deviations @ self._complement).reshape(FOLDS, -1)
        products = errors @ errors.T
        mean = np.trace(products) - (self.atoms.size - len(self))
        return float(self.misfit - mean - _CHANCE * 2 * np.linalg.norm(np.triu(products, 1)))

    @property
    def price(self) -> float:
        """The misfit that an atom must remove. One that is fitted to noise seldom removes so much."""
        return (math.sqrt(len(self.hessians.values)) + 2 * math.sqrt(self.atoms.shape[1])) ** 2

    def fitted(self) -> "Span":
        """At the nearest minimum of the misfit."""
        values, _, metric = self.hessians

        def misfit(flat: Array) -> tuple[float, Array]:
            atoms = flat.reshape(self.atoms.shape)
            lifts = lift(atoms) @ metric
            gram = lifts @ lifts.T
            weights = np.linalg.solve(gram + 1e-10 * np.diag(gram.diagonal()), lifts @ values.T)
            residuals = values - weights.T @ lifts
            slopes = to_matrices(weights @ residuals @ metric.T)
            return float(np.vdot(residuals, residuals)), -4 * (slopes @ atoms[:, :, None]).ravel()

        best = minimize(misfit, self.atoms.ravel(), jac=True, method="L-BFGS-B", options=_FIT_OPTIONS)
        return replace(self, atoms=unit_rows(best.x.reshape(self.atoms.shape)))

    def _with_best_of(self, trials: Array) -> "Span":
        novelties = unit_rows(lift(trials) @ self.hessians.metric @ self._complement)
        best = trials[squared_norms(novelties @ self._residuals.T).argmax()]
        return replace(self, atoms=np.vstack([self.atoms, best])).fitted()

    def _grown(self, rng: np.random.Generator) -> "Span":
        """With the further atom that helps most: one in any direction, or beside an atom that may be two."""
        near = shaken(self.atoms[rng.integers(len(self), size=_TRIALS)], rng)
        anywhere = unit_rows(rng.standard_normal(near.shape))
        return min(map(self._with_best_of, (near, anywhere)), key=lambda span: span.misfit)

    def _shrunk(self) -> "Span":
        fewer = [replace(self, atoms=np.delete(self.atoms, atom, axis=0)) for atom in range(len(self))]
        return min(fewer, key=lambda span: span.misfit).fitted()

    def pruned(self, fewest: int) -> "Span":
        """Without the atoms that do not pay their price, down to the `fewest`."""
        span = self
        while len(span) > fewest and (shrunk := span._shrunk()).misfit - span.misfit < span.price:
            span = shrunk
        return span

    def completed(self, rng: np.random.Generator) -> tuple["Span", bool]:
        """With every further atom that pays its price, and whether no other comes near to paying.

        Those that cease to pay are dropped, down to the first count. There may be one too many to identify.
        """
        span, size, gain = self, self.atoms.shape[1], 0.0
        most = min(len(self) + _MAX_ADDED, identifiable_rank(size) + (size > 2))
        while len(span) < most:
            grown = span._grown(rng)
            # Later atoms gain less, so at this pace the rest could not make the model hold.
            if (gain := span.misfit - grown.misfit) < max(span.price, span.excess / (most - len(span) + 1)):
                break
            span = grown
        pruned = span.pruned(len(self))
        if len(pruned) < len(span):
            gain = pruned.misfit - span.misfit
        return pruned, gain < NEARLY_PAYS * span.price

    def errors(self, colorer: Array) -> Array:
        """To first order, each atom's expected 1 − Cor in the coordinates `atoms @ colorer`."""
        count, size = self.atoms.shape
        values, deviations, metric = self.hessians
        basis, triangle = np.linalg.qr((lift(self.atoms) @ metric).T)
        duals, inside = np.linalg.pinv(triangle), values @ basis
        # Noise adds a unit for each row to every level, and would make a source that is absent seem firm.
        levels, axes = np.linalg.eigh(inside.T @ inside)
        signal = duals @ axes * np.sqrt(np.maximum(levels - len(values), math.sqrt(len(values))))
        tangents = 2 * np.tensordot(self.atoms, to_matrices((metric @ self._complement).T), (1, 2))
        flat = tangents.swapaxes(1, 2).reshape(count * size, -1)
        curvature = flat @ flat.T * np.kron(signal @ signal.T, np.ones((size, size)))
        # An atom's length is free.
        curvature += curvature.diagonal().mean() * block_diag(*to_matrices(lift(self.atoms)))
        slopes = np.einsum("fjc,jca->jaf", duals @ inside.T @ deviations @ self._complement, tangents)
        moves = np.linalg.lstsq(curvature, slopes.reshape(count * size, -1))[0].reshape(slopes.shape)
        images, shifts = self.atoms @ colorer, moves.swapaxes(1, 2) @ colorer
        across = np.sum(shifts**2, axis=(1, 2)) - np.sum(
            (shifts @ unit_rows(images)[:, :, None]) ** 2, axis=(1, 2)
        )
        errors: Array = across / (across + squared_norms(images))
        return errors
