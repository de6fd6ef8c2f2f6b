"""Polynomials and relations that remember the SymPy symbols they were made from.

The kernel knows a variable by its name alone, so a symbol's identity and assumptions travel beside it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from numbers import Number
from operator import add, mul, sub
from typing import Any

from flint import fmpq, fmpz

from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.expression import ONE, Expr, constant, unscaled
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.numbers import as_typed, read_number
from sosproofs.syntax.symbolic import Symbols, from_sympy, note_symbols


@dataclass(frozen=True)
class AnnotatedRelation(Relation):
    symbols: Symbols = field(hash=False)


def _operator(operation: Callable[[Expr, Expr], Expr]) -> Callable[["AnnotatedPolynomial", Any], Any]:
    def apply(self: "AnnotatedPolynomial", other: Any) -> Any:
        symbols = dict(self.symbols)
        operand = as_graph(other, symbols)
        return NotImplemented if operand is None else annotated(operation(self.graph, operand), symbols)

    return apply


def _power(base: Expr, exponent: Expr) -> Expr:
    value, rest = unscaled(exponent)
    if rest is not ONE or value.q != 1 or value < 0:
        raise ValueError("an exponent must be a nonnegative integer")
    return base ** int(value.p)


@dataclass(frozen=True, repr=False)
class AnnotatedPolynomial(Expr):
    """Reading takes out the `graph`. As a subclass, it has the first say when it meets a plain `Expr`."""

    graph: Expr
    symbols: Symbols = field(hash=False)

    __add__ = _operator(add)
    __sub__ = _operator(sub)
    __mul__ = _operator(mul)
    __pow__ = _operator(_power)
    __radd__ = _operator(lambda own, other: other + own)
    __rsub__ = _operator(lambda own, other: other - own)
    __rmul__ = _operator(lambda own, other: other * own)

    def __neg__(self) -> Expr:
        return annotated(-self.graph, self.symbols)

    def __reduce__(self) -> tuple[Any, ...]:
        return annotated, (self.graph, self.symbols)


def annotated(graph: Expr, symbols: Symbols) -> Expr:
    parts = graph.kind, graph.name, graph.children, graph.numbers, graph.degree, graph.depth
    return AnnotatedPolynomial(*parts, graph, symbols)


def as_graph(value: Any, symbols: Symbols, terms: Terms | None = None) -> Expr | None:
    """A polynomial, a SymPy expression or a number as the kernel holds it. None for anything else."""
    if isinstance(value, AnnotatedPolynomial):
        note_symbols(value.symbols, symbols)
        return value.graph
    if isinstance(value, Expr):
        return value
    if isinstance(value, sympy.MatrixBase | sympy.MatrixExpr):
        return from_sympy(value[0, 0], symbols, terms) if value.shape == (1, 1) else None
    if isinstance(value, sympy.Expr | sympy.Poly):
        return from_sympy(value, symbols, terms)
    if isinstance(value, fmpq | fmpz):
        return constant(fmpq(value))
    return constant(read_number(value, as_typed)) if isinstance(value, Number) else None
