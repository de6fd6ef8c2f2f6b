"""A claim about all sizes, its hypotheses and its declarations, read into the kernel's terms."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, combinations, count
from numbers import Number
from typing import Any

from sosproofs.checker.indexed.grammar import Printer, letters
from sosproofs.kernel.budget import metered
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import MAX_DEPTH, Expr, nodes, variable_names
from sosproofs.kernel.indexed import terms
from sosproofs.kernel.indexed.normal import normal
from sosproofs.kernel.indexed.statement import Given, IndexedStatement
from sosproofs.kernel.indexed.terms import Index, free, letter_of, range_of
from sosproofs.kernel.sentence import members
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.ambiguity.statements import refuse_lookalikes
from sosproofs.syntax.indexed.clauses import clauses
from sosproofs.syntax.indexed.parser import ONE_OR_BOTH, IndexedParser
from sosproofs.syntax.indexed.scope import DEFAULT_SIZE, Scope
from sosproofs.syntax.indexed.signs import marked
from sosproofs.syntax.indexed.symbolic import Writer
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.numbers import as_typed, read_number
from sosproofs.syntax.reading import _refuse_ambiguous, _refuse_boolean, several, sign_hypotheses

# What a sum's last index is often called.
_SIZE_LIKE = ("m", "N")
_NO_CLAIM = "the claim must be a relation: declarations and abbreviations belong in given"
_ONE_RELATION = "a claim for all sizes is one relation: prove each link or part separately"


def statement_in(scope: Scope, claim: Relation, given: Iterable[Given]) -> IndexedStatement:
    """The statement, with those abbreviations of the scope that it uses."""
    hypotheses = tuple(dict.fromkeys(given))
    relations = [claim, *(each.relation for each in hypotheses)]
    printer = Printer(scope.abbreviations.values())
    used = {
        node.name
        for node in nodes(side for r in relations for side in (r.left, r.right))
        if node.kind == "named" and printer.is_defined(node)
    }
    return IndexedStatement(
        claim, hypotheses, tuple(t for name, t in scope.abbreviations.items() if name in used)
    )


def _among_whole_numbers(relation: Relation) -> Relation:
    """`n > 1` as `n >= 2`. The two say the same, but a proof can use only the second in full."""
    parts = nodes([relation.left, relation.right]) if relation.is_strict else []
    is_whole = all(
        node.kind == "size" or (node.kind in ("sum", "product") and all(x == int(x) for x in node.numbers))
        for node in parts
    )
    if not is_whole or not any(node.kind == "size" for node in parts):
        return relation
    left, right, step = relation.left, relation.right, 1 if relation.operator == ">" else -1
    left, right = (left - step, right) if right.kind == "size" else (left, right + step)
    return Relation(left, f"{relation.operator}=", right)


class Reading:
    """One call's input. All its declarations and ranges are taken in before any formula is parsed."""

    def __init__(self, values: Sequence[Any], scope: Scope | None = None) -> None:
        self.scope = Scope.joined([scope] if scope else [])
        self.known = {*self.scope.abbreviations, *self.scope.symbols}
        self.writer = Writer(self.scope)
        self.parsers: list[IndexedParser] = []
        self.terms: list[Expr] = []
        # Each formula, with the letters that it says "for all" of.
        self.formulas: list[tuple[str, Sequence[str]]] = []
        parted = [list(clauses(self.text(value))) for value in values]
        self.leading = [clause.kind for listed in parted[:1] for clause in listed]
        for kind, text, ranges in chain(*parted):
            indices = [letter for letter, _ in ranges]
            for letter, size in ranges:
                self.scope.declare(letter, size)
            for sign in marked(text)[1].values():
                for letter in sign.letters:
                    self.scope.declare(letter, sign.size)
            if kind == "fix":
                self.scope.fixed.update(indices)
            elif kind == "formula":
                self.formulas.append((text, indices))
        for kind, text, _ in chain(*parted):
            if kind == "definition":
                self.define(*text.split(":=", 1))

    def text(self, value: Any) -> str:
        _refuse_boolean(value)
        if isinstance(value, str):
            return value
        if isinstance(value, sympy.Basic):
            return self.writer.text(value)
        if isinstance(value, Number):
            return str(read_number(value, as_typed))
        raise ValueError(
            f"expected text or SymPy in a statement for all sizes, not {abridged(repr(value), 60)}"
        )

    def parser(self, text: str) -> IndexedParser:
        self.parsers.append(IndexedParser(text, self.scope))
        return self.parsers[-1]

    def refuse_paired(self, indices: Iterable[Index], parsers: Iterable[IndexedParser]) -> None:
        if both := {index for parser in parsers for index in parser.paired}.intersection(indices):
            raise ValueError(ONE_OR_BOTH.format(letter_of(min(both))))

    def term(self, text: str) -> Expr:
        with metered(len(text)):
            term = (parser := self.parser(text)).sum()
        parser.finish()
        self.refuse_paired(free(term), [parser])
        self.terms.append(term)
        return term

    def only_term(self) -> Expr:
        if len(self.formulas) != 1 or self.formulas[0][1]:
            raise ValueError("expected one term, not a declaration")
        term = self.term(self.formulas[0][0])
        self.finish()
        return term

    def define(self, left: str, right: str) -> None:
        head, body = self.term(left), self.term(right)
        if head.kind != "variable" or head.name in variable_names([body, *self.scope.abbreviations.values()]):
            raise ValueError(
                f"{abridged(left.strip(), 60)} cannot be defined: it must be a new name, not yet used"
            )
        self.refuse_paired(head.numbers, self.parsers[-1:])
        if loose := free(body).difference(head.numbers):
            raise ValueError(
                f"{head.name} depends on {letters(sorted(loose))}: give it that index, as in v_k := ..."
            )
        self.known.add(head.name)
        self.scope.abbreviations[head.name] = terms.named(head.name, head.numbers, body)

    def relations(self, text: str, is_given: bool = True) -> list[Relation]:
        with metered(len(text)):
            parser = self.parser(text)
            parts = members([parser.hypotheses() if is_given else parser.formula()])
        parser.finish()
        relations = [part for part in parts if isinstance(part, Relation)]
        if len(relations) < len(parts):
            raise ValueError(
                "or, not, -> and != are not read in a statement for all sizes: write x_i*(x_i - 1) == 0 for "
                "x_i == 0 or x_i == 1, and x_i*u_i == 1 with a new u_i for x_i != 0"
            )
        self.terms += (sides := [side for relation in relations for side in (relation.left, relation.right)])
        self.refuse_paired(free(*sides), [parser])
        return relations

    def refuse_fixed(self, stated: Sequence[str]) -> None:
        if both := self.scope.fixed.intersection(stated):
            raise ValueError(f"the index {min(both)} is both fixed and universal: use another letter for one")

    def claim(self) -> Relation:
        """The formula of the first value."""
        if "formula" not in self.leading:
            raise ValueError(_NO_CLAIM)
        text, stated = self.formulas[0]
        self.refuse_fixed(stated)
        relations = self.relations(text, is_given=False)
        if len(relations) != 1 or self.leading.count("formula") > 1:
            raise ValueError(_ONE_RELATION)
        if relations[0].is_strict:
            raise ValueError(
                "a claim for all sizes uses >=, <= or ==: f > 0 follows from a margin, as in f >= 1/n"
            )
        return relations[0]

    def hypotheses(self, text: str, stated: Sequence[str], unclear: Iterable[Index] = ()) -> list[Given]:
        """An index that is neither fixed nor `stated` is universal, unless that is in doubt."""
        result, doubted = [], set(unclear)
        self.refuse_fixed(stated)
        relations = self.relations(text)
        self.refuse_paired(map(self.scope.index, stated), self.parsers[-1:])
        for relation in relations:
            polynomial = relation.polynomial
            indices = sorted(index for index in free(polynomial) if letter_of(index) not in self.scope.fixed)
            unstated = [index for index in indices if letter_of(index) not in stated]
            for a, b in combinations(unstated, 2):
                # For all i and j, an antisymmetric inequality such as x_i <= x_j would be an equality.
                is_inequality = range_of(a) == range_of(b) and not relation.is_equality
                if is_inequality and not normal(polynomial + terms.rename(polynomial, {a: b, b: a})):
                    doubted.add(b)
            for letter in (letter_of(index) for index in unstated if stated or index in doubted):
                raise ValueError(
                    f"in {abridged(text.strip(), 60)!r}, the index {letter} could be fixed or universal: "
                    f"give 'fix {letter}' for one index throughout, or end it with 'for all {letter}'"
                )
            result.append(Given(relation, tuple(indices)))
        return result

    def independent(self, subscript: Sequence[str]) -> list[Index]:
        """Distinct indices that are not fixed, with these letters' ranges: A[i,i] is not all of A."""
        scope, chosen = self.scope, list[Index]()
        taken = {*scope.fixed, *scope.symbols, *scope.sizes, *variable_names(self.terms)} - (
            scope.letters - scope.fixed
        )
        for letter in subscript:
            size = range_of(scope.index(letter))
            spellings = chain([letter], sorted(scope.letters), (f"{letter[0]}{k}" for k in count(1)))
            own = next(
                each
                for each in spellings
                if each not in taken and (each not in scope.letters or range_of(scope.index(each)) == size)
            )
            taken.add(own)
            scope.declare(own, size)
            chosen.append(scope.index(own))
        return chosen

    def signs(self) -> list[Given]:
        """What the assumptions of SymPy's symbols say. Sizes and indices are whole numbers from 1 already."""
        scope, result = self.scope, list[Given]()
        for name, symbol in list(scope.symbols.items()):
            if name in scope.sizes or name in scope.letters:
                implied = sympy.Symbol(name, integer=True, positive=True).assumptions0
                if any(
                    implied.get(key) != value for key, value in getattr(symbol, "assumptions0", {}).items()
                ):
                    raise ValueError(
                        f"{name} is a size or an index, so it can only be assumed a positive integer"
                    )
                continue
            symbol, subscript = self.writer.arrays.get(name, (symbol, []))
            for sign in sign_hypotheses({name: symbol}):
                term = terms.entry(name, self.independent(subscript))
                self.terms.append(term)
                result.append(Given(Relation(term, sign.operator, sign.right), tuple(sorted(free(term)))))
        return result

    def finish(self) -> None:
        """Raise if a name is unclear among the others."""
        entries = [node for node in nodes(self.terms) if node.kind == "variable"]
        arrays = {node.name for node in entries if node.numbers}
        names = {node.name for node in entries if not node.numbers}.difference(self.scope.roots)
        for name in sorted(names - self.scope.abbreviations.keys()):
            stem = re.split(r"[_\[]|[0-9₀-₉]+$", name)[0]
            if array := next((array for array in (name, stem) if array in arrays), None):
                raise ValueError(
                    f"{name} stands beside the array {array}, but would be another variable: rename it, "
                    f"or for one entry write {array}_k and give 'fix k'"
                )
        refuse_lookalikes(arrays | names)
        _refuse_ambiguous(
            self.parsers,
            names | (self.scope.sizes & set().union(*(p.words for p in self.parsers))),
            {},
            {*self.known, *self.scope.symbols},
        )


