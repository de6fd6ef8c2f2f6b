"""Answers that format 1 cannot hold, and the choice between them and those that it can."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any, NoReturn

from flint import fmpq

from sosproofs.checker.derivations import RULES, ExpressionTable, read_expressions, steps_of
from sosproofs.checker.formula_files import Contradiction, Model, replay_cases
from sosproofs.exact.towers import completed
from sosproofs.kernel import case_rules, rules
from sosproofs.kernel.definitions import needed
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import constant, variable, variable_names
from sosproofs.kernel.formulas import Formula, polynomials_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.kernel.towers import Point, Root
from sosproofs.results.base import Answer, Certified, Refutation, Undecided
from sosproofs.results.formula_documents import counterexample_document, encode_cases, proof_document
from sosproofs.results.subjects import chosen_quotients
from sosproofs.results.sympy_formulas import expression_to_sympy, formulas_to_sympy, point_to_sympy
from sosproofs.results.theorem import Theorem, both_directions
from sosproofs.syntax.lazy import sympy
from sosproofs.syntax.notation import ordered_names
from sosproofs.syntax.symbolic import Symbols, to_sympy


class SentenceAnswer(Answer):
    """A result about a `sentence`. All that is built on polynomial statements refuses it."""

    def __init__(self, sentence: Sentence, symbols: Symbols | None = None) -> None:
        self.sentence = sentence
        self.symbols = dict(symbols or {})

    @property
    def statement(self) -> NoReturn:  # type: ignore[override]
        if self.sentence.plain is None:
            reason = "is about quotients, roots, abs, min, max, logic or a claim other than >= and <="
        else:
            reason = "rests on an argument by contradiction, or on an irrational point"
        raise ValueError(
            f"this works on polynomial inequalities and their plain proofs, but the result {reason}"
        )

    def _in_sympy(self, *formulas: Formula) -> list[Any]:
        return formulas_to_sympy(formulas, self.sentence.terms, self.symbols)

    @cached_property
    def claim(self) -> Any:
        """The claim, in SymPy."""
        return self._in_sympy(self.sentence.claim)[0]

    @cached_property
    def polynomial(self) -> Any:
        """The claim's larger side less its smaller, which here need not be a polynomial."""
        if not isinstance(self.sentence.claim, Relation):
            raise ValueError("the claim is not one equation or inequality, so it has no difference of sides")
        return expression_to_sympy(self.sentence.claim.polynomial, self.sentence.terms, self.symbols)

    @property
    def given(self) -> list[Any]:
        """The hypotheses in SymPy, with those of `assuming` last."""
        return self._in_sympy(*self.sentence.given, *self.sentence.assuming)

    @property
    def assuming(self) -> list[Any]:
        return self._in_sympy(*self.sentence.assuming)

    @cached_property
    def names(self) -> tuple[str, ...]:
        script = self.sentence.script
        names = (*script.reals, *script.booleans) if script else self.sentence.names
        return tuple(ordered_names(map(variable, names)))


