"""The one loop that decides what to try next: cheap things first, and never past the deadline."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

from sosproofs.kernel import rules
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ZERO, constant
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.sdp import Deadline
from sosproofs.search.attempts import View
from sosproofs.search.denominators import from_contradiction
from sosproofs.search.exploration import Refuted
from sosproofs.search.inspection import as_written, by_square_factor
from sosproofs.search.levels import Level, fixed_degree, schedule
from sosproofs.search.polynomials import degree
from sosproofs.search.problem import Problem
from sosproofs.search.scaling import balanced, centred, recentred

# The zeros of a denominator are a simpler problem, or else not worth pursuing.
MAX_NESTING = 2
MAX_NESTED_LEVELS = 6
MAX_OVERSIZED_LEVELS = 2
# When no level is left, so that a false claim whose relaxations are all too large is still refuted.
LAST_STARTS = 4

CONTRADICTION = Relation(constant(-1), ">=", ZERO)


class Search:
    """The search for one statement, at any degree or only denominator-free up to `limit`.

    `tried` lists the levels begun, `inconclusive` those that failed for numerical reasons, and
    `oversized` the limits that were met. `run` raises `Refuted` and `OutOfTime`.
    """

    def __init__(
        self, problem: Problem, deadline: Deadline, limit: int | None = None, nesting: int = 0
    ) -> None:
        self.original, self.deadline, self.limit, self.nesting = problem, deadline, limit, nesting
        self.views: list[View] = []
        self.tried: list[Level] = []
        self.inconclusive: list[Level] = []
        self.oversized: list[str] = []
        self._absurd: Fact | None = None

    @cached_property
    def problem(self) -> Problem:
        return balanced(centred(self.original))

    def levels(self) -> Iterable[Level]:
        return schedule(self.problem) if self.limit is None else fixed_degree(self.problem, self.limit)

    def _subproblem(self, statement: Statement, limit: int | None = None) -> Fact | None:
        if self.nesting >= MAX_NESTING:
            return None
        search = Search(Problem.of(statement, self.original.names), self.deadline, limit, self.nesting + 1)
        return search.run(islice(search.levels(), MAX_NESTED_LEVELS))

    def _view(self, problem: Problem) -> View:
        self.views.append(View(problem, self.deadline, self._subproblem))
        return self.views[-1]

    @cached_property
    def _main(self) -> View:
        if self.problem is not self.original:
            # A counterexample in the user's own units is the simpler one to read.
            self._view(self.original)
        return self._view(self.problem)

    @cached_property
    def _other_views(self) -> list[View]:
        """The user's own units, and coordinates centred on the lowest minima, for when the numerics fail."""
        for view in self.views[::-1]:
            if not view.problem.is_homogeneous and (moved := recentred(view.problem, view.explorer.low)):
                self._view(balanced(moved))
                break
        return [view for view in self.views[::-1] if view is not self._main]

    def _attempt(self, level: Level) -> Fact | None:
        self.tried.append(level)
        try:
            outcome = self._main.attempt(level)
            for view in self._other_views if outcome.inconclusive else []:
                if (fact := view.attempt(level).fact) is not None:
                    return fact
        except TooLarge as error:
            self.oversized.append(f"at {self.tried.pop()}, {error}")
            return None
        self.inconclusive += [level] * outcome.inconclusive
        return outcome.fact

    @cached_property
    def _contradictions(self) -> Iterator[tuple[Level, "Search"]]:
        statement = replace(self.original.statement, claim=CONTRADICTION)
        search = Search(Problem.of(statement, self.original.names), self.deadline, self.limit, self.nesting)
        return ((level, search) for level in search.levels())

    def _seek_contradiction(self, reach: int) -> None:
        """Keep pace with a proof of −1 ≥ 0, for as long as no feasible point is known."""
        given, explorer = self.problem.g + self.problem.e, self._main.explorer
        if (
            self._absurd
            or not given
            or explorer.seems_feasible
            or self.original.statement.claim == CONTRADICTION
        ):
            return
        for level, search in self._contradictions:
            try:
                self._absurd = search._attempt(level)
            except Refuted as feasible:
                # What refutes −1 ≥ 0 is only a feasible point.
                explorer.consider(self.problem.working_point(feasible.point))
                return
            if self._absurd or level.degree >= max(reach, *map(degree, given)):
                return

    def _cofactor(self, statement: Statement, used: int) -> Fact | None:
        """A factor of the claim may be negative where the claim is not, so its refutation settles nothing."""
        with suppress(Refuted):
            return self._subproblem(statement, None if self.limit is None else self.limit - used)
        return None

    def _inspect(self) -> Fact | None:
        fact = as_written(self.original)
        if fact is None or (self.limit is not None and fact.degree > self.limit):
            return by_square_factor(self.original, self._cofactor)
        return fact

    def run(self, levels: Iterable[Level] | None = None) -> Fact | None:
        """A proof of the claim, or None when the levels run out."""
        if excess := self.original.excess:
            self.oversized.append(excess)
            return None
        view = self._main
        for level in self.levels() if levels is None else levels:
            self._seek_contradiction(level.degree)
            if self._absurd:
                fact = from_contradiction(self._absurd, self.problem.claim.expression)
                if self.limit is None or fact.degree <= self.limit:
                    return fact
            found = self._attempt(level)
            if found is None and self.inconclusive == [level]:
                found = self._inspect()
            if found is not None:
                # With weight zero the contradiction adds nothing, but the theorem still shows it.
                return rules.add([found, self._absurd], [1, 0]) if self._absurd else found
            if len(self.oversized) >= MAX_OVERSIZED_LEVELS:
                break
        if view.is_small:
            view.descend_at_random(LAST_STARTS)
        return None
