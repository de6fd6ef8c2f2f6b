"""Certificates as lists of terms, and their derivations in the kernel."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from flint import fmpq, fmpq_mat

from sosproofs.exact.matrices import echelon_rows, gram_fact
from sosproofs.exact.polynomials import (
    Monomial,
    Polynomial,
    add_up,
    coefficients,
    multiply_out,
    permuted,
    quadratic_form,
)
from sosproofs.kernel import rules
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.rules import Fact
from sosproofs.relaxation.cone import Gram, Interior, Role
from sosproofs.relaxation.problem import Problem
from sosproofs.relaxation.quotient import Span
from sosproofs.relaxation.structure.symmetry import Group, Permutation


@dataclass(frozen=True)
class Term:
    """The product of some inequalities and `bᵀQb`, for a positive definite Q."""

    role: Role
    hypotheses: tuple[int, ...]
    basis: Sequence[Polynomial]
    gram: Gram
    sector: int = 0

    def scaled(self, factor: fmpq) -> "Term":
        return (
            self
            if factor == 1
            else replace(self, gram=[[factor * entry for entry in row] for row in self.gram])
        )

    def polynomial(self, problem: Problem) -> Polynomial:
        return multiply_out(problem.ring, (problem.g[i] for i in self.hypotheses)) * quadratic_form(
            self.basis, self.gram
        )


def terms_of(interior: Interior) -> list[Term]:
    blocks = interior.blocks
    unit = next(block.unit for block in blocks if block.role is interior.cone.essential)
    return [
        Term(block.role, block.hypotheses, block.basis, gram, block.sector).scaled(unit / block.unit)
        for block, gram in zip(blocks, interior.grams)
    ]


def _merged(terms: Sequence[Term]) -> Term:
    """One term for several with the same hypotheses, over an echelon basis of all their squares."""
    elements = [[coefficients(element) for element in term.basis] for term in terms]
    monomials = sorted(
        {m for basis in elements for element in basis for m in element}, key=lambda m: (sum(m), m)
    )[::-1]
    vectors = [[[element.get(m, 0) for m in monomials] for element in basis] for basis in elements]
    pivots, rows = zip(*echelon_rows(fmpq_mat([row for rows in vectors for row in rows])).items())
    total = fmpq_mat(len(rows), len(rows))
    for term, own in zip(terms, vectors):
        spend(TURN * len(rows) ** 2)
        change = fmpq_mat([[row[j] for j in pivots] for row in own])
        gram = fmpq_mat([[term.gram[max(i, j)][min(i, j)] for j in range(len(own))] for i in range(len(own))])
        total += change.transpose() * gram * change
    ring = terms[0].basis[0].context()
    basis = [ring.from_dict({m: entry for m, entry in zip(monomials, row) if entry}) for row in rows]
    return replace(terms[0], basis=basis, gram=[row[: i + 1] for i, row in enumerate(total.tolist())])


def averaged(terms: Sequence[Term], group: Group) -> list[Term]:
    """The terms' average over the group. Single squares stay as they are, for people to read."""
    if len(group) == 1:
        return list(terms)
    result: list[Term] = []
    large: dict[object, list[Term]] = defaultdict(list)
    for term in terms:
        form = quadratic_form(term.basis, term.gram)
        images: dict[tuple[tuple[int, ...], str], Permutation] = {}
        for permutation in group.elements:
            spend(TURN * len(form))
            images.setdefault(
                (group.image(permutation, term.hypotheses), repr(permuted(form, permutation))), permutation
            )
        for (hypotheses, _), permutation in images.items():
            basis = [permuted(element, permutation) for element in term.basis]
            image = replace(term, hypotheses=hypotheses, basis=basis).scaled(fmpq(1, len(images)))
            (result if len(basis) == 1 else large[term.role, hypotheses]).append(image)
    return result + [_merged(alike) if len(alike) > 1 else alike[0] for alike in large.values()]


class Deriver:
    """Turns terms into kernel facts about the user's own expressions."""

    def __init__(self, problem: Problem, ideal: Span) -> None:
        """`ideal` spans the multiples of the equalities, labelled as `equality_multiples` labels them."""
        self.problem, self.ideal = problem, ideal
        self.assumed = [rules.hypothesis(side.expression) for side in problem.inequalities]

    def weighted(self, term: Term) -> tuple[fmpq, Fact]:
        """A weight and a fact whose product is the term."""
        problem, weight = self.problem, fmpq(1)
        factors = [self.assumed[index] for index in term.hypotheses]
        for index in term.hypotheses:
            weight /= problem.inequalities[index].scale
        if len(term.basis) > 1:
            factors.append(gram_fact([problem.user_expression(element) for element in term.basis], term.gram))
        else:
            (base,), weight = term.basis, weight * term.gram[0][0]
            if not base.is_one() or not factors:
                factors.append(rules.square(problem.user_expression(base)))
        return weight, product_of(factors)

    def total(self, terms: Sequence[Term], target: Polynomial | None = None, scale: fmpq | int = 1) -> Fact:
        """`scale` times the terms' sum, with the multiples of equalities that complete it to `target`."""
        problem, parts = self.problem, [self.weighted(term) for term in terms]
        parts = [(weight * scale, fact) for weight, fact in parts]
        if target is not None and problem.e:
            weights = self.ideal.express(
                target - add_up(problem.ring, (term.polynomial(problem) for term in terms))
            )
            if weights is None:
                raise InvalidProof("the certificate does not add up modulo the equalities")
            multipliers: dict[int, dict[Monomial, fmpq]] = defaultdict(dict)
            for (index, shift), weight in weights.items():
                multipliers[index][shift] = weight
            for index, multiplier in sorted(multipliers.items()):
                side = problem.equalities[index]
                expression = problem.user_expression(problem.ring.from_dict(multiplier) * scale / side.scale)
                parts.append((fmpq(1), rules.equality(side.expression, expression)))
        return weighted_sum(parts)


def product_of(facts: Sequence[Fact]) -> Fact:
    return facts[0] if len(facts) == 1 else rules.multiply(facts)


def weighted_sum(parts: Sequence[tuple[fmpq, Fact]]) -> Fact:
    if len(parts) == 1 and parts[0][0] == 1:
        return parts[0][1]
    return rules.add([fact for _, fact in parts], [weight for weight, _ in parts])


def restated(fact: Fact, polynomial: Expr) -> Fact:
    return fact if fact.polynomial is polynomial else rules.ring(fact, polynomial)
