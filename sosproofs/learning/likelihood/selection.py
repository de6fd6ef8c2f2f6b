"""Moments and FastICA propose, and held-out likelihood decides."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from sosproofs.learning.diagnostics import MAX_ERROR, MAX_LINK, MAX_UNEXPLAINED
from sosproofs.learning.likelihood.counting import counted, resized
from sosproofs.learning.likelihood.estimates import (
    SHARP,
    Proposal,
    Sources,
    proposed_estimate,
    sharpness,
    sparse_estimate,
    square_estimate,
    unexplained,
)
from sosproofs.learning.likelihood.frame import Frame
from sosproofs.learning.likelihood.sparse import Sparse, start_sparse
from sosproofs.learning.likelihood.square import Square
from sosproofs.learning.moments.standardization import Standardization
from sosproofs.learning.refinement import Estimate, are_dependent, links
from sosproofs.learning.samples import Advance, Samples, halves_of
from sosproofs.tensors.lifting import unit_rows

# In this many dimensions or fewer, a second start and four times the rows cost little.
_FEW_DIMENSIONS = 16
_ROWS_PER_SOURCE = 250
# With this sharpness, an atom that the sparse model lacks would show plainly.
_VERY_SHARP = 0.3
# Along a direction in which neighbouring rows are alike, their differences have less than this variance.
# Independent rows give 2, give or take a few times √(dimensions/rows).
_SMOOTH = 1.7

# The best that the moments can propose with more atoms than dimensions, and the count that they bear out.
SecondOpinion = Callable[[], tuple[Proposal | None, int | None]]


class Selection:
    """The choice of a model in the directions of `axes`, with `count` atoms if that is given."""

    def __init__(
        self,
        samples: Samples,
        axes: Standardization,
        count: int | None,
        rng: np.random.Generator,
        advance: Advance,
    ) -> None:
        self.samples, self.axes, self.count, self.rng, self.advance = samples, axes, count, rng, advance
        self.frame = Frame.of(samples.pilot, halves_of(samples.pilot_indices, samples.n_samples), axes)
        self.overcomplete = count is not None and count > axes.dimension

    def _score(self, model: Square | Sparse) -> float:
        return float(model.log_density(self.frame.held_out).mean())

    @cached_property
    def _square(self) -> Square:
        size = self.frame.dimension
        rows = self.frame.rows[len(self.frame.held_out) :][
            : max(len(self.frame.training), _ROWS_PER_SOURCE * size)
        ]
        starts = np.linalg.qr(self.rng.standard_normal((1 + (size <= _FEW_DIMENSIONS), size, size)))[0]
        return max(
            (Square.by_fastica(rows, start, rounds=30 + 3 * size).fitted(rows, 8) for start in starts),
            key=self._score,
        )

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self._square, self.frame)

    @cached_property
    def _final_square(self) -> Square:
        return self._square.fitted(self.frame.rows, 30)

    @cached_property
    def _square_estimate(self) -> tuple[Estimate, bool]:
        """The sources, and whether they come from the differences of neighbouring rows."""
        square = self._final_square
        estimate = square_estimate(square, self.frame, self.count, self.rng)
        if self.frame.dimension == 1 or (steps := self._steps) is None:
            return estimate, False
        start = replace(square, unmixing=square.unmixing @ (steps.colorer @ self.frame.whitener).T)
        stepped = start.fitted(steps.rows, 30)
        count = self.count or max(len(estimate.atoms), Sources(stepped, steps).shown)
        other = square_estimate(stepped, steps, count, self.rng)
        # Where neither is reliable, the sources that are further from Gaussian are the better separated.
        further = estimate.errors.max() > MAX_ERROR and stepped.savings().sum() > square.savings().sum()
        if _doubt(other) >= _doubt(estimate) and not further:
            return estimate, False
        return other.on(self.samples.pilot[self.frame.tame], estimate.offset, estimate.unexplained), True

    @cached_property
    def _steps(self) -> Frame | None:
        """The differences of neighbouring rows, if the rows are a signal or a picture.

        They have the same atoms, and often far more independent sources. Sorting makes rows alike
        too, but along one direction only.
        """
        indices, frame = self.samples.pilot_indices, self.frame
        steps = self.samples.take(np.where(indices > 0, indices - 1, 1)) - self.samples.pilot
        axes = replace(
            self.axes, center=np.zeros_like(frame.center), whitener=frame.whitener, colorer=frame.colorer
        )
        stepped = Frame.of(steps, frame.second, axes)
        variances = np.linalg.svd(stepped.colorer @ frame.whitener, compute_uv=False) ** 2
        return (
            stepped if np.sum(variances < _SMOOTH - 6 * np.sqrt(frame.dimension / len(steps))) > 1 else None
        )

    def _start(self, proposal: Proposal) -> Sparse:
        return start_sparse(self.frame.to_directions(proposal.atoms), self.frame)

    def _counted(self, starts: list[Sparse]) -> Sparse:
        start = max(starts, key=self._score) if starts[1:] else starts[0]
        return counted(start, self.frame, self.rng, self.advance)

    def _is_linked(self, sparse: Sparse) -> bool:
        return bool(links(sparse.code(self.frame.training).own_codes).max() > MAX_LINK)

    def _square_wins(self, sparse: Sparse) -> bool:
        if self.overcomplete:
            return False
        # With few atoms, the sparse model can pass sources off as noise, or as atoms that are on together.
        fair = len(sparse) > self.frame.dimension or (
            len(sparse) >= self._sources.paying
            and unexplained(sparse.noise, sparse.mixing, self.frame) <= MAX_UNEXPLAINED
            and not self._is_linked(sparse)
        )
        return not fair or self._score(self._square) > self._score(sparse)

    def _sparse_estimate(self, sparse: Sparse, proposal: Proposal) -> Estimate:
        shown = len(sparse)
        if self.count is not None and self.count != shown:
            # Atoms whose codes depend on each other are no evidence of their number.
            shown = self.count if self._is_linked(sparse) else shown
            models = [sparse, self._start(proposal).fitted(self.frame.training, 4)]
            sparse = max(
                (resized(model, self.count, self.frame, self.rng) for model in models), key=self._score
            )
        return sparse_estimate(sparse, self.frame, proposal, shown, self.rng)

    def _estimate(self, sparse: Sparse, proposal: Proposal) -> Estimate:
        if not self._square_wins(sparse):
            estimate = self._sparse_estimate(sparse, proposal)
            # A higher likelihood is worth nothing from atoms that a refit does not find again.
            needed = (
                self.overcomplete
                or len(sparse) > self.frame.dimension
                or self.count not in (None, len(sparse))
            )
            if needed or estimate.errors.max() <= MAX_ERROR:
                return estimate
        return self._square_estimate[0]

    def _is_plain(self, sparse: Sparse, proposal: Proposal) -> bool:
        """Whether the better model is so plainly right that the moments could add nothing."""
        sharp = sharpness(sparse, self.frame)
        if not self._square_wins(sparse):
            lacking = len(proposal.atoms) - len(sparse)
            if proposal.is_clean and lacking >= 0:
                return sharp > SHARP and not lacking
            return sharp > _VERY_SHARP
        # Sources that stand in for a greater number of atoms would depend on each other.
        estimate, stepped = self._square_estimate
        steady = estimate.errors.max() <= MAX_ERROR or estimate.gaussian > 1
        return stepped or (steady and not are_dependent(self._final_square.codes))

    def _moments_win(self, moments: Proposal, sparse: Sparse) -> bool:
        """Dense or noisy codes with more atoms than dimensions defeat both models, but not the moments."""
        lacking = len(moments.atoms) - len(sparse)
        if sharpness(sparse, self.frame) > SHARP:
            return False
        return lacking >= 0 if moments.is_clean else self.overcomplete and lacking > 0

    def decide(self, proposal: Proposal, second_opinion: SecondOpinion) -> Estimate:
        """The best dictionary. The second opinion is asked for only where neither model is plainly right."""
        if self.frame.dimension == 1:
            return self._square_estimate[0]
        starts = [self._start(proposal)]
        if not (self.overcomplete and (proposal.is_clean or sharpness(starts[0], self.frame) > SHARP)):
            sources = self._sources
            starts.append(start_sparse(unit_rows(sources.mixing[: max(sources.paying, 1)]), self.frame))
        sparse = self._counted(starts)
        plain = self._is_plain(sparse, proposal)
        moments, shown = (None, None) if plain else second_opinion()

        if not self._square_wins(sparse) or (moments is not None and moments.is_clean):
            # Rare and faint atoms pay only on more rows, or from a better start.
            rivals = [] if moments is None or np.array_equal(moments.atoms, proposal.atoms) else [moments]
            more = self.frame.dimension <= _FEW_DIMENSIONS and len(self.frame.rows) > 2 * len(
                self.frame.training
            )
            if rivals or more:
                self.frame = self.frame.enlarged() if more else self.frame
                starts = [self._start(rival).fitted(self.frame.training, 4) for rival in rivals]
                sparse, proposal = self._counted([sparse, *starts]), moments or proposal
        if moments is None or not self._moments_win(moments, sparse):
            estimate = self._estimate(sparse, proposal)
            # Dense sources that depend on each other may stand in for more than the moments can identify.
            # Signals, though, have too few independent rows for a slight dependence to count.
            dense = not plain and sharpness(sparse, self.frame) < SHARP and estimate.links.max() > 0
            missed = (shown or 0) > len(estimate.atoms) and moments is not None and moments.is_clean
            unsure = self.count is None and (
                (dense and self._steps is None) or (missed and not self._square_wins(sparse))
            )
            return replace(estimate, shown=None) if unsure else estimate
        shown = len(sparse) if len(sparse) == len(moments.atoms) else shown
        if self.count not in (None, len(moments.atoms)):
            estimate = self._estimate(sparse, proposal)
            return replace(estimate, shown=shown or estimate.shown)
        return proposed_estimate(self._start(moments), self.frame, moments.errors, shown or self.count)


def _doubt(estimate: Estimate) -> float:
    return float(estimate.errors.max() + max(estimate.links.max(), 0) / 4)
