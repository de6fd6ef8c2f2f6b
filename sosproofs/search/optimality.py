"""Showing that a synthesis is optimal, by the points at which its claims are tight.

At any one point a claim is a linear inequality in the unknowns. If those that hold with equality add up to
"the objective is no greater", then no values do better, whatever their proofs.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import fmpq
from scipy.optimize import nnls

from sosproofs.exact.polynomials import floats
from sosproofs.kernel.expression import ZERO
from sosproofs.relaxation.model import Moments, Optimum
from sosproofs.relaxation.problem import Problem, Side
from sosproofs.relaxation.quotient import VECTORS, Span
from sosproofs.sdp import Deadline
from sosproofs.search.estimation import STARTS
from sosproofs.search.formulation import Claim, Formulation
from sosproofs.search.points.descents import MAX_POLISHED_VARIABLES
from sosproofs.search.points.minima import Minima
from sosproofs.search.points.zeros import Zero
from sosproofs.search.templates import linear_parts

# A coefficient for each unknown.
Slope = tuple[fmpq, ...]


def _is_admitted(zero: Zero, problem: Problem) -> bool:
    """Hypotheses are tested exactly only at rational points."""
    given = problem.statement.given
    if zero.modulus is None:
        return all(relation.holds_at(problem.user_point(zero.coordinates)) for relation in given)
    # FLINT gives each real root an imaginary part of exactly zero.
    roots: Any = zero.modulus.complex_roots()
    return not given and any(root.imag.is_zero() for root, _ in roots)


def _zeros(claim: Claim, values: Mapping[Hashable, fmpq], moments: Moments, deadline: Deadline) -> list[Zero]:
    """Real points that meet the hypotheses, strict ones too, and at which the claim is tight."""
    polynomial = claim.polynomial.at(values)
    problem = replace(claim.problem, claim=Side.of(ZERO, polynomial))
    minima = Minima(problem, deadline)
    minima.sample_simple()
    minima.sample_distant()
    if polynomial and len(problem.variables) <= MAX_POLISHED_VARIABLES:
        minima.descend_near(moments.cone, moments.values, STARTS)
    zeros = [zero for zero in minima.zeros.values() if zero.annihilates(polynomial)]
    return [zero for zero in zeros if _is_admitted(zero, problem)]


def _tight_slopes(
    system: Formulation, values: Mapping[Hashable, fmpq], optimum: Optimum, deadline: Deadline
) -> Iterator[Slope]:
    """Each s for which `s·(others − values) >= 0` must hold of any other values."""
    template = system.template
    for position, (claim, moments) in enumerate(zip(system.claims, optimum.moments)):
        parts = claim.polynomial.parts
        signs = (1, -1) if position in template.equations else (1,)
        for zero in _zeros(claim, values, moments, deadline) if parts else ():
            found = [
                zero.rational_value(parts[name]) if name in parts else fmpq(0) for name in template.unknowns
            ]
            if len(slope := [x for x in found if x is not None]) == len(found):
                yield from (tuple(sign * x for x in slope) for sign in signs)
    for condition in (condition for condition in template.conditions if condition.is_equality):
        parts = linear_parts(condition.polynomial, template.unknowns, template.variables).parts
        slope = [sum(parts[name].coeffs(), fmpq(0)) for name in template.unknowns]
        yield from (tuple(sign * x for x in slope) for sign in (1, -1))


def _is_in_cone(target: Slope, slopes: Sequence[Slope], deadline: Deadline) -> bool:
    """Whether the target is a nonnegative combination. Floats choose the slopes; the weights are exact."""
    if not slopes:
        return False
    rows = np.array([floats(slope) for slope in [target, *slopes]])
    for axis in (0, 1):
        sizes = np.abs(rows).max(axis=axis, keepdims=True)
        rows /= np.where(sizes > 0, sizes, 1)
    if not np.isfinite(rows).all():
        return False
    try:
        support = np.flatnonzero(nnls(rows[1:].T, rows[0])[0]).tolist()
    except RuntimeError:
        return False
    wanted, *chosen = (
        VECTORS.from_dict({(i,): x for i, x in enumerate(slope)})
        for slope in [target, *(slopes[j] for j in support)]
    )
    weights = Span(enumerate(chosen), deadline).express(wanted)
    return weights is not None and all(weight >= 0 for weight in weights.values())


def is_best(
    system: Formulation, values: Mapping[Hashable, fmpq], optimum: Optimum, deadline: Deadline
) -> bool:
    """Whether tight points show exactly that no values have a greater objective than these."""
    slopes = list(dict.fromkeys(_tight_slopes(system, values, optimum, deadline)))
    fall = tuple(-system.weights[name] for name in system.template.unknowns)
    return _is_in_cone(fall, slopes, deadline)
