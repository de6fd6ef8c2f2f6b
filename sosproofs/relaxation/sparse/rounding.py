"""From floating-point Gram matrices to a fact.

The entries are rounded to one grid. Most monomials have a term to themselves, which takes their whole error,
so no linear system arises. The errors of the others are first removed by sparse exact elimination.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse
from scipy.sparse.linalg import splu

from sosproofs.exact.matrices import gram_fact
from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, Expr
from sosproofs.kernel.psd import Triangle
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sparse import Monomial, Sparse, weighted_sum
from sosproofs.relaxation.derivation import product_of
from sosproofs.relaxation.quotient import VECTORS, Span
from sosproofs.relaxation.sparse.program import Relaxation
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array

# Relative to its diagonal, what is added to a normal matrix, whose equations may depend on one another.
DAMPING = 1e-13
# The grid is this much finer than the least eigenvalue over the largest order, since one entry takes
# the rounding errors of all that share its monomial.
GRID_SAFETY = 32


def least_norm(normal: Any, right: Array, damping: Array | float = DAMPING) -> Array:
    """Solve a sparse semidefinite system."""
    diagonal = normal.diagonal()
    damped = normal + sparse.diags(damping * np.maximum(diagonal, DAMPING * (diagonal.max(initial=0) or 1)))
    try:
        factor = splu(damped.tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})
    except RuntimeError as error:
        raise np.linalg.LinAlgError(error) from error
    return np.asarray(factor.solve(right))


@dataclass(frozen=True)
class Floating:
    """Gram matrices, and the coefficients of the equalities' multipliers, that nearly add up to f − bound."""

    relaxation: Relaxation
    grams: Array
    multipliers: Array

    @staticmethod
    def of(relaxation: Relaxation, grams: Array) -> "Floating":
        """With the multipliers that fit best."""
        if not relaxation.shifts:
            return Floating(relaxation, grams, np.zeros(0))
        multiples, rest = relaxation.multiples[:, 1:], relaxation.f - grams @ relaxation.table
        return Floating(relaxation, grams, least_norm(multiples @ multiples.T, multiples @ rest[1:]))

    @cached_property
    def residual(self) -> Array:
        """What is left of f, by moment. The first is the bound, once the others vanish."""
        relaxation = self.relaxation
        return np.asarray(
            relaxation.f - self.grams @ relaxation.table - self.multipliers @ relaxation.multiples
        )

    @property
    def error(self) -> float:
        return float(np.abs(self.residual[1:]).max(initial=0))

    @property
    def least_eigenvalue(self) -> float:
        least = (np.linalg.eigvalsh(stack).min() for stack in self.relaxation.stacks(self.grams))
        return float(min(least, default=1.0))

    def projected(self, weights: Array | None = None) -> "Floating":
        """The nearest matrices that add up, semidefinite or not. The bound is free.

        Each entry's move is measured in units of its weight, so an entry of weight zero stays.
        A multiplier then moves only if it reaches a monomial that no entry can, since it couples many.
        """
        relaxation, residual = self.relaxation, self.residual[1:]
        both = sparse.vstack([relaxation.table, relaxation.multiples]).tocsc()[:, 1:]
        moves = both
        if weights is not None:
            is_needed = abs(relaxation.multiples) @ (weights @ abs(relaxation.table) == 0) > 0
            moves = sparse.diags(np.concatenate([weights**2, is_needed])) @ both
        grams, multipliers = np.split(moves @ least_norm(both.T @ moves, residual), [len(self.grams)])
        return Floating(relaxation, self.grams + grams, self.multipliers + multipliers)


@dataclass(frozen=True)
class Exact:
    """Rational matrices and multipliers that add up to f − bound. The kernel has yet to see them."""

    relaxation: Relaxation
    bound: fmpq
    grams: Sequence[Triangle]
    amounts: Sequence[fmpq]

    def _multipliers(self) -> dict[int, Sparse]:
        relaxation, problem = self.relaxation, self.relaxation.problem
        found: dict[int, Sparse] = defaultdict(dict)
        if problem.rewritings:
            parts = [(-amount, term) for amount, term in zip(self.amounts, relaxation.terms) if amount]
            found |= problem.divided(weighted_sum([(1, problem.f), *parts]))[1]
        for (place, monomial), amount in zip(relaxation.shifts[::-1], self.amounts[::-1]):
            if amount:
                found[place][monomial] = amount
        return found

    def fact(self) -> Fact:
        """A fact whose polynomial expands to f − bound. Raises `InvalidProof` if a matrix is indefinite."""
        problem = self.relaxation.problem
        written: dict[Monomial, Expr] = {}
        facts, weights = [], []
        for block, gram in zip(self.relaxation.blocks, self.grams):
            if block.face is None:
                written |= {m: problem.monomial(m) for m in block.basis if m not in written}
                basis = [written[monomial] for monomial in block.basis]
            else:
                basis = list(map(problem.expression, block.face))
            factors = [problem.inequalities[place].fact for place in block.hypotheses]
            if len(basis) > 1:
                factors.append(gram_fact(basis, gram))
            elif basis[0] is not ONE or not factors:
                factors.append(rules.square(basis[0]))
            weight = gram[0][0] if len(basis) == 1 else fmpq(1)
            if weight:
                facts.append(product_of(factors))
                weights.append(weight)
        for place, multiplier in sorted(self._multipliers().items()):
            facts.append(problem.equalities[place].multiple(problem.expression(multiplier)))
            weights.append(fmpq(1))
        return rules.add(facts, weights)


