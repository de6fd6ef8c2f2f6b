"""The cone of certificates at one level: Gram matrices whose terms add up to zero in the quotient.

The claim enters through blocks of its own, with multiplier −f, so the conditions are homogeneous:
a certificate is any point of the cone at which those essential blocks are not all zero.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, reduce
from itertools import chain
from math import prod
from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat
from scipy import sparse

from sosproofs.exact.monomials import Monomials
from sosproofs.exact.polynomials import Monomial, Polynomial, float_terms, magnitude, tuples
from sosproofs.kernel.errors import TooLarge
from sosproofs.relaxation.localizing import relax
from sosproofs.relaxation.quotient import Quotient
from sosproofs.sdp.program import Array, block_entries, block_starts, by_rows

# An entry this far below the terms that were added to make it is an exact zero.
CANCELLATION = 1e-13
MAX_FILL = 12_000_000
# Below this, SciPy spends more on handling a sparse matrix than on arithmetic with a dense one.
MAX_DENSE_ENTRIES = 50_000

# A symmetric matrix, by its lower triangle.
Gram = list[list[fmpq]]


class Role(Enum):
    SQUARES = "products of hypotheses times squares"
    DENOMINATOR = "the same, times −f"
    POWER = "an even power of f"


@dataclass(frozen=True)
class Block:
    """The term `multiplier·bᵀQb`. The basis b is the monomials, or the rows of `face` over them.

    The multiplier has been divided by `unit`, to bring it near one. `sector` tells claims apart
    when one cone holds several.
    """

    role: Role
    hypotheses: tuple[int, ...]
    multiplier: Polynomial
    unit: fmpq
    monomials: Monomials
    face: fmpz_mat | None = None
    sector: int = 0

    @staticmethod
    def of(role: Role, hypotheses: tuple[int, ...], multiplier: Polynomial, monomials: Monomials) -> "Block":
        unit = magnitude(multiplier)
        return Block(role, hypotheses, multiplier / unit, unit, monomials)

    @property
    def order(self) -> int:
        return len(self.monomials) if self.face is None else self.face.nrows()

    @cached_property
    def rows(self) -> list[list[Any]]:
        """The basis, as integer coefficients over the monomials."""
        rows: list[list[Any]] = (
            np.eye(self.order, dtype=int).tolist() if self.face is None else self.face.tolist()
        )
        return rows

    @cached_property
    def vectors(self) -> Array:
        if self.face is None:
            return np.eye(self.order)
        return np.array(list(map(float, self.face.entries()))).reshape(-1, len(self.monomials))

    @cached_property
    def basis(self) -> list[Polynomial]:
        ring, monomials = self.multiplier.context(), tuples(self.monomials)
        if self.face is None:
            return [ring.term(exp_vec=monomial) for monomial in monomials]
        return [ring.from_dict({m: entry for m, entry in zip(monomials, row) if entry}) for row in self.rows]

    def _over(self, monomials: Monomials, face: fmpz_mat | None) -> "Block":
        return Block(self.role, self.hypotheses, self.multiplier, self.unit, monomials, face, self.sector)

    def spanning(self, rows: Sequence[Sequence[Any]]) -> "Block":
        """The block with this basis instead, given over the same monomials."""
        used = [j for j in range(len(self.monomials)) if any(row[j] for row in rows)]
        face = fmpz_mat(len(rows), len(used), [row[j] for row in rows for j in used])
        return self._over(self.monomials[used], None if len(used) == len(rows) > 1 else face)

    def combined(self, weights: Sequence[Sequence[Any]]) -> "Block":
        """The block whose basis is these integer combinations of the present one."""
        return self.spanning(weights if self.face is None else (fmpz_mat(weights) * self.face).tolist())

    def keeping(self, kept: Sequence[int]) -> "Block":
        if self.face is None:
            return self._over(self.monomials[list(kept)], None)
        rows = [self.rows[index] for index in kept]
        return self._over(self.monomials, fmpz_mat(len(rows), len(self.monomials), list(chain(*rows))))


def _require_finite(entries: Array) -> None:
    if not np.isfinite(entries**2).all():
        raise FloatingPointError("the conditions left the range of floats")


def composed(*factors: Any) -> Any:
    """The product of sparse matrices, the last in CSR form, without the entries left by roundoff alone."""
    *earlier, matrix = factors
    if earlier and all(prod(factor.shape) <= MAX_DENSE_ENTRIES for factor in factors):
        dense = [factor.toarray() for factor in factors]
        product, scale = reduce(np.dot, dense), reduce(np.dot, map(abs, dense))
        _require_finite(scale)
        return by_rows(np.where(abs(product) > CANCELLATION * scale, product, 0))
    scale = abs(matrix) if earlier else matrix
    for factor in map(sparse.csr_matrix, reversed(earlier)):
        if np.minimum((factor != 0) @ np.diff(scale.indptr), scale.shape[1]).sum() > MAX_FILL:
            raise TooLarge(f"the reduced SDP passes the limit of {MAX_FILL:,} nonzero coefficients")
        matrix, scale = factor @ matrix, abs(factor) @ scale
    _require_finite(scale.data)
    if earlier:
        matrix = matrix.multiply(abs(matrix) > CANCELLATION * scale).tocsr()
    matrix.eliminate_zeros()
    return matrix


def _lifting(blocks: Sequence[Block]) -> Any:
    """The sparse map from matrices over the blocks' monomials to matrices over their bases."""
    starts = block_starts([block.order for block in blocks])
    raw_starts = block_starts([len(block.monomials) for block in blocks])
    if sum(np.count_nonzero(block.vectors) ** 2 for block in blocks) > MAX_FILL:
        raise TooLarge(f"the reduced bases pass the limit of {MAX_FILL:,} products of terms")
    places = [block.vectors.nonzero() for block in blocks]
    counts = [len(i) for i, _ in places]
    i, j = map(np.concatenate, zip(*places))
    values = np.concatenate([block.vectors[own] for block, own in zip(blocks, places)])
    owners = np.arange(len(blocks)).repeat(counts)
    orders, widths = np.array([block.vectors.shape for block in blocks])[owners].T
    # Each pair of coefficients within a block gives an entry.
    first, second = block_entries(counts)
    rows = (starts[owners] + i * orders)[first] + i[second]
    columns = (raw_starts[owners] + j * widths)[first] + j[second]
    return sparse.coo_array((values[first] * values[second], (rows, columns)), (starts[-1], raw_starts[-1]))


