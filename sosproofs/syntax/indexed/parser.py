"""The ordinary parser, with entries, sizes, brackets and sums over an index among its operands."""

import re
from collections.abc import Sequence
from itertools import combinations, pairwise
from math import factorial, prod
from typing import NoReturn

from flint import fmpq

from sosproofs.checker.indexed.grammar import Printer, applied, letters
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO, Expr, combination, fold, power_product, unscaled, variable
from sosproofs.kernel.indexed import terms
from sosproofs.kernel.indexed.normal import normal
from sosproofs.kernel.indexed.statement import Given
from sosproofs.kernel.indexed.terms import Index, free, letter_of, range_of
from sosproofs.kernel.statement import Relation
from sosproofs.syntax import latex
from sosproofs.syntax.indexed.entries import BRACKET, ENTRY, extreme_advice, rewritten
from sosproofs.syntax.indexed.scope import Scope
from sosproofs.syntax.indexed.signs import Sign, marked
from sosproofs.syntax.parser import FormulaParser
from sosproofs.syntax.tokens import CLOSERS, RELATIONS, fail_at, name_of

# LaTeX sets x^2_i as it does x_i^2.
_POWER_FIRST = re.compile(r"(?<=[A-Za-z])(\^(?:[0-9]|\{[0-9]+\}))(_(?:[A-Za-z]|\{[^{}]*\}))(?![A-Za-z0-9^])")
ONE_OR_BOTH = (
    "a sum such as sum_{{i!=j}} or sum_{{i<j}} runs over both indices, but {0} may be meant as one value: "
    "for that, sum over the other index alone, with a factor such as [i!=j]; otherwise use another letter"
)


def _is_evident(node: Expr, parts: list[bool]) -> bool:
    """Whether the term is nonnegative as it is written."""
    if node.kind == "sum":
        return all(parts) and all(weight > 0 for weight in node.numbers)
    if node.kind == "product":
        return all(part or power % 2 == 0 for part, power in zip(parts, node.numbers))
    return node.kind != "variable" and all(parts)


def root_of(radicand: Expr, scope: Scope) -> Expr:
    """The variable that stands for the square root."""
    text = Printer(scope.abbreviations.values()).term(radicand)
    return variable(f"sqrt({text.replace('`', '')})")


