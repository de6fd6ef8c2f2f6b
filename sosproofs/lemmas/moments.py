"""Lemma 7: the moment form of nice codes lies between F_d and F_d + τ‖u‖^d."""

from functools import partial
from math import prod
from typing import Any, NamedTuple

from flint import fmpq

from sosproofs.exact.monomials import multinomial
from sosproofs.lemmas.dictionary import read_dictionary
from sosproofs.lemmas.elementary import power_monotonicity
from sosproofs.lemmas.every_size import IndexedLemma, parameter
from sosproofs.lemmas.lemma import Lemma, Squares, add_up
from sosproofs.lemmas.moment_forms import moment_form, weight_in_form
from sosproofs.lemmas.nice_codes import MAX_ORDER_FOR_EVERY_SIZE, NiceCodes
from sosproofs.lemmas.parameters import even, read_phi, read_sigma, whole
from sosproofs.results.building import at_most
from sosproofs.results.indexed.theorem import IndexedTheorem
from sosproofs.results.theorem import TRIVIAL

CONSTANTS = ("sharp", "notes")


class Bounds(NamedTuple):
    """A form's two bounds, each stated as `smaller <= larger`."""

    lower: Lemma
    upper: Lemma

    def __repr__(self) -> str:
        if self.lower.reading and self.upper.reading:
            from sosproofs.render.text import describe_bounds

            return describe_bounds(*self)
        return f".lower\n{self.lower!r}\n\n.upper\n{self.upper!r}"

    def _repr_latex_(self) -> str:
        if self.lower.reading and self.upper.reading:
            from sosproofs.render.notebook import displayed_bounds

            return displayed_bounds(*self)
        halves = (
            rf"\texttt{{.{name}}} \\ {str(half._repr_latex_()).strip('$')}"
            for name, half in zip(self._fields, self)
        )
        return r"$\begin{array}{l}" + r" \\[1ex] ".join(halves) + r"\end{array}$"


