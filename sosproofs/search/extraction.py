"""Points from a pseudo-expectation, as starts for a local descent."""

from collections.abc import Sequence

import numpy as np

from sosproofs.sdp.program import Array
from sosproofs.search.cone import Cone
from sosproofs.search.polynomials import Monomial

# Below this, a moment is the solver's noise.
NEGLIGIBLE_MASS = 1e-12


def likely_points(
    cone: Cone, moments: Array, variables: Sequence[int], count: int, random: np.random.Generator
) -> Array:
    """The mean, and draws from the Gaussian with the same first and second moments.

    A homogeneous relaxation has moments of one degree only. There the second moments are weighted by
    the power of a variable that makes up the degree.
    """
    ring = cone.quotient.ring
    size = ring.nvars()
    axes = np.eye(size, dtype=int)
    factors = [np.zeros(size, dtype=int), *axes[list(variables)]]
    known = dict(zip(cone.standard, moments))
    lowest = min(map(sum, cone.standard), default=0)

    def matrix(weight: Array) -> Array:
        monomials: list[Monomial] = [tuple((weight + a + b).tolist()) for a in factors for b in factors]
        standard, reduction = cone.quotient.coordinates(monomials)
        return np.asarray(reduction @ np.array([known.get(m, 0.0) for m in standard])).reshape(
            len(factors), -1
        )

    is_homogeneous = lowest >= 2 and all(sum(monomial) == lowest for monomial in cone.standard)
    second = matrix(axes[random.choice(variables)] * (lowest - 2) * is_homogeneous)
    mass = second[0, 0] if second[0, 0] > NEGLIGIBLE_MASS else max(np.trace(second), NEGLIGIBLE_MASS)
    mean = second[0, 1:] / mass
    values, vectors = np.linalg.eigh(second[1:, 1:] / mass - np.outer(mean, mean))
    draws = random.normal(size=(count, len(variables)))
    draws[0] *= is_homogeneous
    points = np.zeros((count, size))
    points[:, list(variables)] = mean + (draws * np.sqrt(np.abs(values))) @ vectors.T
    return points
