"""The model: polynomials that are affine in some unknowns, each to be a sum of its blocks' terms.

A constraint has a row for each of its monomials. The unknowns are eliminated from the rows exactly,
which leaves a cone of Gram matrices, and their values are read back from an exact point of that cone.
"""

from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import (
    Monomial,
    Polynomial,
    add_up,
    coefficients,
    floats,
    magnitude,
    monomials_of,
    quadratic_form,
)
from sosproofs.exact.recognition import decimal_below
from sosproofs.kernel.errors import TooLarge
from sosproofs.relaxation.cone import Block, Cone, Gram, Interior, Role, composed
from sosproofs.relaxation.derivation import Term, terms_of
from sosproofs.relaxation.quotient import VECTORS, Labelled, Quotient
from sosproofs.relaxation.rounding.facial_reduction import FacialReduction
from sosproofs.relaxation.rounding.margin import MAX_DENSE_WORK, TOLERANCE
from sosproofs.relaxation.rounding.pivots import independent_conditions, leading_columns, unit_columns
from sosproofs.relaxation.rounding.projection import projected, round_grams
from sosproofs.relaxation.rounding.unknowns import Values, short_values
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline, Program, solve, solve_quickly
from sosproofs.sdp.program import Array, Status

# Relative to the known parts. On a singular program the solver falls well short of its tolerance.
SOLVER_ERROR = 3e-7
# On a regular program it does so much better that its own solution can be rounded this many times closer.
CLOSER = 30
# Also relative to the known parts: the size of a Gram matrix past which the solver's digits are used up.
RUNAWAY = 1e7
# A row that no block supplies binds the unknowns alone, so it is preferred as a pivot by this factor.
PIVOT_PREFERENCE = 1e4

_OBJECTIVE_ROW = VECTORS.constant(1)

# A constraint's position, and one of its monomials.
Row = tuple[int, Monomial]


class Unbounded(Exception):
    """No pseudo-expectation bounds the objective, as far as the solver can tell."""


@dataclass(frozen=True)
class Affine:
    """The polynomial `known + Σ unknown·parts[unknown]`."""

    known: Polynomial
    parts: Mapping[Hashable, Polynomial]

    @staticmethod
    def unknown(basis: Mapping[Hashable, Polynomial]) -> "Affine":
        """An unknown polynomial, by its coefficients' names. With the basis 1 it is a scalar."""
        return Affine(next(iter(basis.values())) * 0, basis)

    def map(self, linear: Callable[[Polynomial], Polynomial]) -> "Affine":
        """The image under a linear function of polynomials, such as a substitution or a derivative."""
        return Affine(linear(self.known), {unknown: linear(part) for unknown, part in self.parts.items()})

    def times(self, factor: Polynomial | fmpq) -> "Affine":
        return self.map(lambda part: part * factor)

    def at(self, values: Mapping[Hashable, fmpq]) -> Polynomial:
        terms = (part * values[unknown] for unknown, part in self.parts.items())
        return self.known + add_up(self.known.context(), terms)


@dataclass(frozen=True)
class Constraint:
    """The `polynomial` is a sum of the blocks' terms, modulo the quotient. With no blocks it is zero."""

    polynomial: Affine
    blocks: Sequence[Block]
    quotient: Quotient


@dataclass(frozen=True)
class Certificate:
    """Exact values of the unknowns, and for each constraint the terms that add up to its polynomial."""

    values: dict[Hashable, fmpq]
    terms: list[list[Term]]


@dataclass(frozen=True)
class Moments:
    """A constraint's pseudo-expectation, in floats and of any mass, on its cone's standard monomials."""

    cone: Cone
    values: Array

    def __call__(self, polynomial: Polynomial) -> float:
        terms = self.cone.quotient.terms(polynomial)
        return sum(approximate(terms[m]) * y for m, y in zip(self.cone.standard, self.values) if m in terms)


@dataclass(frozen=True)
class Optimum:
    """The greatest objective, to about `error`.

    The solver found `(value − offset)/unit`, which may be a simple fraction where the value is not.
    `grams` has its matrix for each of the model's blocks. If it `ran_away`, it stopped without converging,
    at matrices so large that the objective may be unbounded.
    """

    value: fmpq
    error: fmpq
    offset: fmpq
    unit: fmpq
    moments: list[Moments]
    grams: list[Array]
    ran_away: bool

    @property
    def close_goal(self) -> fmpq:
        """A decimal just below the value, which `Model.rounded` reaches if the program is regular."""
        return decimal_below(self.value - self.error / CLOSER, self.error / CLOSER)


