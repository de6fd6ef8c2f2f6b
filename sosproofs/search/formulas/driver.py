"""Deciding a sentence: its domain conditions first, and then all the stages, which share the time."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import combinations

# Loaded now, or the time that it takes would count against the first stage, and another might win.
import sosproofs.sdp.cvxopt_solver  # noqa: F401
from sosproofs.exact.towers import completed
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.formulas import Disjunction, conjuncts, polynomials_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence, congruence
from sosproofs.kernel.statement import Relation
from sosproofs.results.base import Answer
from sosproofs.results.sentences import SentenceTheorem, refutation, theorem, undecided
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.formulas.conditions import Domain
from sosproofs.search.formulas.goal import Goal, Solver
from sosproofs.search.formulas.tasks import Outcome, Running, first_seconds, race, resumed, retried
from sosproofs.syntax.symbolic import Symbols

Stage = Callable[[Goal, Deadline], Outcome]

# The other stage has one share of the time. It seldom wins once its first turn is over.
LIKELIER_SHARES = 4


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


def _is_linear_in_extrema(sentence: Sentence) -> bool:
    """Whether the claim is an inequality, and all is linear in the abs, min and max of linear polynomials."""
    claim, names = sentence.claim, {term.name for term in sentence.terms}
    if not isinstance(claim, Relation) or claim.is_equality or not names:
        return False
    is_linear = all(g.degree <= 1 for g in [claim.polynomial, *polynomials_of(sentence.premises)])
    return is_linear and all(names.isdisjoint(term.uses) for term in sentence.terms)


def stages(sentence: Sentence) -> list[Stage]:
    """The likelier one first. That is lowering, which also gives the plainer proofs.

    But it cannot use a disjunction, and a plain inequality comes here after sums of squares have stalled.
    It also splits on every abs, min and max, where a linear program can often do with their bounds.
    """
    stated = (assumed for formula in (*sentence.given, *sentence.assuming) for assumed in conjuncts(formula))
    has_cases = any(isinstance(assumed, Disjunction) for assumed in stated)
    if sentence.plain or has_cases or _is_linear_in_extrema(sentence):
        return [by_cases, by_terms]
    return [by_terms, by_cases]


class FormulaSearch:
    """The search for one sentence, which can be given its time in several parts."""

    def __init__(self, sentence: Sentence, symbols: Symbols, deadline: Deadline) -> None:
        self.sentence, self.symbols, self.solver = sentence, symbols, Solver(deadline)
        self._answer: Answer | None = None

    @cached_property
    def domain(self) -> Domain:
        return Domain(self.sentence, self.solver)

    @cached_property
    def _goal(self) -> Goal:
        return Goal(self.domain.sentence, self.domain.shown, self.solver)

    def _accept(self, outcome: Outcome) -> Outcome:
        """The outcome, once the kernel has made an answer of it."""
        with self.solver.deadline.enforced():
            if isinstance(outcome, Fact):
                sentence = replace(self.domain.sentence, definitions=self._goal.terms.definitions)
                self._answer = theorem(sentence, self.domain.discharged(outcome), self.symbols)
                if isinstance(self._answer, SentenceTheorem):
                    self._answer.is_domain_known = True
            elif outcome is not None:
                self._answer = refutation(self.sentence, outcome, self.symbols)
        return outcome

    @cached_property
    def _running(self) -> Running:
        goal, deadline = self._goal, self.solver.deadline

        def checked(stage: Stage, allowance: Deadline) -> Outcome:
            return self._accept(stage(goal, allowance))

        tasks = (retried(partial(checked, stage), deadline) for stage in stages(goal.sentence))
        return Running(race(tasks, first_seconds(deadline), LIKELIER_SHARES))

    def answer(self, allowance: Deadline) -> Answer | None:
        """A theorem or a refutation, if one is found in time."""
        with suppress(OutOfTime, TooLarge):
            outcome = resumed(self._running, allowance, self.solver.deadline)
            if isinstance(outcome, Fact) and self.domain.show_more():
                self._accept(outcome)
        if isinstance(found := self._answer, Theorem) and found.vacuous:
            assumed = {a for condition in self.domain.sentence.assuming for a in conjuncts(condition)}
            if not assumed.isdisjoint(found.fact.hypotheses):
                self.domain.refuse()
        return found


def decide_sentence(sentence: Sentence, symbols: Symbols, deadline: Deadline) -> Answer:
    search = FormulaSearch(sentence, symbols, deadline)
    start = deadline.remaining
    if (answer := search.answer(deadline)) is not None:
        return answer
    if deadline.remaining < start / 2:
        reason = "The time ran out, or would have in the next step. Raise timeout."
    else:
        reason = "No method is left to try, within the limits on size and on the number of cases."
    advice = "Bounds on the variables, or other hypotheses that are known to hold, may help."
    return undecided(search.domain.sentence, f"{reason} {advice}", symbols)
