"""A large claim: proved by a bound that reaches it, or refuted by a point that a descent finds."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace

from flint import fmpq

from sosproofs.exact.numbers import approximate
from sosproofs.exact.recognition import decimal_below
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import constant, evaluate
from sosproofs.kernel.formulas import Connective
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.base import Answer, Refutation, Undecided
from sosproofs.results.conjunction import conjunction
from sosproofs.results.sentences import SentenceRefutation, SentenceTheorem, refutation, undecided
from sosproofs.results.steps.rewriting import rewritten
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.progress import report
from sosproofs.search.structured.driver import Bounds
from sosproofs.search.structured.question import Certified, Question, Route
from sosproofs.search.structured.sizes import FEW_VARIABLES, MIN_VARIABLES
from sosproofs.syntax.symbolic import Symbols

General = Callable[[Sentence, Deadline], Answer]

# Against the values at two simple points, the bound that is asked for when the claim is strict.
STRICT_MARGIN = fmpq(1, 10**12)
# For descents before the routes and after them: the fewest starts, the most, and the share of the time.
FIRST_DESCENTS, LAST_DESCENTS = (0, 1, 0.1), (1, 16, 0.5)
# The points with one of these for every coordinate are tried where nothing can be expanded.
LEVELS = (0, 1, -1)


class _Link:
    """One inequality between polynomials, under polynomial hypotheses."""

    def __init__(
        self, sentence: Sentence, claim: Relation, symbols: Symbols, limit: int | None, deadline: Deadline
    ) -> None:
        self.sentence, self.claim, self.symbols = replace(sentence, claim=claim), claim, symbols
        self.given = tuple(part for part in sentence.given if isinstance(part, Relation))
        self.question = Question(claim.polynomial, self.given, limit, self._goal())
        self.deadline, self.bounds = deadline, Bounds(self.question, deadline)
        self.answer: Answer | None = None
        self._examined: object = None

    def _level_points(self) -> list[dict[str, fmpq]]:
        return [dict.fromkeys(self.sentence.names, fmpq(level)) for level in LEVELS]

    def _goal(self) -> fmpq:
        if not self.claim.is_strict:
            return fmpq(0)
        sizes = (abs(evaluate(self.claim.polynomial, point)) for point in self._level_points()[:2])
        margin = (max(sizes) or 1) * STRICT_MARGIN
        return decimal_below(margin, margin / 10)

    def _is_enough(self, found: Certified) -> bool:
        return bool(found.value > 0 if self.claim.is_strict else found.value >= 0)

    def _theorem(self, found: Certified) -> Theorem:
        f = self.claim.polynomial
        if not self.claim.is_strict:
            return Theorem(Statement(self.claim, self.given), found.weakened(f, fmpq(0)), self.symbols)
        above = rewritten(found.fact, f - found.value, found.opaque)
        absurd = rules.ring(rules.add([above, rules.hypothesis(-f)]), constant(-found.value), [f])
        return SentenceTheorem(self.sentence, absurd, self.symbols)

    def _refute_at(self, points: Iterable[dict[str, fmpq]]) -> bool:
        for point in points:
            with suppress(InvalidProof, TooLarge):
                if not self.claim.holds_at(point):
                    self.answer = refutation(self.sentence, point, self.symbols)
                    return True
        return False

    def _refute_at_minima(self) -> bool:
        minima, is_open = self.question.minima, any(relation.is_strict for relation in self.given)
        if (state := (minima.best, len(minima.escapes))) == self._examined:
            return False
        self._examined, points = state, minima.points_below(fmpq(0), is_open, self.deadline)
        return self._refute_at(dict(zip(self.question.names, point)) for point in points)

    def _descend(self, fewest: int, most: int, share: float) -> bool:
        self.bounds.descend(fewest, most, self.deadline.share(share), self._refute_at_minima)
        return self.answer is not None

    def _try(self, route: Route) -> bool:
        bounds = self.bounds
        if bounds.run(route, self._is_enough):
            report(stage="checking")
            with suppress(InvalidProof):
                self.answer = self._theorem(bounds.found[0])
                return True
            del bounds.found[0]
        witnesses, self.question.witnesses[:] = list(self.question.witnesses), []
        return self._refute_at(witnesses) or (self.question.has_minima and self._refute_at_minima())

    def _search(self) -> None:
        question, bounds = self.question, self.bounds
        if any(map(self._try, bounds.unexpanded_routes())):
            return
        if not bounds.expands():
            self._refute_at(self._level_points() if question.has_routes else [])
            return
        if len(question.names) >= MIN_VARIABLES and not question.is_quick and self._descend(*FIRST_DESCENTS):
            return
        if not any(map(self._try, bounds.expanding_routes())) and len(question.names) > FEW_VARIABLES:
            self._descend(*LAST_DESCENTS)

    def by_structure(self) -> Answer | None:
        try:
            with self.deadline.enforced():
                self._search()
        except OutOfTime:
            self.bounds.is_cut_short = True
        except TooLarge as error:
            self.bounds.limits.append(str(error))
        return self.answer

    def findings(self) -> list[str]:
        """What is known of the claim's larger side less its smaller, and the limits that were met."""
        question, bounds = self.question, self.bounds
        reached = [*question.estimates, *(approximate(found.value) for found in bounds.found)]
        least = question.minima.best if question.has_minima else None
        # An estimate above a value that is taken comes from a solve that failed.
        reached = [value for value in reached if least is None or value <= least.value + least.error]
        known = [f"the best bound reached is about {max(reached):.6g}"] if reached else []
        if least is not None:
            known.append(
                f"the least value seen is {least.value if abs(least.value) > least.error else 0:.6g}"
            )
        sentences = [f"For the larger side less the smaller, {', and '.join(known)}."] if known else []
        if least is not None and least.value + least.error < 0:
            sentences.append("The claim seems false, but no rational counterexample was found.")
        return sentences + bounds.limits_met

    def decided(self, general: General) -> Answer:
        if (answer := self.by_structure()) is not None:
            return answer
        bounds = self.bounds
        # The search over formulas has linear programs of any size.
        excess = bounds.excess if self.sentence.plain or self.question.written_degree > 1 else ""
        if not excess:
            report(stage="searching")
            answer = general(self.sentence, self.deadline)
            if not isinstance(answer, Undecided):
                return answer
            reason = answer.reason
        elif bounds.is_cut_short:
            reason = "The time ran out, or would have in the next step. Raise timeout."
        else:
            reason = f"The general search cannot take it: {excess}."
        return undecided(self.sentence, " ".join([*self.findings(), reason]), self.symbols)


