"""Convolutional dictionary learning from cumulants.

1. Cut out windows whose range or steepest step is far larger than elsewhere.
2. Fit the third cumulant by weighted least squares, and restart one filter at a time while that helps.
3. If a filter is in doubt, or there are many, try the fourth cumulant. Symmetric activations need it.
4. Refine the filters by sparse coding on an excerpt. If that is unclear, also start from clusters of events.
5. If what remains is loud and predictable, whiten the signal and repeat.
"""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sosproofs.learning.conventions import Learner, precision
from sosproofs.learning.convolution import input as given
from sosproofs.learning.convolution.diagnostics import baseline_step, doubts, isolated_events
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
from sosproofs.tensors.convolution.artefacts import find_artefacts, find_step, without
from sosproofs.tensors.convolution.least_squares import Fit, rescaled, search
from sosproofs.tensors.convolution.noise import WHITE
from sosproofs.tensors.convolution.orders import cumulant_fits
from sosproofs.tensors.convolution.refinement import Polish, polished, sampling_errors
from sosproofs.tensors.convolution.shifts import Array, unit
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
    artefacts_ : array of shape (n_artefacts, 3)
        The signal, first sample and end of each stretch that dwarfed all the rest, and was left out.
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
        dtype = precision(signals.rows[0])
        artefacts, step = find_artefacts(signals), find_step(signals)
        rest = without(signals, artefacts) if len(artefacts) else signals
        signals, rng = rest or signals, self._generator()
        fit, errors, polish = self._learned(signals, rng)
        coloured = activations.with_noise_of(signals, (polish or fit).filters)
        if len(coloured.whitening) > 1:
            signals = coloured
            fit, errors, polish = self._learned(signals, rng)
            coloured = activations.with_noise_of(signals, (polish or fit).filters)
        final = rescaled(fit.target, polish.filters) if polish else fit
        filters = unit((polish or fit).filters)[np.argsort(-np.diag(final.gram))]

        baseline, encoder = activations.calibrate(coloured, filters, positive=self.positive_code)
        self.components_ = filters.astype(dtype)
        self.residual_ = final.residual
        self.order_ = fit.target.order
        self.polished_ = polish is not None
        self.artefacts_ = artefacts if rest else artefacts[:0]
        self.offset_ = float(signals.means.mean()) + baseline * signals.scale
        self.transform_alpha_ = encoder.penalty * signals.scale
        self._circular, self._scale, self._whitening = signals.circular, signals.scale, encoder.whitening
        self.warnings_ = list(doubts(signals, fit, errors, polish, final.residual))
        if step is not None:
            self.warnings_.append(baseline_step(*step))
        if rest is None:
            self.warnings_.append(isolated_events(len(artefacts)))
        self._raise_warnings()
        return self

    def _learned(self, signals: Signals, rng: np.random.Generator) -> tuple[Fit, Array, Polish | None]:
        """The fit to the cumulant, each filter's sampling error in it, and any better filters."""
        fit, *rivals = cumulant_fits(signals, int(self.n_components), self.order, SOLVERS[self.method], rng)
        errors = sampling_errors(signals, fit)
        return fit, errors, polished(signals, fit, errors, rivals, rng) if self.polish else None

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
        Each signal's baseline is found anew, so adding a constant changes nothing.
        """
        check_is_fitted(self, "components_")
        filters = self.components_.astype(float)
        count, taps = filters.shape
        # Estimators pickled by version 0.1.0 measured no noise, and code at the baseline that they stored.
        stored = not hasattr(self, "_whitening")
        encoder = activations.Encoder(
            filters,
            WHITE if stored else self._whitening,
            (self.transform_alpha or self.transform_alpha_) / self._scale,
            self.positive_code,
            finds_baselines=not stored,
        )
        if self._circular:
            matrix = given.circular_matrix(self, X, reset=False)
            signals = Signals(matrix, taps, True, np.broadcast_to(self.offset_, len(matrix)), self._scale)
            out = np.empty((len(matrix), count, taps), precision(matrix))
            activations.encode_circular(signals, encoder, out)
            return out.reshape(len(matrix), -1)
        parts = given.recordings(X, taps)
        signals = Signals(parts, taps, False, np.full(len(parts), self.offset_), self._scale)
        if stored and (below_mean := vars(self)["_below_mean"]) is not None:
            signals = replace(
                signals, means=np.array([part.mean(dtype=float) for part in parts]) + below_mean
            )
        codes = [np.empty((count, len(part) + taps - 1), precision(part)) for part in parts]
        for row, code in enumerate(codes):
            activations.encode_recording(signals, row, encoder, code)
        if given.is_one_recording(X):
            return codes[0]
        return np.stack(codes) if getattr(X, "ndim", 1) == 2 else codes

    def inverse_transform(self, X: Any) -> Any:
        """The signals that the activations `X` stand for, at the level `offset_`."""
        check_is_fitted(self, "components_")
        filters = self.components_.astype(float)
        count, taps = filters.shape
        if not self._circular and isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 2:
            return [self.inverse_transform(np.asarray(given.unmasked(code))) for code in X]
        codes = check_array(given.unmasked(X), dtype=[np.float64, np.float32], allow_nd=True)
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
