"""The terms that a certificate may have at one level.

Each is a sum, over distinct values of some labels, of nonnegative factors times a square. The square is
of a polynomial in sums and in entries at the labels.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement, count, permutations, product
from operator import add, le
from typing import NamedTuple

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.indexed.normal import Atom, Monomial, Polynomial, entry_atom, times
from sosproofs.kernel.indexed.terms import range_of
from sosproofs.results.indexed.monomials import (
    Indices,
    Renaming,
    alike,
    degree,
    order,
    renamed,
    summed_over,
    when_distinct,
)
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.elimination import Elimination
from sosproofs.search.all_sizes.evident import evident
from sosproofs.search.all_sizes.problem import Problem, size_less
from sosproofs.search.all_sizes.symmetry import Counts, Symmetry

MAX_MONOMIALS = 10_000
MAX_PRODUCTS = 1_500
# In a basis, a sum over the entries of matrices links at most this many indices.
MAX_LINKED = 3
# Bringing a sum to its normal form costs as much as handling this many monomials.
CANONICAL_WORK = 20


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


Basis = tuple[Monomial, ...]


class _Size(NamedTuple):
    degree: int
    order: int
    counts: Counts


class _Member(NamedTuple):
    term: Monomial
    degree: int
    order: int
    counts: Counts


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
    basis: Basis
    swap: Renaming | None = None


def _added(first: Counts, second: Counts) -> Counts:
    return tuple(map(add, first, second))


def _is_within(counts: Counts, bounds: Counts) -> bool:
    return all(map(le, counts, bounds))


def _room(level: Level, own: _Product) -> _Size:
    """What the level leaves for a monomial whose square these factors multiply."""
    counts = tuple([(bound - used) // 2 for bound, used in zip(level.counts, own.counts)])
    return _Size((level.degree - own.degree) // 2, (level.order - own.order) // 2, counts)


def _links(term: Monomial, bound: Indices) -> bool:
    """Whether the sum of these entries over the bound indices is connected."""
    reached = {bound[0]}
    for _ in bound[1:]:
        reached.update(*[set(bound) & set(atom.indices) for atom, _ in term if reached & set(atom.indices)])
    return len(reached) == len(bound)


def _moved(factors: tuple[Factor, ...], renaming: Renaming) -> tuple[Factor, ...]:
    places = dict(renaming)
    return tuple(sorted([Factor(f.kind, f.place, tuple([places.get(i, i) for i in f.at])) for f in factors]))


class Families:
    """`work` counts the monomials and products that listing has handled."""

    def __init__(self, problem: Problem, deadline: Deadline) -> None:
        self.problem, self.deadline = problem, deadline
        self.symmetry, self.ideal = Symmetry(problem), Elimination(problem)
        self.sizes = problem.statement.sizes
        sums = {atom for g in problem.polynomials for term in g for atom, _ in term if atom.bound}
        self.sums = [
            (atom, fact)
            for atom in sorted(sums)
            if not atom.indices and (fact := evident(problem.notation.monomial(((atom, 1),)), problem.given))
        ]
        self.factor, self.multiplier = cache(self._factor), cache(self._multiplier)
        self._atoms, self._bases = cache(self._listed_atoms), cache(self._listed_bases)
        self._products, self._is_standard = cache(self._listed_products), cache(self._survives)
        self._over, self._classes = cache(self._families_over), cache(self._sign_classes)
        self.work = 0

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

    def _monomials(self, atoms: list[Atom], most: _Size) -> list[_Member]:
        """The monomials in these atoms that are within this size."""
        counts_of, found = self.symmetry.counts, 1
        by_order: list[list[_Member]] = [[] for _ in range(most.order + 1)]
        by_order[0].append(_Member((), 0, 0, counts_of(())))
        for atom in sorted(atoms):
            self.deadline.check()
            own = ((atom, 1),)
            own_degree, own_order, own_counts = degree(own), order(own), counts_of(own)
            starts = [member for members in by_order[: most.order + 1 - own_order] for member in members]
            self.work += len(starts)
            for term, total, summed, counts in starts:
                for power in count(1):
                    total, summed = total + own_degree, summed + own_order
                    if total > most.degree or summed > most.order:
                        break
                    if not _is_within(counts := _added(counts, own_counts), most.counts):
                        break
                    by_order[summed].append(_Member((*term, (atom, power)), total, summed, counts))
                    if (found := found + 1) > MAX_MONOMIALS:
                        raise TooLarge(f"a basis passes the limit of {MAX_MONOMIALS:,} monomials")
        return [member for members in by_order for member in members]

    def _listed_atoms(self, known: Indices, ranges: tuple[str, ...], most: _Size) -> list[Atom]:
        """The connected sums with one bound index for each of these ranges."""
        bound = self.problem.notation.fresh(ranges, known)
        entries = [atom for atom in self._entries(known + bound) if not set(bound).isdisjoint(atom.indices)]
        summands = [m.term for m in self._monomials(entries, most) if _links(m.term, bound)]
        self.work += CANONICAL_WORK * len(summands)
        sums = dict.fromkeys(summed_over(term, bound) for term in summands)
        return [own[0][0] for own in sums if self.symmetry.keeps(own[0][0]) and self._is_standard(own, known)]

    def _survives(self, term: Monomial, known: Indices) -> bool:
        self.work += CANONICAL_WORK * len(self.problem.equalities)
        return not self.ideal.eliminates(term, known)

    def _listed_bases(self, known: Indices, most: _Size) -> dict[Counts, list[_Member]]:
        """The monomials, by the grade of their squares."""
        atoms = self._entries(known)
        has_matrix = any(len(shape) > 1 for shape in self.problem.statement.shapes.values())
        for linked in range(1, 1 + min(most.order, MAX_LINKED if has_matrix else 1)):
            for ranges in combinations_with_replacement(self.sizes, linked):
                atoms += self._atoms(known, ranges, most._replace(order=0))
        graded: dict[Counts, list[_Member]] = defaultdict(list)
        for member in self._monomials(atoms, most):
            graded[self.symmetry.grade(_added(member.counts, member.counts))].append(member)
        return graded

    def _unmirrored(self, factors: list[Factor], labels: Indices) -> list[Factor]:
        """Without those that the equalities rewrite while they keep another order of the same indices.

        Of A[i,j] >= 0 and A[j,i] >= 0 for a symmetric matrix, one is left.
        """
        known = self.problem.fixed + labels
        kept = [f for f in factors if all(self._is_standard(term, known) for term in self.factor(f, labels))]
        covered = [sorted(factor.at) for factor in kept]
        return [factor for factor in factors if factor in kept or sorted(factor.at) not in covered]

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
            factors += self._unmirrored([Factor("given", place, at) for at in choices], labels)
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
                    self.work += len(renamings) * level.factors
            if len(shorter) + len(found) > MAX_PRODUCTS:
                raise TooLarge(f"the hypotheses have more than the limit of {MAX_PRODUCTS:,} products")
        return shorter + [found[key] for key in sorted(found)]

    def _sign_classes(self, known: Indices, most: _Size, grade: Counts, room: _Size) -> list[Basis]:
        """Of the monomials listed up to `most`, those with this grade and `room`, by how they change sign."""
        classes: dict[Counts, list[Monomial]] = defaultdict(list)
        for term, total, summed, counts in self._bases(known, most).get(grade, ()):
            self.work += 1
            is_small = total <= room.degree and summed <= room.order and _is_within(counts, room.counts)
            if is_small and self._is_standard(term, known):
                classes[self.symmetry.signs(term, known)].append(term)
        return list(map(tuple, classes.values()))

    def _families_over(self, labels: Indices, level: Level) -> list[Family]:
        known, families = self.problem.fixed + labels, []
        products = self._products(labels, level)
        most = _room(level, products[0])
        for own in products:
            self.deadline.check()
            grade = tuple([a - b for a, b in zip(self.symmetry.target, own.grade)])
            if not (bases := self._classes(known, most, grade, _room(level, own))):
                continue
            renamings = [r for r in _permutations(labels) if _moved(own.factors, r) == own.factors]
            seen: set[frozenset[Monomial]] = set()
            for basis in bases:
                if frozenset(basis) not in seen:
                    self.work += len(basis) * len(renamings)
                    images = {r: frozenset([renamed(term, r) for term in basis]) for r in renamings}
                    seen.update(images.values())
                    swaps = (r for r, image in images.items() if len(r) == 2 and image == images[()])
                    families.append(Family(labels, own.factors, basis, next(swaps, None)))
        return families

    def _labels(self, level: Level) -> Iterator[Indices]:
        for number in range(1 + min(level.labels, level.order)):
            for ranges in combinations_with_replacement(self.sizes, number):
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
            for number in range(1 + level.order - max(map(order, problem.f)))
            for chosen in combinations_with_replacement(factors, number)
        ]


@cache
def _permutations(labels: Indices) -> list[Renaming]:
    return [
        tuple([(old, new) for old, new in zip(labels, images) if old != new])
        for images in permutations(labels)
        if all(range_of(old) == range_of(new) for old, new in zip(labels, images))
    ]
