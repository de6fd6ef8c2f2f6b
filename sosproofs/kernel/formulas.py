"""Formulas as people write them, and as the sets of hypotheses that the rules work with.

Equal formulas are one object, as equal expressions are, so a shared part is met once.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import TooLarge, require
from sosproofs.kernel.expression import ZERO, Expr, substitute, unscaled
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.statement import Relation

MAX_FORMULA_DEPTH = 100

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False)
class Connective:
    """`and` or `or` of any number of parts, `not` of one, or `->` of two. Build one with `connect`."""

    operator: str
    parts: tuple[Formula, ...]
    depth: int

    def __reduce__(self) -> tuple[Any, ...]:
        return connect, (self.operator, self.parts)

    @cached_property
    def _if_true(self) -> tuple[Assumption, ...]:
        return _lowered(self, True)

    @cached_property
    def _if_false(self) -> tuple[Assumption, ...]:
        return _lowered(self, False)


@dataclass(frozen=True)
class Nonzero:
    """`polynomial ≠ 0`. Build these with `nonzero`."""

    polynomial: Expr


@dataclass(frozen=True, eq=False, repr=False)
class Disjunction:
    """In at least one of the cases, all the assumptions hold. Build one with `disjunction`."""

    cases: tuple[tuple[Assumption, ...], ...]
    depth: int

    def __reduce__(self) -> tuple[Any, ...]:
        return disjunction, (self.cases,)


Formula = Relation | Connective
Assumption = Hypothesis | Nonzero | Disjunction

_made: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()
_made_lock = threading.RLock()


def _shared(kind: Callable[..., T], parts: Iterable[object], *fields: Any) -> T:
    depths = [getattr(part, "depth", 0) for part in parts]
    spend(TURN * (20 + 4 * len(depths)))
    if (depth := 1 + max(depths, default=0)) > MAX_FORMULA_DEPTH:
        raise TooLarge(f"a formula is nested deeper than the limit of {MAX_FORMULA_DEPTH} levels")
    with _made_lock:
        made: T = _made.setdefault(fields, kind(*fields, depth))
    return made


def connect(operator: str, parts: Iterable[Formula]) -> Formula:
    """The parts under a connective. `and` or `or` of one part is that part."""
    held = tuple(parts)
    is_list = operator in ("and", "or")
    require(is_list or (operator, len(held)) in (("not", 1), ("->", 2)), "there is no such connective")
    return held[0] if is_list and len(held) == 1 else _shared(Connective, held, operator, held)


TRUE = connect("and", [])
FALSE = connect("or", [])


def compare(left: Expr, operator: str, right: Expr) -> Formula:
    """Any of the six relations. `a != b` is held as `not a == b`."""
    if operator == "!=":
        return connect("not", [Relation(left, "==", right)])
    return Relation(left, operator, right)


def signed_parts(formula: Connective) -> tuple[bool, list[tuple[Formula, bool]]]:
    """Whether the formula needs all or just one of its parts to have a truth value, and those values."""
    values = {"not": [False], "->": [False, True]}.get(formula.operator, [True] * len(formula.parts))
    return formula.operator in ("and", "not"), list(zip(formula.parts, values))


def relations(formulas: Iterable[Formula]) -> list[Relation]:
    """The relations in the formulas, once each, from left to right."""
    seen: dict[Formula, None] = {}
    pending = list(formulas)[::-1]
    while pending:
        spend(4 * TURN)
        if (formula := pending.pop()) not in seen:
            seen[formula] = None
            pending += formula.parts[::-1] if isinstance(formula, Connective) else ()
    return [formula for formula in seen if isinstance(formula, Relation)]


def nonzero(polynomial: Expr) -> tuple[Nonzero, ...]:
    """`polynomial ≠ 0`, as one assumption for each factor as written. A nonzero constant has none."""
    found: dict[Expr, bool] = {}
    pending = [polynomial]
    while pending:
        spend(4 * TURN)
        node = pending.pop()
        base = node if node is ZERO else unscaled(node)[1]
        if base not in found:
            found[base] = base.kind == "product"
            pending += base.children[::-1] if found[base] else ()
    return tuple(Nonzero(base) for base, is_product in found.items() if not is_product)


def positive(polynomial: Expr) -> tuple[Assumption, ...]:
    """`polynomial > 0`."""
    return Hypothesis(polynomial, False), *nonzero(polynomial)


def _union(groups: Iterable[Iterable[Assumption]]) -> tuple[Assumption, ...]:
    members = [assumed for group in groups for assumed in group]
    spend(2 * TURN * len(members))
    return tuple(dict.fromkeys(members))


def disjunction(cases: Iterable[Iterable[Assumption]]) -> Disjunction:
    held = tuple(_union([case]) for case in cases)
    return _shared(Disjunction, (assumed for case in held for assumed in case), held)


def conjuncts(formula: Formula, value: bool = True) -> tuple[Assumption, ...]:
    """Assumptions that all hold exactly where the formula has this truth value."""
    if isinstance(formula, Connective):
        return formula._if_true if value else formula._if_false
    polynomial = formula.polynomial
    if formula.is_equality:
        return (Hypothesis(polynomial, True),) if value else nonzero(polynomial)
    larger = polynomial if value else -polynomial
    return positive(larger) if formula.is_strict == value else (Hypothesis(larger, False),)


def _lowered(formula: Connective, value: bool) -> tuple[Assumption, ...]:
    needs_all, parts = signed_parts(formula)
    groups = [conjuncts(part, wanted == value) for part, wanted in parts]
    return _union(groups) if needs_all == value or len(groups) == 1 else (disjunction(groups),)


def within(assumptions: Iterable[Assumption]) -> list[Assumption]:
    """The assumptions and all that their cases hold, once each, with a disjunction after its members."""
    seen: dict[Assumption, None] = {}

    def visit(group: Iterable[Assumption]) -> None:
        for assumed in group:
            spend(2 * TURN)
            if assumed not in seen:
                for case in assumed.cases if isinstance(assumed, Disjunction) else ():
                    visit(case)
                seen[assumed] = None

    visit(assumptions)
    return list(seen)


def polynomials_of(assumptions: Iterable[Assumption]) -> list[Expr]:
    return [assumed.polynomial for assumed in within(assumptions) if not isinstance(assumed, Disjunction)]


def substituted(assumptions: list[Assumption], images: Mapping[str, Expr]) -> list[tuple[Assumption, ...]]:
    """What each assumption becomes when the named variables are replaced, all at once."""
    polynomials = polynomials_of(assumptions)
    moved = dict(zip(polynomials, substitute(polynomials, images)))

    @cache
    def image(assumed: Assumption) -> tuple[Assumption, ...]:
        if isinstance(assumed, Disjunction):
            return (disjunction([_union(list(map(image, case))) for case in assumed.cases]),)
        if isinstance(assumed, Nonzero):
            return nonzero(moved[assumed.polynomial])
        return (Hypothesis(moved[assumed.polynomial], assumed.is_equality),)

    return list(map(image, assumptions))
