"""The equalities as rules that rewrite their leading monomials, where the free indices are distinct."""

from collections.abc import Iterable, Iterator, Mapping

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial
from sosproofs.results.indexed.ideals import Ideal, Multiple
from sosproofs.results.indexed.monomials import Indices, rank, when_distinct
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.problem import Problem

MAX_MULTIPLES = 20_000


class Elimination(Ideal):
    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.equalities, problem.notation, problem.case)
        self.fixed = problem.fixed
        self._multiples: dict[Monomial, list[tuple[Multiple, Polynomial]]] = {}

    def pivots(self, instance: Polynomial) -> list[Monomial]:
        return sorted(when_distinct(instance), key=rank)[-1:]

    def divides(self, pivot: Monomial, powers: Mapping[Atom, int]) -> bool:
        """Sizes do not divide here, so that rewriting ends."""
        return all(powers.get(atom, 0) >= power for atom, power in pivot)

    def through(self, term: Monomial, known: Indices) -> Iterator[tuple[Multiple, Polynomial]]:
        return ((multiple, when_distinct(f)) for multiple, f in super().through(term, known))

    def eliminates(self, term: Monomial, known: Indices) -> bool:
        return any(f and max(f, key=rank) == term for _, f in self.through(term, known))

    def multiples(self, terms: Iterable[Monomial], deadline: Deadline) -> dict[Multiple, Polynomial]:
        """Those that rewrite these monomials, and whatever they are rewritten to."""
        found: dict[Multiple, Polynomial] = {}
        # Two equalities with one leading monomial have a difference that the terms alone would not lead to.
        closed = [lead for e in self.equalities if not e.assumed.indices for lead in self.instance(e, ())[1]]
        pending = [*terms, *filter(None, closed)] if self.equalities else []
        seen = set(pending)
        while pending:
            deadline.check()
            if (term := pending.pop()) not in self._multiples:
                self._multiples[term] = list(self.through(term, self.fixed))
            for multiple, polynomial in self._multiples[term]:
                found[multiple] = polynomial
                pending += [other for other in polynomial if other not in seen]
                seen.update(polynomial)
            if len(found) > MAX_MULTIPLES:
                raise TooLarge(f"the equalities have more than the limit of {MAX_MULTIPLES:,} multiples")
        return found
