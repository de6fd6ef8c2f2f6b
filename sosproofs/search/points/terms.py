"""Local minima of an objective with quotients, roots, abs, min and max, in floating point."""

from bisect import insort
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from sosproofs.exact.numbers import approximate
from sosproofs.kernel.definitions import Definition
from sosproofs.kernel.expression import Expr, nodes, variable
from sosproofs.kernel.formulas import Assumption, Disjunction, conjuncts
from sosproofs.kernel.rules import Hypothesis
from sosproofs.kernel.sentence import Sentence
from sosproofs.sdp import Deadline
from sosproofs.sdp.program import Array
from sosproofs.search.points.local import FEASIBILITY, descended
from sosproofs.syntax.notation import ordered_names

MAX_CASES = 16
# The step of central differences, relative to a coordinate's size.
STEP = 1e-6
# What a descent sees where a term has no value, so that it steps back.
UNDEFINED = 1e30


class Place(NamedTuple):
    value: float
    point: Array


def _cases(assumptions: Sequence[Assumption]) -> Iterator[list[Hypothesis]]:
    """The hypotheses for each choice of one case from every disjunction."""
    for place, assumed in enumerate(assumptions):
        if isinstance(assumed, Disjunction):
            for case in assumed.cases:
                yield from _cases([*assumptions[:place], *case, *assumptions[place + 1 :]])
            return
    yield [assumed for assumed in assumptions if isinstance(assumed, Hypothesis)]


def _term(term: Definition, arguments: list[Array]) -> Array:
    """Roots of negative numbers count as 0, since the domain conditions steer a descent away from them."""
    first = arguments[0]
    if term.kind == "quotient":
        return first / arguments[1]
    if term.kind.endswith("root"):
        root: Array = np.sign(first) * np.abs(first) ** (1 / term.index)
        return np.maximum(root, 0) if term.kind == "root" else root
    return (
        np.abs(first) if term.kind == "abs" else reduce(np.fmin if term.kind == "min" else np.fmax, arguments)
    )


class TermMinima:
    """`places` are the feasible points where descents ended, lowest first, in the variables `names`."""

    def __init__(self, objective: Expr, sentence: Sentence) -> None:
        self.objective, self.names = objective, ordered_names(map(variable, sentence.names))
        self.terms = {term.name: term for term in sentence.terms}
        assumed = [a for formula in (*sentence.given, *sentence.conditions) for a in conjuncts(formula)]
        self.cases = list(islice(_cases(assumed), MAX_CASES))
        roots = [graph for term in sentence.terms for graph in (*term.arguments, term.variable)]
        self._order = nodes([*roots, objective, *(h.polynomial for case in self.cases for h in case)])
        self._numbers = {
            node: list(map(approximate, node.numbers)) for node in self._order if node.kind == "sum"
        }
        self.places: list[Place] = []

    def _values(self, graphs: Sequence[Expr], points: Array) -> Array:
        """A row for each graph, and a column for each row of `points`."""
        known: dict[Expr, Array] = {}
        columns, zero = dict(zip(self.names, points.T)), np.zeros(len(points))
        for node in self._order:
            parts = [known[child] for child in node.children]
            if term := self.terms.get(node.name):
                known[node] = _term(term, [known[argument] for argument in term.arguments])
            elif node.kind == "variable":
                known[node] = columns[node.name]
            elif node.kind == "sum":
                known[node] = sum(map(np.multiply, parts, self._numbers[node]), zero)
            else:
                known[node] = reduce(np.multiply, map(np.power, parts, node.numbers), zero + 1)
        return np.array([known[graph] for graph in graphs])

    def _keep(self, value: float, point: Array) -> None:
        if abs(value) < UNDEFINED:
            insort(self.places, Place(value, point), key=lambda place: place.value)

    def _descend(self, case: list[Hypothesis], start: Array, deadline: Deadline) -> None:
        graphs = [self.objective, *(h.polynomial for h in sorted(case, key=lambda h: h.is_equality))]
        count = sum(not h.is_equality for h in case)

        def at(point: Array) -> tuple[Array, Array]:
            steps = STEP * np.maximum(np.abs(point), STEP)
            table = self._values(graphs, np.vstack([point, point + np.diag(steps), point - np.diag(steps)]))
            ahead, behind = np.split(table[:, 1:], 2, axis=1)
            slopes = np.nan_to_num((ahead - behind) / (2 * steps), posinf=0, neginf=0)
            return np.where(np.isfinite(table[:, 0]), table[:, 0], UNDEFINED), slopes

        point = descended(at, count, start, deadline) if len(start) else start
        (value, *slacks), slopes = at(point)
        # Near a pole, even a slight breach of a hypothesis changes the value altogether.
        steepness = max(1, np.abs(slopes[0]).max(initial=0) / (1 + abs(value)))
        if max([0, *np.negative(slacks), *slacks[count:]]) * steepness <= FEASIBILITY:
            self._keep(float(value), point)

    def descend_at_random(self, count: int, deadline: Deadline) -> None:
        """Half the starts are positive, as most variables under roots and in denominators are."""
        starts = np.random.default_rng(0).normal(size=(count, len(self.names)))
        starts[::2] = np.exp(starts[::2] / 2)
        for start in starts:
            for case in self.cases:
                self._descend(case, start, deadline)

    def descend_from(self, point: Mapping[str, float], deadline: Deadline) -> None:
        """The point is known to be feasible, so it counts even if the descents fail."""
        start = np.array([point[name] for name in self.names])
        self._keep(float(self._values([self.objective], start[None, :])[0, 0]), start)
        for case in self.cases:
            self._descend(case, start, deadline)
