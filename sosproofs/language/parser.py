"""Polynomials and relations from text as people type it. Nothing is evaluated as Python."""

import re
from typing import NoReturn

from flint import fmpq

from sosproofs.kernel.budget import metered
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import (
    MAX_DEGREE,
    MAX_DEPTH,
    ONE,
    ZERO,
    Expr,
    bounded,
    combination,
    constant,
    power_product,
    unscaled,
    variable,
)
from sosproofs.kernel.statement import OPERATORS, Relation
from sosproofs.language.tokens import EXCERPT_RADIUS, NAME, ParseError, Tokens, name_of, value_of

__all__ = ["NAME", "ParseError", "parse_polynomial", "parse_relations"]

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_FUNCTION = re.compile(
    r"(a|arc)?(sin|cos|tan|cot)h?|sec|csc|exp|(log|ln|lg)_?[0-9]*|sqrt|cbrt|abs|min|max|sgn|sign", re.I
)
_PROSE = re.compile(
    r"and|or|not|if|iff|then|for|forall|all|in|is|are|where|when|with|given|mod|real|integer"
    r"|(non)?(positive|negative|zero)",
    re.I,
)
_SEPARATELY = "give each hypothesis separately"
_HINTS = {
    ",": f"write decimals with a point and no thousands separator, and {_SEPARATELY}",
    "!=": "a relation is one of >=, <=, >, < and ==",
    "=>": "write >= for 'at least', and pass hypotheses as given",
    "=<": "write <= for 'at most'",
    "|": "an absolute value is not a polynomial",
    "√": "a root is not a polynomial; name it r, given r >= 0 and r^2 == ...",
    "number": "write * between two factors, and ^ before an exponent",
    **dict.fromkeys("&;∧", _SEPARATELY),
    **dict.fromkeys("\\$", "LaTeX commands are not read"),
}


