"""The answers that a question can get. All but `Undecided` pass through the kernel when they are made."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

from flint import fmpq

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import evaluate
from sosproofs.kernel.statement import Statement
from sosproofs.kernel.witnesses import require_counterexample, require_no_proof
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.storage import StrPath, write_atomically
from sosproofs.syntax.notation import ordered_names, relation_text
from sosproofs.syntax.symbolic import Symbols, rational, relation_to_sympy, symbol_for, to_sympy

FORMAT = 1


def _layout(document: Mapping[str, Any]) -> str:
    """JSON with one step, expression or hypothesis to a line, so that files can be read and compared."""

    def compact(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False)

    def field(value: Any) -> str:
        return (
            "[\n" + ",\n".join(map(compact, value)) + "\n]"
            if value and type(value) is list
            else compact(value)
        )

    return (
        "{\n" + ",\n".join(f"{compact(name)}: {field(value)}" for name, value in document.items()) + "\n}\n"
    )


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
        from sosproofs.results.loading import loadable

        write_atomically(path, loadable(_layout(self.to_document())))

    def __repr__(self) -> str:
        from sosproofs.render.text import describe

        return describe(self)

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        from sosproofs.render.notebook import mime_bundle

        return mime_bundle(self)

    def _repr_latex_(self) -> str | None:
        from sosproofs.render.notebook import displayed

        return displayed(self)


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

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(ordered_names(self.statement.polynomials))

    @property
    def variables(self) -> tuple[Any, ...]:
        """The statement's SymPy symbols, in natural order of their names."""
        return tuple(symbol_for(name, self.symbols) for name in self.names)

    def _document(self, **evidence: Any) -> dict[str, Any]:
        given = [relation_text(relation) for relation in self.statement.given]
        return {
            "format": FORMAT,
            "kind": self.kind,
            "claim": relation_text(self.statement.claim),
            "given": given,
            **evidence,
        }


class Refutation(Answer):
    """The claim is false: `point` meets the hypotheses as written, and breaks it."""

    status = "refuted"
    kind = "counterexample"

    def __init__(
        self, statement: Statement, point: Mapping[str, fmpq], symbols: Symbols | None = None
    ) -> None:
        require_counterexample(statement, point)
        super().__init__(statement, symbols)
        self.coordinates = {name: fmpq(point[name]) for name in self.names}

    @property
    def point(self) -> dict[Any, Any]:
        return dict(zip(self.variables, map(rational, self.coordinates.values())))

    @property
    def value(self) -> Any:
        """The negative value of `polynomial` at the point."""
        return rational(evaluate(self.statement.claim.polynomial, self.coordinates))

    def to_document(self) -> dict[str, Any]:
        return self._document(point={name: str(value) for name, value in self.coordinates.items()})


class NoProof(Answer):
    """No denominator-free proof of this `degree` exists. The claim may still be true.

    `pseudo_expectation` is nonnegative on all that such a proof can derive, and negative on the claim.
    """

    status = "no-proof"
    kind = "no-proof"

    def __init__(
        self, statement: Statement, witness: PseudoExpectation, symbols: Symbols | None = None
    ) -> None:
        require_no_proof(statement, witness.names, witness.moments, witness.degree)
        super().__init__(statement, symbols)
        self.pseudo_expectation = witness.reaching(max(part.degree for part in statement.polynomials))
        self.degree = witness.degree

    def to_document(self) -> dict[str, Any]:
        witness = self.pseudo_expectation
        moments = [[list(exponents), str(value)] for exponents, value in witness.moments.items() if value]
        return self._document(degree=self.degree, variables=list(witness.names), moments=moments)


class Undecided(Answer):
    """The search gave up. `reason` says where it stopped and what to try."""

    status = "undecided"

    def __init__(self, statement: Statement, reason: str, symbols: Symbols | None = None) -> None:
        super().__init__(statement, symbols)
        self.reason = reason
