"""Dictionaries, known or unknown, and the σ-dictionary condition `‖Aᵀu‖² ≼ σ‖u‖²`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np
import sympy
from flint import fmpq, fmpq_mat

from sosproofs.exact.matrices import (
    just_above,
    negative_direction,
    primitive,
    roundings,
    to_floats,
)
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import Expr, combination, substitute, total, variable
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.lemmas.every_size import IndexedLemma, notation, parameter
from sosproofs.lemmas.lemma import MAX_ATOMS, Lemma, Squares, add_up, indexed, power_sum
from sosproofs.lemmas.letters import Letters
from sosproofs.lemmas.parameters import exact_entry, positive, read_sigma, table, whole
from sosproofs.results.base import Refutation
from sosproofs.results.building import assume, at_most, gram, square
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.notation import abridged

MAX_DIMENSION = 300
# The default σ is the top eigenvalue itself if that is a fraction with at most this denominator.
EXACT_EIGENVALUE_DENOMINATOR = 1_000
EIGENVALUE_ERROR = 1e-12
# AAᵀ has the product of all the columns' squared lengths as its denominator. Past this many bits, their
# reciprocals are first rounded up to as many significant bits, which keeps the Gram matrix short.
WEIGHT_BITS = 64
# Squared forms are summed this many at a time, so that the kernel never holds all of them expanded.
FORMS_PER_GROUP = 32


class Dictionary(ABC):
    """The polynomials that the lemmas speak of, each as the theorem that it is nonnegative."""

    def __init__(self, variables: Sequence[Expr], norm: Theorem, squares: Sequence[Theorem]) -> None:
        self.variables = variables
        self.norm = norm
        self.squares = squares
        self.m = len(squares)

    def F(self, k: int) -> Expr:
        """`F_k = Σ ⟨a_i,u⟩^k`, for even k."""
        return power_sum([term.bare_graph for term in self.squares], k // 2)

    def bounded_by(self, sigma: fmpq) -> Relation:
        return at_most(self.F(2), self.norm.bare_graph * sigma)

    @abstractmethod
    def letters(self) -> Letters:
        """The letters in which its lemmas are displayed."""

    @abstractmethod
    def condition(self, sigma: Any) -> tuple[fmpq, Theorem]:
        """σ, and the theorem `F_2 <= σ‖u‖²`."""

    def _images(self, generic: Squares) -> dict[str, Theorem]:
        return dict(zip((node.name for node in [*generic.z, generic.U]), [*self.squares, self.norm]))

    def image(self, polynomial: Expr, generic: Squares) -> Expr:
        """A polynomial in the generic squares z_i and U, for this dictionary."""
        return substitute(
            [polynomial], {name: term.bare_graph for name, term in self._images(generic).items()}
        )[0]

    def put_in(self, theorem: Theorem, generic: Squares) -> Theorem:
        """A theorem in the generic squares z_i and U, for this dictionary."""
        images = self._images(generic)
        return theorem.substitute({name: images[name] for name in theorem.names})


class UnknownDictionary(Dictionary):
    """Stands for any σ-dictionary with m atoms, wherever a lemma takes A.

    The lemma is then stated in `v_i = ⟨a_i,u⟩` and `r = ‖u‖`, given `v_1² + ... + v_m² <= σr²`.
    """

    def __init__(self, m: int) -> None:
        v, r = indexed("v", whole(m, "m", 1, MAX_ATOMS)), variable("r")
        super().__init__([*v, r], square(r), [square(coordinate) for coordinate in v])

    def __repr__(self) -> str:
        return f"UnknownDictionary({self.m})"

    def letters(self) -> Letters:
        forms = f"Σᵢ vᵢ{{}}, where the variable vᵢ stands for ⟨aᵢ,u⟩, for i up to {self.m}"
        return Letters(forms, self.F, self.norm.bare_graph, "r², where r stands for ‖u‖")

    def condition(self, sigma: Any) -> tuple[fmpq, Theorem]:
        if sigma is None:
            raise ValueError("sigma must be given when the dictionary is unknown")
        value = read_sigma(sigma)
        return value, assume(self.bounded_by(value))


def _direction(column: Sequence[Any], number: int) -> list[int]:
    """The column as an integer vector. A common irrational factor, as in (1, 1)/√2, drops out."""
    roots = [e for e in column if isinstance(e, sympy.Expr) and not e.is_Number and e.is_real and e.is_number]
    if roots and not any(isinstance(entry, str) for entry in column):
        ratios = [sympy.radsimp(entry / roots[0]) for entry in column]
        column = ratios if all(ratio.is_Rational for ratio in ratios) else column
    entries = [exact_entry(e, f"the entry of A in row {i}, column {number}") for i, e in enumerate(column, 1)]
    if not any(entries):
        raise ValueError(f"column {number} of A is zero, but each column must give an atom's direction")
    return primitive(entries)


class KnownDictionary(Dictionary):
    """The columns of A as integer vectors s_i, so that `⟨a_i,u⟩² = ⟨s_i,u⟩²/‖s_i‖²` is rational."""

    def __init__(self, A: Any) -> None:
        rows = table(A, "A")
        if len(rows) > MAX_DIMENSION or len(rows[0]) > MAX_ATOMS:
            raise TooLarge(f"A passes the limit of {MAX_DIMENSION} rows and {MAX_ATOMS:,} columns")
        self.columns = [_direction(column, number) for number, column in enumerate(zip(*rows), 1)]
        self.lengths = [sum(entry * entry for entry in column) for column in self.columns]
        u = indexed("u", len(rows))
        self.forms = [combination(zip(column, u)) for column in self.columns]
        squares = [square(form) / length for form, length in zip(self.forms, self.lengths)]
        super().__init__(u, add_up([square(coordinate) for coordinate in u]), squares)

    def letters(self) -> Letters:
        forms = f"Σᵢ ⟨aᵢ,u⟩{{}}, where aᵢ is column i of A, scaled to length 1, for i up to {self.m}"
        return Letters(forms, self.F, self.norm.bare_graph, f"‖u‖², in dimension {len(self.variables)}")

    def _top_eigenpair(self) -> tuple[float, Any]:
        atoms = to_floats([[fmpq(entry, max(map(abs, s))) for entry in s] for s in self.columns])
        atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
        values, vectors = np.linalg.eigh(atoms.T @ atoms)
        return float(values[-1]), vectors[:, -1]

    def _gap(self, sigma: fmpq, weights: Sequence[fmpq]) -> fmpq_mat:
        """`σI − Σ weight_i·s_i·s_iᵀ`."""
        weighted = fmpq_mat([[weight * entry for entry in s] for weight, s in zip(weights, self.columns)])
        gap = -(fmpq_mat(self.columns).transpose() * weighted)
        for i in range(len(self.variables)):
            gap[i, i] += sigma
        return gap

    def _prove_with(self, sigma: fmpq, weights: Sequence[fmpq]) -> Theorem:
        """`σU − F_2 = uᵀ(σI − Σ w_i·s_i·s_iᵀ)u + Σ (w_i − 1/‖s_i‖²)·⟨s_i,u⟩²`, for w_i ≥ 1/‖s_i‖²."""
        theorem = gram(self.variables, self._gap(sigma, weights))
        slack = [weight - fmpq(1, length) for weight, length in zip(weights, self.lengths)]
        if not any(slack) and self.m <= FORMS_PER_GROUP:
            return theorem.restate(self.bounded_by(sigma))
        terms = [form**2 * weight for weight, form in zip(weights, self.forms)]
        rounded = total(total(terms[i : i + FORMS_PER_GROUP]) for i in range(0, self.m, FORMS_PER_GROUP))
        theorem = theorem.restate(at_most(rounded, self.norm.bare_graph * sigma))
        theorem = sum((extra * square(form) for extra, form in zip(slack, self.forms) if extra), theorem)
        return theorem.restate(self.bounded_by(sigma), opaque=[*self.forms, self.norm.bare_graph])

    def decide(self, sigma: fmpq) -> Theorem | list[int]:
        """The theorem `F_2 <= σ‖u‖²`, or else a vector that breaks it."""
        for u in roundings(self._top_eigenpair()[1]):
            products = (sum(a * b for a, b in zip(column, u)) for column in self.columns)
            value = sum(fmpq(product**2, length) for product, length in zip(products, self.lengths))
            if value > sigma * sum(entry * entry for entry in u):
                return u
        if lcm(*self.lengths).bit_length() > WEIGHT_BITS:
            scales = [2 ** (length.bit_length() + WEIGHT_BITS) for length in self.lengths]
            rounded = [fmpq(scale // length + 1, scale) for scale, length in zip(scales, self.lengths)]
            with suppress(InvalidProof):
                return self._prove_with(sigma, rounded)
        exact = [fmpq(1, length) for length in self.lengths]
        try:
            return self._prove_with(sigma, exact)
        except InvalidProof:
            if (direction := negative_direction(self._gap(sigma, exact))) is None:
                raise
            return direction

    def condition(self, sigma: Any) -> tuple[fmpq, Theorem]:
        eigenvalue = self._top_eigenpair()[0]
        if sigma is None:
            simple = Fraction(eigenvalue).limit_denominator(EXACT_EIGENVALUE_DENOMINATOR)
            if abs(simple - eigenvalue) < EIGENVALUE_ERROR * eigenvalue:
                with suppress(TooLarge):
                    value = fmpq(simple.numerator, simple.denominator)
                    if isinstance(outcome := self.decide(value), Theorem):
                        return value, outcome
        value = just_above(eigenvalue) if sigma is None else positive(sigma, "sigma")
        if isinstance(outcome := self.decide(value), Theorem):
            return value, outcome
        raise ValueError(
            f"sigma = {sigma} is too small: ‖Aᵀu‖² exceeds sigma·‖u‖² at u = {abridged(str(outcome), 100)}. "
            f"{float(just_above(eigenvalue))} is enough, and leaving sigma out gives a tight value"
        )


def _for_every_dictionary(sigma: Any) -> Lemma:
    """A matrix is positive semidefinite exactly when it is CCᵀ for some real square C."""
    steps = notation([2])
    gram_matrix = f"sum_k(A[i,k]*A[j,k]) + sum_h(C[i,h]*C[j,h]) == {sigma}*[i==j]"
    products = steps.assume("v_k == sum_i(A[i,k]*u_i)", times="-v_k - sum_i(A[i,k]*u_i)").sum_over("k")
    form = steps.assume(gram_matrix, times="-u_i*u_j").sum_over("i, j")
    theorem = products + form + steps.evident("sum_h(sum_i(C[i,h]*u_i)^2)")
    return IndexedLemma(theorem.restate(f"F2 <= {sigma}*U"), sigma=sigma)


def read_dictionary(A: Any) -> Dictionary:
    return A if isinstance(A, Dictionary) else KnownDictionary(A)


def _as_lemma(theorem: Theorem, dictionary: Dictionary, sigma: fmpq) -> Lemma:
    letters = dictionary.letters()
    claim = Relation(letters.F(2), "<=", letters.number("σ", sigma) * letters.U)
    return Lemma(theorem, dictionary.variables, sigma=sigma).shown_as(letters, claim)


def sigma_dictionary(A: Any, sigma: Any = None) -> Lemma | Refutation:
    """Definition 1: `‖Aᵀu‖² <= σ‖u‖²`, in degree 2, with the columns of A scaled to length 1.

    By default `.sigma` is the top eigenvalue of AAᵀ: exactly, if that is a simple fraction, and otherwise
    rounded up to seven digits. A smaller `sigma` is refuted by an integer vector.

    With None for A it is `F2 <= σU` for every n and m, given `v = Aᵀu` and `AAᵀ + CCᵀ = σI` for some C.
    """
    if A is None:
        return _for_every_dictionary(parameter(sigma, "sigma", read_sigma))
    dictionary = read_dictionary(A)
    if sigma is None or not isinstance(dictionary, KnownDictionary):
        value, theorem = dictionary.condition(sigma)
        return _as_lemma(theorem, dictionary, value)
    value = positive(sigma, "sigma")
    outcome = dictionary.decide(value)
    if isinstance(outcome, Theorem):
        return _as_lemma(outcome, dictionary, value)
    point = {coordinate.name: fmpq(entry) for coordinate, entry in zip(dictionary.variables, outcome)}
    return Refutation(Statement(dictionary.bounded_by(value)), point)
