"""The one loop that decides what to try next: cheap things first, and never past the deadline."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ZERO, constant
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.sdp import Deadline
from sosproofs.search.blocks import build_blocks
from sosproofs.search.certificate import Deriver, averaged, terms_of
from sosproofs.search.cone import Cone, Role
from sosproofs.search.denominators import conclude, from_contradiction
from sosproofs.search.descent import Descent
from sosproofs.search.exploration import MAX_ZEROS, Explorer, Refuted
from sosproofs.search.extraction import likely_points
from sosproofs.search.faces import through_zeros
from sosproofs.search.levels import Level, cost, schedule
from sosproofs.search.problem import Problem
from sosproofs.search.quotient import Span
from sosproofs.search.readability import simplified
from sosproofs.search.scaling import balanced, centred
from sosproofs.search.symmetry import Group, permutation_group
from sosproofs.search.zeros import Zero

STARTS = 6
# Past this many variables or terms a descent costs more than a solve, so it waits until one has failed.
MAX_EAGER_VARIABLES = 9
MAX_EAGER_TERMS = 500
# Symmetry makes a proof longer, so it is used only where it saves time.
MIN_SYMMETRIC_COST = 80
# The zeros of a denominator are a simpler problem, or else not worth pursuing.
MAX_NESTING = 2
MAX_NESTED_LEVELS = 8
MAX_OVERSIZED_LEVELS = 3

CONTRADICTION = Relation(constant(-1), ">=", ZERO)


class Search:
    """The search for one statement. `log` says what became of each level."""

    def __init__(self, problem: Problem, deadline: Deadline, nesting: int = 0) -> None:
        self.problem, self.deadline, self.nesting = balanced(centred(problem)), deadline, nesting
        self.explorer = Explorer(self.problem, deadline)
        self.log: list[tuple[Level, str]] = []
        self.oversized: list[str] = []

    @cached_property
    def group(self) -> Group:
        return permutation_group(self.problem)

    def _zeros(self) -> list[Zero]:
        zeros = {}
        for zero in self.explorer.zeros.values():
            if zero.key not in zeros and len(zeros) < 2 * MAX_ZEROS:
                zeros.update((image.key, image) for image in zero.orbit(self.group))
        return list(zeros.values())

    def _subproblem(self, statement: Statement) -> Fact | None:
        if self.nesting >= MAX_NESTING:
            return None
        try:
            search = Search(Problem.of(statement, self.problem.names), self.deadline, self.nesting + 1)
            return search.run(schedule(search.problem)[:MAX_NESTED_LEVELS])
        except TooLarge:
            return None

    def attempt(self, level: Level) -> tuple[Fact | None, Descent]:
        problem, deadline = self.problem, self.deadline
        group = self.group if cost(problem, level) >= MIN_SYMMETRIC_COST else Group.trivial(problem)
        blocks, quotient = build_blocks(problem, level, group, deadline)
        blocks = through_zeros(blocks, self._zeros() if self.explorer.zeros else [], deadline)
        descent = Descent(deadline, thorough=self.explorer.nearly_tight)
        interior = descent.run(Cone.of(blocks, quotient, Role.POWER if level.stengle else Role.DENOMINATOR))
        if interior is None:
            return None, descent
        terms = averaged(terms_of(simplified(interior, deadline)), group)
        ideal = quotient.span if len(group) == 1 else Span(quotient.relations, deadline)
        deadline.check()
        try:
            points = self.explorer.interior_points()
            return conclude(Deriver(problem, ideal), terms, level.stengle, points, self._subproblem), descent
        except InvalidProof:
            # Floating point misjudged a Gram matrix, and the kernel caught it.
            return None, descent

    def _learn_from(self, descent: Descent) -> bool:
        """Descend from where the failed relaxation points. Say whether that found a new zero."""
        explorer, known = self.explorer, len(self._zeros())
        count = STARTS if len(self.problem.variables) <= MAX_EAGER_VARIABLES else 2
        if descent.margins and self.problem.variables:
            cone, margin = descent.margins[0]
            explorer.descend(likely_points(cone, margin.moments, self.problem.variables, count, explorer.random))
        explorer.descend(explorer.random_starts(count))
        return len(self._zeros()) > known

    def _try(self, level: Level) -> Fact | None:
        self.log.append((level, "time ran out"))
        try:
            fact, descent = self.attempt(level)
            if fact is None and self._learn_from(descent) and not descent.was_infeasible:
                fact, descent = self.attempt(level)
        except TooLarge as error:
            self.oversized.append(f"{level}: {error}")
            self.log.pop()
            return None
        self.log[-1] = level, "no certificate" if descent.was_infeasible else "a numerical certificate, but no exact one"
        return fact

    def explore(self) -> None:
        self.explorer.survey()
        if len(self.problem.variables) <= MAX_EAGER_VARIABLES and len(self.problem.f) <= MAX_EAGER_TERMS:
            self.explorer.descend(self.explorer.random_starts(STARTS))

    @cached_property
    def _absurdity(self) -> "Search":
        statement = replace(self.problem.statement, claim=CONTRADICTION)
        return Search(Problem.of(statement, self.problem.names), self.deadline, self.nesting)

    def contradiction(self, level: Level) -> Fact | None:
        """A proof of −1 ≥ 0 at this level, sought only while no feasible point is known."""
        if self.explorer.seems_feasible or not (self.problem.g or self.problem.e):
            return None
        if self.problem.statement.claim == CONTRADICTION:
            return None
        return self._absurdity._try(replace(level, homogeneous=False, denominator=0, stengle=0))

    def run(self, levels: Iterable[Level]) -> Fact | None:
        """A proof of the claim, or None when the levels run out. Raises `Refuted` and `OutOfTime`."""
        self.explore()
        for level in levels:
            if (absurd := self.contradiction(level)) is not None:
                return from_contradiction(absurd, self.problem.claim.expression)
            if (fact := self._try(level)) is not None:
                return fact
            if len(self.oversized) >= MAX_OVERSIZED_LEVELS:
                break
        return None


__all__ = ["Refuted", "Search"]
