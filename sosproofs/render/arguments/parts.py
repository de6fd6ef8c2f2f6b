"""The parts of an argument, and the scope in which one is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from flint import fmpq

from sosproofs.exact.polynomials import to_expression
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, substitute, unscaled
from sosproofs.kernel.formulas import (
    Assumption,
    nonzero,
    polynomials_of,
)
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Factor, Gram, Nonnegative, Square, Term, Vanishing
from sosproofs.syntax.notation import ordered_names

Images = Mapping[str, Expr]


class Sum(NamedTuple):
    """Terms that are known to be positive, and others that are nonnegative."""

    strict: list[Term]
    weak: list[Term]

    @property
    def terms(self) -> list[Term]:
        return [*self.weak, *self.strict]

    def times(self, weight: fmpq) -> Sum:
        return Sum(*(squares.summed([weight], [part]) for part in self))


class Solution(NamedTuple):
    """`multiplier·f = total`, where −f is a factor in an identity."""

    multiplier: Term
    total: Sum


class Identity(NamedTuple):
    """A positive sum that is identically zero, once the polynomials in `lemmas` are shown nonnegative."""

    total: Sum
    uses: frozenset[Expr]
    lemmas: Sequence[Fact] = ()

    def solved(self, denial: Expr) -> Solution | None:
        """The identity as a proof about −denial, if the denial is in it linearly."""
        own = [term for term in self.total.terms if denial in assumed_in(term)]
        if not own or any(isinstance(f, Gram | Vanishing) for term in own for f in term.factors):
            return None
        others = Sum(*([term for term in part if denial not in assumed_in(term)] for part in self.total))
        if all(len(term.factors) == 1 for term in own):
            return Solution(Term(fmpq(1), ()), others.times(1 / sum((term.weight for term in own), fmpq(0))))
        if len(own) > 1 or assumed_in(own[0]).count(denial) > 1 or not self.total.strict:
            return None
        return Solution(without(own[0], denial)._replace(weight=fmpq(1)), others.times(1 / own[0].weight))

    def squeezed(self) -> list[Expr]:
        """The pair p, q, if the identity only says that p ≥ 0 and q = −c·p ≥ 0 leave no value but zero."""
        strict, weak = self.total
        if len(strict) != 1 or len(weak) != 1 or len(strict[0].factors) != 1 or len(weak[0].factors) != 2:
            return []
        pair = assumed_in(weak[0])
        return pair if squared_in(strict) and len(pair) == 2 and (ratio(*pair) or 0) < 0 else []

    def equated(self, base: Expr, shown: Iterable[Term]) -> Solution | None:
        """A proof that the base is zero, if its square is the positive term and it divides those `shown`."""
        if len(self.total.strict) != 1 or base not in squared_in(self.total.strict):
            return None
        (square,), terms = self.total.strict, []
        for term in shown:
            if len(term.factors) != 1 or not isinstance(zero := term.factors[0], Vanishing):
                return None
            if (multiplier := quotient(zero.multiplier, base)) is None:
                return None
            terms.append(Term(-term.weight / square.weight, (zero._replace(multiplier=multiplier),)))
        factors = list(square.factors)
        del factors[next(i for i, f in enumerate(factors) if isinstance(f, Square) and f.base is base)]
        return Solution(Term(fmpq(1), tuple(factors)), Sum([], terms))


class Lemma(NamedTuple):
    """`polynomial operator 0`, as its opposite gives the identity. A routine lemma has none."""

    polynomial: Expr
    operator: str
    identity: Identity | None
    uses: frozenset[Expr]

    @property
    def contradiction(self) -> Identity | None:
        """The identity, if it has no need of the lemma's opposite, and so ends the argument."""
        if self.identity is None or not (strict := self.identity.total.strict):
            return None
        positive = [*squared_in(strict), *(g for term in strict for g in assumed_in(term))]
        is_used = any(-self.polynomial in assumed_in(term) for term in self.identity.total.terms)
        is_apart = set(nonzero(self.polynomial)).isdisjoint(f for g in positive for f in nonzero(g))
        return self.identity if is_apart and not is_used else None


class Cases(NamedTuple):
    branches: list[tuple[Sequence[Assumption], list[Part]]]
    uses: frozenset[Expr]


class Instance(NamedTuple):
    """A step that is read later: a substitution, a box, or a division of format 1."""

    fact: Fact
    scope: Scope
    uses: frozenset[Expr]


class Remainder(NamedTuple):
    """That a polynomial, which was taken to be nonnegative, is so."""

    fact: Fact
    images: Images
    uses: frozenset[Expr]


Part = Identity | Lemma | Cases | Instance | Remainder


def assumed_in(term: Term) -> list[Expr]:
    return [factor.polynomial for factor in term.factors if isinstance(factor, Nonnegative)]


