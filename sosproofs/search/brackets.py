"""Bisection on the one unknown that stands in hypotheses, at values that are short decimals."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

from flint import fmpq

from sosproofs.exact.numbers import approximate, decades
from sosproofs.exact.recognition import nearest_decimal, recognised
from sosproofs.kernel.expression import ZERO, Expr, variable_names
from sosproofs.results.optima import Synthesis
from sosproofs.sdp import Deadline
from sosproofs.search.formulation import (
    FAR_FROM_OPTIMAL,
    MIN_PROGRESS,
    TIME_SHARE,
    any_solution,
    claims_of,
    levels_of,
    quick_proof,
)
from sosproofs.search.strategy import CONTRADICTION
from sosproofs.search.templates import Template, filled, linear_parts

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


class Bisecting:
    """The search where one unknown stands in hypotheses. `sign` times it is to be as great as can be."""

    def __init__(self, template: Template, limit: int | None, deadline: Deadline) -> None:
        self.template, self.limit, self.deadline = template, limit, deadline
        (self.unknown,) = template.in_hypotheses
        self.best, self.bracket, self.degree, self.is_vacuous = Synthesis(), Bracket(), 0, False
        weight = self._line(template.objective or ZERO)[1]
        self.sign, self.weight = -1 if weight < 0 else 1, abs(weight)
        self.own = [c for c in template.conditions if variable_names([c.polynomial]) == {self.unknown}]
        lines = [self._line(condition.polynomial) for condition in self.own]
        ends = sorted(-self.sign * height / slope for height, slope in lines if slope)
        self.hints = [*ends[::-1], *((low + high) / 2 for low, high in pairwise(ends))]

    def _line(self, expression: Expr) -> tuple[fmpq, fmpq]:
        line = linear_parts(expression, [self.unknown], self.template.variables)
        return sum(line.known.coeffs(), fmpq(0)), sum(line.parts[self.unknown].coeffs(), fmpq(0))

    def _passes(self, extra: int, divides: bool, number: fmpq) -> bool:
        value = self.sign * number
        if not all(condition.holds_at({self.unknown: value}) for condition in self.own):
            return False
        others = [condition for condition in self.template.conditions if condition not in self.own]
        fixed = replace(self.template, conditions=others).fixing(self.unknown, value)
        self.degree, values, theorems = any_solution(fixed, extra, divides, self.limit, self.deadline)
        if theorems:
            self.best = Synthesis({self.unknown: value, **values}, theorems)
        return bool(theorems)

    def _is_empty(self, number: fmpq) -> bool:
        """Whether the hypotheses that hold the unknown contradict each other at this value."""
        for written in self.template.statements:
            if self.unknown in variable_names(written.polynomials[1:]):
                absurd = replace(filled(written, {self.unknown: self.sign * number}), claim=CONTRADICTION)
                if quick_proof(absurd, (), self.limit, self.deadline.share(TIME_SHARE)) is not None:
                    return True
        return False

    def _improves(self, test: Callable[[fmpq], bool]) -> bool:
        """Go on with the next level's test, and say whether it found a better value."""
        if not self.weight:
            return self.bracket.start(lambda number: test(number) and not self._is_empty(number), self.hints)
        if self.bracket.low is None:
            is_open = self.bracket.start(test, self.hints)
        else:
            is_open = self.bracket.restart(test, MIN_PROGRESS)
        if is_open:
            self.bracket.narrow(test, self.hints)
        return is_open

    def run(self) -> None:
        bracket, claims = self.bracket, claims_of(self.template.fixing(self.unknown, fmpq(1)), self.deadline)
        for extra, kinds in levels_of(claims, self.limit):
            has_gained = False
            for divides in kinds:
                if self._improves(partial(self._passes, extra, divides)) and bracket.low is not None:
                    self.is_vacuous, has_gained = self._is_empty(bracket.low), True
                    if bracket.high is None:
                        return
            if bracket.low is not None and not (has_gained or self.is_vacuous):
                return

    def result(self, obstacle: str) -> Synthesis:
        low, high, name = self.bracket.low, self.bracket.high, self.unknown
        if low is None:
            cause = f"no value that was tried gives every claim a proof of degree up to {self.degree}"
        elif self.is_vacuous:
            cause = "at the best value with a proof, the hypotheses contradict each other"
        elif self.weight and high is None and low >= FARTHEST:
            value = approximate(self.sign * low)
            cause = f"the claims still hold at {name} = {value:.0e}, so the objective seems unbounded"
        elif high is None:
            return replace(self.best, reason=f"{FAR_FROM_OPTIMAL} {obstacle}".strip() if self.weight else "")
        else:
            remark = f"Bisection on {name} has no bracket beyond 0: even the least step from there failed."
            gap = approximate((high - low) * self.weight)
            return replace(self.best, gap=gap, reason=obstacle or ("" if low else remark))
        advice = f"If a range for it is known, state that in given, such as 1 <= {name} <= 2."
        failure = f"Bisection on {name} has no bracket: {cause}. {advice}"
        return Synthesis(reason=f"none found. {obstacle or failure}")
