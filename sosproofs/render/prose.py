"""What is said about a result, as sentences and equations that each medium lays out in its own way."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

from flint import fmpq

from sosproofs.checker.derivations import RULES, steps_of
from sosproofs.kernel import formulas as logic
from sosproofs.kernel import sentence as logic_sentence
from sosproofs.kernel.expression import ONE, ZERO, Expr, constant, evaluate, variable
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation
from sosproofs.kernel.witnesses import expectation
from sosproofs.render import formulas
from sosproofs.render.formulas import DOTS, EQUALS, MINUS, NEGATIVE, PLUS, TIMES, Formula, Token, Writer
from sosproofs.render.matrices import matrix_of
from sosproofs.render.outline import local_terms, nearest, numbered_steps
from sosproofs.results.base import Answer, Refutation, Undecided
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Factor, Nonnegative, Square, Step, Term, Vanishing
from sosproofs.results.certificate.tidying import as_formulas, collected, negative, powers, spliced
from sosproofs.results.pseudo_expectation import NoProof
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.ambiguity.names import lookalike_notice, lookalikes

# How much an abridged account shows: characters of a formula, terms and characters of a sum, and so on.
WIDTH = 160
TERMS = 24
SUM_WIDTH = 1200
ITEMS = 8
# A claim or hypothesis is shown whole up to this many characters, and so is a long list of hypotheses.
STATEMENT_WIDTH = 2000
STEPS = 30
# In an outline, where many steps share the page.
STEP_WIDTH = 80
STEP_TERMS = 4
STEP_ITEMS = 3
SUMMARY_STEPS = 6
# More divisions than this are easier to follow as numbered steps.
MAX_DIVISIONS = 3

VACUOUS = "the hypotheses contradict each other, so the claim holds only vacuously."

Words = list[str | Formula]
Numbers = dict[Fact, int]


class Sentence(NamedTuple):
    words: Words
    label: str = ""
    is_indented: bool = False


class Equation(NamedTuple):
    """`left` equals the sum of the terms, each of which begins with its sign. `left` may be empty."""

    left: Formula
    terms: list[Formula]

    @property
    def right(self) -> list[Formula]:
        """The terms, of which the first begins with the equals sign."""
        (sign, *first), *rest = self.terms
        return [[EQUALS, *[NEGATIVE] * (sign is MINUS), *first], *rest]


Block = Sentence | Equation


def contents(block: Block) -> Words:
    return [block.left, *block.terms] if isinstance(block, Equation) else block.words


def on_its_own(value: Expr | Relation) -> Formula:
    """A polynomial or relation, abridged as a statement would be."""
    write = Writer(STATEMENT_WIDTH)
    return write.polynomial(value) if isinstance(value, Expr) else write.relation(value)


class Narrator:
    """Gives the account of a result: abridged if the writer has a width, and otherwise in full."""

    def __init__(self, writer: Writer) -> None:
        self.write = writer
        self.is_abridged = writer.width is not None

    def _shown(self, count: int, limit: int) -> list[int | None]:
        return formulas.ends(range(count), limit if self.is_abridged else count)

    def _listed(self, items: Sequence[tuple[Expr, str, Expr]], limit: int = ITEMS) -> Words:
        words: Words = []
        for index in self._shown(len(items), limit):
            words += [", ", [DOTS] if index is None else self.write.compared(*items[index])]
        return words[1:] + [f" ({len(items):,} in all)"] * ([DOTS] in words)

    def _series(self, items: Sequence[Formula], limit: int = ITEMS) -> Words:
        return _commas(
            [[DOTS] if index is None else items[index] for index in self._shown(len(items), limit)]
        )

    def _assigned(self, values: dict[str, Expr], limit: int = ITEMS) -> Words:
        return self._listed([(variable(name), "=", value) for name, value in values.items()], limit)

    def _nonnegative(self, polynomial: Expr) -> Formula:
        return self.write.compared(spliced(polynomial), ">=", ZERO)

    def _factors(self, factor: Factor) -> list[Formula]:
        if isinstance(factor, Step):
            return [[Token("step", str(factor.number))]]
        if isinstance(factor, Square):
            return [self._enclosed(base) + formulas.power(2 * k) for base, k in powers(factor.base)]
        if not isinstance(factor, Nonnegative | Vanishing):
            raise TypeError("a Gram factor must first become squares")
        if isinstance(factor, Vanishing) and factor.multiplier is not ONE:
            return [self.write.factor(factor.multiplier), self._enclosed(factor.polynomial)]
        return [self._enclosed(factor.polynomial)]

    def _enclosed(self, polynomial: Expr) -> Formula:
        formula = self.write.polynomial(polynomial)
        is_bare = len(formula) == 1 and polynomial.degree and not self.write.is_loose(polynomial)
        return formula if is_bare else formulas.bracketed(formula)

    def _term(self, term: Term) -> Formula:
        times = Counter(factor.polynomial for factor in term.factors if isinstance(factor, Nonnegative))
        factors = []
        for factor in term.factors:
            if not isinstance(factor, Nonnegative):
                factors += self._factors(factor)
            elif exponent := times.pop(factor.polynomial, 0):
                factors.append(self._enclosed(factor.polynomial) + formulas.power(exponent))
        parts = [self.write.number(abs(term.weight))] if abs(term.weight) != 1 or not factors else []
        parts += [[DOTS] if index is None else factors[index] for index in self._shown(len(factors), ITEMS)]
        return [MINUS if term.weight < 0 else PLUS, *formulas.joined(parts, TIMES)]

    def _equation(self, left: Formula, terms: list[Term], limit: int) -> Equation:
        pending = squares.as_squares(terms)
        shown, size = [], 0
        for term in islice(pending, limit if self.is_abridged else None):
            shown.append(self._term(term))
            size += formulas.length(shown[-1])
            if self.is_abridged and size > SUM_WIDTH:
                break
            if size > formulas.OVERRUN * formulas.MAX_CHARACTERS:
                raise formulas.too_long()
        if next(pending, None):
            shown.append([PLUS, DOTS])
        return Equation(left, shown or [[PLUS, *self.write.number(fmpq(0))]])

    def heading(self, result: Answer) -> list[Block]:
        """The status and the statement."""
        status = f"no proof of degree {result.degree}" if isinstance(result, NoProof) else result.status
        lists = {status: [result.statement.claim], "given": result.statement.given}
        return [
            *self.statement(lists, result.names),
            *self.matrix(logic_sentence.Sentence.of(result.statement)),
        ]

    def matrix(self, sentence: logic_sentence.Sentence) -> list[Block]:
        """What a claim that `psd` made says of its matrix."""
        if (found := matrix_of(sentence)) is None:
            return []
        vector, rows = found
        coordinates, *written = (_commas(list(map(self.write.polynomial, row))) for row in (vector, *rows))
        said: Words = ["the claim, for all ", *coordinates, ", is that this matrix is positive semidefinite:"]
        shown: list[Words] = [
            ["..."] if row is None else ["[", *written[row], "]"] for row in self._shown(len(rows), ITEMS)
        ]
        return [Sentence(said, "matrix:"), *(Sentence(row, is_indented=True) for row in shown)]

    def statement(self, lists: Mapping[str, Sequence[logic.Formula]], names: Sequence[str]) -> list[Block]:
        stated = {label: self._all_stated(parts) for label, parts in lists.items() if parts}
        blocks: list[Block] = [
            Sentence(_commas(parts) + [f" ({len(lists[label]):,} in all)"] * ([DOTS] in parts), f"{label}:")
            for label, parts in stated.items()
        ]
        return blocks + self.notes(stated, names)

    def _all_stated(self, relations: Sequence[logic.Formula]) -> list[Formula]:
        whole, size, few = [], 0, self._shown(len(relations), ITEMS)
        for relation in relations:
            whole.append(self._stated(relation))
            size += formulas.length(whole[-1])
            if size > STATEMENT_WIDTH and len(few) < len(relations):
                return [[DOTS] if index is None else self.write.relation(relations[index]) for index in few]
        return whole

    def notes(self, stated: Mapping[str, Sequence[Formula]], names: Sequence[str]) -> list[Block]:
        """What could mislead in a statement that is shown as these formulas."""
        notes = [f"{lookalike_notice(*pair)}, but differ." for pair in lookalikes(names)]
        tokens = (token for parts in stated.values() for formula in parts for token in formula)
        if any("..." in token.text for token in tokens if token.kind not in ("name", "term")):
            notes.append("the statement is abridged; .claim and .given hold all of it.")
        return [Sentence([note], "note:") for note in notes]

    def _stated(self, relation: logic.Formula) -> Formula:
        whole = self.write.within(relation, STATEMENT_WIDTH) if self.is_abridged else None
        return whole or self.write.relation(relation)

    def legend(self, blocks: Iterable[Block]) -> list[Block]:
        """What the letters for terms in these blocks stand for."""
        parts = (part for block in blocks for part in contents(block))
        entries = self.write.legend(part for part in parts if not isinstance(part, str))
        return [Sentence(self._series(entries, STEPS), "with:")] if entries else []

    def evidence(self, result: Answer) -> list[Block]:
        if isinstance(result, Theorem):
            return self._proof(result)
        if isinstance(result, Refutation):
            return self._refutation(result)
        if isinstance(result, NoProof):
            claim, witness = result.statement.claim.polynomial, result.pseudo_expectation
            value = expectation(claim, witness.names, witness.moments)
            return [
                Sentence(
                    [
                        f"A pseudo-expectation of degree {result.degree} gives ",
                        self.write.polynomial(spliced(claim)),
                        " the value ",
                        self.write.number(value),
                        ".",
                    ]
                ),
                Sentence(["The claim may still be true, with a proof of higher degree or a denominator."]),
            ]
        return [Sentence([result.reason])] if isinstance(result, Undecided) else []

    def _refutation(self, result: Refutation) -> list[Block]:
        claim = result.statement.claim
        left, right = (constant(evaluate(side, result.coordinates)) for side in (claim.left, claim.right))
        point = {name: constant(value) for name, value in result.coordinates.items()}
        value = self.write.number(evaluate(claim.polynomial, result.coordinates))
        holding = "the hypotheses hold, but " if result.statement.given else ""
        verdict: Words = [f"There {holding}the claim reads " if point else "The claim reads "]
        verdict += [self.write.compared(left, claim.operator, right)]
        if claim.polynomial is not claim.left:
            verdict += [": ", [*self.write.polynomial(spliced(claim.polynomial)), EQUALS, *value]]
        where = [Sentence(self._assigned(point, 4 * ITEMS), "at:")] if point else []
        return [*where, Sentence([*verdict, "."])]

    def summary(self, theorem: Theorem) -> list[Block]:
        """The degree, and what a reader must not overlook."""
        division = "with a denominator" if theorem.uses_denominator else "no denominator"
        blocks: list[Block] = [Sentence([f"degree {theorem.degree}, {division}"], "proof:")]
        return blocks + [Sentence([VACUOUS], "note:")] * theorem.vacuous

    def steps(self, theorem: Theorem, limit: int = STEPS) -> list[Block]:
        return [*self.summary(theorem), *self.outline(theorem.fact, limit)]

    def _proof(self, theorem: Theorem) -> list[Block]:
        return [*self.summary(theorem), *self.derivation(theorem.fact, theorem.statement.claim.polynomial)]

    def derivation(self, conclusion: Fact, polynomial: Expr) -> Iterator[Block]:
        """The identities which show that the polynomial is nonnegative, or else the last steps."""
        steps = steps_of(conclusion)
        divisions = [fact for fact in steps if fact.rule in EXCUSES]
        is_plain = len(divisions) <= MAX_DIVISIONS and all(fact.rule in RULES for fact in steps)
        if (known := squares.multiplied_out(steps) if is_plain else None) is None:
            yield from self.outline(conclusion, SUMMARY_STEPS)
            return
        for fact in divisions:
            yield from self._division(fact, known)
        if not _is_division(known[conclusion], divisions):
            yield self._equation(self.write.polynomial(spliced(polynomial)), known[conclusion], TERMS)

    def _division(self, fact: Fact, known: dict[Fact, list[Term]]) -> Iterator[Block]:
        q, f = _denominator(fact), spliced(fact.polynomial)
        # With the denominator 0, the step shows that an even power of f is not positive.
        is_trivial = q is ZERO and "surplus" in fact.arguments
        if is_trivial and f.kind == "sum" and all(weight < 0 for weight in f.numbers):
            f = negative(f)
        multiple = [*self.write.factor(q), TIMES, *self.write.factor(f)]
        for role, premise in fact.arguments.items():
            if not isinstance(premise, Fact) or _is_division(known[premise], steps_of(premise)):
                continue
            if role == "multiple":
                left = multiple
            elif role == "surplus":
                even_power = formulas.power(2 * fact.arguments["power"])
                start = [formulas.NEGATIVE] if is_trivial else [*multiple, MINUS]
                left = [*start, *formulas.bracketed(self.write.polynomial(f)), *even_power]
            elif role in ("excess", "denominator"):
                left = self.write.polynomial(q)
            else:
                yield Sentence(["Where ", self.write.compared(q, "=", ZERO), ":"])
                left = self.write.polynomial(f)
            floor = [Term(fact.arguments["floor"], ())] if role == "excess" else []
            equation = self._equation(left, known[premise] + floor, TERMS)
            # An identity such as x^2 + y^2 = x^2 + y^2 says nothing.
            if [token for term in equation.terms for token in term][1:] != left:
                yield equation
        if is_trivial:
            yield Sentence(["An even power cannot be negative, so ", self.write.compared(f, "=", ZERO), "."])
        else:
            yield Sentence(["The denominator ", *self._excuse(fact), ", so ", self._nonnegative(f), "."])

    def _excuse(self, fact: Fact) -> Words:
        return [self.write.polynomial(_denominator(fact)), *EXCUSES[fact.rule](self, fact.arguments)]

    def _by_continuity(self, given: Mapping[str, Any]) -> Words:
        point = self._assigned({name: constant(value) for name, value in given["point"].items()})
        return [" is nonnegative, and nonzero at ", *point, "; its zeros follow by continuity"]

    def outline(self, conclusion: Fact, limit: int = STEPS) -> Iterator[Block]:
        """Numbered steps, each after those that it uses. If they are many, those nearest the conclusion."""
        steps = numbered_steps(conclusion)
        numbers = {fact: number for number, fact in enumerate(steps, 1)}
        if self.is_abridged and len(steps) > limit:
            steps = nearest(conclusion, numbers, limit)
            yield Sentence([f"{len(steps)} of {len(numbers):,} steps, those nearest the conclusion:"])
        # Several formulas share a step's line.
        brief = Narrator(self.write.of_width(STEP_WIDTH)) if self.is_abridged else self
        for fact in steps:
            assumed = [
                (h.polynomial, "=" if h.is_equality else ">=", ZERO) for h in fact.polynomial_hypotheses
            ]
            listed = brief._listed(assumed, STEP_ITEMS)
            if len(assumed) < len(fact.hypotheses):
                stated = as_formulas(fact.hypotheses)
                shown = brief._shown(len(stated), STEP_ITEMS)
                listed = _commas([[DOTS] if i is None else brief.write.relation(stated[i]) for i in shown])
            given: Words = [", given ", *listed] if listed else []
            words = [self._nonnegative(fact.polynomial), *given, f" (degree {fact.degree})"]
            yield Sentence(words, f"[{numbers[fact]}]")
            yield REASONS[fact.rule](brief, fact, numbers)

    def _cited(self, facts: Sequence[Fact], numbers: Numbers) -> str:
        shown = self._shown(len(facts), STEP_TERMS)
        return ", ".join("..." if index is None else f"[{numbers[facts[index]]}]" for index in shown)

    def _by_identity(self, fact: Fact, numbers: Numbers) -> Block:
        return self._equation([], local_terms(fact, numbers), STEP_TERMS)

    def _by_substitution(self, fact: Fact, numbers: Numbers) -> Block:
        images = self._assigned(fact.arguments["images"], STEP_ITEMS)
        return _by(f"{self._cited(fact.premises, numbers)} with ", *images)

    def _by_cut(self, fact: Fact, numbers: Numbers) -> Block:
        premise, *lemmas = fact.premises
        proved = [lemma for lemma in lemmas if lemma in numbers]
        ways = ["squares"] * (len(proved) < len(lemmas))
        ways += [f"proved in {self._cited(proved, numbers)}"] * bool(proved)
        return _by(f"[{numbers[premise]}]" + f", whose other hypotheses are {' or '.join(ways)}" * bool(ways))

    def _by_division(self, fact: Fact, numbers: Numbers) -> Block:
        return _by(
            f"division, from {self._cited(fact.premises, numbers)}: the denominator ", *self._excuse(fact)
        )

    def _by_nonzero_division(self, fact: Fact, numbers: Numbers) -> Block:
        multiple, denominator = (numbers[premise] for premise in fact.premises)
        return _by(f"dividing [{multiple}] by [{denominator}], which is not zero")

    def _by_cases(self, fact: Fact, numbers: Numbers) -> Block:
        (options,) = as_formulas([fact.arguments["disjunction"]])
        return _by(f"{self._cited(fact.premises, numbers)}, for the cases ", self.write.relation(options))

    def _by_signs(self, fact: Fact, numbers: Numbers) -> Block:
        split = self.write.polynomial(fact.arguments["split"])
        return _by(f"{self._cited(fact.premises, numbers)}, as ", split, " is positive, zero or negative")

    def on_box(self, fact: Fact) -> Words:
        at_most, write = Token("mark", " <= "), self.write
        sides = [
            [*write.number(low), at_most, *write.polynomial(variable(name)), at_most, *write.number(high)]
            for name, (low, high) in fact.arguments["box"].items()
        ]
        return ["its Bernstein coefficients, which are nonnegative, on ", *self._series(sides)]


def _commas(items: Sequence[Formula]) -> Words:
    words: Words = [word for formula in items for word in (", ", formula)]
    return words[1:]


def _by(first: str, *rest: str | Formula) -> Block:
    return Sentence([f"by {first}", *rest], is_indented=True)


# For each rule that divides: why the zeros of the denominator do no harm.
EXCUSES: dict[str, Callable[[Narrator, Mapping[str, Any]], Words]] = {
    "divide-positive": lambda narrator, given: [" is at least ", narrator.write.number(given["floor"])],
    "divide-cases": lambda *_: [" is nonnegative, and its zeros have their own proof"],
    "divide-continuity": Narrator._by_continuity,
    "divide-stengle": lambda *_: [" is nonnegative, and its multiple is at least an even power"],
}
# For each rule: the line that justifies a numbered step.
REASONS: dict[str, Callable[[Narrator, Fact, Numbers], Block]] = {
    **dict.fromkeys(["square", "equality", "sum", "product", "gram", "ring"], Narrator._by_identity),
    "hypothesis": lambda *_: _by("hypothesis"),
    "substitute": Narrator._by_substitution,
    "cut": Narrator._by_cut,
    **dict.fromkeys(EXCUSES, Narrator._by_division),
    "divide": Narrator._by_nonzero_division,
    "cases": Narrator._by_cases,
    "sign-cases": Narrator._by_signs,
    "bernstein": lambda narrator, fact, _: _by("", *narrator.on_box(fact)),
}


def _denominator(fact: Fact) -> Expr:
    given = fact.arguments
    if fact.rule == "divide-positive":
        return collected(given["excess"].polynomial + given["floor"])
    return collected(given["denominator"].polynomial)


def _is_division(terms: list[Term], facts: Iterable[Fact]) -> bool:
    """Whether the terms only repeat what one of the facts has shown by dividing."""
    return any(
        terms == squares.single(Nonnegative(fact.polynomial)) for fact in facts if fact.rule in EXCUSES
    )
