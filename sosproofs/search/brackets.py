"""Bisection for the greatest number that passes a test, which may only be asked at short decimals."""

from collections.abc import Callable
from dataclasses import dataclass

from flint import fmpq

from sosproofs.exact.numbers import decades
from sosproofs.exact.recognition import nearest_decimal, recognised

# The bracket is narrowed to this share of its ends.
RESOLUTION = fmpq(1, 10**5)
# The ends of a bracket are sought between this size and its inverse, by factors of this growth.
FARTHEST = fmpq(10) ** 12
GROWTH = 10
# Where to look for a number that passes: nearby first, and downwards before upwards.
_STARTS = [fmpq(text) for text in ["1", "1/100", "1/10000", "0", "-1", "-100", "-1000000", "100", "1000000"]]


def _between(low: fmpq, high: fmpq) -> fmpq:
    """A short decimal near the middle. Between ends of unlike size, the middle is that of their exponents."""
    if low < 0 < high:
        return fmpq(0)
    small, large = sorted([abs(low), abs(high)])
    if large > GROWTH**2 * small:
        size = fmpq(10) ** round((decades(small) + decades(large)) / 2) if small else large / GROWTH**2
        return size if high > 0 else -size
    return nearest_decimal((low + high) / 2, (high - low) / 30)


@dataclass
class Bracket:
    """`low` is the greatest number that has passed, and `high` the least above it that has failed."""

    low: fmpq | None = None
    high: fmpq | None = None

    def _ask(self, test: Callable[[fmpq], bool], number: fmpq) -> bool:
        if passed := test(number):
            self.low = number
        elif self.low is not None:
            self.high = number
        return passed

    def start(self, test: Callable[[fmpq], bool], hints: list[fmpq]) -> bool:
        """Find any number that passes, trying the `hints` first."""
        return any(self._ask(test, number) for number in dict.fromkeys([*hints, *_STARTS]))

    def restart(self, test: Callable[[fmpq], bool], gain: fmpq) -> bool:
        """Say whether a more lenient test passes this share beyond the bracket, and open it if so."""
        if self.high is None or not test(number := self.high + gain * max(abs(self.high), 1 / FARTHEST)):
            return False
        self.low, self.high = number, None
        return True

    def narrow(self, test: Callable[[fmpq], bool], hints: list[fmpq]) -> None:
        """From a number that passes. If none fails above it, `high` stays None."""
        while (
            self.low is not None and self.high is None and self.low < max([FARTHEST, *(2 * x for x in hints)])
        ):
            farther = self.low * GROWTH if self.low > 0 else fmpq(self.low == 0)
            self._ask(test, min([farther, *(hint for hint in hints if hint > self.low)]))
        while (low := self.low) is not None and (high := self.high) is not None:
            if high - low <= max(RESOLUTION * abs(high), 1 / FARTHEST):
                # The limit itself may be a simple fraction, which bisection would never ask.
                if (fraction := recognised(low, high - low)) is not None and low < fraction < high:
                    self._ask(test, fraction)
                return
            self._ask(test, _between(low, high))