@dataclass(frozen=True)
class _Product(Cone):
    """A model's cone. The first block holds the known parts, and each other lies in its `sector`'s rows."""

    model: "Model"

    def over(self, blocks: Sequence[Block]) -> Cone:
        return self.model.cone(blocks, self.quotient)

    def image(self, block: Block, form: Polynomial) -> Polynomial:
        term = block.multiplier * form
        return term if block.role is self.essential else self.model.vector(block.sector, term)


def _scales(polynomials: Sequence[Affine]) -> list[fmpq]:
    """The size of each known part, or else of the largest term, with unknowns as large as all allow."""
    units: dict[Hashable, fmpq] = {}
    for polynomial in polynomials:
        for unknown, part in polynomial.parts.items():
            if polynomial.known and part:
                unit = magnitude(polynomial.known) / magnitude(part)
                units[unknown] = min(unit, units.get(unknown, unit))

    def largest_term(polynomial: Affine) -> fmpq:
        sizes = (magnitude(part) * units.get(name, 1) for name, part in polynomial.parts.items() if part)
        return max(sizes, default=fmpq(1))

    return [magnitude(p.known) if p.known else largest_term(p) for p in polynomials]


def _symmetric(gram: Gram) -> Array:
    lower = np.zeros((len(gram), len(gram)))
    lower[np.tril_indices(len(gram))] = floats(entry for row in gram for entry in row)
    return lower + np.tril(lower, -1).T


