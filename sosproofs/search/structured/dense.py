"""Problems with one large block: hypotheses that bound every variable, and dense forms."""

from collections.abc import Iterator
from contextlib import suppress
from math import comb

import numpy as np
from flint import fmpq

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.psd import MAX_ORDER
from sosproofs.kernel.sparse import Sparse
from sosproofs.relaxation.dense.domain import Domain, domain_of, homogenised, sphere_for
from sosproofs.relaxation.dense.levels import DenseLevel
from sosproofs.relaxation.sparse.blocks import chordal_cliques
from sosproofs.relaxation.sparse.problem import SparseProblem, degree_of, variables_of
from sosproofs.sdp import Deadline
from sosproofs.sdp.solving import MAX_INTERIOR_VARIABLES, is_solver_chosen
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
    scopes = map(variables_of, problem.hypotheses)
    with suppress(TooLarge):
        return bool(chordal_cliques([*problem.f, *map(list, scopes)], min(MAX_CLIQUE, len(domain.homes) / 2)))
    return False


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
    domain = domain_of(question.problem)
    usual = max(lowest, 4 if limit is None else min(limit - limit % 2, lowest + MAX_RISE))
    if domain is None or not _is_large(DenseLevel.of(domain, usual, limit), question.goal is not None):
        return
    # For an interior-point solver, the general search poses the few multipliers instead of the moments.
    if lowest == 2 and is_solver_chosen() and not (domain.is_plain or domain.ends):
        return
    is_sparse = lowest == 2 and _has_small_cliques(domain)
    # Other hypotheses need the whole level, which costs far more than its cliques once it is large.
    if is_sparse and not domain.is_plain and _is_large(DenseLevel.of(domain, 2, limit), True):
        return
    if lowest == 2 or _is_dense(DenseLevel(domain, lowest)) is not is_late:
        from sosproofs.search.structured.dense_levels import DenseSearch

        degrees = range(lowest, (2 if is_sparse else limit or lowest + MAX_RISE) + 1, 2)
        yield from DenseSearch(question, domain, deadline, is_sparse).bounds(degrees, is_late)


def _is_dense_and_even(question: Question) -> bool:
    """Whether it has an even degree from four on, and more terms than a Gram matrix would have rows."""
    degree = degree_of(question.f)
    is_allowed = degree % 2 == 0 and 4 <= degree <= (question.degree or degree)
    return is_allowed and len(question.f) >= comb(len(question.names), degree // 2)


def _has_lower_terms(f: Sparse) -> bool:
    return len({len(monomial) for monomial in f if monomial}) > 1


def _level_of(form: SparseProblem, is_claim: bool) -> DenseLevel | None:
    """Its relaxation on a sphere, if that is dense and large."""
    if (domain := sphere_for(form)) is None:
        return None
    level = DenseLevel(domain, degree_of(form.f))
    return level if _is_dense(level) and _is_large(level, is_claim) else None


def dense_form(question: Question, deadline: Deadline) -> Iterator[Certified]:
    """A form that is inside the cone of squares, plus a constant. No hypothesis is used.

    Any other claim is made a form by one more variable, which stands for 1.
    """
    f, goal = question.f, question.goal
    if not _is_dense_and_even(question) or (goal is None and (question.given or _has_lower_terms(f))):
        return
    if goal is not None and _has_lower_terms(f):
        value, form = goal, homogenised(question.problem, goal)
    else:
        value = f.get((), fmpq(0))
        form = SparseProblem(question.problem.variables, {m: c for m, c in f.items() if m})
    if (goal is None or value >= goal) and (level := _level_of(form, True)) is not None:
        from sosproofs.search.structured.dense_levels import sum_of_squares

        if (fact := sum_of_squares(level, deadline)) is not None:
            yield Certified(value, fact, is_final=True, start=np.zeros(len(question.names)))


def dense_polynomial(question: Question, deadline: Deadline) -> Iterator[Certified]:
    """The bound of a polynomial whose terms of top degree are inside that cone. No hypothesis is used."""
    f, is_claim = question.f, question.goal is not None
    if (is_claim and question.given) or not (_is_dense_and_even(question) and _has_lower_terms(f)):
        return
    if _level_of(homogenised(question.problem, f.get((), fmpq(0)) - 1), is_claim) is not None:
        from sosproofs.search.structured.dense_minimum import least_value

        yield from least_value(question, deadline)
