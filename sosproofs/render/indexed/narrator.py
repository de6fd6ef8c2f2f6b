"""What is said about a result for all sizes: one identity if that is short, and otherwise numbered steps."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, cast

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, ZERO, Expr, combination, variable_names
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.rules import Fact
from sosproofs.render import formulas
from sosproofs.render.formulas import DOTS, EQUALS, MINUS, PLUS, Formula
from sosproofs.render.indexed.counterexamples import counterexample
from sosproofs.render.indexed.indices import size
from sosproofs.render.indexed.outline import Outline, contradiction
from sosproofs.render.indexed.squares import EXPANSIONS, Expansion, Terms
from sosproofs.render.indexed.statements import clauses, for_all
from sosproofs.render.indexed.writer import IndexedWriter
from sosproofs.render.outline import nearest
from sosproofs.render.prose import (
    STEP_ITEMS,
    STEPS,
    SUM_WIDTH,
    SUMMARY_STEPS,
    TERMS,
    WIDTH,
    Block,
    Equation,
    Narrator,
    Sentence,
    Words,
    _by,
    _commas,
)
from sosproofs.results.base import Answer
from sosproofs.results.certificate.tidying import spliced
from sosproofs.results.indexed.answers import IndexedAnswer, IndexedRefutation
from sosproofs.results.indexed.theorem import IndexedTheorem
from sosproofs.results.theorem import Theorem


def _denominator(given: Mapping[str, Any]) -> Expr:
    if "excess" in given:
        parts = spliced(spliced(given["excess"].polynomial + given["floor"]))
        if parts.kind != "sum":
            return parts
        pairs = list(zip(parts.numbers, parts.children))
        number = sum((weight for weight, child in pairs if child is ONE), fmpq(0))
        return combination([*(pair for pair in pairs if pair[1] is not ONE), (number, ONE)])
    if "positive" in given:
        return spliced(Universal(given["positive"], ">", given["indices"]).at(given["at"]))
    return spliced(given["denominator"].polynomial)


class IndexedNarrator(Narrator):
    write: IndexedWriter

    def __init__(self, width: int | None, result: IndexedAnswer) -> None:
        self.general = result.general
        self._facts = result.facts if isinstance(result, IndexedTheorem) else ()
        self._plan = Outline(self._facts, self.general)
        self._steps = self._plan.steps
        taken = variable_names(fact.polynomial for fact in self._steps)
        super().__init__(IndexedWriter(width, self.general, taken))
        self._expansion = Expansion(self.general.abbreviations)
        self._numbers: dict[Fact, int] = {}

    def heading(self, result: Answer) -> list[Block]:
        stated = clauses(result.status, self.general, self.write, self._stated)
        blocks: list[Block] = []
        for label, parts in stated.items():
            if label != "for all" and parts[1:] and sum(map(formulas.length, parts)) > WIDTH // 2:
                blocks += [Sentence([], f"{label}:"), *(Sentence([part], is_indented=True) for part in parts)]
            else:
                separated: Words = [word for part in parts for word in ("; ", part)]
                blocks.append(Sentence(separated[1:], f"{label}:"))
        return blocks + self.notes(stated, sorted(self.general.shapes))

    def evidence(self, result: Answer) -> list[Block]:
        if isinstance(result, IndexedRefutation):
            return counterexample(result, self.write)
        if not isinstance(result, IndexedTheorem):
            return super().evidence(result)
        if (known := self._in_place()) is None:
            return self.steps(result, SUMMARY_STEPS)
        goals = (self.write.polynomial(spliced(goal)) for goal in self.general.goals)
        return self._told(result, [self._sum(goal, known[fact]) for goal, fact in zip(goals, self._facts)])

    def _told(self, theorem: Theorem, blocks: Sequence[Block]) -> list[Block]:
        ranges = self.write.letters.ranges(self.write.letters.added)
        return [*self.summary(theorem), *[Sentence(_commas(ranges), "with:")] * bool(ranges), *blocks]

    def _in_place(self) -> dict[Fact, Terms] | None:
        if not self._plan.is_one_identity():
            return None
        known: dict[Fact, Terms] = {}
        try:
            for fact in self._steps:
                known[fact] = EXPANSIONS[fact.rule](self._expansion, fact, known)
        except TooLarge:
            return None
        return known

    def _sum(self, left: Formula, parts: Terms) -> Equation:
        merged: dict[Expr, fmpq] = {}
        for weight, term in parts:
            merged[term] = merged.get(term, fmpq(0)) + weight
        shown: list[Formula] = []
        for term, weight in merged.items():
            if (scaled := term * weight) is ZERO:
                continue
            if self.is_abridged and (len(shown) == TERMS or sum(map(formulas.length, shown)) > SUM_WIDTH):
                shown.append([PLUS, DOTS])
                break
            is_negative = scaled.kind == "sum" and len(scaled.children) == 1 and scaled.numbers[0] < 0
            scaled = -scaled if is_negative else scaled
            formula = self.write.polynomial(scaled)
            is_loose = scaled.kind == "named" and self.write.is_loose(scaled, ZERO, 1)
            shown.append(
                [MINUS if is_negative else PLUS, *(formulas.bracketed(formula) if is_loose else formula)]
            )
        return Equation(left, shown or [[PLUS, *self.write.polynomial(ZERO)]])

    def steps(self, theorem: Theorem, limit: int = STEPS) -> list[Block]:
        return self._told(theorem, list(self._outline(limit)))

    def _meanings(self) -> dict[Fact, Expr]:
        """What steps are identical to, where a later step or the claim says so."""
        meanings = {}
        for fact in self._steps:
            if (absurd := contradiction(fact)) is not None:
                meanings[absurd] = -(spliced(fact.polynomial) ** 2)
            elif "multiple" in fact.arguments:
                meanings[fact.arguments["multiple"]] = _denominator(fact.arguments) * spliced(fact.polynomial)
        return meanings | dict(zip(self._facts, self.general.goals))

    def _outline(self, limit: int) -> Iterator[Block]:
        steps, meanings = self._plan.numbered(), self._meanings()
        self._numbers = {fact: number for number, fact in enumerate(steps, 1)}
        if self.is_abridged and len(steps) > limit:
            near = {fact for last in self._facts for fact in nearest(last, self._numbers, limit)}
            steps = [fact for fact in steps if fact in near]
            yield Sentence([f"{len(steps)} of {len(self._numbers):,} steps, those nearest the conclusion:"])
        for fact in steps:
            polynomial = spliced(meanings.get(fact, fact.polynomial))
            is_its_terms = fact not in meanings and self._plan.is_in_place(fact)
            if is_its_terms:
                polynomial = combination(self._local_terms(fact))
            words: Words = [self.write.compared(polynomial, ">=", ZERO), *self._assumed(fact)]
            yield Sentence([*words, f" (degree {fact.degree})"], f"[{self._numbers[fact]}]")
            if not is_its_terms:
                yield REASONS[fact.rule](self, fact)

    def _assumed(self, fact: Fact) -> Words:
        """What the step assumes beyond the statement's hypotheses."""
        write = self.write
        listed = [
            write.compared(spliced(each.polynomial), each.operator, ZERO) + for_all(each.indices, write)
            for each, _ in rules.uses(fact)
            if each not in self._plan.known
        ]
        shown = self._series(listed, STEP_ITEMS)
        return [", given ", *("; " if word == ", " else word for word in shown)] if shown else []

    def _local_terms(self, fact: Fact) -> Terms:
        """A step as a sum, in which numbered premises stay whole."""
        known = {}
        for premise in self._plan.premises(fact):
            if premise in self._numbers:
                label = terms.named(f"step {self._numbers[premise]}", (), premise.polynomial)
                self.write.cited[label] = self._numbers[premise]
                known[premise] = [(fmpq(1), label)]
            else:
                known[premise] = self._local_terms(premise)
        return EXPANSIONS[fact.rule](self._expansion, fact, known)

    def _cite(self, fact: Fact, role: str) -> str:
        return f"[{self._numbers[cast(Fact, fact.arguments[role])]}]"

    def by_identity(self, fact: Fact) -> Block:
        return self._sum([], self._local_terms(fact))

    def by_substitution(self, fact: Fact) -> Block:
        given, write = fact.arguments, self.write
        moves = [(size(old), size(new)) for old, new in given["sizes"].items() if old != new]
        premise = given["premise"]
        for index in sorted(terms.free(premise.polynomial) | rules.fixed(premise)):
            if (image := terms.moved(index, given["indices"], given["sizes"])) != index:
                moves.append((write.letters.listed([index]), write.letters.listed([image])))
        for array, image in zip(given["arrays"], given["images"]):
            parameters = [terms.moved(index, given["indices"], given["sizes"]) for index in array.numbers]
            moves.append((write.head(array.name, parameters), write.polynomial(image)))
        listed = self._series([[*old, EQUALS, *new] for old, new in moves])
        return _by(self._cite(fact, "premise") + " with " * bool(listed), *listed)

    def by_discharge(self, fact: Fact) -> Block:
        if self._plan.is_in_place(fact):
            return self.by_identity(fact)
        return _by(
            f"{self._cite(fact, 'premise')}, of whose hypotheses {self._cite(fact, 'lemma')} proves one"
        )

    def _divided(self, fact: Fact, *excuse: str | Formula) -> Block:
        denominator = self.write.polynomial(_denominator(fact.arguments))
        return _by(f"dividing {self._cite(fact, 'multiple')} by ", denominator, ", which is ", *excuse)

    def by_floor(self, fact: Fact) -> Block:
        floor = self.write.number(fact.arguments["floor"])
        return self._divided(fact, "at least ", floor, f" by {self._cite(fact, 'excess')}")

    def by_strict(self, fact: Fact) -> Block:
        return self._divided(fact, "positive by hypothesis")

    def by_zeros(self, fact: Fact) -> Block:
        sign, zeros = self._cite(fact, "denominator"), self._cite(fact, "on_zeros")
        return self._divided(fact, f"nonnegative by {sign}; where it is zero, by {zeros}")

    def by_signs(self, fact: Fact) -> Block:
        if (absurd := contradiction(fact)) is not None:
            return _by(
                f"contradiction: if this were negative, [{self._numbers[absurd]}] would apply and fail"
            )
        case = self._nonnegative(fact.arguments["sign"])
        return _by(
            f"{self._cite(fact, 'above')} if ", case, f", and otherwise by {self._cite(fact, 'below')}"
        )


# For each rule: the line that justifies a numbered step.
REASONS: dict[str, Callable[[IndexedNarrator, Fact], Block]] = {
    **dict.fromkeys(
        ["square", "gram", "equality-at", "sum", "product", "identity", "sum-over"],
        IndexedNarrator.by_identity,
    ),
    "hypothesis-at": lambda *_: _by("hypothesis"),
    "substitute-arrays": IndexedNarrator.by_substitution,
    "discharge": IndexedNarrator.by_discharge,
    "divide-floor": IndexedNarrator.by_floor,
    "divide-strict": IndexedNarrator.by_strict,
    "divide-zeros": IndexedNarrator.by_zeros,
    "split": IndexedNarrator.by_signs,
}
