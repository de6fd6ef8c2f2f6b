"""The selection of a model, repeated where the way the samples were recorded may have misled it.

A doubtful fit is repeated in noise that hides a grid of rounded values, in just the directions above a floor
of noise, and without a given count. Outliers are then searched for atoms that they share. Where directions
were left out, the atoms' parts in them are regressed on the codes.
"""

from dataclasses import replace
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

from sosproofs.learning.diagnostics import MAX_LINK, is_doubtful
from sosproofs.learning.likelihood.events import with_rare_events
from sosproofs.learning.likelihood.floor import above_the_floor, is_misled, with_doubts
from sosproofs.learning.likelihood.frame import DITHER, Frame, grid_blur
from sosproofs.learning.likelihood.selection import Selection
from sosproofs.learning.moments.proposals import QUICK, SAMPLES_PER_DIMENSION, Moments, Proposal, Search
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Advance, halves_of
from sosproofs.tensors.lifting import Array, unit_rows

# With fewer samples than this, no model can be checked on held-out ones.
_FEWEST_SAMPLES = 50
# The share of the variance below which no Gaussian source is suspected.
_NEGLIGIBLE = 3e-4


def _extended(estimate: Estimate, frame: Frame, pilot: Array) -> Estimate:
    """With the atoms' parts outside the frame, by regression on their codes, and the errors of those.

    The strongest directions of the samples hold a faint or rare atom only in part.
    """
    rows, second = pilot[frame.tame] - estimate.offset, frame.second[frame.tame]
    codes = estimate.coder.encode(rows, estimate.atoms)
    rows -= codes @ estimate.atoms

    def regressed(kept: NDArray[np.bool_]) -> Array:
        slopes = np.linalg.pinv((codes - codes[kept].mean(axis=0)) * kept[:, None]) @ rows
        return unit_rows(estimate.atoms + slopes - slopes @ frame.whitener @ frame.colorer)

    atoms = regressed(np.ones_like(second))
    moves = [1 - np.sum(atoms * regressed(half), axis=1) ** 2 for half in (second, ~second)]
    return replace(estimate, atoms=atoms, errors=np.minimum(estimate.errors + np.mean(moves, axis=0), 1))


class Decision:
    """Held-out likelihood's decision on what these `moments` propose."""

    def __init__(self, moments: Moments, rng: np.random.Generator, advance: Advance) -> None:
        self.moments, self.samples, self.rng, self.advance = moments, moments.samples, rng, advance

    @cached_property
    def dimension(self) -> int:
        """The most dimensions that the atoms can span, which a floor of noise may lower."""
        return self.moments.dimension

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
            estimate = Selection(self.samples, frame, count, self.rng, self.advance).decide(proposal, opinion)
            return estimate if frame.is_complete else _extended(estimate, frame, self.samples.pilot)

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
        fixed, linked = count is not None, estimate.links.max() > MAX_LINK
        axes = above_the_floor(frame, pilot, count if linked else None)
        if axes and (count or 0) <= axes.dimension < frame.dimension and is_misled(estimate, frame, axes):
            moments = Moments(self.samples, count, axes)
            confined = Decision(moments, self.rng, self.advance)._first(search)
            # Doubtful atoms that outnumber these directions stand in for a source that was left out.
            if len(confined.atoms) <= axes.dimension or not is_doubtful(confined):
                estimate = with_doubts(confined, estimate, axes.dimension, fixed)
                self.moments.cumulant, self.dimension = moments.cumulant, moments.dimension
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
