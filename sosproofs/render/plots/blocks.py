"""A theorem's certificate as Gram matrices, one for each product of hypotheses."""

import itertools
from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from sosproofs.checker.derivations import steps_of
from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, power_product
from sosproofs.kernel.rules import Fact
from sosproofs.render.plots.canvas import drawable
from sosproofs.render.prose import EXCUSES
from sosproofs.results.certificate import squares
from sosproofs.results.certificate.squares import Gram, Nonnegative, Square, Term, Vanishing
from sosproofs.results.certificate.tidying import expansions, product_of, spliced
from sosproofs.results.theorem import Theorem
from sosproofs.syntax.notation import ordered_names

# No picture resolves more rows than this.
MAX_ROWS = 1_000


class Block(NamedTuple):
    """`hypotheses · bᵀQb`, for the basis b and the matrix Q."""

    hypotheses: Expr
    basis: list[Expr]
    matrix: fmpq_mat


def undivided(theorem: Theorem) -> Fact:
    """The step that is a sum of squares times hypotheses: the claim, times its denominator if it has one."""
    if not isinstance(theorem := drawable(theorem), Theorem):
        raise ValueError("only a proved theorem has squares to draw")
    fact = theorem.fact
    while fact.rule == "ring" or fact.rule in EXCUSES:
        fact = next(
            fact.arguments[role] for role in ("premise", "multiple", "surplus") if role in fact.arguments
        )
    return fact


def _hypotheses(term: Term) -> list[Expr]:
    return [spliced(f.polynomial) for f in term.factors if isinstance(f, Nonnegative)]


def _too_many_terms() -> TooLarge:
    return TooLarge(
        f"multiplied out, this proof passes a picture's limit of {squares.MAX_TERMS:,} terms, "
        f"or {squares.MAX_SUBSTITUTED_TERMS} in substitutions"
    )


def bases_of(terms: Iterable[Term]) -> list[Expr]:
    """Polynomials of which the terms' squares are combinations, found without taking a matrix apart."""
    bases = []
    for term in terms:
        if prod(len(f.basis) for f in term.factors if isinstance(f, Gram)) > squares.MAX_TERMS:
            raise _too_many_terms()
        fixed = [[f.base] for f in term.factors if isinstance(f, Square)]
        choices = itertools.product(*fixed, *(f.basis for f in term.factors if isinstance(f, Gram)))
        bases += [power_product((base, 1) for base in choice) for choice in choices]
    return bases


def _over_monomials(hypotheses: Expr, terms: list[Term]) -> Block:
    spanning = bases_of(terms)
    names = ordered_names(spanning)
    if (order := len(set().union(*expansions(spanning, names)))) > MAX_ROWS:
        raise TooLarge(f"the squares have {order:,} monomials, and a picture shows at most {MAX_ROWS:,}")
    parts = list(squares.as_squares(terms))
    rows = expansions(bases_of(parts), names)
    support = sorted({m for row in rows for m in row}, key=lambda m: (-len(m), m))
    entries = [[row.get(m, fmpq(0)) for m in support] for row in rows]
    shape = len(rows), len(support)
    weighted = fmpq_mat(*shape, [term.weight * x for term, row in zip(parts, entries) for x in row])
    matrix = fmpq_mat(*shape, [x for row in entries for x in row]).transpose() * weighted
    return Block(hypotheses, [product_of(names, m) for m in support], matrix)


def signed_terms(theorem: Theorem) -> list[Term]:
    """The terms of the `undivided` step, less the multiples of equalities."""
    fact = undivided(theorem)
    if (known := squares.multiplied_out(steps_of(fact))) is None:
        raise _too_many_terms()
    return [t for t in known[fact] if not any(isinstance(f, Vanishing) for f in t.factors)]


def gram_blocks(theorem: Theorem) -> list[Block]:
    """Gram steps keep their own basis. The other squares are gathered over their monomials."""
    blocks, loose = [], dict[frozenset[tuple[Expr, int]], tuple[Expr, list[Term]]]()
    for term in signed_terms(theorem):
        assumed = _hypotheses(term)
        product = power_product((polynomial, 1) for polynomial in assumed)
        rest = [factor for factor in term.factors if not isinstance(factor, Nonnegative)]
        if len(rest) == 1 and isinstance(rest[0], Gram):
            lower, order = rest[0].matrix, len(rest[0].basis)
            entries = [term.weight * lower[max(i, j)][min(i, j)] for i in range(order) for j in range(order)]
            blocks.append(Block(product, list(rest[0].basis), fmpq_mat(order, order, entries)))
        else:
            key = frozenset((polynomial, assumed.count(polynomial)) for polynomial in assumed)
            loose.setdefault(key, (product, []))[1].append(term)
    blocks += [_over_monomials(product, terms) for product, terms in loose.values()]
    blocks = sorted((block for block in blocks if block.basis), key=lambda block: block.hypotheses.degree)
    if not blocks:
        raise ValueError("this proof has no squares to draw")
    return blocks
