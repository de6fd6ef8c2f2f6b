"""A theorem's certificate in SymPy: its terms, its hypotheses' multipliers, and its Gram matrices."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache
from math import comb, prod
from typing import Any, NamedTuple

from flint import fmpq, fmpq_mat

from sosproofs.collector import collecting_rarely
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, power_product
from sosproofs.kernel.psd import MAX_ORDER
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.sparse import Monomial, Sparse
from sosproofs.kernel.statement import Relation, match
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.ratios import MAX_TERMS, Clearing
from sosproofs.results.certificate.squares import Gram, Nonnegative, Square, Vanishing
from sosproofs.results.certificate.tidying import expansions, product_of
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


def places_among(given: Sequence[Relation], assumed: Collection[Hypothesis]) -> dict[Hypothesis, int]:
    """For each hypothesis, the place of the first given one that equals it, if possible as written."""
    places = {}
    for is_equality in (False, True):
        alike = [(r.polynomial, place) for place, r in enumerate(given) if r.is_equality is is_equality]
        first, used = dict(reversed(alike)), (h.polynomial for h in assumed if h.is_equality is is_equality)
        for polynomial, stated in match(used, [offered for offered, _ in alike]).items():
            places[Hypothesis(polynomial, is_equality)] = first[stated]
    return places


def _places(terms: Iterable[squares.Term], given: Sequence[Relation]) -> dict[Hypothesis, int]:
    factors = (f for term in terms for f in term.factors if isinstance(f, Nonnegative | Vanishing))
    return places_among(given, [Hypothesis(f.polynomial, isinstance(f, Vanishing)) for f in factors])


def _squares_in(term: squares.Term) -> int:
    """At most. With a factor, what is left of the matrix has a square for each entry."""
    grams = [factor for factor in term.factors if isinstance(factor, Gram)]
    return prod(len(gram.basis) + bool(gram.factor) * comb(len(gram.basis) + 1, 2) for gram in grams)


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


def _on_monomials(forms: Sequence[Form]) -> Iterator[tuple[list[Expr], list[list[fmpq]]]]:
    """The sum of the forms as one form in monomials, lowest first. If that is too large, each on its own."""
    elements = [element for basis, _ in forms for element in basis]
    names = ordered_names(elements)
    expanded = dict(zip(elements, expansions(elements, names)))
    is_small = len({m for row in expanded.values() for m in row}) <= MAX_ORDER
    for group in [forms] if is_small else [[form] for form in forms]:
        used = sorted(
            {m for basis, _ in group for b in basis for m in expanded[b]}, key=lambda m: (len(m), m)
        )
        if len(used) > MAX_ORDER:
            raise TooLarge(
                f"a square has {len(used):,} monomials, and the limit for a matrix is {MAX_ORDER:,}"
            )
        places, total = {m: i for i, m in enumerate(used)}, [[fmpq(0)] * len(used) for _ in used]
        for basis, matrix in group:
            own, entries = _changed(matrix, [expanded[element] for element in basis])
            columns = [places[m] for m in own]
            for i, row in zip(columns, entries):
                for j, entry in zip(columns, row):
                    total[i][j] += entry
        if kept := [i for i, row in enumerate(total) if row[i]]:
            yield [product_of(names, used[i]) for i in kept], [[total[i][j] for j in kept] for i in kept]


def _changed(matrix: fmpq_mat, basis: Sequence[Sparse]) -> tuple[list[Monomial], list[list[fmpq]]]:
    """The form's matrix over the monomials of its basis."""
    if all(list(element.values()) == [1] for element in basis):
        return [m for element in basis for m in element], matrix.tolist()
    own = list(dict.fromkeys(m for element in basis for m in element))
    change = fmpq_mat(len(basis), len(own), [element.get(m, 0) for element in basis for m in own])
    return own, (change.transpose() * matrix * change).tolist()


def _symmetric(rows: Sequence[Sequence[fmpq]]) -> Any:
    lower = [list(map(rational, row[: i + 1])) for i, row in enumerate(rows)]
    return sympy.ImmutableMatrix(
        [row + [later[i] for later in lower[i + 1 :]] for i, row in enumerate(lower)]
    )


class Certificate:
    """The identity `denominator · polynomial = Σ terms` of a derivation by the rules of format 1."""

    @collecting_rarely()
    def __init__(self, fact: Fact, given: Sequence[Relation], symbols: Symbols) -> None:
        self._ratio, self._given = Clearing().ratio(fact), given
        self._in_sympy = cache(lambda polynomial: to_sympy(polynomial, symbols))

    def _hypotheses(self, places: Iterable[int]) -> tuple[Any, ...]:
        return tuple(self._in_sympy(self._given[place].polynomial) for place in places)

    def denominator(self) -> Any:
        return self._in_sympy(self._ratio.denominator)

    @collecting_rarely()
    def terms(self) -> list[Term]:
        if sum(map(_squares_in, self._ratio.terms)) > MAX_TERMS:
            raise TooLarge(
                f"as single squares, this proof passes the limit of {MAX_TERMS:,} terms. "
                "gram_matrices() gives the squares as matrices"
            )
        if squares.operands(self._ratio.terms) > squares.MAX_OPERANDS:
            raise TooLarge(
                f"written out, this proof's squares pass the limit of {squares.MAX_OPERANDS:,} variables "
                "and numbers. outline() shows its steps"
            )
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

    @collecting_rarely()
    def gram_matrices(self) -> list[GramMatrix]:
        places = _places(self._ratio.terms, self._given)
        forms: dict[tuple[int, ...], list[Form]] = defaultdict(list)
        for term in self._ratio.terms:
            if not any(isinstance(factor, Vanishing) for factor in term.factors):
                signs = (Hypothesis(f.polynomial, False) for f in term.factors if isinstance(f, Nonnegative))
                forms[tuple(sorted(places[sign] for sign in signs))] += _forms(term)
        result = []
        for inequalities in sorted(forms, key=lambda group: (len(group), group)):
            for basis, rows in _on_monomials(forms[inequalities]):
                elements = tuple(map(self._in_sympy, basis))
                result.append(GramMatrix(self._hypotheses(inequalities), elements, _symmetric(rows)))
        return result
