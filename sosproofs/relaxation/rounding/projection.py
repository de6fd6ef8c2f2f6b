"""From a numerical point inside the cone to an exact one, with as few digits as will do.

All entries are rounded, and then a few are corrected so that every condition holds exactly
(Peyrl and Parrilo). The correction is tried in floating point first, to choose the precision.
"""

from collections.abc import Sequence

import numpy as np
from flint import fmpq, fmpq_mat
from scipy import linalg, sparse

from sosproofs.exact.numbers import exact
from sosproofs.exact.polynomials import Polynomial, add_up, coefficients, quadratic_form
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.psd import require_psd
from sosproofs.relaxation.cone import Cone, Gram
from sosproofs.relaxation.rounding.pivots import independent_conditions, leading_columns, unit_columns
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array, split_blocks

PRECISIONS = (0, 1, 2, 3, 4, 6, 8, 11, 14, 18, 23, 30, 38, 46, 54)
# With the diagonal near one, a least eigenvalue above this is believed; one within it is tested exactly.
DOUBTFUL = 1e-11
# The share of an error that a projection may leave. The repair takes the rest.
PROJECTED = 1e-8
MAX_COUPLED_CONDITIONS = 1_200
# From rounding to the kernel's verdict, much of which cannot be interrupted.
SECONDS_PER_EXACT_ENTRY = 2e-5


class _Repair:
    """The entries that absorb rounding errors. Entries are those of the lower triangles, end to end."""

    def __init__(self, cone: Cone, scales: Array, anchor: int, deadline: Deadline) -> None:
        self.cone, self.deadline = cone, deadline
        i, j = cone.entries
        self.lower = np.flatnonzero(i >= j)
        self.i, self.j = i[self.lower], j[self.lower]
        self.units = scales[self.i] * scales[self.j]
        copies = np.where(self.i == self.j, 1, 2)
        self.matrix, _ = unit_columns(cone.matrix[self.lower], self.units * copies)
        free = np.flatnonzero((self.i != anchor) | (self.j != anchor))
        self.conditions = independent_conditions(self.matrix[free], deadline)
        self.owners = free[self.conditions.owners]
        coupled = self.matrix[:, self.conditions.coupled]
        touching = free[np.diff(coupled.indptr)[free] > 0]
        touched = coupled[touching].T
        leading = leading_columns(touched, deadline)
        self.pivots = touching[leading]
        if len(self.pivots) > MAX_COUPLED_CONDITIONS:
            raise TooLarge(f"rounding passes the limit of {MAX_COUPLED_CONDITIONS:,} coupled conditions")
        self.is_square = len(self.pivots) == len(self.conditions.coupled)
        is_coupled = self.is_square and len(self.pivots)
        self.system = linalg.lu_factor(touched.toarray()[:, leading]) if is_coupled else None
        self.own, self.residual = self.matrix.data[self.matrix.indptr[self.owners]], self.matrix.T

    def numerically(self, entries: Array) -> Array:
        entries = entries.copy()
        if self.system is not None:
            residual = (self.residual @ entries)[self.conditions.coupled]
            entries[self.pivots] -= linalg.lu_solve(self.system, residual)
        entries[self.owners] -= (self.residual @ entries)[self.conditions.simple] / self.own
        return entries

    def exactly(self, entries: Array) -> list[Gram] | None:
        cone, quotient = self.cone, self.cone.quotient
        self.deadline.check(needed=len(entries) * SECONDS_PER_EXACT_ENTRY)
        values = iter((entries * self.units).tolist())
        grams = [
            [[exact(next(values)) for _ in range(row + 1)] for row in range(order)] for order in cone.orders
        ]
        homes = [(block, gram, row) for block, gram in zip(cone.blocks, grams) for row in range(block.order)]
        parts = []
        for block, gram in zip(cone.blocks, grams):
            self.deadline.check()
            parts.append(cone.image(block, quadratic_form(block.basis, gram)))
        residual = quotient.normal_form(add_up(quotient.ring, parts))

        def effect(entry: int) -> Polynomial:
            self.deadline.check()
            (block, _, row), column = homes[self.i[entry]], homes[self.j[entry]][2]
            return cone.effect(block, row, column)

        def subtract(entry: int, amount: fmpq) -> None:
            _, gram, row = homes[self.i[entry]]
            gram[row][homes[self.j[entry]][2]] -= amount

        if len(self.pivots):
            monomials, effects = (
                [cone.standard[k] for k in self.conditions.coupled],
                list(map(effect, self.pivots)),
            )
            rows = [[terms.get(m, 0) for m in monomials] for terms in map(coefficients, [*effects, residual])]
            try:
                amounts = fmpq_mat(rows[:-1]).transpose().solve(fmpq_mat(rows[-1:]).transpose()).entries()
            except ZeroDivisionError:
                return None
            for entry, amount in zip(self.pivots, amounts):
                subtract(entry, amount)
            residual -= add_up(quotient.ring, (part * amount for part, amount in zip(effects, amounts)))
        left = coefficients(residual)
        for condition, entry in zip(self.conditions.simple, self.owners):
            if (excess := left.pop(cone.standard[condition], None)) is not None:
                if len(own := effect(entry)) != 1:
                    return None
                subtract(entry, excess / own.leading_coefficient())
        return None if left else grams


def is_psd(grams: Sequence[Gram]) -> bool:
    try:
        for gram in grams:
            require_psd(gram)
    except (InvalidProof, TooLarge):
        return False
    return True


def projected(cone: Cone, grams: Sequence[Array]) -> list[Array]:
    """The nearest matrices that meet the cone's conditions, with the first block, of order one, kept."""
    flat = np.concatenate([gram.ravel() for gram in grams])
    matrix, factors = unit_columns(cone.matrix[1:])
    flat[1:] -= sparse.linalg.lsqr(
        matrix.T, factors * (cone.matrix.T @ flat), atol=PROJECTED, btol=PROJECTED
    )[0]
    return split_blocks(flat, cone.orders)


def round_grams(cone: Cone, grams: Sequence[Array], deadline: Deadline) -> list[Gram] | None:
    """Exact positive definite Gram matrices in the cone. The first essential entry is one."""
    anchor = sum(
        cone.orders[: next(k for k, block in enumerate(cone.blocks) if block.role is cone.essential)]
    )
    diagonal = np.concatenate([np.diag(gram) for gram in grams])
    if diagonal.min() <= 0:
        return None
    scales = 2.0 ** np.floor(np.log2(diagonal / diagonal[anchor]) / 2)
    repair = _Repair(cone, scales, anchor, deadline)
    if not repair.is_square:
        return None
    entries = np.concatenate([gram.ravel() for gram in grams])[repair.lower] / diagonal[anchor] / repair.units
    flat = np.zeros(len(cone.entries[0]))
    for bits in PRECISIONS:
        deadline.check()
        rounded = np.ldexp(np.rint(np.ldexp(entries, bits)), -bits)
        flat[repair.lower] = repair.numerically(rounded)
        least = np.inf
        for gram in split_blocks(flat, cone.orders):
            least = min(least, np.linalg.eigvalsh(gram)[0] if len(gram) > 1 else gram[0, 0])
            if least < -DOUBTFUL:
                break
        if least > DOUBTFUL or (bits == PRECISIONS[-1] and least > -DOUBTFUL):
            result = repair.exactly(rounded)
            return result if result is not None and (least > DOUBTFUL or is_psd(result)) else None
    return None
