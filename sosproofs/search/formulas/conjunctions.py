"""Deciding a conjunction of atoms: the quick steps in order, and then the open-ended ones side by side."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import permutations

from sosproofs.exact.polynomials import Polynomial, degree
from sosproofs.kernel.budget import TURN, spend
from sosproofs.kernel.case_rules import sign_cases
from sosproofs.kernel.rules import Fact
from sosproofs.sdp import Deadline
from sosproofs.search.formulas import MAX_BISECTED_VARIABLES
from sosproofs.search.formulas.atoms import ABSURD, Atom, Term, clash, justified, refutation
from sosproofs.search.formulas.bisection import by_bisection
from sosproofs.search.formulas.intervals import SIDES, Box, propagated
from sosproofs.search.formulas.linear import MAX_PAIRED_ATOMS, by_linear_program
from sosproofs.search.formulas.models import by_descent
from sosproofs.search.formulas.samples import Sample, lifted
from sosproofs.search.formulas.simplification import (
    Conjunction,
    factored,
    is_affordable,
    linear_variables,
    merged,
    projected,
    simplified,
    solved,
)
from sosproofs.search.formulas.squares import by_squares, in_ball, is_small
from sosproofs.search.formulas.tasks import Task, race

QUICK_DESCENTS = 2
DESCENTS = 150
MAX_SPLITS = 40
MAX_TERMS = 10_000
MAX_PROJECTED_GROWTH = 12

Stage = Callable[[Conjunction], Task]


def split(conjunction: Conjunction, polynomial: Polynomial, stage: Stage) -> Task:
    """Decide each case of the polynomial's sign. A refutation that does not use its case serves for all."""
    zero, branches = Atom(polynomial, "=="), []
    for case in (zero.beside(1, ">"), zero, zero.beside(-1, ">")):
        outcome = yield from stage(conjunction.holding([*conjunction.atoms, case]))
        if isinstance(outcome, dict):
            return outcome
        if outcome is not None and outcome.hypotheses.keys().isdisjoint(case.assumptions):
            return outcome
        branches += [outcome] if outcome else []
    return sign_cases(ABSURD, zero.expression, branches) if len(branches) == 3 else None


def _traced(simpler: Conjunction, conjunction: Conjunction, stage: Stage) -> Task:
    """Decide a conjunction by way of one that was derived from it."""
    if false := simpler.falsehood:
        return justified(clash([false]), false.premises, conjunction.atoms)
    outcome = yield from stage(simpler)
    return justified(outcome, simpler.atoms, conjunction.atoms) if isinstance(outcome, Fact) else outcome


def _unsigned_factor(conjunction: Conjunction) -> Polynomial | None:
    """The simplest factor of an atom whose sign is open, in an equality if one has any."""
    factors = [
        (atom.relation != "==", degree(factor), len(factor), number, factor)
        for number, atom in enumerate(conjunction.atoms)
        for factor, _ in factored(atom.polynomial)
        if not conjunction.positive(factor)
    ]
    return min(factors, key=lambda entry: entry[:-1])[-1] if factors else None


def _unequal(conjunction: Conjunction) -> Polynomial | None:
    return next((atom.polynomial for atom in conjunction.atoms if atom.relation == "!="), None)


def _by_remainder(conjunction: Conjunction, box: Box) -> Fact | None:
    """One atom is q·g + r for another atom g, where neither q nor r is positive on the box."""
    inequalities = [a for a in conjunction.atoms if a.relation in (">", ">=") and len(a.polynomial) > 1]
    for atom, divisor in permutations(inequalities if len(inequalities) <= MAX_PAIRED_ATOMS else (), 2):
        if divisor.degree < atom.degree and divisor.variables <= atom.variables:
            spend(TURN * len(atom.polynomial) * len(divisor.polynomial))
            quotient, rest = divmod(atom.polynomial, divisor.polynomial)
            if (
                quotient
                and (multiples := box.negative_terms(quotient))
                and (others := box.negative_terms(rest))
            ):
                terms = [Term(1, (atom,)), *(term.times(1, divisor) for term in multiples), *others]
                if any(term.is_strict for term in terms):
                    return refutation(terms, conjunction.atoms)
    return None


def _impossible_lines(conjunction: Conjunction) -> Iterator[Conjunction]:
    """For each variable that has them, a few atoms in it alone that no value meets."""
    for index in conjunction.variables:
        atoms = [atom for atom in conjunction.containing(index) if len(atom.variables) == 1]
        if any(atom.degree > 1 for atom in atoms) and Sample().extended(index, atoms) is None:
            for spare in sorted(atoms, key=lambda atom: -atom.degree):
                fewer = [atom for atom in atoms if atom is not spare]
                atoms = fewer if spare.degree > 1 and Sample().extended(index, fewer) is None else atoms
            yield Conjunction(conjunction.ring, tuple(atoms))


