"""Products of ellipsoids and their surfaces, in coordinates where each is nearly the unit ball or sphere.

In one variable an ellipsoid is an interval, and its surface two points, so boxes and cubes are among them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import log10, prod

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproofs.exact.numbers import decades
from sosproofs.exact.polynomials import floats
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE, constant
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import Monomial, Sparse, product, weighted_sum
from sosproofs.relaxation.sparse.problem import Constraint, SparseProblem, degree_of, variables_of
from sosproofs.relaxation.sparse.scaling import Frame, normalised
from sosproofs.sdp.program import Array

# An irrational radius is rounded to this many binary digits.
RADIUS_BITS = 8
# Floats must hold the squares of the coefficients and of the coordinates.
MAX_DECADES = 100


@dataclass(frozen=True)
class Ellipsoid:
    """Its `slack`, `1 − Σ aᵢ·uᵢ²`, is nonnegative, or zero on a surface. Each aᵢ is 1 or nearly so."""

    slack: Constraint
    is_surface: bool

    @cached_property
    def weights(self) -> dict[int, fmpq]:
        return {monomial[0]: -value for monomial, value in self.slack.polynomial.items() if monomial}


@dataclass(frozen=True)
class Domain:
    """A problem in the frame's coordinates u, in which each variable belongs to one of the `ellipsoids`.

    `problem` has only the hypotheses beyond those. `ends` are the affine ones that made an interval.
    """

    problem: SparseProblem
    ellipsoids: Sequence[Ellipsoid]
    ends: dict[int, list[Constraint]]
    frame: Frame

    @property
    def is_plain(self) -> bool:
        """Whether the ellipsoids are all the hypotheses."""
        return not (self.problem.inequalities or self.problem.equalities)

    @cached_property
    def is_even(self) -> bool:
        """Whether the problem is the same at −u."""
        polynomials = [self.problem.f, *self.problem.hypotheses]
        return not any(len(monomial) % 2 for polynomial in polynomials for monomial in polynomial)

    @cached_property
    def homes(self) -> NDArray[np.intp]:
        """The place of each variable's ellipsoid."""
        homes = {index: place for place, own in enumerate(self.ellipsoids) for index in own.weights}
        return np.array([homes[index] for index in range(len(homes))])

    @cached_property
    def weights(self) -> Array:
        return floats(self.ellipsoids[home].weights[index] for index, home in enumerate(self.homes))

    @cached_property
    def surfaces(self) -> NDArray[np.bool_]:
        return np.array([ellipsoid.is_surface for ellipsoid in self.ellipsoids])

    @cached_property
    def two_valued(self) -> int:
        """How many variables take only two values."""
        return sum(ellipsoid.is_surface and len(ellipsoid.weights) == 1 for ellipsoid in self.ellipsoids)

    def nearest(self, points: Array) -> Array:
        """Each row, scaled onto the ellipsoids."""
        lengths = np.sqrt([np.bincount(self.homes, self.weights * point**2) for point in points])
        return np.asarray(points / np.where(self.surfaces, lengths, np.maximum(lengths, 1))[:, self.homes])

    def uniform_moment(self, monomial: Monomial) -> float:
        """Its mean under the uniform distribution. A ball's is that of a sphere in two more dimensions."""
        if monomial[::2] != monomial[1::2]:
            return 0.0
        moment, halves = 1.0, monomial[::2]
        homes = [self.homes[index] for index in halves]
        for k, (index, home) in enumerate(zip(halves, homes)):
            dimension = len(self.ellipsoids[home].weights) + 2 * (not self.surfaces[home])
            moment *= (2 * halves[:k].count(index) + 1) / (dimension + 2 * homes[:k].count(home))
        return float(moment / prod(self.weights[index] for index in halves))

    def derived_ends(self) -> Iterator[Constraint]:
        """`1 ± u ≥ 0` wherever `u² ≤ 1` was given, since it is half of `(1 ± u)² + (1 − u²)`."""
        for ellipsoid in self.ellipsoids:
            (index, weight), *others = ellipsoid.weights.items()
            if weight == 1 and not others and index not in self.ends:
                slack = ellipsoid.slack.multiple(ONE) if ellipsoid.is_surface else ellipsoid.slack.fact
                for sign in (1, -1):
                    end = {(): fmpq(1), (index,): fmpq(sign)}
                    square = rules.square(self.problem.expression(end))
                    yield _derived(rules.add([square, slack], [fmpq(1, 2)] * 2), end)


