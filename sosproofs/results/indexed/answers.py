"""What results about all sizes share, and those that are no theorem."""

from collections.abc import Mapping
from typing import Any, NoReturn

from flint import fmpq

from sosproofs.checker.indexed.files import IndexedCounterexample
from sosproofs.checker.indexed.grammar import statement_texts
from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.indexed.instances import Instance, Values
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import letter_of
from sosproofs.results.base import Answer, Refutation, Undecided
from sosproofs.syntax.symbolic import Symbols, rational

ONE_SIZE_ONLY = "this needs a result of one size, not one about all sizes: use .at(n=...) of a theorem"


class IndexedAnswer(Answer):
    """A result about the statement `general`. All that is built on statements of one size refuses it."""

    def __init__(self, general: IndexedStatement, symbols: Symbols | None = None) -> None:
        self.general = general
        self.symbols = dict(symbols or {})

    @property
    def statement(self) -> NoReturn:  # type: ignore[override]
        raise ValueError(ONE_SIZE_ONLY)

    @property
    def claim(self) -> Any:
        """The claim, as text."""
        return statement_texts(self.general)["claim"]

    @property
    def given(self) -> list[Any]:
        """The hypotheses, as text."""
        return list(statement_texts(self.general)["given"])

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(sorted(self.general.shapes))


class IndexedRefutation(IndexedAnswer, Refutation):
    """At these `sizes` and free `indices`, `point` meets the hypotheses and breaks the claim."""

    kind = "all-sizes-counterexample"
    _in_file = ("general", "evidence", "sizes", "values", "coordinates")  # type: ignore[assignment]

    def __init__(
        self,
        general: IndexedStatement,
        sizes: Mapping[str, int],
        values: Values,
        point: Mapping[str, fmpq],
        symbols: Symbols | None = None,
    ) -> None:
        self._hold(IndexedCounterexample(general, dict(sizes), dict(values), dict(point)), symbols)

    def _hold(self, evidence: IndexedCounterexample, symbols: Symbols | None = None) -> None:  # type: ignore[override]
        super().__init__(evidence.general, symbols)
        self.evidence, self.sizes, self.values = evidence, dict(evidence.sizes), dict(evidence.values)
        self.coordinates = {name: fmpq(evidence.coordinates[name]) for name in self.names}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(Instance(self.sizes).names(self.general))

    @property
    def indices(self) -> dict[str, int]:
        return {letter_of(index): value for index, value in self.values.items()}

    @property
    def value(self) -> Any:
        """The claim's larger side less its smaller, at the point."""
        written = Instance(self.sizes).write(self.general.claim.polynomial, self.values)
        return rational(evaluate(written, self.coordinates))

    def to_document(self) -> dict[str, Any]:
        return self.evidence.document()


class IndexedUndecided(IndexedAnswer, Undecided):
    def __init__(self, general: IndexedStatement, reason: str, symbols: Symbols | None = None) -> None:
        super().__init__(general, symbols)
        self.reason = reason
