"""The single steps of an argument in words and equations: goals, identities and lemmas."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count, islice

from flint import fmpq

from sosproofs.exact.polynomials import to_expression
from sosproofs.kernel import sentence as logic
from sosproofs.kernel.algebra import expand
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.formulas import nonzero
from sosproofs.kernel.statement import Relation
from sosproofs.render import formulas
from sosproofs.render.arguments.goals import (
    Goal,
    as_power_gap,
    direct,
    is_bound,
    is_rescaling,
    one_sided,
)
from sosproofs.render.arguments.parts import (
    Identity,
    Instance,
    Lemma,
    Part,
    Solution,
    Sum,
    assumed_in,
    ratio,
    squared_in,
    without,
)
from sosproofs.render.arguments.reader import Reader
from sosproofs.render.formulas import EQUALS, PLUS, TIMES, Formula, Token, Writer
from sosproofs.render.prose import ITEMS, TERMS, Block, Equation, Narrator, Sentence, Words
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Gram, Term, Vanishing, completed_squares, perfect_square
from sosproofs.results.certificate.tidying import (
    balanced,
    collected,
    negative,
    shortened,
    spliced,
)
from sosproofs.syntax.notation import ordered_names

# A claim with more characters than this gets a letter.
LETTERED_CLAIM = 50
_ZERO = [Token("number", "0")]
_OPPOSITES = {">=": "<", ">": "<=", "==": "!="}


def fresh_name(stem: str, taken: set[str]) -> str:
    name = next(name for number in count(1) if (name := f"{stem}{number}") not in taken)
    taken.add(name)
    return name


class StepNarrator(Narrator):
    """Tells single steps in the proof of a sentence. `taken` holds the names that a new letter must avoid."""

    def __init__(self, writer: Writer, sentence: logic.Sentence, taken: set[str]) -> None:
        super().__init__(writer)
        self.sentence, self._taken = sentence, taken
        self._letters: dict[Expr, Formula] = {}
        self._reader = Reader(sentence)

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
            return goal, [Sentence([*words, signed(goal.text, goal.operator), *after, "."])]
        letter = [Token("name", "F" if "F" not in self._taken else fresh_name("F", self._taken))]
        self._taken.add("F")
        self._letters[goal.denial] = letter
        first, *rest = goal.text
        term = [formulas.MINUS, *rest] if first is formulas.NEGATIVE else [PLUS, first, *rest]
        sentence = Sentence([*words, signed(letter, goal.operator), *after, ", where"])
        return goal._replace(text=letter), [sentence, Equation(letter, [term])]

    def _supposed(self, goal: Goal) -> Block:
        return Sentence(["Suppose that ", signed(goal.text, _OPPOSITES[goal.operator]), "."])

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
            yield Equation(left, [*terms, last if right == _ZERO else signed(last, operator)])
        elif any(map(formulas.is_sign, left)) and formulas.MINUS not in left and operator != "==":
            reason = ", as no term is negative" + " and one is positive" * (operator == ">")
            yield Sentence([signed(left, operator), f"{reason}."], is_indented=True)
        else:
            yield Sentence([signed(left, operator), "."], is_indented=True)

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
            yield contradicted(self.write.relation(balanced(pair[0], "!=")))
        elif equated := next(self._equated(identity), None):
            base, solution = equated
            if stated and stated[-1].operator == "==" and ratio(stated[-1].polynomial, base):
                yield contradicted(self.write.relation(balanced(stated[-1].polynomial, "!=")))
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


def signed(formula: Formula, operator: str) -> Formula:
    return [*formula, EQUALS if operator == "==" else Token("mark", f" {operator} "), *_ZERO]


def contradicted(relation: Formula) -> Block:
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
