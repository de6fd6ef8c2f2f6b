"""A statement in Lean's own notation, which is all that a reader of the file has to trust."""

import json
import re
from collections.abc import Collection
from itertools import count

from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import MAX_CHARACTERS, too_long
from sosproofs.render.lean.terms import Term, Terms, numeral, subterms
from sosproofs.results.base import Answer

NAMESPACE = "SoS"
ORDERED_FIELD = "[Field {0}] [LE {0}] [LT {0}] [LawfulOrderLT {0}] [IsLinearOrder {0}] [OrderedRing {0}]"

# No keyword is one letter and an index. Any other name goes between guillemets, where nothing is a keyword.
_BARE = re.compile(r"[A-Za-zα-κμ-ω](_?[0-9₀-₉]+)*")
# Guillemets cannot hold a guillemet, and these names would hide what the proof refers to.
_UNUSABLE = re.compile(rf".*[«»].*|_|_root_|Nat|{NAMESPACE}")
_RELATIONS = {">=": "≥", "<=": "≤", "==": "=", ">": ">", "<": "<"}
# Each operator's pattern, its precedence, and the precedence that its operands need.
_NOTATION = {
    "add": ("{} + {}", 65, (65, 66)),
    "sub": ("{} - {}", 65, (65, 66)),
    "mul": ("{} * {}", 70, (70, 71)),
    "div": ("{} / {number}", 70, (70,)),
    "neg": ("-{}", 74, (75,)),
    "pow": ("{} ^ {number}", 75, (76,)),
}
_ATOM = 1024
# Lean is slow to infer that many exponents are natural numbers, so a long statement says that they are.
MAX_BARE_EXPONENTS = 24


def fresh(stem: str, taken: Collection[str]) -> str:
    return next(name for primes in count() if (name := stem + "'" * primes) not in taken)


class Notation:
    """Lean's names for the variables, and for the field that they range over."""

    def __init__(self, terms: Terms, result: Answer) -> None:
        self.terms, names = terms, result.names
        relations = (result.statement.claim, *result.statement.given)
        powers: dict[Term, int] = {}
        sides = [terms.of(side) for relation in relations for side in (relation.left, relation.right)]
        for term in subterms(sides):
            powers[term] = (term.operator == "pow") + sum(powers[operand] for operand in term.operands)
        self._exponent = "{}" if sum(powers[side] for side in sides) <= MAX_BARE_EXPONENTS else "({} : Nat)"
        self.field = fresh("R", names)
        self.variables: list[str] = []
        self.remarks: list[str] = []
        for number, name in enumerate(names, 1):
            if _UNUSABLE.fullmatch(name) or not name.isprintable():
                self.variables.append(fresh(f"v{number}", names))
                self.remarks.append(f"-- {self.variables[-1]} stands for the variable {json.dumps(name)}.")
            else:
                self.variables.append(name if _BARE.fullmatch(name) else f"«{name}»")

    def polynomial(self, root: Term) -> str:
        written: dict[Term, tuple[str, int]] = {}
        for term in subterms([root]):
            operands = [written[operand] for operand in term.operands]
            if sum(len(text) for text, _ in operands) > MAX_CHARACTERS:
                raise too_long()
            if term.operator == "group":
                (written[term],) = operands
            elif term.operator in _NOTATION:
                pattern, precedence, needs = _NOTATION[term.operator]
                parts = (text if has >= need else f"({text})" for (text, has), need in zip(operands, needs))
                number = (self._exponent if term.operator == "pow" else "{}").format(numeral(term.number))
                written[term] = pattern.format(*parts, number=number), precedence
            else:
                written[term] = (
                    self.variables[term.number] if term.operator == "var" else numeral(term.number),
                    _ATOM,
                )
        return written[root][0]

    def relation(self, relation: Relation) -> str:
        left, right = (self.polynomial(self.terms.of(side)) for side in (relation.left, relation.right))
        # Without a variable to go by, Lean would read the numbers as natural numbers.
        left = left if relation.left.degree or relation.right.degree else f"({left} : {self.field})"
        return f"{left} {_RELATIONS[relation.operator]} {right}"

    def field_binders(self) -> str:
        return f"{{{self.field} : Type u}} {ORDERED_FIELD.format(self.field)}"

    def variable_binders(self) -> str:
        return f"({' '.join(self.variables)} : {self.field})" if self.variables else ""
