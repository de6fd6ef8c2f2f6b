"""`synthesize`: values for unknown coefficients under which several claims all have proofs.

Claim number c is multiplied by the c-th power of a spare variable, which makes the claims one identity
and so one cone. The unknowns' coefficients join the equalities in the quotient.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from flint import fmpq

from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ZERO
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.language.symbolic import rational, symbol_for
from sosproofs.language.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.blocks import build_blocks
from sosproofs.search.certificate import Deriver, restated, terms_of
from sosproofs.search.cone import Block, Cone, Interior, Role
from sosproofs.search.descent import Descent
from sosproofs.search.levels import Level, widest
from sosproofs.search.optimum import best_constant, lower_candidates
from sosproofs.search.polynomials import Polynomial, add_up, degree, numerics, quadratic_form
from sosproofs.search.problem import Problem
from sosproofs.search.proving import DEFAULT_TIMEOUT, read_degree, read_timeout
from sosproofs.search.quotient import Labelled, Quotient, Span
from sosproofs.search.symmetry import Group
from sosproofs.search.templates import Template, filled, linear_parts, read_template
from sosproofs.search.threads import one_thread

MAX_EXTRA_DEGREE = 6

Solved = tuple[Interior, dict[str, fmpq]]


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
            return f"Undecided: {self.reason}"
        values = ", ".join(f"{unknown} = {value}" for unknown, value in self.values.items())
        return "\n\n".join([f"Found {values}", *map(repr, self.theorems)])


class _Values(dict[Any, Any]):
    """Keyed by SymPy symbols, and open to their names too, since unknowns are often given as text."""

    def __missing__(self, key: Any) -> Any:
        for symbol, value in self.items():
            if symbol.name == key:
                return value
        raise KeyError(key)


class _System:
    """The claims, the conditions and the objective, as one identity at one degree."""

    def __init__(self, template: Template, extra: int, limit: int | None, deadline: Deadline) -> None:
        self.template, self.deadline = template, deadline
        self.names = [*template.variables, template.spare_name]
        conditions = [
            Statement(Relation(c.polynomial, ">=", ZERO)) for c in template.conditions if not c.is_equality
        ]
        statements = template.statements + conditions
        equations = [c.polynomial for c in template.conditions if c.is_equality]
        expressions = [statement.claim.polynomial for statement in statements] + equations
        self.parts = [linear_parts(expression, template.unknowns, self.names) for expression in expressions]
        self.objective = linear_parts(template.objective or ZERO, template.unknowns, self.names)
        self.ring = self.objective[0].context()
        self.marker = self.ring.gens()[-1]
        self.blocks: list[Block] = []
        self.ideals: list[Span] = []
        self.multiples: list[Labelled] = []
        self.levels: list[Level] = []
        # At generic values, every term that the unknowns can bring is present.
        generic = np.random.default_rng(0).integers(2**20, 2**21, len(template.unknowns))
        for sector, statement in enumerate(statements):
            problem = Problem.of(
                filled(statement, dict(zip(template.unknowns, map(fmpq, generic.tolist())))), self.names
            )
            own = max(map(degree, problem.polynomials)) + extra * bool(statement.given)
            level = widest(problem, own if limit is None else limit)
            blocks, quotient = build_blocks(problem, level, Group.trivial(problem), deadline)
            tag = self.marker**sector
            squares = [block for block in blocks if block.role is Role.SQUARES]
            self.blocks += [
                replace(block, multiplier=block.multiplier * tag, sector=sector) for block in squares
            ]
            self.multiples += [(None, multiple * tag) for _, multiple in quotient.relations]
            self.ideals.append(quotient.span)
            self.levels.append(level)
        self.group = Group.trivial(problem)

    def _identity(self, rows: list[list[Polynomial]]) -> tuple[Polynomial, Quotient]:
        """The known part of the identity, and the quotient by all that is free in it."""
        known, *free = (
            add_up(self.ring, (p * self.marker**c for c, p in enumerate(column))) for column in zip(*rows)
        )
        relations = [*self.multiples, *zip(self.template.unknowns, free)]
        return known, Quotient(self.ring, relations, self.group, self.deadline)

    def solve(self, blocks: list[Block], goal: fmpq | None = None) -> Solved | None:
        """An exact certificate over these blocks, and the unknowns' values, with the objective at `goal`."""
        pinned = [] if goal is None else [[self.objective[0] - goal, *self.objective[1:]]]
        known, quotient = self._identity(self.parts + pinned)
        one = np.zeros((1, len(self.names)), dtype=np.int16)
        claim = Block.of(Role.DENOMINATOR, (), -known, one)
        interior = Descent(self.deadline, thorough=True).run(
            Cone.of([claim, *blocks], quotient, Role.DENOMINATOR)
        )
        if interior is None:
            return None
        pairs = zip(interior.blocks, interior.grams)
        total = add_up(
            self.ring, (block.multiplier * quadratic_form(block.basis, gram) for block, gram in pairs)
        )
        weights = quotient.span.express(total * claim.unit)
        return (
            None
            if weights is None
            else (interior, {name: weights.get(name, fmpq(0)) for name in self.template.unknowns})
        )

    def goals(self, blocks: list[Block]) -> Iterator[fmpq]:
        """Values of the objective to try to reach, best first. There are none if it is unbounded."""
        known, quotient = self._identity([*self.parts, self.objective])
        best = best_constant(blocks, quotient, known, self.marker ** len(self.parts), self.deadline)
        if best is not None:
            yield from lower_candidates(best.value, best.error)

    def theorems(self, interior: Interior, values: dict[str, fmpq]) -> list[Theorem] | None:
        if not all(condition.holds_at(values) for condition in self.template.conditions):
            return None
        terms, theorems = [term for term in terms_of(interior) if term.role is Role.SQUARES], []
        for sector, statement in enumerate(
            filled(statement, values) for statement in self.template.statements
        ):
            problem = Problem.of(statement, self.names)
            own = [term for term in terms if term.sector == sector]
            try:
                fact = Deriver(problem, self.ideals[sector]).total(own, problem.f * problem.claim.scale)
                theorems.append(
                    Theorem(statement, restated(fact, problem.claim.expression), self.template.symbols)
                )
            except InvalidProof:
                return None
        return theorems


