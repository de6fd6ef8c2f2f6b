"""Expansion and polynomial identities."""

from collections.abc import Collection, Sequence
from math import prod

from flint import fmpq_mpoly, fmpq_mpoly_ctx

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import Expr, nodes, variable
from sosproofs.kernel.sizes import afford_expansion


def _expand(roots: Sequence[Expr], generators: Sequence[Expr], order: list[Expr]) -> list[fmpq_mpoly]:
    """The roots as polynomials in the generators. `order` lists the nodes down to those, children first."""
    held, kept = set(generators), set(roots)
    pending = [node for node in order if node not in held]
    for node in pending:
        if node.kind == "variable":
            raise InvalidProof(f"the variable {_abridged(node.name)} is not declared")
    afford_expansion(generators, pending)
    ring = fmpq_mpoly_ctx.get(("x", max(len(generators), 1)), "deglex")
    values = {node: ring.gen(index) for index, node in enumerate(generators)}
    last_reader = {child: node for node in pending for child in node.children if child not in held}
    for node in pending:
        parts = zip(node.children, node.numbers)
        if node.kind == "sum":
            level = [values[child] * weight for child, weight in parts] or [ring.constant(0)]
            # Adding in pairs keeps a long sum from taking quadratic time.
            while len(level) > 1:
                level = [a + b for a, b in zip(level[::2], level[1::2])] + level[len(level) & ~1 :]
            values[node] = level[0]
        else:
            factors = [values[child] ** k if k > 1 else values[child] for child, k in parts] or [
                ring.constant(1)
            ]
            values[node] = prod(factors[1:], start=factors[0])
        for child in node.children:
            if last_reader.get(child) is node and child not in kept:
                values.pop(child, None)
    return [values[root] for root in roots]


def expand(roots: Sequence[Expr], names: Sequence[str]) -> list[fmpq_mpoly]:
    """The roots as FLINT polynomials whose generators stand for `names` (one spare if there are none)."""
    return _expand(roots, [variable(name) for name in names], nodes(roots))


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
    first, second = _expand([left, right], generators, order)
    if first != second:
        exponents = (first - second).monomial(0)
        factors = [
            (node.name or f"[opaque {i}]") + (f"^{exponent}" if exponent > 1 else "")
            for i, (node, exponent) in enumerate(zip(generators, exponents))
            if exponent
        ]
        raise InvalidProof(
            f"the coefficient of {_abridged('*'.join(factors) or '1')} is {_abridged(first[exponents])} "
            f"where {_abridged(second[exponents])} is needed"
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
