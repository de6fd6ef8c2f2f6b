"""Products and powers of facts, in few steps."""

from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE
from sosproofs.kernel.rules import Fact
from sosproofs.results.steps.rewriting import rewritten

# 1 ≥ 0
UNIT = rules.square(ONE)


def product(facts: list[Fact]) -> Fact:
    factors = [fact for fact in facts if fact.polynomial is not ONE] or facts
    return factors[0] if len(factors) == 1 else rules.multiply(factors)


def power(fact: Fact, exponent: int) -> Fact:
    """f^k as a square, times f if k is odd: a few steps, whatever k is."""
    half, odd = divmod(exponent, 2)
    if not half:
        return fact if odd else UNIT
    square = rules.square(fact.polynomial**half)
    whole = rules.multiply([square, fact]) if odd else square
    return rewritten(whole, fact.polynomial**exponent, [fact.polynomial])
