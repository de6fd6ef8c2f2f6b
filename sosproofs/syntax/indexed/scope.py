"""What the texts of one statement share: ranges, fixed indices and abbreviations."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from sosproofs.kernel.expression import Expr
from sosproofs.kernel.indexed.statement import Given, IndexedStatement
from sosproofs.kernel.indexed.terms import Index, letter_of
from sosproofs.syntax.indexed.signs import NO_ORDER
from sosproofs.syntax.symbolic import Symbols, note_symbols

DEFAULT_SIZE = "n"
# Any other subscript, as in sigma_x or c_p, is as likely to be part of a name.
USUAL_LETTERS = frozenset("ijkl")


@dataclass
class Scope:
    """`letters` are those that a sum, a quantifier or a declaration has made indices."""

    ranges: dict[str, str] = field(default_factory=dict)
    letters: set[str] = field(default_factory=set)
    fixed: set[str] = field(default_factory=set)
    abbreviations: dict[str, Expr] = field(default_factory=dict)
    # The hypotheses that define each variable that stands for a square root.
    roots: dict[str, tuple[Given, ...]] = field(default_factory=dict)
    symbols: Symbols = field(default_factory=dict)

    @staticmethod
    def of(statement: IndexedStatement) -> Scope:
        abbreviations = {term.name: term for term in statement.abbreviations}
        fixed = set(map(letter_of, statement.fixed))
        return Scope(dict(statement.ranges), set(statement.ranges), fixed, abbreviations)

    @staticmethod
    def joined(scopes: Iterable[Scope]) -> Scope:
        """Of two abbreviations with one name the first is kept, and the other is printed in full."""
        result = Scope()
        for scope in scopes:
            for letter, size in scope.ranges.items():
                result.declare(letter, size)
            result.letters |= scope.letters
            result.fixed |= scope.fixed
            result.abbreviations |= {
                k: v for k, v in scope.abbreviations.items() if k not in result.abbreviations
            }
            result.roots |= scope.roots
            note_symbols(scope.symbols, result.symbols)
        return result

    @property
    def sizes(self) -> set[str]:
        return {DEFAULT_SIZE, *self.ranges.values()}

    def declare(self, letter: str, size: str | None) -> None:
        self.letters.add(letter)
        if size and self.ranges.setdefault(letter, size) != size:
            raise ValueError(
                f"the range of {letter} is ambiguous: it runs to {self.ranges[letter]} and to {size}. "
                "Use another letter for each range"
            )

    def is_letter(self, letter: str) -> bool:
        return letter in self.letters or letter in USUAL_LETTERS

    def index(self, letter: str) -> Index:
        if letter in self.sizes:
            advice = "use another letter" if letter == DEFAULT_SIZE else NO_ORDER
            raise ValueError(f"{letter} is a size, as a range ends at it, and also an index: {advice}")
        return f"{letter}:{self.ranges.get(letter, DEFAULT_SIZE)}"
