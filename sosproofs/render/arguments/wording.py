"""The parts of an argument in words and equations."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, islice

from flint import fmpq

from sosproofs.exact.polynomials import to_expression
from sosproofs.kernel import sentence as logic
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.case_rules import is_contradiction
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import (
    Expr,
    substitute,
    variable,
)
from sosproofs.kernel.formulas import Assumption, conjuncts, nonzero, polynomials_of, positive
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.statement import Relation
from sosproofs.render import formulas
from sosproofs.render.arguments.goals import (
    Goal,
    as_power_gap,
    direct,
    is_bound,
    is_margin,
    is_on_box,
    is_rescaling,
    one_sided,
)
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
    joined,
    ratio,
    squared_in,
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
from sosproofs.results.certificate.squares import (
    Gram,
    Term,
    Vanishing,
    completed_squares,
    perfect_square,
)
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
_OPPOSITES = {">=": "<", ">": "<=", "==": "!="}


def fresh_name(stem: str, taken: set[str]) -> str:
    name = next(name for number in count(1) if (name := f"{stem}{number}") not in taken)
    taken.add(name)
    return name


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
        if isinstance(claim, Relation) and not claim.is_strict and (blocks := self._as_identity(claim)):
            yield from blocks
            return
        negation = conjuncts(claim, False)
        if len(negation) == 1 and isinstance(zero := negation[0], Hypothesis) and zero.is_equality:
            for denial in (zero.polynomial, -zero.polynomial):
                if blocks := self._as_quadratic(self._goal(denial, ">")):
                    yield from blocks
                    return
        denied = frozenset(polynomials_of(negation))
        parts = self._reader.parts(theorem.fact, Scope(supposed=denied))
        if isinstance(claim, Relation):
            operator = "==" if claim.is_equality else ">" if claim.is_strict else ">="
            goal = self._goal(-claim.polynomial, operator)
        elif not self.sentence.script and not theorem.vacuous:
            denials = list(map(self.write.relation, failure(claim)))
            yield Sentence(["Suppose that the claim fails: ", *(self._series(denials) or ["true"]), "."])
        yield from self._argument(parts, goal, "")

    def _as_identity(self, claim: Relation) -> list[Block]:
        """The common value of the two sides, if they are the same polynomial."""
        if claim.left is claim.right:
            return [Sentence(["The two sides are the same."])]
        names = ordered_names([claim.left, claim.right])
        with suppress(TooLarge):
            left, right = expand([claim.left, claim.right], names)
            if left == right:
                value = self.write.polynomial(to_expression(left, names))
                return [Sentence(["Both sides multiply out to ", value, "."])]
        return []

    def _goal(self, denial: Expr, operator: str) -> Goal:
        text = self._letters.get(denial) or self.write.polynomial(negative(denial))
        factors = set(nonzero(denial) if operator != ">" else ()).difference(self.sentence.premises)
        return Goal(denial, operator, text, frozenset(factor.polynomial for factor in factors))

    def _announced(
        self, words: Words, goal: Goal, after: Sequence[str | Formula] = ()
    ) -> tuple[Goal, list[Block]]:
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

    def _supposed(self, goal: Goal) -> Block:
        return Sentence(["Suppose that ", _signed(goal.text, _OPPOSITES[goal.operator]), "."])

    def _argument(self, parts: Sequence[Part], goal: Goal | None, case: str) -> Iterator[Block]:
        """`goal` is None once the argument is by contradiction."""
        pending, stated = deque(parts), list[Lemma]()
        while pending:
            if goal and (blocks := self._as_square(goal)):
                yield from blocks
                return
            part = pending[0]
            is_short = len(pending) == 1 and isinstance(part, Identity)
            if goal and not is_short and (blocks := self._as_quadratic(goal)):
                yield from blocks
                return
            if goal and goal.operator == "==" and (solution := self._as_claim(part, goal)):
                yield from self._solution(solution, goal, case)
                return
            if goal and goal.operator != "==" and (reduced := self._reduction(pending, goal)):
                goal, blocks = reduced
                yield from blocks
                continue
            identity = part.contradiction if isinstance(part, Lemma) else None
            if identity := identity or (joined(*pending) if len(pending) == 2 else None):
                pending = deque([identity])
                continue
            pending.popleft()
            is_needed = goal and any(goal.is_denied_by(later.uses) for later in pending)
            if goal and (is_needed if not isinstance(part, Lemma) else goal.is_denied_by(part.uses)):
                yield self._supposed(goal)
                goal = None
            if isinstance(part, Identity):
                if goal and is_margin(part, goal):
                    continue
                # A contradiction comes last, after the bounds that it uses.
                while not (goal and direct(part, goal)) and pending and is_on_box(pending[0]):
                    yield from self._argument([pending.popleft()], None, case)
                yield from self._conclusion(part, goal, stated, case)
            elif isinstance(part, Lemma) and self._is_choice(part):
                chosen = [part]
                while pending and isinstance(later := pending[0], Lemma) and self._is_choice(later):
                    if goal and goal.is_denied_by(later.uses):
                        break
                    chosen.append(later)
                    pending.popleft()
                relations = [self.write.relation(balanced(lemma.polynomial, "==")) for lemma in chosen]
                yield Sentence(["Here ", *self._series(relations, len(relations)), "."])
            elif isinstance(part, Lemma):
                yield from self._lemma(part, case)
                stated.append(part)
            elif isinstance(part, Cases):
                yield from self._cases(part, goal, case)
            elif isinstance(part, Instance):
                yield from self._instance(part, goal, case)
            else:
                yield from self._remainder(part, case)

    def _is_choice(self, lemma: Lemma) -> bool:
        return lemma.operator == "==" and not lemma.identity and self._reader.is_choice(lemma.polynomial)

    def _equated(self, identity: Identity) -> Iterator[tuple[Expr, Solution]]:
        """The polynomials that the identity shows to be zero, each with its proof."""
        for base in squared_in(identity.total.strict):
            if solution := identity.equated(base, self._reader.shown(identity.total.weak)):
                yield base, solution

    def _as_claim(self, part: Part, goal: Goal) -> Solution | None:
        """The part as a proof of an equality, with a multiplier that is not zero whether or not it holds."""
        options: list[tuple[Expr, Solution]] = []
        if isinstance(part, Identity):
            options += self._equated(part)
        elif isinstance(part, Lemma) and part.operator == "==" and part.identity:
            options += [(part.polynomial, s) for s in [part.identity.solved(-part.polynomial)] if s]
        for polynomial, (multiplier, total) in options:
            factors = [*assumed_in(multiplier), *squared_in([multiplier])]
            is_nonzero = not any(ratio(factor, denied) for factor in factors for denied in goal.factors)
            if is_nonzero and (scale := ratio(-goal.denial, polynomial)):
                return Solution(multiplier, total.times(scale))
        return None

    def _as_square(self, goal: Goal) -> list[Block]:
        """A person stops at a perfect square, whichever way the search went on."""
        if goal.operator != ">=" or not (term := perfect_square(-goal.denial)):
            return []
        return list(self._solution(Solution(Term(fmpq(1), ()), Sum([], [term])), goal, ""))

    def _as_quadratic(self, goal: Goal) -> list[Block]:
        """A person completes the square, where the search may have split the line."""
        terms = completed_squares(-goal.denial) if goal.operator != "==" else []
        total = Sum(*([term for term in terms if bool(term.factors) is wanted] for wanted in (False, True)))
        if not terms or (goal.operator == ">" and not total.strict):
            return []
        return list(self._solution(Solution(Term(fmpq(1), ()), total), goal, ""))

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

    def _reduction(self, parts: deque[Part], goal: Goal) -> tuple[Goal, list[Block]] | None:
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
        if parts and isinstance(last := parts[0], Instance) and is_rescaling(last.fact):
            return new, [Sentence([*words[:-1], str(words[-1]).rstrip()])] if words else []
        return self._announced([*words, "It is enough to show that "], new)

    def _operations(self, solution: Solution, goal: Goal) -> Words | None:
        """What was done to both sides of the goal, if it has a name."""
        terms, zeros = list[Term](), dict[Expr, None]()
        for term in self._reader.shown(solution.total.terms):
            own = {factor.polynomial: None for factor in term.factors if isinstance(factor, Vanishing)}
            zeros |= own
            terms += [term] * (not own)
        equations = [self.write.relation(balanced(zero, "==")) for zero in zeros]
        words: Words = ["Use ", *self._series(equations), ". "] if zeros else []
        if (raised := as_power_gap(terms, goal.denial)) is not None:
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
        return self._equation(left, _alike(self._reader.shown(terms)), ITEMS if case else TERMS)

    def _enclosed(self, polynomial: Expr) -> Formula:
        return super()._enclosed(shortened(polynomial))

    def _solution(self, solution: Solution, goal: Goal, case: str) -> Iterator[Block]:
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
        self, identity: Identity, goal: Goal | None, stated: Sequence[Lemma], case: str
    ) -> Iterator[Block]:
        if goal and (solution := direct(identity, goal)):
            yield from self._solution(solution, goal, case)
            return
        if goal and goal.is_denied_by(identity.uses):
            yield self._supposed(goal)
        refuted = next((lemma for lemma in reversed(stated) if lemma.operator != "=="), None)
        opposite = refuted and self._goal(refuted.polynomial, ">=" if refuted.operator == ">" else ">")
        if opposite and (solution := identity.solved(opposite.denial)):
            yield Sentence(["That is impossible, because"])
            yield from self._solution(solution, opposite, case)
        elif pair := identity.squeezed():
            first, second = (self.write.relation(balanced(polynomial, ">=")) for polynomial in pair)
            yield Sentence(["We have both ", first, " and ", second, "."])
            yield _contradicted(self.write.relation(balanced(pair[0], "!=")))
        elif equated := next(self._equated(identity), None):
            base, solution = equated
            if stated and stated[-1].operator == "==" and ratio(stated[-1].polynomial, base):
                yield _contradicted(self.write.relation(balanced(stated[-1].polynomial, "!=")))
            else:
                yield Sentence(["That is impossible, because"])
                yield from self._solution(solution, self._goal(-base, "=="), case)
        else:
            yield Sentence(["That is impossible, as this sum would be positive:"])
            yield self._sum(_ZERO, identity.total.terms, case)

    def _lemma(self, lemma: Lemma, case: str) -> Iterator[Block]:
        relation = balanced(lemma.polynomial, lemma.operator)
        stated, goal = self.write.relation(relation), self._goal(-lemma.polynomial, lemma.operator)
        solution = lemma.identity and one_sided(lemma.identity, goal)
        if lemma.identity is None:
            yield Sentence(["A routine check gives ", stated, "."])
        elif lemma.operator == ">" and -lemma.polynomial in lemma.identity.squeezed():
            weak, unequal = (self.write.relation(balanced(lemma.polynomial, o)) for o in (">=", "!="))
            yield Sentence(["We have ", stated, ", as ", weak, " and ", unequal, "."])
        elif solution is None:
            yield Sentence(["We have ", stated, ", or else this sum would be positive:"])
            yield self._sum(_ZERO, lemma.identity.total.terms, case)
        elif self.is_abridged and is_bound(lemma, solution):
            yield Sentence(["Multiplying bounds gives ", stated, "."])
        else:
            reasons = list(self._solution(solution, goal, case))
            is_repeated = reasons == [Sentence([stated, "."], is_indented=True)]
            yield Sentence(["We have ", stated, "." if is_repeated else ":"])
            yield from [] if is_repeated else reasons

    def _is_claim(self, case: Sequence[Assumption]) -> bool:
        zeros = (assumed for assumed in case if isinstance(assumed, Hypothesis) and assumed.is_equality)
        return any(self._reader.is_claimed_zero(zero.polynomial) for zero in zeros)

    def _cases(self, cases: Cases, goal: Goal | None, outer: str) -> Iterator[Block]:
        branches = cases.branches
        if goal and goal.operator == "==" and any(self._is_claim(assumed) for assumed, _ in branches):
            yield self._supposed(goal)
            goal, branches = None, [branch for branch in branches if not self._is_claim(branch[0])]
        if goal and goal.denial in cases.uses and formulas.length(goal.text) > LETTERED_CLAIM:
            goal, blocks = self._announced(["We show that "], goal)
            yield from blocks
        if not branches:
            yield Sentence(["One of the assumptions is false."])
        for number, (assumed, parts) in enumerate(branches, 1):
            case = f"{outer}.{number}".lstrip(".")
            stated = self._series(list(map(self.write.relation, as_formulas(assumed)))) or ["always"]
            yield Sentence([*stated, "."], f"case {case}:")
            yield from self._argument(parts, goal, case)

    def _instance(self, instance: Instance, goal: Goal | None, case: str) -> Iterator[Block]:
        fact, scope = instance.fact, instance.scope
        if fact.rule == "substitute":
            premise, images = fact.arguments["premise"], fact.arguments["images"]
            images = {**scope.images, **{name: scope.moved(image) for name, image in images.items()}}
            if is_rescaling(fact):
                yield from self._rescaled(instance, premise, images, goal, case)
            elif premise in self._seen:
                yield self._likewise(premise, images)
            else:
                self._seen[premise] = case, images
                images = {name: shortened(image) for name, image in images.items()}
                inner = self._reader.parts(premise, replace(scope, images=images, inlined={}))
                yield from self._argument(inner, goal, case)
            return
        denied = assumed_in(scope.denial) if scope.denial else []
        is_direct = goal is not None and goal.operator == ">=" and denied == [goal.denial]
        if goal and goal.is_denied_by(scope.uses(fact) if is_direct else instance.uses):
            yield self._supposed(goal)
            is_direct = False
        if scope.images:
            yield Sentence(["Put ", *self._assigned(dict(scope.images)), "."])
        if fact.rule == "bernstein":
            yield Sentence(
                [self._nonnegative(fact.polynomial), ", by ", *self.on_box(fact), "."], is_indented=True
            )
        else:
            yield from self.derivation(fact, fact.polynomial)
        if is_contradiction(fact):
            yield Sentence(["That is impossible."])
        elif not is_direct:
            opposite = spliced(denied[0]) if denied else negative(scope.moved(fact.polynomial))
            yield _contradicted(_signed(self.write.polynomial(opposite), ">"))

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
        self, instance: Instance, premise: Fact, images: Images, goal: Goal | None, case: str
    ) -> Iterator[Block]:
        """A contradiction that holds for any values of its variables, such as those of a normalised claim."""
        hypotheses = [assumed.polynomial for assumed in premise.polynomial_hypotheses]
        moved = dict(zip(substitute(hypotheses, images), hypotheses))
        denial = moved.get(goal.denial) if goal and goal.operator != "==" else None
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


def _contradicted(relation: Formula) -> Block:
    return Sentence(["That contradicts ", relation, "."])


def _summands(formula: Formula) -> list[str]:
    return sorted("".join(token.text for token in formula).split(" + "))


def _alike(terms: Sequence[Term]) -> list[Term]:
    """With each product of inequalities in one order, so that like terms are merged."""
    orders: dict[tuple[int, ...], Term] = {}
    return [
        term._replace(factors=orders.setdefault(tuple(sorted(map(id, assumed))), term).factors)
        if len(assumed := assumed_in(term)) == len(term.factors)
        else term
        for term in terms
    ]
