"""The verdict on a sentence, in lines of plain text."""

from collections.abc import Iterator

from sosproofs.checker.derivations import steps_of
from sosproofs.checker.formula_grammar import Printer
from sosproofs.checker.grammar import spelled
from sosproofs.results.sentences import SentenceAnswer, SentenceRefutation, SentenceTheorem, SentenceUndecided
from sosproofs.syntax.notation import abridged

_SCRIPTS = {
    "proved": "is unsatisfiable",
    "refuted": "is satisfiable",
    "undecided": "may be satisfiable or not",
}


def verdict_lines(result: SentenceAnswer) -> Iterator[str]:
    sentence = result.sentence
    if sentence.script:
        yield f"{result.status}: the SMT-LIB script {_SCRIPTS[result.status]}"
    else:
        text = Printer(sentence.terms).formula
        lists = {result.status: [sentence.claim], "given": sentence.given, "assuming": sentence.assuming}
        yield from (f"{label}: {', '.join(map(text, parts))}" for label, parts in lists.items() if parts)
    if isinstance(result, SentenceTheorem):
        yield f"proof: by contradiction, in {len(steps_of(result.fact)):,} steps"
        if result.vacuous:
            yield "note: the hypotheses contradict each other, so the claim holds only vacuously."
    elif isinstance(result, SentenceRefutation) and result.names:
        values = zip(map(spelled, result.names), result.point.values())
        yield "at: " + abridged(", ".join(f"{name} = {value}" for name, value in values))
    elif isinstance(result, SentenceUndecided):
        yield result.reason
