"""Dictionary learning. The estimators load from their own modules, since they need scikit-learn.

To follow a fit, start at `estimator`, and then read `fitting`, which chooses the route. Atoms are
proposed by `moments`, with `sos` for relaxations, and judged in `likelihood`; many features go to
`alternation` instead. Every route ends in a `refinement.Estimate`, which `diagnostics` turns into a warning.
"""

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
