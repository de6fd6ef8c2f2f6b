"""Quotients, roots, abs, min and max. Each is a variable with a definition, so expressions stay polynomials.

n/0 and the root of a negative number are real numbers of which nothing is known. So whatever values its
arguments have, some value meets a definition's formula, and every point extends to a list of definitions.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.expression import MAX_DEGREE, ONE, ZERO, Expr, unscaled, variable, variable_names
from sosproofs.kernel.formulas import Formula, compare, connect, nonzero
from sosproofs.kernel.statement import Relation

# The fewest and the most arguments of each kind of term.
ARITIES = {
    "quotient": (2, 2),
    "root": (1, 1),
    "real_root": (1, 1),
    "abs": (1, 1),
    "min": (2, MAX_DEGREE),
    "max": (2, MAX_DEGREE),
}
DEFINED_NAME = re.compile("#[1-9][0-9]{0,8}")


@dataclass(frozen=True)
class Definition:
    """`name` stands for a term. `index` is the k of a k-th root, and 1 for any other kind."""

    name: str
    kind: str
    arguments: tuple[Expr, ...]
    index: int = 1

    def __post_init__(self) -> None:
        require(bool(DEFINED_NAME.fullmatch(self.name)), "a defined name is # and a positive integer")
        require(self.kind in ARITIES, f"a definition's kind is one of {', '.join(ARITIES)}")
        fewest, most = ARITIES[self.kind]
        require(fewest <= len(self.arguments) <= most, f"{self.kind} has the wrong number of arguments")
        lowest, highest = (2, MAX_DEGREE) if self.kind.endswith("root") else (1, 1)
        is_index = type(self.index) is int and lowest <= self.index <= highest
        require(is_index, f"the index of {self.kind} must be an integer from {lowest} to {highest:,}")
        require(self.kind != "real_root" or self.index % 2 == 1, "the index of real_root must be odd")

    @cached_property
    def variable(self) -> Expr:
        return variable(self.name)

    @cached_property
    def uses(self) -> set[str]:
        return variable_names(self.arguments)

    @cached_property
    def formula(self) -> Formula:
        """All that is known of the name."""
        v, first = self.variable, self.arguments[0]
        if self.kind == "quotient":
            divisor = self.arguments[1]
            return connect("or", [Relation(divisor, "==", ZERO), Relation(v * divisor, "==", first)])
        if self.kind.endswith("root"):
            power = Relation(v**self.index, "==", first)
            principal = connect("and", [Relation(v, ">=", ZERO), power])
            return connect("or", [Relation(first, "<", ZERO), principal]) if self.kind == "root" else power
        options = (first, -first) if self.kind == "abs" else self.arguments
        bounds = [Relation(v, "<=" if self.kind == "min" else ">=", option) for option in options]
        return connect("and", [*bounds, connect("or", [Relation(v, "==", option) for option in options])])

    @cached_property
    def guards(self) -> tuple[Formula, ...]:
        """Where its arguments are defined, the term is defined exactly if these hold."""
        last = self.arguments[-1]
        if self.kind == "quotient":
            return tuple(compare(factor.polynomial, "!=", ZERO) for factor in nonzero(last))
        value, rest = unscaled(last)
        return (Relation(last, ">=", ZERO),) if self.kind == "root" and (rest is not ONE or value < 0) else ()


class Terms:
    """A list of definitions that grows as terms are made. The same term always gets the same name."""

    def __init__(self, definitions: Iterable[Definition] = ()) -> None:
        self.by_name: dict[str, Definition] = {}
        self._by_term: dict[tuple[str, tuple[Expr, ...], int], Definition] = {}
        self._highest = 0
        for definition in definitions:
            self._add(definition)

    @property
    def definitions(self) -> tuple[Definition, ...]:
        return tuple(self.by_name.values())

    def _add(self, definition: Definition) -> None:
        term = definition.kind, definition.arguments, definition.index
        require(definition.name not in self.by_name, f"{definition.name} is defined twice")
        require(term not in self._by_term, f"{definition.name} names a term that has a name")
        self.require_defined(definition.uses)
        self.by_name[definition.name] = self._by_term[term] = definition
        self._highest = max(self._highest, int(definition.name[1:]))

    def require_defined(self, names: Iterable[str]) -> None:
        if early := [name for name in names if DEFINED_NAME.fullmatch(name) and name not in self.by_name]:
            raise InvalidProof(f"{min(early)} is used before it is defined")

    @staticmethod
    def variable(name: str) -> Expr:
        """A variable that a statement names, which must not pass for a term."""
        require(not name.startswith("#"), "a variable's name cannot start with #")
        return variable(name)

    def term(self, kind: str, arguments: Iterable[Expr], index: int = 1) -> Expr:
        term = kind, tuple(arguments), index
        if term not in self._by_term:
            self._add(Definition(f"#{self._highest + 1}", *term))
        return self._by_term[term].variable

    def quotient(self, numerator: Expr, denominator: Expr) -> Expr:
        """Dividing by a nonzero number needs no definition."""
        value, rest = unscaled(denominator)
        if rest is ONE and value:
            return numerator * (1 / value)
        return self.term("quotient", [numerator, denominator])

    def root(self, radicand: Expr, index: int = 2) -> Expr:
        """The nonnegative root of a nonnegative radicand, whether the index is even or odd."""
        return radicand if index == 1 else self.term("root", [radicand], index)

    def real_root(self, radicand: Expr, index: int = 3) -> Expr:
        """The real root of any radicand, for an odd index."""
        return radicand if index == 1 else self.term("real_root", [radicand], index)

    def abs(self, argument: Expr) -> Expr:
        return self.term("abs", [argument])

    def min(self, *arguments: Expr) -> Expr:
        return arguments[0] if len(arguments) == 1 else self.term("min", arguments)

    def max(self, *arguments: Expr) -> Expr:
        return arguments[0] if len(arguments) == 1 else self.term("max", arguments)


def needed(definitions: tuple[Definition, ...], names: Iterable[str]) -> tuple[Definition, ...]:
    """The definitions of these names, and those that they rest on, in their order."""
    wanted = set(names)
    for definition in reversed(definitions):
        if definition.name in wanted:
            wanted |= definition.uses
    return tuple(definition for definition in definitions if definition.name in wanted)
