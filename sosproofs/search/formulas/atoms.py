"""Signs of polynomials, assumed or derived, and the contradictions that they add up to.

A *refutation* is a kernel fact that concludes −1. It takes each atom as a hypothesis. The proof of a
derived atom is built later, by `justified`, and only if the refutation uses it.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from flint import fmpq, fmpq_mpoly_ctx

from sosproofs.exact.numbers import content
from sosproofs.exact.polynomials import Polynomial, add_up, degree, multiply_out, to_expression, variables_of
from sosproofs.kernel import rules
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.case_rules import divide, sign_cases
from sosproofs.kernel.errors import require
from sosproofs.kernel.expression import ONE, Expr, constant
from sosproofs.kernel.formulas import Assumption, nonzero, positive
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.relaxation.derivation import product_of, restated, weighted_sum

ABSURD = constant(-1)
SIGNS = {">": frozenset({1}), ">=": frozenset({0, 1}), "==": frozenset({0}), "!=": frozenset({-1, 1})}
# A cut reads better than cases, but a chain of cuts multiplies the degrees that the kernel counts.
MAX_CUT_DEGREE = 40


def ring_of(names: Sequence[str]) -> Any:
    """The polynomials in these variables. FLINT wants ASCII names, and at least one."""
    return fmpq_mpoly_ctx.get([quote(name) for name in names or ["x"]], "deglex")


@lru_cache(maxsize=64)
def names_of(ring: Any) -> tuple[str, ...]:
    return tuple(map(unquote, ring.names()))


def expanded(expressions: Sequence[Expr], ring: Any) -> list[Polynomial]:
    same: dict[str | int, str | int] = {index: index for index in range(ring.nvars())}
    return [polynomial.project_to_context(ring, same) for polynomial in expand(expressions, names_of(ring))]


def expression_of(polynomial: Polynomial) -> Expr:
    return to_expression(polynomial, names_of(polynomial.context()))


def sign(number: fmpq) -> int:
    return int(number > 0) - int(number < 0)


def key_of(polynomial: Polynomial) -> str:
    """The same for polynomials that differ by a constant factor."""
    spend(TURN * len(polynomial))
    return str(polynomial / (polynomial.leading_coefficient() or 1))


@dataclass(frozen=True, eq=False)
class Atom:
    """`polynomial relation 0`. `written` is its graph in the kernel, if that is not the expanded one.

    An atom is assumed, unless `refute` gives a refutation from its `premises` and any opposite atom,
    or `prove` gives the fact that it is nonnegative.
    """

    polynomial: Polynomial
    relation: str
    written: Expr | None = None
    premises: tuple[Atom, ...] = ()
    refute: Callable[[Atom], Fact] | None = None
    prove: Callable[[], Fact] | None = None
    serial: int = field(default_factory=count().__next__)

    def __repr__(self) -> str:
        return f"{unquote(str(self.polynomial))} {self.relation} 0"

    @cached_property
    def expression(self) -> Expr:
        return self.written or expression_of(self.polynomial)

    @cached_property
    def key(self) -> str:
        return key_of(self.polynomial)

    @cached_property
    def signs(self) -> frozenset[int]:
        """The signs that it allows to the monic polynomial of its `key`."""
        return frozenset(s * (sign(self.polynomial.leading_coefficient()) or 1) for s in SIGNS[self.relation])

    @cached_property
    def variables(self) -> frozenset[int]:
        return variables_of(self.polynomial)

    @property
    def degree(self) -> int:
        return degree(self.polynomial)

    @property
    def is_strict(self) -> bool:
        return self.relation in (">", "!=")

    @cached_property
    def truth(self) -> bool | None:
        """None unless the polynomial is a constant."""
        if not self.polynomial.is_constant():
            return None
        return sign(self.polynomial.leading_coefficient()) in SIGNS[self.relation]

    @cached_property
    def assumptions(self) -> tuple[Assumption, ...]:
        if self.is_strict:
            return (positive if self.relation == ">" else nonzero)(self.expression)
        return (Hypothesis(self.expression, self.relation == "=="),)

    @cached_property
    def fact(self) -> Fact:
        """That the polynomial is nonnegative or, for `!=`, that its square is."""
        if self.prove and not self.refute:
            return self.prove()
        return (rules.square if self.relation == "!=" else rules.hypothesis)(self.expression)

    def beside(self, direction: int, relation: str) -> Atom:
        """The assumption that this polynomial, or its negative, has another relation to zero."""
        return Atom(self.polynomial * direction, relation, self.expression * direction)

    @cached_property
    def _excluded(self) -> list[Fact | None]:
        """Refutations of the signs +, 0 and −, or None for one that is allowed."""
        if (refute := self.refute) is None:
            return [None] * 3
        if self.relation == ">":
            return [None, *[refute(self.beside(-1, ">="))] * 2]
        options = {1: (1, ">"), 0: (1, "=="), -1: (-1, ">")}
        return [None if s in SIGNS[self.relation] else refute(self.beside(*o)) for s, o in options.items()]

    @cached_property
    def _lemma(self) -> Fact | None:
        return self.prove and restated(self.prove(), self.expression)

    def discharged(self, fact: Fact) -> Fact:
        """The fact, resting on this atom's premises where it rested on the atom."""
        used = [assumed for assumed in self.assumptions if assumed in fact.hypotheses]
        if not used or self.refute is None:
            return fact
        if used == [Hypothesis(self.expression, False)] and (lemma := self._lemma):
            uses = [*fact.hypotheses.values(), *lemma.hypotheses.values()]
            if max(fact.degree, lemma.degree, *(use.times for use in uses)) <= MAX_CUT_DEGREE:
                return rules.cut(fact, [lemma])
        return sign_cases(fact.polynomial, self.expression, [other or fact for other in self._excluded])


