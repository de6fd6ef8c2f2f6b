"""Statements with any formulas and terms, their domain conditions, and when a fact establishes one."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple, TypeVar, cast

from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.case_rules import is_contradiction
from sosproofs.kernel.definitions import Definition, Terms, needed
from sosproofs.kernel.errors import require
from sosproofs.kernel.expression import Expr, nodes, variable_names
from sosproofs.kernel.formulas import (
    Assumption,
    Connective,
    Disjunction,
    Formula,
    compare,
    conjuncts,
    connect,
    polynomials_of,
    relations,
    signed_parts,
)
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement

T = TypeVar("T")

_OPPOSITE = {">=": "<", "<=": ">", ">": "<=", "<": ">=", "==": "!="}


class Script(NamedTuple):
    """The SMT-LIB text that a sentence was read from, and its declared constants. A Boolean b is `b > 0`."""

    text: str
    reals: tuple[str, ...] = ()
    booleans: tuple[str, ...] = ()


@dataclass(frozen=True)
class Sentence:
    """The claim holds at every real point that meets `given` and `assuming`, whatever undefined terms are.

    `definitions` has those of the formulas' terms, and any that a proof adds.
    """

    claim: Formula
    given: tuple[Formula, ...] = ()
    definitions: tuple[Definition, ...] = ()
    assuming: tuple[Formula, ...] = ()
    script: Script | None = None

    def __post_init__(self) -> None:
        Terms(self.definitions).require_defined(self._written)
        is_computed = not self.assuming or set(self.assuming) <= set(self.conditions)
        require(is_computed, "what is assumed is not a domain condition of the statement")

    @classmethod
    def of(cls, statement: Statement | Sentence) -> Sentence:
        return statement if isinstance(statement, Sentence) else cls(statement.claim, statement.given)

    @cached_property
    def _written(self) -> set[str]:
        return variable_names(sides([self.claim, *self.given]))

    @cached_property
    def terms(self) -> tuple[Definition, ...]:
        """The definitions that the claim and the hypotheses rest on."""
        return needed(self.definitions, self._written)

    @cached_property
    def names(self) -> frozenset[str]:
        """The free variables."""
        used = self._written.union(*(term.uses for term in self.terms))
        return frozenset(used - {term.name for term in self.terms})

    @cached_property
    def plain(self) -> Statement | None:
        """The same statement, if format 1 can hold it."""
        claim, given = self.claim, tuple(part for part in self.given if isinstance(part, Relation))
        if self.terms or self.script or given != self.given or not isinstance(claim, Relation):
            return None
        return Statement(claim, given) if claim.operator in (">=", "<=") else None

    @cached_property
    def conditions(self) -> tuple[Formula, ...]:
        """Where the hypotheses hold, all these hold exactly if they and the claim have truth values."""
        if self.script or not self.terms:
            return ()
        return _conditions([*members(self.given), self.claim], self.terms)

    @cached_property
    def premises(self) -> tuple[Assumption, ...]:
        """What a proof may assume, besides that the claim is false."""
        formulas = [*self.given, *self.assuming, *(definition.formula for definition in self.definitions)]
        return _distinct(assumed for formula in formulas for assumed in conjuncts(formula))


def sides(formulas: Iterable[Formula]) -> list[Expr]:
    return [side for relation in relations(formulas) for side in (relation.left, relation.right)]


def negated(formula: Formula) -> Formula:
    if isinstance(formula, Relation):
        return compare(formula.left, _OPPOSITE[formula.operator], formula.right)
    return formula.parts[0] if formula.operator == "not" else connect("not", [formula])


def _distinct(items: Iterable[T]) -> tuple[T, ...]:
    listed = list(items)
    spend(4 * TURN * len(listed))
    return tuple(dict.fromkeys(listed))


def members(formulas: Iterable[Formula]) -> tuple[Formula, ...]:
    """The formulas, with each `and` replaced by its parts."""
    return _distinct(
        member
        for formula in formulas
        for member in (
            members(formula.parts)
            if isinstance(formula, Connective) and formula.operator == "and"
            else [formula]
        )
    )


def _conditions(formulas: list[Formula], terms: tuple[Definition, ...]) -> tuple[Formula, ...]:
    """Kleene's logic: a connective has a truth value if all its parts have one, or one part decides it."""
    guards: dict[str, tuple[Formula, ...]] = {}

    def of_expressions(roots: Iterable[Expr]) -> tuple[Formula, ...]:
        return _distinct(guard for node in nodes(roots) for guard in guards.get(node.name, ()))

    @cache
    def of_formula(formula: Formula) -> tuple[Formula, ...]:
        if isinstance(formula, Relation):
            return of_expressions([formula.left, formula.right])
        needs_all, parts = signed_parts(formula)
        groups = [of_formula(part) for part, _ in parts]
        union = _distinct(condition for group in groups for condition in group)
        common = set(union).intersection(*groups)
        rest = [condition for condition in union if condition not in common]
        options = [connect("and", rest)]
        for (part, value), group in zip(parts, groups):
            if len(group) < len(union):
                decisive = negated(part) if value == needs_all else part
                options.append(connect("and", [*(c for c in group if c not in common), decisive]))
        either = [connect("or", _distinct(options))] if rest else []
        return _distinct([*(c for c in union if c in common), *either])

    for term in terms:
        guards[term.name] = _distinct([*of_expressions(term.arguments), *term.guards])
    return _distinct(condition for formula in formulas for condition in of_formula(formula))


def congruence(first: Definition, second: Definition) -> Disjunction:
    """Terms of one kind are equal, unless some of their arguments differ. This holds of n/0 too."""
    shapes = {(term.kind, term.index, len(term.arguments)) for term in (first, second)}
    require(len(shapes) == 1, "the terms are of different kinds")
    differences = [compare(a, "!=", b) for a, b in zip(first.arguments, second.arguments)]
    (result,) = conjuncts(connect("or", [*differences, Relation(first.variable, "==", second.variable)]))
    return cast(Disjunction, result)


def require_contradiction(sentence: Sentence, fact: Fact) -> None:
    """Raise unless the fact shows that the claim cannot fail where the hypotheses hold."""
    require(isinstance(fact, Fact), "a proof must come from the kernel's rules")
    require(is_contradiction(fact), "the last step does not conclude a negative number")
    by_variable = {definition.variable: definition for definition in sentence.definitions}
    for assumed in fact.hypotheses.keys() - {*sentence.premises, *conjuncts(sentence.claim, False)}:
        # A congruence ends in the difference of its two names.
        last = polynomials_of(assumed.cases[-1]) if isinstance(assumed, Disjunction) and assumed.cases else []
        pair = [by_variable[v] for difference in last for v in difference.children if v in by_variable]
        is_given = len(pair) == 2 and assumed is congruence(*pair)
        require(is_given, "the derivation rests on a hypothesis that is not given")
