"""Upper bounds on what an expansion would cost, found from the graph alone."""

from collections.abc import Sequence
from functools import reduce
from math import comb, lcm
from operator import or_
from typing import NamedTuple

from sosproofs.kernel.budget import (
    BASE_OPERATIONS,
    OPERATIONS_PER_BYTE,
    TURN,
    multiplication,
    reduction,
    spend,
)
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import SHORT_BITS, Expr, bound_bits

MAX_TERMS = 2_000_000
MAX_GENERATORS = 2_000
# The 8-byte words in one polynomial, or in all the parts of one sum.
MAX_WORDS = 30_000_000
# A reference to a subexpression takes at least four bytes of a file.
OPERATIONS_PER_EDGE = 4 * OPERATIONS_PER_BYTE
# FLINT gives every term an exponent for each generator. Up to this many, that is still the cheaper way.
FEW_GENERATORS = 64
# What sparse arithmetic pays to read a term, and each index in its monomial. It writes about one byte for
# three operations at most, so the limit on its work bounds its memory too.
PER_TERM = 3 * TURN
PER_INDEX = 30
MAX_SPARSE_OPERATIONS = 10_000_000_000


class _Size(NamedTuple):
    """Bounds on a polynomial: `support` has a bit for each generator that may occur, `denominator`
    clears its coefficients, and their absolute values add up to at most 2^`magnitude`."""

    terms: int
    lowest: int
    highest: int
    support: int
    denominator: int
    magnitude: int

    @property
    def bits(self) -> int:
        return self.magnitude + self.denominator.bit_length()


def _capped(terms: int, lowest: int, highest: int, support: int) -> int:
    """No polynomial has more terms than there are monomials of its degrees in its variables."""
    used = support.bit_count()
    if terms <= 1 or not used:
        return min(terms, 1)
    terms = min(terms, comb(used + highest, used) - comb(used + lowest - 1, used))
    if terms > MAX_TERMS:
        raise TooLarge(f"expanding this could pass the limit of {MAX_TERMS:,} terms")
    return terms


