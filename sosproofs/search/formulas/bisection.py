"""Cutting a box, which may be unbounded, until in each part the Bernstein coefficients of an atom refute it.

On an interval, a polynomial of degree d is written in the basis C(d, i)·uⁱ·wᵈ⁻ⁱ, where u and w are the
scaled distances from the lower and the upper end. At an end that is missing, the distance is 1.
"""

from collections.abc import Generator, Sequence
from functools import lru_cache
from math import comb, lcm, prod
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_poly
from numpy.typing import NDArray

from sosproofs.exact.polynomials import coefficients
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.case_rules import bernstein, sign_cases
from sosproofs.kernel.expression import variable
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import (
    ABSURD,
    Atom,
    Term,
    contradiction,
    implied,
    justified,
    names_of,
    proved,
)
from sosproofs.search.formulas.intervals import SIDES, Box
from sosproofs.search.formulas.samples import lifted, simplest_between
from sosproofs.search.formulas.simplification import Conjunction
from sosproofs.search.formulas.tasks import Point, Task

MAX_VARIABLES = 8
MAX_COEFFICIENTS = 20_000
MAX_DEGREE = 120
MAX_DEPTH = 100
MAX_PARTS = 20_000

Interval = tuple[fmpq | None, fmpq | None]
Tensor = NDArray[Any]
LINE: Interval = (None, None)


class Leaf(NamedTuple):
    """`direction` times the atom's polynomial is negative, or not positive where it must be."""

    atom: Atom
    direction: int


class Cut(NamedTuple):
    axis: int
    value: fmpq
    below: "Cut | Leaf"
    above: "Cut | Leaf"


def _distances(interval: Interval) -> list[fmpq_poly]:
    """u and w. On the whole line they are x and 1, and say nothing of signs."""
    low, high = interval
    x, one = fmpq_poly([0, 1]), fmpq_poly([1])
    if low is None:
        return [x, one] if high is None else [one, (high - x) / max(abs(high), fmpq(1))]
    return (
        [(x - low) / max(abs(low), fmpq(1)), one]
        if high is None
        else [(x - low) / (high - low), (high - x) / (high - low)]
    )


@lru_cache(maxsize=1024)
def _matrices(degree: int, *change: fmpq) -> tuple[Tensor, Tensor]:
    """From the old basis to the new, where u = a·u' + b·w' and w = c·u' + d·w'. Also its integer multiple."""
    a, b, c, d = change
    spend(10 * TURN * degree**2)
    columns = [
        comb(degree, i) * fmpq_poly([b, a]) ** i * fmpq_poly([d, c]) ** (degree - i)
        for i in range(degree + 1)
    ]
    matrix = np.array([[column[j] / comb(degree, j) for column in columns] for j in range(degree + 1)])
    return matrix, _integral(matrix)


def _integral(tensor: Tensor) -> Tensor:
    scale = lcm(*(int(entry.q) for entry in tensor.flat))
    return np.array([int(entry * scale) for entry in tensor.flat], dtype=object).reshape(tensor.shape)


def _moved(tensor: Tensor, axis: int, old: Interval, new: Interval, is_exact: bool = False) -> Tensor:
    """The coefficients on another interval, exactly or up to a positive factor."""
    if (size := tensor.shape[axis]) == 1:
        return tensor
    u, w = _distances(new)
    area = u[1] * w[0] - u[0] * w[1]
    change = [
        x / area for f in _distances(old) for x in (f[1] * w[0] - f[0] * w[1], u[1] * f[0] - u[0] * f[1])
    ]
    spend(TURN * size * tensor.size)
    return np.moveaxis(np.tensordot(_matrices(size - 1, *change)[not is_exact], tensor, (1, axis)), 0, axis)


def _middle(interval: Interval) -> fmpq:
    low, high = interval
    if (low is None or low < 0) and (high is None or high > 0):
        return fmpq(0)
    u, w = _distances(interval)
    return (w[0] - u[0]) / (u[1] - w[1])


