"""`prove`: a proof, a counterexample, a proof that there is no proof, or an honest "undecided"."""

import math
import numbers
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import numerics
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence, sides
from sosproofs.kernel.statement import Statement
from sosproofs.results.base import Answer, Refutation, Undecided
from sosproofs.results.pseudo_expectation import NoProof, PseudoExpectation
from sosproofs.results.sentences import refutation
from sosproofs.results.theorem import Theorem
from sosproofs.sdp import Deadline, OutOfTime, solving_with
from sosproofs.sdp.threads import one_thread
from sosproofs.search.formulas import MAX_BISECTED_VARIABLES
from sosproofs.search.no_proof import find_obstruction
from sosproofs.search.points.minima import Refuted
from sosproofs.search.progress import showing_progress
from sosproofs.search.questions import ask, ask_script
from sosproofs.search.strategy import PolynomialSearch, Search
from sosproofs.search.structured.sizes import is_large
from sosproofs.storage import StrPath
from sosproofs.syntax.indexed.signs import is_indexed
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.reading import require_plain, several
from sosproofs.syntax.symbolic import Symbols

if TYPE_CHECKING:
    from sosproofs.search.formulas.driver import FormulaSearch

DEFAULT_TIMEOUT = 30.0
MAX_PROOF_DEGREE = 10_000
# Shares of the time, and their caps in seconds: until a polynomial search counts as stalled, and for the turn
# that the search over formulas then gets. It gets most if no format 1 proof seems to exist.
PATIENCE, MAX_PATIENCE = 0.25, 10.0
TURN_SHARE, MAX_TURN = 0.4, 10.0
FALSE_SHARE = 0.7


def read_timeout(timeout: Any) -> Deadline:
    if timeout is None:
        return Deadline(math.inf)
    if isinstance(timeout, bool) or not isinstance(timeout, numbers.Real) or not float(timeout) >= 0:
        raise ValueError(f"timeout must be a number of seconds, at least 0, not {timeout!r}")
    return Deadline(float(timeout))


def read_degree(degree: Any) -> int | None:
    if degree is None:
        return None
    if (
        isinstance(degree, bool)
        or not isinstance(degree, numbers.Integral)
        or not 0 <= int(degree) <= MAX_PROOF_DEGREE
    ):
        raise ValueError(f"degree must be a whole number from 0 to {MAX_PROOF_DEGREE:,}, not {degree!r}")
    return int(degree)


def _reason(search: Search, timed_out: bool) -> str:
    """Where the search stopped, what it saw, and what to change."""
    reached = {level.divides: level for level in sorted(search.tried, key=lambda level: level.degree)}
    tried = [f"up to {level}" for _, level in sorted(reached.items())]
    sentences = [f"Tried {', and '.join(tried)}." if tried else "No SDP was solved."]
    if search.oversized:
        sentences.append(
            f"The SDP is too large: {search.oversized[0]}. Use fewer variables or a lower degree."
        )
    if timed_out:
        seems_false = any(scaled.minima.violation is not None for scaled in search.scalings)
        sentences.append(
            "The time ran out, or would have in the next step." + " Raise timeout." * (not seems_false)
        )
    elif search.limit is not None:
        sentences.append(
            f"Neither a proof of degree {search.limit} nor a pseudo-expectation against one was found. "
            "Leave out degree to allow higher ones and denominators."
        )
    elif not search.oversized:
        sentences.append("No level is left to try.")
    for scaled in search.scalings:
        if (place := scaled.minima.violation) is not None:
            point = scaled.problem.user_point(tuple(map(exact, place)))
            shown = ", ".join(
                f"{name} = {approximate(value):.6g}" for name, value in list(point.items())[:10]
            )
            sentences.append(f"The claim seems false near {shown}, but no rational counterexample was found.")
            break
    else:
        if search.inconclusive:
            sentences.append(
                f"At {search.inconclusive[0]} a certificate exists to the solver's precision but could not "
                "be made exact: loosen the bound slightly, or substitute for the equalities."
            )
        elif tried:
            sentences.append("Bounds on the variables, or other hypotheses that are known to hold, may help.")
    if search.limit is not None and any(relation.is_strict for relation in search.statement.given):
        sentences.append("Proofs of a fixed degree weaken strict hypotheses to >=, which may lose the claim.")
    return " ".join(sentences)


def _no_proof(search: Search, symbols: Symbols) -> NoProof | None:
    problem, limit = search.problem, search.limit
    if limit is None or search.oversized:
        return None
    try:
        with numerics():
            if (moments := find_obstruction(problem, limit, search.deadline)) is not None:
                return NoProof(problem.statement, PseudoExpectation(problem.names, moments, limit), symbols)
    except TooLarge as error:
        search.oversized.append(f"for a pseudo-expectation, {error}")
    except InvalidProof:
        # Floating point misjudged a moment matrix, and the kernel caught it.
        pass
    return None


