"""Simple fractions and short decimals near a number that is known only roughly."""

import math
from collections.abc import Iterator

from flint import fmpq

from sosproofs.exact.numbers import decades, simple_fraction

# A fraction is taken for the exact value only if one so simple would rarely come this close by chance.
COINCIDENCE = fmpq(1, 20)
MAX_RECOGNISED_DIGITS = 16
LOOSENINGS = (1, 100, 10_000)


def recognised(value: fmpq, error: fmpq) -> fmpq | None:
    """The simple fraction that the value seems to be, whatever its power of ten."""
    if abs(value) <= error:
        return fmpq(0)
    # An exact value may have very many digits, which would only slow the continued fraction.
    value = decimal_below(value, error / 10**MAX_RECOGNISED_DIGITS)
    decade = fmpq(10) ** math.floor(decades(value))
    for unit in (fmpq(1), decade):
        for digits in range(MAX_RECOGNISED_DIGITS):
            fraction = simple_fraction(value / unit, 10**digits)
            if abs(fraction * unit - value) <= error and error * fraction.q**2 < COINCIDENCE * unit:
                return fraction * unit
    return None


def decimal_below(value: fmpq, step: fmpq) -> fmpq:
    """The value, rounded down to a power of ten no finer than `step`."""
    unit = fmpq(10) ** math.ceil(decades(step))
    return (value / unit).floor() * unit


def nearest_decimal(value: fmpq, step: fmpq) -> fmpq:
    """The value, rounded to a power of ten no finer than `step`."""
    unit = fmpq(10) ** math.ceil(decades(step))
    return (value / unit + fmpq(1, 2)).floor() * unit


def lower_candidates(value: fmpq, error: fmpq) -> Iterator[fmpq]:
    """Constants to try to certify: simple fractions near the value, and short decimals below it."""
    # The solver sometimes does worse than its estimate, so a very simple fraction may lie further off.
    fractions = {recognised(value, error * loosening) for loosening in LOOSENINGS[:2]}
    decimals = {decimal_below(value - error, error * loosening) for loosening in LOOSENINGS}
    yield from sorted(decimals | {fraction for fraction in fractions if fraction is not None}, reverse=True)
