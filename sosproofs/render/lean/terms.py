"""Expressions as the binary trees that Lean sees."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple, TypeVar

from flint import fmpq, fmpz

from sosproofs.kernel.expression import ONE, Expr, nodes

# A sum or product of up to this many parts is bracketed as Lean brackets `a + b + c`. A longer one is
# split in halves, because Lean recurses once for each level.
MAX_CHAIN = 64

T = TypeVar("T")


@dataclass(frozen=True, eq=False, repr=False, slots=True)
class Term:
    """A constructor of Lean's `Term`, or a "group": a bracket that gets a definition of its own.

    `number` is the index, value, divisor or exponent. Terms that differ only in groups share a `shape`.
    """

    operator: str
    operands: tuple[Term, ...]
    number: int
    serial: int
    shape: int


class Proof(NamedTuple):
    """Lean text which shows that the term has some sign at the point `x`."""

    text: str
    term: Term


def numeral(number: int | fmpz) -> str:
    # Python refuses to print integers of more than a few thousand digits.
    return str(fmpz(number))


def subterms(roots: Iterable[Term], held: Collection[int] = ()) -> list[Term]:
    """Every term under the roots, once, operands first. A group whose shape is held is not entered."""
    seen, pending = set(), list(roots)
    while pending:
        if (term := pending.pop()) not in seen:
            seen.add(term)
            pending += () if is_held(term, held) else term.operands
    return sorted(seen, key=lambda term: term.serial)


def is_held(term: Term, held: Collection[int]) -> bool:
    return term.operator == "group" and term.shape in held


def balanced(join: Callable[[T, T], T], parts: Sequence[T]) -> T:
    if len(parts) == 1:
        return parts[0]
    middle = (len(parts) + 1) // 2
    return join(balanced(join, parts[:middle]), balanced(join, parts[middle:]))


class Terms:
    """The terms of one proof, each made once, and the numbering of its variables."""

    def __init__(self, names: Sequence[str]) -> None:
        self.indices = {name: index for index, name in enumerate(names)}
        self._terms: dict[tuple[str, tuple[Term, ...], int], Term] = {}
        self._shapes: dict[tuple[str, tuple[int, ...], int], int] = {}
        self._translated: dict[Expr, Term] = {}
        self._mentioned: set[Term] = set()

    def make(self, operator: str, *operands: Term, number: int = 0) -> Term:
        key = (operator, operands, number)
        if key not in self._terms:
            shapes = tuple(operand.shape for operand in operands)
            if operator == "group":
                (shape,) = shapes
            else:
                shape = self._shapes.setdefault((operator, shapes, number), len(self._shapes))
            self._terms[key] = Term(operator, operands, number, len(self._terms), shape)
        return self._terms[key]

    def group(self, term: Term) -> Term:
        return term if term.operator == "group" or not term.operands else self.make("group", term)

    def variable(self, name: str) -> Term:
        return self.make("var", number=self.indices.setdefault(name, len(self.indices)))

    def fraction(self, value: fmpq) -> Term:
        """A nonnegative rational as a quotient, even if it is whole."""
        return self.make("div", self.make("nat", number=int(value.p)), number=int(value.q))

    def rational(self, value: fmpq) -> Term:
        top = self.make("nat", number=abs(int(value.p)))
        top = self.make("neg", top) if value < 0 else top
        return top if value.q == 1 else self.make("div", top, number=int(value.q))

    def _product(self, factors: Sequence[Term]) -> Term:
        def join(a: Term, b: Term) -> Term:
            return self.make("mul", a, b)

        return reduce(join, factors) if len(factors) <= MAX_CHAIN else balanced(join, factors)

    def _factors(self, node: Expr) -> list[Term]:
        if node.kind != "product":
            return [self._translated[node]]
        bases = (self._translated[child] for child in node.children)
        return [base if k == 1 else self.make("pow", base, number=k) for base, k in zip(bases, node.numbers)]

    def _multiple(self, weight: fmpq, node: Expr) -> Term:
        factors = self._factors(node)
        if abs(weight) != 1 or node is ONE:
            return self._product([self.rational(weight), *factors])
        return self._product(factors if weight == 1 else [self.make("neg", factors[0]), *factors[1:]])

    def _sum(self, parts: Sequence[tuple[fmpq, Expr]]) -> Term:
        if len(parts) > MAX_CHAIN:
            middle = len(parts) // 2
            return self.make("add", self._sum(parts[:middle]), self._sum(parts[middle:]))
        total = self._multiple(*parts[0]) if parts else self.rational(fmpq(0))
        for weight, node in parts[1:]:
            total = self.make("sub" if weight < 0 else "add", total, self._multiple(abs(weight), node))
        return total

    def of(self, expr: Expr) -> Term:
        """The expression, bracketed as it is written. Each sum of several terms is a group."""
        for node in nodes([expr], self._translated):
            if node in self._translated:
                continue
            if node.kind == "variable":
                term = self.variable(node.name)
            elif node.kind == "product":
                term = self._multiple(fmpq(1), node)
            else:
                term = self._sum(list(zip(node.numbers, node.children)))
            is_proper_sum = node.kind == "sum" and len(node.children) > 1
            self._translated[node] = self.group(term) if is_proper_sum else term
        return self._translated[expr]

    def replaced(self, root: Term, images: Mapping[Term, Term], held: Collection[int] = ()) -> Term:
        """The term with the images put in for variables and held groups, and nothing tidied."""
        new: dict[Term, Term] = {}
        for term in subterms([root], held):
            if term in images:
                new[term] = images[term]
            else:
                new[term] = self.make(term.operator, *(new[t] for t in term.operands), number=term.number)
        return new[root]

    def text(self, term: Term) -> str:
        """The term as an argument in Lean. The groups that it mentions are noted for `definitions`."""
        if term.operator == "group":
            self._mentioned.add(term)
            return f"t{term.serial}"
        number = [] if term.operator in ("neg", "add", "sub", "mul") else [numeral(term.number)]
        return f"({' '.join([term.operator, *map(self.text, term.operands), *number])})"

    def listed(self, terms: Iterable[Term]) -> str:
        return f"[{', '.join(map(self.text, terms))}]"

    def definitions(self) -> list[str]:
        groups = (term for term in subterms(self._mentioned) if term.operator == "group")
        return [
            f"noncomputable def t{group.serial} : Term := {self.text(group.operands[0])}" for group in groups
        ]
