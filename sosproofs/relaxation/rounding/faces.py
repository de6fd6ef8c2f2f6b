"""Facial reduction: shrinking the bases to what every certificate can use.

A tight inequality has only singular Gram matrices, and rounding one of those breaks it. On the
right face of the cone the Gram matrices are definite again.
"""

from dataclasses import replace
from itertools import accumulate

import numpy as np
from flint import fmpq_mat

from sosproofs.exact.lattices import reduced
from sosproofs.kernel.errors import TooLarge
from sosproofs.relaxation.cone import Block, Cone

MAX_LATTICE_ORDER = 200


def pruned(cone: Cone) -> Cone:
    """Without the basis elements whose diagonal entries are forced to zero.

    If a coefficient draws only on diagonal entries, all with one sign, then they all vanish. Repeating
    this leaves no more than half the Newton polytope, and works under hypotheses too.
    """
    if not cone.blocks:
        return cone
    (i, j), matrix = cone.entries, cone.matrix
    alive = np.ones(sum(cone.orders), dtype=bool)
    widths = np.diff(matrix.indptr)
    first, second, columns = i.repeat(widths), j.repeat(widths), matrix.indices
    # An entry off the diagonal can push its coefficient either way.
    rises, falls = (matrix.data > 0) | (first != second), (matrix.data <= 0) | (first != second)
    while True:
        rising, falling = np.zeros((2, len(cone.standard)), dtype=bool)
        rising[columns[rises]] = falling[columns[falls]] = True
        forced = first[(rising != falling)[columns]]
        if not len(forced):
            break
        alive[forced] = False
        live = alive[first] & alive[second]
        first, second, columns, rises, falls = (own[live] for own in (first, second, columns, rises, falls))
    if alive.all():
        return cone
    ends = accumulate(cone.orders)
    kept = [alive[end - order : end].nonzero()[0].tolist() for order, end in zip(cone.orders, ends)]
    blocks = [
        block if len(own) == block.order else block.keeping(own)
        for block, own in zip(cone.blocks, kept)
        if own
    ]
    return replace(cone, blocks=blocks, matrix=matrix[np.flatnonzero(alive[i] & alive[j])])


def orthogonal_to(block: Block, nullspace: fmpq_mat) -> Block:
    """The block whose basis spans the combinations of the old one that the nullspace's rows annihilate.

    Lattice reduction finds that span together with a short integer basis for it.
    """
    echelon, rank = nullspace.rref()
    if rank in (0, block.order):
        return block.keeping([]) if rank else block
    if block.order > MAX_LATTICE_ORDER:
        raise TooLarge(
            f"a singular Gram matrix of order {block.order} passes the limit of {MAX_LATTICE_ORDER}"
        )
    conditions = [fmpq_mat([row]).numer_denom()[0].entries() for row in echelon.tolist()[:rank]]
    width = len(block.monomials)
    bits = max(abs(entry).bit_length() for row in (*conditions, *block.rows) for entry in row)
    weight = 2 ** (2 * bits + block.order // 2 + 16)
    while True:
        lattice = [
            [*row, *(weight * condition[i] for condition in conditions)] for i, row in enumerate(block.rows)
        ]
        rows = [row[:width] for row in reduced(lattice) if not any(row[width:])]
        if len(rows) == block.order - rank:
            return block.spanning(rows)
        weight *= weight
