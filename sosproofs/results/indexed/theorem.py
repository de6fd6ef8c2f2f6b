"""Theorems for all sizes, and the ways to make new ones from them. Every step is a rule of the kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from operator import index as as_integer
from typing import Any, NoReturn

from flint import fmpq

from sosproofs.checker.derivations import steps_of
from sosproofs.checker.files import derives_contradiction
from sosproofs.checker.indexed.files import IndexedProof
from sosproofs.checker.indexed.grammar import Printer
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ONE, ZERO, Expr, unscaled
from sosproofs.kernel.indexed import rules, terms
from sosproofs.kernel.indexed.instances import require_instance
from sosproofs.kernel.indexed.normal import normal
from sosproofs.kernel.indexed.rules import Universal
from sosproofs.kernel.indexed.statement import Given, IndexedStatement, meaning
from sosproofs.kernel.indexed.terms import Index, letter_of, range_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation
from sosproofs.results.base import Result
from sosproofs.results.indexed.answers import ONE_SIZE_ONLY, IndexedAnswer
from sosproofs.results.indexed.ideals import multiples
from sosproofs.results.indexed.notation import Notation
from sosproofs.results.indexed.replay import lifted, replayed
from sosproofs.results.steps.chains import chain_sides
from sosproofs.results.steps.division import require_squares
from sosproofs.results.steps.operands import read_weight
from sosproofs.results.theorem import TRIVIAL, Theorem, proved
from sosproofs.syntax.indexed.parser import root_of
from sosproofs.syntax.indexed.reading import Reading, statement_in
from sosproofs.syntax.indexed.scope import Scope
from sosproofs.syntax.reading import several


class IndexedTheorem(IndexedAnswer, Theorem):
    """The claim holds at every size wherever `given` does. It adds, multiplies and scales as any theorem.

    Text given to its methods is read in `scope`, which has its ranges, fixed indices and abbreviations.
    """

    kind = "all-sizes-proof"
    _in_file = ("general", "evidence", "facts")  # type: ignore[assignment]

    def __init__(self, general: IndexedStatement, facts: Sequence[Fact], scope: Scope | None = None) -> None:
        self._hold(IndexedProof(general, tuple(facts)), scope)

    def _hold(self, evidence: IndexedProof, scope: Scope | None = None) -> None:  # type: ignore[override]
        self.scope = Scope.joined([*([scope] if scope else []), Scope.of(evidence.general)])
        super().__init__(evidence.general, self.scope.symbols)
        self.evidence, self.facts = evidence, evidence.facts

    def to_document(self) -> dict[str, Any]:
        return self.evidence.document()

    @property
    def fact(self) -> NoReturn:  # type: ignore[override]
        raise ValueError(ONE_SIZE_ONLY)

    @property
    def degree(self) -> int:
        """A bound on the degree of the proof at each size."""
        return max(fact.degree for fact in self.facts)

    @property
    def uses_denominator(self) -> bool:
        return any(fact.uses_denominator for fact in self.facts)

    @property
    def vacuous(self) -> bool:
        """Whether the derivation shows that no arrays of any size meet the hypotheses."""
        return any(map(derives_contradiction, self.facts))

    @property
    def as_stated(self) -> Fact:
        """The fact whose polynomial is written as the claim's. Of `a == b`, that is `a - b >= 0`."""
        return _written(self.facts[0], self.general.claim.polynomial)

    def _as_goals(self) -> list[Fact]:
        return [*map(_written, self.facts, self.general.goals)]

    def at(self, **numbers: int) -> Theorem:
        """The ordinary theorem at these sizes and values of the free indices, in variables such as x_1."""
        general = self.general
        wanted = [*general.sizes, *map(letter_of, general.free)]
        if sorted(numbers) != sorted(wanted):
            raise ValueError(f"give a number for exactly these sizes and indices: {', '.join(wanted)}")
        for name, number in numbers.items():
            if isinstance(number, bool) or not hasattr(number, "__index__"):
                raise ValueError(f"{name} must be a whole number, not {number!r}")
        sizes = {name: as_integer(numbers[name]) for name in general.sizes}
        values = {index: as_integer(numbers[letter_of(index)]) for index in general.free}
        require_instance(general, sizes, values)
        result = replayed(general, self.facts, sizes, values)
        result.symbols.update({name: self.symbols[name] for name in result.names if name in self.symbols})
        return result

    def _lift(self, theorem: Theorem) -> IndexedTheorem:
        return theorem if isinstance(theorem, IndexedTheorem) else for_all_sizes(theorem, self.scope)

    def __add__(self, other: Any) -> IndexedTheorem:
        if not isinstance(other, Result):
            weight = read_weight(other)
            return (
                concluded(rules.add([self.as_stated, rules.square(ONE)], [1, weight]), [self])
                if weight
                else self
            )
        parts = [self, for_all_sizes(other)]
        return concluded(
            rules.add([term for part in parts for term in _operands(part.as_stated, "sum")]), parts
        )

    def __mul__(self, other: Any) -> IndexedTheorem:
        if not isinstance(other, Result):
            return concluded(rules.add([self.as_stated], [read_weight(other)]), [self])
        parts = [self, for_all_sizes(other)]
        factors = [factor for part in parts for factor in _operands(part.as_stated, "product")]
        return concluded(rules.multiply(factors), parts)

    def __radd__(self, other: Any) -> IndexedTheorem:
        return self._lift(other) + self if isinstance(other, Theorem) else self + other

    def __rmul__(self, other: Any) -> IndexedTheorem:
        return self._lift(other) * self if isinstance(other, Theorem) else self * other

    def __truediv__(self, other: Any) -> IndexedTheorem:
        if isinstance(other, Result) or not read_weight(other):
            raise ValueError("a theorem is divided by a positive number, or with .divide(denominator, claim)")
        return self * (1 / read_weight(other))

    def __pow__(self, exponent: int) -> IndexedTheorem:
        if not hasattr(exponent, "__index__") or exponent < 0:
            raise ValueError(f"a theorem's exponent must be a nonnegative integer, not {exponent!r}")
        half, odd = divmod(as_integer(exponent), 2)
        fact = self.as_stated
        return concluded(rules.multiply([rules.square(fact.polynomial**half), *[fact] * odd]), [self])

    def _stated(self, claim: Relation, facts: Sequence[Fact], scope: Scope | None = None) -> IndexedTheorem:
        scope = scope or self.scope
        return IndexedTheorem(statement_in(scope, claim, self.general.given), facts, scope)

    def sum_over(self, *letters: str) -> IndexedTheorem:
        """Both sides summed over these indices, none of which a hypothesis may fix."""
        indices = [self.scope.index(letter) for text in letters for letter in text.replace(",", " ").split()]
        claim = self.general.claim
        left, right = (
            side if side is ZERO else terms.over(indices, side) for side in (claim.left, claim.right)
        )
        return self._stated(
            Relation(left, claim.operator, right), [rules.sum_over(f, indices) for f in self.facts]
        )

    def times(self, multiplier: Any) -> IndexedTheorem:
        """From the equality `a == b`, `multiplier*(a - b) == 0`, for a multiplier of any sign."""
        if len(self.facts) != 2:
            raise ValueError(
                "only an equality takes a multiplier of any sign: multiply an inequality by a theorem"
            )
        reading = Reading([multiplier], self.scope)
        factor = reading.only_term()
        facts = [_multiple(factor, *self.facts), _multiple(-factor, *self.facts)]
        return self._stated(
            Relation(factor * self.general.claim.polynomial, "==", ZERO), facts, reading.scope
        )

    def restate(
        self, claim: Any, opaque: Any = None, given: Any = None, *, modulo: Any = None, converse: Any = None
    ) -> IndexedTheorem:
        """The same polynomial, written as `claim`. If it is not, the error names a monomial that differs.

        `given` replaces the list of hypotheses. An equality needs a `converse`, the theorem of its other
        direction, unless this one is an equality. Powers of sums over an index need no `opaque`.
        The two may differ by sums of multiples of the equalities in `modulo`, which become hypotheses.
        """
        parts = [self, *([] if converse is None else [for_all_sizes(converse)])]
        reading = Reading([claim, *several(given)], Scope.joined(part.scope for part in parts))
        relation, formulas = reading.claim(), reading.formulas[1:]
        stated = [each for formula in formulas for each in reading.hypotheses(*formula)]
        reading.finish()
        hypotheses = _given(parts) if given is None else stated
        zeros, scope = _equalities(several(modulo), hypotheses, reading.scope)
        general = statement_in(scope, relation, [*hypotheses, *zeros])
        offered = [fact for part in parts for fact in part.facts]
        chosen = [_fitted(offered, goal, zeros, general) for goal in general.goals]
        for fact in chosen:
            require_squares(claim, fact)
        return IndexedTheorem(general, chosen, scope)

    def _then(self, others: Sequence[Theorem]) -> IndexedTheorem:
        links = [self, *map(for_all_sizes, others)]
        scope = Scope.joined(link.scope for link in links)
        operator, sides = chain_sides(
            [link.general.claim for link in links],
            lambda a, b: a is b or not normal(a - b),
            Printer(scope.abbreviations.values()).relation,
        )
        general = statement_in(scope, Relation(sides[0], operator, sides[-1]), _given(links))
        # An equality's first fact is its direction >=, and its last is <=.
        places = {">=": [0], "<=": [-1], "==": [0, -1]}[operator]
        facts = [rules.add([link._as_goals()[place] for link in links]) for place in places]
        return IndexedTheorem(general, facts, scope)

    def substitute(self, images: Mapping[Any, Any] | None = None, /, **named: Any) -> IndexedTheorem:
        """Replace arrays, variables and free indices at once, in the claim and the hypotheses.

        `{"a_i": "x_i^2"}` replaces the whole array a, and `k="l"` an index. A theorem `p >= 0` as an image
        puts in p, and discharges the hypothesis that it is nonnegative.
        """
        pairs = [*(images or {}).items(), *named.items()]
        lemmas = {key: for_all_sizes(value) for key, value in pairs if isinstance(value, Result)}
        scope = Scope.joined([self.scope, *(lemma.scope for lemma in lemmas.values())])
        indices = {scope.index(key): scope.index(value) for key, value in pairs if key in self.general.ranges}
        table = {}
        for key, value in (pair for pair in pairs if pair[0] not in self.general.ranges):
            pattern = Reading([key], scope).only_term()
            if (
                self.general.shapes.get(pattern.name) != terms.array_of(pattern)[1]
                or pattern.kind != "variable"
            ):
                raise ValueError(f"{key} is not one of the theorem's variables, or an array with its indices")
            if key in lemmas:
                table[pattern] = lemmas[key].general.claim.polynomial
            else:
                reading = Reading([value], scope)
                table[pattern], scope = reading.only_term(), reading.scope
        result = self.instantiated(table, indices, {}, scope)
        numbers = (unscaled(each.relation.polynomial) for each in result.general.given)
        evident = [for_all_sizes(value * TRIVIAL) for value, rest in numbers if rest is ONE and value > 0]
        for lemma in [*lemmas.values(), *evident]:
            result = result._using(lemma) or result
        # An image's free index was fixed only while the hypothesis on its sign stood.
        return IndexedTheorem(result.general, result.facts, scope)

    def with_ranges(self, **sizes: str) -> IndexedTheorem:
        """The theorem with other names for its sizes or indices: `with_ranges(n="m", i="k", j="l")`."""
        general = self.general
        if unknown := sizes.keys() - {*general.sizes, *general.ranges}:
            raise ValueError(f"{min(unknown)} is not one of the theorem's sizes or indices")
        indices = {i: ":".join(sizes.get(part, part) for part in i.split(":")) for i in general.indices}
        renamed = {name: new for name, new in sizes.items() if name in general.sizes}
        labels = {t.name: terms.substitute(t, {}, indices, renamed) for t in general.abbreviations}
        return self.instantiated({}, indices, renamed, Scope(abbreviations=labels))

    def instantiated(
        self,
        images: Mapping[Expr, Expr],
        indices: Mapping[Index, Index],
        sizes: Mapping[str, str],
        scope: Scope,
    ) -> IndexedTheorem:
        """`substitute` in the kernel's terms. Hypotheses that become 0 >= 0 or 0 == 0 are dropped."""
        images = dict(images)
        # The variable for a square root is named after its radicand, so the name must follow that.
        for relation in (each.relation for each in self.general.given if each.relation.is_equality):
            for root in relation.left.children[:1]:
                if root.name.startswith("sqrt(") and relation.left is root**2:
                    radicand = terms.substitute(relation.right, images, indices, sizes)
                    if radicand is not relation.right:
                        images.setdefault(root, root_of(radicand, scope))

        def image(given: Given) -> Given:
            # As parts of one term, the two sides get the same names for their quantified indices.
            relation = given.relation
            pair = terms.named("left", (), relation.left) + terms.named("right", (), relation.right)
            moved = Universal(pair, ">=", given.indices).substituted(images, indices, sizes)
            left, right = (side.children[0] for side in moved.polynomial.children)
            return Given(replace(relation, left=left, right=right), moved.indices)

        given = [
            each
            for each in map(image, self.general.given)
            if each.relation.is_strict or meaning(each.assumed)
        ]
        facts = [rules.substitute(f, list(images), list(images.values()), indices, sizes) for f in self.facts]
        return IndexedTheorem(
            statement_in(scope, image(Given(self.general.claim)).relation, given), facts, scope
        )

    def _proof_of(self, assumed: Universal) -> Fact | None:
        """This theorem as a derivation of the assumed inequality at its own indices, if it is one."""
        for fact in self.facts if assumed.operator == ">=" else ():
            own, goal = sorted(terms.free(fact.polynomial) - rules.fixed(fact)), normal(fact.polynomial)
            for places in permutations(own, len(assumed.indices)):
                fits = [*map(range_of, places)] == [*map(range_of, assumed.indices)]
                if fits and normal(assumed.at(places)) == goal:
                    if places != assumed.indices:
                        fact = rules.substitute(fact, indices=dict(zip(places, assumed.indices)))
                    return _written(fact, assumed.polynomial)
        return None

    def _using(self, lemma: IndexedTheorem) -> IndexedTheorem | None:
        kept = [given for given in self.general.given if lemma._proof_of(given.assumed) is None]
        if len(kept) == len(self.general.given):
            return None
        facts = []
        for fact in self._as_goals():
            for assumed, _ in rules.uses(fact):
                if (proof := lemma._proof_of(assumed)) is not None:
                    fact = rules.discharge(fact, proof, assumed.indices)
            facts.append(fact)
        scope = Scope.joined([self.scope, lemma.scope])
        return IndexedTheorem(
            statement_in(scope, self.general.claim, [*kept, *lemma.general.given]), facts, scope
        )

    def using(self, *lemmas: Any) -> IndexedTheorem:
        """Discharge hypotheses `g >= 0` by theorems that prove them, and take on their hypotheses."""
        result = self
        for lemma in (for_all_sizes(each) for item in lemmas for each in several(item)):
            if (discharged := result._using(lemma)) is None:
                listed = ", ".join(result.given) or "there are none"
                raise InvalidProof(f"{lemma.claim} is none of the theorem's weak inequalities ({listed})")
            result = discharged
        return result

    def divide(self, denominator: Theorem, claim: Any, *, on_zeros: Theorem | None = None) -> IndexedTheorem:  # type: ignore[override]
        """From this theorem `q*f >= 0` and the `denominator` `q >= 0`, the claim `f >= 0`.

        One of these must account for the zeros of q: the denominator is stated as `q >= c` with a number
        c > 0; it is an assumed `q > 0`; or `on_zeros` proves the claim given `q == 0`.
        """
        parts = [
            self,
            below := for_all_sizes(denominator),
            *([] if on_zeros is None else [for_all_sizes(on_zeros)]),
        ]
        reading = Reading([claim], Scope.joined(part.scope for part in parts))
        relation, given = reading.claim(), _given(parts[:2])
        stated, bound = below.as_stated, below.general.claim
        floor, rest = unscaled(bound.left if bound.operator == "<=" else bound.right)
        if on_zeros is not None:
            zeros = [
                each for each in parts[2].general.given if not each.indices and each.relation.is_equality
            ]
            case = next(
                (each for each in zeros if not normal(each.relation.polynomial - stated.polynomial)), None
            )
            stated = _written(stated, case.relation.polynomial) if case else stated
            fact = rules.divide_zeros(self.as_stated, stated, parts[2].as_stated)
            given += [each for each in parts[2].general.given if each is not case]
        elif rest is ONE and floor > 0:
            fact = rules.divide_floor(relation.polynomial, self.as_stated, stated, floor)
        elif stated.rule == "hypothesis-at" and any(each.relation.is_strict for each in below.general.given):
            positive, indices, at = (stated.arguments[name] for name in ("polynomial", "indices", "at"))
            fact = rules.divide_strict(relation.polynomial, self.as_stated, positive, indices, at)
        else:
            raise InvalidProof("the denominator may be zero: state it as q >= c with c > 0, or pass on_zeros")
        require_squares(claim, fact)
        return IndexedTheorem(statement_in(reading.scope, relation, given), [fact], reading.scope)


