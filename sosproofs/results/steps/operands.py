"""The operands of a sum or product of theorems: their weights, and how often each counts."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, TypeVar

from flint import fmpq

from sosproofs.checker.grammar import polynomial_text
from sosproofs.kernel.expression import ONE, unscaled
from sosproofs.results.steps.hypotheses import QUOTED_LENGTH
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.reading import read_polynomial

Node = TypeVar("Node", bound=Hashable)


def read_weight(value: Any) -> fmpq:
    if type(value) in (int, fmpq):
        number, rest = fmpq(value), ONE
    else:
        number, rest = unscaled(read_polynomial(value, {}))
    if rest is not ONE:
        raise ValueError(
            f"{abridged(polynomial_text(rest), QUOTED_LENGTH)} is a polynomial, not a theorem: show that it "
            "is nonnegative with square, assume or prove"
        )
    if number < 0:
        raise ValueError(f"a theorem combines only with nonnegative numbers, not {number}")
    return number


def leaves(root: Node, operands_of: Callable[[Node], Iterable[tuple[Node, Any]]]) -> dict[Node, Any]:
    """The nodes with no operands, left to right, each with its total multiplicity. Nodes may be shared."""
    counts: dict[Node, Any] = {root: 1}
    finished = []
    stack = [(root, iter(operands_of(root)))]
    while stack:
        operand = next((operand for operand, _ in stack[-1][1] if operand not in counts), None)
        if operand is None:
            finished.append(stack.pop()[0])
            continue
        counts[operand] = 0
        if inner := operands_of(operand):
            stack.append((operand, iter(inner)))
    for node in reversed(finished):
        count = counts.pop(node)
        for operand, weight in operands_of(node):
            counts[operand] += count * weight
    return counts
