"""Giving each product of roots one root of a polynomial, with denominators and perfect powers outside it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import gcd, lcm

from flint import fmpq

from sosproofs.exact.polynomials import Monomial, Polynomial, coefficients, degree, multiply_out, variables_of
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import (
    Atom,
    Term,
    contradiction,
    expanded,
    expression_of,
    implied,
    key_of,
    sign,
)
from sosproofs.search.terms.definitions import defining
from sosproofs.search.terms.equations import Equation, remainder
from sosproofs.search.terms.goals import Goal, Proving, Stage, by_roots, powers
from sosproofs.search.terms.quotients import at_once, cleared
from sosproofs.search.terms.signs import factors, ratio

MAX_INDEX = 12
# Perfect powers of this many primes leave a root.
TRIAL_PRIMES = 200


@dataclass(frozen=True)
class Radical:
    """monomial·below = above·radicand^(1/index), where `below` is positive and `above` is nonnegative."""

    monomial: Polynomial
    below: Polynomial
    above: Polynomial
    radicand: Polynomial
    index: int


def _order(goal: Goal, monomial: Polynomial) -> int:
    """The least power of a product of roots that has no root."""
    exponents = monomial.degrees()
    return lcm(*(root.index // gcd(root.index, int(exponents[i])) for i, root in goal.roots.items()))


def _primes(number: fmpq) -> list[tuple[int, int]]:
    parts = ((number.p, 1), (number.q, -1))
    return [(int(p), side * k) for part, side in parts for p, k in part.factor(trial_limit=TRIAL_PRIMES)]


def radical(goal: Goal, monomial: Polynomial) -> Radical | None:
    """The simplest form of a product of roots, unless one is nested or the signs are not known."""
    ring, order = goal.ring, _order(goal, monomial)
    if order > MAX_INDEX or not goal.signs.nonnegative(monomial):
        return None
    top, bottom, _ = remainder(monomial**order, goal.equations)
    if not top or variables_of(top * bottom) & goal.roots.keys():
        return None
    bases: dict[str, Polynomial] = {}
    exponents: dict[str, int] = {}
    for part, side in ((top, 1), (bottom, -1)):
        for factor, times in factors(part):
            known, key = goal.signs.sign(factor), key_of(factor)
            bases[key] = factor * (sign(ratio(known.polynomial, factor)) if known else 1)
            exponents[key] = exponents.get(key, 0) + side * times
    number = ratio(top, bottom)
    for key, base in bases.items():
        number /= base.leading_coefficient() ** exponents[key]
    parts = [(base, exponents[key], goal.signs.sign(base) is not None) for key, base in bases.items()]
    parts += [(ring.constant(prime), times, True) for prime, times in _primes(abs(number))]
    # A factor of unknown sign leaves the root as a square only.
    outside = [(base, times // order - (times // order % 2) * (not signed)) for base, times, signed in parts]
    inside = [(base, times - order * out) for (base, times, _), (_, out) in zip(parts, outside)]
    common = gcd(order, *(times for _, times in inside)) if all(signed for *_, signed in parts) else 1
    radicand = multiply_out(ring, (base ** (times // common) for base, times in inside)) * sign(number)
    below, above = (
        multiply_out(ring, (b ** (side * k) for b, k in outside if side * k > 0)) for side in (-1, 1)
    )
    return (
        Radical(monomial, below, above, radicand, order // common)
        if goal.signs.nonnegative(radicand)
        else None
    )


def _equated(goal: Goal, found: Radical, root: Polynomial, order: int) -> Equation:
    """Nonnegative numbers with equal powers are equal."""
    sides = found.monomial * found.below, found.above * root

    def refute(opposite: Atom) -> Fact:
        lower = goal.signs.nonnegative(sides[opposite.polynomial == sides[0] - sides[1]])
        if not (fact := lower and at_once(goal, implied(powers(lower, opposite, order)))):
            raise InvalidProof("two roots are not seen to be equal")
        return fact

    return Equation(found.monomial, Atom(sides[0] - sides[1], "==", None, goal.known, refute))


def _moved(found: Radical, goal: Goal) -> Radical:
    parts = (found.monomial, found.below, found.above, found.radicand)
    monomial, below, above, radicand = (part.project_to_context(goal.ring) for part in parts)
    return Radical(monomial, below, above, radicand, found.index)


def named_root(goal: Goal, radicand: Polynomial, index: int) -> Definition:
    """The definition of this root: one of the goal's own, if it has that."""
    terms = goal.context.terms
    for variable, root in goal.roots.items():
        if root.index == index and root.rest == radicand * root.lead and root.lead.is_constant():
            return terms.by_name[expression_of(goal.ring.gen(variable)).name]
    return terms.by_name[terms.root(expression_of(radicand), index).name]


def _products(goal: Goal) -> list[Polynomial]:
    """The products of roots in the claim and in the hypotheses that say more than a sign, lowest first."""
    atoms = [goal.denial, *(a for a in goal.atoms if a.relation != "!=" and len(a.polynomial) > 1)]
    found = {m for a in atoms if a.variables & goal.roots.keys() for m in by_roots(a.polynomial, goal.roots)}
    return [goal.ring.term(exp_vec=m) for m in sorted(found, key=lambda m: (sum(m), m)) if any(m)]