class IndexedParser(FormulaParser):
    """`summed` gathers the indices that sums bind, and `paired` those of sums over i!=j or i<j."""

    def __init__(self, text: str, scope: Scope) -> None:
        self.scope = scope
        self.summed: set[Index] = set()
        self.paired: list[Index] = []
        super().__init__(text)
        for index, word in enumerate(self.words):
            if word == "∑" and self.start(index) in self.signs:
                self.kinds[index] = "prefix"
        self.letters = {letter for sign in self.signs.values() for letter in sign.letters}
        self.letters.update(
            *(match["letters"].split(",") for match in map(ENTRY.fullmatch, self.words) if match)
        )

    def translated(self) -> tuple[str, Sequence[int]]:
        for product in ("\\prod", "∏"):
            if product in self.source:
                complaint = "a product over an index has no fixed degree, so it cannot be expressed"
                fail_at(self.source, self.source.index(product), complaint)
        text, self.signs = marked(self.source)
        return rewritten(self.source, *latex.translated(_POWER_FIRST.sub(r"\2\1", text)), self.scope)

    def split_products(self) -> None:
        """Entries are parted where they are found, and other names that look like products are refused."""

    def not_polynomial(self, first: int) -> NoReturn:
        self.refuse_term(
            first,
            "is not read in a statement for all sizes: name it, as y or y_i, and give what defines it, "
            "as y_i >= 0 and y_i^2 == x_i^2 do for abs(x_i)",
        )

    def quotient(self, first: int, numerator: Expr, denominator: Expr) -> Expr:
        scale, rest = unscaled(denominator)
        factors = list(zip(rest.children, rest.numbers)) if rest.kind == "product" else [(rest, 1)]
        if not scale or any(base.kind != "size" for base, _ in factors):
            self.refuse_term(
                first,
                "is not read, as only numbers and sizes may divide: write a new u (or u_i) for 1/D, and "
                "give u*D == 1, which also says that D is not 0",
            )
        return (
            power_product((terms.reciprocal(base.name), power) for base, power in factors)
            * numerator
            * (1 / scale)
        )

    def root(self, first: int, radicand: Expr, index: int) -> Expr:
        """A square root that is always defined becomes a variable, with hypotheses that determine it."""
        if index != 2 or free(radicand) or not fold([radicand], _is_evident)[0]:
            self.refuse_term(
                first,
                f"is not read: write a new r (or r_i) for this root of S, and give r^{index} == S"
                + " and r >= 0, which also say that S >= 0" * (index % 2 == 0),
            )
        root = root_of(radicand, self.scope)
        conditions = Given(Relation(root, ">=", ZERO)), Given(Relation(root**2, "==", radicand))
        if self.scope.roots.setdefault(root.name, conditions) != conditions:
            self.refuse_term(first, "looks like another root: rename its variables")
        return root

    def call(self, first: int) -> Expr:
        if self.words[first].lower() == "cyc":
            self.fail("a cyclic sum is not read in a statement for all sizes: write out its terms", first)
        if self.words[first].lower() in ("max", "min"):
            if self.arguments(self.sum)[1:]:
                self.not_polynomial(first)
            self.refuse_term(first, extreme_advice(self.words[first]))
        return super().call(first)

    def atom(self) -> Expr | fmpq:
        first, word = self.index, self.words[self.index]
        if word == "∑" and self.kinds[first] == "prefix":
            self.index += 1
            self.descend()
            value = self.indexed_sum(first, self.signs[self.start(first)])
            self.depth -= 1
            return value
        if self.kinds[first] != "name":
            return super().atom()
        self.index += 1
        try:
            return self.operand(first, word)
        except InvalidProof as error:
            self.refuse_term(first, f"is not read: {error}")

    def operand(self, first: int, word: str) -> Expr:
        scope = self.scope
        if match := BRACKET.fullmatch(word):
            return terms.bracket(scope.index(match[1]), match[2], scope.index(match[3]))
        match = ENTRY.fullmatch(word)
        name = match["name"] if match else name_of(word)
        indices = [scope.index(letter) for letter in match["letters"].split(",")] if match else []
        if name in scope.abbreviations:
            return applied(scope.abbreviations[name], indices)
        if name in scope.sizes:
            if word != name:
                self.refuse_term(first, f"is not read: {name} is a size, so give the variable another name")
            return terms.size(name)
        if name in self.letters or name in scope.letters:
            self.refuse_term(first, "is an index, which has no value as a number and names no variable")
        return terms.entry(name, indices)

    def summand(self, first: int, sign: Sign) -> Expr:
        """`sum(...)` ends with its bracket, like a call. Other signs cover the product after them."""
        if sign.is_call:
            (summand, *others) = self.arguments(self.sum)
            if others:
                self.refuse_term(first, "is not read: write the range first, as in sum_{i=1}^n(x_i)")
            return summand
        if self.kinds[self.index] == "(" and (
            sign.style == "word" or (sign.style == "letter" and sign.is_attached)
        ):
            after = self.index + 1
            while self.kinds[after] != "end" and self.depth_between(self.index, after):
                after += 1
            if self.kinds[after] in ("^", "superscript"):
                self.fail(
                    "the power may be inside the sum or outside: write sum((...)^2) or sum(...)^2", after
                )
        return combination([self.term()])

    def depth_between(self, start: int, stop: int) -> int:
        kinds = self.kinds[start:stop]
        return sum(kinds.count(opener) - kinds.count(closer) for opener, closer in CLOSERS.items())

    def refuse_overhang(self, first: int, sign: Sign, bound: Sequence[Index]) -> None:
        """What follows a sum must not look as if the sum covered it too."""
        ends = (*RELATIONS, "and", ",", "end", *(("+", "-") if sign.is_call else ()))
        watched, depth, in_call = set(map(letter_of, bound)), 0, None
        for place in range(self.index, len(self.words)):
            word, kind = self.words[place], self.kinds[place]
            depth += (kind in CLOSERS) - (kind in CLOSERS.values())
            if depth < 0 or (kind in ends and not depth):
                return
            if in_call is not None:
                in_call = in_call if depth > in_call else None
            elif word == "∑" and (later := self.signs.get(self.start(place))):
                # A later sum may bind the same letter: a call within its bracket, and any other from here on.
                if not later.letters or watched.intersection(later.letters):
                    if not later.is_call:
                        return
                    in_call = depth
            elif (match := ENTRY.fullmatch(word)) and watched.intersection(match["letters"].split(",")):
                self.fail(
                    "it is not clear where this sum ends: put all that it covers in one bracket, as in "
                    "sum(a_i + b_i), or use another letter for the index outside it",
                    first,
                )

    def indexed_sum(self, first: int, sign: Sign) -> Expr:
        earlier = len(self.paired)
        summand = self.summand(first, sign)
        inside = free(summand)
        bound = [self.scope.index(letter) for letter in sign.letters] or sorted(inside)
        if not sign.letters and len(bound) != 1:
            found = f"the indices {letters(bound, ' and ')}" if bound else "no index"
            self.refuse_term(first, f"has {found}: say which is summed, as in sum_i(...) or sum_{{i,j}}(...)")
        for index in bound:
            if letter_of(index) in self.scope.fixed:
                self.refuse_term(first, f"sums over {letter_of(index)}, which is fixed: use another letter")
        for index in inside.union(bound).intersection(self.paired[earlier:]):
            self.refuse_term(first, f"is ambiguous: {ONE_OR_BOTH.format(letter_of(index))}")
        self.refuse_overhang(first, sign, bound)
        self.summed.update(bound)
        if sign.joint == ",":
            return terms.over(bound, summand, "mean" if sign.is_mean else "over")
        return self.distinct_sum(first, sign, bound, summand)

    def distinct_sum(self, first: int, sign: Sign, bound: list[Index], summand: Expr) -> Expr:
        if sign.is_mean or len(set(map(range_of, bound))) > 1:
            self.refuse_term(first, "is not read: i!=j and i<j need a sum, and indices of one range")
        if (inside := free(summand)) and (absent := set(bound) - inside):
            self.refuse_term(first, f"is ambiguous: {ONE_OR_BOTH.format(letter_of(min(absent)))}")
        self.paired += bound
        body = prod((terms.bracket(a, "!=", b) for a, b in combinations(bound, 2)), start=ONE) * summand
        if sign.joint == "!=":
            return terms.over(bound, body)
        if any(normal(body - terms.rename(body, {a: b, b: a})) for a, b in pairwise(bound)):
            self.refuse_term(
                first, "cannot be expressed: indices have no order, so i<j needs a symmetric summand"
            )
        return terms.over(bound, body) * fmpq(1, factorial(len(bound)))
