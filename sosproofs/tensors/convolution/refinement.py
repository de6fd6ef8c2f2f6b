"""Refining filters by sparse coding, and deciding whether that helped."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosproofs.tensors.convolution.coding import SparseCoder
from sosproofs.tensors.convolution.cumulants import polyspectrum
from sosproofs.tensors.convolution.events import (
    are_rare,
    clustered,
    extensions,
    fall_between_samples,
    pursue,
    savings,
    window,
    worths,
)
from sosproofs.tensors.convolution.grid import Array, Mask, convolved, correlations, flat, totals
from sosproofs.tensors.convolution.least_squares import FINAL_TOLERANCE, Fit, descend, rescaled
from sosproofs.tensors.convolution.noise import is_uneven, whitened, whitening_kernel
from sosproofs.tensors.convolution.orders import CLEAR
from sosproofs.tensors.convolution.posterior import most_likely, shrunk
from sosproofs.tensors.convolution.sample import Sample
from sosproofs.tensors.convolution.shifts import align, copies, peak_on_tap, scaled, unit
from sosproofs.tensors.convolution.signals import Signals

EXCERPT_SIZE, MAX_EXCERPT_SIZE = 2**15, 2**18
"""Samples that the polish reads, and the most that it reads to find enough rare events."""
SAMPLES_PER_TAP = 128
EVENTS_PER_FILTER = 50
FIRST_PENALTY = 0.7
MIN_SPREAD = 0.04
"""Both in standard deviations of the signal. A smaller penalty lets any filter explain anything."""
PENALTY_PER_SPREAD = 2.5
"""Noise passes this threshold at about one position in a hundred."""
THRESHOLD_PER_SPREAD = 3.75
"""Pursuit shrinks nothing, so it takes only matches that noise hardly ever gives."""
MAX_ROUNDS = 60
TRIAL_ROUNDS = 16
"""Rival starts are compared after these, and only the best goes on."""
SETTLED = 1e-6
"""The squared distance that no unit filter exceeds in the last round."""
PARSIMONY = 5.0
"""Rivals are compared at a penalty of this many spreads, which favours whole events over their pieces."""
RUNAWAY = 3.0
"""Noise that a search finds this much louder than its start did, and louder than the signal, is events."""
MIN_EVENT_SIZE = 2.0
"""In penalties. A code of smaller events is mostly picking out noise, which biases the filters."""
STABLE = 0.02
"""The squared error of a filter that needs no second opinion."""
SAMPLING_ERRORS = 3.0
"""A polish that errs as much as the cumulant fit lies two squared sampling errors from it, on average."""
PENALTY_PER_DETAIL, RECONSTRUCTION_ROUNDS = 3.0, 40
"""In standard deviations of what a pixel's neighbours cannot predict. A penalty that followed the residual
would sink until any filters served."""
FAINT = 10.0
"""In spreads. Noise hardly moves a larger event, nor gives it to another filter."""
SLIGHT, VAGUE = 0.01, 0.06
"""A squared error that is not worth more work, and a posterior one that adds nothing to the cumulant."""
DISAGREEMENT = 1.5
"""Chance seldom puts two estimates further apart than this many times the sum of their squared errors."""
LONG_ORDER = 32
"""Enough neighbours to predict hum and slow drift, which the cumulant cannot afford."""
MINOR_SHARE = 0.15
"""Of an equal share in what the code explains. A filter that saves less may have displaced a rare shape."""
EXCHANGE_DEPTHS = (0.1, 0.3, 0.45, 0.6, 0.75)
TIE = 0.05
"""A difference below this share, of a code's sparsity term or of a residual, is none."""


