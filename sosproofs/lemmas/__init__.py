"""The lemmas behind sum-of-squares dictionary learning, as checked proofs built without a solver.

`A` is n×m, and its columns give the directions of the unit atoms a_i. `F_k` is `Σ ⟨a_i,u⟩^k`.
Each call proves its lemma at the parameters given. `None` for a size, or for A, means every size.
"""

from sosproofs.lemmas.codes import Niceness, code_moments, niceness, standard_moments
from sosproofs.lemmas.concentration import correlation
from sosproofs.lemmas.dictionary import UnknownDictionary, sigma_dictionary
from sosproofs.lemmas.elementary import am_gm, cauchy_schwarz, monomial, power_monotonicity
from sosproofs.lemmas.hoelder import holder
from sosproofs.lemmas.lemma import Lemma
from sosproofs.lemmas.moments import Bounds, moment_bounds
from sosproofs.lemmas.sampling import empirical_bounds, sampling_error

__all__ = [
    "Bounds",
    "Lemma",
    "Niceness",
    "UnknownDictionary",
    "am_gm",
    "cauchy_schwarz",
    "code_moments",
    "correlation",
    "empirical_bounds",
    "holder",
    "moment_bounds",
    "monomial",
    "niceness",
    "power_monotonicity",
    "sampling_error",
    "sigma_dictionary",
    "standard_moments",
]