def decide(statement: Statement, symbols: Symbols, limit: int | None, deadline: Deadline) -> Answer:
    search = Search(statement, deadline, limit)
    try:
        with deadline.enforced():
            if (fact := search.run()) is not None:
                return Theorem(statement, fact, symbols)
            if (answer := _no_proof(search, symbols)) is not None:
                return answer
    except Refuted as found:
        return Refutation(statement, found.point, symbols)
    except OutOfTime:
        return Undecided(statement, _reason(search, timed_out=True), symbols)
    return Undecided(statement, _reason(search, timed_out=False), symbols)


def _formula_search(sentence: Sentence, symbols: Symbols, deadline: Deadline) -> "FormulaSearch":
    """Most polynomial claims never need it, and it takes longer to load than they take to prove."""
    with deadline.paused():
        from sosproofs.search.formulas.driver import FormulaSearch
    return FormulaSearch(sentence, symbols, deadline)


def _decide_sentence(sentence: Sentence, symbols: Symbols, deadline: Deadline) -> Answer:
    with deadline.paused():
        from sosproofs.search.formulas.driver import decide_sentence
    return decide_sentence(sentence, symbols, deadline)


def _decide_plain(statement: Statement, symbols: Symbols, deadline: Deadline) -> Answer:
    """A format 1 proof comes first. The search over formulas gets a turn if that stalls, and what is left."""
    polynomial = PolynomialSearch(statement)
    formulas = cache(lambda: _formula_search(Sentence.of(statement), symbols, deadline))
    search, patience = polynomial.search, Deadline(min(MAX_PATIENCE, PATIENCE * deadline.remaining))

    def seems_false() -> bool:
        return any(scaled.minima.seems_false for scaled in search.scalings)

    def stalls() -> bool:
        return seems_false() or patience.remaining < 0

    # One level may take all the time. It is cut short only where bisection has a chance instead.
    may_bisect = statement.given and len(ordered_names(statement.polynomials)) <= MAX_BISECTED_VARIABLES
    for allowance, pause, is_last in (
        (patience if may_bisect else deadline, stalls, False),
        (deadline, bool, True),
    ):
        try:
            with allowance.enforced():
                if isinstance(outcome := polynomial(allowance, pause), Fact):
                    return Theorem(statement, outcome, symbols)
            if outcome is not None:
                return refutation(statement, outcome, symbols)
            is_last, timed_out = True, False
            if search.original.excess:
                break
        except OutOfTime:
            timed_out = True
        turn = (
            deadline.share(FALSE_SHARE)
            if seems_false()
            else Deadline(min(MAX_TURN, TURN_SHARE * deadline.remaining))
        )
        if (answer := formulas().answer(deadline if is_last else turn)) is not None:
            return answer
        if is_last:
            break
    return Undecided(statement, _reason(search, timed_out), symbols)


def _decide_generally(sentence: Sentence, deadline: Deadline, symbols: Symbols, limit: int | None) -> Answer:
    if sentence.plain and limit is not None:
        return decide(sentence.plain, symbols, limit, deadline)
    if sentence.plain:
        return _decide_plain(sentence.plain, symbols, deadline)
    return _decide_sentence(sentence, symbols, deadline)


def _decide_any(sentence: Sentence, symbols: Symbols, limit: int | None, deadline: Deadline) -> Answer:
    if limit is not None:
        require_plain(sentence, "a question about degree")
    general = partial(_decide_generally, symbols=symbols, limit=limit)
    if not is_large(len(sentence.names), max((side.degree for side in sides([sentence.claim])), default=0)):
        return general(sentence, deadline)
    with deadline.paused():
        from sosproofs.search.structured.claims import decide_large
    return decide_large(sentence, symbols, limit, deadline, general)


@one_thread()
def prove(
    claim: Any,
    given: Any = (),
    degree: int | None = None,
    timeout: float | None = DEFAULT_TIMEOUT,
    solver: str | None = None,
) -> Any:
    """Decide whether `claim` holds at every real point that satisfies the hypotheses in `given`.

    Each is text, a SymPy formula, or a SymPy polynomial (meaning `>= 0`). The result's `status` is
    "proved", "refuted", "no-proof" or "undecided", and the first three carry exactly checked evidence.
    `assuming` lists the conditions under which quotients and roots are defined, unless they follow.

    Without `degree`, the degree rises and denominators are tried until `timeout` seconds have passed.
    With `degree=D`, the question is only whether a denominator-free proof of degree D exists.
    With `solver="cvxopt"`, every semidefinite program goes through PICOS and CVXOPT.
    """
    deadline, limit = read_timeout(timeout), read_degree(degree)
    given = several(given)
    with solving_with(solver), showing_progress(deadline):
        if is_indexed([claim, *given]):
            from sosproofs.search.all_sizes.driver import decide_all_sizes

            return decide_all_sizes(claim, given, limit, deadline)
        return ask(claim, given, timeout, partial(_decide_any, limit=limit, deadline=deadline))


@one_thread()
def prove_unsat(path: StrPath, timeout: float | None = DEFAULT_TIMEOUT) -> Any:
    """Decide whether the assertions of an SMT-LIB file in the logic QF_NRA can all hold.

    The result is "proved" if they cannot, "refuted", with a `point`, if they can, or "undecided".
    """
    with showing_progress(deadline := read_timeout(timeout)):
        return ask_script(path, timeout, partial(_decide_sentence, deadline=deadline))
