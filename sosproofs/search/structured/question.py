"""What a route is asked, and what it reports."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import comb
from typing import TYPE_CHECKING

from flint import fmpq

from sosproofs.exact.numbers import approximate
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, variable
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import Sparse, expand_sparse
from sosproofs.kernel.statement import Relation
from sosproofs.relaxation.sparse.problem import Constraint, SparseProblem
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.results.steps.evident import Floor
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.structured.sizes import MAX_NEW_TERMS, QUICK_ORDER, estimated_terms, has_routes
from sosproofs.syntax.notation import ordered_names

if TYPE_CHECKING:
    from sosproofs.search.points.sparse_minima import SparseMinima

# A bound meets the best point if their gap is this part of the problem's scale, which each route measures.
TIGHT = 1e-6


@dataclass(frozen=True)
class Question:
    """Bound `objective` from below where `given` holds, by a proof of at most `degree` if that is set.

    With a `goal`, any bound that reaches it will do, and no other is of use.
    Nothing is expanded until it is asked for. A route that does not use the `minima` may add to
    `witnesses` points that are feasible, at least to within rounding. `estimates` are the values of the
    relaxations that were solved, certified or not.
    """

    objective: Expr
    given: tuple[Relation, ...]
    degree: int | None = None
    goal: fmpq | None = None
    witnesses: list[dict[str, fmpq]] = field(default_factory=list, compare=False)
    estimates: list[float] = field(default_factory=list, compare=False)

    @property
    def written(self) -> list[Expr]:
        return [self.objective, *(relation.polynomial for relation in self.given)]

    @cached_property
    def names(self) -> list[str]:
        return list(ordered_names(self.written))

    @cached_property
    def written_degree(self) -> int:
        return max(polynomial.degree for polynomial in self.written)

    @property
    def has_routes(self) -> bool:
        return has_routes(len(self.names), self.written_degree)

    @property
    def is_quick(self) -> bool:
        """Whether the general search's first relaxation is so small that it is hard to beat."""
        return comb(len(self.names) + (self.written_degree + 1) // 2, len(self.names)) <= QUICK_ORDER

    @cached_property
    def _estimate(self) -> tuple[int, int]:
        return estimated_terms(self.written)

    @property
    def estimated_terms(self) -> int:
        """At least `terms`, but found without expanding."""
        return self._estimate[0]

    def _expanded(self, roots: Sequence[Expr]) -> list[Sparse]:
        terms, written = self._estimate
        if terms > written + MAX_NEW_TERMS:
            raise TooLarge(f"expanding this could add more than the limit of {MAX_NEW_TERMS:,} terms")
        return expand_sparse(roots, self.names)

    @cached_property
    def f(self) -> Sparse:
        return self._expanded([self.objective])[0]

    @cached_property
    def terms(self) -> int:
        """In the expansions of the objective and the hypotheses."""
        return len(self.f) + sum(map(len, self.problem.hypotheses))

    def _constraints(self, are_equalities: bool) -> list[Constraint]:
        written = [relation.polynomial for relation in self.given if relation.is_equality is are_equalities]
        return list(map(Constraint, written, self._expanded(written)))

    @cached_property
    def inequalities(self) -> list[Constraint]:
        return self._constraints(False)

    @cached_property
    def equalities(self) -> list[Constraint]:
        return self._constraints(True)

    @property
    def has_minima(self) -> bool:
        return "minima" in vars(self)

    @cached_property
    def minima(self) -> "SparseMinima":
        """What descents have found. The routes and the driver share it."""
        from sosproofs.search.points.sparse_minima import SparseMinima

        inequalities, equalities = (
            [c.polynomial for c in own] for own in (self.inequalities, self.equalities)
        )
        return SparseMinima(self.f, inequalities, equalities, len(self.names))

    @cached_property
    def problem(self) -> SparseProblem:
        return SparseProblem(list(map(variable, self.names)), self.f, self.inequalities, self.equalities)

    @property
    def is_refuted(self) -> bool:
        """Whether a descent has found a value below the goal."""
        least = self.minima.best
        return (
            self.goal is not None and least is not None and least.value + least.error < approximate(self.goal)
        )


@dataclass(frozen=True)
class Certified:
    """A fact whose polynomial expands to `objective − value`, with the sums in `opaque` held as variables.

    `is_final` says that the general search need not try to do better. `start` is where the relaxation
    puts a minimiser, and `pseudo_expectation` makes its optimum over the given SymPy variables.
    `is_tight` says that the relaxation met the best point, so that only the rounding lost anything.
    """

    value: fmpq
    fact: Fact
    is_final: bool = False
    start: Array | None = None
    pseudo_expectation: Callable[[tuple[object, ...]], PseudoExpectation | None] | None = None
    opaque: Sequence[Expr] = ()
    is_tight: bool = False

    def weakened(self, polynomial: Expr, level: fmpq) -> Fact:
        """A fact that the kernel can compare with this way of writing `objective − level`."""
        floor = Floor(self.value, self.fact, self.opaque)
        return floor.stated(polynomial, level) if self.opaque else floor.lowered(level)


# A route yields ever better bounds, and nothing if the problem lacks its structure, which it sees quickly.
# It may raise `OutOfTime`, `InvalidProof`, `Unbounded`, and `TooLarge`, whose limit the user is told.
Route = Callable[[Question, Deadline], Iterator[Certified]]
