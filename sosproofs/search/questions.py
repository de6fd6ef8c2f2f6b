"""A claim and its hypotheses as `prove` is given them: read within a time limit, and answered as meant."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cached_property
from time import monotonic
from typing import Any

from sosproofs.kernel.budget import watched
from sosproofs.kernel.statement import Statement
from sosproofs.results.base import Answer, Refutation, Undecided
from sosproofs.syntax.ambiguity import refuse_varied_constants
from sosproofs.syntax.reading import read_statement, several
from sosproofs.syntax.symbolic import Symbols

# However short the limit, input of ordinary length is read, so that its faults are reported.
MIN_READING_SECONDS = 0.5


class Unread(Undecided):
    """The time ran out before the input was read. Asking for the statement reads it after all."""

    def __init__(self, claim: Any, given: list[Any]) -> None:
        self._input = claim, given
        self.symbols = {}
        self.reason = "The time ran out while the input was being read. Raise timeout."

    @cached_property
    def statement(self) -> Statement:  # type: ignore[override]
        return read_statement(*self._input, self.symbols)

    def __repr__(self) -> str:
        return f"{self.status}: {self.reason}"

    def _repr_latex_(self) -> None:
        return None

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}


def reading_within(timeout: float | None) -> AbstractContextManager[None]:
    """Reading within the block raises `TimeoutError` after this many seconds."""
    end = monotonic() + max(MIN_READING_SECONDS, math.inf if timeout is None else float(timeout))

    def check(_: int) -> None:
        if monotonic() > end:
            raise TimeoutError

    return watched(check)


def ask(
    claim: Any, given: Any, timeout: float | None, decide: Callable[[Statement, Symbols], Answer]
) -> Answer:
    """What `decide` says of the statement, unless reading it takes more than `timeout` seconds."""
    items = several(given)
    symbols: Symbols = {}
    try:
        with reading_within(timeout):
            statement = read_statement(claim, items, symbols)
    except TimeoutError:
        return Unread(claim, items)
    answer = decide(statement, symbols)
    if isinstance(answer, Refutation):
        texts = [item for item in [claim, *items] if isinstance(item, str)]
        refuse_varied_constants(texts, statement, answer.coordinates, symbols)
    return answer
