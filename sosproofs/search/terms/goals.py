"""What a stage works on, and the steps that every stage needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from operator import sub
from typing import Any

from sosproofs.exact.polynomials import Monomial, Polynomial, coefficients
from sosproofs.kernel import rules
from sosproofs.kernel.case_rules import sign_cases
from sosproofs.kernel.definitions import Terms
from sosproofs.kernel.expression import Expr, substitute
from sosproofs.kernel.rules import Fact
from sosproofs.sdp import Deadline
from sosproofs.search.formulas.atoms import ABSURD, Atom, Term, clash, implied, justified, names_of, ring_of
from sosproofs.search.formulas.simplification import Conjunction, merged
from sosproofs.search.formulas.tasks import Task, race
from sosproofs.search.terms.equations import Equation, require_room
from sosproofs.search.terms.signs import Refuter, Signs

# A task that looks for proofs only.
Proving = Generator[float, None, Fact | None]
Stage = Callable[["Goal"], Proving]


def proof_only(task: Task) -> Proving:
    """A point of a lowered goal says nothing of the sentence."""
    outcome = yield from task
    return outcome if isinstance(outcome, Fact) else None


def first(tasks: Iterable[Proving | None]) -> Proving:
    """The tasks that there are share the time."""
    return proof_only(race(filter(None, tasks)))


def by_roots(polynomial: Polynomial, roots: Collection[int]) -> dict[Monomial, Polynomial]:
    """The polynomial's coefficients, as a polynomial in the variables of these indices."""
    parts: dict[Monomial, dict[Monomial, Any]] = defaultdict(dict)
    for monomial, value in coefficients(polynomial).items():
        inner = tuple(power * (index in roots) for index, power in enumerate(monomial))
        parts[inner][tuple(map(sub, monomial, inner))] = value
    return {monomial: polynomial.context().from_dict(terms) for monomial, terms in parts.items()}


@dataclass(frozen=True)
class Context:
    """`refute` runs all the stages, `general` the search for any atoms, and `quickly` decides signs.

    `isolates` is false where another task isolates the roots already.
    """

    terms: Terms
    deadline: Deadline
    refute: Stage
    general: Callable[[Sequence[Atom]], Proving]
    quickly: Refuter | None
    isolates: bool = True


@dataclass(frozen=True)
class Goal:
    """Refute the `denial` of a claim, which for f ≥ 0 is −f > 0, from the atoms and the equations."""

    denial: Atom
    atoms: tuple[Atom, ...]
    equations: tuple[Equation, ...]
    context: Context

    @property
    def ring(self) -> Any:
        return self.denial.polynomial.context()

    @property
    def claim(self) -> Polynomial:
        return -self.denial.polynomial

    @property
    def known(self) -> tuple[Atom, ...]:
        return (self.denial, *self.atoms, *(equation.atom for equation in self.equations))

    @cached_property
    def roots(self) -> dict[int, Equation]:
        return {equation.variable: equation for equation in self.equations if equation.is_root}

    @cached_property
    def signs(self) -> Signs:
        return Signs(self.atoms, self.equations, self.context.quickly)

    @cached_property
    def root_monomials(self) -> dict[Monomial, Polynomial]:
        """The claim's coefficient of each product of roots."""
        return by_roots(self.claim, self.roots)

    def holding(self, atoms: Iterable[Atom]) -> Goal:
        return replace(self, atoms=merged(Conjunction(self.ring, tuple(atoms))).atoms)

    def given(self, *atoms: Atom, equations: Sequence[Equation] = ()) -> Goal:
        return replace(self, equations=(*self.equations, *equations)).holding([*self.atoms, *atoms])

    def naming(self, names: Sequence[str]) -> Goal:
        """The same goal, in a ring that has these variables too."""
        ring = ring_of(list(dict.fromkeys([*names_of(self.ring), *names])))

        def moved(atom: Atom) -> Atom:
            return Atom(atom.polynomial.project_to_context(ring), atom.relation, atom.expression, (atom,))

        equations = (
            Equation(e.monomial.project_to_context(ring), moved(e.atom), e.is_root) for e in self.equations
        )
        return Goal(moved(self.denial), (*map(moved, self.atoms),), (*equations,), self.context)

    def through(self, other: Goal, stage: Stage | None = None) -> Proving:
        """A refutation of another goal, whose atoms follow from those of this one, or are assumed."""
        fact = yield from (stage or self.context.refute)(other)
        return fact and justified(fact, other.known, self.known)

    def conclude(self, fact: Fact, atoms: Iterable[Atom]) -> Fact:
        """The fact, with these derived atoms traced back to the goal's."""
        return justified(fact, atoms, self.known)


def by_sign(polynomial: Polynomial, branch: Callable[[Atom], Proving]) -> Proving:
    """A refutation from one for p < 0 and one for p ≥ 0."""
    weak = Atom(polynomial, ">=")
    below = yield from branch(weak.beside(-1, ">"))
    above = below and (yield from branch(weak))
    return sign_cases(ABSURD, weak.expression, [above, above, below]) if above and below else None


def by_zero(goal: Goal, weak: Atom, stage: Stage) -> Proving:
    """For p ≥ 0: the stage takes the case p > 0, and the whole search the case p = 0."""
    strict, zero, negative = weak.beside(1, ">"), weak.beside(1, "=="), weak.beside(-1, ">")
    if any(atom.relation == "==" and atom.key == weak.key for atom in goal.atoms):
        # This is the case p = 0 already, and splitting again would never end.
        return None
    others = [atom for atom in goal.atoms if atom.key != weak.key]
    at_zero = yield from goal.through(goal.holding([*others, zero]))
    above = at_zero and (yield from goal.through(goal.holding([*others, strict]), stage))
    if not (at_zero and above):
        return None
    return sign_cases(
        ABSURD, weak.expression, [above, at_zero, goal.conclude(clash([weak, negative]), [weak])]
    )


def powers(lower: Atom, gap: Atom, exponent: int) -> list[Term]:
    """For u ≥ 0 and t ≥ 0, the terms of (u + t)ᵏ − uᵏ."""
    require_room((lower.polynomial * 2 + gap.polynomial, exponent))
    return [Term(comb(exponent, i), (lower,) * i + (gap,) * (exponent - i)) for i in range(exponent)]


def specialised(
    goal: Goal, lemma: Fact, images: Mapping[str, Expr], reasons: Mapping[Atom, list[Term]]
) -> Fact:
    """The lemma with the images put in. Each of its atoms becomes the sum of some terms of the goal."""
    written = substitute([atom.expression for atom in reasons], images)
    atoms = [implied(terms, written=graph) for terms, graph in zip(reasons.values(), written)]
    return goal.conclude(rules.substitute(lemma, images), atoms)
