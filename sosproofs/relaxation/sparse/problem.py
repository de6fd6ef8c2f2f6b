"""A polynomial and its hypotheses on sparse monomials, and normal forms modulo equalities like x² = 1."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import prod

from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.expression import Expr, Number, combination, power_product
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import Monomial, Sparse, product, weighted_sum


@dataclass(frozen=True)
class Constraint:
    """A hypothesis: `expression` as the kernel must be given it, and the expansion of `scale` times that.

    An inequality that only follows from the hypotheses has a `lemma` that says how.
    """

    expression: Expr
    polynomial: Sparse
    scale: Number = 1
    lemma: Fact | None = None

    @cached_property
    def fact(self) -> Fact:
        """That the polynomial of an inequality is nonnegative."""
        fact = self.lemma or rules.hypothesis(self.expression)
        return fact if self.scale == 1 else rules.add([fact], [self.scale])

    def scaled(self, factor: fmpq) -> "Constraint":
        return replace(self, polynomial=weighted_sum([(factor, self.polynomial)]), scale=self.scale * factor)

    def multiple(self, multiplier: Expr) -> Fact:
        """That the polynomial of an equality, times the multiplier, is nonnegative."""
        return rules.equality(self.expression, multiplier * self.scale)


def degree_of(polynomial: Sparse) -> int:
    return max(map(len, polynomial), default=0)


def variables_of(polynomial: Sparse) -> set[int]:
    return {index for monomial in polynomial for index in monomial}


def value_at(polynomial: Sparse, point: Sequence[fmpq]) -> fmpq:
    spend(5 * TURN * len(polynomial))
    return sum((prod(map(point.__getitem__, m), start=value) for m, value in polynomial.items()), fmpq(0))


def substituted(polynomial: Sparse, image: Callable[[int], Sparse]) -> Sparse:
    one: Sparse = {(): fmpq(1)}
    return weighted_sum((value, reduce(product, map(image, m), one)) for m, value in polynomial.items())


def times(first: Monomial, second: Monomial) -> Monomial:
    return tuple(sorted(first + second))


@dataclass(frozen=True)
class SparseProblem:
    """Bound f from below where the hypotheses hold. Index i stands for `variables[i]`, maybe rescaled."""

    variables: Sequence[Expr]
    f: Sparse
    inequalities: Sequence[Constraint] = ()
    equalities: Sequence[Constraint] = ()

    @property
    def hypotheses(self) -> list[Sparse]:
        return [own.polynomial for own in (*self.inequalities, *self.equalities)]

    def monomial(self, monomial: Monomial) -> Expr:
        return power_product((self.variables[index], 1) for index in monomial)

    def expression(self, polynomial: Sparse) -> Expr:
        return combination((value, self.monomial(monomial)) for monomial, value in polynomial.items())

    @cached_property
    def rewritings(self) -> dict[int, tuple[int, int]]:
        """For each variable that has an equality to itself, the place and degree of one.

        Such equalities are a Gröbner basis, so they shorten the monomials and need no multipliers in an SDP.
        """
        found = {}
        for place, equality in enumerate(self.equalities):
            if len(variables := variables_of(equality.polynomial)) == 1:
                found[variables.pop()] = (place, degree_of(equality.polynomial))
        return found

    @cached_property
    def couplings(self) -> list[int]:
        """The places of the other equalities."""
        rewriting = {place for place, _ in self.rewritings.values()}
        return [place for place in range(len(self.equalities)) if place not in rewriting]

    def reducible(self, monomial: Monomial) -> int | None:
        """A variable whose power in the monomial can be lowered."""
        for index in monomial:
            if index in self.rewritings and monomial.count(index) >= self.rewritings[index][1]:
                return index
        return None

    def divided(self, polynomial: Sparse) -> tuple[Sparse, dict[int, Sparse]]:
        """The normal form, and the multipliers, by the place of their equality, that make up the rest."""
        if not self.rewritings:
            return polynomial, {}
        layers: dict[int, Sparse] = defaultdict(dict)
        for monomial, value in polynomial.items():
            layers[len(monomial)][monomial] = value
        remainder: Sparse = {}
        multipliers: dict[int, Sparse] = defaultdict(dict)
        for degree in range(degree_of(polynomial), -1, -1):
            for monomial, value in layers[degree].items():
                if not value:
                    continue
                if (index := self.reducible(monomial)) is None:
                    remainder[monomial] = value
                    continue
                place, power = self.rewritings[index]
                equality, first = self.equalities[place].polynomial, monomial.index(index)
                shift, amount = (
                    monomial[:first] + monomial[first + power :],
                    value / equality[(index,) * power],
                )
                multipliers[place][shift] = amount
                for term, coefficient in equality.items():
                    if len(term) < power:
                        lower = times(term, shift)
                        layer = layers[len(lower)]
                        layer[lower] = layer.get(lower, fmpq(0)) - amount * coefficient
        return remainder, multipliers

    def normal_form(self, polynomial: Sparse) -> Sparse:
        return self.divided(polynomial)[0]
