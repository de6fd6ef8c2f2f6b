"""Dictionary learning. The estimators load from their own modules, since they need scikit-learn."""

from sosproofs.learning.diagnostics import RecoveryWarning
from sosproofs.learning.metrics import closeness, correlation, match_atoms, matched_correlations
from sosproofs.learning.planted import Planted, make_codes, make_dictionary, make_planted

__all__ = [
    "Planted",
    "RecoveryWarning",
    "closeness",
    "correlation",
    "make_codes",
    "make_dictionary",
    "make_planted",
    "match_atoms",
    "matched_correlations",
]