def _eliminated(columns: Sequence[Sparse], residual: Sparse, rows: set[Monomial]) -> dict[int, fmpq]:
    """Amounts of the columns that agree with the residual on these monomials."""
    ranks = {monomial: (rank,) for rank, monomial in enumerate(sorted(rows, key=lambda m: (len(m), m)))}

    def vector(polynomial: Sparse) -> Any:
        return VECTORS.from_dict({ranks[m]: value for m, value in polynomial.items() if m in ranks})

    wanted, span, later = vector(residual), Span([], Deadline()), []
    # Columns with distinct leading monomials need no elimination, and are usually enough.
    for place in sorted(range(len(columns)), key=lambda place: len(columns[place])):
        if not rows.isdisjoint(columns[place]):
            member = vector(columns[place])
            if member.monomial(0) in span.rows:
                later.append((member, place))
            else:
                span.add(member, place)
    if (amounts := span.express(wanted)) is None:
        for member, place in later:
            if len(span.rows) < len(rows):
                span.add(member, place)
        amounts = span.express(wanted)
    if amounts is None:
        raise InvalidProof("the blocks cannot add up to the polynomial")
    return amounts


def _corrections(columns: Sequence[Sparse], residual: Sparse, is_free: bool) -> tuple[dict[int, fmpq], fmpq]:
    """Amounts of the columns that add up to the residual less a constant, and that constant."""
    owners = {next(iter(column)): place for place, column in enumerate(columns) if len(column) == 1}
    rows = {m for polynomial in (residual, *columns) for m in polynomial if m not in owners}
    rows -= {()} if is_free else set()
    amounts = _eliminated(columns, residual, rows) if rows else {}
    if amounts:
        residual = weighted_sum([(1, residual), *((-a, columns[place]) for place, a in amounts.items())])
    constant = residual.pop((), fmpq(0)) if is_free else fmpq(0)
    for monomial, value in residual.items():
        amounts[owners[monomial]] = value / columns[owners[monomial]][monomial]
    return amounts, constant


def rounded(floating: Floating, bound: fmpq | None = None, margin: float | None = None) -> Exact:
    """Round definite matrices that add up to within a small part of their least eigenvalue, the `margin`.

    The bound is free unless it is given. Raises `InvalidProof` if they cannot be made to add up.
    """
    relaxation = floating.relaxation
    margin = floating.least_eigenvalue if margin is None else margin
    if not margin > 0:
        raise InvalidProof("a Gram matrix is not definite")
    bits = -math.floor(math.log2(margin / (GRID_SAFETY * max(relaxation.orders, default=1))))
    step, lower = fmpq(2) ** -bits, relaxation.lower
    unknowns = np.rint(np.ldexp(np.concatenate([floating.grams[lower], floating.multipliers]), bits))
    integers = np.array(list(map(int, unknowns.tolist())), dtype=object)
    shifted = np.arange(len(relaxation.terms) - len(relaxation.shifts), len(relaxation.terms))
    terms = np.concatenate([relaxation.entry_terms[lower], shifted])
    copies = np.concatenate([2 - relaxation.identity[lower], np.ones(len(shifted))]).astype(int)
    sums = np.zeros(len(relaxation.terms), dtype=object)
    np.add.at(sums, terms, integers * copies.astype(object))
    amounts, entries = [step * total for total in sums], [step * integer for integer in integers]

    parts = [(-amount, column) for amount, column in zip(amounts, relaxation.columns)]
    residual = weighted_sum([(1, relaxation.target), (-(bound or 0), {(): fmpq(1)}), *parts])
    corrections, constant = _corrections(relaxation.columns, residual, bound is None)
    takers = np.unique(terms, return_index=True)[1].tolist()
    for term, amount in corrections.items():
        amounts[term] += amount
        entries[takers[term]] += amount / int(copies[takers[term]])
    stream = iter(entries)
    grams = [[list(islice(stream, i + 1)) for i in range(order)] for order in relaxation.orders]
    return Exact(relaxation, constant if bound is None else bound, grams, amounts)
