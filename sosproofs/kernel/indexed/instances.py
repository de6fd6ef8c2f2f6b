"""A statement at given sizes, with every sum written out. This does not use the normal form."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from math import prod

from flint import fmpq

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import TooLarge, require
from sosproofs.kernel.expression import Expr, Number, combination, constant, power_product, variable
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import BINDERS, Array, Index, array_of, free_table, letter_of, range_of
from sosproofs.kernel.statement import Relation

MAX_WRITTEN_TERMS = 1_000_000

Values = Mapping[Index, int]
Entries = Callable[[Array, Sequence[int]], Expr]


def entry_name(name: str, place: Sequence[int]) -> str:
    return "_".join([name, *map(str, place)])


def _own_variable(array: Array, place: Sequence[int]) -> Expr:
    return variable(entry_name(array[0], place))


class Instance:
    """Terms as ordinary polynomials at these sizes. By default, x at 2 is the variable x_2."""

    def __init__(self, sizes: Mapping[str, int], entries: Entries = _own_variable) -> None:
        self.sizes, self.entries = sizes, entries
        self._free: dict[Expr, tuple[Index, ...]] = {}
        self._written: dict[tuple[Expr, tuple[int, ...]], Expr] = {}
        self._count = 0

    def places(self, sizes: Sequence[str]) -> Iterator[tuple[int, ...]]:
        self._count += (count := prod(self.sizes[name] for name in sizes))
        if self._count > MAX_WRITTEN_TERMS:
            raise TooLarge(f"writing out the sums passes the limit of {MAX_WRITTEN_TERMS:,} terms")
        spend(TURN * count)
        return product(*(range(1, self.sizes[name] + 1) for name in sizes))

    def assignments(self, indices: Sequence[Index], values: Values) -> Iterator[Values]:
        """The values, with each choice for these indices."""
        return ({**values, **dict(zip(indices, p))} for p in self.places([*map(range_of, indices)]))

    def free(self, term: Expr) -> tuple[Index, ...]:
        if term not in self._free:
            self._free |= free_table([term])
        return self._free[term]

    def write(self, term: Expr, values: Values) -> Expr:
        key = term, tuple([values[index] for index in self.free(term)])
        spend(TURN * (4 + len(values)))
        if key not in self._written:
            self._written[key] = self._node(term, values)
        return self._written[key]

    def _node(self, node: Expr, values: Values) -> Expr:
        if node.kind in BINDERS:
            parts = Counter(self.write(node.children[0], v) for v in self.assignments([node.name], values))
            divisor = self.sizes[range_of(node.name)] if node.kind == "mean" else 1
            return combination((fmpq(count, divisor), part) for part, count in parts.items())
        children = [self.write(child, values) for child in node.children]
        if node.kind == "sum":
            return combination(zip(node.numbers, children))
        if node.kind == "product":
            return power_product(zip(children, node.numbers))
        if node.kind == "named":
            return children[0]
        place = [values[index] for index in node.numbers]
        if node.kind == "variable":
            return self.entries(array_of(node), place)
        if node.kind == "bracket":
            return constant(int((place[0] == place[1]) == (node.name == "==")))
        return constant(self.sizes[node.name] if node.kind == "size" else fmpq(1, self.sizes[node.name]))

    def relation(self, relation: Relation, values: Values) -> Relation:
        left, right = self.write(relation.left, values), self.write(relation.right, values)
        return Relation(left, relation.operator, right)

    def hypotheses(self, statement: IndexedStatement, values: Values) -> tuple[Relation, ...]:
        listed = [
            self.relation(given.relation, each)
            for given in statement.given
            for each in self.assignments(given.indices, values)
        ]
        return tuple(dict.fromkeys(listed))

    def names(self, statement: IndexedStatement) -> list[str]:
        """The variables and all the entries of the arrays."""
        shapes = sorted(statement.shapes.items())
        return [entry_name(name, place) for name, shape in shapes for place in self.places(shape)]


def require_instance(statement: IndexedStatement, sizes: Mapping[str, int], values: Values) -> None:
    require(sorted(sizes) == statement.sizes, f"the sizes must be exactly: {', '.join(statement.sizes)}")
    require(all(type(size) is int and size >= 1 for size in sizes.values()), "a size must be at least 1")
    require(sorted(values) == statement.free, f"the free indices are exactly: {', '.join(statement.free)}")
    for index, value in values.items():
        is_inside = type(value) is int and 1 <= value <= sizes[range_of(index)]
        require(is_inside, f"{letter_of(index)} is outside its range, 1..{range_of(index)}")


def require_counterexample(
    statement: IndexedStatement, sizes: Mapping[str, int], values: Values, point: Mapping[str, Number]
) -> None:
    """Raise unless these arrays meet every hypothesis as written, strict or not, and break the claim."""
    require_instance(statement, sizes, values)
    instance = Instance(sizes)
    require(point.keys() == set(instance.names(statement)), "the point must give every entry, and no more")
    for relation in instance.hypotheses(statement, values):
        require(relation.holds_at(point), "the point breaks a hypothesis")
    require(not instance.relation(statement.claim, values).holds_at(point), "the claim holds at the point")
