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
from sosproofs.sdp.program import block_entries, block_starts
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
    bases = np.vstack([basis for _, basis in blocks])
    shifts, coefficients = map(np.concatenate, zip(*(multiplier for multiplier, _ in blocks)))
    lengths = np.array([len(multiplier.coefficients) for multiplier, _ in blocks])
    # Each entry has a row, with a nonzero for each term of its block's multiplier.
    (i, j), widths = block_entries(orders), lengths.repeat(np.square(orders))
    pointers = np.concatenate([[0], widths.cumsum()])
    terms = (lengths.cumsum().repeat(np.square(orders)) - pointers[1:]).repeat(widths) + np.arange(
        pointers[-1]
    )
    own = monomial_keys(bases)
    keys = (own[i] + own[j]).repeat(widths) + monomial_keys(shifts)[terms]
    distinct, first, columns = np.unique(keys, return_index=True, return_inverse=True)
    rows = np.searchsorted(pointers, first, side="right") - 1
    monomials = (bases[i[rows]] + bases[j[rows]] + shifts[terms[first]]).astype(np.int16, copy=False)
    # SciPy would search wider indices to learn that they fit.
    entries = coefficients[terms], columns.astype(np.int32), pointers.astype(np.int32)
    linear = sparse.csr_matrix(entries, (starts[-1], len(distinct)))
    return Relaxation(monomials, orders, linear)
