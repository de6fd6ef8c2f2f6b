"""`synthesize`: values for unknown coefficients under which several claims all have proofs."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.language.printing import number_text, printable
from sosproofs.language.symbolic import rational, symbol_for
from sosproofs.language.theorem import Theorem
from sosproofs.sdp import OutOfTime
from sosproofs.search.cone import Role
from sosproofs.search.joint import Joint, Solved
from sosproofs.search.polynomials import numerics
from sosproofs.search.proving import DEFAULT_TIMEOUT, read_degree, read_timeout
from sosproofs.search.templates import read_template
from sosproofs.search.threads import one_thread

MAX_EXTRA_DEGREE = 6


@dataclass(frozen=True, repr=False)
class Synthesis:
    """`values` maps each unknown to a rational, and `theorems` proves each claim at those values.

    If none were found, both are empty and `reason` says why.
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
        return printable("\n\n".join([f"Found {values}", *map(repr, self.theorems)]))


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


def _at_one_degree(system: Joint) -> tuple[fmpq, Synthesis]:
    """The objective's value and the synthesis, which is empty if this degree has none."""
    template, found = system.template, system.solve(system.blocks)
    reason = f"none found. No values were seen to give every claim a proof of degree up to {system.degree}."
    attempts: Iterable[tuple[fmpq, Solved | None]] = [] if found is None else [(fmpq(0), found)]
    if found is not None and template.objective is not None:
        face = [block for block in found.interior.blocks if block.role is Role.SQUARES]
        goals = list(system.goals(face))
        attempts = ((goal, system.solve(face, goal)) for goal in goals)
        reason = "none found. " + (
            "The optimum could not be made exact." if goals else "The objective seems unbounded."
        )
    for goal, solved in attempts:
        if solved is not None and (theorems := system.theorems(solved)) is not None:
            values = {
                symbol_for(name, template.symbols): rational(value) for name, value in solved.values.items()
            }
            return goal, Synthesis(_Values(values), theorems)
    return fmpq(0), Synthesis(reason=reason)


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
    template = read_template(claims, unknowns, given, minimize, maximize)
    can_rise = limit is None and any(statement.given for statement in template.statements)
    reached, best = fmpq(0), Synthesis(reason="none found. The time ran out; raise timeout.")
    try:
        with suppress(OutOfTime), numerics():
            for extra in range(0, MAX_EXTRA_DEGREE + 1, 2) if can_rise else [0]:
                goal, found = _at_one_degree(Joint(template, extra, limit, deadline))
                if best and not (found and goal > reached):
                    break
                reached, best = goal, found
                if best and template.objective is None:
                    break
    except TooLarge as error:
        return best or Synthesis(reason=f"none found. The SDP is too large: {error}.")
    return best
