"""Formulas from text as people type it. Nothing is evaluated as Python."""

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from sosproofs.kernel.budget import TURN, metered, spend
from sosproofs.kernel.expression import ONE, ZERO, Expr, unscaled
from sosproofs.kernel.formulas import FALSE, TRUE, Formula, compare, connect
from sosproofs.kernel.sentence import members
from sosproofs.kernel.statement import Relation
from sosproofs.syntax import advice
from sosproofs.syntax.polynomials import Link
from sosproofs.syntax.sets import membership
from sosproofs.syntax.terms import CONNECTIVES, Context, TermParser
from sosproofs.syntax.tokens import CLOSERS, RELATIONS, ParseError

__all__ = ["ParseError", "parse_formula", "parse_polynomial", "parse_relations", "plain_relations"]

_TRUTHS = {"true": TRUE, "false": FALSE}
_CALLED_CONNECTIVES = {"And": "and", "Or": "or", "Not": "not", "Implies": "->"}
_CALLED_RELATIONS = {"Eq": "==", "Ne": "!=", "Ge": ">=", "Gt": ">", "Le": "<=", "Lt": "<"}


class _Chain(NamedTuple):
    """The terms before the first relation or ∈, and that operator."""

    subjects: list[Expr]
    operator: str


def _may_share_list(last: Link, following: _Chain) -> bool:
    """Whether the terms round a comma could be one list, as they are in `0 < a, b < 1`."""
    if not last.right.degree or last.right in following.subjects or not following.subjects[0].degree:
        return False
    goes_on = last.operator != "==" and following.operator[0] in (last.operator[0], "∈")
    return goes_on or len(following.subjects) > 1


def _are_alternatives(first: Relation, second: Relation) -> bool:
    """Whether two relations of one term look like a list of solutions, as `x < -1, x > 1` does."""
    if first.is_equality and second.is_equality:
        return True
    (a, rest), (b, other) = unscaled(first.right), unscaled(second.right)
    if rest is not ONE or other is not ONE or a == b:
        return False
    lower, upper = (first, second) if a < b else (second, first)
    return lower.operator[0] in "<=" and upper.operator[0] in ">="


