"""The linear algebra of one interior-point step, which CVXOPT lets its caller supply.

Given a scaling W, `factor` returns a function that overwrites (x, y, z) with (u, v, w), where

    Aᵀv + G̃ᵀw = x,      A·u = y,      G̃·u − w = W⁻ᵀz,      G̃ = W⁻ᵀG.

On a block, W⁻ᵀ maps Z to rᵀZr. CVXOPT's own routines treat G as dense, one column at a time.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas, lapack

from sosproofs.sdp.program import Array, block_starts

# Columns are scaled in batches of about this many matrix entries, which stay in cache.
BATCH_ENTRIES = 2**17

Solver = Callable[[Any, Any, Any], None]


class _System:
    """`operations` counts the floating-point work of one `factor`."""

    operations: int

    def __init__(self, scalars: int, orders: Sequence[int], equations: Array) -> None:
        self.scalars, self.orders, self.equations = scalars, orders, equations
        starts = scalars + block_starts(orders)
        self.spans = [slice(start, end) for start, end in pairwise(starts)]
        # CVXOPT fills one triangle of each block. `stored` finds each entry's copy there.
        self.stored = np.arange(starts[-1])
        for span, order in zip(self.spans, orders):
            grid = self.stored[span].reshape(order, order)
            self.stored[span] = np.minimum(grid, grid.T).ravel()

    def congruence(self, flat: Array, scales: Array, roots: Sequence[Array]) -> Array:
        result = np.empty_like(flat)
        result[: self.scalars] = scales * flat[: self.scalars]
        for span, root in zip(self.spans, roots):
            result[span] = (root.T @ flat[span].reshape(root.shape) @ root).ravel()
        return result

    def constrained(self, upper: Array) -> Callable[[Array, Array], tuple[Array, Array]]:
        """For UᵀU = G̃ᵀG, the map (p, y) to (U·u, v) with `U·u + U⁻ᵀAᵀv = p` and `A·u = y`."""
        if not len(self.equations):
            return lambda p, y: (p, y)
        normals = _divide(upper, self.equations.T, transposed=True)
        inverse = np.linalg.inv(normals.T @ normals)

        def project(p: Array, y: Array) -> tuple[Array, Array]:
            v = inverse @ (normals.T @ p - y)
            return p - normals @ v, v

        return project


def _divide(upper: Array, right: Array, transposed: bool = False) -> Array:
    solution: Array
    solution, singular = lapack.dtrtrs(upper, right, trans=int(transposed))
    if singular:
        raise ArithmeticError("singular Newton system")
    return solution


def _read(scaling: Any) -> tuple[Array, list[Array]]:
    return np.array(scaling["di"]).ravel(), [np.array(root) for root in scaling["rti"]]


def _views(*vectors: Any) -> list[Array]:
    return [np.asarray(vector)[:, 0] if len(vector) else np.zeros(0) for vector in vectors]


class DenseSystem(_System):
    """QR of G̃, which stays accurate on the nearly singular programs of tight inequalities."""

    def __init__(self, matrix: Array, scalars: int, orders: Sequence[int], equations: Array) -> None:
        super().__init__(scalars, orders, equations)
        self.columns = np.ascontiguousarray(matrix.T)
        # Each distinct entry that G can reach counts once, weighted by its copies.
        self.kept = np.flatnonzero(self.stored == np.arange(len(self.stored)))
        self.weights = np.sqrt(np.bincount(self.stored)[self.kept])
        count = len(self.columns)
        self.operations = 4 * count * (count * len(self.kept) + sum(order**3 for order in orders))

    def factor(self, scaling: Any) -> Solver:
        scales, roots = _read(scaling)
        scaled = np.empty_like(self.columns)
        scaled[:, : self.scalars] = self.columns[:, : self.scalars] * scales
        for span, root in zip(self.spans, roots):
            stack = self.columns[:, span].reshape(-1, *root.shape)
            scaled[:, span] = (root.T @ stack @ root).reshape(len(scaled), -1)
        reduced = (scaled[:, self.kept] * self.weights).T
        orthogonal, upper = linalg.qr(reduced, mode="economic", overwrite_a=True, check_finite=False)
        upper = np.asfortranarray(upper)
        project = self.constrained(upper)

        def solve(*vectors: Any) -> None:
            x, y, z = _views(*vectors)
            target = self.congruence(z[self.stored], scales, roots)[self.kept] * self.weights
            image, y[:] = project(_divide(upper, x, transposed=True) + target @ orthogonal, y)
            x[:] = _divide(upper, image)
            z[self.kept] = (orthogonal @ image - target) / self.weights

        return solve


class SparseSystem(_System):
    """Cholesky of the Schur complement G̃ᵀG̃, formed from the few entries that each moment touches."""

    def __init__(self, matrix: Any, scalars: int, orders: Sequence[int], equations: Array) -> None:
        super().__init__(scalars, orders, equations)
        self.matrix = sparse.csr_matrix(matrix)
        self.blocks = [self._batches(self.matrix[span], order) for span, order in zip(self.spans, orders)]
        products = sum(2 * entries.nnz * order**2 for (_, entries, _), order in zip(self.blocks, orders))
        self.operations = products + self.matrix.shape[1] ** 3 // 3

    @staticmethod
    def _batches(block: Any, order: int) -> tuple[Any, Any, list[tuple[Any, ...]]]:
        """The variables in a block, its entries for them, and those entries grouped by their number."""
        present = np.unique(block.indices)
        columns = block[:, present].tocsc()
        counts, batches = np.diff(columns.indptr), []
        for count in np.unique(counts):
            alike = np.flatnonzero(counts == count)
            width = max(1, BATCH_ENTRIES // (order * max(order, count)))
            for chosen in np.split(alike, range(width, len(alike), width)):
                slots = columns.indptr[chosen, None] + np.arange(count)
                batches.append((chosen, *np.divmod(columns.indices[slots], order), columns.data[slots]))
        return present, columns.T.tocsr(), batches

    def factor(self, scaling: Any) -> Solver:
        scales, roots = _read(scaling)
        top = sparse.diags(scales) @ self.matrix[: self.scalars]
        schur = (top.T @ top).toarray(order="C")
        for root, (present, transposed, batches) in zip(roots, self.blocks):
            weight, part = root @ root.T, np.empty((len(present), len(present)))
            for chosen, rows, columns, values in batches:
                images = (weight[rows] * values[:, :, None]).transpose(0, 2, 1) @ weight[columns]
                part[chosen] = (transposed @ images.reshape(len(chosen), -1).T).T
            schur[np.ix_(present, present) if len(present) < len(schur) else ...] += part
        # The complement becomes singular along the optimal ray. Adding ρ·AᵀA, and ρ·Aᵀy to x, changes no
        # solution and removes that direction.
        rho = np.trace(schur) / len(schur)
        lifted = (
            blas.dsyrk(rho, self.equations.T, 1.0, schur.T, overwrite_c=True)
            if len(self.equations)
            else schur.T
        )
        upper, failed = lapack.dpotrf(lifted, overwrite_a=True, clean=False)
        if failed:
            raise ArithmeticError("singular Newton system")
        project, adjoints = self.constrained(upper), [root.T for root in roots]

        def solve(*vectors: Any) -> None:
            x, y, z = _views(*vectors)
            target = self.congruence(z[self.stored], scales, roots)
            right = x + self.matrix.T @ self.congruence(target, scales, adjoints) + rho * (y @ self.equations)
            image, y[:] = project(_divide(upper, right, transposed=True), y)
            x[:] = _divide(upper, image)
            z[:] = self.congruence(self.matrix @ x, scales, roots) - target

        return solve
