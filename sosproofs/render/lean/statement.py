"""A statement in Lean's own notation, which is all that a reader of the file has to trust."""

import json
import re
from collections.abc import Mapping, Sequence
from copy import copy
from itertools import count

from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.formulas import Formula
from sosproofs.kernel.sentence import sides
from sosproofs.kernel.statement import Relation
from sosproofs.render.formulas import MAX_CHARACTERS, too_long
from sosproofs.render.lean.formulas import written
from sosproofs.render.lean.terms import Term, Terms, numeral, subterms

NAMESPACE = "SoS"
ORDERED_FIELD = "[Field {0}] [LE {0}] [LT {0}] [LawfulOrderLT {0}] [IsLinearOrder {0}] [OrderedRing {0}]"

# No keyword is one letter and an index. Any other name goes between guillemets, where nothing is a keyword.
_BARE = re.compile(r"[A-Za-zα-κμ-ω](_?[0-9₀-₉]+)*")
# Guillemets cannot hold a guillemet, and these names would hide what the proof refers to.
_UNUSABLE = re.compile(rf".*[«»].*|_|_root_|Nat|Fin|{NAMESPACE}")
_NEGATED_POWER = re.compile(r"-([(«].*|[^\s\d]\S*) \^")
_RELATIONS = {">=": "≥", "<=": "≤", "==": "=", "!=": "≠", ">": ">", "<": "<"}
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
# Text, with the precedence of its outermost operator.
_Text = tuple[str, int]
# Lean is slow to infer that many exponents are natural numbers, so a long statement says that they are.
MAX_BARE_EXPONENTS = 24


def _applied(
    pattern: str, precedence: int, needs: Sequence[int], operands: Sequence[_Text], number: str = ""
) -> _Text:
    if sum(len(text) for text, _ in operands) > MAX_CHARACTERS:
        raise too_long()
    parts = (text if has >= need else f"({text})" for (text, has), need in zip(operands, needs))
    return pattern.format(*parts, number=number), precedence


class Notation:
    """Lean's names for the variables, and for the field that they range over. A root is a variable too."""

    def __init__(
        self,
        terms: Terms,
        names: Sequence[str],
        formulas: Sequence[Formula],
        definitions: Sequence[Definition] = (),
    ) -> None:
        self.terms, self._names, self._definitions = terms, names, definitions
        self._taken = frozenset(names)
        powers: dict[Term, int] = {}
        arguments = [argument for definition in definitions for argument in definition.arguments]
        roots = list(map(terms.of, [*sides(formulas), *arguments]))
        for term in subterms(roots):
            powers[term] = (term.operator == "pow") + sum(powers[operand] for operand in term.operands)
        self._exponent = "{}" if sum(powers[side] for side in roots) <= MAX_BARE_EXPONENTS else "({} : Nat)"
        self.field = self.fresh("R")
        self.remarks: list[str] = []
        variables = {}
        for number, name in enumerate(names, 1):
            if _UNUSABLE.fullmatch(name) or not name.isprintable():
                variables[name] = self.fresh(f"v{number}")
                self.remarks.append(f"-- {variables[name]} stands for the variable {json.dumps(name)}.")
            else:
                variables[name] = name if _BARE.fullmatch(name) else f"«{name}»"
        for number, root in enumerate((term for term in definitions if term.kind == "root"), 1):
            variables[root.name] = self.fresh(f"r{number}")
        self._spell(variables)

    def fresh(self, stem: str) -> str:
        return next(name for primes in count() if (name := stem + "'" * primes) not in self._taken)

    def _spell(self, variables: Mapping[str, str]) -> None:
        self._values = {self.terms.variable(name): (text, _ATOM) for name, text in variables.items()}
        for quotient in (term for term in self._definitions if term.kind == "quotient"):
            top, bottom = (self._written(self.terms.of(argument)) for argument in quotient.arguments)
            if not any(argument.degree for argument in quotient.arguments):
                top = f"({top[0]} : {self.field})", _ATOM
            self._values[self.terms.of(quotient.variable)] = _applied("{} / {}", 70, (70, 71), [top, bottom])

    def at(self, values: Mapping[str, str]) -> "Notation":
        """The same notation, with these texts for the variables."""
        other = copy(self)
        other._spell(values)
        return other

    def value(self, name: str) -> str:
        return self.polynomial(self.terms.variable(name))

    def polynomial(self, root: Term) -> str:
        return self._written(root)[0]

    def summand(self, root: Term) -> str:
        """The term, in brackets if it is a sum itself."""
        return _applied("{}", 65, (66,), [self._written(root)])[0]

    def _written(self, root: Term) -> _Text:
        texts: dict[Term, _Text] = {}
        for term in subterms([root]):
            operands = [texts[operand] for operand in term.operands]
            if term.operator == "group":
                (texts[term],) = operands
            elif term.operator in _NOTATION:
                number = (self._exponent if term.operator == "pow" else "{}").format(numeral(term.number))
                texts[term] = _applied(*_NOTATION[term.operator], operands, number)
            elif term.operator == "var":
                # A variable that only the proof has is 0 at the theorem's point.
                texts[term] = self._values.get(term, (f"(0 : {self.field})", _ATOM))
            else:
                texts[term] = numeral(term.number), _ATOM
        return texts[root]

    def formula(self, formula: Formula) -> str:
        return written(formula, self._relation)

    def _relation(self, relation: Relation, operator: str) -> str:
        left, right = (self.polynomial(self.terms.of(side)) for side in (relation.left, relation.right))
        # Lean would read numbers alone as natural numbers, and the negative of a power as an integer.
        is_constant = not (relation.left.degree or relation.right.degree)
        if is_constant or _NEGATED_POWER.search(f"{left} {right}"):
            left = f"({left} : {self.field})"
        return f"{left} {_RELATIONS[operator]} {right}"

    def field_binders(self) -> str:
        return f"{{{self.field} : Type u}} {ORDERED_FIELD.format(self.field)}"

    def variable_binders(self, terms: Sequence[Definition] = ()) -> str:
        """The free variables, and the roots among the terms."""
        names = [*self._names, *(term.name for term in terms if term.kind == "root")]
        return f"({' '.join(map(self.value, names))} : {self.field})" if names else ""
