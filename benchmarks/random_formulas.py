"""Random formulas with quotients, roots, abs, min, max and logic, each built as text and in z3.

The z3 side shares no code with sosproofs. It says where a term is defined, and where a formula is true
or false in three-valued logic.
"""

import operator
from fractions import Fraction
from typing import NamedTuple

import z3

RELATIONS = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "==": operator.eq,
    "!=": operator.ne,
}
NUMBERS = [0, 1, 1, 2, 2, 3, -1, -2, Fraction(1, 2), Fraction(-1, 3)]
KINDS = [
    "+",
    "+",
    "-",
    "-",
    "*",
    "*",
    "square",
    "/",
    "/",
    "sqrt",
    "sqrt",
    "abs",
    "min",
    "max",
    "cbrt",
    "third",
]


class Term(NamedTuple):
    text: str
    value: object
    defined: object


class Formula(NamedTuple):
    text: str
    true: object
    false: object


class Generator:
    """`roots` gathers the z3 formulas that define the roots."""

    def __init__(self, rng):
        self.rng, self.roots, self.made = rng, [], []
        self.names = ["x", "y", "z"][: rng.choice([1, 1, 2, 2, 2, 3])]

    def _root(self, radicand, index, is_real):
        root = z3.Real(f"root{len(self.roots)}")
        power = z3.Product(*[root] * index) == radicand
        self.roots.append(power if is_real else z3.If(radicand >= 0, z3.And(root >= 0, power), root == 0))
        return root

    def _unary(self, kind, a):
        if kind == "square":
            return Term(f"({a.text})^2", a.value * a.value, a.defined)
        if kind == "abs":
            return Term(f"abs({a.text})", z3.If(a.value >= 0, a.value, -a.value), a.defined)
        if kind == "cbrt":
            return Term(f"cbrt({a.text})", self._root(a.value, 3, True), a.defined)
        text, index = (f"sqrt({a.text})", 2) if kind == "sqrt" else (f"({a.text})^(1/3)", 3)
        return Term(text, self._root(a.value, index, False), z3.And(a.defined, a.value >= 0))

    def _binary(self, kind, a, b):
        defined = z3.And(a.defined, b.defined)
        if kind in ("min", "max"):
            is_first = a.value <= b.value if kind == "min" else a.value >= b.value
            return Term(f"{kind}({a.text}, {b.text})", z3.If(is_first, a.value, b.value), defined)
        value = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}[kind]
        defined = z3.And(defined, b.value != 0) if kind == "/" else defined
        return Term(f"({a.text}) {kind} ({b.text})", value(a.value, b.value), defined)

    def term(self, depth):
        """Earlier terms come again, which makes more claims true or tight."""
        rng = self.rng
        if self.made and rng.random() < 0.2:
            return rng.choice(self.made)
        if depth == 0 or rng.random() < 0.15:
            if rng.random() < 0.7:
                return Term(name := rng.choice(self.names), z3.Real(name), z3.BoolVal(True))
            return Term(number := str(rng.choice(NUMBERS)), z3.RealVal(number), z3.BoolVal(True))
        if (kind := rng.choice(KINDS)) in ("square", "sqrt", "abs", "cbrt", "third"):
            self.made.append(self._unary(kind, self.term(depth - 1)))
        else:
            self.made.append(self._binary(kind, self.term(depth - 1), self.term(depth - 1)))
        return self.made[-1]

    def formula(self, depth):
        rng = self.rng
        if depth == 0 or rng.random() < 0.4:
            a, mark, b = (
                self.term(rng.choice([1, 2, 2, 3])),
                rng.choice(list(RELATIONS)),
                self.term(rng.choice([0, 1])),
            )
            holds, defined = RELATIONS[mark](a.value, b.value), z3.And(a.defined, b.defined)
            return Formula(
                f"{a.text} {mark} {b.text}", z3.And(defined, holds), z3.And(defined, z3.Not(holds))
            )
        kind, a = rng.choice(["and", "or", "or", "->", "->", "not"]), self.formula(depth - 1)
        if kind == "not":
            return Formula(f"not ({a.text})", a.false, a.true)
        b = self.formula(depth - 1)
        text = f"({a.text}) {kind} ({b.text})"
        if kind == "and":
            return Formula(text, z3.And(a.true, b.true), z3.Or(a.false, b.false))
        true, false = (a.false, a.true) if kind == "->" else (a.true, a.false)
        return Formula(text, z3.Or(true, b.true), z3.And(false, b.false))


def random_formula(rng):
    """A claim and hypotheses as text. In z3: that the claim is not false, and that they are true."""
    generator = Generator(rng)
    given = [generator.formula(rng.choice([0, 0, 1])) for _ in range(rng.choice([0, 1, 1, 2, 2, 3]))]
    claim = generator.formula(rng.choice([0, 1, 2]))
    hypotheses = [*generator.roots, *(formula.true for formula in given)]
    return claim.text, [formula.text for formula in given], z3.Not(claim.false), hypotheses
