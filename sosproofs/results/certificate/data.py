"""A theorem's certificate in SymPy: its terms, its hypotheses' multipliers, and its Gram matrices."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat

from sosproofs.exact.polynomials import Monomial
from sosproofs.kernel.expression import ONE, Expr, power_product
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.statement import Relation, match
from sosproofs.kernel.witnesses import terms_of
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.ratios import Clearing
from sosproofs.results.certificate.squares import Gram, Nonnegative, Square, Vanishing
from sosproofs.results.certificate.tidying import monomial
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.symbolic import Symbols, rational, to_sympy

Form = tuple[list[Expr], fmpq_mat]


class Term(NamedTuple):
    """`weight * base**2 * cofactor` times the `hypotheses`, each as its larger side less its smaller.

    The weight is positive. The cofactor is 1 unless a hypothesis is an equality, and then has any sign.
    """

    weight: Any
    base: Any
    hypotheses: tuple[Any, ...]
    cofactor: Any

    @property
    def multiplier(self) -> Any:
        return sympy.Mul(self.weight, self.base**2, self.cofactor)

    @property
    def expression(self) -> Any:
        return sympy.Mul(self.weight, self.base**2, self.cofactor, *self.hypotheses)

    def _repr_latex_(self) -> str:
        return str(self.expression._repr_latex_())


class GramMatrix(NamedTuple):
    """The multiplier of these inequalities' product is `bᵀQb`, for the monomials b and the matrix Q."""

    hypotheses: tuple[Any, ...]
    basis: tuple[Any, ...]
    matrix: Any


class Product(NamedTuple):
    """A term as graphs. A hypothesis is its place among those given, and an equality has a factor."""

    weight: fmpq
    base: Expr
    inequalities: tuple[int, ...]
    equalities: tuple[tuple[int, Expr], ...]


def _places(terms: Iterable[squares.Term], given: Sequence[Relation]) -> dict[Hypothesis, int]:
    """For each hypothesis in the terms, the place of the given one that equals it."""
    factors, places = [factor for term in terms for factor in term.factors], {}
    for kind, is_equality in ((Nonnegative, False), (Vanishing, True)):
        offered = {r.polynomial: place for place, r in enumerate(given) if r.is_equality is is_equality}
        used = (factor[0] for factor in factors if isinstance(factor, kind))
        for polynomial, stated in match(used, list(offered)).items():
            places[Hypothesis(polynomial, is_equality)] = offered[stated]
    return places


def products(terms: Sequence[squares.Term], given: Sequence[Relation]) -> list[Product]:
    """The terms as single squares, each times some of the given hypotheses."""
    singles = list(squares.as_squares(terms))
    places, result = _places(singles, given), []
    for weight, factors in singles:
        base = next((factor.base for factor in factors if isinstance(factor, Square)), ONE)
        signs = [places[Hypothesis(f.polynomial, False)] for f in factors if isinstance(f, Nonnegative)]
        zeros = [
            (places[Hypothesis(f.polynomial, True)], f.multiplier)
            for f in factors
            if isinstance(f, Vanishing)
        ]
        if weight < 0:
            zeros[0] = zeros[0][0], -zeros[0][1]
        result.append(Product(abs(weight), base, tuple(sorted(signs)), tuple(zeros)))
    return result


def _forms(term: squares.Term) -> Iterator[Form]:
    """Bases and matrices whose forms add up to the term without its hypotheses."""
    last, *others = [f for f in term.factors if isinstance(f, Gram)] or [Gram((ONE,), [[fmpq(1)]], None)]
    lower = squares.lower_matrix(last.matrix)
    whole = lower + lower.transpose()
    for i, row in enumerate(last.matrix):
        whole[i, i] = row[i]
    plain = (factor for factor in term.factors if isinstance(factor, Square))
    for weight, factors in squares.as_squares([squares.Term(term.weight, (*plain, *others))]):
        base = power_product((factor.base, 1) for factor in factors if isinstance(factor, Square))
        yield [base * element for element in last.basis], whole * weight


def _on_monomials(forms: Sequence[Form]) -> tuple[list[Expr], list[list[fmpq]]]:
    """The sum of the forms as one form in monomials, lowest first."""
    names = ordered_names(element for basis, _ in forms for element in basis)
    entries: dict[tuple[Monomial, Monomial], fmpq] = defaultdict(fmpq)
    for basis, matrix in forms:
        rows = [dict(terms_of(element, names)) for element in basis]
        own = list(dict.fromkeys(m for row in rows for m in row))
        change = fmpq_mat(len(rows), len(own), [row.get(m, 0) for row in rows for m in own])
        for pair, value in zip(product(own, own), (change.transpose() * matrix * change).entries()):
            entries[pair] += value
    used = [m for (m, other), value in entries.items() if m == other and value]
    used.sort(key=lambda m: (sum(m), [-k for k in m]))
    return [monomial(names, m) for m in used], [[entries.get((a, b), fmpq(0)) for b in used] for a in used]


class Certificate:
    """The identity `denominator · polynomial = Σ terms` of a derivation by the rules of format 1."""

    def __init__(self, fact: Fact, given: Sequence[Relation], symbols: Symbols) -> None:
        self._ratio, self._given = Clearing().ratio(fact), given
        self._in_sympy = cache(lambda polynomial: to_sympy(polynomial, symbols))

    def _hypotheses(self, places: Iterable[int]) -> tuple[Any, ...]:
        return tuple(self._in_sympy(self._given[place].polynomial) for place in places)

    def denominator(self) -> Any:
        return self._in_sympy(self._ratio.denominator)

    def terms(self) -> list[Term]:
        return [
            Term(
                rational(weight),
                self._in_sympy(base),
                self._hypotheses([*inequalities, *(place for place, _ in equalities)]),
                sympy.Mul(*(self._in_sympy(factor) for _, factor in equalities)),
            )
            for weight, base, inequalities, equalities in products(self._ratio.terms, self._given)
        ]

    def multipliers(self) -> dict[Any, Any]:
        parts = defaultdict(list)
        for term in self.terms():
            parts[sympy.Mul(*term.hypotheses)].append(term.multiplier)
        return {hypotheses: sympy.Add(*summands) for hypotheses, summands in parts.items()}

    def gram_matrices(self) -> list[GramMatrix]:
        places = _places(self._ratio.terms, self._given)
        forms: dict[tuple[int, ...], list[Form]] = defaultdict(list)
        for term in self._ratio.terms:
            if not any(isinstance(factor, Vanishing) for factor in term.factors):
                signs = (Hypothesis(f.polynomial, False) for f in term.factors if isinstance(f, Nonnegative))
                forms[tuple(sorted(places[sign] for sign in signs))] += _forms(term)
        result = []
        for inequalities in sorted(forms, key=lambda group: (len(group), group)):
            basis, rows = _on_monomials(forms[inequalities])
            if basis:
                matrix = sympy.ImmutableMatrix([list(map(rational, row)) for row in rows])
                elements = tuple(map(self._in_sympy, basis))
                result.append(GramMatrix(self._hypotheses(inequalities), elements, matrix))
        return result
