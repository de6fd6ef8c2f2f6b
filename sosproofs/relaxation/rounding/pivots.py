"""Which of a cone's conditions are independent, and which Gram entries can repair them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sosproofs.kernel.errors import TooLarge
from sosproofs.sdp import Deadline
from sosproofs.sdp.rank import Indices, split_columns

RANK_TOLERANCE = 1e-11
# An entry repairs a condition alone only if its coefficient is at least this share of the largest.
MIN_PIVOT_SHARE = 0.02
MAX_DENSE_ENTRIES = 40_000_000
# A pessimistic rate for dense factorisations, which cannot be interrupted once begun.
FLOPS_PER_SECOND = 3e9
# The most that one such step may take, so that the time limit and Ctrl-C are never kept waiting long.
MAX_STEP_SECONDS = 4.0


def require_time(rows: int, columns: int, deadline: Deadline, steps: int = 1) -> None:
    """Refuse to start on dense factorisations of this shape if they are too large or would end too late."""
    seconds = 2 * rows * columns * min(rows, columns) / FLOPS_PER_SECOND
    if rows * columns > MAX_DENSE_ENTRIES or seconds > MAX_STEP_SECONDS:
        raise TooLarge(
            f"a dense {rows:,} by {columns:,} system passes the limit of {MAX_DENSE_ENTRIES:,} entries "
            f"or {MAX_STEP_SECONDS * FLOPS_PER_SECOND:.1e} operations"
        )
    deadline.check(needed=steps * seconds)


def leading_columns(matrix: Any, deadline: Deadline) -> Indices:
    """A well-conditioned set of columns that spans the others."""
    require_time(matrix.shape[0], matrix.shape[1], deadline)
    if not min(matrix.shape):
        return np.zeros(0, dtype=np.intp)
    return split_columns(matrix.toarray(), RANK_TOLERANCE)[0]


def unit_columns(matrix: Any, weights: Any = None) -> tuple[Any, Any]:
    """The CSR matrix, its rows times any `weights`, with columns of length one, and the factors for that."""
    data = matrix.data if weights is None else matrix.data * weights.repeat(np.diff(matrix.indptr))
    lengths = np.sqrt(np.bincount(matrix.indices, data**2, matrix.shape[1]))
    factors = 1 / np.where(lengths > 0, lengths, 1)
    return sparse.csr_matrix(
        (data * factors[matrix.indices], matrix.indices, matrix.indptr), matrix.shape
    ), factors


@dataclass(frozen=True)
class Conditions:
    """The independent columns of a matrix with a row for each entry.

    Each `simple` one has an entry of its own, in `owners`, that touches no other. The `coupled` ones do not.
    """

    simple: Indices
    owners: Indices
    coupled: Indices

    @property
    def all(self) -> Indices:
        return np.concatenate([self.simple, self.coupled])


def independent_conditions(matrix: Any, deadline: Deadline) -> Conditions:
    """`matrix` is in CSR form with columns of length one."""
    alone = np.flatnonzero(np.diff(matrix.indptr) == 1)
    sizes = np.abs(matrix.data[matrix.indptr[alone]])
    alone = alone[np.argsort(-sizes, kind="stable")][: np.count_nonzero(sizes >= MIN_PIVOT_SHARE)]
    simple, first = np.unique(matrix.indices[matrix.indptr[alone]], return_index=True)
    uses = np.bincount(matrix.indices, minlength=matrix.shape[1])
    uses[simple] = 0
    others = uses.nonzero()[0]
    if not len(others):
        return Conditions(simple.astype(np.intp), alone[first], others.astype(np.intp))
    rest = matrix[:, others]
    leading = leading_columns(rest[np.flatnonzero(np.diff(rest.indptr))], deadline)
    return Conditions(simple.astype(np.intp), alone[first], others[np.sort(leading)].astype(np.intp))
