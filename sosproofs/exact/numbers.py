"""Between rationals and floats."""

import math
from collections.abc import Iterable
from fractions import Fraction

from flint import fmpq, fmpz


def content(numbers: Iterable[fmpq]) -> fmpq:
    """The positive rational that leaves coprime integers when it is divided out."""
    numerator, denominator = fmpz(0), fmpz(1)
    for number in numbers:
        numerator, denominator = numerator.gcd(number.p), denominator.lcm(number.q)
    return fmpq(numerator or 1, denominator)


def exact(number: float) -> fmpq:
    if not math.isfinite(number):
        raise FloatingPointError("a numerical stage left the range of floats")
    return fmpq(*float(number).as_integer_ratio())


def approximate(number: fmpq) -> float:
    """The nearest float, or an infinity."""
    try:
        return int(number.p) / int(number.q)
    except OverflowError:
        return math.inf if number > 0 else -math.inf


def decades(number: fmpq) -> float:
    """The logarithm of a nonzero number's size, to base ten."""
    return math.log10(abs(int(number.p))) - math.log10(int(number.q))


def simple_fraction(number: fmpq, limit: int) -> fmpq:
    """The nearest fraction whose denominator is at most `limit`."""
    near = Fraction(int(number.p), int(number.q)).limit_denominator(limit)
    return fmpq(near.numerator, near.denominator)