class _Estimate:
    """`operations` is what FLINT would be charged, and `sparse` at least what sparse arithmetic would."""

    def __init__(self, generators: int, limit: int) -> None:
        self.exponent_words = 1 + generators // 8
        self.limit = limit
        self.operations = self.sparse = 0

    def charge_sparse(self, steps: int, terms_read: int, degree: int, bits: int) -> None:
        numbers = 3 * reduction(bits) if bits > SHORT_BITS else 0
        self.sparse += steps * (terms_read * PER_TERM + degree * PER_INDEX + numbers)

    def charge(self, terms: int, bits: int, steps: int, each: int) -> None:
        """Account for writing this many terms, after `steps` steps that cost `each` on the coefficients."""
        bound_bits(bits)
        words = terms * (self.exponent_words + 1 + bits // 64)
        self.operations += steps * (self.exponent_words + each) + terms * TURN // 2 + 4 * words
        if words > MAX_WORDS:
            raise TooLarge(f"expanding this could pass the limit of {MAX_WORDS * 8 // 10**6} MB")
        if self.operations > self.limit:
            raise TooLarge(f"expanding this could pass the limit of {self.limit:,} operations")

    def sum(self, node: Expr, parts: list[_Size]) -> _Size:
        if not parts:
            return _Size(1, 0, 0, 0, 1, 0)
        counts, lows, highs, supports, denominators, magnitudes = zip(*parts)
        denominator = 1
        for factor in {int(weight.q) * inner for weight, inner in zip(node.numbers, denominators)}:
            bound_bits(denominator.bit_length() + factor.bit_length())
            denominator = lcm(denominator, factor)
        levels = (len(parts) - 1).bit_length()
        magnitude = levels + max([w.height_bits() + inner for w, inner in zip(node.numbers, magnitudes)])
        shape = min(lows), max(highs), reduce(or_, supports)
        size = _Size(_capped(sum(counts), *shape), *shape, denominator, magnitude)
        self.operations += len(parts) * (2 * TURN + reduction(size.bits))
        each = multiplication(size.bits, denominator.bit_length())
        self.charge(sum(counts), size.bits, sum(counts) * (1 + levels // 2), each)
        self.charge_sparse(sum(counts), 1, size.highest, size.bits)
        return size

    def product(self, node: Expr, parts: list[_Size]) -> _Size:
        terms, lowest, highest, support, denominator, magnitude = 1, 0, 0, 0, 1, 0
        pairs_in_turn = 0
        for child, exponent, part in zip(node.children, node.numbers, parts):
            lowest += exponent * part.lowest
            highest += exponent * part.highest
            support |= part.support
            is_factor = child.kind != "variable"
            if terms == part.terms == part.denominator == 1 and not part.magnitude:
                pairs_in_turn += exponent * is_factor
                continue
            length, bits, own_bits = part.terms, magnitude + denominator.bit_length(), exponent * part.bits
            if exponent > 1:
                shape = exponent * part.lowest, exponent * part.highest, part.support
                length = _capped(comb(part.terms + exponent - 1, exponent), *shape)
                steps = part.terms * (part.terms if exponent == 2 else length)
                self.charge(length, own_bits, steps, multiplication(own_bits, part.bits))
            pairs = terms * length
            # Sparse arithmetic multiplies by one factor at a time, and last by all the variables at once.
            pairs_in_turn += is_factor * (
                1 + terms * part.terms * (bool(pairs_in_turn) + (exponent - 1) * length)
            )
            terms = _capped(pairs, lowest, highest, support)
            self.charge(terms, bits + own_bits, pairs, multiplication(bits, own_bits))
            denominator *= part.denominator**exponent
            magnitude += exponent * part.magnitude
        self.operations += len(parts) * (2 * TURN + 4 * self.exponent_words)
        self.sparse += PER_TERM + PER_INDEX * sum(node.numbers)
        if pairs_in_turn:
            self.charge_sparse(pairs_in_turn + terms, 2, highest, magnitude + denominator.bit_length())
        return _Size(terms, lowest, highest, support, denominator, magnitude)


def _edges(pending: Sequence[Expr]) -> int:
    return sum([len(node.children) for node in pending])


def sparse_limit(pending: Sequence[Expr]) -> int:
    """The work allowed to a sparse expansion of these nodes."""
    return min(BASE_OPERATIONS + 3 * OPERATIONS_PER_EDGE * _edges(pending), MAX_SPARSE_OPERATIONS)


def _estimate(generators: Sequence[Expr], pending: Sequence[Expr]) -> _Estimate:
    if len(generators) > MAX_GENERATORS:
        raise TooLarge(f"this expansion has more than the limit of {MAX_GENERATORS:,} variables")
    estimate = _Estimate(len(generators), BASE_OPERATIONS + OPERATIONS_PER_EDGE * _edges(pending))
    sizes = {node: _Size(1, 1, 1, 1 << index, 1, 0) for index, node in enumerate(generators)}
    for node in pending:
        bound = estimate.sum if node.kind == "sum" else estimate.product
        sizes[node] = bound(node, [sizes[child] for child in node.children])
    estimate.operations += len(generators) * (2 * TURN + 2 * len(generators))
    return estimate


def afford_expansion(generators: Sequence[Expr], pending: Sequence[Expr]) -> None:
    """Raise `TooLarge` unless FLINT can expand the pending nodes, children first, within the limits."""
    spend(_estimate(generators, pending).operations)


def affords_flint(generators: Sequence[Expr], pending: Sequence[Expr]) -> bool:
    """Pay for FLINT's expansion if it is the cheaper. Otherwise sparse arithmetic pays as it goes."""
    is_wide = len(generators) > FEW_GENERATORS
    try:
        estimate = _estimate(generators, pending)
    except TooLarge:
        if is_wide:
            return False
        raise
    if is_wide and estimate.sparse < min(estimate.operations, sparse_limit(pending)):
        return False
    spend(estimate.operations)
    return True
