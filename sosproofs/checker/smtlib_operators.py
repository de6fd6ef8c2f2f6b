"""What the operators of QF_NRA mean.

A Boolean constant b is `b > 0`. A real `ite`, and any term that would be nested too deeply, is a new variable
with a hypothesis that some value of it meets at every point.
"""

from collections.abc import Callable
from functools import reduce
from itertools import combinations, pairwise
from typing import Any

from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.expression import (
    MAX_DEPTH,
    ZERO,
    Expr,
    combination,
    power_product,
    total,
    variable,
)
from sosproofs.kernel.formulas import MAX_FORMULA_DEPTH, Formula, compare, connect
from sosproofs.kernel.statement import Relation

# Proofs build on the terms, so these stay well within the kernel's limits.
MAX_TERM_DEPTH = MAX_DEPTH // 2
MAX_LOGIC_DEPTH = MAX_FORMULA_DEPTH // 2

# The sort of each operator's arguments, where "" is any one sort, and how few it takes.
OPERATORS = {
    **dict.fromkeys(["+", "-", "*"], ("Real", 1)),
    **dict.fromkeys(["/", "<", "<=", ">", ">="], ("Real", 2)),
    **dict.fromkeys(["and", "or", "not"], ("Bool", 1)),
    **dict.fromkeys(["xor", "=>"], ("Bool", 2)),
    **dict.fromkeys(["=", "distinct", "ite"], ("", 2)),
}

# An expression if the sort is Real, and a formula if it is Bool.
Value = Any


def sort_of(value: Value) -> str:
    return "Real" if isinstance(value, Expr) else "Bool"


def constant_of(name: str, sort: str) -> Value:
    return variable(name) if sort == "Real" else compare(variable(name), ">", ZERO)


def signature(operator: str, values: list[Value]) -> tuple[list[str], str]:
    """The sorts that the arguments must have, and that of the result."""
    sort, fewest = OPERATORS[operator]
    sort = sort or sort_of(values[-1])
    if operator == "ite":
        return ["Bool", sort, sort], sort
    count = 1 if operator == "not" else max(fewest, len(values))
    return [sort] * count, "Real" if operator in ("+", "-", "*", "/") else "Bool"


def _choice(condition: Formula, if_true: Formula, if_false: Formula) -> Formula:
    cases = [condition, if_true], [connect("not", [condition]), if_false]
    return connect("or", [connect("and", case) for case in cases])


def _equal(left: Value, right: Value) -> Formula:
    if isinstance(left, Expr):
        return compare(left, "==", right)
    return _choice(left, right, connect("not", [right]))


class Operations:
    """`given` gains the hypothesis of each variable that is introduced."""

    def __init__(self, terms: Terms) -> None:
        self.terms = terms
        self.given: list[Formula] = []
        self.introduced: dict[Any, Value] = {}

    def introduce(self, key: Any, prefix: str, sort: str, meaning: Callable[[Value], Formula]) -> Value:
        if key not in self.introduced:
            name = f"#{prefix}{len(self.introduced) + 1}"
            self.introduced[key] = constant_of(name, sort)
            self.given.append(meaning(self.introduced[key]))
        return self.introduced[key]

    def shallow(self, value: Value) -> Value:
        sort = sort_of(value)
        if isinstance(value, Relation) or value.depth <= (
            MAX_TERM_DEPTH if sort == "Real" else MAX_LOGIC_DEPTH
        ):
            return value
        return self.introduce(value, "let", sort, lambda name: _equal(name, value))

    def ite(self, condition: Formula, first: Value, second: Value) -> Value:
        if sort_of(first) == "Bool":
            return _choice(condition, first, second)
        key = condition, first, second
        return self.introduce(
            key, "ite", "Real", lambda v: _choice(condition, _equal(v, first), _equal(v, second))
        )

    def operation(self, operator: str, values: list[Value]) -> Value:
        first, *rest = values
        match operator:
            case "+":
                return total(values)
            case "-":
                return combination([(1, first), *((-1, value) for value in rest)]) if rest else -first
            case "*":
                return power_product((value, 1) for value in values)
            case "/":
                return reduce(self.terms.quotient, values)
            case "and" | "or" | "not":
                return connect(operator, values)
            case "=>":
                return connect("->", [connect("and", values[:-1]), values[-1]])
            case "xor":
                return reduce(lambda a, b: self.shallow(connect("not", [_equal(a, b)])), values)
            case "=":
                return connect("and", [_equal(a, b) for a, b in pairwise(values)])
            case "distinct":
                return connect("and", [connect("not", [_equal(a, b)]) for a, b in combinations(values, 2)])
            case "ite":
                return self.ite(*values)
        return connect("and", [compare(a, operator, b) for a, b in pairwise(values)])
