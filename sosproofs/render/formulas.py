"""Expressions as lists of tokens, which plain text and LaTeX then spell in their own ways."""

import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from flint import fmpq

from sosproofs.checker.formula_grammar import Printer, inequation
from sosproofs.checker.grammar import CHILD, part_words, spelled
from sosproofs.kernel import formulas as logic
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, nodes, substitute, variable
from sosproofs.kernel.statement import Relation

# No formula longer than this is worth typesetting, and a shared graph can be exponentially longer.
MAX_CHARACTERS = 5_000_000
# A document that was estimated to fit is finished, unless it passes that by this factor.
OVERRUN = 4
# An abridged formula keeps a number of this many digits whole, and this many at each end of a longer one.
WHOLE_DIGITS = 40
END_DIGITS = 8
# A stacked fraction or a radical cannot break across lines, so a longer term is written along the line.
MAX_STACKED_CHARACTERS = 120

T = TypeVar("T")


class Token(NamedTuple):
    """A "term" is a quotient, root, abs, min or max. Its `layout` in LaTeX takes its arguments.

    So does that of a "sum", which is a Σ with its indices. A "quoted" name is set apart, however plain it is.
    """

    kind: Literal["number", "name", "abbreviation", "step", "power", "mark", "term", "sum", "quoted"]
    text: str
    layout: str = ""
    arguments: tuple[list["Token"], ...] = ()


Formula = list[Token]

PLUS, MINUS, NEGATIVE, TIMES, OPEN, CLOSE, DOTS, EQUALS = (
    Token("mark", text) for text in (" + ", " - ", "-", "*", "(", ")", "...", " = ")
)
_MARKS = {token.text: token for token in (PLUS, MINUS, TIMES, OPEN, CLOSE)}


_LAYOUTS = {
    "quotient": r"\frac{%s}{%s}",
    "root": r"\sqrt{%s}",
    "abs": r"\left|%s\right|",
}


class _Detail(NamedTuple):
    """How many parts of a sum or product are written, and how many sums deep."""

    parts: int
    depth: int


_FULL = _Detail(sys.maxsize, sys.maxsize)
_ABRIDGED = [
    *(_Detail(parts, sys.maxsize) for parts in (12, 6, 3, 2)),
    *(_Detail(2, d) for d in (4, 3, 2, 1)),
]


def too_long() -> TooLarge:
    return TooLarge(f"written out in full, this passes the limit of {MAX_CHARACTERS:,} characters")


def is_sign(token: Token) -> bool:
    """Whether the token stands between two terms, or between the sides of a relation."""
    return token.kind == "mark" and token.text.startswith(" ")


def _spelling(token: Token) -> str:
    if token.kind == "name":
        return spelled(token.text)
    return {"power": "^{}", "step": "[{}]", "quoted": "`{}`"}.get(token.kind, "{}").format(token.text)


def plain(formula: Formula) -> str:
    return "".join(map(_spelling, formula))


def length(formula: Formula) -> int:
    return sum([len(token.text) for token in formula])


def sizes(roots: Iterable[Expr], abbreviated: Collection[Expr] = ()) -> dict[Expr, int]:
    """For each node under the roots, how many variables, numbers and abbreviations it is written with."""
    counts: dict[Expr, int] = {}
    for node in nodes(roots, abbreviated):
        counts[node] = 1 if node in abbreviated else sum([counts[child] for child in node.children]) or 1
    return counts


def ends(items: Sequence[T], count: int) -> list[T | None]:
    """`count` of the items: the first ones, None for a gap, and the last. A gap never hides just one."""
    return list(items) if len(items) <= count + 1 else [*items[: count - 1], None, items[-1]]


def joined(parts: Iterable[Formula], separator: Token) -> Formula:
    return [token for part in parts for token in (separator, *part)][1:]


def bracketed(formula: Formula) -> Formula:
    return [OPEN, *formula, CLOSE]


def power(exponent: int) -> Formula:
    return [] if exponent == 1 else [Token("power", str(exponent))]


def _short(digits: str) -> str:
    return digits if len(digits) <= WHOLE_DIGITS else f"{digits[:END_DIGITS]}...{digits[-END_DIGITS:]}"


