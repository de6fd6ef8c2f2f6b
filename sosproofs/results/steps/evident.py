"""Lower bounds that can be read off how a polynomial is written. No product is expanded."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from flint import fmpq

from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE, Expr, Number, constant, power_product
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation
from sosproofs.results.steps.products import UNIT, product
from sosproofs.results.steps.rewriting import rewritten

# A sum, as the weights of its parts. The constant is the weight of `ONE`.
Summands = dict[Expr, fmpq]


class NotEvident(Exception):
    def __init__(self, term: Expr) -> None:
        self.term = term


@dataclass(frozen=True)
class Floor:
    """`fact` is about a polynomial less `value`, as shows with the sums in `opaque` held as variables."""

    value: fmpq
    fact: Fact
    opaque: Sequence[Expr] = ()

    def lowered(self, level: Number) -> Fact:
        """The fact about the polynomial less a level that is at most the value."""
        return rules.add([self.fact, UNIT], [1, self.value - level]) if self.value != level else self.fact

    def stated(self, polynomial: Expr, level: Number = 0) -> Fact:
        """The same, written as this."""
        return rewritten(self.lowered(level), polynomial, self.opaque)


def _collected(parts: Iterable[tuple[fmpq, Summands]]) -> Summands:
    total: Summands = defaultdict(fmpq)
    for weight, part in parts:
        for term, inner in part.items():
            total[term] += weight * inner
    return {term: weight for term, weight in total.items() if weight}


def _multiple(relation: Relation, ratio: fmpq) -> Fact:
    if relation.is_equality:
        return rules.equality(relation.polynomial, constant(ratio))
    fact = rules.hypothesis(relation.polynomial)
    return fact if ratio == 1 else rules.add([fact], [ratio])


class Evident:
    """Sums and products of even powers and hypotheses, in any order and with any constants added.

    A sign of −1 asks about the negative of a node. The methods raise `NotEvident`.
    """

    def __init__(self, given: Iterable[Relation]) -> None:
        self._flat, self._signed = cache(self._flattened), cache(self._sign_of)
        self._containing: dict[Expr, list[Relation]] = defaultdict(list)
        self._hypotheses: dict[frozenset[Expr], list[Relation]] = defaultdict(list)
        for relation in given:
            if terms := frozenset(self._flat(relation.polynomial)) - {ONE}:
                self._hypotheses[terms].append(relation)
            for term in terms if len(terms) > 1 else ():
                self._containing[term].append(relation)

    def _flattened(self, node: Expr) -> Summands:
        if node.kind != "sum":
            return {node: fmpq(1)}
        return _collected(zip(node.numbers, map(self._flat, node.children)))

    def _matches(self, node: Expr, sign: int) -> list[tuple[fmpq, fmpq, Relation]]:
        """Each way that the node is a constant plus a multiple of a hypothesis: both, and the hypothesis."""
        own, found = self._flat(node) if self._hypotheses else {}, []
        for relation in self._hypotheses.get(terms := frozenset(own) - {ONE}, ()):
            other, first = self._flat(relation.polynomial), next(iter(terms))
            ratio = own[first] / other[first]
            if (relation.is_equality or sign * ratio > 0) and all(own[t] == ratio * other[t] for t in terms):
                found.append((sign * (own.get(ONE, 0) - ratio * other.get(ONE, 0)), sign * ratio, relation))
        return found

    def _assumed(self, node: Expr, sign: int) -> Floor | None:
        if not (matches := self._matches(node, sign)):
            return None
        value, ratio, relation = max(matches, key=lambda match: match[0])
        return Floor(
            value, rewritten(_multiple(relation, ratio), sign * node - value, list(self._flat(node)))
        )

    def _summands(self, root: Expr) -> Summands:
        """Flattened, except for the sums that a hypothesis bounds, and those that are factors too."""
        products = (term for term in self._flat(root) if term.depth > 2)
        factors = {base for term in products for base in term.children if base.kind == "sum"}

        @cache
        def split(node: Expr, sign: int) -> Summands:
            if node.kind != "sum" or (node.children[1:] and (node in factors or self._matches(node, sign))):
                return {node: fmpq(1)}
            parts = zip(node.numbers, node.children)
            return _collected(
                (weight, split(child, sign if weight > 0 else -sign)) for weight, child in parts
            )

        return dict(split(root, 1) if factors or self._hypotheses else self._flat(root))

    def _sign_of(self, node: Expr) -> tuple[int, Fact] | NotEvident:
        """A sign that makes the node nonnegative, and the fact that says so."""
        try:
            return 1, self.nonnegative(node)
        except NotEvident as failure:
            with suppress(NotEvident):
                return -1, self.nonnegative(-node)
            return failure

    def _product(self, node: Expr, sign: int) -> Fact:
        powers = list(zip(node.children, node.numbers))
        odd = [base for base, exponent in powers if exponent % 2]
        for base in node.children if odd or sign < 0 else ():
            for value, ratio, relation in self._matches(base, 1):
                if relation.is_equality and not value:
                    rest = power_product((other, k - (other is base)) for other, k in powers)
                    zero = rules.equality(relation.polynomial, sign * ratio * rest)
                    opaque = [*self._flat(base), *(other for other in node.children if other is not base)]
                    return rewritten(zero, sign * node, opaque)
        factors, wanted = [rules.square(power_product((base, k // 2) for base, k in powers))], sign
        for base in odd:
            if isinstance(signed := self._signed(base), NotEvident):
                raise signed
            wanted *= signed[0]
            factors.append(signed[1])
        if wanted < 0:
            raise NotEvident(sign * node)
        return rewritten(product(factors), sign * node, node.children)

    def _term(self, node: Expr, sign: int) -> Floor:
        assumed = self._assumed(node, sign)
        if node.kind == "product" and (assumed is None or assumed.value < 0):
            with suppress(*[NotEvident] * (assumed is not None)):
                return Floor(fmpq(0), self._product(node, sign))
        if assumed is None and node.kind == "sum":
            inner = self.floor(sign * node)
            return Floor(inner.value, inner.stated(sign * node - inner.value, inner.value))
        if assumed is None:
            raise NotEvident(sign * node)
        return assumed

    def _scattered(self, term: Expr, summands: Summands) -> Fact:
        """Take out of the summands a multiple of a hypothesis that lies among them, and has this term."""
        for relation in self._containing.get(term, ()):
            own = self._flat(relation.polynomial)
            ratio = summands[term] / own[term]
            if (relation.is_equality or ratio > 0) and own.keys() <= summands.keys():
                for other, weight in own.items():
                    summands[other] -= ratio * weight
                return _multiple(relation, ratio)
        raise NotEvident(term * (1 if summands[term] > 0 else -1))

    def floor(self, node: Expr) -> Floor:
        summands, facts = {ONE: fmpq(0)} | self._summands(node), []
        terms, bounded = list(summands)[1:], cache(self._term)
        for term in filter(summands.get, terms):
            try:
                bounded(term, 1 if summands[term] > 0 else -1)
            except NotEvident:
                if term not in self._containing:
                    raise
                facts.append(self._scattered(term, summands))
        value, weights = summands[ONE], [fmpq(1)] * len(facts)
        for term in filter(summands.get, terms):
            own = bounded(term, 1 if summands[term] > 0 else -1)
            facts.append(own.fact)
            weights.append(abs(summands[term]))
            value += weights[-1] * own.value
        return Floor(value, facts[0] if weights == [1] else rules.add(facts, weights), terms)

    def nonnegative(self, node: Expr) -> Fact:
        """The fact whose polynomial is the node."""
        if (floor := self.floor(node)).value < 0:
            raise NotEvident(node)
        return floor.stated(node)
