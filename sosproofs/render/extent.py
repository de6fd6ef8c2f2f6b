"""How long a result would be in full, found in a fraction of the time that writing it takes."""

from collections.abc import Iterable, Iterator
from itertools import accumulate, chain

from flint import fmpq

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.expression import Expr, nodes
from sosproofs.kernel.sentence import sides
from sosproofs.results.base import Answer
from sosproofs.results.certificate.squares import Gram, gram_squares
from sosproofs.results.indexed.answers import IndexedAnswer
from sosproofs.results.sentences import SentenceAnswer
from sosproofs.results.theorem import Theorem

BITS_PER_DIGIT = 10 / 3


def _terms(weights: Iterable[fmpq], per_operand: int) -> float:
    return sum([per_operand + weight.height_bits() / BITS_PER_DIGIT for weight in weights])


def _written(roots: Iterable[Expr], per_operand: int) -> Iterator[float]:
    for node in nodes(roots):
        yield _terms(node.numbers, per_operand) if node.kind == "sum" else per_operand * len(node.children)


def _squares(theorem: Theorem, per_operand: int) -> Iterator[float]:
    for fact in steps_of(theorem.fact):
        for weight, column in gram_squares(Gram(**fact.arguments)) if fact.rule == "gram" else ():
            yield _terms([weight, *column.values()], per_operand)


def is_longer(result: Answer, limit: int, per_operand: int) -> bool:
    """Whether the statement and the Gram steps' squares alone take more characters than the limit.

    Each term and factor counts for `per_operand` besides its digits. Counting stops at the limit.
    """
    if isinstance(result, IndexedAnswer):
        return False
    stated = result.sentence if isinstance(result, SentenceAnswer) else result.statement
    lengths = _written(sides([stated.claim, *stated.given]), per_operand)
    if isinstance(result, Theorem):
        lengths = chain(lengths, _squares(result, per_operand))
    return any(length > limit for length in accumulate(lengths))
