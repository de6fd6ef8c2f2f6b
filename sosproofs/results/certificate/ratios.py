"""A whole derivation as one ratio of sums of squares times hypotheses, with its divisions cleared."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from flint import fmpq

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, power_product, substitute
from sosproofs.kernel.rules import Fact
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Factor, Gram, Nonnegative, Square, Term, single
from sosproofs.results.certificate.tidying import collected

MAX_TERMS = 100_000


@dataclass(frozen=True, eq=False)
class Divisor:
    """A polynomial, and terms that add up to it."""

    polynomial: Expr
    terms: list[Term]


@dataclass(frozen=True)
class Ratio:
    """The sum of the terms, over the product of the divisors."""

    terms: list[Term]
    divisors: Counter[Divisor] = field(default_factory=Counter)

    @property
    def denominator(self) -> Expr:
        return power_product((divisor.polynomial, times) for divisor, times in self.divisors.items())


def _key(factor: Factor) -> tuple[Any, ...]:
    """Tuples of different classes compare equal, and a matrix is slow to hash."""
    return (factor.basis, id(factor.matrix)) if isinstance(factor, Gram) else (type(factor), factor)


def _merged(terms: Iterable[Term]) -> list[Term]:
    alike: dict[frozenset[Any], Term] = {}
    for term in terms:
        key = frozenset(Counter(map(_key, term.factors)).items())
        alike[key] = Term(alike[key].weight + term.weight, term.factors) if key in alike else term
    return list(alike.values())


def _require_few(count: int, limit: int) -> None:
    if count > limit:
        raise TooLarge(
            f"multiplied out, this proof passes the limit of {limit:,} terms. outline() shows its steps"
        )


class Clearing:
    """Arithmetic on ratios, in which no sum may have more than `limit` terms."""

    def __init__(self, limit: int = MAX_TERMS) -> None:
        self.limit = limit

    def times(self, terms: list[Term], *others: list[Term]) -> list[Term]:
        for other in others:
            _require_few(len(terms) * len(other), self.limit)
            terms = _merged(Term(a.weight * b.weight, a.factors + b.factors) for a in terms for b in other)
        return terms

    def by_divisors(self, terms: list[Term], divisors: Counter[Divisor]) -> list[Term]:
        return self.times(terms, *(divisor.terms for divisor in divisors.elements()))

    def _sum(self, weights: Iterable[fmpq], parts: Sequence[Ratio]) -> Ratio:
        common = Counter[Divisor]()
        for divisors in filter(None, (part.divisors for part in parts)):
            common |= divisors
        lifted = [self.by_divisors(p.terms, common - p.divisors) if common else p.terms for p in parts]
        _require_few(sum(map(len, lifted)), self.limit)
        return Ratio(_merged(squares.summed(weights, lifted)), common)

    def _add(self, parts: Sequence[Ratio]) -> Ratio:
        return self._sum([fmpq(1)] * len(parts), parts)

    def _product(self, parts: Sequence[Ratio], weight: int | fmpq = 1) -> Ratio:
        terms = self.times([Term(fmpq(weight), ())], *(part.terms for part in parts))
        return Ratio(terms, sum((part.divisors for part in parts), Counter[Divisor]()))

    def _quotient(self, top: Ratio, bottom: Ratio, polynomial: Expr) -> Ratio:
        """`polynomial` is the value of `bottom`."""
        divisor = Divisor(polynomial * bottom.denominator, bottom.terms)
        return Ratio(self.by_divisors(top.terms, bottom.divisors), top.divisors + Counter([divisor]))

    def _cut(self, ratio: Ratio, lemmas: Mapping[Expr, Ratio]) -> Ratio:
        def value(factor: Factor) -> Ratio:
            own = Ratio(single(factor))
            return lemmas.get(factor.polynomial, own) if isinstance(factor, Nonnegative) else own

        def total(terms: list[Term]) -> Ratio:
            parts, size = [], 0
            for term in terms:
                parts.append(self._product(list(map(value, term.factors)), term.weight))
                _require_few(size := size + len(parts[-1].terms), self.limit)
            return self._add(parts)

        result = total(ratio.terms)
        for divisor in ratio.divisors.elements():
            result = self._quotient(result, total(divisor.terms), divisor.polynomial)
        return result

    def _division(self, fact: Fact, known: Mapping[Fact, Ratio]) -> Ratio:
        given = fact.arguments
        if fact.rule == "divide-positive":
            q = given["excess"].polynomial + given["floor"]
            bottom = self._add([known[given["excess"]], Ratio([Term(given["floor"], ())])])
        else:
            q, bottom = given["denominator"].polynomial, known[given["denominator"]]
        if fact.rule == "divide-stengle":
            power = Ratio(single(Square(fact.polynomial ** given["power"])))
            return self._quotient(self._add([known[given["surplus"]], power]), bottom, collected(q))
        return self._quotient(known[given["multiple"]], bottom, collected(q))

    def ratio(self, conclusion: Fact) -> Ratio:
        """The polynomial of a derivation by the rules of format 1."""
        known: dict[Fact, Ratio] = {}
        for fact in steps_of(conclusion):
            parts = [known[premise] for premise in fact.premises]
            match fact.rule:
                case "square" | "gram" | "hypothesis" | "equality":
                    known[fact] = Ratio(squares.EXPANSIONS[fact.rule](fact, {}))
                case "sum":
                    known[fact] = self._sum(squares.weights_of(fact), parts)
                case "product":
                    known[fact] = self._product(parts)
                case "ring":
                    known[fact] = parts[0]
                case "substitute":
                    known[fact] = _substituted(parts[0], fact.arguments["images"])
                case "cut":
                    lemmas = {lemma.polynomial: known[lemma] for lemma in fact.arguments["lemmas"]}
                    known[fact] = self._cut(parts[0], lemmas)
                case _:
                    known[fact] = self._division(fact, known)
        return known[conclusion]


def _substituted(ratio: Ratio, images: dict[str, Expr]) -> Ratio:
    factors: dict[tuple[Any, ...], Factor] = {}

    def moved(terms: list[Term]) -> list[Term]:
        for factor in (factor for term in terms for factor in term.factors):
            if _key(factor) not in factors:
                factors[_key(factor)] = squares.substituted(factor, images)
        return [Term(term.weight, tuple(factors[_key(f)] for f in term.factors)) for term in terms]

    divisors = {
        Divisor(substitute([divisor.polynomial], images)[0], moved(divisor.terms)): times
        for divisor, times in ratio.divisors.items()
    }
    return Ratio(moved(ratio.terms), Counter(divisors))
