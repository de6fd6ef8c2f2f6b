"""SymPy objects to kernel expressions, and back."""

import unicodedata
from collections.abc import Mapping
from typing import Any

import sympy
from flint import fmpq

from sosproofs.kernel.budget import spend
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import (
    MAX_DEPTH,
    ONE,
    Expr,
    constant,
    fold,
    power_product,
    total,
    unscaled,
    variable,
)
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.numbers import DOUBLE_BITS, as_typed, read_number

MAX_SORTED_TERMS = 50

Symbols = dict[str, Any]


def rational(value: fmpq) -> Any:
    return sympy.Rational(int(value.p), int(value.q))


def symbol_name(symbol: Any, symbols: Symbols) -> str:
    """The name of a SymPy symbol, which is noted in `symbols`."""
    name = unicodedata.normalize("NFC", str(symbol.name))
    if not name or not name.isprintable() or "`" in name:
        raise ValueError(f"the symbol name {name!r} is empty, or holds a backtick or a control character")
    note_symbols({name: symbol}, symbols)
    return name


def note_symbols(met: Mapping[str, Any], symbols: Symbols) -> None:
    """Add the symbols met to `symbols`, where one name stands for one symbol."""
    for name, symbol in met.items():
        if symbols.setdefault(name, symbol) != symbol:
            raise ValueError(
                f"two different symbols are both named {name}: if they are one variable, use the same "
                "Symbol, and otherwise rename one"
            )


def symbol_for(name: str, symbols: Mapping[str, Any]) -> Any:
    """The user's own symbol of this name, or else one without assumptions."""
    return symbols[name] if name in symbols else sympy.Symbol(name)


def _terms(node: Any) -> Any:
    """A sum's terms, in printing order if they are few: sorting costs far more than converting."""
    return node.as_ordered_terms() if len(node.args) <= MAX_SORTED_TERMS else node.args


def from_sympy(value: Any, symbols: Symbols) -> Expr:
    """The polynomial that a SymPy expression denotes, unexpanded. Its symbols are noted in `symbols`."""
    seen: dict[Any, Expr] = {}

    def convert(node: Any) -> Expr:
        if node.is_Rational or node.is_Float:
            return constant(read_number(node, as_typed))
        if node not in seen:
            seen[node] = compound(node)
        return seen[node]

    def compound(node: Any) -> Expr:
        spend(0)
        if isinstance(node, sympy.Symbol | sympy.Indexed):
            return variable(symbol_name(node, symbols))
        if node.is_Add:
            return total([convert(term) for term in _terms(node)])
        if node.is_Mul:
            return power_product([(convert(factor), 1) for factor in node.args])
        if node.is_Pow and (node.exp.is_Integer or (node.exp.is_Float and not node.exp % 1)):
            base, exponent = convert(node.base), int(node.exp)
            scale, rest = unscaled(base)
            if exponent >= 0:
                return base**exponent
            if rest is ONE and scale:
                return constant(1 / scale) ** -exponent
        raise ValueError(f"the term {abridged(str(node), 80)} is not a polynomial with rational coefficients")

    if isinstance(value, sympy.Poly):
        if value.domain.characteristic():
            raise ValueError(f"a Poly over {value.domain} has no sign: its coefficients must be rational")
        if value.domain.is_RealField and value.domain.precision < DOUBLE_BITS:
            raise ValueError(
                "a Poly with floats of low precision looks rounded, since SymPy drops their last bit in "
                "making it: pass the expression itself, or use Rational coefficients"
            )
        value = value.as_expr()
    try:
        return convert(value)
    except RecursionError:
        raise TooLarge(f"an expression is nested deeper than the limit of {MAX_DEPTH} levels") from None


def to_sympy(polynomial: Expr, symbols: Mapping[str, Any]) -> Any:
    """The polynomial in SymPy, unexpanded, using `symbols` where a name is in it."""

    def convert(node: Expr, parts: list[Any]) -> Any:
        if node.kind == "variable":
            return symbol_for(node.name, symbols)
        if node.kind == "sum":
            return sympy.Add(*(rational(weight) * part for weight, part in zip(node.numbers, parts)))
        return sympy.Mul(*(part**exponent for part, exponent in zip(parts, node.numbers)))

    return fold([polynomial], convert)[0]


def relation_to_sympy(relation: Relation, symbols: Mapping[str, Any]) -> Any:
    left, right = to_sympy(relation.left, symbols), to_sympy(relation.right, symbols)
    return sympy.Rel(left, right, relation.operator, evaluate=False)
