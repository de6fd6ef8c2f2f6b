"""Formulas from text as people type it. Nothing is evaluated as Python."""

from collections.abc import Iterable
from functools import cached_property

from sosproofs.kernel.budget import metered
from sosproofs.kernel.expression import ZERO, Expr
from sosproofs.kernel.formulas import FALSE, TRUE, Formula, compare, connect
from sosproofs.kernel.sentence import members
from sosproofs.kernel.statement import Relation
from sosproofs.syntax import advice
from sosproofs.syntax.terms import CONNECTIVES, Context, TermParser
from sosproofs.syntax.tokens import CLOSERS, RELATIONS, ParseError

__all__ = ["ParseError", "parse_formula", "parse_polynomial", "parse_relations", "plain_relations"]

_TRUTHS = {"true": TRUE, "false": FALSE}
_CALLED_CONNECTIVES = {"And": "and", "Or": "or", "Not": "not", "Implies": "->"}
_CALLED_RELATIONS = {"Eq": "==", "Ne": "!=", "Ge": ">=", "Gt": ">", "Le": "<=", "Lt": "<"}


class FormulaParser(TermParser):
    """formula = cases (-> cases)?      cases = all (or all)*      all = literal (and literal)*

    literal = not literal, (formula), And(formula, ...) and the like, or sum (, sum)* (relation sum)+
    """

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
            elif kind in RELATIONS or kind in CONNECTIVES or self.is_called(index):
                found.update(unclosed[-1:])
        return found

    def is_called(self, index: int) -> bool:
        word = self.words[index]
        return (word in _CALLED_CONNECTIVES or word in _CALLED_RELATIONS) and self.kinds[index + 1] == "("

    def takes(self, kind: str) -> bool:
        is_next = self.kinds[self.index] == kind
        self.index += is_next
        return is_next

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
            if (
                self.kinds[self.index - 1 : self.index + 2 : 2] == ["number"] * 2
                and not self.gaps[self.index + 1]
            ):
                self.unexpected("an operator")
            self.index += 1
            subjects.append(self.sum())
        links = self.links(subjects[-1])
        if not links:
            if first == 0 and len(subjects) == 1 and self.kinds[self.index] == "end":
                return Relation(subjects[0], ">=", ZERO)
            if self.kinds[self.index] in (*CONNECTIVES, *CLOSERS.values(), ",", "end") and (
                first or len(subjects) > 1
            ):
                self.refuse_term(first, f"is no relation: {advice.WHOLE_RELATIONS}")
            self.unexpected("an operator")
        if len(subjects) > 1 and not all(subject.degree for subject in subjects):
            self.refuse_term(first, "lists a number before a relation: write each relation in full")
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


def parse_formula(text: str, context: Context | None = None) -> Formula:
    """A bare term means `>= 0`. Without a context, only polynomials are read."""
    with metered(len(text)):
        parser = FormulaParser(text, context)
        formula = parser.formula()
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
