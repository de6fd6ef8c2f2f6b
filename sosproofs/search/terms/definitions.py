"""From a quotient's or a root's definition to an equation, where the term is known to be defined."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import cases, divide
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.formulas import Assumption, Disjunction, Nonzero, conjuncts, nonzero
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.search.formulas.atoms import ABSURD, Atom, clash, expanded
from sosproofs.search.terms.equations import Equation
from sosproofs.search.terms.goals import Goal, Proving


def atoms_of(ring: Any, assumptions: Sequence[Assumption]) -> list[Atom]:
    """All but the disjunctions. An inequality is strict if its factors are said not to be zero."""
    literals, held = [a for a in assumptions if not isinstance(a, Disjunction)], set(assumptions)

    def relation(literal: Hypothesis | Nonzero) -> str:
        if isinstance(literal, Nonzero):
            return "!="
        return "==" if literal.is_equality else ">" if held.issuperset(nonzero(literal.polynomial)) else ">="

    polynomials = expanded([literal.polynomial for literal in literals], ring)
    return [Atom(p, relation(literal), literal.polynomial) for p, literal in zip(polynomials, literals)]


def _undefined(goal: Goal, definition: Definition, case: Sequence[Assumption]) -> Fact:
    """A refutation of the case in which the term has no value."""
    if definition.kind == "quotient":
        divisor = definition.arguments[1]
        return divide(ABSURD, rules.equality(divisor, -divisor), rules.square(divisor))
    negative = atoms_of(goal.ring, case)[0]
    if negative.truth is False:
        return clash([negative])
    # The sign of a sentence's own radicand is a premise.
    known = goal.signs.nonnegative(-negative.polynomial) or negative.beside(-1, ">=")
    return goal.conclude(clash([negative, known]), [known])


def defining(
    goal: Goal, definitions: Iterable[Definition], stage: Callable[[Goal, list[Equation]], Proving]
) -> Proving:
    """The stage's refutation, given each term's equation and each root's sign.

    The goal's ring has the names. A divisor's factors are among its atoms, and a radicand's sign is known.
    """
    equations, signs, guarded = [], [], []
    for definition in definitions:
        holding = conjuncts(definition.formula)
        if isinstance(options := holding[0], Disjunction):
            guarded.append((definition, options))
            holding = options.cases[1]
        *sign, equality = atoms_of(goal.ring, holding)
        (monomial,) = expanded([definition.variable**definition.index], goal.ring)
        # A divisor such as x - x leaves its quotient out of the equation.
        if (equation := Equation(monomial, equality, definition.index > 1)).lead:
            equations.append(equation)
        signs += sign
    fact = yield from goal.through(goal.given(*signs), lambda other: stage(other, equations))
    for definition, options in guarded[::-1]:
        if fact and not fact.hypotheses.keys().isdisjoint(options.cases[1]):
            fact = cases(ABSURD, options, [_undefined(goal, definition, options.cases[0]), fact])
    return fact
