"""Factors, eigenvalue bounds and echelon forms of rational matrices.

Floats propose, and exact arithmetic decides.
"""

from collections.abc import Mapping, Sequence
from itertools import count
from math import ceil, floor, log10
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat
from numpy.typing import NDArray

from sosproofs.exact.numbers import content
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.psd import Triangle
from sosproofs.kernel.rules import Fact

# Below both this order and this product of order and entry length, exact elimination is as fast,
# and the file is half the size.
MIN_FACTORED_ORDER = 25
MIN_FACTORED_BITS = 2_000
# Relative to the largest entry, a smaller eigenvalue is lost in floating-point rounding.
MIN_MARGIN = 1e-17


def rounded_factor(matrix: Triangle) -> Triangle | None:
    """A triangular L for which `Q − LLᵀ` should be diagonally dominant, if Q is large and definite."""
    order = len(matrix)
    entries = [fmpq(entry) for row in matrix for entry in row]
    height = max([entry.height_bits() for entry in entries], default=0)
    if order < MIN_FACTORED_ORDER and order * height < MIN_FACTORED_BITS:
        return None
    # In units of a power of four near the largest entry, which floats can hold whatever its size.
    largest = max(map(abs, entries))
    unit = fmpq(2) ** ((largest.p.bit_length() - largest.q.bit_length()) // 2)
    lower, scaled = np.zeros((order, order)), (entry / unit**2 for entry in entries)
    lower[np.tril_indices(order)] = [int(entry.p) / int(entry.q) for entry in scaled]
    try:
        margin = np.linalg.eigvalsh(lower)[0] / 2
        root = np.linalg.cholesky(lower - margin * np.eye(order))
    except np.linalg.LinAlgError:
        return None
    if not margin > MIN_MARGIN * np.abs(lower).max():
        return None
    # Rounding to steps of h moves a row sum of LLᵀ by at most h·order·(largest row sum of |L|).
    bits = int(np.ceil(np.log2(2 * order * np.abs(root).sum(axis=1).max()) - np.log2(margin)))
    step = unit / fmpq(2) ** bits
    rounded = np.rint(np.ldexp(root, bits)).tolist()
    return [[step * int(entry) for entry in row[: i + 1]] for i, row in enumerate(rounded)]


def gram_fact(basis: Sequence[Expr], matrix: Triangle) -> Fact:
    """The Gram step for `bᵀQb`, with a factor where one helps."""
    if factor := rounded_factor(matrix):
        try:
            return rules.gram(basis, matrix, factor)
        except InvalidProof:
            pass
    return rules.gram(basis, matrix)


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


def echelon_rows(matrix: fmpq_mat) -> dict[int, list[fmpq]]:
    """The nonzero rows of the reduced echelon form, each by the column of its pivot."""
    echelon, rank = matrix.rref()
    return {next(j for j, entry in enumerate(row) if entry): row for row in echelon.tolist()[:rank]}


def weights_for(target: Mapping[Any, fmpq], parts: Sequence[Mapping[Any, fmpq]]) -> dict[int, fmpq] | None:
    """Weights by place that combine the earliest possible parts into the target, or None if none do."""
    columns = [*parts, target]
    rows = {m: row for row, m in enumerate(dict.fromkeys(m for column in columns for m in column))}
    matrix = fmpq_mat(len(rows), len(columns))
    for place, column in enumerate(columns):
        for monomial, value in column.items():
            matrix[rows[monomial], place] = value
    echelon, rank = matrix.rref()
    weights, pivot = {}, 0
    for row in range(rank):
        pivot = next(place for place in count(pivot) if echelon[row, place])
        if pivot == len(parts):
            return None
        if weight := echelon[row, len(parts)]:
            weights[pivot] = weight
    return weights
