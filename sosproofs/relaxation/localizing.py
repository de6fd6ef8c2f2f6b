"""The relaxation builder, shared by proof search and dictionary recovery.

A multiplier g and a basis b of monomials give the localising matrix Ẽ[g·bbᵀ], which is linear in the
moments Ẽ[x^α]. Read the other way, the same linear map sends a Gram matrix Q to the coefficients of
g·bᵀQb. Recovery uses the moment side, and proof search the Gram side.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sosproofs.exact.monomials import Monomials, Terms, monomial_keys
from sosproofs.kernel.errors import TooLarge
from sosproofs.sdp.program import block_starts
from sosproofs.sdp.solving import require_room

MAX_NONZEROS = 30_000_000


@dataclass(frozen=True)
class Relaxation:
    """`linear` maps the moments of `monomials` to the flattened localising matrices, laid end to end."""

    monomials: Monomials
    orders: list[int]
    linear: Any


def relax(blocks: Sequence[tuple[Terms, Monomials]]) -> Relaxation:
    """The relaxation with one localising matrix for each pair of a multiplier and a basis."""
    orders = [len(basis) for _, basis in blocks]
    starts = block_starts(orders)
    require_room(0, int(starts[-1]))
    if sum(len(basis) ** 2 * len(multiplier.coefficients) for multiplier, basis in blocks) > MAX_NONZEROS:
        raise TooLarge(f"the SDP passes the limit of {MAX_NONZEROS:,} nonzero coefficients")
    keys, values, widths, ends = [], [], [], [0]
    for multiplier, basis in blocks:
        own = monomial_keys(basis)
        keys.append(((own[:, None] + own)[:, :, None] + monomial_keys(multiplier.monomials)).ravel())
        values.append(np.tile(multiplier.coefficients, len(basis) ** 2))
        widths.append(np.full(len(basis) ** 2, len(multiplier.coefficients)))
        ends.append(ends[-1] + len(keys[-1]))
    distinct, first, columns = np.unique(np.concatenate(keys), return_index=True, return_inverse=True)
    monomials = np.empty((len(distinct), blocks[0][1].shape[1]), dtype=np.int16)
    owners = np.searchsorted(ends, first, side="right") - 1
    for owner in np.unique(owners):
        (multiplier, basis), new = blocks[owner], np.flatnonzero(owners == owner)
        shape = (len(basis), len(basis), len(multiplier.coefficients))
        i, j, k = np.unravel_index(first[new] - ends[owner], shape)
        monomials[new] = basis[i] + basis[j] + multiplier.monomials[k]
    pointers = np.concatenate([[0], np.cumsum(np.concatenate(widths))])
    linear = sparse.csr_matrix((np.concatenate(values), columns, pointers), (starts[-1], len(distinct)))
    return Relaxation(monomials, orders, linear)
