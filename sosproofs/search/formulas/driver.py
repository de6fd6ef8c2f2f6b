"""Deciding a sentence: its domain conditions first, and then all the stages, which share the time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations

from sosproofs.exact.towers import completed
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.formulas import conjuncts
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence, congruence
from sosproofs.results.base import Answer
from sosproofs.results.sentences import refutation, theorem, undecided
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.formulas.conditions import Domain
from sosproofs.search.formulas.goal import Goal, Solver
from sosproofs.search.formulas.tasks import Outcome, Running, race, resumed, retried
from sosproofs.syntax.symbolic import Symbols

Stage = Callable[[Goal, Deadline], Outcome]


def by_cases(goal: Goal, allowance: Deadline) -> Outcome:
    """The general stages. That n/0 depends on n alone is added only when a point needs it."""
    assumptions, sentence = [*goal.premises, *goal.negation], goal.sentence
    outcome = goal.solver.refute(assumptions, allowance)
    quotients = [term for term in sentence.terms if term.kind == "quotient"]
    if sentence.script and len(quotients) > 1 and isinstance(outcome, dict):
        try:
            completed(sentence, outcome)
        except InvalidProof:
            assumptions += [congruence(*pair) for pair in combinations(quotients, 2)]
            return goal.solver.refute(assumptions, allowance)
    return outcome


def by_terms(goal: Goal, allowance: Deadline) -> Outcome:
    """Lower the claim to polynomials. A script has no claim to lower."""
    return None if goal.sentence.script else resumed(goal.lowering, allowance, goal.solver.deadline)


# In the order in which they start. One that runs out of time is called again with more.
STAGES: tuple[Stage, ...] = (by_terms, by_cases)


class FormulaSearch:
    """The search for one sentence, which can be given its time in several parts."""

    def __init__(self, sentence: Sentence, symbols: Symbols, deadline: Deadline) -> None:
        self.sentence, self.symbols, self.solver = sentence, symbols, Solver(deadline)
        self._answer: Answer | None = None

    @cached_property
    def _domain(self) -> Domain:
        return Domain(self.sentence, self.solver)

    def _checked(self, stage: Stage, goal: Goal, allowance: Deadline) -> Outcome:
        """The stage's outcome, once the kernel has accepted it."""
        outcome = stage(goal, allowance)
        with self.solver.deadline.enforced():
            if isinstance(outcome, Fact):
                sentence = replace(goal.sentence, definitions=goal.terms.definitions)
                self._answer = theorem(sentence, self._domain.discharged(outcome), self.symbols)
            elif outcome is not None:
                self._answer = refutation(goal.sentence, outcome, self.symbols)
        return outcome

    @cached_property
    def _running(self) -> Running:
        goal = Goal(self._domain.sentence, self._domain.shown, self.solver)
        attempts = [partial(self._checked, stage, goal) for stage in STAGES]
        return Running(race(retried(attempt, self.solver.deadline) for attempt in attempts))

    def answer(self, allowance: Deadline) -> Answer | None:
        """A theorem or a refutation, if one is found in time."""
        with suppress(OutOfTime):
            resumed(self._running, allowance, self.solver.deadline)
        if getattr(found := self._answer, "vacuous", False) and found is not None:
            assumed = {a for condition in self._domain.sentence.assuming for a in conjuncts(condition)}
            if not assumed.isdisjoint(found.fact.hypotheses):  # type: ignore[attr-defined]
                self._domain.refuse()
        return found


def decide_sentence(sentence: Sentence, symbols: Symbols, deadline: Deadline) -> Answer:
    search = FormulaSearch(sentence, symbols, deadline)
    start = deadline.remaining
    if (answer := search.answer(deadline)) is not None:
        return answer
    if deadline.remaining <= start / 2:
        reason = "The time ran out, or would have in the next step. Raise timeout."
    else:
        reason = "No method is left to try, within the limits on size and on the number of cases."
    advice = "Bounds on the variables, or other hypotheses that are known to hold, may help."
    return undecided(search._domain.sentence, f"{reason} {advice}", symbols)
