"""What is said about a result of format 2: its formulas, its point, and its proof as an argument."""

from __future__ import annotations

from itertools import islice

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel import sentence as logic
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import (
    variable_names,
)
from sosproofs.kernel.formulas import polynomials_of
from sosproofs.render import formulas
from sosproofs.render.arguments.narrator import ArgumentNarrator
from sosproofs.render.arguments.wording import fresh_name
from sosproofs.render.formulas import Writer
from sosproofs.render.indexed.narrator import IndexedNarrator
from sosproofs.render.lemmas import LemmaNarrator
from sosproofs.render.points import counterexample
from sosproofs.render.prose import (
    STEPS,
    SUMMARY_STEPS,
    VACUOUS,
    Block,
    Narrator,
    Sentence,
)
from sosproofs.results.base import Answer
from sosproofs.results.indexed.answers import IndexedAnswer
from sosproofs.results.sentences import SentenceAnswer, SentenceRefutation, SentenceTheorem
from sosproofs.results.subjects import UNDEFINED_TERMS, open_conditions, quoted_script
from sosproofs.results.theorem import Theorem

# An abridged argument has at most this many sentences and equations.
BLOCKS = 32
# In a proof, a term with more variables and numbers than this gets a letter.
LETTERED_SIZES = {"root": 2, "real_root": 2}
LETTERED_SIZE = 6
# In a statement, only a term that is nested this deeply does.
MAX_TERM_DEPTH = 60
_SCRIPTS = {
    "proved": "is unsatisfiable",
    "refuted": "is satisfiable",
    "undecided": "may be satisfiable or not",
}
_LETTERS = {"quotient": "q", "root": "r", "real_root": "r"}


def _labels(sentence: logic.Sentence, taken: set[str], is_proof: bool) -> dict[str, str]:
    labels, sizes, depths = {}, dict[str, int](), dict[str, int]()
    for term in sentence.definitions:
        counts = formulas.sizes(term.arguments)
        sizes[term.name] = sum(map(counts.__getitem__, term.arguments)) + sum(
            sizes.get(n, 0) for n in term.uses
        )
        depths[term.name] = max(argument.depth for argument in term.arguments) + max(
            [0, *(depths.get(name, 0) for name in term.uses)]
        )
        is_long = sizes[term.name] > LETTERED_SIZES.get(term.kind, LETTERED_SIZE)
        is_added = term.kind == "quotient" and term not in sentence.terms
        if depths[term.name] > MAX_TERM_DEPTH or (is_proof and (is_long or is_added)):
            labels[term.name] = fresh_name(_LETTERS.get(term.kind, "m"), taken)
            sizes[term.name] = depths[term.name] = 0
    return labels


class SentenceNarrator(ArgumentNarrator):
    def __init__(self, width: int | None, result: SentenceAnswer) -> None:
        sentence = result.sentence
        facts = steps_of(result.fact) if isinstance(result, SentenceTheorem) else []
        taken = {*result.names, *variable_names(fact.polynomial for fact in facts)}
        self._deep = _labels(sentence, set(taken), False)
        super().__init__(
            Writer(width, (), sentence.definitions, _labels(sentence, taken, True)), sentence, taken
        )

    def heading(self, result: Answer) -> list[Block]:
        sentence = self.sentence
        if sentence.script:
            verdict = Sentence([f"the SMT-LIB script {_SCRIPTS[result.status]}"], f"{result.status}:")
            return [verdict, Sentence([quoted_script(sentence.script)], "script:")]
        narrator = Narrator(Writer(self.write.width, (), sentence.terms, self._deep))
        lists = {result.status: [sentence.claim], "given": sentence.given, "assuming": sentence.assuming}
        blocks = narrator.statement(lists, result.names)
        is_open = (
            isinstance(result, SentenceTheorem) and not result.is_domain_known and open_conditions(sentence)
        )
        notes = [Sentence([f"{UNDEFINED_TERMS}."], "note:")] if is_open else []
        return [*blocks, *narrator.legend(blocks), *narrator.matrix(sentence), *notes]

    def evidence(self, result: Answer) -> list[Block]:
        if isinstance(result, SentenceRefutation):
            return counterexample(result, self.write)
        if not isinstance(result, SentenceTheorem):
            return super().evidence(result)
        try:
            blocks = list(islice(self.argument(result), BLOCKS + 1 if self.is_abridged else None))
        except (TooLarge, RecursionError):
            return self.steps(result, SUMMARY_STEPS)
        if self.is_abridged and len(blocks) > BLOCKS:
            blocks[-2:] = [Sentence(["... The rest is left out. to_latex gives the whole argument."])]
        return [*self.summary(result), *self.legend(blocks), *blocks]

    def steps(self, theorem: Theorem, limit: int = STEPS) -> list[Block]:
        blocks = list(self.outline(theorem.fact, limit))
        opening = [Sentence(["Suppose that the claim fails."])] * (not self.sentence.script)
        return [*self.summary(theorem), *self.legend(blocks), *opening, *blocks]

    def summary(self, theorem: Theorem) -> list[Block]:
        size = len(steps_of(theorem.fact))
        blocks: list[Block] = [Sentence([f"checked in {size:,} step{'s' * (size > 1)}"], "proof:")]
        booleans = self.sentence.script.booleans if self.sentence.script else ()
        if booleans and not variable_names(polynomials_of(theorem.fact.hypotheses)).isdisjoint(booleans):
            blocks.append(
                Sentence(["a Boolean is written as a number, which is positive if it is true."], "note:")
            )
        return blocks + [Sentence([VACUOUS], "note:")] * theorem.vacuous


def narrator_for(result: Answer, width: int | None) -> Narrator:
    if isinstance(result, IndexedAnswer):
        return IndexedNarrator(width, result)
    if reading := getattr(result, "reading", None):
        return LemmaNarrator(width, reading)
    return SentenceNarrator(width, result) if isinstance(result, SentenceAnswer) else Narrator(Writer(width))
