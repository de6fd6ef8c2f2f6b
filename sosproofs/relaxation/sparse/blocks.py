"""Which monomials share a square: correlative sparsity, and term sparsity within its cliques.

Two monomials are joined if their product is a term that must be matched. The blocks are the cliques of
a chordal cover of that graph.
"""

import heapq
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations_with_replacement
from itertools import product as cartesian
from math import comb
from typing import TypeVar

import numpy as np

from sosproofs.exact.monomials import monomials_up_to
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.sparse import Monomial, Sparse, product
from sosproofs.relaxation.sparse.problem import SparseProblem, degree_of, times, variables_of
from sosproofs.relaxation.sparse.program import UNIT, Block, Shift

Vertex = TypeVar("Vertex", int, Monomial)

# No solver here takes a larger block among many others.
MAX_ORDER = 64
MAX_MONOMIALS = 200_000


def chordal_cliques(groups: Iterable[Sequence[Vertex]], limit: float = MAX_ORDER) -> list[tuple[Vertex, ...]]:
    """The maximal cliques of a chordal graph that joins each group, by minimum-degree elimination."""
    neighbours: dict[Vertex, set[Vertex]] = defaultdict(set)
    for group in groups:
        for vertex in group:
            neighbours[vertex].update(group)
    queue = sorted((len(near), vertex) for vertex, near in neighbours.items())
    cliques, separators = [], set()
    while queue:
        size, vertex = heapq.heappop(queue)
        if len(neighbours.get(vertex, ())) != size:
            continue
        if size > limit:
            raise TooLarge(f"a clique of {size:,} passes the limit of {limit:,}")
        spend(TURN * size**2)
        clique = neighbours.pop(vertex)
        if frozenset(clique) not in separators:
            cliques.append(tuple(sorted(clique)))
        clique.remove(vertex)
        separators.add(frozenset(clique))
        for other in clique:
            neighbours[other] |= clique
            neighbours[other].remove(vertex)
            heapq.heappush(queue, (len(neighbours[other]), other))
    return cliques


@cache
def _divisions(powers: tuple[int, ...], half: int) -> list[tuple[list[int], list[int]]]:
    """The places that each factor takes in a monomial with these powers, the most even split first."""
    starts, degree, found = np.cumsum([0, *powers]).tolist(), sum(powers), []
    for taken in cartesian(*(range(power + 1) for power in powers)):
        spend(TURN)
        if degree - half <= sum(taken) <= degree // 2:
            first = [start + k for start, count in zip(starts, taken) for k in range(count)]
            found.append((first, [place for place in range(degree) if place not in first]))
    return sorted(found, key=lambda pair: len(pair[1]))


def splits(monomial: Monomial, half: int) -> list[tuple[Monomial, Monomial]]:
    """The ways to write the monomial as a product of two whose degrees are at most `half`."""
    at, powers = monomial.__getitem__, tuple(map(monomial.count, dict.fromkeys(monomial)))
    spend(40 * TURN)
    return [(tuple(map(at, first)), tuple(map(at, second))) for first, second in _divisions(powers, half)]


def without_contained(blocks: Sequence[Block]) -> list[Block]:
    """A block whose monomials all lie in another adds nothing to it."""
    kept: list[Block] = []
    homes: dict[tuple[tuple[int, ...], Monomial], list[set[Monomial]]] = defaultdict(list)
    for block in sorted(blocks, key=lambda block: -block.order):
        own = [homes[block.hypotheses, monomial] for monomial in block.basis]
        if own and not any(home.issuperset(block.basis) for home in min(own, key=len)):
            kept.append(block)
            for home in own:
                home.append(set(block.basis))
    return kept


@dataclass(frozen=True)
class Layout:
    """The blocks, and the monomials of the equalities' multipliers."""

    blocks: Sequence[Block]
    shifts: Sequence[Shift]


