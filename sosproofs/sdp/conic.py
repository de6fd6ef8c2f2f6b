"""A program as SCS and Clarabel take it: `right − matrix·y` is zero, then one triangle of each block."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from sosproofs.sdp.program import Array, Program, block_starts, by_columns, split_blocks

Indices = NDArray[np.intp]
Triangle = Callable[[int], tuple[Indices, Indices]]


@dataclass(frozen=True)
class ConicForm:
    """`entries` and `mirrored` are the triangles' two places in the flattened blocks."""

    quadratic: Any
    matrix: Any
    right: Array
    equations: int
    orders: Sequence[int]
    entries: Indices
    mirrored: Indices
    weights: Array

    def blocks(self, cone: Array) -> list[Array]:
        """The symmetric matrices that a vector of the solver's cone stands for."""
        flat = np.empty(block_starts(self.orders)[-1])
        flat[self.entries] = flat[self.mirrored] = cone[self.equations :] / self.weights
        return split_blocks(flat, self.orders)


@lru_cache(maxsize=32)
def _places(triangle: Triangle, order: int) -> tuple[Indices, Indices]:
    i, j = triangle(order)
    return i * order + j, j * order + i


@lru_cache(maxsize=64)
def zero_matrix(order: int) -> Any:
    return sparse.csc_matrix((order, order))


def conic_form(program: Program, triangle: Triangle) -> ConicForm:
    """`triangle` lists a block's entries in the solver's order. Those off the diagonal are scaled by √2."""
    places = [_places(triangle, order) for order in program.orders]
    starts = block_starts(program.orders)[:-1].repeat([len(own) for own, _ in places])
    entries, mirrored = (starts + np.concatenate(side) for side in zip(*places))
    weights = np.where(entries == mirrored, 1.0, math.sqrt(2))
    if sparse.issparse(program.linear):
        blocks = sparse.diags(weights) @ sparse.csr_matrix(program.linear)[entries]
        matrix = sparse.vstack([sparse.csr_matrix(program.equations), -blocks], format="csc")
    else:
        matrix = by_columns(np.vstack([program.equations, -weights[:, None] * program.linear[entries]]))
    count = len(program.objective)
    return ConicForm(
        program.ridge * sparse.identity(count, format="csc") if program.ridge else zero_matrix(count),
        matrix,
        np.concatenate([program.values, weights * np.asarray(program.offset)[entries]]),
        program.equations.shape[0],
        program.orders,
        entries,
        mirrored,
        weights,
    )
