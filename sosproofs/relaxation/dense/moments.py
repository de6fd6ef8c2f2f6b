"""A rough solution's moments: made valid, and moved to the user's variables."""

from math import prod

import numpy as np

from sosproofs.exact.monomials import monomials_up_to
from sosproofs.exact.numbers import approximate
from sosproofs.kernel.sparse import Monomial
from sosproofs.relaxation.dense.domain import Domain
from sosproofs.relaxation.sparse.program import UNIT, Relaxation
from sosproofs.relaxation.sparse.rounding import least_norm
from sosproofs.sdp.program import Array

Table = dict[Monomial, float]

# The shares of the uniform distribution that are tried, and the negative eigenvalue that is forgiven.
UNIFORM_SHARES = (0, *np.geomspace(1e-7, 0.5, 24))
ROUNDOFF = 1e-8


def valid(domain: Domain, relaxation: Relaxation, moments: Array) -> Array:
    """Moments near these that meet the equalities, with enough of the uniform distribution to be positive.

    That distribution may break hypotheses other than the ellipsoids, so with those there is none of it.
    """
    if relaxation.shifts:
        rows = relaxation.multiples[:, 1:]
        moments = moments - np.append(0, rows.T @ least_norm(rows @ rows.T, relaxation.multiples @ moments))
    uniform = np.array(list(map(domain.uniform_moment, relaxation.moments)))
    for share in UNIFORM_SHARES if domain.is_plain else ():
        mixture: Array = moments + share * (uniform - moments)
        if all(
            np.linalg.eigvalsh(s).min() > -ROUNDOFF for s in relaxation.stacks(relaxation.table @ mixture)
        ):
            return mixture
    return moments


def centred_table(relaxation: Relaxation, moments: Array, degree: int) -> Table:
    """Every moment in u up to the degree. Those that a symmetry left out are zero."""
    known, problem = dict(zip(relaxation.moments, moments.tolist())), relaxation.problem

    def moment(monomial: Monomial) -> float:
        if monomial in known:
            return float(known[monomial])
        reduced = problem.normal_form({monomial: UNIT})
        return float(sum(approximate(value) * known.get(m, 0) for m, value in reduced.items()))

    return {m: moment(m) for m in monomials_up_to(range(len(problem.variables)), degree)}


def mean_and_root(table: Table, count: int) -> tuple[Array, Array]:
    """Ẽu, and a matrix V for which VVᵀ is nearest to the covariance."""
    mean = np.array([table[i,] for i in range(count)])
    second = np.array([[table[min(i, j), max(i, j)] for j in range(count)] for i in range(count)])
    variances, axes = np.linalg.eigh(second - np.outer(mean, mean))
    return mean, axes * np.sqrt(variances.clip(0))


def user_table(domain: Domain, table: Table) -> Table:
    """The moments in `x = centres + radii·u`."""
    centres, radii = (own.tolist() for own in domain.frame.floats)
    if not any(centres):
        return {m: prod(map(radii.__getitem__, m), start=value) for m, value in table.items()}

    def moment(in_u: Monomial, in_x: Monomial) -> float:
        if not in_x:
            return table[in_u]
        first, rest = in_x[0], in_x[1:]
        return float(centres[first] * moment(in_u, rest) + radii[first] * moment((*in_u, first), rest))

    return {monomial: moment((), monomial) for monomial in table}


def gaussian_table(domain: Domain, mean: Array, root: Array) -> Table:
    """The moments in x up to degree 2, where u has this mean and the covariance `root·rootᵀ`."""
    mean, root = domain.frame.point(mean), domain.frame.floats[1][:, None] * root
    second = (root @ root.T + np.outer(mean, mean))[np.triu_indices(len(mean))]
    return dict(zip(monomials_up_to(range(len(mean)), 2), [1.0, *mean.tolist(), *second.tolist()]))