@dataclass(frozen=True)
class Polish:
    """Unit filters that are better than the cumulant's. They leave noise of spread `noise` in `sample`."""

    filters: Array
    sample: Sample
    noise: float
    worths: Array | None
    """If the filters rest on the code alone, what each saves in it, as `events.worths` measures."""
    reconstructs: bool = False
    """Whether the filters were fitted to code all of the signals, and not to find events in noise."""
    errors: Array | float = 1.0
    """The filters' squared errors, once `for_faint_events` has found them."""
    sampled: bool = False
    """Whether some events are so faint or few that they were drawn from their posterior."""
    biased: bool = False
    """Whether the code picked out so much noise that its filters are only a start for `for_faint_events`."""
    replaced: bool = False
    """Whether a filter stands in for a copy of another, so that no search has shown it to be needed."""

    @property
    def rare(self) -> Mask:
        """Which filters have so few events that those could be overlaps of the others'."""
        return are_rare(self.sample, self.filters, THRESHOLD_PER_SPREAD * self.noise)

    @cached_property
    def distortions(self) -> Array:
        """The share of each filter's events that the code leaves unexplained, or that another's predict.

        It counts only in images with uneven noise. The events may cause that, so it does not average out.
        """
        sample, period = self.sample, self.sample.period
        if len(period) == 1 or self.reconstructs:
            return np.zeros(len(self.filters))
        coder = sample.coded(self.filters, PENALTY_PER_SPREAD * self.noise)
        if not is_uneven(coder.residual.astype(float), sample.observed, np.ones((1,) * len(period))):
            return np.zeros(len(self.filters))
        support = np.ones((1, sample.signals.channels, *sample.signals.reach))
        left = correlations(support, coder.residual**2, period).swapaxes(0, 1)
        sizes, codes = np.abs(flat(coder.activations)), unit(coder.activations.swapaxes(0, 1).astype(float))
        unexplained = totals(sizes * left).ravel() / np.maximum(totals(sizes**3).ravel(), 1e-12)
        links = (correlations(codes, codes, period) ** 2).max(axis=2) * (1 - np.eye(len(codes)))
        return np.asarray(np.maximum(unexplained, links.max(axis=1)))

    def cheaper_extensions(self) -> Iterator[Array]:
        """Sets of one more filter that make the convex code cheaper.

        Pursuit proposes them but cannot judge them, since it gains from any filter that mends its overlaps.
        """
        sample, penalty = self.sample, PARSIMONY * self.noise
        coder = sample.coded(self.filters, penalty)
        limit = (1 - TIE) * sum(coder.costs(penalty))
        trials = extensions(sample, self.filters, coder.residual, THRESHOLD_PER_SPREAD * self.noise)
        return (trial for trial in trials if sum(sample.coded(trial, penalty).costs(penalty)) < limit)


def _moves(signals: Signals, filters: Array, others: Array) -> Array:
    """Each filter's squared distance from its match among the others."""
    return 1 - align(filters, others, circular=signals.circular, channel_axis=0)[1]


def _refined(
    sample: Sample, filters: Array, rounds: int, spreads: float | None = None
) -> tuple[Array, float]:
    """Alternate between activations and filters. Also returns the spread of the noise that they leave.

    `spreads` sets the penalty for filters in doubt, whose residual may hold events and have their colour.
    """
    filters = sample.with_room(filters)
    shapes = sample.whiten(filters)[1]
    coder = SparseCoder(sample.samples, sample.observed, len(filters))
    penalty = FIRST_PENALTY
    coder.advance(shapes, penalty)
    for _ in range(rounds):
        coder.advance(shapes, penalty)
        noise = max(coder.matched_spread(shapes) if spreads else coder.spread, MIN_SPREAD)
        used, penalty = penalty, (spreads or PENALTY_PER_SPREAD) * noise
        if penalty > (1 + TIE) * used:
            # A code at too low a penalty is full of noise, which the filters must not learn.
            continue
        filters = sample.corrected(filters, coder.activations, coder.residual)
        previous, shapes = shapes, sample.whiten(filters)[1]
        if ((shapes - previous) ** 2).reshape(len(shapes), -1).sum(axis=1).max() < SETTLED:
            break
    return _skewed(sample.cropped(filters), coder), noise


def _skewed(filters: Array, coder: SparseCoder) -> Array:
    """The filters with the signs that give their activations positive skew."""
    skews = totals(coder.activations**2 * coder.activations).ravel()
    return scaled(filters, np.where(skews < 0, -1, 1))


def _best_refined(
    sample: Sample, starts: Sequence[Array], spreads: float | None, limit: float = np.inf
) -> tuple[Array, float]:
    """The start that refines best, and its noise. The work ends early if all leave noise above `limit`."""
    if len(starts) == 1:
        return _refined(sample, starts[0], MAX_ROUNDS, spreads)
    trials, noises = zip(*(_refined(sample, start, TRIAL_ROUNDS, spreads) for start in starts))
    if min(noises) > limit:
        return trials[0], noises[0]
    best = min(trials, key=lambda filters: sample.cost(filters, PARSIMONY * min(noises)))
    return _refined(sample, best, MAX_ROUNDS - TRIAL_ROUNDS, spreads)


