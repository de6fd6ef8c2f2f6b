"""Clearing the denominators and common factors of some rationals."""

from collections.abc import Iterable

from flint import fmpq, fmpz


def content(numbers: Iterable[fmpq]) -> fmpq:
    """The positive rational that leaves coprime integers when it is divided out."""
    numerator, denominator = fmpz(0), fmpz(1)
    for number in numbers:
        numerator, denominator = numerator.gcd(number.p), denominator.lcm(number.q)
    return fmpq(numerator or 1, denominator)
