"""Telling Gaussian sources from Gaussian noise, which likelihood cannot do.

Noise reaches every direction. So axes that stand far above the rest of it are sources, unless each is one
feature. Where there is no rest to compare with, only axes about as strong as an atom count.
"""

import numpy as np

from sosproofs.learning.diagnostics import MAX_ERROR
from sosproofs.learning.likelihood.frame import DITHER, Frame
from sosproofs.learning.metrics import distances
from sosproofs.tensors.lifting import Array, squared_norms

# Axes of the noise are Gaussian sources if they are this many times stronger than the rest of it,
# if the first has this share of a typical atom's variance for each of them, and the last has that.
_ABOVE_THE_REST = 8
_FIRST_SOURCE, _LAST_SOURCE = 0.1, 0.01
# A feature with this Cor to the leading axes of the noise is itself noisy.
_NOISY_FEATURE = 0.9


def _views(frame: Frame) -> tuple[Array, Array]:
    """Maps to equalised features and to the user's own. Each gives a total variance of 1."""
    native = frame.axes.native
    return frame.units, native / np.linalg.norm(native)


def _standing_out(noise: Array, mixing: Array, units: Array, ratio: float, singular: bool) -> int:
    """How many axes of the noise, in these units, are `ratio` times the rest and compare with an atom."""
    root = np.linalg.qr(units.T).R
    shares = np.linalg.eigvalsh(root @ noise @ root.T)[::-1][: len(noise) - singular * len(mixing)]
    shares = np.append(shares, [0.0] * singular)
    typical = np.median(squared_norms(mixing @ units)) if len(mixing) else 0.0
    apart = (shares[:-1] > ratio * shares[1:]) & (shares[:-1] > _LAST_SOURCE * typical)
    count = int(np.flatnonzero(apart).max(initial=-1)) + 1
    return count if shares[0] > min(_FIRST_SOURCE * count, 1) * typical else 0


def has_axis(atoms: Array, axes: Array) -> bool:
    """Whether the noise's leading axis is an atom already, whose small coefficients went to the noise."""
    return bool(distances(axes[:1], atoms)[0] < MAX_ERROR)


def gaussian_sources(
    noise: Array, mixing: Array, frame: Frame, ratio: float = _ABOVE_THE_REST, singular: bool = False
) -> int:
    """How many axes of the noise rank with the atoms `mixing`. `singular` noise has none along those."""
    equal, own = (_standing_out(noise, mixing, units, ratio, singular) for units in _views(frame))
    # White noise stands out in a quiet feature once the features are equalised, and is no source.
    if equal == 1 and not own:
        return 0
    axes = frame.axes_of(noise)[1]
    if equal == 1 and len(noise) > len(mixing) + 2 and frame.are_features(axes[:1], _NOISY_FEATURE)[0]:
        return 0
    return equal - (equal > 0 and not singular and has_axis(mixing, axes))


def _confined(noise: Array, mixing: Array, units: Array, singular: bool, exact: bool) -> tuple[int, int]:
    """How many axes of the noise, in these units, stand above a floor, and how many are features."""
    units = units[:, units.any(axis=0)]
    # The part of singular noise that lies along the atoms is only the error of the fit.
    along = np.linalg.qr((mixing[: singular * len(mixing)] @ units).T).Q
    levels, axes = np.linalg.eigh(noise)
    root = (axes * np.sqrt(np.maximum(levels - DITHER, 0))).T @ (units - units @ along @ along.T)
    _, lengths, axes = np.linalg.svd(root, full_matrices=False)
    shares = lengths[: len(noise) - along.shape[1]] ** 2
    # A few empty directions come from repeated features. Many show that the floor is zero.
    if exact and units.shape[1] - len(noise) >= len(shares):
        shares = np.append(shares, 0.0)
    apart = (shares[:-1] > _ABOVE_THE_REST * shares[1:]) & (shares[:-1] > DITHER / 2)
    count = int(np.flatnonzero(apart).max(initial=-1)) + 1
    noisy = squared_norms(axes[:count].T) > _NOISY_FEATURE * (1 - squared_norms(along))
    return count, int(noisy.sum())


def faint_sources(noise: Array, mixing: Array, frame: Frame, singular: bool = False) -> int:
    """How many Gaussian sources stand out from the rest of the noise, however weak beside the atoms."""
    counts, noisy = zip(
        *(_confined(noise, mixing, units, singular, frame.is_complete) for units in _views(frame))
    )
    return max(int(min(counts) - min(noisy)), 0)
