"""A relaxation for symmetric problems whose size does not depend on the number of variables.

Its variables are t, for any one xᵢ, and the means mₖ of the k-th powers, which count as degree k.
A certificate need only hold up to multiples of tᵏ − mₖ, since those vanish in the mean over i. So it holds
for every number of variables, and misses what is true only of this one.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from math import prod

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx

from sosproofs.exact.numbers import decades, exact, simple_fraction
from sosproofs.exact.polynomials import (
    Monomial,
    Polynomial,
    add_up,
    coefficients,
    multiply_out,
    quadratic_form,
)
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import Expr, combination, power_product, total
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import Sparse
from sosproofs.relaxation.cone import Block, Role
from sosproofs.relaxation.derivation import Term, product_of
from sosproofs.relaxation.model import Affine, Certificate, Constraint, Model
from sosproofs.relaxation.quotient import Labelled, Quotient
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline

MAX_FACTORS = 2
# Each variable has its own copy of the Gram matrices.
MAX_ENTRIES = 1_000_000
# A unit is exact if a fraction this simple is this near, since a tight claim's zeros are then simple too.
SIMPLE_UNIT, EXACT_UNIT = 10**6, 1e-12


@dataclass(frozen=True)
class Condition:
    """A hypothesis, as a polynomial in which index −k is the k-th power sum, and index 0 is any one variable.

    `copies` has it as the kernel must be given it, with the weight that makes it that polynomial: once, or
    for each variable. If it `is_summed`, the polynomial is their sum. The `rule` makes a fact of a copy.
    """

    polynomial: Sparse
    is_equality: bool
    copies: Sequence[tuple[fmpq, Expr]]
    is_summed: bool = False
    rule: Callable[[Expr], Fact] = rules.hypothesis

    @property
    def is_local(self) -> bool:
        return len(self.copies) > 1 and not self.is_summed


def weight_of(monomial: Sequence[int]) -> int:
    return sum(-index or 1 for index in monomial)


def degree_of(polynomial: Sparse) -> int:
    return max(map(weight_of, polynomial), default=0)


def _unit(f: Sparse, conditions: Sequence[Condition], count: int) -> fmpq:
    """The size of a variable at which the terms of each hypothesis, or else of f, are most alike."""
    for polynomials in ([own.polynomial for own in conditions], [{m: c for m, c in f.items() if m}]):
        spread = moment = 0.0
        for polynomial in filter(None, polynomials):
            weights = np.array(list(map(weight_of, polynomial)))
            sizes = [decades(value * count ** (len(m) - m.count(0))) for m, value in polynomial.items()]
            spread, moment = spread + weights.var() * len(sizes), moment + (weights - weights.mean()) @ sizes
        if spread:
            unit = exact(10 ** (-moment / spread))
            simple = simple_fraction(unit, SIMPLE_UNIT)
            is_exact = abs(simple - unit) <= exact(EXACT_UNIT) * unit
            return simple if is_exact else fmpq(2) ** round(decades(unit) / np.log10(2))
    return fmpq(1)


class AveragedRelaxation:
    """Bound f, which is in power sums, by a certificate of this degree."""

    def __init__(
        self,
        variables: Sequence[Expr],
        f: Sparse,
        given: Sequence[Condition],
        degree: int,
        deadline: Deadline,
    ) -> None:
        self.variables, self.degree, self.unit = variables, degree, _unit(f, given, len(variables))
        self.ring = fmpq_mpoly_ctx.get(("m", degree + 1), "deglex")
        self._monomials = cache(self._up_to)
        self._power_sum = cache(lambda power: total(x**power for x in variables))
        # The size of t and of each mean, in the user's terms.
        self.sizes = [self.unit, *(len(variables) * self.unit**power for power in range(1, degree + 1))]
        self.given = [own for own in given if degree_of(own.polynomial) <= degree]
        self.f, self.sides = self._scaled(f), [self._scaled(own.polynomial) for own in self.given]
        blocks = self._blocks()
        if len(variables) * sum(block.order**2 for block in blocks) > MAX_ENTRIES:
            raise TooLarge(f"a symmetric certificate would pass the limit of {MAX_ENTRIES:,} Gram entries")
        self.quotient = Quotient(
            self.ring, self._relations(), Group({tuple(range(degree + 1)): ()}), deadline
        )
        surplus = Affine(self.f, {"bound": self.ring.constant(-1)})
        self.model = Model([Constraint(surplus, blocks, self.quotient)], {"bound": fmpq(1)}, deadline)

    def _scaled(self, polynomial: Sparse) -> Polynomial:
        images = [size * letter for size, letter in zip(self.sizes, self.ring.gens())]
        terms = (multiply_out(self.ring, (images[-i] for i in m)) * value for m, value in polynomial.items())
        return add_up(self.ring, terms)

    def _up_to(self, room: int, first: int = 0) -> list[Monomial]:
        """The exponents from this place on, of the monomials of at most this degree."""
        if first > self.degree:
            return [()] * (room >= 0)
        step = first or 1
        return [
            (k, *rest)
            for k in range(room // step + 1)
            for rest in self._monomials(room - k * step, first + 1)
        ]

    def _room(self, places: Sequence[int]) -> int:
        return self.degree - sum(degree_of(self.given[place].polynomial) for place in places)

    def _blocks(self) -> list[Block]:
        places = [place for place, own in enumerate(self.given) if not own.is_equality]
        return [
            Block.of(
                Role.SQUARES,
                chosen,
                multiply_out(self.ring, (self.sides[place] for place in chosen)),
                np.array(self._monomials(self._room(chosen) // 2), dtype=np.int16),
            )
            for count in range(MAX_FACTORS + 1)
            for chosen in combinations(places, count)
            if self._room(chosen) >= 0
        ]

    def _relations(self) -> list[Labelled]:
        """What vanishes in the mean, and then the multiples of each equality, labelled by both."""
        ring, relations = self.ring, list[Labelled]()
        for power in range(1, self.degree + 1):
            shifts = (ring.term(exp_vec=(0, *rest)) for rest in self._monomials(self.degree - power, 1))
            relations += [(None, shift * (ring.gen(0) ** power - ring.gen(power))) for shift in shifts]
        for place, own in enumerate(self.given):
            for shift in self._monomials(self._room([place])) if own.is_equality else ():
                relations.append(((place, shift), ring.term(exp_vec=shift) * self.sides[place]))
        return relations

    def _copies(self, polynomial: Polynomial) -> list[Expr]:
        """In the user's variables, with each in turn as t."""
        terms = []
        for (power, *others), value in coefficients(polynomial).items():
            scale = prod((size**k for size, k in zip(self.sizes, (power, *others))), start=fmpq(1))
            sums = power_product((self._power_sum(k), times) for k, times in enumerate(others, 1) if times)
            terms.append((value / scale, power, sums))
        return [
            combination((value, power_product([(x, power), (sums, 1)])) for value, power, sums in terms)
            for x in self.variables
        ]

    def _summed(self, term: Term) -> Fact:
        """The term, summed over the variables."""
        chosen = [self.given[place] for place in term.hypotheses]
        assumed = [[rules.add([own.rule(g)], [w]) for w, g in own.copies] for own in chosen]
        grams = [rules.gram(basis, term.gram) for basis in zip(*map(self._copies, term.basis))]
        local = [facts for own, facts in zip(chosen, assumed) if own.is_local]
        shared = [rules.add(facts) for own, facts in zip(chosen, assumed) if not own.is_local]
        return product_of([*shared, rules.add(list(map(product_of, zip(*local, grams))))])

    def fact(self, certificate: Certificate) -> Fact:
        """A fact that is f less the bound, in power sums."""
        (terms,), rest = certificate.terms, self.f - certificate.values["bound"]
        for term in terms:
            factors = [
                quadratic_form(term.basis, term.gram),
                *(self.sides[place] for place in term.hypotheses),
            ]
            rest -= multiply_out(self.ring, factors)
        if (weights := self.quotient.span.express(rest)) is None:
            raise InvalidProof("the certificate does not add up in the mean")
        multipliers: dict[int, dict[Monomial, fmpq]] = defaultdict(dict)
        for (place, shift), weight in ((label, weight) for label, weight in weights.items() if label):
            multipliers[place][shift] = weight
        facts = list(map(self._summed, terms))
        for place, multiplier in multipliers.items():
            own, copies = self.given[place], self._copies(self.ring.from_dict(multiplier))
            pairs = zip(own.copies, copies if own.is_local else [total(copies)])
            facts.append(rules.add([rules.equality(e, weight * copy) for (weight, e), copy in pairs]))
        return rules.add(facts, [fmpq(1, len(self.variables))] * len(facts))
