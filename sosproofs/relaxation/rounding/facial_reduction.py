"""Down through the faces of a cone, until a Gram matrix is definite enough to round."""

from collections.abc import Iterator

from flint import fmpq, fmpq_mat

from sosproofs.exact.polynomials import numerics
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.psd import eliminate
from sosproofs.relaxation.cone import Block, Cone, Interior
from sosproofs.relaxation.quotient import Span
from sosproofs.relaxation.rounding.complementarity import rational_face
from sosproofs.relaxation.rounding.faces import orthogonal_to, pruned
from sosproofs.relaxation.rounding.margin import Margin, maximise_margin
from sosproofs.relaxation.rounding.nullspace import exact_nullspace
from sosproofs.relaxation.rounding.projection import round_grams
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.sdp.solving import is_small

# Margins within this of zero are zero, as far as one solve can tell.
RESOLUTION = 2e-8
# A face that was recognised wrongly, or a solver that stalled, can show a slightly negative margin.
CLEARLY_NEGATIVE = -1e-6
# The quick solver is believed that a margin is negative only beyond this.
QUICK_RESOLUTION = 1e-5
MAX_SOLVES = 14
MAX_REFINEMENTS = 3


class FacialReduction:
    """`margins` records each solve, for those who want the moment side or a diagnosis."""

    def __init__(self, deadline: Deadline, thorough: bool = False) -> None:
        """A `thorough` reduction does not take a small eigenvalue for zero without a closer look."""
        self.deadline, self.thorough = deadline, thorough
        self.margins: list[tuple[Cone, Margin]] = []
        self._last_plain_margin = -1.0

    @property
    def was_infeasible(self) -> bool:
        """Roundoff can turn a refined margin negative, so only the others count."""
        return self._last_plain_margin < CLEARLY_NEGATIVE

    @property
    def met_a_face(self) -> bool:
        return any(margin.value >= CLEARLY_NEGATIVE for _, margin in self.margins)

    def _guessed_face(self, cone: Cone, margin: Margin) -> list[Block]:
        blocks = []
        for block, gram, frame in zip(cone.blocks, margin.grams, margin.frames):
            self.deadline.check()
            nullspace = exact_nullspace(gram, frame, margin.value)
            blocks.append(orthogonal_to(block, fmpq_mat(nullspace)) if nullspace else block)
        return blocks

    def _faces(self, cone: Cone, margin: Margin) -> Iterator[list[Block]]:
        """A guess at the face from the solver's digits, and then the face itself, which costs more."""
        yield self._guessed_face(cone, margin)
        exact = None
        with numerics():
            exact = rational_face(cone, margin, self.deadline)
        yield exact or cone.blocks

    def quickly(self, cone: Cone) -> Interior | None:
        """On a pruned cone, by the quick solver and guessed faces alone. Doubt is not `was_infeasible`."""
        while cone.is_promising:
            margin = None
            if is_small(cone.orders):
                if (interior := determined_point(cone, self.deadline, only=True)) is not None:
                    return interior
                margin = maximise_margin(cone, self.deadline, quickly=True)
            if margin is not None and margin.value < -QUICK_RESOLUTION:
                self.margins.append((cone, margin))
                break
            # A guessed face may be wrong, so whatever follows says nothing about the cone.
            self._last_plain_margin = 0.0
            if margin is None:
                break
            self.margins.append((cone, margin))
            if margin.value > RESOLUTION and (grams := round_grams(cone, margin.in_basis(), self.deadline)):
                return Interior(cone.blocks, grams, cone)
            face = self._guessed_face(cone, margin)
            if [block.order for block in face] == cone.orders:
                break
            cone = pruned(cone.over(face))
        return None

    def run(self, cone: Cone) -> Interior | None:
        """Quickly if that settles the matter, and otherwise carefully."""
        if (interior := self.quickly(cone := pruned(cone))) is not None or self.was_infeasible:
            return interior
        self.margins.clear()
        return self.carefully(cone)

    def carefully(self, cone: Cone) -> Interior | None:
        cone = pruned(cone)
        frames: list[Array] | None = None
        tried: list[list[int]] = []
        for _ in range(1 + MAX_REFINEMENTS):
            if not cone.is_promising or len(self.margins) >= MAX_SOLVES:
                break
            if (margin := maximise_margin(cone, self.deadline, frames)) is None:
                break
            self.margins.append((cone, margin))
            if frames is None:
                self._last_plain_margin = margin.value
            if margin.value < CLEARLY_NEGATIVE:
                break
            if margin.value > RESOLUTION and (grams := round_grams(cone, margin.in_basis(), self.deadline)):
                return Interior(cone.blocks, grams, cone)
            if frames is None and (interior := determined_point(cone, self.deadline)) is not None:
                return interior
            settled = False
            for face in self._faces(cone, margin):
                if (orders := [block.order for block in face]) == cone.orders:
                    continue
                if orders in tried:
                    settled |= frames is not None
                    continue
                tried.append(orders)
                solves = len(self.margins)
                if (interior := self.carefully(cone.over(face))) is not None:
                    return interior
                # A face that survived a solve of its own was probably right, and the fault lies deeper.
                settled |= len(self.margins) > solves + 1
            if settled and not self.thorough:
                break
            frames = margin.refined_frames()
        return None


MAX_ENTRIES = 600


def determined_point(cone: Cone, deadline: Deadline, only: bool = False) -> Interior | None:
    """The point of the cone as single squares, if the conditions leave no choice and it is semidefinite.

    Conditions that are many but dependent give some point, unless it has to be the `only` one.
    """
    entries = [(k, i, j) for k, order in enumerate(cone.orders) for i in range(order) for j in range(i + 1)]
    if len(entries) > min(len(cone.standard) + 1, MAX_ENTRIES):
        return None
    effects = {(k, i, j): cone.effect(cone.blocks[k], i, j) for k, i, j in entries}
    anchor = next(entry for entry in entries if cone.blocks[entry[0]].role is cone.essential)
    span = Span((item for item in effects.items() if item[0] != anchor), deadline)
    if (only and len(span.rows) < len(entries) - 1) or (weights := span.express(-effects[anchor])) is None:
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
