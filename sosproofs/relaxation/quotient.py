"""Working modulo the equalities and the symmetries, by exact linear algebra in a bounded degree.

Staying within the degree, unlike a Gröbner basis, keeps the degree of the resulting proof honest.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
from flint import fmpq
from scipy import sparse

from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import Monomial, Polynomial, add_up, coefficients, leading_monomial
from sosproofs.relaxation.structure.symmetry import Group
from sosproofs.sdp import Deadline

Labelled = tuple[Hashable, Polynomial]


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
        terms = coefficients(polynomial)
        parts = [
            self._forms[monomial] * terms.pop(monomial) for monomial in list(terms) if monomial in self._forms
        ]
        return add_up(self.ring, [self.ring.from_dict(terms), *parts])

    def normal_form(self, polynomial: Polynomial) -> Polynomial:
        return self._rewritten(self._merged(polynomial))

    def coordinates(self, monomials: Sequence[Monomial]) -> tuple[list[Monomial], Any]:
        """The standard monomials, and the sparse matrix whose rows write the given monomials in them."""
        if self.is_trivial:
            return list(monomials), sparse.identity(len(monomials), format="csr")
        standard: dict[Monomial, int] = {}
        pointers, columns = [0], []
        values: list[float] = []
        for monomial in map(self._representative, monomials):
            form = coefficients(self._forms[monomial]) if monomial in self._forms else {monomial: fmpq(1)}
            columns += [standard.setdefault(term, len(standard)) for term in form]
            values += map(approximate, form.values())
            pointers.append(len(columns))
        shape = (len(monomials), len(standard))
        return list(standard), sparse.csr_matrix((np.array(values, dtype=float), columns, pointers), shape)
