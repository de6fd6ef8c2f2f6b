"""Trying the routes in turn, and keeping their bounds."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain

from sosproofs.collector import collecting_rarely
from sosproofs.exact.numbers import approximate
from sosproofs.exact.polynomials import numerics
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import nodes, variable
from sosproofs.relaxation.model import Unbounded
from sosproofs.relaxation.problem import excess
from sosproofs.sdp import Deadline, OutOfTime
from sosproofs.search.progress import report
from sosproofs.search.structured.glance import at_a_glance
from sosproofs.search.structured.question import Certified, Question, Route
from sosproofs.search.structured.sizes import MIN_VARIABLES
from sosproofs.search.structured.squares import as_written

# Checking a bound takes less time than finding it. This part of that time is kept back for the check.
CHECKING_SHARE = 0.5
# Descents from new starts are as many as have this many terms between them.
DESCENT_TERMS = 50_000


def _seems_symmetric(question: Question) -> bool:
    """Whether every variable is written equally often."""
    uses = Counter(chain.from_iterable(node.children for node in nodes([question.objective])))
    return len({uses[variable(name)] for name in question.names}) == 1


def _unexpanded_routes(question: Question) -> Iterator[Route]:
    """Those that read the polynomials as they are written."""
    yield from (as_written, at_a_glance)
    if len(question.names) == 1 and question.has_routes:
        from sosproofs.search.structured.univariate import by_roots

        yield by_roots
    if len(question.names) >= MIN_VARIABLES and not question.is_quick and _seems_symmetric(question):
        from sosproofs.search.structured.symmetric import by_power_sums

        yield by_power_sums


def _routes() -> Iterator[Route]:
    """The most special first. Each is imported only when its turn comes."""
    from sosproofs.search.structured.dense import dense_form, dense_polynomial, on_ellipsoids

    yield from (on_ellipsoids, dense_form)
    from sosproofs.search.structured.sparse import sparse_bounds

    yield sparse_bounds
    yield partial(on_ellipsoids, is_late=True)
    yield dense_polynomial


class _Allowance(Deadline):
    """The time that is left, less a reserve that may grow."""

    reserve = 0.0

    @property
    def remaining(self) -> float:
        return super().remaining - self.reserve


class Bounds:
    """What the routes make of a question. `found` has their last two bounds, of which the first is better.

    `limits` are those that stopped a route. `sign` is that of a bound as the user sees it.
    """

    def __init__(self, question: Question, deadline: Deadline, sign: int = 1) -> None:
        self.question, self.sign, self._allowance = question, sign, _Allowance(deadline.remaining)
        self.found: list[Certified] = []
        self.limits: list[str] = []
        self.is_cut_short = self.is_unbounded = False
        self._terms: int | None = None

    @property
    def best(self) -> Certified | None:
        return self.found[0] if self.found else None

    @property
    def limits_met(self) -> list[str]:
        """A sentence that names them, if there are any."""
        return [f"A method was skipped: {'; '.join(dict.fromkeys(self.limits))}."] if self.limits else []

    def unexpanded_routes(self) -> Iterator[Route]:
        return _unexpanded_routes(self.question)

    def expanding_routes(self) -> Iterator[Route]:
        if len(self.question.names) > 1 and self.expands():
            yield from _routes()

    @collecting_rarely()
    def expands(self) -> bool:
        """Whether the question is large enough for the routes that expand it, and can be expanded."""
        if not self.question.has_routes:
            return False
        try:
            with self._allowance.enforced():
                self._terms = self.question.terms
            return True
        except OutOfTime:
            self.is_cut_short = True
        except TooLarge as error:
            self.limits.append(str(error))
        return False

    @property
    def excess(self) -> str:
        """Why the general search cannot take the question, or nothing. This may raise `TooLarge`."""
        question = self.question
        if not question.has_routes:
            return ""
        if len(question.names) == 1 and question.goal is None and self.limits:
            # A bound in one variable needs every power in its basis, so an SDP is larger still.
            return self.limits[0]
        return excess(question.estimated_terms if self._terms is None else self._terms, len(question.names))

    @collecting_rarely()
    def run(self, route: Route, is_enough: Callable[[Certified], bool] = lambda _: False) -> bool:
        """Take the route's bounds until one is enough, and say whether one was."""
        question, allowance, start = self.question, self._allowance, Deadline(0)
        report(stage="bounding")
        try:
            with allowance.enforced(), numerics():
                for found in route(question, allowance):
                    is_admitted = question.degree is None or found.fact.degree <= question.degree
                    if is_admitted and (self.best is None or found.value >= self.best.value):
                        self.found = [found, *self.found[:1]]
                        report(best=f"bound {self.sign * approximate(found.value):.8g}")
                        if is_enough(found):
                            return True
                        if question.goal is None:
                            allowance.reserve = max(allowance.reserve, -start.remaining * CHECKING_SHARE)
                    start = Deadline(0)
        except OutOfTime:
            self.is_cut_short = True
        except TooLarge as error:
            self.limits.append(str(error))
        except Unbounded:
            self.is_unbounded = True
        except InvalidProof:
            # Floating point misjudged a matrix, and the kernel caught it.
            pass
        return False

    def descend(self, fewest: int, most: int, deadline: Deadline, is_done: Callable[[], bool]) -> None:
        """From where the best relaxation points, and then from other starts: more, if they are cheap."""
        report(stage="looking for points")
        with suppress(OutOfTime, TooLarge), deadline.enforced():
            count = max(fewest, min(most, DESCENT_TERMS // (1 + self.question.terms)))
            start = None if self.best is None else self.best.start
            if not (count or start is not None or self.question.has_minima) or is_done():
                return
            minima = self.question.minima
            if start is not None and all(start is not known.point for known in minima.found):
                minima.descend_near(start, deadline)
            for starts in range(1, count + 1):
                if is_done():
                    return
                minima.explore(starts, deadline)
            is_done()
