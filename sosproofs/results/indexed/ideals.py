"""A normal form as a sum of multiples of equalities, each of which may be summed over indices.

A monomial is opened into a product of entries under one long sum. Wherever a monomial of an equality stands
among those entries, the others are a multiplier worth trying, and linear algebra weighs all that are found.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, count
from math import prod
from typing import NamedTuple

from flint import fmpq

from sosproofs.exact.matrices import weights_for
from sosproofs.kernel.expression import ONE, Expr, combination
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.normal import Monomial, Polynomial, normal
from sosproofs.kernel.indexed.statement import Given
from sosproofs.kernel.indexed.terms import Index, range_of
from sosproofs.kernel.rules import Fact
from sosproofs.results.steps.ideals import MAX_MULTIPLES
from sosproofs.syntax.indexed.scope import Scope

# The multiples' degree may pass that of the polynomial and the equalities by this much.
MAX_EXCESS_DEGREE = 2

Entry = tuple[str, tuple[Index, ...]]
Places = dict[Index, Index]


class _Opened(NamedTuple):
    """The sizes and brackets, times the sum over `bound` of the product of the entries."""

    sizes: Counter[str]
    brackets: list[tuple[Index, ...]]
    entries: Counter[Entry]
    bound: list[Index]


def _unused(size: str, taken: Collection[Index], scope: Scope) -> Index:
    """An index of this range, with one of the user's letters for it while they last."""
    letters = [letter for letter, own in scope.ranges.items() if own == size] or ["i"]
    indices = (f"{letter}:{size}" for letter in chain(letters, (f"{letters[0][0]}{n}" for n in count(1))))
    return next(index for index in indices if index not in taken)


def _opened(term: Monomial, reserved: Collection[Index], scope: Scope) -> _Opened:
    result = _Opened(Counter(), [], Counter(), [])
    taken = {*reserved, *(index for atom, _ in term for index in atom.indices)}
    for atom, power in term:
        if atom.kind == "size":
            result.sizes[atom.name] = power
        elif atom.kind == "bracket":
            result.brackets.append(atom.indices)
        elif atom.kind == "entry":
            result.entries[atom.name, atom.indices] = power
        for _ in range(power if atom.kind == "sum" else 0):
            places = {}
            for index in atom.bound:
                places[index] = _unused(range_of(index), taken, scope)
                taken.add(places[index])
            result.bound.extend(places.values())
            for name, indices, exponent in atom.factors:
                result.entries[name, tuple(places.get(index, index) for index in indices)] += exponent
    return result


def _closed(opened: _Opened) -> Expr:
    """The term, with each sum round only the entries that need it."""
    parts = [terms.entry(*entry) ** power for entry, power in opened.entries.items()]
    for index in opened.bound:
        inside = [part for part in parts if index in terms.free(part)]
        parts = [
            *(part for part in parts if part not in inside),
            terms.over([index], prod(inside, start=ONE)),
        ]
    sizes = [(terms.size if k > 0 else terms.reciprocal)(name) ** abs(k) for name, k in opened.sizes.items()]
    return prod([*sizes, *(terms.bracket(i, "==", j) for i, j in opened.brackets), *parts], start=ONE)


def _placings(
    wanted: Sequence[tuple[Entry, int]], entries: Counter[Entry], places: Places
) -> Iterator[tuple[Places, Counter[Entry]]]:
    """Each way to find the wanted entries among these: where their indices go, and what is left."""
    if not wanted:
        yield places, entries
        return
    ((name, indices), power), *later = wanted
    for (other, at), available in entries.items():
        if other == name and available >= power and [*map(range_of, at)] == [*map(range_of, indices)]:
            extended = dict(places)
            if all(extended.setdefault(index, place) == place for index, place in zip(indices, at)):
                yield from _placings(later, entries - Counter({(other, at): power}), extended)


