"""`synthesize`: values for unknown coefficients under which several claims all have proofs."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any

from flint import fmpq

from sosproofs.exact.polynomials import numerics
from sosproofs.exact.recognition import lower_candidates, recognised
from sosproofs.kernel.errors import TooLarge
from sosproofs.relaxation.model import Certificate, Optimum, Unbounded
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.sdp.threads import one_thread
from sosproofs.search.formulation import Claim, Formulation, claims_of, quick_proof
from sosproofs.search.prove import DEFAULT_TIMEOUT, read_degree, read_timeout
from sosproofs.search.questions import reading_within
from sosproofs.search.templates import Template, filled, read_template
from sosproofs.syntax.printing import number_text, printable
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
OUT_OF_TIME = "The time ran out; raise timeout."


@dataclass(frozen=True, repr=False)
class Synthesis:
    """`values` maps each unknown to a rational, and `theorems` proves each claim at those values.

    If none were found, both are empty and `reason` says why. It also says so if the values
    are only feasible, because no optimum was certified.
    """

    values: dict[Any, Any] = field(default_factory=dict)
    theorems: list[Theorem] = field(default_factory=list)
    reason: str = ""

    @property
    def status(self) -> str:
        return "proved" if self.theorems else "undecided"

    def __bool__(self) -> bool:
        return bool(self.theorems)

    def __repr__(self) -> str:
        if not self.theorems:
            return printable(f"Undecided: {self.reason}")
        values = ", ".join(f"{unknown} = {number_text(value)}" for unknown, value in self.values.items())
        heading = f"Found {values}. {self.reason}" if self.reason else f"Found {values}"
        return printable("\n\n".join([heading, *map(repr, self.theorems)]))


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
        self._tried: set[fmpq] = set()

    def _keep(self, values: dict[str, fmpq], theorems: list[Theorem] | None) -> bool:
        if theorems is not None:
            named = {symbol_for(name, self.template.symbols): rational(x) for name, x in values.items()}
            self.best = Synthesis(_Values(named), theorems)
        return theorems is not None

    def _accept(self, system: Formulation, certificate: Certificate | None) -> bool:
        return certificate is not None and self._keep(
            system.values(certificate), system.theorems(certificate)
        )

    def _prove(self, system: Formulation, goal: fmpq) -> bool:
        """A goal fixes a lone unknown, and the prover can then reach a tight case that the model misses."""
        (unknown, *others), template = self.template.unknowns, self.template
        if others or goal in self._tried or not system.weights[unknown]:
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
        for goal in sorted(simple.union(lower_candidates(optimum.value, optimum.error)), reverse=True):
            if self.reached is not None and goal <= self.reached + slight * (goal not in simple):
                continue
            with suppress(OutOfTime):
                certificate = system.model.solve(goal, TIME_SHARE)
                if self._accept(system, certificate) or (goal in simple and self._prove(system, goal)):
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
        return self.is_optimal or (self.reached in simple and not is_coarse)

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
            if (optimum := system.model.optimum()) is None or self._attain(system, optimum):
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
        kinds = [False] * any(statement.given for statement in self.template.statements)
        kinds += [True] * any(claim.may_need_denominator for claim in self.claims)
        for extra in range(0, MAX_EXTRA_DEGREE + 1, 2) if self.limit is None else [0]:
            before = self.reached
            for divides in kinds if extra else [False]:
                with numerics():
                    self._at_level(extra, divides)
                if self.is_optimal or (self.best and self.template.objective is None):
                    return
            if before is not None and (self.reached or 0) - before <= MIN_PROGRESS * abs(before):
                return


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
) -> Synthesis:
    """Rational values for the `unknowns`, which must enter linearly, with a theorem for each claim.

    A claim may be a pair (claim, its own hypotheses); `given` applies to all. A hypothesis in the
    unknowns alone constrains them. `minimize` or `maximize` is linear in the unknowns.
    """
    deadline, limit = read_timeout(timeout), read_degree(degree)
    try:
        with reading_within(timeout):
            template = read_template(claims, unknowns, given, minimize, maximize)
    except TimeoutError:
        return Synthesis(reason=f"none found. {OUT_OF_TIME}")
    search, obstacle = _Synthesising(template, limit, deadline), ""
    try:
        with deadline.enforced():
            search.run()
    except Unbounded:
        if search.reached is None:
            return Synthesis(reason="none found. The objective seems unbounded.")
    except OutOfTime:
        obstacle = OUT_OF_TIME
    except TooLarge as error:
        obstacle = f"The SDP is too large: {error}."
    if not search.best:
        unseen = f"No values were seen to give every claim a proof of degree up to {search.degree}."
        return Synthesis(reason=f"none found. {obstacle or unseen}")
    if template.objective is not None and search.reached is None:
        return replace(search.best, reason=f"The values may be far from optimal. {obstacle}".strip())
    return search.best
