"""Short values for a model's unknowns, so that their digits do not grow when one answer feeds the next.

The Gram matrices are definite, so they can absorb a small change in the unknowns. What they cannot
supply at all is a linear equation among the unknowns: those that are free of it are rounded.
"""

from collections.abc import Hashable, Mapping, Sequence

from flint import fmpq, fmpq_mat

from sosproofs.exact.matrices import echelon_rows
from sosproofs.exact.polynomials import Polynomial, add_up, coefficients, magnitude
from sosproofs.exact.recognition import nearest_decimal
from sosproofs.relaxation.cone import Gram
from sosproofs.relaxation.quotient import Quotient
from sosproofs.relaxation.rounding.projection import is_psd
from sosproofs.sdp import Deadline

# Decimal places, counted against a change that moves a constraint by as much as its known part.
PLACES = range(-2, 15)

Values = dict[Hashable, fmpq]


def _equations(residues: Sequence[Polynomial]) -> dict[int, list[fmpq]]:
    """The reduced rows that make a combination of the residues zero, each by the unknown that it gives."""
    terms = list(map(coefficients, residues))
    rows = [[own.get(monomial, 0) for own in terms] for monomial in sorted(set().union(*terms))]
    return echelon_rows(fmpq_mat(rows)) if rows else {}


def short_values(
    values: Values,
    columns: Mapping[Hashable, Polynomial],
    grams: Sequence[Gram],
    supplied: Quotient,
    deadline: Deadline,
) -> tuple[Values, list[Gram]] | None:
    """The fewest digits that leave each Gram matrix at least half of itself, and the matrices for them.

    `columns` has what each unknown adds to the identity. The relations of `supplied` are what single Gram
    entries add, labelled (block, row, column), and whatever else is free, labelled None.
    """
    names = [name for name, column in columns.items() if column]
    equations = _equations([supplied.normal_form(columns[name]) for name in names])
    for places in PLACES:
        deadline.check()
        steps = (fmpq(10) ** -places / magnitude(columns[name]) for name in names)
        changes = [nearest_decimal(values[name], step) - values[name] for name, step in zip(names, steps)]
        for index, row in equations.items():
            changes[index] -= sum((x * change for x, change in zip(row, changes)), fmpq(0))
        moved = add_up(supplied.ring, (columns[name] * change for name, change in zip(names, changes)))
        corrections = supplied.span.express(moved) or {}
        halves, whole = (
            [
                [
                    [x * share + corrections.get((k, i, j), 0) for j, x in enumerate(row)]
                    for i, row in enumerate(gram)
                ]
                for k, gram in enumerate(grams)
            ]
            for share in (fmpq(1, 2), fmpq(1))
        )
        if is_psd(halves):
            return values | {name: values[name] + change for name, change in zip(names, changes)}, whole
    return None