def _written(fact: Fact, polynomial: Expr) -> Fact:
    return fact if fact.polynomial is polynomial else rules.identity(fact, polynomial)


def _equalities(values: Sequence[Any], known: Sequence[Given], scope: Scope) -> tuple[list[Given], Scope]:
    """The equalities of `modulo`, each as it is already written if it is among the known hypotheses."""
    reading = Reading(values, scope)
    stated = [each for formula in reading.formulas for each in reading.hypotheses(*formula)]
    reading.finish()
    if not all(each.relation.is_equality for each in stated):
        raise ValueError("modulo takes equalities, such as w_i^2 == w_i")
    written = {meaning(each.assumed): each for each in known if stated and each.relation.is_equality}
    return [written.get(meaning(each.assumed), each) for each in stated], reading.scope


def _fitted(offered: Sequence[Fact], goal: Expr, zeros: Sequence[Given], general: IndexedStatement) -> Fact:
    """The fact whose polynomial is the goal, up to the zeros. If none is, the kernel will name a monomial."""
    if not offered[1:] and not zeros:
        return offered[0]
    equalities, notation = [each.assumed for each in zeros], Notation(general)
    for fact in offered:
        if (found := multiples(normal(goal - fact.polynomial), equalities, notation)) is not None:
            return rules.add([fact, *found]) if found else fact
    if zeros:
        raise InvalidProof(
            "no multiples of the equalities were found that turn the theorem into the claim: if there are "
            "some, add each as assume(equality, times=...)"
        )
    return offered[0]


