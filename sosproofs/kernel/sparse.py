"""Polynomials whose size does not depend on how many variables there are.

A monomial is the sorted tuple of its variables' indices, so x₀²·x₃ is (0, 0, 3). No coefficient is zero.
A polynomial is never changed once it is made, so results may share their arguments.
"""

from collections.abc import Iterable, Sequence

from flint import fmpq

from sosproofs.kernel.budget import capped, spend
from sosproofs.kernel.expression import Expr, Number, bounded, declared, walk
from sosproofs.kernel.sizes import PER_INDEX, PER_TERM, sparse_limit

Monomial = tuple[int, ...]
Sparse = dict[Monomial, fmpq]

_UNIT = fmpq(1)


def _cost(polynomial: Sparse) -> int:
    """The operations in reading it once. `bounded` adds those of long numbers."""
    return PER_TERM * len(polynomial) + PER_INDEX * sum(map(len, polynomial))


def _collected(terms: Iterable[tuple[Monomial, fmpq]]) -> Sparse:
    result: Sparse = {}
    for monomial, value in terms:
        result[monomial] = bounded(result[monomial] + value if monomial in result else value)
    return result if all(result.values()) else {m: value for m, value in result.items() if value}


def weighted_sum(parts: Iterable[tuple[Number, Sparse]]) -> Sparse:
    listed = list(parts)
    spend(sum([_cost(part) for _, part in listed]))
    return _collected((m, bounded(value * weight)) for weight, part in listed for m, value in part.items())


def product(left: Sparse, right: Sparse) -> Sparse:
    spend(len(left) * _cost(right) + len(right) * _cost(left))
    return _collected(
        (tuple(sorted(a + b)), bounded(u * v)) for a, u in left.items() for b, v in right.items()
    )


def expand_nodes(roots: Sequence[Expr], generators: Sequence[Expr], pending: Sequence[Expr]) -> list[Sparse]:
    """The roots, with index i for `generators[i]`. `pending` lists the nodes above those, children first."""
    places = {node: index for index, node in enumerate(generators)}

    def expanded(node: Expr, parts: list[Sparse]) -> Sparse:
        if node.kind == "sum":
            return weighted_sum(zip(node.numbers, parts))
        spend(PER_TERM + PER_INDEX * sum(node.numbers))
        indices: list[int] = []
        factors: list[Sparse] = []
        for child, part, exponent in zip(node.children, parts, node.numbers):
            if child in places:
                indices += [places[child]] * exponent
            else:
                factors += [part] * exponent
        result = factors.pop(0) if factors and not indices else {tuple(sorted(indices)): _UNIT}
        for factor in factors:
            result = product(result, factor)
        return result

    with capped(sparse_limit(pending), "expanding this"):
        return walk(roots, pending, {node: {(index,): _UNIT} for node, index in places.items()}, expanded)


def expand_sparse(roots: Sequence[Expr], names: Sequence[str]) -> list[Sparse]:
    """The roots as polynomials in which index i stands for `names[i]`."""
    return expand_nodes(roots, *declared(roots, names))
