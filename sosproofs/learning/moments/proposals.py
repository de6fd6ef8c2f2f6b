"""The directions in which atoms are sought, and the peaks of the fourth cumulant that are proposed."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sosproofs.learning.diagnostics import MAX_ERROR
from sosproofs.learning.metrics import match_atoms
from sosproofs.learning.moments.cumulant import SHRINKAGES, Cumulants, WhitenedCumulant, check_identifiable
from sosproofs.learning.moments.rank import MAX_MISFIT, best_overcomplete, first_guess, is_complete
from sosproofs.learning.moments.spectrum import Signal, signal_above_floor
from sosproofs.learning.moments.standardization import Standardization, principal_axes
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Samples
from sosproofs.tensors.lifting import Array, identifiable_rank

# Fourth moments take a fraction of a second up to the first of these dimensions, and seconds up to
# the second. Up to the third they take minutes, and are a last resort.
QUICK, AFFORDABLE, LAST_RESORT = 32, 64, 128
# A model needs this many samples for each dimension, and the moments for each lifted one.
SAMPLES_PER_DIMENSION = 5
# Directions kept beyond the number of atoms, so that coloured noise cannot displace an atom.
_SPARE_DIMENSIONS = 16
# An atom with this leverage has a dimension to itself. In small spans that happens by chance.
_OWN_DIMENSION, _LEAST_SPAN = 0.9, 4

# From a cumulant, at most its number of unit rows, in its own coordinates.
Search = Callable[[WhitenedCumulant], Array]


@dataclass(frozen=True, eq=False)
class Proposal:
    """Atoms from another method, in the user's coordinates, with the errors that it gives them.

    They are `complete` if that method sees no sign of another.
    """

    atoms: Array
    errors: Array
    complete: bool = False

    @cached_property
    def is_clean(self) -> bool:
        """Whether the errors are small, and the atoms that share a span are fewer than its quadratic forms.

        Radial shrinking can make every direction in the span of the noise a peak, without any error.
        """
        leverages = np.einsum("ij,ji->i", self.atoms, np.linalg.pinv(self.atoms))
        shared = leverages[leverages < _OWN_DIMENSION]
        span = max(round(shared.sum()), _LEAST_SPAN)
        return bool(self.errors.max() <= MAX_ERROR) and len(shared) < math.comb(span + 1, 2)


class Moments:
    """The moments' part in a fit of `count` atoms, or of as many as the samples show.

    Atoms may be confined `within` some directions. `cumulant` is the cumulant in use, once one is taken.
    """

    def __init__(self, samples: Samples, count: int | None, within: Standardization | None = None) -> None:
        self.samples, self.count, self._within = samples, count, within
        self.cumulant: WhitenedCumulant | None = None

    @cached_property
    def signal(self) -> Signal | None:
        """What the spectrum shows, where the features are many and nothing else limits the atoms' span."""
        if self.count or self._within or self.samples.n_features <= QUICK:
            return None
        return signal_above_floor(self.samples.pilot, AFFORDABLE)

    @cached_property
    def dimension(self) -> int:
        """The most dimensions that the atoms can span."""
        features = self._within.dimension if self._within else self.samples.n_features
        if self.signal and (self.signal.is_noise or features > AFFORDABLE):
            return self.signal.dimension
        return min(features, self.count or features)

    @cached_property
    def axes(self) -> Standardization:
        """The directions in which models are fitted: all of them, unless there are far fewer atoms."""
        if self._within:
            return self._within
        axes = principal_axes(self.samples.pilot)
        check_identifiable(self.count, axes.dimension, "independent directions (all that these samples span)")
        if self.count is None and self.samples.n_features <= QUICK:
            return axes
        supported = max(self.count or 1, len(self.samples.pilot) // (2 * SAMPLES_PER_DIMENSION))
        return axes.strongest(min(self.dimension + _SPARE_DIMENSIONS, supported))

    @property
    def trusting_axes(self) -> Standardization:
        """With the cumulant's judgement of which samples are outliers."""
        return (
            replace(self.axes, trusted=self.cumulant.standardization.trusted) if self.cumulant else self.axes
        )

    @cached_property
    def _cumulants(self) -> Cumulants:
        return Cumulants(self.samples, self.axes.strongest(self.dimension), self.count)

    @property
    def are_hopeless(self) -> bool:
        too_few = self.samples.n_samples < SAMPLES_PER_DIMENSION * math.comb(self.dimension + 1, 2)
        return self.dimension > (AFFORDABLE if too_few else LAST_RESORT)

    def proposal(self, cumulant: WhitenedCumulant, directions: Array) -> Proposal:
        """These peaks of this cumulant, which becomes the one in use."""
        self.cumulant = cumulant
        # A peak that lies outside the subspace is no atom, however well the halves agree on it.
        misfits = cumulant.misfits(directions)
        errors = np.maximum(cumulant.errors(directions), np.where(misfits > MAX_MISFIT, misfits, 0))
        return Proposal(cumulant.to_atoms(directions), errors, is_complete(cumulant))

    def first_proposal(self, search: Search) -> Proposal:
        """From the hardest shrinkage, which needs the fewest samples."""
        if self.count is None:
            cumulant = first_guess(self._cumulants)
        else:
            cumulant = self._cumulants.at(SHRINKAGES[0]).with_rank(self.count)
        return self.proposal(cumulant, search(cumulant))

    def second_opinion(self, given: Proposal, search: Search) -> tuple[Proposal | None, int | None]:
        """The best overcomplete proposal at any shrinkage, and the count that the moments bear out."""
        size = self._cumulants.axes.dimension
        if self.are_hopeless or size < self.axes.dimension:
            return None, None
        first = self.cumulant
        best, shown = best_overcomplete(self._cumulants, self.count if (self.count or 0) > size else None)
        if best is None:
            return None, shown
        if first and best.operator is first.operator and best.n_components == first.n_components:
            return given, shown
        proposal = self.proposal(best, search(best))
        if first and not proposal.is_clean:
            self.cumulant = first
        return proposal, shown

    def cumulant_for(self, estimate: Estimate) -> WhitenedCumulant:
        """The cumulant in which a search has the best chance of finding these atoms."""
        atoms, cumulants = estimate.atoms, self._cumulants
        if not estimate.refined and self.cumulant is not None:
            return self.cumulant
        count = min(len(atoms), identifiable_rank(self.axes.dimension))
        if count < self.axes.dimension:
            # The strongest directions would not do in coloured noise.
            metric = np.asarray(estimate.coder.metric)
            lengths = np.abs(atoms @ metric).max(axis=1, keepdims=True)
            span = replace(
                self.axes,
                whitener=metric @ np.linalg.pinv(atoms @ metric / lengths),
                colorer=atoms / lengths,
            )
            cumulants = Cumulants(self.samples, span, count)
        elif self.count is None:
            cumulants = Cumulants(self.samples, self.axes, count)
        shrinkages = SHRINKAGES if cumulants.axes.dimension <= QUICK else SHRINKAGES[:1]
        candidates = [cumulants.at(shrinkage).with_rank(count) for shrinkage in shrinkages]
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
