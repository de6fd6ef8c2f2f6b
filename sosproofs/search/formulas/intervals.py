"""Interval arithmetic that proves its bounds, and the narrowing of a box by each atom in turn."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from flint import fmpq

from sosproofs.exact.polynomials import Polynomial
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import (
    Atom,
    Term,
    factors_of,
    implied,
    refutation,
    sign,
    square,
)

SWEEPS = 4
# Longer polynomials are only tested on the box: they seldom narrow it.
MAX_NARROWING_TERMS = 40
PRECISION_BITS = 24
MAX_BOUND_BITS = 200
# By these fractions of its size, in turn, a derived bound may give way to one that is easier to read.
TOLERANCES = (fmpq(1, 8), fmpq(1, 500))

# The variables of a monomial, with their exponents.
Powers = tuple[tuple[int, int], ...]
# For each side s = ±1, an upper bound on s times the quantity, or None.
Range = Mapping[int, fmpq | None]
SIDES = (-1, 1)


class Bound(NamedTuple):
    """`side·x ≤ value`. The atom's polynomial is `value − side·x`."""

    value: fmpq
    atom: Atom


def simplest_between(low: fmpq, high: fmpq) -> fmpq:
    """The fraction of least height strictly between the two."""
    if low < 0 < high:
        return fmpq(0)
    if high <= 0:
        return -simplest_between(-high, -low)
    wholes = []
    while (whole := low.floor()) + 1 >= high:
        wholes.append(whole)
        low, high = 1 / (high - whole), 1 / (low - whole) if low > whole else 1 / (high - whole) + 2
    value = fmpq(whole + 1)
    for whole in reversed(wholes):
        value = whole + 1 / value
    return value


def _monomials(polynomial: Polynomial) -> list[tuple[fmpq, Powers]]:
    spend(TURN * len(polynomial) * polynomial.context().nvars())
    return [(c, tuple((i, int(k)) for i, k in enumerate(m) if k)) for m, c in polynomial.terms()]


