"""`synthesize`: values for unknown coefficients under which several claims all have proofs."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import pairwise, starmap
from typing import Any

from flint import fmpq

from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import numerics
from sosproofs.exact.recognition import lower_candidates, recognised
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ZERO, Expr, combination, constant, evaluate, variable, variable_names
from sosproofs.relaxation.model import Certificate, Optimum, Unbounded
from sosproofs.results.optima import Synthesis
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime, solving_with
from sosproofs.sdp.threads import one_thread
from sosproofs.search.brackets import FARTHEST, Bracket
from sosproofs.search.formulation import Claim, Formulation, claims_of, quick_proof
from sosproofs.search.prove import DEFAULT_TIMEOUT, read_degree, read_timeout
from sosproofs.search.questions import reading_within
from sosproofs.search.strategy import CONTRADICTION
from sosproofs.search.templates import Template, filled, linear_parts, read_template
from sosproofs.syntax.symbolic import rational, symbol_for

MAX_EXTRA_DEGREE = 6
MAX_RESCALINGS = 3
# In units of the solver's error, the gain for which a longer proof is worth having.
MIN_GAIN = 10
# Digits beyond this share of the objective are not pursued.
RESOLUTION = fmpq(1, 10**6)
# The degree rises for as long as each step improves the objective by this share.
MIN_PROGRESS = fmpq(1, 1000)
# On a regular program the solver does this much better than its estimate.
SHARPENING = 300
# A fraction with a longer denominator, once in the user's terms, was a coincidence.
MAX_DENOMINATOR = 10**6
# No one goal may use more of the time that is left, so that a weaker one can still be certified.
TIME_SHARE = 0.5
# An objective that can reach all these multiples of the solver's optimum is taken to be unbounded.
BEYOND = (10, 10**4)
FAR_FROM_OPTIMAL = "The values may be far from optimal."
OUT_OF_TIME = "The time ran out; raise timeout."


class _Values(dict[Any, Any]):
    """Keyed by SymPy symbols, and open to their names too, since unknowns are often given as text."""

    def _key(self, key: Any) -> Any:
        return next((symbol for symbol in self if symbol.name == key), key)

    def __getitem__(self, key: Any) -> Any:
        return super().__getitem__(self._key(key))

    def __contains__(self, key: Any) -> bool:
        return super().__contains__(self._key(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return super().get(self._key(key), default)


def _found(template: Template, values: dict[str, fmpq], theorems: list[Theorem]) -> Synthesis:
    named = {symbol_for(name, template.symbols): rational(values[name]) for name in template.unknowns}
    return Synthesis(_Values(named), theorems)


def _levels(claims: list[Claim], limit: int | None) -> Iterator[tuple[int, list[bool]]]:
    """Each extra degree, and whether it goes into the multipliers, into a denominator, or each in turn."""
    yield 0, [False]
    kinds = [False] * any(claim.problem.statement.given for claim in claims)
    kinds += [True] * any(claim.may_need_denominator for claim in claims)
    yield from ((extra, kinds) for extra in range(2, MAX_EXTRA_DEGREE + 1, 2) if limit is None)


def _solution(
    template: Template, extra: int, divides: bool, limit: int | None, deadline: Deadline
) -> tuple[int, dict[str, fmpq], list[Theorem]]:
    """The level's degree, and any values with their theorems. Both are empty if none are found."""
    degree = 0
    with numerics():
        system = Formulation(template, claims_of(template, deadline), extra, divides, limit, deadline)
        degree, certificate = system.degree, system.model.solve()
        if certificate is not None and (theorems := system.theorems(certificate)) is not None:
            return degree, system.values(certificate), theorems
    return degree, {}, []


