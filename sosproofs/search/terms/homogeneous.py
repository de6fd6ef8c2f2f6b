"""Trading an equality for homogeneity, and homogeneity for an equality."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import gcd
from typing import Any

from sosproofs.exact.polynomials import Monomial, Polynomial, add_up, coefficients, degree, multiply_out
from sosproofs.kernel.expression import ONE, variable
from sosproofs.relaxation.structure.graded import Root, weighted_degrees
from sosproofs.search.formulas.atoms import Atom, Term, expanded, expression_of, implied, names_of, rewritten
from sosproofs.search.terms.definitions import defining
from sosproofs.search.terms.equations import Equation, product, require_room
from sosproofs.search.terms.goals import Goal, Proving, Stage, by_zero, specialised
from sosproofs.search.terms.isolation import raised
from sosproofs.search.terms.signs import not_zero, ratio


def _forms(polynomial: Polynomial) -> dict[int, Polynomial]:
    """The homogeneous parts by their degrees, highest first."""
    parts: dict[int, dict[Monomial, Any]] = defaultdict(dict)
    for monomial, value in coefficients(polynomial).items():
        parts[sum(monomial)][monomial] = value
    return {own: polynomial.context().from_dict(terms) for own, terms in parts.items()}


def _as_form(atom: Atom, equality: Atom, low: Atom) -> Atom | None:
    """The equality says that a form equals `low`, a positive form of lower degree. Their ratio is 1."""
    parts, step = _forms(atom.polynomial), equality.degree - low.degree
    if len(_residues(atom.polynomial, step)) > 1:
        return None
    if not (most := (atom.degree - min(parts)) // step):
        return atom
    high, lower = _forms(equality.polynomial).values()
    require_room((high, most))
    require_room((low.polynomial, most))
    high *= -ratio(low.polynomial, lower)
    lifts = {(atom.degree - own) // step: part for own, part in parts.items()}
    form = add_up(
        high.context(), (product(p, high**j * low.polynomial ** (most - j)) for j, p in lifts.items())
    )
    multiplier = (form - atom.polynomial * low.polynomial**most) / equality.polynomial
    return rewritten(atom, [Term(multiplier, (equality,))], [low] * most)


def _between_forms(goal: Goal) -> Iterator[tuple[Atom, Atom]]:
    """Each equality between two forms of different degrees, with the sign of the lower one."""
    for equality in (atom for atom in goal.atoms if atom.relation == "=="):
        if len(parts := list(_forms(equality.polynomial).values())) == 2 and (
            low := goal.signs.sign(parts[1])
        ):
            yield equality, low


def _residues(polynomial: Polynomial, step: int) -> dict[int, Polynomial]:
    """The sums of the terms whose degrees agree modulo the step."""
    sums: dict[int, Polynomial] = {}
    for own, part in _forms(polynomial).items():
        sums[own % step] = part + sums.get(own % step, 0)
    return sums


def by_homogenising(goal: Goal, stage: Stage) -> Proving | None:
    """Give up an equality between two forms, if powers of their ratio make the claim a form."""
    for equality, low in _between_forms(goal):
        if len(_residues(goal.claim, equality.degree - low.degree)) > 1:
            continue
        if not low.is_strict:
            return by_zero(goal, low, goal.context.refute)
        denial, *forms = (_as_form(a, equality, low) for a in (goal.denial, *goal.atoms) if a is not equality)
        return (
            goal.through(replace(goal, denial=denial).holding(filter(None, forms)), stage) if denial else None
        )
    return None


def by_residues(goal: Goal) -> Proving:
    """If the claim's degrees leave two residues, isolate one part. A power of each can be homogenised."""
    yield 0
    for equality, low in _between_forms(goal):
        if len(parts := _residues(goal.claim, step := equality.degree - low.degree)) == 2:
            exponent = step // gcd(step, max(parts) - min(parts))
            for lower in filter(None, map(goal.signs.nonnegative, parts.values())):
                return (yield from raised(goal, lower, exponent))
    return None


def _in_ratios(polynomial: Polynomial, cycle: Sequence[int]) -> tuple[Polynomial, list[int]]:
    """With each variable of the cycle divided by the next; and the exponents that then clear denominators."""
    terms: dict[Monomial, Any] = defaultdict(int)
    for monomial, value in coefficients(polynomial).items():
        exponents = list(monomial)
        for index, following in zip(cycle, [*cycle[1:], cycle[0]]):
            exponents[following] -= monomial[index]
        terms[tuple(exponents)] += value
    shifts = [-min(0, *column) for column in zip(*terms)]
    shifted = {tuple(map(sum, zip(monomial, shifts))): value for monomial, value in terms.items() if value}
    return polynomial.context().from_dict(shifted), shifts


