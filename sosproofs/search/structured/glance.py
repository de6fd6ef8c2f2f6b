"""Simple squares, where the general search's first level is small. No route has a shorter proof."""

from collections.abc import Iterator

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import constant
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.sdp import Deadline, OutOfTime, is_solver_chosen
from sosproofs.search.points.minima import Refuted
from sosproofs.search.strategy import Search
from sosproofs.search.structured.question import Certified, Question
from sosproofs.search.structured.sizes import MIN_VARIABLES

MAX_VARIABLES = 16
MAX_TERMS = 200
MAX_COST = 1_000
TIME_SHARE = 0.25


def at_a_glance(question: Question, deadline: Deadline) -> Iterator[Certified]:
    is_small = MIN_VARIABLES <= len(question.names) <= MAX_VARIABLES and question.estimated_terms <= MAX_TERMS
    if question.goal is None or not is_small or is_solver_chosen():
        return
    statement = Statement(Relation(question.objective, ">=", constant(question.goal)), question.given)
    try:
        fact = Search(statement, deadline.share(TIME_SHARE), question.degree).glance(MAX_COST)
    except Refuted as found:
        question.witnesses.append(found.point)
    except (OutOfTime, TooLarge):
        return
    else:
        if fact is not None:
            yield Certified(question.goal, fact)
