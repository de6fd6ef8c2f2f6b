"""The ways to prove a goal, which take turns: as it stands, after multiplying it, or by contradiction."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, power_product
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.normal import normal
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.rules import Fact
from sosproofs.results.indexed.monomials import alike
from sosproofs.results.indexed.notation import Notation
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.evident import evident, written_as
from sosproofs.search.all_sizes.levels import Levels, Search
from sosproofs.search.all_sizes.problem import Problem, cases
from sosproofs.search.all_sizes.samples import Sample

# A proof that does not divide says more, so its search has this much work to itself, and then this share.
HEAD_START = 10_000
DIRECT_SHARE = 0.6
# By contradiction, the goal is raised to each power that stays within this degree, and to the second.
CONTRADICTION_DEGREE = 4


def _in_turns(searches: Sequence[tuple[Search, float, float]]) -> Search:
    """The first proof that any search finds. Each has its share of the work, once it has waited its delay."""
    queue = [(delay, place, 0.0) for place, (_, _, delay) in enumerate(searches)]
    heapq.heapify(queue)
    while queue:
        spent, place, cost = heapq.heappop(queue)
        search, share, _ = searches[place]
        yield cost
        try:
            cost = next(search)
        except StopIteration as end:
            if isinstance(end.value, Fact):
                return end.value
        else:
            heapq.heappush(queue, (spent + cost / share, place, cost))
    return None


def _from_absurdity(goal: Expr, absurd: Fact) -> Fact:
    """From −1 ≥ 0, since 4f = (f + 1)² − (f − 1)²."""
    parts = [rules.square(goal + 1), rules.multiply([absurd, rules.square(goal - 1)])]
    return rules.identity(rules.add(parts, [fmpq(1, 4)] * 2), goal)


@dataclass(frozen=True)
class Prover:
    """What the searches for one statement share. With a `limit` on the degree, none divides by data."""

    statement: IndexedStatement
    notation: Notation
    given: tuple[Universal, ...]
    samples: Sequence[Sample]
    limit: int | None
    deadline: Deadline

    def problems(self, goal: Expr) -> Iterator[Problem]:
        return (
            Problem(self.statement, self.notation, goal, self.given, c) for c in cases(self.statement.free)
        )

    def _assuming(self, polynomial: Expr, operator: str) -> "Prover":
        return replace(self, given=(*self.given, Universal(polynomial, operator)))

    def as_written(self, goal: Expr) -> Fact | None:
        fact = evident(goal, self.given)
        return fact if fact is None or self.limit is None or fact.degree <= self.limit else None

    def directly(self, goal: Expr) -> Search:
        """One certificate for each case of which free indices are equal."""
        facts = []
        with suppress(TooLarge):
            for problem in self.problems(goal):
                if problem.f:
                    fact = yield from Levels(problem, self.samples, self.limit, self.deadline).search()
                    if fact is None:
                        return None
                    facts.append(fact)
            return written_as(facts[0] if len(facts) == 1 else rules.add(facts), goal)
        return None

    def _denominators(self) -> Iterator[Fact]:
        """Each inequality, summed or at the free indices, and the sum of the squares of each array."""
        free = self.statement.free
        for assumed in self.given:
            if assumed.operator != "==" and (assumed.polynomial.degree or assumed.operator == ">"):
                assume = partial(rules.hypothesis, assumed.polynomial, assumed.indices)
                yield from map(assume, product(*(alike(index, free) for index in assumed.indices)))
                if at := self.notation.fresh(map(terms.range_of, assumed.indices)):
                    yield rules.sum_over(assume(at), at)
        for name, shape in sorted(self.statement.shapes.items()):
            fact = rules.square(terms.entry(name, at := self.notation.fresh(shape)))
            yield rules.sum_over(fact, at) if at else fact

    def _is_strict(self, fact: Fact) -> bool:
        if fact.rule != "hypothesis-at":
            return False
        return Universal(fact.arguments["polynomial"], ">", fact.arguments["indices"]) in self.given

    def _absurd(self, total: Fact) -> Fact:
        """−1 ≥ 0, where this sum of a strict inequality is zero: one term is then minus the others."""
        summand, labels = total.arguments["premise"], total.arguments["indices"]
        at = self.notation.fresh(map(terms.range_of, labels), labels)
        same = power_product((terms.bracket(a, "==", b), 1) for a, b in zip(labels, at))
        others = rules.sum_over(rules.multiply([rules.square(1 - same), summand]), labels)
        negated = rules.add([others, rules.equality(total.polynomial, -ONE)])
        return rules.divide_strict(
            -ONE, negated, summand.arguments["polynomial"], summand.arguments["indices"], at
        )

    def _divided(self, goal: Expr, denominator: Fact) -> Search:
        q, own = denominator.polynomial, denominator.arguments
        if (multiple := (yield from self.directly(q * goal))) is None:
            return None
        if self._is_strict(denominator):
            return rules.divide_strict(goal, multiple, own["polynomial"], own["indices"], own["at"])
        if denominator.rule == "sum-over" and self._is_strict(own["premise"]):
            return rules.divide_zeros(multiple, denominator, _from_absurdity(goal, self._absurd(denominator)))
        on_zeros = self._assuming(q, "==")
        searches = on_zeros.directly(goal), on_zeros._vacuously(goal), on_zeros._by_contradiction(goal)
        fact = yield from _in_turns([(search, 1, 0) for search in searches])
        return None if fact is None else rules.divide_zeros(multiple, denominator, fact)

    def _vacuously(self, goal: Expr) -> Search:
        absurd = yield from self.directly(-ONE)
        return None if absurd is None else _from_absurdity(goal, absurd)

    def _by_power(self, goal: Expr, power: int) -> Search:
        """Where g = −goal is nonnegative, show that −g^power is too, and divide by g until −g is left."""
        g = -goal
        if (fact := (yield from self._assuming(g, ">=").directly(-(g**power)))) is None:
            return None
        for lower in reversed(range(1, power)):
            on_zeros = rules.equality(g, -(g ** (lower - 1)) if lower > 1 else -ONE)
            fact = rules.divide_zeros(fact, rules.hypothesis(g), on_zeros)
        return rules.split(goal, rules.hypothesis(goal), fact)

    def _by_contradiction(self, goal: Expr) -> Search:
        powers = range(2, 1 + max(2, CONTRADICTION_DEGREE // max(1, goal.degree)))
        return _in_turns([(self._by_power(goal, power), 1, 0) for power in powers])

    def _by_division(self, goal: Expr) -> Search:
        distinct = {frozenset(normal(fact.polynomial).items()): fact for fact in self._denominators()}
        divided = _in_turns([(self._divided(goal, fact), 1, 0) for fact in distinct.values()])
        # Squaring a goal of high degree gives a proof that is hard to read.
        delay = HEAD_START * (2 * goal.degree > CONTRADICTION_DEGREE)
        return (yield from _in_turns([(self._by_contradiction(goal), 1, delay), (divided, 1, 0)]))

    def search(self, goal: Expr) -> Search:
        if self.limit is not None:
            return self.directly(goal)
        dividing = self._by_division(goal), 1 - DIRECT_SHARE, HEAD_START / DIRECT_SHARE
        return _in_turns([(self.directly(goal), DIRECT_SHARE, 0), dividing])