class _Synthesising:
    """The search for values, which keeps the best certified so far. Its steps raise `OutOfTime`."""

    def __init__(self, template: Template, limit: int | None, deadline: Deadline) -> None:
        self.template, self.limit, self.deadline = template, limit, deadline
        self.claims: list[Claim] = []
        self.best = Synthesis()
        self.degree = 0
        # The objective at the best values, once they come from an optimum and are not merely feasible.
        self.reached: fmpq | None = None
        # Whether a point shows that no proof of any degree could do noticeably better.
        self.is_optimal = False
        # Whether exact values have shown the solver's optimum to be false.
        self.is_surpassed = False
        # The optimum of the last relaxation, with the solver's error added. None if the solver ran away.
        self.ceiling: fmpq | None = None
        self._tried: set[fmpq] = set()

    def _keep(self, values: dict[str, fmpq], theorems: list[Theorem] | None) -> bool:
        if theorems is not None:
            self.best = _found(self.template, values, theorems)
        return theorems is not None

    def _accept(self, system: Formulation, certificate: Certificate | None) -> bool:
        return certificate is not None and self._keep(
            system.values(certificate), system.theorems(certificate)
        )

    def _prove(self, system: Formulation, goal: fmpq) -> bool:
        """A goal fixes a lone unknown, and the prover can then reach a tight case that the model misses."""
        (unknown, *others), template = self.template.unknowns, self.template
        if others or template.equations or goal in self._tried or not system.weights[unknown]:
            return False
        self._tried.add(goal)
        values, theorems = {unknown: goal / system.weights[unknown]}, []
        deadline = self.deadline.share(TIME_SHARE)
        if not all(condition.holds_at(values) for condition in template.conditions):
            return False
        for statement in (filled(written, values) for written in template.statements):
            if (fact := quick_proof(statement, template.variables, self.limit, deadline)) is None:
                return False
            theorems.append(Theorem(statement, fact, template.symbols))
        return self._keep(values, theorems)

    def _approach(self, system: Formulation, optimum: Optimum, simple: set[fmpq]) -> None:
        """Certify the best goal near the optimum. A slight gain counts only if it may be exact."""
        slight = max(MIN_GAIN * optimum.error, RESOLUTION * abs(optimum.value))
        goals = simple.union(lower_candidates(optimum.value, optimum.error))
        for goal in sorted({*goals, optimum.close_goal}, reverse=True):
            if self.reached is not None and goal <= self.reached + slight * (goal not in simple):
                continue
            with suppress(OutOfTime):
                if (
                    self._accept(system, system.model.rounded(optimum, goal))
                    or (goal in goals and self._accept(system, system.model.solve(goal, TIME_SHARE)))
                    or (goal in simple and self._prove(system, goal))
                ):
                    self.reached, self.claims = goal, list(system.claims)
                    return
            self.deadline.check()

    def _attain(self, system: Formulation, optimum: Optimum) -> bool:
        """Certify what the optimum suggests, and say whether that is exact."""
        simple, is_coarse = _simple_goals(optimum), _is_coarse(optimum)
        ceilings = list(system.ceilings(optimum)) if is_coarse or not simple else []
        simple.update(goal for goal in starmap(recognised, ceilings) if goal is not None)
        self._approach(system, optimum, simple)
        if self.reached is None:
            return False
        slack = 0 if simple else MIN_GAIN * RESOLUTION * abs(optimum.value)
        self.is_optimal = any(value - self.reached <= max(error, slack) for value, error in ceilings)
        is_exact = self.reached in simple and not is_coarse
        if (
            ceiling := min(value + error for value, error in [(optimum.value, optimum.error), *ceilings])
        ) >= self.reached:
            self.ceiling = None if optimum.ran_away and not self.is_optimal else ceiling
        return self.is_optimal or is_exact

    def _look_beyond(self, system: Formulation, value: fmpq, extra: int, divides: bool) -> None:
        """Ask for far more than a doubtful optimum. Put in for an unknown, such a goal sets the scale too."""
        weights = system.weights
        for pivot in [name for name in self.template.unknowns if weights[name]][:1]:
            rest = combination(
                (weights[name], variable(name)) for name in self.template.unknowns if name != pivot
            )
            for factor in BEYOND:
                image = (constant(factor * (1 + int(abs(value).ceil()))) - rest) * (1 / weights[pivot])
                fixed = self.template.fixing(pivot, image)
                _, values, theorems = _solution(fixed, extra, divides, self.limit, self.deadline)
                if not theorems:
                    return
                self.best = _found(self.template, {pivot: evaluate(image, values), **values}, theorems)
                self.reached, self.is_surpassed = None, True
            raise Unbounded

    def _at_level(self, extra: int, divides: bool) -> None:
        """Solve, and solve again in the coordinates that the optimal pseudo-expectations suggest."""
        claims = self.claims
        for rescalings in range(MAX_RESCALINGS):
            system = Formulation(self.template, claims, extra, divides, self.limit, self.deadline)
            self.degree, feasible = system.degree, system.model.solve()
            if not self.best:
                self._accept(system, feasible)
            if self.template.objective is None or feasible is None:
                return
            try:
                optimum = system.model.optimum()
            except Unbounded:
                if self.reached is None:
                    raise
                # An earlier solve found an optimum, so only exact values can say which of the two erred.
                return self._look_beyond(system, self.reached, extra, divides)
            if optimum is not None and optimum.ran_away:
                self._look_beyond(system, optimum.value, extra, divides)
            if optimum is None or self.is_surpassed or self._attain(system, optimum):
                return
            # A first solve may be worse than its error says, so only a later one is believed to be inexact.
            if rescalings and not (_is_coarse(optimum) or _simple_goals(optimum)):
                return
            moved = [c.standardised(m, _is_coarse(optimum)) for c, m in zip(claims, optimum.moments)]
            if all(new is old for new, old in zip(moved, claims)):
                return
            claims = moved

    def run(self) -> None:
        self.claims = claims_of(self.template, self.deadline)
        for extra, kinds in _levels(self.claims, self.limit):
            before = self.reached
            for divides in kinds:
                with numerics():
                    self._at_level(extra, divides)
                if self.is_optimal or self.is_surpassed or (self.best and self.template.objective is None):
                    return
            if before is not None and (self.reached or 0) - before <= MIN_PROGRESS * abs(before):
                return

    def result(self, obstacle: str) -> Synthesis:
        if not self.best:
            unseen = f"No values were seen to give every claim a proof of degree up to {self.degree}."
            return Synthesis(reason=f"none found. {obstacle or unseen}")
        if self.template.objective is None:
            return self.best
        if self.is_surpassed or (self.reached is not None and self.ceiling is None):
            obstacle = obstacle or "They grew until the solver stalled, so the objective may be unbounded."
        if self.reached is None or self.ceiling is None:
            return replace(self.best, reason=f"{FAR_FROM_OPTIMAL} {obstacle}".strip())
        return replace(self.best, gap=max(0.0, approximate(self.ceiling - self.reached)))


