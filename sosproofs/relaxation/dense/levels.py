"""The blocks of the whole relaxation of one degree, less those that a symmetry or a sphere makes needless."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations, combinations_with_replacement
from math import comb

from sosproofs.kernel.sparse import Monomial
from sosproofs.relaxation.dense.domain import Domain
from sosproofs.relaxation.sparse.problem import Constraint, SparseProblem, degree_of
from sosproofs.relaxation.sparse.program import Block, Relaxation


@dataclass(frozen=True)
class DenseLevel:
    """It also has the products of pairs of affine hypotheses, among them these `ends` of intervals.

    Its sizes are known before anything is built.
    """

    domain: Domain
    degree: int
    ends: Sequence[Constraint] = ()

    @staticmethod
    def of(domain: Domain, degree: int, limit: int | None) -> "DenseLevel":
        """With the ends that can help, in a proof whose degree is within the limit."""
        ends = list(chain.from_iterable(domain.ends.values()))
        if degree == 2 and domain.is_even:
            return DenseLevel(domain, degree)
        if degree == 2 and (limit is None or limit >= 4):
            ends += domain.derived_ends()
        return DenseLevel(domain, degree, ends)

    @cached_property
    def problem(self) -> SparseProblem:
        problem, ellipsoids = self.domain.problem, self.domain.ellipsoids
        solids, surfaces = ([e.slack for e in ellipsoids if e.is_surface is kind] for kind in (False, True))
        return replace(
            problem,
            inequalities=[*solids, *problem.inequalities, *self.ends],
            equalities=[*problem.equalities, *surfaces],
        )

    def _sizes(self, highest: int) -> list[range]:
        """The degrees of the monomials in each block whose basis goes up to this degree.

        A sphere's sum of squares is 1, so multiplying by it raises a basis by one degree, or a square by two.
        """
        surfaces = [len(e.weights) for e in self.domain.ellipsoids if e.is_surface]
        lowest = max(0, highest - 1) if max(surfaces, default=0) > 1 else 0
        if not self.domain.is_even:
            return [range(lowest, highest + 1)]
        return [range(top, lowest - 1, -2)[::-1] for top in (highest, highest - 1)[: 1 if surfaces else 2]]

    def _count(self, size: int) -> int:
        """How many monomials of this degree have no two-valued variable twice."""
        two_valued = self.domain.two_valued
        others = len(self.problem.variables) - two_valued
        return sum(
            comb(two_valued, size - k) * (comb(others + k - 1, k) if k else 1) for k in range(size + 1)
        )

    def _monomials(self, sizes: Sequence[int]) -> list[Monomial]:
        problem = self.problem
        variables = range(len(problem.variables))
        choices = combinations if self.domain.two_valued == len(variables) else combinations_with_replacement
        return [m for size in sizes for m in choices(variables, size) if problem.reducible(m) is None]

    def _multiplied(self) -> Iterator[tuple[tuple[int, ...], range]]:
        """The hypotheses and the degrees of each block, but for the products of pairs."""
        singles = self.problem.inequalities[: len(self.problem.inequalities) - len(self.ends)]
        degrees = {(place,): degree_of(g.polynomial) for place, g in enumerate(singles)}
        for hypotheses, own in ({(): 0} | degrees).items():
            if own <= self.degree:
                yield from ((hypotheses, sizes) for sizes in self._sizes((self.degree - own) // 2) if sizes)

    @cached_property
    def _paired(self) -> list[int]:
        return [place for place, g in enumerate(self.problem.inequalities) if degree_of(g.polynomial) == 1]

    @cached_property
    def orders(self) -> list[int]:
        """Of the blocks, but for the `products`."""
        counts = [self._count(size) for size in range(self.degree // 2 + 1)]
        return [sum(counts[size] for size in sizes) for _, sizes in self._multiplied()]

    @property
    def products(self) -> int:
        return comb(len(self._paired), 2)

    @property
    def moments(self) -> int:
        return sum(map(self._count, range(0, self.degree + 1, 1 + self.domain.is_even)))

    def relaxation(self) -> Relaxation:
        problem, shifts = self.problem, []
        blocks = [Block(hypotheses, self._monomials(sizes)) for hypotheses, sizes in self._multiplied()]
        blocks += [Block(pair, [()]) for pair in combinations(self._paired, 2)]
        for place in problem.couplings:
            room = self.degree - degree_of(problem.equalities[place].polynomial)
            shifts += [(place, m) for m in self._monomials(range(0, room + 1, 1 + self.domain.is_even))]
        return Relaxation(problem, blocks, shifts)
