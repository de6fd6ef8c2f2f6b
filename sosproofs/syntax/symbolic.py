"""SymPy objects to kernel expressions, and back."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cmp_to_key
from itertools import count
from typing import Any, NoReturn

from flint import fmpq

from sosproofs.collector import collecting_rarely
from sosproofs.kernel.budget import spend
from sosproofs.kernel.definitions import DEFINED_NAME, Terms
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import (
    MAX_DEPTH,
    ONE,
    Expr,
    combination,
    constant,
    nodes,
    power_product,
    total,
    unscaled,
    variable,
)
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.advice import NOT_POLYNOMIAL
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.numbers import DOUBLE_BITS, as_typed, read_number

MAX_SORTED_TERMS = 50
MAX_SUMMANDS = 500_000

Symbols = dict[str, Any]


def rational(value: fmpq) -> Any:
    return sympy.Rational(int(value.p), int(value.q))


def symbol_name(symbol: Any, symbols: Symbols) -> str:
    """The name of a SymPy symbol, which is noted in `symbols`."""
    name = unicodedata.normalize("NFC", str(getattr(symbol, "name", symbol)))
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


def _is_always_true(condition: Any) -> bool:
    """Whether the condition only says that something is real, as `real_root` asks of a plain symbol."""
    parts = {
        part: sympy.S.Zero
        for part in condition.atoms(sympy.im)
        if part.args[0].is_symbol or (part.args[0].is_rational_function() and not part.has(sympy.I))
    }
    return bool(condition.xreplace(parts) is sympy.true)


class _Conversion:
    """The values of the indices of the sums round an expression are in `indices`."""

    def __init__(
        self, symbols: Symbols, terms: Terms | None, indices: dict[Any, Any], count: Iterator[int]
    ) -> None:
        self.symbols, self.terms, self.indices, self.count = symbols, terms, indices, count
        self.seen: dict[Any, Expr] = {}

    def convert(self, node: Any) -> Expr:
        if node.is_Rational or node.is_Float:
            return constant(read_number(node, as_typed))
        if node not in self.seen:
            spend(0)
            self.seen[node] = self.compound(node)
        return self.seen[node]

    def weighted(self, term: Any) -> tuple[fmpq, Expr]:
        """A term of a sum. A number times powers of symbols is by far the commonest, and is read directly."""
        factors = list(term.args) if term.is_Mul else []
        weight = factors.pop(0) if factors and (factors[0].is_Rational or factors[0].is_Float) else 1
        powers = [factor.args if factor.is_Pow else (factor, sympy.S.One) for factor in factors]
        if not powers or not all(base.is_Atom and k.is_Integer and k.p > 0 for base, k in powers):
            return fmpq(1), self.convert(term)
        return read_number(weight, as_typed), power_product([(self.convert(base), k.p) for base, k in powers])

    def wider(self, node: Any) -> Terms:
        if self.terms is None:
            raise ValueError(f"the term {abridged(str(node), 80)} {NOT_POLYNOMIAL}")
        return self.terms

    def compound(self, node: Any) -> Expr:
        if node in self.indices:
            return self.convert(self.indices[node])
        if isinstance(node, sympy.Symbol | sympy.Indexed):
            return self.variable(node.xreplace(self.indices))
        if isinstance(node, sympy.matrices.expressions.matexpr.MatrixElement):
            return self.entry(node.xreplace(self.indices))
        if node.is_Matrix:
            return self.entry(node[0, 0]) if node.shape == (1, 1) else refuse(node, "it is a matrix")
        if node.is_Add:
            return combination([self.weighted(term) for term in _terms(node)])
        if node.is_Mul or node.is_Pow:
            return self.product(node)
        if isinstance(node, sympy.Abs | sympy.Min | sympy.Max):
            return self.wider(node).term(type(node).__name__.lower(), map(self.convert, node.args))
        if isinstance(node, sympy.Sum | sympy.Product):
            return self.repeated(node, node.limits)
        if isinstance(node, sympy.Piecewise) and _is_always_true(node.args[0].cond):
            return self.convert(node.args[0].expr)
        if self.indices and (value := node.xreplace(self.indices)).is_Rational:
            return self.convert(value)
        return refuse(node, "terms are built of rationals, variables, quotients, roots, Abs, Min and Max")

    def variable(self, symbol: Any) -> Expr:
        name = symbol_name(symbol, self.symbols)
        if self.terms is not None and DEFINED_NAME.fullmatch(name):
            raise ValueError(f"names such as {name} are kept for the terms of a proof: rename the symbol")
        return variable(name)

    def entry(self, node: Any) -> Expr:
        if not isinstance(node, sympy.matrices.expressions.matexpr.MatrixElement):
            return self.convert(node)
        if not all(index.is_Integer for index in node.indices):
            refuse(node, "an entry's indices must be numbers")
        if isinstance(node.parent, sympy.MatrixSymbol):
            return self.variable(node)
        return self.convert(node.parent.as_explicit()[node.i, node.j])

    def exponent(self, node: Any, power: Any) -> fmpq:
        value, rest = (fmpq(node.p, node.q), ONE) if node.is_Rational else unscaled(self.convert(node))
        return value if rest is ONE else refuse(power, "an exponent must be a rational number")

    def powers(self, node: Any) -> list[tuple[Expr, int]]:
        """The factors of a product. SymPy writes a real odd root of u as sign(u)*Abs(u)**(1/k)."""
        pairs = []
        for factor in sympy.Mul.make_args(node):
            base, exponent = factor.args if factor.is_Pow else (factor, sympy.S.One)
            pairs.append((base, self.exponent(exponent, factor)))
        powers = []
        for sign, times in [pair for pair in pairs if isinstance(pair[0], sympy.sign)]:
            size = next((pair for pair in pairs if pair[0] == sympy.Abs(sign.args[0])), None)
            if (
                size
                and times.q == 1
                and size[1].q % 2
                and times * size[1] > 0
                and (times.p - size[1].p) % 2 == 0
            ):
                pairs.remove(size)
                pairs.remove((sign, times))
                root = self.wider(node).real_root(self.convert(sign.args[0]), int(size[1].q))
                powers.append((root, int(size[1].p)))
        for base, value in pairs:
            radicand = self.convert(base)
            powers.append(
                (radicand if value.q == 1 else self.wider(node).root(radicand, int(value.q)), int(value.p))
            )
        return powers

    def product(self, node: Any) -> Expr:
        powers = self.powers(node)
        if all(exponent >= 0 for _, exponent in powers):
            return power_product(powers)
        scale, above = unscaled(power_product(pair for pair in powers if pair[1] > 0))
        divisor, below = unscaled(
            power_product((base, -exponent) for base, exponent in powers if exponent < 0)
        )
        if not divisor:
            refuse(node, "it divides by zero")
        scale /= divisor
        if below is ONE:
            return above * scale
        quotient = self.wider(node).quotient(above * abs(int(scale.p)), below * int(scale.q))
        return -quotient if scale < 0 else quotient

    def repeated(self, node: Any, limits: Sequence[Any]) -> Expr:
        """A finite sum or product, written out. SymPy's `doit` would cancel and merge its terms."""
        if not limits:
            return self.convert(node.function)
        index, low, high = limits[-1][0], *(end.xreplace(self.indices) for end in limits[-1][1:])
        if not (low.is_Integer and high.is_Integer and low <= high + 1):
            advice = "; for all sizes, prove reads a Sum of an IndexedBase" * bool(high.is_Symbol)
            refuse(node, f"its limits must be whole numbers in rising order{advice}")
        parts = []
        for value in range(int(low), int(high) + 1):
            if next(self.count) + high - value > MAX_SUMMANDS:
                raise TooLarge(f"a sum has more than the limit of {MAX_SUMMANDS:,} terms")
            inner = _Conversion(
                self.symbols, self.terms, self.indices | {index: sympy.Integer(value)}, self.count
            )
            parts.append(inner.repeated(node, limits[:-1]))
        return total(parts) if isinstance(node, sympy.Sum) else power_product((part, 1) for part in parts)


