"""Cones that are a single ray. Linear algebra finds such a Gram matrix exactly, however ill-conditioned."""

from flint import fmpq, fmpq_mat

from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.psd import eliminate
from sosproofs.sdp import Deadline
from sosproofs.search.cone import Cone, Interior
from sosproofs.search.quotient import Span

MAX_ENTRIES = 600


def determined_point(cone: Cone, deadline: Deadline) -> Interior | None:
    """The point of the cone as single squares, if the conditions leave no choice and it is semidefinite."""
    entries = [(k, i, j) for k, order in enumerate(cone.orders) for i in range(order) for j in range(i + 1)]
    if len(entries) > min(len(cone.standard) + 1, MAX_ENTRIES):
        return None
    effects = {(k, i, j): cone.effect(cone.blocks[k], i, j) for k, i, j in entries}
    anchor = next(entry for entry in entries if cone.blocks[entry[0]].role is cone.essential)
    weights = Span((item for item in effects.items() if item[0] != anchor), deadline).express(
        -effects[anchor]
    )
    if weights is None:
        return None
    weights[anchor] = fmpq(1)
    blocks, grams = [], []
    for k, block in enumerate(cone.blocks):
        try:
            squares = list(
                eliminate(
                    [[weights.get((k, i, j), fmpq(0)) for j in range(i + 1)] for i in range(block.order)]
                )
            )
        except (InvalidProof, TooLarge):
            return None
        for weight, row in squares:
            integers, denominator = fmpq_mat([row]).numer_denom()
            blocks.append(block.combined(integers.tolist()))
            grams.append([[weight / denominator**2]])
    return Interior(blocks, grams, cone)
