"""The cone of certificates at one level, in the form that facial reduction and rounding take.

Each atom is a variable of an ordinary ring, so a family is an ordinary block. One more variable, by its
exponent, tells which labels a monomial is summed over. Summing is then a linear map to the rows.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx, fmpz_mat
from scipy import sparse

from sosproofs.exact import polynomials
from sosproofs.kernel.indexed.normal import Monomial, Polynomial, times
from sosproofs.relaxation.cone import Block, Cone, Role, composed
from sosproofs.relaxation.quotient import VECTORS, Quotient
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.results.indexed.monomials import rank, renamed, summed_distinct
from sosproofs.sdp import Deadline
from sosproofs.search.all_sizes.families import Families, Family

Exponents = polynomials.Monomial
# Splitting a block by symmetry makes a proof longer, so it is done only where it saves time.
MAX_WHOLE_ORDER = 5
NO_SYMMETRY = Group({(0,): ()})


def _halves(block: Block, family: Family) -> list[Block]:
    """The parts of a block that are even and odd under its swap of labels."""
    if family.swap is None or block.order <= MAX_WHOLE_ORDER:
        return [block]
    unit, places = np.eye(block.order, dtype=int), {term: k for k, term in enumerate(family.basis)}
    images = [places[renamed(term, family.swap)] for term in family.basis]
    even = [(unit[k] | unit[image]).tolist() for k, image in enumerate(images) if k <= image]
    odd = [(unit[k] - unit[image]).tolist() for k, image in enumerate(images) if k < image]
    return [replace(block, face=fmpz_mat(rows)) for rows in (even, odd)] if odd else [block]


class Summation:
    """The `denominators` times −f, and the `squares`, add up to zero. A block's sector is its family."""

    def __init__(
        self, source: Families, denominators: Sequence[Family], squares: Sequence[Family], deadline: Deadline
    ) -> None:
        self.source, self.deadline = source, deadline
        self.families, self.denominators = [*denominators, *squares], len(denominators)
        negated = {term: -value for term, value in source.problem.f.items()}
        multipliers = [source.multiplier(family.factors, family.labels) for family in self.families]
        multipliers[: self.denominators] = [times(negated, g) for g in multipliers[: self.denominators]]
        terms = {term for own in (*multipliers, *(family.basis for family in squares)) for term in own}
        self.atoms = sorted({atom for term in terms for atom, _ in term})
        self._places = {atom: place for place, atom in enumerate(self.atoms)}
        self._labels = list(dict.fromkeys(family.labels for family in self.families))
        self._ring = fmpq_mpoly_ctx.get(("y", len(self.atoms) + 1), "deglex")
        self._plain = Quotient(self._ring, [], NO_SYMMETRY, deadline)
        blocks = [
            half for k, g in enumerate(multipliers) for half in _halves(self._block(k, g), self.families[k])
        ]
        unsummed = Cone.of(blocks, self._plain, Role.DENOMINATOR)
        self._sum(unsummed.standard)
        self.cone = self._summed(unsummed)

    def _exponents(self, term: Monomial, labels: int = 0) -> Exponents:
        exponents = [0] * len(self.atoms) + [labels]
        for atom, power in term:
            exponents[self._places[atom]] = power
        return tuple(exponents)

    def monomial(self, exponents: Exponents) -> Monomial:
        return tuple([item for item in zip(self.atoms, exponents) if item[1]])

    def polynomial(self, element: polynomials.Polynomial) -> Polynomial:
        return {self.monomial(own): value for own, value in polynomials.coefficients(element).items()}

    def _block(self, sector: int, multiplier: Polynomial) -> Block:
        self.deadline.check()
        family = self.families[sector]
        labels = self._labels.index(family.labels)
        block = Block.of(
            Role.SQUARES if sector else Role.DENOMINATOR,
            tuple(range(len(family.factors))),
            self._ring.from_dict({self._exponents(term, labels): x for term, x in multiplier.items()}),
            np.array([self._exponents(term) for term in family.basis], dtype=np.int16),
        )
        return replace(block, sector=sector)

    def _sum(self, monomials: Sequence[Exponents]) -> None:
        """Find the rows that these monomials add to, and the quotient of the rows by the equalities."""
        sums = []
        for own in monomials:
            self.deadline.check()
            sums.append(summed_distinct(self.monomial(own), self._labels[own[-1]], self.source.problem.fixed))
        touched = dict.fromkeys(term for total in sums for term in total)
        multiples = self.source.ideal.multiples(touched, self.deadline)
        rows = {term: k for k, term in enumerate(sorted(set(touched).union(*multiples.values()), key=rank))}
        relations = [
            (multiple, VECTORS.from_dict({(rows[term],): value for term, value in g.items()}))
            for multiple, g in multiples.items()
        ]
        self.quotient = Quotient(VECTORS, relations, NO_SYMMETRY, self.deadline)
        self._numbers = {own: number for number, own in enumerate(monomials)}
        self._sums = [{rows[term]: count for term, count in total.items()} for total in sums]
        counts = sparse.csr_matrix(
            (
                [float(count) for total in self._sums for count in total.values()],
                [row for total in self._sums for row in total],
                np.cumsum([0, *map(len, self._sums)]),
            ),
            (len(sums), len(rows)),
        )
        self._standard, reduction = self.quotient.coordinates([(row,) for row in range(len(rows))])
        self._matrix = composed(counts, reduction)

    def vector(self, element: polynomials.Polynomial) -> polynomials.Polynomial:
        """The sum over the labels, in the rows."""
        total: dict[int, fmpq] = defaultdict(fmpq)
        for own, value in polynomials.coefficients(element).items():
            for row, count in self._sums[self._numbers[own]].items():
                total[row] += value * count
        return VECTORS.from_dict({(row,): value for row, value in total.items()})

    def _summed(self, cone: Cone) -> Cone:
        matrix = composed(cone.matrix, self._matrix[[self._numbers[own] for own in cone.standard]])
        used = np.unique(matrix.indices)
        standard = [self._standard[column] for column in used]
        return _SummedCone(cone.blocks, self.quotient, Role.DENOMINATOR, standard, matrix[:, used], self)

    def over(self, blocks: Sequence[Block]) -> Cone:
        return self._summed(Cone.of(blocks, self._plain, Role.DENOMINATOR))


@dataclass(frozen=True)
class _SummedCone(Cone):
    summation: Summation

    def over(self, blocks: Sequence[Block]) -> Cone:
        return self.summation.over(blocks)

    def image(self, block: Block, form: polynomials.Polynomial) -> polynomials.Polynomial:
        return self.summation.vector(block.multiplier * form)
