"""Searching for the premises of the cap theorem, which `kernel.caps` states and checks.

The assumption confines the covered atoms to a region of the sphere. One semidefinite program covers that
region with a piece for each learned atom, and one more for each atom finds the smallest cap that holds its
piece. With few features, a joint program also reshapes the pieces, which suits more coherent dictionaries.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from flint import fmpq, fmpq_mpoly
from scipy import linalg, optimize, sparse

from sosproofs.exact.matrices import rounded_factor, to_floats
from sosproofs.exact.monomials import Terms, monomials_of_degree
from sosproofs.kernel.caps import (
    Assumption,
    Cap,
    CapCertificate,
    Counter,
    Forms,
    Squares,
    lower_triangle,
    require_single,
    symmetric,
)
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.psd import Triangle
from sosproofs.learning.samples import progress_bar
from sosproofs.relaxation.localizing import relax
from sosproofs.sdp import Deadline, Program, Status, solve
from sosproofs.sdp.solving import MAX_INTERIOR_VARIABLES
from sosproofs.tensors.lifting import Array, from_matrices, lift, pairs, to_matrices, unit_rows

# Gram matrices keep this least eigenvalue, which must outlast the solver's error and the rounding.
_MARGIN = 1e-6
_TOLERANCE = 1e-7
_COUNTER_MARGIN = 1e-4
# Solver, margin and tolerance, tried in turn. SCS is the faster from 11 features on, but less accurate.
_ATTEMPTS = (("cvxopt", _MARGIN, _TOLERANCE), ("cvxopt", 30 * _MARGIN, _TOLERANCE))
_LARGE_ATTEMPTS = (("scs", 30 * _MARGIN, 10 * _TOLERANCE), (None, 1000 * _MARGIN, 10 * _TOLERANCE))
_MANY_MOMENTS = 1_000
_FLOOR = fmpq(1, 2**20)
_BITS = 36
# C = (1 − slack)·(H + ridge·I)⁻¹ leaves C − CHC definite, and C of a size that the solver can take.
_INVERSE_SLACK = 1e-4
_INVERSE_RIDGE = 1e-7
# Selectors are sought jointly for these radii in turn, while the best certificate so far is wider.
_JOINT_RADII = (0.04, 0.01, 0.0025)
_FALLBACK_RADII = (0.15, 0.4)
_EPSILON_DIGITS = 3


class NotFound(Exception):
    """There is no certificate to be had, for the reason given."""


def _rounded(number: float, bits: int = _BITS) -> fmpq:
    return fmpq(round(math.ldexp(number, bits)), 2**bits)


def _rounded_triangle(matrix: Array) -> list[list[fmpq]]:
    return [[_rounded(entry) for entry in row[: i + 1]] for i, row in enumerate(matrix.tolist())]


def _rounded_up(number: float) -> fmpq:
    scale = 10 ** (_EPSILON_DIGITS - 1 - math.floor(math.log10(number)))
    return fmpq(math.ceil(number * scale), scale)


class _Solved(NamedTuple):
    """`base + amount·step − multiplier·g = bᵀ·gram·b`, in floating point."""

    amount: float
    multiplier: float
    gram: Array


class _Proposal(NamedTuple):
    selectors: Array
    cover: _Solved
    caps: list[_Solved]

    @property
    def epsilon(self) -> float:
        return max(cap.amount for cap in self.caps)


class _Programs:
    """The semidefinite programs for one region g ≥ 0 and one set of atoms.

    Each is posed on the moment side of the relaxation, and the squares are read from its duals.
    Quadratic forms are coefficients against b, and quartic ones against the relaxation's moments.
    """

    def __init__(self, inverse: Array, atoms: Array, deadline: Deadline, verbose: bool | None) -> None:
        self.verbose = verbose
        dimension = atoms.shape[1]
        self.deadline, self.atoms, self.order = deadline, atoms, len(inverse)
        self.relaxation = relax([(Terms.one(dimension), monomials_of_degree(dimension, 2))])
        self.weight = pairs(dimension).weight
        self.norm = from_matrices(np.eye(dimension))
        self.correlations = lift(atoms) * self.weight
        self.trace = self.quartic(np.eye(self.order))
        region = self.product(self.norm, self.norm) - self.quartic(inverse)
        self.region_size = float(np.abs(region).max())
        self.region = region / self.region_size

    def quartic(self, gram: Array) -> Array:
        coefficients: Array = self.relaxation.linear.T @ gram.ravel()
        return coefficients

    def product(self, first: Array, second: Array) -> Array:
        return self.quartic(np.outer(first, second))

    def least(self, base: Array, step: Array) -> _Solved | None:
        """The least amount ≥ 0 for which base + amount·step is certified nonnegative on the region."""
        linear = sparse.vstack([self.relaxation.linear, self.region[None], -step[None]], format="csr")
        offset = np.zeros(linear.shape[0])
        offset[-1] = 1
        for solver, margin, tolerance in _LARGE_ATTEMPTS if len(base) > _MANY_MOMENTS else _ATTEMPTS:
            program = Program(base - margin * self.trace, [self.order, 1, 1], linear, offset)
            solution = solve(program, self.deadline, tolerance, solver)
            if solution.status in (Status.INFEASIBLE, Status.UNBOUNDED):
                return None
            if not solution.is_usable:
                continue
            gram, multiplier, amount = solution.duals[0], *(dual.item() for dual in solution.duals[1:])
            gram = gram + margin * np.eye(self.order)
            lacking = base + amount * step - multiplier * self.region - self.quartic(gram)
            gram += (self.relaxation.linear @ (lacking / self.quartic(np.ones_like(gram)))).reshape(
                gram.shape
            )
            if np.linalg.eigvalsh(gram)[0] > _MARGIN / 10:
                return _Solved(amount, multiplier / self.region_size, gram)
        return None

    def propose(self, selectors: Array) -> _Proposal | None:
        """Raise the selectors by the least multiple of U that covers the region, then shrink each cap."""
        base = self.quartic(self.correlations.T @ selectors) - float(_FLOOR) * self.product(
            self.norm, self.norm
        )
        cover = self.least(base, self.product(self.correlations.sum(axis=0), self.norm))
        if cover is None:
            return None
        raised, caps = selectors + cover.amount * self.norm, []
        with progress_bar("Certifying", len(raised), "atoms", self.verbose) as bar:
            for selector, correlation in zip(raised, self.correlations):
                cap = self.least(
                    self.product(selector, correlation - self.norm), self.product(selector, self.norm)
                )
                if cap is None or _rounded_up(cap.amount + _MARGIN) >= 1:
                    return None
                caps.append(cap)
                bar.update(1)
        return _Proposal(raised, cover, caps)

    def interpolating_selectors(self) -> Array:
        """Forms that are ½ at their own atom and −½ at the others."""
        selectors: Array = np.linalg.pinv(lift(self.atoms)).T * self.weight - self.norm / 2
        return selectors

    @property
    def can_join(self) -> bool:
        return (len(self.atoms) + 1) * len(self.trace) < MAX_INTERIOR_VARIABLES

    def joint_selectors(self, epsilon: float) -> Array | None:
        """Selectors that leave the cover and all caps of this radius the widest margin, if there is any."""
        count, size = len(self.atoms), len(self.trace)

        def multiplication(form: Array) -> Array:
            return np.array([self.product(unit, form) for unit in np.eye(self.order)])

        # One pseudo-expectation for each cap and one for the cover, then a variable below every Ẽg.
        insides = [multiplication(z - (1 - epsilon) * self.norm) for z in self.correlations]
        balance = np.hstack(
            [linalg.block_diag(*insides), np.vstack([multiplication(z) for z in self.correlations])]
        )
        equations = np.pad(np.vstack([balance, np.tile(self.trace, count + 1)]), [(0, 0), (0, 1)])
        each = sparse.identity(count + 1)
        linear = sparse.bmat(
            [
                [sparse.kron(each, self.relaxation.linear), None],
                [sparse.kron(each, self.region[None]), -np.ones((count + 1, 1))],
            ],
            format="csr",
        )
        objective, values = np.zeros((count + 1) * size + 1), np.zeros(len(equations))
        objective[-1], values[-1] = -1, 1
        orders = [self.order] * (count + 1) + [1] * (count + 1)
        solution = solve(
            Program(objective, orders, linear, None, equations, values), self.deadline, _TOLERANCE
        )
        if not solution.is_usable or (margin := -solution.variables[-1]) <= 0:
            return None
        selectors = []
        for inside, gram, multiplier in zip(insides, solution.duals, solution.duals[count + 1 :]):
            cap = self.quartic(gram) + margin * self.trace + multiplier.item() * self.region
            selectors.append(np.linalg.lstsq(inside.T, cap)[0])
        scaled: Array = np.array(selectors) / np.abs(selectors).max()
        return scaled

    def best(self) -> _Proposal | None:
        best = self.propose(self.interpolating_selectors())
        if not self.can_join:
            return best
        for radii in (_JOINT_RADII, _FALLBACK_RADII):
            for radius in radii:
                if best is not None and best.epsilon <= 1.25 * radius:
                    continue
                selectors = self.joint_selectors(radius)
                found = None if selectors is None else self.propose(selectors)
                if found is not None and (best is None or found.epsilon < best.epsilon):
                    best = found
                elif radii is _JOINT_RADII:
                    break
        return best


def _exact_squares(forms: Forms, target: fmpq_mpoly, region: fmpq_mpoly, solved: _Solved) -> Squares:
    """Round the solution, and put what its identity then lacks on one entry for each monomial."""
    multiplier, gram = _rounded(max(solved.multiplier, 0.0), 2 * _BITS), _rounded_triangle(solved.gram)
    lacking = target - multiplier * region - forms.quartic(gram)
    position = pairs(forms.dimension).position
    for exponents, coefficient in lacking.terms():
        factors = [k for k, exponent in enumerate(exponents) for _ in range(exponent)]
        j, i = position[factors[0], factors[1]], position[factors[2], factors[3]]
        gram[i][j] += coefficient / (1 + int(i != j))
    return Squares(multiplier, gram, rounded_factor(gram))


def _scaled_form(room: Array, atom: Array, inside: Array) -> tuple[Array, float]:
    """The form w of least wᵀBw for its value at the atom, scaled to be ≥ 1 on the cap, and its multiplier."""
    weight = pairs(len(atom)).weight
    form = np.linalg.solve(room + _INVERSE_RIDGE * np.eye(len(room)), lift(atom) / weight)
    matrix = to_matrices(form / weight)
    best = optimize.minimize_scalar(
        lambda multiplier: -np.linalg.eigvalsh(matrix - multiplier * inside)[0],
        bounds=(0, atom @ matrix @ atom / (atom @ inside @ atom)),
    )
    scale = (1 + _COUNTER_MARGIN) / max(-best.fun, _MARGIN)
    return scale * form, scale * best.x


def _least_form(room: Array, inside: Array, deadline: Deadline) -> tuple[Array, float] | None:
    """The form w ≥ 1 on the cap with the least wᵀBw, and its multiplier."""
    dimension, order = len(inside), len(room)
    # The variables are w, the multiplier, and a t for which [[t, wᵀR], [Rᵀw, t·I]] is PSD, with RRᵀ = B.
    values, vectors = np.linalg.eigh(room)
    arrow = np.zeros((order + 2, order + 1, order + 1))
    arrow[:order, 0, 1:] = arrow[:order, 1:, 0] = vectors * np.sqrt(np.maximum(values, 0))
    arrow[-1] = np.eye(order + 1)
    excess = np.concatenate([to_matrices(np.diag(1 / pairs(dimension).weight)), [-inside, 0 * inside]])
    multiplier, objective = np.eye(order + 2)[order:]
    linear = np.hstack([excess.reshape(order + 2, -1), arrow.reshape(order + 2, -1), multiplier[:, None]]).T
    offset = np.zeros(len(linear))
    offset[: dimension**2] = -(1 + _COUNTER_MARGIN) * np.eye(dimension).ravel()
    solution = solve(Program(objective, [dimension, order + 1, 1], linear, offset), deadline, _TOLERANCE)
    return (solution.variables[:order], solution.variables[order]) if solution.is_usable else None


def _counter(forms: Forms, assumption: Assumption, cap: Cap, deadline: Deadline) -> Counter | None:
    """Evidence that the cap holds one covered atom at most. The program is solved only for a close call."""
    room = to_floats(assumption.room(forms.row(forms.correlation(cap.atom)), cap.epsilon).tolist())
    atom = unit_rows([float(entry) for entry in cap.atom])
    inside = np.outer(atom, atom) - (1 - float(cap.epsilon)) * np.eye(len(atom))
    for search in (partial(_scaled_form, room, atom, inside), partial(_least_form, room, inside, deadline)):
        if (found := search()) is not None:
            counter = Counter([_rounded(entry) for entry in found[0]], _rounded(found[1]))
            with suppress(InvalidProof):
                require_single(forms, assumption, cap, counter, "")
                return counter
    return None


def _inverse(bound: Array) -> Triangle:
    inverse = np.linalg.inv(bound + _INVERSE_RIDGE * np.eye(len(bound)))
    return _rounded_triangle((1 - _INVERSE_SLACK) * (inverse + inverse.T) / 2)


def find_caps(
    assumption: Assumption, atoms: Mapping[int, Sequence[fmpq]], deadline: Deadline, verbose: bool | None
) -> CapCertificate:
    """A certificate for the kernel to check, with caps as narrow as the search can make them.

    The `atoms` are keyed by their place among the user's.
    """
    forms, bound = Forms(len(assumption.covariance)), to_floats(assumption.bound.tolist())
    triangle = _inverse(bound)
    inverse = symmetric(triangle, len(bound), "the inverse")
    norm, region = forms.norm, forms.norm**2 - forms.quartic(triangle)
    for index, atom in atoms.items():
        if region(*atom) < 0:
            raise NotFound(
                f"The assumption rules out learned atom {index} (counting from 0) itself, so either that "
                "atom is wrong or the assumption is false."
            )
    directions = unit_rows([[float(entry) for entry in atom] for atom in atoms.values()])
    proposal = _Programs(to_floats(inverse.tolist()), directions, deadline, verbose).best()
    if proposal is None:
        raise NotFound(
            "The moments leave room for a true atom far from every learned one. An atom may be missing, or "
            "the dictionary is too coherent for this many samples. More samples narrow the room."
        )

    caps, cover = [], -_FLOOR * norm**2
    for atom, row, solved in zip(atoms.values(), proposal.selectors, proposal.caps):
        # A multiple of ‖atom‖² cancels the correlation's denominator, which the cover would collect from all.
        length = norm(*atom)
        unit = length / 2 ** length.p.bit_length()
        selector, correlation = (
            [unit * _rounded(entry / float(unit)) for entry in row],
            forms.correlation(atom),
        )
        form = forms.quadratic(selector)
        epsilon = _rounded(solved.amount)
        squares = _exact_squares(forms, form * (correlation - (1 - epsilon) * norm), region, solved)
        caps.append(Cap(atom, epsilon, selector, squares))
        cover += correlation * form
    slack = lower_triangle(inverse - inverse * assumption.bound * inverse)
    certificate = CapCertificate(
        assumption,
        _rounded_up(proposal.epsilon + _MARGIN),
        triangle,
        rounded_factor(slack),
        _FLOOR,
        _exact_squares(forms, cover, region, proposal.cover),
        caps,
    )

    counters = []
    for cap in caps:
        if (counter := _counter(forms, assumption, cap, deadline)) is None:
            return certificate
        counters.append(counter)
    return replace(certificate, counters=counters)
