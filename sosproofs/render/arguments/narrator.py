"""A whole argument: the order in which its parts are told, its cases, and its uses of general facts."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sosproofs.kernel import sentence as logic
from sosproofs.kernel.case_rules import is_contradiction
from sosproofs.kernel.expression import Expr, substitute, variable
from sosproofs.kernel.formulas import Assumption, conjuncts, polynomials_of, positive
from sosproofs.kernel.rules import Fact, Hypothesis
from sosproofs.kernel.statement import Relation
from sosproofs.render import formulas
from sosproofs.render.arguments.goals import (
    Goal,
    direct,
    is_margin,
    is_on_box,
    is_rescaling,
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
    assumed_in,
    joined,
)
from sosproofs.render.arguments.wording import LETTERED_CLAIM, StepNarrator, contradicted, signed
from sosproofs.render.formulas import Writer
from sosproofs.render.prose import Block, Sentence, Words
from sosproofs.results.certificate.tidying import (
    as_formulas,
    balanced,
    failure,
    negative,
    shortened,
    spliced,
)
from sosproofs.results.sentences import SentenceTheorem
from sosproofs.syntax.notation import ordered_names


class ArgumentNarrator(StepNarrator):
    """Tells the proof of a sentence."""

    def __init__(self, writer: Writer, sentence: logic.Sentence, taken: set[str]) -> None:
        super().__init__(writer, sentence, taken)
        self._seen: dict[Fact, tuple[str, Images]] = {}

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

    def _remainder(self, remainder: Remainder, case: str) -> Iterator[Block]:
        scope = Scope(remainder.images).proving(remainder.fact.polynomial)
        goal = self._goal(-scope.moved(remainder.fact.polynomial), ">=")
        if remainder.fact.rule != "bernstein":
            goal, blocks = self._announced(["It remains to show that "], goal)
            yield from blocks
        yield from self._argument(self._reader.parts(remainder.fact, scope), goal, case)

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
            yield contradicted(signed(self.write.polynomial(opposite), ">"))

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
            yield Sentence(["We show that ", signed(inner.text, inner.operator), " in general", *given, "."])
        else:
            yield Sentence(["The following holds in general", *given, ". We use it", *places, "."])
        scope = Scope(supposed=frozenset([denial] if denial else []))
        yield from self._argument(self._reader.parts(premise, scope), inner, case)
