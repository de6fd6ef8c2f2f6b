"""A proof for all sizes, replayed by the ordinary kernel at given sizes.

It works from the terms as written and never from the normal form, so it checks that form independently.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

from sosproofs.checker.derivations import RULES
from sosproofs.kernel import case_rules, rules
from sosproofs.kernel.expression import ZERO, Expr, constant, evaluate, nodes, variable
from sosproofs.kernel.indexed import rules as indexed
from sosproofs.kernel.indexed.instances import Instance, Values
from sosproofs.kernel.indexed.statement import IndexedStatement
from sosproofs.kernel.indexed.terms import BINDERS, Array, Index, array_of, moved
from sosproofs.kernel.psd import Triangle
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Statement, match
from sosproofs.results.sentences import theorem
from sosproofs.results.steps.rewriting import rewritten
from sosproofs.results.theorem import Theorem


class _Spellings:
    """One graph for each hypothesis, however it is written, since the ordinary rules compare graphs."""

    def __init__(self, given: Sequence[Expr]) -> None:
        self.known = {polynomial: polynomial for polynomial in given}

    def __call__(self, polynomial: Expr) -> Expr:
        if polynomial not in self.known:
            offered = [ZERO, *dict.fromkeys(self.known.values())]
            self.known[polynomial] = match([polynomial], offered).get(polynomial, polynomial)
        return self.known[polynomial]


def _ring(fact: Fact, polynomial: Expr) -> Fact:
    return fact if fact.polynomial is polynomial else rules.ring(fact, polynomial)


@dataclass
class _Renamed(dict[str, int]):
    """The sizes as a lemma calls them."""

    outer: Mapping[str, int]
    names: Mapping[str, str]

    def __missing__(self, name: str) -> int:
        return self.outer[self.names.get(name, name)]


class _Replay:
    """A fact holds at any value of an index or size that it does not mention, so those are taken to be 1."""

    def __init__(self, instance: Instance, spelling: _Spellings) -> None:
        self.instance, self.spelling = instance, spelling
        self.indices: dict[Fact, list[Index]] = {}
        self.done: dict[tuple[Fact, tuple[int, ...]], Fact] = {}

    def mentioned(self, fact: Fact) -> list[Index]:
        if fact not in self.indices:
            self.indices[fact] = sorted(indexed.fixed(fact).union(self.instance.free(fact.polynomial)))
        return self.indices[fact]

    def fact(self, fact: Fact, values: Values) -> Fact:
        own = {index: values.get(index, 1) for index in self.mentioned(fact)}
        key = fact, tuple(own.values())
        if key not in self.done:
            self.done[key] = getattr(self, fact.rule.replace("-", "_"))(own, **fact.arguments)
        return self.done[key]

    def write(self, term: Expr, values: Values) -> Expr:
        return self.instance.write(term, {index: values.get(index, 1) for index in self.instance.free(term)})

    def assumed(self, values: Values, term: Expr, indices: Sequence[Index], at: Sequence[Index]) -> Expr:
        places = {index: values.get(place, 1) for index, place in zip(indices, at)}
        return self.spelling(self.write(term, {**values, **places}))

    def square(self, values: Values, base: Expr) -> Fact:
        return rules.square(self.write(base, values))

    def gram(self, values: Values, basis: Sequence[Expr], matrix: Triangle, factor: Triangle | None) -> Fact:
        return rules.gram([self.write(element, values) for element in basis], matrix, factor)

    def sum(self, values: Values, premises: Sequence[Fact], weights: Sequence[int] | None) -> Fact:
        return rules.add([self.fact(premise, values) for premise in premises], weights)

    def product(self, values: Values, premises: Sequence[Fact]) -> Fact:
        return rules.multiply([self.fact(premise, values) for premise in premises])

    def hypothesis_at(
        self, values: Values, polynomial: Expr, indices: Sequence[Index], at: Sequence[Index]
    ) -> Fact:
        written = self.assumed(values, polynomial, indices, at)
        return rules.add([]) if written is ZERO else rules.hypothesis(written)

    def equality_at(
        self,
        values: Values,
        polynomial: Expr,
        multiplier: Expr,
        indices: Sequence[Index],
        at: Sequence[Index],
    ) -> Fact:
        written = self.assumed(values, polynomial, indices, at)
        return rules.add([]) if written is ZERO else rules.equality(written, self.write(multiplier, values))

    def identity(self, values: Values, premise: Fact, polynomial: Expr) -> Fact:
        return self.restated(premise, polynomial, values)

    def restated(self, fact: Fact, term: Expr, values: Values) -> Fact:
        """The sums are first held as variables, so that their powers are expanded only if they must be."""
        sums = [node for node in nodes([fact.polynomial, term]) if node.kind in BINDERS]
        closed = [self.write(node, values) for node in sums if not self.instance.free(node)]
        opaque = [total for total in closed if len(total.children) > 1 and total.kind == "sum"]
        return rewritten(self.fact(fact, values), self.write(term, values), opaque)

    def sum_over(self, values: Values, premise: Fact, indices: Sequence[Index]) -> Fact:
        return rules.add([self.fact(premise, each) for each in self.instance.assignments(indices, values)])

    def substitute_arrays(
        self,
        values: Values,
        premise: Fact,
        arrays: Sequence[Expr],
        images: Sequence[Expr],
        indices: Mapping[Index, Index],
        sizes: Mapping[str, str],
    ) -> Fact:
        table = {array_of(pattern): (pattern, image) for pattern, image in zip(arrays, images)}

        def entries(array: Array, place: Sequence[int]) -> Expr:
            if array not in table:
                return self.instance.entries((array[0], tuple(sizes.get(s, s) for s in array[1])), place)
            pattern, image = table[array]
            parameters = [moved(index, indices, sizes) for index in pattern.numbers]
            return self.write(image, {**values, **dict(zip(parameters, place))})

        inner = _Replay(Instance(_Renamed(self.instance.sizes, sizes), entries), self.spelling)
        return inner.fact(
            premise, {i: values.get(moved(i, indices, sizes), 1) for i in self.mentioned(premise)}
        )

    def discharge(self, values: Values, premise: Fact, lemma: Fact, indices: Sequence[Index]) -> Fact:
        main, lemmas = self.fact(premise, values), {}
        for each in self.instance.assignments(indices, values):
            if (
                Hypothesis(written := self.spelling(self.write(lemma.polynomial, each)), False)
                in main.hypotheses
            ):
                lemmas[written] = _ring(self.fact(lemma, each), written)
        return rules.cut(main, list(lemmas.values())) if lemmas else main

    def divide_floor(
        self, values: Values, polynomial: Expr, multiple: Fact, excess: Fact, floor: int
    ) -> Fact:
        goal, above, rest = (
            self.write(polynomial, values),
            self.fact(multiple, values),
            self.fact(excess, values),
        )
        if not rest.degree and (denominator := evaluate(rest.polynomial, {}) + floor) > 0:
            return _ring(rules.add([above], [1 / denominator]), goal)
        return rules.divide_positive(goal, above, rest, floor)

    def divide_strict(
        self,
        values: Values,
        polynomial: Expr,
        multiple: Fact,
        positive: Expr,
        indices: Sequence[Index],
        at: Sequence[Index],
    ) -> Fact:
        denominator = rules.hypothesis(self.assumed(values, positive, indices, at))
        return case_rules.divide(self.write(polynomial, values), self.fact(multiple, values), denominator)

    def divide_zeros(self, values: Values, multiple: Fact, denominator: Fact, on_zeros: Fact) -> Fact:
        spelled = _ring(
            self.fact(denominator, values), self.spelling(self.write(denominator.polynomial, values))
        )
        return rules.divide_cases(self.fact(multiple, values), spelled, self.fact(on_zeros, values))

    def split(self, values: Values, sign: Expr, above: Fact, below: Fact) -> Fact:
        goal, written = self.write(above.polynomial, values), self.spelling(self.write(sign, values))
        first, second = (_ring(self.fact(branch, values), goal) for branch in (above, below))
        if Hypothesis(opposite := self.spelling(self.write(-sign, values)), False) in second.hypotheses:
            second = rules.cut(second, [_ring(rules.hypothesis(-written), opposite)])
        return case_rules.sign_cases(goal, written, [first, first, second])


def replayed(
    statement: IndexedStatement, facts: Sequence[Fact], sizes: Mapping[str, int], values: Values
) -> Theorem:
    instance = Instance(defaultdict(lambda: 1, sizes))
    claim, given = instance.relation(statement.claim, values), instance.hypotheses(statement, values)
    for relation in given:
        if not relation.polynomial.degree and not relation.holds_at({}):
            raise ValueError("a hypothesis fails at these sizes and indices, whatever the arrays are")
    replay = _Replay(instance, _Spellings([relation.polynomial for relation in given]))
    fact, *converse = (replay.restated(each, goal, values) for each, goal in zip(facts, statement.goals))
    if not converse:
        return theorem(Statement(claim, given), fact)
    contradiction = case_rules.divide(constant(-1), converse[0], _ring(fact, claim.polynomial))
    return theorem(Sentence(claim, given), contradiction)


def lifted(steps: Sequence[Fact]) -> Fact:
    """The other way: the last of these ordinary steps, derived by the rules for all sizes."""
    done: dict[Fact, Fact] = {}
    for step in steps:
        premises, given = [done[premise] for premise in step.premises], step.arguments
        if step.rule in ("square", "gram"):
            fact = step
        elif step.rule in ("sum", "product"):
            fact = RULES[step.rule][0](**{**given, "premises": premises})
        elif step.rule in ("hypothesis", "equality"):
            fact = getattr(indexed, step.rule)(**given)
        elif step.rule == "ring":
            fact = indexed.identity(premises[0], step.polynomial)
        elif step.rule == "substitute":
            fact = indexed.substitute(
                premises[0], [*map(variable, given["images"])], [*given["images"].values()]
            )
        elif step.rule == "cut":
            fact = reduce(indexed.discharge, premises)
        elif step.rule == "divide-positive":
            fact = indexed.divide_floor(step.polynomial, premises[0], premises[1], given["floor"])
        elif step.rule == "divide-cases":
            fact = indexed.divide_zeros(*premises)
        else:
            raise ValueError(f"a proof by the rule {step.rule} cannot be a step in one for all sizes")
        done[step] = fact
    return done[steps[-1]]
