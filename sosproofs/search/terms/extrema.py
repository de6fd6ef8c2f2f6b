"""abs, min and max: split on the signs of factors until one argument is known to be the value."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from sosproofs.exact.polynomials import Polynomial
from sosproofs.kernel.case_rules import cases
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.formulas import Disjunction, conjuncts
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import (
    ABSURD,
    Atom,
    Term,
    clash,
    contradiction,
    expanded,
    implied,
    key_of,
)
from sosproofs.search.terms.definitions import atoms_of
from sosproofs.search.terms.equations import Equation, remainder
from sosproofs.search.terms.goals import Goal, Proving, Stage, by_sign
from sosproofs.search.terms.signs import factors, ratio


def _attained(goal: Goal, bound: Atom, options: Disjunction, leads: Sequence[Atom]) -> Atom:
    """That the bound by one argument is an equality, given by how much that argument leads each other."""

    def refute(opposite: Atom) -> Fact:
        if opposite.polynomial != bound.polynomial:
            return clash([bound, opposite])
        branches = []
        for case in options.cases:
            (equal,) = atoms_of(goal.ring, case)
            lead = next(lead for lead in leads if key_of(opposite.polynomial + lead.polynomial) == equal.key)
            scale = -ratio(opposite.polynomial + lead.polynomial, equal.polynomial)
            branches.append(contradiction([Term(1, (opposite,)), Term(1, (lead,)), Term(scale, (equal,))]))
        return cases(ABSURD, options, branches)

    return Atom(bound.polynomial, "==", bound.expression, tuple(leads), refute)


def _split(goal: Goal, difference: Polynomial, stage: Stage) -> Proving:
    """On a factor of the difference whose sign is open."""
    rest, multiplier, _ = remainder(difference, goal.equations)
    odd = (factor for factor, times in factors(rest * multiplier) if times % 2)
    chosen = next((factor for factor in odd if goal.signs.sign(factor) is None), difference)
    return by_sign(chosen, lambda case: goal.through(goal.given(case), stage))


def by_extrema(goal: Goal, definitions: Sequence[Definition]) -> Proving:
    """The definitions are those of abs, min and max, inner ones first."""
    if not definitions or any(atom.truth is False for atom in goal.atoms):
        return (yield from goal.context.refute(goal))
    yield 0
    *written, options = conjuncts(definitions[0].formula)
    assert isinstance(options, Disjunction)
    bounds = atoms_of(goal.ring, written)
    best, leads = bounds[0], [Atom(goal.ring.constant(0), ">=")]
    for other in bounds[1:]:
        difference = other.polynomial - best.polynomial
        if lead := goal.signs.nonnegative(difference):
            leads.append(lead)
        elif gain := goal.signs.nonnegative(-difference):
            passed = (implied([Term(1, (lead,)), Term(1, (gain,))]) for lead in leads[1:])
            best, leads = other, [leads[0], gain, *passed]
        else:
            return (yield from _split(goal, difference, partial(by_extrema, definitions=definitions)))
    (name,) = expanded([definitions[0].variable], goal.ring)
    value = Equation(name, _attained(goal, best, options, leads))
    chosen = replace(goal, equations=(*goal.equations, value))
    return (yield from goal.through(chosen, lambda other: by_extrema(other, definitions[1:])))
