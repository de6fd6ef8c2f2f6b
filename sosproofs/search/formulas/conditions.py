"""Domain conditions: those that follow from the hypotheses are proved, and the rest are assumed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from sosproofs.checker.formula_grammar import Printer
from sosproofs.kernel.case_rules import sign_cases
from sosproofs.kernel.definitions import DEFINED_NAME, needed
from sosproofs.kernel.expression import variable_names
from sosproofs.kernel.formulas import Assumption, Disjunction, Formula, Nonzero, conjuncts, polynomials_of
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.sentence import Sentence
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.formulas.goal import Solver
from sosproofs.search.formulas.tasks import Turn, first_seconds
from sosproofs.syntax.notation import abridged

# The claim is the question, so the conditions get only this share of the time, before it and again after it.
SHARE = 1 / 2
MAX_SECONDS = 10.0


def _relation(condition: Formula) -> Hypothesis | Nonzero | None:
    """What the condition says, if that is one relation."""
    held = conjuncts(condition)
    return held[0] if len(held) == 1 and not isinstance(held[0], Disjunction) else None


def _is_plain_inequality(assumed: Assumption) -> bool:
    if isinstance(assumed, Disjunction) or (isinstance(assumed, Hypothesis) and assumed.is_equality):
        return False
    return not any(map(DEFINED_NAME.fullmatch, variable_names([assumed.polynomial])))


class Domain:
    """Each condition gets a short turn before the claim, and more time once the claim is proved.

    `sentence` has those that are not shown in `assuming`. A condition's proof may rest on earlier ones.
    """

    def __init__(self, sentence: Sentence, solver: Solver) -> None:
        self.sentence, self.solver = sentence, solver
        self._failures: dict[Formula, list[Assumption]] = {}
        self._shown: dict[Formula, Fact] = {}
        allowance = self._allowance()
        known = [assumed for formula in sentence.given for assumed in conjuncts(formula)]
        for condition in sentence.conditions:
            # Most follow from the plain inequalities, whose signs an equality would only obscure.
            for hypotheses in (filter(_is_plain_inequality, known), known):
                self._failures[condition] = self._with_terms([*hypotheses, *conjuncts(condition, False)])
                if self._show(condition, Turn(first_seconds(allowance), allowance)):
                    break
            if condition not in self._shown or _relation(condition):
                known += conjuncts(condition)
        self._everywhere = self._with_terms(known)
        self._conclude(Turn(first_seconds(allowance), allowance))

    def _allowance(self) -> Deadline:
        return Deadline(min(MAX_SECONDS, SHARE * self.solver.deadline.remaining))

    def _with_terms(self, assumptions: Sequence[Assumption]) -> list[Assumption]:
        terms = needed(self.sentence.definitions, variable_names(polynomials_of(assumptions)))
        return [*assumptions, *(assumed for term in terms for assumed in conjuncts(term.formula))]

    def _refutation(self, assumptions: Sequence[Assumption], allowance: Deadline) -> Fact | None:
        with suppress(OutOfTime):
            outcome = self.solver.refute(assumptions, allowance)
            return outcome if isinstance(outcome, Fact) else None
        return None

    def _show(self, condition: Formula, allowance: Deadline) -> bool:
        if fact := self._refutation(self._failures[condition], allowance):
            self._shown[condition] = fact
        return fact is not None

    def _conclude(self, allowance: Deadline) -> None:
        assuming = tuple(condition for condition in self._failures if condition not in self._shown)
        self.sentence = replace(self.sentence, assuming=assuming)
        if assuming and self._refutation(self._everywhere, allowance):
            self.refuse()

    @property
    def shown(self) -> list[Assumption]:
        """The conditions that are shown and are single relations. A refutation may rest on them."""
        return list(filter(None, map(_relation, self._shown)))

    def show_more(self) -> bool:
        """Go on with the single relations that are still assumed, and say if any now follows."""
        allowance, before = self._allowance(), self.sentence.assuming
        for condition in filter(_relation, before):
            self._show(condition, allowance.share(0.5))
        self._conclude(allowance)
        return self.sentence.assuming != before

    def refuse(self) -> NoReturn:
        printer = Printer(self.sentence.definitions)
        needs = abridged(", ".join(map(printer.formula, self.sentence.assuming)))
        where = " where the hypotheses hold" * bool(self.sentence.given)
        raise ValueError(f"the statement is defined nowhere: it needs {needs}, which is never so{where}")

    def discharged(self, fact: Fact) -> Fact:
        """The refutation, with the proofs of the conditions that it uses."""
        for condition in reversed(self._failures):
            assumed, other = _relation(condition), self._shown.get(condition)
            if assumed and other and assumed in fact.hypotheses and assumed not in self.sentence.premises:
                branches = [fact, other, fact] if isinstance(assumed, Nonzero) else [fact, fact, other]
                fact = sign_cases(fact.polynomial, assumed.polynomial, branches)
        return fact
