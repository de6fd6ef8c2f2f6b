"""Formulas, terms and algebraic points in SymPy."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any

from sosproofs.checker.formula_grammar import inequation
from sosproofs.exact.towers import approximated
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.formulas import Formula
from sosproofs.kernel.statement import Relation
from sosproofs.kernel.towers import Point
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.symbolic import rational, relation_to_sympy, to_sympy

_CONNECTIVES = {"and": "And", "or": "Or", "not": "Not", "->": "Implies"}


def _term(definition: Definition, arguments: list[Any]) -> Any:
    if definition.kind == "quotient":
        numerator, denominator = arguments
        return numerator * sympy.Pow(denominator, -1, evaluate=denominator != 0)
    if definition.kind.endswith("root"):
        return (sympy.root if definition.kind == "root" else sympy.real_root)(arguments[0], definition.index)
    return {"abs": sympy.Abs, "min": sympy.Min, "max": sympy.Max}[definition.kind](*arguments, evaluate=False)


def _with_terms(definitions: Iterable[Definition], symbols: Mapping[str, Any]) -> dict[str, Any]:
    meanings = dict(symbols)
    for definition in definitions:
        meanings[definition.name] = _term(definition, [to_sympy(a, meanings) for a in definition.arguments])
    return meanings


def expression_to_sympy(
    polynomial: Expr, definitions: Iterable[Definition], symbols: Mapping[str, Any]
) -> Any:
    return to_sympy(polynomial, _with_terms(definitions, symbols))


def formulas_to_sympy(
    formulas: Iterable[Formula], definitions: Iterable[Definition], symbols: Mapping[str, Any]
) -> list[Any]:
    meanings = _with_terms(definitions, symbols)

    @cache
    def convert(formula: Formula) -> Any:
        if isinstance(formula, Relation):
            return relation_to_sympy(formula, meanings)
        if equation := inequation(formula):
            return sympy.Ne(*relation_to_sympy(equation, meanings).args, evaluate=False)
        return getattr(sympy, _CONNECTIVES[formula.operator])(*map(convert, formula.parts))

    return list(map(convert, formulas))


def point_to_sympy(point: Point, names: Iterable[str]) -> list[Any]:
    """These coordinates as rationals, radicals or `CRootOf`s."""
    near = approximated(point)

    def number(name: str) -> Any:
        value = rational(near.values[name])
        if name in near.rationals:
            return value
        coefficients = list(map(rational, reversed(near.minimal_polynomial(name).coeffs())))
        polynomial = sympy.Poly(coefficients, sympy.Symbol("x"))
        radius = sympy.Rational(1, 2 ** (near.bits // 4))
        return sympy.rootof(polynomial, polynomial.count_roots(sup=value - radius), radicals=True)

    return list(map(number, names))