def decide_large(
    sentence: Sentence, symbols: Symbols, limit: int | None, deadline: Deadline, general: General
) -> Answer:
    """Inequalities between polynomials, one or a chain, go by their structure first. All else is general."""
    claim = sentence.claim
    claims = claim.parts if isinstance(claim, Connective) and claim.operator == "and" else (claim,)
    inequalities = [part for part in claims if isinstance(part, Relation) and not part.is_equality]
    is_polynomial = not sentence.terms and all(isinstance(part, Relation) for part in sentence.given)
    if not (claims and is_polynomial and len(inequalities) == len(claims)):
        return general(sentence, deadline)
    if len(claims) == 1:
        return _Link(sentence, inequalities[0], symbols, limit, deadline).decided(general)
    return _by_links(sentence, inequalities, symbols, deadline, general)


def _by_links(
    sentence: Sentence, claims: list[Relation], symbols: Symbols, deadline: Deadline, general: General
) -> Answer:
    if all(Question(claim.polynomial, ()).is_quick for claim in claims):
        return general(sentence, deadline)
    answers: list[Answer] = []
    for place, claim in enumerate(claims):
        # A link may take up to twice its even part of the time.
        allowance = deadline.share(2 / (1 + len(claims) - place))
        answers.append(answer := _Link(sentence, claim, symbols, None, allowance).decided(general))
        if isinstance(answer, Refutation):
            point = answer.tower if isinstance(answer, SentenceRefutation) else answer.coordinates
            return refutation(sentence, dict.fromkeys(sentence.names, fmpq(0)) | point, symbols)
    for place, answer in enumerate(answers, 1):
        if isinstance(answer, Undecided):
            return undecided(sentence, f"Inequality {place} is open. {answer.reason}", symbols)
    return conjunction([answer for answer in answers if isinstance(answer, Theorem)])
