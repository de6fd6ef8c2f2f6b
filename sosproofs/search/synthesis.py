"""`synthesize`: values for unknown coefficients under which several claims all have proofs."""

from contextlib import suppress
from dataclasses import replace
from itertools import starmap
from typing import Any

from flint import fmpq

from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import numerics
from sosproofs.exact.recognition import lower_candidates, recognised
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import combination, constant, variable
from sosproofs.relaxation.model import Certificate, Optimum, Unbounded
from sosproofs.results.optima import Synthesis
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime, solving_with
from sosproofs.sdp.threads import one_thread
from sosproofs.search.brackets import Bisecting
from sosproofs.search.formulation import (
    FAR_FROM_OPTIMAL,
    MIN_PROGRESS,
    TIME_SHARE,
    Claim,
    Formulation,
    any_solution,
    claims_of,
    levels_of,
    quick_proof,
)
from sosproofs.search.optimality import is_best
from sosproofs.search.prove import DEFAULT_TIMEOUT, read_degree, read_timeout
from sosproofs.search.questions import reading_within
from sosproofs.search.templates import Template, filled, read_template
from sosproofs.syntax.symbolic import rational, symbol_for

MAX_RESCALINGS = 3
# In units of the solver's error, the gain for which a longer proof is worth having.
MIN_GAIN = 10
# Digits beyond this share of the objective are not pursued.
RESOLUTION = fmpq(1, 10**6)
# On a regular program the solver does this much better than its estimate.
SHARPENING = 300
# A fraction with a longer denominator, once in the user's terms, was a coincidence.
MAX_DENOMINATOR = 10**6
# An objective that can reach this multiple of a doubtful optimum is taken to be unbounded.
BEYOND = 10
# So is one that has grown to this multiple of the known parts, and at which no solve converges.
DIVERGED = 10**4
UNBOUNDED = "The objective seems unbounded, or its optimum is too distant for the solver."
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
        # Whether the objective itself ran away in the solve that gave the best values.
        self.has_diverged = False
        # The optimum of the last relaxation, with the solver's error added. None if the solver ran away.
        self.ceiling: fmpq | None = None
        self._tried: set[fmpq] = set()

    def _keep(self, values: dict[str, fmpq], theorems: list[Theorem] | None) -> bool:
        if theorems is not None:
            self.best = Synthesis(values, theorems)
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
        for position, statement in enumerate(filled(written, values) for written in template.statements):
            fact = quick_proof(statement, template.variables, self.limit, deadline)
            if fact is None or (fact.uses_denominator and position in template.undivided):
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
        before = self.reached
        self._approach(system, optimum, simple)
        if self.reached is None:
            return False
        if self.reached in simple and self._is_best(system, optimum):
            self.is_optimal, self.ceiling, self.has_diverged = True, self.reached, False
            return True
        slack = 0 if simple else MIN_GAIN * RESOLUTION * abs(optimum.value)
        self.is_optimal = any(value - self.reached <= max(error, slack) for value, error in ceilings)
        ceiling = min(value + error for value, error in [(optimum.value, optimum.error), *ceilings])
        if self.reached != before or (ceiling >= self.reached and not optimum.ran_away):
            self.ceiling = None if optimum.ran_away and not self.is_optimal else ceiling
            is_far = abs(optimum.value - optimum.offset) > DIVERGED * optimum.unit
            self.has_diverged = self.ceiling is None and is_far
        return self.is_optimal or (self.reached in simple and not (is_coarse or optimum.ran_away))

    def _is_best(self, system: Formulation, optimum: Optimum) -> bool:
        with suppress(OutOfTime, TooLarge):
            return is_best(system, self.best.values, optimum, self.deadline.share(TIME_SHARE))
        return False

    def _look_beyond(self, system: Formulation, value: fmpq, extra: int, divides: bool) -> None:
        """Ask for far more than a doubtful optimum. Put in for an unknown, such a goal sets the scale too."""
        weights = system.weights
        for pivot in [name for name in self.template.unknowns if weights[name]][:1]:
            rest = combination(
                (weights[name], variable(name)) for name in self.template.unknowns if name != pivot
            )
            image = (constant(BEYOND * (1 + int(abs(value).ceil()))) - rest) * (1 / weights[pivot])
            *_, theorems = any_solution(
                self.template.fixing(pivot, image), extra, divides, self.limit, self.deadline
            )
            if theorems:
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
            if optimum is None or self._attain(system, optimum):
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
        for extra, kinds in levels_of(self.claims, self.limit):
            before = self.reached
            for divides in kinds:
                with numerics():
                    self._at_level(extra, divides)
                if self.is_optimal or (self.best and self.template.objective is None):
                    return
            if before is not None and (self.reached or 0) - before <= MIN_PROGRESS * abs(before):
                return

    def result(self, obstacle: str) -> Synthesis:
        if not self.best:
            unseen = f"No values were seen to give every claim a proof of degree up to {self.degree}."
            return Synthesis(reason=f"none found. {obstacle or unseen}")
        if self.template.objective is None:
            return self.best
        if self.has_diverged:
            # Such values show only where the solver stopped.
            return Synthesis(reason=f"none found. {obstacle or UNBOUNDED}")
        if self.reached is not None and self.ceiling is None:
            obstacle = obstacle or "They grew until the solver stalled, so there may be no optimum."
        if self.reached is None or self.ceiling is None:
            return replace(self.best, reason=f"{FAR_FROM_OPTIMAL} {obstacle}".strip())
        return replace(self.best, gap=max(0.0, approximate(self.ceiling - self.reached)))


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
    to all. Each link of a chain counts as a claim. A hypothesis in the unknowns alone constrains them.
    One unknown may stand in other hypotheses, and is then found by bisection.
    `minimize` or `maximize` is linear in the unknowns.
    """
    deadline, limit = read_timeout(timeout), read_degree(degree)
    with solving_with(solver):
        try:
            with reading_within(timeout):
                template = read_template(claims, unknowns, given, minimize, maximize)
        except TimeoutError:
            return Synthesis(reason=f"none found. {OUT_OF_TIME}")
        search = (Bisecting if template.in_hypotheses else _Synthesising)(template, limit, deadline)
        obstacle = ""
        try:
            with deadline.enforced():
                search.run()
        except Unbounded:
            return Synthesis(reason=f"none found. {UNBOUNDED}")
        except OutOfTime:
            obstacle = OUT_OF_TIME
        except TooLarge as error:
            obstacle = f"The SDP is too large: {error}."
    found = search.result(obstacle)
    names = template.unknowns if found else []
    values = {symbol_for(name, template.symbols): rational(found.values[name]) for name in names}
    return replace(found, values=_Values(values))
