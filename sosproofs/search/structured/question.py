"""What a route is asked, and what it reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from flint import fmpq

from sosproofs.kernel.expression import Expr, combination, power_product, variable
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import Monomial, Sparse, expand_sparse
from sosproofs.kernel.statement import Relation
from sosproofs.relaxation.sparse.problem import Constraint
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.syntax.notation import ordered_names

if TYPE_CHECKING:
    from sosproofs.search.points.sparse_minima import SparseMinima


@dataclass(frozen=True)
class Question:
    """Bound `objective` from below where `given` holds, by a proof of at most `degree` if that is set.

    With a `goal`, any bound that reaches it will do, and no other is of use.
    Nothing is expanded until it is asked for.
    """

    objective: Expr
    given: tuple[Relation, ...]
    degree: int | None = None
    goal: fmpq | None = None

    @cached_property
    def names(self) -> list[str]:
        return list(ordered_names([self.objective, *(relation.polynomial for relation in self.given)]))

    @cached_property
    def f(self) -> Sparse:
        return expand_sparse([self.objective], self.names)[0]

    def _constraints(self, are_equalities: bool) -> list[Constraint]:
        written = [relation.polynomial for relation in self.given if relation.is_equality is are_equalities]
        return list(map(Constraint, written, expand_sparse(written, self.names)))

    @cached_property
    def inequalities(self) -> list[Constraint]:
        return self._constraints(False)

    @cached_property
    def equalities(self) -> list[Constraint]:
        return self._constraints(True)

    @cached_property
    def minima(self) -> "SparseMinima":
        """What descents have found. The routes and the driver share it."""
        from sosproofs.search.points.sparse_minima import SparseMinima

        inequalities, equalities = (
            [c.polynomial for c in own] for own in (self.inequalities, self.equalities)
        )
        return SparseMinima(self.f, inequalities, equalities, len(self.names))

    @cached_property
    def _variables(self) -> list[Expr]:
        return list(map(variable, self.names))

    def monomial(self, monomial: Monomial) -> Expr:
        return power_product((self._variables[index], 1) for index in monomial)

    def expression(self, polynomial: Sparse) -> Expr:
        return combination((value, self.monomial(monomial)) for monomial, value in polynomial.items())


@dataclass(frozen=True)
class Certified:
    """A fact whose polynomial expands to `objective − value`.

    `is_final` says that the general search need not try to do better. `start` is where the relaxation
    puts a minimiser, and `pseudo_expectation` makes its optimum over the given SymPy variables.
    """

    value: fmpq
    fact: Fact
    is_final: bool = False
    start: Array | None = None
    pseudo_expectation: Callable[[tuple[object, ...]], PseudoExpectation | None] | None = None


# A route yields ever better bounds, and nothing if the problem lacks its structure, which it sees quickly.
# It may raise `OutOfTime`, `TooLarge` and `InvalidProof`.
Route = Callable[[Question, Deadline], Iterator[Certified]]
