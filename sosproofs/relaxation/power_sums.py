"""Symmetric polynomials in terms of power sums, and identities between them, without expanding them.

A sum over all the variables is *held*: it is written in power sums once, and is a variable from then on.
In the polynomials here, index −k stands for the k-th power sum, and index j ≥ 0 for the j-th held sum.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from math import perm
from operator import or_

from flint import fmpq

from sosproofs.exact.monomials import symmetries
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE, Expr, Number, combination, nodes, power_product
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import Monomial, Sparse, expand_nodes, product, weighted_sum

UNIT = fmpq(1)


class NotSymmetric(Exception):
    pass


def _unique(terms: Iterable[tuple[Number, Expr]]) -> Expr:
    """The sum, after 1 − 1. No sum of the user's is that graph, so it can be opaque on its own."""
    return combination([(1, ONE), (-1, ONE), *terms])


@cache
def over_distinct(exponents: tuple[int, ...]) -> Sparse:
    """The sum of xᵢᵃ·xⱼᵇ·… over distinct indices: that over any last index, less its coincidences."""
    if not exponents:
        return {(): UNIT}
    *others, last = exponents
    merged = (tuple(sorted(k + last * (i == j) for i, k in enumerate(others))) for j in range(len(others)))
    free = product(over_distinct(tuple(others)), {(-last,): UNIT})
    return weighted_sum([(1, free), *((-1, over_distinct(fewer)) for fewer in merged)])


def _divided(polynomial: Sparse, index: int, value: Sparse) -> tuple[Sparse, Sparse]:
    """The quotient and the remainder by a variable less its value. No variable has a higher index."""
    layers: dict[int, Sparse] = defaultdict(dict)
    for monomial, coefficient in polynomial.items():
        power = monomial.count(index)
        layers[power][monomial[: len(monomial) - power]] = coefficient
    quotient: Sparse = {}
    carry: Sparse = {}
    for power in range(max(layers, default=0), -1, -1):
        quotient |= {(*monomial, *[index] * power): coefficient for monomial, coefficient in carry.items()}
        carry = weighted_sum([(1, layers[power]), (1, product(carry, value))])
    return quotient, carry


class PowerSums:
    """The methods raise `NotSymmetric`."""

    def __init__(self, variables: Sequence[Expr]) -> None:
        self.variables = variables
        # For each held sum: its value, and the held sums directly under it.
        self._held: dict[Expr, tuple[Sparse, list[Expr]]] = {}
        self._power_sum = cache(lambda power: _unique((1, x**power) for x in variables))

    def _symmetrised(self, node: Expr) -> tuple[Sparse, list[Expr]]:
        count, held = len(self.variables), list(self._held)
        order = nodes([node], self._held)
        pending = [part for part in order if part.kind != "variable" and part not in self._held]
        (expanded,) = expand_nodes([node], [*self.variables, *held], pending)
        orbits: dict[tuple[tuple[int, ...], Monomial], list[fmpq]] = defaultdict(list)
        for monomial, value in expanded.items():
            own = [index for index in monomial if index < count]
            shape = tuple(sorted(map(own.count, set(own))))
            orbits[shape, monomial[len(own) :]].append(value)
        parts = []
        for (shape, rest), values in orbits.items():
            repeats = symmetries(shape)
            if values.count(values[0]) * repeats != perm(count, len(shape)):
                raise NotSymmetric
            sums = {tuple(index - count for index in rest): UNIT}
            parts.append((values[0] / repeats, product(over_distinct(shape), sums)))
        return weighted_sum(parts), [part for part in order if part in self._held]

    def _reduced(self, root: Expr) -> tuple[Sparse, dict[Expr, Sparse]]:
        """The root in power sums, and for each held sum, the multiple of its difference from its value."""
        everything, scopes = 2 ** len(self.variables) - 1, dict.fromkeys(self._held, 0)
        scopes |= {x: 1 << index for index, x in enumerate(self.variables)}
        for node in nodes([root := _unique([(1, root)])], self._held):
            if node not in scopes:
                scopes[node] = reduce(or_, map(scopes.__getitem__, node.children), 0)
                if scopes[node] == everything and node.kind == "sum" and node.children[1:]:
                    self._held[node], scopes[node] = self._symmetrised(node), 0
        if scopes[root]:
            raise NotSymmetric
        rest, multiples = self._symmetrised(root)[0], {}
        for index, (node, (value, _)) in reversed(list(enumerate(self._held.items()))):
            multiples[node], rest = _divided(rest, index, value)
        return rest, multiples

    def read(self, root: Expr) -> Sparse:
        """The polynomial in power sums alone."""
        return self._reduced(root)[0]

    def _written(self, polynomial: Sparse) -> Expr:
        held = list(self._held)

        def factor(index: int) -> tuple[Expr, int]:
            return held[index] if index >= 0 else self._power_sum(-index), 1

        return _unique(
            (value, power_product(map(factor, monomial))) for monomial, value in polynomial.items()
        )

    def restated(self, fact: Fact, polynomial: Expr) -> Fact:
        """The fact about this polynomial, which must be the same in power sums as its own."""
        nothing, zeros, powers = rules.add([]), [], set[int]()
        for node, multiple in self._reduced(polynomial - fact.polynomial)[1].items():
            if multiple:
                (value, inner), factor = self._held[node], self._written(multiple)
                zeros.append(rules.ring(nothing, (node - self._written(value)) * factor, [factor, *inner]))
                powers.update(-index for monomial in value for index in monomial if index < 0)
        opaque = [*self._held, *map(self._power_sum, sorted(powers))]
        return rules.ring(rules.add([fact, *zeros]), polynomial, opaque)
