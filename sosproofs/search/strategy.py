"""The one loop that decides what to try next: cheap things first, and never past the deadline."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice

from flint import fmpq

from sosproofs.exact.polynomials import degree
from sosproofs.kernel import rules
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ZERO, constant
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.kernel.towers import Root
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.scaling import balanced, centred, recentred
from sosproofs.relaxation.structure.levels import Level, cost, fixed_degree, schedule
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.attempts import ScaledProblem
from sosproofs.search.denominators import from_contradiction
from sosproofs.search.points.minima import Refuted
from sosproofs.search.syntactic import as_written, by_square_factor

# The zeros of a denominator are a simpler problem, or else not worth pursuing.
MAX_NESTING = 2
MAX_NESTED_LEVELS = 6
MAX_OVERSIZED_LEVELS = 2
# Finding the hypotheses that matter takes about as long as levels of this cost, so it waits until then.
SIFTING_COST = 1_000
MAX_SIFTED_HYPOTHESES = 24

CONTRADICTION = Relation(constant(-1), ">=", ZERO)


class Search:
    """The search for one statement, at any degree or only denominator-free up to `limit`.

    `tried` lists the levels begun, `inconclusive` those that failed for numerical reasons, and
    `oversized` the limits that were met. `run` raises `Refuted` and `OutOfTime`.
    """

    def __init__(
        self,
        statement: Statement,
        deadline: Deadline,
        limit: int | None = None,
        names: Sequence[str] = (),
        nesting: int = 0,
    ) -> None:
        self.statement, self.deadline, self.limit = statement, deadline, limit
        self.names, self.nesting = names, nesting
        self.scalings: list[ScaledProblem] = []
        self.tried: list[Level] = []
        self.inconclusive: list[Level] = []
        self.oversized: list[str] = []
        self._absurd: Fact | None = None

    @cached_property
    def original(self) -> Problem:
        return Problem.of(self.statement, self.names)

    @cached_property
    def problem(self) -> Problem:
        return balanced(centred(self.original))

    def levels(self) -> Iterable[Level]:
        return schedule(self.problem) if self.limit is None else fixed_degree(self.problem, self.limit)

    def _subproblem(self, statement: Statement, limit: int | None = None) -> Fact | None:
        if self.nesting >= MAX_NESTING:
            return None
        search = Search(statement, self.deadline, limit, self.original.names, self.nesting + 1)
        return search.run(islice(search.levels(), MAX_NESTED_LEVELS))

    def _beside(self, statement: Statement) -> "Search":
        return Search(statement, self.deadline, self.limit, self.original.names, self.nesting)

    def _scaled(self, problem: Problem, unscaled: ScaledProblem | None = None) -> ScaledProblem:
        self.scalings.append(ScaledProblem(problem, self.deadline, self._subproblem, unscaled))
        return self.scalings[-1]

    @cached_property
    def _main(self) -> ScaledProblem:
        return self._scaled(
            self.problem, None if self.problem is self.original else self._scaled(self.original)
        )

    @cached_property
    def _other_scalings(self) -> list[ScaledProblem]:
        """The user's own units, and coordinates centred on the lowest minima, for when the numerics fail."""
        for scaled in self.scalings[::-1]:
            if not scaled.problem.is_homogeneous and (moved := recentred(scaled.problem, scaled.minima.low)):
                self._scaled(balanced(moved))
                break
        return [scaled for scaled in self.scalings[::-1] if scaled is not self._main]

    def _attempt(self, level: Level) -> Fact | None:
        self.tried.append(level)
        try:
            outcome = self._main.attempt(level)
            for scaled in self._other_scalings if outcome.inconclusive else []:
                if (fact := scaled.attempt(level).fact) is not None:
                    return fact
        except TooLarge as error:
            self.oversized.append(f"at {self.tried.pop()}, {error}")
            return None
        self.inconclusive += [level] * outcome.inconclusive
        return outcome.fact

    @cached_property
    def _contradictions(self) -> Iterator[tuple[Level, "Search"]]:
        search = self._beside(replace(self.statement, claim=CONTRADICTION))
        return ((level, search) for level in search.levels())

    def _seek_contradiction(self, reach: int) -> None:
        """Keep pace with a proof of −1 ≥ 0, for as long as no feasible point is known."""
        given, minima = self.problem.g + self.problem.e, self._main.minima
        if self._absurd or not given or minima.seems_feasible or self.statement.claim == CONTRADICTION:
            return
        self._main.explore()
        if minima.seems_feasible:
            return
        for level, search in self._contradictions:
            try:
                self._absurd = search._attempt(level)
            except Refuted as feasible:
                # What refutes −1 ≥ 0 is only a feasible point.
                minima.consider(self.problem.working_point(feasible.point))
                return
            if self._absurd or level.degree >= max(reach, *map(degree, given)):
                return

    def _seems_true(self) -> bool:
        try:
            self._main.explore()
            return self._main.minima.violation is None
        except Refuted:
            return False

    @cached_property
    def _stronger(self) -> "Search | None":
        """The search without the hypotheses that the claim does not seem to need, if there are any.

        Each of those doubles the number of products, and may set a scale that the claim does not have.
        """
        search, given = self, self.statement.given
        for spare in given[::-1] if self._main.is_small and len(given) <= MAX_SIFTED_HYPOTHESES else ():
            fewer = tuple(relation for relation in search.statement.given if relation != spare)
            if (other := self._beside(replace(self.statement, given=fewer)))._seems_true():
                search = other
        return None if search is self else search

    def _prove_stronger(self, allowance: int) -> Fact | None:
        """Try the new levels of the stronger statement, for as long as their cost is within this."""
        if (search := self._stronger) is None:
            return None
        try:
            for level in search.levels():
                if search.oversized or (allowance := allowance - search._main.cost(level)) < 0:
                    break
                if level not in search.tried and (fact := search._attempt(level)) is not None:
                    return fact
        except Refuted as found:
            self._stronger = None
            if self.problem.is_feasible(point := self.problem.working_point(found.point)):
                self._main.minima.consider(point)
        return None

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

    def glance(self, max_cost: int) -> Fact | None:
        """A proof by simple squares at the first level, unless that costs more than this."""
        level = next(iter(self.levels()), None)
        return None if level is None or cost(self.problem, level) > max_cost else self._main.glance(level)

    def run(self, levels: Iterable[Level] | None = None, refute: bool = True) -> Fact | None:
        """A proof of the claim, or None when the levels run out. To `refute` is then worth a last effort."""
        if excess := self.original.excess:
            self.oversized.append(excess)
            return None
        scaled, spent = self._main, 0
        for level in self.levels() if levels is None else levels:
            self._seek_contradiction(level.degree)
            if self._absurd:
                fact = from_contradiction(self._absurd, self.problem.claim.expression)
                if self.limit is None or fact.degree <= self.limit:
                    return fact
            spent += scaled.cost(level)
            found = (
                self._prove_stronger(spent)
                if self.inconclusive or (self.tried and spent > SIFTING_COST)
                else None
            )
            found = found or self._attempt(level)
            if found is None and self.inconclusive == [level]:
                found = self._inspect()
            if found is not None:
                # With weight zero the contradiction adds nothing, but the theorem still shows it.
                return rules.add([found, self._absurd], [1, 0]) if self._absurd else found
            if len(self.oversized) >= MAX_OVERSIZED_LEVELS:
                break
        if refute:
            scaled.explore_further()
        return self._prove_stronger(spent) if self.inconclusive or self.oversized else None


class PolynomialSearch(Deadline):
    """The search for a format 1 statement, which takes up again at the level where its time ran out."""

    def __init__(self, statement: Statement, lowest: int = 0) -> None:
        self.search, self._failed = Search(statement, self), set[Level]()
        self._allowance, self._lowest = Deadline(), lowest

    @property
    def remaining(self) -> float:
        return self._allowance.remaining

    def _levels(self, pause: Callable[[], bool]) -> Iterator[Level]:
        for level in self.search.levels():
            if level.degree >= self._lowest and level not in self._failed:
                if self._failed and pause():
                    raise OutOfTime
                yield level
                self._failed.add(level)

    def __call__(
        self, allowance: Deadline, pause: Callable[[], bool] = bool
    ) -> Fact | dict[str, fmpq | Root] | None:
        """A fact that concludes the claim, a counterexample, or None.

        Raises `OutOfTime`, also when `pause` says so between two levels.
        """
        self._allowance = allowance
        try:
            return self.search.run(self._levels(pause))
        except Refuted as found:
            return dict(found.point)
