"""Theorem 6 on its own: the components of a noisy sum of powers."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
import sympy
from scipy import linalg

from sosproofs.kernel.algebra import expand
from sosproofs.learning.diagnostics import RecoveryWarning
from sosproofs.learning.moments.cumulant import fits_well
from sosproofs.learning.sos.forms import PowerSubspace, Space, space
from sosproofs.learning.sos.rounding import (
    MAX_ORDERS,
    next_maximizer,
    require_tractable,
    spread_and_round,
)
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.numbers import with_floats_as_stored
from sosproofs.syntax.parser import parse_polynomial
from sosproofs.syntax.symbolic import from_sympy
from sosproofs.tensors.lifting import Array, Seed

_LEVEL_ROUNDS = 10
_NEGLIGIBLE_MISFIT = 1e-9
# What storing a symmetric tensor in single precision may do to it.
_ASYMMETRY = 1e-5
# Above double precision, so that evaluating constants such as √2 loses nothing.
_DIGITS = 20


def _space_for(dimension: int, order: int, degree: Any, objective: str) -> Space:
    if order < 4 or order % 2:
        raise ValueError(
            f"P must have an even degree of at least 4, not {order}. For order 3, see sosproofs.tensors."
        )
    if degree is not None and (not isinstance(degree, Integral) or degree % 2 or int(degree) < order):
        raise ValueError(
            f"degree must be an even integer of at least {order}, the degree of P; got {degree!r}."
        )
    require_tractable(dimension, int(degree or order), objective)
    return space(dimension, order)


def _read_polynomial(P: Any, degree: Any, objective: str) -> tuple[Space, Array]:
    if isinstance(P, str):
        polynomial = parse_polynomial(P)
    else:
        # Coefficients need not be exact here, so floats and constants are taken at their binary values.
        numeric = P.as_expr().evalf(_DIGITS)
        if numeric.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
            raise ValueError("P has a coefficient that is NaN or infinite.")
        polynomial = from_sympy(with_floats_as_stored(numeric), {})
    names = ordered_names([polynomial])
    if isinstance(P, sympy.Poly):
        generators = [str(generator) for generator in P.gens]
        names = generators + [name for name in names if name not in generators]
    (expanded,) = expand([polynomial], names)
    if expanded.is_zero():
        raise ValueError("P is zero, so it has no components.")
    monomials = np.array(
        [[int(exponent) for exponent in monomial] for monomial in expanded.monoms()], np.int16
    )
    degrees = monomials.sum(axis=1)
    if degrees.min() != degrees.max():
        raise ValueError(
            f"P must be homogeneous, but has terms of degrees {degrees.min()} and {degrees.max()}."
        )
    forms = _space_for(len(names), int(degrees[0]), degree, objective)
    form, largest = np.zeros(forms.size), max(map(abs, expanded.coeffs()))
    form[forms.positions(monomials)] = [float(coefficient / largest) for coefficient in expanded.coeffs()]
    return forms, form / forms.weights


def _read_tensor(P: Any, degree: Any, objective: str) -> tuple[Space, Array]:
    shape = np.shape(P)
    if len(set(shape)) != 1 or not shape[0] or np.iscomplexobj(P):
        raise ValueError(f"P must be a SymPy form or a real tensor with equal sides, got shape {shape}.")
    forms = _space_for(shape[0], len(shape), degree, objective)
    tensor = np.asarray(P, dtype=float)
    if not 0 < (largest := np.abs(tensor).max()) < np.inf:
        raise ValueError("P is zero, or holds NaN or infinity.")
    # One swap and one cycle generate every permutation of the axes.
    for permuted in (tensor.swapaxes(0, 1), np.moveaxis(tensor, 0, -1)):
        if np.abs(tensor - permuted).max() > _ASYMMETRY * largest:
            raise ValueError(
                "The tensor is not symmetric. Average it over the permutations of its axes first."
            )
    return forms, tensor[tuple(forms.factors.T)] / largest * forms.weights


def _span(forms: Space, form: Array, count: int) -> PowerSubspace:
    """The flattening's leading eigenspace, less the multiple of ‖u‖^d that best fits the rest."""
    flattening, sphere = forms.flatten(form), forms.flatten(forms.sphere)

    def settle(level: float) -> tuple[float, PowerSubspace]:
        for _ in range(_LEVEL_ROUNDS):
            span = PowerSubspace.of_matrix(forms.half, flattening - level * sphere, count)
            outside = np.eye(len(sphere)) - span.basis @ span.basis.T
            rest, background = outside @ flattening @ outside, outside @ sphere @ outside
            level = float(np.vdot(rest, background) / np.vdot(background, background))
        return float(np.linalg.norm(rest - level * background)), span

    # Most of the flattening's eigenvalues, relative to the sphere's, equal that multiple.
    typical = float(np.median(linalg.eigh(flattening, sphere, eigvals_only=True)))
    (misfit, span), (other_misfit, other) = settle(0.0), settle(typical)
    return other if other_misfit < misfit / 2 - _NEGLIGIBLE_MISFIT else span


def decompose(
    P: Any,
    n_components: int,
    degree: int | None = None,
    *,
    objective: str = "subspace",
    random_state: Seed = 0,
) -> Array:
    """Theorem 6: unit rows close to the aᵢ, from a form P within τ‖u‖^d of Σ⟨aᵢ,u⟩^d.

    Parameters
    ----------
    P : SymPy expression, Poly, text, or symmetric tensor
        A form of even degree d ≥ 4, whose coefficients may be floats. Its variables stand in the natural
        order of their names (u2 before u10), or in that of a Poly's generators.
    n_components : int
    degree : int or None
        The relaxation's degree, even and at least d, which is the default.
    objective : {"subspace", "moments"}
        As for `SoSDictionaryLearning`. "moments" maximises P itself, and is biased unless the aᵢ
        are orthogonal.
    random_state : int, Generator or None
        Seeds the rounding.
    """
    if objective not in MAX_ORDERS:
        raise ValueError(f"objective must be one of {tuple(MAX_ORDERS)}, got {objective!r}.")
    if isinstance(n_components, bool) or not isinstance(n_components, Integral) or n_components < 1:
        raise ValueError(f"n_components must be a positive integer, got {n_components!r}.")
    read = _read_polynomial if isinstance(P, str | sympy.Expr | sympy.Poly) else _read_tensor
    forms, form = read(P, degree, objective)
    dimension, order, count = forms.dimension, forms.degree, int(n_components)
    if count > (limit := max(dimension, forms.half.size - dimension)):
        raise ValueError(
            f"A form of degree {order} in {dimension} variables determines at most {limit} components, "
            f"and {count} were asked for."
        )
    if dimension == 1:
        return np.ones((1, 1))
    top, rng = space(dimension, int(degree or order)), np.random.default_rng(random_state)

    if objective == "subspace":
        span = _span(forms, form, count)
        found = np.vstack(list(spread_and_round(span, top.degree, rng)))
        if not fits_well(span.closeness(found)):
            message = f"P is not close to a sum of {count} powers, so these may not be its components."
            warnings.warn(
                f"{message} Their number may be wrong, or the noise too large.", RecoveryWarning, stacklevel=2
            )
    else:
        if count > dimension:
            message = 'objective="moments" is biased with more components than variables.'
            warnings.warn(f'{message} The default, "subspace", is not.', RecoveryWarning, stacklevel=2)
        found = np.empty((0, dimension))
        while len(found) < count and (row := next_maximizer(top, form, order, found, rng)) is not None:
            found = np.vstack([found, row])
    return found * np.sign(found[np.arange(len(found)), np.abs(found).argmax(axis=1)])[:, None]
