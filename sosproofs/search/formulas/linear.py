"""Refutations by linear programming, with each monomial as an unknown."""

from collections.abc import Iterator, Sequence
from itertools import combinations_with_replacement

import numpy as np
from flint import fmpq
from scipy import optimize, sparse

from sosproofs.exact.matrices import weights_for
from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import Monomial, coefficients, magnitude
from sosproofs.kernel.expression import nodes, power_product
from sosproofs.kernel.rules import Fact
from sosproofs.sdp import Deadline
from sosproofs.search.formulas.atoms import (
    Atom,
    Term,
    expanded,
    refutation,
    square,
)
from sosproofs.search.formulas.simplification import Conjunction

MAX_PAIRED_ATOMS = 60
MAX_PRODUCT_TERMS = 400
MAX_SQUARED_TERMS = 20
MAX_ENTRIES = 100_000
# Weights are solved for exactly, by dense elimination.
MAX_SUPPORT = 400


def _products(conjunction: Conjunction) -> Iterator[Term]:
    inequalities = [atom for atom in conjunction.atoms if atom.relation in (">", ">=")]
    for a, b in combinations_with_replacement(inequalities, 2):
        if len(a.polynomial) * len(b.polynomial) <= MAX_PRODUCT_TERMS:
            yield Term(1, (a, b))
    for equality in conjunction.equalities:
        yield from (Term(conjunction.ring.gen(index), (equality,)) for index in conjunction.variables)


def _written_squares(conjunction: Conjunction) -> Iterator[Term]:
    """The squares of sums that stand in the atoms as they were written."""
    graphs = [a.written for a in conjunction.atoms if a.written and len(a.polynomial) <= MAX_PRODUCT_TERMS]
    bases = [
        power_product((child, int(k) // 2) for child, k in zip(node.children, node.numbers))
        for node in nodes(graphs)
        if node.kind == "product" and any(child.kind == "sum" for child in node.children)
        if all(k % 2 == 0 for k in node.numbers)
    ]
    for base in expanded(bases, conjunction.ring) if bases else ():
        if 1 < len(base) <= MAX_SQUARED_TERMS:
            yield Term(1, (square(base),))


def _evident(conjunction: Conjunction, monomials: Sequence[Monomial]) -> Iterator[Term]:
    """The monomials whose signs follow from those of the variables."""
    ring, signs = conjunction.ring, {}
    # A written square may hold a variable that cancels from its atom.
    for index in {i for monomial in monomials for i, power in enumerate(monomial) if power}:
        x = ring.gen(index)
        signs[index] = conjunction.sign(x) or conjunction.by_key.get(str(x))
    for monomial in monomials:
        factors: list[Atom] = []
        for index, power in ((i, k) for i, k in enumerate(monomial) if k):
            known = signs[index]
            if known is not None and known.relation in (">", ">="):
                factors += [known] * power
            elif power % 2:
                break
            else:
                half = power // 2
                factors += [known] * half if known and known.is_strict else [square(ring.gen(index) ** half)]
        else:
            yield Term(1, tuple(factors))


def by_linear_program(conjunction: Conjunction, deadline: Deadline, products: bool = False) -> Fact | None:
    """Motzkin's alternative: a combination of the atoms, or of their products, that is zero but strict."""
    ring = conjunction.ring
    terms = [Term(1, (atom,)) for atom in conjunction.atoms if atom.relation != "!="]
    if products:
        if len(terms) > MAX_PAIRED_ATOMS:
            return None
        terms += _products(conjunction)
    terms += _written_squares(conjunction)
    polynomials = [term.polynomial(ring) for term in terms]
    if sum(map(len, polynomials)) > MAX_ENTRIES // len(conjunction.variables):
        return None
    expansions = [coefficients(p / magnitude(p)) for p in polynomials]
    terms = [term.times(1 / magnitude(p)) for term, p in zip(terms, polynomials)]
    monomials = list(dict.fromkeys([(0,) * ring.nvars(), *(m for entries in expansions for m in entries)]))
    terms += _evident(conjunction, monomials)
    expansions += [coefficients(term.polynomial(ring)) for term in terms[len(expansions) :]]
    # Row 0 makes the weights of the strict terms add up to one.
    rows = {monomial: row for row, monomial in enumerate(monomials, 1)}
    columns = [
        {0: fmpq(int(term.is_strict))} | {rows[m]: c for m, c in entries.items()}
        for term, entries in zip(terms, expansions)
    ]
    values = [approximate(value) for column in columns for value in column.values()]
    if not np.isfinite(values).all():
        return None
    pointers = np.cumsum([0, *map(len, columns)])
    matrix = sparse.csc_matrix((values, [row for column in columns for row in column], pointers))
    deadline.check()
    answer = optimize.linprog(
        [0 if term.vanishes else 1 + len(term.factors) for term in terms],
        A_eq=matrix,
        b_eq=np.arange(matrix.shape[0]) == 0,
        bounds=[(None if term.vanishes else 0, None) for term in terms],
        method="highs-ds",
        options={"time_limit": max(deadline.remaining, 0.0)},
    )
    support = np.flatnonzero(answer.x).tolist() if answer.success else []
    if not 0 < len(support) <= MAX_SUPPORT:
        return None
    weights = weights_for({0: fmpq(1)}, [columns[j] for j in support])
    if weights is None or any(w < 0 and not terms[support[k]].vanishes for k, w in weights.items()):
        return None
    used = [terms[support[k]].times(weight) for k, weight in weights.items()]
    return refutation(used, conjunction.atoms)
