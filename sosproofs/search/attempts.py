"""Trying one level on a problem, in one choice of origin and units."""

from functools import cached_property
from typing import NamedTuple

from sosproofs.exact.polynomials import numerics
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.cone import Block, Cone, Interior, Role
from sosproofs.relaxation.derivation import Deriver, averaged, terms_of
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.quotient import Quotient, Span
from sosproofs.relaxation.rounding.faces import pruned
from sosproofs.relaxation.rounding.facial_reduction import FacialReduction, determined_point
from sosproofs.relaxation.rounding.shortening import simple_squares, simplified
from sosproofs.relaxation.structure.blocks import build_blocks
from sosproofs.relaxation.structure.levels import NEGLIGIBLE_COST, Level, cost
from sosproofs.relaxation.structure.symmetry import Group, permutation_group
from sosproofs.sdp import Deadline, is_solver_chosen
from sosproofs.search.denominators import Prover, conclude
from sosproofs.search.points.descents import MAX_POLISHED_VARIABLES
from sosproofs.search.points.minima import MAX_ZEROS, Minima
from sosproofs.search.points.zeros import Zero, through_zeros

STARTS = 6
# Descents from so many starts take about as long as laying out a level of the first cost, or solving
# cones of the second in all, where each also has an overhead. So smaller levels are tried first.
MAX_UNEXPLORED_COST, MAX_WASTED_COST, OVERHEAD = 3_000, 200, 30
# Past this many variables or terms a descent costs more than a solve, so it waits until one has failed.
MAX_EAGER_VARIABLES = 9
MAX_EAGER_TERMS = 500
LAZY_STARTS = 2
LAST_STARTS = 4
# True claims seldom need more levels than this, so after them a distant counterexample is worth seeking.
PATIENCE = 3
# Symmetry makes a proof longer, so it is used only where it saves time.
MIN_SYMMETRIC_COST = 80


class Outcome(NamedTuple):
    """A proof, or else whether the level failed for a reason that better numerics might cure."""

    fact: Fact | None
    inconclusive: bool = False


class Shape(NamedTuple):
    """A level's blocks, before any zero is imposed on them."""

    level: Level
    group: Group
    blocks: list[Block]
    quotient: Quotient


