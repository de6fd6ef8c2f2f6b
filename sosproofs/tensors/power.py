"""Tensor power iteration, with deflation for orthogonal tensors and a joint fit for the others."""

from dataclasses import dataclass

import numpy as np

from sosproofs.tensors.lifting import Array, lift, squared_norms, unflatten, unit_rows
from sosproofs.tensors.subspace import Subspace, best_distinct, iterate

_STEPS = 50
_STARTS_PER_COMPONENT = 10
_MAX_SVD_STARTS = 500
# Fixed points above this Cor are taken for the same one.
_SAME_COR = 0.5
_ROUGH_FIT_STEPS = 40
_FIT_STEPS = 500
# The fit stops when its squared relative error, or that error's gradient, changes by less.
_FIT_TOLERANCE = 1e-14
# A term that starts this much weaker than the strongest could not grow, so it is raised.
_WEAKEST_START = 1e-3
_EXCHANGES = 4
# An exchange must cut the squared error to this share for another to be tried.
_WORTHWHILE = 0.95


@dataclass(frozen=True, eq=False)
class Decomposition:
    """The tensor Σ weights[i]·vectors[i]^⊗order. The vectors are unit rows."""

    weights: Array
    vectors: Array
    order: int

    def to_tensor(self) -> Array:
        lifted = lift(self.vectors)
        if self.order == 4:
            return unflatten(lifted.T * self.weights @ lifted)
        cube: Array = np.einsum("r,ri,rj,rk->ijk", self.weights, *[self.vectors] * 3, optimize=True)
        return cube

    def power_step(self, vectors: Array) -> Array:
        return ((vectors @ self.vectors.T) ** (self.order - 1) * self.weights) @ self.vectors

    def sections(self, vectors: Array) -> Array:
        coefficients = (vectors @ self.vectors.T) ** (self.order - 2) * self.weights
        return (self.vectors.T * coefficients[:, None, :]) @ self.vectors

    def sorted(self) -> "Decomposition":
        """The same tensor, heaviest term first, with weights positive at order 3."""
        signs = np.where(self.weights < 0, -1.0, 1.0) if self.order == 3 else np.ones(len(self.weights))
        ranking = np.argsort(-np.abs(self.weights), kind="stable")
        return Decomposition(
            (self.weights * signs)[ranking], (self.vectors * signs[:, None])[ranking], self.order
        )


def _values(steps: Array, vectors: Array) -> Array:
    """T(u,…,u), from the power steps T(I,u,…,u)."""
    values: Array = np.einsum("ij,ij->i", steps, vectors)
    return values


def least_squares(tensor: Subspace, vectors: Array) -> Decomposition:
    """The weights that bring the given unit vectors closest to the tensor."""
    gram = (vectors @ vectors.T) ** tensor.order
    weights = np.linalg.lstsq(gram, _values(tensor.power_step(vectors), vectors))[0]
    return Decomposition(np.asarray(weights, dtype=float), vectors, tensor.order)


def squared_error(tensor: Subspace, terms: Decomposition) -> float:
    fitted = _values(terms.power_step(terms.vectors) - 2 * tensor.power_step(terms.vectors), terms.vectors)
    return float(tensor.weights @ tensor.weights + terms.weights @ fitted)


def _add_fixed_points(tensor: Subspace, terms: Decomposition, starts: Array, count: int) -> Decomposition:
    """`terms`, and up to `count` of the heaviest fixed points of power iteration on what they leave."""

    def step(vectors: Array) -> Array:
        return tensor.power_step(vectors) - terms.power_step(vectors)

    ends = iterate(step, starts, _STEPS)
    ends = iterate(step, best_distinct(ends, np.abs(_values(step(ends), ends)), _SAME_COR, count), _STEPS)
    weights = np.concatenate([terms.weights, _values(step(ends), ends)])
    return Decomposition(weights, np.vstack([terms.vectors, ends]), terms.order)


def _nothing(tensor: Subspace) -> Decomposition:
    return Decomposition(np.empty(0), np.empty((0, tensor.dimension)), tensor.order)


