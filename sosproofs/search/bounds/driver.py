"""`lower_bound` and `upper_bound`: reading the question, and choosing its search."""

from dataclasses import replace
from functools import partial
from typing import Any

from flint import fmpq

from sosproofs.kernel.statement import Statement
from sosproofs.relaxation.problem import Problem
from sosproofs.results.optima import Bound
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import solving_with
from sosproofs.sdp.threads import one_thread
from sosproofs.search.bounds.objective import OUT_OF_TIME, Objective
from sosproofs.search.bounds.polynomials import PolynomialBounding
from sosproofs.search.bounds.terms import TermBounding
from sosproofs.search.prove import DEFAULT_TIMEOUT, read_degree, read_timeout
from sosproofs.search.questions import reading_within
from sosproofs.search.structured.driver import best_bound
from sosproofs.search.structured.question import Question
from sosproofs.syntax.reading import read_objective, require_plain
from sosproofs.syntax.symbolic import Symbols


@one_thread()
def _bound(written: Any, given: Any, degree: Any, timeout: Any, solver: Any, is_upper: bool) -> Bound:
    deadline, limit = read_timeout(timeout), read_degree(degree)
    symbols: Symbols = {}
    with solving_with(solver):
        try:
            with reading_within(timeout):
                expression, sentence = read_objective(written, given, symbols)
            objective = Objective(expression, is_upper)
            if sentence.plain is None and limit is None:
                return TermBounding(objective, sentence, symbols, deadline).bound()
            hypotheses = require_plain(sentence, "a bound of a fixed degree").given
            if found := best_bound(Question(objective.minimised, hypotheses, limit), deadline):
                theorem = Theorem(Statement(objective.at_least(found.value), hypotheses), found.fact, symbols)
                return objective.bound(theorem, found.value, [], None)
            with deadline.enforced():
                problem = Problem.of(Statement(objective.at_least(fmpq(0)), hypotheses))
                if problem.excess:
                    return objective.undecided(f"The SDP is too large: {problem.excess}.")
                search = PolynomialBounding(objective, problem, symbols, limit, deadline)
        except TimeoutError:
            return Bound(reason=OUT_OF_TIME, is_upper=is_upper)
        bound = search.bound()
    if bound and bound.value.is_finite:
        return replace(bound, relaxation=partial(search.pseudo_expectation, bound, timeout, solver))
    return bound


def lower_bound(
    polynomial: Any,
    given: Any = (),
    degree: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    solver: str | None = None,
) -> Bound:
    """A rational `value` with a `theorem` that `polynomial >= value` wherever `given` holds.

    Without `degree`, the objective and the hypotheses may use the whole language of `prove`.
    The value is the exact minimum when that is a simple rational and a certificate is found, and
    otherwise a short decimal below it. `degree`, `timeout` and `solver` are as for `prove`. If the time
    runs out, or a relaxation is too large, the result is the best bound certified until then.
    """
    return _bound(polynomial, given, degree, timeout, solver, is_upper=False)


def upper_bound(
    polynomial: Any,
    given: Any = (),
    degree: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    solver: str | None = None,
) -> Bound:
    """The mirror of `lower_bound`: its `theorem` is `polynomial <= value`."""
    return _bound(polynomial, given, degree, timeout, solver, is_upper=True)
