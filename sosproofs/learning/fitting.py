"""The route from samples to a dictionary, by the number of features and of atoms.

In few dimensions, a search of the fourth cumulant proposes atoms, and held-out likelihood decides
(`Decision.estimate`). In many, the cumulant is costly, so alternation goes first, and moments are
taken only if they could still do better (`Fitting.best`). An estimator whose atoms must come from its
own search takes just the count and the errors from that decision (`Moments.unrefined`).

1. Samples are whitened robustly, and long ones shrunk. Constant and duplicate columns drop out.
2. Both models are fitted on up to 20,000 rows: independent sources of any shape, and sparse codes in Gaussian
   noise of any covariance. An atom stays if it saves more nats than its description costs.
3. Refits on halves give the errors. The halves are runs of neighbouring rows, so that drift shows.
4. Dense codes are checked against the characteristic function, and outliers for atoms that they share.

Copies of a row count once. If neighbouring rows are alike, their differences are separated too. Where
alternation finds only arbitrary atoms in few enough dimensions, it is tried again on whitened samples.

Without true atoms, as in photographs, alternation's atoms are returned, since they code well. They then need
no offset, unless the samples lie far from the origin.
"""

import numpy as np

from sosproofs.learning.alternation import MAX_ATOMS, alternate
from sosproofs.learning.diagnostics import MAX_ERROR, is_doubtful
from sosproofs.learning.likelihood.decision import Decision
from sosproofs.learning.moments.copies import without_copies
from sosproofs.learning.moments.cumulant import check_identifiable
from sosproofs.learning.moments.proposals import AFFORDABLE, LAST_RESORT, QUICK, Moments, Proposal, Search
from sosproofs.learning.refinement import Estimate
from sosproofs.learning.samples import Advance, Samples
from sosproofs.tensors.lifting import MAX_DIMENSION, unit_rows

# Between the loudest and the quietest tenth of the samples. Eight Gaussian nonzeros give about 2.
_LOUDNESS_RATIO = 3
# Peaks with this error are too far from any atom for likelihood, or gentler shrinking, to start from.
_USELESS_ERROR = 0.3


def _is_arbitrary(estimate: Estimate) -> bool:
    """Whether a refit loses most of the atoms."""
    return bool(np.median(estimate.errors) > MAX_ERROR)


class Fitting:
    """One fit of `count` atoms, or of as many as the samples show."""

    def __init__(
        self, samples: Samples, count: int | None, rng: np.random.Generator, advance: Advance
    ) -> None:
        check_identifiable(count, samples.n_features, "features")
        if count is not None and count > MAX_ATOMS:
            raise ValueError(f"The limit is {MAX_ATOMS:,} atoms, and {count:,} were asked for.")
        self.samples, self.count, self.rng, self.advance = without_copies(samples), count, rng, advance
        self.moments = Moments(self.samples, count)
        self.decision = Decision(self.moments, rng, advance)

    @property
    def _is_overcomplete(self) -> bool:
        return (self.count or 0) > self.samples.n_features

    @property
    def _varies_in_loudness(self) -> bool:
        """Whether sizes vary far more than many independent nonzeros allow, as in a picture's patches."""
        rows = self.samples.pilot[:1000]
        peaks = np.abs(rows - np.median(rows, axis=0)).max(axis=1)
        return bool(np.quantile(peaks, 0.9) > _LOUDNESS_RATIO * np.quantile(peaks, 0.1))

    def _alternated(self) -> Estimate:
        return alternate(self.samples, self.count, self.rng, self.advance)

    def _whitened_proposal(self) -> Proposal | None:
        """Alternation's atoms for whitened samples, unless they are arbitrary. Loud atoms hide none there."""
        axes = self.moments.axes
        whitened = Samples(axes.whiten(self.samples.pilot), verbose=False)
        found = alternate(whitened, self.count, self.rng, self.advance)
        return None if _is_arbitrary(found) else Proposal(unit_rows(found.atoms @ axes.native), found.errors)

    def _is_final(self, alternated: Estimate) -> bool:
        """Whether it is not worth trying moments for codes with many nonzeros, or the square model."""
        if self.moments.dimension > MAX_DIMENSION:
            return True
        if not _is_arbitrary(alternated):
            return self.moments.dimension > AFFORDABLE and not is_doubtful(alternated)
        if self._is_overcomplete:
            return self.moments.are_hopeless or self._varies_in_loudness
        return self.moments.dimension > LAST_RESORT and self._varies_in_loudness

    def _after_alternation(self, alternated: Estimate, search: Search) -> Estimate:
        """These atoms, unless likelihood can find ones that are not arbitrary."""
        retry = self._is_overcomplete and _is_arbitrary(alternated) and self.moments.dimension <= LAST_RESORT
        if retry and (proposal := self._whitened_proposal()):
            return self.decision.selected(proposal, self.count, search)
        if self._is_final(alternated):
            return alternated
        if self.moments.dimension > AFFORDABLE:
            proposal = Proposal(alternated.atoms, alternated.errors)
        else:
            proposal = self.moments.first_proposal(search)
            if _is_arbitrary(alternated) and np.median(proposal.errors) > _USELESS_ERROR:
                return alternated
        estimate = self.decision.selected(proposal, self.count, search)
        return alternated if _is_arbitrary(estimate) else estimate

    def best(self, search: Search) -> Estimate:
        """By likelihood where moments are quick, and otherwise by alternation first."""
        if self.moments.dimension > (QUICK if self._is_overcomplete else AFFORDABLE):
            return self._after_alternation(self._alternated(), search)
        signal = self.moments.signal
        # A few loud atoms stand above the others, as they would above noise.
        if signal and not signal.is_noise and self.samples.n_features > AFFORDABLE:
            alternated = self._alternated()
            if not _is_arbitrary(alternated) and len(alternated.atoms) > AFFORDABLE:
                return alternated
        estimate = self.decision.estimate(search)
        # Where there are no true atoms, what is left to want is atoms that code the samples well.
        return self._alternated() if self._is_overcomplete and _is_arbitrary(estimate) else estimate
