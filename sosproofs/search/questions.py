"""A claim and its hypotheses as `prove` is given them: read within a time limit, and answered as meant."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from sosproofs.checker.smtlib import read_script
from sosproofs.kernel.budget import watched
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.formulas import Connective
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Statement
from sosproofs.results.base import Answer, Refutation, Undecided
from sosproofs.results.conjunction import conjunction
from sosproofs.results.sentences import SentenceRefutation, undecided
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline
from sosproofs.storage import StrPath
from sosproofs.syntax.ambiguity.statements import refuse_varied_constants
from sosproofs.syntax.reading import read_sentence, require_plain, several
from sosproofs.syntax.symbolic import Symbols
from sosproofs.syntax.tokens import asks_for_squares

# However short the limit, input of ordinary length is read, so that its faults are reported.
MIN_READING_SECONDS = 0.5
NOT_SQUARES = (
    "The inequality is true, but ≼ and ≽ claim a sum of squares, and the proof that was found divides or "
    "argues by cases. Pass degree to look only for sums of squares, or write <= or >=."
)


class Unread(Undecided):
    """The time ran out before the input was read. Asking for the statement reads it after all."""

    def __init__(self, read: Callable[[Symbols], Sentence]) -> None:
        self._read = read
        self.symbols = {}
        self.reason = "The time ran out while the input was being read. Raise timeout."

    @cached_property
    def statement(self) -> Statement:  # type: ignore[override]
        return require_plain(self._read(self.symbols), "a result whose input was not read")

    def __repr__(self) -> str:
        return f"{self.status}: {self.reason}"

    def _repr_latex_(self) -> None:
        return None

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}


def reading_within(timeout: float | None) -> AbstractContextManager[None]:
    """Reading within the block raises `TimeoutError` after this many seconds."""
    deadline = Deadline(max(MIN_READING_SECONDS, math.inf if timeout is None else float(timeout)))
    return watched(lambda _: deadline.check())


def _by_links(
    sentence: Sentence, symbols: Symbols, decide: Callable[[Sentence, Symbols], Answer]
) -> Theorem | None:
    """A chain `f ≼ g ≼ h`, if each link has a proof of its own without a denominator."""
    if not isinstance(chain := sentence.claim, Connective) or chain.operator != "and":
        return None
    links = [decide(replace(sentence, claim=link), symbols) for link in chain.parts]
    squares = [link for link in links if isinstance(link, Theorem) and not link.uses_denominator]
    return conjunction(squares) if len(squares) == len(links) else None


def ask(
    claim: Any, given: Any, timeout: float | None, decide: Callable[[Sentence, Symbols], Answer]
) -> Answer:
    """What `decide` says of the statement, unless reading it takes more than `timeout` seconds."""
    items = several(given)
    symbols: Symbols = {}
    try:
        with reading_within(timeout):
            sentence = read_sentence(claim, items, symbols)
    except TimeoutError:
        return Unread(partial(read_sentence, claim, items))
    answer = decide(sentence, symbols)
    if isinstance(answer, Theorem) and answer.uses_denominator and asks_for_squares(claim):
        return _by_links(sentence, symbols, decide) or undecided(sentence, NOT_SQUARES, symbols)
    if isinstance(answer, Refutation):
        texts = [item for item in [claim, *items] if isinstance(item, str)]
        point = answer.tower if isinstance(answer, SentenceRefutation) else answer.coordinates
        refuse_varied_constants(texts, sentence, point, symbols)
    return answer


def _script(text: str, _: Symbols) -> Sentence:
    return read_script(text, Terms())


def ask_script(path: StrPath, timeout: float | None, decide: Callable[[Sentence, Symbols], Answer]) -> Answer:
    """The same for the assertions of an SMT-LIB file."""
    read = partial(_script, Path(path).read_text(encoding="utf-8-sig"))
    try:
        with reading_within(timeout):
            sentence = read({})
    except TimeoutError:
        return Unread(read)
    return decide(sentence, {})
