"""`lower_bound` and `upper_bound`: reading the question, and choosing its search."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from flint import fmpq

from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.problem import Problem
from sosproofs.results.optima import Bound
from sosproofs.results.pseudo_expectation import PseudoExpectation
from sosproofs.sdp import Deadline, solving_with
from sosproofs.sdp.threads import one_thread
from sosproofs.search.bounds.objective import OUT_OF_TIME, Objective
from sosproofs.search.bounds.polynomials import PolynomialBounding
from sosproofs.search.bounds.terms import TermBounding
from sosproofs.search.progress import showing_progress
from sosproofs.search.prove import DEFAULT_TIMEOUT, read_degree, read_timeout
from sosproofs.search.questions import reading_within
from sosproofs.search.structured.sizes import is_large
from sosproofs.syntax.reading import read_objective, require_plain
from sosproofs.syntax.symbolic import Symbols


@dataclass(frozen=True)
class _General:
    """The general search for a bound on a polynomial."""

    objective: Objective
    given: tuple[Relation, ...]
    symbols: Symbols
    limit: int | None
    timeout: Any
    solver: Any

    def _search(self, deadline: Deadline) -> PolynomialBounding | str:
        with deadline.enforced():
            problem = Problem.of(Statement(self.objective.at_least(fmpq(0)), self.given))
            return problem.excess or PolynomialBounding(
                self.objective, problem, self.symbols, self.limit, deadline
            )

    def bound(self, deadline: Deadline) -> Bound:
        try:
            search = self._search(deadline)
        except TimeoutError:
            return self.objective.undecided(OUT_OF_TIME)
        if isinstance(search, str):
            return self.objective.undecided(f"The SDP is too large: {search}.")
        bound = search.bound()
        if bound and bound.value.is_finite:
            return replace(
                bound, relaxation=partial(search.pseudo_expectation, bound, self.timeout, self.solver)
            )
        return bound

    def pseudo_expectation(self, bound: Bound) -> PseudoExpectation | None:
        """For a bound that was found in another way."""
        search = self._search(read_timeout(self.timeout))
        return (
            None if isinstance(search, str) else search.pseudo_expectation(bound, self.timeout, self.solver)
        )


@one_thread()
def _bound(written: Any, given: Any, degree: Any, timeout: Any, solver: Any, is_upper: bool) -> Bound:
    deadline, limit = read_timeout(timeout), read_degree(degree)
    symbols: Symbols = {}
    with solving_with(solver), showing_progress(deadline):
        try:
            with reading_within(timeout):
                expression, sentence = read_objective(written, given, symbols)
            objective = Objective(expression, is_upper)
            if sentence.plain is None and limit is None:
                return TermBounding(objective, sentence, symbols, deadline).bound()
        except TimeoutError:
            return Bound(reason=OUT_OF_TIME, is_upper=is_upper)
        hypotheses = require_plain(sentence, "a bound of a fixed degree").given
        general = _General(objective, hypotheses, symbols, limit, timeout, solver)
        if not is_large(len(sentence.names), expression.degree):
            return general.bound(deadline)
        with deadline.paused():
            from sosproofs.search.bounds.large import LargeBounding
        large = LargeBounding(objective, hypotheses, symbols, limit, deadline)
        return large.bound(general.bound, general.pseudo_expectation)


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
