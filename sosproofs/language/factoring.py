"""Gram steps that are cheap to check. Floating point only proposes the factor; the kernel tests it."""

from collections.abc import Sequence

import numpy as np
from flint import fmpq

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
