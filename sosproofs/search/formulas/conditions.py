"""Domain conditions: those that follow from the hypotheses are proved, and the rest are assumed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NoReturn

from sosproofs.checker.formula_grammar import Printer
from sosproofs.kernel.case_rules import sign_cases
from sosproofs.kernel.definitions import needed
from sosproofs.kernel.expression import variable_names
from sosproofs.kernel.formulas import Assumption, Disjunction, Formula, Nonzero, conjuncts, polynomials_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.formulas.goal import Solver
from sosproofs.syntax.notation import abridged

# The claim is the question, so the conditions get only this share of the time.
SHARE = 1 / 3
MAX_SECONDS = 10.0


class Domain:
    """`sentence` has the conditions that were not shown in `assuming`.

    `shown` has, for the others that are single relations, a refutation of their failing.
    """

    def __init__(self, sentence: Sentence, solver: Solver) -> None:
        self.sentence, self.solver = replace(sentence, assuming=sentence.conditions), solver
        self.shown: dict[Assumption, Fact] = {}
        allowance = Deadline(min(MAX_SECONDS, SHARE * solver.deadline.remaining))
        assuming: list[Formula] = []
        for condition in sentence.conditions:
            if (
                fact := self._refutation(assuming, conjuncts(condition, False), allowance.share(0.5))
            ) is None:
                assuming.append(condition)
            elif len(held := conjuncts(condition)) == 1 and not isinstance(held[0], Disjunction):
                self.shown.setdefault(held[0], fact)
        self.sentence = replace(sentence, assuming=tuple(assuming))
        if assuming and self._refutation(assuming, (), allowance):
            self.refuse()

    def _refutation(
        self, assuming: Sequence[Formula], extra: Sequence[Assumption], allowance: Deadline
    ) -> Fact | None:
        known = [assumed for formula in (*self.sentence.given, *assuming) for assumed in conjuncts(formula)]
        terms = needed(self.sentence.definitions, variable_names(polynomials_of([*known, *extra])))
        known += [assumed for term in terms for assumed in conjuncts(term.formula)]
        with suppress(OutOfTime):
            outcome = self.solver.refute([*known, *self.shown, *extra], allowance)
            return outcome if isinstance(outcome, Fact) else None
        return None

    def refuse(self) -> NoReturn:
        printer = Printer(self.sentence.definitions)
        needs = abridged(", ".join(map(printer.formula, self.sentence.assuming)))
        where = " where the hypotheses hold" * bool(self.sentence.given)
        raise ValueError(f"the statement is defined nowhere: it needs {needs}, which is never so{where}")

    def discharged(self, fact: Fact) -> Fact:
        """The refutation, with the proofs of the conditions that it uses."""
        for assumed, other in reversed(self.shown.items()):
            if assumed in fact.hypotheses and not isinstance(assumed, Disjunction):
                branches = [fact, other, fact] if isinstance(assumed, Nonzero) else [fact, fact, other]
                is_stated = assumed in self.sentence.premises
                fact = fact if is_stated else sign_cases(fact.polynomial, assumed.polynomial, branches)
        return fact
