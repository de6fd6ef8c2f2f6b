"""Letters for a proof's own indices, and the way back from normal forms to terms."""

from collections.abc import Collection, Iterable, Iterator
from itertools import count

from sosproofs.kernel.expression import Expr, combination, power_product
from sosproofs.kernel.indexed import terms
from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial, normal
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import Index, range_of
from sosproofs.results.indexed.monomials import Indices, free, product_of

LETTERS = "ijklpqrst"


class Notation:
    """A proof uses the statement's own letters and abbreviations where it can."""

    def __init__(self, statement: IndexedStatement) -> None:
        self._indices = {
            size: [i for i in statement.indices if range_of(i) == size and i not in statement.free]
            for size in statement.sizes
        }
        abbreviations = statement.abbreviations
        taken = {*statement.shapes, *statement.sizes, *statement.ranges, *(a.name for a in abbreviations)}
        spellings = (f"{letter}{number or ''}" for number in count() for letter in LETTERS)
        self._unused = (letter for letter in spellings if letter not in taken)
        self._abbreviations = {
            term: abbreviation
            for abbreviation in abbreviations
            if not abbreviation.numbers and list((form := normal(abbreviation)).values()) == [1]
            for term in form
        }

    def _indices_of(self, size: str) -> Iterator[Index]:
        own = self._indices.setdefault(size, [])
        for place in count():
            if place == len(own):
                own.append(f"{next(self._unused)}:{size}")
            yield own[place]

    def fresh(self, sizes: Iterable[str], taken: Collection[Index] = ()) -> Indices:
        """A new index for each of these ranges."""
        chosen: list[Index] = []
        for size in sizes:
            chosen.append(next(i for i in self._indices_of(size) if i not in taken and i not in chosen))
        return tuple(chosen)

    def _atom(self, atom: Atom, taken: Collection[Index]) -> Expr:
        if atom.kind == "entry":
            return terms.entry(atom.name, atom.indices)
        if atom.kind == "size":
            return terms.size(atom.name)
        if atom.kind == "bracket":
            return terms.bracket(atom.indices[0], "==", atom.indices[1])
        if ((atom, 1),) in self._abbreviations:
            return self._abbreviations[((atom, 1),)]
        bound = self.fresh(map(range_of, atom.bound), taken)
        return terms.over(bound, self.monomial(product_of(atom.factors, dict(zip(atom.bound, bound)))))

    def monomial(self, term: Monomial, taken: Collection[Index] = ()) -> Expr:
        """No sum in it binds one of the `taken` indices."""
        avoided = free(term).union(taken)
        return power_product(
            (self._atom(atom, avoided), power) if power > 0 else (terms.reciprocal(atom.name), -power)
            for atom, power in term
        )

    def polynomial(self, polynomial: Polynomial, taken: Collection[Index] = ()) -> Expr:
        return combination((value, self.monomial(term, taken)) for term, value in polynomial.items())