def _at_one_degree(system: _System) -> tuple[fmpq, Synthesis]:
    """The objective's value and the synthesis, which is empty if this degree has none."""
    template, found = system.template, system.solve(system.blocks)
    degrees = max(level.degree for level in system.levels)
    reason = f"none found. The search saw no values that give every claim a proof of degree up to {degrees}."
    attempts: Iterable[tuple[fmpq, Solved | None]] = [] if found is None else [(fmpq(0), found)]
    if found is not None and template.objective is not None:
        face = [block for block in found[0].blocks if block.role is Role.SQUARES]
        goals = list(system.goals(face))
        attempts = ((goal, system.solve(face, goal)) for goal in goals)
        reason = "none found. " + (
            "The optimum could not be made exact." if goals else "The objective seems unbounded."
        )
    for goal, solved in attempts:
        if solved is not None and (theorems := system.theorems(*solved)) is not None:
            values = {
                symbol_for(name, template.symbols): rational(value) for name, value in solved[1].items()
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
    for expression in [statement.claim.polynomial for statement in template.statements]:
        linear_parts(expression, template.unknowns, [*template.variables, template.spare_name])
    can_rise = limit is None and any(statement.given for statement in template.statements)
    reached, best = fmpq(0), Synthesis(reason="none found. The time ran out; raise timeout.")
    try:
        with suppress(OutOfTime), numerics():
            for extra in range(0, MAX_EXTRA_DEGREE + 1, 2) if can_rise else [0]:
                goal, found = _at_one_degree(_System(template, extra, limit, deadline))
                if best and not (found and goal > reached):
                    break
                reached, best = goal, found
                if best and template.objective is None:
                    break
    except TooLarge as error:
        return best or Synthesis(reason=f"none found. The SDP is too large: {error}.")
    return best