def _halves(box: Sequence[Interval], axis: int, value: fmpq) -> list[list[Interval]]:
    low, high = box[axis]
    return [[*box[:axis], half, *box[axis + 1 :]] for half in ((low, value), (value, high))]


def _finite_part(tensor: Tensor, box: Sequence[Interval]) -> Tensor:
    """The coefficients that do not belong to an infinite end."""
    return tensor[tuple(slice(-1 if low is None else 0, 1 if high is None else None) for low, high in box)]


def _is_signed(tensor: Tensor, box: Sequence[Interval]) -> bool:
    return not any(size > 1 and interval == LINE for size, interval in zip(tensor.shape, box))


class Bisection:
    def __init__(self, conjunction: Conjunction, start: Box) -> None:
        self.conjunction, self.start, self.variables = conjunction, start, conjunction.variables
        self.parts = 0
        ends = [[start.bounds.get((index, side)) for side in SIDES] for index in self.variables]
        self.box: list[Interval] = [(low and -low.value, high and high.value) for low, high in ends]

    def _shape(self, atom: Atom) -> list[int]:
        return [int(atom.polynomial.degrees()[index]) + 1 for index in self.variables]

    def _tensor(self, leaf: Leaf, box: Sequence[Interval]) -> Tensor:
        shape = self._shape(leaf.atom)
        tensor = np.full(shape, fmpq(0))
        for monomial, value in coefficients(leaf.direction * leaf.atom.polynomial).items():
            place = tuple(monomial[index] for index in self.variables)
            tensor[place] = value / prod(comb(size - 1, k) for size, k in zip(shape, place))
        for axis, interval in enumerate(box):
            tensor = _moved(tensor, axis, LINE, interval, is_exact=True)
        return tensor

    def _axis(self, tensors: Sequence[Tensor], box: Sequence[Interval], depth: int) -> int:
        """Where the atom that is nearest to failing bends most. The others get turns too, lest it stall."""
        for axis, interval in enumerate(box):
            if interval == LINE and any(tensor.shape[axis] > 1 for tensor in tensors):
                return axis
        scaled = sorted(((t / (t.max() - t.min() or 1)).astype(float) for t in tensors), key=np.max)
        tensor = scaled[0 if depth % 3 else depth // 3 % len(scaled)]
        weights = {1: 1.0 if len(tensors) > 1 else 1e-9, 2: 1.0}
        return max(
            range(len(box)),
            key=lambda axis: sum(
                weight * size * np.abs(np.diff(tensor, order, axis)).max()
                for order, weight in weights.items()
                if (size := tensor.shape[axis]) > order
            ),
        )

    def _search(
        self, tensors: dict[Leaf, Tensor], box: Sequence[Interval], depth: int
    ) -> Generator[float, None, Cut | Leaf | Point | None]:
        yield 0
        unsettled = {}
        for leaf, tensor in tensors.items():
            is_signed = _is_signed(tensor, box)
            if (
                is_signed
                and tensor.max() <= 0
                and (leaf.atom.is_strict or _finite_part(tensor, box).max() < 0)
            ):
                return leaf
            if not (is_signed and tensor.min() >= 0):
                unsettled[leaf] = tensor
        self.parts += 1
        if not unsettled or depth > MAX_DEPTH or self.parts > MAX_PARTS:
            inside = (_middle(ends) if None in ends else simplest_between(*ends) for ends in box)  # type: ignore[arg-type]
            return lifted(self.conjunction, self.variables, dict(zip(self.variables, inside)))
        axis = self._axis(list(unsettled.values()), box, depth)
        halves, trees = _halves(box, axis, value := _middle(box[axis])), {}
        moved = [{k: _moved(t, axis, box[axis], half[axis]) for k, t in unsettled.items()} for half in halves]
        # A solution is likelier where the atoms come nearer to holding.
        promise = [min(t.max() / (t.max() - t.min() or 1) for t in half.values()) for half in moved]
        for side in (0, 1) if promise[0] >= promise[1] else (1, 0):
            tree = yield from self._search(moved[side], halves[side], depth + 1)
            if not isinstance(tree, Cut | Leaf):
                return tree
            trees[side] = tree
        return Cut(axis, value, trees[0], trees[1])

    def _end(self, axis: int, side: int, value: fmpq) -> Atom:
        """`side·x ≤ side·value`, written as the kernel's rules write it."""
        ring, index = self.conjunction.ring, self.variables[axis]
        return Atom(side * (value - ring.gen(index)), ">=", -side * (variable(names_of(ring)[index]) - value))

    def _leaf_terms(self, leaf: Leaf, box: Sequence[Interval]) -> list[Term]:
        """Terms that add up to minus the leaf's polynomial."""
        atom, names = leaf.atom, names_of(self.conjunction.ring)
        sides = {names[i]: interval for i, interval in zip(self.variables, box) if i in atom.variables}
        is_bounded = all(None not in interval for interval in sides.values())
        if is_bounded and atom.is_strict:
            return [Term(1, (proved(-atom.polynomial, bernstein(-atom.expression, sides)),))]  # type: ignore[arg-type]
        tensor = self._tensor(leaf, box)
        slack = -_finite_part(tensor, box).max()
        if slack:
            slack = simplest_between(slack / 2, slack)
        if is_bounded:
            fact = bernstein(-leaf.direction * atom.expression - slack, sides)  # type: ignore[arg-type]
            return [Term(1, (proved(-leaf.direction * atom.polynomial - slack, fact),)), Term(slack)]
        _finite_part(tensor, box)[...] += slack
        distances = [
            [
                Term(1) if end is None else Term(abs(distance[1]), (self._end(axis, side, end),))
                for side, end, distance in zip(SIDES, interval, _distances(interval))
            ]
            for axis, interval in enumerate(box)
        ]
        terms = [Term(slack)]
        for place in zip(*np.nonzero(tensor)):
            term = Term(-tensor[place])
            for (u, w), size, k in zip(distances, tensor.shape, map(int, place)):
                for distance in [Term(comb(size - 1, k)), *[u] * k, *[w] * (size - 1 - k)]:
                    term = term.times(distance.multiplier, *distance.factors)
            terms.append(term)
        return terms

    def _refutation(self, tree: Cut | Leaf, box: Sequence[Interval]) -> Generator[float, None, Fact]:
        yield 0
        if isinstance(tree, Leaf):
            return contradiction([*self._leaf_terms(tree, box), Term(tree.direction, (tree.atom,))])
        lower, upper = _halves(box, tree.axis, tree.value)
        below = yield from self._refutation(tree.below, lower)
        above = yield from self._refutation(tree.above, upper)
        return sign_cases(ABSURD, self._end(tree.axis, -1, tree.value).expression, [above, above, below])

    def run(self) -> Task:
        leaves = [
            Leaf(atom, direction)
            for atom in self.conjunction.atoms
            if atom.relation != "!="
            and prod(shape := self._shape(atom)) <= MAX_COEFFICIENTS
            and max(shape) <= MAX_DEGREE
            for direction in (SIDES if atom.relation == "==" else (1,))
        ]
        tree = yield from self._search({k: _integral(self._tensor(k, self.box)) for k in leaves}, self.box, 0)
        if not isinstance(tree, Cut | Leaf):
            return tree
        fact = yield from self._refutation(tree, self.box)
        ends = [
            implied([Term(1, (bound.atom,))], written=self._end(axis, side, side * bound.value).expression)
            for axis, index in enumerate(self.variables)
            for side in SIDES
            if (bound := self.start.bounds.get((index, side)))
        ]
        return justified(fact, ends, self.conjunction.atoms)


def by_bisection(conjunction: Conjunction, box: Box) -> Task:
    if len(conjunction.variables) > MAX_VARIABLES:
        return None
    return (yield from Bisection(conjunction, box).run())
