"""How many filters a cumulant can determine."""

from math import comb


def most_filters(taps: int, order: int, *, circular: bool) -> int:
    """The largest number of filters whose taps do not outnumber the real values in their cumulant.

    One filter more, and a continuum of wrong answers fits exactly.
    """
    if circular:
        # Multisets of `order` points on the circle, up to rotation.
        return max(1, comb(taps + order - 1, order) // taps**2)
    # Ascending lags below `taps`.
    return max(1, comb(taps + order - 2, order - 1) // taps)


def is_crowded(count: int, taps: int, *, circular: bool) -> bool:
    """Whether the third cumulant has so few values to spare that wrong filters often fit it well."""
    return count > max(1, taps // (8 if circular else 4))