class Term(NamedTuple):
    """`multiplier·Π factors`, where a `!=` factor counts squared.

    The multiplier is a positive number, or any polynomial if a factor is an equality.
    """

    multiplier: Any
    factors: tuple[Atom, ...] = ()

    def polynomial(self, ring: Any) -> Polynomial:
        parts = (atom.polynomial ** (1 + (atom.relation == "!=")) for atom in self.factors)
        product: Polynomial = multiply_out(ring, parts) * self.multiplier
        spend(TURN * len(product))
        return product

    @property
    def vanishes(self) -> bool:
        return not self.multiplier or any(atom.relation == "==" for atom in self.factors)

    @property
    def is_strict(self) -> bool:
        return bool(self.multiplier) and all(atom.is_strict for atom in self.factors)

    def times(self, multiplier: Any, *factors: Atom) -> Term:
        return Term(self.multiplier * multiplier, self.factors + factors)

    def weighted(self, ring: Any) -> tuple[fmpq, Fact]:
        """A weight and a fact whose product is the term. A true constant is part of the weight."""
        if equal := next((atom for atom in self.factors if atom.relation == "=="), None):
            cofactor = expression_of(self.polynomial(ring) / equal.polynomial)
            return fmpq(1), rules.equality(equal.expression, cofactor)
        numbers = Term(self.multiplier, tuple(atom for atom in self.factors if atom.truth))
        facts = [atom.fact for atom in self.factors if not atom.truth] or [rules.square(ONE)]
        weight = numbers.polynomial(ring).leading_coefficient()
        return weight, product_of(facts)


def _ring(terms: Iterable[Term]) -> Any:
    return next((atom.polynomial.context() for term in terms for atom in term.factors), None) or ring_of([])


def total(terms: Sequence[Term]) -> Fact:
    """That the sum of the terms is nonnegative."""
    ring = _ring(terms)
    kept = [t for t in terms if t.multiplier and not any(a.truth and not a.polynomial for a in t.factors)]
    return weighted_sum([term.weighted(ring) for term in kept])


def justified(fact: Fact, atoms: Iterable[Atom], known: Collection[Atom] = ()) -> Fact:
    """The fact, with the derived `atoms` traced back to `known` ones or to assumptions."""
    stop, derived, pending = set(known), set(), list(atoms)
    while pending:
        if (atom := pending.pop()) not in stop and atom not in derived:
            derived.add(atom)
            pending += atom.premises
    for atom in sorted(derived, key=lambda atom: -atom.serial):
        fact = atom.discharged(fact) if atom.refute else fact
    return fact


def factors_of(terms: Iterable[Term]) -> tuple[Atom, ...]:
    return tuple(dict.fromkeys(atom for term in terms for atom in term.factors))


