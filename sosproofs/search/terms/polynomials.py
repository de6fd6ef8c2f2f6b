"""The stages for a claim that has no root left, in their order."""

from sosproofs.kernel.rules import Fact
from sosproofs.search.formulas.atoms import Atom, clash
from sosproofs.search.formulas.conjunctions import Ladder
from sosproofs.search.formulas.simplification import Conjunction
from sosproofs.search.formulas.squares import is_small
from sosproofs.search.terms.goals import Goal, Proving, first
from sosproofs.search.terms.homogeneous import by_homogenising, by_ratios, by_residues
from sosproofs.search.terms.orderings import Orderings
from sosproofs.search.terms.quotients import by_eliminating
from sosproofs.search.terms.relaxations import (
    against_denial,
    by_few_squares,
    by_squares,
    essential,
    nonnegative,
)

MAX_OPEN_CELLS = 6


def evidently(goal: Goal) -> Fact | None:
    """A refutation from a false constant, or from the signs of the claim's coefficients."""
    if false := next((atom for atom in (goal.denial, *goal.atoms) if atom.truth is False), None):
        return clash([false])
    known = goal.signs.evident(goal.claim)
    if known is None or known.signs & goal.denial.signs:
        return None
    return goal.conclude(clash([goal.denial, known]), [known])


def _orderings(goal: Goal) -> Orderings | None:
    orthant = goal.signs.orthant
    return Orderings(goal.claim, orthant) if Orderings.apply_to(goal.claim, orthant) else None


def _by_cells(goal: Goal, orderings: Orderings) -> Proving:
    """Sums of squares in each cell that coefficients leave open."""
    cells, signs = orderings.open_cells(), [Atom(u, ">=") for u in orderings.ring.gens()]
    if len(cells) > MAX_OPEN_CELLS:
        return None
    for cell in cells:
        if (fact := (yield from nonnegative(cell, signs, goal.context.deadline))) is None:
            return None
        orderings.lemmas[str(cell)] = fact
    return against_denial(goal, orderings.fact())


def _on_orthant(goal: Goal) -> Proving:
    """A small identity, else coefficient signs, else sums of squares with and without orderings."""
    yield 0
    if fact := evidently(goal):
        return fact
    goal, is_quick = essential(goal), goal.context.quickly is None
    if is_small(goal.denial) and not is_quick and (fact := by_few_squares(goal, 1)):
        return fact
    if (orderings := _orderings(goal)) and orderings.is_settled():
        return against_denial(goal, orderings.fact())
    if is_quick:
        outcome = yield from Ladder(goal.context.deadline).try_quickly(Conjunction(goal.ring, goal.known))
        return by_few_squares(goal) if outcome is None else outcome if isinstance(outcome, Fact) else None
    is_whole_orthant = len(goal.known) == 1 + len(goal.signs.orthant.coordinates)
    cells = _by_cells(goal, orderings) if orderings and is_whole_orthant else None
    return (yield from first([by_squares(goal), cells]))


def by_polynomials(goal: Goal) -> Proving:
    """First without an equality, if one can be given up."""
    is_signed = goal.denial.variables <= goal.signs.orthant.coordinates.keys()
    free = by_ratios(goal, _on_orthant) or (by_homogenising(goal, _on_orthant) if is_signed else None)
    if goal.context.quickly is None:
        return first([free, _on_orthant(goal)])
    return first([free or by_eliminating(goal), _on_orthant(goal), by_residues(goal) if is_signed else None])