def _halves(powers: Powers) -> tuple[Powers, Powers]:
    if len(powers) > 1:
        return powers[: len(powers) // 2], powers[len(powers) // 2 :]
    ((index, exponent),) = powers
    first = 1 if exponent % 2 else exponent // 2
    return ((index, first),), ((index, exponent - first),)


def _product_bound(first: Range, second: Range, side: int) -> fmpq | None:
    corners = []
    for s in SIDES:
        for t in SIDES:
            a, b = first[s], second[t]
            if a is not None and b is not None:
                corners.append(side * s * t * a * b)
            elif (slope := side * s * t * (1 if a is None else a) * (1 if b is None else b)) > 0:
                return None
            elif slope == 0:
                corners.append(fmpq(0))
    return max(corners)


def _root_above(value: fmpq, index: int) -> fmpq:
    """A short number that is at least the root of the value, and is the root if that is short."""
    size = abs(value)
    root = fmpq(size.p.root(index), size.q.root(index))
    if root**index != size or root.height_bits() > 2 * PRECISION_BITS:
        unit = fmpq(2) ** ((size.p.bit_length() - size.q.bit_length()) // index - PRECISION_BITS)
        root = ((size / unit**index).floor().root(index) + int(value > 0)) * unit
    return root * sign(value)


class Box:
    """Bounds on the variables, by index and side. Each interval has a positive length."""

    def __init__(self, ring: Any, bounds: Mapping[tuple[int, int], Bound]) -> None:
        self.ring, self.bounds = ring, bounds
        self._ranges: dict[Powers, Range] = {(): {1: fmpq(1), -1: fmpq(-1)}}
        self._ends: dict[tuple[Powers, int], Atom] = {}

    @staticmethod
    def of(ring: Any, atoms: Sequence[Atom]) -> "Box":
        """The bounds that the atoms state outright."""
        box = Box(ring, {})
        for atom in atoms:
            if atom.relation in (">", ">=") and atom.degree == 1 and len(atom.variables) == 1:
                (index,), slope = atom.variables, atom.polynomial.leading_coefficient()
                value = atom.polynomial.subs({index: 0}).leading_coefficient() / abs(slope)
                if box._is_narrowed(index, -sign(slope), value):
                    unit = atom if abs(slope) == 1 else implied([Term(1 / abs(slope), (atom,))])
                    box = box._with(index, -sign(slope), Bound(value, unit))
        return box

    def _with(self, index: int, side: int, bound: Bound) -> "Box":
        return Box(self.ring, {**self.bounds, (index, side): bound})

    def _is_narrowed(self, index: int, side: int, value: fmpq) -> bool:
        old, other = self.bounds.get((index, side)), self.bounds.get((index, -side))
        return (old is None or value < old.value) and (other is None or value > -other.value)

    def rounded(self) -> "Box":
        """With a slightly wider bound in place of each long one that was derived."""
        bounds = dict(self.bounds)
        for place, (value, atom) in self.bounds.items():
            if atom.refute and value.height_bits() > PRECISION_BITS // 2:
                wider = simplest_between(value, value + TOLERANCES[-1] * abs(value))
                bounds[place] = Bound(wider, implied([Term(1, (atom,)), Term(wider - value)]))
        return Box(self.ring, bounds)

    def range(self, powers: Powers) -> Range:
        if powers not in self._ranges:
            spend(20 * TURN)
            if len(powers) == 1 and powers[0][1] == 1:
                found = {side: self.bounds.get((powers[0][0], side)) for side in SIDES}
                ends = {side: bound and bound.value for side, bound in found.items()}
            else:
                first, second = _halves(powers)
                ends = {side: _product_bound(self.range(first), self.range(second), side) for side in SIDES}
                if first == second and (ends[-1] is None or ends[-1] > 0):
                    ends[-1] = fmpq(0)
            self._ranges[powers] = ends
        return self._ranges[powers]

    def _largest(self, coefficient: fmpq, powers: Powers) -> fmpq | None:
        end = self.range(powers)[sign(coefficient)]
        return None if end is None else abs(coefficient) * end

    def _product_terms(self, first: Powers, second: Powers, side: int, top: fmpq) -> list[Term]:
        """`top − side·a·b`. Both 1 and a are combinations of a's distances from its ends."""
        ends = {s: value for s, value in self.range(first).items() if value is not None}
        parts: list[tuple[tuple[Atom, ...], fmpq, fmpq]]
        if len(ends) == 2:
            length = ends[1] + ends[-1]
            parts = [((self._end(first, s),), 1 / length, -s * ends[-s] / length) for s in SIDES]
        else:
            ((s, value),) = ends.items()
            parts = [((), fmpq(1), s * value), ((self._end(first, s),), fmpq(0), fmpq(-s))]
        terms = []
        for factors, in_one, in_first in parts:
            slope, slack = side * in_first, top * in_one
            if slope:
                terms.append(Term(abs(slope), (*factors, self._end(second, sign(slope)))))
                slack -= self._largest(slope, second) or 0
            terms.append(Term(slack, factors))
        return terms

    def _end(self, powers: Powers, side: int) -> Atom:
        """The atom for a finite end of a monomial's range, strict where that is easily had."""
        if len(powers) == 1 and powers[0][1] == 1:
            return self.bounds[powers[0][0], side].atom
        if (powers, side) not in self._ends:
            (a, b), top = _halves(powers), self.range(powers)[side] or fmpq(0)
            if a == b and _product_bound(self.range(a), self.range(b), side) != top:
                end = square(self.ring.gen(a[0][0]) ** a[0][1])
            else:
                end = implied(self._product_terms(a, b, side, top))
                end = end if end.is_strict else implied(self._product_terms(b, a, side, top))
            self._ends[powers, side] = end
        return self._ends[powers, side]

    def negative_terms(self, polynomial: Polynomial) -> list[Term] | None:
        """Terms that add up to minus the polynomial, if it is nowhere positive on the box."""
        monomials, top = _monomials(polynomial), fmpq(0)
        for coefficient, powers in monomials:
            if (largest := self._largest(coefficient, powers)) is None:
                return None
            top += largest
        if top > 0:
            return None
        return [Term(abs(c), (self._end(powers, sign(c)),)) for c, powers in monomials if powers] + [
            Term(-top)
        ]

    def sign(self, polynomial: Polynomial) -> Atom | None:
        """That the polynomial, or its negative, is positive on the box."""
        for side in SIDES:
            terms = self.negative_terms(side * polynomial)
            if terms and factors_of(terms) and any(term.is_strict for term in terms):
                return implied(terms)
        return None

    def _against(self, atom: Atom, direction: int) -> list[Term] | None:
        terms = self.negative_terms(direction * atom.polynomial)
        terms = terms and [*terms, Term(direction, (atom,))]
        return terms if terms and any(term.is_strict for term in terms) else None

    def _refute_beyond(self, atom: Atom, direction: int, index: int, side: int, opposite: Atom) -> Fact:
        value = opposite.polynomial.subs({index: 0}).leading_coefficient()
        terms = self._with(index, -side, Bound(value, opposite))._against(atom, direction) or []
        return refutation(terms, self._premises(atom))

    def _premises(self, atom: Atom) -> tuple[Atom, ...]:
        return atom, *(bound.atom for (index, _), bound in self.bounds.items() if index in atom.variables)

    def _solutions(self, index: int, exponent: int, side: int, top: fmpq) -> Iterator[tuple[int, fmpq]]:
        """The bounds on x that follow from `side·x^exponent ≤ top`."""
        ends = self.range(((index, 1),))
        if exponent % 2 == 0 and side > 0:
            yield from ((s, _root_above(top, exponent)) for s in SIDES if top >= 0)
            return
        root = _root_above(top, exponent)
        for s in (side,) if exponent % 2 else SIDES if top < 0 else ():
            # Odd powers are enclosed exactly only on one side of zero, and even ones have a second root.
            far = ends[s]
            if (
                exponent == 1
                or root >= 0
                or (far is not None and (far <= 0 or (exponent % 2 == 0 and far < -root)))
            ):
                yield s, root

    def _consequences(self, polynomial: Polynomial) -> Iterator[tuple[int, int, fmpq]]:
        """Bounds that follow from `polynomial ≥ 0`: each term must make up for all the others."""
        monomials = _monomials(polynomial)
        tops = [self._largest(*monomial) for monomial in monomials]
        unbounded, finite = sum(top is None for top in tops), sum((top or 0 for top in tops), fmpq(0))
        for (coefficient, powers), top in zip(monomials, tops):
            for place, (index, exponent) in enumerate(powers if unbounded == (top is None) else ()):
                others, rest = finite - (top or 0), self.range(powers[:place] + powers[place + 1 :])
                for s in SIDES:
                    if (near := rest[-s]) is not None and near < 0:
                        limits = (
                            others / abs(coefficient * end) if end else fmpq(0) for end in rest.values()
                        )
                        solutions = self._solutions(index, exponent, -s * sign(coefficient), max(limits))
                        yield from ((index, side, value) for side, value in solutions)

    def narrowed(self, atom: Atom, direction: int, tolerance: fmpq | None = None) -> "Box":
        box = self
        for index, side, value in self._consequences(direction * atom.polynomial):
            if tolerance and value:
                value = min(
                    value, simplest_between(value, value + tolerance * abs(value)), key=fmpq.height_bits
                )
            if value.height_bits() <= MAX_BOUND_BITS and box._is_narrowed(index, side, value):
                refute = partial(self._refute_beyond, atom, direction, index, side)
                limit = Atom(value - side * self.ring.gen(index), ">=", None, self._premises(atom), refute)
                box = box._with(index, side, Bound(value, limit))
        return box


def _swept(ring: Any, atoms: Sequence[Atom], tolerance: fmpq | None) -> Box | Callable[[], Fact]:
    box, directions = Box.of(ring, atoms), {"==": SIDES, "!=": ()}
    shortest_first = sorted(atoms, key=lambda atom: len(atom.polynomial))
    for _ in range(SWEEPS):
        before = box
        for atom in shortest_first:
            for direction in directions.get(atom.relation, (1,)):
                if terms := box._against(atom, direction):
                    return partial(refutation, terms, atoms)
                if len(atom.polynomial) <= MAX_NARROWING_TERMS:
                    box = box.narrowed(atom, direction, tolerance)
        if box is before:
            break
    return box


def propagated(ring: Any, atoms: Sequence[Atom]) -> Box | Fact:
    """A box around the points that meet the atoms, or a refutation with the shortest bounds that give one."""
    if isinstance(sharp := _swept(ring, atoms, None), Box):
        return sharp
    coarse = (_swept(ring, atoms, tolerance) for tolerance in TOLERANCES)
    return next((found for found in coarse if not isinstance(found, Box)), sharp)()
