"""What is left to show in an argument, and what a part does towards it."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

from flint import fmpq

from sosproofs.kernel.case_rules import is_contradiction
from sosproofs.kernel.expression import ONE, Expr
from sosproofs.kernel.rules import Fact
from sosproofs.render.arguments.parts import (
    Identity,
    Lemma,
    Part,
    Remainder,
    Solution,
    Sum,
    assumed_in,
    ratio,
)
from sosproofs.render.formulas import Formula
from sosproofs.results.certificate.squares import Nonnegative, Term


class Goal(NamedTuple):
    """What is left to show: that the negative of `denial`, written as `text`, is `operator` zero.

    If a weak goal or an equality fails, the `factors` of its denial are nonzero too.
    """

    denial: Expr
    operator: str
    text: Formula
    factors: frozenset[Expr]

    def is_denied_by(self, uses: frozenset[Expr]) -> bool:
        """Whether a step that uses these polynomials may hold only where the goal fails."""
        return self.denial in uses or not self.factors.isdisjoint(uses)


def one_sided(identity: Identity, goal: Goal) -> Solution | None:
    """The identity solved for the goal, unless a sum in it may be positive only where the goal fails."""
    solution = identity.solved(goal.denial)
    is_strict = solution and solution.multiplier.factors and solution.total.strict
    return None if is_strict and not goal.factors.isdisjoint(identity.uses) else solution


def direct(identity: Identity, goal: Goal) -> Solution | None:
    """The same, as a whole proof of the goal. One side is only half of an equality."""
    if goal.operator == ">=" and goal.denial in (pair := identity.squeezed()):
        known = pair[pair[0] is goal.denial]
        if scale := ratio(-goal.denial, known):
            return Solution(Term(fmpq(1), ()), Sum([], [Term(scale, (Nonnegative(known),))]))
    return None if goal.operator == "==" else one_sided(identity, goal)


def is_on_box(part: Part) -> bool:
    return isinstance(part, Remainder) and part.fact.rule == "bernstein"


def is_rescaling(fact: Fact) -> bool:
    return fact.rule == "substitute" and is_contradiction(fact.arguments["premise"])


def is_margin(identity: Identity, goal: Goal) -> bool:
    """Whether the identity only adds a number to what is next shown on a box."""
    solution = direct(identity, goal)
    if (
        not solution
        or solution.multiplier.factors
        or [fact.rule for fact in identity.lemmas] != ["bernstein"]
    ):
        return False
    return sum(len(term.factors) for term in solution.total.terms) == 1


def is_bound(lemma: Lemma, solution: Solution) -> bool:
    """Whether the lemma bounds a monomial by a number, from products of inequalities alone."""
    g, factors = lemma.polynomial, [factor for term in solution.total.terms for factor in term.factors]
    is_monomial = g.kind == "sum" and len(g.children) == 2 and ONE in g.children and g.degree > 1
    return is_monomial and all(isinstance(factor, Nonnegative) for factor in factors)


def as_power_gap(terms: Sequence[Term], gap: Expr) -> tuple[Expr, int] | None:
    """The pair (u, k), if the terms are a multiple of those of (u + gap)ᵏ − uᵏ and u is nonnegative."""
    k, bases = len(terms), {factor for term in terms for factor in assumed_in(term)} - {gap}
    if k < 2 or len(bases) != 1 or any(len(t.factors) != k or len(assumed_in(t)) != k for t in terms):
        return None
    scales = {i: term.weight / comb(k, i) for term in terms if (i := assumed_in(term).count(gap))}
    return (bases.pop(), k) if len(scales) == k and len(set(scales.values())) == 1 else None
