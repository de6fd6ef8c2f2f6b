"""The route from samples to a dictionary, by the number of features and of atoms.

In few dimensions, a search of the fourth cumulant proposes atoms, and held-out likelihood decides
(`Fitting.by_likelihood`). In many, the cumulant is costly, so alternation goes first, and moments are
taken only if they could still do better (`Fitting.best`). An estimator whose atoms must come from its
own search takes just the count and the errors from that decision (`Fitting.unrefined`).

1. Samples are whitened robustly, and long ones shrunk. Constant and duplicate columns drop out.
2. Both models are fitted on up to 20,000 rows: independent sources of any shape, and sparse codes in Gaussian
   noise of any covariance. An atom stays if it saves more nats than its description costs.
3. Refits on halves give the errors. The halves are runs of neighbouring rows, so that drift shows.
4. Dense codes are checked against the characteristic function, and outliers for atoms that they share.

If neighbouring rows are alike, their differences are separated too. A doubtful fit is repeated in noise that
hides a grid of rounded values, or in just the directions above a floor of noise.

Without true atoms, as in photographs, alternation's atoms are returned, since they code well. They then need
no offset, unless the samples lie far from the origin.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from sosproofs.learning.alternation import MAX_ATOMS, alternate
from sosproofs.learning.diagnostics import MAX_ERROR, MAX_LINK, is_doubtful
from sosproofs.learning.likelihood.estimates import Proposal
from sosproofs.learning.likelihood.events import with_rare_events
from sosproofs.learning.likelihood.floor import above_the_floor, is_misled, with_doubts
from sosproofs.learning.likelihood.frame import DITHER, Frame, grid_blur
from sosproofs.learning.likelihood.selection import Selection
from sosproofs.learning.metrics import match_atoms
from sosproofs.learning.moments.cumulant import SHRINKAGES, Cumulants, WhitenedCumulant, check_identifiable
from sosproofs.learning.moments.rank import MAX_MISFIT, best_overcomplete, first_guess, is_complete
from sosproofs.learning.moments.standardization import Standardization, principal_axes, signal_dimension
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Advance, Samples, halves_of
from sosproofs.tensors.lifting import MAX_DIMENSION, Array

# Fourth moments take a fraction of a second up to the first of these dimensions, and seconds up to
# the second. Up to the third they take minutes, and are a last resort.
_QUICK, _AFFORDABLE, _LAST_RESORT = 32, 64, 128
# With fewer samples than this for each lifted dimension, slow moments would show nothing.
_SAMPLES_PER_MOMENT = 5
# Directions kept beyond the number of atoms, so that coloured noise cannot displace an atom.
_SPARE_DIMENSIONS = 16
# With fewer samples than this for each dimension, or in all, no model can be checked on held-out ones.
_SAMPLES_PER_DIMENSION = 5
_FEWEST_SAMPLES = 50
# Between the loudest and the quietest tenth of the samples. Eight Gaussian nonzeros give about 2.
_LOUDNESS_RATIO = 3
# Peaks with this error are too far from any atom for likelihood, or gentler shrinking, to start from.
_USELESS_ERROR = 0.3
# The share of the variance below which no Gaussian source is suspected.
_NEGLIGIBLE = 3e-4

# From a cumulant, at most its number of unit rows, in its own coordinates.
Search = Callable[[WhitenedCumulant], Array]


def _is_arbitrary(estimate: Estimate) -> bool:
    """Whether a refit loses most of the atoms."""
    return bool(np.median(estimate.errors) > MAX_ERROR)


class Fitting:
    """One fit of `count` atoms, or of as many as the samples show. `cumulant` is the cumulant in use."""

    def __init__(
        self, samples: Samples, count: int | None, rng: np.random.Generator, advance: Advance
    ) -> None:
        self.samples, self.count, self.rng, self.advance = samples, count, rng, advance
        self.cumulant: WhitenedCumulant | None = None
        check_identifiable(count, samples.n_features, "features")
        if count is not None and count > MAX_ATOMS:
            raise ValueError(f"The limit is {MAX_ATOMS:,} atoms, and {count:,} were asked for.")

    @cached_property
    def dimension(self) -> int:
        """The most dimensions that the atoms can span."""
        features = self.samples.n_features
        if self.count is None and features > _AFFORDABLE:
            return signal_dimension(self.samples.pilot, _AFFORDABLE) or features
        return min(features, self.count or features)

    @cached_property
    def _axes(self) -> Standardization:
        """The directions in which models are fitted: all of them, unless there are far fewer atoms."""
        axes = principal_axes(self.samples.pilot)
        check_identifiable(self.count, axes.dimension, "independent directions (all that these samples span)")
        if self.count is None and self.samples.n_features <= _QUICK:
            return axes
        supported = max(self.count or 1, len(self.samples.pilot) // (2 * _SAMPLES_PER_DIMENSION))
        return axes.strongest(min(self.dimension + _SPARE_DIMENSIONS, supported))

    @cached_property
    def _cumulants(self) -> Cumulants:
        return Cumulants(self.samples, self._axes.strongest(self.dimension), self.count)

    @property
    def _trusting_axes(self) -> Standardization:
        """With the cumulant's judgement of which samples are outliers."""
        return (
            replace(self._axes, trusted=self.cumulant.standardization.trusted)
            if self.cumulant
            else self._axes
        )

    @cached_property
    def _frame(self) -> Frame:
        second = halves_of(self.samples.pilot_indices, self.samples.n_samples)
        return Frame.of(self.samples.pilot, second, self._trusting_axes)

    @property
    def _is_overcomplete(self) -> bool:
        return (self.count or 0) > self.samples.n_features

    @property
    def _has_few_samples(self) -> bool:
        return len(self.samples.pilot) < max(_FEWEST_SAMPLES, _SAMPLES_PER_DIMENSION * self._axes.dimension)

    @property
    def _moments_are_hopeless(self) -> bool:
        too_few = self.samples.n_samples < _SAMPLES_PER_MOMENT * self.dimension * (self.dimension + 1) / 2
        return self.dimension > (_AFFORDABLE if too_few else _LAST_RESORT)

    @property
    def _varies_in_loudness(self) -> bool:
        """Whether sizes vary far more than many independent nonzeros allow, as in a picture's patches."""
        rows = self.samples.pilot[:1000]
        peaks = np.abs(rows - np.median(rows, axis=0)).max(axis=1)
        return bool(np.quantile(peaks, 0.9) > _LOUDNESS_RATIO * np.quantile(peaks, 0.1))

    def _proposal(self, cumulant: WhitenedCumulant, search: Search) -> Proposal:
        """The peaks of this cumulant, which becomes the one in use."""
        self.cumulant, directions = cumulant, search(cumulant)
        # A peak that lies outside the subspace is no atom, however well the halves agree on it.
        misfits = cumulant.misfits(directions)
        errors = np.maximum(cumulant.errors(directions), np.where(misfits > MAX_MISFIT, misfits, 0))
        return Proposal(cumulant.to_atoms(directions), errors, is_complete(cumulant))

    def _first_proposal(self, search: Search) -> Proposal:
        """From the hardest shrinkage, which needs the fewest samples."""
        if self.count is None:
            return self._proposal(first_guess(self._cumulants), search)
        return self._proposal(self._cumulants.at(SHRINKAGES[0]).with_rank(self.count), search)

    def _second_opinion(self, given: Proposal, search: Search) -> tuple[Proposal | None, int | None]:
        """The best overcomplete proposal at any shrinkage, and the count that the moments bear out."""
        size = self._cumulants.axes.dimension
        if self._moments_are_hopeless or size < self._axes.dimension:
            return None, None
        first = self.cumulant
        best, shown = best_overcomplete(self._cumulants, self.count if (self.count or 0) > size else None)
        if best is None:
            return None, shown
        if first and best.operator is first.operator and best.n_components == first.n_components:
            return given, shown
        proposal = self._proposal(best, search)
        if first and not proposal.is_clean:
            self.cumulant = first
        return proposal, shown

    def _selected(self, proposal: Proposal, count: int | None, search: Search | None) -> Estimate:
        """The model that held-out samples prefer. Without `search`, no other proposal is sought."""
        if self._has_few_samples:
            return Estimate.unchecked(proposal.atoms, self._axes.center, self._axes.whitener)
        opinion = cache(lambda: self._second_opinion(proposal, search) if search else (proposal, None))

        def decided(frame: Frame) -> Estimate:
            return Selection(self.samples, frame, count, self.rng, self.advance).decide(proposal, opinion)

        frame = self._frame
        exact = decided(frame)
        if not is_doubtful(exact) or frame.dimension > _QUICK:
            return exact
        # Values on a grid may be exact or rounded. If they are rounded, atoms that find the grid seem to pay.
        blur = grid_blur(self.samples.pilot)
        if np.sum((blur[:, None] * frame.whitener) ** 2) < DITHER * frame.dimension:
            return exact
        rounded = decided(Frame.blurred(self.samples.pilot, frame.second, self._trusting_axes, blur))
        if (
            rounded.shown == exact.shown
            and rounded.surplus >= exact.surplus
            and exact.links.max() <= MAX_LINK
        ):
            # The grid added no atoms, so noise would only hide the doubt.
            return exact
        return min(exact, rounded, key=lambda fit: (is_doubtful(fit), fit.surplus, fit.errors.max()))

    def _alternated(self) -> Estimate:
        return alternate(self.samples, self.count, self.rng, self.advance)

    def _within(self, axes: Standardization, search: Search) -> Estimate:
        """The likeliest model in these directions alone."""
        confined = Fitting(self.samples, self.count, self.rng, self.advance)
        confined._axes, confined.dimension = axes, self.count or axes.dimension
        estimate = confined._selected(confined._first_proposal(search), self.count, search)
        self.cumulant = confined.cumulant
        return estimate

    def _decided(self, search: Search) -> Estimate:
        """The likeliest model, with what a floor of noise or the outliers had hidden from it."""
        estimate = self._selected(self._first_proposal(search), self.count, search)
        if self._has_few_samples:
            return estimate
        frame, pilot, fixed = self._frame, self.samples.pilot, self.count is not None
        axes = above_the_floor(frame, pilot)
        if (
            axes
            and (self.count or 0) <= axes.dimension < frame.dimension
            and is_misled(estimate, frame, axes)
        ):
            estimate = with_doubts(self._within(axes, search), estimate, axes.dimension, fixed)
        estimate = with_rare_events(estimate, frame, pilot, fixed)
        # Dense codes show noise only outside their span, and one direction of it looks just like a source.
        lone = len(estimate.atoms) == frame.dimension - 1 and estimate.unexplained > _NEGLIGIBLE
        return replace(estimate, shown=None) if lone and not (fixed or estimate.coder.tolerance) else estimate

    def by_likelihood(self, search: Search) -> Estimate:
        """Moments propose, and held-out likelihood decides."""
        estimate = self._decided(search)
        if (
            not (self.count and is_doubtful(estimate))
            or self._has_few_samples
            or self.samples.n_features > _QUICK
        ):
            return estimate
        # Atoms that were forced to make up a count may be worse than those that come to it freely.
        free = Fitting(self.samples, None, self.rng, self.advance)._decided(search)
        met = replace(free, shown=free.shown or self.count)
        return met if len(free.atoms) == self.count and not is_doubtful(met) else estimate

    def _is_final(self, alternated: Estimate) -> bool:
        """Whether it is not worth trying moments for codes with many nonzeros, or the square model."""
        if self.dimension > MAX_DIMENSION:
            return True
        if not _is_arbitrary(alternated):
            return self.dimension > _AFFORDABLE and not is_doubtful(alternated)
        if self._is_overcomplete:
            return self._moments_are_hopeless or self._varies_in_loudness
        return self.dimension > _LAST_RESORT and self._varies_in_loudness

    def _after_alternation(self, alternated: Estimate, search: Search) -> Estimate:
        """These atoms, unless likelihood can find ones that are not arbitrary."""
        if self._is_final(alternated):
            return alternated
        if self.dimension > _AFFORDABLE:
            proposal = Proposal(alternated.atoms, alternated.errors)
        else:
            proposal = self._first_proposal(search)
            if _is_arbitrary(alternated) and np.median(proposal.errors) > _USELESS_ERROR:
                return alternated
        estimate = self._selected(proposal, self.count, search)
        return alternated if _is_arbitrary(estimate) else estimate

    def best(self, search: Search) -> Estimate:
        """By likelihood where moments are quick, and otherwise by alternation first."""
        if self.dimension > (_QUICK if self._is_overcomplete else _AFFORDABLE):
            return self._after_alternation(self._alternated(), search)
        estimate = self.by_likelihood(search)
        # Where there are no true atoms, what is left to want is atoms that code the samples well.
        return self._alternated() if self._is_overcomplete and _is_arbitrary(estimate) else estimate

    def cumulant_for(self, estimate: Estimate) -> WhitenedCumulant:
        """The cumulant in which a search has the best chance of finding these atoms."""
        atoms, cumulants = estimate.atoms, self._cumulants
        if not estimate.refined and self.cumulant is not None:
            return self.cumulant
        if len(atoms) < self._axes.dimension:
            # The strongest directions would not do in coloured noise.
            metric = np.asarray(estimate.coder.metric)
            lengths = np.abs(atoms @ metric).max(axis=1, keepdims=True)
            span = replace(
                self._axes,
                whitener=metric @ np.linalg.pinv(atoms @ metric / lengths),
                colorer=atoms / lengths,
            )
            cumulants = Cumulants(self.samples, span, len(atoms))
        elif self.count is None:
            cumulants = Cumulants(self.samples, self._axes, len(atoms))
        shrinkages = SHRINKAGES if cumulants.axes.dimension <= _QUICK else SHRINKAGES[:1]
        candidates = [cumulants.at(shrinkage).with_rank(len(atoms)) for shrinkage in shrinkages]
        return min(candidates, key=lambda cumulant: cumulant.pull(atoms))

    def unrefined(self, estimate: Estimate, cumulant: WhitenedCumulant, directions: Array) -> Estimate:
        """The peaks `directions` in place of the estimate's atoms, with errors that count the difference."""
        self.cumulant, atoms = cumulant, cumulant.to_atoms(directions)
        partners = estimate.only(match_atoms(atoms, estimate.atoms))
        signs = np.where(np.sum(atoms * partners.atoms, axis=1, keepdims=True) < 0, -1, 1)
        gaps = 1 - np.sum(atoms * partners.atoms, axis=1) ** 2
        errors = np.maximum(partners.errors, gaps)
        faint = bool(partners.errors.max(initial=0) <= MAX_ERROR < gaps.max(initial=0))
        return replace(partners, atoms=signs * atoms, errors=errors, refined=False, improvable=faint)

    def agreement(self, estimate: Estimate) -> tuple[Array, Array]:
        """Each atom's closeness to the cumulant's subspace, and the spectrum, where a cumulant was taken."""
        if self.cumulant is None or not len(estimate.atoms):
            return 1 - estimate.errors, np.empty(0)
        cumulant = self.cumulant.with_rank(min(len(estimate.atoms), len(self.cumulant.spectrum)))
        return cumulant.quality(estimate.atoms), cumulant.spectrum

    def refined(self, cumulant: WhitenedCumulant, directions: Array) -> Estimate:
        """The best model that starts from the peaks `directions`."""
        return self._selected(self._proposal(cumulant, lambda _: directions), len(directions), None)