def by_ratios(goal: Goal, stage: Stage) -> Proving | None:
    """Positive variables with product 1 are x/y, y/z, ..., z/x, in which the claim is a form."""
    ring, one = goal.ring, Atom(goal.ring.constant(1), ">")
    for equality in (atom for atom in goal.atoms if atom.relation == "==" and len(atom.variables) > 1):
        indices = sorted(equality.variables)
        unit = multiply_out(ring, map(ring.gen, indices)) - 1
        if equality.polynomial in (unit, -unit) and goal.denial.variables <= equality.variables:
            break
    else:
        return None
    wider = goal.given(*(not_zero(ring.gen(index), one, equality) for index in indices))
    signs = {index: known for index in indices if (known := wider.signs.nonnegative(ring.gen(index)))}
    if len(signs) < len(indices):
        return None
    cycle = min(indices, indices[::-1], key=lambda order: degree(_in_ratios(goal.claim, order)[0]))
    # With the last new variable at 1, each other is a product of old ones.
    factors = {index: tuple(signs[j] for j in cycle[place:-1]) or (one,) for place, index in enumerate(cycle)}
    images = [Term(1, factors[i]).polynomial(ring) if i in factors else x for i, x in enumerate(ring.gens())]
    reasons = {Atom(ring.gen(index), ">"): [Term(1, factors[index])] for index in indices}
    for atom in (*goal.atoms, goal.denial):
        if (
            atom.relation in (">", ">=")
            and atom.variables <= equality.variables
            and (len(atom.polynomial) > 1 or atom is goal.denial)
        ):
            form, shifts = _in_ratios(atom.polynomial, cycle)
            multiple = Term(1, (atom, *(f for index in indices for f in factors[index] * shifts[index])))
            rest = (form.compose(*images) - multiple.polynomial(ring)) / equality.polynomial
            reasons[Atom(form, atom.relation)] = [multiple, Term(rest, (equality,))]
    *atoms, denial = reasons

    def by_lemma(other: Goal) -> Proving:
        lemma = yield from stage(Goal(denial, tuple(atoms), (), goal.context))
        named = {names_of(ring)[index]: expression_of(images[index]) for index in indices}
        return lemma and specialised(other, lemma, named, reasons)

    return goal.through(wider, by_lemma)


def by_normalising(goal: Goal, roots: Sequence[Root], stage: Stage) -> Proving:
    """If the goal is homogeneous on an orthant, the stage may assume that the coordinates have mean 1."""
    plain = frozenset().union(*(atom.variables for atom in goal.known)) - goal.roots.keys()
    coordinates = goal.signs.orthant.coordinates
    weights = [weighted_degrees(atom.polynomial, roots) for atom in goal.known]
    is_homogeneous = all(len(w) == 1 for w in weights) and all(root.weight.denominator == 1 for root in roots)
    if not (plain and is_homogeneous and plain <= coordinates.keys()):
        return stage(goal)
    terms = [Term(1, (coordinates[index],)) for index in sorted(plain)]
    at_ones = implied(terms).polynomial(*[1] * goal.ring.nvars())
    mean = implied([term.times(1 / at_ones) for term in terms] if at_ones > 0 else terms)
    inverse = goal.context.terms.quotient(ONE, mean.expression)

    def scaled(other: Goal, equations: list[Equation]) -> Proving:
        ring, unit = other.ring, equations[0].atom
        w, total = expanded([inverse, mean.expression], ring)
        divisor = other.signs.nonnegative(total)
        assert divisor is not None
        factor = implied([Term(1, (Atom(w**0, ">"),)), Term(1, (unit,))], [divisor])
        atoms = [atom for atom in other.atoms if atom.relation != "!=" and atom.key != divisor.key]
        atoms += [divisor] * (len(plain) == 1)
        inner = replace(other, atoms=(*atoms, Atom(total - 1, "==")))
        reasons = {
            atom: [Term(1, (atom, *[factor] * int(max(weighted_degrees(atom.polynomial, roots)))))]
            for atom in inner.known
        }
        reasons[inner.atoms[-1]] = [Term(1, (unit,))]
        exponents = dict.fromkeys(plain, 1) | {root.variable: int(root.weight) for root in roots}
        images = {names_of(ring)[i]: inverse**k * variable(names_of(ring)[i]) for i, k in exponents.items()}
        lemma = yield from stage(inner)
        return lemma and specialised(other, lemma, images, reasons)

    def positive(other: Goal) -> Proving:
        definition = goal.context.terms.by_name[inverse.name]
        return other.through(
            other.naming([inverse.name]), lambda wider: defining(wider, [definition], scaled)
        )

    return goal.through(goal.given(mean), positive) if mean.is_strict else by_zero(goal, mean, positive)
