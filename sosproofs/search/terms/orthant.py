"""Linear hypotheses as coordinates, in which a polynomial's sign may show in its coefficients."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, islice
from math import comb
from typing import Any

from flint import fmpq_mat

from sosproofs.exact.matrices import echelon_rows
from sosproofs.exact.polynomials import Polynomial, add_up, coefficients, degree, variables_of
from sosproofs.kernel.budget import TURN, spend
from sosproofs.search.formulas.atoms import Atom, Term, square

MAX_BASES = 100


@dataclass(frozen=True)
class Orthant:
    """Variable i gives way to `coordinates[i]`, which is nonnegative. The others keep any sign.

    `inverse` writes the old variables in the new ones, unless they are the same.
    """

    coordinates: dict[int, Atom]
    inverse: Sequence[Polynomial] | None = None

    @staticmethod
    def of(atoms: Sequence[Atom]) -> Orthant:
        """From the linear inequalities that imply the most of the others."""
        linear = [atom for atom in atoms if atom.degree == 1 and atom.relation in (">", ">=")]
        plain = Orthant(
            {min(a.variables): a for a in linear if a.polynomial in a.polynomial.context().gens()}
        )
        others = [atom for atom in linear if not plain.is_evident(atom.polynomial)]
        if not others:
            return plain
        mixed = frozenset().union(*(atom.variables for atom in others))
        fixed = {index: atom for index, atom in plain.coordinates.items() if index not in mixed}
        candidates = [*(atom for index, atom in plain.coordinates.items() if index in mixed), *others]
        best, most = plain, 0
        for chosen in islice(combinations(candidates, _slopes(candidates).rank()), MAX_BASES):
            if (orthant := _spanned(chosen, fixed)) is not None:
                count = sum(orthant.is_evident(atom.polynomial) for atom in candidates)
                best, most = (orthant, count) if count > most else (best, most)
            if most == len(candidates):
                break
        return best

    def inside(self, polynomial: Polynomial) -> Polynomial:
        if self.inverse is None:
            return polynomial
        count = len(variables_of(polynomial))
        spend(TURN * len(polynomial) * comb(degree(polynomial) + count, count) // 20)
        return polynomial.compose(*self.inverse)

    def is_evident(self, polynomial: Polynomial) -> bool:
        """Whether each term is nonnegative."""
        inside = self.inside(polynomial)
        if min(inside.coeffs(), default=0) < 0:
            return False
        free = variables_of(inside) - self.coordinates.keys()
        return not (free and any(monomial[i] % 2 for monomial in inside.monoms() for i in free))

    def terms(self, polynomial: Polynomial, nonzero: dict[int, Atom]) -> list[Term]:
        """An evident polynomial as products of coordinates and squares. Some variables are `nonzero`."""
        ring, terms = polynomial.context(), []
        for monomial, value in coefficients(self.inside(polynomial)).items():
            factors: list[Atom] = []
            for index, power in enumerate(monomial):
                if index in self.coordinates:
                    factors += [self.coordinates[index]] * power
                elif power:
                    factors += [nonzero.get(index) or square(ring.gen(index))] * (power // 2)
            terms.append(Term(value, tuple(factors)))
        return terms


def _slopes(atoms: Sequence[Atom]) -> fmpq_mat:
    indices = range(atoms[0].polynomial.context().nvars())
    spend(TURN * len(atoms) * len(indices))
    return fmpq_mat([[a.polynomial.derivative(i).leading_coefficient() for i in indices] for a in atoms])


def _spanned(chosen: Sequence[Atom], fixed: dict[int, Atom]) -> Orthant | None:
    """The orthant with these coordinates, if they are independent."""
    slopes, ring = _slopes(chosen), chosen[0].polynomial.context()
    if len(pivots := list(echelon_rows(slopes))) < len(chosen):
        return None
    solution = fmpq_mat([[row[j] for j in pivots] for row in slopes.tolist()]).inv()
    at_zero: dict[Any, int] = dict.fromkeys(pivots, 0)
    sides = [ring.gen(j) - atom.polynomial.subs(at_zero) for j, atom in zip(pivots, chosen)]
    inverse = list(ring.gens())
    for j, row in zip(pivots, solution.tolist()):
        inverse[j] = add_up(ring, (side * entry for side, entry in zip(sides, row)))
    return Orthant(fixed | dict(zip(pivots, chosen)), inverse)