class Model:
    """Some constraints, and the weights on the unknowns of an `objective` to maximise.

    Each `solve` without a goal narrows the `blocks` to the face on which all the solutions lie.
    """

    def __init__(
        self, constraints: Sequence[Constraint], objective: Mapping[Hashable, fmpq], deadline: Deadline
    ) -> None:
        self.constraints, self.objective, self.deadline = constraints, objective, deadline
        # The objective and the Gram matrices at the most definite solution, once that has been found.
        self._centre: tuple[fmpq, list[Array]] | None = None
        self._last_cones: tuple[list[Block], list[Cone]] | None = None
        self.blocks = [replace(b, sector=k) for k, own in enumerate(constraints) for b in own.blocks]
        weights = Affine(VECTORS.constant(0), {u: _OBJECTIVE_ROW * w for u, w in objective.items()})
        polynomials = [own.polynomial.map(own.quotient.normal_form) for own in constraints]
        *self._scales, self._objective_scale = _scales([*polynomials, weights])
        polynomials = [p.times(1 / s) for p, s in zip(polynomials, self._scales)]
        self._rows = self._numbered(polynomials)
        self._known = add_up(VECTORS, (self.vector(k, p.known) for k, p in enumerate(polynomials)))
        self._columns = {unknown: part / self._objective_scale for unknown, part in weights.parts.items()}
        for k, polynomial in enumerate(polynomials):
            for unknown, part in polynomial.parts.items():
                deadline.check()
                self._columns[unknown] = self.vector(k, part) + self._columns.get(unknown, 0)

    def _cones(self, blocks: Sequence[Block]) -> list[Cone]:
        squares = [block for block in blocks if block.role is Role.SQUARES]
        if self._last_cones and list(map(id, self._last_cones[0])) == list(map(id, squares)):
            return self._last_cones[1]
        owned: list[list[Block]] = [[] for _ in self.constraints]
        for block in squares:
            owned[block.sector].append(block)
        cones = []
        for own, constraint in zip(owned, self.constraints):
            self.deadline.check()
            cones.append(Cone.of(own, constraint.quotient, Role.SQUARES))
        self._last_cones = squares, cones
        return cones

    def _numbered(self, polynomials: Sequence[Affine]) -> dict[Row, int]:
        """Elimination takes the last rows as pivots, so those that keep it well conditioned go last."""
        supplied = {(k, m) for k, cone in enumerate(self._cones(self.blocks)) for m in cone.standard}
        known = {(k, m) for k, polynomial in enumerate(polynomials) for m in monomials_of(polynomial.known)}
        columns: dict[Hashable, dict[Row, fmpq]] = {}
        for k, polynomial in enumerate(polynomials):
            for unknown, part in polynomial.parts.items():
                self.deadline.check()
                columns.setdefault(unknown, {}).update(((k, m), x) for m, x in coefficients(part).items())
        touched = sorted({row for column in columns.values() for row in column})
        places, matrix = (
            {row: j for j, row in enumerate(touched)},
            sparse.dok_matrix((len(columns), len(touched))),
        )
        for i, column in enumerate(columns.values()):
            self.deadline.check()
            largest = max(map(abs, column.values()), default=1)
            for row, x in column.items():
                matrix[i, places[row]] = approximate(x / largest) * PIVOT_PREFERENCE ** (row not in supplied)
        pivots = [touched[j] for j in leading_columns(matrix, self.deadline)]
        others = sorted((supplied | known).union(touched).difference(pivots))
        return {row: number for number, row in enumerate([*others, *pivots[::-1]], start=1)}

    def vector(self, constraint: int, polynomial: Polynomial) -> Polynomial:
        """The polynomial's coefficients, in that constraint's rows."""
        terms = self.constraints[constraint].quotient.terms(polynomial)
        return VECTORS.from_dict({(self._rows[constraint, m],): x for m, x in terms.items()})

    def _eliminating(self, *free: Polynomial) -> Quotient:
        relations = [*((None, vector) for vector in free), *self._columns.items()]
        return Quotient(VECTORS, relations, Group({(0,): ()}), self.deadline)

    @cached_property
    def _with_objective(self) -> Quotient:
        return self._eliminating()

    def cone(self, blocks: Sequence[Block], quotient: Quotient) -> Cone:
        """The cone of these blocks, in the rows that the `quotient` leaves."""
        claims = [block for block in blocks if block.role is Role.DENOMINATOR and block.order]
        cones = self._cones(blocks)
        forms = [coefficients(claim.multiplier * claim.basis[0] ** 2) for claim in claims]
        rows = [row for form in forms for row in form]
        rows += [(self._rows[k, m],) for k, cone in enumerate(cones) for m in cone.standard]
        standard, reduction = quotient.coordinates(rows)
        known = [sparse.csr_matrix(np.array([[approximate(x) for x in form.values()]])) for form in forms]
        own = sparse.block_diag([*known, *(cone.matrix for cone in cones)], format="csr")
        matrix = composed(own, reduction)
        kept = [*claims, *(block for cone in cones for block in cone.blocks)]
        return _Product(kept, quotient, Role.DENOMINATOR, standard, matrix, self)

    def _posed(self, known: Polynomial, quotient: Quotient) -> Cone:
        claim = Block.of(Role.DENOMINATOR, (), -quotient.normal_form(known), np.zeros((1, 1), dtype=np.int16))
        return self.cone([claim, *self.blocks], quotient)

    def _at_goal(self, goal: fmpq | None) -> tuple[Polynomial, Quotient]:
        """The known parts, and the quotient by the unknowns. With no goal the objective is free."""
        quotient = self._eliminating(_OBJECTIVE_ROW) if goal is None else self._with_objective
        return self._known - _OBJECTIVE_ROW * (goal or 0) / self._objective_scale, quotient

    def _shortened(
        self, values: Values, interior: Interior, factor: fmpq, is_free: bool
    ) -> tuple[Values, list[Gram]] | None:
        """With `factor` times the interior's matrices in the identity. `is_free` lets the objective move."""
        blocks = interior.blocks[1:]
        entries = [(k, i, j) for k, b in enumerate(blocks) for i in range(b.order) for j in range(b.order)]
        lower = [number for number, (_, i, j) in enumerate(entries) if i >= j]
        matrix = sparse.block_diag([cone.matrix for cone in self._cones(blocks)], format="csr")
        effects: list[Labelled] = [(None, _OBJECTIVE_ROW)] * is_free
        for pivot in leading_columns(unit_columns(matrix[lower])[0].T, self.deadline):
            k, i, j = entries[lower[pivot]]
            form = blocks[k].basis[i] * blocks[k].basis[j] * (1 + (i != j))
            effects.append(((k, i, j), interior.cone.image(blocks[k], form) * factor))
        supplied = Quotient(VECTORS, effects, Group({(0,): ()}), self.deadline)
        return short_values(values, self._columns, interior.grams[1:], supplied, self.deadline)

    def _certificate(self, interior: Interior, known: Polynomial, goal: fmpq | None) -> Certificate | None:
        (claim, *squares), ((mass,),) = interior.blocks, interior.grams[0]
        unit = 1 / mass / claim.basis[0].leading_coefficient() ** 2
        images = (
            interior.cone.image(block, quadratic_form(block.basis, gram))
            for block, gram in zip(squares, interior.grams[1:])
        )
        factor = claim.unit * unit
        weights: Mapping[Hashable, fmpq] | None
        if goal is not None and len(self._columns) == 1 and all(self.objective.values()):
            weights = {unknown: goal / weight for unknown, weight in self.objective.items()}
        else:
            weights = interior.cone.quotient.span.express(add_up(VECTORS, images) * factor - known)
        if weights is None:
            return None
        values = {unknown: weights.get(unknown, fmpq(0)) for unknown in self._columns}
        if goal is None and interior.blocks is interior.cone.blocks:
            reached = sum((weight * values[unknown] for unknown, weight in self.objective.items()), fmpq(0))
            self._centre = reached, [_symmetric(gram) * approximate(factor) for gram in interior.grams[1:]]
        if len(values) > (goal is not None):
            with suppress(TooLarge):
                if shorter := self._shortened(values, interior, factor, goal is None):
                    values, interior = shorter[0], replace(interior, grams=[[[mass]], *shorter[1]])
        owned: list[list[Term]] = [[] for _ in self.constraints]
        for term in terms_of(interior)[1:]:
            owned[term.sector].append(term.scaled(unit * self._scales[term.sector]))
        return Certificate(values, owned)

    def solve(self, goal: fmpq | None = None, share: float = 1.0) -> Certificate | None:
        """An exact solution with the objective at `goal`, if one is found in this share of the time."""
        known, quotient = self._at_goal(goal)
        reduction = FacialReduction(self.deadline.share(share), thorough=True)
        if (interior := reduction.run(self._posed(known, quotient))) is None:
            return None
        if goal is None:
            self._centre = None
            self.blocks = [block for block in interior.cone.blocks if block.role is Role.SQUARES]
        return self._certificate(interior, known, goal)

    def rounded(self, optimum: Optimum, goal: fmpq) -> Certificate | None:
        """An exact solution at a goal just below the optimum, from the optimum's own Gram matrices.

        The room below the optimum makes them definite: on the way to the centre if that is known, and
        otherwise in the direction of least change. No further program is solved.
        """
        if goal >= optimum.value:
            return None
        grams = optimum.grams
        if self._centre and self._centre[0] < goal:
            share = approximate((optimum.value - goal) / (optimum.value - self._centre[0]))
            grams = [gram + share * (centre - gram) for gram, centre in zip(grams, self._centre[1])]
        known, quotient = self._at_goal(goal)
        cone = self._posed(known, quotient)
        start = [np.ones((1, 1)), *(gram / approximate(cone.blocks[0].unit) for gram in grams)]
        if (exactly := round_grams(cone, projected(cone, start), self.deadline)) is None:
            return None
        return self._certificate(Interior(cone.blocks, exactly, cone), known, goal)

    def optimum(self) -> Optimum | None:
        """The optimum in floating point, from the moment side. None if there seems to be no solution."""
        deadline, quotient = self.deadline, self._with_objective
        if (0,) in quotient.span.rows:
            raise Unbounded
        known = quotient.normal_form(self._known)
        known -= (offset := known(fmpq(0)))
        cone = self._posed(known, quotient)
        # A last block of order one holds the moment of the objective's row, which is fixed.
        standard = list(dict.fromkeys([*cone.standard, (0,)]))
        matrix = cone.matrix.copy()
        matrix.resize(matrix.shape[0], len(standard))
        column = standard.index((0,))
        length = float(np.linalg.norm(matrix[:, column].data)) or 1.0
        fixed = sparse.csr_matrix(([length], ([0], [column])), (1, len(standard)))
        scaled, factors = unit_columns(sparse.vstack([matrix, fixed], format="csr"))
        kept = independent_conditions(scaled[1:], deadline).all
        if len(independent_conditions(scaled, deadline).all) > len(kept):
            # The known parts have a term that nothing can supply.
            return None
        columns = scaled[:, kept]
        costs, linear = -columns[0].toarray().ravel(), columns[1:]
        is_small = linear.shape[0] * len(kept) ** 2 <= MAX_DENSE_WORK
        program = Program(
            costs,
            [*cone.orders[1:], 1],
            linear.toarray() if is_small else linear,
            equations=linear[-1],
            values=np.ones(1),
        )
        solution = solve_quickly(program, deadline, TOLERANCE)
        if solution is None or solution.status is not Status.SOLVED:
            solution = solve(program, deadline, TOLERANCE)
        if solution.status is Status.INFEASIBLE:
            raise Unbounded
        if not solution.is_usable:
            return None
        values = np.zeros(len(standard))
        values[kept] = solution.variables * factors[kept]
        moments = []
        for k, own in enumerate(self._cones(self.blocks)):
            rows, reduction = quotient.coordinates([(self._rows[k, m],) for m in own.standard])
            named = dict(zip(standard, values))
            moments.append(Moments(own, reduction @ np.array([named[row] for row in rows])))
        value, scale = float(costs @ solution.variables), self._objective_scale
        unit = cone.blocks[0].unit * exact(length) * scale
        error = exact(SOLVER_ERROR * (1 + abs(value))) * unit
        largest = max(map(abs, known.coeffs()), default=fmpq(1))
        grams = [dual * approximate(cone.blocks[0].unit) for dual in solution.duals[:-1]]
        ran_away = (
            solution.status is not Status.SOLVED and max(abs(dual).max() for dual in solution.duals) > RUNAWAY
        )
        found = offset * scale + exact(value) * unit
        return Optimum(found, error, offset * scale, largest * scale, moments, grams, ran_away)
