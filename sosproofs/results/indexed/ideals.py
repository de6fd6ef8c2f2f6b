"""Multiples of equalities, each summed over some of its indices.

A monomial's sums are reopened, one for each index of an equality. Wherever a monomial of that equality then
divides the summand, the quotient is a multiplier worth trying.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from flint import fmpq

from sosproofs.exact.matrices import weights_for
from sosproofs.kernel.indexed import rules
from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial, collected, monomial, normal, renamed
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.terms import Index, range_of
from sosproofs.kernel.rules import Fact
from sosproofs.results.indexed.monomials import (
    Indices,
    alike,
    degree,
    free,
    product_of,
    remembered,
    summed_over,
    when_distinct,
)
from sosproofs.results.indexed.notation import Notation
from sosproofs.results.steps.ideals import MAX_MULTIPLES

# The multiples' degree may pass that of the polynomial and the equalities by this much.
MAX_EXCESS_DEGREE = 2

# Each free index, with the first one that equals it.
Case = Mapping[Index, Index]


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """`polynomial` is what is `assumed`, times the powers of sizes in `scale`."""

    assumed: Universal
    polynomial: Polynomial
    scale: Monomial = ()

    @cached_property
    def compares_indices(self) -> bool:
        return when_distinct(self.polynomial) != self.polynomial

    def at(self, places: Sequence[Index], case: Case) -> Polynomial:
        return renamed(self.polynomial, {**case, **dict(zip(self.assumed.indices, places))})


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
    """The multiples of these equalities, in one case of which free indices are equal."""

    def __init__(self, equalities: Sequence[Hypothesis], notation: Notation, case: Case) -> None:
        self.equalities, self.notation, self.case = equalities, notation, case
        self._instances: dict[tuple[Hypothesis, Indices], tuple[Polynomial, list[Monomial]]] = {}

    def pivots(self, instance: Polynomial) -> list[Monomial]:
        """The monomials of an equality that a multiple may turn into a given term."""
        terms = list(when_distinct(instance))
        return [term for term in terms if degree(term)] or terms

    def divides(self, pivot: Monomial, powers: Mapping[Atom, int]) -> bool:
        return all(atom.kind == "size" or powers.get(atom, 0) >= power for atom, power in pivot)

    def instance(self, equality: Hypothesis, at: Indices) -> tuple[Polynomial, list[Monomial]]:
        """The equality at these indices, and its pivots."""
        if (equality, at) not in self._instances:
            instance = equality.at(at, self.case)
            self._instances[equality, at] = instance, self.pivots(instance)
        return self._instances[equality, at]

    def _openings(
        self, term: Monomial, wanted: Indices, known: Indices
    ) -> Iterator[tuple[Monomial, Indices, Indices]]:
        """Each summand, choice of indices like the `wanted`, and the new ones whose sum gives the term."""
        if not wanted:
            yield term, (), ()
            return
        choices = [(term, index, tuple[Index, ...]()) for index in alike(wanted[0], known)]
        (new,) = self.notation.fresh([range_of(wanted[0])], known)
        for atom, _ in term:
            choices += [(monomial([*term, (atom, -1), *part]), new, (new,)) for part in _summands(atom, new)]
        for summand, index, opened in choices:
            for inner, at, more in self._openings(summand, wanted[1:], known + opened):
                yield inner, (index, *at), opened + more

    def through(self, term: Monomial, known: Indices) -> Iterator[tuple[Multiple, Polynomial]]:
        """The multiples in which a pivot becomes this term, whose free indices must be among the `known`."""
        for equality in self.equalities:
            for summand, at, opened in self._openings(term, equality.assumed.indices, known):
                (instance, pivots), powers = self.instance(equality, at), dict(summand)
                for pivot in (pivot for pivot in pivots if self.divides(pivot, powers)):
                    rest = monomial([*summand, *((atom, -power) for atom, power in pivot)])
                    parts = ((summed_over(monomial(rest + own), opened), x) for own, x in instance.items())
                    yield Multiple(equality, at, opened, rest), collected(parts)

    def facts(self, weighted: Iterable[tuple[Multiple, fmpq]], sizes: Monomial = ()) -> list[Fact]:
        """One step for all the multiples that differ only in their multipliers, times these sizes."""
        multipliers: dict[tuple[Hypothesis, Indices, Indices], Polynomial] = defaultdict(dict)
        for (equality, at, opened, shift), weight in weighted:
            multipliers[equality, at, opened][monomial(shift + equality.scale + sizes)] = weight
        found = []
        for (equality, at, opened), multiplier in multipliers.items():
            written, assumed = self.notation.polynomial(multiplier, at), equality.assumed
            fact = rules.equality(assumed.polynomial, written, assumed.indices, at)
            found.append(rules.sum_over(fact, opened) if opened else fact)
        return found


def _generations(target: Polynomial, ideal: Ideal, limit: int) -> Iterator[dict[Multiple, Polynomial]]:
    """The multiples up to this degree that share a monomial with the target, then those that share one
    with these, and so on. Powers of a size can go on for ever, so the degree bounds the rounds too."""
    fixed = (equality.assumed.fixed for equality in ideal.equalities)
    known = tuple(sorted(set[Index]().union(*fixed, *map(free, target))))
    found: dict[frozenset[object], tuple[Multiple, Polynomial]] = {}
    seen, pending = set(target), list(target)
    for _ in range(limit + 1):
        terms, pending = pending, []
        for multiple, polynomial in (pair for term in terms for pair in ideal.through(term, known)):
            if len(found) == MAX_MULTIPLES:
                break
            if degree(multiple.multiplier) + multiple.equality.assumed.polynomial.degree <= limit:
                found.setdefault(frozenset(polynomial.items()), (multiple, polynomial))
                pending += [term for term in polynomial if term not in seen]
                seen.update(polynomial)
        yield dict(found.values())
        if not pending:
            return


def multiples(target: Polynomial, equalities: Sequence[Universal], notation: Notation) -> list[Fact] | None:
    """Facts from the equalities whose polynomials add up to the target, or None if none are found."""
    if not target or not equalities:
        return None if target else []
    ideal = Ideal([Hypothesis(each, normal(each.polynomial)) for each in equalities], notation, {})
    least = max(*map(degree, target), *(each.polynomial.degree for each in equalities))
    for limit in range(least, least + MAX_EXCESS_DEGREE + 1):
        for found in _generations(target, ideal, limit):
            if (weights := weights_for(target, list(found.values()))) is not None:
                listed = list(found)
                return ideal.facts((listed[place], weight) for place, weight in weights.items())
    return None
