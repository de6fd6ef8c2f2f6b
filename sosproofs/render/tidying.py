"""Expressions rearranged for a reader, with their value unchanged."""

from collections.abc import Sequence

from flint import fmpq, fmpq_mpoly

from sosproofs.exact.numbers import content
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, ZERO, Expr, combination, nodes, power_product, variable
from sosproofs.syntax.notation import ordered_names

# A longer sum keeps its brackets, since it is likely to mean something.
MAX_SPLICED_TERMS = 12


def monomial(names: Sequence[str], exponents: Sequence[int]) -> Expr:
    return power_product((variable(name), int(k)) for name, k in zip(names, exponents) if k)


def _from_flint(polynomial: fmpq_mpoly, names: Sequence[str]) -> Expr:
    return combination((value, monomial(names, exponents)) for exponents, value in polynomial.terms())


def collected(expr: Expr) -> Expr:
    """The expression with like terms collected, unless that would multiply out a bracket."""
    products = (node for node in nodes([expr]) if node.kind == "product")
    if any(len(child.children) > 1 for node in products for child in node.children):
        return expr
    names = ordered_names([expr])
    try:
        return _from_flint(expand([expr], names)[0], names)
    except TooLarge:
        return expr


def spliced(expr: Expr) -> Expr:
    """`a - (b + c)` as `a - b - c`, in the order written."""
    if expr.kind != "sum":
        return expr
    terms: list[tuple[fmpq, Expr]] = []
    for weight, child in zip(expr.numbers, expr.children):
        if child.kind == "sum" and abs(weight) == 1 and len(child.children) <= MAX_SPLICED_TERMS:
            terms += [(weight * inner, part) for inner, part in zip(child.numbers, child.children)]
        else:
            terms.append((weight, child))
    return combination(terms)


def primitive(expr: Expr) -> tuple[fmpq, Expr]:
    """The pair (c, p) with `expr = c·p`, where p has coprime integer weights and begins with a plus."""
    expr = collected(expr)
    if expr.kind != "sum":
        return fmpq(1), expr
    if expr is ZERO:
        return fmpq(0), ONE
    scale = content(expr.numbers) * (1 if expr.numbers[0] > 0 else -1)
    return scale, combination((weight / scale, child) for weight, child in zip(expr.numbers, expr.children))


def powers(expr: Expr) -> list[tuple[Expr, int]]:
    """The expression as a product of powers."""
    return list(zip(expr.children, expr.numbers)) if expr.kind == "product" else [(expr, 1)]
