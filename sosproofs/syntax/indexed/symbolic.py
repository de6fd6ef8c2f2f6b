"""SymPy's sums over an index, written as text so that one parser judges both."""

from typing import Any

from sosproofs.kernel.budget import spend
from sosproofs.kernel.indexed.terms import LETTER, SIZE
from sosproofs.syntax.indexed.scope import Scope
from sosproofs.syntax.indexed.signs import FROM_ONE, NO_ORDER
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.numbers import as_typed, read_number
from sosproofs.syntax.symbolic import refuse, symbol_name


class Writer:
    """Ranges go into the scope as they are met. `arrays` has each array's symbol, and one entry's letters."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.arrays: dict[str, tuple[Any, list[str]]] = {}

    def size(self, node: Any) -> str:
        if not (node.is_Symbol and SIZE.fullmatch(node.name)):
            refuse(node, "beside a sum to a symbolic limit, each range must end at a size such as n")
        return symbol_name(node, self.scope.symbols)

    def letter(self, node: Any, size: Any = None) -> str:
        if not (isinstance(node, sympy.Symbol | sympy.Idx) and LETTER.fullmatch(node.name)):
            refuse(node, "an index is one letter; x[1] and neighbours such as x[i + 1] cannot be expressed")
        if isinstance(node, sympy.Idx) and node.lower is not None:
            if node.lower != 1:
                refuse(node, f"a range starts at 1, not at {node.lower}")
            self.scope.declare(node.name, self.size(node.upper))
        name = symbol_name(node, self.scope.symbols)
        self.scope.declare(name, None if size is None else self.size(size))
        return name

    def entry(self, node: Any) -> str:
        shape = node.base.shape or [None] * len(node.indices)
        name = symbol_name(node.base.label, self.scope.symbols)
        letters = [*map(self.letter, node.indices, shape)]
        self.arrays[name] = sympy.Symbol(name, **node.base.assumptions0), letters
        return f"`{name}`[{','.join(letters)}]"

    def text(self, node: Any) -> str:
        spend(0)
        if isinstance(node, sympy.Rel):
            return f"{self.text(node.lhs)} {node.rel_op} {self.text(node.rhs)}"
        if isinstance(node, sympy.And):
            return " and ".join(map(self.text, node.args))
        if node.is_Rational or node.is_Float:
            return f"({read_number(node, as_typed)})"
        if isinstance(node, sympy.Indexed):
            return self.entry(node)
        if isinstance(node, sympy.Symbol | sympy.Idx):
            name = symbol_name(node, self.scope.symbols)
            return name if LETTER.fullmatch(name) or name in self.scope.sizes else f"`{name}`"
        if isinstance(node, sympy.KroneckerDelta):
            return f"[{self.letter(node.args[0])}=={self.letter(node.args[1])}]"
        if isinstance(node, sympy.Sum):
            for limit in node.limits:
                if len(limit) != 3 or limit[1] != 1:
                    refuse(node, FROM_ONE if limit[1:] and limit[1].is_number else NO_ORDER)
            signs = [f"sum_{{{self.letter(index, end)}}}(" for index, _, end in reversed(node.limits)]
            return f"({''.join(signs)}{self.text(node.function)}{')' * len(signs)})"
        if node.is_Add or node.is_Mul:
            return f"({(' + ' if node.is_Add else '*').join(map(self.text, node.args))})"
        if node.is_Pow:
            return f"({self.text(node.base)}^{self.text(node.exp)})"
        if isinstance(node, sympy.Product):
            refuse(node, "a product over an index has no fixed degree, so it cannot be expressed")
        if isinstance(node, sympy.matrices.expressions.matexpr.MatrixElement):
            refuse(node, "a matrix counts from 0, so use an IndexedBase with indices from 1")
        refuse(
            node, "a statement for all sizes is built of numbers, symbols, entries, Sum and KroneckerDelta"
        )
