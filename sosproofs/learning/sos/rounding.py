"""Pseudo-distributions on the unit sphere: finding them, and rounding them to vectors."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sosproofs.exact.monomials import Terms
from sosproofs.kernel.errors import TooLarge
from sosproofs.learning.sos.forms import PowerSubspace, Space, space
from sosproofs.relaxation.localizing import relax
from sosproofs.sdp import Program, solve
from sosproofs.tensors.lifting import Array, from_matrices

# The order of the moment matrix. The notes' algorithm solves one relaxation for each atom.
MAX_ORDERS = {"subspace": 1_200, "moments": 250}
# Unless Lemma 9 gives a radius, a found atom excludes all that has more than this Cor with it.
EXCLUDED_COR = 0.5
# Rounding forgives far larger errors than this.
_TOLERANCE = 1e-4
# Eigenvalues of a moment matrix below this share of the largest are the solver's error.
_NEGLIGIBLE = 1e-3
# A rounding may enter an excluded cap by this much Cor, as a maximiser on its rim does.
_TRESPASS = 0.02
_MAX_CEILING = 0.99
_ROUNDINGS = 40
_STARTS = 8
_ASCENT_STEPS = 40
# Ascent is slow between close atoms, and stops early elsewhere.
_POLISH_STEPS = 1_000


def require_tractable(dimension: int, degree: int, objective: str) -> None:
    """Refuse a relaxation that is too large, before anything is built for it."""
    limit = MAX_ORDERS[objective]
    # The first test keeps the binomial coefficient small enough to compute.
    if max(dimension, degree // 2) > limit or math.comb(dimension + degree // 2 - 1, degree // 2) > limit:
        most = 0
        while most < limit and degree // 2 <= limit and math.comb(most + degree // 2, degree // 2) <= limit:
            most += 1
        raise TooLarge(
            f"A relaxation of degree {degree} in {dimension} dimensions passes the limit of a moment matrix "
            "of "
            f'order {limit:,} for objective="{objective}", which allows {most} dimensions at this degree. '
            "Lower the degree or the dimension, or use the tensor methods, which solve no relaxation."
        )


@dataclass(frozen=True, eq=False)
class PseudoDistribution:
    """`moments` is Ẽφ(u) in the top degree, which on the sphere fixes all the even moments below it."""

    space: Space
    moments: Array

    def expectation(self, form: Array, degree: int) -> float:
        return float(form @ self.space.marginal(self.moments, degree))

    def roundings(self, rng: np.random.Generator) -> Array:
        values, vectors = np.linalg.eigh(self.space.flatten(self.moments))
        kept = values > _NEGLIGIBLE * values[-1]
        return reweigh(self.space.half, vectors[:, kept] * np.sqrt(values[kept]), _ROUNDINGS, rng)


def reweigh(lifts: Space, root: Array, count: int, rng: np.random.Generator) -> Array:
    """Top eigenvectors of Ẽ[W²uuᵀ] for `count` products W of Gaussian linear forms. Ẽφφᵀ is root·rootᵀ."""
    images, current = root.T[None], lifts
    while current.degree > 1:
        gaussians = rng.standard_normal((count, 1, lifts.dimension, 1))
        images, current = (current.split(images) @ gaussians)[..., 0], current.below
    return np.linalg.eigh(images.transpose(0, 2, 1) @ images)[1][:, :, -1]


def maximize(
    top: Space,
    form: Array,
    order: int,
    excluded: Array | None = None,
    ceilings: Array | float = EXCLUDED_COR,
    ridge: float = 0.0,
) -> PseudoDistribution | None:
    """The pseudo-distribution of degree `top.degree` with the largest Ẽ[form] − ½·ridge·‖Ẽφ‖².

    It satisfies ‖u‖² = 1, and ⟨s,u⟩² ≤ ceiling for each `excluded` unit row s. None if none is found.
    """
    dimension, quadratics = top.dimension, space(top.dimension, 2)
    blocks, bases = [(Terms.one(dimension), top.half.monomials)], [top.half]
    rows = np.empty((0, dimension)) if excluded is None else excluded
    for row, ceiling in zip(rows, np.broadcast_to(ceilings, len(rows))):
        outside = from_matrices(ceiling * np.eye(dimension) - np.outer(row, row)) * quadratics.weights
        blocks.append((Terms(quadratics.monomials, outside), top.half.below.monomials))
        bases.append(top.half.below)
    relaxation = relax(blocks)
    program = Program(
        objective=-top.padded(form, order),
        orders=relaxation.orders,
        linear=top.localizing(relaxation, bases).tocsr(),
        equations=top.sphere[None],
        values=np.ones(1),
        ridge=ridge,
    )
    solution = solve(program, tolerance=_TOLERANCE)
    return PseudoDistribution(top, solution.variables) if solution.is_usable else None


def best_rounding(
    distribution: PseudoDistribution,
    form: Array,
    order: int,
    excluded: Array,
    ceiling: float,
    rng: np.random.Generator,
) -> Array:
    """Of many roundings, the unit row where the form is largest, among those that respect the exclusions."""
    candidates = distribution.roundings(rng)
    overlaps = ((candidates @ excluded.T) ** 2).max(axis=1, initial=0.0)
    candidates = candidates[overlaps <= max(ceiling + _TRESPASS, overlaps.min())]
    values = space(distribution.space.dimension, order).lift(candidates) @ form
    return np.take(candidates, [values.argmax()], axis=0)


def next_maximizer(
    top: Space, form: Array, order: int, found: Array, rng: np.random.Generator
) -> Array | None:
    """One round of the notes' algorithm: maximise away from what is `found`, reweigh, and round to a row."""
    ceiling = EXCLUDED_COR
    while ceiling < _MAX_CEILING:
        if distribution := maximize(top, form, order, found, ceiling):
            return best_rounding(distribution, form, order, found, ceiling, rng)
        # In few dimensions, wide caps soon cover the sphere.
        ceiling = (1 + ceiling) / 2
    return None


def spread_and_round(target: PowerSubspace, degree: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yield a row for each unit vector whose lift lies in `target`, from one relaxation.

    Ẽ‖Uᵀφ‖² is 1 on every distribution over those vectors, and a ridge picks the one that is spread
    over all of them. Its moment matrix is rounded, and deflated by each vector that is found.
    """
    lifts = target.lifts
    forms, top = space(lifts.dimension, 2 * lifts.degree), space(lifts.dimension, degree)
    distribution = maximize(top, forms.form(target.basis @ target.basis.T), forms.degree, ridge=1.0)
    if distribution is None:
        raise ArithmeticError("The semidefinite solver failed on a relaxation that has a solution.")
    matrix = forms.flatten(top.marginal(distribution.moments, forms.degree))
    support = PowerSubspace.of_matrix(lifts, matrix, target.rank)
    found = np.empty((0, lifts.dimension))
    for _ in range(target.rank):
        rest = support.deflate(found)
        peaks = rest.ascend(reweigh(lifts, rest.basis, _STARTS, rng), _ASCENT_STEPS)
        peak = peaks[[rest.closeness(peaks).argmax()]]
        peak = target.polish(support.polish(peak, found), found, _POLISH_STEPS)
        found = np.vstack([found, peak])
        yield peak