def _names(tokens: Iterable[Token]) -> Iterator[str]:
    for token in tokens:
        yield from [token.text] * (token.kind == "name")
        yield from _names(inner for argument in token.arguments for inner in argument)


def _layout(term: Definition) -> str:
    if term.index > 2:
        return rf"\sqrt[{term.index}]{{%s}}"
    return _LAYOUTS.get(term.kind) or rf"\{term.kind}\left({', '.join(['%s'] * len(term.arguments))}\right)"


class Writer:
    """Writes formulas in about `width` characters, or in full if `width` is None.

    The `recurring` subexpressions are written as abbreviations. `abbreviated` lists those met so far.
    A defined name is written as its term, unless it has a label.
    """

    def __init__(
        self,
        width: int | None,
        recurring: Collection[Expr] = (),
        definitions: Sequence[Definition] = (),
        labels: Mapping[str, str] | None = None,
    ) -> None:
        self.width = width
        self.abbreviated: list[Expr] = []
        self._recurring = recurring
        self._numbers: dict[Expr, int] = {}
        self.labels = labels or {}
        self._terms = {term.name: term for term in definitions}
        images = {name: variable(label) for name, label in self.labels.items()}
        self._printer = Printer(
            replace(term, arguments=tuple(substitute(term.arguments, images))) for term in definitions
        )

    def of_width(self, width: int | None) -> "Writer":
        other = copy(self)
        other.width = width
        return other

    def number(self, value: fmpq) -> Formula:
        return [NEGATIVE] * (value < 0) + [self._digits(str(abs(value)))]

    def _digits(self, text: str) -> Token:
        return Token("number", text if self.width is None else "/".join(map(_short, text.split("/"))))

    def polynomial(self, expr: Expr) -> Formula:
        if self.width is None and sizes([expr], self._recurring)[expr] > MAX_CHARACTERS:
            raise too_long()
        return self._fitted(partial(self._node, expr))

    def _fitted(self, write: Callable[[_Detail, int], Formula]) -> Formula:
        if self.width is None:
            return write(_FULL, MAX_CHARACTERS)
        for detail in (_FULL, *_ABRIDGED):
            try:
                return write(detail, self.width)
            except TooLarge:
                continue
        return write(_ABRIDGED[-1], sys.maxsize)

    def definition(self, expr: Expr) -> Formula:
        """What an abbreviation stands for."""
        return self._spelled(expr, _FULL, MAX_CHARACTERS)

    def factor(self, expr: Expr) -> Formula:
        """The polynomial, in brackets unless it can be multiplied as it stands."""
        formula = self.polynomial(expr)
        return bracketed(formula) if self.is_loose(expr, ONE, 1) else formula

    def compared(self, left: Expr, operator: str, right: Expr) -> Formula:
        return [*self.polynomial(left), Token("mark", f" {operator} "), *self.polynomial(right)]

    def relation(self, formula: logic.Formula) -> Formula:
        """A relation, or several under connectives."""
        return self._formula(
            formula, self.polynomial, MAX_CHARACTERS if self.width is None else 4 * self.width
        )

    def within(self, formula: logic.Formula, room: int) -> Formula | None:
        """The formula with nothing left out, or None if a side needs more than `room` characters."""
        whole = self.of_width(None)
        try:
            return whole._formula(formula, lambda side: whole._node(side, _FULL, room), 4 * room)
        except TooLarge:
            return None

    def _formula(self, formula: logic.Formula, side: Callable[[Expr], Formula], room: int) -> Formula:
        if isinstance(relation := inequation(formula) or formula, Relation):
            operator = relation.operator if relation is formula else "!="
            return [*side(relation.left), Token("mark", f" {operator} "), *side(relation.right)]
        parts: list[Formula] = []
        for part in relation.parts:
            if room < 0:
                if self.width is None:
                    raise too_long()
                parts.append([DOTS])
                break
            inner = self._formula(part, side, room)
            is_loose = relation.operator == "not" or getattr(part, "parts", ())[1:]
            parts.append(bracketed(inner) if is_loose else inner)
            room -= length(inner)
        if relation.operator == "not":
            return [Token("mark", "not "), *parts[0]]
        empty = Token("mark", "true" if relation is logic.TRUE else "false")
        return joined(parts, Token("mark", f" {relation.operator} ")) or [empty]

    def legend(self, formulas: Iterable[Formula]) -> list[Formula]:
        """What the labels in these formulas stand for. One term may use the labels of earlier ones."""
        used, entries = set(_names(token for formula in formulas for token in formula)), []
        for name, label in reversed(list(self.labels.items())):
            if label in used:
                entries.append(
                    [Token("name", label), EQUALS, *self._fitted(partial(self._term, self._terms[name]))]
                )
                used.update(_names(entries[-1]))
        return entries[::-1]

    def _term(self, term: Definition, detail: _Detail, room: int) -> Formula:
        arguments = []
        for argument in term.arguments:
            arguments.append(self._node(argument, detail, room))
            if (room := room - length(arguments[-1])) < 0:
                raise too_long()
        tokens = [token for argument in arguments for token in argument]
        is_whole = not any("..." in token.text for token in tokens if token.kind in ("mark", "number"))
        if is_whole and length(tokens) <= MAX_STACKED_CHARACTERS:
            return [Token("term", self._printer.expression(term.variable), _layout(term), tuple(arguments))]
        if term.kind == "quotient":
            return joined(map(bracketed, arguments), Token("mark", "/"))
        if term.kind == "root" and term.index > 2:
            return [*bracketed(arguments[0]), Token("power", f"(1/{term.index})")]
        arguments += [self.number(fmpq(term.index))] * (term.kind == "real_root")
        return [
            Token("mark", "sqrt" if term.kind == "root" else term.kind),
            *bracketed(joined(arguments, Token("mark", ", "))),
        ]

    def is_loose(self, child: Expr, node: Expr = ONE, number: Any = 2) -> bool:
        """Whether the child needs brackets as a part of the node, with this weight or exponent."""
        if (term := self._terms.get(child.name)) is None or child.name in self.labels:
            return self._is_sum(child)
        if term.kind == "quotient":
            return node.kind == "product" or abs(number) != 1
        return term.kind == "root" and term.index > 2 and node.kind == "product" and number > 1

    def _is_sum(self, node: Expr) -> bool:
        return node.kind == "sum" and node not in self._recurring

    def _node(self, node: Expr, detail: _Detail, room: int) -> Formula:
        if node not in self._recurring:
            return self._spelled(node, detail, room)
        if node not in self._numbers:
            self.abbreviated.append(node)
            self._numbers[node] = len(self.abbreviated)
        return [Token("abbreviation", str(self._numbers[node]))]

    def _variable(self, name: str, detail: _Detail, room: int) -> Formula:
        if name in self._terms and name not in self.labels:
            return self._term(self._terms[name], detail, room)
        return [Token("name", self.labels.get(name, name))]

    def _spelled(self, node: Expr, detail: _Detail, room: int) -> Formula:
        if node.kind == "variable":
            return self._variable(node.name, detail, room)
        if not node.children:
            return self.number(fmpq(node is ONE))
        is_bracket = node.kind == "sum" and len(node.children) > 1
        if is_bracket and detail.depth == 0:
            return [DOTS]
        inner = _Detail(detail.parts, detail.depth - is_bracket)
        formula: Formula = []
        for index in ends(range(len(node.children)), detail.parts):
            if index is None:
                part = [PLUS if node.kind == "sum" else TIMES, DOTS]
            else:
                part = self._part(node, index, inner, room)
            room -= length(part)
            if room < 0:
                raise too_long()
            formula += part
        return [NEGATIVE] * (formula[0] is MINUS) + formula[1:]

    def _part(self, node: Expr, index: int, detail: _Detail, room: int) -> Formula:
        """One term or factor, after the sign that joins it to the others."""
        child, formula = node.children[index], []
        for word in part_words(node, index, self.is_loose(child, node, node.numbers[index])):
            if word == CHILD:
                formula += self._node(child, detail, room)
            elif word.startswith("^"):
                formula.append(Token("power", word[1:]))
            else:
                formula.append(_MARKS.get(word) or self._digits(word))
        return formula