def _operands(fact: Fact, rule: str) -> list[Fact]:
    """So that `a + b + c + ...` is one step, and no deep nest."""
    return fact.premises if fact.rule == rule and not fact.arguments.get("weights") else [fact]


def _multiple(factor: Expr, above: Fact, below: Fact) -> Fact:
    """From ⊢ e and ⊢ −e, ⊢ f·e. Only an equality that is itself assumed has this in degree deg f + deg e."""
    if above.rule == "equality-at":
        return rules.equality(**{**above.arguments, "multiplier": factor * above.arguments["multiplier"]})
    parts = [
        rules.multiply([rules.square(factor + 1), above]),
        rules.multiply([rules.square(factor - 1), below]),
    ]
    return rules.add(parts, [fmpq(1, 4)] * 2)


def _given(theorems: Iterable[IndexedTheorem]) -> list[Given]:
    return [given for theorem in theorems for given in theorem.general.given]


def concluded(fact: Fact, parts: Sequence[IndexedTheorem] = (), scope: Scope | None = None) -> IndexedTheorem:
    """The theorem that the fact's own polynomial is nonnegative, under the hypotheses of the parts."""
    joined = Scope.joined([*([scope] if scope else []), *(part.scope for part in parts)])
    return IndexedTheorem(
        statement_in(joined, Relation(fact.polynomial, ">=", ZERO), _given(parts)), [fact], joined
    )


def for_all_sizes(result: Any, scope: Scope | None = None) -> IndexedTheorem:
    """The result, which must be a theorem. An ordinary one is about plain variables."""
    if isinstance(result, IndexedTheorem):
        return result
    if isinstance(result, IndexedAnswer):
        raise ValueError(f"the step {result.claim} is not proved, but {result.status}")
    statement = proved(result).statement
    general = IndexedStatement(statement.claim, tuple(map(Given, statement.given)))
    joined = Scope.joined([scope or Scope(), Scope(symbols=result.symbols)])
    return IndexedTheorem(general, [lifted(steps_of(result.fact))], joined)
