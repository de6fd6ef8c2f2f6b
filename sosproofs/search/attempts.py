"""Trying one level on a problem, in one choice of origin and units."""

from functools import cached_property
from typing import NamedTuple

from sosproofs.exact.polynomials import numerics
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.cone import Cone, Role
from sosproofs.relaxation.derivation import Deriver, averaged, terms_of
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.quotient import Span
from sosproofs.relaxation.rounding.facial_reduction import FacialReduction
from sosproofs.relaxation.rounding.shortening import simplified
from sosproofs.relaxation.structure.blocks import build_blocks
from sosproofs.relaxation.structure.levels import Level, cost
from sosproofs.relaxation.structure.symmetry import Group, permutation_group
from sosproofs.sdp import Deadline
from sosproofs.search.denominators import Prover, conclude
from sosproofs.search.points.descents import MAX_POLISHED_VARIABLES
from sosproofs.search.points.minima import MAX_ZEROS, Minima
from sosproofs.search.points.zeros import Zero, through_zeros

STARTS = 6
# Past this many variables or terms a descent costs more than a solve, so it waits until one has failed.
MAX_EAGER_VARIABLES = 9
MAX_EAGER_TERMS = 500
LAZY_STARTS = 2
# True claims seldom need more levels than this, so after them a distant counterexample is worth seeking.
PATIENCE = 3
# Symmetry makes a proof longer, so it is used only where it saves time.
MIN_SYMMETRIC_COST = 80


class Outcome(NamedTuple):
    """A proof, or else whether the level failed for a reason that better numerics might cure."""

    fact: Fact | None
    inconclusive: bool = False


class ScaledProblem:
    """A problem in fixed coordinates, with what has been learned about it. Any method may raise `Refuted`."""

    def __init__(self, problem: Problem, deadline: Deadline, prover: Prover) -> None:
        self.problem, self.deadline, self.prover = problem, deadline, prover
        self.minima, self.failures = Minima(problem, deadline), 0
        self.is_small = len(problem.variables) <= MAX_EAGER_VARIABLES and len(problem.f) <= MAX_EAGER_TERMS
        with numerics():
            self.minima.sample()
        if self.is_small:
            self.minima.descend_at_random(STARTS)

    @cached_property
    def group(self) -> Group:
        return permutation_group(self.problem)

    def _zeros(self) -> list[Zero]:
        zeros: dict[str, Zero] = {}
        for zero in self.minima.zeros.values():
            if zero.key not in zeros and len(zeros) < 2 * MAX_ZEROS:
                zeros.update((image.key, image) for image in zero.orbit(self.group))
        return list(zeros.values())

    def _knowledge(self) -> tuple[int, bool]:
        facts = sum(1 + len(zero.flat_lines or ()) for zero in self._zeros())
        return facts, self.minima.nearly_tight

    def _solve(self, level: Level, reduction: FacialReduction) -> Outcome:
        problem, deadline = self.problem, self.deadline
        group = self.group if cost(problem, level) >= MIN_SYMMETRIC_COST else Group.trivial(problem)
        blocks, quotient = build_blocks(problem, level, group, deadline)
        blocks = through_zeros(blocks, self._zeros(), deadline)
        interior = reduction.run(Cone.of(blocks, quotient, Role.POWER if level.stengle else Role.DENOMINATOR))
        if interior is None:
            return Outcome(None, not reduction.was_infeasible)
        deriver = Deriver(problem, quotient.span if len(group) == 1 else Span(quotient.relations, deadline))
        try:
            terms = averaged(terms_of(simplified(interior, deadline)), group)
            deadline.check()
            return Outcome(
                conclude(deriver, terms, level.stengle, self.minima.interior_points(), self.prover)
            )
        except InvalidProof:
            # Floating point misjudged a Gram matrix, and the kernel caught it.
            return Outcome(None, True)

    def attempt(self, level: Level) -> Outcome:
        with numerics():
            return self._attempt(level)
        return Outcome(None, inconclusive=True)

    def _attempt(self, level: Level) -> Outcome:
        """After a failure, descend from where the relaxation points. A new zero earns a second try."""
        minima, variables = self.minima, self.problem.variables
        reduction = FacialReduction(self.deadline, thorough=minima.nearly_tight)
        outcome = self._solve(level, reduction)
        if outcome.fact is not None:
            return outcome
        known, count = self._knowledge(), STARTS if self.is_small else LAZY_STARTS
        if reduction.margins:
            cone, margin = reduction.margins[0]
            minima.descend_near(cone, margin.moments, count)
        self.minima.descend_at_random(count)
        self.failures += 1
        if self.is_small and self.failures == PATIENCE:
            minima.reach_out()
        if self.is_small and outcome.inconclusive:
            minima.scan_lines()
        if reduction.met_a_face and len(variables) <= MAX_POLISHED_VARIABLES:
            minima.sharpen()
        if reduction.met_a_face and self._knowledge() != known:
            return self._solve(level, FacialReduction(self.deadline, thorough=minima.nearly_tight))
        return outcome
