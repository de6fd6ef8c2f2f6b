"""The sum of all monomials of one shape is nonnegative, and is a short polynomial in the power sums.

There are about m^(d/2) such monomials. Splitting the variables in halves proves it without listing them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from math import comb

from flint import fmpq
from sympy.utilities.iterables import partitions

from sosproofs.exact.monomials import symmetries
from sosproofs.kernel.expression import Expr, combination, power_product
from sosproofs.lemmas.lemma import Squares, add_up, power_sum
from sosproofs.relaxation.power_sums import over_distinct
from sosproofs.results.building import at_least
from sosproofs.results.theorem import TRIVIAL, Theorem

# A block of variables with at most this many monomials is checked by expansion, which is then the faster.
EXPANDED_MONOMIALS = 20_000

# The nonzero exponents of a monomial, largest first. It also names the product of those power sums.
Shape = tuple[int, ...]


def shape_of(exponents: Iterable[int]) -> Shape:
    return tuple(sorted(filter(None, exponents), reverse=True))


def shapes(degree: int) -> list[Shape]:
    return [shape_of(Counter(parts).elements()) for parts in partitions(degree)]


def in_power_sums(weights: Mapping[Shape, fmpq]) -> list[tuple[Shape, fmpq]]:
    """`Σ weight·(all monomials of the shape)`, by its coefficients on products of power sums."""
    coefficients: dict[Shape, fmpq] = {}
    for shape, weight in weights.items():
        orderings = symmetries(shape)
        for indices, count in over_distinct(shape).items():
            key = shape_of(-index for index in indices)
            coefficients[key] = weight * count / orderings + coefficients.get(key, 0)
    return sorted(coefficients.items(), reverse=True)


def _splits(shape: Shape) -> Iterator[tuple[Shape, Shape]]:
    parts = Counter(shape)
    for counts in product(*(range(count + 1) for count in parts.values())):
        taken = Counter(dict(zip(parts, counts)))
        yield shape_of(taken.elements()), shape_of((parts - taken).elements())


def _halves(block: range) -> tuple[range, range]:
    return block[: len(block) // 2], block[len(block) // 2 :]


class SymmetricSums:
    """Theorems about the generic squares, for shapes of at most the given degree."""

    def __init__(self, generic: Squares, degree: int) -> None:
        self.generic = generic
        self.degree = degree
        self.everything = range(len(generic.z))
        self.power_sums = cache(self._power_sums)
        self.listed = cache(self._listed)
        self.nonnegative = cache(self._nonnegative)

    def _power_sums(self, block: range) -> dict[int, Expr]:
        return {k: power_sum(self.generic.z[block.start : block.stop], k) for k in range(1, self.degree + 1)}

    def polynomial(self, terms: Sequence[tuple[Shape, fmpq]], block: range) -> Expr:
        sums = self.power_sums(block)
        return combination((weight, power_product((sums[k], 1) for k in key)) for key, weight in terms)

    def _listed(self, shape: Shape, block: range) -> Theorem:
        """The monomials of the shape in the block's variables, as nested sums and products."""
        if len(shape) < 2:
            return add_up([self.generic.signs[i] ** shape[0] for i in block]) if shape else TRIVIAL
        first, second = _halves(block)
        fitting = [(a, b) for a, b in _splits(shape) if len(a) <= len(first) and len(b) <= len(second)]
        return add_up([0 * TRIVIAL, *(self.listed(a, first) * self.listed(b, second) for a, b in fitting)])

    def _regrouping(self, terms: Sequence[tuple[Shape, fmpq]], block: range) -> Theorem:
        """`g(sums over the block) − g(sums over one half + sums over the other)`, which is identically 0.

        It telescopes to `Σ gap_k·cofactor_k`, and to see that each gap vanishes no cofactor is expanded.
        """
        whole, first, second = map(self.power_sums, (block, *_halves(block)))
        parted = {k: first[k] + second[k] for k in whole}
        pieces: dict[int, list[tuple[fmpq, Expr]]] = {k: [] for k in whole}
        for key, weight in terms:
            for j, k in enumerate(key):
                others = [*(whole[i] for i in key[:j]), *(parted[i] for i in key[j + 1 :])]
                pieces[k].append((weight, power_product((factor, 1) for factor in others)))
        # Only a sum can be held opaque, so each cofactor has 1 added to it and taken off again.
        held = {k: combination(piece) + 1 for k, piece in pieces.items() if piece}
        zero = combination((1, (whole[k] - parted[k]) * (cofactor - 1)) for k, cofactor in held.items())
        return (0 * TRIVIAL).restate(at_least(zero), opaque=list(held.values()))

    def _nonnegative(self, shape: Shape, block: range) -> Theorem:
        """The monomials of the shape in the block's variables, stated in the block's power sums."""
        terms = in_power_sums({shape: fmpq(1)})
        claim = at_least(self.polynomial(terms, block))
        if len(shape) < 2 or comb(len(block) + self.degree - 1, self.degree) <= EXPANDED_MONOMIALS:
            return self.listed(shape, block).restate(claim)
        first, second = _halves(block)
        products = (self.nonnegative(a, first) * self.nonnegative(b, second) for a, b in _splits(shape))
        opaque = [total for part in (block, first, second) for total in self.power_sums(part).values()]
        return sum(products, self._regrouping(terms, block)).restate(claim, opaque)
