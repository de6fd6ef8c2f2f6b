"""Exact tests that a rational matrix is positive semidefinite."""

from collections.abc import Iterator, Sequence
from math import lcm

from flint import fmpq, fmpq_mat, fmpz, fmpz_mat

from sosproofs.kernel.errors import InvalidProof, TooLarge, require

MAX_ORDER = 1_000
# In machine words: the matrix over one denominator, and the arithmetic of one elimination.
MAX_MATRIX_WORDS = 10_000_000
MAX_ELIMINATION_WORK = 2_000_000_000

Triangle = Sequence[Sequence[fmpq]]


def _integral(triangle: Triangle, mirrored: bool) -> tuple[fmpz_mat, fmpz, int]:
    """An integer matrix M, its denominator d and its entries' length, where M/d has this lower triangle."""
    order = len(triangle)
    require(all(len(row) == i + 1 for i, row in enumerate(triangle)), "row i of a triangle needs i entries")
    if order > MAX_ORDER:
        raise TooLarge(f"a matrix of order {order:,} passes the limit of {MAX_ORDER:,}")
    bits = max([entry.height_bits() for row in triangle for entry in row], default=0)
    denominator = 1
    for factor in {int(entry.q) for row in triangle for entry in row}:
        denominator = lcm(denominator, factor)
        if order**2 * (bits + denominator.bit_length()) > 64 * MAX_MATRIX_WORDS:
            raise TooLarge(f"a matrix would pass the limit of {MAX_MATRIX_WORDS * 8 // 10**6} MB")
    rows = [
        [*row, *(triangle[j][i] if mirrored else 0 for j in range(i + 1, order))]
        for i, row in enumerate(triangle)
    ]
    matrix, common = fmpq_mat(order, order, [entry for row in rows for entry in row]).numer_denom()
    return matrix, common, bits + denominator.bit_length()


def eliminate(triangle: Triangle) -> Iterator[tuple[fmpq, list[fmpq]]]:
    """Yield pairs (d, l), d > 0, with `Q = Σ d·llᵀ`, or raise on finding that Q is not semidefinite.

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
        words = 1 + (pivot.bit_length() + bits) // 64
        work += (order - k) ** 2 * words * words
        if work > MAX_ELIMINATION_WORK or (order - k) ** 2 * words > MAX_MATRIX_WORDS:
            raise TooLarge(f"elimination passes the limit of {MAX_ELIMINATION_WORK:,} operations")
        yield fmpq(pivot, previous * denominator), [fmpq(entry, pivot) for entry in column]
        rest = (rest * pivot - fmpz_mat(order, 1, column) * fmpz_mat(1, order, column)) / previous
        previous = pivot


def require_psd(triangle: Triangle, factor: Triangle | None = None) -> None:
    """Raise unless the symmetric matrix Q with this lower triangle is positive semidefinite.

    Given a triangular `factor` L, it must be that `Q − LLᵀ` is diagonally dominant, which is far
    cheaper to test than Q itself.
    """
    if factor is None:
        for _ in eliminate(triangle):
            pass
        return
    require(len(factor) == len(triangle), "the factor and the matrix differ in order")
    matrix, denominator, _ = _integral(triangle, mirrored=True)
    root, root_denominator, _ = _integral(factor, mirrored=False)
    remainder = matrix * root_denominator**2 - root * root.transpose() * denominator
    for i, row in enumerate(remainder.tolist()):
        if 2 * row[i] < sum(map(abs, row)):
            raise InvalidProof(
                f"the matrix less its factor's square is not diagonally dominant in row {i + 1}"
            )
