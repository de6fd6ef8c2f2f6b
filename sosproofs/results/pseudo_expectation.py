"""Pseudo-expectations: linear functionals that no low-degree proof can tell from an average."""

from __future__ import annotations

import numbers
from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from itertools import combinations_with_replacement, islice
from math import comb, isfinite, prod
from types import MappingProxyType
from typing import Any

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from sosproofs.checker.files import Separation
from sosproofs.checker.grammar import polynomial_text, relation_text
from sosproofs.exact.monomials import monomials_up_to
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import MAX_DEGREE, ONE, Expr, variable_names
from sosproofs.kernel.sparse import Monomial, expand_sparse, from_exponents
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.kernel.witnesses import (
    MAX_MOMENT_LOOKUPS,
    Exponents,
    monomials,
    products,
    require_pseudo_expectation,
    terms_of,
)
from sosproofs.results.base import Answer, Certified, Result
from sosproofs.results.building import evident
from sosproofs.results.theorem import proved
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.notation import abridged, printable
from sosproofs.syntax.numbers import as_stored, is_float, read_number, with_floats_as_stored
from sosproofs.syntax.reading import elements, read_given, read_polynomial, several
from sosproofs.syntax.symbolic import Symbols, rational, symbol_for

# A numerical solver meets its constraints to about this fraction of the moments' size.
TOLERANCE = 1e-6
MAX_CONSTRAINT_PRODUCTS = 10_000

Terms = list[tuple[Monomial, Any]]


def _numbers(values: Iterable[Any], what: str) -> list[Any]:
    """The values as exact rationals, or all as floats if one of them is a float."""
    read: list[Any] = []
    for value in values:
        try:
            read.append(
                float(value) if is_float(value) and isfinite(value) else read_number(value, as_stored)
            )
        except ValueError:
            shown = abridged(str(value), 60)
            raise ValueError(f"{what} must be finite rationals or floats, not {shown}") from None
    return read if all(isinstance(value, fmpq) for value in read) else [float(value) for value in read]


def _count(variables: int, degree: int) -> int:
    return comb(variables + degree, degree)


def _afford(operations: int) -> None:
    if operations > MAX_MOMENT_LOOKUPS:
        raise TooLarge(f"these moments would take more than the limit of {MAX_MOMENT_LOOKUPS:,} operations")


def _require_degree(degree: Any) -> int:
    if isinstance(degree, bool) or not isinstance(degree, numbers.Integral) or int(degree) < 0:
        raise ValueError(f"degree must be a nonnegative integer, not {degree!r}")
    return int(degree)