def _searched(
    sample: Sample, first: Array, rivals: Sequence[Fit], noise: float, rng: np.random.Generator
) -> tuple[Array, float]:
    """The best of several starts, refined, and the spread of the noise that it leaves."""
    threshold = THRESHOLD_PER_SPREAD * noise
    clusters = clustered(sample, first, threshold, rng)
    # Noise passes √(2 log(1/p)) spreads less often than events of rate p occur.
    rate = (pursue(sample, clusters, threshold).count + 1) / (len(first) * sample.size)
    spreads = max(float(np.sqrt(-2 * np.log(min(rate, 1)))), PENALTY_PER_SPREAD)
    starts = [first]
    for start in clusters, *(rival.filters for rival in rivals):
        if all(_moves(sample.signals, other, start).max() > STABLE for other in starts):
            starts.append(start)
    # Crowded events below the penalty pass for noise, which raises the penalty until it passes no event.
    limit = max(1, RUNAWAY * noise)
    best, spread = _best_refined(sample, starts, spreads, limit)
    return _exchanged(sample, best, spread) if spread <= limit else _best_refined(sample, starts, None)


def _exchanged(sample: Sample, filters: Array, noise: float) -> tuple[Array, float]:
    """The filters, with a minor one replaced if what the others leave holds a better one, and their noise.

    A rare shape is lost in the cumulant's sampling error, and in what pursuit leaves of overlapping events.
    A convex code resolves the overlaps, so that its residual is loudest where a shape is missing.
    """
    threshold, penalty = THRESHOLD_PER_SPREAD * noise, PENALTY_PER_SPREAD * noise
    events, saved = savings(sample, filters, threshold)
    explained = np.vdot(sample.samples, sample.samples) - events.cost
    if len(filters) == 1 or saved.min() * len(filters) > MINOR_SHARE * explained:
        return filters, noise
    others, _ = _refined(sample, np.delete(filters, saved.argmin(), axis=0), TRIAL_ROUNDS // 4)
    best = min([filters, *_extended(sample, others, penalty)], key=lambda trial: sample.cost(trial, penalty))
    return (filters, noise) if best is filters else _refined(sample, best, TRIAL_ROUNDS, THRESHOLD_PER_SPREAD)


def _extended(sample: Sample, filters: Array, penalty: float) -> list[Array]:
    """Roughly refined sets of one more filter, which starts from what these leave."""
    residual = sample.coded(filters, penalty).residual
    starts = (np.vstack([filters, window(sample, residual, depth)]) for depth in EXCHANGE_DEPTHS)
    return [_refined(sample, start, TRIAL_ROUNDS // 2, THRESHOLD_PER_SPREAD)[0] for start in starts]


def without_copy(polish: Polish) -> Polish:
    """The polish, with a new filter for one that only codes another's events at a fractional shift.

    Such a copy saves more than a small shape would. It stays while the new filter forms, lest that become it.
    """
    sample, filters, noise = polish.sample, polish.filters, polish.noise
    threshold, penalty = THRESHOLD_PER_SPREAD * noise, PENALTY_PER_SPREAD * noise
    for kept, copy in copies(filters, sample.signals.period):
        if fall_between_samples(sample, np.delete(filters, copy, axis=0), threshold)[kept]:
            best = min(_extended(sample, filters, penalty), key=lambda trial: sample.cost(trial, penalty))
            best = np.delete(_refined(sample, best, TRIAL_ROUNDS, THRESHOLD_PER_SPREAD)[0], copy, axis=0)
            return replace(polish, filters=_centred(sample, best, noise), replaced=True)
    return polish


def _least_size(signals: Signals, filters: Array) -> int:
    return max(EXCERPT_SIZE, SAMPLES_PER_TAP * filters.size // signals.channels)


def _sample(signals: Signals, filters: Array) -> Sample:
    """An excerpt with enough events in it, as far as the signals have them."""
    size = _least_size(signals, filters)
    sample = Sample(signals, size)
    if size >= signals.size:
        return sample
    events = pursue(sample, filters, THRESHOLD_PER_SPREAD)
    wanted = min(size * EVENTS_PER_FILTER * len(filters) // (events.count + 1), MAX_EXCERPT_SIZE)
    # Events that overlap everywhere do not stand out either, but they explain the variance.
    crowded = sample.coded(filters, FIRST_PENALTY).spread < 0.5 if wanted > size else True
    return sample if crowded else Sample(signals, wanted)


def polished(
    signals: Signals, fit: Fit, errors: Array, rivals: Sequence[Fit], rng: np.random.Generator
) -> Polish | None:
    """Filters that are better than those of `fit`, or None if sparse coding finds none.

    The fit is in doubt if it is unclear, or if its sampling `errors` or the code move a filter far. Its
    `rivals` and clusters of events are then refined as well.
    """
    sample = _sample(signals, fit.filters)
    in_doubt = unclear = fit.clarity < CLEAR or errors.max() > STABLE
    best, noise = _refined(sample, fit.filters, TRIAL_ROUNDS // 2 if in_doubt else MAX_ROUNDS)
    if in_doubt := in_doubt or _moves(signals, fit.filters, best).max() > STABLE:
        best, noise = _searched(sample, best, rivals, noise, rng)
        # The rarest filter decides how much must be read.
        uses = pursue(sample, best, THRESHOLD_PER_SPREAD * noise).uses.min()
        wanted = min(sample.size * EVENTS_PER_FILTER // (uses + 1), MAX_EXCERPT_SIZE)
        if min(wanted, signals.size) > 1.5 * sample.size:
            sample = Sample(signals, wanted)
            best, noise = _exchanged(sample, *_refined(sample, best, TRIAL_ROUNDS, THRESHOLD_PER_SPREAD))

    penalty = PENALTY_PER_SPREAD * noise
    squares = sample.coded(best, penalty).activations ** 2
    if np.vdot(squares, squares) <= (MIN_EVENT_SIZE * penalty) ** 2 * squares.sum():
        return (
            Polish(best, sample, noise, None, biased=True) if unclear or errors.max() > SLIGHT / 2 else None
        )
    if _moves(signals, fit.filters, best).mean() > SAMPLING_ERRORS * errors.mean():
        misfit, sparsity = sample.settled(best, penalty).costs(penalty)
        # A tie goes only to a cumulant that is sure, since a rare filter's whole gain may be less than a tie.
        if sample.cost(fit.filters, penalty) < misfit + (1 if unclear else 1 + TIE) * sparsity:
            return None
    if not in_doubt:
        return Polish(best, sample, noise, None)
    saved = worths(sample, best, THRESHOLD_PER_SPREAD * noise)
    return Polish(_centred(sample, best, noise), sample, noise, saved)


def _centred(sample: Sample, filters: Array, noise: float) -> Array:
    """Events that fall between samples leave their filter's fractional shift open.

    Its peak then goes on a tap, as in an average of aligned events.
    """
    between = fall_between_samples(sample, filters, THRESHOLD_PER_SPREAD * noise)
    moved, penalty = filters.copy(), PENALTY_PER_SPREAD * noise
    moved[between] = peak_on_tap(filters, sample.signals.period)[between]
    # Overlaps can pass for such offsets, but then the shift is not open, and makes the code dearer.
    tie = 1 + TIE * between.mean()
    if between.any() and sample.cost(moved, penalty) < tie * sample.cost(filters, penalty):
        return moved
    return filters


def for_faint_events(polish: Polish, fit: Fit, rng: np.random.Generator) -> Polish | None:
    """The polish with its errors, and with the most likely filters where events are faint or few."""
    sample, signals = polish.sample, polish.sample.signals
    # Errors hold in white noise, and the polish's own whitening stops short of that.
    white, spread = _whitened_again(polish, 0) if signals.whitening.size > 1 else (sample, polish.noise)
    events = pursue(white, polish.filters, THRESHOLD_PER_SPREAD * spread)
    _, errors = shrunk(white, polish.filters, events.activations, spread)
    clear = totals(np.abs(events.activations) > FAINT * spread).ravel()
    faint = (errors > SLIGHT) | (2 * clear < events.uses)
    polish = replace(polish, errors=errors)
    if not (polish.biased or faint.any()):
        return polish

    white, spread = _whitened_again(polish, errors.max())
    found, errors = most_likely(white, polish.filters, spread, THRESHOLD_PER_SPREAD, rng)
    if polish.biased:
        filters, pooled_errors = _pooled(signals, found, errors, fit.filters)
        if errors.max() > VAGUE or _contradicts(fit, fit.filters, filters):
            return None
        return replace(polish, filters=filters, errors=pooled_errors, sampled=True, biased=False)

    filters = scaled(_centred(sample, found, polish.noise), faint) + scaled(polish.filters, ~faint)
    if _contradicts(fit, polish.filters, filters):
        return polish
    # A filter that has lost most of its start is still on its way, and its posterior error says nothing.
    moves = _moves(signals, polish.filters, found)
    return replace(polish, filters=filters, errors=np.where(moves > 0.5, moves, errors), sampled=True)


def _whitened_again(polish: Polish, error: float) -> tuple[Sample, float]:
    """An excerpt long enough to make a squared `error` slight, and the spread of its noise.

    A faint event differs little from its filter, so any colour is worth whitening.
    """
    sample, filters, signals = polish.sample, polish.filters, polish.sample.signals
    code = sample.settled(filters, THRESHOLD_PER_SPREAD * polish.noise).activations
    noise = sample.raw - convolved(code, sample.whiten(filters)[0], sample.period)
    kernel = whitening_kernel(noise, sample.observed, signals.shape, 0, LONG_ORDER)
    size = max(sample.size, min(int(2 * sample.size * error / SLIGHT), MAX_EXCERPT_SIZE))
    white = Sample(replace(signals, whitening=kernel), size)
    return white, float(np.std(whitened(noise, sample.observed, white.whitening)[0], where=sample.observed))


def _contradicts(fit: Fit, before: Array, after: Array) -> bool:
    """Whether the cumulant rules out a change of filters.

    Crowded events pass for coloured noise and mislead the sampling, but not the cumulant. Filters as good as
    the last add less to its misfit than the sampling error that is already there.
    """
    return rescaled(fit.target, after).error > 2 * rescaled(fit.target, before).error


def _pooled(signals: Signals, sampled: Array, errors: Array, fitted: Array) -> tuple[Array, Array]:
    """A weighted mean of the most likely filters, whose errors these are, and the cumulant's, and its errors.

    Half of the data can share a false minimum with the whole, so it cannot vouch for the cumulant's filters.
    The distance between the two estimates gives their weights. Averaging halves what chance causes, but
    either may be biased, so the distance from their midpoint counts as error too.
    """
    matches, likeness = align(sampled, fitted, circular=signals.circular, channel_axis=0)
    shares = errors / np.maximum((1 - likeness) / DISAGREEMENT, 2 * errors)
    return unit(scaled(sampled, 1 - shares) + scaled(matches, shares)), errors / 2 + (1 - likeness) / 4


def for_reconstruction(signals: Signals, filters: Array) -> Polish:
    """The filters refined to code the signals well, where nothing in those is to be left as noise."""
    sample = Sample(signals, _least_size(signals, filters))
    kernel = whitening_kernel(sample.samples, sample.observed, signals.shape)
    detail, known = whitened(sample.samples, sample.observed, kernel)
    penalty = PENALTY_PER_DETAIL * float(np.sqrt((detail**2).sum() / known.sum() / signals.channels))
    coder, filters = SparseCoder(sample.samples, sample.observed, len(filters)), unit(filters)
    coder.advance(sample.whiten(filters)[1], penalty)
    for _ in range(RECONSTRUCTION_ROUNDS):
        coder.advance(sample.whiten(filters)[1], penalty)
        filters = sample.corrected(filters, coder.activations, coder.residual)
    return Polish(_skewed(unit(filters), coder), sample, coder.spread, None, reconstructs=True)


def sampling_errors(signals: Signals, fit: Fit) -> Array:
    """Each filter's squared error: about its distance from the fit to half of the data."""
    half = polyspectrum(signals.half(), fit.target.order)
    if not half.energy:
        return np.ones(len(fit.filters))
    refit = descend(Fit(half, fit.filters), FINAL_TOLERANCE)
    return _moves(signals, fit.filters, refit.filters)