def _derived(lemma: Fact, polynomial: Sparse) -> Constraint:
    return Constraint(lemma.polynomial, polynomial, lemma=lemma)


def _monic(hypothesis: Constraint) -> Constraint:
    """With 1 for its constant term."""
    return hypothesis.scaled(1 / hypothesis.polynomial[()])


def _radius(square: fmpq) -> fmpq:
    """The square root if it is rational, and otherwise a short binary fraction near it."""
    if square.p.is_square() and square.q.is_square():
        return fmpq(square.p.isqrt(), square.q.isqrt())
    unit = fmpq(2) ** ((square.p.bit_length() - square.q.bit_length()) // 2 - RADIUS_BITS)
    return unit * (square / unit**2).floor().isqrt()


def _axes(polynomial: Sparse, is_surface: bool) -> dict[int, tuple[fmpq, fmpq]]:
    """Each variable's centre and radius, if the hypothesis is an ellipsoid whose axes are the variables."""
    squares = {m[0]: value for m, value in polynomial.items() if len(m) == 2 and m[0] == m[1]}
    if not squares or any(m and (m[0] not in squares or m[1:] not in ((), m[:1])) for m in polynomial):
        return {}
    centres = {index: polynomial.get((index,), 0) / (-2 * value) for index, value in squares.items()}
    height = polynomial.get((), 0) - sum(value * centres[index] ** 2 for index, value in squares.items())
    if any(value * height >= 0 for value in squares.values()) or (height < 0 and not is_surface):
        return {}
    return {index: (centres[index], _radius(-height / value)) for index, value in squares.items()}


def _tightest_ends(inequalities: Sequence[Constraint]) -> dict[tuple[int, bool], tuple[fmpq, int]]:
    """Each end that affine hypotheses give, and that one's place, by variable and whether it is upper."""
    ends: dict[tuple[int, bool], tuple[fmpq, int]] = {}
    for place, inequality in enumerate(inequalities):
        if degree_of(g := inequality.polynomial) == 1 and len(variables_of(g)) == 1:
            (index,), slope = max(g), g[max(g)]
            key, end = (index, bool(slope < 0)), -g.get((), 0) / slope
            if key not in ends or slope * (end - ends[key][0]) > 0:
                ends[key] = end, place
    return ends


def _intervals(inequalities: Sequence[Constraint]) -> Iterator[tuple[int, tuple[fmpq, fmpq], list[int]]]:
    """Each variable between affine hypotheses, its centre and radius, and the tightest ones' places."""
    ends = _tightest_ends(inequalities)
    for (index, is_upper), (high, second) in ends.items():
        if is_upper and (index, False) in ends and (low := ends[index, False][0]) < high:
            yield index, ((low + high) / 2, (high - low) / 2), [ends[index, False][1], second]


def _implied_ends(problem: SparseProblem) -> Iterator[Constraint]:
    """The missing ends that one affine hypothesis gives with the others' ends, as on a simplex."""
    ends = _tightest_ends(problem.inequalities)
    known = set(ends)
    sides = [(g, 0) for g in problem.inequalities] + [
        (e, sign) for e in problem.equalities for sign in (1, -1)
    ]
    for hypothesis, sign in (side for side in sides if degree_of(side[0].polynomial) == 1):
        g = weighted_sum([(sign or 1, hypothesis.polynomial)])
        slopes = {(m[0], bool(value > 0)): value for m, value in g.items() if m}
        if len(slopes) == 1 or not ends.keys() >= slopes.keys():
            continue
        # Adding a variable's end, with this weight, takes that variable out of g.
        others = {key: problem.inequalities[ends[key][1]] for key in slopes}
        weights = {key: -slopes[key] / own.polynomial[key[:1]] for key, own in others.items()}
        room = weighted_sum([(1, g), *((weights[key], own.polynomial) for key, own in others.items())])
        fact = hypothesis.multiple(constant(sign)) if sign else hypothesis.fact
        for (index, is_upper), own in others.items():
            if (index, not is_upper) not in known:
                known.add((index, not is_upper))
                rest = [key for key in others if key[0] != index]
                lemma = rules.add(
                    [fact, *(others[key].fact for key in rest)], [1, *(weights[key] for key in rest)]
                )
                yield _derived(lemma, weighted_sum([(1, room), (-weights[index, is_upper], own.polynomial)]))


def sphere_for(problem: SparseProblem) -> Domain | None:
    """For a form, an ellipsoid's surface on whose axes it takes like values. None unless those are positive.

    No hypothesis is behind the surface, so a proof must not use it.
    """
    degree, count = degree_of(problem.f), len(problem.variables)
    powers = [problem.f.get((index,) * degree, fmpq(0)) for index in range(count)]
    if min(powers) <= 0:
        return None
    typical = sorted(powers)[count // 2]
    # Radii that differ by less than a factor of √2 are not worth their longer coefficients.
    halvings = [round(2 * decades(power / typical) / log10(2) / degree) for power in powers]
    surface: Sparse = {(): fmpq(-1), **{(i, i): fmpq(2) ** k for i, k in enumerate(halvings)}}
    return domain_of(replace(problem, inequalities=[], equalities=[Constraint(ONE, surface)]))


def homogenised(problem: SparseProblem, level: fmpq) -> SparseProblem:
    """f − level as a form, with one more variable that stands for 1, and without the hypotheses."""
    degree, last = degree_of(problem.f), len(problem.variables)
    surplus = weighted_sum([(1, problem.f), (-level, {(): fmpq(1)})])
    form = {(*monomial, *[last] * (degree - len(monomial))): c for monomial, c in surplus.items()}
    return SparseProblem([*problem.variables, ONE], form)


def domain_of(problem: SparseProblem) -> Domain | None:
    """None unless the hypotheses put every variable in an ellipsoid. Surfaces come first, then intervals."""
    axes: dict[int, tuple[fmpq, fmpq]] = {}
    problem = replace(problem, inequalities=[*problem.inequalities, *_implied_ends(problem)])

    def claimed(hypotheses: Sequence[Constraint], are_surfaces: bool) -> Iterator[int]:
        found = [(_axes(h.polynomial, are_surfaces), place) for place, h in enumerate(hypotheses)]
        for own, place in sorted(found, key=lambda pair: len(pair[0])):
            if own and axes.keys().isdisjoint(own):
                axes.update(own)
                yield place

    surfaces, intervals = list(claimed(problem.equalities, True)), {}
    for index, axis, places in _intervals(problem.inequalities):
        if index not in axes:
            axes[index], intervals[index] = axis, places
    solids = list(claimed(problem.inequalities, False))
    if len(axes) < len(problem.variables):
        return None

    frame = Frame(*zip(*(axes[index] for index in range(len(axes)))))
    centred = frame.problem(problem)
    largest = max((abs(value) for monomial, value in centred.f.items() if monomial), default=fmpq(0))
    if any(size and abs(decades(size)) > MAX_DECADES for size in (largest, centred.f.get(()), *frame.units)):
        return None
    inequalities, equalities = dict(enumerate(centred.inequalities)), dict(enumerate(centred.equalities))
    ellipsoids = [Ellipsoid(_monic(equalities.pop(place)), True) for place in surfaces]
    ellipsoids += [Ellipsoid(_monic(inequalities.pop(place)), False) for place in solids]
    ends = {index: [_monic(inequalities.pop(place)) for place in pair] for index, pair in intervals.items()}
    for lower, upper in ends.values():
        both = rules.multiply([lower.fact, upper.fact])
        ellipsoids.append(Ellipsoid(_derived(both, product(lower.polynomial, upper.polynomial)), False))
    others = ([normalised(c) for c in own.values() if c.polynomial] for own in (inequalities, equalities))
    rest = SparseProblem(centred.variables, centred.f, *others)
    return Domain(rest, ellipsoids, ends, frame)
