"""The parts of an argument in words and equations."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from math import comb
from typing import NamedTuple

from flint import fmpq

from sosproofs.kernel import sentence as logic
from sosproofs.kernel.case_rules import is_contradiction
from sosproofs.kernel.expression import (
    ONE,
    Expr,
    substitute,
    variable,
)
from sosproofs.kernel.formulas import conjuncts, nonzero, polynomials_of, positive
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.statement import Relation
from sosproofs.render import formulas
from sosproofs.render.arguments.parts import (
    Cases,
    Identity,
    Images,
    Instance,
    Lemma,
    Part,
    Remainder,
    Scope,
    Solution,
    Sum,
    assumed_in,
    without,
)
from sosproofs.render.arguments.reader import Reader
from sosproofs.render.formulas import EQUALS, PLUS, TIMES, Formula, Token, Writer
from sosproofs.render.prose import (
    ITEMS,
    TERMS,
    Block,
    Equation,
    Narrator,
    Sentence,
    Words,
)
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Gram, Nonnegative, Term, Vanishing, perfect_square
from sosproofs.results.certificate.tidying import (
    as_formulas,
    balanced,
    collected,
    failure,
    negative,
    shortened,
    spliced,
)
from sosproofs.results.sentences import SentenceTheorem
from sosproofs.syntax.notation import ordered_names

# A claim with more characters than this gets a letter.
LETTERED_CLAIM = 50


def fresh_name(stem: str, taken: set[str]) -> str:
    name = next(name for number in count(1) if (name := f"{stem}{number}") not in taken)
    taken.add(name)
    return name


class _Goal(NamedTuple):
    """What is left to show: that the negative of `denial`, written as `text`, is `operator` zero.

    If a weak goal fails, the `factors` of its denial are nonzero too.
    """

    denial: Expr
    operator: str
    text: Formula
    factors: frozenset[Expr]

    def is_denied_by(self, uses: frozenset[Expr]) -> bool:
        """Whether a step that uses these polynomials may hold only where the goal fails."""
        return self.denial in uses or not self.factors.isdisjoint(uses)


class ArgumentNarrator(Narrator):
    """Tells the proof of a sentence. `taken` holds the names that a new letter must avoid."""

    def __init__(self, writer: Writer, sentence: logic.Sentence, taken: set[str]) -> None:
        super().__init__(writer)
        self.sentence, self._taken = sentence, taken
        self._seen: dict[Fact, tuple[str, Images]] = {}
        self._letters: dict[Expr, Formula] = {}
        self._reader = Reader(sentence)

    def argument(self, theorem: SentenceTheorem) -> Iterator[Block]:
        claim, goal = self.sentence.claim, None
        denied = frozenset(polynomials_of(conjuncts(claim, False)))
        parts = self._reader.parts(theorem.fact, Scope(supposed=denied))
        if isinstance(claim, Relation) and not claim.is_equality:
            goal = self._goal(-claim.polynomial, ">" if claim.is_strict else ">=")
        elif not self.sentence.script and not theorem.vacuous:
            denials = list(map(self.write.relation, failure(claim)))
            yield Sentence(["Suppose that the claim fails: ", *(self._series(denials) or ["true"]), "."])
        yield from self._argument(parts, goal, "")

    def _goal(self, denial: Expr, operator: str) -> _Goal:
        text = self._letters.get(denial) or self.write.polynomial(negative(denial))
        factors = set(nonzero(denial) if operator == ">=" else ()).difference(self.sentence.premises)
        return _Goal(denial, operator, text, frozenset(factor.polynomial for factor in factors))

    def _announced(
        self, words: Words, goal: _Goal, after: Sequence[str | Formula] = ()
    ) -> tuple[_Goal, list[Block]]:
        """The goal with a letter for its polynomial, if that is long, and the blocks that state it."""
        if formulas.length(goal.text) <= LETTERED_CLAIM:
            return goal, [Sentence([*words, _signed(goal.text, goal.operator), *after, "."])]
        letter = [Token("name", "F" if "F" not in self._taken else fresh_name("F", self._taken))]
        self._taken.add("F")
        self._letters[goal.denial] = letter
        first, *rest = goal.text
        term = [formulas.MINUS, *rest] if first is formulas.NEGATIVE else [PLUS, first, *rest]
        sentence = Sentence([*words, _signed(letter, goal.operator), *after, ", where"])
        return goal._replace(text=letter), [sentence, Equation(letter, [term])]

    def _supposed(self, goal: _Goal) -> Block:
        return Sentence(["Suppose that ", _signed(goal.text, "<" if goal.operator == ">=" else "<="), "."])

    def _argument(self, parts: Sequence[Part], goal: _Goal | None, case: str) -> Iterator[Block]:
        """`goal` is None once the argument is by contradiction."""
        pending, refuted = deque(parts), None
        while pending:
            if goal and (blocks := self._as_square(goal)):
                yield from blocks
                return
            part = pending[0]
            if goal and (reduced := self._reduction(pending, goal)):
                goal, blocks = reduced
                yield from blocks
                continue
            pending.popleft()
            is_needed = goal and any(goal.is_denied_by(later.uses) for later in pending)
            if goal and (is_needed if not isinstance(part, Lemma) else goal.is_denied_by(part.uses)):
                yield self._supposed(goal)
                goal = None
            if isinstance(part, Identity):
                if goal and _is_margin(part, goal):
                    continue
                yield from self._conclusion(part, goal, refuted, case)
            elif isinstance(part, Lemma):
                yield from self._lemma(part, case)
                refuted = part if part.operator != "==" else refuted
            elif isinstance(part, Cases):
                yield from self._cases(part, goal, case)
            elif isinstance(part, Instance):
                yield from self._instance(part, goal, case)
            else:
                yield from self._remainder(part, case)

    def _as_square(self, goal: _Goal) -> list[Block]:
        """A person stops at a perfect square, whichever way the search went on."""
        if goal.operator != ">=" or not (term := perfect_square(-goal.denial)):
            return []
        return list(self._solution(Solution(Term(fmpq(1), ()), Sum([], [term])), goal, ""))

    def _remainder(self, remainder: Remainder, case: str) -> Iterator[Block]:
        scope = Scope(remainder.images).proving(remainder.fact.polynomial)
        goal = self._goal(-scope.moved(remainder.fact.polynomial), ">=")
        if remainder.fact.rule != "bernstein":
            goal, blocks = self._announced(["It remains to show that "], goal)
            yield from blocks
        yield from self._argument(self._reader.parts(remainder.fact, scope), goal, case)

    def _product(self, term: Term) -> Formula:
        (term,) = squares.as_squares([term])
        factors = sorted(term.factors, key=lambda f: [token.text for token in self._factors(f)[0]])
        return self._term(term._replace(factors=tuple(factors)))[1:]

    def _reduction(self, parts: deque[Part], goal: _Goal) -> tuple[_Goal, list[Block]] | None:
        """Take the lemmas that only rework the denial from the parts. Refuting the last proves the goal."""
        words: Words = []
        new = goal
        while parts and isinstance(lemma := parts[0], Lemma) and lemma.identity and lemma.operator != "==":
            solution = lemma.identity.solved(-lemma.polynomial)
            if solution is None or any(new.is_denied_by(later.uses) for later in islice(parts, 1, None)):
                break
            if (operations := self._operations(solution, new)) is None:
                break
            parts.popleft()
            words += operations
            new = self._goal(lemma.polynomial, ">=" if lemma.operator == ">" else ">")
        if new is goal:
            return None
        if parts and isinstance(last := parts[0], Instance) and _is_rescaling(last.fact):
            return new, [Sentence([*words[:-1], str(words[-1]).rstrip()])] if words else []
        return self._announced([*words, "It is enough to show that "], new)

    def _operations(self, solution: Solution, goal: _Goal) -> Words | None:
        """What was done to both sides of the goal, if it has a name."""
        terms, zeros = list[Term](), dict[Expr, None]()
        for term in self._reader.shown(solution.total.terms):
            own = {factor.polynomial: None for factor in term.factors if isinstance(factor, Vanishing)}
            zeros |= own
            terms += [term] * (not own)
        equations = [self.write.relation(balanced(zero, "==")) for zero in zeros]
        words: Words = ["Use ", *self._series(equations), ". "] if zeros else []
        if (raised := _raised(terms, goal.denial)) is not None:
            base, exponent = raised
            sides = self.write.compared(spliced(base), goal.operator, collected(base + goal.denial))
            words += ["Square both sides of ", sides] if exponent == 2 else ["Raise ", sides]
            words.append(". " if exponent == 2 else f" to the power {exponent}. ")
            scale = Term(fmpq(1), ())
        elif len(terms) == 1 and assumed_in(terms[0]).count(goal.denial) == 1:
            scale = without(terms[0], goal.denial)
        else:
            return None
        if any(isinstance(factor, Gram) for factor in scale.factors):
            return None
        for verb, term in (("Multiply", scale), ("Divide", solution.multiplier)):
            words += [f"{verb} by ", self._product(term), ". "] if term.factors else []
        return words

    def _sum(self, left: Formula, terms: list[Term], case: str) -> Equation:
        return self._equation(left, self._reader.shown(terms), ITEMS if case else TERMS)

    def _enclosed(self, polynomial: Expr) -> Formula:
        return super()._enclosed(shortened(polynomial))

    def _solution(self, solution: Solution, goal: _Goal, case: str) -> Iterator[Block]:
        left, operator = goal.text, goal.operator
        if solution.multiplier.factors:
            whole = left if len(left) == 1 else formulas.bracketed(left)
            left = [*self._product(solution.multiplier), TIMES, *whole]
            operator = operator if operator == "==" else ">" if solution.total.strict else ">="
        equation = self._sum(left, solution.total.terms, case)
        *terms, last = equation.terms
        right = [token for term in equation.terms for token in term][1:]
        if _summands(right) != _summands(left) and right != formulas.bracketed(left):
            yield Equation(left, [*terms, last if right == _ZERO else _signed(last, operator)])
        elif any(map(formulas.is_sign, left)) and formulas.MINUS not in left and operator != "==":
            reason = ", as no term is negative" + " and one is positive" * (operator == ">")
            yield Sentence([_signed(left, operator), f"{reason}."], is_indented=True)
        else:
            yield Sentence([_signed(left, operator), "."], is_indented=True)

    def _conclusion(
        self, identity: Identity, goal: _Goal | None, refuted: Lemma | None, case: str
    ) -> Iterator[Block]:
        if goal and (solution := _direct(identity, goal)):
            yield from self._solution(solution, goal, case)
            return
        if goal and goal.is_denied_by(identity.uses):
            yield self._supposed(goal)
        opposite = refuted and self._goal(refuted.polynomial, ">=" if refuted.operator == ">" else ">")
        if opposite and (solution := identity.solved(opposite.denial)):
            yield Sentence(["That is impossible, because"])
            yield from self._solution(solution, opposite, case)
        else:
            yield Sentence(["That is impossible, as this sum would be positive:"])
            yield self._sum(_ZERO, identity.total.terms, case)

    def _lemma(self, lemma: Lemma, case: str) -> Iterator[Block]:
        relation = balanced(lemma.polynomial, lemma.operator)
        stated, goal = self.write.relation(relation), self._goal(-lemma.polynomial, lemma.operator)
        solution = lemma.identity and _direct(lemma.identity, goal)
        if lemma.identity is None:
            yield Sentence(["A routine check gives ", stated, "."])
        elif solution is None:
            yield Sentence(["We have ", stated, ", or else this sum would be positive:"])
            yield self._sum(_ZERO, lemma.identity.total.terms, case)
        elif self.is_abridged and _is_bound(lemma, solution):
            yield Sentence(["Multiplying bounds gives ", stated, "."])
        else:
            reasons = list(self._solution(solution, goal, case))
            is_repeated = reasons == [Sentence([stated, "."], is_indented=True)]
            yield Sentence(["We have ", stated, "." if is_repeated else ":"])
            yield from [] if is_repeated else reasons

    def _cases(self, cases: Cases, goal: _Goal | None, outer: str) -> Iterator[Block]:
        if goal and goal.denial in cases.uses and formulas.length(goal.text) > LETTERED_CLAIM:
            goal, blocks = self._announced(["We show that "], goal)
            yield from blocks
        if not cases.branches:
            yield Sentence(["One of the assumptions is false."])
        for number, (assumed, parts) in enumerate(cases.branches, 1):
            case = f"{outer}.{number}".lstrip(".")
            stated = self._series(list(map(self.write.relation, as_formulas(assumed)))) or ["always"]
            yield Sentence([*stated, "."], f"case {case}:")
            yield from self._argument(parts, goal, case)

    def _instance(self, instance: Instance, goal: _Goal | None, case: str) -> Iterator[Block]:
        fact, scope = instance.fact, instance.scope
        if fact.rule == "substitute":
            premise, images = fact.arguments["premise"], fact.arguments["images"]
            images = {**scope.images, **{name: scope.moved(image) for name, image in images.items()}}
            if _is_rescaling(fact):
                yield from self._rescaled(instance, premise, images, goal, case)
            elif premise in self._seen:
                yield self._likewise(premise, images)
            else:
                self._seen[premise] = case, images
                images = {name: shortened(image) for name, image in images.items()}
                inner = self._reader.parts(premise, replace(scope, images=images, inlined={}))
                yield from self._argument(inner, goal, case)
            return
        if goal and goal.is_denied_by(scope.uses(fact)):
            yield self._supposed(goal)
        if scope.images:
            yield Sentence(["Put ", *self._assigned(dict(scope.images)), "."])
        if fact.rule == "bernstein":
            yield Sentence(
                [self._nonnegative(fact.polynomial), ", by ", *self.on_box(fact), "."], is_indented=True
            )
        else:
            yield from self.derivation(fact, fact.polynomial)

    def _likewise(self, fact: Fact, images: Images) -> Block:
        case, earlier = self._seen[fact]
        names = ordered_names([fact.polynomial])
        old, new = ([shortened(these.get(n, variable(n))) for n in names] for these in (earlier, images))
        places = self._in_place([pair for pair in zip(new, old) if pair[0] is not pair[1]])
        return Sentence([f"As in case {case}" if case else "As above", *places, "."], is_indented=True)

    def _in_place(self, pairs: Sequence[tuple[Expr, Expr]]) -> Words:
        sides = [self._series(list(map(self.write.polynomial, side))) for side in zip(*pairs)]
        return [" with ", *sides[0], " in place of ", *sides[1]] if pairs else []

    def _rescaled(
        self, instance: Instance, premise: Fact, images: Images, goal: _Goal | None, case: str
    ) -> Iterator[Block]:
        """A contradiction that holds for any values of its variables, such as those of a normalised claim."""
        hypotheses = [assumed.polynomial for assumed in premise.polynomial_hypotheses]
        moved = dict(zip(substitute(hypotheses, images), hypotheses))
        denial = moved.get(goal.denial) if goal else None
        if goal and denial is None and goal.is_denied_by(instance.uses):
            yield self._supposed(goal)
        known = {*(positive(denial) if denial else ())}
        known |= {
            Hypothesis(term.variable, False) for term in self.sentence.definitions if term.kind == "root"
        }
        assumed = [a for a in premise.hypotheses if a not in known]
        assumed = [a for a in assumed if not self._reader.equations.issuperset(polynomials_of([a]))]
        changed = {name: image for name, image in images.items() if image is not variable(name)}
        places = self._in_place([(image, variable(name)) for name, image in changed.items()])
        stated = self._series(list(map(self.write.relation, as_formulas(assumed))))
        given: Words = [", given ", *stated] if stated else []
        inner = None
        if goal and denial:
            inner, blocks = self._announced(["The claim is now "], self._goal(denial, goal.operator), places)
            yield from blocks
            yield Sentence(["We show that ", _signed(inner.text, inner.operator), " in general", *given, "."])
        else:
            yield Sentence(["The following holds in general", *given, ". We use it", *places, "."])
        scope = Scope(supposed=frozenset([denial] if denial else []))
        yield from self._argument(self._reader.parts(premise, scope), inner, case)


_ZERO = [Token("number", "0")]


def _signed(formula: Formula, operator: str) -> Formula:
    return [*formula, EQUALS if operator == "==" else Token("mark", f" {operator} "), *_ZERO]


def _summands(formula: Formula) -> list[str]:
    return sorted("".join(token.text for token in formula).split(" + "))


def _direct(identity: Identity, goal: _Goal) -> Solution | None:
    """The identity as a proof of the goal, unless a sum in it may be positive only where the goal fails."""
    solution = identity.solved(goal.denial)
    is_strict = solution and solution.multiplier.factors and solution.total.strict
    return None if is_strict and not goal.factors.isdisjoint(identity.uses) else solution


def _is_rescaling(fact: Fact) -> bool:
    return fact.rule == "substitute" and is_contradiction(fact.arguments["premise"])


def _is_margin(identity: Identity, goal: _Goal) -> bool:
    """Whether the identity only adds a number to what is next shown on a box."""
    solution = identity.solved(goal.denial)
    if (
        not solution
        or solution.multiplier.factors
        or [fact.rule for fact in identity.lemmas] != ["bernstein"]
    ):
        return False
    return sum(len(term.factors) for term in solution.total.terms) == 1


def _is_bound(lemma: Lemma, solution: Solution) -> bool:
    """Whether the lemma bounds a monomial by a number, from products of inequalities alone."""
    g, factors = lemma.polynomial, [factor for term in solution.total.terms for factor in term.factors]
    is_monomial = g.kind == "sum" and len(g.children) == 2 and ONE in g.children and g.degree > 1
    return is_monomial and all(isinstance(factor, Nonnegative) for factor in factors)


def _raised(terms: Sequence[Term], gap: Expr) -> tuple[Expr, int] | None:
    """The pair (u, k), if the terms are a multiple of those of (u + gap)ᵏ − uᵏ and u is nonnegative."""
    k, bases = len(terms), {factor for term in terms for factor in assumed_in(term)} - {gap}
    if k < 2 or len(bases) != 1 or any(len(t.factors) != k or len(assumed_in(t)) != k for t in terms):
        return None
    scales = {i: term.weight / comb(k, i) for term in terms if (i := assumed_in(term).count(gap))}
    return (bases.pop(), k) if len(scales) == k and len(set(scales.values())) == 1 else None