def squared_in(terms: Iterable[Term]) -> list[Expr]:
    return [factor.base for term in terms for factor in term.factors if isinstance(factor, Square)]


def quotient(dividend: Expr, divisor: Expr) -> Expr | None:
    """None unless the division is exact."""
    names = ordered_names([dividend, divisor])
    above, below = expand([dividend, divisor], names)
    return to_expression(above / below, names) if below and not above % below else None


def ratio(first: Expr, second: Expr) -> fmpq | None:
    """The number c ≠ 0 with first = c·second, if there is one."""
    if set(ordered_names([first])) != set(ordered_names([second])) or not (whole := quotient(first, second)):
        return None
    return None if whole.degree else unscaled(whole)[0] or None


def without(term: Term, polynomial: Expr) -> Term:
    kept = (f for f in term.factors if not isinstance(f, Nonnegative) or f.polynomial is not polynomial)
    return Term(term.weight, tuple(kept))


@dataclass(frozen=True)
class Scope:
    """`images` replace the variables. A step that is no contradiction proves the negative of `denial`.

    `inlined` has the sums that stand for lemmas, and `supposed` the polynomials whose signs rest on
    the claim being false. `signed` has the variables that a stated lemma shows to be nonnegative.
    """

    images: Images = field(default_factory=dict)
    denial: Term | None = None
    inlined: Mapping[Hypothesis, Sum] = field(default_factory=dict)
    supposed: frozenset[Expr] = frozenset()
    signed: frozenset[Expr] = frozenset()

    def moved(self, polynomial: Expr) -> Expr:
        return substitute([polynomial], self.images)[0] if self.images else polynomial

    def proving(self, polynomial: Expr) -> Scope:
        return replace(self, denial=Term(fmpq(1), (Nonnegative(-self.moved(polynomial)),)))

    def uses(self, fact: Fact) -> frozenset[Expr]:
        direct = set(map(self.moved, polynomials_of(fact.hypotheses)))
        sums = (total for assumed, total in self.inlined.items() if assumed.polynomial in direct)
        return frozenset(direct.union(*(assumed_in(term) for total in sums for term in total.terms)))

    def _options(self, factor: Factor, is_strict: bool) -> list[tuple[bool, Term]]:
        """The terms of a factor, each with whether it is positive where the factor is."""
        factor = squares.substituted(factor, dict(self.images)) if self.images else factor
        if isinstance(factor, Nonnegative):
            # A positive factor that is also shown to be zero stays, or the sum would have no positive term.
            is_kept = is_strict and not self.inlined.keys().isdisjoint(
                Hypothesis(g, True) for g in (factor.polynomial, -factor.polynomial)
            )
            if not is_kept and (total := self.inlined.get(Hypothesis(factor.polynomial, False))):
                return [*((True, term) for term in total.strict), *((False, term) for term in total.weak)]
            if (number := unscaled(factor.polynomial))[1] is ONE and number[0] > 0:
                return [(True, Term(number[0], ()))]
        if isinstance(factor, Vanishing) and (total := self.inlined.get(Hypothesis(factor.polynomial, True))):
            return [
                (False, Term(term.weight, (zero._replace(multiplier=zero.multiplier * factor.multiplier),)))
                for term in total.terms
                for zero in term.factors
                if isinstance(zero, Vanishing)
            ]
        return [(True, Term(fmpq(1), (factor,)))]

    def resolved(self, terms: Iterable[Term], is_strict: bool) -> Iterator[tuple[bool, Term]]:
        for term in terms:
            options = (self._options(factor, is_strict) for factor in term.factors)
            for count, choice in enumerate(product(*options)):
                if count > squares.MAX_MERGED_TERMS:
                    raise TooLarge("the lemmas have too many terms to multiply out")
                (joined,) = squares.multiplied([[Term(term.weight, ())], *([part] for _, part in choice)])
                yield is_strict and all(flag for flag, _ in choice), joined


def joined(lemma: Part, ending: Part) -> Identity | None:
    """The lemma's own identity, if the ending only says that the lemma's opposite is known."""
    if not isinstance(lemma, Lemma) or not lemma.identity or not isinstance(ending, Identity):
        return None
    g, terms = lemma.polynomial, ending.total.terms
    if lemma.operator == "==" or len(terms) != 2 or any(len(t.factors) != 1 for t in terms):
        return None
    known, own = sorted(terms, key=lambda term: g in assumed_in(term))
    is_opposite = lemma.operator == ">" or known in ending.total.strict
    if assumed_in(own) != [g] or not assumed_in(known) or not is_opposite:
        return None
    opposite = Sum([known._replace(weight=known.weight / own.weight)], [])
    scope, (strict, weak) = Scope(inlined={Hypothesis(-g, False): opposite}), lemma.identity.total
    total = Sum(*([term for _, term in scope.resolved(part, False)] for part in (strict, weak)))
    return Identity(total, (lemma.uses - {-g}) | ending.uses)
