"""Finding a polynomial among others that may be written differently, without expanding them all."""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from math import prod

from flint import fmpq

from sosproofs.kernel.algebra import identical
from sosproofs.kernel.expression import Expr, fold

COORDINATE_BYTES = 4


def _value(node: Expr, parts: list[fmpq]) -> fmpq:
    if node.kind == "variable":
        return fmpq(int.from_bytes(blake2b(node.name.encode(), digest_size=COORDINATE_BYTES).digest()))
    if node.kind == "sum":
        return sum((weight * part for weight, part in zip(node.numbers, parts)), fmpq(0))
    return prod((part**exponent for part, exponent in zip(parts, node.numbers)), start=fmpq(1))


def match(wanted: Iterable[Expr], offered: Sequence[Expr]) -> dict[Expr, Expr]:
    """For each wanted polynomial, an offered one that equals it, if there is one.

    The same graph is preferred. Otherwise only those that agree at one scattered point are expanded.
    """
    exact = set(offered)
    found, missing = {}, []
    for polynomial in dict.fromkeys(wanted):
        if polynomial in exact:
            found[polynomial] = polynomial
        else:
            missing.append(polynomial)
    if missing and offered:
        values = fold([*offered, *missing], _value)
        alike: dict[fmpq, list[Expr]] = {}
        for polynomial, value in zip(offered, values):
            alike.setdefault(value, []).append(polynomial)
        for polynomial, value in zip(missing, values[len(offered) :]):
            equal = next((other for other in alike.get(value, ()) if identical(polynomial, other)), None)
            if equal is not None:
                found[polynomial] = equal
    return found
