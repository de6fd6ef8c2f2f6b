"""Terms that are nonnegative as they are written."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import product

from sosproofs.kernel.expression import ONE, Expr
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.rules import Fact
from sosproofs.results.indexed.building import evident_fact
from sosproofs.results.indexed.monomials import alike
from sosproofs.syntax.indexed.scope import Scope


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


def evident(term: Expr, given: Sequence[Universal] = ()) -> Fact | None:
    """If the term is built from even powers, sizes, brackets and hypotheses by sums and products."""
    with suppress(ValueError):
        return evident_fact(term, partial(_as_hypothesis, given=given), Scope())
    return None
