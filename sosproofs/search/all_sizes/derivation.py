"""From an exact point of the cone to a derivation in the kernel."""

from collections import defaultdict
from collections.abc import Sequence

from flint import fmpq

from sosproofs.exact.matrices import gram_fact
from sosproofs.exact.polynomials import add_up, quadratic_form
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, Expr, power_product
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.normal import Monomial, Polynomial, monomial, normal
from sosproofs.kernel.indexed.terms import range_of
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.cone import Interior
from sosproofs.relaxation.derivation import Term, terms_of
from sosproofs.relaxation.quotient import VECTORS
from sosproofs.search.all_sizes.cone import Summation
from sosproofs.search.all_sizes.evident import evident, multiplied, written_as
from sosproofs.search.all_sizes.families import Factor
from sosproofs.search.all_sizes.monomials import Indices
from sosproofs.search.all_sizes.problem import Hypothesis, pairs

Weighted = tuple[fmpq, Fact]


def _total(parts: Sequence[Weighted]) -> Fact:
    if len(parts) == 1 and parts[0][0] == 1:
        return parts[0][1]
    return rules.add([fact for _, fact in parts], [weight for weight, _ in parts])


def _summed(fact: Fact, indices: Indices) -> Fact:
    return rules.sum_over(fact, indices) if indices else fact


class Deriver:
    def __init__(self, summation: Summation) -> None:
        self.summation, self.source, self.problem = summation, summation.source, summation.source.problem
        self.notation = self.problem.notation

    def _sizes(self, powers: Monomial) -> list[Fact]:
        """A product of powers of sizes, as one factor or none."""
        fact = evident(self.notation.monomial(powers)) if powers else None
        return [] if fact is None else [fact]

    def _factor(self, factor: Factor, known: Indices) -> list[Fact]:
        if factor.kind == "sum":
            return [self.source.sums[factor.place][1]]
        if factor.kind == "given":
            own = self.problem.inequalities[factor.place]
            assumed = rules.hypothesis(own.assumed.polynomial, own.assumed.indices, factor.at)
            return [*self._sizes(own.scale), assumed]
        size = self.source.sizes[factor.place]
        excluded = [index for index in known if range_of(index) == size] or [*self.notation.fresh([size])]
        (other,) = self.notation.fresh([size], excluded)
        apart = multiplied([rules.square(terms.bracket(other, "!=", index)) for index in excluded])
        count = rules.sum_over(apart, [other])
        return [count if excluded[1:] else rules.identity(count, terms.size(size) - 1)]

    def _term(self, term: Term) -> Weighted:
        family = self.summation.families[term.sector]
        known, weight = self.problem.fixed + family.labels, fmpq(1)
        factors = [fact for factor in family.factors for fact in self._factor(factor, known)]
        basis = [self.notation.polynomial(self.summation.polynomial(b), known) for b in term.basis]
        if len(basis) > 1:
            factors.append(gram_fact(basis, term.gram))
        else:
            weight = term.gram[0][0]
            factors += [rules.square(basis[0])] * (basis[0] is not ONE)
        body = multiplied(factors).polynomial
        # A summand that vanishes where two indices meet needs no bracket to keep them apart.
        apart = [
            rules.square(terms.bracket(a, "!=", b))
            for a, b in pairs(known)
            if b in family.labels and (len(basis) > 1 or normal(terms.rename(body, {b: a})))
        ]
        return weight, _summed(multiplied([*apart, *factors]), family.labels)

    def _equalities(self, interior: Interior) -> list[Weighted]:
        """The multiples of equalities that make the point's terms add up to zero."""
        cone, unit = interior.cone, interior.blocks[0].unit
        if not cone.quotient.relations:
            return []
        forms = map(quadratic_form, (block.basis for block in interior.blocks), interior.grams)
        weights = cone.quotient.span.express(add_up(VECTORS, map(cone.image, interior.blocks, forms)) * -unit)
        if weights is None:
            raise InvalidProof("the certificate does not add up modulo the equalities")
        multipliers: dict[tuple[Hypothesis, Indices, Indices], Polynomial] = defaultdict(dict)
        for (equality, at, opened, shift), weight in weights.items():
            multipliers[equality, at, opened][monomial(shift + equality.scale)] = weight
        parts = []
        for (equality, at, opened), multiplier in multipliers.items():
            written, assumed = self.notation.polynomial(multiplier, at), equality.assumed
            fact = rules.equality(assumed.polynomial, written, assumed.indices, at)
            parts.append((fmpq(1), _summed(fact, opened)))
        return parts

    def derived(self, interior: Interior) -> Fact:
        """The goal times the brackets of its case."""
        problem, count = self.problem, self.summation.denominators
        claim, *others = terms_of(interior)
        unit = 1 / claim.gram[0][0]
        parts = [self._term(term) for term in others if term.sector >= count] + self._equalities(interior)
        total = _total([(weight * unit, fact) for weight, fact in parts])
        inverse = self._sizes(tuple((atom, -power) for atom, power in problem.scale))
        fact = multiplied([*map(rules.square, problem.brackets), *inverse, total])
        goal: Expr = power_product((factor, 1) for factor in [*problem.brackets, problem.goal])
        if excess := [self._term(term.scaled(unit)) for term in others if term.sector < count]:
            return rules.divide_floor(goal, fact, _total(excess), 1)
        return written_as(fact, goal)
