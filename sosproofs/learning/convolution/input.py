"""What the convolutional estimator is given: circular signals or recordings, checked without being copied."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from sosproofs.learning.samples import checked_table
from sosproofs.tensors.blocks import is_dask, require_finite
from sosproofs.tensors.convolution.orders import MAX_FOURTH_PERIOD, most_filters
from sosproofs.tensors.convolution.signals import Signals, chunks
from sosproofs.tensors.lifting import masked_as_nan

MAX_TAPS = 1024
MAX_UNKNOWNS = 4096
"""Taps in all the filters together. Each step of the fit solves a dense system of about this size."""
MIN_SAMPLES_PER_TAP = 4
"""With fewer, the recordings could not even hold each filter a few times."""


def circular_matrix(estimator: Any, signals: Any, *, reset: bool) -> NDArray[Any]:
    """The signals as the rows of a finite matrix."""
    if is_one_recording(signals) and len(signals) and np.ndim(signals) == 1:
        raise ValueError(
            "Got a single row of samples. Give filter_length to learn from one recording, or pass "
            "circular signals as the rows of a 2-D array. Reshape your data if it is one such signal."
        )
    if isinstance(signals, list | tuple) and len({np.shape(row) for row in signals}) > 1:
        raise ValueError("Circular signals must all have one length. Give filter_length for recordings.")
    matrix = np.asarray(checked_table(estimator, unmasked(signals), reset=reset))
    row = 0
    for chunk in chunks(matrix):
        require_finite(chunk, row)
        row += len(chunk)
    return matrix


def is_one_recording(signals: Any) -> bool:
    """Whether this is a flat run of numbers or a single column, rather than several recordings."""
    if isinstance(signals, list | tuple):
        return all(np.shape(item) in ((), (1,)) for item in signals[:2])
    shape: tuple[int, ...] = getattr(signals, "shape", ())
    if len(shape) == 1 and shape[0] and getattr(signals, "dtype", None) == np.dtype(object):
        return is_one_recording([next(iter(signals))])
    return len(shape) == 1 or shape[1:] == (1,)


def recordings(signals: Any, taps: int) -> list[NDArray[Any]]:
    """One recording or several, as finite vectors that are each at least one filter long."""
    one = is_one_recording(signals)
    if one:
        parts = [signals]
    elif isinstance(signals, list | tuple) or getattr(signals, "ndim", 2) == 1:
        parts = list(signals)
    else:
        parts = list(_real(signals))
    if not parts:
        raise ValueError("There are no recordings.")
    return [
        _recording(part, "The recording" if one else f"Recording {index}", taps, one)
        for index, part in enumerate(parts)
    ]


def unmasked(samples: Any) -> Any:
    """Whatever could hold a mask, with NaN where it does. Data frames stay as they are."""
    return (
        masked_as_nan(samples)
        if is_dask(samples) or isinstance(samples, np.ma.MaskedArray | list | tuple)
        else samples
    )


def _real(samples: Any) -> NDArray[Any]:
    samples = unmasked(samples)
    if isinstance(samples, np.ndarray) and samples.dtype.kind in "biuf" and samples.ndim in (1, 2):
        return np.asarray(samples)
    if np.isscalar(samples) or samples is None:
        raise ValueError(f"Expected an array of samples, got {samples!r}.")
    options = {"ensure_2d": False, "ensure_all_finite": False, "ensure_min_samples": 0}
    return np.asarray(check_array(samples, dtype=[np.float64, np.float32], **options))


def _recording(samples: Any, name: str, taps: int, alone: bool) -> NDArray[Any]:
    vector = _real(samples)
    if vector.shape[1:] == (1,):
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise ValueError(f"{name} has shape {vector.shape}, but a recording is one channel of samples.")
    if len(vector) < taps:
        hint = "" if alone else " Recordings are rows: transpose a table that holds them in columns."
        raise ValueError(f"{name} has {len(vector)} samples, too short for filter_length={taps}.{hint}")
    start = 0
    for chunk in chunks(vector):
        if not (finite := np.isfinite(chunk)).all():
            place = int(finite.argmin())
            value = "NaN" if np.isnan(chunk[place]) else "infinity"
            raise ValueError(
                f"{name} contains {value} at sample {start + place} "
                "(counting from 0). Fill it in, or split the recording there and pass the parts as a list."
            )
        start += len(chunk)
    return vector


def require_variation(parts: Sequence[NDArray[Any]] | NDArray[Any]) -> None:
    """Refuse signals that never change."""
    if not any((chunk != part[0]).any() for part in parts for chunk in chunks(part)):
        raise ValueError("The signal is constant, so there are no filters to learn from it.")


def require_learnable(signals: Signals, count: int, order: int | None) -> None:
    """Refuse sizes that the cumulant cannot identify, or that are past the limits."""
    taps = signals.taps
    if taps > MAX_TAPS or count * taps > MAX_UNKNOWNS:
        hint = " If the rows are recordings, give filter_length." if signals.circular else ""
        raise ValueError(
            f"{count} filters of {taps} taps are past the limits of {MAX_TAPS} taps in one filter and "
            f"{MAX_UNKNOWNS} in all. Resample the signal at a lower rate.{hint}"
        )
    if order == 4 and signals.period > MAX_FOURTH_PERIOD:
        longest = MAX_FOURTH_PERIOD * taps // signals.period
        raise ValueError(f"The fourth cumulant takes at most {longest} taps, got {taps}.")
    most = most_filters(taps, order or 3, circular=signals.circular)
    if count > most:
        raise ValueError(
            f"n_components={count} is more than the {'fourth' if order == 4 else 'third'} cumulant can "
            f"identify: with {taps} taps, the largest possible number of filters is {most}. "
            "A fit with more would look good and be wrong."
        )
    needed = MIN_SAMPLES_PER_TAP * count * taps
    if not signals.circular and (total := signals.size) < needed:
        raise ValueError(
            f"A recording of {total} samples is too short to learn {count} filters with "
            f"filter_length={taps}: that takes at least {needed}, and usually far more."
        )