@dataclass(frozen=True)
class Cone:
    """`matrix` has a row for each Gram entry and a column for each of the `standard` monomials."""

    blocks: list[Block]
    quotient: Quotient
    essential: Role
    standard: list[Monomial]
    matrix: Any

    @staticmethod
    def of(blocks: Sequence[Block], quotient: Quotient, essential: Role) -> "Cone":
        blocks = [block for block in blocks if block.order]
        if not blocks:
            return Cone([], quotient, essential, [], sparse.csr_matrix((0, 0)))
        # The pieces of one block share its multiplier.
        multipliers = {id(block.multiplier): block.multiplier for block in blocks}
        terms = {key: float_terms(multiplier) for key, multiplier in multipliers.items()}
        relaxation = relax([(terms[id(block.multiplier)], block.monomials) for block in blocks])
        standard, factors = tuples(relaxation.monomials), [relaxation.linear]
        if not quotient.is_trivial:
            standard, reduction = quotient.coordinates(standard)
            factors.append(reduction)
        if any(block.face is not None for block in blocks):
            factors.insert(0, _lifting(blocks))
        return Cone(blocks, quotient, essential, standard, composed(*factors))

    @property
    def orders(self) -> list[int]:
        return [block.order for block in self.blocks]

    @property
    def is_promising(self) -> bool:
        return any(block.role is self.essential for block in self.blocks)

    def over(self, blocks: Sequence[Block]) -> "Cone":
        return Cone.of(blocks, self.quotient, self.essential)

    def image(self, block: Block, form: Polynomial) -> Polynomial:
        """What a block adds to the identity, before the quotient, when its `bᵀQb` is this form."""
        return block.multiplier * form

    def effect(self, block: Block, i: int, j: int) -> Polynomial:
        """What one entry of a block's lower triangle, with its mirror image, adds to the identity."""
        return self.quotient.normal_form(self.image(block, block.basis[i] * block.basis[j] * (1 + (i != j))))

    @cached_property
    def entries(self) -> tuple[Any, Any]:
        """For each row of `matrix`, its two basis elements, numbered through all the blocks."""
        return block_entries(self.orders)


@dataclass(frozen=True)
class Interior:
    """An exact point of the `cone`: a positive definite Gram matrix for each of these blocks."""

    blocks: list[Block]
    grams: list[Gram]
    cone: Cone
