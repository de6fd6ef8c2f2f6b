"""Convolutional dictionary learning from cumulants.

1. Cut out windows whose range or steepest step is far larger than elsewhere.
2. Fit the third cumulant by weighted least squares, and restart one filter at a time while that helps.
3. If a filter is in doubt, or there are many, try the fourth cumulant. Symmetric activations need it.
4. Refine the filters by sparse coding on an excerpt. If that is unclear, also start from clusters of events,
   and look in what the other filters leave for a better one than the least useful.
5. If what remains is predictable, and lasting or loud beside the weakest filter, whiten it and repeat.
6. If a filter's events are faint or few, draw them from their posterior.
   If they were too faint for step 4, average the result with the cumulant's filters.
7. Take each filter's error from its posterior, or from a refit to half of the data if it is the cumulant's.

A photograph has texture where the model has even noise. One rough fit is then refined to code it well.
"""

from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from sosproofs.learning.conventions import Learner, precision
from sosproofs.learning.convolution import input as given
from sosproofs.learning.convolution.diagnostics import baseline_step, doubts, found_no_events, isolated_events
from sosproofs.learning.options import (
    BOOLEAN,
    INTEGER,
    NONE,
    POSITIVE,
    SEED,
    Allowed,
    integer_from,
    one_of,
    require_allowed,
    shape_from,
)
from sosproofs.tensors.convolution import activations
from sosproofs.tensors.convolution.als import alternate
from sosproofs.tensors.convolution.artefacts import find_artefacts, find_step, without
from sosproofs.tensors.convolution.grid import Array
from sosproofs.tensors.convolution.least_squares import Fit, first_minimum, rescaled, search
from sosproofs.tensors.convolution.orders import cumulant_fits
from sosproofs.tensors.convolution.refinement import (
    Polish,
    for_faint_events,
    for_reconstruction,
    polished,
    sampling_errors,
    without_copy,
)
from sosproofs.tensors.convolution.shifts import unit
from sosproofs.tensors.convolution.signals import Signals, remixed, standardised

SOLVERS = {"bispectrum": search, "als": alternate}


class _Learned(NamedTuple):
    """The fit to the cumulant of some signals, each filter's sampling error in it, and any better filters."""

    signals: Signals
    fit: Fit
    errors: Array
    polish: Polish | None

    @property
    def filters(self) -> Array:
        return (self.polish if self.polish and not self.polish.biased else self.fit).filters


