"""Convolutional dictionary learning from cumulants."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sosproofs.learning.conventions import Learner, precision
from sosproofs.learning.convolution import input as given
from sosproofs.learning.convolution.diagnostics import doubts
from sosproofs.learning.options import (
    BOOLEAN,
    NONE,
    POSITIVE,
    SEED,
    Allowed,
    integer_from,
    one_of,
    require_allowed,
)
from sosproofs.tensors.convolution import activations
from sosproofs.tensors.convolution.als import alternate
from sosproofs.tensors.convolution.least_squares import rescaled, search
from sosproofs.tensors.convolution.orders import cumulant_fits
from sosproofs.tensors.convolution.refinement import polished
from sosproofs.tensors.convolution.shifts import unit
from sosproofs.tensors.convolution.signals import Signals, circular_signals, recorded_signals

SOLVERS = {"bispectrum": search, "als": alternate}


class ConvolutionalDictionaryLearning(Learner):
    """Learn the filters f_l in x = Σ_l f_l * w_l + noise, where the activations w_l are independent.

    Filters are found up to order, shift, scale and sign. Skewed activations fix the sign, since their skew
    is made positive.

    Parameters
    ----------
    n_components : int
        The number of filters.
    filter_length : int or None
        With a length, the data is one recording (1-D), or several as rows or as a list. With None, the
        rows of the data are circular signals, and the filters are as long as they are.
    method : {"bispectrum", "als"}
        How the third cumulant is fitted: by weighted least squares with restarts, or by Huang and
        Anandkumar's alternating updates. The fourth is always fitted in the first way.
    order : {None, 3, 4}
        The order of the cumulant. None tries the fourth whenever the third leaves a filter in doubt.
    polish : bool
        Whether to refine the filters by sparse coding. The result is kept only if it helps.
    transform_alpha : float or None
        The sparsity penalty in `transform`, in the units of the signal. None sets it from the noise.
    positive_code : bool
        Whether `transform` keeps the activations nonnegative.
    random_state : int, RandomState, Generator or None
        Seeds the starting points.

    Attributes
    ----------
    components_ : array of shape (n_components, taps)
        The filters as unit rows, strongest first.
    residual_ : float
        The share of the whitened cumulant, by length, that the filters leave unexplained.
    order_ : int
        The order of that cumulant.
    polished_ : bool
        Whether the polish was kept.
    offset_ : float
        The level of the signal between events.
    transform_alpha_ : float
        The penalty that suits the noise, which `transform` uses by default.
    warnings_ : list of str
        The doubts that `fit` raised as `RecoveryWarning`.
    """

    _options: ClassVar[dict[str, Allowed]] = {
        "n_components": integer_from(1),
        "filter_length": integer_from(2) | NONE,
        "method": one_of(*SOLVERS),
        "order": one_of(3, 4) | NONE,
        "polish": BOOLEAN,
        "transform_alpha": POSITIVE | NONE,
        "positive_code": BOOLEAN,
        "random_state": SEED,
    }

    def __init__(
        self,
        n_components: int,
        filter_length: int | None = None,
        *,
        method: str = "bispectrum",
        order: int | None = None,
        polish: bool = True,
        transform_alpha: float | None = None,
        positive_code: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.filter_length = filter_length
        self.method = method
        self.order = order
        self.polish = polish
        self.transform_alpha = transform_alpha
        self.positive_code = positive_code
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the filters. Memory-mapped data is read a piece at a time."""
        require_allowed(self, self._options)
        signals = self._training_signals(X)
        given.require_learnable(signals, int(self.n_components), self.order)
        rng = self._generator()
        fit, *rivals = cumulant_fits(signals, int(self.n_components), self.order, SOLVERS[self.method], rng)
        better = polished(signals, fit, rivals, rng) if self.polish else None
        final = fit if better is None else rescaled(fit.target, better)
        filters = unit(fit.filters if better is None else better)[np.argsort(-np.diag(final.gram))]

        baseline, penalty = activations.calibrate(signals, filters, positive=self.positive_code)
        self.components_ = filters.astype(precision(signals.rows[0]))
        self.residual_ = final.residual
        self.order_ = fit.target.order
        self.polished_ = better is not None
        self.offset_ = float(signals.means.mean()) + baseline * signals.scale
        self.transform_alpha_ = penalty * signals.scale
        self._circular, self._scale = signals.circular, signals.scale
        # Recordings that had baselines of their own are expected to have them in `transform` too.
        self._below_mean = baseline * signals.scale if np.ptp(signals.means) else None
        self.warnings_ = list(doubts(signals, fit, final.residual))
        self._raise_warnings()
        return self

    def _training_signals(self, X: Any) -> Signals:
        if self.filter_length is not None:
            parts = given.recordings(X, self.filter_length)
            given.require_variation(parts)
            return recorded_signals(parts, int(self.filter_length))
        matrix = given.circular_matrix(self, X, reset=True)
        if matrix.shape[1] == 1:
            raise ValueError("Got a single column (n_features=1). Give filter_length if it is a recording.")
        given.require_variation(matrix)
        return circular_signals(matrix)

    def transform(self, X: Any) -> Any:
        """Sparse activations.

        A circular signal of length n gives a row of n_components · n, one filter after another. A recording
        of length T gives shape (n_components, T + filter_length − 1), where column t holds the events that
        end at sample t. Several recordings give a stack of those, or a list if they came as one.
        """
        check_is_fitted(self, "components_")
        filters = self.components_.astype(float)
        count, taps = filters.shape
        penalty = (self.transform_alpha or self.transform_alpha_) / self._scale
        if self._circular:
            matrix = given.circular_matrix(self, X, reset=False)
            signals = Signals(matrix, taps, True, np.broadcast_to(self.offset_, len(matrix)), self._scale)
            out = np.empty((len(matrix), count, taps), precision(matrix))
            activations.encode_circular(signals, filters, penalty, out, positive=self.positive_code)
            return out.reshape(len(matrix), -1)
        parts = given.recordings(X, taps)
        signals = Signals(parts, taps, False, np.full(len(parts), self.offset_), self._scale)
        if self._below_mean is not None:
            means = np.array([part.mean(dtype=float) for part in parts])
            signals = replace(signals, means=means + self._below_mean)
        codes = [np.empty((count, len(part) + taps - 1), precision(part)) for part in parts]
        for row, code in enumerate(codes):
            activations.encode_recording(signals, row, filters, penalty, code, positive=self.positive_code)
        if given.is_one_recording(X):
            return codes[0]
        return np.stack(codes) if getattr(X, "ndim", 1) == 2 else codes

    def inverse_transform(self, X: Any) -> Any:
        """The signals that the activations `X` stand for, at the level `offset_`."""
        check_is_fitted(self, "components_")
        filters = self.components_.astype(float)
        count, taps = filters.shape
        if not self._circular and isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 2:
            return [self.inverse_transform(np.asarray(code)) for code in X]
        codes = check_array(X, dtype=[np.float64, np.float32], allow_nd=True)
        if self._circular:
            if codes.shape[1:] not in ((count * taps,), (count, taps)):
                raise ValueError(
                    f"Expected activations with {count * taps} columns, got shape {codes.shape}."
                )
            signals = activations.decode_circular(codes.reshape(-1, count, taps), filters)
        elif codes.ndim > 3 or codes.shape[-2] != count or codes.shape[-1] < taps:
            raise ValueError(
                f"Expected activations of shape ({count}, samples + {taps - 1}), got shape {codes.shape}."
            )
        elif codes.ndim == 3:
            signals = np.stack([activations.decode_recording(code, filters) for code in codes])
        else:
            signals = activations.decode_recording(codes, filters)
        return (signals + self.offset_).astype(codes.dtype)

    @property
    def _n_features_out(self) -> int:
        return int(self.components_.size)