def adjoining(goal: Goal, definitions: Sequence[Definition], stage: Stage) -> Proving:
    """The stage's refutation of the goal with these roots among its own."""
    wider = goal.naming([definition.name for definition in definitions])
    own = {expression_of(goal.ring.gen(variable)).name for variable in goal.roots}
    new = [definition for definition in dict.fromkeys(definitions) if definition.name not in own]

    def with_equations(other: Goal, equations: list[Equation]) -> Proving:
        return other.through(other.given(equations=equations), stage)

    return goal.through(wider, lambda other: defining(other, new, with_equations))


def by_merging(goal: Goal) -> Proving | None:
    """None if every product is one root of a simplest radicand already, or cannot be made so."""
    radicals = [
        found
        for monomial in _products(goal)
        if (found := radical(goal, monomial))
        and not (
            monomial in goal.ring.gens()
            and (root := goal.roots[min(variables_of(monomial))]).index == found.index
            and root.rest == found.radicand * root.lead
        )
    ]
    names = {
        id(found): named_root(goal, found.radicand, found.index) for found in radicals if found.index > 1
    }

    def merge(other: Goal) -> Proving:
        equations = []
        for found in radicals:
            name = names.get(id(found))
            (root,) = expanded([name.variable], other.ring) if name else [other.ring.constant(1)]
            equations.append(_equated(other, _moved(found, other), root, _order(goal, found.monomial)))
        return other.through(other.given(equations=equations))

    return adjoining(goal, list(names.values()), merge) if radicals else None


def _ordered_roots(goal: Goal, atom: Atom, index: int) -> Atom:
    """From uᵏ ≥ vᵏ to u ≥ v, for variables or 1. Any other atom stays as it is."""
    terms = {value: monomial for monomial, value in coefficients(atom.polynomial).items()}
    if atom.relation not in (">", ">=") or len(atom.polynomial) != 2 or terms.keys() != {1, -1}:
        return atom
    if any(set(monomial) - {0, index} or sum(monomial) > index for monomial in terms.values()):
        return atom
    high, low = (goal.ring.term(exp_vec=[k // index for k in terms[fmpq(side)]]) for side in (1, -1))
    if (lower := goal.signs.nonnegative(high)) is None:
        return atom
    return Atom(
        high - low,
        ">=",
        None,
        (atom, lower),
        lambda opposite: contradiction([*powers(lower, opposite, index), Term(1, (atom,))]),
    )


def by_solving(goal: Goal) -> Proving | None:
    """Solve for each variable in which a radicand is linear, if that leaves at most one product of roots."""
    solvable = {
        min(variables_of(root.rest)): root
        for index, root in goal.roots.items()
        if index in goal.denial.variables and root.lead.is_constant() and degree(root.rest) == 1
        if len(variables_of(root.rest)) == 1 and variables_of(root.rest).isdisjoint(goal.roots)
    }
    kept = {index: root for index, root in goal.roots.items() if root not in solvable.values()}
    if not solvable or sum(map(any, by_roots(goal.claim, kept))) > 1:
        return None
    solved = (Equation(goal.ring.gen(index), root.atom) for index, root in solvable.items())
    return goal.through(replace(goal, equations=(*solved, *kept.values())))


def by_powers(goal: Goal) -> Proving | None:
    """If all radicands are monomials in nonnegative variables, each variable x becomes tᵏ."""
    used = sorted(frozenset().union(*map(variables_of, _products(goal))))
    radicals = [found for index in used if (found := radical(goal, goal.ring.gen(index)))]
    if len(radicals) < len(used) or any(found.radicand.coeffs() != [1] for found in radicals):
        return None
    variables = sorted(frozenset().union(*(variables_of(found.radicand) for found in radicals)))
    order = lcm(*(goal.roots[index].index for index in used))
    if (
        not variables
        or order > MAX_INDEX
        or not all(goal.signs.nonnegative(goal.ring.gen(i)) for i in variables)
    ):
        return None
    definitions = [named_root(goal, goal.ring.gen(index), order) for index in variables]

    def substitute(other: Goal) -> Proving:
        ring = other.ring
        bases = dict(zip(variables, expanded([definition.variable for definition in definitions], ring)))
        equations = []
        for found in (_moved(found, other) for found in radicals):
            exponents: Monomial = found.radicand.degrees()
            root = multiply_out(ring, (t ** (exponents[i] * order // found.index) for i, t in bases.items()))
            if root != found.monomial:
                equations.append(_equated(other, found, root, order))
        own = {min(variables_of(t)): index for index, t in bases.items()}
        inverted = (Equation(ring.gen(own[t]), e.atom) if t in own else e for t, e in other.roots.items())
        lowered = cleared(replace(other, equations=(*inverted, *equations)))
        ordered = lowered.holding(_ordered_roots(lowered, atom, order) for atom in lowered.atoms)
        return other.through(ordered)

    return adjoining(goal, definitions, substitute)