class FormulaParser(TermParser):
    """formula = cases (-> cases)?      cases = all (or all)*      all = literal (and literal)*

    literal = not literal, (formula), And(formula, ...) and the like, or sum (, sum)* predicate
    predicate = (relation sum)+, or ∈ set
    """

    @cached_property
    def chains(self) -> dict[int, _Chain]:
        """Those read so far, under the place of their first word."""
        return {}

    @cached_property
    def last_links(self) -> dict[int, Link]:
        """The last link of each chain, under the place of the word after it."""
        return {}

    @cached_property
    def formula_brackets(self) -> set[int]:
        """The places of the brackets that hold a formula, and not a term."""
        found, unclosed = set(), []
        for index, kind in enumerate(self.kinds):
            if kind in CLOSERS:
                unclosed.append(index)
            elif kind in CLOSERS.values() and unclosed:
                if unclosed.pop() in found:
                    found.update(unclosed[-1:])
            elif kind in (*RELATIONS, "∈", *CONNECTIVES) or self.is_called(index):
                found.update(unclosed[-1:])
        return found

    def is_called(self, index: int) -> bool:
        word = self.words[index]
        return (word in _CALLED_CONNECTIVES or word in _CALLED_RELATIONS) and self.kinds[index + 1] == "("

    def takes(self, kind: str) -> bool:
        is_next = self.kinds[self.index] == kind
        self.index += is_next
        return is_next

    def hypotheses(self) -> Formula:
        """Formulas that all hold, with commas between them."""
        parts, commas = [self.formula()], []
        while self.kinds[comma := self.index] == ",":
            if self.is_decimal_comma():
                self.unexpected("an operator")
            self.index += 1
            parts.append(self.formula())
            commas.append(comma)
            last, following = self.last_links.get(comma), self.chains.get(comma + 1)
            if last and following and _may_share_list(last, following):
                self.fail(advice.LIST_OR_RELATIONS, comma)
        if commas and (self.has_open_logic() or self.lists_solutions(parts)):
            self.fail(f"it is not clear what the comma means: {advice.on_separating(self)}", commas[0])
        return connect("and", parts)

    def has_open_logic(self) -> bool:
        """Whether a connective outside all brackets might reach across a comma."""
        depth = 0
        for kind in self.kinds:
            depth += (kind in CLOSERS) - (kind in CLOSERS.values())
            if not depth and kind in ("or", "not", "->"):
                return True
        return False

    def lists_solutions(self, parts: list[Formula]) -> bool:
        by_term: dict[Expr, list[Relation]] = {}
        for part in dict.fromkeys(parts):
            if isinstance(part, Relation) and part.left.degree:
                by_term.setdefault(part.left, []).append(part)
        pairs = (pair for group in by_term.values() for pair in combinations(group, 2))
        spend(TURN * sum(len(group) ** 2 for group in by_term.values()))
        return any(_are_alternatives(*pair) for pair in pairs)

    def is_decimal_comma(self) -> bool:
        is_between_numbers = self.kinds[self.index - 1 : self.index + 2 : 2] == ["number"] * 2
        return is_between_numbers and not self.gaps[self.index + 1]

    def formula(self, may_list: bool = True) -> Formula:
        """Where commas part arguments, they may not list terms."""
        first = self.joined("or", may_list)
        if not self.takes("->"):
            return first
        second = self.joined("or", may_list)
        if self.kinds[self.index] == "->":
            self.fail("two implications need brackets: write p -> (q -> r) or (p -> q) -> r", self.index)
        return connect("->", [first, second])

    def joined(self, connective: str, may_list: bool) -> Formula:
        parts = list[Formula]()
        while not parts or self.takes(connective):
            self.descend()
            parts.append(self.joined("and", may_list) if connective == "or" else self.literal(may_list))
            self.depth -= 1
        return connect(connective, parts)

    def literal(self, may_list: bool) -> Formula:
        first, word = self.index, self.words[self.index]
        if self.is_called(first):
            return self.called()
        if word in _TRUTHS and self.kinds[first + 1] in (*CONNECTIVES, *CLOSERS.values(), ",", "end"):
            self.index += 1
            return _TRUTHS[word]
        if self.takes("not"):
            self.descend()
            negated = self.literal(may_list=False)
            self.depth -= 1
            return connect("not", [negated])
        if self.kinds[first] in ("(", "[", "{") and first in self.formula_brackets:
            (inside,) = self.arguments(self.formula, most=1)
            return inside
        return self.chain(may_list)

    def called(self) -> Formula:
        first, word = self.index, self.words[self.index]
        self.index += 1
        if word in _CALLED_RELATIONS:
            sides = self.arguments(self.sum)
            if len(sides) == 2:
                return compare(sides[0], _CALLED_RELATIONS[word], sides[1])
        else:
            parts = self.arguments(lambda: self.formula(may_list=False))
            if {"Not": 1, "Implies": 2}.get(word, len(parts)) == len(parts):
                return connect(_CALLED_CONNECTIVES[word], parts)
        self.refuse_term(first, "has the wrong number of arguments")

    def chain(self, may_list: bool) -> Formula:
        first, subjects = self.index, [self.sum()]
        while may_list and self.kinds[self.index] == ",":
            if self.is_decimal_comma():
                self.unexpected("an operator")
            self.index += 1
            subjects.append(self.sum())
        operator = self.kinds[self.index]
        self.chains[first] = _Chain(subjects, operator)
        links = membership(self, subjects) if operator == "∈" else self.links(subjects[-1])
        if not links and operator != "∈":
            if first == 0 and len(subjects) == 1 and self.kinds[self.index] == "end":
                return Relation(subjects[0], ">=", ZERO)
            if self.kinds[self.index] in (*CONNECTIVES, *CLOSERS.values(), ",", "end") and (
                first or len(subjects) > 1
            ):
                self.refuse_term(first, f"is no relation: {advice.WHOLE_RELATIONS}")
            self.unexpected("an operator")
        if len(subjects) > 1 and not all(subject.degree for subject in subjects):
            self.refuse_term(first, "lists a number before a relation: write each relation in full")
        if operator == "∈":
            return connect("and", [compare(*link) for link in links])
        self.last_links[self.index] = links[-1]
        if sum(link.operator == "!=" for link in links) > 1:
            self.refuse_term(
                first, "may or may not say that its ends differ: write a != b and b != c, or add a != c"
            )
        listed = [links[0]._replace(left=subject) for subject in subjects[:-1]]
        return connect("and", [compare(*link) for link in (*listed, *links)])


def plain_relations(formulas: Iterable[Formula]) -> list[Relation]:
    """The relations that the formulas say all hold, for a place that has no logic."""
    parts = members(formulas)
    relations = [part for part in parts if isinstance(part, Relation)]
    if len(relations) < len(parts):
        raise ValueError(advice.NO_LOGIC)
    return relations


def parse_formula(text: str, context: Context | None = None, is_given: bool = False) -> Formula:
    """A bare term means `>= 0`. Without a context, only polynomials are read."""
    with metered(len(text)):
        parser = FormulaParser(text, context)
        formula = parser.hypotheses() if is_given else parser.formula()
    parser.finish()
    return formula


def parse_polynomial(text: str, context: Context | None = None) -> Expr:
    """With a context, this is a polynomial in the variables and the names of the context's terms."""
    with metered(len(text)):
        parser = TermParser(text, context)
        polynomial = parser.sum()
    parser.finish()
    return polynomial


def parse_relations(text: str) -> list[Relation]:
    """The polynomial relations that the text says all hold, such as the links of `0 <= x <= 1`."""
    return plain_relations([parse_formula(text)])
