"""Sums, products, powers and chains of relations as people type them."""

import re
import unicodedata
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple, NoReturn

from flint import fmpq

from sosproofs.kernel.budget import spend
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import (
    MAX_DEGREE,
    MAX_DEPTH,
    ONE,
    Expr,
    bounded,
    combination,
    constant,
    power_product,
    unscaled,
    variable,
)
from sosproofs.syntax import advice
from sosproofs.syntax.tokens import (
    CLOSERS,
    EXCERPT_RADIUS,
    OPERAND_ENDS,
    OPERAND_STARTS,
    RELATIONS,
    ParseError,
    Tokens,
    name_of,
    value_of,
)

_FUNCTION = re.compile(
    r"(a|ar|arc)?(sin|cos|tan|cot|sec|csc)h?|tg|ctg|sinc|exp|(log|ln|lg)(_?[0-9]*|_\w|_\{.*)|sqrt|cbrt|root|abs|sgn|sign"
    r"|(arg)?(min|max)|(min|max|sup|inf|lim)_([ijkntx]|\{.*)|sup|lim|floor|ceil|erf|det|tr|norm|gcd|lcm|relu",
    re.I,
)
_SUMMATION = re.compile(
    r"([ΣΠ]|(?i:sum|prod|product|mean|avg|int|integral))(_.*|[ᵢⱼₖₙ]+)?|(?i:(\w+_|sum|prod)?\{?(cyc|cyclic|sym)\}?)"
)
# These raise none of the doubts that other exponents do, and skipping those halves the time for a power.
_PLAIN_EXPONENTS = {str(exponent): exponent for exponent in range(2, 100)}
_UNIT = fmpq(1)
# How often a watcher of the time hears that reading goes on.
WORDS_PER_REPORT = 200


def is_keyword(word: str) -> bool:
    """Whether the word may be prose, a function or a sum sign."""
    return any(pattern.fullmatch(word) for pattern in (advice.PROSE, _FUNCTION, _SUMMATION))


class Link(NamedTuple):
    left: Expr
    operator: str
    right: Expr