def _refuse_unclear_sizes(statement: IndexedStatement, scope: Scope) -> None:
    if DEFAULT_SIZE in set(statement.sizes).difference(statement.ranges.values(), scope.ranges.values()):
        raise ValueError(
            "n is a size, but no index runs to it: use the size of a range, or rename the variable"
        )
    # `N >= 2` could be said of a size, but `m <= x_i` and `N >= n` relate it to the statement's own terms.
    leaves = (
        {node.name for node in nodes([given.relation.polynomial]) if node.name} for given in statement.given
    )
    related = {name for names in leaves if len(names) > 1 for name in names}
    for name in _SIZE_LIKE:
        if statement.shapes.get(name) == () and name not in related:
            raise ValueError(
                f"{name} may be meant as a size, but no index runs to it: give 'i in 1..{name}', or if it is "
                "any real number, rename it"
            )


def _read(claim: Any, given: Any) -> tuple[IndexedStatement, Scope]:
    reading = Reading([claim, *several(given)])
    scope, relation, formulas = reading.scope, reading.claim(), reading.formulas[1:]
    # Reading every formula first shows which indices the statement sums over.
    used = free(*(each.polynomial for text, _ in formulas for each in reading.relations(text)))
    summed = set().union(*(parser.summed for parser in reading.parsers))
    strays = {index for index in used - summed if letter_of(index) not in ("i", "j", *scope.ranges)}
    unclear = strays | free(relation.polynomial)
    stated = [each for text, bound in formulas for each in reading.hypotheses(text, bound, unclear)]
    stated = [Given(_among_whole_numbers(each.relation), each.indices) for each in stated]
    stated += [*reading.signs(), *(each for conditions in scope.roots.values() for each in conditions)]
    reading.refuse_paired(free(relation.polynomial), reading.parsers)
    reading.finish()
    statement = statement_in(scope, relation, stated)
    _refuse_unclear_sizes(statement, scope)
    return statement, scope


def read_indexed(claim: Any, given: Any = None) -> tuple[IndexedStatement, Scope]:
    try:
        return _read(claim, given)
    except InvalidProof as error:
        advice = ". An index that is not declared runs to n; declare one as 'k in 1..m'" * (
            "shapes" in str(error)
        )
        raise ValueError(f"the statement is ambiguous: {error}{advice}") from None
    except RecursionError:
        raise TooLarge(f"a formula is nested deeper than the limit of {MAX_DEPTH} levels") from None
