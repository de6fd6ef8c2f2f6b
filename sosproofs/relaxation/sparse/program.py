"""The SDP for `f − bound = Σ hypotheses·bᵀQb + Σ multiplier·equality`, posed over the moments.

Gram matrices travel as one flat array: the blocks in the relaxation's order, with both triangles.
"""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from itertools import groupby
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray
from scipy import sparse

from sosproofs.exact.numbers import approximate
from sosproofs.kernel.sparse import Monomial, Sparse, product
from sosproofs.relaxation.sparse.problem import SparseProblem, times
from sosproofs.sdp import Program, Solution
from sosproofs.sdp.program import Array, block_starts
from sosproofs.sdp.solving import require_room

UNIT = fmpq(1)

# The place of an equality, and a monomial in its multiplier.
Shift = tuple[int, Monomial]

triangle = cache(np.tril_indices)


@dataclass(frozen=True)
class Block:
    """The product of the inequalities at these places and `bᵀQb`.

    b is the `basis`, or on a `face` of the cone, some combinations of its monomials.
    """

    hypotheses: tuple[int, ...]
    basis: Sequence[Monomial]
    face: Sequence[Sparse] | None = None

    @property
    def order(self) -> int:
        return len(self.basis if self.face is None else self.face)


class Relaxation:
    """The blocks, by rising order, and what each of their entries adds to each coefficient.

    Entries that add the same polynomial share a term. `terms` lists those polynomials, and last the multiples
    of equalities, one for each of `shifts`. `columns` are their normal forms. `moments` numbers the
    monomials, the constant first. `table` has a row for each entry and a column for each moment,
    and `multiples` has a row for each shift.
    """

    def __init__(self, problem: SparseProblem, blocks: Iterable[Block], shifts: Sequence[Shift] = ()) -> None:
        self.problem, self.shifts = problem, shifts
        self.blocks = sorted((block for block in blocks if block.order), key=lambda block: block.order)
        self.orders = [block.order for block in self.blocks]
        self.starts = block_starts(self.orders)
        require_room(0, int(self.starts[-1]))
        self.terms: list[Sparse] = []
        self.entry_terms = self._number_terms()
        self.terms += [product(problem.equalities[place].polynomial, {m: UNIT}) for place, m in shifts]
        self.columns = list(map(problem.normal_form, self.terms))
        self.target = problem.normal_form(problem.f)
        self.moments: dict[Monomial, int] = {(): 0}
        rows = self._rows([*self.columns, self.target])
        self.table = rows[self.entry_terms]
        self.multiples = rows[len(self.terms) - len(shifts) : -1]
        self.f: Array = rows[-1].toarray().ravel()

    def _number_terms(self) -> NDArray[np.intp]:
        """The term of each entry."""
        numbers: dict[Hashable, dict[Monomial, int]] = {}
        weights: dict[tuple[int, ...], Sparse] = {}
        lower: list[int] = []
        for block in self.blocks:
            if block.hypotheses not in weights:
                factors = (self.problem.inequalities[place].polynomial for place in block.hypotheses)
                weights[block.hypotheses] = reduce(product, factors, {(): UNIT})
            weight, known = weights[block.hypotheses], numbers.setdefault(block.hypotheses, {})
            if block.face is not None:
                for i, element in enumerate(block.face):
                    weighted = product(weight, element)
                    lower += range(len(self.terms), len(self.terms) + i + 1)
                    self.terms += [product(weighted, other) for other in block.face[: i + 1]]
                continue
            for i, first in enumerate(block.basis):
                for second in block.basis[: i + 1]:
                    monomial = tuple(sorted(first + second))
                    if monomial not in known:
                        known[monomial] = len(self.terms)
                        self.terms.append({times(m, monomial): value for m, value in weight.items()})
                    lower.append(known[monomial])
        flat = np.empty(self.starts[-1], dtype=np.intp)
        flat[self.lower] = flat[self.mirror[self.lower]] = lower
        return flat

    def _rows(self, polynomials: Sequence[Sparse]) -> Any:
        moments = self.moments
        places = [moments.setdefault(m, len(moments)) for polynomial in polynomials for m in polynomial]
        values = [1.0 if c is UNIT else approximate(c) for each in polynomials for c in each.values()]
        ends = np.cumsum([0, *map(len, polynomials)])
        return sparse.csr_matrix((values, places, ends), (len(polynomials), len(moments)))

    def stacks(self, flat: NDArray[Any]) -> Iterator[NDArray[Any]]:
        """Views of the matrices, those of one order at a time."""
        start = 0
        for order, count in self._counts:
            yield flat[start : start + count * order**2].reshape(count, order, order)
            start += count * order**2

    @cached_property
    def _counts(self) -> list[tuple[int, int]]:
        return [(order, len(list(alike))) for order, alike in groupby(self.orders)]

    def _places(self, chosen: Any) -> NDArray[np.intp]:
        grids = self.stacks(np.arange(self.starts[-1]))
        return np.concatenate([np.zeros(0, np.intp), *(chosen(grid).ravel() for grid in grids)])

    @cached_property
    def lower(self) -> NDArray[np.intp]:
        """The places of the lower triangles' entries, row by row."""
        return self._places(lambda grid: grid[:, *triangle(grid.shape[1])])

    @cached_property
    def mirror(self) -> NDArray[np.intp]:
        """The place of each entry's transpose."""
        return self._places(lambda grid: grid.transpose(0, 2, 1))

    @cached_property
    def identity(self) -> Array:
        return np.asarray(self.mirror == np.arange(self.starts[-1]), dtype=float)

    @property
    def reaches_target(self) -> bool:
        """Whether every term of f is one that a block or a multiplier can supply. If not, do not solve."""
        return bool(np.all(self.table.getnnz(axis=0)[1:] + self.multiples.getnnz(axis=0)[1:]))

    def program(self) -> Program:
        """Minimise the pseudo-expectation of f. The variables are the moments after the constant."""
        offset = self.table[:, 0].toarray().ravel()
        values = -self.multiples[:, 0].toarray().ravel()
        return Program(self.f[1:], self.orders, self.table[:, 1:], offset, self.multiples[:, 1:], values)

    def grams(self, solution: Solution) -> Array:
        return np.concatenate([dual.ravel() for dual in solution.duals])

    def value(self, solution: Solution) -> float:
        """The solver's estimate of the relaxation's value, which is no bound."""
        return float(self.f[0] + self.f[1:] @ solution.variables)

    def mean(self, solution: Solution, power: int = 1) -> Array:
        """The pseudo-expectation of this power of each variable, or zero where the relaxation has none."""
        moments = np.concatenate([[0], solution.variables])
        return moments[[self.moments.get((i,) * power, 0) for i in range(len(self.problem.variables))]]
