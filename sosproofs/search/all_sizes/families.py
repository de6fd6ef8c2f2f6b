"""The terms that a certificate may have at one level.

Each is a sum, over distinct values of some labels, of nonnegative factors times a square. The square is
of a polynomial in sums and in entries at the labels.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, permutations, product
from typing import NamedTuple

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial, entry_atom, times
from sosproofs.kernel.indexed.terms import range_of
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.evident import evident
from sosproofs.search.all_sizes.ideal import Ideal
from sosproofs.search.all_sizes.monomials import (
    Indices,
    Renaming,
    alike,
    degree,
    order,
    renamed,
    summed_over,
    when_distinct,
)
from sosproofs.search.all_sizes.problem import Problem, size_less
from sosproofs.search.all_sizes.symmetry import Counts, Symmetry

MAX_MONOMIALS = 10_000
MAX_PRODUCTS = 1_500
# In a basis, a sum over the entries of matrices links at most this many indices.
MAX_LINKED = 3


class Level(NamedTuple):
    """Bounds on a term: its labels and factors, and its summed indices, degree and degree in each array."""

    labels: int
    factors: int
    order: int
    degree: int
    counts: Counts


class Factor(NamedTuple):
    """Something nonnegative, which `place` finds among the problem's own.

    Its `kind` is "given" for an inequality `at` some indices, "sum" for a sum that is evidently
    nonnegative, or "rest" for the number of indices in a range that differ from all the known ones.
    """

    kind: str
    place: int
    at: Indices = ()


class _Product(NamedTuple):
    factors: tuple[Factor, ...]
    degree: int
    order: int
    counts: Counts
    grade: Counts


@dataclass(frozen=True)
class Family:
    """One Gram matrix. The `swap` of two labels, if there is one, keeps the factors and the basis."""

    labels: Indices
    factors: tuple[Factor, ...]
    basis: tuple[Monomial, ...]
    swap: Renaming | None = None


def _added(first: Counts, second: Counts) -> Counts:
    return tuple([a + b for a, b in zip(first, second)])


def _is_within(counts: Counts, bounds: Counts, times: int = 1) -> bool:
    return all(times * count <= bound for count, bound in zip(counts, bounds))


def _moved(factors: tuple[Factor, ...], renaming: Renaming) -> tuple[Factor, ...]:
    places = dict(renaming)
    return tuple(sorted([Factor(f.kind, f.place, tuple([places.get(i, i) for i in f.at])) for f in factors]))


class Families:
    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self.problem, self.deadline = problem, deadline
        self.symmetry, self.ideal = Symmetry(problem), Ideal(problem)
        self.sizes = problem.statement.sizes
        sums = {atom for g in problem.polynomials for term in g for atom, _ in term if atom.bound}
        self.sums = [
            (atom, fact)
            for atom in sorted(sums)
            if not atom.indices
            and (fact := evident(problem.notation.monomial(((atom, 1),)), problem.given, problem.notation))
        ]
        self.factor, self.multiplier = cache(self._factor), cache(self._multiplier)
        self._atoms, self._bases = cache(self._listed_atoms), cache(self._listed_bases)
        self._products, self._is_standard = cache(self._listed_products), cache(self._survives)
        self._over = cache(self._families_over)

    def _factor(self, factor: Factor, labels: Indices) -> Polynomial:
        problem = self.problem
        if factor.kind == "given":
            return when_distinct(problem.inequalities[factor.place].at(factor.at, problem.case))
        if factor.kind == "sum":
            return {((self.sums[factor.place][0], 1),): fmpq(1)}
        size = self.sizes[factor.place]
        return size_less(size, max(1, sum(range_of(index) == size for index in problem.fixed + labels)))

    def _multiplier(self, factors: tuple[Factor, ...], labels: Indices) -> Polynomial:
        if not factors:
            return {(): fmpq(1)}
        return times(self.multiplier(factors[:-1], labels), self.factor(factors[-1], labels))

    def _entries(self, indices: Indices) -> list[Atom]:
        return [
            entry_atom(name, at)
            for name, shape in sorted(self.problem.statement.shapes.items())
            for at in product(*([i for i in indices if range_of(i) == size] for size in shape))
        ]

    def _products_of(self, atoms: list[Atom], level: Level) -> list[Monomial]:
        """The monomials in these atoms whose squares are within the level."""
        counts_of = self.symmetry.counts
        found: list[tuple[Monomial, int, int, Counts]] = [((), 0, 0, counts_of(()))]
        for atom in sorted(atoms):
            self.deadline.check()
            own = ((atom, 1),)
            own_degree, own_order, own_counts = degree(own), order(own), counts_of(own)
            for term, total, summed, counts in found[:]:
                for power in range(1, level.degree + level.order + 1):
                    total, summed = total + own_degree, summed + own_order
                    if 2 * total > level.degree or 2 * summed > level.order:
                        break
                    if not _is_within(counts := _added(counts, own_counts), level.counts, 2):
                        break
                    found.append(((*term, (atom, power)), total, summed, counts))
            if len(found) > MAX_MONOMIALS:
                raise TooLarge(f"a basis passes the limit of {MAX_MONOMIALS:,} monomials")
        return [term for term, *_ in found]

    def _listed_atoms(self, known: Indices, ranges: tuple[str, ...], level: Level) -> list[Atom]:
        """The connected sums with one bound index for each of these ranges."""
        bound = self.problem.notation.fresh(ranges, known)
        entries = [atom for atom in self._entries(known + bound) if not set(bound).isdisjoint(atom.indices)]
        sums = dict.fromkeys(summed_over(term, bound) for term in self._products_of(entries, level))
        atoms = [term[0][0] for term in sums if len(term) == 1 and term[0][1] == 1]
        return [
            atom for atom in atoms if self.symmetry.keeps(atom) and self._is_standard(((atom, 1),), known)
        ]

    def _survives(self, term: Monomial, known: Indices) -> bool:
        return not self.ideal.eliminates(term, known)

    def _listed_bases(self, known: Indices, level: Level) -> dict[Counts, list[list[Monomial]]]:
        """By the grade of their squares, the monomials in classes that change sign together."""
        symmetry, atoms = self.symmetry, self._entries(known)
        has_matrix = any(len(shape) > 1 for shape in self.problem.statement.shapes.values())
        for linked in range(1, 1 + min(level.order // 2, MAX_LINKED if has_matrix else 1)):
            for ranges in combinations_with_replacement(self.sizes, linked):
                atoms += self._atoms(known, ranges, level._replace(order=0))
        classes: dict[Counts, dict[Counts, list[Monomial]]] = defaultdict(lambda: defaultdict(list))
        for term in self._products_of(atoms, level):
            counts = symmetry.counts(term)
            classes[symmetry.grade(_added(counts, counts))][symmetry.signs(term, known)].append(term)
        return {grade: list(own.values()) for grade, own in classes.items()}

    def _listed_products(self, labels: Indices, level: Level) -> list[_Product]:
        """The products of different factors, one of each set that differ only by the labels' order."""
        symmetry = self.symmetry
        if not level.factors:
            return [_Product((), 0, 0, symmetry.counts(()), symmetry.grade(symmetry.counts(())))]
        known = self.problem.fixed + labels
        factors = [Factor("sum", place) for place in range(len(self.sums))]
        factors += [Factor("rest", place) for place in range(len(self.sizes))]
        for place, hypothesis in enumerate(self.problem.inequalities):
            choices = product(*(alike(index, known) for index in hypothesis.assumed.indices))
            factors += [Factor("given", place, at) for at in choices]
        distinct = {frozenset(g.items()): f for f in reversed(factors) if (g := self.factor(f, labels))}
        shorter = self._products(labels, level._replace(factors=level.factors - 1))
        renamings, found = _permutations(labels), dict[tuple[Factor, ...], _Product]()
        for factor in distinct.values():
            self.deadline.check()
            g = self.factor(factor, labels)
            own_degree, own_order = max(map(degree, g)), max(map(order, g))
            own_counts, own_grade = symmetry.greatest_counts([g]), symmetry.grade(symmetry.counts(min(g)))
            for old in shorter:
                if len(old.factors) < level.factors - 1 or factor in old.factors:
                    continue
                total, summed = old.degree + own_degree, old.order + own_order
                counts = _added(old.counts, own_counts)
                if total <= level.degree and summed <= level.order and _is_within(counts, level.counts):
                    key = min(_moved((*old.factors, factor), renaming) for renaming in renamings)
                    found[key] = _Product(key, total, summed, counts, _added(old.grade, own_grade))
            if len(shorter) + len(found) > MAX_PRODUCTS:
                raise TooLarge(f"the hypotheses have more than the limit of {MAX_PRODUCTS:,} products")
        return shorter + [found[key] for key in sorted(found)]

    def _families_over(self, labels: Indices, level: Level) -> list[Family]:
        symmetry, known, families = self.symmetry, self.problem.fixed + labels, []
        bases = self._bases(known, level._replace(factors=0))
        for own in self._products(labels, level):
            self.deadline.check()
            room = tuple([bound - count for bound, count in zip(level.counts, own.counts)])
            renamings = [r for r in _permutations(labels) if _moved(own.factors, r) == own.factors]
            seen: set[frozenset[Monomial]] = set()
            for members in bases.get(tuple([a - b for a, b in zip(symmetry.target, own.grade)]), ()):
                basis = tuple(
                    term
                    for term in members
                    if 2 * degree(term) + own.degree <= level.degree
                    and 2 * order(term) + own.order <= level.order
                    and _is_within(symmetry.counts(term), room, 2)
                    and self._is_standard(term, known)
                )
                if basis and frozenset(basis) not in seen:
                    images = {r: frozenset([renamed(term, r) for term in basis]) for r in renamings}
                    seen.update(images.values())
                    swaps = (r for r, image in images.items() if len(r) == 2 and image == images[()])
                    families.append(Family(labels, own.factors, basis, next(swaps, None)))
        return families

    def _labels(self, level: Level) -> Iterator[Indices]:
        for count in range(1 + min(level.labels, level.order)):
            for ranges in combinations_with_replacement(self.sizes, count):
                yield self.problem.notation.fresh(ranges)

    def at(self, level: Level) -> list[Family]:
        return [
            family
            for labels in self._labels(level)
            for family in self._over(labels, level._replace(labels=0, order=level.order - len(labels)))
        ]

    def denominators(self, level: Level) -> list[Family]:
        """Products of factors such as n − 1, which may be added to the 1 that multiplies the goal."""
        problem, factors = self.problem, []
        for place, size in enumerate(self.sizes):
            bounds = [
                Factor("given", own)
                for own, hypothesis in enumerate(problem.inequalities)
                if (g := hypothesis.polynomial).keys() == size_less(size, 1).keys()
                and g[()] < 0
                and not hypothesis.assumed.indices
            ]
            factors.append(bounds[0] if bounds else Factor("rest", place))
        return [
            Family((), chosen, ((),))
            for count in range(1 + level.order - max(map(order, problem.f)))
            for chosen in combinations_with_replacement(factors, count)
        ]


@cache
def _permutations(labels: Indices) -> list[Renaming]:
    return [
        tuple([(old, new) for old, new in zip(labels, images) if old != new])
        for images in permutations(labels)
        if all(range_of(old) == range_of(new) for old, new in zip(labels, images))
    ]