class Hierarchy:
    """Layouts of one degree, from the fewest monomials that can match the terms to whole cliques.

    A hypothesis with as many variables as the `width` gets a constant multiplier, which joins none of them.
    """

    def __init__(self, problem: SparseProblem, degree: int, width: int = MAX_ORDER) -> None:
        self.problem, self.degree, self.width = problem, degree, width
        self.terms = set(problem.normal_form(problem.f))
        single: dict[tuple[int, ...], Sparse]
        single = {(place,): g.polynomial for place, g in enumerate(problem.inequalities)}
        # Above degree two, multipliers do most of what further products would.
        pairs = _facing_bounds(problem, [term for term in self.terms if len(term) == degree == 2])
        paired = {pair: product(single[pair[:1]], single[pair[1:]]) for pair in pairs}
        self.weights = {key: g for key, g in (single | paired).items() if 0 < degree_of(g) <= degree}
        equalities = {place: problem.equalities[place].polynomial for place in problem.couplings}
        self.equalities = {place: e for place, e in equalities.items() if 0 < degree_of(e) <= degree}

    def _joins(self, hypothesis: Sparse) -> bool:
        return degree_of(hypothesis) < self.degree and len(variables_of(hypothesis)) < self.width

    @cached_property
    def cliques(self) -> list[tuple[int, ...]]:
        hypotheses = [*self.weights.values(), *self.equalities.values()]
        groups = {tuple(variables_of(h)) for h in hypotheses if self._joins(h)}
        return chordal_cliques(groups.union(self.terms, *hypotheses))

    @cached_property
    def _homes(self) -> dict[int, list[tuple[int, ...]]]:
        homes = defaultdict(list)
        for clique in self.cliques:
            for index in clique:
                homes[index].append(clique)
        return homes

    def _monomials(self, clique: Sequence[int], degree: int) -> list[Monomial]:
        if (count := comb(len(clique) + degree, degree)) > MAX_MONOMIALS:
            raise TooLarge(f"a clique's {count:,} monomials pass the limit of {MAX_MONOMIALS:,}")
        spend(10 * TURN * count)
        return [m for m in monomials_up_to(clique, degree) if self.problem.reducible(m) is None]

    def _bases(self, hypothesis: Sparse, factors: int) -> list[list[Monomial]]:
        """For each clique that holds the hypothesis, the monomials of which it can take this many factors."""
        variables, degree = variables_of(hypothesis), (self.degree - degree_of(hypothesis)) // factors
        if not self._joins(hypothesis):
            return [[()]]
        homes = [clique for clique in self._homes[min(variables)] if variables.issubset(clique)]
        return [self._monomials(clique, degree) for clique in homes]

    def _multiplied(self, layout: Layout) -> set[Monomial]:
        """The terms that the layout can make."""
        factors: list[tuple[Iterable[Monomial], Iterable[Monomial]]]
        factors = [(self.equalities[place], [shift]) for place, shift in layout.shifts]
        for block in layout.blocks:
            pairs = combinations_with_replacement(block.basis, 2)
            factors.append((self.weights.get(block.hypotheses, [()]), [times(*pair) for pair in pairs]))
            spend(10 * TURN * block.order**2 * len(self.weights.get(block.hypotheses, [()])))
        terms = {times(term, shift) for weight, shifts in factors for term in weight for shift in shifts}
        return {m for term in terms for m in self.problem.normal_form({term: UNIT})}

    def _completed(self, multipliers: Layout, basis: set[Monomial], terms: set[Monomial]) -> Layout:
        """With the squares that no hypothesis multiplies. The basis grows where a term needs it to."""
        basis, terms = set(basis), terms | self._multiplied(multipliers)
        ways = {term: splits(term, self.degree // 2) for term in sorted(terms)}

        def novelty(pair: tuple[Monomial, Monomial]) -> tuple[int, int]:
            new = set(pair) - basis
            return sum(times(monomial, monomial) not in terms for monomial in new), len(new)

        for pairs in ways.values():
            if pairs and not any(map(basis.issuperset, pairs)):
                basis.update(min(pairs, key=novelty))
        squares = {times(monomial, monomial) for monomial in basis}
        every = [*ways.values(), *(splits(square, self.degree // 2) for square in squares - terms)]
        edges = (pair for pairs in every for pair in pairs if basis.issuperset(pair))
        plain = [Block((), clique) for clique in chordal_cliques(edges)]
        return Layout([*plain, *multipliers.blocks], multipliers.shifts)

    def minimal(self) -> Layout:
        """Constant multipliers, and squares of the variables' powers and of what else the terms need."""
        hypotheses = [*self.weights.values(), *self.equalities.values()]
        powers = {(i,) * m.count(i) for m in self.terms.union(*hypotheses) for i in m}
        basis = {power[:size] for power in powers for size in range(max(1, len(power) // 2) + 1)}
        constants = Layout([Block(key, ((),)) for key in self.weights], [(e, ()) for e in self.equalities])
        return self._completed(constants, basis | {()}, self.terms)

    def _multipliers(self, terms: set[Monomial]) -> Layout:
        """Sums of monomials' squares, and of such products besides as make one of these terms."""

        def is_linked(hypothesis: Sparse, shift: Monomial) -> bool:
            spend(10 * TURN * len(hypothesis))
            return shift[::2] == shift[1::2] or any(times(term, shift) in terms for term in hypothesis)

        blocks = []
        for key, g in self.weights.items():
            partners = combinations_with_replacement if terms else lambda basis, _: zip(basis, basis)
            pairs = {pair for basis in self._bases(g, 2) for pair in partners(basis, 2)}
            edges = (pair for pair in pairs if is_linked(g, times(*pair)))
            blocks += [Block(key, clique) for clique in chordal_cliques(edges)]
        shifts = [(place, m) for place, m in self._shifts() if is_linked(self.equalities[place], m)]
        return Layout(blocks, shifts)

    @cached_property
    def _basis(self) -> set[Monomial]:
        return {m for clique in self.cliques for m in self._monomials(clique, self.degree // 2)}

    def term_sparse(self, earlier: Layout | None = None) -> Layout:
        """The first step of term sparsity, or the one after the earlier layout."""
        terms = set() if earlier is None else self._multiplied(earlier)
        return self._completed(self._multipliers(terms), self._basis, terms | self.terms)

    def apart(self) -> Layout:
        """The first step, with one cover for the terms of f and another for those of the hypotheses.

        Where the hypotheses are the wider, one cover of both has many large blocks that overlap.
        """
        narrow = Hierarchy(self.problem, self.degree, width=0)
        if max(map(len, narrow.cliques)) >= max(map(len, self.cliques)):
            return self.term_sparse()
        wide = self._completed(self._multipliers(set()), self._basis, set())
        return Layout(without_contained([*narrow.term_sparse().blocks, *wide.blocks]), wide.shifts)

    def steps(self) -> Iterator[Layout]:
        yield self.apart()
        yield (first := self.term_sparse())
        yield self.term_sparse(first)

    def _shifts(self) -> list[Shift]:
        return sorted(
            {(k, m) for k, e in self.equalities.items() for each in self._bases(e, 1) for m in each}
        )

    def whole(self) -> Layout:
        """Every monomial of every clique."""
        if (order := comb(max(map(len, self.cliques)) + self.degree // 2, self.degree // 2)) > 2 * MAX_ORDER:
            raise TooLarge(f"a block of order {order:,} passes the limit of {2 * MAX_ORDER}")
        blocks = [Block((), tuple(self._monomials(clique, self.degree // 2))) for clique in self.cliques]
        blocks += [Block(key, tuple(basis)) for key, g in self.weights.items() for basis in self._bases(g, 2)]
        return Layout(list(dict.fromkeys(blocks)), self._shifts())


def _facing_bounds(problem: SparseProblem, terms: Sequence[Monomial]) -> Iterator[tuple[int, ...]]:
    """Pairs of affine hypotheses: those that bound one quantity from both sides, whose product is a ball,
    and those that bound the two variables of one of these quadratic terms."""
    sides: dict[Hashable, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    bounds: dict[int, list[int]] = defaultdict(list)
    for place, inequality in enumerate(problem.inequalities):
        if degree_of(g := inequality.polynomial) == 1:
            slope = g[max(g)]
            sides[frozenset((m, value / slope) for m, value in g.items() if m)][slope > 0].append(place)
            if len(variables_of(g)) == 1:
                bounds[max(g)[0]].append(place)
    for above, below in sides.values():
        yield from cartesian(above, below)
    for first, second in sorted(terms):
        if first != second:
            yield from cartesian(bounds[first], bounds[second])
