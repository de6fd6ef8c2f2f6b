"""Which stage takes a goal, and the way in from a sentence."""

from collections.abc import Sequence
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
from sosproofs.search.formulas.tasks import Running
from sosproofs.search.terms.definitions import atoms_of, defining
from sosproofs.search.terms.equations import Equation
from sosproofs.search.terms.extrema import by_extrema
from sosproofs.search.terms.goals import Context, Goal, Proving, first, proof_only
from sosproofs.search.terms.isolation import by_isolation, by_multiplying
from sosproofs.search.terms.polynomials import by_polynomials, evidently
from sosproofs.search.terms.quotients import at_once, cleared
from sosproofs.search.terms.radicals import by_merging, by_powers, by_solving
from sosproofs.search.terms.relaxations import (
    by_grading,
    by_squares,
    essential,
)
from sosproofs.search.terms.signs import shown
from sosproofs.search.terms.vanishing import by_vanishing
from sosproofs.syntax.notation import ordered_names

# Variables and terms together, and the arguments of all abs, min and max. Each one nests the search deeper.
MAX_NAMES = 40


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
    return first([substitution, isolation, _linear_in_roots(rest)])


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
    if fact := evidently(goal):
        return fact
    if stage := by_vanishing(goal):
        return (yield from stage)
    has_roots = not goal.denial.variables.isdisjoint(goal.roots)
    if goal.denial.relation == "!=":
        return (yield from (has_roots and by_merging(goal)) or _both_signs(goal))
    if goal.denial.relation == ">" and not goal.denial.truth:
        return (yield from _with_roots(goal) if has_roots else by_polynomials(goal))
    # Sums of squares give no strict inequality, so the general search takes what is left of such a claim.
    without_roots = _with_roots(goal) if has_roots and goal.denial.relation == ">=" else None
    return (yield from first([without_roots, goal.context.general(goal.known)]))


def _briefly(goal: Goal) -> Proving:
    """The short search that decides a sign."""
    if fact := evidently(goal):
        return fact
    if goal.denial.variables.isdisjoint(goal.roots):
        return (yield from by_polynomials(goal))
    return (yield from first([by_isolation(goal) if len(goal.root_monomials) <= 2 else None]))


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
        return proof_only(solve([assumed for atom in atoms for assumed in atom.assumptions], deadline))

    def quickly(denial: Atom, atoms: Sequence[Atom], roots: Sequence[Equation]) -> Fact | None:
        running = Running(_briefly(Goal(denial, tuple(atoms), tuple(roots), brief)))
        while not running.is_done:
            running.step()
        return running.outcome if isinstance(running.outcome, Fact) else None

    brief = Context(terms, deadline, lambda goal: goal.through(cleared(goal), _briefly), general, None)
    return Context(terms, deadline, _refute, general, quickly)


def _case(
    definitions: Sequence[Definition],
    given: Sequence[Assumption],
    case: Sequence[Assumption],
    context: Context,
) -> Proving:
    """Refute one way for the claim to fail. Its last inequality is the denial, and the rest are atoms."""
    graphs = [*polynomials_of([*given, *case]), *(definition.variable for definition in definitions)]
    names, extrema = ordered_names(graphs), [t for t in definitions if t.kind in ("abs", "min", "max")]
    if max(len(names), sum(len(term.arguments) for term in extrema)) > MAX_NAMES:
        return None
    ring, held = ring_of(sorted(names, key=lambda name: name.startswith("#"))), set(given)
    denials = sorted(atoms_of(ring, case), key=lambda atom: atom.relation in (">", ">="))
    if not denials:
        return None
    *others, denial = denials
    others = [atom for atom in others if not set(atom.assumptions) <= set(denial.assumptions)]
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
