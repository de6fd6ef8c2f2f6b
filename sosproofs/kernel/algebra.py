"""Expansion and polynomial identities."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import reduce
from operator import mul
from typing import Any

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import Expr, Number, declared, nodes, walk
from sosproofs.kernel.sizes import afford_expansion, affords_flint
from sosproofs.kernel.sparse import Monomial, expand_nodes, from_exponents


def _by_flint(roots: Sequence[Expr], generators: Sequence[Expr], pending: Sequence[Expr]) -> list[fmpq_mpoly]:
    """The roots as polynomials in the generators. `pending` lists the nodes above those, children first."""
    ring = fmpq_mpoly_ctx.get(("x", max(len(generators), 1)), "deglex")

    def expanded(node: Expr, parts: list[Any]) -> Any:
        if node.kind != "sum":
            factors = [part**k if k > 1 else part for part, k in zip(parts, node.numbers)]
            return reduce(mul, factors) if factors else ring.constant(1)
        level = [part * weight for part, weight in zip(parts, node.numbers)] or [ring.constant(0)]
        # Adding in pairs keeps a long sum from taking quadratic time.
        while len(level) > 1:
            level = [a + b for a, b in zip(level[::2], level[1::2])] + level[len(level) & ~1 :]
        return level[0]

    return walk(roots, pending, {node: ring.gen(index) for index, node in enumerate(generators)}, expanded)


def expand(roots: Sequence[Expr], names: Sequence[str]) -> list[fmpq_mpoly]:
    """The roots as FLINT polynomials whose generators stand for `names` (one spare if there are none)."""
    generators, pending = declared(roots, names)
    afford_expansion(generators, pending)
    return _by_flint(roots, generators, pending)


def _difference(
    sides: Sequence[Expr], generators: Sequence[Expr], pending: Sequence[Expr]
) -> tuple[Monomial, Number, Number] | None:
    """The leading monomial whose coefficients on the two sides differ, and those coefficients."""
    if affords_flint(generators, pending):
        first, second = _by_flint(sides, generators, pending)
        if first == second:
            return None
        exponents = (first - second).monomial(0)
        return from_exponents(exponents), first[exponents], second[exponents]
    left, right = expand_nodes(sides, generators, pending)
    if left == right:
        return None
    monomial = min((m for m in left | right if left.get(m) != right.get(m)), key=lambda m: (-len(m), m))
    return monomial, left.get(monomial, 0), right.get(monomial, 0)


def _cores(opaque: Collection[Expr]) -> set[Expr]:
    """The outermost sums of several terms. Scaling or multiplying an expression leaves these whole."""
    proper = {node for node in nodes(opaque) if node.kind == "sum" and len(node.children) > 1}
    return proper.intersection(nodes(opaque, proper))


def require_identity(left: Expr, right: Expr, opaque: Collection[Expr] = ()) -> None:
    """Raise unless `left − right` expands to zero with the opaque subexpressions held as variables.

    An identity in fresh variables survives any substitution for them, so this only ever loses proofs.
    """
    if left is right:
        return
    held = _cores(opaque)
    order = nodes([left, right], held)
    generators = [node for node in order if node in held or node.kind == "variable"]
    pending = [node for node in order if node not in held and node.kind != "variable"]
    if difference := _difference([left, right], generators, pending):
        monomial, found, needed = difference
        factors = [
            (generators[i].name or f"[opaque {i}]") + (f"^{exponent}" if exponent > 1 else "")
            for i, exponent in Counter(monomial).items()
        ]
        raise InvalidProof(
            f"the coefficient of {_abridged('*'.join(factors) or '1')} is {_abridged(found)} "
            f"where {_abridged(needed)} is needed"
        )


def _abridged(value: object) -> str:
    text = str(value)
    return text if len(text) <= 60 else f"{text[:28]}...{text[-28:]}"


def identical(left: Expr, right: Expr, opaque: Collection[Expr] = ()) -> bool:
    try:
        require_identity(left, right, opaque)
    except InvalidProof:
        return False
    return True
