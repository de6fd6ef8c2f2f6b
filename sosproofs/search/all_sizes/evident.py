"""Terms that are nonnegative as they are written."""

from collections.abc import Sequence
from itertools import product

from sosproofs.kernel.expression import ONE, Expr, fold
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.terms import BINDERS, range_of
from sosproofs.kernel.rules import Fact
from sosproofs.search.all_sizes.monomials import alike
from sosproofs.search.all_sizes.notation import Notation


def written_as(fact: Fact, term: Expr) -> Fact:
    return fact if fact.polynomial is term else rules.identity(fact, term)


def multiplied(factors: Sequence[Fact]) -> Fact:
    return rules.multiply(factors) if len(factors) > 1 else factors[0] if factors else rules.square(ONE)


def _as_hypothesis(term: Expr, given: Sequence[Universal]) -> Fact | None:
    for assumed in given:
        if assumed.operator != "==" and assumed.polynomial.degree == term.degree:
            indices = sorted(terms.free(term))
            for at in product(*(alike(index, indices) for index in assumed.indices)):
                if assumed.at(at) is term:
                    return rules.hypothesis(assumed.polynomial, assumed.indices, at)
    return None


def evident(root: Expr, given: Sequence[Universal], notation: Notation) -> Fact | None:
    """If the term is built from even powers, sizes, brackets and hypotheses by sums and products."""

    def of_size(term: Expr) -> Fact:
        summand = ONE if term.kind == "size" else term
        return rules.identity(rules.sum_over(rules.square(summand), notation.fresh([term.name])), term)

    def of_product(term: Expr, parts: list[Fact | None]) -> Fact | None:
        factors = []
        for base, power, part in zip(term.children, term.numbers, parts):
            if power > 1:
                factors.append(rules.square(base ** (power // 2)))
            if power % 2:
                if part is None:
                    return None
                factors.append(part)
        return multiplied(factors)

    def derived(term: Expr, parts: list[Fact | None]) -> Fact | None:
        if term.kind in ("size", "reciprocal"):
            return of_size(term)
        if term.kind == "bracket":
            return rules.square(term)
        if term.kind == "product":
            return of_product(term, parts)
        facts = [part for part in parts if part is not None]
        if term.kind == "variable" or len(facts) < len(parts):
            return None
        if term.kind == "sum":
            return rules.add(facts, term.numbers) if min(term.numbers, default=0) >= 0 else None
        if term.kind not in BINDERS:
            return facts[0]
        if term.name in rules.fixed(facts[0]):
            return None
        total = rules.sum_over(facts[0], [term.name])
        if term.kind == "over":
            return total
        return rules.multiply([of_size(terms.reciprocal(range_of(term.name))), total])

    return fold([root], lambda term, parts: derived(term, parts) or _as_hypothesis(term, given))[0]
