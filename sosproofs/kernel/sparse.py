"""Polynomials whose size does not depend on how many variables there are.

A monomial is the sorted tuple of its variables' indices, so x₀²·x₃ is (0, 0, 3). No coefficient is zero.
"""

from collections.abc import Iterable, Sequence

from flint import fmpq

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.expression import Expr, Number, fold

Monomial = tuple[int, ...]
Sparse = dict[Monomial, fmpq]


def weighted_sum(parts: Iterable[tuple[Number, Sparse]]) -> Sparse:
    result: Sparse = {}
    for weight, part in parts:
        spend(3 * TURN * len(part))
        for monomial, value in part.items():
            result[monomial] = result.get(monomial, 0) + weight * value
    return {monomial: value for monomial, value in result.items() if value}


def product(left: Sparse, right: Sparse) -> Sparse:
    spend(6 * TURN * len(left) * len(right))
    result: Sparse = {}
    for first, u in left.items():
        for second, v in right.items():
            monomial = tuple(sorted(first + second))
            result[monomial] = result.get(monomial, 0) + u * v
    return {monomial: value for monomial, value in result.items() if value}


def expand_sparse(roots: Sequence[Expr], names: Sequence[str]) -> list[Sparse]:
    """The roots as polynomials in which index i stands for `names[i]`."""
    places = {name: index for index, name in enumerate(names)}

    def expanded(node: Expr, parts: list[Sparse]) -> Sparse:
        if node.kind == "variable":
            return {(places[node.name],): fmpq(1)}
        if node.kind == "sum":
            return weighted_sum(zip(node.numbers, parts))
        result: Sparse = {(): fmpq(1)}
        for part, exponent in zip(parts, node.numbers):
            for _ in range(exponent):
                result = product(result, part)
        return result

    return fold(roots, expanded)
