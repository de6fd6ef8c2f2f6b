"""Multiples of the equalities, summed over some of their indices. They are found by reopening sums."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial, collected, monomial
from sosproofs.kernel.indexed.terms import Index, range_of
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.monomials import (
    Indices,
    alike,
    product_of,
    rank,
    remembered,
    summed_over,
    when_distinct,
)
from sosproofs.search.all_sizes.problem import Hypothesis, Problem

MAX_MULTIPLES = 20_000


class Multiple(NamedTuple):
    """The sum over `opened` of `multiplier` times the equality `at` these indices."""

    equality: Hypothesis
    at: Indices
    opened: Indices
    multiplier: Monomial


@remembered
def _summands(atom: Atom, index: Index) -> list[Monomial]:
    """The monomials whose sum over the index is the atom."""
    if atom.kind == "size":
        return [()] if atom.name == range_of(index) else []
    found = []
    for opened in alike(index, atom.bound):
        others = {bound: f"@{bound}" for bound in atom.bound if bound != opened}
        found.append(summed_over(product_of(atom.factors, others | {opened: index}), others.values()))
    return list(dict.fromkeys(found))


class Ideal:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._instances: dict[tuple[Hypothesis, Indices], tuple[Polynomial, Monomial | None]] = {}
        self._multiples: dict[Monomial, list[tuple[Multiple, Polynomial]]] = {}

    def _instance(self, equality: Hypothesis, at: Indices) -> tuple[Polynomial, Monomial | None]:
        """The equality at these indices, and its leading monomial."""
        if (equality, at) not in self._instances:
            instance = equality.at(at, self.problem.case)
            self._instances[equality, at] = instance, max(when_distinct(instance), key=rank, default=None)
        return self._instances[equality, at]

    def _openings(
        self, term: Monomial, wanted: Indices, known: Indices
    ) -> Iterator[tuple[Monomial, Indices, Indices]]:
        """Each summand, choice of indices like the `wanted`, and the new ones whose sum gives the term."""
        if not wanted:
            yield term, (), ()
            return
        choices = [(term, index, tuple[Index, ...]()) for index in alike(wanted[0], known)]
        (new,) = self.problem.notation.fresh([range_of(wanted[0])], known)
        for atom, _ in term:
            choices += [(monomial([*term, (atom, -1), *part]), new, (new,)) for part in _summands(atom, new)]
        for summand, index, opened in choices:
            for inner, at, more in self._openings(summand, wanted[1:], known + opened):
                yield inner, (index, *at), opened + more

    def _through(self, term: Monomial, known: Indices) -> Iterator[tuple[Multiple, Polynomial]]:
        """The multiples in which an equality's leading monomial becomes this term."""
        for equality in self.problem.equalities:
            for summand, at, opened in self._openings(term, equality.assumed.indices, known):
                (instance, lead), powers = self._instance(equality, at), dict(summand)
                if lead is not None and all(powers.get(atom, 0) >= power for atom, power in lead):
                    rest = monomial([*summand, *((atom, -power) for atom, power in lead)])
                    parts = ((summed_over(monomial(rest + own), opened), x) for own, x in instance.items())
                    yield Multiple(equality, at, opened, rest), when_distinct(collected(parts))

    def eliminates(self, term: Monomial, known: Indices) -> bool:
        return any(f and max(f, key=rank) == term for _, f in self._through(term, known))

    def multiples(self, terms: Iterable[Monomial], deadline: Deadline) -> dict[Multiple, Polynomial]:
        """Those that rewrite these monomials, and whatever they are rewritten to."""
        found: dict[Multiple, Polynomial] = {}
        # Two equalities with one leading monomial have a difference that the terms alone would not lead to.
        closed = [self._instance(e, ())[1] for e in self.problem.equalities if not e.assumed.indices]
        pending = [*terms, *filter(None, closed)] if self.problem.equalities else []
        seen = set(pending)
        while pending:
            deadline.check()
            if (term := pending.pop()) not in self._multiples:
                self._multiples[term] = list(self._through(term, self.problem.fixed))
            for multiple, polynomial in self._multiples[term]:
                found[multiple] = polynomial
                pending += [other for other in polynomial if other not in seen]
                seen.update(polynomial)
            if len(found) > MAX_MULTIPLES:
                raise TooLarge(f"the equalities have more than the limit of {MAX_MULTIPLES:,} multiples")
        return found