class Ladder:
    """The stages for one conjunction and its cases, under one deadline."""

    def __init__(self, deadline: Deadline) -> None:
        self.deadline = deadline

    def _on_line(self, conjunction: Conjunction) -> Task:
        """Refute atoms in one variable. Once they are irreducible they share no root, so bisection ends."""

        def stage(simpler: Conjunction) -> Task:
            if (factor := _unsigned_factor(simpler) or _unequal(simpler)) is not None:
                return split(simpler, factor, self._on_line)
            return by_bisection(simpler, simpler.box, self.deadline)

        return _traced(simplified(conjunction), conjunction, stage)

    def _bisecting(self, conjunction: Conjunction, box: Box) -> Task:
        """Bisection seldom ends on an unbounded box, so an atom that confines its variables is put to use."""
        if len(conjunction.variables) > MAX_BISECTED_VARIABLES:
            return None
        for atom in sorted(conjunction.atoms, key=lambda atom: atom.degree):
            is_open = any((index, side) not in box.bounds for index in atom.variables for side in SIDES)
            if is_open and (ball := (yield from in_ball(atom, self.deadline))):
                box = box.narrowed(ball, 1)
        return (yield from by_bisection(conjunction, box, self.deadline))

    def _quickly(self, then: Callable[[Conjunction, Box], Task], conjunction: Conjunction) -> Task:
        def stage(simpler: Conjunction) -> Task:
            if isinstance(box := propagated(simpler.ring, simpler.atoms), Fact):
                return box
            if (point := lifted(simpler, simpler.variables, {})) is not None:
                return point
            yield 0
            if fact := by_linear_program(simpler, self.deadline):
                return fact
            for line in _impossible_lines(simpler):
                if isinstance(outcome := (yield from self._on_line(line)), Fact):
                    return outcome
            yield 0
            if fact := by_linear_program(simpler, self.deadline, products=True) or _by_remainder(
                simpler, box
            ):
                return fact
            found = yield from by_descent(simpler, box, range(QUICK_DESCENTS))
            return found if found is not None else (yield from then(simpler, box))

        yield 0
        if sum(len(atom.polynomial) for atom in conjunction.atoms) > MAX_TERMS:
            return None
        return (yield from _traced(simplified(conjunction), conjunction, stage))

    def _open_ended(self, conjunction: Conjunction, box: Box) -> list[Task]:
        squares, bisection = by_squares(conjunction, self.deadline), self._bisecting(conjunction, box)
        provers = [squares, bisection] if all(map(is_small, conjunction.atoms)) else [bisection, squares]
        return [*provers, by_descent(conjunction, box, range(QUICK_DESCENTS, DESCENTS))]

    def _elimination(self, conjunction: Conjunction, depth: int) -> Task | None:
        """Split on a factor, or on a coefficient so as to remove a variable that is linear."""
        stage = partial(self._quickly, partial(self._further, depth + 1))
        if depth > MAX_SPLITS:
            return None
        if (factor := _unsigned_factor(conjunction)) is not None:
            return split(conjunction, factor, stage)
        options = [
            (conjunction.sign(slope) is None, len(conjunction.containing(index)), len(slope), equality, index)
            for equality in conjunction.equalities
            for index in linear_variables(equality)
            if is_affordable(conjunction, equality, index)
            and (slope := equality.polynomial.derivative(index))
        ]
        if options:
            *_, equality, index = min(options, key=lambda option: option[:3])
            if (unit := conjunction.sign(slope := equality.polynomial.derivative(index))) is None:
                return split(conjunction, slope, stage)
            return _traced(merged(solved(conjunction, equality, index, unit)), conjunction, stage)
        for index in sorted(conjunction.variables, key=lambda i: (len(conjunction.containing(i)), -i)):
            atoms = conjunction.containing(index)
            if all(atom.relation in (">", ">=") and index in linear_variables(atom) for atom in atoms):
                for slope in (atom.polynomial.derivative(index) for atom in atoms):
                    if not conjunction.positive(slope):
                        return split(conjunction, slope, stage)
                if fewer := projected(conjunction, index, MAX_PROJECTED_GROWTH):
                    return _traced(merged(fewer), conjunction, stage)
        unequal = _unequal(conjunction)
        return None if unequal is None else split(conjunction, unequal, stage)

    def _further(self, depth: int, conjunction: Conjunction, box: Box) -> Task:
        """The open-ended stages take the whole conjunction, and the cases where elimination ends."""
        elimination = self._elimination(conjunction, depth)
        if elimination is not None and depth:
            return elimination
        return race(filter(None, [elimination, *self._open_ended(conjunction, box)]))

    def try_quickly(self, conjunction: Conjunction) -> Task:
        """By the quick steps alone."""
        return self._quickly(lambda *_: race([]), conjunction)

    def decide(self, conjunction: Conjunction) -> Task:
        return self._quickly(partial(self._further, 0), conjunction)
