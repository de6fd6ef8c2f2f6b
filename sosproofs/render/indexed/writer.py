"""Terms with sums over an index, as tokens. A Σ reaches to the end of the product that follows it."""

from collections.abc import Iterable, Sequence
from itertools import combinations, pairwise
from math import factorial

from flint import fmpq

from sosproofs.checker.grammar import spelled
from sosproofs.checker.indexed.grammar import Printer
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, combination, power_product
from sosproofs.kernel.indexed import terms
from sosproofs.kernel.indexed.normal import normal
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import BINDERS, Index
from sosproofs.render.formulas import MINUS, PLUS, Formula, Token, Writer, _Detail, bracketed, power, sizes
from sosproofs.render.indexed.indices import Letters, composed, name, size
from sosproofs.results.certificate.tidying import powers

# A term is multiplied out for the sake of its appearance only up to this size and degree.
SMALL_SIZE = 200
SMALL_DEGREE = 32

_OVER = Token("mark", "/")
# Typeset with round brackets, the square of a mean would look like a mean of squares.
_OPEN_MEAN, _CLOSE_MEAN = Token("term", "(", "["), Token("term", ")", "]")


def is_small(term: Expr) -> bool:
    return term.degree <= SMALL_DEGREE and sizes([term])[term] <= SMALL_SIZE


def opened(node: Expr) -> tuple[list[Index], Expr]:
    """The indices of nested sums, or of nested means, and what they enclose."""
    indices, body = list[Index](), node
    while body.kind == node.kind and body.name not in indices:
        indices.append(body.name)
        (body,) = body.children
    return indices, body


def distinct_summand(node: Expr) -> Expr | None:
    """The f of `Σ f` over distinct indices, if the sum is one and f mentions them all."""
    if node.kind != "over":
        return None
    indices, body = opened(node)
    pairs, rest = set(map(frozenset, combinations(indices, 2))), []
    missing = set(pairs)
    for factor, exponent in powers(body):
        if factor.kind == "bracket" and factor.name == "!=" and frozenset(factor.numbers) in pairs:
            missing.discard(frozenset(factor.numbers))
        else:
            rest.append((factor, exponent))
    summand = power_product(rest)
    return summand if pairs and not missing and terms.free(summand) >= set(indices) else None


def _is_reciprocal(term: Expr) -> bool:
    return term is not ONE and all(factor.kind == "reciprocal" for factor, _ in powers(term))


def _is_symmetric(node: Expr) -> bool:
    if (summand := distinct_summand(node)) is None or not is_small(summand):
        return False
    swapped = (terms.rename(summand, {a: b, b: a}) for a, b in pairwise(opened(node)[0]))
    try:
        return not any(normal(summand - other) for other in swapped)
    except TooLarge:
        return False


