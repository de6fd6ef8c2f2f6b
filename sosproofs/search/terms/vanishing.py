"""Where a sum of nonnegative terms is zero, so is each variable of which it holds a pure power."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from sosproofs.exact.polynomials import Polynomial, coefficients
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import Atom, Term, clash, contradiction
from sosproofs.search.terms.equations import Equation
from sosproofs.search.terms.goals import Goal, Proving


def _refute(terms: list[Term], place: int, power: int, sign: Atom | None, opposite: Atom) -> Fact:
    if sign is not None and not sign.signs & opposite.signs:
        return clash([sign, opposite])
    return contradiction(
        [*terms[:place], Term(terms[place].multiplier, (opposite,) * power), *terms[place + 1 :]]
    )


def _zeros(goal: Goal, equality: Atom, side: int) -> Iterator[Atom]:
    orthant = goal.signs.orthant
    total: Polynomial = equality.polynomial * side
    if not (terms := goal.signs.terms(total)):
        return
    terms.append(Term(-side, (equality,)))
    for place, monomial in enumerate(coefficients(orthant.inside(total))):
        if (power := max(monomial)) == sum(monomial) > 0:
            sign = orthant.coordinates.get(index := monomial.index(power))
            premises = tuple(atom for term in terms for atom in term.factors)
            base = sign.polynomial if sign else goal.ring.gen(index)
            yield Atom(base, "==", None, premises, partial(_refute, terms, place, power, sign))


def by_vanishing(goal: Goal) -> Proving | None:
    equalities = [atom for atom in goal.atoms if atom.relation == "=="]
    zeros = {z.key: z for atom in equalities for side in (1, -1) for z in _zeros(goal, atom, side)}
    zeros |= {atom.key: atom for atom in equalities if atom.degree == len(atom.polynomial) == 1}
    for root in goal.roots.values():
        if not root.rest and root.lead.is_constant():
            zeros |= {z.key: z for side in (1, -1) for z in _zeros(goal, root.atom, side)}
    if not zeros:
        return None
    # Variables can be replaced together, and other coordinates one at a time.
    chosen = [zero for zero in zeros.values() if len(zero.polynomial) == 1] or list(zeros.values())[:1]
    equations = [Equation(goal.ring.gen(max(zero.variables)), zero) for zero in chosen]
    return goal.through(replace(goal, equations=(*goal.equations, *equations)))
