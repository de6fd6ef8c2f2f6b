"""Polynomials and relations as users hold them: graphs that print and typeset as formulas."""

from collections.abc import Callable
from typing import Any

from sosproofs.kernel.expression import Expr
from sosproofs.syntax.annotated import AnnotatedPolynomial, AnnotatedRelation
from sosproofs.syntax.symbolic import Symbols


class _Formula:
    def __repr__(self) -> str:
        from sosproofs.render.text import formula_text

        return formula_text(self._shown())

    def _repr_latex_(self) -> str:
        from sosproofs.render.notebook import displayed_formula

        return displayed_formula(self._shown())

    def _shown(self) -> Any:
        return self


def _closed(operation: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        result = operation(*operands)
        return result if result is NotImplemented else shown(result.graph, result.symbols)

    return apply


class Polynomial(_Formula, AnnotatedPolynomial):
    __add__ = _closed(AnnotatedPolynomial.__add__)
    __sub__ = _closed(AnnotatedPolynomial.__sub__)
    __mul__ = _closed(AnnotatedPolynomial.__mul__)
    __pow__ = _closed(AnnotatedPolynomial.__pow__)
    __radd__ = _closed(AnnotatedPolynomial.__radd__)
    __rsub__ = _closed(AnnotatedPolynomial.__rsub__)
    __rmul__ = _closed(AnnotatedPolynomial.__rmul__)
    __neg__ = _closed(AnnotatedPolynomial.__neg__)

    def _shown(self) -> Expr:
        return self.graph

    def __reduce__(self) -> tuple[Any, ...]:
        return shown, (self.graph, self.symbols)


class Comparison(_Formula, AnnotatedRelation):
    pass


def shown(graph: Expr, symbols: Symbols) -> Expr:
    parts = graph.kind, graph.name, graph.children, graph.numbers, graph.degree, graph.depth
    return Polynomial(*parts, graph, symbols)
