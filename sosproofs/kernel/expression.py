"""Polynomials as shared, unexpanded graphs.

Equal graphs are one object, so `is` compares them, however large their expansion.
"""

from __future__ import annotations

import marshal
import threading
import unicodedata
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import mul
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from flint import fmpq

from sosproofs.kernel.budget import TURN, reduction, spend
from sosproofs.kernel.errors import InvalidProof, TooLarge, require

MAX_DEGREE = 10_000
MAX_DEPTH = 200
MAX_NUMBER_BITS = 1_000_000
MAX_NODES = 3_000_000
# Arithmetic on numbers this short costs less than the loop around it.
SHORT_BITS = 256

Number = int | fmpq
T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False, slots=True, weakref_slot=True)
class Expr:
    """A variable, a sum `Σ numbers[i]·children[i]`, or a product `Π children[i]^numbers[i]`.

    Build one with `variable`, `constant`, `combination`, `power_product` or the operators.
    `degree` is the degree as written, which cancellation does not lower.
    """

    kind: str
    name: str
    children: tuple[Expr, ...]
    numbers: tuple[Any, ...]
    degree: int
    depth: int

    def __add__(self, other: Expr | Number) -> Expr:
        return combination([(1, self), (1, _lift(other))])

    def __radd__(self, other: Number) -> Expr:
        return constant(other) + self

    def __sub__(self, other: Expr | Number) -> Expr:
        return combination([(1, self), (-1, _lift(other))])

    def __rsub__(self, other: Number) -> Expr:
        return constant(other) - self

    def __neg__(self) -> Expr:
        return combination([(-1, self)])

    def __mul__(self, other: Expr | Number) -> Expr:
        return power_product([(self, 1), (_lift(other), 1)])

    __rmul__ = __mul__

    def __pow__(self, exponent: int) -> Expr:
        return power_product([(self, exponent)])

    def __reduce__(self) -> tuple[Any, ...]:
        return _node, (self.kind, self.name, self.children, self.numbers)


_nodes: WeakValueDictionary[tuple[Any, ...], Expr] = WeakValueDictionary()
_nodes_lock = threading.RLock()


def _node(kind: str, name: str, children: tuple[Expr, ...], numbers: tuple[Any, ...]) -> Expr:
    # FLINT hashes a rational through Fraction, which is ten times slower than writing it as bytes.
    spelled = marshal.dumps([(int(n.p), int(n.q)) for n in numbers], 2) if kind == "sum" else numbers
    key = (kind, name, children, spelled)
    spend(TURN * (20 + 3 * len(children)))
    with _nodes_lock:
        node = _nodes.get(key)
        if node is None:
            degrees = [child.degree for child in children]
            degree = sum(map(mul, degrees, numbers)) if kind == "product" else max(degrees or [0])
            degree += kind == "variable"
            depth = 1 + max([child.depth for child in children] or [0])
            if degree > MAX_DEGREE:
                raise TooLarge(f"an expression's degree passes the limit of {MAX_DEGREE:,}")
            if depth > MAX_DEPTH:
                raise TooLarge(f"an expression is nested deeper than the limit of {MAX_DEPTH} levels")
            node = _nodes[key] = Expr(kind, name, children, numbers, degree, depth)
        return node


ZERO = _node("sum", "", (), ())
ONE = _node("product", "", (), ())


def live_nodes() -> int:
    return len(_nodes)


def bound_bits(bits: int) -> None:
    """Admit, and pay for, arithmetic on a number of this length."""
    if bits > MAX_NUMBER_BITS:
        raise TooLarge(f"a number would pass the limit of {MAX_NUMBER_BITS:,} bits")
    if bits > SHORT_BITS:
        spend(reduction(bits))


def bounded(number: fmpq) -> fmpq:
    if (bits := number.height_bits()) > SHORT_BITS:
        bound_bits(bits)
    return number


def _power(number: fmpq, exponent: int) -> fmpq:
    bound_bits((number.height_bits() - 1) * exponent)
    return number**exponent


def _lift(value: Expr | Number) -> Expr:
    return value if isinstance(value, Expr) else constant(value)


def variable(name: str) -> Expr:
    is_text = name.isprintable() and unicodedata.is_normalized("NFC", name) and "`" not in name
    require(bool(name) and is_text, "a variable's name must be printable NFC text without a backtick")
    return _node("variable", name, (), ())


def constant(value: Number) -> Expr:
    return combination([(value, ONE)])


def unscaled(expr: Expr) -> tuple[fmpq, Expr]:
    """The pair (c, e) with `expr = c·e`; e is `ONE` exactly when `expr` is a constant."""
    if expr is ZERO:
        return fmpq(0), ONE
    if expr.kind == "sum" and len(expr.children) == 1:
        return expr.numbers[0], expr.children[0]
    return fmpq(1), expr


