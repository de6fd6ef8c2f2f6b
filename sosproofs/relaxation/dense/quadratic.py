"""Shor's relaxation of a quadratic on a product of ellipsoids, with one multiplier for each of them.

Let c be the constant of f, and count 1 as a variable with a sphere of its own. Then `f − c + Σ y·Σ aᵢ·uᵢ²`
is a quadratic form, and if its matrix is semidefinite, f is at least `c − Σ y`.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from flint import fmpq
from scipy import linalg, sparse
from scipy.sparse.csgraph import connected_components

from sosproofs.exact.matrices import gram_fact
from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import floats
from sosproofs.exact.recognition import decimal_below
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ONE, Expr, constant
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.dense.domain import Domain
from sosproofs.sdp import Deadline
from sosproofs.sdp.low_rank import Factored, solve_diagonal
from sosproofs.sdp.program import Array

# Relative to the largest eigenvalue, the least with which a rounded factor still shows a matrix definite.
MIN_MARGIN = 1e-10


class QuadraticRelaxation:
    """`entries` is the upper triangle of the matrix of f. `cost` is all of it, in floats and unit weights."""

    def __init__(self, domain: Domain) -> None:
        self.domain, f, count = domain, domain.problem.f, len(domain.homes)
        self.constant = f.get((), fmpq(0))
        self.entries = {(*m, count)[:2]: c if m[1:] == m[:1] else c / 2 for m, c in f.items() if m}
        # Without linear terms, the row of the constant would be zero.
        extra = int(any(len(monomial) == 1 for monomial in f))
        self.basis = [*domain.problem.variables, *[ONE] * extra]
        self.weights = [domain.ellipsoids[home].weights[i] for i, home in enumerate(domain.homes)]
        self.weights += [fmpq(1)] * extra
        self.homes = np.append(domain.homes, np.full(extra, len(domain.ellipsoids)))
        self.surfaces = np.append(domain.surfaces, np.ones(extra, dtype=bool))

    @cached_property
    def cost(self) -> sparse.csr_matrix:
        order, units = len(self.basis), sparse.diags(floats(self.weights) ** -0.5)
        places = tuple(np.array(list(self.entries)).T)
        upper = sparse.csr_matrix((floats(self.entries.values()), places), (order, order))
        return sparse.csr_matrix(units @ (upper + sparse.triu(upper, 1).T) @ units)

    def solve(self, deadline: Deadline) -> Factored | None:
        return solve_diagonal(self.cost, self.homes, self.surfaces, deadline)

    def mean_and_root(self, solution: Factored) -> tuple[Array, Array]:
        """Ẽu, and a matrix V for which VVᵀ is the covariance."""
        count = len(self.domain.homes)
        rows = solution.factor[:count] / np.sqrt(self.domain.weights)[:, None]
        one = solution.factor[count:].sum(axis=0)
        return rows @ one, rows - np.outer(rows @ one, one)

    def value(self, solution: Factored) -> float:
        """The pseudo-expectation of f, which is no bound."""
        return approximate(self.constant) + float(np.sum(solution.factor * (self.cost @ solution.factor)))

    def shifted(self, solution: Factored, goal: fmpq | None = None) -> list[fmpq]:
        """Multipliers, all raised by what the least eigenvalue lacks, whose bound is a short decimal.

        What they have to spare over a goal goes to make them short.
        """
        multipliers = np.where(self.surfaces, solution.multipliers, solution.multipliers.clip(0))
        spectrum = linalg.eigvalsh(self.cost.toarray() + np.diag(multipliers[self.homes]))
        lack = max(0.0, -spectrum[0])
        margin = max(lack / 10, MIN_MARGIN * max(spectrum[-1], abs(self.cost).max()))
        if goal is not None:
            spare = approximate(self.constant - goal) - np.sum(multipliers + lack)
            margin = max(margin, spare / len(multipliers) / 4)
        step = exact(margin / 10)
        rounded = [-decimal_below(exact(-y), step) for y in (multipliers + lack + margin).tolist()]
        rounded[0] += self.bound(rounded) - decimal_below(self.bound(rounded), step * len(rounded))
        return rounded

    @property
    def has_vertices(self) -> bool:
        """Whether the domain is the box or the cube whose vertices have coordinates ±1."""
        return len(self.surfaces) == len(self.weights) and all(weight == 1 for weight in self.weights)

    def tight_at(self, signs: Sequence[int]) -> list[fmpq]:
        """The multipliers that put a vertex, followed by 1, in the matrix's null space."""
        multipliers = [fmpq(0)] * len(self.surfaces)
        for (i, j), entry in self.entries.items():
            for index in {i, j}:
                multipliers[self.homes[index]] -= entry * signs[i] * signs[j]
        return multipliers

    def bound(self, multipliers: Sequence[fmpq]) -> fmpq:
        return self.constant - sum(multipliers, fmpq(0))

    def _vanishing_at(self, signs: Sequence[int]) -> dict[int, Expr]:
        """A basis that is zero at the vertex, by the rows that it keeps: all but one in each component."""
        components = connected_components(self.cost, directed=False)[1].tolist()
        last = {component: index for index, component in enumerate(components)}
        pairs = [(i, last[component]) for i, component in enumerate(components) if i != last[component]]
        return {i: self.basis[i] - signs[i] * signs[j] * self.basis[j] for i, j in pairs}

    def fact(self, multipliers: Sequence[fmpq], signs: Sequence[int] | None = None) -> Fact:
        """That f is at least their `bound`, which they may be `tight_at`. May raise `InvalidProof`."""
        basis = dict(enumerate(self.basis)) if signs is None else self._vanishing_at(signs)
        rows, zero = list(basis), fmpq(0)
        matrix = [[self.entries.get((j, i), zero) for j in rows[: k + 1]] for k, i in enumerate(rows)]
        for row, i in zip(matrix, rows):
            row[-1] += multipliers[self.homes[i]] * self.weights[i]
        facts = [gram_fact(list(basis.values()), matrix)] if basis else []
        weights = [fmpq(1)] * len(facts)
        for ellipsoid, y in zip(self.domain.ellipsoids, multipliers):
            if y:
                slack = ellipsoid.slack
                facts.append(slack.multiple(constant(y)) if ellipsoid.is_surface else slack.fact)
                weights.append(fmpq(1) if ellipsoid.is_surface else y)
        return rules.add(facts, weights)
