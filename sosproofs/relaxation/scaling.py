"""Choosing the origin and units of the variables, since a solver sees only about eight digits."""

from collections.abc import Sequence
from decimal import Decimal

import numpy as np
from flint import fmpq

from sosproofs.exact.numbers import decades
from sosproofs.exact.polynomials import degree, interval_of, monomials_of, univariate
from sosproofs.relaxation.problem import Problem
from sosproofs.sdp import Deadline
from sosproofs.sdp.linear import maximise
from sosproofs.sdp.program import Array

# Coefficients within this many decades of each other need no help.
HARMLESS_DECADES = 1.5
# A factor of a few is left alone: the user's units keep zeros at recognisable numbers.
IGNORED_DECADES = 0.8
# Balancing is a linear program with a row for each term.
MAX_BALANCED_TERMS = 3_000
# Against the exponents' weights, which are of order one: it settles ties in favour of the user's units.
UNIT_PENALTY = 1e-3
FAR = 3.0
CENTRE_DIGITS = 4


def bounds(problem: Problem) -> dict[int, tuple[fmpq | None, fmpq | None]]:
    """The interval that hypotheses in a single variable, of degree one or two, confine it to."""
    found: dict[int, tuple[fmpq | None, fmpq | None]] = {}
    for polynomial, variables in zip(problem.g, problem.scopes[1:]):
        if len(variables) != 1 or degree(polynomial) > 2:
            continue
        (index,) = variables
        (low, high), before = interval_of(univariate(polynomial)), found.get(index, (None, None))
        found[index] = before[0] if low is None else low, before[1] if high is None else high
    return found


def recentred(problem: Problem, places: Sequence[Array]) -> Problem | None:
    """With the origin moved among minimisers that lie far from it, where the terms cancel badly."""
    if not places:
        return None
    centre = (np.max(places, axis=0) + np.min(places, axis=0)) / 2
    decimals = [Decimal(f"{x:.{CENTRE_DIGITS}g}") if abs(x) > FAR else Decimal(0) for x in centre]
    origin = tuple(fmpq(*decimal.as_integer_ratio()) for decimal in decimals)
    return problem.moved(origin, (fmpq(1),) * len(origin)) if any(origin) else None


def centred(problem: Problem) -> Problem:
    """With the origin moved to the corner of each interval that lies far from it."""
    origin = [fmpq(0)] * len(problem.names)
    for index, (low, high) in bounds(problem).items():
        if low is not None and high is not None and min(abs(low), abs(high)) > 2 * (high - low):
            origin[index] = low
    return problem.moved(tuple(origin), (fmpq(1),) * len(origin)) if any(origin) else problem


def balanced(problem: Problem) -> Problem:
    """In units, powers of ten, that bring each polynomial's terms closest to its largest.

    Only the upper envelope of the coefficients counts, so one tiny term does not set the scale.
    """
    polynomials = [polynomial for polynomial in problem.polynomials if len(polynomial) > 1]
    sizes = [list(map(decades, polynomial.coeffs())) for polynomial in polynomials]
    if (
        all(max(row) - min(row) <= HARMLESS_DECADES for row in sizes)
        or sum(map(len, sizes)) > MAX_BALANCED_TERMS
    ):
        return problem
    exponents = np.array([monomial for polynomial in polynomials for monomial in monomials_of(polynomial)])
    owners = np.repeat(np.arange(len(sizes)), list(map(len, sizes)))
    count, axes = len(problem.names), np.eye(len(problem.names))
    # Variables: the decades, a ceiling for each polynomial, and bounds on the decades' sizes.
    rows = np.zeros((len(owners) + 2 * count, len(sizes) + 2 * count))
    terms, limits = rows[: len(owners)], np.append(-np.concatenate(sizes), np.zeros(2 * count))
    terms[:, :count], terms[np.arange(len(owners)), count + owners] = exponents, -1
    rows[len(owners) :, :count], rows[len(owners) :, -count:] = (
        np.vstack([axes, -axes]),
        np.vstack([-axes] * 2),
    )
    gains = (1 / np.bincount(owners)[owners]) @ terms
    # Unequal penalties change one unit rather than two by half as much.
    gains[-count:] = -UNIT_PENALTY * np.linspace(1, 1.5, count)
    if (optimum := maximise(gains, rows, limits, Deadline())) is None:
        return problem
    powers = optimum.point[:count]
    units = tuple(
        fmpq(10) ** round(decade) if abs(decade) > IGNORED_DECADES else fmpq(1) for decade in powers
    )
    return problem.moved((fmpq(0),) * count, units) if any(unit != 1 for unit in units) else problem