class PseudoExpectation:
    """A linear functional Ẽ on polynomials up to `degree`. Call it on a polynomial to evaluate it.

    `moments` maps exponent tuples over `names` to numbers, and those not listed are zero. Rational
    moments give exact answers; floats give numerical ones. `satisfies` tells whether it is valid.
    """

    # The user's own symbols, by name.
    _symbols: Mapping[str, Any] = MappingProxyType({})

    def __init__(self, names: Sequence[Any], moments: Mapping[Exponents, Any], degree: int) -> None:
        self._symbols = {name.name: name for name in elements(names) if isinstance(name, sympy.Symbol)}
        self.names = tuple(str(getattr(name, "name", name)) for name in elements(names))
        if len(set(self.names)) != len(self.names):
            raise ValueError("a variable is listed twice")
        for key in moments:
            if not isinstance(key, tuple) or len(key) != len(self.names) or min(key, default=0) < 0:
                raise ValueError(f"a moment needs a tuple of {len(self.names)} exponents, not {key!r}")
        self.moments = dict(zip(moments, _numbers(moments.values(), "moments")))
        self.degree = _require_degree(degree)
        self.exact = all(isinstance(value, fmpq) for value in self.moments.values())
        self._reach = max([self.degree, *map(sum, self.moments)])

    @classmethod
    def from_table(cls, names: Sequence[Any], table: dict[Monomial, Any], degree: int) -> PseudoExpectation:
        """From moments that are all rationals or all floats, keyed by sparse monomials."""
        result = cls(names, {(0,) * len(names): table[()]}, degree)
        del result.moments
        result._table = table
        return result

    # Each of the two is made from the other on first use. With many variables only the table has room.

    @cached_property
    def moments(self) -> dict[Exponents, Any]:
        _afford(len(self._table) * (1 + len(self.names) // 20))
        return {tuple(map(key.count, range(len(self.names)))): value for key, value in self._table.items()}

    @cached_property
    def _table(self) -> dict[Monomial, Any]:
        return {from_exponents(key): value for key, value in self.moments.items() if sum(key) <= MAX_DEGREE}

    @classmethod
    def from_points(
        cls, names: Sequence[Any], points: Iterable[Iterable[Any]], degree: int, weights: Any = None
    ) -> PseudoExpectation:
        """The true expectation over the points, with weights that are scaled to sum to 1."""
        count, degree = len(elements(names)), _require_degree(degree)
        rows = [several(point) for point in (points.tolist() if hasattr(points, "tolist") else points)]
        if not rows or any(len(row) != count for row in rows):
            raise ValueError(f"points must be one or more rows of {count} coordinates")
        masses = [1] * len(rows) if weights is None else several(weights)
        if len(masses) != len(rows):
            raise ValueError("weights must have one entry for each point")
        flat = _numbers([*masses, *(entry for row in rows for entry in row)], "points and weights")
        kind = object if isinstance(flat[0], fmpq) else float
        mass, table = np.array(flat[: len(rows)], dtype=kind), np.array(flat[len(rows) :], dtype=kind)
        if min(mass) < 0 or not any(mass):
            raise ValueError("weights must be nonnegative, and not all zero")
        _afford(_count(count, degree) * (count + (len(rows) if kind is object else 0)))
        columns, mass = table.reshape(len(rows), count).T, mass / mass.sum()
        moments = {
            key: prod((column**e for column, e in zip(columns, key) if e), start=mass).sum()
            for key in monomials(count, degree)
        }
        return cls(names, moments, degree)

    def reaching(self, degree: int) -> PseudoExpectation:
        """The same functional, callable up to `degree`, though positive only up to its own."""
        extended = copy(self)
        extended._reach = max(self._reach, degree)
        return extended

    @property
    def variables(self) -> tuple[Any, ...]:
        return tuple(symbol_for(name, self._symbols) for name in self.names)

    def __repr__(self) -> str:
        kind = "exact" if self.exact else "numerical"
        names = abridged(", ".join(self.names), 80)
        return printable(f"<{kind} pseudo-expectation of degree {self.degree} in {names}>")

    def _unrounded(self, value: Any) -> Any:
        """A numerical functional takes floats as they come, where an exact one reads them as typed."""
        if self.exact:
            return value
        if isinstance(value, sympy.Basic):
            return with_floats_as_stored(value.as_expr() if isinstance(value, sympy.Poly) else value)
        return read_number(value, as_stored) if is_float(value) else value

    def _read(self, value: Any) -> Expr:
        return read_polynomial(self._unrounded(value), {}, set(self.names))

    def _require_known(self, polynomials: Iterable[Expr]) -> None:
        if strangers := variable_names(polynomials) - set(self.names):
            known = abridged(", ".join(self.names), 80)
            raise ValueError(f"{min(strangers)} is not one of the pseudo-expectation's variables ({known})")

    def _terms(self, polynomial: Expr) -> Terms:
        self._require_known([polynomial])
        terms: Iterable[tuple[Monomial, fmpq]]
        if polynomial.degree <= min(self._reach, 2):
            terms = expand_sparse([polynomial], self.names)[0].items()
        else:
            terms = ((from_exponents(e), c) for e, c in terms_of(polynomial, self.names))
        return [(m, c if self.exact else float(c)) for m, c in terms]

    def _shifted(self, terms: Terms, shift: Monomial = ()) -> Any:
        """Ẽ of the polynomial times this monomial."""
        values = (c * self._table.get(tuple(sorted(m + shift)), 0) for m, c in terms)
        return sum(values, fmpq(0) if self.exact else 0.0)

    def _shown(self, value: Any) -> Any:
        return rational(value) if self.exact else value

    def __call__(self, polynomial: Any) -> Any:
        """Ẽ of the polynomial: a SymPy rational, or a float if the moments are floats."""
        terms = self._terms(self._read(polynomial))
        if (degree := _degree(terms)) > self._reach:
            raise ValueError(
                f"the polynomial has degree {degree}, but the pseudo-expectation has degree {self.degree}"
            )
        return self._shown(self._shifted(terms))

    def _localized(self, terms: Terms, basis: list[Monomial]) -> list[list[Any]]:
        _afford(len(basis) ** 2 * len(terms))
        return [[self._shifted(terms, a + b) for b in basis] for a in basis]

    def _basis(self, degree: int) -> list[Monomial]:
        _afford(_count(len(self.names), degree) * (1 + degree // 4))
        return monomials_up_to(range(len(self.names)), degree)

    def moment_matrix(self, basis: Any = None) -> Any:
        """The matrix `Ẽ[b_i·b_j]`, in SymPy or NumPy. By default b is all monomials up to half the degree."""
        if basis is None:
            rows = self._localized(self._terms(ONE), self._basis(self.degree // 2))
            rows = [[self._shown(entry) for entry in row] for row in rows]
        else:
            read = [self._read(element) for element in elements(basis)]
            rows = [[self(a * b) for b in read] for a in read]
        return sympy.Matrix(rows) if self.exact else np.array(rows)

    def _low_moments(self, degree: int, wanted: str) -> NDArray[np.float64]:
        """The moments of degree 1 as a vector, or of degree 2 as a matrix."""
        if self.degree < degree:
            raise ValueError(
                f"a {wanted} needs degree {degree}, but the pseudo-expectation has {self.degree}"
            )
        count = len(self.names)
        _afford(count**degree)
        keys = combinations_with_replacement(range(count), degree)
        values = np.array([float(self._table.get(key, 0)) for key in keys])
        if degree == 1:
            return values
        matrix, upper = np.empty((count, count)), np.triu_indices(count)
        matrix[upper] = matrix[upper[::-1]] = values
        return matrix

    def mean(self) -> NDArray[np.float64]:
        """Ẽx in floating point, in the order of `variables`."""
        return self._low_moments(1, "mean")

    def covariance(self) -> NDArray[np.float64]:
        """`Ẽ[xxᵀ] − Ẽx·Ẽxᵀ` in floating point, in the order of `variables`."""
        second, mean = self._low_moments(2, "covariance"), self.mean()
        return second - np.outer(mean, mean)

    def sample_gaussian(self, count: int, random_state: Any = None) -> NDArray[np.float64]:
        """`count` rows from the Gaussian with this mean and covariance.

        `random_state` is a seed, a NumPy generator, or None for fresh draws.
        """
        if isinstance(count, bool) or not isinstance(count, numbers.Integral) or count < 0:
            raise ValueError(f"count must be a nonnegative integer, not {count!r}")
        mean, (variances, axes) = self.mean(), np.linalg.eigh(self.covariance())
        if variances.min(initial=0) < -TOLERANCE * (1 + mean @ mean + variances.max(initial=0)):
            raise ValueError("the covariance is not positive semidefinite, so no Gaussian has these moments")
        is_generator = isinstance(random_state, np.random.RandomState)
        random = random_state if is_generator else np.random.default_rng(random_state)
        draws: NDArray[np.float64] = random.standard_normal((int(count), len(mean)))
        return mean + (draws * np.sqrt(variances.clip(0))) @ axes.T

    def _size(self, terms: Terms, shift: Monomial = ()) -> float:
        """The scale against which a numerical error in `_shifted` is judged."""
        return float(
            sum(abs(c) * max(1, abs(self._table.get(tuple(sorted(m + shift)), 0))) for m, c in terms)
        )

    def _nearly_vanishes(self, equality: Expr, tolerance: float) -> bool:
        terms = self._terms(equality)
        shifts = self._basis(self.degree - _degree(terms)) if _degree(terms) <= self.degree else []
        return all(abs(self._shifted(terms, s)) <= tolerance * self._size(terms, s) for s in shifts)

    def _nearly_positive(self, multiplier: Expr, tolerance: float) -> bool:
        terms = self._terms(multiplier)
        if not terms or _degree(terms) > self.degree:
            return True
        basis = self._basis((self.degree - _degree(terms)) // 2)
        # Scaling each row by its own size keeps one large moment from hiding a fault among the small ones.
        scales = np.sqrt([self._size(terms, element + element) for element in basis])
        matrix = np.array(self._localized(terms, basis)) / np.outer(scales, scales)
        return bool(np.linalg.eigvalsh(matrix)[0] >= -tolerance)

    def _meets(self, given: Sequence[Relation], tolerance: float) -> bool:
        if self.exact:
            try:
                require_pseudo_expectation(given, self.names, self.moments, self.degree)
            except InvalidProof:
                return False
            return True
        degrees = {r.polynomial: _degree(self._terms(r.polynomial)) for r in given if not r.is_equality}
        multipliers = list(islice(products(list(degrees.items()), self.degree), MAX_CONSTRAINT_PRODUCTS + 1))
        if len(multipliers) > MAX_CONSTRAINT_PRODUCTS:
            raise TooLarge(
                f"the constraints have more than the limit of {MAX_CONSTRAINT_PRODUCTS:,} products"
            )
        equalities = (relation.polynomial for relation in given if relation.is_equality)
        return all(self._nearly_vanishes(equality, tolerance) for equality in equalities) and all(
            self._nearly_positive(multiplier, tolerance) for multiplier, _ in multipliers
        )

    def violation(self, given: Any = None, tolerance: float = TOLERANCE) -> str | None:
        """Why this is not a pseudo-expectation that satisfies `given`, or None if it is one."""
        relations = read_given([self._unrounded(item) for item in several(given)], {}, set(self.names))
        self._require_known(relation.polynomial for relation in relations)
        mass = self._shifted(self._terms(ONE))
        if abs(mass - 1) > (0 if self.exact else tolerance):
            return f"it maps 1 to {mass}"
        if self._meets(relations, tolerance):
            return None
        if not self._meets((), tolerance):
            return "it is negative on a square"
        for relation in relations:
            if not self._meets([relation], tolerance):
                return f"it breaks {abridged(relation_text(relation), 120)}"
        return "it is negative on a square times a product of several of the inequalities"

    def satisfies(self, given: Any = None, tolerance: float = TOLERANCE) -> bool:
        """Whether Ẽ1 = 1, and up to the degree Ẽ is zero on multiples of the equalities, and nonnegative on
        squares times products of the inequalities. `tolerance` applies to numerical moments only.
        """
        return self.violation(given, tolerance) is None

    def apply(self, theorem: Any, tolerance: float = TOLERANCE) -> Any:
        """Ẽ of the theorem's polynomial, after checking all that makes it nonnegative.

        The proof must have no denominator and at most this degree, and Ẽ must satisfy its hypotheses.
        """
        theorem = proved(theorem)
        if theorem.uses_denominator:
            raise ValueError("the proof used a denominator, so it says nothing about pseudo-expectations")
        if theorem.degree > self.degree:
            raise ValueError(
                f"the proof has degree {theorem.degree}, too high for a pseudo-expectation of degree "
                f"{self.degree}"
            )
        if fault := self.violation(theorem.statement.given, tolerance):
            raise ValueError(f"the theorem does not apply to this functional: {fault}")
        return self(theorem.bare_graph)

    def reweigh(self, weight: Any, tolerance: float = TOLERANCE) -> PseudoExpectation:
        """`f ↦ Ẽ[w·f]/Ẽw`, whose degree is lower by that of w. It satisfies whatever Ẽ does.

        The weight w is written as a sum of squares, such as `W**2`, or is a theorem that Ẽ can apply.
        """
        if isinstance(weight, Result):
            theorem: Any = weight
            self.apply(theorem, tolerance)
        else:
            polynomial = self._read(weight)
            try:
                theorem = evident(polynomial)
            except ValueError:
                raise ValueError(
                    f"the weight {abridged(polynomial_text(polynomial), 80)} is not written as a sum of "
                    "squares: pass its square, or a theorem that it is nonnegative"
                ) from None
        if theorem.degree > self.degree:
            raise ValueError(
                f"the weight has degree {theorem.degree}, but the pseudo-expectation has degree {self.degree}"
            )
        terms, degree = self._terms(theorem.bare_graph), self.degree - theorem.degree
        mass, basis = self._shifted(terms), self._basis(degree)
        if mass <= (0 if self.exact else tolerance * self._size(terms)):
            raise ValueError(f"the weight's pseudo-expectation must be clearly positive, not {mass}")
        _afford(len(basis) * len(terms))
        moments = {key: self._shifted(terms, key) / mass for key in basis}
        return PseudoExpectation.from_table(self.variables, moments, degree)


def _degree(terms: Terms) -> int:
    return max((len(monomial) for monomial, _ in terms), default=0)


class NoProof(Answer, Certified):
    """No denominator-free proof of this `degree` exists. The claim may still be true.

    `pseudo_expectation` is nonnegative on all that such a proof can derive, and negative on the claim.
    """

    status = "no-proof"
    kind = "no-proof"
    _in_file = ("statement", "claim", "polynomial", "pseudo_expectation", "degree")

    def __init__(
        self, statement: Statement, witness: PseudoExpectation, symbols: Symbols | None = None
    ) -> None:
        self._hold(Separation(statement, witness.names, witness.moments, witness.degree), symbols)

    def _hold(self, evidence: Separation, symbols: Symbols | None = None) -> None:
        super().__init__(evidence.statement, symbols)
        witness = PseudoExpectation(evidence.variables, evidence.moments, evidence.degree)
        self.pseudo_expectation = witness.reaching(max(part.degree for part in self.statement.polynomials))
        self.degree = evidence.degree

    def to_document(self) -> dict[str, Any]:
        witness = self.pseudo_expectation
        moments = [[list(exponents), str(value)] for exponents, value in witness.moments.items() if value]
        return self._document(degree=self.degree, variables=list(witness.names), moments=moments)
