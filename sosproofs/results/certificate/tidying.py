"""Expressions rearranged for a reader, with their value unchanged."""

from collections.abc import Collection, Sequence

from flint import fmpq

from sosproofs.exact.numbers import content
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, ZERO, Expr, combination, nodes, power_product, variable
from sosproofs.kernel.formulas import (
    Assumption,
    Disjunction,
    Formula,
    compare,
    connect,
    nonzero,
    signed_parts,
)
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.sentence import negated
from sosproofs.kernel.sizes import FEW_GENERATORS
from sosproofs.kernel.sparse import Monomial, Sparse, expand_sparse, from_exponents
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.notation import ordered_names

# A longer sum keeps its brackets, since it is likely to mean something.
MAX_SPLICED_TERMS = 12
# In a square, only a far longer one does, such as a power sum that many squares share.
MAX_OPENED_TERMS = 100
_MIRRORED = {">=": "<=", ">": "<", "<=": ">=", "<": ">", "==": "==", "!=": "!="}


def monomial(names: Sequence[str], exponents: Sequence[int]) -> Expr:
    return power_product((variable(name), int(k)) for name, k in zip(names, exponents) if k)


def product_of(names: Sequence[str], indices: Monomial) -> Expr:
    return power_product([(variable(names[index]), 1) for index in indices])


def expansions(roots: Sequence[Expr], names: Sequence[str]) -> list[Sparse]:
    """On sparse monomials. FLINT steps in for high powers in few variables."""
    try:
        return expand_sparse(roots, names)
    except TooLarge:
        if len(names) > FEW_GENERATORS:
            raise
    return [
        {from_exponents(exponents): value for exponents, value in p.terms()} for p in expand(roots, names)
    ]


def collected(expr: Expr) -> Expr:
    """The expression with like terms collected, unless that would multiply out a bracket."""
    products = (node for node in nodes([expr]) if node.kind == "product")
    if any(len(child.children) > 1 for node in products for child in node.children):
        return expr
    names = ordered_names([expr])
    try:
        (terms,) = expand_sparse([expr], names)
    except TooLarge:
        return expr
    return combination((terms[m], product_of(names, m)) for m in sorted(terms, key=lambda m: (-len(m), m)))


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


def negative(expr: Expr) -> Expr:
    """The negative, with the sign taken into a sum."""
    if expr.kind != "sum":
        return -expr
    return spliced(
        spliced(combination((-weight, child) for weight, child in zip(expr.numbers, expr.children)))
    )


def shortened(expr: Expr) -> Expr:
    """`(c - a) - (b - a)` as `c - b`. Only a short sum changes."""
    if expr.kind != "sum" or expr.depth > 4 or len(expr.children) > MAX_SPLICED_TERMS:
        return expr
    expr = min(
        spliced(spliced(expr)), collected(expr), key=lambda other: len(other.children) * (other.kind == "sum")
    )
    terms = list(zip(expr.numbers, expr.children))
    return combination(terms[::-1]) if expr.kind == "sum" and len(terms) == 2 and terms[0][0] < 0 else expr


def balanced(polynomial: Expr, operator: str) -> Formula:
    """`polynomial operator 0`, with two terms on opposite sides, and without a minus in front."""
    if polynomial.kind != "sum" or polynomial is ZERO:
        return compare(polynomial, operator, ZERO)
    terms = list(zip(polynomial.numbers, polynomial.children))
    if terms[0][0] < 0 or (terms[0][1] is ONE and len(terms) == 2 and terms[1][0] < 0):
        terms, operator = [(-weight, child) for weight, child in terms], _MIRRORED[operator]
    if len(terms) == 1 and terms[0][0] == 1:
        return balanced(terms[0][1], operator)
    if len(terms) == 2 and all(child.kind == "sum" for _, child in terms):
        short = shortened(combination(terms))
        if len(short.children) <= 2 and all(child.kind != "sum" for child in short.children):
            return balanced(short, operator)
    terms.sort(key=lambda term: term[1] is ONE)
    if len(terms) == 2 or (len(terms) > 2 and terms[-1][1] is ONE and polynomial.degree == 1):
        return compare(combination(terms[:-1]), operator, -combination(terms[-1:]))
    return compare(spliced(combination(terms)), operator, ZERO)


def as_formulas(assumptions: Collection[Assumption]) -> list[Formula]:
    """The assumptions, with `g ≥ 0` and `g ≠ 0` together as `g > 0`."""
    held, formulas = set(assumptions), []
    weak = (a.polynomial for a in assumptions if isinstance(a, Hypothesis) and not a.is_equality)
    strict = {g for g in weak if nonzero(g) and held.issuperset(nonzero(g))}
    implied = {factor for g in strict for factor in nonzero(g)}
    for assumed in assumptions:
        if isinstance(assumed, Disjunction):
            formulas.append(connect("or", [connect("and", as_formulas(case)) for case in assumed.cases]))
        elif isinstance(assumed, Hypothesis):
            operator = "==" if assumed.is_equality else ">" if assumed.polynomial in strict else ">="
            formulas.append(balanced(assumed.polynomial, operator))
        elif assumed not in implied:
            formulas.append(balanced(assumed.polynomial, "!="))
    return formulas


def failure(formula: Formula, fails: bool = True) -> list[Formula]:
    """What holds where the formula fails, or else where it does not, with each relation as it is written."""
    if isinstance(formula, Relation):
        return [negated(formula) if fails else formula]
    needs_all, parts = signed_parts(formula)
    groups = [failure(part, value == fails) for part, value in parts]
    if needs_all != fails:
        return [member for group in groups for member in group]
    return groups[0] if len(groups) == 1 else [connect("or", [connect("and", group) for group in groups])]


def primitive(expr: Expr) -> tuple[fmpq, Expr]:
    """The pair (c, p) with `expr = c·p`, where p has coprime integer weights and begins with a plus."""
    if all(len(child.children) <= MAX_OPENED_TERMS for child in expr.children):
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
