"""How close two dictionaries are. Atoms are rows, and their signs and lengths do not count."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sosproofs.tensors.lifting import Array, unit_rows


def correlation(first: ArrayLike, second: ArrayLike) -> Array:
    """Cor(a, b) = ⟨a,b⟩²/(‖a‖²‖b‖²) for every row a of `first` and row b of `second`.

    Two single vectors give a number.
    """
    left, right = unit_rows(first), unit_rows(second)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(
            f"Atoms are rows and must be equally long, got shapes {left.shape} and {right.shape}."
        )
    if not (np.isfinite(left).all() and np.isfinite(right).all()):
        raise ValueError("The atoms contain NaN or infinity.")
    return np.minimum((left @ right.T) ** 2, 1.0)


def distances(atoms: ArrayLike, others: ArrayLike) -> Array:
    """Each atom's 1 − Cor with the nearest of `others`."""
    nearest: Array = correlation(atoms, others).max(axis=1, initial=0.0)
    return 1 - nearest


def cheapest_matching(costs: Array) -> NDArray[np.intp]:
    """For each row, its column in the one-to-one matching of least total cost, or −1."""
    from scipy.optimize import linear_sum_assignment

    rows, columns = linear_sum_assignment(costs)
    partners = np.full(len(costs), -1, dtype=np.intp)
    partners[rows] = columns
    return partners


def match_atoms(true: ArrayLike, learned: ArrayLike) -> NDArray[np.intp]:
    """For each true atom, its learned atom in the one-to-one matching of greatest total Cor, or −1."""
    return cheapest_matching(-correlation(np.atleast_2d(true), np.atleast_2d(learned)))


def matched_correlations(true: ArrayLike, learned: ArrayLike) -> Array:
    """Each true atom's Cor with its partner under `match_atoms`, and 0 where it has none."""
    table = correlation(np.atleast_2d(true), np.atleast_2d(learned))
    partners = match_atoms(true, learned)
    return np.where(partners >= 0, table[np.arange(len(table)), partners], 0.0)


def closeness(first: ArrayLike, second: ArrayLike) -> float:
    """The least ε such that each atom of either set has Cor ≥ 1 − ε with some atom of the other."""
    table = correlation(np.atleast_2d(first), np.atleast_2d(second))
    return float(1 - min(table.max(axis=0).min(), table.max(axis=1).min()))
