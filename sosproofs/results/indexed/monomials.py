"""What is asked of the normal form's monomials, again and again."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from flint import fmpq

from sosproofs.kernel.indexed import normal
from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial, entry_atom, monomial
from sosproofs.kernel.indexed.numbering import Factor
from sosproofs.kernel.indexed.terms import Index, range_of

Indices = tuple[Index, ...]
Renaming = tuple[tuple[Index, Index], ...]

remembered = lru_cache(maxsize=50_000)
summed = remembered(normal.summed_monomial)


def factors_of(atom: Atom) -> tuple[Factor, ...]:
    return ((atom.name, atom.indices, 1),) if atom.kind == "entry" else atom.factors


@remembered
def degree(term: Monomial) -> int:
    return sum([power * times for atom, power in term for _, _, times in factors_of(atom)])


@remembered
def order(term: Monomial) -> int:
    """The number of summed indices, where a size is the sum of 1."""
    return sum([power * (len(atom.bound) + (atom.kind == "size")) for atom, power in term])


def free(term: Monomial) -> set[Index]:
    return {index for atom, _ in term for index in atom.indices}


@remembered
def rank(term: Monomial) -> tuple[int, int, int, list[tuple[int, Atom, int]]]:
    """An equality eliminates its monomial of highest rank."""
    atoms = sorted([(degree(((atom, 1),)), atom, power) for atom, power in term], reverse=True)
    return degree(term), order(term), len(free(term)), atoms


@remembered
def renamed(term: Monomial, places: Renaming) -> Monomial:
    return normal.renamed_monomial(term, dict(places))


def summed_over(term: Monomial, indices: Iterable[Index]) -> Monomial:
    for index in indices:
        term = summed(term, index)
    return term


def product_of(factors: Iterable[Factor], places: Mapping[Index, Index]) -> Monomial:
    return monomial(
        (entry_atom(name, tuple([places.get(i, i) for i in indices])), power)
        for name, indices, power in factors
    )


def alike(index: Index, others: Iterable[Index]) -> list[Index]:
    """Those of the others that have this index's range."""
    return [other for other in others if range_of(other) == range_of(index)]


def when_distinct(polynomial: Polynomial) -> Polynomial:
    """The polynomial where no two of its free indices are equal."""
    return {term: x for term, x in polynomial.items() if not term or term[0][0].kind != "bracket"}


@remembered
def summed_distinct(term: Monomial, labels: Indices, fixed: Indices) -> Mapping[Monomial, int]:
    """The sum over labels that differ from each other and from the fixed indices, which are distinct."""
    if not labels:
        return {term: 1}
    rest, last = labels[:-1], labels[-1]
    total = dict(summed_distinct(summed(term, last), rest, fixed))
    for other in alike(last, fixed + rest):
        for part, count in summed_distinct(renamed(term, ((last, other),)), rest, fixed).items():
            total[part] = total.get(part, 0) - count
    return {part: count for part, count in total.items() if count}


def cleared(polynomial: Polynomial) -> tuple[Polynomial, Monomial]:
    """The polynomial times the least powers of the sizes that leave no division, and those powers."""
    powers: dict[Atom, int] = {}
    for term in polynomial:
        for atom, power in term:
            if power < 0:
                powers[atom] = max(powers.get(atom, 0), -power)
    scale = monomial(powers.items())
    return normal.times(polynomial, {scale: fmpq(1)}), scale
