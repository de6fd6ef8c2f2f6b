"""Lemma 9: a pseudo-distribution on the sphere with large F_d is correlated with some atom."""

from functools import partial
from math import log10
from typing import Any

import sympy
from flint import fmpq

from sosproofs.lemmas.dictionary import read_dictionary
from sosproofs.lemmas.elementary import am_gm, power_monotonicity
from sosproofs.lemmas.every_size import IndexedLemma, notation, parameter
from sosproofs.lemmas.hoelder import holder_for_every_size, holder_in
from sosproofs.lemmas.lemma import Lemma, Squares
from sosproofs.lemmas.parameters import even, positive, read_sigma
from sosproofs.results.building import assume, at_least, at_most, chain, equal
from sosproofs.results.indexed.building import AllSizes
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.symbolic import rational

# B is stationary at the best ρ, so rounding ρ to this many digits costs B about twice as many.
RHO_DIGITS = 7
ROUTES = ("direct", "holder")


def _root_below(value: fmpq, p: int) -> fmpq:
    """The p-th root: itself if it is a short fraction, or else rounded down to a short decimal."""
    root = fmpq(value.p.root(p), value.q.root(p))
    if root**p == value and root.q < 10**RHO_DIGITS:
        return root
    scale = fmpq(10) ** (RHO_DIGITS - int((log10(int(value.p)) - log10(int(value.q))) / p))
    return (value * scale**p).floor().root(p) / scale


def _on_sphere(generic: Squares, sigma: fmpq) -> Theorem:
    """`F_2 <= σ`, given `U == 1` and `F_2 <= σU`."""
    F_2, U = generic.F(2), generic.U
    return (assume(equal(U, 1), times=-sigma) + assume(at_most(F_2, U * sigma))).restate(at_most(F_2, sigma))


def _direct(
    generic: Squares, d: int, k: int, theta: fmpq, sigma: fmpq, rho: fmpq
) -> tuple[Theorem, dict[str, fmpq]]:
    """AM-GM between each z_i and ρ, weighted by z_i and summed, is `F_k >= slope·F_d − toll·F_2`."""
    p, q, F = d // 2 - 1, k // 2 - 1, generic.F
    slope, toll = fmpq(q, p) * rho ** (q - p), fmpq(q - p, p) * rho**q
    B = slope * theta - toll * sigma
    tangent = am_gm(p, q - p).substitute(y=rho)
    tangents = sum(sign * tangent.substitute(x=sign.bare_graph) for sign in generic.signs)
    frame = _on_sphere(generic, sigma)
    theorem = (toll * frame + tangents / p).restate(at_least(F(k), (F(d) - theta) * slope + B))
    return theorem, {"rho": rho, "slope": slope, "bound": B / len(generic.z)}


def _through_holder(
    generic: Squares, d: int, k: int, theta: fmpq, sigma: fmpq
) -> tuple[Theorem, dict[str, fmpq]]:
    """`θ^s ≼ F_d^s ≼ F_2^s·F_k ≼ σ^s·F_k`, so only the number σ^s is ever divided by."""
    s, F = k // (d - 2), generic.F
    holder = holder_in(generic, d, s)
    frame = _on_sphere(generic, sigma)
    power = power_monotonicity(s)
    chain = (
        power.substitute(f=generic.nonnegative(2), g=sigma).using(frame) * generic.nonnegative(k)
        + holder
        + power.substitute(f=theta, g=F(d))
    )
    B = (theta / sigma) ** s
    theorem = (chain / sigma**s).restate(at_least(F(k), B), opaque=[F(2), F(d), F(k)])
    return theorem, {"bound": B / len(generic.z)}


