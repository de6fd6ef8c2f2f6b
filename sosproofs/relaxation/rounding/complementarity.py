"""The face of a cone to many digits, by Newton's method on the conditions for a zero margin.

Gram matrices Q in the cone and moment matrices Z of its dual satisfy QZ = 0, so the columns of Z lie in the
nullspace of every Q. A solver gives them to about five digits. Where the ranks of Q and Z add up to the
order, Newton steps on exactly computed residuals give any number, and lattice reduction then finds the
rational polynomials that are left, whether the nullspace is rational or not.
"""

from collections.abc import Callable, Sequence

import numpy as np
from flint import fmpq_mat, fmpz_mat
from scipy import linalg

from sosproofs.exact.lattices import integer_relations
from sosproofs.exact.polynomials import coefficients
from sosproofs.relaxation.cone import Block, Cone
from sosproofs.relaxation.rounding.margin import Margin, congruent
from sosproofs.relaxation.rounding.pivots import independent_conditions, require_time, unit_columns
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array, block_starts, split_blocks
from sosproofs.sdp.rank import split_columns

BITS = 400
# Digits that conditioning may cost, in the residuals and again in the moments.
GUARD_BITS = 40
# The solutions form a manifold, so the Newton system is singular without this much on its diagonal.
DAMPING = 1e-6
MAX_STEPS = 80
# Steps that gain less than a digit are those of a problem whose ranks do not add up.
MAX_SLOW_STEPS = 4
MAX_EXACT_ENTRIES = 1_000_000
MAX_ORDER = 80
RANK_TOLERANCE = 1e-10

Step = Callable[[Array, Sequence[Array]], tuple[Array, Array]]


def _fixed(numbers: Array) -> fmpz_mat:
    """A column of integers, in units of 2^−BITS."""
    if not np.isfinite(scaled := np.ldexp(numbers, BITS)).all():
        raise FloatingPointError("a Newton step left the range of floats")
    return fmpz_mat(len(numbers), 1, list(map(int, scaled)))


def _floats(matrix: fmpz_mat, unit: int) -> Array:
    return np.array([int(entry) / unit for entry in matrix.entries()])


def _exact_matrix(cone: Cone, kept: Sequence[int], deadline: Deadline) -> tuple[fmpz_mat, int]:
    """These columns of the cone's matrix, over one denominator."""
    columns = {cone.standard[index]: column for column, index in enumerate(kept)}
    matrix = fmpq_mat(cone.matrix.shape[0], len(kept))
    for block, start in zip(cone.blocks, block_starts(cone.orders).tolist()):
        for i in range(block.order):
            deadline.check()
            for j in range(i + 1):
                for monomial, value in coefficients(cone.effect(block, i, j) / (1 + (i != j))).items():
                    if (column := columns.get(monomial)) is not None:
                        matrix[start + i * block.order + j, column] = value
                        matrix[start + j * block.order + i, column] = value
    integers, denominator = matrix.numer_denom()
    return integers, int(denominator)


def _newton_step(cone: Cone, matrix: Array, frames: Sequence[Array], grams: Array, duals: Array) -> Step:
    """The map from the conditions' residual and the products QZ to changes in Q and in the moments.

    It works in bases that make Q and Z diagonal, where the linearised QZ + ZQ = 0 holds entry by entry.
    """
    bases, primal, dual = [], [], []
    for frame, q, z in zip(frames, split_blocks(grams, cone.orders), split_blocks(duals, cone.orders)):
        inverse = np.linalg.inv(frame)
        values, vectors = np.linalg.eigh(inverse @ q @ inverse.T - frame.T @ z @ frame)
        bases.append(frame @ vectors)
        primal.append(np.add.outer(values.clip(0), values.clip(0)).ravel())
        dual.append(np.add.outer((-values).clip(0), (-values).clip(0)).ravel())
    on_moments, on_grams = np.concatenate(primal) + DAMPING, np.concatenate(dual) + DAMPING
    columns, inverses = congruent(matrix.copy(), bases), list(map(np.linalg.inv, bases))
    triangle = np.linalg.qr(columns * np.sqrt(on_moments / on_grams)[:, None], mode="r")

    def step(residual: Array, products: Sequence[Array]) -> tuple[Array, Array]:
        rotated = [inverse @ product @ basis for inverse, product, basis in zip(inverses, products, bases)]
        slack = np.concatenate([(product + product.T).ravel() for product in rotated])
        moments = linalg.cho_solve(
            (triangle, False), residual - (slack / on_grams) @ columns, check_finite=False
        )
        changes = split_blocks(-(slack + on_moments * (columns @ moments)) / on_grams, cone.orders)
        changes = [basis @ change @ basis.T for basis, change in zip(bases, changes)]
        return np.concatenate([(change + change.T).ravel() / 2 for change in changes]), moments

    return step


