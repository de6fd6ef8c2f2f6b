"""Quotients, roots, abs, min, max and cyclic sums as people type them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn, TypeVar

from flint import fmpq

from sosproofs.kernel.definitions import DEFINED_NAME, Terms
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, Expr, combination, constant, power_product, total, unscaled
from sosproofs.syntax import latex
from sosproofs.syntax.ambiguity.names import apparent_factors, doubt, product_doubt
from sosproofs.syntax.cycles import is_cyclic, rotations
from sosproofs.syntax.polynomials import PolynomialParser, is_keyword
from sosproofs.syntax.tokens import CLOSERS, OPERAND_ENDS, OPERAND_STARTS, RELATIONS, name_of

T = TypeVar("T")

CONNECTIVES = ("and", "or", "not", "->")
# Each function, and how to write it.
_FUNCTIONS = {
    "sqrt": "sqrt(x)",
    "cbrt": "cbrt(x)",
    "real_root": "real_root(x, 5)",
    "abs": "abs(x)",
    "min": "min(x, y)",
    "max": "max(x, y)",
    "cyc": "cyc(f, a, b, c)",
}
_RADICALS = {"√": 2, "∛": 3, "∜": 4}
_CYCLIC_SIGNS = (latex.CYCLIC_SUM, latex.CYCLIC_PRODUCT)
_SIDE_ENDS = (*RELATIONS, "∈", *CONNECTIVES, ",", "end")
_UNCLEAR_END = "it is not clear where this sign ends: write cyc(f + g) or cyc(f) + g"
_NESTED_BARS = "these bars may be nested or side by side: write abs(a*abs(b)*c), or abs(a)*b*abs(c)"
_NORM = "double bars may be a vector's norm: write it out, as in sqrt(x1^2 + x2^2), or write |x| for a number"


def _factor_words(word: str) -> list[str]:
    """The words that TeX sets side by side in a name with the shape of a product. Otherwise the word."""
    name = name_of(word)
    factors = apparent_factors(name, ())
    head = "".join(factors[:-1])
    if not factors or not word.startswith(head) or doubt(name) != product_doubt(factors) or is_keyword(word):
        return [word]
    return [*factors[:-1], word[len(head) :]]


@dataclass
class Context:
    """What the texts of one statement share.

    The short `cyc(f)` turns the `cycle`, which is known only when the whole statement has been read once.
    While it is None, such a sum is left as f.
    """

    terms: Terms = field(default_factory=Terms)
    cycle: Sequence[str] | None = ()
    texts: list["TermParser"] = field(default_factory=list)


class TermParser(PolynomialParser):
    """Adds the operands that start with a word of kind "prefix", and those between bars.

    Without a context, a term that is no polynomial is refused.
    """

    def __init__(self, text: str, context: Context | None = None) -> None:
        super().__init__(text)
        self.terms = context.terms if context else None
        self.cycle = context.cycle if context else ()
        self.in_cyclic: list[range] = []
        # The place of the latest cyclic sign in the sum that is being read.
        self.sign: int | None = None
        # The places of the factors in each name of LaTeX that is read as a product.
        self.run_together: list[range] = []
        # The variables that are said to be real, which no relation need hold.
        self.declared: set[str] = set()
        if context:
            context.texts.append(self)
        if self.text != self.source:
            self.split_products()
        self.classify()
        if "|" in self.kinds:
            self.pair_bars()

    def translated(self) -> tuple[str, Sequence[int]]:
        return latex.translated(self.source)

    def split_products(self) -> None:
        """In LaTeX `ab` is a product. Whether a and b are variables is asked of the whole statement later."""
        factors = {
            word: _factor_words(word) for word, kind in {*zip(self.words, self.kinds)} if kind == "name"
        }
        written = zip(self.gaps, self.words, self.kinds)
        self.gaps, self.words, self.kinds = [], [], []
        for gap, word, kind in written:
            parts = factors.get(word, [word])
            if len(parts) > 1:
                self.run_together.append(range(len(self.words), len(self.words) + len(parts)))
            self.gaps += [gap, *[""] * (len(parts) - 1)]
            self.words += parts
            self.kinds += [kind] * len(parts)

    def classify(self) -> None:
        """A function's name is a variable unless a bracket follows."""
        special = {word for word in set(self.words) if word.lower() in (*_FUNCTIONS, *CONNECTIVES)}
        special |= {*_RADICALS, *_CYCLIC_SIGNS, "in"}.intersection(self.words)
        for index, word in enumerate(self.words if special else ()):
            if word not in special:
                continue
            if word == "in":
                if self.gaps[index] and self.kinds[index - 1] in (*OPERAND_ENDS, "|"):
                    self.kinds[index] = "∈" if self.kinds[index + 1] in OPERAND_STARTS else "name"
            elif word.lower() in CONNECTIVES:
                self.kinds[index] = word.lower()
            elif self.kinds[index] != "name" or self.kinds[index + 1] in ("(", "{"):
                self.kinds[index] = "prefix"

    def pair_bars(self) -> None:
        """A bar after an operand closes the latest one in its bracket, if there is one. Any other opens.

        That is refused where the bars that closed could have opened instead, to close at such a bar.
        """
        # The places of the open bars, and the kinds of word that followed those which closed last.
        unclosed, after, outer, partner = list[int](), set[str](), [], {}
        for index, kind in enumerate(self.kinds):
            if kind in CLOSERS:
                outer.append((unclosed, after))
                unclosed, after = [], set()
            elif kind in CLOSERS.values() and outer:
                unclosed, after = outer.pop()
            elif kind in _SIDE_ENDS:
                if len(unclosed) > 1:
                    self.refuse_bars(unclosed[1])
                after = set()
            elif kind == "|":
                follows_operand, following = self.kinds[index - 1] in OPERAND_ENDS, self.kinds[index + 1]
                if unclosed and follows_operand:
                    self.kinds[index], partner[index] = ")|", unclosed.pop()
                    after.add(following)
                    if partner.get(index - 1) == partner[index] + 1:
                        self.fail(_NORM, partner[index])
                    continue
                if follows_operand and (after & OPERAND_STARTS or ("-" in after and following in ("+", "-"))):
                    self.refuse_bars(index)
                self.kinds[index], after = "|(", after if unclosed else set()
                unclosed.append(index)

    def refuse_bars(self, index: int) -> NoReturn:
        has_relation = any(earlier in RELATIONS for earlier in self.kinds[:index])
        self.fail(_NESTED_BARS + "; for alternatives, write or" * has_relation, index)

    def made(self, first: int, make: Callable[[Terms], Expr]) -> Expr:
        """The term that has been read from the word `first` on."""
        if self.terms is None:
            self.not_polynomial(first)
        try:
            return make(self.terms)
        except InvalidProof as error:
            self.refuse_term(first, f"is not read: {error}")

    def quotient(self, first: int, numerator: Expr, denominator: Expr) -> Expr:
        return self.made(first, lambda terms: terms.quotient(numerator, denominator))

    def root(self, first: int, radicand: Expr, index: int) -> Expr:
        return self.made(first, lambda terms: terms.root(radicand, index))

    def real_root(self, first: int, radicand: Expr, index: int) -> Expr:
        if index % 2 == 0:
            return self.root(first, radicand, index)
        return self.made(first, lambda terms: terms.real_root(radicand, index))

    def sum(self) -> Expr:
        """Terms after a cyclic sign look as if it covered them too, unless they are cyclic already."""
        outer, self.sign = self.sign, None
        terms, sign, covered = list[tuple[fmpq, Expr]](), None, 0
        while not terms or self.kinds[self.index] in ("+", "-"):
            terms.append(self.term())
            if sign is None:
                sign, covered = self.sign, len(terms)
        self.sign = outer
        if sign is not None and self.cycle and self.terms:
            later = combination(terms[covered:])
            if not is_cyclic([later], self.cycle, self.terms.definitions):
                self.fail(_UNCLEAR_END, sign)
        return combination(terms)

    def exponent(self) -> Expr | fmpq:
        is_caret = self.words[self.index - 1] != "**"
        exponent = super().exponent()
        if is_caret and self.words[self.index - 1 : self.index + 1] == ["1", "/"]:
            divisor = self.words[self.index + 1]
            if divisor.isdigit() and divisor != "1":
                self.fail(
                    f"this may be a root or a quotient: write x^(1/{divisor}) or (x^1)/{divisor}", self.index
                )
        return exponent

    def admit_juxtaposition(self, latest: int, divides: bool) -> None:
        power = "".join(self.kinds[latest + 1 : self.index])
        is_inverse = power in ("^-number", "^{-number}", "^(-number)") or self.words[latest + 1][:1] == "⁻"
        if self.kinds[latest] == "name" and self.kinds[self.index] == "(" and is_inverse:
            self.fail("this may be an inverse function or a product: write * for a product", latest)
        is_increment = self.words[latest : self.index] == ["Δ"] and self.kinds[self.index] == "name"
        if is_increment and self.text != self.source:
            self.fail(r"this may be one name or a product: write Δx, or \Delta \cdot x", latest)
        super().admit_juxtaposition(self.index - 1 if self.kinds[latest] == "prefix" else latest, divides)

    def atom(self) -> Expr | fmpq:
        first, word = self.index, self.words[self.index]
        if self.kinds[first] == "|(":
            (inside,) = self.arguments(self.sum, most=1)
            return self.made(first, lambda terms: terms.abs(inside))
        if self.kinds[first] != "prefix":
            if DEFINED_NAME.fullmatch(name_of(word)) and self.terms:
                self.fail("names such as #1 are kept for the terms of a proof: rename the variable", first)
            return super().atom()
        self.index += 1
        self.descend()
        read = self.radical if word in _RADICALS else self.cyclic_sign if word in _CYCLIC_SIGNS else self.call
        value = read(first)
        self.depth -= 1
        return value

    def arguments(self, read: Callable[[], T], most: int | None = None) -> list[T]:
        closer = self.opened()
        values = [read()]
        while self.kinds[self.index] == "," and len(values) != most:
            self.index += 1
            values.append(read())
        self.close(closer)
        return values

    def call(self, first: int) -> Expr:
        name = self.words[first].lower()
        head, *rest = self.arguments(self.sum)
        if name == "cyc" and not rest:
            return total(self.short_rotations(first, head))
        cycle = [part.name for part in rest if part.name and not DEFINED_NAME.fullmatch(part.name)]
        if name == "cyc" and len(set(cycle)) == len(rest) > 1:
            return total(rotations(head, cycle, self.terms or Terms()))
        if name in ("min", "max") and rest:
            return self.made(first, lambda terms: terms.term(name, [head, *rest]))
        if name == "abs" and not rest:
            return self.made(first, lambda terms: terms.abs(head))
        if name in ("sqrt", "cbrt") and not rest:
            return self.real_root(first, head, 2 if name == "sqrt" else 3)
        if name == "real_root" and len(rest) == 1:
            index, factor = unscaled(rest[0])
            if factor is ONE and index.q == 1:
                return self.real_root(first, head, int(index.p))
        self.refuse_term(first, f"is not read: write it as in {_FUNCTIONS[name]}")

    def radical(self, first: int) -> Expr:
        """Text has no line over the radicand, so nothing may follow that the line could have covered."""
        if first and self.kinds[first - 1] == "superscript" and self.words[first - 1] != "²":
            self.fail("this may be an exponent or a root's index: write x^3*√y, or x*cbrt(y)", first - 1)
        is_bracketed = self.kinds[self.index] in CLOSERS
        radicand = self.arguments(self.sum, most=1)[0] if is_bracketed else self.atom()
        kind = self.kinds[self.index]
        if kind in ("^", "superscript"):
            self.fail("the power may be inside the root or outside: write sqrt(x^2) or sqrt(x)^2", self.index)
        is_factor = kind in CLOSERS if is_bracketed else kind in OPERAND_STARTS
        if is_factor and self.words[self.index] not in _RADICALS:
            self.fail(
                "the factor may be inside the root or outside: write sqrt(x*y) or sqrt(x)*y", self.index
            )
        radicand = constant(radicand) if isinstance(radicand, fmpq) else radicand
        return self.real_root(first, radicand, _RADICALS[self.words[first]])

    def words_to_next_sign(self, start: int) -> range:
        """The words from `start` to the end of their bracket or side, or to the next cyclic sign there."""
        depth, index = 0, start
        while self.kinds[index] != "end":
            kind = self.kinds[index]
            if not depth and (
                kind in _SIDE_ENDS or kind in CLOSERS.values() or self.words[index] in _CYCLIC_SIGNS
            ):
                break
            depth += (kind in CLOSERS) - (kind in CLOSERS.values())
            index += 1
        return range(start, index)

    def cyclic_sign(self, first: int) -> Expr:
        """The sign covers the product after it, in which no other sign may stand without brackets."""
        next_sign = self.words_to_next_sign(self.index).stop
        turned = self.short_rotations(first, combination([self.term()]))
        if self.index > next_sign:
            self.fail(_UNCLEAR_END, first)
        self.sign = first
        is_sum = self.words[first] == latex.CYCLIC_SUM
        return total(turned) if is_sum else power_product((factor, 1) for factor in turned)

    def short_rotations(self, first: int, expression: Expr) -> list[Expr]:
        self.in_cyclic.append(range(first, self.index))
        if self.cycle is None:
            return [expression]
        if not self.cycle:
            self.fail(
                "it is not clear which variables take turns: name them, as in cyc(f, a, b, c). The short "
                "form needs a statement whose variables are consecutive letters, or x1 to xk, all written",
                first,
            )
        return rotations(expression, self.cycle, self.terms or Terms())

    def names_in_cyclic(self) -> set[str]:
        return {name_of(self.words[index]) for places in self.in_cyclic for index in places}

    def names_outside_cyclic(self) -> set[str]:
        covered = set().union(*self.in_cyclic)
        return {name_of(word) for index, word in enumerate(self.words) if index not in covered}
