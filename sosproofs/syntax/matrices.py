"""That a symmetric matrix M is positive semidefinite, as the polynomial claim `ξᵀMξ >= 0`.

The vector ξ occurs nowhere else in the statement, so the claim is about every vector. It is written row
by row, so that a saved file shows each entry of the matrix.
"""

import re
from collections.abc import Sequence, Set
from dataclasses import dataclass
from itertools import count

from sosproofs.checker.grammar import polynomial_text
from sosproofs.kernel.expression import ZERO, Expr, total, variable, variable_names
from sosproofs.kernel.statement import Relation
from sosproofs.syntax.annotated import AnnotatedRelation
from sosproofs.syntax.notation import abridged
from sosproofs.syntax.symbolic import Symbols

# A coordinate is ξ_1, or ξ1_1 and so on if the user has such names already.
_COORDINATE = re.compile(r"(ξ[0-9]*)_[0-9]+")


def vectors_in(names: Set[str]) -> set[str]:
    """The vectors of which some coordinate is among the names."""
    return {found[1] for name in names if (found := _COORDINATE.fullmatch(name))}


@dataclass(frozen=True, repr=False)
class Semidefinite:
    """What `psd` returns. It becomes a relation once all the other names of its statement are known."""

    rows: Sequence[Sequence[Expr]]
    symbols: Symbols

    def __repr__(self) -> str:
        rows = ", ".join(f"[{', '.join(map(polynomial_text, row))}]" for row in self.rows)
        return f"psd([{abridged(rows)}])"

    def __bool__(self) -> bool:
        raise ValueError("psd(M) is a claim, and has no truth value until prove decides it")

    @property
    def placeholder(self) -> Relation:
        """A relation with the matrix's own variables, beside which the rest of a statement can be read."""
        return AnnotatedRelation(total([x for row in self.rows for x in row]), ">=", ZERO, self.symbols)

    def relation(self, others: Set[str]) -> Relation:
        """The claim, in a vector whose coordinates are none of the `others`."""
        taken = vectors_in(variable_names([self.placeholder.left]) | others)
        name = next(name for k in count() if (name := f"ξ{k or ''}") not in taken)
        vector = [variable(f"{name}_{i}") for i in range(1, len(self.rows) + 1)]
        products = (total([entry * y for entry, y in zip(row, vector)]) for row in self.rows)
        return AnnotatedRelation(
            total([x * row for x, row in zip(vector, products)]), ">=", ZERO, self.symbols
        )