class ConvolutionalDictionaryLearning(Learner):
    """Learn the filters f_l in x = Σ_l f_l * w_l + noise, where the activations w_l are independent.

    Filters are found up to order, shift, scale and sign. Skewed activations fix the sign, since their skew
    is made positive.

    Parameters
    ----------
    n_components : int
        The number of filters.
    filter_length : int, tuple of int or None
        With a length, the data is one recording (1-D), or several as rows or as a list. With a shape such as
        (8, 8), it is one image, or a stack or list of them. With None, the rows of the data are circular
        signals, and the filters are as long as they are.
    channel_axis : int or None
        The axis of the data, or of each item of a list, that holds channels or colours. An event is seen in
        all channels at once.
    method : {"bispectrum", "als"}
        How the third cumulant is fitted: by weighted least squares with restarts, or by Huang and
        Anandkumar's alternating updates. The fourth is always fitted in the first way, and the start for a
        photograph's polish is the same with either.
    order : {None, 3, 4}
        The order of the cumulant. None tries the fourth if the third leaves a filter in doubt, except in
        images and where the fourth is too large.
    polish : bool
        Whether to refine the filters by sparse coding. The result is kept only if it helps, or if the data
        is a photograph.
    transform_alpha : float or None
        The sparsity penalty in `transform`, in the units of the signal. None sets it from the noise.
    positive_code : bool
        Whether `transform` keeps the activations nonnegative.
    random_state : int, RandomState, Generator or None
        Seeds the starting points.

    Attributes
    ----------
    components_ : array of shape (n_components, ...)
        The filters at unit length, strongest first. Each has its axes in the order of a signal's.
    errors_ : array of shape (n_components,)
        Each filter's estimated 1 − squared cosine with the true one. It is 1 for a photograph.
    residual_ : float
        The share of the whitened cumulant, by length, that the filters leave unexplained.
    order_ : int
        The order of that cumulant.
    polished_ : bool
        Whether the polish was kept.
    artefacts_ : array of shape (n_artefacts, 3), or (n_artefacts, 5) for images
        The signal, and the start and stop along each axis, of what dwarfed all the rest and was left out.
    offset_ : float, or array of shape (n_channels,)
        The level of the signal between events.
    transform_alpha_ : float
        The penalty that suits the noise, which `transform` uses by default.
    warnings_ : list of str
        The doubts that `fit` raised as `RecoveryWarning`.
    """

    _options: ClassVar[dict[str, Allowed]] = {
        "n_components": integer_from(1),
        "filter_length": integer_from(2) | shape_from(2) | NONE,
        "channel_axis": INTEGER | NONE,
        "method": one_of(*SOLVERS),
        "order": one_of(3, 4) | NONE,
        "polish": BOOLEAN,
        "transform_alpha": POSITIVE | NONE,
        "positive_code": BOOLEAN,
        "random_state": SEED,
    }
    # Estimators pickled by version 0.1.0 have neither.
    channel_axis: int | None = None
    _channel_axis: int | None = None

    def __init__(
        self,
        n_components: int,
        filter_length: int | tuple[int, ...] | None = None,
        *,
        channel_axis: int | None = None,
        method: str = "bispectrum",
        order: int | None = None,
        polish: bool = True,
        transform_alpha: float | None = None,
        positive_code: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.filter_length = filter_length
        self.channel_axis = channel_axis
        self.method = method
        self.order = order
        self.polish = polish
        self.transform_alpha = transform_alpha
        self.positive_code = positive_code
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the filters. Memory-mapped data is read a piece at a time."""
        require_allowed(self, self._options)
        signals, channel_axis = self._training_signals(X)
        given.require_learnable(signals, int(self.n_components), self.order)
        dtype = precision(signals.stacks[0])
        artefacts, step = find_artefacts(signals), find_step(signals)
        rest = without(signals, artefacts) if len(artefacts) else signals
        rng = self._generator()
        (signals, fit, errors, polish), coloured = self._learned_in_noise(rest or signals, rng)
        if polish and not polish.reconstructs:
            polish = for_faint_events(without_copy(polish), fit, rng)
        errors = np.clip(polish.errors, polish.distortions, 1) if polish else errors
        final = rescaled(fit.target, polish.filters) if polish else fit
        filters = unit(remixed(np.linalg.inv(signals.mixing), (polish or fit).filters))
        strongest = np.argsort(-np.diag(final.gram))
        filters, self.errors_ = filters[strongest], errors[strongest]

        levels, encoder = activations.calibrate(coloured, filters, positive=self.positive_code)
        self.components_ = given.channels_at(filters, channel_axis).astype(dtype, order="C")
        self.residual_ = final.residual
        self.order_ = fit.target.order
        self.polished_ = polish is not None
        self.artefacts_ = artefacts if rest else artefacts[:0]
        self.offset_ = float(levels[0]) if channel_axis is None else levels
        most = activations.TEXTURE_PENALTY if polish and polish.reconstructs else np.inf
        self.transform_alpha_ = min(encoder.penalty, most) * signals.scale
        self._circular, self._scale, self._whitening = signals.circular, signals.scale, encoder.whitening
        self._channel_axis, self._mixing = channel_axis, coloured.mixing
        self.warnings_ = list(doubts(signals, fit, errors, polish, final))
        if step is not None:
            self.warnings_.append(baseline_step(*step))
        if rest is None:
            self.warnings_.append(isolated_events(len(artefacts)))
        self._raise_warnings()
        return self

    def _learned(self, signals: Signals, rng: np.random.Generator) -> _Learned:
        fit, *rivals = cumulant_fits(signals, int(self.n_components), self.order, SOLVERS[self.method], rng)
        errors = sampling_errors(signals, fit)
        return _Learned(
            signals, fit, errors, polished(signals, fit, errors, rivals, rng) if self.polish else None
        )

    def _learned_in_noise(self, signals: Signals, rng: np.random.Generator) -> tuple[_Learned, Signals]:
        """The filters, learned again if their noise has a colour, and the signals whitened for that noise."""
        if self.polish and activations.is_textured(signals):
            (start,) = cumulant_fits(signals, int(self.n_components), self.order, first_minimum, rng)
            coding = for_reconstruction(signals, start.filters)
            # A crowd of events looks like texture too, until its filters have taken it away.
            if activations.is_textured(signals, coding.filters):
                return _Learned(signals, start, np.ones(len(start.filters)), coding), signals
        plain = self._learned(signals, rng)
        coloured, _ = activations.with_noise_of(signals, plain.filters)
        remixes = (coloured.mixing != signals.mixing).any()
        if coloured.whitening.size == 1 and not remixes:
            return plain, signals
        whitened = self._learned(coloured, rng)
        recoloured, even = activations.with_noise_of(coloured, whitened.filters)
        in_vain = len(signals.shape) > 1 and self.polish and found_no_events(whitened.fit, whitened.polish)
        if in_vain or not even:
            # The smooth parts of a photograph are no noise, and the filters must be able to code them.
            polish = for_reconstruction(signals, plain.filters) if self.polish else None
            return plain._replace(polish=polish), signals
        if recoloured.whitening.size == 1 and not remixes and self.polish:
            # The colour was that of events which the first filters missed. These are a better start.
            rival = rescaled(plain.fit.target, whitened.filters)
            return plain._replace(polish=polished(signals, plain.fit, plain.errors, [rival], rng)), signals
        return whitened, recoloured

    def _training_signals(self, X: Any) -> tuple[Signals, int | None]:
        if self.filter_length is not None:
            shape = tuple(np.ravel(self.filter_length).tolist())
            data = given.cut_off_signals(X, shape, self.channel_axis)
        elif self.channel_axis is not None:
            raise ValueError("Circular signals have one channel. Give filter_length along with channel_axis.")
        else:
            data = given.circular_signals(self, X, reset=True)
            if (shape := data.stacks[0].shape[2:]) == (1,):
                raise ValueError(
                    "Got a single column (n_features=1). Give filter_length if it is a recording."
                )
        given.require_variation(data.stacks)
        return standardised(data.stacks, shape, circular=self.filter_length is None), data.channel_axis

    def _filters(self) -> Array:
        check_is_fitted(self, "components_")
        return given.channels_second(self.components_.astype(float), self._channel_axis)

    def _signals(self, stacks: list[Any]) -> Signals:
        """The stacks, standardised and whitened as the training data was."""
        (channels, *shape), state = self._filters().shape[1:], vars(self)
        if stacks[0].shape[1] != channels:
            raise ValueError(f"The filters have {channels} channels, but the data has {stacks[0].shape[1]}.")
        # Estimators pickled by version 0.1.0 measured no noise, and code at the baseline that they stored.
        if (below_mean := state.get("_below_mean")) is not None:
            means = [stack.mean(axis=2, dtype=float) + below_mean for stack in stacks]
        else:
            means = [np.broadcast_to(self.offset_, stack.shape[:2]) for stack in stacks]
        mixing, whitening = state.get("_mixing", np.eye(1)), state.get("_whitening", np.ones(1))
        return Signals(stacks, tuple(shape), self._circular, means, self._scale, mixing, whitening)

    def transform(self, X: Any) -> Any:
        """Sparse activations.

        A circular signal of length n gives a row of n_components · n, one filter after another. A recording
        of length T gives shape (n_components, T + filter_length − 1), where column t holds the events that
        end at sample t. An image gives the same along both axes, and channels add no axis. Several signals
        give a stack of those, or a list if they came as one.
        Each signal's baseline is found anew, so adding a constant changes nothing.
        """
        filters = self._filters()
        if self._circular:
            data = given.circular_signals(self, X, reset=False)
        else:
            data = given.cut_off_signals(X, filters.shape[2:], self._channel_axis)
        signals = self._signals(data.stacks)
        # A recording's baseline may wander from tile to tile, but in an image that would show as seams.
        if one_level := len(signals.shape) > 1:
            signals = activations.levelled(signals, filters, positive=self.positive_code)
        encoder = activations.Encoder(
            remixed(signals.mixing, filters),
            signals.whitening,
            (self.transform_alpha or self.transform_alpha_) / self._scale,
            self.positive_code,
            finds_baselines=hasattr(self, "_whitening") and not one_level,
        )
        codes = activations.encode(signals, encoder, [precision(stack) for stack in data.stacks])
        return codes[0].reshape(len(codes[0]), -1) if self._circular else data.contain(codes)

    def inverse_transform(self, X: Any) -> Any:
        """The signals that the activations `X` stand for, at the level `offset_`."""
        filters = self._filters()
        count, shape = len(filters), filters.shape[2:]
        if not self._circular and isinstance(X, list | tuple) and len(X) and np.ndim(X[0]) == 1 + len(shape):
            return [self.inverse_transform(np.asarray(given.unmasked(code))) for code in X]
        codes = check_array(given.unmasked(X), dtype=[np.float64, np.float32], allow_nd=True)
        overhang = np.subtract(shape, 1) * (not self._circular)
        alone = not self._circular and codes.ndim == 1 + len(shape)
        stack = codes[None] if alone else codes
        if self._circular:
            if codes.shape[1:] not in ((filters.size,), (count, *shape)):
                raise ValueError(
                    f"Expected activations with {filters.size} columns, got shape {codes.shape}."
                )
            stack = codes.reshape(-1, count, *shape)
        elif stack.ndim != filters.ndim or stack.shape[1] != count or (stack.shape[2:] <= overhang).any():
            sides = ", ".join(f"samples + {extra}" for extra in overhang)
            raise ValueError(f"Expected activations of shape ({count}, {sides}), got shape {codes.shape}.")
        signals = activations.decode(stack, filters, overhang) + np.reshape(
            self.offset_, (-1, *[1] * len(shape))
        )
        signals = given.channels_at(signals, self._channel_axis).astype(codes.dtype, order="C")
        return signals[0] if alone else signals

    @property
    def _n_features_out(self) -> int:
        return int(self.components_.size)
