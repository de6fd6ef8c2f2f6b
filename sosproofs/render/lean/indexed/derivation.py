"""A derivation for all sizes as one Lean proof.

Lean knows fewer rules than the kernel. Substitutions are carried down to the squares and hypotheses, a
lemma is proved again wherever it is used, and an identity is checked only where a rule needs one.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from math import inf
from typing import NamedTuple

from flint import fmpq

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.budget import metered
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, combination, nodes
from sosproofs.kernel.indexed import terms as kernel
from sosproofs.kernel.indexed.normal import normal_forms
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.statement import meaning
from sosproofs.kernel.indexed.terms import BINDERS, Index, letter_of, range_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation
from sosproofs.render.lean.exports import bound_certificate
from sosproofs.render.lean.identities import CHECK, too_much_work
from sosproofs.render.lean.indexed.terms import FIRST_BOUND, IndexedTerms, Places
from sosproofs.render.lean.terms import balanced, numeral
from sosproofs.results.certificate.squares import Gram, gram_squares, weights_of
from sosproofs.results.indexed.theorem import IndexedTheorem

# Lean takes about a minute to multiply so many pairs of monomials.
MAX_WORK = 30_000

_ZERO = "(whole 0)"


class Substitution(NamedTuple):
    images: Mapping[Expr, Expr]
    indices: Mapping[Index, Index]
    sizes: Mapping[str, str]


class Renaming(NamedTuple):
    """Of indices that no assumption fixes, so it leaves the assumptions as they are."""

    indices: Mapping[Index, Index]


class Lemma(NamedTuple):
    proved: Universal
    proof: Fact


class Case(NamedTuple):
    """An assumption, with the name of its proof and its term in Lean."""

    proved: Universal
    name: str
    term: str


Frame = Substitution | Renaming | Lemma | Case


def _moved(frame: Frame, indices: Sequence[Index]) -> list[Index]:
    if isinstance(frame, Substitution):
        return [kernel.moved(index, frame.indices, frame.sizes) for index in indices]
    return [frame.indices.get(index, index) if isinstance(frame, Renaming) else index for index in indices]


@dataclass(frozen=True)
class Context:
    """What the steps below do to a step, nearest first, and the sums that enclose it in Lean."""

    frames: tuple[Frame, ...] = ()
    point: str = "p"
    places: Places = field(default_factory=dict)

    def under(self, frame: Frame) -> Context:
        return replace(self, frames=(frame, *self.frames))

    def image(self, term: Expr) -> Expr:
        for frame in self.frames:
            if isinstance(frame, Substitution):
                term = kernel.substitute(term, *frame)
            elif isinstance(frame, Renaming):
                term = kernel.rename(term, frame.indices)
        return term


def _letters(facts: Sequence[Fact]) -> set[str]:
    """Every letter of the derivation, without its primes."""
    steps = [step for fact in facts for step in steps_of(fact)]
    images = [image for step in steps for image in step.arguments.get("images", ())]
    indices = {
        index for step in steps for name in ("indices", "at") for index in step.arguments.get(name, ())
    }
    for node in nodes([*images, *(step.polynomial for step in steps)]):
        indices.update([node.name] if node.kind in BINDERS else kernel.own_indices(node))
    return {letter_of(index).rstrip("'") for index in indices}


def _work(products: Iterable[Expr]) -> float:
    """About how many pairs of monomials Lean multiplies. It remembers a term that it has met before."""
    parts = nodes(products)
    try:
        with metered(0):
            lengths = dict(zip(parts, map(len, normal_forms(parts))))
    except TooLarge:
        return inf
    work = 0
    for node in (part for part in parts if part.kind == "product"):
        done = 1
        for factor, exponent in zip(node.children, node.numbers):
            for _ in range(exponent):
                work += done * lengths[factor]
                done = min(done * lengths[factor], max(lengths[node], lengths[factor]))
    return work


def _weighed(weight: fmpq, proof: str) -> str:
    return proof if weight == 1 else f"(weigh {numeral(weight.p)} {numeral(weight.q)} {proof})"


def _total(proofs: Sequence[str]) -> str:
    return balanced("(plus {}\n    {})".format, proofs) if proofs else _ZERO


class Derivation:
    """Each rule's method gives a proof that a term with the normal form of the step's is nonnegative."""

    def __init__(self, terms: IndexedTerms, theorem: IndexedTheorem, labels: Sequence[str]) -> None:
        self.terms, self.theorem, self.labels = terms, theorem, labels
        self._taken = _letters(theorem.facts) | set(theorem.general.ranges)
        self._cases = count()
        self._written = 0
        self._multiplied = {theorem.general.claim.polynomial}

    def conclusion(self) -> str:
        claim, context = self.theorem.general.claim, Context()
        low, high = self._sides(claim, {}, 0)
        goals = [(low, high), (high, low)] if claim.is_equality else [(high, low)]
        proofs = [
            self._as(f"(sub {first} {second})", fact, context)
            for (first, second), fact in zip(goals, self.theorem.facts)
        ]
        if _work(self._multiplied) > MAX_WORK:
            raise too_much_work(MAX_WORK)
        return (
            f"{'to_eq' if claim.is_equality else 'to_le'} (p := p) (a := {low}) (b := {high})\n    "
            + " ".join(proofs)
        )

    def _sides(self, relation: Relation, places: Places, depth: int) -> list[str]:
        """The smaller side and the larger, or those of an equality as written."""
        sides = [self.terms.quoted(side, places, depth) for side in (relation.left, relation.right)]
        return sides[::-1] if relation.operator.startswith(">") else sides

    def _quoted(self, term: Expr, context: Context) -> str:
        return self.terms.quoted(context.image(term), context.places, len(context.places))

    def _as(self, term: str, fact: Fact, context: Context) -> str:
        return f"(ring {self.proof(fact, context)}\n    {term} {self.terms.pairs(context.places)} {CHECK})"

    def proof(self, fact: Fact, context: Context) -> str:
        # A shared step is written wherever it is used, so a short derivation can have a very long proof.
        before = self._written
        text = STEPS[fact.rule](self, fact, context)
        self._written = before + len(text)
        bound_certificate(self._written)
        return text

    def _assumed(self, assumed: Universal, at: Sequence[Index], context: Context) -> str | None:
        """A proof of the assumption at these indices, or None if it has become 0 ≥ 0 or 0 = 0."""
        for position, frame in enumerate(context.frames, 1):
            at = _moved(frame, at)
            if isinstance(frame, Substitution):
                assumed = assumed.substituted(*frame)
            elif isinstance(frame, Lemma) and frame.proved == assumed:
                frames = (Renaming(dict(zip(assumed.indices, at))), *context.frames[position:])
                return self.proof(frame.proof, replace(context, frames=frames))
            elif isinstance(frame, Case) and frame.proved == assumed:
                sign = "Vanishes" if assumed.operator == "==" else "Nonnegative"
                return f"(⟨{frame.name}.1⟩ : {sign} {context.point} {frame.term})"
        return self._given(assumed, at, context)

    def _given(self, assumed: Universal, at: Sequence[Index], context: Context) -> str | None:
        operators = (">=", ">") if assumed.operator == ">=" else (assumed.operator,)
        stated = [
            pair
            for pair in zip(self.labels, self.theorem.general.given)
            if pair[1].assumed.operator in operators
        ]
        exact = [pair for pair in stated if pair[1].assumed == assumed]
        if not exact and not meaning(assumed) and assumed.operator != ">":
            return None
        label, given = (exact or [pair for pair in stated if meaning(pair[1].assumed) == meaning(assumed)])[0]
        # An index that the hypothesis does not mention may have any range, and takes any value.
        chosen = [
            at[place] if place < len(at) and range_of(at[place]) == range_of(index) else index
            for place, index in enumerate(given.indices)
        ]
        numbers = [self.terms.index(index, context.places) for index in chosen]
        values = [f"({context.point} {self.terms.range(range_of(i))} {n})" for i, n in zip(chosen, numbers)]
        rule = {">=": "of_le", ">": "of_lt", "==": "of_eq"}[given.assumed.operator]
        sides = " ".join(self._sides(given.relation, dict(zip(given.indices, numbers)), len(context.places)))
        proof = f"({rule} {context.point} {sides} ({' '.join([label, *values])}))"
        return proof if given.assumed.operator == assumed.operator else f"(weaken {proof})"

    def _square(self, base: Expr, context: Context) -> str:
        self._multiplied.add(context.image(base) ** 2)
        return f"(square {self._quoted(base, context)})"

    def square(self, fact: Fact, context: Context) -> str:
        return self._square(fact.arguments["base"], context)

    def gram(self, fact: Fact, context: Context) -> str:
        gram, proofs = Gram(**fact.arguments), []
        for weight, column in gram_squares(gram):
            base = combination((entry, gram.basis[i]) for i, entry in column.items())
            proofs.append(_weighed(weight, self._square(base, context)))
        return _total(proofs)

    def sum(self, fact: Fact, context: Context) -> str:
        pairs = zip(weights_of(fact), fact.premises)
        return _total([_weighed(weight, self.proof(premise, context)) for weight, premise in pairs if weight])

    def product(self, fact: Fact, context: Context) -> str:
        proofs = [self.proof(premise, context) for premise in fact.premises]
        self._multiplied.add(context.image(fact.polynomial))
        return balanced("(times {} {})".format, proofs) if proofs else "(whole 1)"

    def hypothesis(self, fact: Fact, context: Context) -> str:
        given = fact.arguments
        return (
            self._assumed(Universal(given["polynomial"], ">=", given["indices"]), given["at"], context)
            or _ZERO
        )

    def equality(self, fact: Fact, context: Context) -> str:
        given = fact.arguments
        proof = self._assumed(Universal(given["polynomial"], "==", given["indices"]), given["at"], context)
        return f"(multiple {self._quoted(given['multiplier'], context)} {proof})" if proof else _ZERO

    def identity(self, fact: Fact, context: Context) -> str:
        return self.proof(fact.arguments["premise"], context)

    def _entered(self, index: Index, context: Context) -> tuple[str, Context]:
        """The opening of a sum over the index, and the context inside it, where it has a new letter."""
        used = self._taken | set(map(letter_of, context.places))
        letter = next(f"ℓ{number}" for number in count() if f"ℓ{number}" not in used)
        inner = context.under(Renaming({index: f"{letter}:{range_of(index)}"}))
        indices = [index]
        for frame in inner.frames:
            indices = _moved(frame, indices)
        r, i = self.terms.range(range_of(indices[0])), FIRST_BOUND + len(context.places)
        point, places = f"({context.point}.set {r} {i} v{i})", {**context.places, indices[0]: i}
        return f"(sum_over {r} {i} fun v{i} => ", replace(inner, point=point, places=places)

    def sum_over(self, fact: Fact, context: Context) -> str:
        openings = []
        for index in fact.arguments["indices"]:
            opening, context = self._entered(index, context)
            openings.append(opening)
        return "".join(openings) + self.proof(fact.arguments["premise"], context) + ")" * len(openings)

    def substitution(self, fact: Fact, context: Context) -> str:
        given = fact.arguments
        frame = Substitution(dict(zip(given["arrays"], given["images"])), given["indices"], given["sizes"])
        return self.proof(given["premise"], context.under(frame))

    def discharge(self, fact: Fact, context: Context) -> str:
        given = fact.arguments
        lemma = Lemma(Universal(given["lemma"].polynomial, ">=", given["indices"]), given["lemma"])
        return self.proof(given["premise"], context.under(lemma))

    def _divided(self, rule: str, fact: Fact, context: Context, *evidence: str) -> str:
        quotient, multiple = (
            self._quoted(fact.polynomial, context),
            self.proof(fact.arguments["multiple"], context),
        )
        parts = [f"({rule} {quotient} {self.terms.pairs(context.places)}", multiple, *evidence, f"{CHECK})"]
        return "\n    ".join(parts)

    def divide_floor(self, fact: Fact, context: Context) -> str:
        floor, excess = fact.arguments["floor"], self.proof(fact.arguments["excess"], context)
        return self._divided(
            "divide", fact, context, f"(above {numeral(floor.p - 1)} {numeral(floor.q)} {excess})"
        )

    def divide_strict(self, fact: Fact, context: Context) -> str:
        given = fact.arguments
        positive = self._assumed(Universal(given["positive"], ">", given["indices"]), given["at"], context)
        return self._divided("divide", fact, context, str(positive))

    def _branch(self, case: Universal, term: str, branch: Fact, fact: Fact, context: Context) -> str:
        name = f"case{next(self._cases)}"
        inner = context.under(Case(case, name, term))
        return f"(fun {name} => {self._as(self._quoted(fact.polynomial, context), branch, inner)})"

    def divide_zeros(self, fact: Fact, context: Context) -> str:
        denominator = fact.arguments["denominator"]
        term, case = self._quoted(denominator.polynomial, context), Universal(denominator.polynomial, "==")
        zeros = self._branch(case, term, fact.arguments["on_zeros"], fact, context)
        return self._divided("divide_zeros", fact, context, self._as(term, denominator, context), zeros)

    def split(self, fact: Fact, context: Context) -> str:
        given = fact.arguments
        term = self._quoted(given["sign"], context)
        above = self._branch(Universal(given["sign"], ">="), term, given["above"], fact, context)
        below = self._branch(Universal(-given["sign"], ">="), f"(neg {term})", given["below"], fact, context)
        return f"(signs {term}\n    {above}\n    {below})"


STEPS: dict[str, Callable[[Derivation, Fact, Context], str]] = {
    "square": Derivation.square,
    "gram": Derivation.gram,
    "sum": Derivation.sum,
    "product": Derivation.product,
    "hypothesis-at": Derivation.hypothesis,
    "equality-at": Derivation.equality,
    "identity": Derivation.identity,
    "sum-over": Derivation.sum_over,
    "substitute-arrays": Derivation.substitution,
    "discharge": Derivation.discharge,
    "divide-floor": Derivation.divide_floor,
    "divide-strict": Derivation.divide_strict,
    "divide-zeros": Derivation.divide_zeros,
    "split": Derivation.split,
}
