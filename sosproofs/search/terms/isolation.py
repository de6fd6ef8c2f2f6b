"""Removing a root from the claim: by isolating it and raising to a power, or by multiplying through by it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from sosproofs.exact.polynomials import Monomial, add_up, degree, is_homogeneous
from sosproofs.search.formulas.atoms import Atom, Term, implied, names_of, reduced, rewritten
from sosproofs.search.terms.goals import Goal, Proving, by_roots, by_sign, by_zero, powers
from sosproofs.search.terms.radicals import Radical, adjoining, named_root, radical


def raised(goal: Goal, lower: Atom, exponent: int, *further: Atom) -> Proving:
    """With u ≥ 0 as `lower`, the denial says that some v exceeds u. Then vᵏ > uᵏ."""
    return goal.through(replace(goal.given(*further), denial=reduced(powers(lower, goal.denial, exponent))))


def by_isolation(goal: Goal) -> Proving | None:
    """Put the last root alone on one side, and raise both sides to its index."""
    root = [root for index, root in goal.roots.items() if index in goal.denial.variables][-1]
    parts = by_roots(goal.claim, [root.variable])
    if sum(map(any, parts)) > 1 or goal.denial.relation not in (">", ">="):
        return None
    rest = goal.claim.subs({root.variable: 0})
    if lower := goal.signs.nonnegative(goal.claim - rest):
        upper = implied([Term(1, (goal.denial,)), Term(1, (lower,))])
        return raised(goal, lower, root.index, *[upper] * upper.variables.isdisjoint(goal.roots))
    if lower := goal.signs.evident(rest) and goal.signs.nonnegative(rest):
        return raised(goal, lower, root.index)
    return by_sign(
        rest,
        lambda case: (
            goal.through(replace(goal, denial=case)) if case.is_strict else raised(goal, case, root.index)
        ),
    )


def _odd_one_out(goal: Goal, radicals: dict[Monomial, Radical]) -> Monomial | None:
    """The product of roots with the lowest radicand, among those whose term is like no other."""
    shapes = {
        monomial: (
            degree(found.radicand),
            found.index,
            *(tuple(sorted(part.coeffs())) for part in (found.radicand, goal.root_monomials[monomial])),
        )
        for monomial, found in radicals.items()
    }
    counts = Counter(shapes.values())
    return min((m for m, shape in shapes.items() if counts[shape] == 1), key=shapes.__getitem__, default=None)


def _times_new_root(goal: Goal, radicals: Iterable[Radical]) -> Proving | None:
    """Where the roots are alike, give them whole degrees, and rational values where all variables are 1.

    A symmetric claim is often tight there, and a rational certificate has no irrational tangents.
    """
    ones = [1] * goal.ring.nvars()
    (value, index, gap), *others = {
        (r.radicand(*ones), r.index, -degree(r.radicand) % r.index) for r in radicals
    }
    signs = [atom.polynomial for i, atom in goal.signs.orthant.coordinates.items() if i not in goal.roots]
    total = add_up(goal.ring, signs)
    scale = (total / total(*ones)) ** gap if total(*ones) > 0 and is_homogeneous(total) else total**0
    is_power = value > 0 and all(part.root(index) ** index == part for part in (value.p, value.q))
    if others or value <= 0 or (is_power and scale.is_one()):
        return None
    definition = named_root(goal, scale / value, index)
    return adjoining(goal, [definition], lambda g: _times(g, {names_of(g.ring).index(definition.name): 1}))


def by_multiplying(goal: Goal) -> Proving | None:
    """If every term has a root, make one term rational. That also absorbs the root of a constant."""
    if not all(map(any, goal.root_monomials)):
        return None
    radicals = {m: found for m in goal.root_monomials if (found := radical(goal, goal.ring.term(exp_vec=m)))}
    if len(radicals) < len(goal.root_monomials):
        return None
    if (monomial := _odd_one_out(goal, radicals)) is None:
        return _times_new_root(goal, radicals.values())
    return _times(goal, {index: -monomial[index] % root.index for index, root in goal.roots.items()})


def _times(goal: Goal, exponents: dict[int, int]) -> Proving:
    factors: list[Atom] = []
    for index in filter(exponents.get, exponents):
        root = goal.ring.gen(index)
        if (apart := goal.signs.nonzero(root)) is None:
            if (weak := goal.signs.nonnegative(root)) is None:
                return None
            return (yield from by_zero(goal, weak, lambda other: _times(other, exponents)))
        if (positive := goal.signs.positive(apart.polynomial)) is None:
            return None
        factors += [positive] * exponents[index]
    return (yield from goal.through(replace(goal, denial=rewritten(goal.denial, factors=factors))))