def refuse(node: Any, reason: str) -> NoReturn:
    raise ValueError(f"the term {abridged(str(node), 80)} is not read: {reason}")


def from_sympy(value: Any, symbols: Symbols, terms: Terms | None = None) -> Expr:
    """What a SymPy expression denotes, unexpanded. Its symbols are noted in `symbols`.

    Without `terms` to hold its quotients, roots and the like, it must be a polynomial.
    """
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
        return _Conversion(symbols, terms, {}, count()).convert(value)
    except RecursionError:
        raise TooLarge(f"an expression is nested deeper than the limit of {MAX_DEPTH} levels") from None


def _in_order(parts: Iterable[Any]) -> list[Any]:
    """As SymPy holds terms or factors that are known to be unlike. Its own check takes ten times as long."""
    return sorted(parts, key=cmp_to_key(sympy.Basic.compare))


def _added(weights: Mapping[Any, fmpq]) -> Any:
    """The sum of the weighted monomials. SymPy puts a number first, in a sum as in a product."""
    one = sympy.S.One
    terms = _in_order(
        m if weight == 1 else sympy.Mul(rational(weight), *sympy.Mul.make_args(m), evaluate=False)
        for m, weight in weights.items()
        if weight and m is not one
    )
    return sympy.Add(*([rational(weights[one])] if weights.get(one) else []), *terms, evaluate=False)


@collecting_rarely()
def to_sympy(polynomial: Expr, symbols: Mapping[str, Any]) -> Any:
    """The polynomial in SymPy, unexpanded, using `symbols` where a name is in it."""
    # A sum of monomials is held as their weights, until something else is made of it.
    weights: dict[Expr, dict[Any, fmpq]] = {}
    values: dict[Expr, Any] = {}

    def value(node: Expr) -> Any:
        if node not in values:
            values[node] = _added(weights[node])
        return values[node]

    for node in nodes([polynomial]):
        parts = zip(node.children, node.numbers)
        if node.kind == "variable":
            symbol = values[node] = symbol_for(node.name, symbols)
            if symbol.is_Symbol and symbol.name == node.name:
                weights[node] = {symbol: fmpq(1)}
        elif node.kind == "product":
            powers = [value(child) ** k if k > 1 else value(child) for child, k in parts]
            if all(child.name and child in weights for child in node.children):
                weights[node] = {sympy.Mul(*_in_order(powers), evaluate=False): fmpq(1)}
            else:
                values[node] = sympy.Mul(*powers)
        elif all(child in weights for child in node.children):
            own = weights[node] = defaultdict(fmpq)
            for child, scale in parts:
                for monomial, weight in weights[child].items():
                    own[monomial] += scale * weight
        else:
            values[node] = sympy.Add(*(rational(scale) * value(child) for child, scale in parts))
    return value(polynomial)


def relation_to_sympy(relation: Relation, symbols: Mapping[str, Any]) -> Any:
    left, right = to_sympy(relation.left, symbols), to_sympy(relation.right, symbols)
    return sympy.Rel(left, right, relation.operator, evaluate=False)
