"""Programs that constrain only sums of diagonal entries, by Burer and Monteiro's factorisation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from sosproofs.sdp.program import Array, Deadline, Program
from sosproofs.sdp.solving import is_solver_chosen, solve

MAX_ITERATIONS = 1_000
MEMORY = 5
# Past this share of nonzero entries, BLAS multiplies faster than a sparse product.
MAX_SPARSE_FILL = 0.1


@dataclass(frozen=True)
class Factored:
    """X is `factor·factorᵀ`. The cost, with each row's multiplier on the diagonal, is nearly semidefinite."""

    factor: Array
    multipliers: Array


def _by_multipliers(
    cost: Any, groups: Any, are_equal: NDArray[np.bool_], deadline: Deadline
) -> Factored | None:
    """The dual program, which has one variable for each group."""
    (count, order), signed = groups.shape, np.flatnonzero(~are_equal)
    diagonal = sparse.csr_matrix((np.ones(order), (np.arange(order) * (order + 1), np.arange(order))))
    linear = sparse.vstack([diagonal @ groups.T, sparse.identity(count, format="csr")[signed]], format="csr")
    offset = np.concatenate([cost.toarray().ravel(), np.zeros(len(signed))])
    solution = solve(Program(np.ones(count), [order, *[1] * len(signed)], linear, offset), deadline)
    if not solution.is_usable:
        return None
    values, vectors = np.linalg.eigh(solution.duals[0])
    return Factored(vectors * np.sqrt(values.clip(0)), solution.variables)


def _by_factor(cost: Any, groups: Any, are_equal: NDArray[np.bool_], deadline: Deadline) -> Factored:
    """Each group's rows are scaled to length one, together with a slack if their sum need not be 1."""
    (count, order), members = groups.shape, groups.T.tocsr()
    # Some optimum has a rank r with r(r + 1)/2 ≤ count, and with more columns false minima are rare.
    rank = math.ceil(math.sqrt(2 * count))
    # The curvature in a row is its cost over its squared length, so these lengths even it out.
    sizes = np.sqrt(groups @ cost.power(2).sum(axis=1).A1)
    lengths = np.sqrt(np.where(sizes > 0, sizes, 1) / groups.sum(axis=1).A1 / rank)
    rows = np.random.default_rng(0).standard_normal((order, rank)) * (members @ lengths)[:, None]
    cost = cost.toarray() if cost.nnz > MAX_SPARSE_FILL * order**2 else cost

    def evaluated(flat: Array) -> tuple[Factored, Array]:
        slacks, rows = flat[:count], flat[count:].reshape(order, rank)
        squares = groups @ np.einsum("ij,ij->i", rows, rows) + slacks**2
        inverses = (members @ squares**-0.5)[:, None]
        factor = rows * inverses
        pull = cost @ factor
        multipliers = -(groups @ np.einsum("ij,ij->i", pull, factor))
        slopes = (pull + (members @ multipliers)[:, None] * factor) * inverses
        return Factored(factor, multipliers), 2 * np.append(multipliers * slacks / squares, slopes)

    def objective(flat: Array) -> tuple[float, Array]:
        found, gradient = evaluated(flat)
        return -found.multipliers.sum(), gradient

    def stop_in_time(_: Array) -> None:
        if deadline.remaining <= 0:
            raise StopIteration

    options = {"maxiter": MAX_ITERATIONS, "maxcor": MEMORY, "ftol": 0, "gtol": 0}
    start = np.append(lengths * ~are_equal, rows)
    end = optimize.minimize(
        objective, start, jac=True, method="L-BFGS-B", callback=stop_in_time, options=options
    )
    return evaluated(end.x)[0]


def solve_diagonal(
    cost: Any, homes: NDArray[np.intp], are_equal: NDArray[np.bool_], deadline: Deadline
) -> Factored | None:
    """Minimise `cost·X` over X ⪰ 0, where the diagonal entries that share a home add up to 1, or at most 1.

    `cost` is sparse and symmetric. The factorisation stops at the deadline with what it has.
    """
    groups = sparse.csr_matrix((np.ones(len(homes)), (homes, np.arange(len(homes)))))
    scale = float(abs(cost).max()) or 1.0
    found = (_by_multipliers if is_solver_chosen() else _by_factor)(cost / scale, groups, are_equal, deadline)
    return found and Factored(found.factor, found.multipliers * scale)
