"""The signs of denominators, radicands and their factors, with proofs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property

from flint import fmpq

from sosproofs.exact.numbers import content
from sosproofs.exact.polynomials import Polynomial
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import (
    Atom,
    Term,
    clash,
    contradiction,
    implied,
    key_of,
    square,
)
from sosproofs.search.formulas.simplification import Conjunction, factored, merged
from sosproofs.search.terms.equations import Equation, remainder
from sosproofs.search.terms.orthant import Orthant

# A short search for a refutation of the atom, from other atoms and the equations of roots.
Refuter = Callable[[Atom, Sequence[Atom], Sequence[Equation]], Fact | None]


def factors(polynomial: Polynomial) -> list[tuple[Polynomial, int]]:
    """Up to a constant, the polynomial as a product: of irreducible powers, unless it is very large."""
    if polynomial.is_constant():
        return []
    return factored(polynomial) or [(polynomial / content(polynomial.coeffs()), 1)]


def ratio(polynomial: Polynomial, multiple: Polynomial) -> fmpq:
    """Of two polynomials that differ by a constant factor."""
    return polynomial.leading_coefficient() / (multiple.leading_coefficient() or 1)


def shown(claim: Atom, premises: Sequence[Atom], refutation: Fact) -> Atom:
    """p ≥ 0, from a refutation of −p > 0."""
    return replace(claim, premises=tuple(premises), refute=lambda _: refutation)


def not_zero(divisor: Polynomial, strict: Atom, equality: Atom | None = None) -> Atom:
    """That the divisor is not zero, since it divides the strict atom, modulo the equality."""

    def refute(opposite: Atom) -> Fact:
        whole, multiples = Term(1, (strict,)).polynomial(divisor.context()), []
        if equality is not None:
            multiples = [Term(-whole / (equality.polynomial % divisor), (equality,))]
            whole += multiples[0].polynomial(divisor.context())
        return contradiction([Term(1, (strict,)), *multiples, Term(-whole / divisor, (opposite,))])

    return Atom(divisor, "!=", None, (strict, equality) if equality else (strict,), refute)


def _as_inequality(atom: Atom) -> Atom:
    if atom.relation != "==":
        return atom
    return Atom(atom.polynomial, ">=", atom.expression, (atom,), lambda opposite: clash([atom, opposite]))


class Signs:
    """What the atoms and equations say of signs. Each answer is an atom for a constant multiple."""

    def __init__(self, atoms: Sequence[Atom], equations: Sequence[Equation], refute: Refuter | None) -> None:
        self.atoms, self.equations, self.refute = atoms, equations, refute
        self._signs: dict[str, Atom | None] = {a.key: _as_inequality(a) for a in atoms if a.relation != "!="}

    @cached_property
    def _reduced(self) -> list[Atom]:
        replaced = [equation.monomial for equation in self.equations]
        return [atom for atom in self.atoms if not any(atom.polynomial // other for other in replaced)]

    @cached_property
    def orthant(self) -> Orthant:
        return Orthant.of(self._reduced)

    @cached_property
    def nonzero_factors(self) -> dict[str, Atom]:
        strict = [atom for atom in self.atoms if atom.is_strict]
        found = {key_of(f): not_zero(f, atom) for atom in strict for f, _ in factors(atom.polynomial)}
        return found | {atom.key: atom for atom in strict if atom.key in found}

    def terms(self, polynomial: Polynomial) -> list[Term] | None:
        """Nonnegative terms that add up to the polynomial, if its coefficients show some."""
        if not self.orthant.is_evident(polynomial):
            return None
        variables = (atom for atom in self.atoms if atom.polynomial in polynomial.context().gens())
        return self.orthant.terms(polynomial, {min(a.variables): a for a in variables if a.relation == "!="})

    def evident(self, polynomial: Polynomial) -> Atom | None:
        if polynomial.is_constant():
            return Atom(polynomial**2, ">" if polynomial else ">=")
        terms = self.terms(polynomial) or self.terms(-polynomial)
        return implied(terms) if terms else None

    def _of_product(self, powers: Sequence[tuple[Polynomial, int]]) -> Atom | None:
        parts: list[Atom] = []
        for factor, times in powers:
            if times > 1:
                parts += self.squared(factor) * (times // 2) or [square(factor ** (times // 2))]
            if times % 2:
                if (known := self.sign(factor)) is None:
                    return None
                parts.append(known)
        return implied([Term(1, tuple(parts))])

    def _of_remainder(self, polynomial: Polynomial) -> Atom | None:
        """If m·p is r modulo the equations, then p has the sign of m·r."""
        rest, multiplier, multiples = remainder(polynomial, self.equations)
        squares = [self.squared(factor) * times for factor, times in factors(multiplier)]
        if not all(squares) or (known := self.sign(multiplier * rest)) is None:
            return None
        divisors = [atom for atoms in squares for atom in atoms]
        scale = ratio(known.polynomial, multiplier * rest) or 1
        return implied(
            [Term(1, (known,)), *(term.times(-scale * multiplier) for term in multiples)], divisors
        )

    def _by_search(self, polynomial: Polynomial) -> Atom | None:
        if self.refute is None:
            return None
        roots = [equation for equation in self.equations if equation.is_root]
        for claim in (Atom(polynomial, ">="), Atom(-polynomial, ">=")):
            if fact := self.refute(claim.beside(-1, ">"), self._reduced, roots):
                return shown(claim, [*self._reduced, *(root.atom for root in roots)], fact)
        return None

    def _find(self, polynomial: Polynomial) -> Atom | None:
        if any(polynomial // equation.monomial for equation in self.equations):
            return self._of_remainder(polynomial)
        if powers := factored(polynomial):
            return self._of_product(powers) or self.evident(polynomial)
        return self.evident(polynomial) or self._by_search(polynomial)

    def sign(self, polynomial: Polynomial) -> Atom | None:
        """That a multiple is nonnegative, or positive if that is known too."""
        if (key := key_of(polynomial)) not in self._signs:
            self._signs[key] = self._find(polynomial)
        known = self._signs[key]
        if known is not None and not known.is_strict and (apart := self.nonzero_factors.get(key)):
            (known,) = merged(Conjunction(polynomial.context(), (known, apart))).atoms
            self._signs[key] = known
        return known

    def nonnegative(self, polynomial: Polynomial) -> Atom | None:
        """That this very polynomial is nonnegative."""
        if (known := self.sign(polynomial)) is None or (scale := ratio(polynomial, known.polynomial)) < 0:
            return None
        return known if known.polynomial == polynomial else implied([Term(scale, (known,))])

    def nonzero(self, factor: Polynomial) -> Atom | None:
        """That a multiple of an irreducible polynomial is positive, or at least not zero."""
        if known := self.nonzero_factors.get(key_of(factor)):
            return known
        if (known := self._signs.get(key_of(factor)) or self.evident(factor)) and known.is_strict:
            return known
        root = next(
            (e for e in self.equations if e.is_root and factor == factor.context().gen(e.variable)), None
        )
        if root and root.rest and (radicand := self.sign(root.rest)) and radicand.is_strict:
            return self.nonzero_factors.setdefault(key_of(factor), not_zero(factor, radicand, root.atom))
        return None

    def positive(self, factor: Polynomial) -> Atom | None:
        """That a multiple of an irreducible polynomial is positive."""
        known = self.nonzero(factor) and self.sign(factor)
        return known if known and known.is_strict else None

    def squared(self, factor: Polynomial) -> list[Atom]:
        """Strict atoms whose product is a multiple of the square of an irreducible polynomial, or none."""
        known = self.nonzero(factor)
        return [] if known is None else [known] * (2 if known.relation == ">" else 1)