class _Bisecting:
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
        self.degree, values, theorems = _solution(fixed, extra, divides, self.limit, self.deadline)
        if theorems:
            self.best = _found(self.template, {self.unknown: value, **values}, theorems)
        return bool(theorems)

    def _holds_vacuously(self) -> bool:
        """Whether the hypotheses that hold the unknown contradict each other at its best value."""
        values = {self.unknown: self.sign * (self.bracket.low or fmpq(0))}
        for written in self.template.statements:
            if self.unknown in variable_names(written.polynomials[1:]):
                absurd = replace(filled(written, values), claim=CONTRADICTION)
                if quick_proof(absurd, (), self.limit, self.deadline.share(TIME_SHARE)) is not None:
                    return True
        return False

    def run(self) -> None:
        bracket, claims = self.bracket, claims_of(self.template.fixing(self.unknown, fmpq(1)), self.deadline)
        for extra, kinds in _levels(claims, self.limit):
            has_gained = False
            for test in (partial(self._passes, extra, divides) for divides in kinds):
                if bracket.low is None or self.is_vacuous:
                    bracket.low = bracket.high = None
                    is_open = bracket.start(test, self.hints)
                else:
                    is_open = bracket.restart(test, MIN_PROGRESS)
                if is_open:
                    if self.weight:
                        bracket.narrow(test, self.hints)
                    self.is_vacuous, has_gained = self._holds_vacuously(), True
                    if bracket.high is None and not self.is_vacuous:
                        return
            if bracket.low is not None and not has_gained:
                return

    def result(self, obstacle: str) -> Synthesis:
        low, high, name = self.bracket.low, self.bracket.high, self.unknown
        if low is None or self.is_vacuous:
            but = ", but for those at which the hypotheses contradict each other" * self.is_vacuous
            cause = f"no value that was tried gives every claim a proof of degree up to {self.degree}{but}"
            advice = f"If one is known to, state a range about it in given, such as 1 <= {name} <= 2."
        elif self.weight and high is None and low >= FARTHEST:
            cause = f"the claims still hold at {name} = {approximate(self.sign * low):.0e}"
            advice = f"The objective seems unbounded; if it is not, state a range for {name} in given."
        elif self.weight and high is None:
            return replace(self.best, reason=f"{FAR_FROM_OPTIMAL} {obstacle}".strip())
        else:
            gap = None if high is None else approximate((high - low) * self.weight)
            return replace(self.best, gap=gap, reason=obstacle)
        return Synthesis(
            reason="none found. " + (obstacle or f"Bisection on {name} has no bracket: {cause}. {advice}")
        )


def _is_coarse(optimum: Optimum) -> bool:
    return bool(optimum.error > MIN_GAIN * RESOLUTION * abs(optimum.value))


def _simple_goals(optimum: Optimum) -> set[fmpq]:
    """What the optimum may be exactly: a simple fraction, as it stands or in the model's own terms."""
    value, error, offset, unit = optimum.value, optimum.error, optimum.offset, optimum.unit
    goals = {recognised(value, error)}
    if (sharper := recognised(value, error / SHARPENING)) is not None and sharper.q < SHARPENING:
        goals.add(sharper)
    if (fraction := recognised((value - offset) / unit, error / unit)) is not None:
        goals.add(goal if (goal := offset + unit * fraction).q < MAX_DENOMINATOR else None)
    return {goal for goal in goals if goal is not None}


@one_thread()
def synthesize(
    claims: Any,
    unknowns: Any,
    minimize: Any = None,
    maximize: Any = None,
    given: Any = (),
    degree: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    solver: str | None = None,
) -> Synthesis:
    """Rational values for the `unknowns`, which must enter linearly, with a theorem for each claim.

    A claim is an inequality, an equality or `psd(M)`, or a pair (claim, its own hypotheses); `given` applies
    to all. A hypothesis in the unknowns alone constrains them. One unknown may stand in other hypotheses,
    and is then found by bisection. `minimize` or `maximize` is linear in the unknowns.
    """
    deadline, limit = read_timeout(timeout), read_degree(degree)
    with solving_with(solver):
        try:
            with reading_within(timeout):
                template = read_template(claims, unknowns, given, minimize, maximize)
        except TimeoutError:
            return Synthesis(reason=f"none found. {OUT_OF_TIME}")
        search = (_Bisecting if template.in_hypotheses else _Synthesising)(template, limit, deadline)
        try:
            with deadline.enforced():
                search.run()
        except Unbounded:
            return Synthesis(reason="none found. The objective seems unbounded.")
        except OutOfTime:
            return search.result(OUT_OF_TIME)
        except TooLarge as error:
            return search.result(f"The SDP is too large: {error}.")
    return search.result("")
