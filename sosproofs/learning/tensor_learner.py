"""Dictionary learning by decomposing the fourth cumulant."""

from typing import Any, ClassVar

import numpy as np

from sosproofs.learning.estimator import MomentDictionaryLearning
from sosproofs.learning.fitting import Fitting
from sosproofs.learning.moments.cumulant import WhitenedCumulant
from sosproofs.learning.options import Allowed, one_of
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Samples, progress_bar
from sosproofs.tensors.lifting import MAX_DIMENSION, Array
from sosproofs.tensors.power import deflate_in_turn, grow_and_fit
from sosproofs.tensors.subspace import find_components


class TensorDictionaryLearning(MomentDictionaryLearning):
    """Learn a dictionary from fourth moments and held-out likelihood, with no penalty or sparsity to tune.

    Samples and atoms are rows: `X ≈ codes @ components_ + offset_`.

    Parameters
    ----------
    n_components : int or None
        The number of atoms, at most n(n−1)/2 for n > 2 features. None estimates it.
    method : {"subspace", "power"}
        The subspace power method, or tensor power iteration: with deflation for as many atoms
        as dimensions, and otherwise from SVD starts, followed by a joint fit.
    refine : bool
        Take the atoms of the likeliest model. Otherwise they are peaks of the moments.
    transform_n_nonzero_coefs : int or None
        The most atoms that `transform` gives a sample.
    transform_tolerance : float or None
        The squared length of residual at which `transform` stops. With neither this nor
        `transform_n_nonzero_coefs`, it stops at the noise level that `fit` found.
    verbose : bool or None
        Whether to show progress on standard error. None shows it for slow stages only.
    random_state : int, RandomState, Generator or None
        Seeds the starts of the search.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features)
        The atoms, as unit rows, strongest first.
    n_components_ : int
    offset_ : array of shape (n_features,)
        The sample whose code is zero.
    errors_ : array of shape (n_components_,)
        For each atom, an estimate of 1 − Cor with the atom that unlimited samples would give.
    quality_ : array of shape (n_components_,)
        How well each atom agrees with the fourth moments, from 0 to 1; where none were taken, 1 − errors_.
    spectrum_ : array
        The eigenvalues of the flattened cumulant, by decreasing size. Empty where none was taken.
    refined_ : bool
        False if the atoms are just peaks of the fourth moments.
    warnings_ : list of str
        The text of each `RecoveryWarning` that the fit raised.
    """

    _options: ClassVar[dict[str, Allowed]] = {
        **MomentDictionaryLearning._options,
        "method": one_of("subspace", "power"),
    }

    def __init__(
        self,
        n_components: int | None = None,
        method: str = "subspace",
        *,
        refine: bool = True,
        transform_n_nonzero_coefs: int | None = None,
        transform_tolerance: float | None = None,
        verbose: bool | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.refine = refine
        self.transform_n_nonzero_coefs = transform_n_nonzero_coefs
        self.transform_tolerance = transform_tolerance
        self.verbose = verbose
        self.random_state = random_state

    def _estimate(self, fitting: Fitting) -> Estimate:
        if self.refine or fitting.moments.dimension > MAX_DIMENSION:
            return fitting.best(lambda cumulant: self._search(cumulant, fitting.samples, fitting.rng))
        return super()._estimate(fitting)

    def _search(self, cumulant: WhitenedCumulant, samples: Samples, rng: np.random.Generator) -> Array:
        if self.method == "subspace":
            with progress_bar("Searching", cumulant.n_components, "atoms", self.verbose) as bar:
                return find_components(cumulant.subspace, rng, bar.update)
        search = deflate_in_turn if cumulant.n_components <= cumulant.dimension else grow_and_fit
        return search(cumulant.subspace, cumulant.n_components, rng).vectors
