"""A template's claims, conditions and objective as one identity, and so one cone.

Row number c is multiplied by the c-th power of a spare variable, which keeps the rows apart. The unknowns'
coefficients join the equalities in the quotient. Each row has its own scale, and its own units.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq

from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ZERO
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.language.theorem import Theorem
from sosproofs.sdp import Deadline
from sosproofs.search.blocks import build_blocks
from sosproofs.search.certificate import Deriver, restated, terms_of
from sosproofs.search.cone import Block, Cone, Interior, Role
from sosproofs.search.descent import Descent
from sosproofs.search.levels import widest
from sosproofs.search.optimum import best_constant, lower_candidates
from sosproofs.search.polynomials import Polynomial, add_up, degree, magnitude, quadratic_form
from sosproofs.search.problem import Problem
from sosproofs.search.quotient import Labelled, Quotient, Span
from sosproofs.search.scaling import balanced, centred
from sosproofs.search.symmetry import Group
from sosproofs.search.templates import Template, filled, linear_parts

# A known part, and then each unknown's coefficient.
Row = list[Polynomial]


@dataclass(frozen=True)
class Solved:
    interior: Interior
    values: dict[str, fmpq]


def _scales(rows: Sequence[Row], objective: Row) -> list[fmpq]:
    """A size for each row and then the objective: that of its known part, or else of its largest term.

    An unknown is taken to be as large as the tightest row allows.
    """
    units = [
        min((magnitude(row[0]) / magnitude(row[j]) for row in rows if row[0] and row[j]), default=fmpq(1))
        for j in range(1, len(objective))
    ]

    def largest_term(row: Row) -> fmpq:
        return max((magnitude(part) * unit for part, unit in zip(row[1:], units) if part), default=fmpq(1))

    return [magnitude(row[0]) if row[0] else largest_term(row) for row in rows] + [largest_term(objective)]


class Joint:
    """The identity at one degree: `limit`, or else `extra` above that of each claim with hypotheses."""

    def __init__(self, template: Template, extra: int, limit: int | None, deadline: Deadline) -> None:
        self.template, self.deadline = template, deadline
        self.names = [*template.variables, template.spare_name]
        objective = linear_parts(template.objective or ZERO, template.unknowns, self.names)
        self.ring = objective[0].context()
        self.marker = self.ring.gens()[-1]
        self.blocks: list[Block] = []
        self.multiples: list[Labelled] = []
        self.sectors: list[tuple[Problem, Span]] = []
        self.degree = 0
        bounds = [Relation(c.polynomial, ">=", ZERO) for c in template.conditions if not c.is_equality]
        rows = [
            self._add(statement, extra, limit)
            for statement in [*template.statements, *map(Statement, bounds)]
        ]
        rows += [
            linear_parts(c.polynomial, template.unknowns, self.names)
            for c in template.conditions
            if c.is_equality
        ]
        # A constant in the objective changes no optimum, and would swamp the solver's digits.
        rows.append([self.ring.constant(0), *objective[1:]])
        self.scales = _scales(rows[:-1], rows[-1])
        *self.rows, self.objective = ([part / scale for part in row] for row, scale in zip(rows, self.scales))

    def _add(self, statement: Statement, extra: int, limit: int | None) -> Row:
        """Lay out one claim's blocks, and return its row in the units chosen for it."""
        unknowns, sector = self.template.unknowns, len(self.sectors)
        frame = balanced(centred(Problem.of(filled(statement, dict.fromkeys(unknowns, fmpq(0))), self.names)))
        # At generic values, every term that the unknowns can bring is present.
        generic = map(fmpq, np.random.default_rng(0).integers(2**20, 2**21, len(unknowns)).tolist())
        problem = Problem.of(filled(statement, dict(zip(unknowns, generic))), self.names)
        problem = problem.moved(frame.origin, frame.units)
        own = max(map(degree, problem.polynomials)) + extra * bool(statement.given)
        level, self.group = widest(problem, own if limit is None else limit), Group.trivial(problem)
        blocks, quotient = build_blocks(problem, level, self.group, self.deadline)
        tag, squares = self.marker**sector, [block for block in blocks if block.role is Role.SQUARES]
        self.blocks += [replace(block, multiplier=block.multiplier * tag, sector=sector) for block in squares]
        self.multiples += [(None, multiple * tag) for _, multiple in quotient.relations]
        self.sectors.append((frame, quotient.span))
        self.degree = max(self.degree, level.degree)
        images = frame.user_variables
        return [
            part.compose(*images) for part in linear_parts(statement.claim.polynomial, unknowns, self.names)
        ]

    def _identity(self, rows: Sequence[Row]) -> tuple[Polynomial, Quotient]:
        """The known part of the identity, and the quotient by all that is free in it."""
        known, *free = (
            add_up(self.ring, (p * self.marker**c for c, p in enumerate(parts))) for parts in zip(*rows)
        )
        relations = [*self.multiples, *zip(self.template.unknowns, free)]
        return known, Quotient(self.ring, relations, self.group, self.deadline)

    def solve(self, blocks: Sequence[Block], goal: fmpq | None = None) -> Solved | None:
        """An exact certificate over these blocks, and the unknowns' values, with the objective at `goal`."""
        pinned = [] if goal is None else [[self.ring.constant(-goal / self.scales[-1]), *self.objective[1:]]]
        known, quotient = self._identity(self.rows + pinned)
        claim = Block.of(Role.DENOMINATOR, (), -known, np.zeros((1, len(self.names)), dtype=np.int16))
        cone = Cone.of([claim, *blocks], quotient, Role.DENOMINATOR)
        if (interior := Descent(self.deadline, thorough=True).run(cone)) is None:
            return None
        terms = (
            block.multiplier * quadratic_form(block.basis, q)
            for block, q in zip(interior.blocks, interior.grams)
        )
        if (weights := quotient.span.express(add_up(self.ring, terms) * claim.unit)) is None:
            return None
        return Solved(interior, {name: weights.get(name, fmpq(0)) for name in self.template.unknowns})

    def goals(self, blocks: Sequence[Block]) -> Iterator[fmpq]:
        """Values of the objective, less its constant, to try for, best first. None if it is unbounded."""
        known, quotient = self._identity([*self.rows, self.objective])
        best = best_constant(blocks, quotient, known, self.marker ** len(self.rows), self.deadline)
        if best is not None:
            yield from lower_candidates(best.value * self.scales[-1], best.error * self.scales[-1])

    def theorems(self, solved: Solved) -> list[Theorem] | None:
        if not all(condition.holds_at(solved.values) for condition in self.template.conditions):
            return None
        terms, theorems = [term for term in terms_of(solved.interior) if term.role is Role.SQUARES], []
        for sector, (written, (frame, ideal)) in enumerate(zip(self.template.statements, self.sectors)):
            statement, scale = filled(written, solved.values), self.scales[sector]
            problem = Problem.of(statement, self.names).moved(frame.origin, frame.units)
            own = [term for term in terms if term.sector == sector]
            try:
                fact = Deriver(problem, ideal).total(own, problem.f * problem.claim.scale / scale, scale)
                theorems.append(
                    Theorem(statement, restated(fact, problem.claim.expression), self.template.symbols)
                )
            except InvalidProof:
                return None
        return theorems
