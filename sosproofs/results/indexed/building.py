"""The first steps of a proof for all sizes by hand. `IndexedTheorem` has the ways to go on from them."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

from sosproofs.checker.indexed.grammar import Printer
from sosproofs.kernel.expression import ONE, Expr, variable
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation
from sosproofs.results import building
from sosproofs.results.indexed.theorem import IndexedTheorem, _written, concluded, for_all_sizes
from sosproofs.results.steps.hypotheses import QUOTED_LENGTH
from sosproofs.syntax.indexed.reading import Reading, statement_in
from sosproofs.syntax.indexed.scope import Scope
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.reading import several


def evident_fact(term: Expr, given: Callable[[Expr], Fact | None], scope: Scope) -> Fact:
    """`term >= 0` from how it is written, where `given` derives the parts that are hypotheses."""

    def power(base: Expr, exponent: int) -> Fact:
        half, odd = divmod(exponent, 2)
        factors = [*([rules.square(base**half)] if half else []), *([nonnegative(base)] if odd else [])]
        return rules.multiply(factors) if factors[1:] else factors[0]

    def derived(node: Expr) -> Fact:
        if known := given(node):
            return known
        if node.kind == "product":
            factors = [*map(power, node.children, node.numbers)]
            return factors[0] if len(factors) == 1 else rules.multiply(factors)
        if node.kind == "sum" and min(node.numbers, default=0) >= 0:
            return rules.add([*map(nonnegative, node.children)], node.numbers)
        if node.kind == "named":
            return nonnegative(node.children[0])
        if node.kind in terms.BINDERS:
            total = rules.sum_over(nonnegative(node.children[0]), [node.name])
            share = terms.reciprocal(terms.range_of(node.name))
            return total if node.kind == "over" else rules.multiply([nonnegative(share), total])
        if node.kind == "bracket":
            return rules.square(node)
        if node.kind in ("size", "reciprocal"):
            return rules.sum_over(rules.square(ONE if node.kind == "size" else node), [f"i:{node.name}"])
        text = abridged(Printer(scope.abbreviations.values()).term(node), QUOTED_LENGTH)
        raise ValueError(f"{text} is not evidently nonnegative: use prove, or if it is a hypothesis, give it")

    @cache
    def nonnegative(node: Expr) -> Fact:
        return _written(derived(node), node)

    return nonnegative(term)


def _evident(term: Expr, assumed: Sequence[IndexedTheorem], scope: Scope) -> Fact:
    fixed = {index for theorem in assumed for index in theorem.general.fixed}

    def given(node: Expr) -> Fact | None:
        wanted = rules.Universal(node, ">=", tuple(sorted(i for i in terms.free(node) if i not in fixed)))
        return next(filter(None, (theorem._proof_of(wanted) for theorem in assumed)), None)

    return evident_fact(term, given, scope)


class AllSizes:
    """Steps in which `x_i` is an entry, under declarations such as "k in 1..m" and "U := sum(u_i^2)".

    A theorem for all sizes in place of a declaration brings its own ranges and abbreviations.
    """

    def __init__(self, *declarations: Any) -> None:
        known = Scope.joined(each.scope for each in declarations if isinstance(each, IndexedTheorem))
        reading = Reading([each for each in declarations if not isinstance(each, IndexedTheorem)], known)
        if reading.formulas:
            raise ValueError(
                f"{reading.formulas[0][0]!r} is no range, fix or abbreviation: assume a hypothesis"
            )
        reading.finish()
        self.scope = reading.scope

    def _terms(self, values: Iterable[Any]) -> tuple[list[Expr], Scope]:
        reading = Reading(list(values), self.scope)
        terms = [reading.term(text) for text, _ in reading.formulas]
        reading.finish()
        return terms, reading.scope

    def square(self, base: Any) -> IndexedTheorem:
        """`base^2 >= 0`, for all values of its free indices."""
        reading = Reading([base], self.scope)
        return concluded(rules.square(reading.only_term()), scope=reading.scope)

    def evident(self, value: Any, given: Any = None) -> IndexedTheorem:
        """`value >= 0`, where it is written with sums, means, products, even powers, sizes and brackets,
        and with the polynomials of the `given` inequalities."""
        reading, assumed = Reading([value], self.scope), [*map(self.assume, several(given))]
        return concluded(_evident(reading.only_term(), assumed, reading.scope), assumed, reading.scope)

    def gram(self, basis: Iterable[Any], matrix: Any) -> IndexedTheorem:
        """`bᵀQb >= 0` for the terms b, and a symmetric positive semidefinite rational matrix Q."""
        elements, scope = self._terms(basis)
        form = building.gram([variable(f"b{place}") for place in range(len(elements))], matrix)
        images = {variable(f"b{place}"): element for place, element in enumerate(elements)}
        return for_all_sizes(form).instantiated(images, {}, {}, scope)

    def assume(self, hypothesis: Any, times: Any = None) -> IndexedTheorem:
        """The hypothesis as a theorem, given itself for all its indices that are not fixed.

        An equality may be multiplied by `times`, of either sign.
        """
        reading = Reading([hypothesis], self.scope)
        stated = [given for formula in reading.formulas for given in reading.hypotheses(*formula)]
        reading.finish()
        if len(stated) != 1:
            raise ValueError("assume takes one relation: assume each link of a chain separately")
        relation, indices = stated[0].relation, stated[0].indices
        if relation.is_equality:
            facts = [rules.equality(relation.polynomial, sign, indices, indices) for sign in (ONE, -ONE)]
        else:
            facts = [rules.hypothesis(relation.polynomial, indices, indices)]
        claim = Relation(relation.left, relation.operator[0] + "=", relation.right)
        theorem = IndexedTheorem(statement_in(reading.scope, claim, stated), facts, reading.scope)
        return theorem if times is None else theorem.times(times)

    def lemma(self, theorem: Any) -> IndexedTheorem:
        """Any theorem, also an ordinary one, as a step whose methods know these declarations."""
        step = for_all_sizes(theorem)
        return IndexedTheorem(step.general, step.facts, Scope.joined([self.scope, step.scope]))
