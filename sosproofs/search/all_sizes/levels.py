"""Proofs that divide by nothing but sizes, level by level, cheapest first."""

import heapq
from collections.abc import Generator, Sequence
from contextlib import suppress
from functools import cached_property
from math import prod
from operator import ge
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
from sosproofs.results.indexed.monomials import degree, order
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.all_sizes.cone import Summation
from sosproofs.search.all_sizes.derivation import Deriver
from sosproofs.search.all_sizes.families import Families, Family, Level
from sosproofs.search.all_sizes.problem import Problem
from sosproofs.search.all_sizes.samples import Sample
from sosproofs.search.all_sizes.zeros import Zeros

# A search yields costs as it goes, by which searches take turns, and returns its proof.
Search = Generator[float, None, Fact | None]

# Costs are counted and not timed, so that the order of the steps is the same on every machine.
# These are for a level and for a block; for each Gram entry, and each unit of listing;
# and for a solve, with each of its entries times its conditions.
STEP_COST, BLOCK_COST = 150, 10
BUILDING_COST, LISTING_COST = 0.25, 0.05
SOLVE_COST, ENTRY_COST = 400, 0.02
MAX_SIZE = 60_000
MIN_WIDENED_SIZE, WIDENING = 600, 1.6
# No one level may take more than this share of the time that is left.
LEVEL_SHARE = 0.6


class Steps(NamedTuple):
    """How far a level goes beyond the least: one label, one factor, and the statement's order and degree."""

    labels: float = 0
    factors: float = 0
    order: float = 0
    degree: float = 0

    def along(self, name: str) -> "Steps":
        return self._replace(**{name: getattr(self, name) + 1})


MOST_STEPS = Steps(labels=3, factors=4, order=4, degree=4)
# Each step makes a proof longer and is less likely to be needed, so its level waits as if it cost this more.
RELUCTANCE = Steps(labels=0.8, factors=1.0, order=2.2, degree=1.6)
# Equalities let terms of high degree cancel.
RELUCTANCE_WITH_EQUALITIES = RELUCTANCE._replace(degree=1.15)


class Levels:
    def __init__(
        self, problem: Problem, samples: Sequence[Sample], limit: int | None, deadline: Deadline
    ) -> None:
        self.problem, self.samples, self.limit, self.deadline = problem, samples, limit, deadline
        self.families, self.solving_cost = Families(problem, deadline), 0.0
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
        reduction = FacialReduction(deadline)
        interior = reduction.run(self._through_zeros(cone, summation))
        self.solving_cost += sum(SOLVE_COST + ENTRY_COST * prod(c.matrix.shape) for c, _ in reduction.margins)
        if interior is None:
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

    def _priority(self, steps: Steps, size: float) -> float:
        reluctance = RELUCTANCE_WITH_EQUALITIES if self.problem.equalities else RELUCTANCE
        return size * prod(map(pow, reluctance, steps))

    def _listed(self, steps: Steps) -> tuple[list[Family], float]:
        """The level's squares, and the size of their program."""
        squares = self.families.at(self._level(steps))
        size = STEP_COST + sum(BLOCK_COST + len(family.basis) ** 2 for family in squares)
        if size > MAX_SIZE:
            raise TooLarge(f"a level passes the limit of {MAX_SIZE:,} Gram entries")
        return squares, size

    def _widened(self, steps: Steps) -> list[Family]:
        """The squares of a costly level come with as many more factors as add little to its size."""
        squares, size = self._listed(steps)
        with suppress(TooLarge):
            while size > MIN_WIDENED_SIZE and (steps := steps.along("factors")).factors <= MOST_STEPS.factors:
                wider, grown = self._listed(steps)
                if grown > WIDENING * size:
                    break
                squares = wider
        return squares

    def search(self) -> Search:
        """A level waits first at the size of the one below it, and once it is listed, at its own."""
        queue: list[tuple[float, Steps, float | None]] = [(0.0, Steps(), None)]
        queued, too_large, tried = {Steps()}, list[Steps](), list[tuple[int, frozenset[Family]]]()
        charged = 0.0
        while queue:
            _, steps, size = heapq.heappop(queue)
            if any(all(map(ge, steps, other)) for other in too_large):
                continue
            spent = self.solving_cost + self.families.work * LISTING_COST
            yield spent - charged
            charged = spent
            try:
                if size is None:
                    size = self._listed(steps)[1]
                    heapq.heappush(queue, (self._priority(steps, size), steps, size))
                    continue
                denominators, squares = self.families.denominators(self._level(steps)), self._widened(steps)
                own = frozenset(squares)
                if not any(len(denominators) <= count and own <= others for count, others in tried):
                    tried.append((len(denominators), own))
                    yield STEP_COST + size * BUILDING_COST
                    if (fact := self._attempt(denominators, squares)) is not None:
                        return fact
            except (TooLarge, OutOfTime):
                self.deadline.check()
                too_large.append(steps)
                continue
            for higher in map(steps.along, Steps._fields):
                if all(map(ge, MOST_STEPS, higher)) and higher not in queued:
                    queued.add(higher)
                    heapq.heappush(queue, (self._priority(higher, size), higher, None))
        return None
