"""What the estimators that learn a dictionary from moments have in common."""

from abc import ABCMeta, abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sosproofs.learning.conventions import Learner, precision
from sosproofs.learning.diagnostics import diagnose
from sosproofs.learning.fitting import Fitting
from sosproofs.learning.moments.cumulant import WhitenedCumulant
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
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Samples, checked_table, progress_bar
from sosproofs.tensors.blocks import as_block, is_dask, require_finite, sum_blocks
from sosproofs.tensors.lifting import Array
from sosproofs.tensors.subspace import find_components


class MomentDictionaryLearning(Learner, metaclass=ABCMeta):
    """Validation, the count, refinement, diagnostics and sparse coding, around a subclass's search.

    A subclass supplies `__init__` and `_search`, and adds its own options to
    `_options`. Of the options below, it stores those that it offers; the rest
    keep these defaults. It may also override `_check_options`, `_estimate`, `_refines` and `_review`.
    """

    n_components: int | None = None
    refine: bool | None = False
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
    def _search(self, cumulant: WhitenedCumulant, samples: Samples, rng: np.random.Generator) -> Array:
        """At most `cumulant.n_components` unit rows, in the coordinates of `cumulant`."""

    def _estimate(self, fitting: Fitting) -> Estimate:
        """Settle the count and the shrinkage by a quick search, and then take the atoms from `_search`."""
        moments, decision = fitting.moments, fitting.decision
        decided = decision.estimate(lambda cumulant: find_components(cumulant.subspace, fitting.rng))
        cumulant = moments.cumulant_for(decided)
        directions = self._search(cumulant, fitting.samples, fitting.rng)
        estimate = moments.unrefined(decided, cumulant, directions)
        if len(directions) and self._refines(estimate):
            refined = decision.selected(moments.proposal(cumulant, directions), len(directions), None)
            return replace(refined, shown=decided.shown)
        return estimate

    def _refines(self, unrefined: Estimate) -> bool:
        return bool(self.refine)

    def _review(self, estimate: Estimate) -> Estimate:
        """The last word on the finished atoms: return those to keep."""
        return estimate

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn atoms from the rows of `X`: an array, a DataFrame, a memory-mapped array or a Dask array."""
        require_allowed(self, self._options)
        samples = Samples(checked_table(self, X, reset=True), self.verbose)
        self._check_options(samples)
        self.warnings_ = []
        with progress_bar("Refining", None, "rounds", self.verbose) as bar:
            fitting = Fitting(samples, self.n_components, self._generator(), bar.update)
            found = self._estimate(fitting).arranged()
        estimate = self._review(found)
        # Atoms that the review turned down are its own to report.
        shown = estimate.shown and estimate.shown - (len(found.atoms) - len(estimate.atoms))
        reviewed = replace(estimate, shown=shown)
        if doubt := diagnose(
            reviewed, fitting.samples.n_samples, samples.n_features, fitting.decision.dimension
        ):
            self.warnings_.append(doubt)

        self.components_ = estimate.atoms.astype(precision(samples.table))
        self.n_components_ = len(estimate.atoms)
        self.offset_ = estimate.offset
        self.errors_ = estimate.errors
        self.quality_, self.spectrum_ = fitting.moments.agreement(estimate)
        self.refined_ = estimate.refined
        self._coder = estimate.coder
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
