"""SymPy objects to kernel expressions, and back."""

import numbers
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from typing import Any

import sympy
from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import (
    MAX_DEPTH,
    ONE,
    Expr,
    bound_bits,
    constant,
    fold,
    power_product,
    total,
    unscaled,
    variable,
)
from sosproofs.kernel.statement import Relation
from sosproofs.language.notation import abridged

# People type at most this many significant digits; a float with more came out of a division.
MAX_TYPED_DIGITS = 12
# The same for NumPy's narrower floats, by their size in bytes.
MAX_NARROW_DIGITS = {2: 3, 4: 6}
MAX_SORTED_TERMS = 50

Symbols = dict[str, Any]


def exact_number(value: Any) -> fmpq:
    """A Python, NumPy or SymPy number as a rational. A float must be short, and is read as typed."""
    if isinstance(value, fmpq):
        return value
    if isinstance(value, bool):
        raise ValueError(f"expected a number, not the boolean {value}")
    if isinstance(value, numbers.Rational):
        return fmpq(int(value.numerator), int(value.denominator))
    if isinstance(value, sympy.Float):
        typed = Decimal(repr(float(value)) if sympy.Float(float(value)) == value else str(value))
    elif isinstance(value, numbers.Real | Decimal):
        typed = Decimal(str(value))
    else:
        raise ValueError(f"{abridged(str(value), 60)} is not a rational number")
    if not typed.is_finite():
        raise ValueError(f"{value} is not a finite number")
    digits = "".join(map(str, typed.as_tuple().digits)).rstrip("0")
    bound_bits(3 * (abs(typed.adjusted()) + len(digits)))
    allowed = MAX_NARROW_DIGITS.get(getattr(value, "itemsize", 0), MAX_TYPED_DIGITS)
    if len(digits) > allowed and not isinstance(value, Decimal):
        near = Fraction(typed).limit_denominator(10 ** (allowed // 2)) or Fraction(typed)
        raise ValueError(
            f"the float {typed} looks rounded, so it is not exactly what you mean: write "
            f"Rational({near.numerator}, {near.denominator}), or Rational('{typed}') for that very decimal"
        )
    return fmpq(*typed.as_integer_ratio())


def rational(value: fmpq) -> Any:
    return sympy.Rational(int(value.p), int(value.q))


def symbol_name(symbol: Any, symbols: Symbols) -> str:
    """The name of a SymPy symbol, which is noted in `symbols`."""
    name = unicodedata.normalize("NFC", str(symbol.name))
    if not name or not name.isprintable() or "`" in name:
        raise ValueError(f"the symbol name {name!r} is empty, or holds a backtick or a control character")
    if symbols.setdefault(name, symbol) != symbol:
        raise ValueError(f"two different symbols are both named {name}: rename one, or use the same Symbol")
    return name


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
            return constant(exact_number(node))
        if node not in seen:
            seen[node] = compound(node)
        return seen[node]

    def compound(node: Any) -> Expr:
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
