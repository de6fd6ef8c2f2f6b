"""Polynomials that no permutation of the variables changes, however many terms they would expand to."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, repeat

from flint import fmpq

from sosproofs.exact.numbers import approximate, exact
from sosproofs.exact.polynomials import Point, numerics
from sosproofs.exact.recognition import lower_candidates
from sosproofs.kernel import rules
from sosproofs.kernel.expression import Expr, variable, variable_names
from sosproofs.kernel.sparse import Monomial, Sparse, expand_sparse, weighted_sum
from sosproofs.relaxation.averaged import AveragedRelaxation, Condition, degree_of
from sosproofs.relaxation.model import Certificate, Unbounded
from sosproofs.relaxation.power_sums import NotSymmetric, PowerSums
from sosproofs.relaxation.sparse.problem import substituted
from sosproofs.sdp import Deadline
from sosproofs.search.points.sparse_minima import SparseMinima
from sosproofs.search.structured.question import TIGHT, Certified, Question

MAX_DEGREE = 12
STARTS = 3
# Exact points are tried in order of simplicity, and only this many of them.
MAX_POINTS = 4

# Whether some hypotheses on single variables are equalities, and the terms that they share.
Family = tuple[bool, frozenset[tuple[Monomial, fmpq]]]


def _conditions(question: Question, sums: PowerSums) -> tuple[list[Condition], bool]:
    """The hypotheses that are symmetric or hold of every variable, and whether there are no others."""
    conditions, used = [], 0
    families: dict[Family, dict[str, tuple[fmpq, Expr]]] = defaultdict(dict)
    relations = dict.fromkeys(relation.weakened for relation in question.given)
    for written, is_equality in relations:
        if len(names := list(variable_names([written]))) != 1:
            with suppress(NotSymmetric):
                polynomial, used = sums.read(written), used + 1
                conditions += [Condition(polynomial, is_equality, [(fmpq(1), written)])] * bool(polynomial)
        elif own := expand_sparse([written], names)[0]:
            weight = 1 / (own[max(own)] if is_equality else abs(own[max(own)]))
            families[is_equality, frozenset(weighted_sum([(weight, own)]).items())][names[0]] = (
                weight,
                written,
            )
    for (is_equality, terms), family in families.items():
        if len(family) == (count := len(question.names)):
            copies, used = [family[name] for name in question.names], used + count
            conditions.append(Condition(dict(terms), is_equality, copies))
            summed: Sparse = {(-len(m),) if m else (): value * (1 if m else count) for m, value in terms}
            conditions += [Condition(summed, False, copies, is_summed=True)] * (not is_equality)
    return conditions, used == len(relations)


def _even_sums(variables: Sequence[Expr], degree: int) -> list[Condition]:
    """The even power sums below this degree. They are nonnegative, but no square in the means."""
    return [
        Condition({(-2 * k,): fmpq(1)}, False, [(fmpq(1), x**k) for x in variables], True, rules.square)
        for k in range(1, degree // 2)
    ]


def _on_groups(polynomial: Sparse, sizes: Sequence[int], own: int = 0) -> Sparse:
    """Where the variables take one value for each group. Any one variable is in the group `own`."""

    def image(index: int) -> Sparse:
        return {(j,) * -index: fmpq(size) for j, size in enumerate(sizes)} if index else {(own,): fmpq(1)}

    return substituted(polynomial, image)


def _groupings(count: int) -> Iterator[tuple[int, ...]]:
    """A symmetric polynomial of low degree is least where its variables take few values (Timofte)."""
    yield (count,)
    sizes = {count // 2**k for k in range(1, count.bit_length())} | {count // 3, count * 2 // 5, 2}
    yield from ((size, count - size) for size in sorted(sizes))
    yield 1, 1, count - 2


def _witness(
    question: Question, f: Sparse, conditions: Sequence[Condition], bound: fmpq | None, deadline: Deadline
) -> None:
    """Look for low points with few values. Raises `Unbounded` if a descent runs away."""
    lowest = float("inf")
    for sizes in _groupings(len(question.names)):
        given: tuple[list[Sparse], list[Sparse]] = [], []
        for own in (own for own in conditions if not own.is_summed):
            groups = range(len(sizes) if own.is_local else 1)
            given[own.is_equality].extend(_on_groups(own.polynomial, sizes, group) for group in groups)
        minima = SparseMinima(_on_groups(f, sizes), *given, len(sizes))
        minima.explore(STARTS, deadline)
        points: list[Point] = []
        if question.goal is not None:
            is_open = any(relation.is_strict for relation in question.given)
            points += islice(
                filter(minima.is_feasible, minima.points_below(fmpq(0), is_open, deadline)), MAX_POINTS
            )
        elif (best := minima.best) is not None and best.value + best.error < lowest:
            lowest, points = best.value, minima.rational_minimisers()[0] or [tuple(map(exact, best.point))]
        for point in points:
            question.witnesses.append(dict(zip(question.names, chain(*map(repeat, point, sizes)))))
        if minima.escapes:
            raise Unbounded
        if (best := minima.best) is not None:
            level = question.goal if question.goal is not None else bound
            excess = float("inf") if level is None else best.value - approximate(level)
            if excess < (-best.error if question.goal is not None else TIGHT * best.size + best.error):
                return


def _certificate(relaxation: AveragedRelaxation, question: Question) -> Certificate | None:
    model, goal = relaxation.model, question.goal
    with suppress(Unbounded), numerics():
        if goal is not None and (certificate := model.solve(goal)) is not None:
            return certificate
        if (optimum := model.optimum()) is not None:
            question.estimates.append(approximate(optimum.value))
            candidates = lower_candidates(optimum.value, optimum.error) if goal is None else ()
            return next(filter(None, map(model.solve, candidates)), None)
    return None


def by_power_sums(question: Question, deadline: Deadline) -> Iterator[Certified]:
    sums = PowerSums(list(map(variable, question.names)))
    try:
        f = sums.read(question.objective)
    except NotSymmetric:
        return
    conditions, is_whole = _conditions(question, sums)
    lowest = max(degree_of(f), 1)
    highest = min(MAX_DEGREE, lowest + 2 * bool(conditions) if question.degree is None else question.degree)
    bound = None
    degrees = range(lowest, highest + 1 if conditions else min(lowest, highest) + 1)
    attempts = [(degree, conditions) for degree in degrees]
    attempts += [(d, [*conditions, *even]) for d in degrees[:1] if (even := _even_sums(sums.variables, d))]
    for degree, given in attempts:
        relaxation = AveragedRelaxation(sums.variables, f, given, degree, deadline)
        if (certificate := _certificate(relaxation, question)) is not None:
            bound = certificate.values["bound"]
            fact = sums.restated(relaxation.fact(certificate), question.objective - bound)
            yield Certified(bound, fact, opaque=[question.objective])
            break
    if is_whole:
        _witness(question, f, conditions, bound, deadline)
