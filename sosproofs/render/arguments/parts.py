"""The parts of an argument, and the scope in which one is read."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NamedTuple

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, substitute, unscaled
from sosproofs.kernel.formulas import (
    Assumption,
    polynomials_of,
)
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Factor, Gram, Nonnegative, Term, Vanishing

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


class Lemma(NamedTuple):
    """`polynomial operator 0`, as its opposite gives the identity. A routine lemma has none."""

    polynomial: Expr
    operator: str
    identity: Identity | None
    uses: frozenset[Expr]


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


def without(term: Term, polynomial: Expr) -> Term:
    kept = (f for f in term.factors if not isinstance(f, Nonnegative) or f.polynomial is not polynomial)
    return Term(term.weight, tuple(kept))


@dataclass(frozen=True)
class Scope:
    """`images` replace the variables. A step that is no contradiction proves the negative of `denial`.

    `inlined` has the sums that stand for lemmas, and `supposed` the polynomials whose signs rest on
    the claim being false.
    """

    images: Images = field(default_factory=dict)
    denial: Term | None = None
    inlined: Mapping[Hypothesis, Sum] = field(default_factory=dict)
    supposed: frozenset[Expr] = frozenset()

    def moved(self, polynomial: Expr) -> Expr:
        return substitute([polynomial], self.images)[0] if self.images else polynomial

    def proving(self, polynomial: Expr) -> Scope:
        return replace(self, denial=Term(fmpq(1), (Nonnegative(-self.moved(polynomial)),)))

    def uses(self, fact: Fact) -> frozenset[Expr]:
        direct = set(map(self.moved, polynomials_of(fact.hypotheses)))
        sums = (total for assumed, total in self.inlined.items() if assumed.polynomial in direct)
        return frozenset(direct.union(*(assumed_in(term) for total in sums for term in total.terms)))

    def _options(self, factor: Factor) -> list[tuple[bool, Term]]:
        """The terms of a factor, each with whether it is positive where the factor is."""
        factor = squares.substituted(factor, dict(self.images)) if self.images else factor
        if isinstance(factor, Nonnegative):
            if total := self.inlined.get(Hypothesis(factor.polynomial, False)):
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
            for count, choice in enumerate(product(*map(self._options, term.factors))):
                if count > squares.MAX_MERGED_TERMS:
                    raise TooLarge("the lemmas have too many terms to multiply out")
                (joined,) = squares.multiplied([[Term(term.weight, ())], *([part] for _, part in choice)])
                yield is_strict and all(flag for flag, _ in choice), joined
