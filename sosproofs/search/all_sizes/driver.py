"""What `prove` tries for a statement about all sizes."""

import random
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NoReturn

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.indexed.instances import Instance
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence
from sosproofs.results.base import Answer
from sosproofs.results.indexed.answers import ONE_SIZE_ONLY, IndexedRefutation, IndexedUndecided
from sosproofs.results.indexed.notation import Notation
from sosproofs.results.indexed.theorem import IndexedTheorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.all_sizes.counterexamples import among_samples, among_small_arrays, written_out
from sosproofs.search.all_sizes.samples import LONG_LENGTHS, SHORT_LENGTHS, Sample, drawn
from sosproofs.search.all_sizes.strategy import Prover
from sosproofs.search.questions import NOT_SQUARES, Unread, reading_within
from sosproofs.syntax.ambiguity.statements import refuse_varied_constants
from sosproofs.syntax.indexed.reading import read_indexed
from sosproofs.syntax.indexed.scope import Scope
from sosproofs.syntax.symbolic import Symbols
from sosproofs.syntax.tokens import asks_for_squares

SAMPLES = 200
# Shares of the time, and their caps in seconds: until the search for a proof counts as stalled, and for the
# turn that the search for a counterexample then gets.
PATIENCE, MAX_PATIENCE = 0.15, 3.0
TURN_SHARE, MAX_TURN = 0.2, 6.0
MAX_LAST_TURN = 60.0
# If long arrays take more than this share to write out, the rest goes to the search for short ones.
WRITING_SHARE = 0.6


def _refuse_varied_constants(items: Sequence[Any], refutation: IndexedRefutation, symbols: Symbols) -> None:
    if () not in refutation.general.shapes.values():
        return
    instance, general, values = Instance(refutation.sizes), refutation.general, refutation.values
    sentence = Sentence(instance.relation(general.claim, values), instance.hypotheses(general, values))
    texts = [item for item in items if isinstance(item, str)]
    refuse_varied_constants(texts, sentence, refutation.coordinates, symbols)


def _steps(prover: Prover, facts: list[Fact | None]) -> Iterator[float]:
    """Fill in the facts that are missing, until one is not found."""
    for place, goal in enumerate(prover.statement.goals):
        facts[place] = facts[place] or (yield from prover.search(goal))
        if facts[place] is None:
            return


def _refuted_by(statement: IndexedStatement, sample: Sample, deadline: Deadline) -> Answer | str:
    with suppress(OutOfTime, TooLarge), deadline.share(WRITING_SHARE).enforced():
        return written_out(statement, sample)
    sizes = ", ".join(f"{name} = {size:,}" for name, size in sample.sizes.items())
    reason = f"The claim seems false at {sizes}, but arrays so long could not be written out and checked."
    smaller = among_small_arrays(statement, Deadline(min(MAX_TURN, deadline.remaining)))
    return reason if smaller is None else smaller


def _decide(statement: IndexedStatement, scope: Scope, limit: int | None, deadline: Deadline) -> Answer | str:
    """The answer, or why there is none."""
    given, samples = tuple(each.assumed for each in statement.given), list[Sample]()
    prover = Prover(statement, Notation(statement), given, samples, limit, deadline)
    facts = list(map(prover.as_written, statement.goals))
    if not all(facts):
        generator = random.Random(0)
        samples += [drawn(statement, SHORT_LENGTHS, generator) for _ in range(SAMPLES)]
        others = [drawn(statement, own, generator) for own in ([1], LONG_LENGTHS) for _ in range(SAMPLES)]
        problems = (problem for goal in statement.goals for problem in prover.problems(goal))
        if (sample := among_samples(problems, samples + others, deadline)) is not None:
            return _refuted_by(statement, sample, deadline)
    patience: Deadline | None = Deadline(min(MAX_PATIENCE, PATIENCE * deadline.remaining))
    for _ in _steps(prover, facts):
        if patience and patience.remaining < 0:
            patience, turn = None, Deadline(min(MAX_TURN, TURN_SHARE * deadline.remaining))
            if (refutation := among_small_arrays(statement, turn)) is not None:
                return refutation
    if all(facts):
        return IndexedTheorem(statement, [fact for fact in facts if fact], scope)
    refutation = among_small_arrays(statement, Deadline(min(MAX_LAST_TURN, deadline.remaining)))
    return _not_found(limit) if refutation is None else refutation


def _not_found(limit: int | None) -> str:
    if limit is None:
        return (
            "Neither a proof nor a counterexample was found. Raise timeout, or prove a simpler lemma and "
            "build on it with AllSizes."
        )
    return (
        f"Neither a proof of degree {limit} nor a counterexample was found. Leave out degree to allow higher "
        "ones and denominators. To rule that degree out, write the claim out at one size."
    )


def _of_one_size(_: Symbols) -> NoReturn:
    raise ValueError(ONE_SIZE_ONLY)


def decide_all_sizes(claim: Any, given: Sequence[Any], limit: int | None, deadline: Deadline) -> Answer:
    try:
        with reading_within(deadline.remaining):
            statement, scope = read_indexed(claim, given)
    except TimeoutError:
        return Unread(_of_one_size)
    try:
        with deadline.enforced():
            answer = _decide(statement, scope, limit, deadline)
    except OutOfTime:
        answer = f"The time ran out. {_not_found(limit)}"
    except TooLarge as error:
        answer = f"The statement is too large to search: {error}."
    if isinstance(answer, IndexedTheorem) and answer.uses_denominator and asks_for_squares(claim):
        answer = NOT_SQUARES
    if isinstance(answer, IndexedRefutation):
        _refuse_varied_constants([claim, *given], answer, scope.symbols)
        answer.symbols.update(scope.symbols)
    return IndexedUndecided(statement, answer, scope.symbols) if isinstance(answer, str) else answer
