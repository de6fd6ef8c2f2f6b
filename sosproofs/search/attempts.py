"""Trying one level on a problem, in one choice of origin and units."""

from functools import cached_property
from typing import NamedTuple

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.rules import Fact
from sosproofs.sdp import Deadline
from sosproofs.search.blocks import build_blocks
from sosproofs.search.certificate import Deriver, averaged, terms_of
from sosproofs.search.cone import Cone, Role
from sosproofs.search.denominators import Prover, conclude
from sosproofs.search.descent import Descent
from sosproofs.search.exploration import MAX_POLISHED_VARIABLES, MAX_ZEROS, Explorer
from sosproofs.search.extraction import likely_points
from sosproofs.search.faces import through_generic_zeros, through_zeros
from sosproofs.search.levels import Level, cost
from sosproofs.search.polynomials import numerics
from sosproofs.search.problem import Problem
from sosproofs.search.quotient import Span
from sosproofs.search.readability import simplified
from sosproofs.search.symmetry import Group, permutation_group
from sosproofs.search.zeros import Zero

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


class View:
    """A problem in fixed coordinates, with what has been learned about it. Any method may raise `Refuted`."""

    def __init__(self, problem: Problem, deadline: Deadline, prover: Prover) -> None:
        self.problem, self.deadline, self.prover = problem, deadline, prover
        self.explorer, self.failures = Explorer(problem, deadline), 0
        self.is_small = len(problem.variables) <= MAX_EAGER_VARIABLES and len(problem.f) <= MAX_EAGER_TERMS
        with numerics():
            self.explorer.survey()
        if self.is_small:
            self.descend_at_random(STARTS)

    @cached_property
    def group(self) -> Group:
        return permutation_group(self.problem)

    def descend_at_random(self, count: int) -> None:
        with numerics():
            self.explorer.descend(self.explorer.landscape.random_starts(count, self.explorer.random))

    def _zeros(self) -> list[Zero]:
        zeros: dict[str, Zero] = {}
        for zero in self.explorer.zeros.values():
            if zero.key not in zeros and len(zeros) < 2 * MAX_ZEROS:
                zeros.update((image.key, image) for image in zero.orbit(self.group))
        return list(zeros.values())

    def _knowledge(self) -> tuple[int, int, bool]:
        facts = sum(1 + len(zero.flat_lines or ()) for zero in self._zeros())
        return facts, len(self.explorer.generic_zeros), self.explorer.nearly_tight

    def _solve(self, level: Level, descent: Descent) -> Outcome:
        problem, deadline = self.problem, self.deadline
        group = self.group if cost(problem, level) >= MIN_SYMMETRIC_COST else Group.trivial(problem)
        blocks, quotient = build_blocks(problem, level, group, deadline)
        blocks = through_zeros(blocks, self._zeros(), deadline)
        generic = [image for zero in self.explorer.generic_zeros for image in zero.orbit(group)]
        blocks = through_generic_zeros(blocks, generic, deadline)
        interior = descent.run(Cone.of(blocks, quotient, Role.POWER if level.stengle else Role.DENOMINATOR))
        if interior is None:
            return Outcome(None, not descent.was_infeasible)
        deriver = Deriver(problem, quotient.span if len(group) == 1 else Span(quotient.relations, deadline))
        try:
            terms = averaged(terms_of(simplified(interior, deadline)), group)
            deadline.check()
            return Outcome(
                conclude(deriver, terms, level.stengle, self.explorer.interior_points(), self.prover)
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
        explorer, variables = self.explorer, self.problem.variables
        descent = Descent(self.deadline, thorough=explorer.nearly_tight)
        outcome = self._solve(level, descent)
        if outcome.fact is not None:
            return outcome
        known, count = self._knowledge(), STARTS if self.is_small else LAZY_STARTS
        if descent.margins and variables:
            cone, margin = descent.margins[0]
            explorer.descend(likely_points(cone, margin.moments, variables, count, explorer.random))
        self.descend_at_random(count)
        self.failures += 1
        if self.is_small and self.failures == PATIENCE:
            explorer.reach_out()
        if self.is_small and outcome.inconclusive:
            explorer.scan_lines()
        if descent.met_a_face and len(variables) <= MAX_POLISHED_VARIABLES:
            explorer.sharpen()
        if descent.met_a_face and self._knowledge() != known:
            return self._solve(level, Descent(self.deadline, thorough=explorer.nearly_tight))
        return outcome
