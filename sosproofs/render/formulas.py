"""Expressions as lists of tokens, which plain text and LaTeX then spell in their own ways."""

import sys
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, NamedTuple, TypeVar

from flint import fmpq

from sosproofs.checker.grammar import CHILD, part_words
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, nodes
from sosproofs.kernel.statement import Relation

# No formula longer than this is worth typesetting, and a shared graph can be exponentially longer.
MAX_CHARACTERS = 5_000_000
# An abridged formula keeps a number of this many digits whole, and this many at each end of a longer one.
WHOLE_DIGITS = 40
END_DIGITS = 8

T = TypeVar("T")


class Token(NamedTuple):
    kind: Literal["number", "name", "abbreviation", "step", "power", "mark"]
    text: str


Formula = list[Token]

PLUS, MINUS, NEGATIVE, TIMES, OPEN, CLOSE, DOTS, EQUALS = (
    Token("mark", text) for text in (" + ", " - ", "-", "*", "(", ")", "...", " = ")
)
_MARKS = {token.text: token for token in (PLUS, MINUS, TIMES, OPEN, CLOSE)}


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


class Writer:
    """Writes formulas in about `width` characters, or in full if `width` is None.

    The `recurring` subexpressions are written as abbreviations. `abbreviated` lists those met so far.
    """

    def __init__(self, width: int | None, recurring: Collection[Expr] = ()) -> None:
        self.width = width
        self.abbreviated: list[Expr] = []
        self._recurring = recurring
        self._numbers: dict[Expr, int] = {}

    def number(self, value: fmpq) -> Formula:
        return [NEGATIVE] * (value < 0) + [self._digits(str(abs(value)))]

    def _digits(self, text: str) -> Token:
        return Token("number", text if self.width is None else "/".join(map(_short, text.split("/"))))

    def polynomial(self, expr: Expr) -> Formula:
        if self.width is None:
            if sizes([expr], self._recurring)[expr] > MAX_CHARACTERS:
                raise too_long()
            return self._node(expr, _FULL, MAX_CHARACTERS)
        for detail in (_FULL, *_ABRIDGED):
            try:
                return self._node(expr, detail, self.width)
            except TooLarge:
                continue
        return self._node(expr, _ABRIDGED[-1], sys.maxsize)

    def definition(self, expr: Expr) -> Formula:
        """What an abbreviation stands for."""
        return self._spelled(expr, _FULL, MAX_CHARACTERS)

    def factor(self, expr: Expr) -> Formula:
        """The polynomial, in brackets unless it can be multiplied as it stands."""
        formula = self.polynomial(expr)
        return bracketed(formula) if self._is_sum(expr) else formula

    def compared(self, left: Expr, operator: str, right: Expr) -> Formula:
        return [*self.polynomial(left), Token("mark", f" {operator} "), *self.polynomial(right)]

    def relation(self, relation: Relation) -> Formula:
        return self.compared(relation.left, relation.operator, relation.right)

    def within(self, relation: Relation, room: int) -> Formula | None:
        """The relation with no term left out, or None if a side needs more than `room` characters."""
        try:
            left, right = (self._node(side, _FULL, room) for side in (relation.left, relation.right))
        except TooLarge:
            return None
        return [*left, Token("mark", f" {relation.operator} "), *right]

    def _is_sum(self, node: Expr) -> bool:
        return node.kind == "sum" and node not in self._recurring

    def _node(self, node: Expr, detail: _Detail, room: int) -> Formula:
        if node not in self._recurring:
            return self._spelled(node, detail, room)
        if node not in self._numbers:
            self.abbreviated.append(node)
            self._numbers[node] = len(self.abbreviated)
        return [Token("abbreviation", str(self._numbers[node]))]

    def _spelled(self, node: Expr, detail: _Detail, room: int) -> Formula:
        if node.kind == "variable":
            return [Token("name", node.name)]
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
        for word in part_words(node, index, self._is_sum(child)):
            if word == CHILD:
                formula += self._node(child, detail, room)
            elif word.startswith("^"):
                formula.append(Token("power", word[1:]))
            else:
                formula.append(_MARKS.get(word) or self._digits(word))
        return formula
