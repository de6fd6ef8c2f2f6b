"""Points built one coordinate at a time, each rational or a root of a polynomial in the earlier ones."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

from flint import fmpq, fmpq_poly

from sosproofs.exact.numbers import decades
from sosproofs.exact.polynomials import Polynomial, degree, fixing, univariate, variables_of
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.towers import Root
from sosproofs.search.formulas.atoms import SIGNS, Atom, expression_of, names_of, sign
from sosproofs.search.formulas.intervals import simplest_between
from sosproofs.search.formulas.simplification import Conjunction
from sosproofs.search.formulas.tasks import Point

# An irrational coordinate is carried to this many digits, and what cancels to half of them counts as zero.
DIGITS = 120
NEWTON_STEPS = 5
# Isolating roots cannot be interrupted.
MAX_ISOLATED_DEGREE = 200


class Coordinate(NamedTuple):
    """A rational `value`, or one that is very near the `root`."""

    value: fmpq
    root: Root | None = None


def _polished(line: fmpq_poly, x: fmpq) -> fmpq:
    unit, slope = fmpq(10) ** (int(decades(x or fmpq(1))) - DIGITS), line.derivative()
    for _ in range(NEWTON_STEPS):
        x = ((x - line(x) / (slope(x) or 1)) / unit).round() * unit
    return x


@dataclass(frozen=True)
class Sample:
    """Values for some variables, by index, in the order in which they were chosen."""

    coordinates: Mapping[int, Coordinate] = field(default_factory=dict)

    def _fixed(self, polynomial: Polynomial) -> Polynomial:
        """With the rational coordinates put in."""
        spend(TURN * len(polynomial))
        known = variables_of(polynomial) & self.coordinates.keys()
        return fixing(polynomial, {i: c.value for i in known if not (c := self.coordinates[i]).root})

    def _line(self, polynomial: Polynomial) -> fmpq_poly:
        """A polynomial from `_fixed`, in the one variable that has no value, if there is one."""
        values = {i: self.coordinates[i].value for i in variables_of(polynomial) & self.coordinates.keys()}
        if not values:
            return univariate(polynomial)
        spend(TURN * DIGITS * len(polynomial))
        sizes = polynomial.context().from_dict({m: abs(c) for m, c in polynomial.terms()})
        noise = univariate(fixing(sizes, {i: abs(x) for i, x in values.items()})) / 10 ** (DIGITS // 2)
        line = univariate(fixing(polynomial, values))
        return fmpq_poly([c if abs(c) > noise[k] else 0 for k, c in enumerate(line.coeffs())])

    def meets(self, atom: Atom) -> bool:
        return sign(self._line(self._fixed(atom.polynomial))[0]) in SIGNS[atom.relation]

    def _roots(self, polynomial: Polynomial, index: int) -> Iterator[Coordinate]:
        if degree(fixed := self._fixed(polynomial)) > MAX_ISOLATED_DEGREE:
            raise TooLarge(f"roots are found only up to degree {MAX_ISOLATED_DEGREE}")
        for factor, _ in fixed.factor()[1]:
            if index not in (variables := variables_of(factor)):
                continue
            line = self._line(factor)
            if line.degree() == 1 and len(variables) == 1:
                yield Coordinate(-line[0] / line[1])
                continue
            spend(TURN * DIGITS * line.degree() ** 2)
            isolated: Any = line.complex_roots()
            balls = [ball.real for ball, _ in isolated if ball.imag.is_zero()]
            values = [_polished(line, fmpq(m) * fmpq(2) ** e) for m, e in (b.mid().man_exp() for b in balls)]
            for x in values:
                radius = min([fmpq(1), *(abs(x - y) / 2 for y in values if y != x)])
                ends = (
                    simplest_between(x - radius, x - radius / 2),
                    simplest_between(x + radius / 2, x + radius),
                )
                yield Coordinate(x, Root(expression_of(factor), *ends))

    def _candidates(self, index: int, atoms: Sequence[Atom], wanted: fmpq | None) -> Iterator[Coordinate]:
        """A value in each part of the line on which the atoms keep their signs, rational ones first."""
        yield Coordinate(wanted or fmpq(0))
        binding = [a for a in atoms if a.relation == "==" and self._line(self._fixed(a.polynomial))][:1]
        roots = [root for atom in binding or atoms for root in self._roots(atom.polynomial, index)]
        cuts = sorted(root.value for root in roots if not binding)
        cuts = [cuts[0] - 2 - abs(cuts[0]), *cuts, cuts[-1] + 2 + abs(cuts[-1])] if cuts else []
        margins = ((a, b, (b - a) / 10**6) for a, b in pairwise(cuts) if a < b)
        found = [Coordinate(simplest_between(a + margin, b - margin)) for a, b, margin in margins] + roots
        if wanted is None:
            yield from sorted(found, key=lambda c: (bool(c.root), c.value.height_bits(), -c.value))
        else:
            yield from sorted(found, key=lambda c: (bool(c.root and not binding), abs(c.value - wanted)))

    def extended(self, index: int, atoms: Sequence[Atom], wanted: fmpq | None = None) -> Sample | None:
        """With a value for the atoms' last variable that meets them, near the one that is wanted."""
        for coordinate in self._candidates(index, atoms, wanted):
            sample = Sample({**self.coordinates, index: coordinate})
            if all(map(sample.meets, atoms)):
                return sample
        return None


def lifted(conjunction: Conjunction, order: Sequence[int], wanted: Mapping[int, fmpq]) -> Point | None:
    """A point that meets the atoms, and those of the eliminated variables. No choice is taken back."""
    places = {index: place for place, index in enumerate(order)}
    last: dict[int, list[Atom]] = {index: [] for index in order}
    for atom in conjunction.atoms:
        last[max(atom.variables, key=places.__getitem__)].append(atom)
    restored = dict(reversed(conjunction.eliminated))
    free = {i: () for atoms in restored.values() for a in atoms for i in a.variables if i not in last}
    sample = Sample()
    steps = [*last.items(), *(step for step in free.items() if step[0] not in restored), *restored.items()]
    for index, atoms in steps:
        if (larger := sample.extended(index, atoms, wanted.get(index))) is None:
            return None
        sample = larger
    names = names_of(conjunction.ring)
    return {names[index]: c.root or c.value for index, c in sample.coordinates.items()}
