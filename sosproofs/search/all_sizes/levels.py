"""Proofs that divide by nothing but sizes, level by level, cheapest first."""

import heapq
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproofs.exact.polynomials import numerics, tuples
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.cone import Cone, Interior
from sosproofs.relaxation.rounding.faces import pruned
from sosproofs.relaxation.rounding.facial_reduction import FacialReduction
from sosproofs.relaxation.rounding.shortening import simplified
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.all_sizes.cone import Summation
from sosproofs.search.all_sizes.derivation import Deriver
from sosproofs.search.all_sizes.families import Families, Family, Level
from sosproofs.search.all_sizes.monomials import degree, order
from sosproofs.search.all_sizes.problem import Problem
from sosproofs.search.all_sizes.samples import Sample
from sosproofs.search.all_sizes.zeros import Zeros

# A search yields what its next step will cost, in entries of Gram matrices, and returns its proof.
Search = Generator[float, None, Fact | None]

STEP_COST = 150
BLOCK_COST = 10
LISTING_COST = 0.05
MAX_COST = 60_000
# No one level may take more than this share of the time that is left.
LEVEL_SHARE = 0.6


class Steps(NamedTuple):
    """How far a level goes beyond the least: one label, one factor, and the statement's order and degree."""

    labels: float = 0
    factors: float = 0
    order: float = 0
    degree: float = 0


MOST_STEPS = Steps(labels=3, factors=4, order=4, degree=4)
# Each step makes a proof longer and is less likely to be needed, so its level waits as if it cost this more.
RELUCTANCE = Steps(labels=0.8, factors=1.0, order=2.2, degree=1.6)


class Levels:
    def __init__(
        self, problem: Problem, samples: Sequence[Sample], limit: int | None, deadline: Deadline
    ) -> None:
        self.problem, self.samples, self.limit, self.deadline = problem, samples, limit, deadline
        self.families = Families(problem, deadline)
        symmetry, terms = self.families.symmetry, [term for g in problem.polynomials for term in g]
        counts = symmetry.greatest_counts(problem.polynomials)
        self.least = Level(1, 1, max(1, *map(order, terms)), max(map(degree, terms)), counts)
        self.most_counts = [symmetry.greatest(row) for row in np.eye(len(counts), dtype=int).tolist()]
        self.most_degree = min(symmetry.greatest([1] * len(counts)), np.inf if limit is None else limit)

    @cached_property
    def zeros(self) -> Zeros:
        return Zeros(self.families, self.samples)

    def _level(self, steps: Steps) -> Level:
        least = self.least
        return Level(
            int(least.labels + steps.labels),
            int(least.factors + steps.factors),
            int(least.order + steps.order),
            int(min(least.degree + steps.degree, self.most_degree)),
            tuple(int(min(own + steps.degree, most)) for own, most in zip(least.counts, self.most_counts)),
        )

    def _through_zeros(self, cone: Cone, summation: Summation) -> Cone:
        blocks = []
        for block in cone.blocks:
            summation.deadline.check()
            if block.sector >= summation.denominators:
                basis = list(map(summation.monomial, tuples(block.monomials)))
                block = self.zeros.narrowed(block, summation.families[block.sector], basis)
            blocks.append(block)
        return cone if [block.order for block in blocks] == cone.orders else cone.over(blocks)

    def _solve(self, denominators: list[Family], squares: list[Family], deadline: Deadline) -> Fact | None:
        summation = Summation(self.families, denominators, squares, deadline)
        cone = summation.cone
        if not cone.matrix[0].nnz:
            return Deriver(summation).derived(Interior(cone.blocks[:1], [[[fmpq(1)]]], cone))
        if not (cone := pruned(cone)).is_promising:
            return None
        if (interior := FacialReduction(deadline).run(self._through_zeros(cone, summation))) is None:
            return None
        with self.deadline.enforced():
            return Deriver(summation).derived(simplified(interior, self.deadline))

    def _attempt(self, denominators: list[Family], squares: list[Family]) -> Fact | None:
        deadline = self.deadline.share(LEVEL_SHARE)
        # The kernel refuses a Gram matrix that floating point misjudged.
        with suppress(InvalidProof), numerics(), deadline.enforced():
            fact = self._solve(denominators, squares, deadline)
            return fact if fact is None or self.limit is None or fact.degree <= self.limit else None
        return None

    def search(self) -> Search:
        """A level waits first at the cost of the one below it, and once it is listed, at its own."""
        queue: list[tuple[float, Steps, float | None]] = [(0.0, Steps(), None)]
        queued, too_large, tried = {Steps()}, list[Steps](), set[tuple[int, frozenset[Family]]]()
        charged = 0
        while queue:
            _, steps, cost = heapq.heappop(queue)
            if any(all(a >= b for a, b in zip(steps, other)) for other in too_large):
                continue
            yield (self.families.work - charged) * LISTING_COST
            level, charged = self._level(steps), self.families.work
            try:
                denominators, squares = self.families.denominators(level), self.families.at(level)
                if cost is None:
                    cost = STEP_COST + sum(BLOCK_COST + len(family.basis) ** 2 for family in squares)
                    if cost <= MAX_COST:
                        heapq.heappush(queue, (_priority(steps, cost), steps, cost))
                    continue
                if (key := (len(denominators), frozenset(squares))) not in tried:
                    tried.add(key)
                    yield cost
                    if (fact := self._attempt(denominators, squares)) is not None:
                        return fact
            except (TooLarge, OutOfTime):
                self.deadline.check()
                too_large.append(steps)
                continue
            for axis, most in enumerate(MOST_STEPS):
                higher = Steps(*(own + (place == axis) for place, own in enumerate(steps)))
                if higher[axis] <= most and higher not in queued:
                    queued.add(higher)
                    heapq.heappush(queue, (_priority(higher, cost), higher, None))
        return None


def _priority(steps: Steps, cost: float) -> float:
    return cost * prod(map(pow, RELUCTANCE, steps))
