"""Expansion and polynomial identities, with each operation priced before it runs."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import comb, lcm
from typing import NamedTuple

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import MAX_NUMBER_BITS, Expr, nodes, variable

MAX_TERMS = 2_000_000
MAX_GENERATORS = 2_000
# In machine words: the size of one intermediate result, and the arithmetic of one expansion.
MAX_WORDS = 25_000_000
MAX_WORK = 400_000_000


class _Expanded(NamedTuple):
    """A polynomial, an integer that clears its denominators, and a bound on its coefficients' length."""

    polynomial: fmpq_mpoly
    denominator: int
    bits: int


class _Expander:
    def __init__(self, generators: int) -> None:
        if generators > MAX_GENERATORS:
            raise TooLarge(f"an identity has more than the limit of {MAX_GENERATORS:,} variables")
        self.ring = fmpq_mpoly_ctx.get(("x", max(generators, 1)), "deglex")
        self.exponent_words = 1 + generators // 8
        self.work = 0

    def _charge(self, terms: int, operations: int, bits: int) -> None:
        words = self.exponent_words + bits // 64
        self.work += operations * words
        if terms > MAX_TERMS or bits > MAX_NUMBER_BITS or terms * words > MAX_WORDS or self.work > MAX_WORK:
            raise TooLarge(
                f"expanding this would pass the limit of {MAX_TERMS:,} terms, {MAX_NUMBER_BITS:,} bits "
                f"a coefficient, {MAX_WORDS * 8 // 10**6} MB or {MAX_WORK:,} operations"
            )

    def sum(self, node: Expr, parts: list[_Expanded]) -> _Expanded:
        terms = sum([len(part.polynomial) for part in parts])
        bits = max([w.height_bits() + part.bits for w, part in zip(node.numbers, parts)], default=0)
        denominator = 1
        for factor in {int(w.q) * part.denominator for w, part in zip(node.numbers, parts)}:
            denominator = lcm(denominator, factor)
            self._charge(terms, 0, denominator.bit_length())
        bits += denominator.bit_length() + len(parts).bit_length()
        self._charge(terms, terms, bits)
        # Adding in pairs keeps a long sum from taking quadratic time.
        level = [part.polynomial * w for w, part in zip(node.numbers, parts)] or [self.ring.constant(0)]
        while len(level) > 1:
            level = [a + b for a, b in zip(level[::2], level[1::2])] + level[len(level) & ~1 :]
        return _Expanded(level[0], denominator, bits)

    def product(self, node: Expr, parts: list[_Expanded]) -> _Expanded:
        bits = sum([exponent * part.bits for exponent, part in zip(node.numbers, parts)])
        self._charge(1, 1, bits)
        result, denominator = self.ring.constant(1), 1
        for exponent, part in zip(node.numbers, parts):
            factor, length = part.polynomial, len(part.polynomial)
            if exponent > 1:
                if length > 1:
                    terms = min(comb(length + exponent - 1, exponent), _monomials([factor], exponent))
                    self._charge(terms, terms * length, bits)
                factor = factor**exponent
            pairs = len(result) * len(factor)
            if pairs > 1:
                dense = pairs > MAX_WORDS // (self.exponent_words + bits // 64) or pairs > MAX_TERMS
                self._charge(min(pairs, _monomials([result, factor], 1)) if dense else pairs, pairs, bits)
            result, denominator = result * factor, denominator * part.denominator**exponent
        return _Expanded(result, denominator, bits)


def _monomials(factors: list[fmpq_mpoly], exponent: int) -> int:
    """How many monomials the product of the factors, raised to the exponent, has room for."""
    used = sum(any(column) for column in zip(*(factor.degrees() for factor in factors)))
    highest = exponent * sum(int(factor.total_degree()) for factor in factors)
    lowest = exponent * sum(int(sum(factor.monomial(len(factor) - 1))) for factor in factors)
    return comb(used + highest, used) - comb(used + lowest - 1, used)


def _expand(roots: Sequence[Expr], generators: Sequence[Expr]) -> list[fmpq_mpoly]:
    expander = _Expander(len(generators))
    values = {node: _Expanded(expander.ring.gen(i), 1, 0) for i, node in enumerate(generators)}
    pending = [node for node in nodes(roots, values) if node not in values]
    readers = Counter([*roots, *(child for node in pending for child in node.children)])
    for node in pending:
        if node.kind == "variable":
            raise InvalidProof(f"the variable {node.name} is not declared")
        operation = expander.sum if node.kind == "sum" else expander.product
        values[node] = operation(node, [values[child] for child in node.children])
        for child in node.children:
            readers[child] -= 1
            if not readers[child]:
                del values[child]
    return [values[root].polynomial for root in roots]


def expand(roots: Sequence[Expr], names: Sequence[str]) -> list[fmpq_mpoly]:
    """The roots as FLINT polynomials whose generators stand for `names` (one spare if there are none)."""
    return _expand(roots, [variable(name) for name in names])


def _cores(expr: Expr) -> list[Expr]:
    """The proper sums that `expr` is a multiple of a product of: building a larger graph keeps these."""
    proper = {node for node in nodes([expr]) if node.kind == "sum" and len(node.children) > 1}
    return [node for node in nodes([expr], proper) if node in proper]


def require_identity(left: Expr, right: Expr, opaque: Collection[Expr] = ()) -> None:
    """Raise unless `left − right` expands to zero with the opaque subexpressions held as variables.

    An identity in fresh variables survives any substitution for them, so this only ever loses proofs.
    """
    if left is right:
        return
    held = {core for expr in opaque for core in _cores(expr)}
    generators = [node for node in nodes([left, right], held) if node in held or node.kind == "variable"]
    first, second = _expand([left, right], generators)
    if first != second:
        exponents = (first - second).monomial(0)
        factors = [
            (node.name or f"[opaque {i}]") + (f"^{exponent}" if exponent > 1 else "")
            for i, (node, exponent) in enumerate(zip(generators, exponents))
            if exponent
        ]
        raise InvalidProof(
            f"the coefficient of {'*'.join(factors) or '1'} is {_abridged(first[exponents])} "
            f"where {_abridged(second[exponents])} is needed"
        )


def _abridged(number: object) -> str:
    text = str(number)
    return text if len(text) <= 60 else f"{text[:28]}...{text[-28:]}"


def identical(left: Expr, right: Expr, opaque: Collection[Expr] = ()) -> bool:
    try:
        require_identity(left, right, opaque)
    except InvalidProof:
        return False
    return True