def _for_every_dictionary(d: int, k: int, theta: Any, sigma: Any, rho: Any, route: str) -> Lemma:
    """The same two arguments, with sums over an index."""
    p, q, s, m = d // 2 - 1, k // 2 - 1, k // (d - 2), sympy.Symbol("m")
    steps = notation([2, d, k])
    frame = steps.assume(f"F2 <= {sigma}*U") + steps.assume("U == 1", times=-sigma)
    frame = frame.restate(f"F2 <= {sigma}")
    if route == "holder":
        power = steps.lemma(power_monotonicity(s))
        links = [
            power.substitute(f=theta, g=f"F{d}"),
            holder_for_every_size(d, s),
            (power.substitute(f=steps.evident("F2"), g=sigma).using(frame) * steps.evident(f"F{k}")).restate(
                f"F2^{s}*F{k} <= {sigma**s}*F{k}"
            ),
        ]
        bound = (theta / sigma) ** s / m
        return IndexedLemma(steps.lemma(chain(links)), sigma=sigma, theta=theta, bound=bound)
    slope, toll = rational(fmpq(q, p)) * rho ** (q - p), rational(fmpq(q - p, p)) * rho**q
    steps = AllSizes(frame, f"`slope` := {slope}", f"B := `slope`*{theta} - ({toll * sigma})")
    sign = steps.evident(rho) if rho.is_number else steps.assume("rho >= 0")
    tangent = steps.lemma(am_gm(p, q - p)).substitute(x=steps.square("v_k"), y=sign)
    theorem = ((q - p) * sign**q * frame + (steps.square("v_k") * tangent).sum_over("k")) / p
    theorem = theorem.restate(f"F{k} >= `slope`*(F{d} - {theta}) + B")
    bound = (slope * theta - toll * sigma) / m
    return IndexedLemma(theorem, sigma=sigma, theta=theta, rho=rho, slope=slope, bound=bound)


def correlation(
    A: Any, d: int, k: int, theta: Any = None, sigma: Any = None, *, rho: Any = None, route: str = "direct"
) -> Lemma:
    """Lemma 9: `F_k >= slope·(F_d − θ) + B` given `‖u‖² == 1`, in degree k, where `F_k = Σ ⟨a_i,u⟩^k`.

    So if a degree-k pseudo-expectation on the sphere has `Ẽ F_d >= θ`, some atom has
    `Ẽ⟨a_i,u⟩^k >= .bound`, which is B/m. With p = d/2 − 1 and q = k/2 − 1, `.slope` is `(q/p)·ρ^(q−p)` and
    `B = slope·θ − (q/p − 1)·ρ^q·σ`. `.rho` is by default close to the best, `(θ/σ)^(1/p)`.

    `route="holder"` follows the lecture notes: `F_k >= (θ/σ)^s` for s = k/(d−2), in degree ds, given
    `‖u‖² == 1` and the constraint `θ <= F_d`. Both routes have `.sigma`, `.theta` and `.bound`.

    With None for A it holds for every n and m, given `F2 <= σU`. A θ or σ that is left out then stays
    symbolic, and so does ρ unless both are numbers. The route through Hölder states `θ^s <= σ^s·F_k`.
    """
    d = even(d, "d")
    if route not in ROUTES:
        raise ValueError(f"route must be 'direct' or 'holder', not {route!r}")
    k = even(k, "k", d if route == "direct" else d - 2)
    if route == "holder" and k % (d - 2):
        raise ValueError(f"k must be a multiple of d − 2 = {d - 2} for the route through Hölder, not {k}")
    if route == "holder" and rho is not None:
        raise ValueError("rho belongs to the direct route only")
    if A is None:
        theta = parameter(theta, "theta", partial(positive, name="theta"))
        sigma = parameter(sigma, "sigma", read_sigma)
        if rho is None and (theta / sigma).is_number:
            rho = _root_below(positive(theta / sigma, "theta/sigma"), d // 2 - 1)
        rho = parameter(rho, "rho", partial(positive, name="rho"))
        return _for_every_dictionary(d, k, theta, sigma, rho, route)
    theta, dictionary = positive(theta, "theta"), read_dictionary(A)
    sigma, condition = dictionary.condition(sigma)
    generic = Squares(dictionary.m)
    if route == "holder":
        theorem, constants = _through_holder(generic, d, k, theta, sigma)
    else:
        rho = _root_below(theta / sigma, d // 2 - 1) if rho is None else positive(rho, "rho")
        theorem, constants = _direct(generic, d, k, theta, sigma, rho)
    theorem = dictionary.put_in(theorem, generic).using(condition)
    lemma = Lemma(theorem, dictionary.variables, sigma=sigma, theta=theta, **constants)
    letters = dictionary.letters()
    letters.number("σ", sigma)
    F, threshold, B = (
        letters.F,
        letters.number("θ", theta),
        letters.number("B", constants["bound"] * dictionary.m),
    )
    if route == "holder":
        return lemma.shown_as(letters, at_least(F(k), B), at_most(threshold, F(d)))
    return lemma.shown_as(
        letters, at_least(F(k), letters.number("c", constants["slope"]) * (F(d) - threshold) + B)
    )