def combination(terms: Iterable[tuple[Number, Expr]]) -> Expr:
    """`Σ weight·term`. Inner sums stay whole, so that they can be treated as opaque."""
    weights, children = [], []
    for number, term in terms:
        weight = fmpq(number)
        if term.kind == "sum" and len(term.children) < 2:
            scale, term = unscaled(term)
            weight *= scale
        if weight:
            weights.append(bounded(weight))
            children.append(term)
    if len(children) > 1 and all(child is ONE for child in children):
        return constant(reduce(lambda a, b: bounded(a + b), weights))
    if len(children) == 1 and weights[0] == 1:
        return children[0]
    return _node("sum", "", tuple(children), tuple(weights))


def power_product(factors: Iterable[tuple[Expr, int]]) -> Expr:
    """`Π base^exponent`, with inner products merged and numerical factors drawn out."""
    coefficient: Number = 1
    exponents: dict[Expr, int] = {}
    for base, exponent in factors:
        if type(exponent) is not int or exponent < 0:
            raise InvalidProof("an exponent must be a nonnegative integer")
        if exponent == 0:
            continue
        if base.kind == "sum":
            scale, inner = unscaled(base)
            if inner is ONE or exponent == 1:
                coefficient, base = bounded(coefficient * _power(scale, exponent)), inner
        if base.kind == "product":
            spend(TURN * len(base.children))
            for child, times in zip(base.children, base.numbers):
                exponents[child] = exponents.get(child, 0) + times * exponent
        else:
            exponents[base] = exponents.get(base, 0) + exponent
    if list(exponents.values()) == [1]:
        (result,) = exponents
    else:
        result = _node("product", "", tuple(exponents), tuple(exponents.values()))
    return result if coefficient == 1 else combination([(coefficient, result)])


def total(terms: Iterable[Expr]) -> Expr:
    return combination((1, term) for term in terms)


def _visit(roots: Iterable[Expr], opaque: Collection[Expr], seen: dict[Expr, None]) -> None:
    for node in roots:
        if node not in seen:
            if node not in opaque:
                _visit(node.children, opaque, seen)
            seen[node] = None


def nodes(roots: Iterable[Expr], opaque: Collection[Expr] = ()) -> list[Expr]:
    """Every node under the roots, once, children first. Opaque nodes are not entered."""
    seen: dict[Expr, None] = {}
    _visit(roots, opaque, seen)
    spend(TURN * sum([1 + len(node.children) // 4 for node in seen if node not in opaque]))
    if len(seen) > MAX_NODES:
        raise TooLarge(f"an expression has more than the limit of {MAX_NODES:,} distinct parts")
    return list(seen)


def fold(roots: Collection[Expr], combine: Callable[[Expr, list[T]], T]) -> list[T]:
    """For each root, `combine(node, values of its children)`, computed once a node."""
    values: dict[Expr, T] = {}
    for node in nodes(roots):
        values[node] = combine(node, [values[child] for child in node.children])
    return [values[root] for root in roots]


def walk(
    roots: Collection[Expr],
    pending: Sequence[Expr],
    values: dict[Expr, T],
    combine: Callable[[Expr, list[T]], T],
) -> list[T]:
    """As `fold`, over the pending nodes, from the `values` of those below. Spent values are dropped."""
    last_reader = {child: node for node in pending for child in node.children}
    for root in roots:
        last_reader.pop(root, None)
    for node in pending:
        values[node] = combine(node, [values[child] for child in node.children])
        for child in node.children:
            if last_reader.get(child) is node:
                values.pop(child, None)
    return [values[root] for root in roots]


def declared(roots: Iterable[Expr], names: Sequence[str]) -> tuple[list[Expr], list[Expr]]:
    """The named variables, which must be all that occur, and the roots' other nodes, children first."""
    variables, order = list(map(variable, names)), nodes(roots)
    known = set(variables)
    for node in order:
        if node.kind == "variable" and node not in known:
            raise InvalidProof(f"the variable {node.name[:60]} is not declared")
    return variables, [node for node in order if node not in known]


def variable_names(roots: Iterable[Expr]) -> set[str]:
    return {node.name for node in nodes(roots) if node.kind == "variable"}


def substitute(roots: Collection[Expr], images: Mapping[str, Expr]) -> list[Expr]:
    """The roots with all the named variables replaced at once."""

    def rebuild(node: Expr, children: list[Expr]) -> Expr:
        if node.kind == "variable":
            return images.get(node.name, node)
        if node.kind == "sum":
            return combination(zip(node.numbers, children))
        return power_product(zip(children, node.numbers))

    return fold(roots, rebuild)


def evaluate_all(roots: Collection[Expr], point: Mapping[str, Number]) -> list[fmpq]:
    def value(node: Expr, parts: list[fmpq]) -> fmpq:
        spend(2 * TURN * len(parts))
        if node.kind == "variable":
            require(node.name in point, f"the point gives no value to {node.name[:60]}")
            return bounded(fmpq(point[node.name]))
        result = fmpq(0 if node.kind == "sum" else 1)
        for part, number in zip(parts, node.numbers):
            result = bounded(result + number * part if node.kind == "sum" else result * _power(part, number))
        return result

    return fold(roots, value)


def evaluate(expr: Expr, point: Mapping[str, Number]) -> fmpq:
    (value,) = evaluate_all([expr], point)
    return value
