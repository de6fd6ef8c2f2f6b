"""Trying the routes in turn, and keeping the best bound."""

from collections.abc import Iterator
from contextlib import suppress

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE
from sosproofs.kernel.rules import Fact
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.structured.question import Certified, Question, Route

# Below both, the general search is quick, and its proofs are shorter.
MIN_VARIABLES = 8
MIN_DEGREE = 24


def _routes() -> Iterator[Route]:
    """The most special first. Each is imported only when its turn comes."""
    from sosproofs.search.structured.sparse import sparse_bounds

    yield sparse_bounds


def best_bound(question: Question, deadline: Deadline) -> Certified | None:
    """The best bound that is certified in time. With a goal, only one that reaches it."""
    if len(question.names) < MIN_VARIABLES and question.objective.degree < MIN_DEGREE:
        return None
    best = None
    for route in _routes():
        with suppress(OutOfTime, TooLarge, InvalidProof), deadline.enforced():
            for found in route(question, deadline):
                if question.degree is not None and found.fact.degree > question.degree:
                    continue
                if question.goal is not None and found.value >= question.goal:
                    return found
                if question.goal is None and (best is None or found.value > best.value):
                    best = found
        if best is not None and best.is_final:
            break
    return best


def weakened(found: Certified, question: Question) -> Fact:
    """The fact about `objective − goal`."""
    slack = found.value - (question.goal or 0)
    return rules.add([found.fact, rules.square(ONE)], [1, slack]) if slack else found.fact
