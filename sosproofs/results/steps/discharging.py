"""Taking hypotheses out of a theorem: those that lemmas prove, and equalities that are identities."""

from collections.abc import Sequence
from typing import NamedTuple, NoReturn

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import ZERO, Expr
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Statement, match
from sosproofs.results.steps import equalities
from sosproofs.results.steps.hypotheses import distinct, quoted
from sosproofs.results.steps.rewriting import rewritten
from sosproofs.syntax.notation import abridged


class Derived(NamedTuple):
    """A statement and its derivation, which the kernel has yet to hold to each other."""

    statement: Statement
    fact: Fact

    def assumed(self, is_equality: bool) -> list[Expr]:
        """The polynomials of one kind of hypothesis, as the statement and the derivation write them."""
        assumed = [
            *(relation.weakened for relation in self.statement.given),
            *self.fact.polynomial_hypotheses,
        ]
        return list(dict.fromkeys(h.polynomial for h in assumed if h.is_equality is is_equality))


def without_identities(theorem: Derived) -> Derived | None:
    """None if no equality among the hypotheses is an identity."""
    if not (identities := match(theorem.assumed(is_equality=True), [ZERO])):
        return None
    replacements = {zero: equalities.from_equalities(zero, []) for zero in identities}
    kept = tuple(r for r in theorem.statement.given if not (r.is_equality and r.polynomial in identities))
    fact = equalities.discharged(theorem.fact, replacements)
    return Derived(Statement(theorem.statement.claim, kept), fact)


def _refuse(lemma: Statement, theorem: Derived) -> NoReturn:
    claim, polynomial = quoted(lemma.claim), lemma.claim.polynomial
    if match([polynomial, -polynomial], theorem.assumed(is_equality=True)):
        raise InvalidProof(
            f"{claim} is an inequality, and cannot discharge an equality alone: pass its opposite too"
        )
    listed = abridged(", ".join(map(quoted, theorem.statement.given))) or "there are none"
    raise InvalidProof(f"{claim} is none of the theorem's hypotheses ({listed})")


def by_lemmas(theorem: Derived, lemmas: Sequence[Derived]) -> Derived:
    """With the lemmas' hypotheses in place of their claims. Each lemma must be of use."""
    by_graph = {lemma.statement.claim.polynomial: lemma.fact for lemma in reversed(lemmas)}
    signs, zeros = theorem.assumed(is_equality=False), theorem.assumed(is_equality=True)
    matched = match([*signs, *zeros, *(-zero for zero in zeros)], list(by_graph))
    covered = matched.keys() & signs
    settled = dict.fromkeys(zero for zero in zeros if zero in matched and -zero in matched)
    useful = match(by_graph, [*covered, *settled, *(-zero for zero in settled)])
    for lemma in lemmas:
        if lemma.statement.claim.polynomial not in useful:
            _refuse(lemma.statement, theorem)

    def proof_of(polynomial: Expr) -> Fact:
        return rewritten(by_graph[matched[polynomial]], polynomial)

    statement, fact = theorem
    used = [assumed.polynomial for assumed in fact.polynomial_hypotheses if not assumed.is_equality]
    if cuts := [proof_of(g) for g in used if g in covered]:
        fact = rules.cut(fact, cuts)
    if settled:
        replacements = {e: equalities.from_inequalities(e, proof_of(e), proof_of(-e)) for e in settled}
        fact = equalities.discharged(fact, replacements)
    kept = [r for r in statement.given if r.polynomial not in (settled if r.is_equality else covered)]
    given = distinct([*kept, *(relation for lemma in lemmas for relation in lemma.statement.given)])
    return Derived(Statement(statement.claim, given), fact)
