"""Problems with one large block: hypotheses that bound every variable, and dense forms."""

from collections.abc import Iterator
from contextlib import suppress
from math import comb

import numpy as np
from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, variable
from sosproofs.kernel.psd import MAX_ORDER
from sosproofs.kernel.sparse import weighted_sum
from sosproofs.relaxation.dense.domain import Domain, domain_of, sphere_for
from sosproofs.relaxation.dense.levels import DenseLevel
from sosproofs.relaxation.problem import excess
from sosproofs.relaxation.sparse.blocks import chordal_cliques
from sosproofs.relaxation.sparse.problem import SparseProblem, degree_of, variables_of
from sosproofs.sdp import Deadline
from sosproofs.sdp.solving import MAX_INTERIOR_VARIABLES
from sosproofs.search.structured.question import Certified, Question

# With fewer moments and products the general search is quick. Its proofs are shorter, so a claim is left
# to it for as long as an interior-point solver can be used.
MIN_SIZE = 1_000
# A quadratic is sparse if its variables fall into cliques of at most this size.
MAX_CLIQUE = 16
# How far the degree may rise by itself.
MAX_RISE = 4


def _is_large(level: DenseLevel, is_claim: bool) -> bool:
    return level.moments + level.products > (MAX_INTERIOR_VARIABLES if is_claim else MIN_SIZE)


def _is_dense(level: DenseLevel) -> bool:
    """With fewer terms than the block has rows, term sparsity gives far smaller blocks."""
    return len(level.domain.problem.f) > max(level.orders)


def _has_small_cliques(domain: Domain) -> bool:
    problem = domain.problem
    scopes = [variables_of(h.polynomial) for h in (*problem.inequalities, *problem.equalities)]
    with suppress(TooLarge):
        return bool(chordal_cliques([*problem.f, *map(list, scopes)], min(MAX_CLIQUE, len(domain.homes) / 2)))
    return False


def _suits_general_search(question: Question, domain: Domain, degree: int) -> bool:
    """At degree 2 it solves for the few multipliers of other hypotheses, and more accurately than SCS."""
    is_quadratic = degree == 2 or comb(len(question.names), 2) > MAX_ORDER
    return is_quadratic and not (
        domain.is_plain or domain.ends or excess(question.terms, len(question.names))
    )


def on_ellipsoids(question: Question, deadline: Deadline, is_late: bool = False) -> Iterator[Certified]:
    """A polynomial on a cube, box, sphere or ball, or a product of those, with any further hypotheses.

    A sparse one has smaller relaxations past degree 2. If it is quadratic they are left to other searches,
    and otherwise the whole relaxation waits for the call that `is_late`.
    """
    degree, limit = degree_of(question.f), question.degree
    lowest = degree + degree % 2
    if not (question.given and degree) or comb(len(question.names), lowest // 2) > MAX_ORDER:
        return
    if (is_late and lowest == 2) or (limit is not None and limit < lowest):
        return
    variables = list(map(variable, question.names))
    domain = domain_of(SparseProblem(variables, question.f, question.inequalities, question.equalities))
    usual = max(lowest, 4 if limit is None else min(limit - limit % 2, lowest + MAX_RISE))
    if domain is None or not _is_large(DenseLevel.of(domain, usual, limit), question.goal is not None):
        return
    if _suits_general_search(question, domain, usual):
        return
    if lowest == 2 or _is_dense(DenseLevel(domain, lowest)) is not is_late:
        from sosproofs.search.structured.dense_levels import DenseSearch

        is_sparse = lowest == 2 and _has_small_cliques(domain)
        degrees = range(lowest, (2 if is_sparse else limit or lowest + MAX_RISE) + 1, 2)
        yield from DenseSearch(question, domain, deadline, is_sparse).bounds(degrees, is_late)


def dense_form(question: Question, deadline: Deadline) -> Iterator[Certified]:
    """A form that is inside the cone of squares, plus a constant. No hypothesis is used.

    Any other claim is made a form by one more variable, which stands for 1.
    """
    f, goal, degree = question.f, question.goal, degree_of(question.f)
    if degree % 2 or not 4 <= degree <= (question.degree or degree) or (question.given and goal is None):
        return
    value, variables = f.get((), fmpq(0)), list(map(variable, question.names))
    if any(0 < len(monomial) < degree for monomial in f):
        if goal is None:
            return
        value, variables = goal, [*variables, ONE]
    # A form with no more terms than that is not dense.
    if (goal is not None and value < goal) or len(f) < comb(len(variables), degree // 2):
        return
    surplus, last = weighted_sum([(1, f), (-value, {(): fmpq(1)})]), len(variables) - 1
    form = {(*monomial, *[last] * (degree - len(monomial))): c for monomial, c in surplus.items()}
    domain = sphere_for(SparseProblem(variables, form))
    if domain is not None and _is_dense(level := DenseLevel(domain, degree)) and _is_large(level, True):
        from sosproofs.search.structured.dense_levels import sum_of_squares

        if (fact := sum_of_squares(level, deadline)) is not None:
            yield Certified(value, fact, is_final=True, start=np.zeros(len(question.names)))