class SentenceTheorem(SentenceAnswer, Theorem):
    """The claim holds wherever `given` does: `fact` derives a contradiction from its negation."""

    _in_file = ("sentence", "claim", "polynomial", "fact", "as_stated")
    # Whether the domain conditions that are not assumed have been proved. A file holds no such proofs.
    is_domain_known = False

    def __init__(self, sentence: Sentence, fact: Fact, symbols: Symbols | None = None) -> None:
        self._hold(Contradiction(sentence, fact), symbols)

    def _hold(self, evidence: Contradiction, symbols: Symbols | None = None) -> None:  # type: ignore[override]
        super().__init__(evidence.sentence, symbols)
        self.fact = evidence.fact

    @property
    def uses_denominator(self) -> bool:
        """Always true: like a division, a contradiction says nothing of pseudo-expectations."""
        return True

    @property
    def vacuous(self) -> bool:
        return Contradiction(self.sentence, self.fact).vacuous

    def _certificate(self) -> NoReturn:
        raise ValueError(
            "this proof argues by cases or by contradiction, so no single identity holds its terms. "
            "Print it, or use to_latex, for the identity of each case"
        )

    def inequalities(self) -> list[Theorem]:
        claim = self.sentence.claim
        if isinstance(claim, Relation) and claim.is_equality:
            weaker = replace(self.sentence, claim=Relation(claim.left, ">=", claim.right))
            if weaker.plain:
                return both_directions(weaker.plain, self.symbols)
        return [self]

    def to_document(self) -> dict[str, Any]:
        return proof_document(self.sentence, self.fact)

    def _without_file(self) -> dict[str, Any]:
        return vars(self) | {"fact": encode_cases(self.fact, ExpressionTable())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "file" not in state:
            fact = replay_cases(state["fact"], read_expressions(state["fact"]["expressions"]))
            state = state | {"fact": Contradiction(state["sentence"], fact).fact}
        Certified.__setstate__(self, state)


class SentenceRefutation(SentenceAnswer, Refutation):
    """At `point` the hypotheses are true and the claim is false. `tower` is the point as it was checked."""

    _in_file = ("sentence", "claim", "polynomial", "tower")

    def __init__(self, sentence: Sentence, point: Point, symbols: Symbols | None = None) -> None:
        self._hold(Model(replace(sentence, definitions=sentence.terms, assuming=()), point), symbols)

    def _hold(self, evidence: Model, symbols: Symbols | None = None) -> None:  # type: ignore[override]
        super().__init__(evidence.sentence, symbols)
        self.tower = dict(evidence.tower)

    @property
    def point(self) -> dict[Any, Any]:
        """SymPy's rationals or real algebraic numbers, and truth values for a script's Booleans."""
        booleans = self.sentence.script.booleans if self.sentence.script else ()
        unused = {name: fmpq(0) for name in self.names if name not in self.tower}
        values = point_to_sympy(self.tower | unused, self.names)
        return {
            symbol: sympy.S(bool(value > 0)) if name in booleans else value
            for name, symbol, value in zip(self.names, self.variables, values)
        }

    @property
    def division_by_zero(self) -> dict[Any, Any]:
        """The value that a script's model gives n/0, for each number n that is divided by zero there."""
        chosen = chosen_quotients(self.sentence, self.tower)
        names = list({*variable_names(chosen), *chosen.values()})
        values = dict(zip(names, point_to_sympy(self.tower, names)))
        return {to_sympy(numerator, values): values[name] for numerator, name in chosen.items()}

    @property
    def value(self) -> Any:
        """The value of `polynomial` at the point."""
        return self.polynomial.subs(self.point, simultaneous=True)

    def to_document(self) -> dict[str, Any]:
        return counterexample_document(self.sentence, self.tower)


class SentenceUndecided(SentenceAnswer, Undecided):
    def __init__(self, sentence: Sentence, reason: str, symbols: Symbols | None = None) -> None:
        super().__init__(sentence, symbols)
        self.reason = reason


def sentence_of(theorem: Theorem) -> Sentence:
    return theorem.sentence if isinstance(theorem, SentenceTheorem) else Sentence.of(theorem.statement)


def contradiction(claim: Formula, fact: Fact) -> Fact:
    """A contradiction, from one already or from a fact that derives the claim's polynomial."""
    if case_rules.is_contradiction(fact) or not isinstance(claim, Relation):
        return fact
    stated = fact if fact.polynomial is claim.polynomial else rules.ring(fact, claim.polynomial)
    return case_rules.divide(constant(-1), rules.hypothesis(-claim.polynomial), stated)


def theorem(statement: Statement | Sentence, fact: Fact, symbols: Symbols | None = None) -> Theorem:
    """The theorem that a contradiction proves, or a fact that derives the claim's polynomial."""
    sentence = Sentence.of(statement)
    if sentence.plain and all(step.rule in RULES for step in steps_of(fact)):
        with suppress(InvalidProof):
            return Theorem(sentence.plain, fact, symbols)
    fact = contradiction(sentence.claim, fact)
    used = {*variable_names(polynomials_of(fact.hypotheses)), *(term.name for term in sentence.terms)}
    return SentenceTheorem(replace(sentence, definitions=needed(sentence.definitions, used)), fact, symbols)


def refutation(statement: Statement | Sentence, point: Point, symbols: Symbols | None = None) -> Refutation:
    """The refutation at these values of the free variables. Raise `InvalidProof` if there is none."""
    sentence = Sentence.of(statement)
    tower = completed(sentence, point)
    rationals = {name: value for name, value in tower.items() if not isinstance(value, Root)}
    if sentence.plain and len(rationals) == len(tower):
        return Refutation(sentence.plain, rationals, symbols)
    return SentenceRefutation(sentence, tower, symbols)


def undecided(statement: Statement | Sentence, reason: str, symbols: Symbols | None = None) -> Undecided:
    sentence = Sentence.of(statement)
    if sentence.plain:
        return Undecided(sentence.plain, reason, symbols)
    return SentenceUndecided(sentence, reason, symbols)
