"""Which stage takes a goal, and the way in from a sentence."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from sosproofs.kernel.case_rules import cases, sign_cases
from sosproofs.kernel.definitions import Definition, Terms
from sosproofs.kernel.formulas import Assumption, Disjunction, conjuncts, polynomials_of
from sosproofs.kernel.rules import Fact
from sosproofs.kernel.sentence import Sentence
from sosproofs.sdp import Deadline
from sosproofs.search.formulas.atoms import ABSURD, Atom, Term, clash, implied, ring_of
from sosproofs.search.formulas.boolean import solve
from sosproofs.search.formulas.tasks import Running, Task, race
from sosproofs.search.terms.definitions import atoms_of, defining
from sosproofs.search.terms.equations import Equation
from sosproofs.search.terms.extrema import by_extrema
from sosproofs.search.terms.goals import Context, Goal, Proving
from sosproofs.search.terms.homogeneous import by_homogenising, by_ratios, by_residues
from sosproofs.search.terms.isolation import by_isolation, by_multiplying
from sosproofs.search.terms.orderings import Orderings
from sosproofs.search.terms.quotients import at_once, by_eliminating, cleared
from sosproofs.search.terms.radicals import by_merging, by_powers, by_solving
from sosproofs.search.terms.relaxations import (
    against_denial,
    by_few_squares,
    by_grading,
    by_squares,
    essential,
    nonnegative,
)
from sosproofs.search.terms.signs import shown
from sosproofs.search.terms.vanishing import by_vanishing
from sosproofs.syntax.notation import ordered_names

# Up to this degree times number of variables, one identity reads better than cases and is as quick to find.
MAX_IDENTITY_SIZE = 12
MAX_OPEN_CELLS = 6
MAX_NAMES = 40


def _proof(task: Task) -> Proving:
    """A point of a lowered goal says nothing of the sentence."""
    outcome = yield from task
    return outcome if isinstance(outcome, Fact) else None


def _first(tasks: Iterable[Proving | None]) -> Proving:
    return _proof(race(filter(None, tasks)))


def _evidently(goal: Goal) -> Fact | None:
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
    if fact := _evidently(goal):
        return fact
    goal, is_quick = essential(goal), goal.context.quickly is None
    is_small = goal.denial.degree * len(goal.denial.variables) <= MAX_IDENTITY_SIZE
    if is_small and not is_quick and (fact := by_few_squares(goal, 1)):
        return fact
    if (orderings := _orderings(goal)) and orderings.is_settled():
        return against_denial(goal, orderings.fact())
    if is_quick:
        return by_few_squares(goal)
    is_whole_orthant = len(goal.known) == 1 + len(goal.signs.orthant.coordinates)
    return (
        yield from _first(
            [by_squares(goal), _by_cells(goal, orderings) if orderings and is_whole_orthant else None]
        )
    )


def _polynomial(goal: Goal) -> Proving:
    """First without an equality, if one can be given up."""
    is_signed = goal.denial.variables <= goal.signs.orthant.coordinates.keys()
    free = by_ratios(goal, _on_orthant) or (by_homogenising(goal, _on_orthant) if is_signed else None)
    if goal.context.quickly is None:
        return _first([free, _on_orthant(goal)])
    return _first([free or by_eliminating(goal), _on_orthant(goal), by_residues(goal) if is_signed else None])


def _linear_in_roots(goal: Goal) -> Proving:
    yield 0
    if stage := by_multiplying(goal) or by_merging(goal):
        return (yield from stage)
    if goal.denial.relation != ">":
        return None
    goal = essential(goal)
    return (yield from by_grading(goal) or by_squares(goal))


def _with_roots(goal: Goal) -> Proving:
    products = list(filter(any, goal.root_monomials))
    used = [root for index, root in goal.roots.items() if index in goal.denial.variables]
    is_nested = any(len(root.atom.variables & goal.roots.keys()) > 1 for root in used)
    # Squaring shortens a sum of three terms too, but it takes their signs.
    parts = goal.root_monomials.values()
    is_short = len(parts) <= 2 + (
        all(root.index == 2 for root in used) and all(map(goal.signs.evident, parts))
    )
    substitution = (by_powers(goal) or by_solving(goal)) if len(products) > 1 else None
    isolation = by_isolation(goal) if goal.context.isolates and (is_short or is_nested) else None
    rest = replace(goal, context=replace(goal.context, isolates=False)) if isolation else goal
    return _first([substitution, isolation, _linear_in_roots(rest)])


def _both_signs(goal: Goal) -> Proving:
    """An equality, as two inequalities."""
    branches = []
    for side in (1, -1):
        if (fact := (yield from goal.through(replace(goal, denial=goal.denial.beside(side, ">"))))) is None:
            return None
        branches.append(fact)
    at_zero = clash([goal.denial, goal.denial.beside(1, "==")])
    return sign_cases(ABSURD, goal.denial.expression, [branches[0], at_zero, branches[1]])


def _lowered(goal: Goal) -> Proving:
    yield 0
    if fact := _evidently(goal):
        return fact
    if stage := by_vanishing(goal):
        return (yield from stage)
    has_roots = not goal.denial.variables.isdisjoint(goal.roots)
    if goal.denial.relation == "!=":
        return (yield from (has_roots and by_merging(goal)) or _both_signs(goal))
    if goal.denial.relation == ">" and not goal.denial.truth:
        return (yield from _with_roots(goal) if has_roots else _polynomial(goal))
    general = goal.context.general(goal.known)
    return (
        yield from _first(
            [_with_roots(goal) if has_roots and goal.denial.relation != "==" else None, general]
        )
    )


def _refute(goal: Goal) -> Proving:
    return goal.through(cleared(goal), _lowered)


def _signed(goal: Goal, root: Equation) -> list[Atom]:
    """That a real odd root is nonnegative, if its radicand is."""
    weak = Atom(goal.ring.gen(root.variable), ">=")
    if root.index % 2 == 0 or any(atom.key == weak.key for atom in goal.atoms):
        return []
    fact = at_once(goal, implied([Term(1, (weak.beside(-1, ">"),) * root.index)]))
    return [shown(weak, goal.known, fact)] if fact else []


def _context(terms: Terms, deadline: Deadline) -> Context:
    def general(atoms: Sequence[Atom]) -> Proving:
        return _proof(solve([assumed for atom in atoms for assumed in atom.assumptions], deadline))

    def quickly(denial: Atom, atoms: Sequence[Atom], roots: Sequence[Equation]) -> Fact | None:
        running = Running(
            _polynomial(Goal(denial, tuple(atoms), tuple(roots), replace(context, quickly=None)))
        )
        while not running.is_done:
            running.step()
        return running.outcome if isinstance(running.outcome, Fact) else None

    context = Context(terms, deadline, _refute, general, quickly)
    return context


def _case(
    definitions: Sequence[Definition],
    given: Sequence[Assumption],
    case: Sequence[Assumption],
    context: Context,
) -> Proving:
    graphs = [*polynomials_of([*given, *case]), *(definition.variable for definition in definitions)]
    if len(names := ordered_names(graphs)) > MAX_NAMES:
        return None
    ring, held = ring_of(sorted(names, key=lambda name: name.startswith("#"))), set(given)
    denials = sorted(atoms_of(ring, case), key=lambda atom: atom.relation in (">", ">="))
    if not denials:
        return None
    *others, denial = denials
    others = [atom for atom in others if not set(atom.assumptions) <= set(denial.assumptions)]
    extrema = [term for term in definitions if term.kind in ("abs", "min", "max")]
    defined = [
        term
        for term in definitions
        if term not in extrema and all(held.issuperset(conjuncts(guard)) for guard in term.guards)
    ]
    own = {assumed for term in definitions for assumed in conjuncts(term.formula)}

    def with_equations(goal: Goal, equations: list[Equation]) -> Proving:
        goal = goal.given(equations=equations)
        signed = goal.given(*(atom for root in goal.roots.values() for atom in _signed(goal, root)))
        return goal.through(signed, lambda other: by_extrema(other, extrema))

    goal = Goal(denial, (*atoms_of(ring, [a for a in given if a not in own]), *others), (), context)
    return (yield from goal.through(goal.holding(goal.atoms), lambda g: defining(g, defined, with_equations)))


def by_lowering(
    sentence: Sentence, premises: Sequence[Assumption], terms: Terms, deadline: Deadline
) -> Proving:
    """A refutation of the claim's negation. The premises hold the sentence's domain conditions."""
    yield 0
    negation = conjuncts(sentence.claim, False)
    refute = partial(_case, sentence.terms, premises, context=_context(terms, deadline))
    if len(negation) != 1 or not isinstance(options := negation[0], Disjunction):
        return (yield from refute(negation))
    branches = []
    for case in options.cases:
        if (fact := (yield from refute(case))) is None:
            return None
        branches.append(fact)
    return cases(ABSURD, options, branches)
