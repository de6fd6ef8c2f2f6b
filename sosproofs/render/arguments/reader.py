"""A refutation of format 2, read as an argument: lemmas, cases, and the identity that ends each of them.

The kernel writes a lemma as a split on a sign whose other branch is short. Here an evident lemma is
dropped, a linear one is put into the identities that use it, and so is the proof that a term is defined.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from flint import fmpq

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.case_rules import is_contradiction
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import ONE, Expr, fold, nodes, unscaled
from sosproofs.kernel.formulas import (
    Assumption,
    Connective,
    Disjunction,
    Nonzero,
    conjuncts,
    polynomials_of,
    positive,
    substituted,
    within,
)
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.sentence import Sentence
from sosproofs.kernel.statement import Relation
from sosproofs.render.arguments.parts import (
    Cases,
    Identity,
    Instance,
    Lemma,
    Part,
    Remainder,
    Scope,
    Sum,
    assumed_in,
    ratio,
)
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Gram, Nonnegative, Term, Vanishing

# Past this many steps read, or cases within cases, a derivation is shown as numbered steps.
MAX_WORK = 60_000
MAX_DEPTH = 50
# A linear lemma with more terms than this is stated.
MAX_INLINED_TERMS = 6
# A lemma is routine if it needs neither the denial of the claim, nor a Gram matrix, nor more steps than this.
ROUTINE_STEPS = 150


def _is_whole(fact: Fact) -> bool:
    """Whether the step divides or splits, and so cannot be multiplied out."""
    return fact.uses_denominator and fact.rule not in ("sum", "product", "ring")


def _is_routine(fact: Fact) -> bool:
    steps = steps_of(fact)
    return len(steps) <= ROUTINE_STEPS and all(step.rule != "gram" for step in steps)


def _is_linear(term: Term) -> bool:
    return all(
        len(term.factors) == 1 and not isinstance(f, Gram) and not getattr(f, "multiplier", ONE).degree
        for f in term.factors
    )


class Reader:
    """Reads the steps of one sentence's proof. `equations` are those that define its quotients and roots."""

    def __init__(self, sentence: Sentence) -> None:
        self._work = 0
        # How many lemmas were dropped that may hold only in the case at hand.
        self._dropped = 0
        self._conditions = {assumed for formula in sentence.conditions for assumed in conjuncts(formula)}
        self._defined: set[Assumption] = set()
        self._bounds: dict[Assumption, Sequence[Assumption]] = {}
        self.equations: set[Expr] = set()
        claim = sentence.claim
        self._equated = claim.polynomial if isinstance(claim, Relation) and claim.is_equality else None
        given = (a for formula in sentence.given for a in conjuncts(formula) if isinstance(a, Hypothesis))
        self._nonnegative = {assumed.polynomial for assumed in given}
        for term in sentence.definitions:
            last = conjuncts(term.formula)[-1]
            members = (a for a in within([last]) if isinstance(a, Hypothesis) and a.is_equality)
            self.equations |= {a.polynomial for a in members if term.variable in nodes([a.polynomial])}
            if term.kind in ("abs", "min", "max") and isinstance(term.formula, Connective):
                self._bounds[last] = [conjuncts(bound)[0] for bound in term.formula.parts[:-1]]
            elif term not in sentence.terms or set(term.guards) <= set(sentence.conditions):
                self._defined.add(last)
                if term.kind == "root" or all(map(self._is_evident, term.arguments)):
                    self._nonnegative.add(term.variable)

    def shown(self, terms: Iterable[Term]) -> list[Term]:
        """Without the multiples of definitions, which are zero once a name is read as its term."""
        return [
            term
            for term in terms
            if not any(isinstance(f, Vanishing) and f.polynomial in self.equations for f in term.factors)
        ]

    def is_claimed_zero(self, polynomial: Expr) -> bool:
        return self._equated is not None and ratio(polynomial, self._equated) is not None

    def is_choice(self, polynomial: Expr) -> bool:
        """Whether the polynomial is zero where an abs, min or max is one of its arguments."""
        return any(polynomial in polynomials_of(bounds) for bounds in self._bounds.values())

    def _spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooLarge("the derivation is too long to read as an argument")

    def parts(self, fact: Fact, scope: Scope, depth: int = 0) -> list[Part]:
        """Lemmas, then what ends the argument, then what remains to be shown."""
        self._spend(MAX_WORK * (depth > MAX_DEPTH))
        before: list[Part] = []
        after: list[Part] = []
        while True:
            self._spend(1 + len(fact.hypotheses) // 8)
            given = fact.arguments
            if fact.rule == "ring" and _is_whole(given["premise"]) and not is_contradiction(fact):
                fact = given["premise"]
            elif fact.rule == "cut" and fact.uses_denominator | is_contradiction(fact):
                for lemma in given["lemmas"]:
                    proof = self.parts(lemma, scope.proving(lemma.polynomial), depth + 1)
                    if len(proof) == 1 and isinstance(identity := proof[0], Identity):
                        scope = self._lemma(scope.moved(lemma.polynomial), ">=", identity, scope, before)
                    else:
                        after.append(Remainder(lemma, scope.images, scope.uses(lemma)))
                fact = given["premise"]
            elif fact.rule == "cases" and given["disjunction"] in self._defined:
                fact = given["branches"][1]
            elif fact.rule == "cases":
                return [*before, *self._cases(fact, scope, depth), *after]
            elif fact.rule == "sign-cases":
                outcome = self._signs(fact, scope, depth, before)
                if isinstance(outcome, list):
                    return [*before, *outcome, *after]
                fact, scope = outcome
            elif _is_whole(fact) and fact.rule != "divide":
                return [*before, Instance(fact, scope, scope.uses(fact)), *after]
            else:
                return [*before, *self._ending(fact, scope, depth), *after]

    def _identity(self, fact: Fact, scope: Scope) -> Identity:
        tops = fact.premises if fact.rule == "divide" else [fact]
        steps = squares.steps_above(tops, _is_whole)
        lemmas = list(filter(_is_whole, steps))
        if (known := squares.multiplied_out(steps, lemmas)) is None:
            raise TooLarge("an identity has too many terms to multiply out")
        self._spend(len(steps))
        if is_contradiction(fact):
            denial = Term(-unscaled(fact.polynomial)[0], ())
        else:
            assert scope.denial is not None
            denial = scope.denial
        flagged = list(scope.resolved(known[tops[0]], False))
        below = known[tops[1]] if tops[1:] else [Term(fmpq(1), ())]
        for is_strict, term in scope.resolved(below, len(below) == 1):
            flagged.append((is_strict, squares.multiplied([[term], [denial]])[0]))
        total = Sum(*([term for flag, term in flagged if flag is wanted] for wanted in (True, False)))
        uses = scope.uses(fact) | set(assumed_in(denial))
        return Identity(total, uses, lemmas)

    def _ending(self, fact: Fact, scope: Scope, depth: int) -> list[Part]:
        identity = self._identity(fact, scope)
        strict, weak = identity.total
        if len(identity.lemmas) == len(strict) == len(weak) == 1 and len(strict[0].factors) <= 1:
            (lemma,) = identity.lemmas
            if len(weak[0].factors) == 1 and assumed_in(weak[0]) == [scope.moved(lemma.polynomial)]:
                # The identity only says that the lemma is the claim.
                denial = strict[0]._replace(weight=strict[0].weight / weak[0].weight)
                extra = frozenset(assumed_in(denial))
                parts = self.parts(lemma, replace(scope, denial=denial), depth + 1)
                return [*parts[:-1], parts[-1]._replace(uses=parts[-1].uses | extra)]
        return [identity, *(Remainder(lemma, scope.images, scope.uses(lemma)) for lemma in identity.lemmas)]

    def _is_evident(self, g: Expr, signed: Collection[Expr] = ()) -> bool:
        """Whether the polynomial is nonnegative at a glance."""

        def glance(node: Expr, parts: list[bool]) -> bool:
            if node.kind == "sum":
                return all(parts) and all(weight > 0 for weight in node.numbers)
            is_even = (part or k % 2 == 0 for part, k in zip(parts, node.numbers))
            return node in self._nonnegative or node in signed or (node.kind == "product" and all(is_even))

        return fold([g], glance)[0]

    def _lemma(self, g: Expr, operator: str, identity: Identity, scope: Scope, parts: list[Part]) -> Scope:
        """Drop the lemma, or put it into the scope, or add it to the parts."""
        is_supposed = not scope.supposed.isdisjoint(identity.uses - {-g})
        is_restated = (
            identity.uses <= {g, -g, *polynomials_of(positive(g))} and len(identity.total.terms) == 2
        )
        if operator != "==" and not is_supposed and (is_restated or self._is_evident(g, scope.signed)):
            self._dropped += operator == ">"
            return scope
        if (solution := identity.solved(-g)) and not solution.multiplier.factors:
            terms = solution.total.terms
            is_cleared = is_supposed and len(self.shown(terms)) == 1 < len(terms) and g.degree > 1
            # The sign of a variable is a factor of many terms, which its proof would multiply.
            is_sign = g.kind == "variable" and not is_supposed and self.shown(terms) == terms != terms[:1]
            if (
                len(terms) <= MAX_INLINED_TERMS
                and all(map(_is_linear, terms))
                and not (is_cleared or is_sign)
            ):
                return replace(scope, inlined=_with_lemma(scope.inlined, g, operator, solution.total))
        if operator == "==" and solution and not self.shown(solution.total.terms) and not is_supposed:
            self.equations.add(g)
            self._dropped += 1
            return scope
        parts.append(Lemma(g, operator, identity, identity.uses))
        if is_supposed:
            return replace(scope, supposed=scope.supposed | {g})
        return replace(scope, signed=scope.signed | {g}) if g.kind == "variable" else scope

    def _signs(
        self, fact: Fact, scope: Scope, depth: int, parts: list[Part]
    ) -> tuple[Fact, Scope] | list[Part]:
        """The main branch and its scope, if the others only prove a lemma for it."""
        g, (above, zero, below) = scope.moved(fact.arguments["split"]), fact.arguments["branches"]
        if above is below:
            operator, options = "!=", {"!=": above, "==": zero}
        elif above is zero or zero is below:
            operator, opposite = (">=", "<") if above is zero else (">", "<=")
            options = {operator: above, opposite: below}
        else:
            operator, options = "==", {">": above, "==": zero, "<": below}
        main, cases = options[operator], [_signed(g, sign) for sign in options]
        others = [branch for branch in options.values() if branch is not main]
        if not others or (operator != "==" and self._conditions.issuperset(cases[0])):
            return main, scope
        proof = self.parts(others[-1], scope, depth + 1)
        is_claim = operator == "==" and self.is_claimed_zero(g)
        if all(map(is_contradiction, others)):
            if len(proof) == 1 and isinstance(identity := proof[0], Identity):
                solution = identity.solved(-g)
                is_zero = solution and all(Vanishing in map(type, t.factors) for t in solution.total.terms)
                if operator in (">", ">=") or (operator == "==" and is_zero):
                    return main, self._lemma(g, operator, identity, scope, parts)
            uses = frozenset[Expr]().union(*map(scope.uses, others)) - {g, -g}
            is_aside = uses.isdisjoint(scope.supposed) and not is_claim
            if (is_aside or (operator == "==" and self.is_choice(g))) and all(map(_is_routine, others)):
                if operator == "==" or not (operator == "!=" or self._is_evident(g)):
                    parts.append(Lemma(g, operator, None, uses))
                self.equations.update([g] * (operator == "=="))
                self._dropped += 1
                return main, scope
        proofs = [self.parts(branch, scope, depth + 1) for branch in list(options.values())[:-1]]
        first = proofs[0][0] if operator == "!=" else None
        if isinstance(first, Lemma) and first.operator == "==" and ratio(first.polynomial, g):
            # The case g ≠ 0 begins by showing that g = 0, so the other is the only one.
            return [first, *proof]
        branches = list(zip(cases, [*proofs, proof]))
        if not is_claim:
            branches = [branch for branch in branches if not self._is_absurd(branch[1], scope)] or branches
        self._dropped += len(branches) < len(cases)
        if len(branches) == 1 and (self._is_evident(g) or self._is_evident(-g)):
            return branches[0][1]
        return [Cases(branches, _uses(branches))]

    def _is_absurd(self, proof: list[Part], scope: Scope) -> bool:
        """Whether a case contradicts the hypotheses at a glance."""
        if len(proof) > 1 or not isinstance(identity := proof[0], Identity):
            return False
        is_direct = scope.denial is not None and not identity.uses.isdisjoint(assumed_in(scope.denial))
        is_short = len(self.shown(identity.total.terms)) <= 2 and not any(
            isinstance(factor, Gram) for term in identity.total.terms for factor in term.factors
        )
        return is_short and not is_direct and identity.uses.isdisjoint(scope.supposed)

    def _cases(self, fact: Fact, scope: Scope, depth: int) -> list[Part]:
        options = fact.arguments["disjunction"]
        proofs, bounds = [], self._bounds.get(options, ())
        for place, branch in enumerate(fact.arguments["branches"]):
            dropped = self._dropped
            proofs.append(self.parts(branch, scope, depth + 1))
            is_plain = bounds and not scope.images and dropped == self._dropped
            if is_plain and (identity := _by_bound(proofs[-1], options.cases[place][0], bounds[place])):
                return [identity]
        moved = [[a for group in substituted(list(c), scope.images) for a in group] for c in options.cases]
        branches: list[tuple[Sequence[Assumption], list[Part]]] = list(zip(moved, proofs))
        return [Cases(branches, _uses(branches) | scope.uses(fact))]


def _uses(branches: Iterable[tuple[object, list[Part]]]) -> frozenset[Expr]:
    return frozenset[Expr]().union(*(part.uses for _, parts in branches for part in parts))


def _signed(g: Expr, operator: str) -> Sequence[Assumption]:
    if operator in ("==", "!="):
        return [Hypothesis(g, True) if operator == "==" else Nonzero(g)]
    larger = g if ">" in operator else -g
    return [Hypothesis(larger, False)] if "=" in operator else positive(larger)


def _with_lemma(
    inlined: Mapping[Hypothesis, Sum], g: Expr, operator: str, total: Sum
) -> dict[Hypothesis, Sum]:
    lemmas = {Hypothesis(g, False): total}
    if operator == "==":
        lemmas |= {Hypothesis(g, True): total, Hypothesis(-g, False): total.times(fmpq(-1))}
    return {**inlined, **lemmas}


def _by_bound(proof: list[Part], equation: Assumption, bound: Assumption) -> Identity | None:
    """The proof for the case |x| = x serves every case, if it only needs that |x| ≥ x."""
    if len(proof) > 1 or not isinstance(identity := proof[0], Identity) or not identity.total.strict:
        return None
    assert not isinstance(equation, Disjunction) and not isinstance(bound, Disjunction)
    weight, kept = fmpq(0), []
    for term in identity.total.weak:
        zeros = [f for f in term.factors if isinstance(f, Vanishing) and f.polynomial is equation.polynomial]
        if not zeros:
            kept.append(term)
        elif _is_linear(term):
            weight += term.weight * unscaled(zeros[0].multiplier)[0]
        else:
            return None
    weight *= 1 if bound.polynomial is equation.polynomial else -1
    if weight < 0:
        return None
    kept += [Term(weight, (Nonnegative(bound.polynomial),))] * bool(weight)
    return identity._replace(total=Sum(identity.total.strict, kept))
