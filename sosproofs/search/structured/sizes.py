"""Which problems count as large, judged from how they are written."""

from collections.abc import Sequence
from math import comb, prod

from sosproofs.kernel.errors import TooLarge
from sosproofs.kernel.expression import Expr, fold, variable_names
from sosproofs.kernel.sizes import MAX_TERMS

# Below both, the general search is quick, and its proofs are shorter.
MIN_VARIABLES = 8
MIN_DEGREE = 24
# Up to this many variables, the general search's own descents are the better ones.
FEW_VARIABLES = 30
# Up to this many, it may still do better than a route, which leaves it half of the time. In more, one of
# its descents takes seconds, so that waits for a relaxation, which may be past the limits.
MAX_GENERAL_VARIABLES = 100
# From this order of a dense Gram matrix, it pays to look at a claim's form before expanding it.
MIN_ORDER = 200
# Up to this order, the general search settles most claims before a descent would.
QUICK_ORDER = 60
# How many more terms an expansion may have than were written.
MAX_NEW_TERMS = 500_000
# A sum of monomials is no deeper, and an estimate below this many terms is not worth sharpening.
FLAT_DEPTH = 3
FEW_TERMS = 10_000


def has_routes(count: int, degree: int) -> bool:
    return count >= MIN_VARIABLES or degree >= MIN_DEGREE


def is_large(count: int, degree: int) -> bool:
    """Of a polynomial of this degree in this many variables."""
    return has_routes(count, degree) or comb(count + degree // 2, count) >= MIN_ORDER


def estimated_terms(roots: Sequence[Expr]) -> tuple[int, int]:
    """At least as many terms as the roots expand to, and how many are written."""
    written = 0

    def terms(node: Expr, parts: list[int]) -> int:
        nonlocal written
        if node.kind == "sum":
            written, count = written + len(parts), sum(parts)
        else:
            count = prod(comb(own + k - 1, k) for own, k in zip(parts, node.numbers) if own > 1)
        if count > FEW_TERMS and node.depth > FLAT_DEPTH - (node.kind == "product"):
            count = min(count, comb(len(variable_names([node])) + node.degree, node.degree))
        if count > MAX_TERMS:
            raise TooLarge(f"expanding this could pass the limit of {MAX_TERMS:,} terms")
        return count

    return sum(fold(roots, terms)), written
