"""Numerical rank, by QR with column pivoting."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from sosproofs.sdp.program import Array

Indices = NDArray[np.intp]


def split_columns(matrix: Array, tolerance: float) -> tuple[Indices, Indices]:
    """Independent columns, best first, and the rest, which they span to this share of the longest column."""
    if not np.isfinite(matrix).all():
        raise FloatingPointError("a matrix left the range of floats")
    if matrix.shape[1] == 1 and matrix.any():
        return np.arange(1), np.arange(0)
    triangle, order = linalg.qr(matrix, mode="r", pivoting=True, check_finite=False)
    sizes = np.abs(np.diag(triangle))
    rank = np.count_nonzero(sizes > tolerance * sizes.max(initial=0))
    return order[:rank].astype(np.intp), order[rank:].astype(np.intp)
