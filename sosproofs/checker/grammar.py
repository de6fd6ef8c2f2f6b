"""The strict grammar of statements: a printer, and a reader that gives back the very graph that was printed.

relation = sum operator sum
sum      = ["-"] term {("+" | "-") term}
term     = number | [number "*"] power {"*" power}
power    = (variable | "(" sum ")") ["^" digits]
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from flint import fmpq, fmpz

from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import (
    MAX_DEPTH,
    ONE,
    Expr,
    bound_bits,
    bounded,
    combination,
    fold,
    power_product,
    variable,
)
from sosproofs.kernel.statement import OPERATORS, Relation

MAX_CHARACTERS = 10_000_000

# Latin, Greek and Cyrillic only: other scripts have letters that are invisible or look like operators.
_LETTER = "[A-Za-zµÀ-ÖØ-öø-ſΑ-ΡΣ-Ωά-ώϑϕϖϰϱϵЀ-џḀ-ỿℎℏℓ\U0001d400-\U0001d7cb]"
_INDEX = "[0-9\u0300-\u030a₀-₉ₐ-ₜᵢ-ᵪⱼ]"
NAME = re.compile(f"(?:{_LETTER}|_)(?:{_LETTER}|{_INDEX}|_)*['′]*")
GREEK = re.compile(
    "(?i:alpha|beta|gamma|delta|(var)?(epsilon|theta|phi|rho|sigma)|zeta|eta|iota|kappa|lamb?da|mu|nu|xi"
    "|omicron|pi|tau|upsilon|chi|psi|omega)"
)
_SUBSCRIPT = f"_({_LETTER}?|[i-n]+|max|out)[0-9]*"
_ONE_SYMBOL = re.compile(f"({_LETTER}|{GREEK.pattern}){_INDEX}*(_[0-9]+)*({_SUBSCRIPT})?['′]*")
_CONSTANT_OR_SUM = re.compile(r"pi|Pi|PI|π|oo|[ΣΠ][^\W\d_].*")
TWINS = str.maketrans("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧοАВЕКМНОРСТХаеорсухіјѕ′", "ABEZHIKMNOPTYXoABEKMHOPCTXaeopcyxijs'")

_NUMBER = re.compile("[0-9]+(?: */ *0*[1-9][0-9]*)?")
_WORD = re.compile(f"->|[-+*^()]|{_NUMBER.pattern}|{NAME.pattern}|`[^`]+`|[<>=!]=|[^ ]")
# In the words of a part, the place of its child.
CHILD = "_"


class NotStrict(InvalidProof):
    """The text is outside this grammar."""


def require_distinguishable(names: Iterable[str]) -> None:
    """Raise if two names differ only in script or typeface, as Latin and Cyrillic x do."""
    seen: dict[str, str] = {}
    for name in sorted(names):
        twin = seen.setdefault(unicodedata.normalize("NFKC", name).translate(TWINS), name)
        if twin != name:
            raise InvalidProof(f"the variables {twin[:40]!a} and {name[:40]!a} look alike: rename one")


def bound_length(length: int) -> None:
    if length > MAX_CHARACTERS:
        raise TooLarge(f"the text of a formula passes the limit of {MAX_CHARACTERS:,} characters")


@lru_cache(maxsize=4096)
def spelled(name: str) -> str:
    """The name as it is printed: in backticks, unless it is one letter with perhaps an index."""
    is_clear = _ONE_SYMBOL.fullmatch(name) and NAME.fullmatch(name)
    is_taken = _CONSTANT_OR_SUM.fullmatch(unicodedata.normalize("NFKC", name))
    return name if is_clear and not is_taken else f"`{name}`"


def part_words(node: Expr, index: int, is_bracketed: bool) -> list[str]:
    """The words of one term or factor, from the sign that joins it to the others."""
    number = node.numbers[index]
    child = ["(", CHILD, ")"] if is_bracketed else [CHILD]
    if node.kind == "product":
        return ["*", *child] if number == 1 else ["*", *child, f"^{number}"]
    sign, size = " - " if number < 0 else " + ", str(abs(number))
    if node.children[index] is ONE:
        return [sign, size]
    return [sign, *child] if size == "1" else [sign, size, "*", *child]


def _text(node: Expr, parts: list[str]) -> str:
    if not parts:
        return spelled(node.name) if node.kind == "variable" else "1" if node is ONE else "0"
    bound_length(sum(map(len, parts)))
    sign, *words = (
        text if word == CHILD else word
        for index, (child, text) in enumerate(zip(node.children, parts))
        for word in part_words(node, index, child.kind == "sum")
    )
    return "-" * (sign == " - ") + "".join(words)


def polynomial_text(polynomial: Expr) -> str:
    (text,) = fold([polynomial], _text)
    bound_length(len(text))
    return text


def relation_text(relation: Relation) -> str:
    text = f" {relation.operator} ".join(fold([relation.left, relation.right], _text))
    bound_length(len(text))
    return text


class Reader:
    """One method for each rule of the grammar. `words` holds what is unread, last word first."""

    deepest = MAX_DEPTH

    def __init__(self, text: str) -> None:
        bound_length(len(text))
        self.words = ["", *reversed(_WORD.findall(text))]
        self.variables: dict[str, Expr] = {}

    def takes(self, word: str) -> bool:
        if self.words[-1] != word:
            return False
        self.words.pop()
        return True

    def expect(self, is_met: object, wanted: str) -> str:
        if not is_met:
            raise NotStrict(f"expected {wanted} but found {self.words[-1][:40]!r}")
        return self.words.pop()

    def bound_depth(self, depth: int) -> None:
        if depth > self.deepest:
            raise TooLarge(f"the text is nested deeper than the limit of {self.deepest} levels")

    def relation(self) -> Relation:
        left = self.sum(0)
        operator = self.expect(self.words[-1] in OPERATORS, "a relation")
        return Relation(left, operator, self.sum(0))

    def sum(self, depth: int) -> Expr:
        self.bound_depth(depth)
        terms = [self.term(self.takes("-"), depth)]
        while self.words[-1] in ("+", "-"):
            terms.append(self.term(self.words.pop() == "-", depth))
        return combination(terms)

    def term(self, is_negative: bool, depth: int) -> tuple[fmpq, Expr]:
        weight, powers = fmpq(1), []
        if _NUMBER.fullmatch(self.words[-1]):
            weight = self.number()
        else:
            powers.append(self.power(depth))
        while self.takes("*"):
            powers.append(self.power(depth))
        return -weight if is_negative else weight, power_product(powers)

    def number(self) -> fmpq:
        word = self.words.pop().replace(" ", "")
        bound_bits(3 * max(map(len, word.split("/"))))
        return bounded(fmpq(word))

    def power(self, depth: int) -> tuple[Expr, int]:
        return self.atom(depth), self.exponent()

    def atom(self, depth: int) -> Expr:
        if not self.takes("("):
            return self.variable()
        inner = self.sum(depth + 1)
        self.expect(self.words[-1] == ")", "')'")
        return inner

    def exponent(self) -> int:
        if not self.takes("^"):
            return 1
        digits = self.expect(self.words[-1].isascii() and self.words[-1].isdigit(), "an exponent")
        bound_bits(3 * len(digits))
        return int(fmpz(digits))

    def variable(self) -> Expr:
        word = self.words[-1]
        if word not in self.variables:
            name = word if NAME.fullmatch(word) else word[1:-1] if word.startswith("`") else ""
            try:
                self.variables[word] = variable(name)
            except InvalidProof:
                self.expect(False, "a variable or '('")
        return self.variables[self.words.pop()]


def read_relation(text: str) -> Relation:
    reader = Reader(text)
    relation = reader.relation()
    reader.expect(reader.words == [""], "the end")
    return relation
