"""The route from samples to a dictionary, by the number of features and of atoms."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from sosproofs.learning.alternation import MAX_ATOMS, alternate
from sosproofs.learning.diagnostics import MAX_ERROR, is_doubtful
from sosproofs.learning.likelihood.estimates import Proposal
from sosproofs.learning.likelihood.selection import Selection
from sosproofs.learning.metrics import match_atoms
from sosproofs.learning.moments.cumulant import SHRINKAGES, Cumulants, WhitenedCumulant, check_identifiable
from sosproofs.learning.moments.rank import MAX_MISFIT, best_overcomplete, first_guess
from sosproofs.learning.moments.standardization import Standardization, principal_axes, signal_dimension
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Advance, Samples
from sosproofs.tensors.lifting import MAX_DIMENSION, Array

# Fourth moments take a fraction of a second up to the first of these dimensions, and seconds up to
# the second. Up to the third they take minutes, and are a last resort.
_QUICK, _AFFORDABLE, _LAST_RESORT = 32, 64, 128
# With fewer samples than this for each lifted dimension, slow moments would show nothing.
_SAMPLES_PER_MOMENT = 5
# Directions kept beyond the number of atoms, so that coloured noise cannot displace an atom.
_SPARE_DIMENSIONS = 16
# With fewer samples than this for each dimension, no model can be checked on held-out ones.
_SAMPLES_PER_DIMENSION = 5
_FEWEST_SAMPLES = 20
# Between the loudest and the quietest tenth of the samples. Eight Gaussian nonzeros give about 2.
_LOUDNESS_RATIO = 3

# From a cumulant, at most its number of unit rows, in its own coordinates.
Search = Callable[[WhitenedCumulant], Array]


def _is_arbitrary(estimate: Estimate) -> bool:
    """Whether a refit loses most of the atoms."""
    return bool(np.median(estimate.errors) > MAX_ERROR)


class Fitting:
    """One fit of `count` atoms, or of as many as the samples show. `front` is the cumulant in use."""

    def __init__(
        self, samples: Samples, count: int | None, rng: np.random.Generator, advance: Advance
    ) -> None:
        self.samples, self.count, self.rng, self.advance = samples, count, rng, advance
        self.front: WhitenedCumulant | None = None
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
        axes = principal_axes(self.samples.pilot)
        check_identifiable(self.count, axes.dimension, "independent directions (all that these samples span)")
        affordable = max(self.count or 1, len(self.samples.pilot) // (2 * _SAMPLES_PER_DIMENSION))
        overcomplete = self.count is None and self.dimension == self.samples.n_features <= _QUICK
        return axes if overcomplete else axes.strongest(min(self.dimension + _SPARE_DIMENSIONS, affordable))

    @cached_property
    def _cumulants(self) -> Cumulants:
        axes = self._axes.strongest(self.dimension)
        return Cumulants(self.samples, axes, self.count)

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

    def _proposal(self, front: WhitenedCumulant, search: Search) -> Proposal:
        self.front, directions = front, search(front)
        # A peak that lies outside the subspace is no atom, however well the halves agree on it.
        misfits = front.misfits(directions)
        return Proposal(
            front.to_atoms(directions), np.maximum(front.errors(directions), misfits * (misfits > MAX_MISFIT))
        )

    def _second_opinion(self, given: Proposal, search: Search) -> tuple[Proposal | None, int | None]:
        size = self._cumulants.axes.dimension
        if self._moments_are_hopeless or size < self._axes.dimension:
            return None, None
        first = self.front
        front, shown = best_overcomplete(self._cumulants, self.count if (self.count or 0) > size else None)
        if front and first and front.operator is first.operator and front.n_components == first.n_components:
            return given, shown
        proposal = None if front is None else self._proposal(front, search)
        if first is not None and not (proposal and proposal.is_clean):
            self.front = first
        return proposal, shown

    def _selected(self, proposal: Proposal, count: int | None, search: Search | None) -> Estimate:
        axes = self._axes
        if len(self.samples.pilot) < max(_FEWEST_SAMPLES, _SAMPLES_PER_DIMENSION * axes.dimension):
            return Estimate.unchecked(proposal.atoms, axes.center, axes.whitener)
        if self.front is not None:
            axes = replace(axes, trusted=self.front.standardization.trusted)
        selection = Selection(self.samples, axes, count, self.rng, self.advance)
        return selection.decide(
            proposal, lambda: self._second_opinion(proposal, search) if search else (proposal, None)
        )

    def _alternated(self) -> Estimate:
        return alternate(self.samples, self.count, self.rng, self.advance)

    def by_likelihood(self, search: Search, start: Estimate | None = None) -> Estimate:
        """The model that held-out samples prefer. `start` proposes in place of slow moments."""
        if start is not None and self.dimension > _AFFORDABLE:
            return self._selected(Proposal(start.atoms, start.errors), self.count, search)
        cumulants = self._cumulants
        front = cumulants.at(SHRINKAGES[0]).with_rank(self.count) if self.count else first_guess(cumulants)
        return self._selected(self._proposal(front, search), self.count, search)

    def _is_final(self, alternated: Estimate, overcomplete: bool) -> bool:
        """Whether it is not worth trying moments for codes with many nonzeros, or the square model."""
        if self.dimension > MAX_DIMENSION:
            return True
        if not _is_arbitrary(alternated):
            return self.dimension > _AFFORDABLE and not is_doubtful(alternated)
        if overcomplete:
            return self._moments_are_hopeless or self._varies_in_loudness
        return self.dimension > _LAST_RESORT and self._varies_in_loudness

    def best(self, search: Search) -> Estimate:
        """By likelihood where moments are affordable, and otherwise by alternation."""
        overcomplete = (self.count or 0) > self.samples.n_features
        early = self.dimension > (_QUICK if overcomplete else _AFFORDABLE)
        alternated = self._alternated() if early else None
        if alternated is not None and self._is_final(alternated, overcomplete):
            return alternated
        estimate = self.by_likelihood(search, alternated)
        # Where there are no true atoms, what is left to want is atoms that code the samples well.
        if (early or overcomplete) and _is_arbitrary(estimate):
            return alternated or self._alternated()
        return estimate

    def cumulant_for(self, estimate: Estimate) -> WhitenedCumulant:
        """The cumulant in which a search has the best chance of finding these atoms."""
        atoms, cumulants = estimate.atoms, self._cumulants
        if not estimate.refined and self.front is not None:
            return self.front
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
        fronts = []
        for shrinkage in SHRINKAGES:
            fronts.append(front := cumulants.at(shrinkage).with_rank(len(atoms)))
            if front.dimension > _QUICK:
                break
        return min(fronts, key=lambda front: front.pull(atoms))

    def unrefined(self, estimate: Estimate, front: WhitenedCumulant, directions: Array) -> Estimate:
        """The peaks `directions` in place of the estimate's atoms, with errors that count the difference."""
        self.front, atoms = front, front.to_atoms(directions)
        partners = estimate.only(match_atoms(atoms, estimate.atoms))
        signs = np.where(np.sum(atoms * partners.atoms, axis=1, keepdims=True) < 0, -1, 1)
        gaps = 1 - np.sum(atoms * partners.atoms, axis=1) ** 2
        errors = np.maximum(partners.errors, gaps)
        faint = bool(partners.errors.max(initial=0) <= MAX_ERROR < gaps.max(initial=0))
        return replace(partners, atoms=signs * atoms, errors=errors, refined=False, improvable=faint)

    def agreement(self, estimate: Estimate) -> tuple[Array, Array]:
        """Each atom's closeness to the cumulant's subspace, and the spectrum, where a cumulant was taken."""
        if self.front is None or not len(estimate.atoms):
            return 1 - estimate.errors, np.empty(0)
        front = self.front.with_rank(min(len(estimate.atoms), len(self.front.spectrum)))
        return front.quality(estimate.atoms), front.spectrum

    def refined(self, front: WhitenedCumulant, directions: Array) -> Estimate:
        """The best model that starts from the peaks `directions`."""
        return self._selected(self._proposal(front, lambda _: directions), len(directions), None)
