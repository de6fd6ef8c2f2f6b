"""The strict grammar of format 2: a printer, and a reader that gives back the formula that was printed.

formula = unit [("and" unit)+ | ("or" unit)+ | "->" unit]
unit    = "true" | "false" | ["not"] "(" formula ")" | sum operator sum
term    = (number | [number "*"] power {"*" power}) ["/" power]
power   = atom ["^" (digits | "(1/" digits ")")]
atom    = variable | "(" sum ")" | function "(" sum {"," sum} ")"
"""

from collections.abc import Iterable

from flint import fmpq

from sosproofs.checker.grammar import CHILD, Reader, bound_length, part_words, spelled
from sosproofs.kernel.definitions import Definition, Terms
from sosproofs.kernel.errors import require
from sosproofs.kernel.expression import (
    MAX_DEGREE,
    ONE,
    Expr,
    combination,
    fold,
    power_product,
    unscaled,
    variable_names,
)
from sosproofs.kernel.formulas import FALSE, MAX_FORMULA_DEPTH, TRUE, Connective, Formula, compare, connect
from sosproofs.kernel.statement import Relation

_COMPARISONS = (">=", "<=", ">", "<", "==", "!=")
_JOINTS = ("and", "or", "->")
_LOGIC = {*_COMPARISONS, *_JOINTS, "not", "true", "false"}
# The kind of term and the index that each function stands for. `real_root` has its index written out.
_FUNCTIONS = {
    "sqrt": ("root", 2),
    "cbrt": ("real_root", 3),
    **{kind: (kind, 1) for kind in ("real_root", "abs", "min", "max")},
}


def inequation(formula: Formula) -> Relation | None:
    """The equation that the formula denies, if it is written with `!=`."""
    part = formula.parts[0] if isinstance(formula, Connective) and formula.operator == "not" else None
    return part if isinstance(part, Relation) and part.is_equality else None


def _bracketed(text: str, is_bracketed: bool) -> str:
    return f"({text})" if is_bracketed else text


def _bounded(texts: Iterable[str]) -> list[str]:
    """The texts, refused as soon as together they are too long."""
    listed, length = [], 0
    for text in texts:
        bound_length(length := length + len(text))
        listed.append(text)
    return listed


class Printer:
    """Writes each defined name as the term that it stands for."""

    def __init__(self, definitions: Iterable[Definition] = ()) -> None:
        self._unwritten = {term.name: (place, term) for place, term in enumerate(definitions)}
        self._texts: dict[str, str] = {}
        # The terms that are written with an operator, "/" or "^", and so may need brackets.
        self._operators: dict[Expr, str] = {}

    def expression(self, polynomial: Expr) -> str:
        names, found = list(variable_names([polynomial])), []
        while names:
            if entry := self._unwritten.pop(names.pop(), None):
                found.append(entry)
                names += entry[1].uses
        for _, definition in sorted(found):
            self._texts[definition.name] = self._term(definition)
        return fold([polynomial], self._node)[0]

    def _node(self, node: Expr, parts: list[str]) -> str:
        if node.kind == "variable":
            return self._texts.get(node.name) or spelled(node.name)
        if not parts:
            return "1" if node is ONE else "0"
        words = []
        for index, (child, number, text) in enumerate(zip(node.children, node.numbers, _bounded(parts))):
            operator, is_sum = self._operators.get(child), node.kind == "sum"
            is_loose = operator == "/" and not (is_sum and abs(number) == 1)
            is_loose |= child.kind == "sum" or (operator == "^" and not is_sum and number > 1)
            words += [text if word == CHILD else word for word in part_words(node, index, is_loose)]
        return "-" * (words[0] == " - ") + "".join(words[1:])

    def _term(self, definition: Definition) -> str:
        texts = _bounded(fold(definition.arguments, self._node))
        kind, index, first = definition.kind, definition.index, definition.arguments[0]
        if kind == "quotient":
            weight, divisor = unscaled(first)[0], definition.arguments[1]
            is_tight = weight >= 0 and weight.q == 1 and (first.kind != "sum" or len(first.children) < 2)
            is_tight &= self._operators.get(first) != "/"
            is_power = divisor.kind == "product" and len(divisor.children) == 1
            is_power |= divisor.kind == "variable" and self._operators.get(divisor) != "/"
            self._operators[definition.variable] = "/"
            return f"{_bracketed(texts[0], not is_tight)}/{_bracketed(texts[1], not is_power)}"
        if kind == "root" and index > 2:
            self._operators[definition.variable] = "^"
            return f"{_bracketed(texts[0], first.kind != 'variable' or first in self._operators)}^(1/{index})"
        name = next((name for name, meaning in _FUNCTIONS.items() if meaning == (kind, index)), None)
        return f"{name}({', '.join(texts)})" if name else f"real_root({texts[0]}, {index})"

    def formula(self, formula: Formula) -> str:
        if isinstance(formula, Relation):
            words = [self.expression(formula.left), formula.operator, self.expression(formula.right)]
        elif equation := inequation(formula):
            words = [self.expression(equation.left), "!=", self.expression(equation.right)]
        elif formula.operator == "not":
            words = ["not", f"({self.formula(formula.parts[0])})"]
        else:
            units = _bounded(
                _bracketed(self.formula(part), getattr(part, "parts", ())[1:] != ()) for part in formula.parts
            )
            words = [f" {formula.operator} ".join(units) or ("true" if formula is TRUE else "false")]
        return _bounded([" ".join(words)])[0]


