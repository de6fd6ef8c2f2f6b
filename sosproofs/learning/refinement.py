"""What a fit ends with: the atoms, their coder, and the evidence on them.

Pickled estimators name `Coder` in this module, so it stays here, and a new field needs a default.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sosproofs.learning.pursuit import Floats, matching_pursuit
from sosproofs.tensors.lifting import Array, unit_rows

# Standard errors by which a code's third moment must exceed chance before it sets the atom's sign.
_SKEW_EVIDENCE = 3.0
# Standard errors that are taken off a correlation, and at which the sizes of codes are cut off.
_CHANCE = 3.0
_SHAKE = 0.25
_ROWS_FOR_MEDIANS = 1001
_ROWS_FOR_STRENGTHS = 5000


@dataclass(frozen=True, eq=False)
class Coder:
    """Sparse coding that stops once residual · metric has energy `tolerance`. The metric may be a scalar.

    A `dense` coder gives the shortest codes of least squares instead.
    """

    metric: Array | float
    tolerance: float
    dense: bool = False

    def encode(self, rows: Array, atoms: Array) -> Array:
        images = np.dot(atoms, self.metric)
        units = unit_rows(images)
        targets = np.dot(rows, self.metric)
        if self.dense:
            codes = targets @ np.linalg.pinv(units)
        else:
            codes = matching_pursuit(targets, units, len(atoms), self.tolerance)
        scaled: Array = codes / np.einsum("ij,ij->i", images, units)
        return scaled


def shaken(vectors: Floats, rng: np.random.Generator) -> Array:
    """A start for a refit, far enough from the rows that it comes back only if the samples lead there."""
    return unit_rows(unit_rows(vectors) + _SHAKE * unit_rows(rng.standard_normal(vectors.shape)))


def links(codes: Array) -> Array:
    """Each code's greatest correlation in size with another, less what chance would give."""
    sizes = np.abs(codes - np.median(codes[:_ROWS_FOR_MEDIANS], axis=0))
    sizes = np.minimum(sizes, _CHANCE * sizes.std(axis=0))
    columns = unit_rows((sizes - sizes.mean(axis=0)).T).astype(np.float32)
    correlations, squares = columns @ columns.T, columns**2
    np.fill_diagonal(correlations, 0)
    # Rare codes meet by chance with a large effect, so each pair has a standard error of its own.
    greatest: Array = np.max(correlations - _CHANCE * np.sqrt(squares @ squares.T), axis=1, initial=0.0)
    return greatest.astype(float)


def sparse_links(codes: Array) -> Array:
    """The same, or a correlation of the values that exclusion does not explain, if that is greater.

    The mean product of two codes is that of their means if they are independent, and 0 if they exclude each
    other. Anything outside that range is the mark of an atom that is a mixture of true ones.
    """
    scaled = codes / (codes.std(axis=0) + 1e-300)
    means, products = scaled.mean(axis=0), scaled.T @ scaled / len(codes)
    independent, squares = np.outer(means, means), scaled**2
    beyond = np.abs(products - np.clip(products, np.minimum(independent, 0), np.maximum(independent, 0)))
    np.fill_diagonal(beyond, 0)
    chance = _CHANCE * np.sqrt(np.maximum(squares.T @ squares / len(codes) - products**2, 0) / len(codes))
    greatest: Array = np.maximum(links(codes), np.max(beyond - chance, axis=1))
    return greatest


def skews(codes: Array) -> Array:
    """Each code's third moment in standard errors, with every sample given the same weight."""
    cubes = unit_rows(codes)
    cubes *= cubes * cubes
    skew: Array = cubes.sum(axis=0) / np.maximum(np.linalg.norm(cubes, axis=0), 1e-300)
    return skew


@dataclass(frozen=True, eq=False)
class Estimate:
    """Unit atoms and an offset in the user's coordinates, with what is known for and against them.

    Each atom has an error in 1 − Cor, a strength (its code's variance, in any one unit), and the link
    and the skew of its code. `unexplained` is the share of the variance left as noise, `gaussian` the
    number of sources that look Gaussian, and `shown` the number of atoms that the samples show, if any.
    Atoms that are not `refined` are peaks of the moments, and are `improvable` if refined ones are reliable.
    Sources that were fitted as independent are `dependent` if a test shows otherwise. `surplus` is the
    number of atoms that paid their price, but were cut to meet a given count. Atoms `of_steps` were fitted
    to the differences of neighbouring rows.
    """

    atoms: Array
    offset: Array
    coder: Coder
    errors: Array
    strengths: Array
    links: Array
    skews: Array
    unexplained: float
    gaussian: int
    shown: int | None
    refined: bool = True
    improvable: bool = False
    dependent: bool = False
    surplus: int = 0
    of_steps: bool = False

    @classmethod
    def unchecked(cls, atoms: Array, offset: Array, metric: Array) -> "Estimate":
        """Atoms of which nothing is known."""
        zeros = np.zeros(len(atoms))
        return cls(atoms, offset, Coder(metric, 0.0), zeros + 1, zeros, zeros, zeros, 1.0, 0, None, False)

    def only(self, kept: NDArray[np.intp]) -> "Estimate":
        fields = ("atoms", "errors", "strengths", "links", "skews")
        return replace(self, **{name: getattr(self, name)[kept] for name in fields})

    def on(self, rows: Array, offset: Array, unexplained: float) -> "Estimate":
        """These atoms as a dictionary of other samples, with the strengths and skews that `rows` show."""
        codes = self.coder.encode(rows[:_ROWS_FOR_STRENGTHS] - offset, self.atoms)
        strengths = np.mean((codes / np.abs(codes).max()) ** 2, axis=0)
        return replace(self, offset=offset, strengths=strengths, skews=skews(codes), unexplained=unexplained)

    def arranged(self) -> "Estimate":
        """Strongest first, and signed so that skewed codes lean positive; otherwise, the largest entry."""
        largest = self.atoms[np.arange(len(self.atoms)), np.abs(self.atoms).argmax(axis=1)]
        signs = np.where(np.where(np.abs(self.skews) > _SKEW_EVIDENCE, self.skews, largest) < 0, -1, 1)
        signed = replace(self, atoms=self.atoms * signs[:, None], skews=self.skews * signs)
        return signed.only(np.argsort(-self.strengths, kind="stable"))
