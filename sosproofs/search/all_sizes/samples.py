"""Arrays with few different entries, at which a claim costs the same to evaluate whatever their size.

Each range is cut into parts, and an entry depends only on the parts that its indices lie in.
"""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from math import isqrt, prod

from flint import fmpq

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.indexed.normal import Atom, Polynomial
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import Index, range_of
from sosproofs.search.all_sizes.problem import Problem

Parts = Mapping[Index, int]
Table = dict[tuple[int, ...], fmpq]

SHORT_LENGTHS = (1, 1, 1, 2, 3, 4)
# These are squares, so that a constant array can have norm 1.
LONG_LENGTHS = (1, 1, 1, 9, 400, 40_000, 10**12)
# The entries of one array are drawn from one of these.
PALETTES = [
    [fmpq(*map(int, number.split("/"))) for number in palette.split()]
    for group in (
        ("1", "0 1", "0 1", "0 1 2 3", "1/2 1 2 5", "0 1/4 1/2 1", "1/10 9/10"),
        ("-1 1", "-1 0 1", "-1 2", "-3 1", "-3 -2 -1 0 1 2 3"),
    )
    for palette in group
]


@dataclass(frozen=True)
class Sample:
    """The `lengths` of each range's parts, and the `tables` of entries. A free index has a part to itself.

    An array in `adjustments` is scaled to "sum" 1, "mean" 1 or "norm" at most 1, or moved to its "centre".
    """

    shapes: Mapping[str, tuple[str, ...]]
    lengths: Mapping[str, tuple[int, ...]]
    free: Parts
    tables: Mapping[str, Table]
    adjustments: Mapping[str, str]
    _entries: dict[str, Table] = field(default_factory=dict, init=False, compare=False)
    _atoms: dict[tuple[Atom, tuple[int, ...]], fmpq] = field(default_factory=dict, init=False, compare=False)

    @property
    def sizes(self) -> dict[str, int]:
        return {size: sum(own) for size, own in self.lengths.items()}

    def entries(self, name: str) -> Table:
        if name not in self._entries:
            self._entries[name] = self._adjusted(name) if self.adjustments.get(name) else self.tables[name]
        return self._entries[name]

    def _adjusted(self, name: str) -> Table:
        table, adjustment = self.tables[name], self.adjustments[name]
        weights = {parts: self._count(self.shapes[name], parts) for parts in table}
        total, squares = (sum([x**k * weights[parts] for parts, x in table.items()], fmpq(0)) for k in (1, 2))
        count = sum(weights.values())
        if adjustment == "centre":
            return {parts: x * count - total for parts, x in table.items()}
        root = fmpq(isqrt(max(0, int(squares.ceil()) - 1)) + 1)
        unit = {"sum": total, "mean": total / count, "norm": root}[adjustment]
        return {parts: x / (unit or 1) for parts, x in table.items()}

    def _count(self, sizes: Sequence[str], parts: Sequence[int]) -> int:
        return prod([self.lengths[size][part] for size, part in zip(sizes, parts)])

    def choices(self, indices: Sequence[Index]) -> Iterator[dict[Index, int]]:
        """The parts of the free indices, with each choice of parts for these."""
        spans = [range(len(self.lengths[range_of(index)])) for index in indices]
        spend(TURN * prod(map(len, spans)))
        return ({**self.free, **dict(zip(indices, parts))} for parts in product(*spans))

    def atom(self, atom: Atom, parts: Parts) -> fmpq:
        key = atom, tuple([parts[index] for index in atom.indices])
        if key not in self._atoms:
            self._atoms[key] = self._atom(atom, key[1])
        return self._atoms[key]

    def _atom(self, atom: Atom, own: tuple[int, ...]) -> fmpq:
        if atom.kind == "entry":
            return self.entries(atom.name)[own]
        if atom.kind == "size":
            return fmpq(sum(self.lengths[atom.name]))
        if atom.kind == "bracket":
            return fmpq(int(own[0] == own[1]))
        total, sizes = fmpq(0), list(map(range_of, atom.bound))
        for parts in self.choices(atom.bound):
            parts.update(zip(atom.indices, own))
            term = fmpq(self._count(sizes, [parts[index] for index in atom.bound]))
            for name, indices, power in atom.factors:
                term *= self.entries(name)[tuple([parts[index] for index in indices])] ** power
            total += term
        return total

    def value(self, polynomial: Polynomial, parts: Parts) -> fmpq:
        """Two indices in one part count as equal."""
        spend(TURN * len(polynomial))
        total = fmpq(0)
        for term, value in polynomial.items():
            for atom, power in term:
                value = value * self.atom(atom, parts) ** power
            total += value
        return total

    def meets(self, problem: Problem, strictly: bool = False) -> bool:
        """Whether this is the problem's case, and its hypotheses hold."""
        places = {index: (range_of(index), part) for index, part in self.free.items()}
        if len(set(places.values())) != len(problem.fixed):
            return False
        if any(places[index] != places[first] for index, first in problem.case.items()):
            return False
        for hypothesis in problem.hypotheses:
            indices, operator = hypothesis.assumed.indices, hypothesis.assumed.operator
            if hypothesis.compares_indices and max(map(max, self.lengths.values())) > 1:
                return False
            for parts in self.choices(indices):
                value = self.value(hypothesis.polynomial, parts)
                if value < 0 or (operator == "==" if value else strictly and operator == ">"):
                    return False
        return True

    def breaks(self, problem: Problem) -> bool:
        return self.meets(problem, strictly=True) and self.value(problem.f, self.free) < 0

    def shortened(self, problem: Problem) -> "Sample":
        """A counterexample with each part cut, by bisection, as far as it stays one."""
        best = self
        for size, part in 2 * [(size, k) for size, own in self.lengths.items() for k in range(len(own))]:
            low = 0
            while low + 1 < (own := best.lengths[size])[part]:
                middle = (low + own[part]) // 2
                shorter = replace(
                    best, lengths={**best.lengths, size: (*own[:part], middle, *own[part + 1 :])}
                )
                best, low = (shorter, low) if shorter.breaks(problem) else (best, middle)
        return best


def drawn(statement: IndexedStatement, lengths: Sequence[int], generator: random.Random) -> Sample:
    """Random arrays, with parts of these lengths."""
    parts: dict[str, list[int]] = {size: [] for size in statement.sizes}
    free = {}
    for index in statement.free:
        own = parts[range_of(index)]
        free[index] = generator.randint(0, len(own))
        own += [1] * (free[index] == len(own))
    for own in parts.values():
        own += generator.choices(lengths, k=generator.choice((1, 2, 2, 3)) - bool(own))
    tables, adjustments = {}, {}
    has_equality = any(given.relation.is_equality for given in statement.given)
    for name, shape in sorted(statement.shapes.items()):
        palette = generator.choice(PALETTES)
        places = product(*(range(len(parts[size])) for size in shape))
        spend(TURN * prod(len(parts[size]) for size in shape))
        tables[name] = {place: generator.choice(palette) for place in places}
        if shape and statement.given:
            adjustments[name] = generator.choice(
                ["", "", "", "norm", *["sum", "mean", "centre"] * has_equality]
            )
    return Sample(
        statement.shapes, {size: tuple(own) for size, own in parts.items()}, free, tables, adjustments
    )
