"""Steps for all sizes as sums of terms that are plainly nonnegative: squares times hypotheses, summed."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import combinations

from flint import fmpq

from sosproofs.checker.indexed.grammar import applied
from sosproofs.exact.numbers import content
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, combination, fold, power_product, unscaled
from sosproofs.kernel.indexed import terms
from sosproofs.kernel.indexed.normal import normal
from sosproofs.kernel.indexed.terms import BINDERS, Index, range_of
from sosproofs.kernel.rules import Fact
from sosproofs.render.indexed.writer import is_small
from sosproofs.results.certificate.squares import Gram, gram_squares, weights_of
from sosproofs.results.certificate.tidying import powers, spliced

Terms = list[tuple[fmpq, Expr]]
Known = Mapping[Fact, Terms]

_SIZES = ("size", "reciprocal")


def whole(term: Expr) -> Expr:
    """The term under a label, so that a product does not merge it with its other factors."""
    if all(exponent % 2 == 0 for _, exponent in powers(term)):
        return term
    return terms.named("whole", (), spliced(term))


def _primitive(term: Expr) -> tuple[fmpq, Expr]:
    """The pair (c, p) with `term = c·p`, where p has coprime integer weights and begins with a plus."""
    if term.kind == "product":
        parts = [(*_primitive(factor), exponent) for factor, exponent in powers(term)]
        scale = fmpq(1)
        for weight, _, exponent in parts:
            scale *= weight**exponent
        return scale, power_product((factor, exponent) for _, factor, exponent in parts)
    if term.kind != "sum" or not term.children:
        return fmpq(1), term
    scale = content(term.numbers) * (1 if term.numbers[0] > 0 else -1)
    return scale, combination((weight / scale, child) for weight, child in zip(term.numbers, term.children))


def _common_brackets(term: Expr) -> Expr:
    """The term, with the brackets that all its summands share drawn out."""
    if term.kind != "sum" or not term.children:
        return term
    parts = [dict(powers(child)) for child in term.children]
    shared = [f for f in parts[0] if f.kind == "bracket" and all(f in part for part in parts)]
    rest = (power_product(pair for pair in part.items() if pair[0] not in shared) for part in parts)
    return power_product([*((bracket, 1) for bracket in shared), (combination(zip(term.numbers, rest)), 1)])


def _sizes_first(term: Expr) -> Expr:
    """The product with its sizes in front, cancelled against their reciprocals."""
    scale, product = unscaled(term)
    exponents, others = Counter[str](), []
    for factor, exponent in powers(product):
        if factor.kind in _SIZES:
            exponents[factor.name] += exponent if factor.kind == "size" else -exponent
        else:
            others.append((factor, exponent))
    sizes = (((terms.size if k > 0 else terms.reciprocal)(name), abs(k)) for name, k in exponents.items())
    return power_product([*sizes, *others]) * scale


def _excluded(factor: Expr) -> set[Index]:
    """The indices a, b, ... if the factor is Σ_k [k≠a]·[k≠b]···, and otherwise none."""
    brackets = [part for part, _ in powers(factor.children[0])] if factor.kind == "over" else []
    is_count = all(
        (part.kind, part.name) == ("bracket", "!=") and part.numbers.count(factor.name) == 1
        for part in brackets
    )
    return terms.free(factor) if brackets and is_count else set()


def _counted(term: Expr) -> Expr:
    """The product with n − 2 for Σ_k [k≠i]·[k≠j] and the like, if the rest vanishes where i and j meet."""
    factors = powers(term)
    for place, (factor, exponent) in enumerate(factors):
        if not (excluded := sorted(_excluded(factor))):
            continue
        rest = power_product(factors[:place] + factors[place + 1 :])
        with suppress(TooLarge):
            meetings = (terms.rename(rest, {b: a}) for a, b in combinations(excluded, 2))
            if is_small(rest) and not any(map(normal, meetings)):
                return (terms.size(range_of(factor.name)) - len(excluded)) ** exponent * _counted(rest)
    return term


def _summed(term: Expr, index: Index) -> Expr:
    """The sum over the index, with sizes outside it. One that only counts its terms is n or n − 1."""
    size, factors = terms.size(range_of(index)), powers(term)
    inside = [factor for factor, _ in factors if index in terms.free(factor)]
    if not inside:
        return _sizes_first(size * term)
    if (
        not inside[1:]
        and (inside[0].kind, inside[0].name) == ("bracket", "!=")
        and len(set(inside[0].numbers)) == 2
    ):
        return power_product([(size - 1, 1), *(pair for pair in factors if pair[0] is not inside[0])])
    outside = [pair for pair in factors if not pair[0].degree and not terms.free(pair[0])]
    summand = power_product(pair for pair in factors if pair not in outside)
    return power_product([*outside, (terms.over([index], summand), 1)])


class Expansion:
    """Writes steps in place. Inside a square or a multiplier, a sum goes by its abbreviation."""

    def __init__(self, abbreviations: Sequence[Expr]) -> None:
        self._abbreviations = [term for term in abbreviations if len(term.numbers) < 2 and is_small(term)]

    def _abbreviation(self, node: Expr) -> Expr:
        indices = list(terms.free(node))
        for term in self._abbreviations:
            if term.degree == node.degree and [*map(range_of, term.numbers)] == [*map(range_of, indices)]:
                with suppress(TooLarge):
                    if is_small(node) and not normal((candidate := applied(term, indices)) - node):
                        return candidate
        return node

    def _abbreviated(self, node: Expr, parts: list[Expr]) -> Expr:
        if node.kind == "sum":
            return combination(zip(node.numbers, parts))
        if node.kind == "product":
            return _sizes_first(power_product(zip(parts, node.numbers)))
        return (
            self._abbreviation(terms.over([node.name], parts[0], node.kind)) if node.kind in BINDERS else node
        )

    def _tidied(self, term: Expr) -> tuple[fmpq, Expr]:
        return _primitive(_common_brackets(fold([term], self._abbreviated)[0]))

    def _square(self, base: Expr, weight: fmpq) -> tuple[fmpq, Expr]:
        scale, base = self._tidied(base)
        doubled = ((factor, 1 if factor.kind == "bracket" else 2 * k) for factor, k in powers(base))
        return weight * scale**2, power_product(doubled)

    def square(self, fact: Fact, _: Known) -> Terms:
        return [self._square(fact.arguments["base"], fmpq(1))]

    def gram(self, fact: Fact, _: Known) -> Terms:
        gram = Gram(**fact.arguments)
        return [
            self._square(combination((entry, gram.basis[i]) for i, entry in column.items()), weight)
            for weight, column in gram_squares(gram)
        ]

    def hypothesis(self, fact: Fact, _: Known) -> Terms:
        return [(fmpq(1), whole(fact.polynomial))]

    def equality(self, fact: Fact, _: Known) -> Terms:
        given = fact.arguments
        vanishing = terms.rename(given["polynomial"], dict(zip(given["indices"], given["at"])))
        scale, multiplier = self._tidied(given["multiplier"])
        return [(scale, multiplier * whole(vanishing))]

    def sum(self, fact: Fact, known: Known) -> Terms:
        pairs = zip(weights_of(fact), fact.premises)
        return [
            (scale * weight, term) for scale, premise in pairs if scale for weight, term in known[premise]
        ]

    def product(self, fact: Fact, known: Known) -> Terms:
        """The longest factor is multiplied out, and the others stay whole."""
        parts = [known[premise] for premise in fact.premises] or [[(fmpq(1), power_product([]))]]
        longest = max(range(len(parts)), key=lambda place: len(parts[place]))
        before, after = (
            [(combination(p), 1) for p in side] for side in (parts[:longest], parts[longest + 1 :])
        )
        return [
            (weight, _sizes_first(_counted(power_product([*before, (term, 1), *after]))))
            for weight, term in parts[longest]
        ]

    def identity(self, fact: Fact, known: Known) -> Terms:
        return known[fact.arguments["premise"]]

    def sum_over(self, fact: Fact, known: Known) -> Terms:
        parts = known[fact.arguments["premise"]]
        for index in reversed(fact.arguments["indices"]):
            scaled = [(weight, *unscaled(term)) for weight, term in parts]
            parts = [(weight * scale, _summed(term, index)) for weight, scale, term in scaled]
        return parts

    def substitution(self, fact: Fact, known: Known) -> Terms:
        given = fact.arguments
        change = dict(zip(given["arrays"], given["images"])), given["indices"], given["sizes"]
        return [(weight, terms.substitute(term, *change)) for weight, term in known[given["premise"]]]


# For each rule that can be written in place: a step's terms, from those of its premises.
EXPANSIONS: dict[str, Callable[[Expansion, Fact, Known], Terms]] = {
    "square": Expansion.square,
    "gram": Expansion.gram,
    "hypothesis-at": Expansion.hypothesis,
    "equality-at": Expansion.equality,
    "sum": Expansion.sum,
    "product": Expansion.product,
    "identity": Expansion.identity,
    # The hypothesis stays as it is written, so this suits only a lemma that is evident.
    "discharge": Expansion.identity,
    "sum-over": Expansion.sum_over,
    "substitute-arrays": Expansion.substitution,
}
