"""A relaxation's pseudo-expectation as a table of moments in the user's own variables."""

from math import comb

import numpy as np

from sosproofs.exact.monomials import monomials_between
from sosproofs.exact.polynomials import Monomial, floats, tuples
from sosproofs.relaxation.model import Moments
from sosproofs.relaxation.problem import Problem


def user_moments(moments: Moments, problem: Problem, degree: int) -> dict[Monomial, float]:
    """All moments up to the degree, with mass one. Those that a symmetry left out are zero."""
    count = len(problem.names)
    exponents = monomials_between(count, range(count), 0, degree)
    monomials, known = tuples(exponents), dict(zip(moments.cone.standard, moments.values))
    standard, reduction = moments.cone.quotient.coordinates(monomials)
    values = reduction @ np.array([known.get(monomial, 0.0) for monomial in standard])
    table = dict(
        zip(monomials, (values / values[0] * (floats(problem.units) ** exponents).prod(axis=1)).tolist())
    )
    for axis, shift in enumerate(floats(problem.origin).tolist()):
        if shift:
            table = {
                m: sum(
                    comb(m[axis], k) * shift ** (m[axis] - k) * table[*m[:axis], k, *m[axis + 1 :]]
                    for k in range(m[axis] + 1)
                )
                for m in table
            }
    return table
