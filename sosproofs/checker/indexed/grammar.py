"""The strict grammar of statements about all sizes: that of `grammar`, with more atoms.

atom    = "(" sum ")" | name ["[" indices "]"] | "(1/" size ")" | "[" index ("==" | "!=") index "]"
        | ("sum_" | "mean_") "{" indices "}" "(" sum ")"
given   = relation ["for" "all" indices]
defined = name ["[" indices "]"] ":=" sum
"""

from collections.abc import Container, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from sosproofs.checker.grammar import Reader, _text, bound_length, spelled
from sosproofs.kernel.errors import InvalidProof, require
from sosproofs.kernel.expression import Expr, fold
from sosproofs.kernel.indexed import terms
from sosproofs.kernel.indexed.statement import Given, IndexedStatement
from sosproofs.kernel.indexed.terms import BINDERS, Index, letter_of
from sosproofs.kernel.statement import Relation

T = TypeVar("T")

_SIGNS = {"sum_": "over", "mean_": "mean"}


def applied(abbreviation: Expr, indices: Sequence[Index]) -> Expr:
    """The abbreviation at these indices."""
    require(len(indices) == len(abbreviation.numbers), f"{abbreviation.name[:40]} has two shapes")
    return terms.rename(abbreviation, dict(zip(abbreviation.numbers, indices)))


def letters(indices: Iterable[Index], separator: str = ",") -> str:
    return separator.join(map(letter_of, indices))


class Printer:
    """A label is printed only where it is one of these abbreviations, so the text is true to the term."""

    def __init__(self, abbreviations: Iterable[Expr] = ()) -> None:
        self.abbreviations = {term.name: term for term in abbreviations}

    def is_defined(self, node: Expr) -> bool:
        own = self.abbreviations.get(node.name)
        return bool(
            own and terms.array_of(own) == terms.array_of(node) and applied(own, node.numbers) is node
        )

    def head(self, node: Expr) -> str:
        return spelled(node.name) + f"[{letters(node.numbers)}]" * bool(node.numbers)

    def _text(self, node: Expr, parts: list[str]) -> str:
        if node.kind in ("sum", "product"):
            return _text(node, parts)
        if node.kind in BINDERS:
            sign = "sum_{" if node.kind == "over" else "mean_{"
            if node.children[0].kind == node.kind:
                return f"{sign}{letter_of(node.name)},{parts[0].removeprefix(sign)}"
            return f"{sign}{letter_of(node.name)}}}({parts[0]})"
        if node.kind == "bracket":
            return f"[{letters(node.numbers, node.name)}]"
        if node.kind in ("size", "reciprocal"):
            return node.name if node.kind == "size" else f"(1/{node.name})"
        return self.head(node) if node.kind == "variable" or self.is_defined(node) else f"({parts[0]})"

    def term(self, term: Expr) -> str:
        (text,) = fold([term], self._text)
        bound_length(len(text))
        return text

    def relation(self, relation: Relation) -> str:
        return f"{self.term(relation.left)} {relation.operator} {self.term(relation.right)}"

    def given(self, given: Given) -> str:
        return self.relation(given.relation) + f" for all {letters(given.indices, ', ')}" * bool(
            given.indices
        )


def statement_texts(statement: IndexedStatement) -> dict[str, Any]:
    """The fields of a file that hold the statement."""
    printer, definitions = Printer(), []
    for term in statement.abbreviations:
        definitions.append(f"{printer.head(term)} := {printer.term(term.children[0])}")
        printer.abbreviations[term.name] = term
    return {
        "sizes": statement.sizes,
        "ranges": statement.ranges,
        "where": definitions,
        "claim": printer.relation(statement.claim),
        "given": [printer.given(given) for given in statement.given],
    }


class IndexedReader(Reader):
    def __init__(
        self, text: str, sizes: Container[str], ranges: Mapping[str, str], abbreviations: Mapping[str, Expr]
    ) -> None:
        super().__init__(text)
        self.sizes, self.ranges, self.abbreviations = sizes, ranges, abbreviations

    def needs(self, *words: str) -> None:
        for word in words:
            self.expect(self.words[-1] == word, repr(word))

    def finished(self, value: T) -> T:
        self.expect(self.words == [""], "the end")
        return value

    def index(self) -> Index:
        letter = self.expect(self.words[-1] and self.words[-1] in self.ranges, 'an index that "ranges" lists')
        return f"{letter}:{self.ranges[letter]}"

    def indices(self) -> tuple[Index, ...]:
        found = [self.index()]
        while self.takes(","):
            found.append(self.index())
        return terms.checked(found)

    def head(self) -> tuple[str, tuple[Index, ...]]:
        name = self.variable().name
        if not self.takes("["):
            return name, ()
        indices = self.indices()
        self.needs("]")
        return name, indices

    def atom(self, depth: int) -> Expr:
        if self.words[-3:] == ["/", "1", "("]:
            del self.words[-3:]
            name = self.expect(self.words[-1] and self.words[-1] in self.sizes, "a size")
            self.needs(")")
            return terms.reciprocal(name)
        if self.words[-1] == "(":
            return super().atom(depth)
        if self.takes("["):
            first, operator = self.index(), self.expect(self.words[-1] in ("==", "!="), "== or !=")
            bracket = terms.bracket(first, operator, self.index())
            self.needs("]")
            return bracket
        if self.words[-1] in _SIGNS and self.words[-2] == "{":
            kind = _SIGNS[self.words.pop()]
            self.needs("{")
            indices = self.indices()
            self.needs("}", "(")
            summand = self.sum(depth + 1)
            self.needs(")")
            return terms.over(indices, summand, kind)
        if self.words[-1] and self.words[-1] in self.sizes:
            return terms.size(self.words.pop())
        name, indices = self.head()
        return (
            applied(self.abbreviations[name], indices)
            if name in self.abbreviations
            else terms.entry(name, indices)
        )

    def given(self) -> Given:
        relation = self.relation()
        if not self.takes("for"):
            return Given(relation)
        self.needs("all")
        return Given(relation, self.indices())

    def definition(self) -> Expr:
        name, indices = self.head()
        self.needs(":", "=")
        return terms.named(name, indices, self.sum(0))


def read_statement(
    sizes: Sequence[str], ranges: Mapping[str, str], where: Sequence[str], claim: str, given: Sequence[str]
) -> IndexedStatement:
    abbreviations: dict[str, Expr] = {}
    known = set(sizes)

    def reader(text: str) -> IndexedReader:
        return IndexedReader(text, known, ranges, abbreviations)

    try:
        for each in map(reader, where):
            term = each.finished(each.definition())
            require(term.name not in abbreviations, f"{term.name[:40]} is defined twice")
            abbreviations[term.name] = term
        each = reader(claim)
        relation = each.finished(each.relation())
        hypotheses = tuple(each.finished(each.given()) for each in map(reader, given))
    except InvalidProof as error:
        # Unlike in format 1, text outside the grammar gets no second reading.
        raise InvalidProof(f"in the statement, {error}") from None
    statement = IndexedStatement(relation, hypotheses, tuple(abbreviations.values()))
    require(statement.sizes == sorted(sizes), '"sizes" must list each size of the statement once')
    if misused := (ranges.keys() - statement.ranges.keys()).intersection(statement.names):
        raise InvalidProof(f'{min(misused)} is an index in "ranges", and something else in the statement')
    return statement
