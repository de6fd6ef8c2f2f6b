"""Sampling error is additive: `±(P̂ − P) ≼ η‖u‖^d`. With Lemma 7, that gives Theorem 6 its hypotheses."""

from collections.abc import Sequence
from math import comb, lcm
from operator import add
from typing import Any

import numpy as np
from flint import fmpq, fmpz_mat

from sosproofs.exact.matrices import just_above, to_floats
from sosproofs.exact.monomials import multinomial
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, combination, power_product
from sosproofs.lemmas.codes import Exponents, forms
from sosproofs.lemmas.dictionary import KnownDictionary, read_dictionary
from sosproofs.lemmas.lemma import Lemma, Squares
from sosproofs.lemmas.letters import Letters, raised
from sosproofs.lemmas.moment_forms import moment_form
from sosproofs.lemmas.moments import Bounds, moment_bounds
from sosproofs.lemmas.parameters import even, exact_matrix, positive, read_phi, scalar
from sosproofs.results.building import at_most, gram

MAX_BASIS = 220
SAMPLES_PER_BLOCK = 2_000


def _sample_moments(rows: Sequence[Sequence[fmpq]], basis: list[Exponents]) -> dict[Exponents, fmpq]:
    """The exact mean of y^(α+β) over the samples, for α and β in the basis."""
    denominator = lcm(*{int(entry.q) for row in rows for entry in row})
    sums = fmpz_mat(len(basis), len(basis))
    for start in range(0, len(rows), SAMPLES_PER_BLOCK):
        block = [
            [int(entry * denominator) for entry in row] for row in rows[start : start + SAMPLES_PER_BLOCK]
        ]
        columns = np.array(block, dtype=object).T
        lifted = fmpz_mat(
            [np.prod([y**e for y, e in zip(columns, alpha) if e], axis=0).tolist() for alpha in basis]
        )
        sums += lifted * lifted.transpose()
    divisor = len(rows) * denominator ** (2 * sum(basis[0]))
    return {
        tuple(map(add, alpha, beta)): fmpq(sums[i, j], divisor)
        for i, alpha in enumerate(basis)
        for j, beta in enumerate(basis[: i + 1])
    }


def _spectral_bound(errors: list[list[fmpq]], weights: list[int]) -> fmpq:
    """An η for which `ηD ± Δ` are both semidefinite, where D is diagonal with entries 1/weight."""
    largest = max(abs(entry) for row in errors for entry in row)
    if not largest:
        return fmpq(0)
    unit = fmpq(10) ** (len(str(largest.p)) - len(str(largest.q)))
    roots = np.sqrt(np.array(weights, dtype=float))
    scaled = to_floats([[entry / unit for entry in row] for row in errors]) * np.outer(roots, roots)
    return unit * just_above(float(np.abs(np.linalg.eigvalsh(scaled)).max()))


def _error_bounds(dictionary: KnownDictionary, P: Expr, samples: Any, d: int, scale: Any) -> Bounds:
    u, h = dictionary.variables, d // 2
    if comb(len(u) + h - 1, h) > MAX_BASIS:
        raise TooLarge(f"n = {len(u)} and d = {d} need a Gram matrix past the limit of order {MAX_BASIS}")
    factor, rows = positive(scale, "scale"), exact_matrix(samples, "samples")
    if len(rows[0]) != len(u):
        raise ValueError(f"samples must be rows of length {len(u)}, like A's columns, not {len(rows[0])}")
    basis = forms(len(u), h)
    observed = {gamma: factor * mean for gamma, mean in _sample_moments(rows, basis).items()}
    try:
        (expanded,) = expand([P], [coordinate.name for coordinate in u])
    except TooLarge as limit:
        raise TooLarge(f"P is too long to compare with the samples ({limit}): shorten A's entries") from None
    error = {gamma: mean - expanded[gamma] / multinomial(gamma) for gamma, mean in observed.items()}
    errors = [[error[tuple(map(add, alpha, beta))] for beta in basis] for alpha in basis]
    weights = [multinomial(alpha) for alpha in basis]
    eta = _spectral_bound(errors, weights)

    def monomial(exponents: Exponents) -> Expr:
        return power_product(zip(u, exponents))

    # In the basis b_α = mult(α)·u^α, P̂ − P is bᵀΔb, and ‖u‖^d is bᵀDb.
    elements = [monomial(alpha) * weight for alpha, weight in zip(basis, weights)]
    empirical = combination(
        (observed[gamma] * multinomial(gamma), monomial(gamma)) for gamma in sorted(observed, reverse=True)
    )
    margin = dictionary.norm.bare_graph**h * eta
    halves = []
    for sign, claim in ((1, at_most(P - margin, empirical)), (-1, at_most(empirical, P + margin))):
        matrix = [[sign * entry for entry in row] for row in errors]
        for i, weight in enumerate(weights):
            matrix[i][i] += eta / weight
        halves.append(Lemma(gram(elements, matrix).restate(claim), u, eta=eta))
    letters = dictionary.letters()
    centre, margin = letters.P(P, d), letters.number("η", eta) * letters.U**h
    return _around(Bounds(*halves), letters, centre, margin, d)


