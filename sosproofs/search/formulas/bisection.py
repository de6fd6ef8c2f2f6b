"""Cutting a box, which may be unbounded, until in each part the Bernstein coefficients of an atom refute it.

On an interval, a polynomial of degree d is written in the basis C(d, i)·uⁱ·wᵈ⁻ⁱ, where u and w are the
scaled distances from the lower and the upper end. At an end that is missing, the distance is 1.
"""

from collections.abc import Generator, Mapping, Sequence
from functools import cache
from math import comb, prod
from typing import Any, NamedTuple

import numpy as np
from flint import fmpq, fmpq_poly
from numpy.typing import NDArray

from sosproofs.exact.numbers import exact
from sosproofs.exact.polynomials import coefficients
from sosproofs.kernel import rules
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.case_rules import bernstein, divide, sign_cases
from sosproofs.kernel.expression import variable
from sosproofs.kernel.rules import Fact
from sosproofs.sdp import Deadline
from sosproofs.search.formulas.atoms import (
    ABSURD,
    Atom,
    Term,
    contradiction,
    implied,
    justified,
    names_of,
    total,
)
from sosproofs.search.formulas.intervals import SIDES, Box, simplest_between
from sosproofs.search.formulas.samples import lifted
from sosproofs.search.formulas.simplification import Conjunction
from sosproofs.search.formulas.tasks import Point, Task

MAX_COEFFICIENTS = 20_000
MAX_DEGREE = 120
MAX_DEPTH = 100
MAX_PARTS = 10_000
# Coefficients are floats of size about 1 when they are computed exactly, and again once they shrink this far.
SHRUNK = 1e-6
ROUNDOFF = 1e-13
# At best, the kernel takes this long for each term of each part's polynomial.
SECONDS_PER_TERM = 2e-5

Interval = tuple[fmpq | None, fmpq | None]
Tensor = NDArray[Any]
LINE: Interval = (None, None)


class Signed(NamedTuple):
    """`direction` times the atom's polynomial, which the atom says is not negative."""

    atom: Atom
    direction: int


class Coefficients(NamedTuple):
    """Bernstein coefficients in floating point, in units of `scale`."""

    values: Tensor
    scale: fmpq


class Leaf(NamedTuple):
    """The polynomial is at most `−slack`."""

    signed: Signed
    slack: fmpq


class Cut(NamedTuple):
    axis: int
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


def _matrix(degree: int, old: Interval, new: Interval) -> Tensor:
    """What takes the coefficients on one interval to those on another."""
    u, w = _distances(new)
    area = u[1] * w[0] - u[0] * w[1]
    first, second = (
        fmpq_poly([u[1] * f[0] - u[0] * f[1], f[1] * w[0] - f[0] * w[1]]) / area for f in _distances(old)
    )
    spend(10 * TURN * degree**2)
    columns = [comb(degree, i) * first**i * second ** (degree - i) for i in range(degree + 1)]
    return np.array([[column[j] / comb(degree, j) for column in columns] for j in range(degree + 1)])


@cache
def _halving(degree: int, side: int) -> Tensor:
    return _matrix(degree, (fmpq(0), fmpq(2)), (fmpq(side), fmpq(side + 1))).astype(float)


def _along(matrix: Tensor, tensor: Tensor, axis: int) -> Tensor:
    return np.moveaxis(np.tensordot(matrix, tensor, (1, axis)), 0, axis)


def _middle(interval: Interval) -> fmpq:
    low, high = interval
    if None in interval and (low is None or low < 0) and (high is None or high > 0):
        return fmpq(0)
    u, w = _distances(interval)
    return (w[0] - u[0]) / (u[1] - w[1])


def _inside(interval: Interval) -> fmpq:
    low, high = interval
    return _middle(interval) if low is None or high is None else simplest_between(low, high)


def _halves(box: Sequence[Interval], axis: int) -> list[list[Interval]]:
    (low, high), value = box[axis], _middle(box[axis])
    return [[*box[:axis], half, *box[axis + 1 :]] for half in ((low, value), (value, high))]


def _finite_part(tensor: Tensor, box: Sequence[Interval]) -> Tensor:
    """The coefficients that do not belong to an infinite end."""
    return tensor[tuple(slice(-1 if low is None else 0, 1 if high is None else None) for low, high in box)]


