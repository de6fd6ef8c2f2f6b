"""Proved statements, and the ways to make new ones from them. Every step is a rule of the kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from operator import index
from typing import Any, NoReturn

from flint import fmpq

from sosproofs.checker.derivations import encode_derivation, replay_derivation
from sosproofs.checker.files import Proof, derives_contradiction
from sosproofs.checker.grammar import polynomial_text, relation_text
from sosproofs.kernel import expression, rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, Expr, unscaled
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement, match
from sosproofs.results.base import Answer, Certified, Result
from sosproofs.results.steps import division
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.reading import (
    read_claim,
    read_given,
    read_polynomial,
    read_polynomials,
    read_variable,
    several,
    sign_hypotheses,
)
from sosproofs.syntax.symbolic import Symbols, note_symbols

QUOTED_LENGTH = 80


class Theorem(Answer, Certified):
    """`polynomial >= 0` wherever `given` holds, by a derivation that the kernel has checked.

    Theorems add, multiply, take powers and scale by nonnegative numbers. Each operation acts on
    `polynomial`, so `x <= 1` times `y <= 1` is `(1 - x)*(1 - y) >= 0`, and keeps all hypotheses.
    """

    status = "proved"
    kind = "proof"
    _in_file = ("statement", "claim", "polynomial", "fact", "as_stated")
    # Makes `numpy_number * theorem` reach `__rmul__`.
    __array_ufunc__ = None

    def __init__(self, statement: Statement, fact: Fact, symbols: Symbols | None = None) -> None:
        self._hold(Proof(statement, fact), symbols)

    def _hold(self, evidence: Proof, symbols: Symbols | None = None) -> None:
        super().__init__(evidence.statement, symbols)
        self.fact = evidence.fact

    @property
    def degree(self) -> int:
        """The degree of the derivation, which may exceed the polynomial's."""
        return self.fact.degree

    @property
    def uses_denominator(self) -> bool:
        """Whether a step divided. Such a theorem is true, but says nothing of pseudo-expectations."""
        return self.fact.uses_denominator

    @property
    def vacuous(self) -> bool:
        """Whether the derivation shows that no point meets the hypotheses."""
        return derives_contradiction(self.fact)

    @property
    def graph(self) -> Expr:
        """`polynomial` as the kernel holds it, which is what `sosproofs.polynomial` makes."""
        return self.statement.claim.polynomial

    @cached_property
    def as_stated(self) -> Fact:
        """The fact whose polynomial is written exactly as the claim's, for later steps to build on."""
        return _rewritten(self.fact, self.graph)

    def outline(self) -> str:
        """The derivation as numbered steps that can be followed."""
        from sosproofs.render.text import outline

        return outline(self)

    def to_document(self) -> dict[str, Any]:
        return self._document(**encode_derivation(self.fact))

    def _without_file(self) -> dict[str, Any]:
        """The statement as graphs, beside the derivation. Version 0.1.0 pickled every theorem so."""
        state = {name: value for name, value in vars(self).items() if name != "as_stated"}
        return {**state, "fact": encode_derivation(self.fact)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "file" not in state:
            state = state | {"fact": Proof(state["statement"], replay_derivation(**state["fact"])).fact}
        super().__setstate__(state)

    def __add__(self, other: Any) -> Theorem:
        if isinstance(other, Result):
            return _Sum([(self, 1), (proved(other), 1)])
        weight = _weight(other)
        return _Sum([(self, 1), (TRIVIAL, weight)]) if weight else self

    def __mul__(self, other: Any) -> Theorem:
        if isinstance(other, Result):
            return _Product([(self, 1), (proved(other), 1)])
        return _Sum([(self, _weight(other))])

    def __radd__(self, other: Any) -> Theorem:
        return self.__add__(other)

    def __rmul__(self, other: Any) -> Theorem:
        return self.__mul__(other)

    def __truediv__(self, other: Any) -> Theorem:
        if isinstance(other, Result):
            raise ValueError("dividing by a theorem needs care at its zeros: use .divide(denominator, claim)")
        weight = _weight(other)
        if not weight:
            raise ValueError("a theorem cannot be divided by zero")
        return _Sum([(self, 1 / weight)])

    def __pow__(self, exponent: int) -> Theorem:
        if not hasattr(exponent, "__index__") or exponent < 0:
            raise ValueError(f"a theorem's exponent must be a nonnegative integer, not {exponent!r}")
        if exponent == 1:
            return self
        return concluded(_power(self.as_stated, index(exponent)), self.statement.given, self.symbols)

    def __sub__(self, other: Any = None) -> NoReturn:
        raise ValueError("theorems cannot be subtracted or negated: f >= 0 says nothing of -f")

    __rsub__ = __neg__ = __sub__

    def restate(self, claim: Any, opaque: Any = None, given: Any = None) -> Theorem:
        """The same polynomial, written as `claim`. If it is not, the error names a monomial that differs.

        Sums listed in `opaque` are held as variables, so that their powers are never expanded.
        `given` replaces the list of hypotheses, and must still hold all that the derivation uses.
        """
        symbols = dict(self.symbols)
        sums, stated = several(opaque), several(given)
        known = self._names_for([claim, *sums, *stated])
        relation = read_claim(claim, symbols, known)
        held = read_polynomials(sums, symbols, known)
        hypotheses = (
            _distinct([*self.statement.given, *_new_signs(symbols, self.symbols)])
            if given is None
            else read_given(stated, symbols, known)
        )
        try:
            fact = _rewritten(self.as_stated if held else self.fact, relation.polynomial, held)
        except InvalidProof as error:
            raise InvalidProof(f"the theorem is not {_quoted(relation)}: {error}") from None
        return Theorem(Statement(relation, hypotheses), fact, symbols)

    def substitute(self, images: Mapping[Any, Any] | None = None, /, **named: Any) -> Theorem:
        """Put polynomials in for variables, all at once, in the claim and the hypotheses.

        A theorem `p >= 0` as the image of w puts in p and discharges the hypothesis `w >= 0`.
        Hypotheses that become true inequalities between numbers are discharged too.
        """
        symbols = dict(self.symbols)
        targets = {self._name_of(key): image for key, image in [*(images or {}).items(), *named.items()]}
        proofs = [proved(image) for image in targets.values() if isinstance(image, Result)]
        values = [proved(image).graph if isinstance(image, Result) else image for image in targets.values()]
        polynomials = dict(zip(targets, read_polynomials(values, symbols, self._names_for(values))))
        relations = [self.statement.claim, *self.statement.given]
        sides = expression.substitute([side for r in relations for side in (r.left, r.right)], polynomials)
        claim, *given = (Relation(a, r.operator, b) for r, a, b in zip(relations, sides[::2], sides[1::2]))
        statement = Statement(claim, _distinct([*given, *_new_signs(symbols, self.symbols)]))
        result = Theorem(statement, rules.substitute(self.as_stated, polynomials), symbols)
        assumed = [relation.polynomial for relation in given if not relation.is_equality]
        for value, rest in map(unscaled, assumed):
            if rest is ONE and value >= 0:
                proofs.append(value * TRIVIAL)
        needed = set(assumed)
        useful = [proof for proof in proofs if proof.graph in needed]
        if proofs:
            result.symbols.update(_symbols([result, *proofs]))
        return result.using(*useful) if useful else result

    def _name_of(self, key: Any) -> str:
        if isinstance(key, str) and key in self._name_set:
            return key
        met: Symbols = {}
        node = read_variable(key, met)
        note_symbols({name: self.symbols[name] for name in met if name in self.symbols}, met)
        if node.name not in self._name_set:
            known = abridged(", ".join(self.names), QUOTED_LENGTH) or "none"
            raise ValueError(f"{polynomial_text(node)} is not one of the theorem's variables ({known})")
        return node.name

    def _names_for(self, values: Iterable[Any]) -> frozenset[str]:
        """The theorem's variables, if there is text among the values that could refer to them."""
        return self._name_set if any(isinstance(value, str) for value in values) else frozenset()

    @cached_property
    def _name_set(self) -> frozenset[str]:
        return frozenset(self.names)

    def using(self, *lemmas: Any) -> Theorem:
        """Discharge hypotheses by theorems that prove them, and take on those theorems' hypotheses."""
        proofs = [proved(lemma) for item in lemmas for lemma in several(item)]
        by_graph = {proof.graph: proof for proof in reversed(proofs)}
        stated = [relation.polynomial for relation in self.statement.given if not relation.is_equality]
        used = [assumed.polynomial for assumed in self.fact.polynomial_hypotheses if not assumed.is_equality]
        covered = match([*stated, *used], list(by_graph))
        for proof in proofs:
            if proof.graph not in covered and not match([proof.graph], list(covered)):
                self._refuse_lemma(proof)
        cuts = [_rewritten(by_graph[covered[g]].as_stated, g) for g in used if g in covered]
        kept = [r for r in self.statement.given if r.is_equality or r.polynomial not in covered]
        given = _distinct([*kept, *(relation for proof in proofs for relation in proof.statement.given)])
        fact = rules.cut(self.as_stated, cuts) if cuts else self.as_stated
        return Theorem(Statement(self.statement.claim, given), fact, _symbols([self, *proofs]))

    def _refuse_lemma(self, lemma: Theorem) -> NoReturn:
        claim = _quoted(lemma.statement.claim)
        equalities = [relation.polynomial for relation in self.statement.given if relation.is_equality]
        if match([lemma.graph, -lemma.graph], equalities):
            raise InvalidProof(f"{claim} is an inequality, and cannot discharge an equality")
        listed = abridged(", ".join(map(_quoted, self.statement.given))) or "there are none"
        raise InvalidProof(f"{claim} is none of the theorem's hypotheses ({listed})")

    def divide(
        self,
        denominator: Theorem,
        claim: Any,
        *,
        point: Mapping[Any, Any] | None = None,
        on_zeros: Theorem | None = None,
        power: int | None = None,
    ) -> Theorem:
        """From this theorem `q*f >= 0` and the `denominator` `q >= 0`, the claim `f >= 0`.

        That follows only where q ≠ 0, so one of these must account for the rest:

        - the denominator is stated as `q >= c`, with a number c > 0;
        - all hypotheses are affine, and q ≠ 0 at a `point` that meets them (by default one is sought);
        - `on_zeros` proves the claim given `q == 0`;
        - with `power=k`, this theorem is `q*f - f^(2k) >= 0`.
        """
        if sum(evidence is not None for evidence in (point, on_zeros, power)) > 1:
            raise ValueError("give only one of point, on_zeros and power")
        premises = [self, proved(denominator)]
        symbols = _symbols(premises)
        relation = read_claim(claim, symbols, self._names_for([claim]))
        given = [relation for premise in premises for relation in premise.statement.given]
        given += _new_signs(symbols, _symbols(premises))
        if on_zeros is not None:
            fact, others = division.by_cases(
                self.as_stated, denominator.as_stated, proved(on_zeros).as_stated, on_zeros.statement.given
            )
            given += others
            note_symbols(on_zeros.symbols, symbols)
        elif power is not None:
            fact = rules.divide_stengle(
                relation.polynomial, self.as_stated, denominator.as_stated, index(power)
            )
        else:
            place = None if point is None else read_point(point)
            fact = division.by_floor_or_continuity(
                relation.polynomial, self.as_stated, denominator.as_stated, denominator.statement.claim, place
            )
        return Theorem(Statement(relation, _distinct(given)), fact, symbols)


class _Chain(Theorem):
    """A sum or product that is put to the kernel when first read.

    So `a + b + c + ...` becomes one step with many premises, in linear time and with no nesting.
    """

    def __init__(self, operands: Sequence[tuple[Theorem, Any]]) -> None:
        self._operands = operands
        for operand, _ in operands:
            if type(operand) is not type(self):
                # Settling it now keeps alternating sums and products from recursing later.
                operand.as_stated  # noqa: B018

    def __getattr__(self, name: str) -> Any:
        if name not in ("statement", "fact", "symbols"):
            raise AttributeError(f"'Theorem' object has no attribute {name!r}")
        counts = self._leaves()
        fact = self._combine([leaf.as_stated for leaf in counts], list(counts.values()))
        given = _distinct(relation for leaf in counts for relation in leaf.statement.given)
        super().__init__(Statement(Relation(fact.polynomial, ">=", ZERO), given), fact, _symbols(counts))
        return vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Theorem.__new__, (Theorem,), Theorem(self.statement, self.fact, self.symbols).__getstate__()

    def _combine(self, facts: list[Fact], counts: list[Any]) -> Fact:
        raise NotImplementedError

    def _leaves(self) -> dict[Theorem, Any]:
        """The operands that are not chains of this kind, left to right, each with its total multiplicity."""
        counts: dict[Theorem, Any] = {self: 1}
        finished = []
        stack = [(self, iter(self._operands))]
        while stack:
            operand = next((operand for operand, _ in stack[-1][1] if operand not in counts), None)
            if operand is None:
                finished.append(stack.pop()[0])
                continue
            counts[operand] = 0
            if isinstance(operand, type(self)):
                stack.append((operand, iter(operand._operands)))
        for chain in reversed(finished):
            count = counts.pop(chain)
            for operand, weight in chain._operands:
                counts[operand] += count * weight
        return counts


class _Sum(_Chain):
    def _combine(self, facts: list[Fact], counts: list[Any]) -> Fact:
        return facts[0] if counts == [1] else rules.add(facts, counts)


class _Product(_Chain):
    def _combine(self, facts: list[Fact], counts: list[Any]) -> Fact:
        return _product([_power(fact, count) for fact, count in zip(facts, counts)])


def _product(facts: list[Fact]) -> Fact:
    factors = [fact for fact in facts if fact.polynomial is not ONE] or facts
    return factors[0] if len(factors) == 1 else rules.multiply(factors)


def _power(fact: Fact, exponent: int) -> Fact:
    """f^k as a square, times f if k is odd: a few steps, whatever k is."""
    half, odd = divmod(exponent, 2)
    if not half:
        return fact if odd else TRIVIAL.fact
    square = rules.square(fact.polynomial**half)
    power = rules.multiply([square, fact]) if odd else square
    return _rewritten(power, fact.polynomial**exponent, [fact.polynomial])


def _rewritten(fact: Fact, polynomial: Expr, opaque: Sequence[Expr] = ()) -> Fact:
    if fact.polynomial is polynomial:
        return fact
    try:
        return rules.ring(fact, polynomial, opaque)
    except InvalidProof as error:
        if not opaque:
            raise
        # The identity may still hold once the opaque sums are opened.
        try:
            return rules.ring(fact, polynomial)
        except TooLarge:
            raise error from None


def _distinct(relations: Iterable[Relation]) -> tuple[Relation, ...]:
    """The hypotheses, where `x <= 1` and `1 >= x` count as one."""
    first: dict[tuple[Any, bool], Relation] = {}
    for relation in relations:
        first.setdefault((relation.weakened, relation.is_strict), relation)
    return tuple(first.values())


def _symbols(theorems: Iterable[Theorem]) -> Symbols:
    symbols: Symbols = {}
    for theorem in theorems:
        note_symbols(theorem.symbols, symbols)
    return symbols


def _new_signs(symbols: Symbols, known: Symbols) -> list[Relation]:
    return sign_hypotheses({name: symbol for name, symbol in symbols.items() if name not in known})


def _quoted(relation: Relation) -> str:
    return abridged(relation_text(relation), QUOTED_LENGTH)


def _weight(value: Any) -> fmpq:
    if type(value) in (int, fmpq):
        number, rest = fmpq(value), ONE
    else:
        number, rest = unscaled(read_polynomial(value, {}))
    if rest is not ONE:
        raise ValueError(
            f"{abridged(polynomial_text(rest), QUOTED_LENGTH)} is a polynomial, not a theorem: show that it "
            "is nonnegative with square, assume or prove"
        )
    if number < 0:
        raise ValueError(f"a theorem combines only with nonnegative numbers, not {number}")
    return number


def read_point(point: Mapping[Any, Any]) -> dict[str, fmpq]:
    """Rational coordinates by name, from a map of symbols or names to numbers."""
    coordinates = {}
    for key, value in point.items():
        name = read_variable(key, {}).name
        number, rest = unscaled(read_polynomial(value, {}))
        if not name or rest is not ONE:
            raise ValueError(f"a point maps variables to numbers, not {key} to {value}")
        coordinates[name] = number
    return coordinates


def proved(result: Any) -> Theorem:
    """The result, which must be a theorem: a step that `prove` could not do ends the proof here."""
    if isinstance(result, Theorem):
        return result
    if isinstance(result, Answer):
        raise ValueError(f"the step {_quoted(result.statement.claim)} is not proved, but {result.status}")
    raise ValueError(f"expected a theorem, not {abridged(repr(result), QUOTED_LENGTH)}")


def concluded(fact: Fact, given: Iterable[Relation] = (), symbols: Symbols | None = None) -> Theorem:
    """The theorem that the fact's own polynomial is nonnegative."""
    return Theorem(Statement(Relation(fact.polynomial, ">=", ZERO), tuple(given)), fact, symbols)


# 1 >= 0, of which every nonnegative number is a multiple.
TRIVIAL = concluded(rules.square(ONE))
