"""Seeding, warnings and precision, as every estimator of the package has them."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state

from sosproofs.learning.diagnostics import RecoveryWarning


def precision(samples: Any) -> type[np.floating[Any]]:
    """The type of the results for these samples: single precision is kept, and all else is double."""
    return np.float32 if samples.dtype == np.float32 else np.float64


class Learner(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A transformer with a `random_state`, which keeps its doubts about a fit in `warnings_`."""

    random_state: Any = None
    warnings_: list[str]

    def _generator(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.Generator):
            return self.random_state
        return np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))

    def _raise_warnings(self) -> None:
        """Raise each of `warnings_` at the user's call of `fit`, whose last step this is."""
        for message in self.warnings_:
            warnings.warn(message, RecoveryWarning, stacklevel=3)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
