"""Polynomials as shared, unexpanded graphs.

Equal graphs are one object, so `is` compares them, however large their expansion.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from flint import fmpq

from sosproofs.kernel.errors import TooLarge, require

MAX_DEGREE = 10_000
MAX_DEPTH = 200
MAX_NUMBER_BITS = 1_000_000
MAX_NODES = 200_000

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
    # FLINT hashes a rational through Fraction, which is several times slower than printing it.
    key = (kind, name, children, tuple(map(str, numbers)) if kind == "sum" else numbers)
    with _nodes_lock:
        node = _nodes.get(key)
        if node is None:
            if kind == "product":
                degree = sum([child.degree * exponent for child, exponent in zip(children, numbers)])
            else:
                degree = max([child.degree for child in children], default=int(kind == "variable"))
            depth = 1 + max([child.depth for child in children], default=0)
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


def _bound_bits(bits: int) -> None:
    if bits > MAX_NUMBER_BITS:
        raise TooLarge(f"a number would pass the limit of {MAX_NUMBER_BITS:,} bits")


def _lift(value: Expr | Number) -> Expr:
    return value if isinstance(value, Expr) else constant(value)


def variable(name: str) -> Expr:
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
            _bound_bits(weight.height_bits())
            weights.append(weight)
            children.append(term)
    if len(children) > 1 and all(child is ONE for child in children):
        return constant(sum(weights, fmpq(0)))
    if len(children) == 1 and weights[0] == 1:
        return children[0]
    return _node("sum", "", tuple(children), tuple(weights))


def power_product(factors: Iterable[tuple[Expr, int]]) -> Expr:
    """`Π base^exponent`, with inner products merged and numerical factors drawn out."""
    coefficient: Number = 1
    exponents: dict[Expr, int] = {}
    for base, exponent in factors:
        require(type(exponent) is int and exponent >= 0, "an exponent must be a nonnegative integer")
        if exponent == 0:
            continue
        if base.kind == "sum":
            scale, inner = unscaled(base)
            if inner is ONE or exponent == 1:
                _bound_bits(scale.height_bits() * exponent + fmpq(coefficient).height_bits())
                coefficient, base = coefficient * scale**exponent, inner
        for child, times in zip(base.children, base.numbers) if base.kind == "product" else [(base, 1)]:
            exponents[child] = exponents.get(child, 0) + times * exponent
    if list(exponents.values()) == [1]:
        (result,) = exponents
    else:
        result = _node("product", "", tuple(exponents), tuple(exponents.values()))
    return result if coefficient == 1 else combination([(coefficient, result)])


def total(terms: Iterable[Expr]) -> Expr:
    return combination((1, term) for term in terms)


def nodes(roots: Iterable[Expr], opaque: Collection[Expr] = ()) -> list[Expr]:
    """Every node under the roots, once, children first. Opaque nodes are not entered."""
    seen: dict[Expr, None] = {}

    def visit(node: Expr) -> None:
        if node not in opaque:
            for child in node.children:
                if child not in seen:
                    visit(child)
        seen[node] = None

    for root in roots:
        visit(root)
    if len(seen) > MAX_NODES:
        raise TooLarge(f"an expression has more than the limit of {MAX_NODES:,} distinct parts")
    return list(seen)


def fold(roots: Collection[Expr], combine: Callable[[Expr, list[T]], T]) -> list[T]:
    """For each root, `combine(node, values of its children)`, computed once a node."""
    values: dict[Expr, T] = {}
    for node in nodes(roots):
        values[node] = combine(node, [values[child] for child in node.children])
    return [values[root] for root in roots]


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


def evaluate(expr: Expr, point: Mapping[str, Number]) -> fmpq:
    (value,) = substitute([expr], {name: constant(number) for name, number in point.items()})
    number, rest = unscaled(value)
    require(rest is ONE, f"the point gives no value to {', '.join(sorted(variable_names([value])))}")
    return number
