"""How long a result would be in full, found in a fraction of the time that writing it takes."""

from collections.abc import Callable, Iterable, Iterator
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

# The numbers with which a medium writes a Gram step.
Rows = Callable[[Gram], Iterable[Iterable[fmpq]]]


def _terms(weights: Iterable[fmpq], per_operand: int) -> float:
    return sum([per_operand + weight.height_bits() / BITS_PER_DIGIT for weight in weights])


def as_squares(gram: Gram) -> Iterable[Iterable[fmpq]]:
    return ([weight, *column.values()] for weight, column in gram_squares(gram))


def as_tables(gram: Gram) -> Iterable[Iterable[fmpq]]:
    return chain(gram.matrix, gram.factor or ())


def is_longer(result: Answer, limit: int, per_operand: int, rows_of: Rows) -> bool:
    """Whether the statement and the squares alone take more characters than the limit.

    Each term and factor counts for `per_operand` besides its name and digits. Counting stops at the limit.
    """
    if isinstance(result, IndexedAnswer):
        return False
    stated = result.sentence if isinstance(result, SentenceAnswer) else result.statement

    def written(roots: Iterable[Expr]) -> Iterator[float]:
        for node in nodes(roots):
            yield sum([len(child.name) for child in node.children])
            yield (
                _terms(node.numbers, per_operand) if node.kind == "sum" else per_operand * len(node.children)
            )

    def lengths() -> Iterator[float]:
        yield from written(sides([stated.claim, *stated.given]))
        steps = steps_of(result.fact) if isinstance(result, Theorem) else []
        yield from written(fact.arguments["base"] for fact in steps if fact.rule == "square")
        for fact in steps:
            for row in rows_of(Gram(**fact.arguments)) if fact.rule == "gram" else ():
                yield _terms(row, per_operand)

    return any(length > limit for length in accumulate(lengths()))