class PolynomialParser(Tokens):
    """Recursive descent over this grammar:

    sum = term (± term)*      term = factor ((* or /)? factor)*      factor = ±* (atom or (sum)) (^ factor)?
    """

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.atoms: dict[str, Expr | fmpq] = {}
        self.index = 0
        self.depth = 0
        self.next_report = 0

    def unexpected(self, wanted: str) -> NoReturn:
        is_end = self.kinds[self.index] == "end"
        found = "the end of the text" if is_end else repr(self.words[self.index][:EXCERPT_RADIUS])
        hint = advice.on_word(self, self.index)
        self.fail(f"expected {wanted} but found {found}{f': {hint}' if hint else ''}", self.index)

    def refuse_term(self, first: int, complaint: str) -> NoReturn:
        term = self.source[self.start(first) : self.start(self.index)].strip()[: 2 * EXCERPT_RADIUS]
        self.fail(f"{term!r} {complaint}", first)

    def not_polynomial(self, first: int) -> NoReturn:
        self.refuse_term(first, advice.NOT_POLYNOMIAL)

    def quotient(self, first: int, numerator: Expr, denominator: Expr) -> Expr:
        self.not_polynomial(first)

    def root(self, first: int, radicand: Expr, index: int) -> Expr:
        self.not_polynomial(first)

    def sum(self) -> Expr:
        terms = [self.term()]
        while self.kinds[self.index] in ("+", "-"):
            terms.append(self.term())
        return combination(terms)

    def term(self) -> tuple[fmpq, Expr]:
        first = self.index + (self.kinds[self.index] in ("+", "-"))
        factors: list[tuple[Expr, int]] = []
        coefficient, divides = _UNIT, False
        while True:
            if self.index >= self.next_report:
                self.next_report += WORDS_PER_REPORT
                spend(0)
            while (kind := self.kinds[self.index]) in ("+", "-"):
                coefficient = -coefficient if kind == "-" else coefficient
                self.index += 1
            latest = self.index
            base, exponent = self.power()
            if isinstance(base, Expr):
                if divides:
                    numerator = combination([(abs(coefficient), power_product(factors))])
                    base, exponent = self.quotient(first, numerator, base**exponent), 1
                    coefficient, factors = fmpq(-1 if coefficient < 0 else 1), []
                factors.append((base, exponent))
            elif divides and not base:
                self.refuse_term(first, "divides by zero")
            else:
                coefficient = bounded(coefficient / base if divides else coefficient * base)
            kind = self.kinds[self.index]
            if kind in ("*", "/"):
                self.index += 1
                divides = kind == "/"
            elif kind == "number" or kind not in OPERAND_STARTS:
                if self.words[latest].endswith("_"):
                    self.refuse_signed_subscript(latest)
                return coefficient, power_product(factors)
            else:
                self.admit_juxtaposition(latest, divides)

    def refuse_signed_subscript(self, place: int) -> None:
        """`a_-1` and `x_+` are not a variable `a_` and a sign."""
        if len(self.words[place]) == 2 and self.kinds[place + 1] in ("+", "-") and not self.gaps[place + 1]:
            self.fail("a subscript with a sign is not read: write the whole name between backticks", place)

    def admit_juxtaposition(self, latest: int, divides: bool) -> None:
        """`2x` and `x(1 - x)` are products. `sin x`, `f(x)`, `x(1)` and `x if y` are not meant as one."""
        index, before = self.index, self.words[latest]
        word, kind, gap = self.words[index], self.kinds[index], self.gaps[index]
        for place in (index, latest) if gap else ():
            if advice.PROSE.fullmatch(self.words[place]):
                hint = advice.on_word(self, place) or "write a relation, such as x > 0"
                self.fail(f"the word {self.words[place]!r} is not part of a formula: {hint}", place)
        if self.starts_line(index):
            self.fail(
                f"a new line starts without an operator: write * for a product; {advice.on_separating(self)}",
                index,
            )
        if _SUMMATION.fullmatch(unicodedata.normalize("NFKC", before[0]) + before[1:]):
            name = before[:EXCERPT_RADIUS]
            self.fail(
                f"{name}: {advice.SUMS}. If {name} is a variable that multiplies, write * after it", latest
            )
        is_cyrillic_exponent = self.kinds[latest] == "number" and not gap and re.fullmatch("[еЕ][0-9]*", word)
        if is_cyrillic_exponent or (before == "1" and word in ("e", "E")):
            self.fail("this is not a number: write one as 1e-3, with a Latin e and no space or ^", latest)
        if divides:
            self.fail("a product after / is ambiguous: write (a/b)*c or a/(b*c)", index)
        if not gap and word.startswith("_"):
            self.fail("write a number without underscores, and a subscript directly after its name", index)
        if before.endswith("_") and (not gap or len(before) == 2) and kind != "{":
            self.fail(
                f"{before[:EXCERPT_RADIUS]} is followed by what may be its subscript: write the whole name "
                "between backticks, as in `a_(n+1)`, or * for a product",
                latest,
            )
        if _FUNCTION.fullmatch(before) or self.has_argument(latest):
            # The argument is read only to be quoted, and may be no polynomial.
            with suppress(ParseError):
                self.power()
            name = before[:EXCERPT_RADIUS]
            product = f"if {name} is a variable that multiplies, write * after it"
            whole = "if it all is one name, write it between backticks"
            self.refuse_term(latest, f"is not read: {advice.FUNCTIONS}; {product}; {whole}")

    def has_argument(self, latest: int) -> bool:
        """Whether the bracket that follows a name is set as a function's argument would be."""
        index, name, kind = self.index, self.words[latest], self.kinds[self.index]
        if self.kinds[latest] != "name" or latest + 1 != index or self.gaps[index]:
            return False
        is_lone = self.kinds[index + 2 : index + 3] == [")"]
        is_word = name.isalpha() and len(name) > 2
        return kind in ("[", "{") or name.endswith("'") or (kind == "(" and (is_lone or is_word))

    def power(self) -> tuple[Expr | fmpq, int]:
        """A base and an exponent. A numerical base comes already raised."""
        first = self.index
        base = self.atoms.get(self.words[first])
        if self.kinds[first] in ("(", "[", "{"):
            closer = self.opened()
            inside = self.sum()
            self.close(closer)
            scale, rest = unscaled(inside)
            base = scale if rest is ONE else inside
        elif base is None or self.kinds[first] == "prefix":
            base = self.atom()
        else:
            self.index += 1
        kind = self.kinds[self.index]
        if kind not in ("^", "superscript"):
            return base, 1
        self.index += 1
        plain = _PLAIN_EXPONENTS.get(self.words[self.index]) if kind == "^" else None
        if plain and isinstance(base, Expr) and self.kinds[self.index + 1] not in ("^", "superscript"):
            self.index += 1
            return base, plain
        exponent = self.exponent() if kind == "^" else value_of(self.words[self.index - 1])
        if isinstance(exponent, Expr):
            self.refuse_term(first, "is not read: an exponent must be a rational number")
        if exponent < 0 and isinstance(base, fmpq) and not base:
            self.refuse_term(first, "divides by zero")
        if isinstance(base, fmpq) and exponent.q == 1:
            return unscaled(constant(base if exponent >= 0 else 1 / base) ** abs(int(exponent.p)))[0], 1
        if max(abs(exponent.p), exponent.q) > MAX_DEGREE:
            raise TooLarge(
                f"an exponent's numerator or denominator passes the degree limit of {MAX_DEGREE:,}"
            )
        base = constant(base) if isinstance(base, fmpq) else base
        if exponent.q != 1:
            base = self.root(first, base, int(exponent.q))
        if exponent < 0:
            return self.quotient(first, ONE, base ** -int(exponent.p)), 1
        return base, int(exponent.p)

    def opened(self) -> str:
        """Enter a bracket, and return the kind of word that closes it."""
        self.descend()
        self.index += 1
        return CLOSERS[self.kinds[self.index - 1]]

    def close(self, closer: str) -> None:
        if self.kinds[self.index] != closer:
            self.unexpected(f"an operator or {closer[-1]!r}")
        self.depth -= 1
        self.index += 1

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

    def atom(self) -> Expr | fmpq:
        kind, word = self.kinds[self.index], self.words[self.index]
        if kind not in ("name", "number"):
            self.unexpected("a number, a name or '('")
        try:
            self.atoms[word] = variable(name_of(word)) if kind == "name" else value_of(word)
        except InvalidProof as error:
            self.fail(str(error), self.index)
        self.index += 1
        return self.atoms[word]

    def links(self, left: Expr) -> list[Link]:
        """The relations of the chain that starts with `left`, which has been read."""
        links, start = list[Link](), 0
        while (operator := self.kinds[self.index]) in RELATIONS:
            if links:
                self.refuse_run_on(start, links[-1], operator)
            start = self.index = self.index + 1
            right = self.sum()
            links.append(Link(left, operator, right))
            left = right
        return links

    def refuse_run_on(self, start: int, link: Link, operator: str) -> None:
        """The middle of a chain may be the end of one relation and the start of the next.

        `x >= 1 y >= 1` is not `x >= 1*y >= 1`, and `x <= 1 -1 <= y` is not `x <= 0 <= y`.
        """
        turns = {link.operator[0], operator[0]} == {"<", ">"}
        depth = 0
        for index in range(start + 1, self.index):
            kind, before = self.kinds[index], self.kinds[index - 1]
            depth += (before in CLOSERS) - (before in CLOSERS.values())
            if depth or before not in OPERAND_ENDS:
                continue
            if kind in OPERAND_STARTS and self.gaps[index] and (link.left.degree or turns):
                doubt, remedy = "a product", "write * for a product"
            elif kind in ("+", "-") and self.may_lead(index, link):
                doubt, remedy = "a term", "put brackets round the middle of a chain"
            else:
                continue
            self.fail(
                f"this may be {doubt} or a second relation: {remedy}; {advice.on_separating(self)}", index
            )

    @cached_property
    def last_name(self) -> int:
        return max((index for index, kind in enumerate(self.kinds) if kind == "name"), default=-1)

    def may_lead(self, index: int, link: Link) -> bool:
        """Whether a sign in the middle of a chain is set as the first sign of a relation would be."""
        is_minus, is_attached = self.kinds[index] == "-", not self.gaps[index + 1]
        if self.starts_line(index):
            return is_minus or is_attached or self.kinds[0] == "+"
        if not is_attached or not self.gaps[index]:
            return (
                is_minus and bool(link.left.degree) and not link.right.degree and self.last_name > self.index
            )
        # What follows the sign in `0 <= x -1 <= 1` has no variable, so it is no relation of its own.
        return self.last_name > index

    def finish(self) -> None:
        if self.kinds[self.index] != "end":
            self.unexpected("an operator")
