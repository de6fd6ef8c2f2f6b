"""Polynomials and relations that remember the SymPy symbols they were made from.

The kernel knows a variable by its name alone, so a symbol's identity and assumptions travel beside it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from operator import add, mul, sub
from typing import Any

from sosproofs.kernel.expression import Expr
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.symbolic import Symbols, note_symbols


@dataclass(frozen=True)
class AnnotatedRelation(Relation):
    symbols: Symbols = field(hash=False)


def _operator(operation: Callable[[Any, Any], Expr]) -> Callable[["AnnotatedPolynomial", Any], Expr]:
    def apply(self: "AnnotatedPolynomial", other: Any) -> Expr:
        symbols = dict(self.symbols)
        if isinstance(other, AnnotatedPolynomial):
            note_symbols(other.symbols, symbols)
            other = other.graph
        return annotated(operation(self.graph, other), symbols)

    return apply


@dataclass(frozen=True, repr=False)
class AnnotatedPolynomial(Expr):
    """Reading takes out the `graph`. As a subclass, it has the first say when it meets a plain `Expr`."""

    graph: Expr
    symbols: Symbols = field(hash=False)

    __add__ = _operator(add)
    __sub__ = _operator(sub)
    __mul__ = _operator(mul)
    __pow__ = _operator(pow)
    __radd__ = _operator(lambda own, other: other + own)
    __rsub__ = _operator(lambda own, other: other - own)
    __rmul__ = _operator(lambda own, other: other * own)

    def __neg__(self) -> Expr:
        return annotated(-self.graph, self.symbols)

    def __reduce__(self) -> tuple[Any, ...]:
        return annotated, (self.graph, self.symbols)


def annotated(graph: Expr, symbols: Symbols) -> Expr:
    if not symbols:
        return graph
    parts = graph.kind, graph.name, graph.children, graph.numbers, graph.degree, graph.depth
    return AnnotatedPolynomial(*parts, graph, symbols)
