"""The selection of a model, repeated where the way the samples were recorded may have misled it.

A doubtful fit is repeated in noise that hides a grid of rounded values, in just the directions above a floor
of noise, and without a given count. Outliers are then searched for atoms that they share.
"""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from sosproofs.learning.diagnostics import MAX_LINK, is_doubtful
from sosproofs.learning.likelihood.events import with_rare_events
from sosproofs.learning.likelihood.floor import above_the_floor, is_misled, with_doubts
from sosproofs.learning.likelihood.frame import DITHER, Frame, grid_blur
from sosproofs.learning.likelihood.selection import Selection
from sosproofs.learning.moments.proposals import QUICK, SAMPLES_PER_DIMENSION, Moments, Proposal, Search
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Advance, halves_of

# With fewer samples than this, no model can be checked on held-out ones.
_FEWEST_SAMPLES = 50
# The share of the variance below which no Gaussian source is suspected.
_NEGLIGIBLE = 3e-4


class Decision:
    """Held-out likelihood's decision on what these `moments` propose."""

    def __init__(self, moments: Moments, rng: np.random.Generator, advance: Advance) -> None:
        self.moments, self.samples, self.rng, self.advance = moments, moments.samples, rng, advance

    @cached_property
    def _frame(self) -> Frame:
        second = halves_of(self.samples.pilot_indices, self.samples.n_samples)
        return Frame.of(self.samples.pilot, second, self.moments.trusting_axes)

    @property
    def _has_few_samples(self) -> bool:
        needed = SAMPLES_PER_DIMENSION * self.moments.axes.dimension
        return len(self.samples.pilot) < max(_FEWEST_SAMPLES, needed)

    def selected(self, proposal: Proposal, count: int | None, search: Search | None) -> Estimate:
        """The model that held-out samples prefer. Without `search`, no other proposal is sought."""
        moments = self.moments
        if self._has_few_samples:
            return Estimate.unchecked(proposal.atoms, moments.axes.center, moments.axes.whitener)
        opinion = cache(lambda: moments.second_opinion(proposal, search) if search else (proposal, None))

        def decided(frame: Frame) -> Estimate:
            return Selection(self.samples, frame, count, self.rng, self.advance).decide(proposal, opinion)

        frame = self._frame
        exact = decided(frame)
        if not is_doubtful(exact) or frame.dimension > QUICK:
            return exact
        # Values on a grid may be exact or rounded. If they are rounded, atoms that find the grid seem to pay.
        blur = grid_blur(self.samples.pilot)
        if np.sum((blur[:, None] * frame.whitener) ** 2) < DITHER * frame.dimension:
            return exact
        rounded = decided(Frame.blurred(self.samples.pilot, frame.second, moments.trusting_axes, blur))
        if (
            rounded.shown == exact.shown
            and rounded.surplus >= exact.surplus
            and exact.links.max() <= MAX_LINK
        ):
            # The grid added no atoms, so noise would only hide the doubt.
            return exact
        return min(exact, rounded, key=lambda fit: (is_doubtful(fit), fit.surplus, fit.errors.max()))

    def _first(self, search: Search) -> Estimate:
        return self.selected(self.moments.first_proposal(search), self.moments.count, search)

    def _reviewed(self, search: Search) -> Estimate:
        """The likeliest model, with what a floor of noise or the outliers had hidden from it."""
        estimate = self._first(search)
        if self._has_few_samples:
            return estimate
        frame, pilot, count = self._frame, self.samples.pilot, self.moments.count
        fixed, axes = count is not None, above_the_floor(frame, pilot)
        if axes and (count or 0) <= axes.dimension < frame.dimension and is_misled(estimate, frame, axes):
            moments = Moments(self.samples, count, axes)
            confined = Decision(moments, self.rng, self.advance)._first(search)
            # Doubtful atoms that outnumber these directions stand in for a source that was left out.
            if len(confined.atoms) <= axes.dimension or not is_doubtful(confined):
                estimate = with_doubts(confined, estimate, axes.dimension, fixed)
                self.moments.cumulant = moments.cumulant
        estimate = with_rare_events(estimate, frame, pilot, fixed)
        # Dense codes show noise only outside their span, and one direction of it looks just like a source.
        lone = len(estimate.atoms) == frame.dimension - 1 and estimate.unexplained > _NEGLIGIBLE
        return replace(estimate, shown=None) if lone and not (fixed or estimate.coder.tolerance) else estimate

    def estimate(self, search: Search) -> Estimate:
        """The best dictionary that starts from the peaks of `search`."""
        estimate, count = self._reviewed(search), self.moments.count
        if not (count and is_doubtful(estimate)) or self._has_few_samples or self.samples.n_features > QUICK:
            return estimate
        # Atoms that were forced to make up a count may be worse than those that come to it freely.
        free = Decision(Moments(self.samples, None), self.rng, self.advance)._reviewed(search)
        met = replace(free, shown=free.shown or count)
        return met if len(free.atoms) == count and not is_doubtful(met) else estimate
