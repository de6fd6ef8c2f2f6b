"""Lattice reduction, and the integer relations among real vectors that it finds."""

from collections.abc import Sequence
from typing import Any

from flint import fmpz_mat

from sosproofs.kernel.budget import spend

Rows = Sequence[Sequence[Any]]

# Measured, for each pair of rows and each bit of a row. A reduction cannot be interrupted once begun.
OPERATIONS_PER_BIT = 150


def reduced(lattice: Rows) -> list[list[Any]]:
    """A basis of short vectors for the lattice with these rows."""
    bits = sum(max(entry.bit_length() for entry in column) for column in zip(*lattice))
    spend(OPERATIONS_PER_BIT * len(lattice) ** 2 * bits)
    rows: list[list[Any]] = fmpz_mat(lattice).lll().tolist()
    return rows


def integer_relations(vectors: Rows, bits: int) -> list[list[Any]]:
    """A short basis of the integer combinations that cancel some real vectors, given in units of 2^−bits.

    Reduction sees two thirds of the digits, and the others tell true relations from chance.
    """
    count, hidden = len(vectors), bits // 3
    lattice = [
        [*(int(i == j) for j in range(count)), *(value >> hidden for value in vector)]
        for i, vector in enumerate(vectors)
    ]
    rows = [row[:count] for row in reduced(lattice)]
    sums = (fmpz_mat(rows) * fmpz_mat(vectors)).tolist()
    return [row for row, total in zip(rows, sums) if max(map(abs, total)) <= sum(map(abs, row))]