def _squares(flat: fmpz_mat, orders: Sequence[int]) -> list[fmpz_mat]:
    entries = flat.entries()
    return [fmpz_mat(n, n, entries[start : start + n * n]) for start, n in zip(block_starts(orders), orders)]


def _moment_matrices(cone: Cone, margin: Margin, deadline: Deadline) -> tuple[list[fmpz_mat], int] | None:
    """The matrices Z over one denominator, or None if Newton's method does not converge."""
    kept = independent_conditions(unit_columns(cone.matrix)[0], deadline).all
    require_time(cone.matrix.shape[0], len(kept), deadline)
    matrix, (exact, denominator) = (
        cone.matrix[:, kept].toarray(),
        _exact_matrix(cone, kept.tolist(), deadline),
    )
    adjoint, unit = exact.transpose(), denominator << BITS
    grams = _fixed(np.concatenate([(gram + gram.T).ravel() / 2 for gram in margin.in_basis()]))
    moments = _fixed(np.linalg.lstsq(matrix, cone.matrix @ margin.moments)[0])
    previous, slow, step = np.inf, 0, None
    for _ in range(MAX_STEPS):
        deadline.check()
        duals = exact * moments
        residual = _floats(adjoint * grams, unit)
        products = [
            _floats(q * z, unit << BITS).reshape(q.nrows(), -1)
            for q, z in zip(_squares(grams, cone.orders), _squares(duals, cone.orders))
        ]
        error = max(np.abs(part).max(initial=0) for part in (residual, *products))
        if error < 2.0 ** (GUARD_BITS - BITS):
            return _squares(duals, cone.orders), unit
        slow, previous = slow + (not 10 * error < previous), error
        if slow > MAX_SLOW_STEPS:
            break
        # Once the point is right to a float's precision, so is the last linearisation.
        if step is None or error > DAMPING**2:
            at = _floats(grams, 1 << BITS), _floats(duals, unit)
            step = _newton_step(cone, matrix, margin.frames, *at)
        changes = step(residual, products)
        grams, moments = grams + _fixed(changes[0]), moments + _fixed(changes[1])
    return None


def rational_face(cone: Cone, margin: Margin, deadline: Deadline) -> list[Block] | None:
    """The blocks on the largest face that has a rational basis, or None if it cannot be computed."""
    if max(cone.orders) > MAX_ORDER or np.prod(cone.matrix.shape) > MAX_EXACT_ENTRIES:
        return None
    if (found := _moment_matrices(cone, margin, deadline)) is None:
        return None
    (duals, unit), blocks = found, []
    for block, dual in zip(cone.blocks, duals):
        deadline.check()
        numbers = _floats(dual, unit).reshape(block.order, -1)
        if np.abs(numbers).max() > RANK_TOLERANCE:
            columns, rows = split_columns(numbers, RANK_TOLERANCE)[0].tolist(), dual.tolist()
            bits = BITS - 2 * GUARD_BITS
            relations = integer_relations([[(row[j] << bits) // unit for j in columns] for row in rows], bits)
            block = block.combined(relations) if relations else block.keeping([])
        blocks.append(block)
    return blocks