def _is_signed(tensor: Tensor, box: Sequence[Interval]) -> bool:
    return not any(size > 1 and interval == LINE for size, interval in zip(tensor.shape, box))


def _terms_in(tree: Cut | Leaf) -> int:
    return (
        _terms_in(tree.below) + _terms_in(tree.above)
        if isinstance(tree, Cut)
        else len(tree.signed.atom.polynomial)
    )


class Bisection:
    def __init__(self, conjunction: Conjunction, start: Box) -> None:
        self.conjunction, self.start, self.variables = conjunction, start, conjunction.variables
        self.parts = 0
        ends = [[start.bounds.get((index, side)) for side in SIDES] for index in self.variables]
        self.box: list[Interval] = [(low and -low.value, high and high.value) for low, high in ends]

    def _shape(self, atom: Atom) -> list[int]:
        return [int(atom.polynomial.degrees()[index]) + 1 for index in self.variables]

    def _exact(self, signed: Signed, box: Sequence[Interval]) -> Tensor:
        shape = self._shape(signed.atom)
        tensor = np.full(shape, fmpq(0))
        for monomial, value in coefficients(signed.direction * signed.atom.polynomial).items():
            place = tuple(monomial[index] for index in self.variables)
            tensor[place] = value / prod(comb(size - 1, k) for size, k in zip(shape, place))
        for axis, (size, interval) in enumerate(zip(shape, box)):
            spend(10 * TURN * size * tensor.size)
            tensor = _along(_matrix(size - 1, LINE, interval), tensor, axis) if size > 1 else tensor
        return tensor

    def _fresh(self, signed: Signed, box: Sequence[Interval]) -> Coefficients:
        scale = np.abs(tensor := self._exact(signed, box)).max()
        return Coefficients((tensor / scale).astype(float), scale)

    def _halved(
        self, signed: Signed, old: Coefficients, axis: int, side: int, box: Sequence[Interval]
    ) -> Coefficients:
        if (size := old.values.shape[axis]) == 1:
            return old
        if None not in box[axis]:
            values = _along(_halving(size - 1, side), old.values, axis)
            if np.abs(values).max() > SHRUNK:
                return Coefficients(values, old.scale)
        return self._fresh(signed, _halves(box, axis)[side])

    def _slack(self, signed: Signed, found: Coefficients, box: Sequence[Interval]) -> fmpq | None:
        """By how much the polynomial is negative, if that refutes the atom. Ties are settled exactly."""
        if (top := found.values.max()) > ROUNDOFF:
            return None
        if top < -ROUNDOFF:
            slack = -exact(top) * found.scale
        elif (tensor := self._exact(signed, box)).max() > 0:
            return None
        else:
            slack = -_finite_part(tensor, box).max()
        if slack:
            return simplest_between(slack / 4, slack / 2)
        return slack if signed.atom.is_strict else None

    def _axis(self, tensors: Sequence[Tensor], box: Sequence[Interval], depth: int) -> int:
        """Where the atom that is nearest to failing bends most. The others get turns too, lest it stall."""
        for axis, interval in enumerate(box):
            if interval == LINE and any(tensor.shape[axis] > 1 for tensor in tensors):
                return axis
        scaled = sorted((t / (np.ptp(t) or 1) for t in tensors), key=np.max)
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
        self, tensors: dict[Signed, Coefficients], box: Sequence[Interval], depth: int
    ) -> Generator[float, None, Cut | Leaf | Point | None]:
        yield 0
        unsettled = {}
        for signed, found in tensors.items():
            is_signed = _is_signed(found.values, box)
            if is_signed and (slack := self._slack(signed, found, box)) is not None:
                return Leaf(signed, slack)
            if not (is_signed and found.values.min() >= 0):
                unsettled[signed] = found
        self.parts += 1
        if not unsettled or depth > MAX_DEPTH or self.parts > MAX_PARTS:
            return lifted(self.conjunction, self.variables, dict(zip(self.variables, map(_inside, box))))
        axis = self._axis([found.values for found in unsettled.values()], box, depth)
        moved = [
            {k: self._halved(k, old, axis, side, box) for k, old in unsettled.items()} for side in (0, 1)
        ]
        # A solution is likelier where the atoms come nearer to holding.
        promise = [min(t.max() / (np.ptp(t) or 1) for t, _ in half.values()) for half in moved]
        trees = {}
        for side in (0, 1) if promise[0] >= promise[1] else (1, 0):
            tree = yield from self._search(moved[side], _halves(box, axis)[side], depth + 1)
            if not isinstance(tree, Cut | Leaf):
                return tree
            trees[side] = tree
        return Cut(axis, trees[0], trees[1])

    def _end(self, axis: int, side: int, value: fmpq) -> Atom:
        """`side·x ≤ side·value`, written as the kernel's rules write it."""
        ring, index = self.conjunction.ring, self.variables[axis]
        return Atom(side * (value - ring.gen(index)), ">=", -side * (variable(names_of(ring)[index]) - value))

    def _on_bounded(self, leaf: Leaf, sides: Mapping[str, Any]) -> Fact:
        """By the kernel's own rule. The last identity holds with the atom's graph left unexpanded."""
        (atom, direction), slack = leaf
        negative = bernstein(-direction * atom.expression - slack, sides)
        if not slack:
            return divide(ABSURD, negative, atom.fact)
        both = rules.add([negative, total([Term(direction, (atom,))])], [1 / slack] * 2)
        return rules.ring(both, ABSURD, [atom.expression])

    def _on_unbounded(self, leaf: Leaf, box: Sequence[Interval]) -> Fact:
        """With a product of the bounds for each coefficient."""
        signed, slack = leaf
        tensor = self._exact(signed, box)
        _finite_part(tensor, box)[...] += slack
        distances = [
            [
                Term(1) if end is None else Term(abs(distance[1]), (self._end(axis, side, end),))
                for side, end, distance in zip(SIDES, interval, _distances(interval))
            ]
            for axis, interval in enumerate(box)
        ]
        terms = [Term(slack), Term(signed.direction, (signed.atom,))]
        for place in zip(*np.nonzero(tensor)):
            term = Term(-tensor[place])
            for (u, w), size, k in zip(distances, tensor.shape, map(int, place)):
                for distance in [Term(comb(size - 1, k)), *[u] * k, *[w] * (size - 1 - k)]:
                    term = term.times(distance.multiplier, *distance.factors)
            terms.append(term)
        return contradiction(terms)

    def _refutation(self, tree: Cut | Leaf, box: Sequence[Interval]) -> Fact:
        if isinstance(tree, Leaf):
            names, used = names_of(self.conjunction.ring), tree.signed.atom.variables
            sides = {names[index]: ends for index, ends in zip(self.variables, box) if index in used}
            is_bounded = all(None not in ends for ends in sides.values())
            return self._on_bounded(tree, sides) if is_bounded else self._on_unbounded(tree, box)
        lower, upper = _halves(box, tree.axis)
        below = self._refutation(tree.below, lower)
        above = self._refutation(tree.above, upper)
        split = self._end(tree.axis, -1, _middle(box[tree.axis])).expression
        return sign_cases(ABSURD, split, [above, above, below])

    def run(self, deadline: Deadline) -> Task:
        sides = [
            Signed(atom, direction)
            for atom in self.conjunction.atoms
            if atom.relation != "!="
            and prod(shape := self._shape(atom)) <= MAX_COEFFICIENTS
            and max(shape) <= MAX_DEGREE
            for direction in (SIDES if atom.relation == "==" else (1,))
        ]
        tree = yield from self._search(
            {signed: self._fresh(signed, self.box) for signed in sides}, self.box, 0
        )
        if not isinstance(tree, Cut | Leaf):
            return tree
        # The proof is now certain, so it does not pause for others, unless it would take too long.
        deadline.check(_terms_in(tree) * SECONDS_PER_TERM)
        fact = self._refutation(tree, self.box)
        ends = [
            implied([Term(1, (bound.atom,))], written=self._end(axis, side, side * bound.value).expression)
            for axis, index in enumerate(self.variables)
            for side in SIDES
            if (bound := self.start.bounds.get((index, side)))
        ]
        return justified(fact, ends, self.conjunction.atoms)


def by_bisection(conjunction: Conjunction, box: Box, deadline: Deadline) -> Task:
    return Bisection(conjunction, box.rounded()).run(deadline)
