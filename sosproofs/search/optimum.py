"""The best constant that a cone of certificates allows, numerically, and simple fractions just below it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from flint import fmpq

from sosproofs.sdp import Deadline, Program, solve
from sosproofs.sdp.program import Array
from sosproofs.search.cone import Block, Cone, Role
from sosproofs.search.margin import MAX_DENSE_WORK, TOLERANCE
from sosproofs.search.pivots import independent_conditions, unit_columns
from sosproofs.search.polynomials import Polynomial, exact
from sosproofs.search.quotient import Quotient
from sosproofs.search.rational_points import simple_fraction

# A fraction is taken for the exact value only if one so simple would rarely come this close by chance.
COINCIDENCE = fmpq(1, 20)
MAX_RECOGNISED_DIGITS = 16
# Relative to the target's coefficients. On a singular program the solver falls well short of its tolerance.
SOLVER_ERROR = 3e-7
LOOSENINGS = (1, 100, 10_000)


class Optimum(NamedTuple):
    """The constant, a bound on the solver's error in it, and the optimal moments on the cone's monomials."""

    value: fmpq
    error: fmpq
    cone: Cone
    moments: Array


def best_constant(
    blocks: Sequence[Block], quotient: Quotient, target: Polynomial, direction: Polynomial, deadline: Deadline
) -> Optimum | None:
    """The greatest γ for which `target − γ·direction` is a sum of the blocks' terms, or None.

    On the moment side that is the least Ẽ[target] with Ẽ[direction] = 1.
    """
    one = np.zeros((1, quotient.ring.nvars()), dtype=np.int16)
    slack, claim = Block.of(Role.SQUARES, (), direction, one), Block.of(Role.DENOMINATOR, (), target, one)
    cone = Cone.of([*blocks, slack, claim], quotient, Role.DENOMINATOR)
    scaled, factors = unit_columns(cone.matrix)
    kept = independent_conditions(scaled[:-1], deadline).all
    if len(independent_conditions(scaled, deadline).all) > len(kept):
        # The target has a term that no block can supply.
        return None
    columns = scaled[:, kept]
    objective, linear = columns[-1].toarray().ravel(), columns[:-1]
    is_small = linear.shape[0] * len(kept) ** 2 <= MAX_DENSE_WORK
    program = Program(
        objective,
        cone.orders[:-1],
        linear.toarray() if is_small else linear,
        equations=linear[-1],
        values=np.ones(1),
    )
    solution = solve(program, deadline, TOLERANCE)
    if not solution.is_usable:
        return None
    moments = np.zeros(len(cone.standard))
    moments[kept] = solution.variables * factors[kept]
    value, unit = float(objective @ solution.variables), claim.unit / slack.unit
    return Optimum(exact(value) * unit, exact(SOLVER_ERROR * (1 + abs(value))) * unit, cone, moments)


def _decades(number: fmpq) -> float:
    return math.log10(abs(int(number.p))) - math.log10(int(number.q))


def recognised(value: fmpq, error: fmpq) -> fmpq | None:
    """The simple fraction that the value seems to be, whatever its power of ten."""
    if abs(value) <= error:
        return fmpq(0)
    decade = fmpq(10) ** math.floor(_decades(value))
    for unit in (fmpq(1), decade):
        for digits in range(MAX_RECOGNISED_DIGITS):
            fraction = simple_fraction(value / unit, 10**digits)
            if abs(fraction * unit - value) <= error and error * fraction.q**2 < COINCIDENCE * unit:
                return fraction * unit
    return None


def lower_candidates(value: fmpq, error: fmpq) -> Iterator[fmpq]:
    """Constants to try to certify: simple fractions near the value, and short decimals below it."""
    step = fmpq(10) ** math.ceil(_decades(error))
    # The solver sometimes does worse than its estimate, so a very simple fraction may lie further off.
    fractions = {recognised(value, error * loosening) for loosening in LOOSENINGS[:2]}
    decimals = {((value - error) / (step * loosening)).floor() * step * loosening for loosening in LOOSENINGS}
    yield from sorted(decimals | {fraction for fraction in fractions if fraction is not None}, reverse=True)
