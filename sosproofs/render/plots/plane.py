"""A statement in two variables, in floating point: its zeros, and the part of the plane worth drawing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import polynomial as series
from numpy.typing import NDArray

from sosproofs.kernel.algebra import expand
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.statement import Relation

Array = NDArray[np.float64]
Window = tuple[tuple[float, float], tuple[float, float]]

# Newton's method only halves the distance to a double zero, and gains less on a flatter one.
ITERATIONS = 120
# A value counts as zero below this fraction of the sum of its terms' sizes, which is rounding error.
ZERO_TOLERANCE = 1e-14
# Near the origin the terms vanish too, so coordinates count as at least this fraction of the window.
NEAR_ORIGIN = 1e-3
SEEDS_PER_SIDE = 24
# Many seeds lead to the same zero, so one is kept in each cell of a grid.
ZERO_CELLS_PER_SIDE = 101
# Seeds start on circles of these radii. A set that draws all of them well inside the last is bounded.
RADII = (1.0, 1e2, 1e4, 1e6)
BOUNDED_RADIUS = 1e5
MIN_REACH = 2.0
MARGIN = 1.3


class Surface(NamedTuple):
    """A polynomial in two variables, by its array of coefficients."""

    coefficients: Array
    is_equality: bool

    def __call__(self, x: Array, y: Array) -> Array:
        return np.asarray(series.polyval2d(x, y, self.coefficients))

    def residual(self, points: Array) -> Array:
        values = self(*points.T)
        return values if self.is_equality else np.minimum(values, 0)

    def gradient(self, points: Array) -> Array:
        slopes = (series.polyder(self.coefficients, axis=axis) for axis in (0, 1))
        return np.stack([series.polyval2d(points[:, 0], points[:, 1], slope) for slope in slopes], axis=-1)

    def holds(self, points: Array, scale: float) -> NDArray[np.bool_]:
        size = Surface(np.abs(self.coefficients), True)(*np.maximum(np.abs(points), NEAR_ORIGIN * scale).T)
        return np.asarray(np.abs(self.residual(points)) <= ZERO_TOLERANCE * size)


def surface(polynomial: Expr, names: Sequence[str], is_equality: bool) -> Surface:
    (expanded,) = expand([polynomial], names)
    coefficients = np.zeros([max(int(degree), 0) + 1 for degree in expanded.degrees()])
    for exponents, value in expanded.terms():
        coefficients[tuple(map(int, exponents))] = int(value.p) / int(value.q)
    return Surface(coefficients, is_equality)


def constraints_of(given: Sequence[Relation], names: Sequence[str]) -> list[Surface]:
    return [surface(relation.polynomial, names, relation.is_equality) for relation in given]


def solutions(system: Sequence[Surface], seeds: Array, scale: float) -> Array:
    """The points that Gauss–Newton steps lead to from the seeds, where they meet the whole system."""
    if not system:
        return seeds
    points = seeds
    with np.errstate(all="ignore"):
        for _ in range(ITERATIONS):
            residuals = np.stack([part.residual(points) for part in system], axis=1)
            slopes = np.stack([part.gradient(points) for part in system], axis=1)
            active = (residuals != 0) | [part.is_equality for part in system]
            weights = np.nan_to_num(active / np.linalg.norm(slopes, axis=2), posinf=0)
            rows = np.nan_to_num(slopes * weights[..., None], posinf=0, neginf=0)
            step = (np.linalg.pinv(rows) @ (residuals * weights)[..., None])[..., 0]
            is_settled = np.all([part.holds(points, scale) for part in system], axis=0)
            points = np.where(is_settled[:, None], points, points - step)
            if is_settled.all():
                break
        is_solution = np.all([part.holds(points, scale) for part in system], axis=0)
    return np.asarray(points[is_solution & np.isfinite(points).all(axis=1)])


def grid(window: Window, count: int) -> Array:
    """`count` × `count` points, as an array whose last axis holds the coordinates."""
    return np.stack(np.meshgrid(*(np.linspace(*side, count) for side in window)), axis=-1)


def zeros_in(window: Window, claim: Surface, constraints: Sequence[Surface]) -> Array:
    low, high = np.transpose(window)
    seeds = grid(window, SEEDS_PER_SIDE).reshape(-1, 2)
    points = solutions([claim, *constraints], seeds, float(max(high - low)))
    points = points[((low <= points) & (points <= high)).all(axis=1)]
    cells = np.rint((points - low) / (high - low) * ZERO_CELLS_PER_SIDE)
    return np.asarray(points[np.unique(cells, axis=0, return_index=True)[1]])


def _around(points: Array, least_reach: float) -> Window:
    low, high = points.min(axis=0), points.max(axis=0)
    (x, y), reach = (low + high) / 2, max(MARGIN * float(max(high - low)) / 2, least_reach)
    return (x - reach, x + reach), (y - reach, y + reach)


def window_for(claim: Surface, constraints: Sequence[Surface], marked: Array) -> Window:
    """A square around the feasible set if that is bounded, or else around what is nearest the origin."""
    angles = np.arange(1, 2 * SEEDS_PER_SIDE + 1) * np.pi / SEEDS_PER_SIDE - 1
    circle = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    feasible = solutions(constraints, np.vstack([radius * circle for radius in RADII]), 0)
    if len(feasible) and np.abs(feasible).max() < BOUNDED_RADIUS:
        extent = np.ptp(feasible, axis=0).max()
        is_point = extent <= NEAR_ORIGIN * np.abs(feasible).max()
        return _around(np.vstack([feasible, marked]), MIN_REACH * is_point)
    landmarks = [marked]
    for points in (feasible, solutions([claim, *constraints], np.vstack([circle, MIN_REACH * circle]), 1)):
        distances = np.abs(points).max(axis=1)
        landmarks.append(points[distances <= distances.min(initial=np.inf) + MIN_REACH / MARGIN])
    found = np.vstack(landmarks)
    return _around(found if len(found) else np.zeros((1, 2)), MIN_REACH)
