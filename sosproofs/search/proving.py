"""`prove`: a proof, a counterexample, a proof that there is no proof, or an honest "undecided"."""

from typing import Any

from sosproofs.language.reading import read_statement
from sosproofs.language.results import Answer, Refutation, Undecided
from sosproofs.language.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.exploration import Refuted
from sosproofs.search.levels import schedule, fixed_degree
from sosproofs.search.problem import Problem
from sosproofs.search.strategy import Search

DEFAULT_TIMEOUT = 30.0


def prove(claim: Any, given: Any = (), degree: int | None = None, timeout: float = DEFAULT_TIMEOUT) -> Any:
    symbols: dict = {}
    deadline = Deadline(timeout)
    statement = read_statement(claim, given, symbols)
    search = Search(Problem.of(statement), deadline)
    try:
        if (fact := search.run(schedule(search.problem) if degree is None else fixed_degree(search.problem, degree))) is not None:
            t = Theorem(statement, fact, symbols); t.log = search.log
            return t
    except Refuted as found:
        return Refutation(statement, found.point, symbols)
    except OutOfTime:
        pass
    return Undecided(statement, str([(str(a), b[:4]) for a, b in search.log]) + str(search.oversized[:1]), symbols)
