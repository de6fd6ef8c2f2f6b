"""A polynomial as a sum of multiples of equalities, in as low a degree as can be found."""

from collections.abc import Sequence
from itertools import combinations, count
from math import comb

from flint import fmpq_mpoly

from sosproofs.checker.grammar import polynomial_text
from sosproofs.exact.matrices import weights_for
from sosproofs.exact.polynomials import coefficients, degree, leading_monomial, to_expression
from sosproofs.kernel import rules
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import (
    Expr,
    combination,
    nodes,
    power_product,
    substitute,
    unscaled,
    variable,
    variable_names,
)
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.witnesses import monomials
from sosproofs.syntax.notation import abridged, ordered_names

# Where division does not settle it, multipliers are sought among this many multiples of the equalities,
# whose degrees pass that of the polynomial and the equalities by at most this much.
MAX_MULTIPLES = 1_000
MAX_EXCESS_DEGREE = 6

Multipliers = dict[Expr, Expr]


def _divided(target: fmpq_mpoly, divisors: Sequence[fmpq_mpoly]) -> tuple[list[fmpq_mpoly], fmpq_mpoly]:
    """Quotients and a remainder. The order is graded, so no multiple has a higher degree than the target."""
    quotients, rest, before = [0 * target] * len(divisors), target, None
    while before is None or rest != before:
        before = rest
        for index, divisor in enumerate(divisors):
            quotient, rest = divmod(rest, divisor)
            quotients[index] = quotients[index] + quotient
    return quotients, rest


def _solved(target: fmpq_mpoly, divisors: Sequence[fmpq_mpoly], limit: int) -> list[fmpq_mpoly] | None:
    """Multipliers whose multiples have degree at most `limit`, by linear algebra."""
    ring = target.context()
    shifts = [
        (index, ring.term(exp_vec=exponents))
        for index, divisor in enumerate(divisors)
        for exponents in monomials(ring.nvars(), limit - degree(divisor))
    ]
    parts = [coefficients(divisors[index] * shift) for index, shift in shifts]
    if (weights := weights_for(coefficients(target), parts)) is None:
        return None
    result = [0 * target] * len(divisors)
    for place, weight in weights.items():
        index, shift = shifts[place]
        result[index] = result[index] + shift * weight
    return result


def _open_multipliers(polynomial: Expr, equalities: Sequence[Expr]) -> Multipliers:
    names = ordered_names([polynomial, *equalities])
    target, *expanded = expand([polynomial, *equalities], names)
    used = {equality: divisor for equality, divisor in zip(equalities, expanded) if divisor}
    divisors = list(used.values())
    found, rest = _divided(target, divisors)
    tried = ""
    # Divisors whose leading monomials share no variable are a Gröbner basis, so their remainder is final.
    if rest and any(any(map(min, a, b)) for a, b in combinations(map(leading_monomial, divisors), 2)):
        tried = ", and there are too many multipliers to try"
        for limit in range(degree(target), max(map(degree, [target, *divisors])) + MAX_EXCESS_DEGREE + 1):
            spare = [limit - degree(divisor) for divisor in divisors]
            if sum(comb(len(names) + k, k) for k in spare if k >= 0) > MAX_MULTIPLES:
                break
            if solution := _solved(target, divisors, limit):
                found, rest = solution, 0 * rest
                break
            tried = f", and no other multiples of degree up to {limit} make up the difference"
    if rest:
        left = abridged(polynomial_text(to_expression(rest, names)), 80)
        raise InvalidProof(f"dividing the difference by the equalities leaves {left}{tried}")
    return {equality: to_expression(factor, names) for equality, factor in zip(used, found) if factor}


def multipliers(polynomial: Expr, equalities: Sequence[Expr], opaque: Sequence[Expr] = ()) -> Multipliers:
    """The h_e with `polynomial = Σ h_e·e`. Raise `InvalidProof` if none are found.

    The `opaque` sums are first tried as variables, so that their powers are not expanded.
    """
    sums = [rest for _, rest in map(unscaled, opaque) if rest.kind == "sum"]
    if not sums:
        return _open_multipliers(polynomial, equalities)
    roots = [polynomial, *equalities]
    taken = variable_names(roots)
    fresh = (name for number in count(1) if (name := f"opaque{number}") not in taken)
    hidden = {node: variable(name) for node, name in zip(sums, fresh)}
    images = {letter.name: node for node, letter in hidden.items()}
    for node in nodes(roots, sums):
        if node not in hidden:
            children = [hidden[child] for child in node.children]
            if node.kind == "sum":
                hidden[node] = combination(zip(node.numbers, children))
            else:
                hidden[node] = node if node.name else power_product(zip(children, node.numbers))
    originals = {hidden[equality]: equality for equality in equalities}
    try:
        found = _open_multipliers(hidden[polynomial], list(originals))
    except InvalidProof:
        return _open_multipliers(polynomial, equalities)
    return dict(zip(map(originals.__getitem__, found), substitute(found.values(), images)))


def multiples(found: Multipliers) -> list[Fact]:
    return [rules.equality(equality, multiplier) for equality, multiplier in found.items()]
