"""Chains of relations: the direction in which they follow on from one another, and their sum."""

from collections.abc import Callable, Sequence

from sosproofs.kernel import rules
from sosproofs.kernel.errors import InvalidProof
from sosproofs.kernel.expression import Expr
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.statement import Relation, match
from sosproofs.results.steps import hypotheses
from sosproofs.results.steps.rewriting import rewritten


def _ends(claim: Relation, operator: str) -> tuple[Expr, Expr]:
    """The claim's sides, in the order in which the operator would stand between them."""
    return (claim.left, claim.right) if claim.operator in (operator, "==") else (claim.right, claim.left)


def chain_sides(
    claims: Sequence[Relation], is_same: Callable[[Expr, Expr], bool], quoted: Callable[[Relation], str]
) -> tuple[str, list[Expr]]:
    """The operator of the whole chain, and the terms that it stands between."""
    written = next((claim.operator for claim in claims if not claim.is_equality), "==")
    gaps = []
    for operator in (written, "<=" if written == ">=" else ">="):
        ends = [_ends(claim, operator) for claim in claims]
        gap = next((i for i in range(1, len(ends)) if not is_same(ends[i][0], ends[i - 1][1])), None)
        if gap is None:
            return operator, [ends[0][0], *(end for _, end in ends)]
        gaps.append(gap)
    gap = max(gaps)
    before, after = map(quoted, claims[gap - 1 : gap + 1])
    raise InvalidProof(f"link {gap + 1} of the chain, {after}, does not go on from link {gap}, {before}")


def chained(claims: Sequence[Relation], facts: Sequence[Fact]) -> tuple[Relation, Fact]:
    """The relation between the chain's ends, and its derivation from those of the links."""
    operator, sides = chain_sides(claims, lambda a, b: bool(match([a], [b])), hypotheses.quoted)
    links = [
        rewritten(fact, Relation(start, operator, end).polynomial, [end])
        for fact, start, end in zip(facts, sides, sides[1:])
    ]
    claim = Relation(sides[0], operator, sides[-1])
    return claim, rewritten(rules.add(links), claim.polynomial, sides)
