"""What the estimators that learn a dictionary from moments have in common."""

from abc import ABCMeta, abstractmethod
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sosproofs.learning.conventions import Learner, precision
from sosproofs.learning.diagnostics import diagnose, fits_well
from sosproofs.learning.moments.cumulant import WhitenedCumulant, whitened_cumulant
from sosproofs.learning.moments.rank import estimate_count
from sosproofs.learning.options import (
    BOOLEAN,
    NONE,
    NONNEGATIVE,
    SEED,
    Allowed,
    integer_from,
    require_allowed,
)
from sosproofs.learning.pursuit import matching_pursuit
from sosproofs.learning.refinement import MAX_ROUNDS, SparseModel, sparse_model
from sosproofs.learning.samples import Samples, checked_table, progress_bar
from sosproofs.tensors.blocks import as_block, is_dask, require_finite, sum_blocks
from sosproofs.tensors.lifting import Array, unit_rows

# Enough samples to see on which side of zero each atom's codes lie.
_ORIENTING_ROWS = 2000
_UNCOUNTED = "The moments show no clear number of atoms, so there is one for each dimension."


def _oriented(model: SparseModel, front: WhitenedCumulant, samples: Samples) -> Array:
    """Atoms signed so that skewed codes lean positive; otherwise, so that the largest entry is."""
    atoms = model.atoms
    if front.standardization.pairings:
        codes = unit_rows(model.coder.encode(samples.pilot[:_ORIENTING_ROWS] - model.offset, atoms))
        lean = np.sum(codes**3, axis=0)
    else:
        lean = atoms[np.arange(len(atoms)), np.abs(atoms).argmax(axis=1)]
    return np.where(lean[:, None] < 0, -atoms, atoms)


class MomentDictionaryLearning(Learner, metaclass=ABCMeta):
    """Validation, the front end, refinement, diagnostics and sparse coding, around a subclass's search.

    A subclass supplies `__init__` and `_search`, and adds its own options to
    `_options`. Of the options below, it stores those that it offers; the rest
    keep these defaults. It may also override `_check_options` and `_review`.
    """

    n_components: int | None = None
    refine: bool = False
    transform_n_nonzero_coefs: int | None = None
    transform_tolerance: float | None = None
    verbose: bool | None = None

    _options: ClassVar[dict[str, Allowed]] = {
        "n_components": integer_from(1) | NONE,
        "refine": BOOLEAN,
        "transform_n_nonzero_coefs": integer_from(1) | NONE,
        "transform_tolerance": NONNEGATIVE | NONE,
        "verbose": BOOLEAN | integer_from(0) | NONE,
        "random_state": SEED,
    }

    def _check_options(self, samples: Samples) -> None:
        """Refuse options or sizes that the search cannot handle, before any sample is read."""

    @abstractmethod
    def _search(self, front: WhitenedCumulant, samples: Samples, rng: np.random.Generator) -> Array:
        """At most `front.n_components` unit rows, in the coordinates of `front.standardized`."""

    def _review(self, atoms: Array, front: WhitenedCumulant, samples: Samples) -> Array:
        """The last word on the finished atoms, in the user's coordinates: return those to keep, in order."""
        return atoms

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn atoms from the rows of `X`: an array, a DataFrame, a memory-mapped array or a Dask array."""
        require_allowed(self, self._options)
        samples = Samples(checked_table(self, X, reset=True), self.verbose)
        self._check_options(samples)
        self.warnings_ = []
        count = self.n_components or estimate_count(samples)
        front = whitened_cumulant(samples, count)
        directions = self._search(front, samples, self._generator())
        peaks = front.subspace.closeness(directions)
        with progress_bar("Refining", MAX_ROUNDS, "rounds", self.verbose if self.refine else False) as bar:
            model = sparse_model(
                front.to_atoms(directions),
                samples.pilot,
                front.standardization,
                refine=self.refine,
                moments_trusted=fits_well(peaks),
                advance=bar.update,
            )
        doubt = diagnose(front, samples, peaks, refined=model.refined, recount=self.n_components is not None)
        if doubt:
            self.warnings_.append(doubt if count else f"{_UNCOUNTED} {doubt}")
        atoms = self._review(_oriented(model, front, samples), front, samples)

        self.components_ = atoms.astype(precision(samples.table))
        self.n_components_ = len(atoms)
        self.offset_ = model.offset
        self.quality_ = np.minimum(front.subspace.closeness(front.to_directions(atoms)), 1.0)
        self.spectrum_ = front.spectrum
        self.refined_ = model.refined
        self._coder = model.coder
        self._raise_warnings()
        return self

    def transform(self, X: Any) -> Any:
        """Sparse codes of the rows of `X`, by greedy pursuit. A Dask array gives a lazy Dask array.

        Unless told when to stop, it stops at the noise level that `fit` found.
        """
        check_is_fitted(self, "components_")
        table = checked_table(self, X, reset=False)
        if not is_dask(table):
            return np.vstack(
                sum_blocks(lambda block, first_row: [self._encode(block, first_row)], table)
            ).astype(precision(table), copy=False)

        # The codes are computed later, by which time this model may have been refitted.
        fitted = copy(self)

        def encode_chunk(chunk: Any, block_info: Any) -> Any:
            first_row = block_info[0]["array-location"][0][0]
            return fitted._encode(as_block(chunk), first_row).astype(precision(chunk))

        table = table.rechunk({1: -1})
        empty = np.empty((0, 0), precision(table))
        return table.map_blocks(encode_chunk, chunks=(table.chunks[0], (self.n_components_,)), meta=empty)

    def _encode(self, block: Array, first_row: int) -> Array:
        require_finite(block, first_row)
        rows, atoms = block - self.offset_, self.components_.astype(float)
        if not (len(rows) and len(atoms)):
            return np.zeros((len(rows), len(atoms)))
        if self.transform_n_nonzero_coefs is None and self.transform_tolerance is None:
            return self._coder.encode(rows, atoms)
        limit = self.transform_n_nonzero_coefs or len(atoms)
        return matching_pursuit(rows, atoms, limit, self.transform_tolerance or 0.0)

    def inverse_transform(self, X: Any) -> Any:
        """The samples that the codes `X` stand for."""
        check_is_fitted(self, "components_")
        codes = check_array(X, dtype=[np.float64, np.float32])
        if codes.shape[1] != self.n_components_:
            raise ValueError(f"Expected codes with {self.n_components_} columns, got {codes.shape[1]}.")
        return (codes @ self.components_ + self.offset_).astype(codes.dtype)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_
