"""Terms with sums as values of Lean's `Term`, in which ranges, arrays and indices are numbers."""

from collections.abc import Hashable, Mapping
from itertools import combinations

from sosproofs.kernel.expression import Expr, nodes
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import Index, range_of
from sosproofs.render.formulas import sizes
from sosproofs.render.lean.exports import bound_certificate, refusal
from sosproofs.render.lean.terms import Term, Terms, numeral

# Free indices are numbered from 0. A bound one is this plus the number of those bound around it.
FIRST_BOUND = 1000

Places = Mapping[Index, int]


def _number(table: dict[Hashable, int], key: Hashable) -> int:
    return table.setdefault(key, len(table))


class IndexedTerms(Terms):
    """All but sums and products become variables, which stand for the nodes in `atoms`."""

    def __init__(self, statement: IndexedStatement) -> None:
        super().__init__([])
        self.atoms: dict[Term, Expr] = {}
        self._ranges: dict[Hashable, int] = {name: number for number, name in enumerate(statement.sizes)}
        self._arrays: dict[tuple[str, ...], dict[Hashable, int]] = {}
        self._free: dict[str, dict[Hashable, int]] = {}
        for name, shape in sorted(statement.shapes.items()):
            self._array(name, shape)
        for index in statement.free:
            self.index(index, {})

    def of(self, expr: Expr) -> Term:
        bound_certificate(sizes([expr])[expr])
        for node in nodes([expr], self._translated):
            if node.kind not in ("sum", "product") and node not in self._translated:
                self._translated[node] = self.variable(f"atom {len(self.atoms)}")
                self.atoms[self._translated[node]] = node
        return super().of(expr)

    def range(self, size: str) -> int:
        return _number(self._ranges, size)

    def index(self, index: Index, places: Places) -> int:
        return (
            places[index] if index in places else _number(self._free.setdefault(range_of(index), {}), index)
        )

    def _array(self, name: str, shape: tuple[str, ...]) -> int:
        if len(shape) > 1:
            raise refusal(
                f"{name[:40]} has {len(shape)} indices, and only vectors are exported for all sizes. "
                "Export one size, with .at(...)"
            )
        return _number(self._arrays.setdefault(shape, {}), name)

    def pairs(self, places: Places) -> str:
        """The pairs of indices that could be free here and could agree, as Lean's `vanishes` takes them."""
        known = {(self.range(size), i) for size, table in self._free.items() for i in table.values()}
        known |= {(self.range(range_of(index)), i) for index, i in places.items()}
        pairs = combinations(sorted(known, reverse=True), 2)
        return f"[{', '.join(f'({r}, {i}, {j})' for (r, i), (s, j) in pairs if r == s)}]"

    def quoted(self, expr: Expr, places: Places, depth: int) -> str:
        """The term, inside `depth` sums whose indices have these places."""
        return self._quoted(self.of(expr), places, depth)

    def _quoted(self, term: Term, places: Places, depth: int) -> str:
        if term.operator == "var":
            return self._atom(self.atoms[term], places, depth)
        operands = [self._quoted(operand, places, depth) for operand in term.operands]
        if term.operator == "group":
            return operands[0]
        number = [numeral(term.number)] * (term.operator in ("nat", "div", "pow"))
        return f"({' '.join([term.operator, *operands, *number])})"

    def _atom(self, node: Expr, places: Places, depth: int) -> str:
        if node.kind == "named":
            return self.quoted(node.children[0], places, depth)
        if node.kind in ("over", "mean"):
            r, i = self.range(range_of(node.name)), FIRST_BOUND + depth
            total = f"(over {r} {i} {self.quoted(node.children[0], {**places, node.name: i}, depth + 1)})"
            return total if node.kind == "over" else f"(per {r} {total})"
        if node.kind in ("size", "reciprocal"):
            r = self.range(node.name)
            return f"(size {r})" if node.kind == "size" else f"(per {r} (nat 1))"
        shape = tuple(map(range_of, node.numbers))
        indices = " ".join(str(self.index(index, places)) for index in node.numbers)
        if node.kind == "bracket":
            return f"({'equal' if node.name == '==' else 'unequal'} {self.range(shape[0])} {indices})"
        array = self._array(node.name, shape)
        return f"(entry {self.range(shape[0])} {array} {indices})" if shape else f"(scalar {array})"