def _taus(d: int, phi: Any, sigma: Any, constant: str) -> tuple[Any, Any]:
    """The sharp τ, and the one that was asked for."""
    sharp = prod(range(1, d, 2)) * phi * sigma ** (d // 2)
    return sharp, sharp if constant == "sharp" else phi * sigma**d * d**d


def _for_every_dictionary(d: int, phi: Any, sigma: Any, constant: str) -> Bounds:
    whole(d, "d", 4, MAX_ORDER_FOR_EVERY_SIZE)
    h, (sharp, tau) = d // 2, _taus(d, phi, sigma, constant)
    codes = NiceCodes(d, phi, f"tau := {tau}")
    steps, c, weight = codes.steps, codes.c, 1 - codes.c * phi

    def at_least(value: Any, least: int) -> IndexedTheorem:
        return steps.evident(value - least) if value.is_number else steps.assume(f"{value} >= {least}")

    sign = at_least(phi, 0)
    power = steps.lemma(power_monotonicity(h)).substitute(f=steps.evident("F2"), g=f"{sigma}*U")
    refined = codes.upper(sign) + c * sign * power
    refined = refined.restate(f"P <= ({weight})*F{d} + {'tau' if tau == sharp else sharp}*U^{h}")
    upper = refined + c * sign * steps.evident(f"F{d}")
    if tau != sharp:
        # The notes' τ is the larger as σ ≥ 1, which holds for unit atoms.
        above_one = at_least(sigma, 1)
        powers = [(above_one + 1) ** exponent for exponent in range(d)]
        excess = d**d * above_one * sum(powers[h:]) + (d**d - c) * powers[h]
        upper += sign * excess * steps.evident(f"U^{h}")
    shared = {"sigma": sigma, "phi": phi}
    halves = codes.lower(), upper.restate(f"P <= F{d} + tau*U^{h}")
    bounds = Bounds(*(IndexedLemma(half, **shared, tau=tau) for half in halves))
    bounds.upper.refined = IndexedLemma(refined, **shared, tau=sharp, weight=weight)
    return bounds


def moment_bounds(
    A: Any, d: int, phi: Any = None, sigma: Any = None, *, moments: Any = None, constant: str = "sharp"
) -> Bounds:
    """Lemma 7, in degree d: `F_d <= P` and `P <= F_d + τ‖u‖^d`, for `P = E⟨Ax,u⟩^d` and `F_d = ‖Aᵀu‖_d^d`.

    The codes x are standard, or any (d, φ)-nice ones given by their `moments`. With c = (d−1)!!, τ is the
    sharp `cφσ^(d/2)`, or `φσ^d·d^d` if `constant="notes"`. Both theorems have `.sigma`, `.phi` and `.tau`.
    The upper one has `.refined`, the stronger `P <= weight·F_d + τ‖u‖^d` with `.weight` = 1 − cφ.

    With None for A it holds for every n and m and all nice codes, given `F2 <= σU`. A φ or σ that is left
    out then stays symbolic.
    """
    d = even(d, "d")
    if constant not in CONSTANTS:
        raise ValueError(f"constant must be 'sharp' or 'notes', not {constant!r}")
    if A is None:
        if moments is not None:
            raise ValueError("moments have one size: leave them out, and the lemma covers all nice codes")
        phi = parameter(phi, "phi", partial(read_phi, zero_allowed=True))
        return _for_every_dictionary(d, phi, parameter(sigma, "sigma", read_sigma), constant)
    phi, dictionary = read_phi(phi, zero_allowed=moments is not None), read_dictionary(A)
    generic = Squares(dictionary.m)
    P, mixed, opaque = moment_form(generic, d, phi, moments)
    sigma, condition = dictionary.condition(sigma)
    h, c, F_2, F_d, U = d // 2, prod(range(1, d, 2)), generic.F(2), generic.F(d), dictionary.norm
    weight, (sharp, tau) = 1 - c * phi, _taus(d, phi, sigma, constant)

    # Term by term, F_d ≼ P ≼ (1 − cφ)F_d + cφF_2^h, because mult(2β) ≤ c·mult(β).
    surplus = spare = 0 * TRIVIAL
    for shape, moment, term in mixed:
        coefficient = moment * weight_in_form(shape)
        surplus += coefficient * term
        spare += (c * phi * multinomial(shape) - coefficient) * term
    lower = dictionary.put_in(surplus.restate(at_most(F_d, P), opaque), generic)
    spare = spare.restate(at_most(P, F_d * weight + F_2**h * (c * phi)), opaque)

    # The σ-dictionary condition, raised to the power h, trades F_2^h for σ^h·U^h.
    power = power_monotonicity(h).substitute(f=generic.nonnegative(2), g=generic.U * sigma)
    refined = (spare + c * phi * power).restate(at_most(P, F_d * weight + generic.U**h * sharp), opaque)
    refined = dictionary.put_in(refined, generic).using(condition)

    P, F_d = lower.statement.claim.right, dictionary.F(d)
    upper = refined + c * phi * add_up([square**h for square in dictionary.squares]) + (tau - sharp) * U**h
    upper = upper.restate(at_most(P, F_d + U.bare_graph**h * tau), opaque=[P, F_d, U.bare_graph])

    shared: dict[str, fmpq] = {"sigma": sigma, "phi": phi}
    bounds = Bounds(*(Lemma(half, dictionary.variables, **shared, tau=tau) for half in (lower, upper)))
    bounds.upper.refined = Lemma(refined, dictionary.variables, **shared, tau=sharp, weight=weight)

    letters = dictionary.letters()
    P, F_d, margin = letters.P(P, d), letters.F(d), letters.number("τ", tau) * letters.U**h
    letters.number("σ", sigma)
    letters.number("φ", phi)
    bounds.lower.shown_as(letters, at_most(F_d, P))
    bounds.upper.shown_as(letters, at_most(P, F_d + margin))
    letters.number("τ", sharp)
    bounds.upper.refined.shown_as(letters, at_most(P, letters.number("w", weight) * F_d + margin))
    return bounds
