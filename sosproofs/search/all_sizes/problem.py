"""A goal and its hypotheses in normal form, in one case of which free indices are equal."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import combinations

from flint import fmpq

from sosproofs.kernel.expression import Expr
from sosproofs.kernel.indexed import normal, terms
from sosproofs.kernel.indexed.normal import Polynomial
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import Index
from sosproofs.results.indexed.ideals import Case, Hypothesis
from sosproofs.results.indexed.monomials import Indices, alike, cleared, when_distinct
from sosproofs.results.indexed.notation import Notation


def cases(indices: Sequence[Index]) -> Iterator[Case]:
    if not indices:
        yield {}
        return
    *earlier, last = indices
    for case in cases(earlier):
        yield from ({**case, last: first} for first in (last, *alike(last, dict.fromkeys(case.values()))))


class Problem:
    """Show `goal ≥ 0` from `given` in this `case`. `f` is the goal times the powers of sizes in `scale`."""

    def __init__(
        self,
        statement: IndexedStatement,
        notation: Notation,
        goal: Expr,
        given: Sequence[Universal],
        case: Case,
    ) -> None:
        self.statement, self.notation, self.goal, self.given = statement, notation, goal, given
        self.case, self.fixed = case, tuple(dict.fromkeys(case.values()))
        own, *others = normal.normal_forms([goal, *(assumed.polynomial for assumed in given)])
        self.f, self.scale = cleared(when_distinct(normal.renamed(own, case)))
        self.hypotheses = [Hypothesis(assumed, *cleared(g)) for assumed, g in zip(given, others) if g]
        self.equalities = [h for h in self.hypotheses if h.assumed.operator == "=="]
        self.inequalities = [h for h in self.hypotheses if h.assumed.operator != "=="]

    @property
    def polynomials(self) -> list[Polynomial]:
        return [self.f, *(hypothesis.polynomial for hypothesis in self.hypotheses)]

    @cached_property
    def brackets(self) -> list[Expr]:
        """Their product is 1 in this case, and 0 in the others."""
        equal = [terms.bracket(first, "==", index) for index, first in self.case.items() if first != index]
        return equal + [terms.bracket(a, "!=", b) for a, b in pairs(self.fixed)]


def pairs(indices: Indices) -> list[tuple[Index, Index]]:
    return [(a, b) for a, b in combinations(indices, 2) if alike(a, [b])]


def size_less(size: str, number: int) -> Polynomial:
    return {((normal.size_atom(size), 1),): fmpq(1), (): fmpq(-number)}
