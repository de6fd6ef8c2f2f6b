"""Samples from a known dictionary, for measuring recovery."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from sosproofs.tensors.lifting import Array, Seed, unit_rows

DICTIONARIES = ("gaussian", "orthonormal", "incoherent")
VALUES = ("sign", "gaussian", "nonnegative")
_DEFAULT_DENSITY = 0.1
# Σ Cor⁴ over the pairs is ruled by the closest ones, yet smooth enough to descend quickly.
_REPULSION_POWER = 8


@dataclass(frozen=True, eq=False)
class Planted:
    """`samples = codes @ atoms + noise`. The atoms are unit rows; the A of the lemmas is `atoms.T`."""

    samples: Array
    atoms: Array
    codes: Array


def _spread_apart(atoms: Array) -> Array:
    from scipy.optimize import minimize

    def energy(flat: Array) -> tuple[float, Array]:
        rows = flat.reshape(atoms.shape)
        units = unit_rows(rows)
        cosines = units @ units.T - np.eye(len(units))
        pull = cosines ** (_REPULSION_POWER - 1)
        total = float(np.sum(pull * cosines))
        gradient = 2 * _REPULSION_POWER * pull @ units / total
        gradient -= units * np.sum(gradient * units, axis=1, keepdims=True)
        return math.log(total), (gradient / np.linalg.norm(rows, axis=1, keepdims=True)).ravel()

    best = minimize(energy, atoms.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 200})
    return unit_rows(best.x.reshape(atoms.shape))


def make_dictionary(
    n_features: int, n_components: int, kind: str = "gaussian", random_state: Seed = None
) -> Array:
    """Unit rows: uniformly random ("gaussian"), "orthonormal", or pushed apart ("incoherent")."""
    if kind not in DICTIONARIES:
        raise ValueError(f"The kind of dictionary must be one of {DICTIONARIES}, got {kind!r}.")
    if min(n_features, n_components) < 1:
        raise ValueError("A dictionary needs at least one feature and one atom.")
    atoms = unit_rows(np.random.default_rng(random_state).standard_normal((n_components, n_features)))
    if kind == "gaussian":
        return atoms
    if n_components <= n_features:
        return np.ascontiguousarray(np.linalg.qr(atoms.T)[0].T, dtype=float)
    if kind == "orthonormal":
        raise ValueError(f"{n_components} atoms cannot be orthonormal in {n_features} dimensions.")
    return _spread_apart(atoms)


def make_codes(
    n_samples: int,
    n_components: int,
    *,
    density: float | None = None,
    n_nonzero: int | None = None,
    values: str | None = None,
    normalize: bool = False,
    random_state: Seed = None,
) -> Array:
    """Sparse codes, one row to a sample.

    Each entry is nonzero with probability `density` (0.1 by default), or each row has exactly
    `n_nonzero` entries that are. Their `values` are ±1 ("sign", the default with `density`),
    standard "gaussian" (the default with `n_nonzero`), or the size of one ("nonnegative").

    `normalize` scales to E x⁴ = 1. Signs are then the standard codes of the lemmas, with φ = `density`.
    """
    if density is not None and n_nonzero is not None:
        raise ValueError("Give density or n_nonzero, not both.")
    values = values or ("sign" if n_nonzero is None else "gaussian")
    if values not in VALUES:
        raise ValueError(f"values must be one of {VALUES}, got {values!r}.")
    rng = np.random.default_rng(random_state)
    shape = (n_samples, n_components)
    if n_nonzero is None:
        share = _DEFAULT_DENSITY if density is None else float(density)
        if not 0 < share <= 1:
            raise ValueError(f"density must lie in (0, 1], got {density}.")
        support = rng.random(shape) < share
    else:
        if not 1 <= n_nonzero <= n_components:
            raise ValueError(f"n_nonzero must lie between 1 and {n_components}, got {n_nonzero}.")
        share = n_nonzero / n_components
        support = rng.permuted(np.broadcast_to(np.arange(n_components) < n_nonzero, shape), axis=1)
    draws = rng.standard_normal(np.count_nonzero(support))
    codes = np.zeros(shape)
    codes[support] = {"sign": np.sign, "gaussian": np.positive, "nonnegative": np.abs}[values](draws)
    if normalize:
        codes /= (share * (1 if values == "sign" else 3)) ** 0.25
    return codes


def make_planted(
    n_features: int,
    n_components: int,
    n_samples: int,
    *,
    dictionary: str | ArrayLike = "gaussian",
    density: float | None = None,
    n_nonzero: int | None = None,
    values: str | None = None,
    normalize: bool = False,
    snr: float | None = None,
    random_state: Seed = None,
) -> Planted:
    """Draw a dictionary as `make_dictionary` does, codes as `make_codes` does, and their samples.

    `dictionary` may also be the atoms themselves, as rows. `snr` adds white Gaussian noise
    that many decibels below the signal.
    """
    rng = np.random.default_rng(random_state)
    if isinstance(dictionary, str):
        atoms = make_dictionary(n_features, n_components, dictionary, rng)
    else:
        atoms = unit_rows(dictionary)
        if atoms.shape != (n_components, n_features):
            raise ValueError(
                f"Expected {n_components} rows of {n_features} entries, got shape {atoms.shape}."
            )
    codes = make_codes(
        n_samples,
        n_components,
        density=density,
        n_nonzero=n_nonzero,
        values=values,
        normalize=normalize,
        random_state=rng,
    )
    samples = codes @ atoms
    if snr is not None:
        samples += math.sqrt(np.mean(samples**2)) * 10 ** (-snr / 20) * rng.standard_normal(samples.shape)
    return Planted(samples, atoms, codes)
