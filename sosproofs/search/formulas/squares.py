"""The search for sums of squares, put to work on a conjunction: one atom fails wherever the others hold."""

from collections.abc import Generator, Sequence
from dataclasses import replace

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import exact
from sosproofs.exact.polynomials import (
    Polynomial,
    add_up,
    degree,
    float_terms,
    magnitude,
    normalised,
    numerics,
    variables_of,
)
from sosproofs.kernel.expression import ZERO, Expr
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.problem import Problem
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.attempts import STARTS
from sosproofs.search.formulas.atoms import (
    Atom,
    Term,
    contradiction,
    expression_of,
    implied,
    names_of,
    proved,
)
from sosproofs.search.formulas.intervals import simplest_between
from sosproofs.search.formulas.samples import lifted
from sosproofs.search.formulas.simplification import Conjunction
from sosproofs.search.formulas.tasks import Task, race, retried
from sosproofs.search.points.descents import Descents
from sosproofs.search.points.local import System
from sosproofs.search.points.minima import NEARLY_TIGHT
from sosproofs.search.strategy import PolynomialSearch

MAX_VARIABLES = 30
MAX_CLAIMS = 2
MAX_BALLS = 4
DIRECTIONS = 500
# Up to this degree times number of variables, one identity reads better than cases and is as quick to find.
MAX_IDENTITY_SIZE = 12


def is_small(atom: Atom) -> bool:
    return atom.degree * len(atom.variables) <= MAX_IDENTITY_SIZE


def statement_of(claim: Expr, atoms: Sequence[Atom]) -> Statement:
    """`claim ≥ 0`, given those of the atoms that format 1 can state."""
    given = (Relation(atom.expression, atom.relation, ZERO) for atom in atoms if atom.relation != "!=")
    return Statement(Relation(claim, ">=", ZERO), tuple(given))


class _Least(Descents):
    """The least value that descents find, or zero if that is not clearly positive."""

    value = fmpq(1)

    def examine(self, place: Array, value: float, size: float) -> None:
        self.value = min(self.value, exact(value) if value > NEARLY_TIGHT * size else fmpq(0))


def _claiming(
    conjunction: Conjunction,
    claim: Polynomial,
    given: Sequence[Atom],
    against: list[Term],
    deadline: Deadline,
) -> Task:
    """Prove the claim, which the terms `against` cancel."""
    statement = statement_of(expression_of(claim), given)
    outcome = yield from retried(PolynomialSearch(statement), deadline)
    if isinstance(outcome, Fact):
        return contradiction([Term(1, (proved(claim, outcome),)), *against])
    if outcome is None:
        return None
    wanted = {
        i: x for i, name in enumerate(names_of(conjunction.ring)) if isinstance(x := outcome.get(name), fmpq)
    }
    return lifted(conjunction, conjunction.variables, wanted)


def _against(conjunction: Conjunction, atom: Atom, deadline: Deadline) -> Task:
    """A weak atom must fail by a margin, which is half of what descents find."""
    others, margin = [other for other in conjunction.atoms if other is not atom], fmpq(0)
    if not atom.is_strict:
        with numerics():
            least = _Least(Problem.of(statement_of(-atom.expression, others)), deadline)
            least.descend_at_random(STARTS)
            value = least.value * least.problem.claim.scale * magnitude(least.problem.f)
            margin = simplest_between(value / 4, value * 3 / 4) if value else margin
        if not margin:
            return None
    against = [Term(1, (atom,)), Term(margin)]
    return (yield from _claiming(conjunction, -atom.polynomial - margin, others, against, deadline))


def _together(conjunction: Conjunction, strict: Sequence[Atom], deadline: Deadline) -> Task:
    """All the atoms give −1 ≥ 0, or that a product of strict ones is not positive."""
    product = Term(1, tuple(strict))
    claim = -product.polynomial(conjunction.ring)
    return (yield from _claiming(conjunction, claim, conjunction.atoms, [product], deadline))


def _seems_compact(polynomial: Polynomial) -> bool:
    """Whether the terms of highest degree are negative along the axes, and in many other directions."""
    top = {monomial: c for monomial, c in polynomial.terms() if sum(monomial) == degree(polynomial)}
    system = System([float_terms(normalised(polynomial.context().from_dict(top)))])
    axes = np.eye(system.variables)[sorted(variables_of(polynomial))]
    directions = np.vstack([axes, np.random.default_rng(0).normal(size=(DIRECTIONS, system.variables))])
    return bool(system.table(directions)[0].max() < 0)


def in_ball(atom: Atom, deadline: Deadline) -> Generator[float, None, Atom | None]:
    """That the atom's variables lie in a ball. Each point found outside one makes the next larger."""
    if atom.relation not in (">", ">=") or not _seems_compact(atom.polynomial):
        return None
    ring, radius = atom.polynomial.context(), fmpq(2)
    for _ in range(MAX_BALLS):
        claim = radius**2 - add_up(ring, (ring.gen(index) ** 2 for index in atom.variables))
        search = PolynomialSearch(statement_of(expression_of(claim), [atom]), lowest=atom.degree)
        outcome = yield from retried(search, deadline)
        if outcome is None:
            return None
        if not isinstance(outcome, dict):
            return implied([Term(1, (replace(proved(claim, outcome), premises=(atom,)),))])
        radius = 2 * max([radius, *(fmpq(abs(x).ceil()) for x in outcome.values() if isinstance(x, fmpq))])
    return None


def by_squares(conjunction: Conjunction, deadline: Deadline) -> Task:
    if len(conjunction.variables) > MAX_VARIABLES:
        return None
    largest = sorted(conjunction.atoms, key=lambda atom: (atom.degree, len(atom.polynomial)))[::-1]
    inequalities = [atom for atom in largest if atom.relation in (">", ">=")]
    claims = inequalities[:1] + [atom for atom in inequalities[1:] if atom.is_strict][: MAX_CLAIMS - 1]
    strict = [atom for atom in largest if atom.is_strict][:MAX_CLAIMS]
    tasks = [_against(conjunction, atom, deadline) for atom in claims]
    if len(strict) > 1 or any(atom.relation == "!=" for atom in strict):
        tasks.append(_together(conjunction, strict, deadline))
    if not any(atom.is_strict for atom in claims):
        tasks.append(_together(conjunction, [], deadline))
    return (yield from race(tasks))
