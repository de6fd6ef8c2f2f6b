"""Polynomials and relations from text as people type it. Nothing is evaluated as Python."""

import re
import unicodedata
from typing import NamedTuple, NoReturn

from flint import fmpq, fmpz

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import (
    MAX_DEGREE,
    MAX_DEPTH,
    MAX_NUMBER_BITS,
    ONE,
    ZERO,
    Expr,
    combination,
    constant,
    power_product,
    unscaled,
    variable,
)
from sosproofs.kernel.statement import Relation

MAX_CHARACTERS = 10_000_000
EXCERPT_RADIUS = 30

_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_NOT_IN_NAMES = "⁰¹²³⁴⁵⁶⁷⁸⁹¼-¾⅐-⅞\u02b0-\u02ff\u1d2c-\u1d61\u1d9b-\u1dbfⁱⁿ"
NAME = re.compile(rf"[^\W\d₀-₉{_NOT_IN_NAMES}][^\W{_NOT_IN_NAMES}]*")
_TOKEN = re.compile(
    r"[\s\ufeff\u200b]*(?:"
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+−]?[0-9]+)?)"
    rf"|(?P<name>{NAME.pattern}|`[^`\n]+`)"
    r"|(?P<superscript>[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+)"
    r"|(?P<mark>\*\*|[<>=!]=|=[<>]|<>|.)"
    r"|(?P<end>\Z))"
)
_SPELLINGS = {
    spelling: mark
    for mark, spellings in {
        "^": ["**"],
        "*": "·⋅×∗∙",
        "/": "÷⁄∕",
        "-": "−–",
        ">=": "≥⩾≧",
        "<=": "≤⩽≦",
        "==": "=",
        "!=": ["≠", "<>"],
    }.items()
    for spelling in spellings
}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_RELATIONS = (">=", "<=", ">", "<", "==")
_FUNCTION = re.compile(r"(a|arc)?(sin|cos|tan|cot)h?|sec|csc|exp|log|ln|sqrt|cbrt|abs|min|max|sgn|sign", re.I)
_HINTS = {
    ",": "write decimals with a point, and give each hypothesis separately",
    "!=": "a relation is one of >=, <=, >, < and ==",
    "=>": "write >= for 'at least', and pass hypotheses as given",
    "=<": "write <= for 'at most'",
    "|": "an absolute value is not a polynomial",
    "√": "a root is not a polynomial; name it r, given r >= 0 and r^2 == ...",
    "\\": "LaTeX commands are not read",
}


class ParseError(ValueError):
    """Text that is not a polynomial relation. `position` counts characters from 1."""

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message)
        self.position = position


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int


def _tokens(text: str) -> list[_Token]:
    tokens = []
    for match in _TOKEN.finditer(text):
        group = match.lastgroup or "end"
        word = match[group]
        kind = _SPELLINGS.get(word, word) if group == "mark" else group
        tokens.append(_Token(kind, word, *match.span(group)))
    return tokens


def _decimal(text: str) -> fmpq:
    mantissa, _, exponent = text.lower().replace("−", "-").partition("e")
    whole, _, fraction = mantissa.partition(".")
    shift = fmpz(exponent.lstrip("+") or "0") - len(fraction)
    if 3 * (abs(shift) + len(mantissa)) > MAX_NUMBER_BITS:
        raise TooLarge(f"a number would pass the limit of {MAX_NUMBER_BITS:,} bits")
    return fmpq(fmpz(whole + fraction)) * fmpq(10) ** int(shift)


