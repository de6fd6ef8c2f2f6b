"""From an exact point of the cone to a derivation in the kernel."""

from collections import Counter
from collections.abc import Sequence
from functools import reduce
from operator import and_

from flint import fmpq

from sosproofs.exact.matrices import gram_fact
from sosproofs.exact.polynomials import add_up, quadratic_form
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, power_product
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.normal import Monomial, Polynomial, monomial, normal, normal_forms, times
from sosproofs.kernel.indexed.terms import range_of
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.cone import Interior
from sosproofs.relaxation.derivation import Term, terms_of, weighted_sum
from sosproofs.relaxation.quotient import VECTORS, Span
from sosproofs.results.indexed.monomials import Indices
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.cone import Summation
from sosproofs.search.all_sizes.evident import evident, multiplied, written_as
from sosproofs.search.all_sizes.families import Factor
from sosproofs.search.all_sizes.problem import pairs

Weighted = tuple[fmpq, Fact]


def _summed(fact: Fact, indices: Indices) -> Fact:
    return rules.sum_over(fact, indices) if indices else fact


def _factored(polynomial: Polynomial) -> tuple[Monomial, Polynomial]:
    """The greatest monomial that divides it, and the quotient."""
    common = reduce(and_, (Counter(dict(term)) for term in polynomial))
    inverse = monomial((atom, -power) for atom, power in common.items())
    return monomial(common.items()), times(polynomial, {inverse: fmpq(1)})


class Deriver:
    def __init__(self, summation: Summation) -> None:
        self.summation, self.source, self.problem = summation, summation.source, summation.source.problem
        self.notation = self.problem.notation

    def _sizes(self, powers: Monomial) -> list[Fact]:
        """A product of powers of sizes, as one factor or none."""
        fact = evident(self.notation.monomial(powers)) if powers else None
        return [] if fact is None else [fact]

    def _factor(self, factor: Factor, known: Indices) -> Fact:
        if factor.kind == "sum":
            return self.source.sums[factor.place][1]
        if factor.kind == "given":
            assumed = self.problem.inequalities[factor.place].assumed
            return rules.hypothesis(assumed.polynomial, assumed.indices, factor.at)
        size = self.source.sizes[factor.place]
        excluded = [index for index in known if range_of(index) == size] or [*self.notation.fresh([size])]
        (other,) = self.notation.fresh([size], excluded)
        apart = multiplied([rules.square(terms.bracket(other, "!=", index)) for index in excluded])
        count = rules.sum_over(apart, [other])
        return count if excluded[1:] else rules.identity(count, terms.size(size) - 1)

    def _term(self, term: Term, sizes: Monomial, is_distinct: bool = True) -> Weighted:
        """The term, summed over its labels, times these powers of the sizes."""
        family, notation = self.summation.families[term.sector], self.notation
        known, weight = self.problem.fixed + family.labels, fmpq(1)
        factors = [self._factor(factor, known) for factor in family.factors]
        for factor in family.factors:
            sizes += self.problem.inequalities[factor.place].scale if factor.kind == "given" else ()
        basis = list(map(self.summation.polynomial, term.basis))
        if len(basis) > 1:
            factors.append(gram_fact([notation.polynomial(element, known) for element in basis], term.gram))
        else:
            weight, (common, rest) = term.gram[0][0], _factored(basis[0])
            sizes += tuple((atom, 2 * power) for atom, power in common if atom.kind == "size")
            data = tuple((atom, power) for atom, power in common if atom.kind != "size")
            bases = notation.monomial(data, known), notation.polynomial(rest, known)
            factors += [rules.square(base) for base in bases if base is not ONE]
        body = multiplied(factors).polynomial
        # A summand that vanishes where two indices meet needs no bracket to keep them apart.
        apart = [
            rules.square(terms.bracket(a, "!=", b))
            for a, b in pairs(known)
            if is_distinct and b in family.labels and (len(basis) > 1 or normal(terms.rename(body, {b: a})))
        ]
        total = _summed(multiplied([*apart, *factors]), family.labels)
        return weight, multiplied([*self._sizes(monomial(sizes)), total])

    def _squares(self, squares: Sequence[Term], sizes: Monomial) -> list[Weighted]:
        """The terms. One is summed over all values of its labels, if that takes the place of others."""
        parts = [self._term(term, sizes) for term in squares]
        if len(parts) < 2 or any(len(term.basis) > 1 for term in squares):
            return parts
        counts = [len(self.summation.families[term.sector].labels) for term in squares]
        if counts[place := counts.index(max(counts))] < 2:
            return parts
        whole = self._term(squares[place], sizes, is_distinct=False)
        forms = normal_forms([fact.polynomial * weight for weight, fact in (whole, *parts)])
        rows = {term: row for row, term in enumerate(dict.fromkeys(term for f in forms for term in f))}
        vector, *others = (VECTORS.from_dict({(rows[term],): x for term, x in f.items()}) for f in forms)
        shares = Span(enumerate(others), Deadline()).express(vector)
        if not shares or max(shares.values()) > 1 or list(shares.values()).count(fmpq(1)) < 2:
            return parts
        left = [(weight * (1 - shares.get(k, 0)), fact) for k, (weight, fact) in enumerate(parts)]
        return [whole, *(part for part in left if part[0])]

    def _equalities(self, interior: Interior, sizes: Monomial, unit: fmpq) -> list[Weighted]:
        """The multiples of equalities that complete the point's terms, times the sizes and the unit."""
        cone = interior.cone
        if not cone.quotient.relations:
            return []
        forms = map(quadratic_form, (block.basis for block in interior.blocks), interior.grams)
        weights = cone.quotient.span.express(add_up(VECTORS, map(cone.image, interior.blocks, forms)) * -unit)
        if weights is None:
            raise InvalidProof("the certificate does not add up modulo the equalities")
        return [(fmpq(1), fact) for fact in self.source.ideal.facts(weights.items(), sizes)]

    def derived(self, interior: Interior) -> Fact:
        """The goal times the brackets of its case."""
        problem, count = self.problem, self.summation.denominators
        claim, *others = terms_of(interior)
        unit = 1 / claim.gram[0][0]
        inverse = tuple((atom, -power) for atom, power in problem.scale)
        parts = self._squares([term.scaled(unit) for term in others if term.sector >= count], inverse)
        parts += self._equalities(interior, inverse, unit * interior.blocks[0].unit)
        fact = multiplied([*map(rules.square, problem.brackets), weighted_sum(parts)])
        goal = power_product((factor, 1) for factor in [*problem.brackets, problem.goal])
        if excess := [self._term(term.scaled(unit), ()) for term in others if term.sector < count]:
            return rules.divide_floor(goal, fact, weighted_sum(excess), 1)
        return written_as(fact, goal)