def _around(bounds: Bounds, letters: Letters, centre: Expr, margin: Expr, d: int) -> Bounds:
    """The bounds, displayed as those of P̂ within a margin of the centre."""
    meaning = f"the mean of ⟨y,u⟩{raised(d)} over the samples y, times the scale"
    empirical = letters.polynomial("P̂", bounds.upper.statement.claim.left, meaning)
    bounds.lower.shown_as(letters, at_most(centre - margin, empirical))
    bounds.upper.shown_as(letters, at_most(empirical, centre + margin))
    return bounds


def _known(A: Any) -> KnownDictionary:
    dictionary = read_dictionary(A)
    if not isinstance(dictionary, KnownDictionary):
        raise ValueError("A must be a matrix: sampling error is measured against the true dictionary")
    return dictionary


def sampling_error(A: Any, samples: Any, d: int, phi: Any, *, moments: Any = None, scale: Any = 1) -> Bounds:
    """`P − η‖u‖^d <= P̂` and `P̂ <= P + η‖u‖^d`, in degree d, with P as in `moment_bounds`.

    P̂ is `scale` times the mean of ⟨y,u⟩^d over the rows y of `samples`: for codes in {0, ±1}, pass 1/φ.
    Both theorems have `.eta`, the spectral norm of the error in the moment matrix, rounded up.
    """
    d, phi = even(d, "d"), read_phi(phi, zero_allowed=moments is not None)
    dictionary = _known(A)
    generic = Squares(dictionary.m)
    P = dictionary.image(moment_form(generic, d, phi, moments).polynomial, generic)
    return _error_bounds(dictionary, P, samples, d, scale)


def empirical_bounds(
    A: Any, samples: Any, d: int, phi: Any, sigma: Any = None, *, moments: Any = None, scale: Any = 1
) -> Bounds:
    """Theorem 6's hypotheses for the empirical form: `F_d − τ‖u‖^d <= P̂` and `P̂ <= F_d + τ‖u‖^d`.

    `.tau` is Lemma 7's τ plus the `.eta` of `sampling_error`. Both also have `.sigma` and `.phi`.
    """
    d, dictionary = even(d, "d"), _known(A)
    lower, upper = moment_bounds(dictionary, d, phi, sigma, moments=moments)
    P = lower.statement.claim.right
    below, above = _error_bounds(dictionary, P, samples, d, scale)
    constants = {name: scalar(value, name) for name, value in {**upper.constants, **above.constants}.items()}
    tau = constants["tau"] = constants["tau"] + constants["eta"]

    empirical, F_d, norm = above.statement.claim.left, dictionary.F(d), dictionary.norm ** (d // 2)
    opaque, margin = [empirical, P, F_d, dictionary.norm.bare_graph], norm.bare_graph * tau
    halves = (
        (lower + below + upper.tau * norm).restate(at_most(F_d - margin, empirical), opaque),
        (upper + above).restate(at_most(empirical, F_d + margin), opaque),
    )
    bounds, letters = (
        Bounds(*(Lemma(half, dictionary.variables, **constants) for half in halves)),
        dictionary.letters(),
    )
    return _around(bounds, letters, letters.F(d), letters.number("τ", tau) * letters.U ** (d // 2), d)
