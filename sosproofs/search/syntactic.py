"""Proofs from a claim's form, for when its zeros are too degenerate for the numerics."""

from collections.abc import Callable
from dataclasses import replace

from sosproofs.exact.polynomials import degree, multiply_out
from sosproofs.kernel import rules
from sosproofs.kernel.expression import ZERO
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, Statement
from sosproofs.relaxation.problem import Problem
from sosproofs.results.steps.evident import Evident, NotEvident

# Factoring cannot be interrupted.
MAX_FACTORED_TERMS = 3_000


def as_written(problem: Problem) -> Fact | None:
    """If the claim is already written as sums and products of squares and hypotheses."""
    try:
        return Evident(problem.statement.given).nonnegative(problem.claim.expression)
    except NotEvident:
        return None


def by_square_factor(problem: Problem, prover: Callable[[Statement, int], Fact | None]) -> Fact | None:
    """If the claim is s²·h, from a proof of h. The prover is told how much of the degree s² takes."""
    if not 0 < len(problem.f) <= MAX_FACTORED_TERMS:
        return None
    root = multiply_out(problem.ring, (p ** (times // 2) for p, times in problem.f.factor_squarefree()[1]))
    if not degree(root):
        return None
    rest = Relation(problem.user_expression(problem.f / root**2 * problem.claim.scale), ">=", ZERO)
    if (fact := prover(replace(problem.statement, claim=rest), 2 * degree(root))) is None:
        return None
    factors = [rules.square(problem.user_expression(root)), rules.ring(fact, rest.polynomial)]
    return rules.ring(rules.multiply(factors), problem.claim.expression)
