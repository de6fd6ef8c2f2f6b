"""Proved statements, and the ways to make new ones from them. Every step is a rule of the kernel."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from operator import index
from typing import Any, NoReturn, cast

from flint import fmpq

from sosproofs.checker.derivations import encode_derivation, replay_derivation
from sosproofs.checker.files import Proof, derives_contradiction
from sosproofs.checker.grammar import polynomial_text
from sosproofs.collector import collecting_rarely
from sosproofs.kernel import expression, rules
from sosproofs.kernel.errors import InvalidProof, TooLarge
from sosproofs.kernel.expression import ONE, ZERO, Expr, unscaled
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.results.base import Answer, Certified, Result
from sosproofs.results.certificate.data import Certificate, GramMatrix, Term
from sosproofs.results.shown import shown
from sosproofs.results.steps import division, ideals, products
from sosproofs.results.steps.chains import chained
from sosproofs.results.steps.discharging import Derived, by_lemmas, without_identities
from sosproofs.results.steps.division import require_squares
from sosproofs.results.steps.hypotheses import (
    QUOTED_LENGTH,
    distinct,
    new_signs,
    quoted,
    read_equalities,
    with_equalities,
)
from sosproofs.results.steps.operands import leaves, read_weight
from sosproofs.results.steps.rewriting import rewritten
from sosproofs.results.steps.substitution import substituted
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.reading import (
    read_claim,
    read_given,
    read_polynomials,
    read_variable,
    several,
)
from sosproofs.syntax.symbolic import Symbols, note_symbols, rational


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

    @collecting_rarely()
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
        """`polynomial` as it is written, in the form that `sosproofs.polynomial` makes."""
        return shown(self.bare_graph, {name: x for name, x in self.symbols.items() if name in self.names})

    @property
    def bare_graph(self) -> Expr:
        """The same as the kernel holds it, without its symbols."""
        return self.statement.claim.polynomial

    @cached_property
    def as_stated(self) -> Fact:
        """The fact whose polynomial is written exactly as the claim's, for later steps to build on."""
        return rewritten(self.fact, self.bare_graph)

    def _certificate(self) -> Certificate:
        return Certificate(self.fact, self.statement.given, self.symbols)

    def terms(self) -> list[Term]:
        """Weighted squares times hypotheses. Their expressions add up to `denominator * polynomial`."""
        return self._certificate().terms()

    @property
    def denominator(self) -> Any:
        """1 unless a step divided. At its zeros the claim rests on that step's evidence, not on the terms."""
        return self._certificate().denominator() if self.uses_denominator else rational(fmpq(1))

    def multipliers(self) -> dict[Any, Any]:
        """The terms by hypothesis: from its polynomial, a product of several, or 1, to the multiplier."""
        return self._certificate().multipliers()

    def gram_matrices(self) -> list[GramMatrix]:
        """The multipliers that are sums of squares, each as an exact matrix over monomials."""
        return self._certificate().gram_matrices()

    def outline(self) -> str:
        """The derivation as numbered steps that can be followed."""
        from sosproofs.render.text import outline

        return outline(self)

    @collecting_rarely()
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

    def _lift(self, theorem: Theorem) -> Theorem:
        """Another theorem, in the form in which it combines with this one."""
        return theorem

    def _beside(self, others: Iterable[Any]) -> Theorem:
        """This theorem, as one for all sizes if any of the others is."""
        lifts = (other._lift(self) for other in others if isinstance(other, Theorem))
        return next((lifted for lifted in lifts if lifted is not self), self)

    def __add__(self, other: Any) -> Theorem:
        if (lifted := self._beside([other])) is not self:
            return lifted.__add__(other)
        if isinstance(other, Result):
            return _Sum([(self, 1), (proved(other), 1)])
        weight = read_weight(other)
        return _Sum([(self, 1), (TRIVIAL, weight)]) if weight else self

    def __mul__(self, other: Any) -> Theorem:
        if (lifted := self._beside([other])) is not self:
            return lifted.__mul__(other)
        if isinstance(other, Result):
            return _Product([(self, 1), (proved(other), 1)])
        return _Sum([(self, read_weight(other))])

    def __radd__(self, other: Any) -> Theorem:
        return self.__add__(other)

    def __rmul__(self, other: Any) -> Theorem:
        return self.__mul__(other)

    def __truediv__(self, other: Any) -> Theorem:
        if isinstance(other, Result):
            raise ValueError("dividing by a theorem needs care at its zeros: use .divide(denominator, claim)")
        weight = read_weight(other)
        if not weight:
            raise ValueError("a theorem cannot be divided by zero")
        return _Sum([(self, 1 / weight)])

    def __pow__(self, exponent: int) -> Theorem:
        if not hasattr(exponent, "__index__") or exponent < 0:
            raise ValueError(f"a theorem's exponent must be a nonnegative integer, not {exponent!r}")
        if exponent == 1:
            return self
        return concluded(products.power(self.as_stated, index(exponent)), self.statement.given, self.symbols)

    def __sub__(self, other: Any = None) -> NoReturn:
        raise ValueError("theorems cannot be subtracted or negated: f >= 0 says nothing of -f")

    __rsub__ = __neg__ = __sub__

    def restate(self, claim: Any, opaque: Any = None, given: Any = None, *, modulo: Any = None) -> Theorem:
        """The same polynomial, written as `claim`. If it is not, the error names a monomial that differs.

        Sums listed in `opaque` are held as variables, so that their powers are never expanded.
        `given` replaces the list of hypotheses, and must still hold all that the derivation uses.
        The polynomials may differ by multiples of the equalities in `modulo`, which become hypotheses.
        """
        symbols = dict(self.symbols)
        sums, stated, moduli = several(opaque), several(given), several(modulo)
        known = self._names_for([claim, *sums, *stated, *moduli])
        relation = read_claim(claim, symbols, known)
        held = read_polynomials(sums, symbols, known)
        zeros = [zero for item in moduli for zero in read_equalities(item, symbols, known)]
        hypotheses = (
            distinct([*self.statement.given, *new_signs(symbols, self.symbols)])
            if given is None
            else read_given(stated, symbols, known)
        )
        fact = self.as_stated if held else self.fact
        try:
            if zeros:
                hypotheses, polynomials = with_equalities(hypotheses, zeros)
                found = ideals.multipliers(relation.polynomial - fact.polynomial, polynomials, held)
                fact = rules.add([fact, *ideals.multiples(found)]) if found else fact
            fact = rewritten(fact, relation.polynomial, held)
        except InvalidProof as error:
            raise InvalidProof(f"the theorem is not {quoted(relation)}: {error}") from None
        require_squares(claim, fact)
        return Theorem(Statement(relation, hypotheses), fact, symbols)

    def substitute(self, images: Mapping[Any, Any] | None = None, /, **named: Any) -> Theorem:
        """Put polynomials in for variables, all at once, in the claim and the hypotheses.

        A theorem `p >= 0` as the image of w puts in p and discharges the hypothesis `w >= 0`.
        Hypotheses that become true inequalities between numbers, or identities, are discharged too.
        """
        if (lifted := self._beside([*(images or {}).values(), *named.values()])) is not self:
            return lifted.substitute(images, **named)
        symbols = dict(self.symbols)
        targets = {self._name_of(key): image for key, image in [*(images or {}).items(), *named.items()]}
        proofs = [proved(image) for image in targets.values() if isinstance(image, Result)]
        values = [
            proved(image).bare_graph if isinstance(image, Result) else image for image in targets.values()
        ]
        polynomials = dict(zip(targets, read_polynomials(values, symbols, self._names_for(values))))
        relations = [self.statement.claim, *self.statement.given]
        sides = expression.substitute([side for r in relations for side in (r.left, r.right)], polynomials)
        claim, *given = (Relation(a, r.operator, b) for r, a, b in zip(relations, sides[::2], sides[1::2]))
        statement = Statement(claim, distinct([*given, *new_signs(symbols, self.symbols)]))
        result = Theorem(statement, substituted(self.as_stated, polynomials), symbols)
        with suppress(InvalidProof, TooLarge):
            if shorter := without_identities(Derived(statement, result.fact)):
                result = Theorem(*shorter, symbols)
        assumed = [relation.polynomial for relation in given if not relation.is_equality]
        for value, rest in map(unscaled, assumed):
            if rest is ONE and value >= 0:
                proofs.append(value * TRIVIAL)
        needed = set(assumed)
        useful = [proof for proof in proofs if proof.bare_graph in needed]
        if proofs:
            result.symbols.update(symbols_of([result, *proofs]))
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
        """Discharge hypotheses by theorems that prove them, and take on those theorems' hypotheses.

        An equality takes two, one for each direction, or the result of `prove` for the equality itself.
        """
        listed = [lemma for item in lemmas for lemma in several(item)]
        if (lifted := self._beside(listed)) is not self:
            return lifted.using(*listed)
        proofs = [part for lemma in listed for part in proved(lemma).inequalities()]
        theorem, *others = (Derived(part.statement, part.as_stated) for part in [self, *proofs])
        return Theorem(*by_lemmas(theorem, others), symbols_of([self, *proofs]))

    def _then(self, others: Sequence[Theorem]) -> Theorem:
        """The chain that starts with this theorem."""
        links = [self, *others]
        claim, fact = chained([link.statement.claim for link in links], [link.as_stated for link in links])
        given = distinct(relation for link in links for relation in link.statement.given)
        return Theorem(Statement(claim, given), fact, symbols_of(links))

    def inequalities(self) -> list[Theorem]:
        """The theorem as inequalities that later steps can use: itself, or both directions of an equality."""
        return [self]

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
        symbols = symbols_of(premises)
        relation = read_claim(claim, symbols, self._names_for([claim]))
        given = [relation for premise in premises for relation in premise.statement.given]
        given += new_signs(symbols, symbols_of(premises))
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
            place = None if point is None else division.read_point(point)
            fact = division.by_floor_or_continuity(
                relation.polynomial, self.as_stated, denominator.as_stated, denominator.statement.claim, place
            )
        require_squares(claim, fact)
        return Theorem(Statement(relation, distinct(given)), fact, symbols)