class _FormulaReader(Reader):
    deepest = MAX_FORMULA_DEPTH

    def __init__(self, text: str, terms: Terms) -> None:
        super().__init__(text)
        self.terms = terms
        # The places of the opening brackets that hold a formula and not a sum.
        self.logical: set[int] = set()
        opened: list[int] = []
        for place in reversed(range(len(self.words))):
            if self.words[place] == "(":
                opened.append(place)
            elif self.words[place] in _LOGIC or (
                self.words[place] == ")" and opened and opened.pop() in self.logical
            ):
                self.logical.update(opened[-1:])

    def require(self, word: str) -> None:
        self.expect(self.words[-1] == word, repr(word))

    def formula(self, depth: int) -> Formula:
        self.bound_depth(depth)
        parts = [self.unit(depth)]
        joint = self.words[-1]
        while joint in _JOINTS and self.takes(joint):
            parts.append(self.unit(depth))
        return connect(joint, parts) if len(parts) > 1 else parts[0]

    def unit(self, depth: int) -> Formula:
        if self.words[-1] in ("true", "false"):
            return TRUE if self.words.pop() == "true" else FALSE
        if (is_negated := self.takes("not")) or len(self.words) - 1 in self.logical:
            self.require("(")
            inner = self.formula(depth + 1)
            self.require(")")
            return connect("not", [inner]) if is_negated else inner
        left = self.sum(depth)
        return compare(left, self.expect(self.words[-1] in _COMPARISONS, "a relation"), self.sum(depth))

    def term(self, is_negative: bool, depth: int) -> tuple[fmpq, Expr]:
        weight, product = super().term(False, depth)
        if self.takes("/"):
            numerator = combination([(weight, product)])
            weight, product = fmpq(1), self.terms.quotient(numerator, power_product([self.power(depth)]))
        return -weight if is_negative else weight, product

    def power(self, depth: int) -> tuple[Expr, int]:
        base = self.atom(depth)
        if self.words[-2:] != ["(", "^"]:
            return base, self.exponent()
        del self.words[-2:]
        fraction = self.expect(self.words[-1].replace(" ", "").startswith("1/"), "1/k")
        self.require(")")
        return self.terms.term("root", [base], self.index(fraction.partition("/")[2].strip())), 1

    def index(self, digits: str) -> int:
        is_index = digits.isascii() and digits.isdigit() and len(digits) <= len(str(MAX_DEGREE))
        require(is_index, f"the index of a root must be an integer of at most {MAX_DEGREE:,}")
        return int(digits)

    def atom(self, depth: int) -> Expr:
        if self.words[-1] not in _FUNCTIONS:
            require(self.words[-1] not in _LOGIC, f"expected a term but found {self.words[-1][:40]!r}")
            return super().atom(depth)
        name = self.words.pop()
        kind, index = _FUNCTIONS[name]
        self.require("(")
        arguments = [self.sum(depth + 1)]
        if name == "real_root":
            self.require(",")
            index = self.index(self.words.pop())
        while self.takes(","):
            arguments.append(self.sum(depth + 1))
        self.require(")")
        return self.terms.term(kind, arguments, index)

    def variable(self) -> Expr:
        return self.terms.variable(super().variable().name)


def read_formula(text: str, terms: Terms) -> Formula:
    """The formula, with the names that `terms` has, or now gets, for its terms."""
    reader = _FormulaReader(text, terms)
    formula = reader.formula(0)
    reader.expect(reader.words == [""], "the end")
    return formula
