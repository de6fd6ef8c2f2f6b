"""Evidence against a statement: a counterexample, or a pseudo-expectation that rules out a degree."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations_with_replacement
from math import comb
from operator import add

from flint import fmpq, fmpq_mpoly

from sosproofs.kernel.algebra import expand
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import InvalidProof, TooLarge, require
from sosproofs.kernel.expression import MAX_DEGREE, ONE, Expr, Number, bounded
from sosproofs.kernel.psd import require_psd
from sosproofs.kernel.statement import Relation, Statement

MAX_MOMENT_LOOKUPS = 5_000_000
# Forming a product of hypotheses and testing its matrix costs about as much as this many lookups.
LOOKUPS_PER_MATRIX = 50

Exponents = tuple[int, ...]
Moments = Mapping[Exponents, fmpq]


def require_counterexample(statement: Statement, point: Mapping[str, Number]) -> None:
    """Raise unless the point meets every hypothesis as written, strict or not, and breaks the claim."""
    for number, relation in enumerate(statement.given, 1):
        require(relation.holds_at(point), f"the point breaks hypothesis {number}")
    require(not statement.claim.holds_at(point), "the claim holds at the point")


def monomials(count: int, degree: int) -> list[Exponents]:
    """All exponent vectors in `count` variables of total degree at most `degree`, lowest first."""
    result = []
    for size in range(degree + 1):
        for chosen in combinations_with_replacement(range(count), size):
            exponents = [0] * count
            for index in chosen:
                exponents[index] += 1
            result.append(tuple(exponents))
    return result


def terms_of(polynomial: Expr, names: Sequence[str]) -> list[tuple[Exponents, fmpq]]:
    (expanded,) = expand([polynomial], names)
    return _listed(expanded, len(names))


def _listed(polynomial: fmpq_mpoly, count: int) -> list[tuple[Exponents, fmpq]]:
    spend(len(polynomial) * TURN * (4 + count // 2))
    return [(tuple(map(int, exponents[:count])), value) for exponents, value in polynomial.terms()]


def _shifted(terms: list[tuple[Exponents, fmpq]], shift: Exponents, moments: Moments) -> fmpq:
    result = fmpq(0)
    for exponents, value in terms:
        result = bounded(result + value * moments.get(tuple(map(add, exponents, shift)), 0))
    return result


def expectation(polynomial: Expr, names: Sequence[str], moments: Moments) -> fmpq:
    """The linear functional with these moments, which is zero on monomials that are not listed."""
    return _shifted(terms_of(polynomial, names), (0,) * len(names), moments)


def products(factors: list[tuple[Expr, int]], room: int) -> Iterator[tuple[Expr, int]]:
    """Each product of distinct factors that fits in the degree, with the degree that it leaves."""
    pending = [(ONE, room, 0)]
    while pending:
        product, left, start = pending.pop()
        yield product, left
        for index, (factor, degree) in enumerate(factors[start:], start):
            if degree <= left:
                pending.append((product * factor, left - degree, index + 1))


def require_pseudo_expectation(
    given: Sequence[Relation], names: Sequence[str], moments: Moments, degree: int
) -> None:
    """Raise unless the moments are those of a pseudo-expectation of this degree that satisfies `given`.

    It must map 1 to 1, multiples of equalities to 0, and squares times products of inequalities to
    nonnegative numbers. A repeated inequality is part of the square, so distinct ones are enough.
    """
    count, lookups = len(names), 0
    require(len(set(names)) == count, "a variable is listed twice")
    require(
        type(degree) is int and 0 <= degree <= MAX_DEGREE, f"the degree must lie between 0 and {MAX_DEGREE:,}"
    )
    require(moments.get((0,) * count) == 1, "the pseudo-expectation of 1 is not 1")

    def basis(highest: int, terms: int, power: int) -> list[Exponents]:
        """The monomials up to a degree, once `terms` lookups are paid for each of them, or each pair."""
        nonlocal lookups
        size = comb(count + highest, highest)
        more = (1 + terms) * comb(size + power - 1, power) * (1 + count // 20)
        more += LOOKUPS_PER_MATRIX + (size * highest + len(given)) // 20
        if (lookups := lookups + more) > MAX_MOMENT_LOOKUPS:
            raise TooLarge(f"checking these moments passes the limit of {MAX_MOMENT_LOOKUPS:,} lookups")
        spend(3 * TURN * more)
        return monomials(count, highest)

    inequalities = []
    for assumed in dict.fromkeys(relation.weakened for relation in given):
        (expanded,) = expand([assumed.polynomial], names)
        own_degree = int(expanded.total_degree())
        if not 0 <= own_degree <= degree:
            continue
        if not assumed.is_equality:
            inequalities.append((assumed.polynomial, own_degree))
            continue
        terms = _listed(expanded, count)
        for shift in basis(degree - own_degree, len(terms), 1):
            require(not _shifted(terms, shift, moments), "a multiple of an equality has nonzero expectation")
    for product, left in products(inequalities, degree):
        terms = terms_of(product, names)
        rows = basis(left // 2, len(terms), 2)
        matrix = [
            [_shifted(terms, tuple(map(add, a, b)), moments) for b in rows[: i + 1]]
            for i, a in enumerate(rows)
        ]
        try:
            require_psd(matrix)
        except InvalidProof as error:
            raise InvalidProof(
                f"a square, times some hypotheses, has negative expectation ({error})"
            ) from None


def require_no_proof(statement: Statement, names: Sequence[str], moments: Moments, degree: int) -> None:
    """Raise unless the moments are nonnegative on all that this degree derives, and negative on the claim."""
    require(all(isinstance(moment, Number) for moment in moments.values()), "the moments must be rational")
    value = expectation(statement.claim.polynomial, names, moments)
    require(value < 0, "the pseudo-expectation of the claim is not negative")
    require_pseudo_expectation(statement.given, names, moments, degree)
