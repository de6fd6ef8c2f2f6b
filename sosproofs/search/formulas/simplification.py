"""A conjunction of atoms, and the steps that make it simpler without a split into cases."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb
from typing import Any

from sosproofs.exact.polynomials import Polynomial, add_up, degree
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.definitions import DEFINED_NAME
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import Atom, Term, clash, key_of, names_of, reduced, rewritten
from sosproofs.search.formulas.intervals import Box

# Factoring and substituting cannot be interrupted.
MAX_FACTORED_TERMS = 500
MAX_FACTORED_DEGREE = 100
MAX_SUBSTITUTED_TERMS = 20_000


@dataclass(frozen=True)
class Conjunction:
    """Atoms that all hold. `eliminated` lists the variables that are gone, each with its atoms."""

    ring: Any
    atoms: tuple[Atom, ...]
    eliminated: tuple[tuple[int, tuple[Atom, ...]], ...] = ()

    @cached_property
    def variables(self) -> list[int]:
        return sorted(frozenset().union(*(atom.variables for atom in self.atoms)))

    @cached_property
    def by_key(self) -> dict[str, Atom]:
        return {atom.key: atom for atom in self.atoms}

    @cached_property
    def box(self) -> Box:
        return Box.of(self.ring, self.atoms)

    @cached_property
    def equalities(self) -> list[Atom]:
        found = [atom for atom in self.atoms if atom.relation == "=="]
        return sorted(found, key=lambda atom: (atom.degree, len(atom.polynomial)))

    @property
    def falsehood(self) -> Atom | None:
        return next((atom for atom in self.atoms if atom.truth is False), None)

    def holding(self, atoms: Iterable[Atom]) -> Conjunction:
        return replace(self, atoms=tuple(atoms))

    def containing(self, index: int) -> tuple[Atom, ...]:
        return tuple(atom for atom in self.atoms if index in atom.variables)

    def sign(self, polynomial: Polynomial) -> Atom | None:
        """That a constant multiple of the polynomial is positive or at least nonzero, if that is evident."""
        if polynomial.is_constant():
            return Atom(self.ring.constant(1), ">") if polynomial else None
        stated = self.by_key.get(key_of(polynomial))
        if stated is not None and stated.relation == ">":
            return stated
        return self.box.sign(polynomial) or (stated if stated is not None and stated.is_strict else None)

    def positive(self, polynomial: Polynomial) -> Atom | None:
        known = self.sign(polynomial)
        return known if known is not None and known.relation == ">" else None


def _meet(first: Atom, second: Atom) -> Atom:
    """One atom that says what two of the same key say."""
    signs = first.signs & second.signs
    if signs in (first.signs, second.signs):
        return first if signs == first.signs else second

    def refute(opposite: Atom) -> Fact:
        return clash([first, second, opposite] if signs else [first, second])

    if not signs:
        return Atom(first.polynomial * 0, ">", None, (first, second), refute)
    weak = first if first.relation == ">=" else second
    return Atom(weak.polynomial, "==" if 0 in signs else ">", weak.expression, (first, second), refute)


def merged(conjunction: Conjunction) -> Conjunction:
    """With one atom for each key, and no true constant. A false one stands alone."""
    by_key: dict[str, Atom] = {}
    for atom in conjunction.atoms:
        if atom.truth is None:
            atom = by_key[atom.key] = _meet(by_key.get(atom.key, atom), atom)
        if atom.truth is False:
            return conjunction.holding([atom])
    return conjunction.holding(by_key.values())


def factored(polynomial: Polynomial) -> list[tuple[Polynomial, int]]:
    """The irreducible factors with their multiplicities, or none if that is all there is to find."""
    if len(polynomial) > MAX_FACTORED_TERMS or not 1 < degree(polynomial) <= MAX_FACTORED_DEGREE:
        return []
    spend(100 * TURN * len(polynomial))
    factors = [(factor, int(times)) for factor, times in polynomial.factor()[1]]
    return factors if sum(times for _, times in factors) > 1 else []


def _substituted(atom: Atom, equality: Atom, index: int, unit: Atom) -> Atom:
    """The atom without the variable, whose coefficient in the equality is a multiple of `unit`."""
    ring, power = atom.polynomial.context(), int(atom.polynomial.degrees()[index])
    # A coefficient that is only known to be nonzero is used squared.
    scale = Term(1, (unit,)).polynomial(ring)
    value = -equality.polynomial.subs({index: 0}) * scale / equality.polynomial.derivative(index)
    parts, rest = [], atom.polynomial
    for k in range(power + 1):
        spend(TURN * len(rest) * len(value))
        parts.append(rest.subs({index: 0}) * value**k * scale ** (power - k))
        rest = rest.derivative(index) / (k + 1)
    multiplier = (add_up(ring, parts) - atom.polynomial * scale**power) / equality.polynomial
    return rewritten(atom, [Term(multiplier, (equality,))], [unit] * power)


def is_affordable(conjunction: Conjunction, equality: Atom, index: int) -> bool:
    sizes = (
        len(atom.polynomial)
        * comb(len(equality.polynomial) + (k := int(atom.polynomial.degrees()[index])), k)
        for atom in conjunction.containing(index)
    )
    return max(sizes) <= MAX_SUBSTITUTED_TERMS


def solved(conjunction: Conjunction, equality: Atom, index: int, unit: Atom) -> Conjunction:
    atoms = [
        _substituted(atom, equality, index, unit) if index in atom.variables else atom
        for atom in conjunction.atoms
        if atom is not equality
    ]
    return Conjunction(conjunction.ring, tuple(atoms), (*conjunction.eliminated, (index, (equality,))))


def linear_variables(atom: Atom) -> list[int]:
    """Last first, so that defined names come before the variables that they depend on."""
    powers = atom.polynomial.degrees()
    return [index for index in sorted(atom.variables, reverse=True) if powers[index] == 1]


def _by_equality(conjunction: Conjunction) -> Conjunction | None:
    """Solve for a variable with a constant coefficient, or for a quotient whose divisor is not zero."""
    names = names_of(conjunction.ring)
    for equality in conjunction.equalities:
        for index in linear_variables(equality):
            slope = equality.polynomial.derivative(index)
            is_quotient = index == max(equality.variables) and DEFINED_NAME.fullmatch(names[index])
            unit = conjunction.sign(slope) if is_quotient or slope.is_constant() else None
            if unit is not None and is_affordable(conjunction, equality, index):
                return solved(conjunction, equality, index, unit)
    return None


def _shorter_forms(conjunction: Conjunction, atom: Atom) -> Iterator[Atom]:
    """The atom modulo an equality, or without a factor whose sign is known."""
    size = atom.degree, len(atom.polynomial)
    for equality in conjunction.equalities:
        if equality is not atom and equality.degree <= atom.degree and equality.variables & atom.variables:
            spend(TURN * len(atom.polynomial) * len(equality.polynomial))
            quotient, rest = divmod(atom.polynomial, equality.polynomial)
            if (degree(rest), len(rest)) < size and len(rest) <= 2 * len(atom.polynomial):
                yield rewritten(atom, [Term(-quotient, (equality,))])
    for factor, times in factored(atom.polynomial):
        if (known := conjunction.sign(factor)) is None:
            continue
        if known.relation == ">" or times > 1:
            yield rewritten(atom, divisors=[known] * (times if known.relation == ">" else times // 2))
        elif atom.relation == "==":
            yield reduced([Term(factor, (atom,))], [known])


def _by_division(conjunction: Conjunction) -> Conjunction | None:
    for atom in conjunction.atoms:
        if shorter := next(_shorter_forms(conjunction, atom), None):
            return conjunction.holding(shorter if other is atom else other for other in conjunction.atoms)
    return None


def projected(conjunction: Conjunction, index: int, most: int) -> Conjunction | None:
    """Fourier–Motzkin elimination of a linear variable, if it takes at most so many more atoms."""
    atoms = conjunction.containing(index)
    ends: dict[int, list[tuple[Term, Atom]]] = {1: [], -1: []}
    if any(atom.relation in ("==", "!=") or atom.polynomial.degrees()[index] > 1 for atom in atoms):
        return None
    for atom in atoms:
        slope = atom.polynomial.derivative(index)
        if (unit := conjunction.positive(slope)) is None:
            return None
        ratio = slope.leading_coefficient() / unit.polynomial.leading_coefficient()
        ends[1 if ratio > 0 else -1].append((Term(1 / abs(ratio), (atom,)), unit))
    if len(ends[1]) * len(ends[-1]) > len(atoms) + most:
        return None
    pairs = [reduced([a.times(1, v), b.times(1, u)]) for a, u in ends[1] for b, v in ends[-1]]
    rest = (atom for atom in conjunction.atoms if index not in atom.variables)
    return Conjunction(conjunction.ring, (*rest, *pairs), (*conjunction.eliminated, (index, atoms)))


def _by_projection(conjunction: Conjunction) -> Conjunction | None:
    for index in conjunction.variables:
        slopes = (atom.polynomial.derivative(index) for atom in conjunction.containing(index))
        if all(slope.is_constant() for slope in slopes) and (found := projected(conjunction, index, 0)):
            return found
    return None


def simplified(conjunction: Conjunction) -> Conjunction:
    """A conjunction that has a solution exactly if this one has."""
    while not (conjunction := merged(conjunction)).falsehood:
        simpler = _by_equality(conjunction) or _by_division(conjunction) or _by_projection(conjunction)
        if simpler is None:
            break
        conjunction = simpler
    return conjunction
