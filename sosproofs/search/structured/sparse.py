"""Polynomials with few terms, each in few variables: chains, trees, cycles and narrow grids.

This module sees whether a problem is one of them, and only then loads the search.
"""

from collections.abc import Iterator
from contextlib import suppress
from math import comb

from sosproofs.relaxation.sparse.problem import degree_of
from sosproofs.sdp import Deadline
from sosproofs.search.structured.question import Certified, Question
from sosproofs.search.structured.sizes import QUICK_ORDER

# The part of all monomials that a sparse polynomial may have.
MAX_DENSITY = 0.1


def sparse_bounds(question: Question, deadline: Deadline) -> Iterator[Certified]:
    polynomials = [question.f, *question.problem.hypotheses]
    count, degree = len(question.names), max(map(degree_of, polynomials))
    degree += degree % 2
    least = degree if question.degree is None else min(degree, question.degree)
    if (
        0 < degree_of(question.f) <= least
        and comb(count + degree // 2, count) > QUICK_ORDER
        and len(question.f) / comb(count + degree, count) <= MAX_DENSITY
    ):
        from sosproofs.search.structured.sparse_levels import SparseSearch

        with suppress(OverflowError):
            yield from SparseSearch(question, deadline).bounds(least)
