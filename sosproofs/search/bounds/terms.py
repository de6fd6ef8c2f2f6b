"""Bounding an objective where there are quotients, roots, abs, min, max or logic."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import sympy
from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point, numerics
from sosproofs.exact.recognition import decimal_below, recognised
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.sentence import Sentence
from sosproofs.results.base import Refutation, Undecided
from sosproofs.results.optima import Bound
from sosproofs.results.sentences import refutation
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.bounds.objective import (
    MAX_CANDIDATES,
    MIN_MOMENT_DEGREE,
    OUT_OF_TIME,
    TIME_SHARE,
    Objective,
    mixture,
)
from sosproofs.search.estimation import DESCENT_ERROR, LOOSE, STARTS
from sosproofs.search.formulas.driver import decide_sentence
from sosproofs.search.points.descents import SAME_POINT
from sosproofs.search.points.rational import simple_neighbours
from sosproofs.search.points.terms import TermMinima
from sosproofs.syntax.symbolic import Symbols, rational

MAX_POINT_DIGITS = 5


class TermBounding:
    """The search for a bound in the whole language: descents propose constants, and `prove` decides them."""

    def __init__(
        self, objective: Objective, sentence: Sentence, symbols: Symbols, deadline: Deadline
    ) -> None:
        self.objective, self.sentence, self.symbols, self.deadline = objective, sentence, symbols, deadline
        self.minima = TermMinima(objective.minimised, sentence)

    def _claiming(self, value: fmpq, is_strict: bool = False) -> Sentence:
        return replace(self.sentence, claim=self.objective.at_least(value, is_strict))

    def _candidates(self) -> list[fmpq]:
        """Best first. A descent towards an infimum stops well short of it, so rough fractions count too."""
        if not self.minima.places:
            return [fmpq(0)]
        least = exact(self.minima.places[0].value)
        error = (1 + abs(least)) * DESCENT_ERROR
        fractions = {recognised(least, error * loosening) for loosening in (1, 10**2, 10**4, 10**6)}
        near = {x for x in fractions if x is not None and x <= least + error * 10**4}
        decimals = (decimal_below(least - error, error * loosening) for loosening in (10**3, 10**5, 10**7))
        return sorted(near.union(decimals), reverse=True)

    def _attains(self, value: fmpq, point: dict[str, fmpq]) -> bool:
        with suppress(InvalidProof, TooLarge):
            return refutation(self._claiming(value, is_strict=True), point).status == "refuted"
        return False

    def _minimisers(self, value: fmpq) -> list[dict[str, Any]]:
        names, places = self.minima.names, self.minima.places
        lowest = [p.point for p in places if p.value - places[0].value <= SAME_POINT * (1 + abs(p.value))]
        attaining: dict[Point, None] = {}
        with suppress(OutOfTime):
            for place in lowest[:STARTS]:
                self.deadline.check()
                nearby = dict.fromkeys(islice(simple_neighbours(tuple(map(exact, place))), MAX_POINT_DIGITS))
                attaining |= dict.fromkeys(
                    islice((p for p in nearby if self._attains(value, dict(zip(names, p)))), 1)
                )
        rows = [map(rational, point) for point in sorted(attaining)] or [
            map(sympy.Float, p) for p in lowest[:1] if names
        ]
        return [dict(zip(names, row)) for row in rows]

    def _proved(self, theorem: Theorem, value: fmpq) -> Bound:
        least = exact(self.minima.places[0].value) if self.minima.places else None
        bound = self.objective.bound(theorem, value, self._minimisers(value), least)
        if bound.gap is None or bound.gap > approximate((1 + abs(value)) * LOOSE):
            return bound
        return replace(bound, relaxation=partial(mixture, bound, MIN_MOMENT_DEGREE))

    def bound(self) -> Bound:
        with suppress(OutOfTime), numerics():
            self.minima.descend_at_random(STARTS, self.deadline.share(TIME_SHARE))
        reason, tried = self.objective.unbounded, set[fmpq]()
        for _ in range(MAX_CANDIDATES):
            values = [x for x in self._candidates() if x not in tried]
            if not values or self.deadline.remaining <= 0:
                break
            tried.add(values[0])
            allowance = self.deadline.share(1 if len(values) == 1 else 1 / 2)
            answer = decide_sentence(self._claiming(values[0]), self.symbols, allowance)
            if isinstance(answer, Theorem):
                return self._proved(answer, values[0])
            if isinstance(answer, Undecided):
                reason = answer.reason
            elif isinstance(answer, Refutation):
                with suppress(OutOfTime), numerics():
                    point = dict(zip(answer.names, map(float, answer.point.values())))
                    self.minima.descend_from(point, self.deadline.share(TIME_SHARE))
        return self.objective.undecided(reason if self.deadline.remaining > 0 else OUT_OF_TIME)