class ScaledProblem:
    """A problem in fixed coordinates, with what has been learned about it. Any method may raise `Refuted`.

    `unscaled` is the same problem in the user's own units, where a counterexample is the simpler to read.
    """

    def __init__(
        self, problem: Problem, deadline: Deadline, prover: Prover, unscaled: "ScaledProblem | None" = None
    ) -> None:
        self.problem, self.deadline, self.prover, self.unscaled = problem, deadline, prover, unscaled
        self.minima, self.is_explored = Minima(problem, deadline), False
        self.wasted = self.failures = 0
        self.is_small = len(problem.variables) <= MAX_EAGER_VARIABLES and len(problem.f) <= MAX_EAGER_TERMS
        self.minima.sample_simple()

    def explore(self) -> None:
        """Look beyond the simple points for counterexamples and zeros, if that has not been done."""
        if self.is_explored:
            return
        if self.unscaled is not None:
            self.unscaled.explore()
        self.minima.sample_distant()
        if self.is_small:
            self.minima.descend_at_random(STARTS)
        self.is_explored = True

    def explore_further(self) -> None:
        """When no level is left, so that a false claim is refuted even if few could be tried."""
        self.explore()
        if self.is_small:
            self.minima.descend_at_random(LAST_STARTS)
        if self.is_small and self.failures < PATIENCE:
            with numerics():
                self.minima.reach_out()

    @cached_property
    def group(self) -> Group:
        return permutation_group(self.problem)

    def _zeros(self, group: Group) -> list[Zero]:
        zeros: dict[str, Zero] = {}
        for zero in self.minima.zeros.values():
            if zero.key not in zeros and len(zeros) < 2 * MAX_ZEROS:
                zeros.update((image.key, image) for image in zero.orbit(group))
        return list(zeros.values())

    def _knowledge(self) -> tuple[int, bool]:
        facts = sum(1 + len(zero.flat_lines or ()) for zero in self._zeros(self.group))
        return facts, self.minima.nearly_tight

    def _group(self, level: Level) -> Group:
        return self.group if cost(self.problem, level) >= MIN_SYMMETRIC_COST else Group.trivial(self.problem)

    def cost(self, level: Level) -> int:
        """About how many Gram entries symmetry leaves of the level, or what the overhead is worth."""
        return max(cost(self.problem, level) // len(self._group(level)), NEGLIGIBLE_COST)

    def _shape(self, level: Level) -> Shape:
        group = self._group(level)
        return Shape(level, group, *build_blocks(self.problem, level, group, self.deadline))

    def _cone(self, shape: Shape) -> Cone:
        # Simple points come with their mirror images, but a descent finds just one.
        zeros = self._zeros(self.group if self.is_explored else shape.group)
        blocks = through_zeros(shape.blocks, zeros, self.deadline)
        return pruned(
            Cone.of(blocks, shape.quotient, Role.POWER if shape.level.stengle else Role.DENOMINATOR)
        )

    def _concluded(self, shape: Shape, interior: Interior) -> Outcome:
        group, quotient, deadline = shape.group, shape.quotient, self.deadline
        deriver = Deriver(
            self.problem, quotient.span if len(group) == 1 else Span(quotient.relations, deadline)
        )
        try:
            terms = averaged(terms_of(interior), group)
            deadline.check()
            return Outcome(
                conclude(deriver, terms, shape.level.stengle, self.minima.interior_points(), self.prover)
            )
        except InvalidProof:
            # Floating point misjudged a Gram matrix, and the kernel caught it.
            return Outcome(None, True)

    def _quickly(self, shape: Shape, cone: Cone) -> tuple[Outcome, FacialReduction]:
        """By simple squares, which need no SDP, and then by the quick solver."""
        reduction = FacialReduction(self.deadline)
        if not cone.is_promising or is_solver_chosen():
            return Outcome(None, inconclusive=cone.is_promising), reduction
        # Where every block is one square already, their weights may follow from the conditions alone.
        interior = determined_point(cone, self.deadline, only=True) if max(cone.orders) == 1 else None
        if (interior := interior or simple_squares(cone, self.deadline)) is None:
            if (interior := reduction.quickly(cone)) is None:
                return Outcome(None, not reduction.was_infeasible), reduction
            if interior.cone is not cone:
                interior = simplified(interior, self.deadline)
        return self._concluded(shape, interior), reduction

    def _carefully(self, shape: Shape, cone: Cone) -> tuple[Outcome, FacialReduction]:
        reduction = FacialReduction(self.deadline, thorough=self.minima.nearly_tight)
        if (interior := reduction.carefully(cone)) is None:
            return Outcome(None, not reduction.was_infeasible), reduction
        return self._concluded(shape, simplified(interior, self.deadline)), reduction

    def glance(self, level: Level) -> Fact | None:
        """A proof by simple squares through the simple zeros."""
        with numerics():
            cone = self._cone(shape := self._shape(level))
            if cone.is_promising and (interior := simple_squares(cone, self.deadline)) is not None:
                return self._concluded(shape, interior).fact
        return None

    def attempt(self, level: Level) -> Outcome:
        if self.wasted > MAX_WASTED_COST or self.cost(level) > MAX_UNEXPLORED_COST:
            self.explore()
        with numerics():
            return self._attempt(level)
        self.explore()
        return Outcome(None, inconclusive=True)

    def _attempt(self, level: Level) -> Outcome:
        """Quickly, then carefully. After a failure, descend. Each time, a new zero earns a second try."""
        shape = self._shape(level)
        outcome, reduction = self._quickly(shape, cone := self._cone(shape))
        if outcome.inconclusive and not self.is_explored:
            known = self._knowledge()
            self.explore()
            if self._knowledge() != known:
                outcome, reduction = self._quickly(shape, cone := self._cone(shape))
        if was_costly := outcome.inconclusive:
            outcome, reduction = self._carefully(shape, cone)
        self.wasted += OVERHEAD + sum(order * (order + 1) // 2 for order in cone.orders)
        if outcome.fact is not None or not self.is_explored:
            return outcome
        known = self._knowledge()
        self._descend_after(reduction, outcome, STARTS if self.is_small and was_costly else LAZY_STARTS)
        if reduction.met_a_face and self._knowledge() != known:
            return self._carefully(shape, self._cone(shape))[0]
        return outcome

    def _descend_after(self, reduction: FacialReduction, outcome: Outcome, count: int) -> None:
        """From where the relaxation points, and elsewhere."""
        minima = self.minima
        self.failures += 1
        if reduction.margins:
            cone, margin = reduction.margins[0]
            minima.descend_near(cone, margin.moments, count)
        minima.descend_at_random(count)
        if self.is_small and self.failures == PATIENCE:
            minima.reach_out()
        if self.is_small and outcome.inconclusive:
            minima.scan_lines()
        if reduction.met_a_face and len(self.problem.variables) <= MAX_POLISHED_VARIABLES:
            minima.sharpen()