class _Deferred(Theorem):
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
        counts = leaves(cast(Theorem, self), self._operands_of)
        fact = self._combine([leaf.as_stated for leaf in counts], list(counts.values()))
        given = distinct(relation for leaf in counts for relation in leaf.statement.given)
        super().__init__(Statement(Relation(fact.polynomial, ">=", ZERO), given), fact, symbols_of(counts))
        return vars(self)[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Theorem.__new__, (Theorem,), Theorem(self.statement, self.fact, self.symbols).__getstate__()

    def _combine(self, facts: list[Fact], counts: list[Any]) -> Fact:
        raise NotImplementedError

    def _operands_of(self, part: Theorem) -> Sequence[tuple[Theorem, Any]]:
        """Only a part of this kind is opened."""
        return part._operands if isinstance(part, type(self)) else ()


class _Sum(_Deferred):
    def _combine(self, facts: list[Fact], counts: list[Any]) -> Fact:
        return facts[0] if counts == [1] else rules.add(facts, counts)


class _Product(_Deferred):
    def _combine(self, facts: list[Fact], counts: list[Any]) -> Fact:
        return products.product([products.power(fact, count) for fact, count in zip(facts, counts)])


def symbols_of(theorems: Iterable[Theorem]) -> Symbols:
    symbols: Symbols = {}
    for theorem in theorems:
        note_symbols(theorem.symbols, symbols)
    return symbols


def proved(result: Any) -> Theorem:
    """The result, which must be a theorem: a step that `prove` could not do ends the proof here."""
    if isinstance(result, Theorem):
        return result
    # A bound or a synthesis stands for its theorem.
    if isinstance(result, Result) and isinstance(theorem := getattr(result, "theorem", None), Theorem):
        return theorem
    if isinstance(result, Answer):
        raise ValueError(f"the step {quoted(result.statement.claim)} is not proved, but {result.status}")
    raise ValueError(f"expected a theorem, not {abridged(repr(result), QUOTED_LENGTH)}")


def both_directions(statement: Statement, symbols: Symbols) -> list[Theorem]:
    """The claim and its opposite, where its sides differ by multiples of the equalities that are given."""
    left, right, given = statement.claim.left, statement.claim.right, statement.given
    zero, zeros = concluded(rules.add([]), given, symbols), [r for r in given if r.is_equality]
    try:
        return [zero.restate(Relation(left, operator, right), modulo=zeros) for operator in (">=", "<=")]
    except InvalidProof:
        raise InvalidProof(
            f"{quoted(Relation(left, '==', right))} was proved by contradiction, which a sum-of-squares "
            "proof cannot build on: prove >= and <= separately, and pass both"
        ) from None


def concluded(fact: Fact, given: Iterable[Relation] = (), symbols: Symbols | None = None) -> Theorem:
    """The theorem that the fact's own polynomial is nonnegative."""
    return Theorem(Statement(Relation(fact.polynomial, ">=", ZERO), tuple(given)), fact, symbols)


# 1 >= 0, of which every nonnegative number is a multiple.
TRIVIAL = concluded(products.UNIT)
