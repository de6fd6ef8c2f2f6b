"""What the estimators that learn a dictionary from moments have in common."""

import warnings
from abc import ABCMeta, abstractmethod
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_array, check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.validation import check_is_fitted

from sosproofs.learning.diagnostics import RecoveryWarning
from sosproofs.learning.front_end import FrontEnd, build_front_end
from sosproofs.learning.pursuit import matching_pursuit
from sosproofs.learning.samples import Samples, checked_table
from sosproofs.tensors.blocks import require_finite
from sosproofs.tensors.lifting import Array


class MomentDictionaryLearning(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta
):
    """Validation, the front end, refinement, diagnostics and sparse coding, around a subclass's search.

    A subclass supplies `__init__` and `_search`, and adds its own options to
    `_parameter_constraints`. Of the options below, it stores those that it offers; the rest
    keep these defaults. It may also override `_check_options` and `_review`.
    """

    n_components: int | None = None
    refine: bool = False
    transform_n_nonzero_coefs: int | None = None
    verbose: bool | None = None
    random_state: Any = None

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "n_components": [Interval(Integral, 1, None, closed="left"), None],
        "refine": ["boolean"],
        "transform_n_nonzero_coefs": [Interval(Integral, 1, None, closed="left"), None],
        "verbose": ["verbose", None],
        "random_state": ["random_state", np.random.Generator],
    }

    def _check_options(self, samples: Samples) -> None:
        """Refuse options or sizes that the search cannot handle, before any sample is read."""

    @abstractmethod
    def _search(self, front: FrontEnd, samples: Samples, rng: np.random.Generator) -> Array:
        """At most `front.n_components` unit rows, in the coordinates of `front.standardized`."""

    def _review(self, atoms: Array, front: FrontEnd, samples: Samples) -> Array:
        """The last word on the finished atoms, in the user's coordinates: return those to keep, in order."""
        return atoms

    def _warn(self, message: str) -> None:
        """Tell the user of a doubt about the fit, and keep it in `warnings_`."""
        self.warnings_.append(message)
        warnings.warn(message, RecoveryWarning, stacklevel=3)

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.Generator):
            return self.random_state
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn atoms from the rows of `X`: an array, a DataFrame, a memory-mapped array or a Dask array."""
        self._validate_params()
        samples = Samples(checked_table(self, X, reset=True), self.verbose)
        self._check_options(samples)
        self.warnings_: list[str] = []
        front = build_front_end(samples, self.n_components)
        atoms = front.to_atoms(self._search(front, samples, self._generator()))
        atoms = self._review(atoms, front, samples)
        self.components_ = atoms.astype(np.float32 if samples.table.dtype == np.float32 else float)
        self.n_components_ = len(atoms)
        self.quality_ = front.subspace.closeness(front.to_directions(atoms))
        self.offset_ = front.standardization.center
        return self

    def transform(self, X: Any) -> Any:
        """Sparse codes of the rows of `X`."""
        check_is_fitted(self, "components_")
        table = checked_table(self, X, reset=False)
        rows = np.asarray(table, dtype=float)
        require_finite(rows)
        steps = self.transform_n_nonzero_coefs or self.n_components_
        codes = matching_pursuit(rows - self.offset_, self.components_.astype(float), steps)
        return codes.astype(np.float32 if table.dtype == np.float32 else float)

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
