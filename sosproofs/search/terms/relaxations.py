"""Sums of squares for a lowered goal: the polynomial search, and graded levels for several roots."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from functools import partial
from itertools import islice, takewhile
from math import ceil

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Polynomial, degree, floats, univariate, variables_of
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import sign_cases
from sosproofs.kernel.formulas import conjuncts
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Statement
from sosproofs.relaxation.derivation import restated
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.structure.graded import Root, graded_group, sharing, weighted_degrees
from sosproofs.relaxation.structure.levels import MAX_EXTRA_DEGREE, Level, cost
from sosproofs.relaxation.structure.orders import radicand
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.attempts import ScaledProblem
from sosproofs.search.formulas.atoms import Atom, Term, contradiction, expression_of, names_of, proved
from sosproofs.search.formulas.boolean import solve
from sosproofs.search.formulas.squares import statement_of
from sosproofs.search.formulas.tasks import Running, resumed, retried
from sosproofs.search.points.minima import Refuted
from sosproofs.search.strategy import PolynomialSearch, Search
from sosproofs.search.terms.goals import Goal, Proving
from sosproofs.search.terms.homogeneous import by_normalising
from sosproofs.search.terms.orderings import Orderings

# A short search tries no more levels than this, and none with more Gram entries.
FEW_LEVELS = 3
SMALL_COST = 250
# Of the time that is left, for the proof on the zeros of a denominator.
ZEROS_SHARE = 0.1


def essential(goal: Goal) -> Goal:
    """Without the inequalities that the linear ones plainly imply, and the roots that nothing else uses."""
    orthant = goal.signs.orthant
    coordinates = orthant.coordinates.values()

    def is_implied(atom: Atom) -> bool:
        if orthant.is_evident(atom.polynomial):
            return True
        return Orderings.apply_to(atom.polynomial, orthant) and Orderings(
            atom.polynomial, orthant
        ).is_settled(0)

    atoms = [a for a in goal.atoms if a.relation == "==" or not (a.relation == "!=" or is_implied(a))]
    linear = [atom for atom in coordinates if len(atom.polynomial) > 1]
    used = frozenset().union(*(atom.variables for atom in (goal.denial, *atoms, *linear)))
    for root in goal.equations[::-1]:
        used |= root.atom.variables if root.variable in used else frozenset()
    equations = tuple(root for root in goal.equations if root.variable in used)
    return replace(
        goal, atoms=(*(a for a in coordinates if a.variables <= used), *atoms), equations=equations
    )


def against_denial(goal: Goal, fact: Fact) -> Fact:
    """The refutation from a proof of the claim."""
    return contradiction([Term(1, (goal.denial,)), Term(1, (proved(goal.claim, fact),))])


def nonnegative(polynomial: Polynomial, atoms: Sequence[Atom], deadline: Deadline) -> Proving:
    claim = expression_of(polynomial)
    outcome = yield from retried(PolynomialSearch(statement_of(claim, atoms)), deadline)
    return restated(outcome, claim) if isinstance(outcome, Fact) else None


def by_squares(goal: Goal) -> Proving:
    fact = yield from nonnegative(goal.claim, goal.known[1:], goal.context.deadline)
    return fact and against_denial(goal, fact)


def by_few_squares(goal: Goal, levels: int = FEW_LEVELS) -> Fact | None:
    search = Search(statement_of(expression_of(goal.claim), goal.known[1:]), goal.context.deadline)
    if search.original.excess:
        return None
    cheap = list(
        takewhile(lambda level: cost(search.problem, level) <= SMALL_COST, islice(search.levels(), levels))
    )
    with suppress(Refuted):
        return against_denial(goal, fact) if cheap and (fact := search.run(cheap, refute=False)) else None
    return None


def _units(problem: Problem, roots: Sequence[Root]) -> tuple[fmpq, ...]:
    """The sizes of the variables where the plain ones are equal, and meet the first equality among them."""
    ring, indices = problem.ring, {root.variable for root in roots}
    diagonal = [ring.gen(0)] * len(problem.names)
    lines = (univariate(e.compose(*diagonal)) for e in problem.e if indices.isdisjoint(variables_of(e)))
    zeros = (zero for line in lines for zero in np.roots(floats(line.coeffs()[::-1])))
    size = next((float(zero.real) for zero in zeros if zero.real > 0 and not zero.imag), 1.0)

    def simple(value: float) -> fmpq:
        if not 0 < value < np.inf:
            return fmpq(1)
        return fmpq(round(value)) if value >= 1 else 1 / fmpq(round(1 / value))

    units = [simple(size)] * len(problem.names)
    for root in roots:
        value = radicand(problem, root.variable, root.index)(*[exact(size)] * len(units))
        units[root.variable] = simple(abs(approximate(value)) ** (1 / root.index))
    return tuple(units)


def _on_zeros(deadline: Deadline, statement: Statement) -> Fact | None:
    """A denominator vanishes where roots do, which cases settle better than sums of squares."""
    claim, given = statement.claim.polynomial, [a for part in statement.given for a in conjuncts(part)]
    running = Running(solve([*given, *conjuncts(statement.claim, False)], deadline))
    with suppress(OutOfTime):
        if isinstance(outcome := resumed(running, deadline.share(ZEROS_SHARE), deadline), Fact):
            return sign_cases(claim, claim, [rules.hypothesis(claim), rules.hypothesis(claim), outcome])
    return None


def _graded(roots: Sequence[Root], goal: Goal) -> Proving:
    names, deadline = names_of(goal.ring), goal.context.deadline
    # A root that only lowers the claim needs no sign, since the claim is greater at its negative.
    falling = [
        goal.ring.gen(root.variable)
        for root in roots
        if root.index == 2
        and goal.signs.orthant.is_evident(goal.denial.polynomial.derivative(root.variable))
        and sum(root.variable in atom.variables for atom in goal.atoms) == 1
    ]
    given = [atom for atom in goal.known[1:] if atom.polynomial not in falling]
    problem = Problem.of(statement_of(expression_of(goal.claim), given))
    if problem.excess:
        return None
    roots = tuple(replace(root, variable=problem.names.index(names[root.variable])) for root in roots)
    problem = problem.moved((fmpq(0),) * len(problem.names), _units(problem, roots))
    lowest = ceil(max(*weighted_degrees(problem.f, roots), *(root.weight * root.index for root in roots)))
    with suppress(Refuted):
        scaled, seconds = ScaledProblem(problem, deadline, partial(_on_zeros, deadline)), 0.0
        scaled.group = graded_group(problem, roots)
        roots = sharing(roots, scaled.group)
        for limit in range(lowest, lowest + MAX_EXTRA_DEGREE):
            if scaled.minima.violation is not None:
                break
            yield 2 * seconds
            before = time.process_time()
            if fact := scaled.attempt(Level(limit, (problem.variables,), len(problem.g), roots=roots)).fact:
                return against_denial(goal, fact)
            seconds = time.process_time() - before
    return None


def by_grading(goal: Goal) -> Proving | None:
    """For a claim that is linear in roots of polynomials."""
    if any(sum(monomial) > 1 for monomial in goal.root_monomials) or not all(
        root.lead.is_constant() and variables_of(root.rest).isdisjoint(goal.roots) for root in goal.equations
    ):
        return None
    roots = [Root(e.variable, e.index, Fraction(degree(e.rest), e.index)) for e in goal.equations]
    return by_normalising(goal, roots, partial(_graded, roots))
