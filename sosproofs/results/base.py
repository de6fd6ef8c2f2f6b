"""The answers that a question can get. All but `Undecided` pass through the kernel when they are made."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

from flint import fmpq

from sosproofs.checker.files import FORMAT, Counterexample, verify
from sosproofs.checker.grammar import relation_text, require_distinguishable
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.statement import Statement
from sosproofs.results.files import file_text
from sosproofs.storage import StrPath, write_atomically
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.symbolic import Symbols, rational, relation_to_sympy, symbol_for, to_sympy


class Result:
    """An answer: `status` is "proved", "refuted", "no-proof" or "undecided". Only the first is truthy."""

    status: ClassVar[str]

    def __bool__(self) -> bool:
        return self.status == "proved"

    def to_document(self) -> dict[str, Any]:
        """The contents of the proof file."""
        raise InvalidProof(f"a result that is {self.status} has no evidence to save or check")

    def save(self, path: StrPath) -> None:
        """Write the statement and its evidence as JSON. If that fails, an older file stays whole."""
        write_atomically(path, file_text(self.to_document()))

    def __repr__(self) -> str:
        from sosproofs.render.text import describe

        return describe(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from sosproofs.render.notebook import mime_bundle

        return mime_bundle(self)

    def _repr_latex_(self) -> str | None:
        from sosproofs.render.notebook import displayed

        return displayed(self)


class Certified(Result):
    """A result that holds evidence. It pickles as its proof file, which is checked when it is loaded."""

    # The attributes that the file gives back. The others, such as the user's symbols, travel beside it.
    _in_file: ClassVar[tuple[str, ...]]

    def _hold(self, evidence: Any) -> None:
        raise NotImplementedError

    @classmethod
    def from_evidence(cls, evidence: Any) -> Self:
        """The result for evidence from the checker, which needs no second check."""
        result = cls.__new__(cls)
        result._hold(evidence)
        return result

    def __getstate__(self) -> dict[str, Any]:
        try:
            document = self.to_document()
        except (TooLarge, InvalidProof):
            # A statement that is too long to write out, or whose variables look alike, has no file.
            return self._without_file()
        beside = {name: value for name, value in vars(self).items() if name not in self._in_file}
        return {**beside, "file": document}

    def _without_file(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "file" in state:
            self._hold(verify(state["file"]))
        vars(self).update({name: value for name, value in state.items() if name != "file"})


class Answer(Result):
    """A result about one statement."""

    kind: ClassVar[str]

    def __init__(self, statement: Statement, symbols: Symbols | None = None) -> None:
        self.statement = statement
        self.symbols: Symbols = dict(symbols or {})

    @cached_property
    def claim(self) -> Any:
        """The claim, as a SymPy relation."""
        return relation_to_sympy(self.statement.claim, self.symbols)

    @cached_property
    def polynomial(self) -> Any:
        """The claim's larger side less its smaller, as a SymPy expression that may be unexpanded."""
        return to_sympy(self.statement.claim.polynomial, self.symbols)

    @property
    def given(self) -> list[Any]:
        """The hypotheses, as SymPy relations."""
        return [relation_to_sympy(relation, self.symbols) for relation in self.statement.given]

    @property
    def assuming(self) -> list[Any]:
        """The domain conditions that were added to `given`, so that the statement's terms are defined."""
        return []

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(ordered_names(self.statement.polynomials))

    @property
    def variables(self) -> tuple[Any, ...]:
        """The statement's SymPy symbols, in natural order of their names."""
        return tuple(symbol_for(name, self.symbols) for name in self.names)

    def _document(self, **evidence: Any) -> dict[str, Any]:
        require_distinguishable(self.names)
        given = [relation_text(relation) for relation in self.statement.given]
        return {
            "format": FORMAT,
            "kind": self.kind,
            "claim": relation_text(self.statement.claim),
            "given": given,
            **evidence,
        }


class Refutation(Answer, Certified):
    """The claim is false: `point` meets the hypotheses as written, and breaks it."""

    status = "refuted"
    kind = "counterexample"
    _in_file = ("statement", "claim", "polynomial", "coordinates")

    def __init__(
        self, statement: Statement, point: Mapping[str, fmpq], symbols: Symbols | None = None
    ) -> None:
        self._hold(Counterexample(statement, point), symbols)

    def _hold(self, evidence: Counterexample, symbols: Symbols | None = None) -> None:
        super().__init__(evidence.statement, symbols)
        self.coordinates = {name: fmpq(evidence.coordinates[name]) for name in self.names}

    @property
    def point(self) -> dict[Any, Any]:
        return dict(zip(self.variables, map(rational, self.coordinates.values())))

    @property
    def value(self) -> Any:
        """The negative value of `polynomial` at the point."""
        return rational(evaluate(self.statement.claim.polynomial, self.coordinates))

    def to_document(self) -> dict[str, Any]:
        return self._document(point={name: str(value) for name, value in self.coordinates.items()})


class Undecided(Answer):
    """The search gave up. `reason` says where it stopped and what to try."""

    status = "undecided"

    def __init__(self, statement: Statement, reason: str, symbols: Symbols | None = None) -> None:
        super().__init__(statement, symbols)
        self.reason = reason
