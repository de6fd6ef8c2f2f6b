"""The first steps of a proof by hand, and chains of them. `Theorem` has the other ways to go on."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from flint import fmpq

from sosproofs.checker.grammar import polynomial_text
from sosproofs.exact.matrices import gram_fact
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE, ZERO, Expr, unscaled, variable_names
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.shown import Comparison, shown
from sosproofs.results.steps.evident import Evident, NotEvident
from sosproofs.results.steps.hypotheses import QUOTED_LENGTH
from sosproofs.results.theorem import Theorem, concluded, proved
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.reading import (
    read_given,
    read_polynomial,
    read_polynomials,
    read_relations,
    several,
    sign_hypotheses,
)
from sosproofs.syntax.symbolic import Symbols


def polynomial(value: Any) -> Expr:
    """Text, SymPy or a number as a polynomial that `+ - * **` build on and never expand or reorder.

    SymPy flattens and sorts sums, so it is these that a large proof can reliably hold opaque.
    """
    (graph,), symbols = _read([value])
    return shown(graph, symbols)


def _read(values: list[Any]) -> tuple[list[Expr], Symbols]:
    """The polynomials and their symbols, whose assumptions are refused here if a proof would refuse them."""
    symbols: Symbols = {}
    graphs = read_polynomials(values, symbols)
    sign_hypotheses(symbols)
    return graphs, symbols


def _related(first: Any, operator: str, second: Any) -> Relation:
    (left, right), symbols = _read([first, second])
    return Comparison(left, operator, right, symbols)


def at_least(larger: Any, smaller: Any = 0) -> Relation:
    """The relation `larger >= smaller`, with both sides left as they are."""
    return _related(larger, ">=", smaller)


def at_most(smaller: Any, larger: Any) -> Relation:
    """The relation `smaller <= larger`, with both sides left as they are."""
    return _related(smaller, "<=", larger)


def equal(left: Any, right: Any) -> Relation:
    """The relation `left == right`, with both sides left as they are."""
    return _related(left, "==", right)


def square(base: Any) -> Theorem:
    """`base^2 >= 0`."""
    symbols: Symbols = {}
    fact = rules.square(read_polynomial(base, symbols))
    return concluded(fact, read_given(None, symbols), symbols)


def assume(hypothesis: Any, times: Any = None) -> Theorem:
    """`g >= 0` given `g >= 0`; or `times*(a - b) >= 0` given `a == b`, for `times` of either sign."""
    symbols: Symbols = {}
    relations = read_relations(hypothesis, symbols)
    if len(relations) != 1:
        raise ValueError("assume takes one relation: assume each link of a chain separately")
    (relation,) = relations
    if relation.is_equality:
        known = variable_names([relation.polynomial] * isinstance(times, str))
        multiplier = ONE if times is None else read_polynomial(times, symbols, known)
        fact = rules.equality(relation.polynomial, multiplier)
        return concluded(fact, read_given([relation], symbols), symbols)
    if times is not None:
        raise ValueError(
            "only an equality takes a multiplier of any sign: multiply an inequality by a theorem"
        )
    claim = Relation(relation.left, relation.operator[0] + "=", relation.right)
    statement = Statement(claim, read_given([relation], symbols))
    return Theorem(statement, rules.hypothesis(relation.polynomial), symbols)


def gram(basis: Iterable[Any], matrix: Any) -> Theorem:
    """`bᵀQb >= 0` for the polynomials b, and a symmetric positive semidefinite rational matrix Q."""
    symbols: Symbols = {}
    elements = read_polynomials(list(basis), symbols)
    if isinstance(matrix, np.ndarray) and matrix.ndim == 2:
        # tolist would widen narrow floats, and hide how few of their digits count.
        listed = [list(row) for row in np.asarray(matrix)]
    else:
        listed = matrix.tolist() if hasattr(matrix, "tolist") else matrix
    if len(listed) != len(elements) or any(
        not isinstance(row, Sequence) or len(row) != len(elements) for row in listed
    ):
        raise ValueError(f"matrix must be {len(elements)}×{len(elements)}, like the basis")
    rows = [[_entry(entry) for entry in row] for row in listed]
    if rows != [list(column) for column in zip(*rows)]:
        raise ValueError("matrix must be symmetric")
    fact = gram_fact(elements, [row[: i + 1] for i, row in enumerate(rows)])
    return concluded(fact, read_given(None, symbols), symbols)


def _entry(value: Any) -> fmpq:
    if isinstance(value, fmpq):
        return value
    number, rest = unscaled(read_polynomial(value, {}))
    if rest is not ONE:
        raise ValueError(f"matrix must hold numbers, not {value}")
    return number


def evident(value: Any, given: Any = None) -> Theorem:
    """`value >= 0`, where it is written with sums, products, even powers and the `given` polynomials alone.

    Nothing is expanded or searched for: `(x - y)^2*(x + 2y)` is evident given `x >= 0` and `y >= 0`.
    """
    symbols: Symbols = {}
    root = read_polynomial(value, symbols)
    items = several(given)
    names = variable_names([root] * any(isinstance(item, str) for item in [value, *items]))
    hypotheses = read_given(items, symbols, names)
    try:
        fact = Evident(hypotheses).nonnegative(root)
    except NotEvident as failure:
        term = abridged(polynomial_text(failure.term), QUOTED_LENGTH)
        raise ValueError(
            f"{term} is not evidently nonnegative: use prove, or if it is a hypothesis, give it"
        ) from None
    return Theorem(Statement(Relation(root, ">=", ZERO), hypotheses), fact, symbols)


def chain(*theorems: Any) -> Theorem:
    """From `a <= b`, `b <= c`, ..., `y <= z`, the theorem `a <= z`; and likewise with `>=`.

    Each link may be written in either direction, and a shared side in any way.
    """
    links = [proved(link) for item in theorems for link in several(item)]
    if not links:
        raise ValueError("a chain needs at least one theorem")
    return links[0]._beside(links[1:])._then(links[1:])
