"""Lemma 7: the moment form of nice codes lies between F_d and F_d + τ‖u‖^d."""

from math import prod
from typing import Any, NamedTuple

from flint import fmpq

from sosproofs.lemmas.codes import multinomial
from sosproofs.lemmas.dictionary import read_dictionary
from sosproofs.lemmas.elementary import power_monotonicity
from sosproofs.lemmas.lemma import Lemma, Squares, add_up
from sosproofs.lemmas.moment_forms import moment_form, weight_in_form
from sosproofs.lemmas.parameters import even, read_phi
from sosproofs.results.building import at_most
from sosproofs.results.theorem import TRIVIAL

CONSTANTS = ("sharp", "notes")


class Bounds(NamedTuple):
    """A form's two bounds, each stated as `smaller <= larger`."""

    lower: Lemma
    upper: Lemma

    def __repr__(self) -> str:
        return f".lower\n{self.lower!r}\n\n.upper\n{self.upper!r}"

    def _repr_latex_(self) -> str:
        halves = (
            rf"\texttt{{.{name}}} \\ {str(half._repr_latex_()).strip('$')}"
            for name, half in zip(self._fields, self)
        )
        return r"$\begin{array}{l}" + r" \\[1ex] ".join(halves) + r"\end{array}$"


def moment_bounds(
    A: Any, d: int, phi: Any, sigma: Any = None, *, moments: Any = None, constant: str = "sharp"
) -> Bounds:
    """Lemma 7, in degree d: `F_d <= P` and `P <= F_d + τ‖u‖^d`, for `P = E⟨Ax,u⟩^d` and `F_d = ‖Aᵀu‖_d^d`.

    The codes x are standard, or any (d, φ)-nice ones given by their `moments`. With c = (d−1)!!, τ is the
    sharp `cφσ^(d/2)`, or `φσ^d·d^d` if `constant="notes"`. Both theorems have `.sigma`, `.phi` and `.tau`.
    The upper one has `.refined`, the stronger `P <= weight·F_d + τ‖u‖^d` with `.weight` = 1 − cφ.
    """
    d, phi = even(d, "d"), read_phi(phi, zero_allowed=moments is not None)
    if constant not in CONSTANTS:
        raise ValueError(f"constant must be 'sharp' or 'notes', not {constant!r}")
    dictionary = read_dictionary(A)
    generic = Squares(dictionary.m)
    P, mixed, opaque = moment_form(generic, d, phi, moments)
    sigma, condition = dictionary.condition(sigma)
    h, c, F_2, F_d, U = d // 2, prod(range(1, d, 2)), generic.F(2), generic.F(d), dictionary.norm
    weight, sharp = 1 - c * phi, c * phi * sigma**h
    tau = sharp if constant == "sharp" else phi * sigma**d * d**d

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
    return bounds
