"""Exact tests that a rational matrix is positive semidefinite."""

from collections.abc import Iterator, Sequence

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from sosproofs.kernel.budget import TURN, multiplication, reduction, spend
from sosproofs.kernel.errors import InvalidProof, TooLarge, require
from sosproofs.kernel.expression import MAX_NUMBER_BITS

MAX_ORDER = 1_000
# The 8-byte words in a matrix over one denominator.
MAX_MATRIX_WORDS = 10_000_000
MAX_ELIMINATION_OPERATIONS = 20_000_000_000

Triangle = Sequence[Sequence[fmpq]]


def _bound_matrix(order: int, bits: int) -> None:
    if order**2 * bits > 64 * MAX_MATRIX_WORDS or bits > MAX_NUMBER_BITS:
        raise TooLarge(
            f"a matrix would pass the limit of {MAX_MATRIX_WORDS * 8 // 10**6} MB, "
            f"or of {MAX_NUMBER_BITS:,} bits an entry"
        )


def _integral(triangle: Triangle, mirrored: bool) -> tuple[fmpz_mat, fmpz, int]:
    """An integer matrix M, its denominator d and its entries' length, where M/d has this lower triangle."""
    order = len(triangle)
    require(all(len(row) == i + 1 for i, row in enumerate(triangle)), "row i of a triangle needs i entries")
    if order > MAX_ORDER:
        raise TooLarge(f"a matrix of order {order:,} passes the limit of {MAX_ORDER:,}")
    height = max([entry.height_bits() for row in triangle for entry in row], default=0)
    bits, denominator = height, fmpz(1)
    for factor in {entry.q for row in triangle for entry in row}:
        denominator = denominator.lcm(factor)
        bits = height + denominator.bit_length()
        _bound_matrix(order, bits)
        spend(TURN + multiplication(bits, height))
    spend(order**2 * (TURN + multiplication(bits, height)))
    entries: list[fmpq | int] = []
    for i, row in enumerate(triangle):
        entries += row
        entries += [lower[i] for lower in triangle[i + 1 :]] if mirrored else [0] * (order - i - 1)
    matrix, common = fmpq_mat(order, order, entries).numer_denom()
    return matrix, common, bits


def _pivots(triangle: Triangle) -> Iterator[tuple[fmpz, fmpz, list[fmpz]]]:
    """Yield triples (p, s, c), p > 0, with `Q = Σ ccᵀ/(p·s)`, or raise on finding that Q is not semidefinite.

    This is LDLᵀ in Bareiss's fraction-free form: `rest` is a positive multiple of the Schur complement.
    """
    rest, denominator, bits = _integral(triangle, mirrored=True)
    order, previous, work = len(triangle), fmpz(1), 0
    for k in range(order):
        column = [rest[i, k] for i in range(order)]
        pivot = column[k]
        if not any(column):
            continue
        require(pivot > 0, f"the matrix is not positive semidefinite: elimination fails at row {k + 1}")
        length = pivot.bit_length() + bits
        _bound_matrix(order - k, 2 * length)
        cost = 4 * order**2 + (order - k) * (
            (order - k) * 4 * multiplication(length, length) + reduction(length)
        )
        spend(cost)
        if (work := work + cost) > MAX_ELIMINATION_OPERATIONS:
            raise TooLarge(f"elimination passes the limit of {MAX_ELIMINATION_OPERATIONS:,} operations")
        yield pivot, previous * denominator, column
        rest = (rest * pivot - fmpz_mat(order, 1, column) * fmpz_mat(1, order, column)) / previous
        previous = pivot


def eliminate(triangle: Triangle) -> Iterator[tuple[fmpq, list[fmpq]]]:
    """The same sum as pairs (d, l), d > 0, with `Q = Σ d·llᵀ`."""
    for pivot, scale, column in _pivots(triangle):
        yield fmpq(pivot, scale), [fmpq(entry, pivot) for entry in column]


def require_psd(triangle: Triangle, factor: Triangle | None = None) -> None:
    """Raise unless the symmetric matrix Q with this lower triangle is positive semidefinite.

    Given a triangular `factor` L, it must be that `Q − LLᵀ` is diagonally dominant, which is far
    cheaper to test than Q itself.
    """
    if factor is None:
        for _ in _pivots(triangle):
            pass
        return
    require(len(factor) == len(triangle), "the factor and the matrix differ in order")
    matrix, denominator, bits = _integral(triangle, mirrored=True)
    root, root_denominator, root_bits = _integral(factor, mirrored=False)
    order = len(triangle)
    spend(
        order**2
        * (order * multiplication(root_bits, root_bits) // 2 + 2 * multiplication(bits, 2 * root_bits))
    )
    remainder = matrix * root_denominator**2 - root * root.transpose() * denominator
    for i, row in enumerate(remainder.tolist()):
        if 2 * row[i] < sum(map(abs, row)):
            raise InvalidProof(
                f"the matrix less its factor's square is not diagonally dominant in row {i + 1}"
            )
