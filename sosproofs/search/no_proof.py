"""An exact pseudo-expectation that rules out every proof of one degree.

It is the moment side of the very cone that the proof search reads from the Gram side, at a level with
nothing pruned: a negative margin there means definite moment matrices, which survive rounding.
"""

from dataclasses import replace

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import exact
from sosproofs.exact.polynomials import Monomial, coefficients
from sosproofs.kernel.witnesses import Moments, monomials
from sosproofs.relaxation.cone import Block, Cone, Role
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.quotient import Quotient, Span
from sosproofs.relaxation.rounding.facial_reduction import MAX_REFINEMENTS, RESOLUTION, FacialReduction
from sosproofs.relaxation.rounding.margin import maximise_margin
from sosproofs.relaxation.rounding.projection import DOUBTFUL, PRECISIONS
from sosproofs.relaxation.structure.blocks import build_blocks
from sosproofs.relaxation.structure.levels import widest
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array, split_blocks

MAX_REDUCTIONS = 6


def _definite_moments(cone: Cone, deadline: Deadline) -> Array | None:
    frames = None
    for _ in range(1 + MAX_REFINEMENTS):
        margin = maximise_margin(cone, deadline, frames)
        if margin is None or margin.value > RESOLUTION:
            return None
        if margin.value < -RESOLUTION:
            return margin.moments
        frames = margin.refined_frames()
    return None


def _without_forced_nullspace(cone: Cone, deadline: Deadline) -> Cone | None:
    """If hypotheses times squares s² add up to zero, those s are null for every pseudo-expectation."""
    blocks = [replace(block, sector=index) for index, block in enumerate(cone.blocks)]
    squares = [block for block in blocks if block.role is Role.SQUARES]
    interior = FacialReduction(deadline).run(Cone.of(squares, cone.quotient, Role.SQUARES))
    if interior is None:
        return None
    relations = list(cone.quotient.relations)
    for null in interior.blocks:
        block: Block = blocks[null.sector]
        relations += [(None, block.multiplier * s * element) for s in null.basis for element in block.basis]
        span = Span(((None, s) for s in null.basis), deadline)
        blocks[null.sector] = block.keeping([i for i, element in enumerate(block.basis) if span.add(element)])
    quotient = Quotient(cone.quotient.ring, relations, cone.quotient.group, deadline)
    return Cone.of(blocks, quotient, Role.DENOMINATOR)


def _is_definite(cone: Cone, moments: Array) -> bool:
    for matrix in split_blocks(cone.matrix @ moments, cone.orders):
        if (diagonal := np.diag(matrix)).min() <= DOUBTFUL:
            return False
        if np.linalg.eigvalsh(matrix / np.sqrt(np.outer(diagonal, diagonal)))[0] <= DOUBTFUL:
            return False
    return True


def _in_users_variables(
    problem: Problem, quotient: Quotient, values: dict[Monomial, fmpq], limit: int
) -> Moments:
    ring = problem.ring
    images = problem.user_variables
    wanted = [
        *monomials(len(problem.names), limit),
        *coefficients(Problem.of(problem.statement, problem.names).f),
    ]
    moments = {}
    for monomial in wanted:
        form = coefficients(quotient.normal_form(ring.term(exp_vec=monomial).compose(*images)))
        moments[monomial] = sum((weight * values.get(term, 0) for term, weight in form.items()), fmpq(0))
    mass = moments[(0,) * len(problem.names)] or 1
    return {monomial: value / mass for monomial, value in moments.items()}


def find_obstruction(problem: Problem, limit: int, deadline: Deadline) -> Moments | None:
    """Moments that satisfy the hypotheses in degree `limit` and make the claim negative, if any are found."""
    level = replace(widest(problem, limit), complete=True)
    cone: Cone | None = Cone.of(
        *build_blocks(problem, level, Group.trivial(problem), deadline), Role.DENOMINATOR
    )
    for _ in range(MAX_REDUCTIONS):
        if cone is None or (moments := _definite_moments(cone, deadline)) is not None:
            break
        cone = _without_forced_nullspace(cone, deadline)
    if cone is None or moments is None:
        return None
    one = coefficients(cone.quotient.normal_form(problem.ring.constant(1)))
    if not one or (mass := moments[cone.standard.index(next(iter(one)))]) <= 0:
        return None
    for bits in PRECISIONS:
        rounded = np.ldexp(np.rint(np.ldexp(moments / mass, bits)), -bits)
        if _is_definite(cone, rounded):
            return _in_users_variables(
                problem, cone.quotient, dict(zip(cone.standard, map(exact, rounded))), limit
            )
    return None