class _Parser:
    """Recursive descent over this grammar:

    sum = term (± term)*      term = factor ((* or /)? factor)*      factor = ±* (atom or (sum)) (^ factor)?
    """

    def __init__(self, text: str) -> None:
        if len(text) > MAX_CHARACTERS:
            raise TooLarge(f"the text passes the limit of {MAX_CHARACTERS:,} characters")
        self.text = unicodedata.normalize("NFC", text)
        self.tokens = _tokens(self.text)
        self.names = {token.text for token in self.tokens if token.kind == "name"}
        self.variables: dict[str, Expr] = {}
        self.index = 0
        self.depth = 0

    def fail(self, complaint: str, token: _Token) -> NoReturn:
        before = self.text[max(0, token.start - EXCERPT_RADIUS) : token.start]
        excerpt = before + self.text[token.start : token.start + EXCERPT_RADIUS]
        shown = "".join(character if character.isprintable() else " " for character in excerpt)
        position = token.start + 1
        raise ParseError(f"{complaint} (at position {position})\n  {shown}\n  {' ' * len(before)}^", position)

    def unexpected(self, wanted: str) -> NoReturn:
        token = self.tokens[self.index]
        found = "the end of the text" if token.kind == "end" else repr(token.text[:EXCERPT_RADIUS])
        hint = f": {_HINTS[token.kind]}" if token.kind in _HINTS else ""
        self.fail(f"expected {wanted} but found {found}{hint}", token)

    def not_polynomial(self, first: _Token, reason: str) -> NoReturn:
        term = self.text[first.start : self.tokens[self.index - 1].end][: 2 * EXCERPT_RADIUS]
        self.fail(f"{term!r} is not a polynomial term: {reason}", first)

    def accept(self, *kinds: str) -> str:
        kind = self.tokens[self.index].kind
        if kind not in kinds:
            return ""
        self.index += 1
        return kind

    def sum(self) -> Expr:
        terms = [self.term()]
        while self.tokens[self.index].kind in ("+", "-"):
            terms.append(self.term())
        return combination(terms)

    def term(self) -> tuple[fmpq, Expr]:
        first = self.tokens[self.index + (self.tokens[self.index].kind in ("+", "-"))]
        coefficient, factors, operator = fmpq(1), [], "*"
        while True:
            sign, base, exponent = self.factor()
            if isinstance(base, fmpq):
                if operator == "/" and not base:
                    self.not_polynomial(first, "it divides by zero")
                coefficient *= sign / base if operator == "/" else sign * base
                if coefficient.height_bits() > MAX_NUMBER_BITS:
                    raise TooLarge(f"a number would pass the limit of {MAX_NUMBER_BITS:,} bits")
            elif operator == "/":
                self.not_polynomial(first, "it divides by a variable; clear the denominators")
            else:
                coefficient *= sign
                factors.append((base, exponent))
            following = self.tokens[self.index]
            if following.kind in ("*", "/"):
                self.index += 1
                operator = following.kind
            elif following.kind != "name" and following.kind not in _CLOSERS:
                return coefficient, power_product(factors)
            elif operator == "/":
                self.fail("a product after / is ambiguous: write (1/2)*x or 1/(2*x)", following)
            else:
                self.refuse_call()

    def refuse_call(self) -> None:
        """`x(1 - x)` is a product, but `sin(x)`, `sin x` and `f(x)` are not meant as one."""
        name, following = self.tokens[self.index - 1 : self.index + 1]
        if name.kind != "name":
            return
        if following.text == "(" and following.start == name.end:
            inside = [token.kind for token in self.tokens[self.index + 1 : self.index + 3]]
            is_call = inside == ["name", ")"] or (name.text.isalpha() and len(name.text) > 2)
        else:
            is_call = following.kind == "[" and following.start == name.end
        if is_call or _FUNCTION.fullmatch(name.text) or name.text in ("and", "or"):
            self.factor()
            self.not_polynomial(name, f"if {name.text} is a variable that multiplies, write {name.text}*...")

    def factor(self) -> tuple[int, Expr | fmpq, int]:
        """A sign, a base and an exponent. A numerical base comes already raised."""
        sign = 1
        while (first := self.tokens[self.index]).kind in ("+", "-"):
            sign = -sign if first.kind == "-" else sign
            self.index += 1
        self.depth += 1
        if self.depth > MAX_DEPTH + 1:
            raise TooLarge(f"the text is nested deeper than the limit of {MAX_DEPTH} levels")
        base: Expr | fmpq
        if self.accept(*_CLOSERS):
            base = self.sum()
            if not self.accept(_CLOSERS[first.kind]):
                self.unexpected(f"an operator or {_CLOSERS[first.kind]!r}")
            scale, rest = unscaled(base)
            base = scale if rest is ONE else base
        else:
            base = self.atom()
        exponent: Expr | fmpq = fmpq(1)
        if self.accept("^"):
            exponent_sign, exponent, _ = self.factor()
            exponent = exponent * exponent_sign
        elif self.accept("superscript"):
            exponent = fmpq(self.tokens[self.index - 1].text.translate(_SUPERSCRIPTS).lstrip("+"))
        self.depth -= 1
        if isinstance(exponent, Expr) or exponent.q != 1:
            self.not_polynomial(first, "an exponent must be a whole number")
        return sign, *self.raised(first, base, int(exponent.p))

    def raised(self, first: _Token, base: Expr | fmpq, exponent: int) -> tuple[Expr | fmpq, int]:
        if exponent < 0 and (isinstance(base, Expr) or not base):
            self.not_polynomial(first, "its exponent is negative")
        if isinstance(base, Expr):
            if exponent > MAX_DEGREE:
                raise TooLarge(f"an exponent passes the degree limit of {MAX_DEGREE:,}")
            return base, exponent
        if exponent != 1:
            base = unscaled(constant(base if exponent >= 0 else 1 / base) ** abs(exponent))[0]
        return base, 1

    def atom(self) -> Expr | fmpq:
        token = self.tokens[self.index]
        if self.accept("name"):
            if token.text not in self.variables:
                self.variables[token.text] = variable(token.text.strip("`"))
            return self.variables[token.text]
        if not self.accept("number"):
            self.unexpected("a number, a name or '('")
        if token.text.isdigit():
            return fmpq(token.text)
        if (letter := re.search("([eE])[-+−]", token.text)) and letter[1] in self.names:
            self.fail(f"{token.text!r} is ambiguous where {letter[1]} is a variable: use * or 10^", token)
        return _decimal(token.text)

    def finish(self, wanted: str) -> None:
        if not self.accept("end"):
            self.unexpected(wanted)


def parse_polynomial(text: str) -> Expr:
    parser = _Parser(text)
    polynomial = parser.sum()
    parser.finish("an operator")
    return polynomial


def parse_relations(text: str) -> list[Relation]:
    """The links of a chain such as `0 <= x <= 1`. A bare polynomial means `>= 0`."""
    parser = _Parser(text)
    left, links = parser.sum(), []
    while operator := parser.accept(*_RELATIONS):
        right = parser.sum()
        links.append(Relation(left, operator, right))
        left = right
    parser.finish("an operator")
    return links or [Relation(left, ">=", ZERO)]
