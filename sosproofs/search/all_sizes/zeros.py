"""Faces from exact zeros. Where the goal vanishes, so does each square whose factors are positive."""

import random
from collections import Counter
from collections.abc import Sequence
from functools import cache
from math import prod

import numpy as np
from flint import fmpq, fmpq_mat

from sosproofs.exact.polynomials import floats
from sosproofs.kernel.indexed.normal import Atom, Monomial
from sosproofs.kernel.indexed.terms import range_of
from sosproofs.relaxation.cone import Block
from sosproofs.relaxation.rounding.faces import orthogonal_to
from sosproofs.results.indexed.monomials import Indices
from sosproofs.sdp.program import Array
from sosproofs.sdp.rank import split_columns
from sosproofs.search.all_sizes.families import Factor, Families, Family
from sosproofs.search.all_sizes.samples import Parts, Sample

MAX_POINTS = 200
# Floats only choose which conditions to impose exactly, so a wrong rank costs nothing but time.
RANK_TOLERANCE = 1e-9


class Zeros:
    """A point is a sample at which the goal is zero, with distinct values for some labels."""

    def __init__(self, families: Families, samples: Sequence[Sample]) -> None:
        self.families, problem = families, families.problem
        self.samples = [s for s in samples if s.meets(problem) and not s.value(problem.f, s.free)]
        self.points, self.is_positive = cache(self._points), cache(self._is_positive)
        self.values, self.floats = cache(self._values), cache(self._floats)

    def _points(self, labels: Indices) -> list[tuple[Sample, Parts]]:
        known, points = self.families.problem.fixed + labels, list[tuple[Sample, Parts]]()
        for sample in self.samples:
            for parts in sample.choices(labels):
                used = Counter([(range_of(index), parts[index]) for index in known])
                if all(count <= sample.lengths[size][part] for (size, part), count in used.items()):
                    points.append((sample, parts))
        return random.Random(0).sample(points, min(len(points), MAX_POINTS))

    def _is_positive(self, factor: Factor, labels: Indices) -> Array:
        polynomial = self.families.factor(factor, labels)
        return np.array([sample.value(polynomial, parts) > 0 for sample, parts in self.points(labels)])

    def _values(self, atom: Atom, labels: Indices) -> list[fmpq]:
        return [sample.atom(atom, parts) for sample, parts in self.points(labels)]

    def _floats(self, atom: Atom, labels: Indices) -> Array:
        return floats(self.values(atom, labels))

    def narrowed(self, block: Block, family: Family, basis: Sequence[Monomial]) -> Block:
        """The family's block, whose monomials are the `basis`, on the face that the zeros leave."""
        labels = family.labels
        if not (count := len(self.points(labels))):
            return block
        ones = np.ones(count)
        active = prod((self.is_positive(factor, labels) for factor in family.factors), start=ones)
        values = np.array(
            [prod((self.floats(a, labels) ** power for a, power in term), start=active) for term in basis]
        )
        largest = np.abs(values).max(axis=0)
        values = block.vectors @ (values / np.where(largest > 0, largest, 1))
        if np.abs(values).max() < RANK_TOLERANCE:
            return block
        chosen = split_columns(values, RANK_TOLERANCE)[0].tolist()
        rows = fmpq_mat(
            [
                [prod(self.values(a, labels)[k] ** power for a, power in term) for term in basis]
                for k in chosen
            ]
        )
        return orthogonal_to(block, rows if block.face is None else rows * block.face.transpose())
