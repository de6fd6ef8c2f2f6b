"""Polynomials whose size does not depend on how many variables there are.

A monomial is the sorted tuple of its variables' indices, so x₀²·x₃ is (0, 0, 3). No coefficient is zero.
A polynomial is never changed once it is made, so results may share their arguments.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import chain

from flint import fmpq

from sosproofs.kernel.budget import capped, spend
from sosproofs.kernel.expression import Expr, Number, bounded, declared, walk
from sosproofs.kernel.sizes import PER_INDEX, PER_TERM, sparse_limit

Monomial = tuple[int, ...]
Sparse = dict[Monomial, fmpq]

_UNIT = fmpq(1)


def from_exponents(exponents: Iterable[int]) -> Monomial:
    return tuple(index for index, exponent in enumerate(exponents) for _ in range(exponent))


def _indices(polynomials: Iterable[Sparse]) -> int:
    return sum(map(len, chain.from_iterable(polynomials)))


def _nonzero(terms: Sparse) -> Sparse:
    return terms if all(terms.values()) else {monomial: value for monomial, value in terms.items() if value}


def weighted_sum(parts: Iterable[tuple[Number, Sparse]]) -> Sparse:
    listed = list(parts)
    polynomials = [part for _, part in listed]
    # Counting the indices reads every term, so the terms are paid for first.
    spend(PER_TERM * sum(map(len, polynomials)))
    spend(PER_INDEX * _indices(polynomials))
    result: Sparse = {}
    for number, part in listed:
        weight = fmpq(number)
        for monomial, value in part.items():
            term = bounded(weight) * bounded(value)
            result[monomial] = bounded(result[monomial] + term if monomial in result else term)
    return _nonzero(result)


def product(left: Sparse, right: Sparse) -> Sparse:
    if not left or not right:
        return {}
    indices = len(right) * _indices([left]) + len(left) * _indices([right])
    spend(2 * PER_TERM * len(left) * len(right) + PER_INDEX * indices)
    result: Sparse = {}
    for first, u in left.items():
        for second, v in right.items():
            monomial, term = tuple(sorted(first + second)), bounded(u) * bounded(v)
            result[monomial] = bounded(result[monomial] + term if monomial in result else term)
    return _nonzero(result)


def expand_nodes(roots: Sequence[Expr], generators: Sequence[Expr], pending: Sequence[Expr]) -> list[Sparse]:
    """The roots, with index i for `generators[i]`. `pending` lists the nodes above those, children first."""
    places = {node: (index,) for index, node in enumerate(generators)}

    def expanded(node: Expr, parts: list[Sparse]) -> Sparse:
        if node.kind == "sum":
            return weighted_sum(zip(node.numbers, parts))
        shift: list[int] = []
        factors: list[Sparse] = []
        spend(PER_TERM + PER_INDEX * sum(node.numbers))
        for child, part, exponent in zip(node.children, parts, node.numbers):
            if child in places:
                shift += places[child] * exponent
            else:
                factors += [part] * exponent
        if not factors:
            return {tuple(sorted(shift)): _UNIT}
        whole = reduce(product, factors)
        if not shift:
            return whole
        spend((PER_TERM + PER_INDEX * len(shift)) * len(whole) + PER_INDEX * _indices([whole]))
        return {tuple(sorted([*monomial, *shift])): value for monomial, value in whole.items()}

    with capped(sparse_limit(pending), "expanding this"):
        return walk(roots, pending, {node: {index: _UNIT} for node, index in places.items()}, expanded)


def expand_sparse(roots: Sequence[Expr], names: Sequence[str]) -> list[Sparse]:
    """The roots as polynomials in which index i stands for `names[i]`."""
    return expand_nodes(roots, *declared(roots, names))