class IndexedWriter(Writer):
    """A label is written only if it is an abbreviation of the statement, or if `cited` numbers it."""

    def __init__(self, width: int | None, statement: IndexedStatement, taken: Iterable[str] = ()) -> None:
        super().__init__(width)
        self.letters = Letters(statement, taken)
        self.cited: dict[Expr, int] = {}
        self._is_defined = Printer(statement.abbreviations).is_defined
        self._ordered: dict[Expr, Expr] = {}

    def head(self, text: str, indices: Sequence[Index]) -> Formula:
        """A variable, an entry or an abbreviation."""
        if not indices:
            # A plain variable called x_i must not pass for an entry.
            stem, _, ending = text.rpartition("_")
            return [Token("quoted" if stem and terms.LETTER.fullmatch(ending) else "name", text)]
        is_short = len(indices) == 1 and "'" not in self.letters.text(indices[0]) and "_" not in text
        is_short = is_short and spelled(text) == text
        return [
            composed("%s_%s" if is_short else "%s[%s]", "{%s}_{%s}", name(text), self.letters.listed(indices))
        ]

    def _is_bare_label(self, node: Expr) -> bool:
        """Whether the node is written as its body."""
        is_known = node in self.cited or node in self._ordered
        return node.kind == "named" and not is_known and not self._is_defined(node)

    def _is_sigma(self, node: Expr) -> bool:
        return node.kind == "over" or node in self._ordered

    def is_loose(self, child: Expr, node: Expr = ONE, number: object = 2) -> bool:
        body = child
        while self._is_bare_label(body):
            (body,) = body.children
        if node.kind != "product":
            return body.kind == "sum" or (_is_reciprocal(body) and number not in (1, -1))
        if self._is_sigma(child):
            sigmas = [factor for factor in node.children if self._is_sigma(factor)]
            return number != 1 or sigmas != [child] or node.children[-1] is not child
        return body.kind in ("sum", "product", "reciprocal") or self._is_sigma(body)

    def _spelled(self, node: Expr, detail: _Detail, room: int) -> Formula:
        if node.kind == "sum":
            node = combination(map(self._with_order, node.numbers, node.children))
        if node.kind == "sum":
            return super()._spelled(node, detail, room)
        if node.kind in ("product", "reciprocal"):
            return self._product(node, detail, room)
        if node in self.cited:
            return [Token("step", str(self.cited[node]))]
        if node in self._ordered or node.kind in BINDERS:
            return self._binder(self._ordered.get(node, node), node in self._ordered, detail, room)
        if self._is_bare_label(node):
            return self._spelled(node.children[0], detail, room)
        if node.kind == "bracket":
            return [composed("[%s]", "[%s]", self.letters.listed(node.numbers, node.name))]
        return size(node.name) if node.kind == "size" else self.head(node.name, node.numbers)

    def _part(self, node: Expr, index: int, detail: _Detail, room: int) -> Formula:
        weight, child = node.numbers[index], node.children[index]
        if node.kind != "sum" or weight.q != 1 or not _is_reciprocal(child):
            return super()._part(node, index, detail, room)
        _, *below = self._product(child, detail, room)
        return [MINUS if weight < 0 else PLUS, *self.number(abs(weight)), *below]

    def _with_order(self, weight: fmpq, term: Expr) -> tuple[fmpq, Expr]:
        """Half a symmetric sum over i ≠ j is the sum over i < j, and likewise with more indices."""
        factors = []
        for factor, exponent in powers(term):
            orders = factorial(len(opened(factor)[0])) if factor.kind == "over" else 1
            if exponent == 1 and (orders > 2 or weight.q % 2 == 0) and _is_symmetric(factor):
                label = terms.named("ordered", (), factor * fmpq(1, orders))
                self._ordered[label] = factor
                weight, factor = weight * orders, label
            factors.append((factor, exponent))
        return weight, power_product(factors)

    def _product(self, node: Expr, detail: _Detail, room: int) -> Formula:
        below = [(factor, k) for factor, k in powers(node) if factor.kind == "reciprocal"]
        if not below:
            return super()._spelled(node, detail, room)
        above = power_product(pair for pair in powers(node) if pair not in below)
        formula = self._spelled(above, detail, room)
        if above.kind != "product" and self.is_loose(above):
            formula = bracketed(formula)
        return formula + [token for factor, k in below for token in (_OVER, *size(factor.name), *power(k))]

    def _binder(self, node: Expr, is_ordered: bool, detail: _Detail, room: int) -> Formula:
        indices, body = opened(node)
        under = self.letters.listed(indices)
        if (summand := distinct_summand(node)) is not None:
            body = summand
            if is_ordered or len(indices) == 2:
                under = self.letters.listed(indices, "<" if is_ordered else "!=")
            else:
                under = [composed("%s distinct", r"%s\ \text{distinct}", under)]
        slot = "%s" if len(under[0].text) == 1 else "{%s}"
        formula = self._spelled(body, detail, room)
        if node.kind == "mean":
            return [
                composed(f"mean_{slot}", r"\operatorname{mean}_{%s}", under),
                _OPEN_MEAN,
                *formula,
                _CLOSE_MEAN,
            ]
        sign = composed(f"Σ_{slot} ", r"\displaystyle\sum_{%s} ", under)._replace(kind="sum")
        return [sign, *(bracketed(formula) if self.is_loose(body, node, 1) else formula)]
