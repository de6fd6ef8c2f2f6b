"""Working modulo the equalities and the symmetries, by exact linear algebra in a bounded degree.

Staying within the degree, unlike a Gröbner basis, keeps the degree of the resulting proof honest.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mpoly_ctx
from scipy import sparse

from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import (
    Monomial,
    Polynomial,
    add_up,
    coefficients,
    leading_monomial,
    monomials_of,
)
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline

Labelled = tuple[Hashable, Polynomial]

# FLINT has no sparse vectors, so a vector over some rows is stored as a polynomial: exponent k for row k.
VECTORS = fmpq_mpoly_ctx.get(("row", 1), "deglex")


class Span:
    """The span of some labelled polynomials, in echelon form."""

    def __init__(self, members: Iterable[Labelled], deadline: Deadline) -> None:
        self.rows: dict[Monomial, Polynomial] = {}
        # Each row is a multiple of a member, less multiples of earlier rows.
        self._origins: dict[Monomial, tuple[Hashable, fmpq, dict[Monomial, fmpq]]] = {}
        for label, member in members:
            deadline.check()
            self.add(member, label)

    def _reduce(self, polynomial: Polynomial) -> tuple[Polynomial, dict[Monomial, fmpq]]:
        taken = {}
        while polynomial and (lead := leading_monomial(polynomial)) in self.rows:
            taken[lead] = polynomial.leading_coefficient()
            polynomial = polynomial - self.rows[lead] * taken[lead]
        return polynomial, taken

    def add(self, member: Polynomial, label: Hashable = None) -> bool:
        """Extend the span, and say whether it grew."""
        rest, taken = self._reduce(member)
        if rest:
            lead, scale = leading_monomial(rest), rest.leading_coefficient()
            self.rows[lead], self._origins[lead] = rest / scale, (label, scale, taken)
        return bool(rest)

    def copy(self) -> "Span":
        other = Span([], Deadline())
        other.rows, other._origins = dict(self.rows), dict(self._origins)
        return other

    def express(self, polynomial: Polynomial) -> dict[Any, fmpq] | None:
        """Weights on the members that add up to the polynomial, if it lies in the span."""
        rest, taken = self._reduce(polynomial)
        if rest:
            return None
        weights = {}
        for lead, (label, scale, earlier) in reversed(self._origins.items()):
            if weight := taken.get(lead, 0) / scale:
                weights[label] = weight
                for other, amount in earlier.items():
                    taken[other] = taken.get(other, fmpq(0)) - weight * amount
        return weights


class Quotient:
    """Normal forms modulo some relations, with monomials in one orbit of the group identified."""

    def __init__(self, ring: Any, relations: Sequence[Labelled], group: Group, deadline: Deadline) -> None:
        self.ring, self.relations, self.group = ring, relations, group
        self._representatives: dict[Monomial, Monomial] = {}
        self.span = Span(((label, self._merged(relation)) for label, relation in relations), deadline)
        self._forms: dict[Monomial, Polynomial] = {}
        for lead in sorted(self.span.rows, key=lambda monomial: (sum(monomial), monomial)):
            deadline.check()
            self._forms[lead] = self._rewritten(ring.term(exp_vec=lead) - self.span.rows[lead])

    @property
    def is_trivial(self) -> bool:
        return not self.relations and len(self.group) == 1

    def _representative(self, monomial: Monomial) -> Monomial:
        if len(self.group) == 1:
            return monomial
        if monomial not in self._representatives:
            orbit = self.group.orbit(monomial)
            self._representatives.update(dict.fromkeys(orbit, max(orbit)))
        return self._representatives[monomial]

    def _merged(self, polynomial: Polynomial) -> Polynomial:
        if len(self.group) == 1:
            return polynomial
        merged: dict[Monomial, fmpq] = defaultdict(fmpq)
        for monomial, value in coefficients(polynomial).items():
            merged[self._representative(monomial)] += value
        result: Polynomial = self.ring.from_dict(merged)
        return result

    def _rewritten(self, polynomial: Polynomial) -> Polynomial:
        if not self._forms:
            return polynomial
        reducible = {m: value for m, value in coefficients(polynomial).items() if m in self._forms}
        parts = (self._forms[monomial] * value for monomial, value in reducible.items())
        return add_up(self.ring, [polynomial - self.ring.from_dict(reducible), *parts])

    def normal_form(self, polynomial: Polynomial) -> Polynomial:
        return self._rewritten(self._merged(polynomial))

    def terms(self, polynomial: Polynomial) -> dict[Monomial, fmpq]:
        """The normal form's coefficients. In many variables, making it as a polynomial costs far more."""
        terms = coefficients(self._merged(polynomial))
        for lead in terms.keys() & self._forms.keys():
            weight = terms.pop(lead)
            for monomial, value in coefficients(self._forms[lead]).items():
                terms[monomial] = terms.get(monomial, 0) + weight * value
        return {monomial: value for monomial, value in terms.items() if value}

    def coordinates(self, monomials: Sequence[Monomial]) -> tuple[list[Monomial], Any]:
        """The standard monomials, and the sparse matrix whose rows write the given monomials in them."""
        if self.is_trivial:
            return list(monomials), sparse.identity(len(monomials), format="csr")
        standard: dict[Monomial, int] = {}
        pointers, columns = [0], []
        values: list[float] = []
        for monomial in map(self._representative, monomials):
            if (form := self._forms.get(monomial)) is None:
                columns.append(standard.setdefault(monomial, len(standard)))
                values.append(1.0)
            else:
                columns += [standard.setdefault(term, len(standard)) for term in monomials_of(form)]
                values += map(approximate, form.coeffs())
            pointers.append(len(columns))
        shape = (len(monomials), len(standard))
        return list(standard), sparse.csr_matrix((np.array(values, dtype=float), columns, pointers), shape)
