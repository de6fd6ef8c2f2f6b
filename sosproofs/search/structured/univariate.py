"""One variable, on the line or an interval with rational ends. The critical points give the minimum."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from flint import fmpq, fmpq_poly

from sosproofs.exact.numbers import content, simple_fraction
from sosproofs.exact.polynomials import interval_of, univariate
from sosproofs.exact.recognition import decimal_below, recognised
from sosproofs.kernel import rules
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import Expr, variable
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation
from sosproofs.relaxation.derivation import restated
from sosproofs.relaxation.model import Unbounded
from sosproofs.relaxation.univariate import Interval, T, midpoint, nonnegative, require_degree, values
from sosproofs.sdp import Deadline
from sosproofs.search.structured.question import Certified, Question

# The critical points and their values are good to this many bits. A decimal bound is this near.
BITS = 128
LAST_DIGIT = fmpq(1, 10**10)
POINT_DIGITS = (0, 1, 2, 4, 8, 12, 18, 30)


@dataclass(frozen=True)
class _End:
    """`fact` is about the distance to the end. A quadratic hypothesis gives two, and is their `product`."""

    place: fmpq
    fact: Fact
    product: Fact | None = None


def _ends(x: Expr, relation: Relation, g: fmpq_poly) -> tuple[_End | None, _End | None] | None:
    """The lower and upper ends that a hypothesis gives, or None if it is of another kind."""
    low, high = interval_of(g)
    if relation.is_equality or (low is None and high is None):
        return None
    fact = rules.add([rules.hypothesis(relation.polynomial)], [1 / abs(g.leading_coefficient())])
    if low is None or high is None:
        return None if low is None else _End(low, fact), None if high is None else _End(high, fact)
    below, above = (rules.add([fact, rules.square(x - end)], [1 / (high - low)] * 2) for end in (low, high))
    return _End(low, below, fact), _End(high, above, fact)


def _interval(x: Expr, given: Sequence[tuple[Relation, fmpq_poly]]) -> Interval | None:
    """Where the hypotheses put x, as far as they give ends, or None if those leave no room."""
    pairs = [pair for relation, g in given if (pair := _ends(x, relation, g)) is not None]
    low = max((own for own, _ in pairs if own), key=lambda end: end.place, default=None)
    high = min((own for _, own in pairs if own), key=lambda end: end.place, default=None)
    if low and high and low.place >= high.place:
        return None
    if low and high:
        centre, radius = (low.place + high.place) / 2, (high.place - low.place) / 2
        t = (x - centre) * (1 / radius)
        ends = {sign: rules.add([end.fact], [1 / radius]) for sign, end in ((-1, low), (1, high))}
        both = low.product if low.product is high.product else None
        weight = rules.add([both], [radius**-2]) if both else rules.multiply(list(ends.values()))
        return Interval(t, centre + radius * T, ends, restated(weight, 1 - t**2))
    if (end := low or high) is None:
        return Interval(x, T, {}, None)
    t = x - end.place if low else end.place - x
    fact = restated(end.fact, t)
    return Interval(t, end.place + (T if low else -T), {0: fact}, fact)


def _critical_points(f: fmpq_poly, interval: Interval, deadline: Deadline) -> list[fmpq]:
    """With the ends. The rational ones are exact."""
    require_degree(f)
    points = list(map(fmpq, interval.ends))
    for factor, _ in f.derivative().factor()[1]:
        if factor.degree() == 1:
            points.append(-factor[0] / factor[1])
        else:
            points += [midpoint(z.real) for z in interval.roots(factor, BITS, deadline) if z.imag == 0]
    return [point for point in points if not interval.excludes(point)]


def _far_point(f: fmpq_poly, interval: Interval, level: fmpq) -> fmpq | None:
    """Where f is below the level, if it has no lower bound."""
    for direction in (1, -1)[: 2 - len(interval.ends)]:
        if f.leading_coefficient() * direction ** f.degree() < 0:
            point = fmpq(direction)
            while f(point) >= level:
                point *= 2
            return point
    return None


def _simple_below(point: fmpq, f: fmpq_poly, interval: Interval) -> list[fmpq]:
    """Simple fractions near the point at which f is negative. Some keep off the ends, which may be open."""
    limits = [10**digits for digits in POINT_DIGITS]
    near = [simple_fraction(point + fmpq(step, limit), limit) for limit in limits for step in (0, 1, -1)]
    return [x for x, value in zip(near, values(f, near)) if value < 0 and not interval.excludes(x)]


def by_roots(question: Question, deadline: Deadline) -> Iterator[Certified]:
    (name,), goal = question.names, question.goal
    written, *given = map(univariate, expand(question.written, [name]))
    if written.degree() < 1 or not (interval := _interval(variable(name), list(zip(question.given, given)))):
        return
    x = interval.x
    f, hypotheses = written(x), [(relation, g(x)) for relation, g in zip(question.given, given)]

    def admits(point: fmpq) -> bool:
        return all(g(point) == 0 if relation.is_equality else g(point) >= 0 for relation, g in hypotheses)

    if (far := _far_point(f, interval, goal or fmpq(0))) is not None:
        question.witnesses.extend([{name: x(far)}] * admits(far))
        if all(_ends(variable(name), *pair) for pair in zip(question.given, given)):
            raise Unbounded
        return
    if goal is not None:
        with suppress(InvalidProof):
            yield Certified(goal, nonnegative(f - goal, interval, [], deadline))
    points = _critical_points(f, interval, deadline)
    heights = values(f, points)
    least = min(heights)
    error = (abs(least) + content(f.coeffs())) / 2**BITS
    lowest = [point for point, height in zip(points, heights) if height - least <= error]
    if goal is not None and least <= goal + error:
        lowest = [*_simple_below(lowest[0], f, interval), *lowest]
    lowest = list(filter(admits, lowest))
    question.witnesses.extend({name: x(point)} for point in lowest)
    if goal is None:
        scale = min(abs(least), abs(least - f[0]) + sum(map(abs, f.coeffs()[1:])))
        bounds = [recognised(least, error), decimal_below(least - error, scale * LAST_DIGIT + error)]
    else:
        # A strict claim's goal is only a guess at a small positive number.
        bounds = [goal if least + error >= goal else least / 2 if least > error else None]
    for bound in (bound for bound in bounds if bound is not None):
        with suppress(InvalidProof):
            yield Certified(bound, nonnegative(f - bound, interval, points, deadline), is_final=bool(lowest))
            return
