"""A statement for all sizes in Lean's own notation, with arrays as functions on `Fin n`."""

from sosproofs.checker.indexed.grammar import Printer
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.indexed.statement import Given, IndexedStatement
from sosproofs.kernel.indexed.terms import Index, letter_of, range_of
from sosproofs.render.lean.indexed.terms import IndexedTerms
from sosproofs.render.lean.statement import _ATOM, _NEGATED_POWER, Notation, _applied, _Text
from sosproofs.render.lean.terms import Term, Terms, subterms

_APPLICATION = 1023
# A sum takes in all of the product that follows it, so as an operand it always has brackets.
_SUM = 0


class IndexedNotation(Notation):
    """With the user's names and abbreviations if `is_public`, and otherwise with numbered names and none.

    `arguments` are what both kinds of theorem bind, in order.
    """

    terms: IndexedTerms

    def __init__(self, terms: IndexedTerms, statement: IndexedStatement, is_public: bool) -> None:
        self.statement = statement
        defined = statement.abbreviations if is_public else ()
        names = [*statement.sizes, *sorted(statement.shapes), *statement.ranges, *(t.name for t in defined)]
        own = names if is_public else [f"x{number}" for number in range(len(names))]
        super().__init__(Terms(own), own, [])
        self._spellings = {name: self.value(other) for name, other in zip(names, own)}
        self.terms, self._values = terms, {}
        self._is_defined = Printer(defined).is_defined
        self._definitions_of = {self._spellings[term.name]: term for term in defined}
        self.abbreviations = list(self._definitions_of)
        self.hypotheses = [self.fresh(f"h{number}") for number in range(1, len(statement.given) + 1)]
        self._bounds = {size: self.fresh(f"size{number}") for number, size in enumerate(statement.sizes, 1)}
        self.arguments = [
            word for size, bound in self._bounds.items() for word in (self._spellings[size], bound)
        ]
        self.arguments += [self._spellings[name] for name in sorted(statement.shapes)]
        self.arguments += [*map(self._letter, statement.free), *self.hypotheses]

    def _letter(self, index: Index) -> str:
        return self._spellings[letter_of(index)]

    def _typed(self, index: Index) -> str:
        return f"{self._letter(index)} : Fin {self._spellings[range_of(index)]}"

    def _written(self, root: Term) -> _Text:
        if isinstance(self.terms, IndexedTerms):
            for term in subterms([root]):
                if term.operator == "var" and term not in self._values:
                    self._values[term] = self._atom(self.terms.atoms[term])
        return super()._written(root)

    def _enclosed(self, body: Expr) -> _Text:
        """A summand or a definition, in which Lean must not take numbers for natural numbers or integers."""
        text, precedence = self._written(self.terms.of(body))
        is_clear = body.degree and not _NEGATED_POWER.search(text)
        return (text, precedence) if is_clear else (f"({text} : {self.field})", _ATOM)

    def _atom(self, node: Expr) -> _Text:
        if node.kind == "named" and not self._is_defined(node):
            return self._written(self.terms.of(node.children[0]))
        if node.kind in ("variable", "named"):
            words = [self._spellings[node.name], *map(self._letter, node.numbers)]
            return " ".join(words), _APPLICATION if node.numbers else _ATOM
        if node.kind == "bracket":
            first, second = map(self._letter, node.numbers)
            values = "1 else 0" if node.name == "==" else "0 else 1"
            return f"(if {first} = {second} then {values} : {self.field})", _ATOM
        size = f"({self._spellings[range_of(node.name) or node.name]} : {self.field})", _ATOM
        if node.kind in ("size", "reciprocal"):
            return size if node.kind == "size" else (f"1 / {size[0]}", 70)
        summand = self._enclosed(node.children[0])
        need = _SUM if node.children[0].kind == "over" else 67
        total = _applied("∑ {number}, {}", _SUM, (need,), [summand], self._typed(node.name))
        return total if node.kind == "over" else _applied("{} / {}", 70, (70, 71), [total, size])

    def _function(self, shape: tuple[str, ...]) -> str:
        return "".join(f"Fin {self._spellings[size]} → " for size in shape) + self.field

    def _definition(self, number: int, label: str, term: Expr) -> str:
        parameters = "".join(f"fun {self._typed(index)} => " for index in term.numbers)
        body, _ = self._enclosed(term.children[0])
        kind = self._function(tuple(map(range_of, term.numbers)))
        return f"({label} : {kind}) ({self.fresh(f'd{number}')} : {label} = {parameters}{body})"

    def _given(self, given: Given) -> str:
        return "".join(f"∀ {self._typed(index)}, " for index in given.indices) + self.formula(given.relation)

    def header(self, name: str) -> str:
        statement, spelled = self.statement, self._spellings
        lines = [
            " ".join(
                f"({spelled[size]} : Nat) ({bound} : {spelled[size]} ≥ 1)"
                for size, bound in self._bounds.items()
            ),
            " ".join(
                f"({spelled[array]} : {self._function(shape)})"
                for array, shape in sorted(statement.shapes.items())
            ),
            " ".join(f"({self._typed(index)})" for index in statement.free),
            *(self._definition(number, *item) for number, item in enumerate(self._definitions_of.items(), 1)),
            *(f"({label} : {self._given(given)})" for label, given in zip(self.hypotheses, statement.given)),
            f": {self.formula(statement.claim)} :=",
        ]
        return "\n    ".join([f"theorem {name} {self.field_binders()}", *filter(None, lines)])

    def point(self) -> str:
        """The values of the variables, arrays and free indices, in the order of their numbers."""
        statement = self.statement

        def arrays(*shape: str) -> str:
            names = (name for name, own in sorted(statement.shapes.items()) if own == shape)
            return f"[{', '.join(map(self._spellings.__getitem__, names))}]"

        ranges = []
        for size, bound in self._bounds.items():
            indices = ", ".join(self._letter(index) for index in statement.free if range_of(index) == size)
            ranges.append(f"⟨{self._spellings[size]}, {bound}, {arrays(size)}, [{indices}]⟩")
        return f"places (R := {self.field}) {arrays()} [{', '.join(ranges)}]"