def contradiction(terms: Sequence[Term]) -> Fact:
    """The refutation from terms that add up to zero, of which one is strict."""
    ring, strict = _ring(terms), [index for index, term in enumerate(terms) if term.is_strict]
    require(bool(strict), "no term is strict")
    index = min(strict, key=lambda i: sum(not atom.truth for atom in terms[i].factors))
    weight, denominator = terms[index].weighted(ring)
    rest = total([term.times(1 / weight) for term in (*terms[:index], *terms[index + 1 :])])
    if denominator.polynomial is ONE and not denominator.hypotheses:
        return restated(rest, ABSURD)
    return divide(ABSURD, rest, denominator)


def refutation(terms: Sequence[Term], known: Collection[Atom]) -> Fact:
    """The same, with the terms' factors traced back to known atoms."""
    return justified(contradiction(terms), factors_of(terms), known)


def square(base: Polynomial) -> Atom:
    return Atom(base**2, ">=", prove=lambda: rules.square(expression_of(base)))


def proved(polynomial: Polynomial, fact: Fact) -> Atom:
    """`polynomial ≥ 0`, which the fact concludes."""
    return Atom(polynomial, ">=", fact.polynomial, prove=lambda: fact)


def implied(terms: Sequence[Term], divisors: Sequence[Atom] = (), written: Expr | None = None) -> Atom:
    """The sum of the terms over the product of strict `divisors`: positive, zero or just nonnegative."""
    ring, below = _ring(terms), Term(1, tuple(divisors))
    polynomial = add_up(ring, (term.polynomial(ring) for term in terms)) / below.polynomial(ring)
    vanishes = all(term.vanishes for term in terms)
    relation = "==" if vanishes else ">" if any(term.is_strict for term in terms) else ">="

    def refute(opposite: Atom) -> Fact:
        direction = -1 if vanishes and opposite.polynomial == polynomial else 1
        return contradiction([below.times(1, opposite), *(term.times(direction) for term in terms)])

    direct = None if divisors else lambda: total(terms)
    return Atom(polynomial, relation, written, factors_of([*terms, below]), refute, direct)


def reduced(terms: Sequence[Term], divisors: Sequence[Atom] = ()) -> Atom:
    """The same, scaled to coprime integer coefficients."""
    scale = 1 / content(implied(terms, divisors).polynomial.coeffs())
    return implied([term.times(scale) for term in terms], divisors)


def rewritten(
    atom: Atom, multiples: Sequence[Term] = (), factors: Sequence[Atom] = (), divisors: Sequence[Atom] = ()
) -> Atom:
    """The atom's relation for (atom·factors + multiples)/divisors: of equalities, and of strict atoms."""
    if atom.relation != "!=":
        return reduced([Term(1, (atom, *factors)), *multiples], divisors)
    ring, below = atom.polynomial.context(), Term(1, tuple(divisors))
    product = atom.polynomial * Term(1, tuple(factors)).polynomial(ring)
    polynomial = add_up(ring, [product, *(t.polynomial(ring) for t in multiples)]) / below.polynomial(ring)
    scale = content(polynomial.coeffs())

    def refute(opposite: Atom) -> Fact:
        vanishing = [*multiples, below.times(-scale, opposite)]
        return contradiction([Term(1, (atom, *factors)), *(t.times(atom.polynomial) for t in vanishing)])

    return Atom(polynomial / scale, "!=", None, (atom, *factors, *factors_of(multiples), *divisors), refute)


def clash(atoms: Sequence[Atom]) -> Fact:
    """The refutation from atoms of one key that allow no sign together, or from a false constant."""
    if false := next((atom for atom in atoms if atom.truth is False), None):
        value = false.polynomial.leading_coefficient()
        if false.refute:
            relation = ">" if value else "==" if false.relation == "!=" else ">="
            return false.refute(false.beside(sign(value) or 1, relation))
        return contradiction([Term(-sign(value) or 1, (false,)), Term(abs(value))])
    strict = [Term(1, (atom,)) for atom in sorted(atoms, key=lambda atom: len(atom.signs)) if atom.is_strict]
    options = [(atom,) for atom in atoms] + [(a, b) for a in atoms for b in atoms if a.signs != b.signs]
    ring = atoms[0].polynomial.context()
    for factors in options:
        other = Term(1, factors).polynomial(ring)
        for term in strict:
            ratio, remainder = divmod(-term.polynomial(ring), other)
            is_positive = ratio.is_constant() and ratio.leading_coefficient() > 0
            if not remainder and (is_positive or Term(1, factors).vanishes):
                return contradiction([term, Term(ratio, factors)])
    raise ValueError("the atoms do not contradict each other")
