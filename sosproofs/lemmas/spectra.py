"""Rational bounds on eigenvalues. Floating point proposes them, and exact arithmetic decides."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from sosproofs.language.rationals import content

SIGNIFICANT_DIGITS = 7
# Well above the error of a computed eigenvalue, and well below the last digit that is kept.
EIGENVALUE_MARGIN = 1e-9
# A rounded eigenvector is tried with entries up to each of these sizes, so that a witness is short.
WITNESS_SIZES = (1, 2, 3, 4, 5, 10, 100, 10**4, 10**6, 10**9, 10**15)


def to_floats(rows: Sequence[Sequence[fmpq]]) -> NDArray[np.float64]:
    return np.array([[int(entry.p) / int(entry.q) for entry in row] for row in rows])


def just_above(eigenvalue: float) -> fmpq:
    """A short decimal that is safely above a positive computed eigenvalue."""
    step = fmpq(10) ** (floor(log10(eigenvalue)) + 1 - SIGNIFICANT_DIGITS)
    return step * ceil(eigenvalue * (1 + EIGENVALUE_MARGIN) / float(step))


def primitive(vector: Sequence[fmpq]) -> list[int]:
    """The shortest integer vector along a nonzero one, with its first nonzero entry positive."""
    divisor = content(vector) * (1 if next(filter(None, vector)) > 0 else -1)
    return [int(entry / divisor) for entry in vector]


def roundings(vector: NDArray[np.float64]) -> list[list[int]]:
    """Integer vectors ever closer to this direction."""
    direction = vector / vector[np.argmax(np.abs(vector))]
    return [[round(size * entry) for entry in direction.tolist()] for size in WITNESS_SIZES]


def negative_direction(matrix: fmpq_mat) -> list[int] | None:
    """An integer vector u with `uᵀQu < 0`, or None if the symmetric matrix Q is positive semidefinite."""
    order = matrix.nrows()
    # Throughout, `rest = basis·Q·basisᵀ`, and its first k rows and columns are zero.
    rest, basis = matrix, fmpq_mat([[int(i == j) for j in range(order)] for i in range(order)])
    for k in range(order):
        column = [rest[i, k] for i in range(order)]
        if not any(column):
            continue
        pivot, vector = column[k], [basis[k, j] for j in range(order)]
        if pivot < 0:
            return primitive(vector)
        if pivot == 0:
            other = next(i for i in range(order) if column[i])
            step = -(rest[other, other] + 1) / (2 * column[other])
            return primitive([step * entry + basis[other, j] for j, entry in enumerate(vector)])
        multipliers = fmpq_mat(order, 1, column) / pivot
        rest = rest - multipliers * fmpq_mat(1, order, column)
        basis = basis - multipliers * fmpq_mat(1, order, vector)
    return None