def deflate_in_turn(tensor: Subspace, rank: int, rng: np.random.Generator) -> Decomposition:
    """The robust power method: take the best of several random starts, subtract its term, and repeat."""
    terms = _nothing(tensor)
    for _ in range(rank):
        terms = _add_fixed_points(
            tensor, terms, rng.standard_normal((_STARTS_PER_COMPONENT, tensor.dimension)), 1
        )
    return terms


def _svd_starts(tensor: Subspace, terms: Decomposition, count: int, rng: np.random.Generator) -> Array:
    """The top singular vectors of random sections of what `terms` leave of the tensor."""
    probes = rng.standard_normal((min(_STARTS_PER_COMPONENT * count, _MAX_SVD_STARTS), tensor.dimension))
    values, vectors = np.linalg.eigh(tensor.sections(probes) - terms.sections(probes))
    return vectors[np.arange(len(probes)), :, np.abs(values).argmax(axis=1)]


def fit_jointly(
    tensor: Subspace, start: Decomposition, steps: int = _FIT_STEPS, shrinkage: float = 0.0
) -> Decomposition:
    """Minimise ‖T − Σ ±bᵢ^⊗d‖² over all the bᵢ at once. The signs stay those of `start`.

    `shrinkage` adds that multiple of the tensor's size times Σ ‖bᵢ‖^d, the sum of the weights' sizes.
    """
    from scipy.optimize import minimize

    order, scale = tensor.order, float(np.abs(tensor.weights).max())
    signs = np.where(start.weights < 0, -1.0, 1.0)
    total = float(np.sum((tensor.weights / scale) ** 2))

    def error(flat: Array) -> tuple[float, Array]:
        rows = flat.reshape(start.vectors.shape)
        target = tensor.power_step(rows) / scale
        model = Decomposition(signs, rows, order).power_step(rows)
        gradient = 2 * order * signs[:, None] * (model - target)
        squares = squared_norms(rows)
        penalties = shrinkage * squares ** (order / 2 - 1)
        gradient += order * penalties[:, None] * rows
        return total + float(
            signs @ _values(model - 2 * target, rows) + penalties @ squares
        ), gradient.ravel()

    lengths = np.maximum(np.abs(start.weights) / scale, _WEAKEST_START) ** (1 / order)
    options = {"maxiter": steps, "ftol": _FIT_TOLERANCE, "gtol": _FIT_TOLERANCE}
    best = minimize(
        error, (start.vectors * lengths[:, None]).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    rows = best.x.reshape(start.vectors.shape)
    return Decomposition(scale * signs * np.linalg.norm(rows, axis=1) ** order, unit_rows(rows), order)


def _complete(tensor: Subspace, terms: Decomposition, rank: int, rng: np.random.Generator) -> Decomposition:
    while missing := rank - len(terms.weights):
        terms = _add_fixed_points(tensor, terms, _svd_starts(tensor, terms, missing, rng), (missing + 1) // 2)
        terms = fit_jointly(tensor, terms, _ROUGH_FIT_STEPS)
    return fit_jointly(tensor, terms)


def most_needed(terms: Decomposition, count: int) -> Decomposition:
    """The `count` terms that the others could least make up for."""
    gram = (terms.vectors @ terms.vectors.T) ** terms.order
    worth = terms.weights**2 / np.diag(np.linalg.inv(gram + _WEAKEST_START * np.eye(len(gram))))
    kept = np.argsort(-worth)[:count]
    return Decomposition(terms.weights[kept], terms.vectors[kept], terms.order)


def grow_and_fit(tensor: Subspace, rank: int, rng: np.random.Generator) -> Decomposition:
    """Power iteration from SVD starts on what is still unexplained, in turn with joint fits.

    Fixed points of a non-orthogonal tensor are only near its components, and several
    components may share one, so power iteration alone is not enough.
    """
    terms = _complete(tensor, _nothing(tensor), rank, rng)
    for _ in range(_EXCHANGES):
        # A term that the others can nearly make up for sits in a local minimum: give up the worst.
        rival = _complete(tensor, most_needed(terms, rank - 1 - rank // 10), rank, rng)
        if squared_error(tensor, rival) >= _WORTHWHILE * squared_error(tensor, terms):
            break
        terms = rival
    return terms