class _Multiple(NamedTuple):
    """The sum over `summed` of the multiplier times the equality `at` these indices."""

    equality: Given
    multiplier: Expr
    at: tuple[Index, ...]
    summed: tuple[Index, ...]

    def fact(self) -> Fact:
        polynomial, indices = self.equality.relation.polynomial, self.equality.indices
        step = rules.equality(polynomial, self.multiplier, indices, self.at)
        return rules.sum_over(step, self.summed) if self.summed else step


def _containing(term: _Opened, equality: Given, part: _Opened) -> Iterator[_Multiple]:
    """The multiples in which this part of the equality becomes the term."""
    fixed = {index: index for index in equality.assumed.fixed}
    for places, rest in _placings(list(part.entries.items()), term.entries, fixed):
        if not places.keys() >= set(equality.indices):
            return
        at = tuple(places[index] for index in equality.indices)
        inner = {places[index] for index in part.bound}
        # What the equality sums over must be summed in the term too, and stand nowhere else in it.
        if len(inner & set(term.bound) - {*at, *(i for _, left in rest for i in left)}) == len(part.bound):
            sizes = term.sizes.copy()
            sizes.subtract(part.sizes)
            bound = [index for index in term.bound if index not in inner and index not in at]
            multiplier = _closed(_Opened(sizes, term.brackets, rest, bound))
            yield _Multiple(equality, multiplier, at, tuple(index for index in term.bound if index in at))


def _degree(polynomial: Polynomial) -> int:
    return max((_opened(term, (), Scope()).entries.total() for term in polynomial), default=0)


def _generations(
    target: Polynomial, equalities: Sequence[Given], scope: Scope, degree: int
) -> Iterator[list[tuple[Polynomial, _Multiple]]]:
    """The multiples up to this degree that share a monomial with the target, then those that share one
    with these, and so on. Powers of a size can go on for ever, so the degree bounds the rounds too."""
    fixed = {index for equality in equalities for index in equality.assumed.fixed}
    parts = [
        (equality, part)
        for equality in equalities
        for term in normal(equality.relation.polynomial)
        if not (part := _opened(term, {*fixed, *equality.indices}, scope)).brackets
        and (part.entries or not equality.relation.polynomial.degree)
    ]
    found: dict[frozenset[object], tuple[Polynomial, _Multiple]] = {}
    seen, pending = set(target), list(target)
    for _ in range(degree + 1):
        opened, pending = [_opened(term, fixed, scope) for term in pending], []
        for multiple in (m for term in opened for part in parts for m in _containing(term, *part)):
            if len(found) == MAX_MULTIPLES:
                break
            if (fact := multiple.fact()).degree <= degree:
                polynomial = normal(fact.polynomial)
                found.setdefault(frozenset(polynomial.items()), (polynomial, multiple))
                pending += [term for term in polynomial if term not in seen]
                seen.update(polynomial)
        yield list(found.values())
        if not pending:
            return


def _gathered(weighted: Sequence[tuple[fmpq, _Multiple]]) -> list[Fact]:
    """One step for all the multiples that differ only in their multipliers."""
    groups: dict[_Multiple, list[tuple[fmpq, Expr]]] = {}
    for weight, multiple in weighted:
        groups.setdefault(multiple._replace(multiplier=ONE), []).append((weight, multiple.multiplier))
    return [shared._replace(multiplier=combination(parts)).fact() for shared, parts in groups.items()]


def multiples(target: Polynomial, equalities: Sequence[Given], scope: Scope) -> list[Fact] | None:
    """Facts from the equalities whose polynomials add up to the target, or None if none are found."""
    if not target or not equalities:
        return None if target else []
    least = max(_degree(target), *(equality.relation.polynomial.degree for equality in equalities))
    for degree in range(least, least + MAX_EXCESS_DEGREE + 1):
        for found in _generations(target, equalities, scope, degree):
            if (weights := weights_for(target, [polynomial for polynomial, _ in found])) is not None:
                return _gathered([(weight, found[place][1]) for place, weight in weights.items()])
    return None
