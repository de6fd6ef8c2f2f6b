"""What the options of an estimator may be. They are checked when it is fitted, as scikit-learn's are."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np


class InvalidOption(ValueError, TypeError):
    """An option has the wrong type or value. As in scikit-learn, it is caught as either."""


@dataclass(frozen=True)
class Allowed:
    """A set of values, with its name for an error message. `|` joins two."""

    description: str
    admits: Callable[[Any], bool]

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            f"{self.description} or {other.description}",
            lambda value: self.admits(value) or other.admits(value),
        )


def integer_from(least: int) -> Allowed:
    return Allowed(
        f"an integer of at least {least}", lambda value: isinstance(value, Integral) and int(value) >= least
    )


def shape_from(least: int) -> Allowed:
    return Allowed(
        f"a tuple of positive integers whose product is at least {least}",
        lambda value: (
            isinstance(value, tuple | list)
            and all(map(integer_from(1).admits, value))
            and math.prod(value) >= least
        ),
    )


def one_of(*choices: str | int) -> Allowed:
    return Allowed(
        " or ".join(map(repr, choices)), lambda value: isinstance(value, str | Integral) and value in choices
    )


NONE = Allowed("None", lambda value: value is None)
BOOLEAN = Allowed("True or False", lambda value: isinstance(value, bool | np.bool_))
INTEGER = Allowed("an integer", lambda value: isinstance(value, Integral) and not isinstance(value, bool))
POSITIVE = Allowed(
    "a finite number above 0", lambda value: isinstance(value, Real) and 0 < float(value) < math.inf
)
NONNEGATIVE = Allowed(
    "a finite number of at least 0", lambda value: isinstance(value, Real) and 0 <= float(value) < math.inf
)
SEED = Allowed(
    f"an integer from 0 to {2**32 - 1}, a NumPy RandomState or Generator, or None",
    lambda value: (
        isinstance(value, np.random.RandomState | np.random.Generator | None)
        or (isinstance(value, Integral) and 0 <= int(value) < 2**32)
    ),
)


def require_allowed(estimator: Any, options: Mapping[str, Allowed]) -> None:
    """Refuse the first of the estimator's `options` whose value is not allowed."""
    for name, allowed in options.items():
        if not allowed.admits(value := getattr(estimator, name)):
            raise InvalidOption(
                f"The {name!r} parameter of {type(estimator).__name__} must be {allowed.description}. "
                f"Got {value!r} instead."
            )