class _Parser(Tokens):
    """Recursive descent over this grammar:

    sum = term (± term)*      term = factor ((* or /)? factor)*      factor = ±* (atom or (sum)) (^ factor)?
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.atoms: dict[str, Expr | fmpq] = {}
        self.index = 0
        self.depth = 0

    def unexpected(self, wanted: str) -> NoReturn:
        kind, word = self.kinds[self.index], self.words[self.index]
        found = "the end of the text" if kind == "end" else repr(word[:EXCERPT_RADIUS])
        hint = "write a name in this script between backticks" if word.isalpha() else _HINTS.get(kind)
        self.fail(f"expected {wanted} but found {found}{f': {hint}' if hint else ''}", self.index)

    def not_polynomial(self, first: int, reason: str) -> NoReturn:
        term = self.text[self.start(first) : self.start(self.index)].strip()[: 2 * EXCERPT_RADIUS]
        self.fail(f"{term!r} is not a polynomial term: {reason}", first)

    def sum(self) -> Expr:
        terms = [self.term()]
        while self.kinds[self.index] in ("+", "-"):
            terms.append(self.term())
        return combination(terms)

    def term(self) -> tuple[fmpq, Expr]:
        first = self.index + (self.kinds[self.index] in ("+", "-"))
        coefficient, factors, divides = fmpq(1), [], False
        while True:
            while (kind := self.kinds[self.index]) in ("+", "-"):
                coefficient = -coefficient if kind == "-" else coefficient
                self.index += 1
            latest = self.index
            base, exponent = self.power()
            if isinstance(base, Expr):
                if divides:
                    self.not_polynomial(first, "it divides by a variable; clear the denominators")
                factors.append((base, exponent))
            elif divides and not base:
                self.not_polynomial(first, "it divides by zero")
            else:
                coefficient = bounded(coefficient / base if divides else coefficient * base)
            kind = self.kinds[self.index]
            if kind in ("*", "/"):
                self.index += 1
                divides = kind == "/"
            elif kind != "name" and kind not in _CLOSERS:
                return coefficient, power_product(factors)
            else:
                self.admit_juxtaposition(latest, divides)

    def admit_juxtaposition(self, latest: int, divides: bool) -> None:
        """`2x` and `x(1 - x)` are products. `sin x`, `f(x)`, `x(1)` and `x if y` are not meant as one."""
        index, before = self.index, self.words[latest]
        word, kind, gap = self.words[index], self.kinds[index], self.gaps[index]
        for place in (index, latest) if gap else ():
            if _PROSE.fullmatch(self.words[place]):
                self.fail(f"the word {self.words[place]!r} is not part of a formula: {_SEPARATELY}", place)
        if "\n" in gap or "\r" in gap:
            self.fail(f"a new line starts without an operator: {_SEPARATELY}", index)
        if divides:
            self.fail("a product after / is ambiguous: write (1/2)*x or 1/(2*x)", index)
        if not gap and word.startswith("_"):
            self.fail("write a number without underscores, and a subscript directly after its name", index)
        is_call = bool(_FUNCTION.fullmatch(before))
        if self.kinds[latest] == "name" and latest + 1 == index and not gap:
            is_lone = self.kinds[index + 2 : index + 3] == [")"]
            is_word = before.isalpha() and len(before) > 2
            is_call |= kind in ("[", "{") or before.endswith("'") or (kind == "(" and (is_lone or is_word))
        if is_call:
            self.power()
            name = before[:EXCERPT_RADIUS]
            self.not_polynomial(latest, f"if {name} is a variable that multiplies, write * after it")

    def power(self) -> tuple[Expr | fmpq, int]:
        """A base and an exponent. A numerical base comes already raised."""
        first = self.index
        base = self.atoms.get(self.words[first])
        if base is None and self.kinds[first] in _CLOSERS:
            self.index += 1
            self.descend()
            base = self.closed(self.sum(), _CLOSERS[self.kinds[first]])
        elif base is None:
            base = self.atom()
        self.index += 1
        kind = self.kinds[self.index]
        if kind not in ("^", "superscript"):
            return base, 1
        self.index += 1
        exponent = self.exponent() if kind == "^" else value_of(self.words[self.index - 1])
        if isinstance(exponent, Expr) or exponent.q != 1:
            self.not_polynomial(first, "an exponent must be a whole number")
        if exponent < 0 and (isinstance(base, Expr) or not base):
            self.not_polynomial(first, "its exponent is negative")
        if isinstance(base, fmpq):
            return unscaled(constant(base if exponent >= 0 else 1 / base) ** abs(int(exponent.p)))[0], 1
        if exponent > MAX_DEGREE:
            raise TooLarge(f"an exponent passes the degree limit of {MAX_DEGREE:,}")
        return base, int(exponent.p)

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise TooLarge(f"the text is nested deeper than the limit of {MAX_DEPTH} levels")

    def exponent(self) -> Expr | fmpq:
        sign = 1
        while (kind := self.kinds[self.index]) in ("+", "-"):
            sign = -sign if kind == "-" else sign
            self.index += 1
        self.descend()
        exponent, _ = self.power()
        self.depth -= 1
        return exponent * sign

    def closed(self, inside: Expr, closer: str) -> Expr | fmpq:
        self.depth -= 1
        if self.kinds[self.index] != closer:
            self.unexpected(f"an operator or {closer!r}")
        scale, rest = unscaled(inside)
        return scale if rest is ONE else inside

    def atom(self) -> Expr | fmpq:
        kind, word = self.kinds[self.index], self.words[self.index]
        if kind not in ("name", "number"):
            self.unexpected("a number, a name or '('")
        try:
            self.atoms[word] = variable(name_of(word)) if kind == "name" else value_of(word)
        except InvalidProof as error:
            self.fail(str(error), self.index)
        return self.atoms[word]

    def links(self) -> list[Relation]:
        left, links, start = self.sum(), list[Relation](), 0
        while (operator := self.kinds[self.index]) in OPERATORS:
            if links and links[-1].left.degree:
                self.refuse_run_on(start)
            start = self.index = self.index + 1
            right = self.sum()
            links.append(Relation(left, operator, right))
            left = right
        return links or [Relation(left, ">=", ZERO)]

    def refuse_run_on(self, start: int) -> None:
        """`x >= 1 y >= 1` is two relations, not the chain `x >= 1*y >= 1`."""
        for index in range(start + 1, self.index):
            is_operand = self.kinds[index] in ("name", "(")
            if is_operand and self.gaps[index] and self.kinds[index - 1] in ("name", "number", ")"):
                self.fail(f"this may be a product or a second relation: write *, or {_SEPARATELY}", index)

    def finish(self) -> None:
        if self.kinds[self.index] != "end":
            self.unexpected("an operator")


def parse_polynomial(text: str) -> Expr:
    with metered(len(text)):
        parser = _Parser(text)
        polynomial = parser.sum()
    parser.finish()
    return polynomial


def parse_relations(text: str) -> list[Relation]:
    """The links of a chain such as `0 <= x <= 1`. A bare polynomial means `>= 0`."""
    with metered(len(text)):
        parser = _Parser(text)
        links = parser.links()
    parser.finish()
    return links
