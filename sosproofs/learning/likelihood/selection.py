"""Moments and FastICA propose, and held-out likelihood decides.

1. The sparse model is counted, from the moments' atoms or from the square model's sources.
2. If the samples are clusters, their centres are returned, unless a signal's sources are likelier.
3. If the likelier of the two models is plainly right, it is returned.
4. Otherwise the moments give a second opinion. Dense or noisy codes with more atoms than dimensions
   defeat both models, so there the moments' own atoms are taken.
5. Unless the codes are plainly sparse, the result is checked against the characteristic function.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from sosproofs.learning.diagnostics import ARBITRARY, MAX_ERROR, MAX_LINK, MAX_UNEXPLAINED, is_doubtful
from sosproofs.learning.likelihood.clusters import Clusters
from sosproofs.learning.likelihood.counting import counted, may_lack_atoms, pruned, resized
from sosproofs.learning.likelihood.dense import checked
from sosproofs.learning.likelihood.estimates import (
    SHARP,
    proposed_estimate,
    sharpness,
    sparse_estimate,
    unexplained,
)
from sosproofs.learning.likelihood.frame import Frame
from sosproofs.learning.likelihood.noise import faint_sources
from sosproofs.learning.likelihood.separation import Separation
from sosproofs.learning.likelihood.sparse import (
    AT_ORIGIN,
    OUT_OF_REACH,
    Sparse,
    start_from_samples,
    start_sparse,
)
from sosproofs.learning.likelihood.square import Square
from sosproofs.learning.metrics import distances
from sosproofs.learning.moments.proposals import Proposal
from sosproofs.learning.refinement import Estimate, sparse_links
from sosproofs.learning.samples import Advance, Samples
from sosproofs.tensors.lifting import unit_rows

# With this sharpness, an atom that the sparse model lacks would show plainly.
_VERY_SHARP = 0.5
_ROWS_FOR_A_TRIAL = 1000

# The best that the moments can propose with more atoms than dimensions, and the count that they bear out.
SecondOpinion = Callable[[], tuple[Proposal | None, int | None]]


class Selection:
    """The choice of a model for the rows of `frame`, with `count` atoms if that is given."""

    def __init__(
        self,
        samples: Samples,
        frame: Frame,
        count: int | None,
        rng: np.random.Generator,
        advance: Advance,
    ) -> None:
        self.samples, self.count, self.rng, self.advance = samples, count, rng, advance
        self.frame = frame
        self.overcomplete = count is not None and count > frame.dimension

    def _score(self, model: Square | Sparse | Clusters) -> float:
        return float(model.log_density(self.frame.held_out).mean())

    @cached_property
    def _separation(self) -> Separation:
        return Separation(self.samples, self.frame, self.count, self.rng)

    def _start(self, proposal: Proposal) -> Sparse:
        return start_sparse(self.frame.to_directions(proposal.atoms), self.frame)

    def _counted(self, starts: list[Sparse], known: int | None = None) -> Sparse:
        start = max(starts, key=self._score) if starts[1:] else starts[0]
        return counted(start, self.frame, self.rng, self.advance, known)

    def _is_sharp(self, sparse: Sparse, level: float = SHARP) -> bool:
        return sharpness(sparse, self.frame) > level

    def _is_linked(self, sparse: Sparse) -> bool:
        return bool(sparse_links(sparse.code(self.frame.training).own_codes).max() > MAX_LINK)

    def _square_wins(self, sparse: Sparse) -> bool:
        if self.overcomplete:
            return False
        # With few atoms, the sparse model can pass sources off as noise, or as atoms that are on together.
        fair = len(sparse) > self.frame.dimension or (
            len(sparse) >= self._separation.sources.paying
            and unexplained(sparse, self.frame) <= MAX_UNEXPLAINED
            and not self._is_linked(sparse)
        )
        return not fair or self._score(self._separation.rough) > self._score(sparse)

    def _sparse_estimate(self, sparse: Sparse, proposal: Proposal) -> Estimate:
        """The sparse model's atoms, made up or cut down to the count if one was given."""
        shown = len(sparse)
        if self.count is None:
            settled = not may_lack_atoms(sparse, self.frame.training)
            return sparse_estimate(sparse, self.frame, proposal, shown if settled else None, self.rng)
        surplus = max(shown - self.count, 0)
        if self.count != shown:
            lone = self.count == shown + 1 and (
                not sparse.settled or faint_sources(sparse.noise, sparse.mixing, self.frame) == 1
            )
            # Atoms whose codes depend on each other are no evidence of their number.
            shown = self.count if lone or self._is_linked(sparse) else shown
            models = [sparse, self._start(proposal).fitted(self.frame.training, 4)]
            models = [resized(model, self.count, self.frame, self.rng) for model in models]
            sparse = max(models, key=self._score)
        # A given count settles whether one axis of the noise is a source.
        return replace(
            sparse_estimate(sparse, self.frame, proposal, shown, self.rng), shown=shown, surplus=surplus
        )

    def _of_square(self, sparse: Sparse, proposal: Proposal) -> Estimate:
        """The sources, unless they are in doubt and as many sharp sparse codes are not.

        Their densities have any shape, so on codes of few values even wrong sources are the likelier.
        """
        sources = self._separation.estimate
        if not (is_doubtful(sources) and self._is_sharp(sparse) and len(sparse) == len(sources.atoms)):
            return sources
        rival = self._sparse_estimate(sparse, proposal)
        agrees = distances(rival.atoms, sources.atoms).max() < MAX_ERROR
        return (
            rival if not is_doubtful(rival) and (agrees or self._is_sharp(sparse, _VERY_SHARP)) else sources
        )

    def _likeliest(self, sparse: Sparse, proposal: Proposal) -> Estimate:
        """The atoms of whichever model held-out rows prefer."""
        if self._square_wins(sparse):
            return self._of_square(sparse, proposal)
        estimate = self._sparse_estimate(sparse, proposal)
        if self.overcomplete or len(sparse) > self.frame.dimension:
            return estimate
        # A higher likelihood is worth nothing from atoms that a refit does not find again. Those
        # that only make up a given count are not held against the model.
        own = estimate
        if len(estimate.atoms) != len(sparse):
            own = sparse_estimate(sparse, self.frame, proposal, len(sparse), self.rng)
        if own.errors.max() <= MAX_ERROR:
            return estimate
        # Sources that stray from atoms which are merely rough may owe their steadiness to a bias.
        sources, rough = self._separation.estimate, own.errors.max() <= ARBITRARY
        return estimate if rough and distances(sources.atoms, own.atoms).max() > MAX_ERROR else sources

    def _is_plain(self, sparse: Sparse, proposal: Proposal) -> bool:
        """Whether the better model is so plainly right that the moments could add nothing."""
        if self._square_wins(sparse):
            return not self._separation.may_stand_in
        confirmed = proposal.is_clean and len(proposal.atoms) == len(sparse)
        return self._is_sharp(sparse, SHARP if confirmed else _VERY_SHARP)

    def _first_count(self, proposal: Proposal) -> Sparse:
        """The sparse model from the proposal, or from the square model's sources if they start better."""
        starts = [self._start(proposal)]
        if not (self.overcomplete and (proposal.is_clean or self._is_sharp(starts[0]))):
            sources = self._separation.sources
            starts.append(start_sparse(unit_rows(sources.mixing[: max(sources.paying, 1)]), self.frame))
        # Where the moments bear out a given count, and each of their atoms pays, no others need be sought.
        known = self.count if self.overcomplete and proposal.is_clean and proposal.complete else None
        return self._about_origin(self._counted(starts, known))

    def _about_origin(self, sparse: Sparse) -> Sparse:
        """This model, or a likelier one whose atoms start as samples.

        The other starts come from centred samples, in which positive codes show as differences of atoms.
        """
        frame, distance = self.frame, self.frame.from_origin(sparse.offset)
        if not (AT_ORIGIN < distance < OUT_OF_REACH or (distance < AT_ORIGIN and self._is_linked(sparse))):
            return sparse
        rows = frame.training[:_ROWS_FOR_A_TRIAL]
        rival = start_from_samples(min(2 * len(sparse) + 2, len(rows)), frame, self.rng)
        rival = pruned(rival.fitted(rows, 8), rows).fitted(rows, 4)
        if self._score(rival) < self._score(sparse):
            return sparse
        return max(sparse, self._counted([rival]), key=self._score)

    def _recount(self, sparse: Sparse, rivals: list[Proposal]) -> Sparse:
        """Rare and faint atoms may pay on more rows, or from a better start."""
        before, self.frame = self.frame, self.frame.enlarged()
        starts = [self._start(rival).fitted(self.frame.training, 4) for rival in rivals]
        return self._counted([sparse, *starts]) if starts or self.frame is not before else sparse

    def _against_moments(self, sparse: Sparse, moments: Proposal, shown: int | None) -> Estimate:
        """The likeliest model if its codes are sharp. Otherwise the moments, if they have more to show."""
        if self._is_sharp(sparse):
            estimate = self._likeliest(sparse, moments)
            missed = moments.is_clean and (shown or 0) > len(sparse) and not self._square_wins(sparse)
            return replace(estimate, shown=None) if missed and self.count is None else estimate
        count = len(moments.atoms)
        # Unreliable peaks are taken only where the sparse model falls short of an overcomplete count.
        usable = count >= len(sparse) if moments.is_clean else self.overcomplete and count > len(sparse)
        if not usable or (self.count is None and not self._separation.is_dependent):
            return self._without_moments(sparse, moments)
        if count == len(sparse):
            shown = count
        if self.count in (None, count):
            return proposed_estimate(self._start(moments), self.frame, moments.errors, shown or self.count)
        estimate = self._likeliest(sparse, moments)
        return replace(estimate, shown=shown or estimate.shown)

    def _without_moments(self, sparse: Sparse, proposal: Proposal) -> Estimate:
        """Dense sources that depend on each other may stand in for more than the moments can identify."""
        estimate = self._likeliest(sparse, proposal)
        if self.count is not None or self._is_sharp(sparse) or self._separation.steps is not None:
            return estimate
        dependent = estimate.links.max() > 0 or self._separation.is_dependent_without_noise
        return replace(estimate, shown=None) if dependent else estimate

    def _clusters(self, sparse: Sparse) -> Estimate | None:
        """The centres of clusters, if those are likelier than the other models, and as few as their atoms."""
        count, square = len(sparse), self._square_wins(sparse)
        if not (
            self._separation.is_dependent if square else self.frame.from_origin(sparse.offset) > AT_ORIGIN
        ):
            return None
        if square:
            count = max(count, self._separation.sources.shown)
        # One more may have served as the offset. Independent codes of few values give many more still.
        fits = [Clusters.of(self.frame, max(count - 1, 2), self.rng)]
        while len(fits[-1]) < count + 2:
            fits.append(fits[-1].split())
        price = self.frame.training.price / len(self.frame.training)
        best = max(fits, key=lambda fit: self._score(fit) - price * len(fit))
        # Sources that depend on each other are no rival, except in signals and pictures, where true ones may.
        rival = self._separation.rough if square and self._separation.steps is not None else sparse
        if self._score(best) < self._score(rival):
            return None
        best = best.merged()
        if len(best) == len(fits[-1]) or not best.are_exclusive:
            return None
        estimate = best.estimate()
        return estimate if self.count in (None, len(estimate.atoms)) else None

    def _chosen(self, sparse: Sparse, proposal: Proposal, second_opinion: SecondOpinion) -> Estimate:
        """The second opinion is asked for only where neither model is plainly right."""
        if self._is_plain(sparse, proposal):
            # More rows serve only to find further atoms, and a count that is met asks for none.
            if not self._square_wins(sparse) and len(sparse) != self.count:
                sparse = self._recount(sparse, [])
            return self._likeliest(sparse, proposal)
        moments, shown = second_opinion()
        if not self._square_wins(sparse) or (moments is not None and moments.is_clean):
            sparse = self._recount(sparse, [] if moments is None or moments is proposal else [moments])
        if moments is None:
            return self._without_moments(sparse, proposal)
        return self._against_moments(sparse, moments, shown)

    def decide(self, proposal: Proposal, second_opinion: SecondOpinion) -> Estimate:
        """The best dictionary."""
        if self.frame.dimension == 1:
            return self._separation.estimate
        sparse = self._first_count(proposal)
        if (centres := self._clusters(sparse)) is not None:
            return centres
        estimate = self._chosen(sparse, proposal, second_opinion)
        plainly_sparse = estimate.coder.tolerance > 0 and not is_doubtful(estimate)
        if estimate.of_steps or plainly_sparse or self._is_sharp(sparse, _VERY_SHARP):
            return estimate
        fixed, smooth = self.count is not None, self._separation.steps is not None
        return checked(estimate, self.samples, self.frame, self.rng, fixed=fixed, smooth=smooth)
